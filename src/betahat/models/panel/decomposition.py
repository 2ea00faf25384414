"""The columns of a panel, split into the units' means and the deviations from them.

The two parts are orthogonal. With Wᵢ for the total weight of unit i, the columns x − θᵢx̄ᵢ have the cross-products

    Σᵢₜ wᵢₜ (xᵢₜ − x̄ᵢ)(xᵢₜ − x̄ᵢ)' + Σᵢ Wᵢ (1 − θᵢ)² x̄ᵢx̄ᵢ'.

So once the within part is reduced, the pooled (θ = 0), between and random-effects regressions read no row again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.covariance.cluster import Cluster
from betahat.data.labels import Labels
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import Sample
from betahat.estimation.reduction import reduce_rows
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.refinement import combined_rows
from betahat.numerics.system import TriangularSystem
from betahat.numerics.triangular import dots, inverse, norms, triangle

PURPOSE = "comparing the units of a panel"


@dataclass(frozen=True, eq=False)
class Decomposition:
    rows: Rows[Block]
    unit: Variable
    units: Labels
    totals: Floats  # each unit's weight, which without weights is its number of rows
    means: Floats  # units down, columns across; the outcome's are less any offset
    within: TriangularSystem  # its `sizes` are of the whole columns, and so tell what is rounding in either part

    @property
    def sample(self) -> Sample:
        return self.rows.whole(PURPOSE).sample

    @property
    def nobs(self) -> int:
        return self.sample.nobs

    @property
    def count(self) -> int:
        return len(self.totals)

    @property
    def clustered(self) -> Cluster:
        """The covariance that allows for any correlation within a unit."""
        return Cluster((Term.of([self.unit]),))

    @cached_property
    def periods(self) -> Integers:
        """Each unit's number of observations."""
        return self.sample.sizes(self.units)

    @property
    def precisions(self) -> Floats:
        """Of each unit's mean error, whose variance is σₑ² over this."""
        return self.totals if self.rows.weighting.gives_precisions else self.periods.astype(np.float64)

    @cached_property
    def between(self) -> TriangularSystem:
        """Of the means, each with its unit's weight."""
        return replace(self.within, factor=self.factor_of_means(1.0))

    @property
    def have_means(self) -> Mask:
        """The columns whose means are more than rounding. Those of a centred trend are not."""
        return norms(self.between.factor) > self.within.noise

    @cached_property
    def pooled(self) -> TriangularSystem:
        return self.joined(self.between.factor)

    def factor_of_means(self, kept: Floats | float) -> Floats:
        """Of the rows √Wᵢ (1 − θᵢ) x̄ᵢ, where `kept` is 1 − θ."""
        return triangle(np.multiply(self.means, (np.sqrt(self.totals) * kept)[:, None], order="F"), overwrite=True)

    def joined(self, of_means: Floats) -> TriangularSystem:
        """The system of the within part together with some part of the means."""
        return replace(self.within, factor=triangle(np.vstack([self.within.factor, of_means])))

    def leverage(self, system: TriangularSystem) -> Floats:
        """Wᵢ x̄ᵢ'(X'WX)⁻¹x̄ᵢ, for the regressors X of a system that has no collinear columns."""
        basis = inverse(triangle(system.factor[:, system.regressors]))
        on_columns = np.zeros((system.width, len(basis)))
        on_columns[system.columns[system.regressors]] = basis
        coordinates = (self.means @ on_columns).T
        return self.totals * dots(coordinates, coordinates)

    def combined(self, steps: Sequence[Floats], instruments: int, endogenous: int) -> "Decomposition":
        """Of the columns M W₁ W₂ ..., which are rounded only once they are made. It takes a pass."""

        def combine(block: Block) -> Block:
            return block.holding(combined_rows(block.less_offset(), steps, self.within.sizes))

        return decompose(self.rows.map(combine, steps[-1].shape[1]), self.unit, instruments, endogenous)

    def with_means_of(self, columns: Integers) -> "Decomposition":
        """With the means of some columns as further exogenous ones, the last of that kind."""
        within, codes = self.within, self.units.codes
        at, added, width = within.exogenous, self.means[:, columns], within.width + len(columns)
        order = np.insert(np.arange(within.width), at, columns)
        factor = within.factor[:, order]
        factor[:, at : at + len(columns)] = 0

        def widened(block: Block) -> Block:
            matrix = block.less_offset()
            return block.holding(np.vstack([matrix[:at], added[codes[block.positions]].T, matrix[at:]]))

        counts = at + len(columns), within.instruments, within.endogenous
        wider = TriangularSystem(
            triangle(factor), *counts, np.arange(width), width, within.sizes[order], within.slack[order]
        )
        return replace(self, rows=self.rows.map(widened, width), means=self.means[:, order], within=wider)


def decompose(rows: Rows[Block], unit: Variable, instruments: int, endogenous: int) -> Decomposition:
    """The within part is the reduction of a fixed-effects fit, and the effects on each column are its means."""
    reduction = reduce_rows(rows, (Term.of([unit]),), instruments, endogenous)
    effects = reduction.effects
    assert effects is not None
    return Decomposition(rows, unit, effects.groups[0], effects.dummies.totals[0], effects.fitted[0], reduction.system)


def sum_of_squares(system: TriangularSystem, combination: Floats) -> float:
    """Of a combination of all the columns of one part. 0 if it is only rounding."""
    length = float(np.linalg.norm(system.factor @ combination))
    return 0.0 if system.is_zero(combination, length) else length**2
