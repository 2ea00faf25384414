"""Whether a regression of levels means anything: spurious, cointegrated, or sharing only a trend."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from betahat.covariance.hac import HAC
from betahat.errors import DataError, HypothesisError, listing
from betahat.inference.distributions import SIGNIFICANCE, t_pvalue
from betahat.inference.findings import Finding
from betahat.language.dating import dated_parts
from betahat.models.linear.diagnostics.remedies import has_lagged_outcome
from betahat.models.timeseries.cointegration.engle_granger import engle_granger
from betahat.models.timeseries.regression.prewhitening import autoregression, filtered
from betahat.models.timeseries.regression.roles import Role, Roles
from betahat.models.timeseries.regression.stability.scan import MOST_REGRESSORS, Scan
from betahat.models.timeseries.unit_roots.mackinnon import MOST_VARIABLES
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import thin_qr, triangle

_STRICT_LEVEL = 0.01  # at which an omitted trend or break counts, since either overrules the simpler reading
_SOUGHT = 3  # series: the choice of a break's date makes residuals look as stationary as so many more would
_EXACT = 1e-8  # of the largest residual: what is left when a break accounts for them all
_SHORT = 60  # rows, in which the test of the residuals often misses a slow return to the long-run relation
_MOST_NAMED = 4

_DIFFERENCE = (
    "Difference the variables, as in diff(y) ~ diff(x). Or test for cointegration with bh.cointegration, and if it "
    "holds, fit an error-correction model: diff(y) ~ lag(y) + lag(x) + diff(x). No vcov cures this."
)
_TREND_OR_DIFFERENCE = "Difference the outcome, as in diff(y) ~ 1, whose intercept is its drift. No vcov cures this."
_UNBALANCED = "Difference the outcome, or add its lag or the integrated variable that moves it. No vcov cures this."
_DYNAMIC = (
    "To test the long-run coefficients, add each integrated regressor's changes, as in lag(diff(x), -2:2), with vcov "
    "HAC; or fit an error-correction model: diff(y) ~ lag(y) + lag(x) + diff(x)."
)


class Levels(NamedTuple):
    finding: Finding
    voids: str = ""  # why no test of the coefficients holds, if none does
    is_notable: bool = True


def judge_levels(roles: Roles) -> Levels:
    """The outcome and the regressors are tested one by one, and if they are integrated, so are the residuals."""
    fit, outcome = roles.chronicle.fit, roles.chronicle.fit.formula.outcome.label
    if fit.nobs <= FEWEST_OBSERVATIONS:
        raise DataError("The sample is too short to test for a unit root.")
    if not roles.is_integrated(roles.outcome):
        about = " about the model's trend" if roles.having(Role.TREND, Role.QUADRATIC) else ""
        return Levels(Finding(f"No sign that {outcome} is integrated{about}."), is_notable=False)
    if roles.has_other_effects:
        raise DataError("Its tables do not allow for absorbed effects other than the seasons'.")
    names = listing([outcome, *dict.fromkeys(str(roles.column(j).term) for j in roles.integrated)], _MOST_NAMED)
    if _share_a_trend(roles):
        return _trending(names, is_shared=bool(roles.integrated or roles.having(Role.SHIFT)))
    residuals = roles.chronicle.whitened.block(roles.chronicle.sketch).unweighted(fit.residual_weights)
    test = engle_granger(
        residuals, roles.trend, min(roles.variables, MOST_VARIABLES), season=roles.chronicle.axis.season
    )
    figures = Finding("", test.statistic, None, test.pvalue, "tau", critical_values=test.critical_values)
    if test.pvalue >= SIGNIFICANCE:
        return _with_break(roles, residuals, figures) or _unexplained(roles, names, figures)
    if not roles.integrated or has_lagged_outcome(fit, fit.formula.regressors):
        return Levels(replace(figures, verdict="The residuals look stationary."), is_notable=False)
    seem = f"{names} look integrated and the residuals do not, so they seem cointegrated."
    verdict = (
        f"{seem} The estimates are consistent, but the usual t tests are not reliable unless the errors are unrelated "
        "to their own past and to the regressors' changes."
    )
    has_leads = any(lag < 0 for variable in fit.formula.variables for _, lag in dated_parts(variable.node))
    if has_leads and isinstance(fit.covariance, HAC):
        verdict = f"{seem} With enough leads and lags of the regressors' changes, the t tests of their levels hold."
        return Levels(replace(figures, verdict=verdict))
    return Levels(replace(figures, verdict=verdict, advice=_DYNAMIC))


def _with_break(roles: Roles, residuals: Floats, figures: Finding) -> Levels | None:
    """A break that the model lacks leaves residuals that seem to have a unit root (Perron, 1989)."""
    chronicle = roles.chronicle
    if chronicle.fit.is_iv or chronicle.fit.effects or not 0 < len(roles.by_coefficient) <= MOST_REGRESSORS:
        return None
    regressors = np.array([roles.values(j) for j in roles.by_coefficient])
    basis = thin_qr(regressors.T)[0]
    try:
        scan = Scan.of(regressors, residuals - basis @ (residuals @ basis))
        dates, statistics = scan.sweep()
        left = scan.residuals_with_break(date := int(dates[statistics.argmax()]))
        variables = min(2 * roles.variables + len(roles.having(Role.TREND, Role.QUADRATIC)) + _SOUGHT, MOST_VARIABLES)
        if np.abs(left).max() > _EXACT and (
            engle_granger(left, roles.trend, variables, season=chronicle.axis.season).pvalue >= _STRICT_LEVEL
        ):
            return None
    except (DataError, HypothesisError):
        return None
    name = chronicle.axis.name(int(roles.places[date]))
    verdict = (
        f"The residuals look integrated, but not once the coefficients may change near {name}. So a break is a "
        "likelier cause than a unit root, and the estimates mix two regimes."
    )
    advice = "Let the coefficients change there, by a dummy and its interactions, or shorten the sample with where=."
    return Levels(replace(figures, verdict=verdict, advice=advice, rejects=True))


def _unexplained(roles: Roles, names: str, figures: Finding) -> Levels:
    """The residuals keep the outcome's unit root."""
    doubt = " So short a sample can also hide a slow return to a true relation." if len(roles.places) < _SHORT else ""
    if roles.integrated:
        verdict = (
            f"{names} look integrated, and so do the residuals, so this regression may be spurious: unrelated series "
            f"like these usually give a high R-squared and small p-values.{doubt}"
        )
        cure = _DIFFERENCE
    elif roles.having(Role.TREND, Role.QUADRATIC, Role.SHIFT):
        verdict = (
            f"{names} looks integrated, and so do the residuals, so this regression may be spurious: a random walk "
            f"usually seems to have trends and shifts.{doubt}"
        )
        cure = _TREND_OR_DIFFERENCE
    else:
        verdict = f"{names} looks integrated, and so do the residuals, so it may have no mean for the model to explain."
        return Levels(replace(figures, verdict=verdict, advice=_UNBALANCED, rejects=True))
    return Levels(replace(figures, verdict=verdict, advice=cure, rejects=True), "the regression may be spurious")


