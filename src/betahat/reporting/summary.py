"""What `print(fit)` shows."""

import math
from itertools import accumulate, groupby

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import counted
from betahat.estimation.capabilities import HasPosterior
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import Lines
from betahat.inference.distributions import described, joint_text
from betahat.inference.estimates import Figures, figures_header
from betahat.inference.wald import Wald
from betahat.postestimation.results import Results
from betahat.reporting import effects, safeguards


def summary(results: Results) -> list[Element]:
    fit = results.fit
    return [
        *heading(results),
        *([coefficient_table(results)] if fit.names.labels or fit.effects else []),
        Fields(fit_statistics(fit)),
        *safeguards.section(results),
        *effects.section(results),
        *fit.presentation.sections(),
        *notes_section(results),
        *(element for test in results.tests for element in test.document()),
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
    if isinstance(fit, HasPosterior):
        return []
    meat = fit.coefficients.meat
    return [("Covariance", meat.label if meat.adjust or meat.undefined else f"{meat.label}; {described(meat.df)}")]


def coefficient_table(results: Results) -> Grid:
    if own_table := results.fit.presentation.estimates():
        return own_table
    meat = results.fit.coefficients.meat
    # Where no coefficient has a standard error, a note says why, and columns of dashes would add nothing.
    header = figures_header(meat.df)[: 1 if meat.undefined else None]
    named = zip(results.fit.names.labels, results.tidy().to_numpy().tolist(), strict=True)
    rows = [[f"b{j}", name, *_cells(Figures(*own))[: len(header)]] for j, (name, own) in enumerate(named, 1)]
    sizes = [len(list(own)) for _, own in groupby(results.fit.names.parameters, lambda parameter: parameter.equation)]
    breaks = list(accumulate(sizes[:-1])) if results.fit.formula.equations else ()
    return Grid(["", "", *header], rows, labels=2, breaks=breaks)


def _cells(figures: Figures) -> list[str]:
    if math.isnan(figures.estimate):
        return ["dropped", *[""] * 5]
    if figures.std_error == 0:
        return [numbers.number(figures.estimate), "fixed", *[""] * 4]
    return figures.cells()


def fit_statistics(fit: FittedModel) -> Lines:
    lines = fit.presentation.statistics()
    if isinstance(test := fit.overall, Wald):
        figures = joint_text(test.F, test.df)
        if not math.isnan(test.pvalue):
            figures += f", {numbers.p_equals(test.pvalue)}"
        lines += [("All slopes 0", figures), *safeguards.overall_lines(test.safeguard)]
    return lines


def notes(results: Results) -> list[str]:
    """The fit's own, and why any figure is missing."""
    fit, lines = results.fit, results.notes
    if isinstance(fit.overall, str) and fit.overall and fit.names.slopes and not fit.coefficients.meat.undefined:
        lines.append(f"There is no overall {'test' if math.isinf(fit.coefficients.meat.df) else 'F'}. {fit.overall}")
    return lines + fit.presentation.caveats()


def notes_section(results: Results) -> list[Element]:
    return [Heading("Notes"), Fields([("-", line) for line in lines])] if (lines := notes(results)) else []
