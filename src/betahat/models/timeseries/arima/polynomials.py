"""Lag polynomials 1 + c₁B + … + cₖBᵏ, given by c: their roots, partial autocorrelations and impulse responses."""

from collections.abc import Sequence

import numpy as np

from betahat.numerics.arrays import Complexes, Floats
from betahat.numerics.recursion import recursion


def from_partials(partials: Floats) -> Floats:
    """For each row, the φ of the autoregression with these partial autocorrelations (Durbin, 1960).

    It maps (−1, 1)ᵖ onto the stationary region (Barndorff-Nielsen and Schou, 1973). The argument is overwritten.
    """
    for j in range(1, partials.shape[1]):
        partials[:, :j] -= partials[:, j : j + 1] * partials[:, j - 1 :: -1]
    return partials


def to_partials(phi: Sequence[float]) -> list[float] | None:
    """The inverse of that, or None unless 1 − Σ φᵢBⁱ has all its roots outside the unit circle."""
    rest, partials = list(phi), list[float]()
    while rest:
        if not abs(last := rest.pop()) < 1:
            return None
        partials.append(last)
        rest = [(a + last * b) / (1 - last * last) for a, b in zip(rest, reversed(rest), strict=True)]
    return partials[::-1]


def is_stable(c: Floats, radius: float = 1.0) -> bool:
    """Whether every inverse root has a modulus below `radius`."""
    return to_partials([-own / radius**lag for lag, own in enumerate(c.tolist(), 1)]) is not None


def inverse_roots(c: Floats) -> Complexes:
    """The λ of Π (1 − λB), along the last axis. They lie within the unit circle where the roots lie outside it."""
    order = c.shape[-1]
    if order == 1:
        return -c.astype(np.complex128)
    companion = np.zeros((*c.shape, order))
    companion[..., 0, :], companion[..., range(1, order), range(order - 1)] = -c, 1.0
    return np.linalg.eigvals(companion).astype(np.complex128)


def with_inverse_roots(roots: Complexes) -> Floats:
    polynomial = [1 + 0j]
    for root in roots.tolist():
        polynomial = [a - root * b for a, b in zip([*polynomial, 0], [0, *polynomial], strict=True)]
    return np.array([own.real for own in polynomial[1:]])


def reflected(c: Floats, most: float = 1.0) -> Floats:
    """With any inverse root beyond the unit circle reflected in it, which keeps the shape of the spectrum.

    Any that then has a modulus above `most` is drawn in to that.
    """
    if is_stable(c, most):
        return c
    sizes = np.maximum(np.abs(roots := inverse_roots(c)), np.finfo(np.float64).tiny)
    return with_inverse_roots(roots / sizes * np.minimum(np.minimum(sizes, 1 / sizes), most))


def impulse_response(ar: Floats, ma: Floats, count: int) -> Floats:
    """The first weights ψ of ma(B)/ar(B)."""
    impulse = np.zeros(count)
    impulse[: len(ma)] = ma[:count]
    return recursion(ar, impulse)
