"""What a transform can find out about a column, whether it is in memory or streamed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add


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
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight if weight else 0.0
        return Moments(weight, self.mean + gap * share, self.squares + other.squares + gap * gap * self.weight * share)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.squares / max(1, self.weight - 1)))


@dataclass(frozen=True)
class Learner:
    """The finite values of one expression over all rows."""

    node: Node
    fold: Callable[[Callable[[Floats], Any], Callable[[Any, Any], Any]], Any]
    in_memory: bool

    def moments(self) -> Moments:
        moments: Moments = self.fold(Moments.of, Moments.merge)
        self._check(moments.weight)
        if not np.isfinite(moments.squares) or (moments.squares < 1e-280 and np.ptp(self.quantiles([0, 1]))):
            message = f"The values of {self.node} are too extreme to square in floating point. Change its units."
            raise DataError(message, self.node.span)
        return moments

    def quantiles(self, probabilities: Sequence[float], within: Sequence[float] = (-np.inf, np.inf)) -> Floats:
        """Exact quantiles, as R defines them by default, of the values within some bounds."""
        low, high = within

        def inside(x: Floats) -> Floats:
            return x[(low <= x) & (x <= high)]

        if self.in_memory:
            values = self.fold(inside, add)
            self._check(len(values))
            return np.asarray(np.quantile(values, probabilities))
        # Selection by 16 bits at a time: four passes, each of which returns only counts.
        prefixes = np.zeros(2 * len(probabilities), dtype=np.uint64)
        for shift in (48, 32, 16, 0):
            distinct, which = np.unique(prefixes, return_inverse=True)
            counts = self.fold(lambda x, d=distinct, s=shift: _digit_counts(inside(x), d, s), add)[which]  # type: ignore[misc]
            if shift == 48:
                self._check(total := counts[0].sum())
                places = np.asarray(probabilities) * (total - 1)
                ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
            below = np.cumsum(counts, axis=1) <= ranks[:, None]
            ranks -= (counts * below).sum(axis=1)
            prefixes = (prefixes << np.uint64(16)) | below.sum(axis=1).astype(np.uint64)
        lower, upper = np.where(prefixes >> np.uint64(63), prefixes ^ _SIGN, ~prefixes).view(np.float64).reshape(2, -1)
        return np.asarray(lower + (upper - lower) * (places % 1))

    def _check(self, count: float) -> None:
        if not count:
            raise DataError(f"{self.node} has no usable values to learn from. Check the column.", self.node.span)


_SIGN = np.uint64(1 << 63)


def _digit_counts(x: Floats, prefixes: Any, shift: int) -> Any:
    """For each prefix, how often each 16 bits follow it, in an integer key that sorts as the floats do."""
    bits = np.ascontiguousarray(x).view(np.uint64)
    keys = np.where(bits >> np.uint64(63), ~bits, bits ^ _SIGN) >> np.uint64(shift)
    heads, digits = keys >> np.uint64(16), (keys & np.uint64(0xFFFF)).astype(np.intp)
    return np.array([np.bincount(digits[heads == prefix], minlength=2**16) for prefix in prefixes])
