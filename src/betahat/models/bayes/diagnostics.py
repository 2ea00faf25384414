"""Predictive checks of a Bayesian fit.

Scaled least-squares residuals have one distribution whatever b and σ are. So the share of the model's own data sets
that are as extreme, under the prior or the posterior, is the classical test's tail area, and needs no draws.
"""

import math
from functools import partial
from typing import NamedTuple

from betahat.design.schema import calls_in
from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.inference.posterior import probability_text
from betahat.models.bayes.beliefs import Beliefs
from betahat.models.bayes.conflict import conflict
from betahat.models.bayes.plan import BayesPlan
from betahat.models.linear.fit import LinearFit


class _Feature(NamedTuple):
    name: str
    fine: str
    problem: str
    advice: str


# By the keys of least squares' own diagnostics.
_FEATURES = {
    "reset": _Feature(
        "Curvature",
        "The residuals bend no more than the model predicts",
        "The residuals bend more than the model predicts",
        "Add powers or interactions, or take logs.",
    ),
    "breusch_pagan": _Feature(
        "Unequal variance",
        "Their spread varies no more than the model predicts",
        "Their spread varies with the regressors more than the model predicts",
        "The credible intervals assume one variance. Give weights, or log a positive outcome.",
    ),
    "breusch_godfrey": _Feature(
        "Serial correlation",
        "They follow each other no more than the model predicts",
        "They follow each other more than the model predicts",
        "The credible intervals assume independent errors. Add lags of the outcome, or difference trending series.",
    ),
    "jarque_bera": _Feature(
        "Skewness and tails",
        "Their shape is like that of normal errors",
        "Their shape is unlike that of normal errors",
        "Predictions, Bayes factors and the interval of sigma rest most on normal errors. Check for outliers, or "
        "transform the outcome.",
    ),
}


def _predictive(classical: Diagnostics, key: str, feature: _Feature) -> Finding:
    found = classical[key]
    if math.isnan(found.pvalue):
        return Finding(found.verdict if math.isnan(found.statistic) else "Not available for this sample.")
    figures, tail = {"tail_probability": found.pvalue}, f"(tail probability {probability_text(found.pvalue)})"
    if found.rejects:
        return Finding(f"{feature.problem} {tail}.", advice=feature.advice, rejects=True, figures=figures)
    if found.pvalue < SIGNIFICANCE:
        return Finding(f"Unusual {tail}, but other departures from the model could explain that.", figures=figures)
    return Finding(f"{feature.fine} {tail}.", figures=figures)


def _meaning() -> list[tuple[str, str]]:
    return [
        ("Note", "A tail probability is the share of data sets from the model whose residuals would be as extreme.")
    ]


def diagnose(fit: LinearFit, beliefs: Beliefs, choices: DiagnosticChoices) -> Diagnostics:
    """Serial correlation is checked only where the rows have an order in time."""
    assert isinstance(fit.plan, BayesPlan)
    classical = fit.diagnose(choices)
    has_lags = any(call.function == "lag" for call in calls_in(fit.sample_needs))
    is_ordered = fit.time is not None or has_lags or choices.lags is not None
    checks = {
        key: Check(feature.name, partial(_predictive, classical, key, feature))
        for key, feature in _FEATURES.items()
        if key != "breusch_godfrey" or is_ordered
    }
    against_prior = Check("Prior predictive", partial(conflict, fit, beliefs, fit.plan.names.labels))
    return Diagnostics(
        [
            Assumption("Prior and data", {"conflict": against_prior}),
            Assumption("Predictive checks", checks, _meaning),
        ]
    )
