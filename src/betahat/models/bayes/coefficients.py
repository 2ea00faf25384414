"""Coefficients, or linear functions of them, that have a posterior in place of a sampling distribution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
import pandas as pd

from betahat.design.rows import BLOCK_CELLS
from betahat.errors import DataError
from betahat.inference.coefficients import Coefficients, Spread
from betahat.inference.distributions import Numbers, check_level
from betahat.inference.linear import Curve
from betahat.inference.posterior import PosteriorEstimate, PosteriorFigures
from betahat.models.bayes.estimates import curve_estimate
from betahat.models.bayes.marginals import Marginals
from betahat.models.bayes.posterior import Distribution
from betahat.numerics.arrays import Floats

_FEWEST_AT_ONCE = 32  # functions, since each batch reads all the draws


def _refuse(asked: str) -> NoReturn:
    raise DataError(
        f"A posterior has no {asked}. Read the credible intervals of conf_int(), or the probability of an inequality, "
        'as in test("x > 0").'
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class PosteriorCoefficients(Coefficients):
    """`params` are the means, and `bread` holds each one's contrasts on the posterior's coordinates."""

    posterior: Distribution
    sigma: float  # the variance of a prediction's own error is given as a multiple of its square
    curves: Mapping[int, Curve] = field(default_factory=dict)

    interval_name = "credible"
    is_symmetric = False
    exponential_obstacle = "With sigma unknown, the predictive tails are too heavy for the exponential to have a mean."

    def derived(self, params: Floats, bread: Floats) -> Self:
        return replace(super().derived(params, bread), curves={})

    def following(self, curves: Mapping[int, Curve]) -> Self:
        return replace(self, curves={j: curve for j, curve in curves.items() if not self.dropped[j]})

    @cached_property
    def _simulated(self) -> dict[int, PosteriorEstimate]:
        return {j: curve_estimate(curve, self.posterior) for j, curve in self.curves.items()}

    @property
    def remarks(self) -> Mapping[int, tuple[str, str]]:
        heavy = np.flatnonzero(np.isnan(self.estimates) & ~self.dropped).tolist()
        remarks = dict.fromkeys(heavy, ("the median is shown for", ", for want of a mean"))
        ratio = "the median is shown for", ", since a ratio has no mean or standard deviation"
        return remarks | dict.fromkeys(self.curves, ratio)

    @cached_property
    def estimates(self) -> Floats:
        return np.where(self.posterior.tails(self.bread) > 1, self.params, np.nan)

    @cached_property
    def std_errors(self) -> Floats:
        return np.where(self.dropped, np.nan, self.posterior.sds(self.bread))

    @property
    def without_errors(self) -> list[int]:
        return []

    @property
    def vcov(self) -> Floats:
        root = self.bread @ self.posterior.root
        root[np.isnan(self.std_errors)] = np.nan
        return np.asarray(root @ root.T)

    @property
    def tstats(self) -> NoReturn:
        _refuse("t statistics")

    def pvalues(self, *, deciding: bool = False) -> NoReturn:
        _refuse("p-values")

    def _each(self, read: Callable[[Marginals], Floats], centre: Floats, contrasts: Floats, noise: Numbers) -> Floats:
        """A few functions at a time, since each takes a number for every node or draw."""
        noises, size = np.broadcast_to(noise, centre.shape), max(_FEWEST_AT_ONCE, BLOCK_CELLS // self.posterior.cells)
        parts = [slice(start, start + size) for start in range(0, max(len(centre), 1), size)]
        return np.hstack([read(self.posterior.marginals(centre[own], contrasts[own], noises[own])) for own in parts])

    def spread(self, centre: Floats, jacobian: Floats, variance: Numbers, level: float) -> Spread:
        contrasts, noise, tail = self.posterior.given.contrasts(jacobian.T), variance / self.sigma**2, (1 - level) / 2
        ends = self._each(lambda own: own.quantiles([tail, 1 - tail]), centre, contrasts, noise)
        return Spread(self.posterior.sds(contrasts, noise), *ends)

    def medians(self, centre: Floats, jacobian: Floats, variance: Numbers) -> Floats:
        contrasts, noise = self.posterior.given.contrasts(jacobian.T), variance / self.sigma**2
        return np.asarray(self._each(lambda own: own.quantiles([0.5]), centre, contrasts, noise)[0])

    def tidy(self, labels: list[str], level: float = 0.95, *, deciding: bool = False) -> pd.DataFrame:
        """With the simulation error of each estimate, if any is simulated."""
        tail, centres = (1 - float(check_level(level))) / 2, self.estimates
        shares = [tail, 1 - tail, *([0.5] if np.isnan(centres).any() else [])]

        def read(own: Marginals) -> Floats:
            errors = np.broadcast_to(own.simulation_errors(), (2, len(above := own.above_zero())))
            return np.vstack([errors, above, own.quantiles(shares)])

        of_means, of_medians, above, lower, upper, *median = self._each(read, self.params, self.bread, 0.0)
        centres = np.where(np.isnan(centres), median[0], centres) if median else centres
        is_fixed = ~self.bread.any(axis=1)
        figures = np.column_stack([centres, self.std_errors, lower, upper, np.where(is_fixed, self.params > 0, above)])
        figures[self.dropped] = np.nan
        errors = np.where(np.isnan(self.estimates), of_medians, of_means)
        for j, own in self._simulated.items():
            figures[j], errors[j] = own.figures(level), own.simulation_error
        table = pd.DataFrame(figures, labels, PosteriorFigures._fields)
        return table.assign(simulation_error=errors) if self.posterior.simulated or self.curves else table
