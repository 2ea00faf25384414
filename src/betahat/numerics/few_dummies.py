"""Two sets of dummies with few levels, as in a small group, where setting up sparse matrices would be all the work."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from betahat.numerics.absorb import Dummies
from betahat.numerics.arrays import Floats

_MOST_CELLS = 10_000  # the product of the two sets' levels
_SMALLEST_PIVOT = 1e-4  # of a level's weight. Below it a level is so weakly linked that the solution needs iterating


def are_few(counts: Sequence[int]) -> bool:
    return len(counts) == 2 and counts[0] * counts[1] <= _MOST_CELLS


class FewDummies(Dummies):
    def solve(self, sums: Sequence[Floats], lengths: Floats | None = None) -> tuple[list[Floats], Floats]:
        """The same equations, with the Schur complement dense and solved by its Cholesky factor."""
        free, totals = self.free, self.totals[0][:, None]
        coupling = self.links[0, 1].toarray()[:, free]
        means = coupling / totals
        factor, failed = lapack.dpotrf(np.diag(self.free_totals) - coupling.T @ means)
        if failed or not len(free) or (np.diagonal(factor) ** 2 < _SMALLEST_PIVOT * self.free_totals).any():
            return super().solve(sums, lengths)
        first, rest = sums[0] / totals, np.zeros_like(sums[1])
        rest[free] = solved = lapack.dpotrs(factor, sums[1][free] - coupling.T @ first)[0]
        return [first - means @ solved, rest], self._slack(solved)
