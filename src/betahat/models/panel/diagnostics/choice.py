"""Pooled, random or fixed effects? What the three tests say together."""

import math
from functools import partial

from betahat.estimation.diagnostics import Assumption, Check, Diagnostics
from betahat.inference.findings import Finding
from betahat.language.terms import Term
from betahat.models.linear.diagnostics.remedies import better_covariance
from betahat.models.panel.diagnostics.hausman import NOTHING_TO_COMPARE, hausman
from betahat.models.panel.diagnostics.inputs import Treatment, UnitEffects
from betahat.models.panel.diagnostics.presence import pooling, unit_effects
from betahat.models.panel.lagged_outcome import LONG_PANEL, dynamic_cure, is_dynamic, periods_of

_TESTS = {"F, for pooling": pooling, "Breusch-Pagan LM": unit_effects, "Hausman": hausman}


def choice_of_model(effects: UnitEffects) -> Assumption:
    """The tests share one piece of advice, since none of them settles the choice alone."""
    alone = {test.__name__: Check(name, partial(test, effects)) for name, test in _TESTS.items()}
    found = Diagnostics([Assumption("", alone)])
    checks = {key: found.borrowed(key)._replace(advice=_advice) for key in alone}
    return Assumption("Unit effects", checks | {"choice": Check("Choice", partial(_choice, effects, found))})


def _advice(report: Diagnostics) -> str:
    return report["choice"].advice


def _choice(effects: UnitEffects, found: Diagnostics) -> Finding:
    """It rejects where the fit's own estimates, or its standard errors, are not to be trusted."""
    _ = effects.residual
    if is_dynamic(effects.fit):
        return _with_lagged_outcome(effects)
    comparison = found["hausman"]
    if comparison.rejects:
        return _for_fixed(effects, "Fixed effects suit: pooled and random effects look biased.")
    if effects.fit.weighting.is_sampling:
        verdict = "Under sampling weights only Hausman's test holds, and it shows no bias from any unit effects."
        return Finding(comparison.verdict if math.isnan(comparison.pvalue) else verdict)
    if not (found["pooling"].rejects or found["unit_effects"].rejects):
        others = "" if effects.treatment is Treatment.POOLED else " This fit is valid too."
        return Finding(f"The pooled model suits: there is no clear sign of unit effects.{others}")
    if comparison.verdict == NOTHING_TO_COMPARE.verdict:
        return _for_random(effects, "and with these terms fixed effects would give the same slopes, or none")
    if math.isnan(comparison.pvalue):
        verdict = "There are unit effects, and no test of whether they are correlated with the regressors."
        if effects.within.residual is None or effects.within.system.endogenous < effects.pooled.system.endogenous:
            return Finding(f"{verdict} Random effects rest on their being uncorrelated with the instruments.")
        return _for_fixed(effects, f"{verdict} Fixed effects are the safe choice.")
    return _for_random(effects, "but no clear sign that they bias the slopes")


def _for_fixed(effects: UnitEffects, verdict: str) -> Finding:
    if effects.treatment is Treatment.FIXED:
        return Finding(verdict)
    unit = Term.of([effects.parts.unit]).typed
    advice = f"Absorb {unit}, after a |" + (", and leave method out." if effects.treatment is Treatment.RANDOM else ".")
    if not effects.fit.is_iv:
        advice += f' To keep what is constant within units, add mean(x, by={unit}) for each other x, with method="re".'
    return Finding(verdict, advice=advice, rejects=True)


def _for_random(effects: UnitEffects, reason: str) -> Finding:
    verdict = f"Random effects suit: there are unit effects, {reason}."
    if effects.treatment is Treatment.RANDOM:
        return Finding(verdict)
    if effects.treatment is Treatment.FIXED:
        return Finding(f"{verdict} Fixed effects are valid too, and assume less, but are less precise.")
    fit, unit = effects.fit, effects.parts.unit.label
    if fit.covariance.groups and not better_covariance(fit):
        return Finding(f"{verdict} The fit's clusters allow for them, but random effects are more precise.")
    factors = ", with the absorbed effects as factors" if fit.effects else ""
    advice = f'These standard errors ignore the unit effects. Use method="re"{factors}, or vcov cluster({unit}).'
    return Finding(verdict, advice=advice, rejects=True)


def _with_lagged_outcome(effects: UnitEffects) -> Finding:
    """The lag takes up much of a unit's effect, so that finding none is little comfort."""
    verdict = "With a lagged outcome these tests cannot choose. Any unit effects bias pooled and random effects"
    if periods_of(effects.fit) >= LONG_PANEL:
        return _for_fixed(effects, f"{verdict}. In so long a panel, the bias of fixed effects is small.")
    verdict += ", and fixed effects are biased in so short a panel."
    return Finding(verdict, advice=dynamic_cure(effects.fit), rejects=True)
