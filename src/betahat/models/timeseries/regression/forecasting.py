"""Forecasts by least squares, with lags of the outcome fed forward.

For the series z behind the left side, the model is Σ_j a_j z_{t−j} = x_t'b + e_t, where some columns of x are linear
in the lags of z. Moving those to the left leaves a banded triangular system A z = c + e over the coming periods. Its
solution is the forecast, A⁻¹e its error, and A⁻¹X its Jacobian in b.
"""

from typing import NamedTuple

import numpy as np

from betahat import limits
from betahat.design.future import Future
from betahat.design.lag_forms import LagForm, lag_form, level_of
from betahat.design.stored_lags import stored_lags
from betahat.errors import DataError
from betahat.estimation.projection import Projection, require_determined
from betahat.language.nodes import Node
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats
from betahat.numerics.recursion import recursion


class _Regressors(NamedTuple):
    """In the coming periods, x_t = known_t + Σ_j feedback[j]_t z_{t−j}. A last column is the offset."""

    known: Floats
    feedback: dict[int, Floats]

    def at(self, path: Floats) -> Floats:
        """Along a path of z that starts in the past. An unknown value that nothing uses does no harm."""
        steps = len(self.known)
        return self.known + sum(own * _lagged(path, lag, steps)[:, None] for lag, own in self.feedback.items())


def projection(fit: Regression, future: Future, shift: Floats | None = None, root: Floats | None = None) -> Projection:
    """For a more cautious one, the scores are moved by `shift`, and their covariance has this `root`."""
    _check(fit)
    outcome, steps, coefficients = fit.formula.outcome, future.steps, fit.coefficients
    series = level_of(outcome.node)
    left, regressors = lag_form(outcome.node, series).weights, _regressors(fit, future, series)
    b = np.append(coefficients.known + (0.0 if shift is None else coefficients.bread @ shift), 1.0)

    lags = {*left, *regressors.feedback}
    bands = np.zeros((max(lags) + 1, steps))  # of A: the weight of z_{t−j} in the equation of period t
    bands[list(left)] = np.array(list(left.values()))[:, None]
    for lag, columns in regressors.feedback.items():
        bands[lag] -= columns @ b
    path = np.concatenate([_history(future, series, lags), np.zeros(steps)])

    def of_left_side(values: Floats) -> Floats:
        """a(L) z, for changes to z that start with the first coming period."""
        padded = np.concatenate([np.zeros((max(lags), *values.shape[1:])), values])
        return sum((weight * _lagged(padded, lag, steps) for lag, weight in left.items()), np.zeros(values.shape))

    settled = sum(weight * _lagged(path, lag, steps) for lag, weight in left.items())  # by the past alone
    path[-steps:] = recursion(bands, regressors.at(path) @ b - settled)
    x = regressors.at(path)[:, :-1]
    require_determined(future, coefficients.aliases, x, fit.reduction.typical[list(fit.written)])
    spread = _spread(fit, future)
    if np.ptp(bands, axis=1).any() or np.ptp(spread):  # a shock's effect then depends on when it comes
        if steps > limits.VARYING_FORECAST_STEPS:
            raise DataError(
                "With weights, or lags that interact, a forecast is limited to "
                f"{limits.VARYING_FORECAST_STEPS:,} periods. Ask for fewer."
            )
        responses, loadings = np.zeros((steps, 0)), of_left_side(recursion(bands, np.diag(spread)))
    else:
        responses, loadings = of_left_side(recursion(bands, spread[0] * np.eye(steps, 1))), np.zeros((steps, 0))
    errors = np.dot(coefficients.bread, coefficients.meat.root if root is None else root)
    estimation = of_left_side(recursion(bands, x @ errors))
    return Projection(outcome, settled + of_left_side(path[-steps:]), responses, loadings, estimation, fit.df_resid)


def _lagged(path: Floats, lag: int, steps: int) -> Floats:
    return path[len(path) - steps - lag : len(path) - lag]


def _check(fit: Regression) -> None:
    if fit.effects:
        factor = fit.formula.effects[0].as_factors
        raise DataError(
            f"A forecast needs each effect's own estimate. Enter {factor} or season() as a term, with no |."
        )
    if fit.df_resid <= 0:
        raise DataError(f"There are no forecasts, because {fit.coefficients.meat.undefined}.")


def _history(future: Future, series: Node, lags: set[int]) -> Floats:
    """As far back as the lags reach, with 0 in a period that none of them reads."""
    past = future.history(series, max(lags), required=False)
    for back in (np.flatnonzero(~np.isfinite(past[::-1])) + 1).tolist():
        if any(back <= lag < back + future.steps for lag in lags):
            raise future.gap(series, future.axis.length - back)
    return np.where(np.isfinite(past), past, 0.0)


def _regressors(fit: Regression, future: Future, series: Node) -> _Regressors:
    design, parts = fit.rows.design, [[own.node for own, _ in each.parts] for each in fit.names.parameters]
    forms = {node: lag_form(node, series) for node in (*(node for own in parts for node in own), *design.offsets)}
    numeric = {own.node for each in fit.names.parameters for own, level in each.parts if level is None}
    others = [node for node, form in forms.items() if not form.weights and node in {*numeric, *design.offsets}]
    forms |= {
        node: LagForm(own.weights, ()) for node, own in stored_lags(future.sample, future.axis, others, series).items()
    }
    fed = {node: form for node, form in forms.items() if min(form.weights, default=0) > 0}
    # A product of two lags is not linear. Left to be read from the data, it is refused once they run out.
    products = {node for own in parts if sum(node in fed for node in own) > 1 for node in own}
    fed = {node: form for node, form in fed.items() if node not in products}

    # With each such variable at 1, a column holds what multiplies it.
    block = future.block(design, dict.fromkeys(fed, 1.0))
    known = np.column_stack([block.matrix[list(fit.written)].T, np.zeros(future.steps)])
    in_offset = [node for node in design.offsets if node in fed]
    known[:, -1] = 0 if block.offset is None else block.offset - len(in_offset)
    users = [(j, node, known[:, j].copy()) for j, own in enumerate(parts) for node in own if node in fed]
    known[:, [j for j, _, _ in users]] = 0
    feedback: dict[int, Floats] = {}
    for j, node, multiplier in (*users, *((-1, node, np.ones(future.steps)) for node in in_offset)):
        known[:, j] += multiplier * _rest(future, fed[node])
        for lag, weight in fed[node].weights.items():
            feedback.setdefault(lag, np.zeros(known.shape))[:, j] += weight * multiplier
    return _Regressors(known, feedback)


def _rest(future: Future, form: LagForm) -> Floats:
    parts = zip(form.rest, future.numbers([node for _, node in form.rest]), strict=True)
    return sum((weight * values for (weight, _), values in parts), np.zeros(future.steps))


def _spread(fit: Regression, future: Future) -> Floats:
    """The standard deviation of each coming shock: σ/√w."""
    if (weights := fit.precisions) is None:
        return np.full(future.steps, fit.sigma)
    (values,) = future.numbers([weights.node])
    if (values <= 0).any():
        period = future.axis.name(future.places[np.argmax(values <= 0)])
        raise DataError(f"The weight {weights.label} is not positive in {period}. Check the values given for then.")
    return np.asarray(fit.sigma / np.sqrt(values))
