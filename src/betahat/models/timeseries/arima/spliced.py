"""The exact likelihood of a long series, at a cost that does not grow with its length.

Σ⁻¹ is the Toeplitz matrix T of the inverse spectrum |φ|²/|θ|², but for two corners, which die away as the powers of
θ's inverse roots do. Let v be the two ends of w spliced together, each long enough for that. Then to rounding

    w'Σ⁻¹w = v'Σ⁻¹v + w'Tw − v'Tv,    and Σ has the same determinant for both,

and w'Tw is the periodogram of w weighted by the inverse spectrum (Whittle, 1953), from sums that are made once. A model
with a root so near the unit circle that the ends would meet is left to `banded`.
"""

from functools import cached_property

import numpy as np

from betahat.models.timeseries.arima.banded import Complete, WhitenedSums, batches
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import inverse_roots
from betahat.numerics.arrays import Complexes, Floats

_FORGOTTEN = 32.0  # e⁻³² is 1e-14, the weight that is left out
_SHORTEST_END = 32
_FEWEST_LAGS = 1024  # that are summed at once, since fewer take as long
_STRETCH = 2**15  # periods that are transformed at once, which then stay in the cache
_MOST_CANCELLED = 1e3  # the terms of a sum over autocovariances, relative to that sum


def end_lengths(orders: Orders, coefficients: Floats) -> Floats:
    """For each model, the periods after which a series has forgotten its start. Infinite unless it is invertible."""
    memory = np.zeros(len(coefficients))
    for factor in orders.factors:
        if not factor.is_autoregressive:
            largest = np.abs(inverse_roots(coefficients[:, factor.places])).max(axis=1)
            with np.errstate(divide="ignore"):
                memory = np.maximum(memory, factor.step * _FORGOTTEN / np.abs(np.log(np.minimum(largest, 1))))
    return np.asarray(memory + orders.ar_degree + orders.ma_degree)


def _cross_periodogram(transform: Complexes) -> Floats:
    """Re(FᵢF̄ⱼ) for i ≤ j, by pair and frequency."""
    first, second = np.triu_indices(len(transform))
    return np.asarray(transform.real[first] * transform.real[second] + transform.imag[first] * transform.imag[second])


