"""Normal errors: Jarque-Bera."""

import numpy as np

from betahat.analysis.diagnostics.finding import Finding, Subject, chi2_finding
from betahat.analysis.levels import logged
from betahat.design.rows import Block
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add


def jarque_bera(subject: Subject) -> Finding:
    subject.require_residuals()
    fit, nobs = subject.fit, subject.fit.reduction.nobs
    weights = fit.residual_weights / fit.sigma
    mean = fit.rows.fold(lambda block: (weights @ block.matrix).sum(), add) / nobs

    def powers(block: Block) -> Floats:
        centred = weights @ block.matrix - mean
        squares = centred * centred
        return np.array([squares.sum(), squares @ centred, squares @ squares])

    second, third, fourth = fit.rows.fold(powers, add) / nobs
    skewness, kurtosis = third / second**1.5, fourth / second**2
    shape = f"(skewness {skewness:.2f}, kurtosis {kurtosis:.2f})"
    cure = "" if logged(fit.plan.model.formula.outcome.node) else ", or log the outcome"
    many = fit.df_resid >= 100
    harm = "With this many rows only prediction intervals suffer." if many else "With so few rows, p-values are rough."
    return chi2_finding(
        nobs / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4),
        2,
        f"The residuals look normal {shape}.",
        f"The residuals are not normal {shape}.",
        f"Check for outliers{cure}. {harm}",
    )
