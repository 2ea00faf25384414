"""The test that gives the verdict where the usual one fails, as it does on too few clusters, periods or rows."""

import math
from dataclasses import dataclass, replace

from betahat.display import numbers
from betahat.inference.distributions import Alternative, joint_text, t_pvalue

_ROUNDED_FROM = 10  # a smaller count is shown to one decimal


@dataclass(frozen=True)
class Safeguard:
    """`t` and `std_error` are NaN unless there is one restriction, and `pvalue` too if nothing can be tested."""

    unit: str  # cluster, period or row
    by: str  # the column that forms them, if any
    effective: float  # how many of them the hypothesis rests on
    single: bool = False  # some part of it rests on one alone, so the conventional p-value means nothing
    method: str = ""
    F: float = math.nan
    df: tuple[int, float] = (1, math.nan)
    pvalue: float = math.nan
    t: float = math.nan
    std_error: float = math.nan
    cause: str = ""  # why the usual test fails, where that is not for want of data. It completes "because ..."
    replaces: bool = False  # its p-value is that of the same statistic, and so stands in for the conventional one
    caveat: str = ""  # a sentence on what may void this test too

    @property
    def has_only_a_pvalue(self) -> bool:
        return math.isnan(self.std_error) and not math.isnan(self.pvalue)

    @property
    def units(self) -> str:
        return f"{self.unit}s of {self.by}" if self.by else f"{self.unit}s"

    @property
    def support(self) -> str:
        """What the hypothesis rests on."""
        if self.single:
            one = f"one {self.unit} of {self.by}" if self.by else f"one {self.unit}"
            return one if math.isnan(self.pvalue) else f"{one} in part"
        return f"about {self.count} {self.units}"

    @property
    def count(self) -> str:
        return f"{self.effective:.1f}" if self.effective < _ROUNDED_FROM else f"{self.effective:,.0f}"

    @property
    def text(self) -> str:
        """The statistic and its p-value."""
        if math.isnan(self.t):
            statistic = joint_text(self.F, self.df)
        else:
            statistic = f"t({numbers.degrees(self.df[1])}) = {numbers.number(self.t, 4)}"
        return f"{self.method}: {statistic}, {numbers.p_equals(self.pvalue)}"

    @property
    def obstacle(self) -> str:
        """Why there is no p-value."""
        if self.cause:
            return self.cause
        if self.single:
            return f"it rests on {self.support}, whose own error cannot be told from what is tested"
        return f"it rests on {self.support}, which leave no variation to judge it by"

    def one_sided(self, alternative: Alternative) -> "Safeguard":
        return replace(self, pvalue=float(t_pvalue(self.t, self.df[1], alternative)))

    def to_dict(self) -> dict[str, object]:
        return {
            **({"cause": self.cause} if self.cause else {"rests_on": self.support}),
            **({"caveat": self.caveat} if self.caveat else {}),
            "effective": 1.0 if self.single else numbers.json_number(self.effective),
            "method": self.method or None,
            "df": [self.df[0], numbers.json_number(self.df[1])],
            **{name: numbers.json_number(getattr(self, name)) for name in ("F", "t", "std_error", "pvalue")},
        }


def conventional(value: float, safeguard: Safeguard | None) -> float:
    """A conventional p-value or margin of error, which is withheld where it would rest on one cluster."""
    return math.nan if safeguard and safeguard.single else value


def reported(pvalue: float, safeguard: Safeguard | None) -> float:
    """The p-value that stands beside a statistic."""
    return safeguard.pvalue if safeguard and safeguard.replaces else conventional(pvalue, safeguard)


def deciding(pvalue: float, safeguard: Safeguard | None) -> float:
    """The p-value that verdicts follow."""
    return safeguard.pvalue if safeguard else pvalue


def safeguard_fields(safeguard: Safeguard | None, pvalue: float) -> list[tuple[str, str]]:
    """The lines that stand beside a conventional test with this p-value."""
    if safeguard is None:
        return []
    caveats = [("Caution", safeguard.caveat)] if safeguard.caveat else []
    if safeguard.replaces:
        return [("Note", f"The p-value is from the {safeguard.method}, because {safeguard.cause}."), *caveats]
    if safeguard.cause:
        why = "" if math.isnan(safeguard.pvalue) else f", because {safeguard.cause}"
        fields = [("Caution", f"The conventional {numbers.p_equals(pvalue)} does not hold{why}.")]
        fields = [] if math.isnan(pvalue) else fields
    elif safeguard.single:
        fields = [("Rests on", f"{safeguard.support}, so there is no conventional p-value")]
    else:
        fields = [("Rests on", f"{safeguard.support}, too few for the conventional {numbers.p_equals(pvalue)}")]
    return fields if math.isnan(safeguard.pvalue) else [*fields, ("Safeguard", safeguard.text), *caveats]
