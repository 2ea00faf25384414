"""What `print(fit)` shows."""

import math

from betahat.display.document import Element, Fields, Heading
from betahat.errors import counted
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import Lines
from betahat.inference.distributions import described
from betahat.postestimation.results import Results
from betahat.reporting import effects, safeguards
from betahat.reporting.answers import answers
from betahat.reporting.estimated import coefficient_table, fit_statistics


def summary(results: Results) -> list[Element]:
    fit = results.fit
    return [
        *heading(results),
        *([coefficient_table(results)] if fit.names.labels or fit.effects else []),
        Fields(fit_statistics(fit)),
        *safeguards.section(results),
        *effects.section(results),
        *fit.presentation.sections(results.level),
        *notes_section(results),
        *(element for test in results.tests for element in test.document()),
        *(element for answer in answers(results) for element in answer.document),
    ]


def heading(results: Results) -> list[Element]:
    fit, plan = results.fit, results.fit.plan
    lines = [("Estimator", plan.reason), *([("Outcome", plan.outcome_coding)] if plan.outcome_coding else [])]
    lines += [*estimation_lines(fit), *plan.settings(), *plan.calendar(), *covariance_lines(fit)]
    return [Heading(f"{results.name}: {fit.formula.title}" if results.name else fit.formula.title), Fields(lines)]


def estimation_lines(fit: FittedModel) -> Lines:
    """What the plan does not say."""
    lines = fit.presentation.settings()
    if fit.restriction:
        lines.append(("Subject to", fit.restriction.text))
    if absorbed := fit.effects:
        levels = {term: len(group.levels) for term, group in zip(absorbed.terms, absorbed.groups, strict=True)}
        lines.append(("Absorbed", ", ".join(f"{own} ({counted(levels[own], 'level')})" for own in fit.formula.effects)))
    return lines


def covariance_lines(fit: FittedModel) -> Lines:
    if not (meat := fit.coefficients.meat).label:
        return []
    return [("Covariance", meat.label if meat.adjust or meat.undefined else f"{meat.label}; {described(meat.df)}")]


def notes(results: Results) -> list[str]:
    """The fit's own, and why any figure is missing."""
    fit, lines = results.fit, results.notes
    if isinstance(fit.overall, str) and fit.overall and fit.names.slopes and not fit.coefficients.meat.undefined:
        lines.append(f"There is no overall {'test' if math.isinf(fit.coefficients.meat.df) else 'F'}. {fit.overall}")
    return lines + fit.presentation.caveats()


def notes_section(results: Results) -> list[Element]:
    return [Heading("Notes"), Fields([("-", line) for line in lines])] if (lines := notes(results)) else []
