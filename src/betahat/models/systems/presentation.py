"""What a system adds to the summary, JSON, tables and the report."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.errors import DataError, counted
from betahat.estimation.measures import equation_rows, likelihood_line, likelihood_rows, measures_as_data
from betahat.estimation.presentation import (
    CellFormat,
    Cells,
    EquationForm,
    Gallery,
    Lines,
    Presentation,
    TableStatistic,
    gallery_of,
    json_rows,
    measure_row,
    pvalue_row,
)
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.models.linear.fit import LinearFit
from betahat.models.systems.equation import EquationFit
from betahat.models.systems.reduced_form import ImpliedForm
from betahat.models.systems.solved import SolvedSystem

_WIDEST_MATRIX = 8  # equations; more do not fit across a page
_MOST_MULTIPLIERS = 100  # in a reduced form that is shown unasked
_WEAK = (
    "The usual p-values and intervals do not hold for what moves with their coefficients, so tests of that give no "
    "verdict. weak_iv_set() holds however weak they are."
)
_FIRST_STAGE = {"F": "first-stage F", "partial_r2": "partial R2", "conditional_F": "conditional F"}


def first_stages(alone: Mapping[str, LinearFit]) -> pd.DataFrame:
    """A row for each endogenous regressor, named as its coefficient is."""
    tables = {name: own.first_stage() for name, own in alone.items() if own.is_iv}
    return pd.concat([own.add_prefix(f"{name}[", axis=0).add_suffix("]", axis=0) for name, own in tables.items()])


@dataclass(frozen=True, eq=False)
class SystemPresentation(Presentation):
    fit: SolvedSystem
    equations: Mapping[str, EquationFit]
    correlations: pd.DataFrame
    implied: ImpliedForm

    equation_form = EquationForm(has_error=True)

    def settings(self) -> Lines:
        formula, count = self.fit.formula, self.fit.solution.iterations
        lines = [("", f"converged in {counted(count, 'iteration')}")] if count else []
        lines += [("Equation", f"{name}: {own.text}") for name, own in formula.equations.items()]
        lines += [("Identity", identity.text) for identity in formula.identities]
        return [*lines, ("Instruments", ", ".join(self.fit.plan.exogenous))] if self.fit.step.is_instrumented else lines

    def statistics(self) -> Lines:
        measures, lines = self.fit.measures, [("Rows", f"{self.fit.nobs:,} in each equation")]
        if not math.isnan(share := measures["rsquared"]()):
            lines.append(("R-squared", f"{share:.4f}, McElroy's for the system"))
        if "loglik" in measures:
            lines.append(likelihood_line(measures, self.fit.weighting))
        return lines

    def caveats(self) -> list[str]:
        if any(own.rsquared < 0 for own in self.equations.values()):
            return ["R-squared can be negative here, because no equation minimises its own residuals."]
        return []

    @property
    def _findings(self) -> dict[str, Finding]:
        keys = ["independence"] if len(self.equations) > 1 else []
        keys += ["overidentification"] if self.fit.step.is_instrumented else []
        return {key: self.fit.diagnostics[key] for key in keys}

    def sections(self, level: float) -> list[Element]:
        rows = [
            [name, own.formula.outcome.label, f"{own.rsquared:.4f}", numbers.number(own.sigma)]
            for name, own in self.equations.items()
        ]
        parts: list[Element] = [Heading("Equations"), Grid(["", "outcome", "R-squared", "sigma"], rows, labels=2)]
        if len(self.equations) > 1:
            parts += [Heading("Correlations of the errors"), self._correlation_table()]
            parts.append(Fields([("Independence", self._findings["independence"].text)]))
        return [*parts, *self._instruments(), *self._reduced_section()] if self.fit.step.is_instrumented else parts

    def _correlation_table(self) -> Element:
        if len(self.equations) > _WIDEST_MATRIX:
            return Paragraph("They are too many to show. residual_correlations has them.")
        names, values = list(self.equations), self.correlations.to_numpy()
        rows = [
            [name, *(f"{r:.4f}" if j <= i else "" for j, r in enumerate(values[i]))] for i, name in enumerate(names)
        ]
        return Grid(["", *names], rows)

    def _instruments(self) -> list[Element]:
        table = first_stages(self.fit.alone)
        rows = [[str(name), *(numbers.number(row[key], 4) for key in _FIRST_STAGE)] for name, row in table.iterrows()]
        lines = [(name, f"{finding.name}: {finding.text}") for name, finding in self.fit.strengths.items()]
        lines.append(("Overidentification", self._findings["overidentification"].text))
        if self.fit.weakly_instrumented:
            lines.append(("Weak instruments", _WEAK))
        return [Heading("Instruments"), Grid(["", *_FIRST_STAGE.values()], rows), Fields(lines)]

    @cached_property
    def _reduced_form(self) -> dict[str, pd.DataFrame]:
        """By endogenous variable. It is empty where the system has none, or one too large to show."""
        structure = self.implied.structure
        if len(structure.endogenous) * len(structure.distinct_exogenous) > _MOST_MULTIPLIERS:
            return {}
        try:
            table = self.implied.table(1 - SIGNIFICANCE)
        except DataError:
            return {}
        return {str(name): own.droplevel(0) for name, own in table.groupby(level=0, sort=False)}

    def _reduced_section(self) -> list[Element]:
        if not (tables := self._reduced_form):
            return []
        rows = []
        for j, name in enumerate(self.fit.plan.exogenous):
            rows.append([name, *(numbers.number(own["estimate"].iloc[j], 4) for own in tables.values())])
            rows.append(["", *(f"({numbers.number(own['std_error'].iloc[j], 3)})" for own in tables.values())])
        key = "The effect of each row's variable on each column's, through the whole system, with its standard error."
        if any(own["estimate"].isna().any() for own in tables.values()):
            key += " A variable that is collinear with others has none of its own."
        return [Heading("Reduced form"), Grid(["", *tables], rows, centred=True), Paragraph(key)]

    def to_dict(self, level: float) -> dict[str, object]:
        found = measures_as_data(self.fit.measures)
        found["equations"] = {
            name: {"formula": own.formula.text, **own.presentation.to_dict(level)}
            for name, own in self.equations.items()
        }
        found["residual_correlations"] = json_rows(self.correlations)
        if self.fit.step.is_instrumented:
            found["first_stage"] = json_rows(first_stages(self.fit.alone))
            found["reduced_form"] = {name: json_rows(own) for name, own in self._reduced_form.items()} or None
        return found | {"diagnostics": {key: finding.to_dict() for key, finding in self._findings.items()}}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            **equation_rows({name: own.measures for name, own in self.equations.items()}),
            "rsquared_system": measure_row("System R-squared", measures["rsquared"]),
            **likelihood_rows(measures),
            "first_stage": TableStatistic(self._first_stage_cells, is_usual=True),
            "independence": pvalue_row(lambda: self._findings.get("independence")),
            "overidentification": pvalue_row(lambda: self._findings.get("overidentification"), usual=True),
        }

    def _first_stage_cells(self, style: CellFormat) -> Cells:
        return {
            f"{label} in {style.name(name)}": cell
            for name, own in self.fit.alone.items()
            for label, cell in own.presentation.table_statistics()["first_stage"].cells(style).items()
        }

    def table_facts(self) -> list[str]:
        return ["iterated"] if self.fit.solution.iterations else []

    def galleries(self) -> list[Gallery]:
        def residuals(name: str, **options: object) -> object:
            return self.equations[name].presentation.plots()["residuals_fitted"](**options)

        caption = "A solid line is a local trend. A bend in it points to the wrong functional form."
        kinds: dict[str, Callable[..., object]] = {"the residuals of": residuals}
        return gallery_of("Residuals", caption, "equations", list(self.equations), kinds)
