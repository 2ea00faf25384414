"""A prior or a posterior as sums of squares. Both have the density

    p(b, ln σ) ∝ σ⁻ⁿ exp(−A(b)/2σ² − B(b)/2) p(ln σ).

A holds the data, through their triangular factor, and any conjugate prior. B holds any independent prior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from betahat.estimation.restriction import Restriction
from betahat.models.bayes.prior import InverseChi, Prior
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.cancellation import clean_product
from betahat.numerics.triangular import norms

_ANY_SIGMA = InverseChi(1.0, 100.0)
_NO_PART = 1e-11  # of a direction of length 1; a smaller part in it is rounding


class Squares(NamedTuple):
    """|target + matrix (location − b)|² + rest. Measured from a `location`, a tight prior keeps its digits."""

    matrix: Floats
    location: Floats
    target: Floats
    rest: float = 0.0

    @classmethod
    def about(cls, matrix: Floats, location: Floats, rest: float = 0.0) -> "Squares":
        return cls(matrix, location, np.zeros(len(matrix)), rest)

    def residuals(self, params: Floats) -> Floats:
        return np.asarray(self.target + self.matrix @ (self.location - params))


@dataclass(frozen=True, eq=False)
class Kernel:
    scaled: tuple[Squares, ...]  # A
    fixed: tuple[Squares, ...]  # B
    power: int  # n
    sigma: InverseChi
    restriction: Restriction | None
    # The directions in which b may move and B stays put, counted. There the spread of b is in proportion to σ.
    scale_free: int
    grows: Mask  # the coefficients that have a part in them
    level_variance: float = 0.0  # of the average absorbed effect given b, over σ²

    @classmethod
    def of_one_scale(
        cls, scaled: tuple[Squares, ...], power: int, sigma: InverseChi, restriction: Restriction | None
    ) -> "Kernel":
        """With no B, so that b is Student's t."""
        width = len(scaled[0].location)
        dimension = restriction.free.shape[1] if restriction else width
        return cls(scaled, (), power, sigma, restriction, dimension, np.ones(width, dtype=bool))

    @property
    def width(self) -> int:
        return len(self.grows)

    @property
    def dimension(self) -> int:
        return self.restriction.free.shape[1] if self.restriction else self.width

    @property
    def count(self) -> float:
        """σ's degrees of freedom given b."""
        return self.power + self.sigma.df

    @property
    def df(self) -> float:
        """σ's density falls as σ^−(df + 1) far out, so it has the moments of orders below this."""
        return self.count - self.scale_free


def flat_directions(prior: Prior, restriction: Restriction | None, lengths: Floats) -> Floats:
    """A basis of the directions that the restrictions allow and in which the prior is flat.

    Its columns are orthonormal once each coefficient is multiplied by its entry of `lengths`, and so free of units.
    """
    (flat,) = np.nonzero(~prior.is_normal)
    basis = np.eye(len(flat))
    if restriction and len(flat):
        rows = restriction.imposed.R[:, flat] / lengths[flat]
        rows = rows[rows.any(axis=1)]
        basis = null_space(rows / norms(rows.T)[:, None], _NO_PART) if len(rows) else basis
        basis[np.abs(basis) < _NO_PART] = 0
    directions = np.zeros((len(lengths), basis.shape[1]))
    directions[flat] = basis / lengths[flat, None]
    return directions


def moves_along(gradients: Floats, directions: Floats) -> Floats:
    """Each linear function's change along each direction, with 0 for what is only rounding."""
    return clean_product(gradients, directions, _NO_PART)


def _normal_rows(prior: Prior) -> Squares:
    (places,) = np.nonzero(prior.is_normal)
    matrix = np.zeros((len(places), len(prior.sds)))
    matrix[range(len(places)), places] = 1 / (prior.sds_in_sigmas if prior.is_conjugate else prior.sds)[places]
    return Squares.about(matrix, prior.means)


def posterior_kernel(data: Squares, nobs: int, prior: Prior, flat: Floats, restriction: Restriction | None) -> Kernel:
    """`nobs` is net of any absorbed effects, which a flat prior integrates out. `flat` is from `flat_directions`."""
    normal = _normal_rows(prior)
    if prior.is_conjugate or not len(normal.matrix):
        return Kernel.of_one_scale((data, normal), nobs + len(normal.matrix), prior.sigma, restriction)
    return Kernel((data,), (normal,), nobs, prior.sigma, restriction, flat.shape[1], np.asarray(flat.any(axis=1)))


def prior_kernel(prior: Prior, flat: Floats, lengths: Floats, restriction: Restriction | None) -> Kernel:
    """With any proper prior in place of what is improper. That changes nothing for a function that has a prior."""
    sigma, stand_ins = prior.sigma if prior.sigma.df else _ANY_SIGMA, flat.T * lengths**2
    if not (prior.is_conjugate and prior.is_normal.any()):
        rows = _normal_rows(prior), Squares.about(stand_ins, prior.means)
        return Kernel((), rows, 0, sigma, restriction, 0, np.zeros(len(lengths), dtype=bool))
    rows = _normal_rows(prior), Squares.about(sigma.s * stand_ins, prior.means)
    return Kernel.of_one_scale(rows, sum(len(own.matrix) for own in rows), sigma, restriction)
