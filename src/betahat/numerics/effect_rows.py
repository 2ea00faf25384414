"""Where rows stand in one set of absorbed effects: their part of the matrix D, which is never built."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from betahat.numerics.arrays import Floats, Integers, Positions
from betahat.numerics.groups import group_sums


class EffectRows(NamedTuple):
    """The set has a column for each level, which is its dummy; and then for each slope, that dummy times a variable."""

    codes: Integers
    levels: int
    slopes: tuple[Floats, ...] = ()  # each variable's value in each row

    @property
    def columns(self) -> int:
        return self.levels * (1 + len(self.slopes))

    def at(self, positions: Positions) -> "EffectRows":
        return EffectRows(self.codes[positions], self.levels, tuple([own[positions] for own in self.slopes]))

    def entries(self) -> Iterator[tuple[Integers, Floats | float]]:
        """For the level and then for each slope: each row's column of D, and its value there."""
        yield self.codes, 1.0
        for j, values in enumerate(self.slopes, 1):
            yield self.codes + np.intp(j * self.levels), values

    def take(self, effects: Floats) -> Floats:
        """Da, for one column of effects a or several."""
        total: Floats = effects.take(self.codes, axis=0)
        for j, values in enumerate(self.slopes, 1):
            own = effects[j * self.levels :].take(self.codes, axis=0)
            np.multiply(own.T, values, out=own.T)
            total += own
        return total

    def sums(self, rows: Floats) -> Floats:
        """x'D, for each row x of `rows`."""
        plain = group_sums(self.codes, self.levels, rows)
        if not self.slopes:
            return plain
        return np.hstack([plain, *(group_sums(self.codes, self.levels, rows * own) for own in self.slopes)])
