"""A function of the coefficients with its standard error, and how a row of estimates is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid
from betahat.display.shown import Shown
from betahat.errors import HypothesisError
from betahat.inference.allowance import Allowance, allowing
from betahat.inference.bending import allowance_of, bent, moves_to_ends
from betahat.inference.coefficients import Coefficients, Departure
from betahat.inference.distributions import USUAL_LEVEL, critical_value, letter, t_pvalue
from betahat.inference.elimination import scale_rows
from betahat.inference.linear import Draws, Form
from betahat.inference.safeguard import Safeguard, conventional, reported, safeguard_fields
from betahat.numerics.arrays import Floats
from betahat.numerics.cancellation import clean_product


class Figures(NamedTuple):
    """A row of `tidy`."""

    estimate: float
    std_error: float
    t: float
    pvalue: float
    lower: float
    upper: float

    def cells(self) -> list[str]:
        centre, *ends = numbers.with_interval(self.estimate, self.lower, self.upper)
        return [centre, numbers.number(self.std_error), numbers.statistic(self.t), numbers.pvalue(self.pvalue), *ends]


def interval_header(level: float) -> tuple[str, str]:
    return f"{numbers.percent(level)} low", f"{numbers.percent(level)} high"


def figures_header(df: float, level: float = USUAL_LEVEL) -> Sequence[str]:
    return ("estimate", "std. error", letter(df), "p", *interval_header(level))


@dataclass(frozen=True, repr=False)
class Estimate(Shown):
    """A function of the coefficients. Its standard error comes from the delta method."""

    name: str
    estimate: float
    std_error: float
    df: float
    safeguard: Safeguard | None = None  # the test of its being zero, where it rests on too little for the usual one
    level: float = USUAL_LEVEL  # of the interval that it prints
    _allowance: Allowance | None = field(default=None, compare=False)

    @property
    def t(self) -> float:
        return self.estimate / self.std_error if self.std_error > 0 else math.nan

    @property
    def pvalue(self) -> float:
        return reported(float(t_pvalue(self.t, self.df)), self.safeguard)

    def conf_int(self, level: float | None = None) -> tuple[float, float]:
        level = self.level if level is None else level
        error = conventional(self.std_error, self.safeguard)
        lower, upper = np.ravel(allowing(self._allowance, self.estimate, error, self.df, level))
        return float(lower), float(upper)

    @property
    def _figures(self) -> Figures:
        return Figures(self.estimate, self.std_error, self.t, self.pvalue, *self.conf_int())

    def deciding(self, level: float) -> Figures:
        """With the p-value and the interval that verdicts follow."""
        if not (own := self.safeguard):
            return Figures(self.estimate, self.std_error, self.t, self.pvalue, *self.conf_int(level))
        error, df = (
            (self.std_error, self.df) if self._allowance and own.has_only_a_pvalue else (own.std_error, own.df[1])
        )
        lower, upper = np.ravel(allowing(self._allowance, self.estimate, error, df, level))
        return Figures(self.estimate, self.std_error, self.t, own.pvalue, float(lower), float(upper))

    def document(self) -> list[Element]:
        table = Grid(["", *figures_header(self.df, self.level)], [[self.name, *self._figures.cells()]])
        fields = safeguard_fields(self.safeguard, self.pvalue)
        if self._allowance and self._allowance.widens(self.std_error, self.df).any():
            fields.append(("Note", f"The interval is widened, because {self._allowance.cause}."))
        return [table, Fields(fields)] if fields else [table]

    def to_dict(self) -> dict[str, object]:
        figures = {**self._figures._asdict(), "df": self.df}
        return {
            "name": self.name,
            **{key: numbers.json_number(value) for key, value in figures.items()},
            "safeguard": self.safeguard and self.safeguard.to_dict(),
        }


def delta_method(estimates: Floats, gradients: Floats, coefficients: Coefficients) -> Coefficients:
    """Functions g(b) as coefficients of their own, with the covariance G V G' for their gradients G."""
    return coefficients.derived(estimates, clean_product(gradients, coefficients.bread))


def require_one_value(form: Form) -> None:
    if len(form.estimate) != 1:
        raise HypothesisError(
            f"{form.text} stands for {len(form.estimate)} values. Pick one, or add them with sum(...)."
        )


@np.errstate(over="ignore")  # a constant near the largest float has an infinite t
def estimate_of(form: Form, coefficients: Coefficients) -> Estimate:
    require_one_value(form)
    gradient = form.gradient.copy()
    scale = float(scale_rows(gradient, gradient)[0])  # so that its square cannot overflow
    scaled = delta_method(form.estimate / scale, gradient, coefficients)
    error, df = scale * float(scaled.std_errors[0]), float(np.ravel(scaled.dfs)[0])
    safeguard = coefficients.meat.safeguard(Departure(scaled.bread, scaled.params)) if error > 0 else None
    if safeguard:
        safeguard = replace(safeguard, std_error=scale * safeguard.std_error)
    if allowance := scaled.allowance:
        allowance = allowance._replace(shift=scale * allowance.shift, error=scale * allowance.error)
    elif form.curve and form.curve.skews and error > 0:
        unit, dof = (safeguard.std_error, safeguard.df[1]) if safeguard and safeguard.std_error > 0 else (error, df)
        margin = float(critical_value(dof, USUAL_LEVEL)) * unit
        ends = coefficients.known[:, None] + moves_to_ends(coefficients, scaled.bread[0], margin / scale)
        allowance = allowance_of([bent(form.at(Draws(ends))[0] - form.estimate[0], margin)])
    return Estimate(form.text, float(form.estimate[0]), error, df, safeguard, _allowance=allowance)
