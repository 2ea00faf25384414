"""The binned scatter plot of Cattaneo, Crump, Farrell and Feng (2024, "On binscatter").

The outcome is regressed on dummies for the bins of x, together with the controls w and any absorbed effects:

    y = Σ_j μ_j 1(x in bin j) + w'γ + e,    and the dot of bin j is at μ_j + w̄'γ.

To take the controls out of x and y first, and bin what is left, gives this shape only if it is a straight line.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import columns_of
from betahat.display.numbers import percent
from betahat.drawing.canvas import GREY, axes_or_new, legend, letter, short
from betahat.drawing.options import name_of
from betahat.errors import DataError, SpecError
from betahat.estimation.reduction import reduce_rows
from betahat.inference.coefficients import Coefficients
from betahat.inference.distributions import check_level
from betahat.language.nodes import walk
from betahat.language.parser import parse_expression
from betahat.language.terms import Term
from betahat.language.trends import slopes_of
from betahat.language.vocabulary import Variable
from betahat.models.linear.regression import Regression
from betahat.models.linear.scores import LinearScores
from betahat.models.linear.solving import least_squares
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import group_sums
from betahat.numerics.histogram import Histogram
from betahat.numerics.system import without_collinear
from betahat.numerics.threads import add
from betahat.postestimation.variables import atoms, variables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_BINS, _MOST_BINS = 20, 200
_ROWS_TO_A_BIN = 20  # at the least, unless the caller asks for more bins

BinOf = Callable[[Block], Integers]


class _Roles(NamedTuple):
    """Places among the coefficients, but for the intercept's."""

    of_x: list[int]  # which the bins replace
    controls: list[int]