def lagged_products(columns: Floats, lags: int) -> Floats:
    """½ Σₜ (xᵢ,ₜ xⱼ,ₜ₊ₕ + xⱼ,ₜ xᵢ,ₜ₊ₕ) for i ≤ j and h below `lags`, in time that is linear in the length.

    The series is cut into pieces of that length, and each is correlated with itself and the next (Rader, 1970).
    """
    count, step = len(columns), max(_STRETCH // lags, 1) * lags
    shift = np.resize([1.0, -1.0], lags + 1)  # what moving a piece by its own length does to its transform
    sums = np.zeros((lags + 1, count, count), dtype=np.complex128)
    for start in range(0, columns.shape[1], step):
        stretch = columns[:, start : start + step + lags]
        pieces = np.zeros((count, -(-min(stretch.shape[1], step) // lags) + 1, lags))
        pieces.reshape(count, -1)[:, : stretch.shape[1]] = stretch
        transforms = np.fft.rfft(pieces, 2 * lags)
        own, with_next = transforms[:, :-1].conj(), transforms[:, :-1] + shift * transforms[:, 1:]
        sums += np.einsum("ikf,jkf->fij", own, with_next)
    first, second = np.triu_indices(count)
    return np.fft.irfft((sums[:, first, second] + sums[:, second, first]).T / 2)[:, :lags]


class _Spectrum:
    """Masses at the frequencies of a real Fourier transform."""

    def __init__(self, masses: Floats) -> None:
        self.size = 2 * (masses.shape[1] - 1)
        self.masses = masses * (2 / self.size)
        self.masses[:, [0, -1]] /= 2
        self._waves: dict[int, Floats] = {}

    def _gain(self, polynomials: Floats) -> Floats:
        """The squared modulus at each frequency."""
        count = self.masses.shape[1]
        parts = np.zeros((len(polynomials), 2 * count))
        for lag in np.flatnonzero(polynomials.any(axis=0)).tolist():
            if lag not in self._waves:
                angles = np.arange(count) * (2 * np.pi * lag / self.size)
                self._waves[lag] = np.append(np.cos(angles), np.sin(angles))
            parts += polynomials[:, lag : lag + 1] * self._waves[lag]
        parts *= parts
        return parts[:, :count] + parts[:, count:]

    def weighted(self, ar: Floats, ma: Floats) -> Floats:
        """By model and pair of columns."""
        some = batches(len(ar), 8 * self.size)
        return np.concatenate([(self._gain(ar[own]) / self._gain(ma[own])) @ self.masses.T for own in some])


class Spliced:
    def __init__(self, columns: Floats, orders: Orders) -> None:
        self.columns, self.orders = columns, orders
        self._ends: dict[int, tuple[Complete, _Spectrum, _Spectrum]] = {}
        self._products = np.empty((0, 0))
        self._longest = columns.shape[1] // 4
        least = columns.shape[1] + self._longest  # so that the transform does not wrap one end on to the other
        self._size = min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15))

    @cached_property
    def _whole(self) -> Complete | Gapped:
        return Complete(self.columns, self.orders)

    @cached_property
    def _every_frequency(self) -> _Spectrum:
        return _Spectrum(_cross_periodogram(np.fft.rfft(self.columns, self._size)))

    def _lagged_products(self, lags: int) -> Floats:
        """At least so many."""
        if self._products.shape[1] < lags:
            self._products = lagged_products(self.columns, max(lags, _FEWEST_LAGS))
        return self._products

    def _with_ends(self, end: int) -> tuple[Complete, _Spectrum, _Spectrum]:
        """v, its periodogram, and that of w from only the lags that T reaches."""
        if end not in self._ends:
            ends = np.hstack([self.columns[:, :end], self.columns[:, -end:]])
            products = self._lagged_products(end)
            near = np.zeros((len(products), 4 * end))
            near[:, :end], near[:, -end + 1 :] = products[:, :end], products[:, end - 1 : 0 : -1]
            own = _cross_periodogram(np.fft.rfft(ends, 4 * end))
            self._ends[end] = Complete(ends, self.orders), _Spectrum(own), _Spectrum(np.fft.rfft(near).real - own)
        return self._ends[end]

    def _sums(self, coefficients: Floats, end: int) -> WhitenedSums:
        (ends, own, rest), (ar, ma) = self._with_ends(end), self.orders.polynomials(coefficients)
        (products, log_determinant), middle = ends.sums(coefficients), rest.weighted(ar, ma)
        # Where the filter takes out nearly all of the outcome, that sum cancels. The one over every frequency does not.
        terms = self._lagged_products(end)[-1, 0] * np.square(ar).sum(axis=1)
        if (terms > _MOST_CANCELLED * (middle[:, -1] + products[:, -1, -1])).any():
            middle = self._every_frequency.weighted(ar, ma) - own.weighted(ar, ma)
        first, second = np.triu_indices(len(self.columns))
        products[:, second, first] = products[:, first, second] = products[:, first, second] + middle
        return WhitenedSums(products, log_determinant)

    def _reach(self, coefficients: Floats) -> Floats:
        return end_lengths(self.orders, coefficients)

    def sums(self, coefficients: Floats) -> WhitenedSums:
        count, ends = len(self.columns), 2 ** np.ceil(np.log2(np.maximum(self._reach(coefficients), _SHORTEST_END)))
        ends[ends > self._longest] = 0
        sums = WhitenedSums(np.empty((len(ends), count, count)), np.empty(len(ends)))
        for end in set(ends.tolist()):
            own = ends == end
            found = self._sums(coefficients[own], int(end)) if end else self._whole.sums(coefficients[own])
            sums.products[own], sums.log_determinant[own] = found
        return sums
