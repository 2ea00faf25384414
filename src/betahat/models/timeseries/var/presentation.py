"""What a VAR adds to the summary, JSON, tables and the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.estimation.fitted import FittedModel
from betahat.estimation.measures import equation_rows, likelihood_line, likelihood_rows, measures_as_data
from betahat.estimation.presentation import (
    EquationForm,
    Gallery,
    Lines,
    Presentation,
    TableStatistic,
    json_rows,
    pvalue_row,
)
from betahat.inference.findings import Finding
from betahat.models.systems.sigma import correlations
from betahat.models.timeseries.var.bootstrap import Reselect
from betahat.models.timeseries.var.diagnostics import granger_remarks
from betahat.models.timeseries.var.granger import pairs
from betahat.models.timeseries.var.order import ORDER_CRITERIA
from betahat.models.timeseries.var.plan import SeriesPlan
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.traces import trace_of

_WIDEST = 8  # series whose correlations fit across a page, and whose Granger tests are all worth showing


@dataclass(frozen=True, eq=False)
class SeriesPresentation(Presentation):
    fit: SolvedVAR
    levels: SolvedVAR  # the VAR with nothing imposed
    equations: Mapping[str, FittedModel]
    reselect: Reselect | None

    equation_form = EquationForm(has_error=True)

    def settings(self) -> Lines:
        assert isinstance(self.fit.plan, SeriesPlan)
        return [*self.fit.plan.orders, ("Sample", self.fit.axis.text)]

    def statistics(self) -> Lines:
        return [
            ("Rows", f"{self.fit.nobs:,} in each equation"),
            likelihood_line(self.fit.measures, self.fit.weighting, ORDER_CRITERIA),
        ]

    def caveats(self) -> list[str]:
        fit, notes = self.fit, []
        if fit.restriction:
            notes.append("Granger's tests and those of the residuals are of the unrestricted equations.")
        if fit.restriction and self.levels.is_persistent:
            notes.append("The series may have unit roots, and the tests of a restricted fit do not allow for that.")
        if fit.sample_needs.weights:
            notes.append("Impulse responses and forecast errors are those of periods with the mean weight.")
        return notes

    @property
    def _checks(self) -> dict[str, Finding]:
        found = self.fit.diagnostics
        return {key: found[key] for key in ("stability", "rank", "autocorrelation") if key in found}

    def sections(self, level: float) -> list[Element]:
        lines: Lines = []
        for finding in self._checks.values():
            lines += [(finding.name, finding.text), *[("What to do", finding.advice)] * finding.rejects]
        outliers = ((name, trace_of(self.fit, name).outlier_lines()) for name in self.fit.labels[:_WIDEST])
        lines += [(f"{label} in {name}", text) for name, own in outliers for label, text in own]
        return [*self._equations(), *self._orders(), *self._granger_section(), Heading("Checks"), Fields(lines)]

    def _equations(self) -> list[Element]:
        labels, values = self.fit.labels, correlations(self.fit.impact.T)
        shown = labels[:-1] if len(labels) <= _WIDEST else []
        rows = [
            [
                name,
                f"{own.measures['rsquared']():.4f}",
                numbers.number(float(np.linalg.norm(self.fit.impact[i]))),
                *(f"{values[i, j]:.3f}" if j < i else "" for j in range(len(shown))),
            ]
            for i, (name, own) in enumerate(self.equations.items())
        ]
        heading = "Equations, and the correlations of their errors" if shown else "Equations"
        return [Heading(heading), Grid(["", "R-squared", "sigma", *shown], rows)]

    def _orders(self) -> list[Element]:
        if (choice := self.fit.choice) is None:
            return []
        best, first = [0, *map(choice.best_by, ORDER_CRITERIA)], self.fit.first_p - 1
        rows = [
            [str(first + order), *(f"{value:.2f}{'*' * (order == own)}" for value, own in zip(row, best, strict=True))]
            for order, row in enumerate(choice.figures.tolist(), 1)
        ]
        key = f"All are fitted to the same {choice.nobs:,} rows, and * marks each criterion's choice."
        key += "" if self.fit.selection is None else " No rank is imposed on them."
        return [Heading("Orders tried"), Grid(["p", "log-lik.", *map(str.upper, ORDER_CRITERIA)], rows), Paragraph(key)]

    @cached_property
    def _granger(self) -> dict[str, Finding]:
        """Of many series, only the tests of all the others."""
        is_wide = self.fit.count > _WIDEST
        names = [name for name, (causes, _) in pairs(self.fit.labels).items() if len(causes) > 1 or not is_wide]
        return {name: self.fit.diagnostics[f"granger[{name}]"] for name in names}

    def _granger_section(self) -> list[Element]:
        deciding = {name: own.figures.get("deciding_pvalue", np.nan) for name, own in self._granger.items()}
        is_guarded = any(deciding[name] != own.pvalue for name, own in self._granger.items())
        rows = [
            [
                name,
                numbers.statistic(own.statistic),
                numbers.pvalue(own.pvalue),
                *[numbers.pvalue(deciding[name])] * is_guarded,
                numbers.UNDEFINED if np.isnan(deciding[name]) else "yes" if own.rejects else "no sign",
            ]
            for name, own in self._granger.items()
        ]
        header = ["", "F", "p", *["safeguard's p"] * is_guarded, "helps to predict"]
        return [Heading("Granger causality"), Grid(header, rows), Paragraph(granger_remarks(self.levels)[0][1])]

    def to_dict(self, level: float) -> dict[str, object]:
        fit, choice = self.fit, self.fit.choice
        findings = self._checks | {f"granger[{name}]": own for name, own in self._granger.items()}
        return {
            **measures_as_data(fit.measures),
            "series": fit.labels,
            "sample": fit.axis.text,
            "p": fit.order + fit.first_p - 1,
            "orders_tried": json_rows(choice.table(fit.first_p)) if choice else None,
            "equations": {
                name: {"formula": own.formula.text, "rsquared": numbers.json_number(own.measures["rsquared"]())}
                for name, own in self.equations.items()
            },
            "residual_covariance": {
                name: dict(zip(fit.labels, row, strict=True))
                for name, row in zip(fit.labels, (fit.impact @ fit.impact.T).tolist(), strict=True)
            },
            "roots": [
                {"real": own.real, "imaginary": own.imag, "modulus": abs(own)} for own in fit.inverse_roots.tolist()
            ],
            "diagnostics": {key: finding.to_dict() for key, finding in findings.items()},
        }

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            **equation_rows({name: own.measures for name, own in self.equations.items()}),
            **likelihood_rows(measures),
            "autocorrelation": pvalue_row(lambda: self.fit.diagnostics["autocorrelation"]),
        }

    def plots(self) -> Mapping[str, Callable[..., object]]:
        from betahat.models.timeseries.var.plots import plots

        return plots(self.fit, self.reselect)

    def galleries(self) -> list[Gallery]:
        from betahat.models.timeseries.var.plots import galleries

        return galleries(self.fit, self.reselect)
