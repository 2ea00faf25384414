"""What a selection model adds to the summary, JSON and tables."""

import math
from collections.abc import Mapping

from betahat.display import numbers
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import EquationForm, Lines, Presentation, TableStatistic, measure_row
from betahat.models.censored.heckman.two_steps import TwoSteps
from betahat.models.likelihood.presentation import LikelihoodPresentation
from betahat.models.likelihood.problem import Problem


def _selected(problem: Problem) -> int:
    return problem.regressors.reduction.nobs


def _rows_line(problem: Problem) -> tuple[str, str]:
    return "Rows", f"{problem.nobs:,}, of which {_selected(problem):,} are selected"


def _selection_line(fit: FittedModel) -> Lines:
    found = fit.diagnostics["selection"]
    return [] if math.isnan(found.statistic) else [(f"{fit.names.labels[-1]} = 0", found.text)]


def _selected_row(problem: Problem) -> dict[str, TableStatistic]:
    return {"selected": TableStatistic(lambda _: {"Selected": f"{_selected(problem):,}"}, is_usual=True)}


class HeckmanPresentation(LikelihoodPresentation):
    def statistics(self) -> Lines:
        return [_rows_line(self.fit.problem), *super().statistics()[1:], *_selection_line(self.fit)]

    def to_dict(self, level: float) -> dict[str, object]:
        return {**super().to_dict(level), "selected": _selected(self.fit.problem)}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        return {**_selected_row(self.fit.problem), **super().table_statistics()}


class TwoStepPresentation(Presentation):
    def __init__(self, fit: FittedModel, steps: TwoSteps) -> None:
        self.fit, self.steps = fit, steps

    def form_of(self, equation: str | None) -> EquationForm:
        return self.steps.problem.likelihood.form_of(equation)

    def statistics(self) -> Lines:
        implied = f"sigma {numbers.number(self.steps.sigma)}, rho {numbers.number(self.steps.rho)}"
        return [_rows_line(self.steps.problem), ("Implied", implied), *_selection_line(self.fit)]

    def to_dict(self, level: float) -> dict[str, object]:
        return {"sigma": self.steps.sigma, "rho": self.steps.rho, "selected": _selected(self.steps.problem)}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        return {**_selected_row(self.steps.problem), "sigma": measure_row("Sigma", lambda: self.steps.sigma)}
