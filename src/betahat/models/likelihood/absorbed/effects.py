"""The estimated fixed effects of a likelihood, taken from working coordinates back to the columns as written."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.design.effects import Effects
from betahat.estimation.absorbed_index import AbsorbedIndex
from betahat.models.likelihood.absorbed.problem import AbsorbedProblem
from betahat.models.likelihood.maximum import Maximum
from betahat.numerics.arrays import Floats
from betahat.numerics.effect_rows import EffectRows


@dataclass(frozen=True, eq=False)
class EstimatedEffects:
    """The working columns are (X − DA₀)T, for the unweighted effects A₀ on X and the problem's `to_params` T."""

    fit: Maximum
    problem: AbsorbedProblem
    weighted: Effects  # on the working columns

    @classmethod
    def of(cls, fit: Maximum) -> "EstimatedEffects | None":
        if fit.effects is None or not isinstance(fit.problem, AbsorbedProblem):
            return None
        return cls(fit, fit.problem, fit.effects)

    def index(self) -> AbsorbedIndex:
        columns = np.array(self.problem.regressors.written, dtype=np.intp)
        return AbsorbedIndex("the index", self.fit.coefficients.known, columns, self, self.shares)

    @cached_property
    def by_level(self) -> list[Floats]:
        problem, optimum = self.problem, self.fit.optimum
        pairs = zip(problem.held.by_level(optimum.point), problem.held.effects.fitted, strict=True)
        return [own - unweighted[:, problem.regressors.kept] @ optimum.params for own, unweighted in pairs]

    @cached_property
    def on_columns(self) -> list[Floats]:
        """A dropped column has those of the combination of kept ones that it equals."""
        problem, regressors = self.problem, self.problem.regressors
        as_kept = np.eye(problem.layout.width)[regressors.kept]
        for j, alias in regressors.identified.aliases.items():
            as_kept[:, j] = -alias[regressors.kept]
        as_working = np.linalg.solve(problem.to_params, as_kept)
        pairs = zip(problem.held.effects.fitted, self.weighted.fitted, strict=True)
        return [unweighted + own @ as_working for unweighted, own in pairs]

    @cached_property
    def shares(self) -> list[Floats]:
        """Each level's share of the sample: the mean of its column of D."""
        weights = (dummies := self.problem.held.effects.dummies).row_weights()
        return dummies.sums(weights / weights.sum())

    @cached_property
    def average(self) -> tuple[float, Floats]:
        effect, columns = (sum(map(np.dot, self.shares, own)) for own in (self.by_level, self.on_columns))
        return float(effect), np.asarray(columns)

    def normalised(self) -> list[Floats]:
        """As least squares has them, with the constant in the largest set."""
        dummies = self.problem.held.effects.dummies
        total = sum(map(EffectRows.take, dummies.sets, self.by_level)) * dummies.row_weights()
        return [own[:, 0] for own in dummies.solve([own[:, None] for own in dummies.sums(total)])[0]]
