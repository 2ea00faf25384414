"""The result of a test, and of an estimate."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.shown import Shown
from betahat.errors import HypothesisError
from betahat.inference.coefficients import Coefficients, Departure, Restrictions, t_critical
from betahat.inference.compiler import Hypothesis
from betahat.inference.elimination import scale_rows
from betahat.inference.linear import Form
from betahat.inference.safeguard import Safeguard, conventional, deciding
from betahat.inference.wald import Wald, guarded_wald
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

SIGNIFICANCE = 0.05
_SHOWN_CELLS = 200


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

    @classmethod
    def of(cls, hypothesis: str, method: str, matrices: Restrictions, statistic: Wald, **more: Any) -> "Test":
        """Two-sided and with the statistic's own p-value, unless `more` says otherwise."""
        fields = {"alternative": "", "pvalue": statistic.pvalue, "safeguard": statistic.safeguard, **more}
        return cls(hypothesis, method=method, R=matrices.R, r=matrices.r, F=statistic.F, df=statistic.df, **fields)

    @property
    def chi2(self) -> float:
        return self.df[0] * self.F

    @property
    def rejects(self) -> bool:
        """The verdict at 5%. It holds its level, also where the conventional `pvalue` does not."""
        return bool(deciding(self.pvalue, self.safeguard) < SIGNIFICANCE)

    @property
    def conclusion(self) -> str:
        pvalue = deciding(self.pvalue, self.safeguard)
        if self.safeguard and math.isnan(pvalue):
            return f"No verdict on H0: {self.safeguard.obstacle}."
        verdict, source = "Reject" if self.rejects else "Do not reject", ", by the safeguard" if self.safeguard else ""
        return f"{verdict} H0 at the {numbers.percent(SIGNIFICANCE)} level ({numbers.p_equals(pvalue)}{source})."

    def document(self) -> list[Element]:
        fields = [("H1", self.alternative)] if self.alternative else []
        fields.append(("Method", self.method))
        if self.estimate is not None and self.std_error is not None:
            fields.append(
                ("Estimate", f"{numbers.number(self.estimate)} (std. error {numbers.number(self.std_error)})")
            )
        statistics = [] if self.t is None else [f"t = {numbers.number(self.t, 4)}"]
        if self.statistic_name == "F":
            statistics.append(f"F({numbers.degrees(self.df)}) = {numbers.number(self.F, 4)}")
        name = f"chi2({self.df[0]})" if self.statistic_name == "F" else self.statistic_name
        fields.append(("Statistic", ", ".join([*statistics, f"{name} = {numbers.number(self.chi2, 4)}"])))
        if self.R.size <= _SHOWN_CELLS:
            cells = [[f"{weight + 0.0:.6g}" for weight in row] for row in self.R]
            rows = [f"[{' '.join(row)}] b = {value + 0.0:.6g}" for row, value in zip(cells, self.r, strict=True)]
            fields += [("" if i else "R b = r", row) for i, row in enumerate(rows)]
        fields += safeguard_fields(self.safeguard, self.pvalue)
        fields += [("Note", note) for note in self.notes]
        return [Heading(f"H0: {self.hypothesis}"), Fields([*fields, ("Result", self.conclusion)])]

    def to_dict(self) -> dict[str, Any]:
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


def safeguard_fields(safeguard: Safeguard | None, pvalue: float) -> list[tuple[str, str]]:
    """The lines that stand beside a conventional test with this p-value."""
    if safeguard is None:
        return []
    if safeguard.single:
        fields = [("Rests on", f"{safeguard.support}, so there is no conventional p-value")]
    else:
        fields = [("Rests on", f"{safeguard.support}, too few for the conventional {numbers.p_equals(pvalue)}")]
    return fields if math.isnan(safeguard.pvalue) else [*fields, ("Safeguard", safeguard.text)]


