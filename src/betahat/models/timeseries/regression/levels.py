"""Whether a regression of levels means anything: spurious, cointegrated, or sharing only a trend."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from betahat.covariance.hac import HAC
from betahat.errors import DataError, HypothesisError, listing
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.language.dating import dated_parts
from betahat.models.linear.diagnostics.remedies import has_lagged_outcome
from betahat.models.timeseries.cointegration.engle_granger import engle_granger
from betahat.models.timeseries.regression.roles import Role, Roles
from betahat.models.timeseries.regression.stability.scan import MOST_REGRESSORS, Scan
from betahat.models.timeseries.regression.trends import STRICT_LEVEL, shares_a_trend, standing_in
from betahat.models.timeseries.regression.wandering import is_rough
from betahat.models.timeseries.unit_roots.mackinnon import MOST_VARIABLES
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import thin_qr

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
_ADD_TREND = "Add trend() to the model."
_GUARDED = "Tests and intervals allow for errors that are related to their own past or to the regressors' changes."
_DYNAMIC = (
    "For sharper tests of the long-run coefficients, add each integrated regressor's changes, as in "
    "lag(diff(x), -2:2), with vcov HAC; or fit an error-correction model: diff(y) ~ lag(y) + lag(x) + diff(x)."
)


class Levels(NamedTuple):
    finding: Finding
    voids: str = ""  # why no test of the coefficients holds, if none does
    is_notable: bool = True


def judge_levels(roles: Roles) -> Levels:
    """The outcome and the regressors are tested one by one, and if they are integrated, so are the residuals."""
    fit = roles.chronicle.fit
    if fit.nobs <= FEWEST_OBSERVATIONS:
        raise DataError("The sample is too short to test for a unit root.")
    if not roles.is_integrated(roles.outcome):
        return _stationary(roles)
    if roles.has_other_effects:
        raise DataError("Its tables do not allow for absorbed effects other than the seasons'.")
    names = _named(roles, roles.integrated)
    if shares_a_trend(roles):
        shared = [*roles.integrated, *roles.having(Role.SHIFT)]
        return _trending(_named(roles, shared), is_shared=bool(shared))
    residuals = roles.chronicle.whitened.block(roles.chronicle.sketch).unweighted(fit.residual_weights)
    variables = min(roles.variables, MOST_VARIABLES)
    test = engle_granger(residuals, roles.trend, variables, season=roles.chronicle.axis.season)
    figures = Finding("", test.statistic, None, test.pvalue, "tau", critical_values=test.critical_values)
    if test.pvalue >= SIGNIFICANCE:
        if not (is_rough(residuals) and engle_granger(residuals, roles.trend, variables, 0).pvalue < STRICT_LEVEL):
            return _with_break(roles, residuals, figures) or _unexplained(roles, names, figures)
        return _undecided(roles, figures)
    if not roles.integrated or has_lagged_outcome(fit, fit.formula.regressors):
        return Levels(replace(figures, verdict="The residuals look stationary."), is_notable=False)
    seem = f"{names} look integrated and the residuals do not, so they seem cointegrated."
    verdict = f"{seem} {_GUARDED}"
    has_leads = any(lag < 0 for variable in fit.formula.variables for _, lag in dated_parts(variable.node))
    if has_leads and isinstance(fit.covariance, HAC):
        verdict = f"{seem} With enough leads and lags of the regressors' changes, the t tests of their levels hold."
        return Levels(replace(figures, verdict=verdict))
    return Levels(replace(figures, verdict=verdict, advice=_DYNAMIC))


def _undecided(roles: Roles, figures: Finding) -> Levels:
    """The test's lags cost it power, and residuals this rough make no high R² out of unrelated series."""
    verdict = (
        "The test with lags leaves a unit root in the residuals open, but the one without rejects it, and they are "
        "only mildly autocorrelated."
    )
    if not roles.integrated:
        return Levels(replace(figures, verdict=verdict), is_notable=False)
    verdict += f" So {_named(roles, roles.integrated)} may be cointegrated. {_GUARDED}"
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
            engle_granger(left, roles.trend, variables, season=chronicle.axis.season).pvalue >= STRICT_LEVEL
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
    if not is_shared:
        verdict = f"{names} seems to move about a time trend, and the model has none."
        return Levels(Finding(verdict, advice=_ADD_TREND, rejects=True))
    verdict = f"{names} seem to move about time trends, which alone would relate them, and the model has none."
    voids = "the regressors may only stand in for a trend that the model lacks"
    return Levels(Finding(verdict, advice=_ADD_TREND, rejects=True), voids)


def _stationary(roles: Roles) -> Levels:
    """An outcome with no unit root may still share a trend with a regressor, if its noise hides the trend."""
    outcome = roles.chronicle.fit.formula.outcome.label
    if shared := standing_in(roles):
        verdict = (
            f"{_named(roles, shared)} trend over time, which may be all that relates them: beside a trend, no clear "
            "relation is left."
        )
        return Levels(Finding(verdict, advice=_ADD_TREND))
    about = " about the model's trend" if roles.having(Role.TREND, Role.QUADRATIC) else ""
    return Levels(Finding(f"No sign that {outcome} is integrated{about}."), is_notable=False)


def _named(roles: Roles, coefficients: list[int]) -> str:
    """The outcome and these regressors."""
    terms = dict.fromkeys(str(roles.column(j).term) for j in coefficients)
    return listing([roles.chronicle.fit.formula.outcome.label, *terms], _MOST_NAMED)
