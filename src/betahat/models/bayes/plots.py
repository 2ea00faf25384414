"""The plots of a Bayesian fit: prior against posterior, and the outcome against what the model would replicate."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from betahat.design.blocks import Block
from betahat.display import numbers
from betahat.drawing import cloud
from betahat.drawing.canvas import GREY, GUIDE, RED, axes_or_new, figure_or_new, legend, letter, short
from betahat.drawing.options import name_of
from betahat.errors import DataError, SpecError
from betahat.estimation.mean import Points
from betahat.estimation.presentation import Gallery, gallery_of
from betahat.inference.distributions import check_level, check_seed
from betahat.language.parser import parse_expression
from betahat.models.bayes.conflict import determined
from betahat.models.bayes.estimates import contrasts_of
from betahat.models.bayes.fit import BayesFit
from betahat.models.bayes.marginals import Marginals
from betahat.models.bayes.prior import SIGMA
from betahat.models.bayes.truncated import Truncated
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import group_sums

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS, _MOST_PANELS, _MOST_REPLICATES = 300, 12, 500
_SHOWN = (0.002, 0.998)  # the quantiles between which a density is drawn
_REACH = 3  # times the posterior's width, on each side: a vaguer prior is cut off, to keep the posterior readable
_MOST_BINS = 50


def plots(fit: BayesFit) -> dict[str, Callable[..., object]]:
    return {draw.__name__: partial(draw, fit) for draw in (posterior, predictive)}


def galleries(fit: BayesFit) -> list[Gallery]:
    labels, varies = fit.plan.names.labels, fit.coefficients.bread.any(axis=1)
    with_priors_first = sorted(
        np.flatnonzero(varies).tolist(),
        key=lambda j: (not fit.plan.prior.is_normal[j], not fit.names.parameters[j].parts),
    )

    def of_label(label: str, ax: "Axes") -> None:
        _densities(fit, labels.index(label), 0.95, ax)

    caption = "The shading is the 95% credible interval."
    names, kinds = [*(labels[j] for j in with_priors_first), SIGMA], {"the prior and posterior of": of_label}
    check = (
        "Each thin line is a data set drawn from the posterior predictive distribution. The data should pass for one."
    )
    return [
        *gallery_of("Prior and posterior", caption, "parameters", names, kinds),
        Gallery("Predictive check", check, {"the predictive check": lambda ax: predictive(fit, ax=ax)}),
    ]


def posterior(
    fit: BayesFit,
    name: str | None = None,
    *,
    level: float = 0.95,
    ax: "Axes | None" = None,
    figure: "Figure | None" = None,
) -> "Axes | Figure":
    """The prior and the posterior of a coefficient or sigma. With several, or no name, a panel for each."""
    check_level(level)
    places = fit.plan.names.find(parse_expression(name_of(name))) if name is not None else None
    if places and len(places) == 1 and figure is None:
        ax = axes_or_new(ax)
        _densities(fit, places[0], level, ax)
        return ax
    if ax is not None:
        raise SpecError("One Axes holds one parameter. Name it, or give a figure.")
    if places is None:
        places = [
            *np.flatnonzero(fit.coefficients.bread.any(axis=1))[: _MOST_PANELS - 1].tolist(),
            len(fit.names.labels),
        ]
    if len(places) > _MOST_PANELS:
        raise DataError(f"{len(places):,} coefficients are too many to read. Name up to {_MOST_PANELS}, as in b2..b9.")
    columns = min(len(places), 2 if len(places) == 4 else 3)
    rows = math.ceil(len(places) / columns)
    figure = figure_or_new(figure, (3.1 * columns, 2.2 * rows + 0.4))
    entries: dict[str, object] = {}
    for i, j in enumerate(places, 1):
        own = axes_or_new(figure.add_subplot(rows, columns, i))
        _densities(fit, j, level, own, is_panel=True)
        entries |= dict(zip(*own.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=len(entries), frameon=False)  # type: ignore[call-overload]
    return figure


def _marginal(fit: BayesFit, j: int) -> Marginals:
    found = fit.beliefs.posterior
    if j == len(fit.names.labels):
        return found.of_sigma
    if not fit.coefficients.bread[j].any():
        raise DataError(f"The restrictions fix {fit.names.labels[j]}, so it has no density. Name another.")
    return found.marginals(found.means[j : j + 1], fit.coefficients.bread[j : j + 1])


def _prior(fit: BayesFit, j: int) -> Marginals | None:
    """Under the restrictions; None where it is improper."""
    beliefs, width = fit.beliefs, len(fit.names.labels)
    is_improper = not beliefs.prior.sigma.df if j == width else beliefs.flat[j].any()
    if is_improper or not beliefs.has_prior_chance:
        return None
    whole, proper = beliefs.prior_with(beliefs.flat), beliefs.with_proper_priors(beliefs.flat)
    found = Truncated(whole, proper) if proper else whole
    if isinstance(found, Truncated) and not found.is_drawable:
        return None
    return (
        found.of_sigma
        if j == width
        else found.marginals(found.means[j : j + 1], contrasts_of(np.eye(width)[j : j + 1], found))
    )


def _densities(fit: BayesFit, j: int, level: float, ax: "Axes", *, is_panel: bool = False) -> None:
    after, before, label = _marginal(fit, j), _prior(fit, j), fit.plan.names.labels[j]
    tail = (1 - level) / 2
    low, high, lower, upper = after.quantiles([*_SHOWN, tail, 1 - tail])[:, 0]
    low, high = min(low, lower), max(high, upper)
    x = np.linspace(low, high, _POINTS)
    if before:
        first, last = before.quantiles([0.025, 0.975])[:, 0]
        if first < high and low < last:  # a prior that misses the posterior is shown whole
            first, last = max(first, low - _REACH * (high - low)), min(last, high + _REACH * (high - low))
        wide = np.unique(
            [*x, *np.linspace(first, last, _POINTS), *np.linspace(min(first, low), max(last, high), _POINTS)]
        )
        ax.plot(wide, before.density(wide), color=GREY, label="Prior", gid="prior")
    (line,) = ax.plot(x, after.density(x), linewidth=1.8, label="Posterior", gid="posterior")
    inside, shading = np.linspace(lower, upper, _POINTS), f"{numbers.percent(level)} credible"
    ax.fill_between(inside, after.density(inside), fc=(line.get_color(), 0.25), label=shading, gid="credible")
    classical = fit.least_squares
    known = np.append(np.where(determined(classical), classical.coefficients.params, np.nan), classical.sigma)
    if not math.isnan(known[j]):
        ax.axvline(
            known[j], color=RED, linewidth=1, linestyle=GUIDE["linestyle"], label="Least squares", gid="least_squares"
        )
    ax.set_ylim(bottom=0)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    title = "Prior and posterior" if before else "Posterior"
    if is_panel:
        ax.locator_params(axis="x", nbins=4)
        letter(ax, short(label, 30), "", "")
    else:
        letter(ax, title, short(label), "Density")
        legend(ax, columns=4)


def _replicates(fit: BayesFit, count: int, random: np.random.Generator) -> Callable[[int], Floats]:
    """Outcomes for the sample's own rows. Given b and σ, the effects are their estimates plus (D'WD)⁻ D'W e."""
    found, effects, index = fit.beliefs.posterior, fit.effects, fit.index
    values = found.parameters(found.coordinates(count, random))
    weights = fit.rows.gather(Block.row_weights, ["weight"]).to_numpy()[:, 0]

    def errors(sigma: float) -> Floats:
        return np.asarray(sigma * random.standard_normal(len(weights)) / np.sqrt(weights))

    def replicate(i: int) -> Floats:
        shift, sigma = values[:-1, i] - found.means, values[-1, i]

        def mean(block: Block) -> Floats:
            level = index.at(Points.of(block, effects)).level
            return np.asarray(level.value + shift @ level.jacobian())

        outcome = fit.rows.gather(mean, ["mean"]).to_numpy()[:, 0] + errors(sigma)
        if effects:
            weighted = (weights * errors(sigma))[None]
            fitted, _ = effects.dummies.solve(
                [group_sums(own.codes, len(own.levels), weighted).T for own in effects.groups]
            )
            outcome += sum(own[group.codes, 0] for own, group in zip(fitted, effects.groups, strict=True))
        return np.asarray(outcome)

    return replicate


