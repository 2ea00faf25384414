"""What a linear fit adds to the summary, JSON, tables and the report."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import Error, counted
from betahat.estimation.measures import (
    likelihood_rows,
    measures_as_data,
)
from betahat.estimation.presentation import (
    CellFormat,
    Cells,
    EquationForm,
    Gallery,
    Lines,
    Presentation,
    TableStatistic,
    json_rows,
    measure_row,
    pvalue_row,
)
from betahat.inference.findings import Finding
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.relevance import deciding_key, doubt_on_t_tests, strength
from betahat.models.linear.goodness import Goodness
from betahat.models.linear.iv.first_stage import instruments_f
from betahat.models.linear.iv.weak import weak_iv_set
from betahat.models.linear.regression import Regression

_IN_JSON = ("sigma", "rsquared", "rsquared_adj", "rsquared_within", "rss", "ess", "tss", "loglik", "aic", "bic")
_FIRST_STAGE = {"F": "first-stage F", "partial_r2": "partial R2"}
# With one endogenous regressor, the further two would repeat those.
_FIRST_STAGES = _FIRST_STAGE | {"shea_r2": "Shea R2", "conditional_F": "conditional F"}
_STRENGTH = {"cragg_donald": "Cragg-Donald F", "effective_f": "Effective F", "kleibergen_paap": "Kleibergen-Paap F"}
_MOST_SETS = 10  # each takes a line of the summary, and an eigenvalue problem


@dataclass(frozen=True, eq=False)
class LinearPresentation(Presentation):
    fit: Regression
    goodness: Goodness
    inputs: DiagnosticInputs

    equation_form = EquationForm(has_error=True)

    def settings(self) -> Lines:
        fit = self.fit
        return [("", f"kappa = {fit.kappa:.6f}")] if fit.solver.is_limited_information and fit.kappa else []

    def statistics(self) -> Lines:
        fit, goodness = self.fit, self.goodness
        lines = [("Rows", f"{fit.nobs:,}, leaving {counted(fit.df_resid, 'degree')} of freedom")]
        if not math.isnan(goodness.rsquared):
            shares = {"adjusted": goodness.rsquared_adj, "within": goodness.rsquared_within}
            others = [] if fit.has_constant else ["uncentred, as there is no intercept"]
            others += [f"{name} {value:.4f}" for name, value in shares.items() if not math.isnan(value)]
            lines.append(("R-squared", f"{goodness.rsquared:.4f}" + (f" ({'; '.join(others)})" if others else "")))
        if fit.df_resid > 0:
            lines.append(("Sigma", f"{numbers.number(fit.sigma)}, the standard error of the regression"))
        return lines

    def caveats(self) -> list[str]:
        return self.goodness.reasons

    @property
    def _findings(self) -> dict[str, Finding]:
        """For IV: on the instruments' strength, endogeneity and overidentification."""
        keys = (deciding_key(self.inputs), "endogeneity", "overidentification")
        return {key: self.fit.diagnostics[key] for key in keys}

    def sections(self, level: float) -> list[Element]:
        if not self.fit.is_iv:
            return []
        table, findings = self.inputs.reduced_form.first_stage, self._findings
        headings = _FIRST_STAGE if len(table) == 1 else _FIRST_STAGES
        rows = [[str(name), *(numbers.number(row[key], 4) for key in headings)] for name, row in table.iterrows()]
        lines = [(finding.name, finding.text) for finding in findings.values()]
        if doubt := doubt_on_t_tests(self.inputs):
            lines += self._robust_sets(doubt, level)
        return [Heading("Instruments"), Grid(["", *headings.values()], rows), Fields(lines)]

    def _robust_sets(self, doubt: str, level: float) -> Lines:
        form = self.inputs.weak_form
        try:
            sets = [f"{name}: {weak_iv_set(form, name, level).text}" for name in form.names[:_MOST_SETS]]
        except Error as error:
            return [("Anderson-Rubin", f"{doubt}. There is no set to replace them. {error.message}")]
        share = numbers.percent(level)
        holds = f"This {share} set holds" if len(sets) == 1 else f"These {share} sets hold"
        heading = ("Anderson-Rubin", f"{doubt}. {holds} however weak the instruments are.")
        return [heading, *(("", text) for text in sets)]

    def to_dict(self, level: float) -> dict[str, object]:
        measures = self.fit.measures
        found = measures_as_data({name: measures[name] for name in _IN_JSON if name in measures})
        if self.fit.is_iv:
            found["first_stage"] = json_rows(self.inputs.reduced_form.first_stage)
            found["diagnostics"] = {key: finding.to_dict() for key, finding in self._findings.items()}
        return found

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            "rsquared": measure_row("R-squared", measures["rsquared"], usual=True),
            "rsquared_adj": measure_row("Adjusted R-squared", measures["rsquared_adj"]),
            "rsquared_within": measure_row("Within R-squared", measures["rsquared_within"], usual=True),
            "sigma": measure_row("Sigma", measures["sigma"]),
            "rss": measure_row("RSS", measures["rss"]),
            **likelihood_rows(measures),
            "first_stage": TableStatistic(self._first_stage_cells, is_usual=True),
            "strength": TableStatistic(self._strength_cells),
            "endogeneity": pvalue_row(partial(self._of_instruments, "endogeneity"), usual=True),
            "overidentification": pvalue_row(partial(self._of_instruments, "overidentification"), usual=True),
        }

    def _first_stage_cells(self, style: CellFormat) -> Cells:
        if not self.fit.is_iv:
            F, name = instruments_f(self.fit), style.name(self.fit.formula.outcome.label)
            return {} if math.isnan(F) else {f"First-stage F, {name}": style.statistic(F)}
        # With one endogenous regressor the conditional F is the ordinary one.
        values = self.inputs.reduced_form.first_stage["conditional_F"]
        kind = "First-stage" if len(values) == 1 else "Conditional"
        return {f"{kind} F, {style.name(name)}": style.statistic(value) for name, value in values.items()}

    def _strength_cells(self, style: CellFormat) -> Cells:
        if not self.fit.is_iv:
            return {}
        key = deciding_key(self.inputs)
        return {_STRENGTH[key]: style.statistic(self.fit.diagnostics[key].statistic)}

    def _of_instruments(self, key: str) -> Finding | None:
        return self.fit.diagnostics[key] if self.fit.is_iv else None

    def table_facts(self) -> list[str]:
        facts = [] if self.fit.has_constant else ["no intercept, so R-squared is uncentred"]
        is_weak = self.fit.is_iv and strength(self.inputs).rejects
        return facts + ["weak instruments, so stars and intervals are unreliable"] * is_weak

    def plots(self) -> Mapping[str, Callable[..., object]]:
        from betahat.models.linear.plots.kinds import plots

        return plots(self.fit)

    def galleries(self) -> list[Gallery]:
        from betahat.models.linear.plots.kinds import galleries

        return galleries(self.fit)
