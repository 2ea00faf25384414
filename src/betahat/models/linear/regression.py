"""A solved linear equation: what every later analysis of one starts from."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.design.rows import Rows
from betahat.design.whitening import Whitened
from betahat.estimation.collinearity import Identified, idle_references
from betahat.estimation.fitted import FittedModel, names_of
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.estimation.restriction import Restriction
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.estimability import Alias
from betahat.inference.names import Names
from betahat.models.linear.scores import LinearScores
from betahat.models.linear.solving import LinearSolver
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.kclass import Solution
from betahat.numerics.system import TriangularSystem


@dataclass(frozen=True, eq=False)
class Regression(FittedModel):
    reduction: Reduction
    identified: Identified
    solver: LinearSolver
    system: TriangularSystem  # the one that is solved: the identified one, with any restrictions substituted in
    solution: Solution
    kappa: float | None
    meat: Meat

    scores_type: ClassVar[type[LinearScores]] = LinearScores

    @classmethod
    def solving(
        cls,
        plan: Plan,
        reduction: Reduction,
        identified: Identified,
        solver: LinearSolver,
        restriction: Restriction | None = None,
    ) -> Self:
        system = _substituted(identified.system, restriction) if restriction else identified.system
        covariance = plan.model.covariance
        solution, kappa = solver.solve(reduction, system, covariance)
        meat = covariance.meat(cls.scores_type.of(reduction, system, solution))
        return cls(plan, restriction, reduction, identified, solver, system, solution, kappa, meat)

    def with_covariance(self, covariance: Covariance) -> Self:
        plan = self.plan.with_covariance(covariance)
        return self.solving(plan, self.reduction, self.identified, self.solver, self.restriction)

    @property
    def untransformed(self) -> Rows[Block]:
        """The sample. Its rows are those that were reduced, unless the estimator first transforms them."""
        return self.reduction.raw

    @property
    def for_weak_instruments(self) -> Self:
        """The fit under a covariance that stays valid however weak they are."""
        return self

    @cached_property
    def rows(self) -> Rows[Block]:
        raw = self.untransformed
        return raw if self.outcome == self.system.width - 1 else raw.map(partial(_with_outcome, self.outcome))

    @property
    def whitened(self) -> Rows[Whitened]:
        return self.reduction.rows

    @property
    def nobs(self) -> int:
        return self.reduction.nobs

    @property
    def effects(self) -> Effects | None:
        return self.reduction.effects

    @property
    def is_iv(self) -> bool:
        return self.identified.system.instruments > 0

    @property
    def is_two_stage(self) -> bool:
        return self.solver.is_two_stage

    @property
    def has_constant(self) -> bool:
        """Whether it has an intercept, or fixed effects that stand for one."""
        return self.formula.has_intercept or bool(self.formula.effects)

    @property
    def is_weighted(self) -> bool:
        return self.sample_needs.weights is not None

    @property
    def absorbed(self) -> int:
        """The degrees of freedom that fixed effects take."""
        return self.reduction.absorbed

    @property
    def parameters(self) -> int:
        return len(self.solution.params) + self.reduction.absorbed

    @property
    def rss(self) -> float:
        """Exactly 0 for a perfect fit."""
        return self.solution.rss

    @property
    def sigma(self) -> float:
        """√(RSS/(n − k))."""
        return float(np.sqrt(self.rss / self.df_resid)) if self.df_resid > 0 else np.nan

    @property
    def written(self) -> tuple[int, ...]:
        """Each coefficient's column in a row block."""
        return self.layout.written

    @property
    def outcome(self) -> int:
        """The outcome's column in a row block. That of a first stage is an endogenous regressor's."""
        return int(self.identified.system.origin[-1])

    @cached_property
    def places(self) -> Integers:
        """For each kept regressor, in the system's order, its place among the coefficients."""
        system, place = self.identified.system, {column: j for j, column in enumerate(self.written)}
        return np.array([place[column] for column in system.origin[system.regressors].tolist()], dtype=np.intp)

    @cached_property
    def names(self) -> Names:
        return names_of(self.layout, self.written, (), self.vocabulary)

    @property
    def bread(self) -> Floats:
        """Of the solved system. For LIML and Fuller the classical covariance is not the robust one's special case."""
        return self.solution.bread if self.covariance.is_robust else self.solution.classical

    @cached_property
    def coefficients(self) -> Coefficients:
        params, bread, restriction, count = self.solution.params, self.bread, self.restriction, len(self.written)
        if restriction:
            params, bread = restriction.origin + restriction.free @ params, restriction.free @ bread
        imposed = restriction.imposed if restriction else None
        if self.places.tolist() == list(range(count)):
            return Coefficients(params, bread, self.meat, imposed)
        return Coefficients.scattered(params, bread, self.places, count, self.meat, imposed, self._aliases())

    def _aliases(self) -> tuple[Alias, ...]:
        columns, written = self.rows.design.layout.columns, list(self.written)
        dropped = self.identified.aliases.items()
        return tuple(Alias(columns[j].name, direction[written]) for j, direction in dropped if j in written)

    @property
    def scores(self) -> LinearScores:
        return self.scores_type.of(self.reduction, self.system, self.solution)

    @cached_property
    def residual_weights(self) -> Floats:
        """The residual, as weights on the columns of a row block."""
        return self.system.lift(self.solution.residual)

    def row_names(self, index: pd.Index) -> pd.Index:
        """What plots call the rows of the sample, which have this index in the caller's table."""
        return index

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        idle = idle_references(self.layout, self.identified)
        return (
            *(self.effects.notes if self.effects else ()),
            *self.identified.notes,
            *idle,
            *self.solver.notes(self.covariance),
        )


def _with_outcome(column: int, block: Block) -> Block:
    block.matrix[-1] = block.matrix[column]
    return block.holding(block.matrix)


def _substituted(system: TriangularSystem, restriction: Restriction) -> TriangularSystem:
    """The regression of y − X b₀ on X N, for the coefficients b = b₀ + N θ that obey the restrictions.

    Any estimator and covariance serve it unchanged. b₀ is the restriction's `origin`, and N its `free` directions.
    """
    columns = np.eye(len(system.factor))
    regressors = columns[:, system.regressors]
    substituted = np.column_stack([regressors @ restriction.free, columns[:, -1] - regressors @ restriction.origin])
    if not system.instruments:
        return system.combine(substituted)
    instruments = columns[:, : system.projected]
    return system.combine(np.hstack([instruments, substituted]), system.projected, restriction.free.shape[1])
