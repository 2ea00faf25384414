"""The covariance of the estimates, from scores that are summed by unit or by any clusters of whole units."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.covariance.cluster import Cluster
from betahat.covariance.conley import Conley
from betahat.covariance.contract import Covariance
from betahat.covariance.hc import HC
from betahat.covariance.scores import Factored, ScoreBlock, Scores
from betahat.design.blocks import Block
from betahat.design.rows import Matrix, Rows
from betahat.errors import DataError
from betahat.inference.coefficients import Meat
from betahat.language.terms import Term
from betahat.models.panel.dynamic.bias import Benchmark, BiasGuard
from betahat.models.panel.dynamic.gmm import Steps
from betahat.models.panel.dynamic.grid import PeriodGrid
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.triangular import thin_qr, triangle


@dataclass(frozen=True, eq=False)
class _UnitScoreBlock(ScoreBlock):
    parts: Factored

    def scores(self) -> Floats:
        return self.parts.basis * self.parts.residuals

    def factored(self) -> Factored:
        return self.parts


class DynamicScores(Scores):
    """The error of the estimates is B Z'u. With Z B' = QT, the scores are the rows of Q times u, and T' is the bread.

    Only their sums over whole units mean anything, since u holds the unit's effect.
    """

    def __init__(self, steps: Steps, levels: Rows[Block], count: int) -> None:
        """For the last `count` of the free parameters."""
        self.steps, self.levels, self.nobs = steps, levels, len(steps.first_residuals)
        response = steps.response[len(steps.response) - count :]
        basis, upper = thin_qr(steps.moments.instruments.times(response).T)
        self.basis, self.bread = basis.T, upper.T

    def _block(self, positions: Positions) -> ScoreBlock:
        parts = Factored(self.basis[:, positions], self.steps.first_residuals[None, positions])
        return _UnitScoreBlock(self.steps.moments.columns.grid.sample, positions, None, parts)

    @property
    def rows(self) -> Rows[ScoreBlock]:
        design, sample = self.levels.design, self.steps.moments.columns.grid.sample
        return Rows(self.levels.source, design, Matrix(design, sample, self._block))

    @property
    def width(self) -> int:
        return len(self.basis)

    @cached_property
    def typical(self) -> float:
        """A median, so that a few very large units do not make the others' variance pass for rounding."""
        changes = np.abs(self.steps.moments.columns.grid.differenced(self.steps.first_residuals))
        return float(np.median(changes[changes > 0]))

    @property
    def df(self) -> float:
        return math.inf

    @property
    def lines(self) -> int:
        return 1

    def classical_root(self) -> Floats | float:
        """σ after one step. After two, the root of (X'Z S⁻¹Z'X)⁻¹ = A₂ S A₂', in the basis of the scores."""
        if not self.steps.is_reweighted:
            return self.steps.sigma
        _, response, factor, _ = self.steps.second
        return np.asarray(np.linalg.solve(self.bread, response[len(response) - self.width :] @ factor.T))

    def benchmark(self) -> Benchmark | None:
        if (fewer := self.steps.with_fewer) is None:
            return None
        own = slice(len(fewer.response) - self.width, None)
        bias, floor = (self.steps.last.params - fewer.last.params)[own], np.zeros((self.width, 1))
        if fewer.moments.columns.is_system:
            floor = triangle((fewer.response[own] @ fewer.first_sums).T).T
        return Benchmark(*(np.asarray(np.linalg.solve(self.bread, part)) for part in (bias, floor)))

    @property
    def obstacle(self) -> str:
        return "the regressors fit the differences exactly" if self.steps.is_exact else super().obstacle


@dataclass(frozen=True)
class ByUnit(Cluster):
    """What robust means here: clusters of one unit, with no factor for their number, and z and χ² tests."""

    def __str__(self) -> str:
        return "robust"

    def summed(self, scores: Scores) -> Meat:
        meat, label = super().summed(scores), f"robust to heteroskedasticity and to correlation within {self.ways[0]}"
        return replace(meat, root=meat.root / math.sqrt(meat.correction), correction=1.0, df=scores.df, label=label)


def suited(asked: Covariance, unit: Term, grid: PeriodGrid, *, has_model_variance: bool) -> Covariance:
    """What a covariance means in a dynamic panel. One that would part a unit's rows is refused."""
    if isinstance(asked, HC) and asked.kind <= 1:
        return ByUnit((unit,))
    if not asked.is_robust:
        if has_model_variance:
            return asked
        raise DataError(
            "One step on the system has no classical covariance, because the errors in levels share their unit's "
            "effect. Leave out vcov, for the robust one."
        )
    ways = (
        [] if asked.uses_time or isinstance(asked, Conley) else [grid.sample.groups(way).codes for way in asked.groups]
    )
    if len(ways) != 1 or not grid.is_constant_in_units(ways[0]):
        raise DataError(
            f"{asked} has no meaning in a dynamic panel, whose moments are sums over each {unit}. The default already "
            f"allows for any correlation within those. Use it, or one set of clusters that hold whole units."
        )
    return asked


def meat_of(covariance: Covariance, scores: DynamicScores) -> Meat:
    meat = covariance.meat(scores)
    if covariance.is_robust and not meat.undefined:
        (way,), sample = covariance.groups, scores.steps.moments.columns.grid.sample
        meat = replace(meat, safeguards=BiasGuard(meat, scores.benchmark, str(way), len(sample.groups(way).levels)))
    if not scores.steps.is_reweighted:
        return meat
    if covariance.is_robust:
        return replace(meat, label=f"{meat.label}, with Windmeijer's correction")
    caution = (
        "Classical errors after two steps take the weights as known, which makes them far too small in most panels. "
        "Leave out vcov, for Windmeijer's correction."
    )
    return replace(meat, label="classical, without Windmeijer's correction", notes=(caution,))
