"""Normal errors: Jarque-Bera."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from betahat.design.whitening import Whitened
from betahat.inference.findings import Finding, chi2_finding
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.squares import Ties
from betahat.models.linear.observations import observed
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add
from betahat.postestimation.levels import logged

_MANY_ROWS = 100  # from so many degrees of freedom, tests depend little on the shape of the errors
_SKEWED = 0.3  # a log mends only a long right tail
_NORMAL_KURTOSIS = 3
_LEAST_KEPT = 0.5  # of the mean row's M_ii; a row that the effects fit more nearly shows little of its error


class _Shape(NamedTuple):
    nobs: float
    skewness: float  # S = m₃ / m₂^1.5, for the central moments m
    kurtosis: float  # K = m₄ / m₂²


def jarque_bera(inputs: DiagnosticInputs) -> Finding:
    """n/6 · (S² + (K − 3)²/4), which is χ² on 2 degrees of freedom (Jarque and Bera, 1980)."""
    inputs.require_equal_chances()
    nobs, skewness, kurtosis = _shape(inputs.fit, inputs.ties)
    shape = f"(skewness {skewness:.2f}, kurtosis {kurtosis:.2f})"
    finding = chi2_finding(
        nobs / 6 * (skewness**2 + (kurtosis - _NORMAL_KURTOSIS) ** 2 / 4),
        2,
        f"No sign that the errors are not normal {shape}.",
        f"The residuals are not normal {shape}.",
        advice="",
    )
    return replace(finding, advice=_advice(inputs.fit, skewness, kurtosis)) if finding.rejects else finding


def _shape(fit: Regression, ties: Ties | None) -> _Shape:
    """With fixed effects it is of e/√M_ii, for the share M_ii of its variance that each row has `kept`.

    Small groups have small residuals, and a mixture of spreads would pass for heavy tails.
    """
    weights = fit.residual_weights / fit.sigma
    kept, least = (ties.kept, ties.total(ties.kept) / fit.nobs * _LEAST_KEPT) if ties else (None, 0.0)

    def residuals(block: Whitened) -> tuple[Floats, Floats]:
        values, counts = block.of_one_variance(weights), block.row_counts()
        if kept is None:
            return values, counts
        free = kept[block.positions] > least
        return values[free] / np.sqrt(kept[block.positions][free]), counts[free]

    def sum_and_count(block: Whitened) -> Floats:
        values, counts = residuals(block)
        return np.array([values @ counts, counts.sum()])

    total, nobs = fit.whitened.fold(sum_and_count, add)

    def powers(block: Whitened) -> Floats:
        values, counts = residuals(block)
        centred = values - total / nobs
        counted = counts * (squares := centred * centred)
        return np.array([counted.sum(), counted @ centred, counted @ squares])

    second, third, fourth = fit.whitened.fold(powers, add) / nobs
    return _Shape(nobs, third / second**1.5, fourth / second**2)


def _advice(fit: Regression, skewness: float, kurtosis: float) -> str:
    many = fit.df_resid >= _MANY_ROWS
    harm = "With this many rows, prediction intervals suffer most." if many else "With so few rows, p-values are rough."
    if skewness > _SKEWED and _can_be_logged(fit):
        return f"Check for outliers, or log the outcome. {harm}"
    return f"Check for outliers. {harm}" if kurtosis > _NORMAL_KURTOSIS else harm


def _can_be_logged(fit: Regression) -> bool:
    """Whether the outcome is positive, and no log already."""
    outcome = observed(fit)
    if logged(fit.formula.outcome.node):
        return False
    return bool(fit.whitened.fold(lambda b: outcome(b).min(initial=1), min) > 0)
