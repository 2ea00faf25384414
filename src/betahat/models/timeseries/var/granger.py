"""Granger's (1969) test: does the past of some series help to predict another, beyond the past of the rest?"""

import math
from collections.abc import Sequence

from betahat.display import numbers
from betahat.errors import listing
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.inference.safeguard import deciding
from betahat.inference.wald import guarded_wald
from betahat.models.timeseries.var.solved import SolvedVAR

Pair = tuple[Sequence[int], int]  # the causes and the effect, by their places among the series


def pairs(labels: Sequence[str]) -> dict[str, Pair]:
    """By their names: in each equation, each other series, and then all of them."""
    found: dict[str, Pair] = {}
    for effect, label in enumerate(labels):
        others = [j for j in range(len(labels)) if j != effect]
        found |= {f"{labels[j]} -> {label}": ([j], effect) for j in others}
        if len(others) > 1:
            found[f"all others -> {label}"] = (others, effect)
    return found


def granger(fit: SolvedVAR, causes: Sequence[int], effect: int) -> Finding:
    """The F test that all their lags are 0 in its equation. The verdict follows any safeguard."""
    first, coefficients = effect * len(fit.matrix) + fit.history.exogenous, fit.coefficients
    places = [first + cause * fit.order + lag for cause in causes for lag in range(fit.order)]
    test = guarded_wald(coefficients.meat, coefficients.bread[places], coefficients.params[places])
    pvalue, source = deciding(test.pvalue, test.safeguard), ""
    if test.safeguard and math.isnan(pvalue):
        return Finding(f"No verdict: {test.safeguard.obstacle}.", test.F, test.df, test.pvalue, "F")
    if test.safeguard:
        source = f", by the {test.safeguard.method} ({numbers.p_equals(pvalue)})"
    claim = f"past of {listing([fit.labels[j] for j in causes])} helps to predict {fit.labels[effect]}{source}."
    rejects = bool(pvalue < SIGNIFICANCE)
    verdict = f"The {claim}" if rejects else f"No sign that the {claim}"
    return Finding(verdict, test.F, test.df, test.pvalue, "F", rejects=rejects, figures={"deciding_pvalue": pvalue})
