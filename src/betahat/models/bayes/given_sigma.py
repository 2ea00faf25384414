"""The coefficients given σ, in coordinates z that are independent at every σ.

At a reference σ₀, stack the rows of A/σ₀ on those of B, and factor them as [Q₁; Q₂] R. The CS decomposition (Van Loan,
1985) gives Q₁V = U₁C and Q₂V = U₂S, with C² + S² = I. Let b = b₀ + R⁻¹Vz, for the stacked least-squares solution b₀,
whose residuals are e₁ and e₂; and let u = U₁'e₁ and ρ = σ₀²/σ². Then

    z | σ is normal, with the precisions λ = ρc² + s² and the means (ρ − 1) c u / λ.

No cross-product is formed, so a vague prior beside a tight one costs no digits.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, svd

from betahat.models.bayes.kernel import Kernel, Squares
from betahat.numerics.arrays import Floats
from betahat.numerics.cancellation import clean_product
from betahat.numerics.normal import LOG_ROOT_2PI
from betahat.numerics.triangular import inverse, norms, thin_qr, triangle

_EVEN = 0.5**0.5  # the sine at which data and prior weigh the same


class Angles(NamedTuple):
    """For each coordinate, from that which the data decide most."""

    cosines: Floats
    sines: Floats
    gaps: Floats  # h = u/s: how far the data are from the prior, in standard deviations of that distance at σ₀

    @property
    def residuals(self) -> Floats:
        return self.gaps * self.sines


@dataclass(frozen=True, eq=False)
class GivenSigma:
    kernel: Kernel
    unit: float  # σ₀
    centre: Floats  # b₀
    loadings: Floats  # R⁻¹V: a row for each coefficient, and a column for each coordinate, the scale-free ones first
    angles: Angles
    rest: float  # the part of A/σ₀² that no b changes
    log_constant: float  # what `log_density` leaves out

    def contrasts(self, gradients: Floats) -> Floats:
        """Linear functions of the coefficients as weights on z, with 0 for what cancels. A column for σ is ignored."""
        return clean_product(gradients[:, : len(self.loadings)], self.loadings)

    @cached_property
    def _orientation(self) -> Floats:
        """The rotation that makes the loadings triangular, free of units, and so undoes what the factoring chose."""
        lengths = norms(self.loadings.T)
        rows = self.loadings / np.where(lengths > 0, lengths, 1)[:, None]
        if len(rows) > self.kernel.dimension:  # restrictions tie some rows together, but almost no mixtures of them
            rows = np.random.default_rng(0).standard_normal(rows.T.shape) @ rows
        rotation, factor = thin_qr(rows.T)
        return rotation * np.copysign(1, factor.diagonal())

    def normals(self, count: int, random: np.random.Generator) -> Floats:
        """Standard ones, a row for each coordinate. A seed gives the same b whatever the units or order of rows."""
        return np.asarray(self._orientation @ random.standard_normal((self.kernel.dimension, count)))

    def _precisions(self, log_ratios: Floats, first: int = 0) -> tuple[Floats, Floats]:
        rho = np.exp(-2 * log_ratios)[:, None]
        return rho, rho * self.angles.cosines[first:] ** 2 + self.angles.sines[first:] ** 2

    def moments(self, log_ratios: Floats) -> tuple[Floats, Floats]:
        """The means and standard deviations of z: a row for each of these values of ln(σ/σ₀)."""
        _, precisions = self._precisions(log_ratios)
        pulls = np.expm1(-2 * log_ratios)[:, None] * (self.angles.cosines * self.angles.residuals)
        return pulls / precisions, 1 / np.sqrt(precisions)

    def log_density(self, log_ratios: Floats) -> Floats:
        """Of t = ln(σ/σ₀), with b integrated out: −nt − ρ rest/2 − ½ Σ (ln λ + ρh²/λ) + ln p(t)."""
        kernel = self.kernel
        rho, precisions = self._precisions(log_ratios, kernel.scale_free)
        of_z = np.log(precisions).sum(axis=1) + (rho / precisions) @ self.angles.gaps[kernel.scale_free :] ** 2
        of_rows = 2 * (kernel.power - kernel.scale_free) * log_ratios + self.rest * np.expm1(-2 * log_ratios)
        return np.asarray(
            kernel.sigma.log_kernel(log_ratios + math.log(self.unit / kernel.sigma.s)) - (of_z + of_rows) / 2
        )

    def scaled_squares(self, z: Floats) -> Floats:
        """A(b)/σ₀², for each column of coordinates."""
        squares = np.full(z.shape[1], self.rest)
        for row, cosine, residual in zip(z, self.angles.cosines, self.angles.residuals, strict=True):
            squares += np.square(cosine * row - residual)
        return squares


def given_sigma(kernel: Kernel, unit: float) -> GivenSigma:
    restriction, count = kernel.restriction, sum(len(own.matrix) for own in kernel.scaled)
    parts: list[tuple[Squares, float]] = [(own, unit) for own in kernel.scaled] + [(own, 1.0) for own in kernel.fixed]
    stacked = np.concatenate([own.matrix / scale for own, scale in parts])
    orthonormal, root, log_volume = _factored(stacked @ restriction.free if restriction else stacked)
    if restriction:
        root = restriction.free @ root
    centre = restriction.origin if restriction else np.zeros(kernel.width)
    for _ in range(2):  # the second step leaves residuals that are right to their own last digits
        residuals = np.concatenate([own.residuals(centre) / scale for own, scale in parts])
        step = orthonormal.T @ residuals
        centre, residuals = centre + root @ step, residuals - orthonormal @ step
    rest = sum(own.rest for own in kernel.scaled) / unit**2
    squares = rest + float(residuals @ residuals)
    if kernel.scale_free == kernel.dimension:
        angles = Angles(np.ones(kernel.dimension), np.zeros(kernel.dimension), np.zeros(kernel.dimension))
        rest += float(residuals[:count] @ residuals[:count])
    else:
        rotation, angles, unexplained = _cosine_sine(orthonormal, residuals, count, kernel.scale_free)
        root, rest = root @ rotation, rest + unexplained
        root[~kernel.grows, : kernel.scale_free] = 0  # which only rounding made otherwise
    log_constant = kernel.dimension * LOG_ROOT_2PI + log_volume - kernel.power * math.log(unit)
    return GivenSigma(
        kernel, unit, centre, root, angles, rest, log_constant - (squares - float(angles.gaps @ angles.gaps)) / 2
    )


def _factored(matrix: Floats) -> tuple[Floats, Floats, float]:
    """Q, R⁻¹ and ln |det R⁻¹|. Sorting rows and pivoting keep the digits of short rows (Cox and Higham, 1998)."""
    if matrix.shape[1] in (0, len(matrix)) and not np.tril(matrix, -1).any():  # as the data's factor is by itself
        square = matrix[: matrix.shape[1]]
        return np.eye(*matrix.shape), inverse(square), -float(np.log(np.abs(square.diagonal())).sum())
    lengths = norms(matrix)
    scaled = matrix / lengths
    rows = np.argsort(-np.abs(scaled).max(axis=1), kind="stable")
    sorted_rows, factor, columns = qr(scaled[rows], mode="economic", pivoting=True, check_finite=False)
    orthonormal, root = np.empty(matrix.shape), np.empty(factor.shape)
    orthonormal[rows], root[columns] = sorted_rows, inverse(np.asarray(factor, dtype=np.float64))
    return orthonormal, root / lengths[:, None], -float(np.log(np.abs(factor.diagonal()) * lengths[columns]).sum())


def _cosine_sine(orthonormal: Floats, residuals: Floats, count: int, scale_free: int) -> tuple[Floats, Angles, float]:
    """V, the angles, and what no z explains of |e₁|². The first `count` rows are Q₁'s.

    Small sines come from Q₂ and small cosines from Q₁, so that neither is a difference from 1.
    """
    width, (upper, lower) = orthonormal.shape[1], (orthonormal[:count], orthonormal[count:])
    left, values, right = svd(lower, full_matrices=len(lower) < width, check_finite=False)
    rotation, sines, of_prior = np.array(right[::-1].T), np.zeros(width), np.zeros(width)
    sines[: len(values)], of_prior[: len(values)] = values, left[:, : len(values)].T @ residuals[count:]
    sines, of_prior = sines[::-1], of_prior[::-1]
    sines[:scale_free] = of_prior[:scale_free] = 0
    split = int(np.count_nonzero(sines < _EVEN))
    cosines, gaps = np.zeros(width), np.zeros(width)
    cosines[:split] = np.sqrt(1 - sines[:split] ** 2)
    gaps[:split] = -of_prior[:split] / cosines[:split]  # since Q₁'e₁ + Q₂'e₂ = 0
    factor = triangle(np.column_stack([upper @ rotation, residuals[:count]]))[split : min(count, width + 1), split:]
    left_over = factor[:, -1]
    if factor[:, :-1].size:
        left, values, right = svd(factor[:, :-1], check_finite=False)
        rotation[:, split:] = rotation[:, split:] @ right.T
        informed, along = slice(split, split + len(values)), left.T @ left_over
        cosines[informed], gaps[informed], left_over = values, along[: len(values)], along[len(values) :]
    sines[split:] = np.sqrt(1 - cosines[split:] ** 2)
    gaps[split:] /= sines[split:]
    return rotation, Angles(cosines, sines, gaps), float(left_over @ left_over)
