"""Are the unit effects correlated with the regressors? Hausman's (1978) test, by Mundlak's (1978) regression.

Add the units' means of the exogenous columns and instruments to the random-effects model, and its slopes become those
of fixed effects. So the two estimators agree if the means' coefficients are zero. That is a Wald test, which is never
negative and can take any covariance.
"""

import math

import numpy as np

from betahat.errors import HypothesisError
from betahat.inference.distributions import f_pvalue
from betahat.inference.findings import Finding, chi2_finding, tempered
from betahat.inference.wald import Wald
from betahat.models.linear.auxiliary import Augmented, test_added
from betahat.models.panel.components import PartFit, swamy_arora
from betahat.models.panel.diagnostics.inputs import UnitEffects
from betahat.models.panel.lagged_outcome import is_dynamic
from betahat.models.panel.transformations import clusters_hold_units, quasi_demeaned

_ENOUGH_UNITS = 20  # to check a rejection by clustering; on fewer, that has little power

NOTHING_TO_COMPARE = Finding(
    "There is nothing to compare: fixed effects estimate no slope that random effects would estimate differently."
)


def hausman(effects: UnitEffects) -> Finding:
    """χ² = c'V⁻¹c, for the coefficients c of the means and their covariance V, which is of the fit's own kind."""
    _check(effects)
    parts, covariance = effects.parts, effects.fit.covariance
    if effects.fit.weighting.is_sampling and not clusters_hold_units(parts, covariance):
        covariance = parts.clustered  # such weights need not leave the quasi-demeaned errors uncorrelated
    components = swamy_arora(parts)
    varying = effects.within.system.columns[: effects.within.system.projected]
    varying = varying[parts.have_means[varying]]
    reduction = quasi_demeaned(parts.with_means_of(varying), components)
    system, residual = PartFit.of(reduction.system)
    if residual is None:
        raise HypothesisError("The instruments do not identify the model once their means are regressors.")
    # The means of dummies for other absorbed effects are controls, since the fit has no slopes for those.
    tested = parts.within.exogenous + np.flatnonzero(varying >= effects.first_own)
    augmented = Augmented(reduction, system, np.flatnonzero(np.isin(system.columns[system.regressors], tested)))
    if not len(augmented.added):
        return NOTHING_TO_COMPARE
    test, subject = test_added(augmented, covariance), "instruments" if effects.fit.is_iv else "regressors"
    finding = chi2_finding(
        test.F * test.df[0],
        test.df[0],
        f"No sign that the unit effects are correlated with the {subject}.",
        f"Fixed and random effects differ, as when the unit effects are correlated with the {subject}.",
        "",
    )
    doubt = "No clear sign that fixed and random effects differ: allowing for"
    finding = _held_to(finding, test, components.df_between, f"{doubt} the size of the sample")
    if finding.rejects and parts.count >= _ENOUGH_UNITS and not clusters_hold_units(parts, covariance):
        clustered = test_added(augmented, parts.clustered)
        return _held_to(finding, clustered, math.inf, f"{doubt} unequal variances and serial correlation")
    return finding


def _check(effects: UnitEffects) -> None:
    _ = effects.residual
    if is_dynamic(effects.fit):
        raise HypothesisError("With a lagged outcome, unit effects bias both of the estimators that it compares.")
    if effects.within.residual is None:
        raise HypothesisError("The instruments do not vary enough within units to identify fixed effects.")


def _held_to(finding: Finding, test: Wald, most_df: float, doubt: str) -> Finding:
    """The means vary only between units, so the F form has no more degrees of freedom than their regression."""
    pvalue = f_pvalue(test.F, (test.df[0], min(test.df[1], most_df)))
    if (safeguard := test.safeguard) is None:
        return tempered(finding, pvalue, doubt)
    if math.isnan(safeguard.pvalue):
        return Finding(f"No verdict: {safeguard.obstacle}.", finding.statistic, finding.df, symbol=finding.symbol)
    return tempered(finding, max(pvalue, safeguard.pvalue), doubt)
