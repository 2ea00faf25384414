"""What a transform can find out about a column, whether it is in memory or streamed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add

T = TypeVar("T")
_Keys = NDArray[np.uint64]
_Counted = tuple[Floats, Floats | None]  # values, and how often each occurs
_Chosen = Callable[[Floats, Floats | None], _Counted]

_SMALLEST_SQUARES = 1e-280  # below this, the smaller terms of a sum of squares may have underflowed
_DIGIT_BITS = 16  # so a 64-bit key takes four passes, and a pass returns 65,536 counts for each rank
_SIGN = np.uint64(1 << 63)


class Moments(NamedTuple):
    """Of some numbers: their total weight, mean, and sum of squares about the mean."""

    weight: float
    mean: float
    squares: float

    @classmethod
    def of(cls, x: Floats, weights: Floats | None = None) -> "Moments":
        if not len(x):
            return cls(0.0, 0.0, 0.0)
        mean = float(np.average(x, weights=weights))
        total = float(len(x) if weights is None else weights.sum())
        return cls(total, mean, total * float(np.average(np.square(x - mean), weights=weights)))

    def merge(self, other: "Moments") -> "Moments":
        """S = S₁ + S₂ + (m₂ − m₁)² w₁w₂ / (w₁ + w₂), in which nothing cancels (Chan, Golub and LeVeque, 1983)."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return Moments(weight, self.mean + gap * share, self.squares + other.squares + gap * gap * self.weight * share)

    @property
    def sd(self) -> float:
        """√(S / (w − 1))."""
        return float(np.sqrt(self.squares / max(1, self.weight - 1)))


class _Fold(Protocol):
    """One pass: summarise each stretch of the values, with any counts of them, and merge the summaries in order."""

    def __call__(self, summarise: Callable[[Floats, Floats | None], T], merge: Callable[[T, T], T], /) -> T: ...


@dataclass(frozen=True)
class Learner:
    """The finite values of one expression over all rows."""

    node: Node
    fold: _Fold
    in_memory: bool

    def with_mean_count_of_one(self) -> "Learner":
        """For weights that have no scale of their own."""
        rows, total = self.fold(lambda x, counts: np.array([len(x), Moments.of(x, counts).weight]), add)
        self._check(rows)

        def fold(summarise: Callable[[Floats, Floats | None], T], merge: Callable[[T, T], T], /) -> T:
            return self.fold(lambda x, own: summarise(x, None if own is None else own * (rows / total)), merge)

        return replace(self, fold=fold)

    def moments(self) -> Moments:
        moments = self.fold(Moments.of, Moments.merge)
        self._check(moments.weight)
        has_underflowed = moments.squares < _SMALLEST_SQUARES and np.ptp(self.quantiles([0, 1])) > 0
        if has_underflowed or not np.isfinite(moments.squares):
            message = f"The values of {self.node} are too extreme to square in floating point. Change its units."
            raise DataError(message, self.node.span)
        return moments

    def quantiles(self, probabilities: Sequence[float], within: Sequence[float] = (-np.inf, np.inf)) -> Floats:
        """Exact quantiles of the values within some bounds.

        With the n values sorted from x[0], and h = p (n − 1), the quantile is x[⌊h⌋] + (h − ⌊h⌋)(x[⌈h⌉] − x[⌊h⌋]).
        That is R's default, and definition 7 of Hyndman and Fan (1996).
        """
        low, high = within

        def inside(x: Floats, counts: Floats | None) -> _Counted:
            kept = (low <= x) & (x <= high)
            return x[kept], None if counts is None else counts[kept]

        if not self.in_memory:
            return self._streamed_quantiles(probabilities, inside)
        values, counts = self.fold(inside, _joined)
        self._check(len(values))
        if counts is None:
            return np.asarray(np.quantile(values, probabilities))
        order = np.argsort(values)
        passed = np.cumsum(counts[order])
        places = np.asarray(probabilities) * (np.rint(passed[-1]) - 1)
        lower, upper = values[order[passed[:-1].searchsorted([np.floor(places), np.ceil(places)], side="right")]]
        return np.asarray(lower + (upper - lower) * (places % 1))

    def _streamed_quantiles(self, probabilities: Sequence[float], chosen: _Chosen) -> Floats:
        """Radix selection: each pass finds the next digit of the keys of x[⌊h⌋] and x[⌈h⌉], and returns only counts."""
        prefixes = np.zeros(2 * len(probabilities), dtype=np.uint64)
        for done, shift in enumerate(reversed(range(0, 64, _DIGIT_BITS))):
            distinct, which = np.unique(prefixes, return_inverse=True)
            counts = self.fold(partial(_digit_counts, chosen, distinct, shift), add)[which]
            if not done:
                self._check(total := np.rint(counts[0].sum()))
                places = np.asarray(probabilities) * (total - 1)
                ranks = np.concatenate([np.floor(places), np.ceil(places)])
            below = np.cumsum(counts, axis=1) <= ranks[:, None]
            ranks -= (counts * below).sum(axis=1)  # now among the values that share the longer prefix
            prefixes = (prefixes << np.uint64(_DIGIT_BITS)) | below.sum(axis=1).astype(np.uint64)
        lower, upper = _from_keys(prefixes).reshape(2, -1)
        return np.asarray(lower + (upper - lower) * (places % 1))

    def _check(self, count: float) -> None:
        if not count:
            raise DataError(f"{self.node} has no usable values to learn from. Check the column.", self.node.span)


def _joined(first: _Counted, second: _Counted) -> _Counted:
    counts = None if first[1] is None or second[1] is None else np.append(first[1], second[1])
    return np.append(first[0], second[0]), counts


def _to_keys(x: Floats) -> _Keys:
    """Integers that sort as the floats do: a positive float's bits with the sign set, and a negative one's inverted."""
    bits = np.ascontiguousarray(x).view(np.uint64)
    return np.where(bits & _SIGN, ~bits, bits ^ _SIGN)


def _from_keys(keys: _Keys) -> Floats:
    return np.where(keys & _SIGN, keys ^ _SIGN, ~keys).view(np.float64)


def _digit_counts(chosen: _Chosen, prefixes: _Keys, shift: int, x: Floats, counts: Floats | None) -> Floats:
    """For each prefix, how often each digit follows it in the keys of the chosen values."""
    x, counts = chosen(x, counts)
    keys, base = _to_keys(x) >> np.uint64(shift), 2**_DIGIT_BITS
    heads, digits = keys >> np.uint64(_DIGIT_BITS), (keys & np.uint64(base - 1)).astype(np.intp)
    marks = (heads == prefix for prefix in prefixes)
    return np.array([np.bincount(digits[own], None if counts is None else counts[own], base) for own in marks], float)
