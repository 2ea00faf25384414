"""The groups of rows whose errors a robust covariance takes as independent, and how evenly they share a direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from betahat.covariance.scores import ScoreBlock
from betahat.covariance.sums import bartlett, cluster_sums
from betahat.design.rows import Rows
from betahat.language.terms import Term
from betahat.numerics.arrays import Floats, Integers

_MAY_BE_FITTED = 0.9  # the regressors' total leverage in a group, from which the effects may bring it to 1


class DirectionShares(NamedTuple):
    """A `Concentration` of one direction."""

    squares: float
    overlap: float
    largest: float
    exposed: float


class Concentration(NamedTuple):
    """Of the shares t_g that the groups have of some directions. Each field has one value for each direction."""

    squares: Floats  # Σ t_g²
    overlap: Floats  # Σ K_gh t_g t_h, under the covariance's kernel K
    largest: Floats  # max t_g
    exposed: Floats  # the total share of the groups that may be fitted exactly
    total: Floats  # Σ t_g

    @classmethod
    def of(cls, shares: Floats, counts: Floats | None = None) -> "Concentration":
        """The last row of `shares` is the total leverage. With `counts`, a column is the total of so many groups."""
        each = shares if counts is None else shares / counts
        squares = np.vecdot(shares, each)
        return cls(
            squares, squares, each.max(axis=1, initial=0), shares @ (each[-1] > _MAY_BE_FITTED), shares.sum(axis=1)
        )

    def of_direction(self, j: int) -> DirectionShares:
        squares, overlap, largest, exposed, _ = self
        return DirectionShares(float(squares[j]), float(overlap[j]), float(largest[j]), float(exposed[j]))

    @property
    def of_leverage(self) -> DirectionShares:
        """The total leverage is carried as a last direction, so that one pass sums it with the others."""
        return self.of_direction(-1)

    def merge(self, other: "Concentration") -> "Concentration":
        squares = self.squares + other.squares
        largest = np.maximum(self.largest, other.largest)
        return Concentration(squares, squares, largest, self.exposed + other.exposed, self.total + other.total)

    def adding_up_to(self, totals: Floats) -> "Concentration":
        """The same shares on another scale."""
        k = totals / self.total
        return Concentration(self.squares * k**2, self.overlap * k**2, self.largest * k, self.exposed * k, totals)


@dataclass(frozen=True, eq=False)
class Grouping:
    unit: Literal["cluster", "period", "row"]
    term: Term | None  # None if each row stands alone
    count: int
    clock: Integers | None = None  # each group's place in time, where groups up to `lags` apart are correlated
    lags: int = 0
    leverage: Concentration | None = None  # of the total leverage, if the covariance's own pass found it

    @property
    def reach(self) -> float:
        """The most that a group's weights under the kernel add up to."""
        return self.lags + 1

    def concentration(self, rows: Rows[ScoreBlock], shares_of: Callable[[ScoreBlock], Floats]) -> Concentration:
        """One pass. `shares_of` gives each row's share of each direction, and last its leverage."""
        if self.term is not None:
            (shares,) = cluster_sums(rows, [self.term], shares_of)
        elif self.clock is not None:
            shares = rows.whole("HAC errors").gather(shares_of)
        else:
            return rows.fold(lambda block: Concentration.of(shares_of(block), block.counts), Concentration.merge)
        found = Concentration.of(shares)
        if self.clock is None:
            return found
        order = np.argsort(self.clock, kind="stable")
        overlap = bartlett(lambda some: shares[:, order[some]], self.clock[order], self.lags, lambda x: np.vecdot(x, x))
        return found._replace(overlap=overlap)

    def kernel(self, groups: Integers) -> Floats | None:
        """Bartlett's weights K_gh = max(0, 1 − |g − h| / (lags + 1)) for some groups. None stands for the identity."""
        if self.clock is None or not self.lags:
            return None
        times = self.clock[groups]
        return np.asarray(np.maximum(1 - np.abs(times[:, None] - times) / (self.lags + 1), 0))

    def covariance(self, sums: Floats) -> Floats:
        """Σ K_gh s_g s_h', from one column of sums for each group."""
        if self.clock is None:
            return np.asarray(sums @ sums.T)
        order = np.argsort(self.clock, kind="stable")
        return bartlett(lambda some: sums[:, order[some]], self.clock[order], self.lags, lambda x: x @ x.T)
