"""The result of one diagnostic test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from betahat.display import numbers
from betahat.display.document import Element, Fields
from betahat.display.shown import Shown
from betahat.inference.distributions import SIGNIFICANCE, chi2_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald

Degrees = int | tuple[int, float] | None  # a number for chi-squared, a pair for F

HIGHEST_LEVEL = 0.08  # that a textbook's 5% test may truly have before its verdict is corrected


@dataclass(frozen=True, repr=False)
class Finding(Shown):
    """A test that is undefined for the model has a NaN statistic, and its verdict says why."""

    verdict: str
    statistic: float = math.nan
    df: Degrees = None
    pvalue: float = math.nan
    symbol: str = ""
    advice: str = ""  # what to do about it, where the test finds a problem
    critical_values: Mapping[str, float] = field(default_factory=dict)
    name: str = ""
    rejects: bool = False  # whether the verdict is that the assumption fails
    figures: Mapping[str, float] = field(default_factory=dict)  # those that the verdict quotes
    safeguard: Safeguard | None = None  # which gave the p-value, or withheld it

    @property
    def text(self) -> str:
        if math.isnan(self.statistic):
            return self.verdict
        df = "" if self.df is None else f"({numbers.degrees(self.df)})"
        p = "" if math.isnan(self.pvalue) else f", {numbers.p_equals(self.pvalue)}"
        return f"{self.symbol}{df} = {numbers.number(self.statistic, 4)}{p}. {self.verdict}"

    def document(self) -> list[Element]:
        return [Fields([(self.name, self.text), *([("What to do", self.advice)] if self.advice else [])])]

    def to_dict(self) -> dict[str, object]:
        return {
            "statistic": numbers.json_number(self.statistic),
            "df": list(self.df) if isinstance(self.df, tuple) else self.df,
            "pvalue": numbers.json_number(self.pvalue),
            "verdict": self.verdict,
            "advice": self.advice,
            "critical_values": dict(self.critical_values),
            **{name: numbers.json_number(value) for name, value in self.figures.items()},
        }


def judged(symbol: str, statistic: float, df: Degrees, pvalue: float, fine: str, problem: str, advice: str) -> Finding:
    if pvalue < SIGNIFICANCE:
        return Finding(problem, float(statistic), df, float(pvalue), symbol, advice, rejects=True)
    return Finding(fine, float(statistic), df, float(pvalue), symbol)


def chi2_finding(statistic: float, df: int, fine: str, problem: str, advice: str) -> Finding:
    return judged("chi2", statistic, df, chi2_pvalue(statistic, df), fine, problem, advice)


def f_finding(test: Wald, fine: str, problem: str, advice: str) -> Finding:
    """The statistic is always the conventional one. The p-value is the safeguard's, where the test has one."""
    if (safeguard := test.safeguard) is None:
        return judged("F", test.F, test.df, test.pvalue, fine, problem, advice)
    if math.isnan(safeguard.pvalue):
        return Finding(f"No verdict: {safeguard.obstacle}.", test.F, test.df, symbol="F", safeguard=safeguard)
    source = f" The test rests on {safeguard.support}, so p is from the {safeguard.method}."
    finding = judged("F", test.F, test.df, safeguard.pvalue, fine + source, problem + source, advice)
    return replace(finding, safeguard=safeguard)


def tempered(finding: Finding, pvalue: float, doubt: str) -> Finding:
    """A textbook test's rejection stands only if one that assumes less, with this `pvalue`, rejects too."""
    if not finding.rejects or pvalue < SIGNIFICANCE:
        return finding
    return replace(finding, verdict=f"{doubt}, {numbers.p_equals(pvalue)}.", advice="", rejects=False)
