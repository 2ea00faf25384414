"""For IV: are the instruments strong enough?"""

from collections.abc import Mapping

from betahat.analysis.diagnostics.finding import Finding, Subject
from betahat.analysis.iv.stock_yogo import critical_values
from betahat.analysis.iv.strength import RULE_OF_THUMB
from betahat.covariance.classical import Classical

_ADVICE = "Do not trust t tests here. Use fit.weak_iv_set(name), and look for stronger instruments."


def _strength(statistic: float, threshold: float, yardstick: str, critical: Mapping[str, float]) -> Finding:
    if statistic > threshold:
        return Finding(f"Strong: above {yardstick}.", statistic, symbol="F", critical_values=critical)
    verdict = f"Weak: below {yardstick}."
    return Finding(verdict, statistic, symbol="F", advice=_ADVICE, critical_values=critical, rejects=True)


def _against_stock_yogo(subject: Subject, statistic: float, caveat: str) -> Finding:
    system, estimator = (
        subject.reduced_form.system,
        "LIML" if subject.fit.plan.estimator in ("LIML", "Fuller") else "2SLS",
    )
    table = critical_values(system.endogenous, system.instruments, estimator)
    criterion = next((key for key in ("10% size", "10% bias") if key in table), None)
    threshold = table[criterion] if criterion else RULE_OF_THUMB
    yardstick = (
        f"Stock and Yogo's {threshold:g} for {criterion} of {estimator}" if criterion else "the rule of thumb of 10"
    )
    return _strength(statistic, threshold, yardstick + caveat, table)


def cragg_donald(subject: Subject) -> Finding:
    robust = not isinstance(subject.fit.plan.model.covariance, Classical)
    caveat = ", but this assumes classical errors; see Kleibergen-Paap" * robust
    return _against_stock_yogo(subject, subject.reduced_form.cragg_donald(), caveat)


def kleibergen_paap(subject: Subject) -> Finding:
    robust = not isinstance(subject.fit.plan.model.covariance, Classical)
    return _against_stock_yogo(
        subject, subject.reduced_form.kleibergen_paap(), ", a rough guide under robust errors" * robust
    )


def effective_f(subject: Subject) -> Finding:
    statistic, critical = subject.reduced_form.effective_f()
    yardstick = f"Montiel Olea and Pflueger's {critical:.1f} for 10% bias"
    return _strength(statistic, critical, yardstick, {"10% bias": critical})
