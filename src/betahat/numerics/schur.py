"""Solves (B'WB − B'WA M) b = r, the equations that `absorb` leaves once it has eliminated the first set of dummies.

The matrix, a Schur complement, is sparse and like a graph's Laplacian, and conjugate gradients solve it. Where the
graph is well connected the diagonal is a good preconditioner. Where it is poorly connected a factorisation is cheap,
for the same reason, and serves as a nearly exact one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import SuperLU, splu

from betahat.errors import DataError
from betahat.numerics.arrays import Floats, Sparse
from betahat.numerics.iterative import LinearMap, conjugate_gradients
from betahat.numerics.threads import each, single_threaded_blas, spans, thread_count

Jacobi = Callable[[Floats], LinearMap]  # a preconditioner, from the diagonal to divide by

# Accuracy.
_SMALLEST_DIAGONAL = 1e-8  # of a level's weight; one that the first set explains has 0, which cannot be divided by
# Shares of each level's weight that are added to the diagonal, so that no pivot is 0. Redundancies need more.
_RIDGE, _SINGULAR_RIDGE = 1e-14, 1e-8

# The choice of method, which changes only the time taken.
_DEAR_TO_FORM = 4  # multiplications for each row of the data, past which forming the Schur complement dominates
_STEPS_TO_FORM = 2  # so many steps cost what forming it does, if that takes one multiplication for each entry of M
_FEW_LEVELS = 200  # so few are quick to form and factor, however they are linked
_DENSE_SHARE = 0.1  # of the entries of A'WB, past which dense arithmetic forms it sooner
_FEWEST_THREADED = 50_000  # entries of M; a product with fewer is done before threads start
_CHEAP_FACTOR = 2e9  # operations
_TRIVIAL_FACTOR = _CHEAP_FACTOR / 20  # not worth the time of looking for a band
_HUB_LINKS = 10  # times the root of the number of levels; a level with so many links is ordered last
_PATIENT_STEPS, _FACTORED_STEPS = 2_000, 500

NOT_CONVERGED = (
    "Absorbing the fixed effects did not converge, so there is no result. Absorb fewer effects, "
    "keep to the largest connected group, or trim extreme weights."
)


def net_products(gram: Sparse, coupling: "Sparse | sparse.csc_array[np.float64]", means: Sparse) -> Sparse:
    """B'WB − B'WA M."""
    if coupling.nnz > _DENSE_SHARE * np.prod(coupling.shape):
        return sparse.csr_array(gram.toarray() - coupling.toarray() @ means.toarray())
    return (gram - coupling @ means).tocsr()


class _Method(NamedTuple):
    """One way to run conjugate gradients on the Schur complement."""

    multiply: LinearMap
    precondition: LinearMap
    steps: int
    threads: int = 1


@dataclass(eq=False)
class SchurComplement:
    """The cross-products of the free dummies, once the first set is partialled out."""

    gram: Sparse  # B'WB
    coupling: "sparse.csc_array[np.float64]"  # B'WA
    means: Sparse  # M
    totals: Floats  # the weight of each free level
    sets: int  # of dummies, with the first
    rows: int  # of the data
    may_be_singular: bool
    quick_steps: int  # 0 once the quick method has failed

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}  # SuperLU does not pickle

    @cached_property
    def matrix(self) -> Sparse:
        """Formed, which the quick method avoids."""
        return net_products(self.gram, self.coupling, self.means)

    def times(self, effects: Floats) -> Floats:
        """Without forming it."""
        return np.asarray(self.gram @ effects - self.coupling @ (self.means @ effects))

    def solve(self, right: Floats, goal: Floats, jacobi: Jacobi, quick: Callable[[], LinearMap]) -> Floats:
        """b, by the first of three methods that suits the links between levels and converges.

        1. If the levels are well mixed: steps that never form the Schur complement, preconditioned by `quick`.
           Failing shows that they are not mixed after all, so later calls skip this.
        2. Unless a factorisation is cheap: many steps, preconditioned by the diagonal.
        3. Steps preconditioned by a factorisation.

        Each starts from where the one before it stopped. `goal` is the length of residual that each column may keep.
        """
        diagonal, solution = self.totals[:, None], np.zeros_like(right)

        def converges(method: _Method) -> bool:
            multiply, precondition, steps, threads = method

            def part(columns: slice) -> bool:
                own = right[:, columns], solution[:, columns]
                return conjugate_gradients(multiply, precondition, *own, diagonal, goal[columns], steps)

            with single_threaded_blas():
                return all(each(spans(right.shape[1], -(-right.shape[1] // threads)), part))

        if self._is_well_mixed and self.quick_steps:
            if converges(self._quick_method(quick())):
                return solution
            self.quick_steps = 0
        if not self._factors_cheaply and converges(self._patient_method(jacobi)):
            return solution
        if converges(_Method(self._times_formed, self._nearly_solve, _FACTORED_STEPS)):
            return solution
        raise DataError(NOT_CONVERGED)

    def _times_formed(self, effects: Floats) -> Floats:
        return np.asarray(self.matrix @ effects)

    def _quick_method(self, precondition: LinearMap) -> _Method:
        """It goes on until it has cost about as much as forming the matrix would."""
        threads = thread_count() if self.means.nnz > _FEWEST_THREADED else 1
        affordable = int(_STEPS_TO_FORM * self._cost_to_form / self.means.nnz)
        return _Method(self.times, precondition, max(self.quick_steps, affordable), threads)

    def _patient_method(self, jacobi: Jacobi) -> _Method:
        diagonal = np.maximum(self.matrix.diagonal(), _SMALLEST_DIAGONAL * self.totals)
        return _Method(self._times_formed, jacobi(diagonal[:, None]), _PATIENT_STEPS, thread_count())

    @cached_property
    def _cost_to_form(self) -> float:
        """In multiplications: Σ (how many levels one of the first set meets)²."""
        return float(np.square(np.diff(self.means.indptr), dtype=float).sum())

    @property
    def _is_well_mixed(self) -> bool:
        """The links that make the Schur complement dear to form also make it quick to iterate on."""
        return len(self.totals) > _FEW_LEVELS and self._cost_to_form > _DEAR_TO_FORM * self.rows

    @cached_property
    def _factors_cheaply(self) -> bool:
        """Under a banding order, a Cholesky factor costs at most Σ (a row's width)² (George and Liu, 1981)."""
        size = len(self.totals)
        if size**3 / 3 < _TRIVIAL_FACTOR:
            return True
        # A few levels that meet everything, such as years, add little when they are ordered last.
        ordinary = np.flatnonzero(np.diff(self.matrix.indptr) < _HUB_LINKS * np.sqrt(size))
        if not len(ordinary):
            return False
        graph = (self.matrix[ordinary][:, ordinary] + sparse.eye_array(len(ordinary))).tocsr()
        place = np.argsort(csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True))
        widths = place - np.minimum.reduceat(place[graph.indices], graph.indptr[:-1]) + (size - len(ordinary))
        return bool(np.square(widths, dtype=float).sum() < _CHEAP_FACTOR)

    @cached_property
    def _factor(self) -> "SuperLU[np.float64]":
        ridge = _SINGULAR_RIDGE if self.may_be_singular else _RIDGE
        ridged = (self.matrix + sparse.diags_array(ridge * self.totals)).tocsc()
        order: Literal["MMD_AT_PLUS_A", "COLAMD"] = "MMD_AT_PLUS_A" if self.sets == 2 else "COLAMD"
        return splu(ridged, permc_spec=order, diag_pivot_thresh=0, options={"SymmetricMode": True})

    def _nearly_solve(self, right: Floats) -> Floats:
        solved: Floats = self._factor.solve(right)
        # The ridged factor magnifies rounding along a redundancy. Multiplying by the system takes it out again.
        return self._factor.solve(self._times_formed(solved)) if self.may_be_singular else solved
