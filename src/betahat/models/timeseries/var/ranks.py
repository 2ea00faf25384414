"""The number of cointegrating relations, by the same test as bh.cointegration's."""

import numpy as np

from betahat.errors import counted
from betahat.inference.findings import Finding
from betahat.language.nodes import is_call
from betahat.models.timeseries.cointegration.corrections import Corrections
from betahat.models.timeseries.cointegration.rank import RankSearch
from betahat.models.timeseries.var.solved import SolvedVAR


def tested_rank(levels: SolvedVAR) -> int:
    axis, order, history = levels.axis, levels.order, levels.history
    values = np.full((levels.count, axis.length + order), np.nan)
    for lag in range(order + 1):
        values[:, axis.places + order - lag] = history.values[:, levels.moments - lag]
    has_constant = levels.formula.has_intercept or bool(levels.layout.levels)
    trend = "trend" if levels.has_trend else "constant" if has_constant else "none"
    return RankSearch(Corrections(values, trend), order - 1, axis.season).found.rank


def ignored_terms(levels: SolvedVAR) -> list[str]:
    """Those of the formula that the test's tables do not allow for."""
    variables = levels.history.plan.model.formula.variables
    return [own.label for own in variables if not is_call(own.node, "trend", "season")]


def rank_finding(levels: SolvedVAR, imposed: int) -> Finding:
    """It rejects if the data show more relations. That they show fewer may be only for want of power."""
    if (found := tested_rank(levels)) == imposed:
        return Finding(f"Johansen's trace test points to {counted(imposed, 'relation')}.", figures={"rank": found})
    verdict = f"Johansen's trace test points to {counted(found, 'relation')}, not {imposed}."
    if found < imposed:
        verdict += " If there are no more, a relation here is spurious, and the tests on it do not hold."
        return Finding(verdict, figures={"rank": found})
    advice = "The series look stationary, so use var." if found == levels.count else f"Use vecm({found})."
    return Finding(verdict, advice=advice, rejects=True, figures={"rank": found})
