"""The one pass that reduces all rows to a triangular factor, and the second that refines it when needed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np

from betahat.design.blocks import Block, Stretch
from betahat.design.effects import Effects, absorb, absorb_again
from betahat.design.rows import Matrix, Rows
from betahat.design.schema import no_rows
from betahat.design.whitening import Whitened, whiten
from betahat.errors import DataError
from betahat.language.terms import Term
from betahat.numerics import refinement, triangular, twofold
from betahat.numerics.arrays import Floats
from betahat.numerics.cross_products import NO_SWEEP, Sweep, plan_sweep
from betahat.numerics.kclass import Solution
from betahat.numerics.system import TriangularSystem, is_nearly_dependent, reduced
from betahat.numerics.threads import add

B = TypeVar("B", bound=Stretch)

_PROBE_ROWS = 1024
_ROWS_TO_A_PROBE = 4  # in a smaller sample, probing costs more than cross-products save
_SMALLEST, _LARGEST = 1e-140, 1e140  # lengths whose squares, times a condition number, are still floats
_WIDEST_REFINED = 2_000  # columns; the exact products are four square matrices for each thread


class RowFactor(NamedTuple):
    matrix: Floats
    nobs: int
    dropped: Counter[str]

    def merge(self, other: "RowFactor", merge: Callable[[Floats, Floats], Floats] = triangular.merge) -> "RowFactor":
        return RowFactor(merge(self.matrix, other.matrix), self.nobs + other.nobs, self.dropped + other.dropped)


@dataclass(frozen=True, eq=False)
class Reduction:
    """The data of a fit, and their factor. Restricted fits and first stages share it."""

    raw: Rows[Block]
    rows: Rows[Whitened]
    effects: Effects | None
    system: TriangularSystem  # of every column, collinear or not
    nobs: int
    dropped: Counter[str]

    @property
    def absorbed(self) -> int:
        """The degrees of freedom that the fixed effects take."""
        return self.effects.dummies.rank if self.effects else 0

    @cached_property
    def total_weight(self) -> float:
        return self.raw.total_weight()

    @cached_property
    def typical(self) -> Floats:
        """Each column's root mean square."""
        return np.asarray(self.system.sizes / np.sqrt(self.total_weight))

    @cached_property
    def _lengths(self) -> Floats:
        return triangular.norms(self.system.factor)

    @cached_property
    def _defect(self) -> Floats:
        lengths, count = self._lengths, self.nobs
        products = self.rows.fold(lambda block: twofold.exact_products(block.matrix, lengths, count), add)
        return twofold.defect(self.system.factor, lengths, products, count)

    def part(self, raw: Rows[Block], selection: Floats, instruments: int, endogenous: int) -> "Reduction":
        """That of other blocks of the same sample, whose columns are these weights on ours. No row is read."""
        width, effects = selection.shape[1], self.effects
        system = replace(self.system.combine(selection, instruments, endogenous), origin=np.arange(width), width=width)
        if effects:
            fitted = tuple(own @ selection for own in effects.fitted)
            effects = replace(
                effects, fitted=fitted, slack=system.slack, explained=effects.explained @ np.abs(selection)
            )
        return Reduction(raw, _whitened(raw, effects), effects, system, self.nobs, self.dropped)

    def needs_refining(self, system: TriangularSystem, solution: Solution) -> bool:
        """Whether rounding may have cost the OLS or 2SLS `solution` of one of our systems some digits."""
        if system.width > _WIDEST_REFINED:
            return False
        lengths = self._lengths @ np.abs(system.origin) if system.origin.ndim > 1 else self._lengths[system.columns]
        return refinement.is_needed(system, solution, lengths)

    def combined_exactly(
        self, system: TriangularSystem, weights: Floats, instruments: int = 0, endogenous: int = 0
    ) -> "Reduction":
        """As `system.combine`, but with every digit however much the `weights` cancel. The first call takes a pass.

        The new columns that are taken as exogenous must be nearly orthonormal.
        """
        steps = (system.origin.astype(float), weights) if system.origin.ndim > 1 else (system.lift(weights),)
        independent = weights.shape[1] - 1 - endogenous
        factor = refinement.combined_factor(self.system.factor, self._defect, steps, independent)
        rows = self.rows.map(partial(_combined, steps, self._lengths))
        return replace(self, rows=rows, system=reduced(factor, instruments, endogenous))


