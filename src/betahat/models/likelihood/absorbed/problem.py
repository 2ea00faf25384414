"""A likelihood of one index with absorbed fixed effects: η = Xb + Da + offset.

With g = ℓ′ and H = diag(−ℓ″), Newton's step is a weighted regression, so the effects are partialled out as they are
in least squares. For A = (D'HD)⁻D'HX and X̃ = X − DA, the information on b is X̃'HX̃ and its gradient is X̃'g. When b
takes the step s, a takes (D'HD)⁻D'g − As.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from betahat.design.effects import Effects
from betahat.design.rows import Matrix, Rows
from betahat.errors import DataError
from betahat.models.likelihood.absorbed.held import Held
from betahat.models.likelihood.absorbed.sweeps import swept
from betahat.models.likelihood.problem import Problem, mean_offset
from betahat.models.likelihood.scores import LikelihoodScores
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.newton import Ascent, Evaluation, Evaluator, Nuisance

_SAME_POINT = 1e-8  # in every coordinate's unit. Newton's last step is shorter, so its weights serve the covariance


@dataclass(frozen=True, eq=False)
class AbsorbedProblem(Problem):
    _latest: list[tuple[Floats, Effects]] = field(default_factory=list, init=False)

    @cached_property
    def held(self) -> Held:
        effects = self.regressors.reduction.effects
        assert effects is not None
        return Held.of(self.rows.whole("absorbing fixed effects"), effects, self.indexer, len(self.places))

    @cached_property
    def units(self) -> Floats:
        return np.append(self.regressors.units, np.ones(sum(self.held.effects.dummies.counts)))

    def start(self, params: Floats | None = None) -> Floats:
        point = np.zeros(len(self.units))
        levels = self.held.effects.dummies.sets[0].levels
        self.held.by_level(point)[0][:levels] = self.likelihood.start().intercepts[0] - mean_offset(self.rows)
        return swept(self.held, point, self.units)

    def trial(self) -> Evaluator | None:
        return None

    def evaluator(self) -> Evaluator:
        return self._evaluate

    @np.errstate(all="ignore")
    def _evaluate(self, point: Floats) -> Evaluation:
        held, k = self.held, len(self.places)
        found, impossible = held.by_row(partial(held.index, point)), Evaluation(np.nan, np.zeros(k), np.eye(k))
        if not np.isfinite(found.value + found.slope.sum() + (total := found.curvature.sum())):
            return impossible
        dummies, sums = held.effects.dummies.reweighted(found.curvature), held.level_sums(found)
        try:
            fitted, _ = dummies.solve(sums, np.sqrt(total) / self.units[: k + 1])
        except DataError:  # the weights are too extreme, as they become under separation
            return impossible
        effects = replace(held.effects, dummies=dummies, fitted=tuple(own[:, :k].copy() for own in fitted))
        self._latest[:] = [(point, effects)]
        solved, gradients = np.concatenate(fitted), np.concatenate([own[:, k] for own in sums])
        nuisance = Nuisance(solved[:, k], solved[:, :k], float(gradients @ solved[:, k]))
        return held.in_slopes(found, effects)._replace(nuisance=nuisance)

    def _weighted_effects(self, point: Floats) -> Effects:
        """A, and the dummies under the weights H."""
        for latest, effects in self._latest:
            if (np.abs(point - latest) <= _SAME_POINT * (self.units + np.abs(point))).all():
                return effects
        self._evaluate(point)
        return self._latest[0][1]

    def scores(self, point: Floats, root: Floats) -> LikelihoodScores:
        return self.scores_at(partial(self.held.index, point), self._weighted_effects(point), root)

    def scores_at(
        self, index_of: Callable[[Positions], Floats], effects: Effects | None, root: Floats
    ) -> LikelihoodScores:
        matrix = Matrix(self.rows.design, self.held.matrix.sample, partial(self.held.block, index_of, effects))
        blocks, origin = Rows(self.rows.source, matrix.design, matrix), np.zeros(len(root))
        return LikelihoodScores(self.likelihood, blocks, self.nobs, self.mean_weight, origin, root, effects)

    def with_effects(self, ascent: Ascent) -> tuple["AbsorbedProblem", Ascent]:
        """A search that has failed, as one that estimates the effects."""
        return self, ascent
