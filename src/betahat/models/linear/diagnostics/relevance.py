"""For IV: are the instruments strong enough? All verdicts on that are reached here, from the statistics in `iv`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from scipy import special

from betahat.display import numbers
from betahat.errors import HypothesisError, counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.iv.stock_yogo import critical_values, for_wald_tests
from betahat.models.linear.iv.strength import TOLERATED_BIAS

_RULE_OF_THUMB = 10  # Staiger and Stock's (1997), for a first-stage F
_ROBUST_MARGIN = 1.5  # on Stock and Yogo's value, at which a robust t test's own excess takes its size over 10%
_CRITERIA = ("10% size", "10% bias")  # Stock and Yogo's; the first that they tabulate for the model decides


class _Strength(NamedTuple):
    statistic: float
    threshold: float
    yardstick: str
    critical_values: Mapping[str, float]

    @property
    def passes(self) -> bool:
        return self.statistic > self.threshold


class _StrengthTest(NamedTuple):
    name: str
    measure: Callable[[DiagnosticInputs], _Strength]


def _against_rule_of_thumb(statistic: float) -> _Strength:
    return _Strength(statistic, _RULE_OF_THUMB, f"the rule of thumb of {_RULE_OF_THUMB}", {})


def _against_stock_yogo(inputs: DiagnosticInputs, statistic: float, if_robust: str) -> _Strength:
    """Or against the rule of thumb, for a model that is beyond their tables."""
    fit, system = inputs.fit, inputs.reduced_form.system
    estimator = "LIML" if fit.solver.is_limited_information else "2SLS"
    table = critical_values(system.endogenous, system.instruments, estimator)
    caveat = f", {if_robust}" if fit.covariance.is_robust else ""
    for criterion in _CRITERIA:
        if criterion in table:
            yardstick = f"Stock and Yogo's {table[criterion]:g} for {criterion} of {estimator}{caveat}"
            return _Strength(statistic, table[criterion], yardstick, table)
    rough = _against_rule_of_thumb(statistic)
    return rough._replace(yardstick=rough.yardstick + caveat, critical_values=table)


def _cragg_donald(inputs: DiagnosticInputs) -> _Strength:
    inputs.fit.weighting.refuse_sampling("this statistic", f"Go by {_TESTS[deciding_key(inputs)].name}.")
    return _against_stock_yogo(inputs, inputs.reduced_form.cragg_donald(), "which assumes classical errors")


def _kleibergen_paap(inputs: DiagnosticInputs) -> _Strength:
    return _against_stock_yogo(inputs, inputs.reduced_form.kleibergen_paap(), "a rough guide under robust errors")


def _effective_f(inputs: DiagnosticInputs) -> _Strength:
    statistic, critical = inputs.reduced_form.effective_f()
    criterion = f"{TOLERATED_BIAS:.0%} bias"
    yardstick = f"Montiel Olea and Pflueger's {critical:.1f} for {criterion}"
    return _Strength(statistic, critical, yardstick, {criterion: critical})


_TESTS = {
    "cragg_donald": _StrengthTest("Cragg-Donald", _cragg_donald),
    "kleibergen_paap": _StrengthTest("Kleibergen-Paap", _kleibergen_paap),
    "effective_f": _StrengthTest("the effective F", _effective_f),
}


def deciding_key(inputs: DiagnosticInputs) -> str:
    """The diagnostic that decides whether this fit's instruments are weak."""
    if not inputs.fit.covariance.is_robust:
        return "cragg_donald"
    return "effective_f" if inputs.reduced_form.system.endogenous == 1 else "kleibergen_paap"


def doubt_on_t_tests(inputs: DiagnosticInputs) -> str:
    """Why the instruments may be too weak for the t tests, if they may.

    A bound on the bias does not bound the tests' level: that takes an F which grows with the number of instruments.
    """
    fit, system, finding = inputs.fit, inputs.reduced_form.system, strength(inputs)
    if finding.rejects:
        return "The table's t tests are unreliable"
    needed = 0 if fit.solver.is_limited_information else for_wald_tests(system.endogenous, system.instruments)
    needed *= _ROBUST_MARGIN if fit.covariance.is_robust else 1
    if finding.statistic <= needed:
        return f"With {counted(system.instruments, 'instrument')}, the table's t tests need an F above {needed:.1f}"
    statistics = inputs.reduced_form.first_stage["conditional_F"]
    if all(_against_rule_of_thumb(F).passes for F in statistics):
        return ""
    fault = "is not available" if statistics.isna().any() else f"does not pass {_RULE_OF_THUMB}"
    return f"A first-stage F {fault}, so check the table's t tests"


def strength(inputs: DiagnosticInputs) -> Finding:
    """The finding that decides."""
    return inputs.fit.diagnostics[deciding_key(inputs)]


def _thin_support(inputs: DiagnosticInputs, threshold: float) -> str:
    """Why passing a threshold does not show strength, where the first stage rests on few clusters, periods or rows.

    A threshold is the 95% point of a noncentral chi-squared, which takes the covariance as known. The safeguard's F
    must pass the 95% point of the F distribution with that noncentrality and its own degrees of freedom.
    """
    form = inputs.reduced_form
    if (safeguard := form.safeguard(*form.weakest)) is None:
        return ""
    if math.isnan(safeguard.pvalue):
        return safeguard.obstacle
    q, level = len(form.weakest.directions), 1 - SIGNIFICANCE
    noncentrality = float(special.chndtrinc(threshold * form.system.instruments, q, level))
    if (needed := float(special.ncfdtri(*safeguard.df, noncentrality, level))) < safeguard.F:
        return ""
    found = f"F({numbers.degrees(safeguard.df)}) = {numbers.number(safeguard.F, 4)}"
    return f"it rests on {safeguard.support}, and the safeguard's {found} is below {numbers.number(needed, 3)}"


def _judged(inputs: DiagnosticInputs, key: str) -> Finding:
    """A test that the deciding one contradicts gives no verdict of its own."""
    test, decider = _TESTS[key], _TESTS[deciding_key(inputs)]
    own, decides = test.measure(inputs), test is decider
    try:
        deciding = own if decides else decider.measure(inputs)
    except HypothesisError:
        deciding = own
    doubt = _thin_support(inputs, deciding.threshold) if deciding.passes else ""
    finding = Finding("", own.statistic, symbol="F", critical_values=own.critical_values)
    if not decides and (own.passes != deciding.passes or doubt):
        side = "Above" if own.passes else "Below"
        return replace(finding, verdict=f"{side} {own.yardstick}. For this fit, go by {decider.name}.")
    if own.passes and not doubt:
        return replace(finding, verdict=f"Strong: above {own.yardstick}.")
    joint = inputs.fit.covariance.is_robust and inputs.reduced_form.system.endogenous > 1
    cure = 'Test the endogenous coefficients together with method="ar"' if joint else "Use fit.weak_iv_set(name)"
    advice = f"Do not trust t tests here. {cure}, and look for stronger instruments."
    verdict = f"May be weak: above {own.yardstick}, but {doubt}." if doubt else f"Weak: below {own.yardstick}."
    return replace(finding, verdict=verdict, advice=advice, rejects=True)


def cragg_donald(inputs: DiagnosticInputs) -> Finding:
    return _judged(inputs, "cragg_donald")


def kleibergen_paap(inputs: DiagnosticInputs) -> Finding:
    return _judged(inputs, "kleibergen_paap")


def effective_f(inputs: DiagnosticInputs) -> Finding:
    return _judged(inputs, "effective_f")