def _combined(steps: tuple[Floats, ...], lengths: Floats, block: Whitened) -> Whitened:
    return replace(block, matrix=refinement.combined_rows(block.matrix, steps, lengths))


def reduce_rows(raw: Rows[Block], absorbed: tuple[Term, ...], instruments: int = 0, endogenous: int = 0) -> Reduction:
    """R with R'R = M'WM, for the columns M of the blocks net of the `absorbed` effects."""
    if not absorbed:
        return reduction_of(raw, None, instruments, endogenous)
    matrix = raw.whole("absorbing fixed effects")
    effects = absorb(matrix, absorbed)
    reduction = reduction_of(raw, effects, instruments, endogenous)
    if not is_nearly_dependent(reduction.system):
        return reduction
    effects = absorb_again(matrix, effects, triangular.norms(reduction.system.factor), reduction.system.noise)
    return reduction_of(raw, effects, instruments, endogenous)


def _whitened(raw: Rows[Block], effects: Effects | None) -> Rows[Whitened]:
    return raw.map(partial(whiten, absorbed=effects.absorbed) if effects else whiten)


def reduction_of(
    raw: Rows[Block], effects: Effects | None, instruments: int, endogenous: int, found: RowFactor | None = None
) -> Reduction:
    """Once the effects are known. `found` is the factor of the whitened rows, if some pass has made it already."""
    rows = _whitened(raw, effects)
    factor, nobs, dropped = found or factor_of(rows, lambda block: block.matrix)
    if not nobs:
        raise no_rows(dropped)
    with np.errstate(all="ignore"):
        system = reduced(factor, instruments, endogenous, (effects.explained, effects.slack) if effects else None)
    if not is_in_range(system):
        _check_range(system, raw)
    return Reduction(raw, rows, effects, system, nobs, dropped)


def is_in_range(system: TriangularSystem) -> bool:
    """Whether the columns are plainly of sizes that floating point can take."""
    return bool(_SMALLEST**0.5 < system.sizes.min() <= system.sizes.max() < _LARGEST**0.5)


def _check_range(system: TriangularSystem, rows: Rows[Block]) -> None:
    usable = ((system.sizes > _SMALLEST) & (system.sizes < _LARGEST)) | (
        (system.sizes == 0) & ~system.factor.any(axis=0)
    )
    if usable.all() and (outcome := system.sizes[-1]):
        # A coefficient's variance is in the square of the ratio of two units.
        usable = (system.sizes == 0) | ((system.sizes / outcome > _SMALLEST) & (system.sizes / outcome < _LARGEST))
    if not usable.all():
        names, first = [column.name for column in rows.design.layout.columns], int(np.argmin(usable))
        name = names[first] if first < len(names) else "the outcome"
        raise DataError(f"The values of {name} are too extreme to square in floating point. Change its units.")


def factor_of(rows: Rows[B], columns: Callable[[B], Floats], *, every_digit: bool = True) -> RowFactor:
    """The triangular factor of any columns that can be made from the row blocks.

    Where 12 digits are plenty, a sample too small to probe tries plain cross-products too.
    """
    # A stream is read only once, since reading costs more than either way of reducing.
    matrix = rows.in_memory
    if matrix and ((large := len(matrix.sample) >= _ROWS_TO_A_PROBE * _PROBE_ROWS) or not every_digit):
        with np.errstate(all="ignore"):
            if sweep := _probe(matrix, columns) if large else NO_SWEEP:
                summary = _pass(rows, lambda block: sweep.products(columns(block)), add)
                if (factor := sweep.factor(summary.matrix)) is not None:
                    return summary._replace(matrix=factor)
    return _pass(rows, lambda block: triangular.triangle(columns(block).T, overwrite=True), triangular.merge)


def _probe(matrix: Matrix[B], columns: Callable[[B], Floats]) -> Sweep | None:
    size, count = max(_PROBE_ROWS, 2 * len(columns(matrix.block(slice(0, 1))))), len(matrix.sample)
    return plan_sweep(columns(matrix.scattered(size))) if count >= _ROWS_TO_A_PROBE * size else None


def _pass(rows: Rows[B], summarise: Callable[[B], Floats], merge: Callable[[Floats, Floats], Floats]) -> RowFactor:
    def of_table(matrix: Matrix[B]) -> RowFactor:
        return RowFactor(matrix.fold(summarise, merge), matrix.sample.nobs, matrix.sample.dropped)

    return rows.each_table(of_table, lambda first, second: first.merge(second, merge))