def test_result(hypothesis: Hypothesis, method: str, statistic: Wald, pvalue: float, **more: Any) -> Test:
    """A `std_error` is given for the row of `hypothesis.restrictions`, and reported for the row as written."""
    one_sided = hypothesis.alternative != "!="
    alternative = hypothesis.rows[0].stated(hypothesis.alternative) if one_sided else ""
    matrices, safeguard = hypothesis.written, statistic.safeguard
    if "std_error" in more:
        more["std_error"] *= hypothesis.scale
    if safeguard:
        safeguard = replace(safeguard, std_error=safeguard.std_error * hypothesis.scale)
        more["safeguard"] = safeguard.one_sided(hypothesis.alternative) if one_sided else safeguard
    for matrix in matrices:
        matrix.flags.writeable = False
    more |= {"alternative": alternative, "pvalue": conventional(pvalue, safeguard), "notes": hypothesis.notes}
    return Test.of(hypothesis.null, method, matrices, statistic, **more)


def wald_test(hypothesis: Hypothesis, coefficients: Coefficients) -> Test:
    contrasts, discrepancy = hypothesis.restrictions.R @ coefficients.bread, hypothesis.discrepancy
    statistic = guarded_wald(coefficients.meat, contrasts, discrepancy)
    method = f"Wald{'' if hypothesis.linear else ', by the delta method'}; covariance {coefficients.meat.label}"
    if len(discrepancy) > 1:
        return test_result(hypothesis, method, statistic, statistic.pvalue)
    error = float(norms(np.dot(contrasts, coefficients.meat.root).T)[0])
    t = float(discrepancy[0]) / error
    tail = {"<": t, ">": -t}.get(hypothesis.alternative)
    pvalue = statistic.pvalue if tail is None else float(special.stdtr(statistic.df[1], tail))
    estimate = float(hypothesis.rows[0].estimate)
    return test_result(hypothesis, method, statistic, pvalue, t=t, estimate=estimate, std_error=error)


@dataclass(frozen=True, repr=False)
class Estimate(Shown):
    """A function of the coefficients. Its standard error comes from the delta method."""

    name: str
    estimate: float
    std_error: float
    df: float
    safeguard: Safeguard | None = None  # the test of its being zero, where it rests on too little for the usual one

    @property
    def t(self) -> float:
        return self.estimate / self.std_error if self.std_error > 0 else np.nan

    @property
    def pvalue(self) -> float:
        return conventional(float(2 * special.stdtr(self.df, -abs(self.t))), self.safeguard)

    def conf_int(self, level: float = 0.95) -> tuple[float, float]:
        margin = conventional(float(t_critical(self.df, level)) * self.std_error, self.safeguard)
        return self.estimate - margin, self.estimate + margin

    def document(self) -> list[Element]:
        cells = inference_cells(self.estimate, self.std_error, self.t, self.pvalue, *self.conf_int())
        table = Grid(["", *INFERENCE_HEADER], [[self.name, *cells]])
        return [table, Fields(safeguard_fields(self.safeguard, self.pvalue))] if self.safeguard else [table]


INFERENCE_HEADER = ("estimate", "std. error", "t", "p", "95% low", "95% high")


def inference_cells(estimate: float, error: float, t: float, p: float, low: float, high: float) -> list[str]:
    digits = numbers.digits_between(low, high, 3)
    middle = [numbers.number(error), numbers.statistic(t), numbers.pvalue(p)]
    return [numbers.number(estimate, max(5, digits)), *middle, *(numbers.number(end, digits) for end in (low, high))]


def estimate_of(form: Form, coefficients: Coefficients) -> Estimate:
    if len(form.estimate) != 1:
        raise HypothesisError(
            f"{form.text} stands for {len(form.estimate)} values. Pick one, or add them with sum(...)."
        )
    gradient = form.gradient.copy()
    scale = float(scale_rows(gradient, gradient)[0])
    contrast = gradient @ coefficients.bread
    # What a restricted fit imposes cancels to rounding, and has no error at all.
    contrast[np.abs(contrast) < 1e-13 * (np.abs(gradient) @ np.abs(coefficients.bread))] = 0
    df = float(np.ravel(coefficients.df_of(contrast))[0])
    error = scale * float(coefficients.errors_of(contrast)[0])
    safeguard = coefficients.meat.safeguard(Departure(contrast, form.estimate / scale)) if error > 0 else None
    if safeguard:
        safeguard = replace(safeguard, std_error=scale * safeguard.std_error)
    return Estimate(form.text, float(form.estimate[0]), error, df, safeguard)
