"""The linear estimators on a reduced system: OLS and 2SLS, LIML and Fuller, and efficient GMM."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.errors import DataError
from betahat.estimation.reduction import Reduction
from betahat.inference.coefficients import NEGLIGIBLE, Meat
from betahat.models.linear.scores import LinearScores
from betahat.numerics import kclass, refinement
from betahat.numerics.arrays import Floats
from betahat.numerics.kclass import Solution
from betahat.numerics.system import TriangularSystem
from betahat.numerics.triangular import solve


class Solved(NamedTuple):
    solution: Solution
    kappa: float | None  # of a k-class estimator with instruments


class MomentConditions(NamedTuple):
    """Z'e in an orthonormal basis of the instruments: first the k directions that 2SLS sets to 0, then the surplus."""

    meat: Meat  # the covariance of them all
    surplus: Floats


class StartingFit(NamedTuple):
    """OLS or 2SLS, on columns that cost it no digits: the system's own, or else well-conditioned combinations."""

    reduction: Reduction
    system: TriangularSystem
    solution: Solution  # a perfect fit has an RSS of exactly 0
    restore: Callable[[Solution], Solution]  # any solution on these columns, as one on the system's own


class LinearSolver(ABC):
    is_two_stage: ClassVar[bool] = False  # least squares on the instrumented regressors, as OLS and 2SLS are
    is_limited_information: ClassVar[bool] = False  # a k-class estimator whose κ comes from the data

    def solve(self, reduction: Reduction, system: TriangularSystem, covariance: Covariance) -> Solved:
        start = starting_fit(reduction, system)
        solution, kappa = self.improve(start, covariance) if start.solution.rss else _unchanged(start)
        return Solved(start.restore(solution), kappa)

    @abstractmethod
    def improve(self, start: StartingFit, covariance: Covariance) -> Solved:
        """The estimator's own step, from a fit that is not perfect."""

    def notes(self, covariance: Covariance) -> list[str]:
        return []


class TwoStageSolver(LinearSolver):
    """b = (X'P X)⁻¹ X'P y, for the projection P on the instruments. Without any, it is OLS."""

    is_two_stage = True

    def improve(self, start: StartingFit, covariance: Covariance) -> Solved:
        return _unchanged(start)


@dataclass(frozen=True)
class LimitedInformationSolver(LinearSolver):
    """The k-class at κ = λ − c/(n − L), for LIML's root λ and Fuller's (1977) constant c. L counts all instruments."""

    name: str
    constant: float

    is_limited_information = True

    def improve(self, start: StartingFit, covariance: Covariance) -> Solved:
        reduction, system, two_stage, _ = start
        df = reduction.nobs - reduction.absorbed - system.projected
        kappa = kclass.liml_kappa(system) - self.constant / max(1, df)
        if not np.isfinite(kappa) or not df:
            raise DataError(f"{self.name} is undefined, because the instruments fit every variable exactly. Use 2SLS.")
        return Solved(two_stage if kappa == 1 else kclass.k_class(system, kappa), kappa)


class GMMSolver(LinearSolver):
    """b = (X'Z S⁻¹ Z'X)⁻¹ X'Z S⁻¹ Z'y, for the covariance S of the moments at the 2SLS fit (Hansen, 1982)."""

    def improve(self, start: StartingFit, covariance: Covariance) -> Solved:
        reduction, system, two_stage, _ = start
        if not covariance.is_robust or system.projected == (k := len(two_stage.params)):
            return Solved(two_stage, None)
        meat = moment_conditions(reduction, system, two_stage, covariance).meat
        if meat.undefined:
            raise DataError(f"GMM has no weights, because {meat.undefined}. Use fewer instruments.")
        root = np.asarray(meat.root)
        # S₁₂ S₂₂⁻¹, as the regression of one part of the root on the other, which spares squaring it.
        spillover, _, _, spreads = np.linalg.lstsq(root[k:].T, root[:k].T, rcond=None)
        if spreads[-1] < NEGLIGIBLE**0.5 * meat.typical or meat.df < system.instruments:
            raise DataError(f"GMM cannot weight so many instruments, because {meat.shortage}. Use fewer, or 2SLS.")
        return Solved(kclass.gmm(system, spillover.T), None)

    def notes(self, covariance: Covariance) -> list[str]:
        if covariance.is_robust:
            return []
        return ["With classical errors, efficient GMM is 2SLS. For robust weights, give a vcov such as HC1."]


def _unchanged(start: StartingFit) -> Solved:
    return Solved(start.solution, 1.0 if start.system.instruments else None)


def starting_fit(reduction: Reduction, system: TriangularSystem) -> StartingFit:
    solution = kclass.k_class(system)
    step = StartingFit(reduction, system, solution, lambda own: own)
    if reduction.needs_refining(system, solution):
        change = refinement.recentring(system, solution)
        exact = reduction.combined_exactly(system, change, system.instruments, system.endogenous)
        step = StartingFit(
            exact, exact.system, kclass.k_class(exact.system), partial(refinement.restored, system, change)
        )
    is_saturated = reduction.nobs == reduction.absorbed + len(solution.params)
    if is_saturated or system.is_zero(solution.residual, step.solution.rss**0.5):
        return step._replace(solution=replace(step.solution, rss=0.0))
    return step


def least_squares(reduction: Reduction, system: TriangularSystem) -> Solution:
    """OLS, or 2SLS where the system has instruments. A perfect fit has an RSS of exactly 0."""
    step = starting_fit(reduction, system)
    return step.restore(step.solution)


def moment_conditions(
    reduction: Reduction, system: TriangularSystem, solution: Solution, covariance: Covariance
) -> MomentConditions:
    """At the residuals of a 2SLS `solution`."""
    p, directions = system.projected, kclass.moment_directions(system)
    basis = solve(system.factor[:p, :p], directions)
    surplus = directions[:, len(solution.params) :].T @ system.factor[:p, -1]
    scores = LinearScores(reduction, system, basis, solution.residual[:, None], solution.rss)
    return MomentConditions(covariance.plain().meat(scores), surplus)
