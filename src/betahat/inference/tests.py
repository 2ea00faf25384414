"""The result of a test."""

import math
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from betahat.display import numbers
from betahat.display.document import Element, Fields, Heading
from betahat.display.shown import Shown
from betahat.errors import HypothesisError
from betahat.inference.coefficients import Coefficients, Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.inference.distributions import SIGNIFICANCE, chi2_text, joint_text, letter, t_pvalue
from betahat.inference.nearest import nearest_departure
from betahat.inference.safeguard import Safeguard, deciding, reported, safeguard_fields
from betahat.inference.wald import Wald, guarded_wald, rescaled_wald, wald
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

_SHOWN_CELLS = 200
_NEEDS_PRIOR = 'That needs a posterior, as with method="bayes".'

_CURVED = "the hypothesis is too curved for the delta method"


@dataclass(frozen=True, eq=False, repr=False)
class Test(Shown):
    """A test of R b = r. `t`, `estimate` (of R b) and `std_error` are None unless there is one restriction."""

    __test__ = False  # for users who import it in a pytest module

    hypothesis: str
    alternative: str
    method: str
    R: Floats
    r: Floats
    F: float
    df: tuple[int, float]
    pvalue: float
    t: float | None = None
    estimate: float | None = None
    std_error: float | None = None
    notes: tuple[str, ...] = ()
    statistic_name: str = "F"
    safeguard: Safeguard | None = None  # the test that decides, where this rests on too little for the usual one
    is_linear: bool = True  # or else R and r are the hypothesis's tangent at the estimates

    @classmethod
    def of(cls, hypothesis: str, method: str, matrices: Restrictions, statistic: Wald) -> "Test":
        """Two-sided, and with the statistic's own p-value."""
        F, df, safeguard = statistic
        return cls(hypothesis, "", named(method, safeguard), *matrices, F, df, statistic.pvalue, safeguard=safeguard)

    @property
    def chi2(self) -> float:
        return self.df[0] * self.F

    @property
    def probability(self) -> NoReturn:
        raise HypothesisError(f"A p-value is not the probability of a hypothesis. {_NEEDS_PRIOR}")

    @property
    def bayes_factor(self) -> NoReturn:
        raise HypothesisError(f"This test has no Bayes factor. {_NEEDS_PRIOR}")

    @property
    def rejects(self) -> bool:
        """The verdict at 5%. It holds its level, also where the conventional `pvalue` does not."""
        return bool(deciding(self.pvalue, self.safeguard) < SIGNIFICANCE)

    @property
    def conclusion(self) -> str:
        pvalue = deciding(self.pvalue, self.safeguard)
        if self.safeguard and math.isnan(pvalue):
            return f"No verdict on H0: {self.safeguard.obstacle}."
        verdict = "Reject" if self.rejects else "Do not reject"
        source = ", by the safeguard" if self.safeguard and not self.safeguard.replaces else ""
        return f"{verdict} H0 at the {numbers.percent(SIGNIFICANCE)} level ({numbers.p_equals(pvalue)}{source})."

    @property
    def statistics(self) -> str:
        shown = [] if self.t is None else [f"{letter(self.df[1])} = {numbers.number(self.t, 4)}"]
        if self.statistic_name != "F":
            return ", ".join([*shown, f"{self.statistic_name} = {numbers.number(self.chi2, 4)}"])
        if math.isfinite(self.df[1]):
            shown.append(joint_text(self.F, self.df))
        return ", ".join([*shown, chi2_text(self.F, self.df[0])])

    def document(self, *, with_matrix: bool = True) -> list[Element]:
        fields = [("H1", self.alternative)] if self.alternative else []
        fields.append(("Method", self.method))
        if self.estimate is not None and self.std_error is not None:
            fields.append(
                ("Estimate", f"{numbers.number(self.estimate)} (std. error {numbers.number(self.std_error)})")
            )
        fields.append(("Statistic", self.statistics))
        if with_matrix and self.R.size <= _SHOWN_CELLS:
            cells = [[f"{weight + 0.0:.6g}" for weight in row] for row in self.R]
            rows = [f"[{' '.join(row)}] b = {value + 0.0:.6g}" for row, value in zip(cells, self.r, strict=True)]
            fields += [("" if i else "R b = r", row) for i, row in enumerate(rows)]
        fields += safeguard_fields(self.safeguard, self.pvalue)
        fields += [("Note", note) for note in self.notes]
        return [Heading(f"H0: {self.hypothesis}"), Fields([*fields, ("Result", self.conclusion)])]

    def to_dict(self) -> dict[str, object]:
        figures = ("F", "chi2", "pvalue", "t", "estimate", "std_error")
        return {
            "hypothesis": self.hypothesis,
            "alternative": self.alternative or None,
            "method": self.method,
            **{name: numbers.json_number(getattr(self, name)) for name in figures},
            "df": [self.df[0], numbers.json_number(self.df[1])],
            "R": self.R.tolist(),
            "r": self.r.tolist(),
            "rejects": self.rejects,
            "conclusion": self.conclusion,
            "safeguard": self.safeguard and self.safeguard.to_dict(),
            "notes": list(self.notes),
        }