def predictive(fit: BayesFit, *, draws: int = 40, seed: int | None = 0, ax: "Axes | None" = None) -> "Axes":
    """The distribution of the outcome, against those of data sets from the posterior predictive distribution."""
    if not isinstance(draws, Integral) or not 1 <= draws <= _MOST_REPLICATES:
        raise SpecError(f"draws, the number of data sets to replicate, is a whole number from 1 to {_MOST_REPLICATES}.")
    observed = cloud.gather(fit.rows, fit.nobs, lambda block: block.outcome, lambda block: block.outcome)[
        "y"
    ].to_numpy()
    replicate = _replicates(fit, draws, np.random.default_rng(check_seed(seed)))
    first = replicate(0)
    ends = np.quantile(np.append(observed, first), [0.001, 0.999])
    low, high = ends + np.array([-0.12, 0.12]) * (np.ptp(ends) or 1.0)
    edges = np.linspace(low, high, min(_MOST_BINS, max(8, round(2.5 * fit.nobs ** (1 / 3)))) + 1)

    def heights(values: Floats) -> Floats:
        return np.asarray(np.histogram(values, edges)[0] / len(values) / (edges[1] - edges[0]))

    ax, middles = axes_or_new(ax), (edges[:-1] + edges[1:]) / 2
    for i in range(draws):
        style = {"color": "C0", "alpha": 0.3, "linewidth": 0.7, "label": "" if i else "Replicated", "gid": "replicated"}
        ax.plot(middles, heights(replicate(i) if i else first), **style)
    ax.plot(middles, heights(observed), color="black", linewidth=1.8, label="Observed", gid="observed")
    ax.set_ylim(bottom=0)
    letter(ax, "Posterior predictive check", short(fit.formula.outcome.label), "Density")
    legend(ax)
    return ax
