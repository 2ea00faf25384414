"""The equations as a system like any other, for restrictions, robust covariances and each equation's own fit."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.design.joint import JointColumns
from betahat.errors import DataError
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.estimation.restriction import Restriction
from betahat.models.systems import gls
from betahat.models.systems.first_step import FirstStep, first_step
from betahat.models.systems.fit import SystemFit
from betahat.models.systems.scores import SystemScores
from betahat.models.systems.sigma import sigma_root


@dataclass(frozen=True, eq=False)
class UnbiasedStep(FirstStep):
    """Σ is over n − k, where k is the number of free coefficients in the average equation."""

    imposed: int = 0

    @classmethod
    def of(cls, plan: Plan, reduction: Reduction) -> Self:
        step = first_step(plan, JointColumns(reduction.raw.design), reduction)
        return cls(step.reduction, step.fits, step.selections)

    @property
    def divisor(self) -> int:
        return self.reduction.nobs - math.ceil((len(self.owners) - self.imposed) / len(self.fits))


class _ScoresWithDegrees(SystemScores):
    @property
    def df(self) -> float:
        return self.df_resid


def _likeliest(step: FirstStep, restriction: Restriction | None) -> gls.SystemSolution:
    """Under restrictions the likelihood may have several tops, so it is also climbed from the unrestricted Σ."""
    found = [gls.iterated(step, restriction)]
    with suppress(DataError):
        found.append(gls.iterated(step, restriction, sigma_root(step, step.residuals)))
    return min(found, key=lambda own: np.linalg.slogdet(own.sigma_root)[1])


class JointEquations(SystemFit):
    @classmethod
    def under(cls, plan: Plan, step: UnbiasedStep, restriction: Restriction | None) -> Self:
        """With the same regressors, GLS is least squares on each equation. Restricted, it is iterated to the ML."""
        solver = _likeliest if restriction else gls.feasible
        step = replace(step, imposed=len(restriction.imposed.r)) if restriction else step
        solution = solver(step, restriction)
        meat = plan.model.covariance.meat(_ScoresWithDegrees(step, solution))
        return cls(plan, restriction, step, solver, solution, meat)

    def with_covariance(self, covariance: Covariance) -> Self:
        meat = covariance.meat(_ScoresWithDegrees(self.step, self.solution))
        return replace(self, plan=self.plan.with_covariance(covariance), meat=meat)
