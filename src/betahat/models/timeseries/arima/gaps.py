"""The exact likelihood of a series with gaps, in time linear in its length however many they are.

Fill the gaps with anything. The true z of `banded` is then z + Ax, for unknown corrections x, and integrating those
out leaves the least of (z + Ax)'Σ⁻¹(z + Ax) and the determinant |Σ| |A'Σ⁻¹A| (Gómez, Maravall and Peña, 1999). Both
come from the bordered matrix

    K = [Σ A; A' 0],    |det K| = |Σ| |A'Σ⁻¹A|,    K⁻¹[z; 0] = [Σ⁻¹(z + Ax); −x],

which is banded too, once its rows are put in order of time. A includes the differencing, so a gap costs one value and
not every difference that it enters.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from betahat.models.timeseries.arima.banded import Complete, WhitenedSums, batches, covariance_band
from betahat.models.timeseries.arima.orders import Orders
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.recursion import recursion

_CANCELLED = 1e-6  # in paths that begin as whole numbers


class _Factored(NamedTuple):
    """The LU factors of each model's K, as the blocks of one matrix."""

    band: Floats
    pivots: np.ndarray[tuple[int], np.dtype[np.int32]]
    reach: int  # of K from its diagonal
    log_determinant: Floats

    def solve(self, right: Floats) -> Floats:
        """By column, model and row."""
        flat = right.reshape(len(right), -1).T
        return np.asarray(lapack.dgbtrs(self.band, self.reach, self.reach, flat, self.pivots)[0].T.reshape(right.shape))


