"""For IV: are the regressors endogenous at all, and do the instruments conflict with one another?"""

from dataclasses import replace

import numpy as np

from betahat.display.numbers import p_equals
from betahat.errors import HypothesisError, listing
from betahat.inference.findings import Finding, chi2_finding, f_finding, tempered
from betahat.inference.safeguard import deciding
from betahat.inference.wald import quadratic_form
from betahat.models.linear.auxiliary import Augmented, test_added
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.relevance import doubt_on_t_tests
from betahat.models.linear.regression import Regression
from betahat.models.linear.solving import least_squares, moment_conditions
from betahat.numerics.system import without_collinear

_MANY_EFFECTS = 0.05  # to a row; past this share, a statistic that counts n rows rejects too often


def endogeneity(inputs: DiagnosticInputs) -> Finding:
    """The F test of c = 0 in y = Xb + Vc + u by OLS, for the first-stage residuals V (Wu, 1973; Hausman, 1978).

    Residuals that are collinear count once, so its degrees of freedom are by rank.
    """
    inputs.require_residuals()
    fit, form = inputs.fit, inputs.reduced_form
    system, count = form.system, form.system.endogenous
    columns = np.eye(len(system.factor))
    control = np.hstack([columns[:, system.regressors], form.residuals(np.eye(count + 1, count)), columns[:, -1:]])
    larger, kept = without_collinear(system.combine(control))
    added = np.flatnonzero(kept[:-1] >= len(system.regressors))
    if not len(added):
        raise HypothesisError("The instruments fit the regressors exactly, so IV is OLS.")
    return f_finding(
        test_added(Augmented(fit.reduction, larger, added), fit.covariance),
        f"No clear sign that OLS is biased by {listing(form.names)}.",
        f"OLS is biased by {listing(form.names)}, if the instruments are valid.",
        "Prefer IV to OLS, provided that the instruments are valid and strong.",
    )


def overidentification(inputs: DiagnosticInputs) -> Finding:
    """Of the unrestricted model, or a false restriction would be blamed on the instruments."""
    fit, system = inputs.fit, inputs.fit.identified.system
    if not (df := system.projected - len(system.regressors)):
        raise HypothesisError("The model is exactly identified, so the data cannot test the instruments' validity.")
    inputs.require_residuals()
    statistic = _surplus_statistic(fit)
    name = "Hansen's J" if fit.covariance.is_robust else "Sargan"
    words = (
        f"No sign that the instruments conflict ({name}). That does not show them to be valid.",
        f"The instruments conflict, so at least one is invalid, or effects differ across rows ({name}).",
        "Reconsider each exclusion restriction, and refit with each instrument alone.",
    )
    finding = chi2_finding(statistic, df, *words)
    if (share := fit.absorbed / fit.nobs) > _MANY_EFFECTS and not fit.covariance.groups:
        net = chi2_finding(statistic * (1 - share), df, *words)
        verdict = f"Net of the absorbed degrees of freedom, {p_equals(net.pvalue)}. {net.verdict}"
        finding = replace(finding, verdict=verdict, advice=net.advice, rejects=net.rejects)
    if finding.rejects and doubt_on_t_tests(inputs):
        test, doubt = inputs.weak_form.surplus_test(), "No clear sign of a conflict: allowing for weak instruments"
        return tempered(finding, deciding(test.pvalue, test.safeguard), doubt)
    return finding


def _surplus_statistic(fit: Regression) -> float:
    """Sargan's (1958) n e'Pe / e'e at the 2SLS residuals; or under a robust covariance, Hansen's (1982) J = g'S⁻¹g.

    g is the surplus moments at those residuals, and S their covariance with no small-sample factor. That equals the
    criterion of two-step GMM at its minimum.
    """
    system = fit.identified.system
    first_step = least_squares(fit.reduction, system)
    if not first_step.rss:
        raise HypothesisError("It needs residuals, but the unrestricted fit is perfect.")
    meat, surplus = moment_conditions(fit.reduction, system, first_step, fit.covariance)
    if meat.undefined:
        raise HypothesisError(f"In the first stage, {meat.undefined}.")
    if not fit.covariance.is_robust:
        return fit.nobs * float(surplus @ surplus) / first_step.rss
    if meat.df < len(surplus):
        raise HypothesisError(f"There are too many instruments to test, because {meat.shortage}.")
    return quadratic_form(meat, np.asarray(meat.root)[len(system.regressors) :], surplus) * meat.correction
