"""What `diagnose` adds for a time series, and the advice that a unit root overrules."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from betahat.estimation.diagnostics import Assumption, Check, Diagnostics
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
    return _unless(found, analysis.levels.voids)


def _break(analysis: SeriesAnalysis, stability: Stability) -> Finding:
    return _unless(stability.sup_wald(), analysis.levels.voids)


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
