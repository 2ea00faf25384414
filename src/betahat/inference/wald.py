"""The Wald/F engine: F = d'V⁻¹d / q, for q discrepancies d = Rb − r whose covariance is V (Wald, 1943)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import bandwidth

from betahat.errors import HypothesisError, counted
from betahat.inference.coefficients import NEGLIGIBLE, Departure, Meat
from betahat.inference.distributions import f_pvalue
from betahat.inference.safeguard import Safeguard, reported
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import solve, thin_qr

_MANY = 100  # restrictions; with fewer, a QR takes no time


class Wald(NamedTuple):
    F: float
    df: tuple[int, float]
    safeguard: Safeguard | None = None

    @property
    def pvalue(self) -> float:
        return reported(f_pvalue(self.F, self.df), self.safeguard)


def likelihood_ratio(gain: float, q: int) -> Wald:
    """χ² = 2 (ℓ − ℓ₀), for that gain from lifting q restrictions (Wilks, 1938). Rounding may leave it below 0."""
    return Wald(max(0.0, 2 * gain) / q, (q, np.inf))


def standardise(contrasts: Floats, discrepancy: Floats) -> tuple[Floats, Floats]:
    """The same hypothesis with orthonormal rows, in which form its rank no longer depends on units."""
    if len(contrasts) == 1:
        length = np.sqrt(contrasts[0] @ contrasts[0])
        return contrasts / length, discrepancy / length
    count, width = contrasts.shape
    if count > _MANY and not contrasts[:, :-count].any() and not bandwidth(square := contrasts[:, -count:])[0]:
        # The last coefficients of a least-squares fit, as in the overall F, are triangular already.
        return np.eye(count, width, width - count), solve(square, discrepancy)
    orthonormal, factor = thin_qr(contrasts.T)
    return orthonormal.T, solve(factor.T[::-1, ::-1], discrepancy[::-1])[::-1]


def wald(meat: Meat, contrasts: Floats, discrepancy: Floats) -> Wald:
    """Test that `discrepancy`, whose error is `contrasts` times the scores, has mean zero."""
    if meat.undefined:
        raise HypothesisError(f"Nothing can be tested, because {meat.undefined}.")
    contrasts, discrepancy = standardise(contrasts, discrepancy)
    return f_test(meat, contrasts, quadratic_form(meat, np.dot(contrasts, meat.root), discrepancy))


def guarded_wald(meat: Meat, contrasts: Floats, discrepancy: Floats) -> Wald:
    """As `wald`, for a test that ends in a verdict."""
    F, df, _ = wald(meat, contrasts, discrepancy)
    return Wald(F, df, meat.safeguard(Departure(contrasts, discrepancy)))


def rescaled_wald(base: Safeguard, meat: Meat, departure: Departure, df: float, factor: float = 1.0) -> Safeguard:
    """The safeguard that takes the covariance as `factor` times the true one, on `df` degrees of freedom."""
    contrasts, discrepancy, _ = departure
    F, dfs = factor * wald(meat, contrasts, discrepancy).F, (len(discrepancy), df)
    tested = replace(base, F=F, df=dfs, pvalue=f_pvalue(F, dfs))
    if len(discrepancy) > 1:
        return tested
    error = float(np.linalg.norm(np.dot(contrasts, meat.root))) / factor**0.5
    return replace(tested, t=float(discrepancy[0]) / error, std_error=error)


@np.errstate(over="ignore")
def quadratic_form(meat: Meat, root: Floats, discrepancy: Floats) -> float:
    """d'V^-1 d, where V = root @ root' is a part of the meat, taken along orthonormal contrasts."""
    if not np.ndim(meat.root):
        return float(discrepancy.dot(discrepancy) / meat.root**2)
    directions, spreads, _ = np.linalg.svd(root, full_matrices=False)
    if (rank := int(np.count_nonzero(spreads > NEGLIGIBLE**0.5 * meat.typical))) < len(root):
        raise HypothesisError.because(
            f"This test has {counted(len(root), 'restriction')} but the covariance can carry only {rank} of them, "
            f"because {meat.shortage}.",
            "Test fewer at once, or choose another vcov.",
        )
    return float(np.square(directions.T @ discrepancy / spreads).sum())


def f_test(meat: Meat, contrasts: Floats, chi2: float) -> Wald:
    scale, df = meat.reference(contrasts)
    if df <= 0:
        raise HypothesisError.because(
            "The clusters leave no degrees of freedom for so many restrictions.", "Test fewer at once."
        )
    return Wald(scale * chi2 / len(contrasts), (len(contrasts), df))
