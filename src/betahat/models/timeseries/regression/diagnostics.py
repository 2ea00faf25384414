"""What `diagnose` adds for a time series, and the advice that a unit root overrules."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from betahat.estimation.diagnostics import Assumption, Check, Diagnostics
from betahat.inference.distributions import chi2_pvalue, f_pvalue
from betahat.inference.findings import Finding, tempered
from betahat.models.linear.diagnostics.godfrey import default_order
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.timeseries.arch import arch_test
from betahat.models.timeseries.regression.analysis import SeriesAnalysis
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.prewhitening import autoregression, filtered
from betahat.models.timeseries.regression.stability.tests import Stability

INTEGRATION = "integration"


def assumptions(
    usual: list[Assumption], inputs: DiagnosticInputs, analysis: SeriesAnalysis, stability: Stability
) -> list[Assumption]:
    """The usual ones, after the one that they all rest on."""
    with_arch = {"arch": Check("ARCH", partial(arch, inputs, stability.chronicle))}
    constant = {
        "cusum": Check("CUSUM", partial(_cusum, analysis, stability)),
        "break": Check("Quandt-Andrews", partial(_break, analysis, stability)),
    }
    rest = [own._replace(checks={**own.checks, **with_arch}) if "white" in own.checks else own for own in usual]
    return [
        Assumption("Stationarity", {INTEGRATION: Check("Integration", partial(_integration, analysis))}),
        *(_overruled(own, analysis) for own in rest),
        Assumption("Constant coefficients", constant),
    ]


def allowing_for_correlation(usual: Diagnostics, analysis: SeriesAnalysis) -> Diagnostics:
    """Each of these is a sum of some power of the errors, whose variance serial correlation raises."""
    powers = {"reset": 1, "breusch_pagan": 2, "white": 2, "jarque_bera": 3}
    return usual.revised({key: partial(_deflated, analysis, power) for key, power in powers.items()})


def _deflated(analysis: SeriesAnalysis, power: int, found: Finding) -> Finding:
    if not found.rejects or (serial := analysis.serial) is None or len(serial.polynomial) == 1:
        return found
    chronicle = serial.chronicle
    if isinstance(found.df, tuple):  # RESET, which a covariance over time has already deflated
        if chronicle.fit.covariance.uses_time:
            return found
        fitted = chronicle.trace.observed - chronicle.trace.residuals
        pvalue = f_pvalue(found.statistic / serial.inflation(power, fitted[~np.isnan(fitted)]), found.df)
    else:
        pvalue = chi2_pvalue(found.statistic / serial.inflation(power), found.df or 1)
    return tempered(found, pvalue, "No clear sign of a fault: allowing for serial correlation")


def _integration(analysis: SeriesAnalysis) -> Finding:
    return analysis.levels.finding


def _overruled(assumption: Assumption, analysis: SeriesAnalysis) -> Assumption:
    """Where the levels need another model, tests of the errors reject for that cause, whose cure is given once."""
    if not assumption.checks.keys() & {"white", "breusch_godfrey"}:
        return assumption
    checks = {
        key: Check(name, partial(_run, run, analysis), advice and partial(_advise, advice, analysis))
        for key, (name, run, advice) in assumption.checks.items()
    }
    return assumption._replace(checks=checks)


def _needs_other_model(analysis: SeriesAnalysis) -> bool:
    return analysis.root is None and bool(analysis.levels.finding.advice)


def _run(run: Callable[[], Finding], analysis: SeriesAnalysis) -> Finding:
    found = run()
    return replace(found, advice="") if found.advice and _needs_other_model(analysis) else found


def _advise(advice: Callable[[Diagnostics], str], analysis: SeriesAnalysis, found: Diagnostics) -> str:
    return "" if _needs_other_model(analysis) else advice(found)


def _cusum(analysis: SeriesAnalysis, stability: Stability) -> Finding:
    """With a unit root in the lagged outcome it rejects up to a fifth of stable models."""
    found, root = stability.cusum(), analysis.root
    if found.rejects and root and not root.is_imposed and root.may_hold:
        return _unless(found, "the outcome may have a unit root")
    return _unless(found, _voids_stability(analysis))


def _break(analysis: SeriesAnalysis, stability: Stability) -> Finding:
    found = stability.sup_wald()
    return _unless(found, _voids_stability(analysis)) if found.rejects else found


def _voids_stability(analysis: SeriesAnalysis) -> str:
    """Feedback biases the estimates of a short stretch more than those of a long one, which passes for a break."""
    return analysis.levels.voids or (analysis.serial.feedback if analysis.serial else "")


def _unless(found: Finding, cause: str) -> Finding:
    if not (found.rejects and cause):
        return found
    return replace(found, verdict=f"No verdict, since {cause}.", advice="", rejects=False)


def arch(inputs: DiagnosticInputs, chronicle: Chronicle) -> Finding:
    """Correlated errors have correlated squares too, so a rejection must survive filtering them."""
    inputs.require_equal_chances()
    lags, residuals = inputs.lags or default_order(inputs.fit), chronicle.axis.spread(chronicle.residuals)
    if not (found := arch_test(residuals, lags)).rejects:
        return found
    filter_ = autoregression(residuals[~np.isnan(residuals)], chronicle.axis.season)
    doubt = "No clear sign that large errors cluster: allowing for serial correlation"
    return tempered(found, arch_test(filtered(residuals, filter_), lags).pvalue, doubt)