def binscatter(
    fit: Regression,
    x: str | None = None,
    *,
    bins: int | None = None,
    level: float = 0.95,
    line: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean outcome in bins of `x` of equal weight, with the rest of the model held at its means."""
    _check(fit, bins, level)
    variable = _variable(fit, x)
    roles, rows = _roles(fit, variable), fit.rows.reading([variable.node])
    bin_of, count = _bins(rows, variable, bins or min(_USUAL_BINS, max(fit.nobs // _ROWS_TO_A_BIN, 2)))
    slopes, columns = fit.coefficients.known[roles.of_x], [fit.written[j] for j in roles.of_x]

    def by_bin(block: Block) -> Floats:
        addends = [np.ones(block.count), _values(block, variable), slopes @ block.matrix[columns], block.outcome]
        return group_sums(bin_of(block), count, np.array(addends) * block.row_weights())

    sums = rows.fold(by_bin, add)
    shares, (places, fitted, outcomes) = sums[0] / sums[0].sum(), sums[1:] / sums[0]
    means = _dots(fit, variable, roles, bin_of, shares, mean := float(shares @ outcomes))
    ax = axes_or_new(ax)
    (dots,) = ax.plot(places, means.estimates, "o", markersize=5, zorder=3, gid="bins", label=f"{count} bins")
    ends = means.tidy([""] * count, level, deciding=True)
    interval = f"{percent(level)} interval" + (" of the gap from the mean" if fit.effects else "")
    ax.vlines(places, ends.lower, ends.upper, color=dots.get_color(), linewidth=1.2, gid="confidence", label=interval)
    if line and roles.of_x:
        ax.plot(places, mean + fitted - shares @ fitted, color=GREY, linewidth=1.2, gid="fit", label="the model")
    held = [name for name, has in (("controls", roles.controls), ("fixed effects", fit.effects)) if has]
    title = "Binned means" + (f", with the {' and '.join(held)} at their means" if held else "")
    letter(ax, title, short(variable.label), short(fit.formula.outcome.label))
    legend(ax)
    return ax


def _check(fit: Regression, bins: int | None, level: float) -> None:
    check_level(level)
    if bins is not None and not (isinstance(bins, int | np.integer) and 2 <= bins <= _MOST_BINS):
        raise SpecError(f"bins is a whole number from 2 to {_MOST_BINS}, not {bins!r}.")
    if fit.is_iv:
        raise DataError("Binned means show no instrumented effect. Plot reduced_form_fit, or one of first_stage_fits.")
    if fit.untransformed is not fit.reduction.raw or fit.plan.estimator != "OLS" or fit.restriction:
        raise DataError("The bins are fitted by plain least squares, unlike this model. Plot its unrestricted OLS fit.")


def _variable(fit: Regression, x: str | None) -> Variable:
    if x is not None:
        return fit.vocabulary.expression(parse_expression(name_of(x)))
    values = fit.rows.first_values()
    for atom in variables(fit):
        if not values.is_factor(atom):
            return Variable(atom, atom.alias or atom.text)
    raise DataError("This model has no numeric regressor to bin. Name a column.")


def _roles(fit: Regression, x: Variable) -> _Roles:
    """A term of x is any function of it alone. Where x is made of several columns, it holds x as that is written."""
    made_of = set(atoms(x.node, fit.context))

    def holds_x(term: Term) -> bool:
        inputs = {atom for own in term.variables for atom in atoms(own.node, fit.context)}
        holds = made_of <= inputs if len(made_of) == 1 else any(x.node in walk(own.node) for own in term.variables)
        if holds and inputs != made_of:
            raise DataError(f"{term} makes the shape in {x.label} depend on other variables. Plot a fit without it.")
        return holds

    if any(holds_x(Term.of([offset])) for offset in fit.formula.offsets):
        raise DataError(f"{x.label} is in an offset, which the bins would leave out. Plot a fit without it.")
    for effect in fit.formula.effects:
        if any(set(columns_of(x.node)) <= set(columns_of(slope.node)) for slope in slopes_of(effect)):
            raise DataError(
                f"{effect} absorbs the slopes in {x.label}, and the shape with them. Plot a fit without it."
            )
    terms = {j: fit.layout.columns[column].term for j, column in enumerate(fit.written)}
    of_x = [j for j, term in terms.items() if holds_x(term)]
    return _Roles(of_x, [j for j, term in terms.items() if term.variables and j not in of_x])


def _values(block: Block, x: Variable) -> Floats:
    values = block.sample.values.numbers(x.node, block.rows)
    if not np.isfinite(values).all():
        raise DataError(f"{x.label} is missing or infinite in rows that this fit uses. Fit again with it.")
    return values


def _bins(rows: Rows[Block], x: Variable, most: int) -> tuple[BinOf, int]:
    """Of like weight, as far as they can be without parting equal values; and how many there are."""

    def ends(block: Block) -> Floats:
        return np.array([-(values := _values(block, x)).min(initial=np.inf), values.max(initial=-np.inf)])

    extremes: Floats = rows.fold(ends, lambda first, second: np.maximum(first, second))
    low, high = -extremes[0], extremes[1]
    if low == high:
        raise DataError(f"{x.label} does not vary in the sample, so it has no bins.")

    def scaled(block: Block) -> Floats:
        return np.asarray((_values(block, x) - low) / (high - low))

    histogram = rows.fold(lambda block: Histogram.of(scaled(block), block.row_weights()[None]), Histogram.merge)
    boundaries = histogram.boundaries(most)
    return lambda block: boundaries.searchsorted(scaled(block)), len(boundaries) + 1


def _dots(fit: Regression, x: Variable, roles: _Roles, bin_of: BinOf, shares: Floats, mean: float) -> Coefficients:
    """μ_j + w̄'γ, which is ȳ + μ_j − Σ_k s_k μ_k for the bins' `shares` s and the outcome's `mean`.

    With absorbed effects, their covariance takes ȳ as known, as a robust one cannot estimate its error.
    """
    columns, later = [fit.written[j] for j in roles.controls], np.arange(1, len(shares))[:, None]
    constants = 0 if fit.effects else 1

    def binned(block: Block) -> Block:
        own, dummies = block.less_offset(), bin_of(block) == later
        return block.holding(np.vstack([np.ones((constants, block.count)), own[columns], dummies, own[fit.outcome]]))

    first = constants + len(columns)
    rows = fit.reduction.raw.reading([x.node]).map(binned, first + len(shares))
    reduction = reduce_rows(rows, fit.formula.effects)
    system, kept = without_collinear(reduction.system)
    if np.count_nonzero(kept >= first) < len(shares):
        raise DataError(
            f"The controls or fixed effects account for some bins of {x.label}, so their means cannot be told apart. "
            "Use fewer bins, or plot a fit without those terms."
        )
    solution = least_squares(reduction, system)
    gradients = np.zeros((len(shares), len(solution.params)))
    gradients[:, -len(later) :] = np.eye(len(shares))[:, 1:] - shares[1:]
    values = mean + gradients @ solution.params
    if constants:
        gradients += system.factor[0, :-1] / system.factor[0, 0]  # the columns' means
    meat = fit.covariance.meat(LinearScores.of(reduction, system, solution))
    return Coefficients(values, gradients @ solution.bread, meat)
