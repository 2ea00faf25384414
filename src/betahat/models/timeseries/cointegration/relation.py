"""Engle and Granger's first step, the regression of the first series on the rest, and the test of its residuals."""

from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, counted
from betahat.inference.findings import Finding, tempered
from betahat.models.timeseries.cointegration.engle_granger import engle_granger
from betahat.models.timeseries.cointegration.rank import without_seasons
from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.deterministic import powers, standardised
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.findings import SEASONS_OUT, UNSTEADY, root_finding, unless_noise
from betahat.models.timeseries.unit_roots.volatility import is_unsteady, unsteady_pvalue
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import independent, solve, triangle

_OF_USE = 0.25  # a larger p-value sways no verdict, even beside Johansen's
_DOUBT = "No clear sign of cointegration: "


class LongRun(NamedTuple):
    slopes: Floats  # on the other series
    residuals: Floats  # by period


class ResidualTest(NamedTuple):
    finding: Finding
    pvalue: float  # one that holds its level


def _stacked(values: Floats, trend: str) -> Floats:
    """The deterministic terms and the series, as rows."""
    length = values.shape[1]
    return np.concatenate([powers(np.arange(length, dtype=float), length, trend), values])


def require_distinct(values: Floats, noise: Floats, trend: str, labels: tuple[str, ...]) -> None:
    """An identity holds exactly, and leaves nothing to test. `noise` is the rounding in each series' values."""
    columns = _stacked(values, trend)[:, ~np.isnan(values[0])].T
    terms = columns.shape[1] - len(values)
    kept = independent(triangle(columns), np.r_[np.zeros(terms), noise * len(columns) ** 0.5]) - terms
    for place, label in enumerate(labels):
        if place not in kept:
            raise DataError(
                f"{label} is an exact combination of the series before it, as in an identity. Leave it out."
            )


def long_run(values: Floats, trend: str) -> LongRun:
    rows = _stacked(np.roll(values, -1, axis=0), trend)
    factor = triangle(rows[:, ~np.isnan(values[0])].T)
    coefficients = solve(factor[:-1, :-1], factor[:-1, -1])
    return LongRun(coefficients[1 - len(values) :], rows[-1] - coefficients @ rows[:-1])


def residual_test(values: Floats, relation: LongRun, trend: str, lags: int | None, season: int) -> ResidualTest:
    """A rejection must stand with seasons out, with as many lags as the residuals may need, and under a changing
    variance."""
    test = engle_granger(relation.residuals, trend, len(values), lags, season)
    used = counted(test.lags, "lag")
    fine = f"No sign of cointegration: a unit root in the residuals is not rejected, with {used}."
    problem = f"A unit root in the residuals is rejected, with {used}. If the series are I(1), they are cointegrated."
    finding, pvalues = root_finding(test, "tau", fine, problem), [test.pvalue]
    adjusted = without_seasons(values, season)
    residuals = relation.residuals if adjusted is values else long_run(adjusted, trend).residuals
    own = Evidence(standardised(residuals, "none"), "none", season, lags or 0)
    for again in filter(None, (own.adf, own.longer)):
        doubt = f"{_DOUBT}with {counted(again.lags, 'lag')}" + ("" if adjusted is values else f", and {SEASONS_OUT}")
        pvalues.append(mackinnon.pvalue(again.statistic, trend, again.nobs, len(values)))
        finding = tempered(finding, pvalues[-1], doubt)
    if max(pvalues) < _OF_USE and is_unsteady(changes := np.diff(adjusted)):
        pvalues.append(unsteady_pvalue(own.adf.statistic, changes, trend))
        finding = tempered(finding, pvalues[-1], _DOUBT + UNSTEADY)
    finding = unless_noise(finding, own, f"{_DOUBT}in the residuals, ")
    return ResidualTest(finding, 1.0 if own.is_noisy_walk else max(pvalues))
