"""Least squares on equations that share their regressors: what every later analysis of a VAR or a VECM starts from.

A row block is [X, Y]. With its factor [[R, C], [0, U]], the coefficients are B = R⁻¹C and the residuals have E'E = U'U.
The covariance of B's columns, one after the other, is Σ ⊗ (X'X)⁻¹, with Σ = E'E/(n − k) (Lütkepohl, 2005, section 3.2).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.design.axis import TimeAxis, axis_of
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.estimation.fitted import FittedModel
from betahat.estimation.reduction import Reduction
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.names import Names
from betahat.language.nodes import is_call, walk
from betahat.models.timeseries.var.dynamics import cholesky_of, inverse_roots
from betahat.models.timeseries.var.history import SeriesHistory
from betahat.models.timeseries.var.joint import JointEquations, UnbiasedStep
from betahat.models.timeseries.var.names import series_names
from betahat.models.timeseries.var.order import OrdersTried, loglik_of
from betahat.numerics.arrays import Complexes, Floats, Integers, Mask
from betahat.numerics.triangular import inverse, norms, solve, triangle

_FAR_FROM_UNIT = {False: 20.7, True: 29.5}  # without a trend and with one (Fuller, 1976, table 8.5.1)
_ROUNDING = 1e-6  # in a hypothesis's weight, relative to the largest
_LASTING = 0.5  # a unit root gives the sum of the lags' matrices an eigenvalue of 1, seldom estimated below this


@dataclass(frozen=True, eq=False)
class SolvedVAR(FittedModel):
    history: SeriesHistory
    order: int  # the lags of the series themselves
    choice: OrdersTried | None
    reduction: Reduction
    drops_terms: bool  # because some of the formula's own are collinear

    def with_covariance(self, covariance: Covariance) -> Self:
        return replace(self, plan=self.plan.with_covariance(covariance)).worked_out()

    def worked_out(self) -> Self:
        """So that a covariance or a restriction that cannot be had is an error now, and not at first use."""
        _ = self.estimates
        return self

    @property
    def rows(self) -> Rows[Block]:
        return self.reduction.raw

    @property
    def nobs(self) -> int:
        return self.reduction.nobs

    @cached_property
    def axis(self) -> TimeAxis:
        return axis_of(self.rows.whole("dates").sample)

    @property
    def count(self) -> int:
        """Of the series."""
        return self.history.count

    @property
    def labels(self) -> list[str]:
        return [own.label for own in self.formula.series]

    @cached_property
    def names(self) -> Names:
        return series_names(self.layout, self.formula.series, self.vocabulary)

    @property
    def free_coefficients(self) -> int:
        return self.count * (len(self.kept) - self.count) - (len(self.restriction.imposed.r) if self.restriction else 0)

    @property
    def parameters(self) -> int:
        return self.free_coefficients

    @property
    def df_resid(self) -> int:
        """Of one equation, or under restrictions of the average one."""
        return self.nobs - math.ceil(self.free_coefficients / self.count)

    # As a system, which takes longer and so is made only when needed

    @cached_property
    def step(self) -> UnbiasedStep:
        return UnbiasedStep.of(self.plan, self.reduction)

    @cached_property
    def joint(self) -> JointEquations:
        return JointEquations.under(self.plan, self.step, self.restriction)

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        return next(iter(self.step.fits.values())).estimation_notes if self.drops_terms else ()

    # The estimates

    @cached_property
    def kept(self) -> Integers:
        """The columns of a row block, less any that are collinear."""
        columns = np.arange(self.layout.width)
        if not self.drops_terms:
            return columns
        return np.append(next(iter(self.step.fits.values())).system.columns[:-1], columns[-self.count :])

    @cached_property
    def factor(self) -> Floats:
        """Of the columns that are kept."""
        whole = self.reduction.system.factor
        return triangle(whole[:, self.kept]) if self.drops_terms else whole

    @property
    def _is_plain(self) -> bool:
        """Then the bread is P ⊗ R⁻¹, for the impact P."""
        return not (self.restriction or self.covariance.is_robust or self.drops_terms)

    @cached_property
    def estimates(self) -> Coefficients:
        """With their conventional tests."""
        if not self._is_plain:
            return self.joint.coefficients
        factor, k = self.factor, len(self.factor) - self.count
        params = solve(factor[:k, :k], factor[:k, k:]).T.ravel()
        bread = (self.impact[:, None, :, None] * inverse(factor[:k, :k])[:, None]).reshape(len(params), -1)
        return Coefficients(params, bread, Meat(1.0, 1.0, self.df_resid, str(self.covariance)))

    @cached_property
    def to_weights(self) -> Floats:
        """Takes the contrasts of a hypothesis back to its weights on the coefficients, if none is restricted."""
        if self._is_plain:
            return np.asarray(np.kron(inverse(self.impact.T).T, self.factor[: -self.count, : -self.count]))
        bread, kept = self.estimates.bread, ~self.estimates.dropped
        weights, spreads = np.zeros(bread.T.shape), norms(bread[kept].T)
        weights[:, kept] = np.linalg.inv(bread[kept] / spreads[:, None]) / spreads
        return weights

    @cached_property
    def spreads(self) -> Floats:
        """The coefficients' classical standard errors."""
        return norms(self.estimates.bread.T)

    def involved(self, weights: Floats) -> Mask:
        """The coefficients that a hypothesis with these rows of weights is about."""
        sizes = np.abs(weights) * self.spreads
        return np.asarray((sizes > _ROUNDING * sizes.max(axis=1, keepdims=True)).any(axis=0))

    @cached_property
    def deterministic(self) -> Mask:
        """The coefficients of the intercept and any trend."""
        columns = self.layout.columns[: len(self.matrix)]
        return np.tile([all(is_call(own.node, "trend") for own, _ in column.parts) for column in columns], self.count)

    @cached_property
    def matrix(self) -> Floats:
        """B, with 0 for a coefficient that is dropped."""
        return self.estimates.known.reshape(self.count, -1).T

    @property
    def dynamic(self) -> Floats:
        """B less the rows of the formula's own terms."""
        return self.matrix[self.history.exogenous :]

    @cached_property
    def residual_weights(self) -> Floats:
        """On the columns of a row block, with a row for each equation."""
        return np.hstack([-self.matrix.T, np.eye(self.count)])

    @cached_property
    def residual_factor(self) -> Floats:
        if self.restriction:
            return triangle(self.reduction.system.factor @ self.residual_weights.T)
        return self.factor[-self.count :, -self.count :]

    @cached_property
    def impact(self) -> Floats:
        """The lower triangular P with PP' = Σ."""
        return cholesky_of(self.residual_factor) / math.sqrt(self.df_resid)

    @property
    def shock_scale(self) -> float:
        """Under weights, Σ is that of a row of weight 1, and shocks are those of a row of the mean weight."""
        return math.sqrt(self.nobs / self.reduction.total_weight)

    @cached_property
    def rsquareds(self) -> Floats:
        """Of each equation: 1 − RSS/TSS, about the mean if the terms hold a constant."""
        totals = self.reduction.system.factor[int(self.formula.has_intercept) :, -self.count :]
        return np.asarray(1 - np.square(norms(self.residual_factor) / norms(totals)))

    @cached_property
    def loglik(self) -> float:
        return loglik_of(self.residual_factor, self.nobs) + self.count * self.rows.total_log_precision() / 2

    # In terms of the series' own lags

    @property
    def first_p(self) -> int:
        """The p that stands for one lag of the series themselves."""
        return 1

    @property
    def selection(self) -> Floats | None:
        """The added regressors and the left sides, as weights on the lags and the series. None if they are those."""
        return None

    @cached_property
    def lags(self) -> Floats:
        """As `dynamics` takes them."""
        return in_lags(self.dynamic, self.selection)

    @cached_property
    def inverse_roots(self) -> Complexes:
        return inverse_roots(self.lags)

    @property
    def has_trend(self) -> bool:
        return any(is_call(node, "trend") for own in self.formula.variables for node in walk(own.node))

    @cached_property
    def is_persistent(self) -> bool:
        """Whether the largest root may be 1: n(|λ| − 1) is above the 1% point of Dickey and Fuller's distribution.

        With many lags even white noise has estimated roots near the circle, but its lags add up to little.
        """
        if self.nobs * (1 - abs(self.inverse_roots[0])) >= _FAR_FROM_UNIT[self.has_trend]:
            return False
        total = self.lags.reshape(self.count, self.order, self.count).sum(axis=1)
        return bool(abs(self.inverse_roots[0]) >= 1 or np.linalg.eigvals(total).real.max() > _LASTING)

    @cached_property
    def moments(self) -> Integers:
        """Each row's column in the history."""
        return self.history.moments_with(self.order)


def in_lags(dynamic: Floats, selection: Floats | None) -> Floats:
    """A residual is the same combination of the lags and the series, however the regressors are written."""
    if selection is None:
        return dynamic
    count = dynamic.shape[-1]
    return selection[..., :-count, :-count] @ dynamic - selection[..., :-count, -count:]
