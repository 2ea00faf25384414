"""The table of a fit's coefficients, and the measures below it."""

import math
from itertools import accumulate, groupby

from betahat.display import numbers
from betahat.display.document import Grid
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import Lines
from betahat.inference.distributions import joint_text
from betahat.inference.estimates import Figures, figures_header
from betahat.inference.wald import Wald
from betahat.postestimation.results import Results
from betahat.reporting import safeguards


def coefficient_table(results: Results) -> Grid:
    if own_table := results.fit.presentation.estimates(results.level):
        return own_table
    meat = results.fit.coefficients.meat
    # Where no coefficient has a standard error, a note says why, and columns of dashes would add nothing.
    header = figures_header(meat.df, results.level)[: 1 if meat.undefined else None]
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
