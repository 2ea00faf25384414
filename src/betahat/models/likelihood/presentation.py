"""What a likelihood adds to the summary, JSON and tables."""

import math
from collections.abc import Mapping

from betahat.errors import counted
from betahat.estimation.measures import (
    likelihood_line,
    likelihood_rows,
    measures_as_data,
)
from betahat.estimation.presentation import EquationForm, Lines, Presentation, TableStatistic, measure_row
from betahat.models.likelihood.maximum import Maximum


class LikelihoodPresentation(Presentation):
    def __init__(self, fit: Maximum) -> None:
        self.fit = fit
        self.ratio, self.shows_effects = fit.problem.likelihood.ratio, fit.problem.likelihood.shows_effects

    def form_of(self, equation: str | None) -> EquationForm:
        return self.fit.problem.likelihood.form_of(equation)

    def statistics(self) -> Lines:
        fit, measures = self.fit, self.fit.measures
        lines = [("Rows", f"{fit.nobs:,}"), likelihood_line(measures, fit.weighting)]
        if not math.isnan(share := measures["pseudo_rsquared"]()):
            lines.append(("Pseudo R-squared", f"{round(share, 4) + 0.0:.4f} (McFadden's)"))
        return lines

    def to_dict(self, level: float) -> dict[str, object]:
        return measures_as_data(self.fit.measures)

    def table_facts(self) -> list[str]:
        count = self.fit.unrestricted.before.nobs - self.fit.nobs
        return [f"leaves out {counted(count, 'row')} that the model predicts exactly"] if count else []

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        rows = likelihood_rows(measures, usual=["loglik"])
        if "sigma" in measures:
            rows["sigma"] = measure_row("Sigma", measures["sigma"])
        pseudo = measure_row("Pseudo R-squared", measures["pseudo_rsquared"], usual=True)
        return {"pseudo_rsquared": pseudo, **rows}
