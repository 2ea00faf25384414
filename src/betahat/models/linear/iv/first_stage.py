"""A first stage, or the reduced form, as a full fit of its own, from the same reduced data."""

import math
from dataclasses import replace
from typing import TypeVar

from betahat.errors import HypothesisError
from betahat.inference.wald import wald
from betahat.language.formula import Formula
from betahat.language.nodes import Name
from betahat.language.vocabulary import Variable
from betahat.models.linear.regression import Regression
from betahat.models.linear.solving import TwoStageSolver

R = TypeVar("R", bound=Regression)


def first_stage_fit(fit: R, endogenous: int) -> R:
    """The regression of one endogenous column, counted from 0, on the exogenous columns and the instruments."""
    system = fit.identified.system
    column = fit.layout.columns[system.origin[system.projected + endogenous]]
    variables = [variable for variable, level in column.parts if level is None]
    is_variable = len(variables) == len(column.parts) == 1
    outcome = variables[0] if is_variable else Variable(Name(column.name), column.name)
    formula = replace(fit.formula, outcome=outcome, offsets=())
    return _on_instruments(fit, system.projected + endogenous, formula, fit.layout.instruments)


def reduced_form_fit(fit: R) -> R:
    """The same regression of the outcome."""
    return _on_instruments(fit, len(fit.identified.system.factor) - 1, fit.formula)


def instruments_f(stage: Regression) -> float:
    """In a first stage's own fit, the F of the excluded instruments. NaN in any other, or if they cannot be tested."""
    params, bread = stage.coefficients.params, stage.coefficients.bread
    places = [j for j in range(len(params) - stage.plan.excluded, len(params)) if not math.isnan(params[j])]
    try:
        return wald(stage.meat, bread[places], params[places]).F if places and not stage.restriction else math.nan
    except HypothesisError:
        return math.nan


def _on_instruments(fit: R, column: int, formula: Formula, excluded: int = 0) -> R:
    system, layout, model = fit.identified.system, fit.layout, fit.plan.model
    stage, written = system.select([*range(system.projected), column]), layout.exogenous + layout.instruments
    model = replace(
        model, formula=_exogenous(formula), estimator="OLS", description="least squares", given=model.given - {"method"}
    )
    layout = replace(
        layout, columns=layout.columns[:written], instruments=0, endogenous=0, written=tuple(range(written))
    )
    plan = replace(fit.plan, model=model, layout=layout, excluded=excluded)
    return fit.solving(plan, fit.reduction, fit.identified._replace(system=stage), TwoStageSolver())


def _exogenous(formula: Formula) -> Formula:
    """With the instruments in place of the endogenous regressors."""
    terms = formula.exogenous + tuple(term for term in formula.instruments if term not in formula.exogenous)
    right = [*(str(term) for term in terms if term.variables), *(offset.label for offset in formula.offsets)]
    if not formula.has_intercept and not formula.effects:
        right.insert(0, "0")
    absorbed = f" | {' + '.join(map(str, formula.effects))}" if formula.effects else ""
    text = f"{formula.outcome.label} ~ {' + '.join(right)}{absorbed}"
    return replace(formula, text=text, regressors=terms, endogenous=(), instruments=())
