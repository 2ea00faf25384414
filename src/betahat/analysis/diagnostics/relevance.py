"""For IV: are the instruments strong enough?"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from scipy import special

from betahat.analysis.diagnostics.finding import Finding, Subject
from betahat.analysis.iv.stock_yogo import critical_values
from betahat.analysis.iv.strength import RULE_OF_THUMB
from betahat.covariance.classical import Classical
from betahat.display import numbers
from betahat.errors import HypothesisError
from betahat.inference.results import SIGNIFICANCE


class _Strength(NamedTuple):
    statistic: float
    threshold: float
    yardstick: str
    critical_values: Mapping[str, float]

    @property
    def passes(self) -> bool:
        return self.statistic > self.threshold


def _is_robust(subject: Subject) -> bool:
    return not isinstance(subject.fit.plan.model.covariance, Classical)


def _against_stock_yogo(subject: Subject, statistic: float, if_robust: str) -> _Strength:
    system = subject.reduced_form.system
    estimator = "LIML" if subject.fit.plan.estimator in ("LIML", "Fuller") else "2SLS"
    table, caveat = critical_values(system.endogenous, system.instruments, estimator), ""
    if _is_robust(subject):
        caveat = f", {if_robust}"
    for criterion in ("10% size", "10% bias"):
        if criterion in table:
            yardstick = f"Stock and Yogo's {table[criterion]:g} for {criterion} of {estimator}{caveat}"
            return _Strength(statistic, table[criterion], yardstick, table)
    return _Strength(statistic, RULE_OF_THUMB, f"the rule of thumb of {RULE_OF_THUMB}{caveat}", table)


def _cragg_donald(subject: Subject) -> _Strength:
    return _against_stock_yogo(subject, subject.reduced_form.cragg_donald(), "which assumes classical errors")


def _kleibergen_paap(subject: Subject) -> _Strength:
    return _against_stock_yogo(subject, subject.reduced_form.kleibergen_paap(), "a rough guide under robust errors")


def _effective_f(subject: Subject) -> _Strength:
    statistic, critical = subject.reduced_form.effective_f()
    yardstick = f"Montiel Olea and Pflueger's {critical:.1f} for 10% bias"
    return _Strength(statistic, critical, yardstick, {"10% bias": critical})


_TESTS: dict[str, tuple[str, Callable[[Subject], _Strength]]] = {
    "cragg_donald": ("Cragg-Donald", _cragg_donald),
    "kleibergen_paap": ("Kleibergen-Paap", _kleibergen_paap),
    "effective_f": ("the effective F", _effective_f),
}


def deciding_key(subject: Subject) -> str:
    """The diagnostic that decides whether this fit's instruments are weak."""
    if not _is_robust(subject):
        return "cragg_donald"
    return "effective_f" if subject.reduced_form.system.endogenous == 1 else "kleibergen_paap"


def _doubt(subject: Subject, threshold: float) -> str:
    """Why passing a threshold does not show strength, where the first stage rests on few clusters, periods or rows.

    A threshold is the 95% point of a noncentral chi-squared, which takes the covariance as known. The safeguard's F
    must pass the 95% point of the F distribution with that noncentrality and its own degrees of freedom.
    """
    form = subject.reduced_form
    if (safeguard := form.safeguard(*form.weakest)) is None:
        return ""
    if math.isnan(safeguard.pvalue):
        return safeguard.obstacle
    moments, level = len(form.weakest[1]), 1 - SIGNIFICANCE
    noncentrality = float(special.chndtrinc(threshold * form.system.instruments, moments, level))
    if (needed := float(special.ncfdtri(*safeguard.df, noncentrality, level))) < safeguard.F:
        return ""
    found = f"F({numbers.degrees(safeguard.df)}) = {numbers.number(safeguard.F, 4)}"
    return f"it rests on {safeguard.support}, and the safeguard's {found} is below {numbers.number(needed, 3)}"


def _judged(subject: Subject, key: str) -> Finding:
    """A test that the deciding one contradicts gives no verdict of its own."""
    own, (name, decide) = _TESTS[key][1](subject), _TESTS[deciding_key(subject)]
    decides = key == deciding_key(subject)
    try:
        deciding = own if decides else decide(subject)
    except HypothesisError:
        deciding = own
    doubt = _doubt(subject, deciding.threshold) if deciding.passes else ""
    finding = Finding("", own.statistic, symbol="F", critical_values=own.critical_values)
    if not decides and (own.passes != deciding.passes or doubt):
        side = "Above" if own.passes else "Below"
        return replace(finding, verdict=f"{side} {own.yardstick}. For this fit, go by {name}.")
    if own.passes and not doubt:
        return replace(finding, verdict=f"Strong: above {own.yardstick}.")
    joint = _is_robust(subject) and subject.reduced_form.system.endogenous > 1
    cure = 'Test the endogenous coefficients together with method="ar"' if joint else "Use fit.weak_iv_set(name)"
    advice = f"Do not trust t tests here. {cure}, and look for stronger instruments."
    verdict = f"May be weak: above {own.yardstick}, but {doubt}." if doubt else f"Weak: below {own.yardstick}."
    return replace(finding, verdict=verdict, advice=advice, rejects=True)


def cragg_donald(subject: Subject) -> Finding:
    return _judged(subject, "cragg_donald")


def kleibergen_paap(subject: Subject) -> Finding:
    return _judged(subject, "kleibergen_paap")


def effective_f(subject: Subject) -> Finding:
    return _judged(subject, "effective_f")
