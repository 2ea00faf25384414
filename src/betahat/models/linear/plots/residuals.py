"""The four residual plots."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from betahat.drawing import cloud
from betahat.drawing.canvas import GREY, GUIDE, RED, TEXT, axes_or_new, figure_or_new, halo, letter
from betahat.errors import DataError, counted
from betahat.models.linear import observations
from betahat.models.linear.influence import influence
from betahat.models.linear.plots.partial import second_stage_residual
from betahat.models.linear.regression import Regression
from betahat.models.linear.rounding import CONSTANT_FITTED
from betahat.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TAIL = 200  # the rows at each end that a thinned Q-Q plot keeps
_MIDDLE = 1_500  # the rows that it keeps between them, evenly spaced along the axis
_FEW_ROWS = 10  # up to which Blom's (1958) plotting positions serve, as in R's ppoints
_COOKS_CONTOURS = (0.5, 1)  # the usual marks of a row that is worth a look, and of one that is influential
_CONTOUR_POINTS = 200


@dataclass(frozen=True, eq=False)
class Residuals:
    """What the four plots share. The residuals are weighted: if the weights are right, they have one variance."""

    fit: Regression
    index: pd.Index
    fitted: Floats
    values: Floats
    shares: Floats | None  # of the observations or the population, unless the residuals hold the weights already

    @cached_property
    def influence(self) -> pd.DataFrame | DataError:
        try:
            return influence(self.fit)
        except DataError as error:
            return error

    @property
    def standardized(self) -> tuple[Floats, str]:
        """NaN for a row that is fitted exactly. Without leverages, the residuals are only scaled."""
        if isinstance(self.influence, DataError):
            return self.values / self.fit.sigma, "residual / sigma"
        return self.influence["standardized"].to_numpy(), "standardised residual"

    @property
    def fitted_label(self) -> str:
        return "Fitted value, from the instruments" if self.fit.is_iv else "Fitted value"


def residuals_of(fit: Regression) -> Residuals:
    if not fit.rss:
        raise DataError("There are no residuals to plot, because the fit is perfect. Plot the curve instead.")
    left, residual = observations.observed(fit), fit.residual_weights
    # An endogenous regressor is correlated with the error, so Xb would show a trend even in a correct model.
    unfitted = second_stage_residual(fit)
    rows = cloud.gather(
        fit.whitened, fit.nobs, lambda b: left(b) - b.unweighted(unfitted), lambda b: b.of_one_variance(residual)
    )
    values, shares = rows["y"].to_numpy(), None if fit.weighting.gives_precisions else rows["weight"].to_numpy()
    return Residuals(fit, fit.row_names(rows.index), _steadied(rows["x"].to_numpy()), values, shares)


def _steadied(values: Floats) -> Floats:
    """Equal values differ by rounding, which an axis would magnify into a pattern."""
    return np.full(len(values), values[0]) if np.ptp(values) < CONSTANT_FITTED * np.abs(values).max() else values


def _points(ax: "Axes", found: Residuals, x: Floats, y: Floats, sizes: Floats, *, trend: bool) -> None:
    usable = np.isfinite(y)
    x, y, shares = x[usable], y[usable], None if found.shares is None else found.shares[usable]
    cloud.scatter(ax, x, y, shares)
    if trend:
        ax.plot(*cloud.smooth(x, y, shares), color=RED, gid="trend", **halo(1.5))
    cloud.name_extremes(ax, x, y, sizes[usable], found.index[usable])
    _count_omitted(ax, len(usable) - len(y))


def _count_omitted(ax: "Axes", count: int) -> None:
    if count:
        ax.set_title(f"omits {counted(count, 'row')} of leverage 1", loc="right", fontsize="x-small", color=GREY)


def draw_fitted(found: Residuals, ax: "Axes") -> None:
    _points(ax, found, found.fitted, found.values, np.abs(found.values), trend=True)
    ax.axhline(0, **GUIDE)
    label = "Weighted residual" if found.fit.precisions else "Residual"
    letter(ax, "Residuals against fitted", found.fitted_label, label)


def _ranks_shown(count: int) -> Integers:
    ranks = np.arange(count)
    if count <= cloud.MOST_POINTS:
        return ranks
    middle = special.ndtr(np.linspace(-1, 1, _MIDDLE) * special.ndtri(1 - _TAIL / count)) * count
    return np.unique(np.concatenate([ranks[:_TAIL], middle.astype(np.intp), ranks[-_TAIL:]]))


def _normal_quantiles(ranks: Integers, count: int) -> Floats:
    """Φ⁻¹((i − a) / (n + 1 − 2a)) for the i-th smallest of n, where a is 3/8 for few rows and otherwise 1/2."""
    a = 3 / 8 if count <= _FEW_ROWS else 1 / 2
    return np.asarray(special.ndtri((ranks + 1 - a) / (count + 1 - 2 * a)))


def draw_qq(found: Residuals, ax: "Axes") -> None:
    values, label = found.standardized
    order = np.argsort(values)[: np.count_nonzero(np.isfinite(values))]
    count = len(order)
    ranks, shares = _ranks_shown(count), None if found.shares is None else found.shares[order]
    y = values[order[ranks]]
    if shares is None:
        x, quartiles = _normal_quantiles(ranks, count), np.quantile(values[order], [0.25, 0.75])
    else:  # each row stands at the middle of its share
        x = special.ndtri((np.cumsum(shares) - shares / 2)[ranks] / shares.sum())
        quartiles = np.quantile(values[order], [0.25, 0.75], weights=shares, method="inverted_cdf")
    cloud.scatter(ax, x, y)
    cloud.name_extremes(ax, x, y, np.abs(y), found.index[order[ranks]])
    low, high = quartiles
    ends = x[[0, -1]]  # of the line through the quartiles
    ax.plot(ends, (low + high) / 2 + ends * (high - low) / 2 / special.ndtri(0.75), gid="normal", **GUIDE)
    _count_omitted(ax, len(values) - count)
    letter(ax, "Normal Q–Q", "Normal quantile", label.capitalize())


def draw_scale(found: Residuals, ax: "Axes") -> None:
    values, label = found.standardized
    _points(ax, found, found.fitted, np.sqrt(np.abs(values)), np.abs(values), trend=True)
    ax.set_ylim(bottom=0)
    letter(ax, "Scale–location", found.fitted_label, f"√|{label}|")


def _influence(found: Residuals) -> pd.DataFrame:
    if isinstance(found.influence, DataError):
        raise DataError(found.influence.message)
    return found.influence


def draw_leverage(found: Residuals, ax: "Axes") -> None:
    table, fit = _influence(found), found.fit
    leverage, values, cooks = (table[name].to_numpy() for name in ("leverage", "standardized", "cooks_distance"))
    _points(ax, found, _steadied(leverage), values, cooks, trend=False)
    ax.axhline(0, **GUIDE)
    if ax.get_xscale() == "linear":
        ax.set_xlim(left=0)
        ax.ticklabel_format(axis="x", scilimits=(-3, 3))
    # Under 2SLS or sampling weights, Cook's distance is not a function of these two alone.
    if fit.parameters and not (fit.is_iv or fit.weighting.is_sampling):
        _cooks_contours(ax, fit.parameters)
    letter(ax, "Residuals against leverage", "Leverage", "Standardised residual")


def _cooks_contours(ax: "Axes", parameters: int) -> None:
    """Under OLS, Cook's distance is D = r² h / (k (1 − h)), for the standardised residual r and the leverage h."""
    (bottom, top), right = ax.get_ylim(), min(ax.get_xlim()[1], 1.0)
    ax.set(xlim=ax.get_xlim(), ylim=(bottom, top))
    leverage = np.linspace(right / _CONTOUR_POINTS, right, _CONTOUR_POINTS)
    for distance in _COOKS_CONTOURS:
        for sign in (1, -1):
            edge = sign * np.sqrt(distance * parameters * (1 - leverage) / leverage)
            if bottom < edge[-1] < top:
                ax.plot(leverage, edge, color=RED, linewidth=0.8, linestyle=":", gid=f"cook {distance * sign:g}")
                text, end, side = f"Cook {distance:g}", (right, edge[-1]), "top" if sign > 0 else "bottom"
                ax.annotate(text, end, color=RED, annotation_clip=False, ha="right", va=side, fontsize="x-small")


