"""What a dynamic panel adds to the summary, JSON and tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from betahat.display import numbers
from betahat.display.document import Element, Fields, Heading
from betahat.errors import counted
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import (
    EquationForm,
    Lines,
    Presentation,
    TableStatistic,
    measure_row,
    pvalue_row,
)
from betahat.models.panel.dynamic.plan import DynamicPlan
from betahat.models.panel.dynamic.regressors import LevelColumns


@dataclass(frozen=True, eq=False)
class DynamicPresentation(Presentation):
    fit: FittedModel
    plan: DynamicPlan
    columns: LevelColumns

    equation_form = EquationForm(has_error=True)

    def statistics(self) -> Lines:
        differences = counted(self.columns.grid.differences, "difference")
        rows = f"{self.fit.nobs:,} in levels, and {differences}" if self.columns.is_system else differences
        lines = [("Rows", rows), ("Instruments", self.plan.instrument_summary)]
        if not math.isnan(sigma := self.fit.measures["sigma"]()):
            lines.append(("Sigma", f"{numbers.number(sigma)}, the standard deviation of the error within a unit"))
        return lines

    def sections(self, level: float) -> list[Element]:
        lines = [(finding.name, finding.text) for finding in self.fit.diagnostics.values()]
        return [Heading("Specification tests"), Fields(lines)]

    def to_dict(self, level: float) -> dict[str, object]:
        sigma = numbers.json_number(self.fit.measures["sigma"]())
        return {**self.plan.particulars(), "sigma": sigma, "diagnostics": self.fit.diagnostics.to_dict()}

    def table_facts(self) -> list[str]:
        weak = ["the instruments are weak"] if self.fit.diagnostics["strength"].rejects else []
        return ["one step" if self.plan.steps == 1 else "two steps", *weak]

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        plan = self.plan
        return {
            "units": TableStatistic(lambda _: {"Units": f"{plan.units:,}"}, is_usual=True),
            "instruments": TableStatistic(lambda _: {"Instruments": f"{plan.instrument_count:,}"}, is_usual=True),
            "strength": measure_row("Instruments' F", lambda: self.fit.diagnostics["strength"].statistic, 2),
            "sigma": measure_row("Sigma", self.fit.measures["sigma"]),
            **{
                key: pvalue_row(partial(self.fit.diagnostics.__getitem__, key), usual=not key.startswith("moments["))
                for key in self.fit.diagnostics
                if key != "strength"
            },
        }