class Gapped:
    """The differences of filled columns, and the periods of the gaps before differencing."""

    def __init__(self, columns: Floats, orders: Orders, gaps: Integers) -> None:
        self.orders, self.complete, self.differencing = orders, Complete(columns, orders), orders.differencing
        length, p, lost = columns.shape[1], orders.ar_degree, orders.lost
        # A gap stands amid the rows of z that it enters, which keeps the band narrow.
        order = np.argsort(np.append(np.arange(length), gaps - lost + (p + lost) // 2 + 0.5), kind="stable")
        self.size, places = len(order), np.argsort(order)
        self.of_rows, self.of_gaps = places[:length], places[length:]

        width = max(orders.ma_degree + 1, p)
        period, lag = np.nonzero(np.arange(length)[:, None] + np.arange(width) < length)
        entered = gaps[:, None] - lost + np.arange(p + lost + 1)
        gap, power = np.nonzero((entered >= 0) & (entered < length))
        row = entered[gap, power]
        # Each entry of K is one of the band of Σ, of φ(B) times the differencing, or before period p of that alone.
        sources = np.append(period * width + lag, length * width + power + (p + lost + 1) * (row < p))
        first = np.append(self.of_rows[period + lag], self.of_rows[row])
        second = np.append(self.of_rows[period], self.of_gaps[gap])
        self._entries_at = first, second, sources
        self.reach = reach = int(np.abs(first - second).max())
        entries = length * width + 2 * (p + lost + 1)
        self.pattern = np.full((self.size, 3 * reach + 1), entries)  # LAPACK's storage, with room for the pivoting
        self.pattern[second, 2 * reach + first - second] = self.pattern[first, 2 * reach + second - first] = sources

    def _entries(self, ar: Floats, ma: Floats) -> Floats:
        models, lost = len(ar), len(self.differencing) - 1
        filters = np.zeros((models, 2, ar.shape[1] + lost))
        filters[:, 1, : lost + 1] = self.differencing
        for lag in np.flatnonzero(self.differencing).tolist():
            filters[:, 0, lag : lag + ar.shape[1]] += self.differencing[lag] * ar
        parts = covariance_band(ar, ma, len(self.of_rows)), filters, np.zeros(models)
        return np.concatenate([part.reshape(models, -1) for part in parts], axis=1)

    def _factored(self, ar: Floats, ma: Floats) -> _Factored:
        models = len(ar)
        band = self._entries(ar, ma).take(self.pattern, axis=1).reshape(models * self.size, -1).T
        band, pivots, _ = lapack.dgbtrf(band, self.reach, self.reach, overwrite_ab=1)
        diagonal = band[2 * self.reach].reshape(models, -1)
        # If Σ is positive definite, K has one negative eigenvalue for each gap.
        swaps = (pivots != np.arange(len(pivots))).reshape(models, -1).sum(axis=1)
        failed = ((swaps + (diagonal < 0).sum(axis=1) + len(self.of_gaps)) % 2 == 1) | ~diagonal.all(axis=1)
        band[2 * self.reach, band[2 * self.reach] == 0] = 1.0
        return _Factored(band, pivots, self.reach, np.where(failed, np.inf, np.log(np.abs(diagonal)).sum(axis=1)))

    def _right(self, ar: Floats) -> Floats:
        right = np.zeros((len(self.complete.lagged), len(ar), self.size))
        right[:, :, self.of_rows] = self.complete.filtered(ar)
        return right

    def sums(self, coefficients: Floats) -> WhitenedSums:
        (ar, ma), parts = self.orders.polynomials(coefficients), []
        for some in batches(len(ar), self.pattern.size):
            factored, right = self._factored(ar[some], ma[some]), self._right(ar[some])
            products = right.transpose(1, 0, 2) @ factored.solve(right).transpose(1, 2, 0)
            parts.append(WhitenedSums(products, factored.log_determinant))
        return WhitenedSums.joined(parts)

    def corrections(self, ar: Floats, ma: Floats) -> Floats:
        """The expected x, by model, column and gap."""
        parts = [
            -self._factored(ar[some], ma[some]).solve(self._right(ar[some]))[:, :, self.of_gaps]
            for some in batches(len(ar), self.pattern.size)
        ]
        return np.concatenate(parts, axis=1).transpose(1, 0, 2)

    def last_covariance(self, ar: Floats, ma: Floats, count: int) -> Floats:
        """That of the last few x over σ², which is a corner of (A'Σ⁻¹A)⁻¹, for one model."""
        places, right = self.of_gaps[-count:], np.zeros((count, 1, self.size))
        right[range(count), 0, places] = -1.0
        return np.asarray(self._factored(ar, ma).solve(right)[:, 0, places])

    def whitened(self, ar: Floats, ma: Floats, settling: Integers) -> tuple[Floats, Floats]:
        """As `Complete.whitened` for one model, with NaN in the rows of z that are `settling`, one for each gap.

        With each gap just after its row, elimination without pivoting is the Kalman filter: in K = LU, U's diagonal
        holds the variances of the one-step errors, and L⁻¹z the errors.
        """
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        times = np.empty(self.size)
        times[self.of_rows], times[self.of_gaps] = np.arange(len(self.of_rows)), settling + 0.5
        place, (first, second, sources) = np.argsort(np.argsort(times)), self._entries_at
        below = first != second
        at = place[np.append(first, second[below])], place[np.append(second, first[below])]
        matrix = csc_array((self._entries(ar, ma)[0, np.append(sources, sources[below])], at), (self.size, self.size))
        lu = splu(matrix, permc_spec="NATURAL", diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        right, solved = np.empty((2, self.size, len(self.complete.lagged)))
        right[place] = self._right(ar)[:, 0].T
        solved[lu.perm_c], rows, upper = lu.solve(right), lu.perm_c[place[self.of_rows]], lu.U
        variances = upper.diagonal()[rows]
        variances[settling] = np.nan
        deviations = np.sqrt(variances)[None]
        return np.asarray(upper @ solved)[rows].T[None] / deviations, deviations


def settling_rows(gaps: Integers, differencing: Floats, length: int) -> tuple[Integers, float] | int:
    """For each gap, the difference that is spent on it. That is its own, unless it is among the periods that
    differencing takes: then it is the first to reveal it. Beside them, the log Jacobian of those in the gaps.

    If nothing ever reveals a gap, its period instead.
    """
    lost = len(differencing) - 1
    rows, early, log_jacobian = gaps - lost, gaps[gaps < lost], 0.0
    # How the series would go on from each early gap, were all its differences zero.
    pulses = np.zeros((len(early), length))
    for pulse, gap in zip(pulses, early.tolist(), strict=True):
        pulse[gap:lost] = differencing[: lost - gap]
    paths = recursion(differencing, pulses.T).T
    paths[:, gaps] = 0.0
    waiting = list(range(len(early)))
    while waiting:
        if not (reached := np.abs(paths[waiting]) > _CANCELLED).any():
            return int(early[waiting[0]])
        period = int(reached.any(axis=0).argmax())
        gap = waiting.pop(int(np.abs(paths[waiting, period]).argmax()))
        paths[waiting] -= np.outer(paths[waiting, period] / paths[gap, period], paths[gap])
        rows[gap], log_jacobian = period - lost, log_jacobian + math.log(abs(paths[gap, period]))
    return rows, log_jacobian
