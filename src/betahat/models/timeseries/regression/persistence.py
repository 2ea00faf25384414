"""Which combination of the coefficients is zero when the outcome has a unit root.

Write the left side as a(L) s, and each regressor as c_j(L) s plus other things, for a series s and the lag operator L.
The model has a unit root in s when Σ b_j c_j(1) = a(1). So `y ~ lag(y, 1:2)` has one when its slopes add up to 1, and
`diff(y) ~ lag(y) + lag(diff(y))` when its first is 0.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from betahat.design.lag_forms import lag_form, level_of
from betahat.design.sample import columns_of
from betahat.language.nodes import Node
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats

Polynomial = Mapping[int, float]  # in L: the weight of each lag

_CANCELLED = 1e-12  # the share of its terms that is left of a sum such as 0.1 + 0.2 − 0.3


class Persistence(NamedTuple):
    """γ = weights @ b − target, which is negative when the series returns to its mean."""

    weights: Floats  # on the coefficients
    target: float
    left: Polynomial  # a(L)
    right: Mapping[int, Polynomial]  # c_j(L), for each coefficient j of the outcome's own past
    cycle: int  # which divides every lag. Past 1, the unit root comes with seasonal ones
    is_mixed: bool  # some lag comes with another series, as in lag(y − x)


def plain_columns(fit: Regression) -> dict[int, Node]:
    """By coefficient, the regressors that are one numeric expression."""
    columns = enumerate(fit.layout.columns[j] for j in fit.written)
    return {j: own.parts[0][0].node for j, own in columns if len(own.parts) == 1 and own.parts[0][1] is None}


def written_lags(fit: Regression) -> dict[int, Polynomial]:
    """By coefficient, the regressors that the formula makes from the outcome's past."""
    level = level_of(fit.formula.outcome.node)
    forms = {j: lag_form(node, level).weights for j, node in plain_columns(fit).items()}
    return {j: weights for j, weights in forms.items() if weights and min(weights) > 0}


def persistence(fit: Regression, computed: Mapping[int, Polynomial]) -> Persistence | None:
    """`computed` holds any further regressors, as polynomials in the running total of the outcome's level."""
    level = level_of(fit.formula.outcome.node)
    left = lag_form(fit.formula.outcome.node, level)
    for offset in fit.formula.offsets:
        left = left.plus(lag_form(offset.node, level).scaled(-1))
    written = written_lags(fit)
    right = {j: differenced(own) for j, own in written.items()} | dict(computed)
    if not right or not (first := left.weights.get(0)):
        return None
    forms = [differenced(left.weights), *right.values()]
    while not any(map(_at_one, forms)):  # all are differences, so the series in question is the difference
        forms = list(map(_undifferenced, forms))
    weights = np.zeros(len(fit.written))
    weights[list(right)] = [_at_one(form) / first for form in forms[1:]]
    cycle = math.gcd(*(lag for form in forms for lag in form))
    nodes = plain_columns(fit)
    is_mixed = any(columns_of(part) for j in written for _, part in lag_form(nodes[j], level).rest)
    right = dict(zip(right, forms[1:], strict=True))
    return Persistence(weights, _at_one(forms[0]) / first, forms[0], right, cycle, is_mixed) if weights.any() else None


def differenced(form: Polynomial) -> Polynomial:
    """Times 1 − L."""
    changes = {lag: form.get(lag, 0.0) - form.get(lag - 1, 0.0) for own in form for lag in (own, own + 1)}
    return {lag: weight for lag, weight in changes.items() if weight}


def _undifferenced(form: Polynomial) -> Polynomial:
    """Over 1 − L, which is a factor."""
    lags = range(min(form), max(form))
    totals = np.cumsum([form.get(lag, 0.0) for lag in lags]).tolist()
    least = _CANCELLED * sum(map(abs, form.values()))
    return {lag: total for lag, total in zip(lags, totals, strict=True) if abs(total) > least}


def _at_one(form: Polynomial) -> float:
    total = math.fsum(form.values())
    return total if abs(total) > _CANCELLED * sum(map(abs, form.values())) else 0.0