def named(method: str, safeguard: Safeguard | None) -> str:
    """With the source of the p-value, where that is not the usual one."""
    return f"{method}; {safeguard.method}" if safeguard and safeguard.replaces else method


def guarded(test: Test, safeguard: Safeguard | None) -> Test:
    """The same test, decided by this safeguard if there is one."""
    if safeguard is None:
        return test
    method, pvalue = named(test.method, safeguard), reported(test.pvalue, safeguard)
    return replace(test, method=method, pvalue=pvalue, safeguard=safeguard)


def test_result(
    hypothesis: Hypothesis, method: str, statistic: Wald, pvalue: float | None = None, std_error: float | None = None
) -> Test:
    """A single restriction has a t statistic: the signed root of F. Left out, the p-value is that of F or t.

    A `std_error` is given for the row of `hypothesis.restrictions`, and reported for the row as written.
    """
    (F, df, safeguard), alternative, first = statistic, hypothesis.alternative, hypothesis.rows[0]
    gap = float(hypothesis.discrepancy[0])
    t = math.copysign(math.sqrt(F), gap) if std_error is None else gap / std_error
    if pvalue is None:
        pvalue = statistic.pvalue if alternative == "!=" else float(t_pvalue(t, df[1], alternative))
    if safeguard:
        safeguard = replace(safeguard, std_error=safeguard.std_error * hypothesis.scale)
        safeguard = safeguard if alternative == "!=" else safeguard.one_sided(alternative)
    R, r = hypothesis.written
    R.flags.writeable = r.flags.writeable = False
    return Test(
        hypothesis.null,
        "" if alternative == "!=" else first.stated(alternative),
        named(method, safeguard),
        R,
        r,
        F,
        df,
        reported(pvalue, safeguard),
        t=None if std_error is None and alternative == "!=" else t,
        estimate=None if std_error is None else float(first.estimate),
        std_error=None if std_error is None else std_error * hypothesis.scale,
        notes=hypothesis.notes,
        safeguard=safeguard,
        is_linear=hypothesis.linear,
    )


def _wald_test(hypothesis: Hypothesis, coefficients: Coefficients, instead: Safeguard | None = None) -> Test:
    meat, contrasts = coefficients.meat, hypothesis.restrictions.R.dot(coefficients.bread)
    statistic = guarded_wald(meat, contrasts, hypothesis.discrepancy)
    statistic = statistic._replace(safeguard=instead) if instead else statistic
    method = f"Wald{'' if hypothesis.linear else ', by the delta method'}; covariance {meat.label}"
    if len(contrasts) > 1:
        return test_result(hypothesis, method, statistic)
    return test_result(hypothesis, method, statistic, std_error=float(norms(np.dot(contrasts, meat.root).T)[0]))


def wald_test(hypothesis: Hypothesis, coefficients: Coefficients) -> Test:
    """A rejection by the delta method must also stand at the nearest point of the hypothesis."""
    test, meat = _wald_test(hypothesis, coefficients), coefficients.meat
    if hypothesis.linear or not test.rejects or (departure := nearest_departure(hypothesis, coefficients)) is None:
        return test
    base = Safeguard("row", "", math.nan, method="test at the nearest point of H0", cause=_CURVED)
    own = meat.safeguard(departure) or rescaled_wald(base, meat, departure, wald(meat, *departure[:2]).df[1])
    checked = _wald_test(hypothesis, coefficients, replace(own, method=base.method, cause=_CURVED, replaces=False))
    return test if checked.rejects else checked