def _trending(names: str, *, is_shared: bool) -> Levels:
    """Only a regressor that moves slowly can stand in for the trend."""
    verdict = f"{names} seem to move about time trends, which alone would relate them, and the model has none."
    if not is_shared:
        verdict = f"{names} seems to move about a time trend, and the model has none."
    voids = "the regressors may only stand in for a trend that the model lacks" if is_shared else ""
    return Levels(Finding(verdict, advice="Add trend() to the model.", rejects=True), voids)


def _share_a_trend(roles: Roles) -> bool:
    """Whether each series that looks integrated is stationary about a trend, and the model needs that trend."""
    if roles.having(Role.TREND, Role.QUADRATIC):
        return False
    if any(roles.is_integrated(own, "trend") for own in (roles.outcome, *map(roles.values, roles.integrated))):
        return False
    others = [roles.values(j) for j in roles.having(Role.SERIES, Role.SHIFT, Role.SEASON)]
    columns = np.array([roles.less_powers(own, 1) for own in (*others, roles.places.astype(float), roles.outcome)])
    columns /= np.abs(columns).max(axis=1, keepdims=True)
    residuals = columns[-1] - np.linalg.lstsq(columns[:-1].T, columns[-1])[0] @ columns[:-1]
    columns = filtered(columns, autoregression(residuals, roles.chronicle.axis.season, absorbed=2))
    if (freedom := columns.shape[1] - len(columns)) < 1:
        return False
    explained, left = np.abs(triangle(columns.T)[-2:, -1]).tolist()  # by the trend, which is the last regressor
    return bool(not left or t_pvalue(explained / left * freedom**0.5, freedom) < _STRICT_LEVEL)
