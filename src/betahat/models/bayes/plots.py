"""The plots of a Bayesian fit: prior against posterior, and the outcome against what the model would replicate."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from betahat.design.blocks import Block
from betahat.display import numbers
from betahat.drawing import cloud
from betahat.drawing.canvas import GREY, GUIDE, RED, SIZE, axes_or_new, figure_or_new, legend, letter, short
from betahat.drawing.options import name_of
from betahat.errors import DataError, HypothesisError, SpecError
from betahat.estimation.mean import Points
from betahat.estimation.presentation import Gallery, gallery_of
from betahat.inference.distributions import check_level, check_seed
from betahat.inference.posterior import Marginal, PosteriorEstimate
from betahat.language.parser import parse_expression
from betahat.models.bayes.conflict import determined
from betahat.models.bayes.fit import BayesFit
from betahat.models.bayes.posterior import Distribution
from betahat.models.bayes.prior import SIGMA
from betahat.models.bayes.quadrature import FEWEST_DF
from betahat.models.bayes.truncated import Truncated
from betahat.numerics.arrays import Floats, Integers
from betahat.postestimation.results import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_POINTS, _MOST_PANELS, _MOST_REPLICATES = 300, 12, 500
_MOST_COPIES = 500_000  # of the rows that counts repeat; more would not smooth a histogram visibly
_SHOWN = (0.002, 0.998)  # the quantiles between which a density is drawn
_REACH = 3  # times the posterior's width, on each side: a vaguer prior is cut off, to keep the posterior readable
_MOST_BINS = 50


def plots(fit: BayesFit) -> dict[str, Callable[..., object]]:
    return {draw.__name__: partial(draw, fit) for draw in (posterior, predictive)}


class _Panel(NamedTuple):
    label: str
    after: Marginal
    before: Marginal | None = None
    least_squares: float = math.nan


def _varying(fit: BayesFit) -> list[int]:
    return np.flatnonzero(fit.coefficients.bread.any(axis=1)).tolist()


def galleries(fit: BayesFit) -> list[Gallery]:
    """Slopes that have priors come first."""
    labels, prior = fit.plan.names.labels, fit.plan.prior
    places = sorted(_varying(fit), key=lambda j: (not prior.is_normal[j], not fit.names.parameters[j].parts))

    def of_label(label: str, ax: "Axes", level: float = 0.95) -> None:
        _draw_alone(_of_parameter(fit, labels.index(label)), level, ax)

    names, kinds = [*(labels[j] for j in places), SIGMA], {"the prior and posterior of": of_label}
    check = "Each thin line is a data set from the posterior predictive distribution. The data should pass for one."
    return [
        *gallery_of("Prior and posterior", "The shading is the credible interval.", "parameters", names, kinds),
        Gallery("Predictive check", check, {"the predictive check": lambda ax: predictive(fit, ax=ax)}),
    ]


def _panels(fit: BayesFit, name: str | None) -> list[_Panel]:
    if name is None:
        return [_of_parameter(fit, j) for j in (*_varying(fit)[: _MOST_PANELS - 1], len(fit.names.labels))]
    node = parse_expression(name_of(name))
    try:
        places = fit.plan.names.find(node)
    except (HypothesisError, SpecError):
        found = Results(fit).estimate(node)
        assert isinstance(found, PosteriorEstimate)
        if found.std_error == 0:
            raise DataError(f"The restrictions fix {found.name}, so it has no density. Name another.") from None
        return [_Panel(found.name, found.marginal)]
    if len(places) > _MOST_PANELS:
        raise DataError(f"{len(places):,} coefficients are too many to read. Name up to {_MOST_PANELS}, as in b2..b9.")
    return [_of_parameter(fit, j) for j in places]


def posterior(
    fit: BayesFit,
    name: str | None = None,
    *,
    level: float = 0.95,
    ax: "Axes | None" = None,
    figure: "Figure | None" = None,
) -> "Axes | Figure":
    """The prior and the posterior of each parameter that is named, or of all. A function of them has its posterior."""
    check_level(level)
    panels = _panels(fit, name)
    if name is not None and len(panels) == 1 and figure is None:
        return _draw_alone(panels[0], level, axes_or_new(ax))
    if ax is not None:
        raise SpecError("One Axes holds one parameter. Name it, or give a figure.")
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    figure, entries = figure_or_new(figure, (max(3.1 * columns, SIZE[0]), 2.2 * rows + 0.4)), dict[str, Any]()
    for i, panel in enumerate(panels, 1):
        _draw_densities(panel, level, own := axes_or_new(figure.add_subplot(rows, columns, i)))
        own.locator_params(axis="x", nbins=4)
        letter(own, short(panel.label, 30), "", "")
        handles, labels = own.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=len(entries), frameon=False)
    return figure


def _of_parameter(fit: BayesFit, j: int) -> _Panel:
    classical = fit.least_squares
    known = np.append(np.where(determined(classical), classical.coefficients.params, np.nan), classical.sigma)
    return _Panel(fit.plan.names.labels[j], _marginal(fit.beliefs.posterior, fit, j), _prior(fit, j), known[j])


def _marginal(found: Distribution, fit: BayesFit, j: int) -> Marginal:
    if j == len(fit.names.labels):
        return found.of_sigma
    if j not in _varying(fit):
        raise DataError(f"The restrictions fix {fit.names.labels[j]}, so it has no density. Name another.")
    return found.marginals(found.means[j : j + 1], found.given.loadings[j : j + 1])


def _prior(fit: BayesFit, j: int) -> Marginal | None:
    """Under the restrictions; None where it is improper, or so vague that it has no quantiles to speak of."""
    beliefs = fit.beliefs
    is_improper = beliefs.prior.sigma.df < FEWEST_DF if j == len(fit.names.labels) else beliefs.flat[j].any()
    if is_improper or not beliefs.has_prior_chance:
        return None
    whole = beliefs.prior_with(beliefs.flat)
    if not (region := beliefs.with_proper_priors(beliefs.flat)):
        return _marginal(whole, fit, j)
    return _marginal(confined, fit, j) if (confined := Truncated(whole, region)).is_drawable else None


def _draw_alone(panel: _Panel, level: float, ax: "Axes") -> "Axes":
    _draw_densities(panel, level, ax)
    letter(ax, "Prior and posterior" if panel.before else "Posterior", short(panel.label), "Density")
    legend(ax, columns=4)
    return ax


def _draw_densities(panel: _Panel, level: float, ax: "Axes") -> None:
    _, after, before, least_squares = panel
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
    if not math.isnan(least_squares):
        ax.axvline(least_squares, color=RED, lw=1, ls=GUIDE["linestyle"], label="Least squares", gid="least_squares")
    ax.set_ylim(bottom=0)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def _replicates(fit: BayesFit, count: int, copies: Integers, random: np.random.Generator) -> Callable[[int], Floats]:
    """Outcomes for so many `copies` of each of the sample's own rows.

    Given b and σ, the effects are their estimates plus (D'WD)⁻ D'W e.
    """
    found, effects, index = fit.beliefs.posterior, fit.effects, fit.index
    values = found.parameters(found.coordinates(count, random))
    weights = fit.rows.gather(Block.row_weights, ["weight"]).to_numpy()[:, 0]
    spreads = (weights**-0.5 if fit.precisions else np.ones(len(weights))).repeat(copies)

    def replicate(i: int) -> Floats:
        shift, sigma = values[:-1, i] - found.means, values[-1, i]

        def mean(block: Block) -> Floats:
            level = index.at(Points.of(block, effects)).level
            return np.asarray(level.value + shift @ level.jacobian())

        outcome = fit.rows.gather(mean, ["mean"]).to_numpy()[:, 0]
        errors = sigma * spreads * random.standard_normal(len(spreads))
        if effects:
            weighted = sigma * np.sqrt(weights) * random.standard_normal((1, len(weights)))
            fitted, _ = effects.dummies.solve([rows.sums(weighted).T for rows in effects.dummies.sets])
            outcome = outcome + sum(
                rows.take(own[:, 0]) for own, rows in zip(fitted, effects.dummies.sets, strict=True)
            )
        return np.asarray(outcome.repeat(copies) + errors)

    return replicate


def predictive(fit: BayesFit, *, draws: int = 40, seed: int | None = 0, ax: "Axes | None" = None) -> "Axes":
    """The distribution of the outcome, against those of data sets from the posterior predictive distribution."""
    if not isinstance(draws, Integral) or not 1 <= draws <= _MOST_REPLICATES:
        raise SpecError(f"draws, the number of data sets to replicate, is a whole number from 1 to {_MOST_REPLICATES}.")
    rows = cloud.gather(fit.rows, fit.nobs, Block.row_counts, lambda block: block.outcome)
    copies = np.minimum(counts := rows["x"].to_numpy(), max(_MOST_COPIES // len(rows), 1)).astype(np.intp)
    observed, shares = rows["y"].to_numpy().repeat(copies), (counts / copies / fit.nobs).repeat(copies)
    replicate = _replicates(fit, draws, copies, np.random.default_rng(check_seed(seed)))
    first = replicate(0)
    ends = np.quantile(np.append(observed, first), [0.001, 0.999])
    low, high = ends + np.array([-0.12, 0.12]) * (np.ptp(ends) or 1.0)
    edges = np.linspace(low, high, min(_MOST_BINS, max(8, round(2.5 * fit.nobs ** (1 / 3)))) + 1)

    def heights(values: Floats) -> Floats:
        return np.asarray(np.histogram(values, edges, weights=shares)[0] / (edges[1] - edges[0]))

    ax, middles = axes_or_new(ax), (edges[:-1] + edges[1:]) / 2
    for i in range(draws):
        style = {"color": "C0", "alpha": 0.3, "linewidth": 0.7, "label": "" if i else "Replicated", "gid": "replicated"}
        ax.plot(middles, heights(replicate(i) if i else first), **style)
    ax.plot(middles, heights(observed), color="black", linewidth=1.8, label="Observed", gid="observed")
    ax.set_ylim(bottom=0)
    letter(ax, "Posterior predictive check", short(fit.formula.outcome.label), "Density")
    legend(ax)
    return ax