PANELS: dict[str, Callable[[Residuals, "Axes"], None]] = {
    "the residuals against fitted values": draw_fitted,
    "the normal Q–Q plot": draw_qq,
    "the scale–location plot": draw_scale,
    "the residuals against leverage": draw_leverage,
}


def residuals(fit: Regression, *, figure: "Figure | None" = None) -> "Figure":
    """Residuals against fitted values, the normal Q-Q plot, scale-location, and residuals against leverage."""
    found = residuals_of(fit)
    figure = figure_or_new(figure, (9, 6.6))
    for ax, draw in zip(figure.subplots(2, 2).flat, PANELS.values(), strict=True):
        try:
            draw(found, axes_or_new(ax))
        except DataError as error:
            ax.set_axis_off()
            ax.text(0.5, 0.5, textwrap.fill(error.message, 40), ha="center", va="center", color=GREY, **TEXT)
    return figure


def _single(found: Residuals, draw: Callable[[Residuals, "Axes"], None], ax: "Axes | None") -> "Axes":
    draw(found, ax := axes_or_new(ax))
    return ax


def residuals_fitted(fit: Regression, *, ax: "Axes | None" = None) -> "Axes":
    """Residuals against fitted values. A bend in the trend points to the wrong functional form."""
    return _single(residuals_of(fit), draw_fitted, ax)


def qq(fit: Regression, *, ax: "Axes | None" = None) -> "Axes":
    """Standardised residuals against normal quantiles, with a line through the quartiles."""
    return _single(residuals_of(fit), draw_qq, ax)


def scale_location(fit: Regression, *, ax: "Axes | None" = None) -> "Axes":
    """The size of the residuals against fitted values. A slope in the trend points to heteroskedasticity."""
    return _single(residuals_of(fit), draw_scale, ax)


def leverage(fit: Regression, *, ax: "Axes | None" = None) -> "Axes":
    """Standardised residuals against leverage, naming the rows with the largest Cook's distance."""
    _influence(found := residuals_of(fit))  # refuse before a figure is opened
    return _single(found, draw_leverage, ax)
