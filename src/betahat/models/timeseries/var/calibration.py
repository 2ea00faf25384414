"""Bootstrap critical values for the tests on α and β, which reject far too often where adjustment is slow.

Each draw estimates the whole VECM again, and takes the same Wald statistic about the simulated model's own values. The
statistic is then scaled so that its usual 5% point is the draws'. The seed is fixed, so a fit always gives one answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.inference.coefficients import TIDY_COLUMNS, Departure, Meat
from betahat.inference.distributions import SIGNIFICANCE, f_critical, interval, t_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald
from betahat.models.timeseries.cointegration.reduced_rank import triangles
from betahat.models.timeseries.var.bootstrap import Refits, can_resample, is_long, resampled
from betahat.models.timeseries.var.relations import Relations
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.spells import VarianceSafeguards
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.triangular import norms

_DRAWS, _SEED = 499, 0
_TOLERATED = 0.06  # the share of the draws that the usual test may reject: 5%, and one standard error
_ROUNDING = 1e-6  # in α, in standard errors
_CAUSE = "the relations are estimated, and the sample is short for their speed of adjustment"
_IN_LEVELS = "the standard errors of the intercept and any trend leave out that of the cointegrating vectors"
_LOWER_RANK = "it would lower the rank, which only Johansen's test can judge, as in diagnose()"


class _Errors(NamedTuple):
    """Of each draw."""

    speeds: Floats  # α* − α, equation after equation
    roots: Floats  # of their covariance
    ratios: Floats  # the t ratios of the free rows of β, relation after relation


@dataclass(frozen=True, eq=False)
class Calibration:
    fit: SolvedVAR  # with no restrictions
    relations: Relations

    @property
    def is_needed(self) -> bool:
        return 0 < self.relations.rank < self.fit.count and not is_long(self.fit)

    @cached_property
    def _errors(self) -> _Errors:
        truth, _, batches = resampled(self.fit, self.relations.reselect, _DRAWS, np.random.default_rng(_SEED))
        return _Errors(*map(np.concatenate, zip(*(self._errors_of(own, truth) for own in batches), strict=True)))

    def _errors_of(self, draws: Refits, truth: Floats) -> _Errors:
        assert draws.selection is not None
        rank, count, order, size = self.relations.rank, self.fit.count, self.fit.order, len(draws.impact)
        speeds = (draws.dynamic - truth)[:, :rank].swapaxes(1, 2).reshape(size, -1)
        within = triangles(np.linalg.inv(draws.factors[:, :-count, :-count])[:, :rank].swapaxes(1, 2))
        roots = np.einsum("dij,dlk->dikjl", draws.impact, within).reshape(size, count * rank, -1)
        vectors = draws.selection[:, rank * order : count * order : order, :rank]
        errors = self.relations.std_errors(draws.levels, draws.impact, draws.dynamic)
        return _Errors(
            speeds, roots, ((vectors - self.relations.vectors[rank:]) / errors).swapaxes(1, 2).reshape(size, -1)
        )

    def _factor(self, statistics: Floats, q: int) -> float:
        """For F, from its draws. It is 1 where the usual test holds."""
        critical = f_critical((q, self.fit.df_resid))
        if np.mean(statistics > critical) <= _TOLERATED:
            return 1.0
        return critical / float(np.quantile(statistics, 1 - SIGNIFICANCE, method="weibull"))

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        found = self._usual(meat, departures)
        return [self._tested(meat, own, other) for own, other in zip(departures, found, strict=True)]

    @cached_property
    def _usual(self) -> VarianceSafeguards:
        return VarianceSafeguards(self.fit)

    @cached_property
    def _speeds(self) -> Mask:
        """Which coefficients are the α."""
        places = np.arange(len(self.fit.matrix)) - self.fit.history.exogenous
        return np.tile((places >= 0) & (places < self.relations.rank), self.fit.count)

    def _tested(self, meat: Meat, departure: Departure, usual: Safeguard | None) -> Safeguard | None:
        fit, speeds, weights = self.fit, self._speeds, departure.contrasts @ self.fit.to_weights
        involved, weights = fit.involved(weights), weights[:, speeds]
        base = Safeguard("period", "", fit.nobs, method="bootstrap-scaled test", cause=_CAUSE)
        if self.relations.rank < fit.count and involved[fit.deterministic].any():
            return replace(base, cause=_IN_LEVELS)
        if involved[~speeds].any():
            return usual
        if self._lowers_rank(weights, departure.discrepancy):
            return replace(base, cause=_LOWER_RANK)
        if (usual and fit.covariance.is_robust) or not self.is_needed:
            return usual
        if not can_resample(self.fit):
            return base
        factors = triangles((weights @ self._errors.roots).swapaxes(1, 2))
        standard = np.linalg.solve(factors.swapaxes(1, 2), (self._errors.speeds @ weights.T)[..., None])
        if (factor := self._factor(np.square(standard).mean(axis=(1, 2)), len(weights))) == 1:
            return None
        return rescaled_wald(base, meat, departure, meat.df, factor)

    def _lowers_rank(self, weights: Floats, discrepancy: Floats) -> bool:
        """Whether α lacks full rank at the hypothesis's nearest point. Then β is not identified."""
        fit, rank = self.fit, self.relations.rank
        if len(weights) <= fit.count - rank:
            return False
        spreads = fit.spreads[self._speeds]
        speeds, scaled = fit.dynamic[:rank].T.ravel() / spreads, weights * spreads
        sizes = norms(scaled.T)
        point = speeds - np.linalg.lstsq(scaled / sizes[:, None], discrepancy / sizes)[0]
        return bool(np.linalg.svd(point.reshape(fit.count, rank), compute_uv=False)[-1] < _ROUNDING)

    def vectors(self, level: float) -> pd.DataFrame:
        """The standard errors and t are the usual ones. The p-values and intervals follow the bootstrap."""
        fit, rank = self.fit, self.relations.rank
        estimates, errors = self.relations.vectors.T, np.zeros((rank, fit.count))
        errors[:, rank:] = self.relations.std_errors(self.relations.net_factor, fit.impact, fit.dynamic).T
        widened = errors.copy()
        if self.is_needed and not can_resample(fit):
            widened[:, rank:] = np.nan
        elif self.is_needed:
            widened[:, rank:] /= np.sqrt([self._factor(own**2, 1) for own in self._errors.ratios.T]).reshape(rank, -1)
        t, deciding = (estimates / np.where(own > 0, own, np.nan) for own in (errors, widened))
        ends = interval(estimates, widened, fit.df_resid, level)
        columns = estimates, errors, t, t_pvalue(deciding, fit.df_resid), *ends
        codes = np.indices(errors.shape).reshape(2, -1).tolist()
        index = pd.MultiIndex([self.relations.names, fit.labels], codes, names=["relation", "series"])
        return pd.DataFrame({name: own.ravel() for name, own in zip(TIDY_COLUMNS, columns, strict=True)}, index)
