"""The exact likelihood of a long series with scattered gaps, at a cost that grows only with their number.

With the pulses A of `gaps`, let G = A'Σ⁻¹A and b = A'Σ⁻¹w. The gaps take b'G⁻¹b from the sums of the filled series, and
add ln|G| to its determinant. Away from the ends Σ⁻¹ is the T of `spliced`, which reaches only so far, so G is banded
and each b is a short weighted sum. For a gap near an end, both come from the ends spliced together.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.models.timeseries.arima.banded import Complete, WhitenedSums, batches, whitened_by
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.spliced import Spliced
from betahat.numerics.arrays import Floats, Integers

# Beyond these `gaps` is the quicker: the gaps within reach of one another, and the cells of the values about them all.
_MOST_NEIGHBOURS, _MOST_CELLS = 48, 2**23
_MOST_TAKEN = 100.0  # what the gaps take from a sum, relative to what is left; more would cost too many digits


class _Neighbourhoods(NamedTuple):
    """What G and b need, where T reaches no further than `end`."""

    distances: Integers  # from each gap to itself and the next few; `end` if out of reach
    around: Floats  # A'w at each distance before a gap plus that after it, by column, distance and gap
    ends: Complete  # the columns, and then the pulses of the gaps that enter these rows
    near: Integers  # the gaps that are near an end
    pulses: Integers  # their columns in `ends`
    in_band: tuple[Integers, Integers]  # the entries of G that involve them
    in_ends: tuple[Integers, Integers]  # and where the products of `ends` have those


class SplicedGaps(Spliced):
    def __init__(self, columns: Floats, orders: Orders, gaps: Integers) -> None:
        if not orders.lost:  # any filling will do, and with this one a persistent series has no spikes to cancel
            columns, seen = columns.copy(), np.delete(np.arange(columns.shape[1]), gaps)
            for column in columns:
                column[gaps] = np.interp(gaps, seen, column[seen])
        super().__init__(columns, orders)
        self.gaps, self.differencing = gaps, orders.differencing
        self._known: dict[int, _Neighbourhoods | None] = {}

    @cached_property
    def _whole(self) -> Gapped:
        return Gapped(self.columns, self.orders, self.gaps)

    def _neighbourhoods(self, end: int) -> _Neighbourhoods | None:
        (count, length), gaps, lost = self.columns.shape, self.gaps, self.orders.lost
        width = int((gaps.searchsorted(gaps + end) - np.arange(len(gaps))).max())
        entering = np.flatnonzero((gaps - lost < 2 * end) | (gaps >= length - 2 * end))
        if width > _MOST_NEIGHBOURS or count * end * len(gaps) > _MOST_CELLS or len(entering) * end > length:
            return None
        later = np.append(gaps, np.full(width, length + lost + end))[np.arange(len(gaps))[:, None] + np.arange(width)]
        summed = np.pad([np.convolve(own, self.differencing[::-1]) for own in self.columns], ((0, 0), (end, end)))
        windows = sliding_window_view(summed, 2 * end - 1, axis=1)[:, gaps + 1]  # gap by gap, which suits the cache
        around = (windows[..., end - 1 :: -1] + windows[..., end - 1 :]).swapaxes(1, 2)
        around[:, 0] /= 2

        rows = np.append(np.arange(2 * end), np.arange(length - 2 * end, length))
        powers = np.clip(rows + lost - gaps[entering, None], -1, lost + 1)
        ends = Complete(np.vstack([self.columns[:, rows], np.append(self.differencing, 0.0)[powers]]), self.orders)
        is_near, apart = (gaps[entering] - lost < end) | (gaps[entering] >= length - end), entering - entering[:, None]
        i, j = np.nonzero((apart >= 0) & (apart < width) & (is_near | is_near[:, None]))
        near = entering[is_near], count + np.flatnonzero(is_near), (entering[i], apart[i, j]), (count + i, count + j)
        return _Neighbourhoods(np.minimum(later - gaps[:, None], end), around, ends, *near)

    def _taken(self, coefficients: Floats, found: _Neighbourhoods) -> WhitenedSums:
        """b'G⁻¹b and ln|G|."""
        (count, end, _), (ar, ma) = found.around.shape, self.orders.polynomials(coefficients)
        ar_gain, ma_gain, gain = (np.abs(np.fft.rfft(own, 4 * end)) ** 2 for own in (ar, ma, self.differencing))
        weights = np.fft.irfft([ar_gain / ma_gain, gain * ar_gain / ma_gain])[:, :, : end + 1]
        weights[:, :, end] = 0.0
        right, band = weights[0, :, :end] @ found.around, weights[1].take(found.distances, axis=1)
        exact = found.ends.sums(coefficients).products
        right[:, :, found.near] = exact[:, found.pulses, :count].transpose(2, 0, 1)
        band[:, *found.in_band] = exact[:, *found.in_ends]
        return WhitenedSums.of(*whitened_by(band, right))

    def _sums(self, coefficients: Floats, end: int) -> WhitenedSums:
        if end not in self._known:
            self._known[end] = self._neighbourhoods(end)
        if found := self._known[end]:
            filled, some = super()._sums(coefficients, end), batches(len(coefficients), found.distances.size)
            taken = WhitenedSums.joined([self._taken(coefficients[own], found) for own in some])
            products = filled.products - taken.products
            if (taken.products[:, -1, -1] < _MOST_TAKEN * products[:, -1, -1]).all():
                return WhitenedSums(products, filled.log_determinant + taken.log_determinant)
        return self._whole.sums(coefficients)

    def _reach(self, coefficients: Floats) -> Floats:
        return super()._reach(coefficients) + self.orders.lost
