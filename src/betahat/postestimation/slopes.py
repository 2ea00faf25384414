"""Slopes and elasticities of a model's mean, as functions of the coefficients with their exact gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from betahat.design.blocks import Block
from betahat.design.rows import BLOCK_CELLS
from betahat.design.values import Context
from betahat.errors import HypothesisError, Span, SpecError
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import Linearized, Mean, Partial, Points, Total
from betahat.inference.distributions import Numbers
from betahat.inference.estimability import undetermined
from betahat.inference.forms import Scope
from betahat.inference.linear import Curve, Draws, Form, Known, curve_of
from betahat.language.nodes import Call, Chain, Node, Number
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add
from betahat.postestimation.jets import jet_at
from betahat.postestimation.levels import logged, require_logged
from betahat.postestimation.points import Dependents
from betahat.postestimation.requests import Request, read_request
from betahat.postestimation.variables import Setting, atoms, one_mean, refuse_whole_column_calls

_FLAT = 1e-12  # in d ln(y g′)/d ln y, which is 0 but for rounding where the left side is a log
_MOST_STEPS, _SOLVED = 200, 1e-12  # of Newton's method on the left side; the second is a step relative to y
_STEPS_TO_DRAW = 20  # from the solution at the estimates. A draw that has none would take them all
_COST_OF_A_MEAN = 100  # in numbers, of making one anew for a draw
_LONGEST_STEP = 2  # in ln y

# From the points, the derivatives of their columns, and the block if they are rows of the sample.
_Quantity = Callable[[Points, Points, Block | None], Linearized]
# From shifts of the estimates: a row for each draw, and a column for each point.
_AtDraws = Callable[[Draws], Floats]


def as_form(fit: HasMean, call: Call, found: Total, curve: Curve | None = None) -> Form:
    """Refuses what is undefined, or rests on a coefficient that the fit dropped."""
    if not (np.isfinite(found.gradient).all() and np.isfinite(found.value)):
        raise HypothesisError(
            f"{call} is undefined at this point. Choose another, as in {call.function}(x, x=10).", call.span
        )
    if aliases := fit.coefficients.aliases:
        for alias, _ in undetermined(aliases, found.gradient[:, None], fit.typical):
            message = f"{call} is not determined, because the fit dropped {alias.name} {alias.cause}."
            raise HypothesisError(message, call.span)
    if np.any(found.on_effects):
        raise HypothesisError(
            f"{call} depends on the absorbed effects, and so would need their uncertainty. Test the coefficients, or "
            "read it from marginal_effects() or elasticities(), which allow for that.",
            call.span,
        )
    gradient = np.where(fit.coefficients.dropped, 0, found.gradient)
    constant = None if found.constant is None else np.array([found.constant])
    return Form(call.text, np.array([found.value]), gradient[None], constant, curve=curve)


@np.errstate(all="ignore")
def _evaluated(fit: HasMean, request: Request, quantity: _Quantity) -> Total:
    if not request.average:
        points, derivatives, _ = request.surface.along(request.moving, np.array([request.value]))
        return quantity(points, derivatives, None).total()
    (dependents,) = Dependents.of_each(fit, [request.moving])
    effects = fit.effects

    def of_block(block: Block) -> Total:
        return quantity(Points.of(block, effects), dependents.derivatives(block), block).total(block.weights)

    return fit.rows.fold(of_block, Total.merge).averaged()


def slope(fit: HasMean, call: Call) -> Form:
    """dm/dx, for the mean m, through every term that holds x."""
    request = read_request(fit, call)
    return as_form(
        fit, call, *_of_mean(fit, request, lambda mean: lambda points, moves, _: mean.at(points).slope(moves))
    )


def _of_mean(fit: HasMean, request: Request, quantity_of: Callable[[Mean], _Quantity]) -> tuple[Total, Curve | None]:
    """With its curve, if it is at one point of a mean that skews. An average over the rows is far straighter."""
    mean = one_mean(fit, request.outcome)

    def at(draws: Draws) -> Floats:
        return np.array([[_evaluated(fit, request, quantity_of(mean.given(own))).value for own in draws.params.T]])

    curve = Curve(at, cost=_COST_OF_A_MEAN, skews=True) if mean.skews and not request.average else None
    return _evaluated(fit, request, quantity_of(mean)), curve


def elasticity(fit: HasMean, call: Call) -> Form:
    return as_form(fit, call, *total_elasticity(fit, read_request(fit, call), call.span))


def total_elasticity(fit: HasMean, request: Request, span: Span | None = None) -> tuple[Total, Curve | None]:
    """With its curve, where the mean is linear and the elasticity is not."""
    mean, context, (moving, surface, *_) = one_mean(fit, request.outcome), fit.context, request
    left = fit.formula.outcome.node
    if fit.errors is None:
        if logged(left):
            message = f"This {fit.plan.estimator} fit has the mean of {left}, whose slope is already in proportion."
            raise HypothesisError(f"{message} Read the marginal effects, or the coefficients.", span)
        return _of_mean(fit, request, lambda own: _Elasticity(own, context, moving, surface.means).of_mean)
    known = [atom for atom in atoms(left, context) if atom != moving and not fit.rows.first_values().is_factor(atom)]
    y = next((atom for atom in known if atom in surface.means), known[0] if len(known) == 1 else None)
    if y is None:
        raise HypothesisError(f"The left side, {left}, has no variable to take an elasticity of.", span)
    refuse_whole_column_calls(fit, [left], {moving, y})
    measure = _Elasticity(mean, context, moving, {y: 1.0, **surface.means})
    total = _evaluated(fit, request, measure.within(left, y, is_given=y in surface.chosen))
    if total.constant is not None or not mean.is_linear:
        return total, None
    at_draws = partial(_drawn_elasticity, fit, request, partial(measure.at_draws, left, y))
    return total, Curve(at_draws, cost=fit.nobs if request.average else 1)


@np.errstate(all="ignore")
def _drawn_elasticity(
    fit: HasMean, request: Request, at_draws: Callable[[Points, Points, Block | None], _AtDraws], draws: Draws
) -> Floats:
    known = fit.coefficients.known
    shifts = draws._replace(params=draws.params[: len(known)] - known[:, None])
    if not request.average:
        points, derivatives, _ = request.surface.along(request.moving, np.array([request.value]))
        return at_draws(points, derivatives, None)(shifts).T
    if fit.effects:
        raise HypothesisError(
            "An average elasticity depends on each absorbed effect, and those are not drawn. Take it at the means, "
            "or enter the effects as factors."
        )
    (dependents,) = Dependents.of_each(fit, [request.moving])

    def of_block(block: Block) -> Floats:
        at, weights = at_draws(Points.of(block, None), dependents.derivatives(block), block), block.row_weights()
        parts = np.array_split(shifts.params, 1 + shifts.params.shape[1] * block.count // BLOCK_CELLS, axis=1)
        return np.concatenate([at(Draws(part)) @ weights for part in parts])

    sums: Floats = fit.rows.fold(of_block, add)
    return sums[None] / fit.rows.total_weight()


@dataclass(frozen=True, eq=False)
class _Elasticity:
    """d ln y / d ln x, for the variable y of a left side g(y) whose mean is m(x).

    Differentiating g(y) = m gives e = x (m′ − ∂g/∂x) / (y g′). Unless y is given, it solves g(y) = m and so moves with
    the coefficients b. With κ = 1 + y g″/g′, the gradient is then (x ∂m′/∂b − e κ ∂m/∂b) / (y g′).
    """

    mean: Mean
    context: Context
    moving: Node
    means: Setting

    def _x(self, block: Block | None) -> Floats:
        return jet_at(self.moving, self.context, {} if block else self.means, None, block).value

    def of_mean(self, points: Points, moves: Points, block: Block | None) -> Linearized:
        """Where y is the mean itself, as a probability is: g(y) = y."""
        level, slope_in = self.mean.at(points)
        return _combined(level, slope_in(moves), self._x(block), 0.0, level.value, np.ones(len(level.value)))

    def within(self, left: Node, y: Node, *, is_given: bool) -> _Quantity:
        def quantity(points: Points, moves: Points, block: Block | None) -> Linearized:
            (level, slope_in), setting = self.mean.at(points), {} if block else self.means
            if not is_given:
                setting = {**setting, y: _solve_for(left, self.context, setting, y, level.value, block)}
            value = jet_at(y, self.context, setting, None, block).value
            in_y, in_x = (jet_at(left, self.context, setting, own, block) for own in (y, self.moving))
            curvature = np.zeros(len(value)) if is_given else 1 + value * in_y.second / in_y.first
            return _combined(level, slope_in(moves), self._x(block), in_x.first, value * in_y.first, curvature)

        return quantity

    def at_draws(self, left: Node, y: Node, points: Points, moves: Points, block: Block | None) -> _AtDraws:
        """Of a linear mean. What is the same for all draws is worked out here, once."""
        (level, slope_in), setting, x = self.mean.at(points), {} if block else self.means, self._x(block)
        slope = slope_in(moves)
        in_level, in_slope = level.jacobian(), slope.jacobian()
        start = {**setting, y: _solve_for(left, self.context, setting, y, level.value, block)}

        def at(shifts: Draws) -> Floats:
            levels, slopes = shifts.params.T @ in_level, shifts.params.T @ in_slope
            levels += level.value + np.reshape(shifts.level, (-1, 1))
            slopes += slope.value
            if left != y:
                target = levels if block else levels.ravel()
                solved = _solve_for(left, self.context, start, y, target, block, _STEPS_TO_DRAW)
                in_y, in_x = (jet_at(left, self.context, {**setting, y: solved}, by, block) for by in (y, self.moving))
                slopes -= np.reshape(in_x.first, levels.shape)
                levels = np.reshape(solved * in_y.first, levels.shape)
            slopes *= x
            slopes /= levels
            return slopes

        return at


def _combined(
    level: Linearized, slope: Linearized, x: Floats, left_slope: Numbers, denominator: Floats, curvature: Floats
) -> Linearized:
    """The formulas of `_Elasticity`, with `denominator` for y g′ and `curvature` for κ."""
    value, curvature = x * (slope.value - left_slope) / denominator, np.where(np.abs(curvature) < _FLAT, 0, curvature)

    def partials() -> list[Partial]:
        through_slope = [own.scaled(x / denominator) for own in slope.partials()]
        return through_slope + [own.scaled(-value * curvature / denominator) for own in level.partials()]

    if slope.constant is None or curvature.any():
        return Linearized(value, slope.parameters, partials)
    return Linearized(value, slope.parameters, partials, x * (slope.constant - left_slope) / denominator)


def _solve_for(
    left: Node,
    context: Context,
    setting: Setting,
    y: Node,
    target: Floats,
    block: Block | None,
    steps: int = _MOST_STEPS,
) -> Floats:
    """The y at which the left side equals `target`, by Newton's method; NaN where there is none."""
    value = jet_at(y, context, setting, None, block).value
    if not (is_usable := np.isfinite(jet_at(left, context, setting, None, block).value)).all():
        value = np.where(is_usable, value, 1.0)  # as where the outcome is not seen
    for _ in range(steps):
        level, first, second = jet_at(left, context, {**setting, y: value}, y, block)
        step = (target - level) / first
        # Where the left side curves, it may be undefined across zero, so the step is taken in proportion.
        value = np.where(
            second == 0, value + step, value * np.exp(np.clip(step / value, -_LONGEST_STEP, _LONGEST_STEP))
        )
        if not (unsettled := np.abs(step) > _SOLVED * np.abs(value)).any():
            break
    return np.where(unsettled, np.nan, value)


def percent_effect(fit: HasMean, call: Call) -> Form:
    """100 (exp(b) − 1): the exact percentage change in y when a dummy turns on, or a trend moves one period."""
    if fit.errors is None and not fit.is_exponential:
        raise SpecError(f"percent_effect is for a model of log(y) or of a count, but this is {fit.plan.estimator}.")
    scale = 1.0 if fit.is_exponential else require_logged(fit, "percent_effect").scale
    if len(call.operands) != 1:
        raise SpecError(
            "percent_effect takes one coefficient, or a sum of them, as in percent_effect(female).", call.span
        )
    form = Scope(fit.names, fit.coefficients).form(call.operands[0])
    growth = scale * form.estimate
    gradient = 100 * scale * np.exp(growth)[:, None] * form.gradient
    exponent = Chain((Number(scale), Known(form.text, form)), ("*",))
    tree = Chain((Number(100.0), Call((exponent,), "expm1")), ("*",))
    return Form(call.text, 100 * np.expm1(growth), gradient, None, curve=curve_of(tree))
