"""Draws of the lag coefficients, from Kilian's (1998) bootstrap after bootstrap.

Least squares understates persistence, and a plain bootstrap doubles that bias. So the first rounds measure it. The last
simulates the corrected model, and corrects each of its own estimates alike. Residuals keep their periods and take
random signs, which allows for a changing variance (Gonçalves and Kilian, 2004).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.models.timeseries.cointegration.reduced_rank import triangles
from betahat.models.timeseries.var.dynamics import cholesky_of, oldest_first, share_within
from betahat.models.timeseries.var.solved import SolvedVAR, in_lags
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import solve, thin_qr

Reselect = Callable[[Floats], Floats]  # from the factors of simulated lags and series, each one's own `selection`

_BATCH_CELLS = 2**21  # of simulated regressors at a time: 16 MB
_LONG, _ROWS_TO_A_COEFFICIENT = 2_000, 30  # in such a sample, the bias is negligible beside the standard errors
_SPARE_ROWS = 10  # with fewer, the residuals say too little of the errors
_BIAS_SHARES = 0.1, 0.3  # of the draws, for the first rounds; the noise in the last mean adds under 1% to a variance
_REACH = 3  # over n: how far past 1 a correction may move a root, since the true one may be 1 itself


class Refits(NamedTuple):
    """The estimates from some simulated samples. The factors are net of the formula's terms."""

    dynamic: Floats
    selection: Floats | None
    impact: Floats  # with no restrictions
    levels: Floats  # the factors of the lags and the series
    factors: Floats  # and of the added regressors and the left sides


class Resampled(NamedTuple):
    truth: Floats  # the corrected coefficients, from which the samples are simulated
    bias: Floats
    batches: Iterator[Refits]


def can_resample(fit: SolvedVAR) -> bool:
    return fit.df_resid >= fit.count + _SPARE_ROWS


def is_long(fit: SolvedVAR) -> bool:
    return fit.nobs >= max(_LONG, _ROWS_TO_A_COEFFICIENT * len(fit.matrix))


def resampled(fit: SolvedVAR, reselect: Reselect | None, draws: int, random: np.random.Generator) -> Resampled:
    """The bias grows with persistence, so it is measured again at the estimates that its first measure corrects."""
    simulator, truth = _Simulator(fit, reselect, random), fit.dynamic
    for share in _BIAS_SHARES:
        batches = simulator.refits(in_lags(truth, fit.selection), math.ceil(share * draws))
        bias = np.concatenate([own.dynamic for own in batches]).mean(axis=0) - truth
        truth = _corrected(fit.dynamic[None], fit.selection, bias, fit.nobs)[0]
    return Resampled(truth, bias, simulator.refits(in_lags(truth, fit.selection), draws))


def bootstrap(fit: SolvedVAR, reselect: Reselect | None, draws: int, random: np.random.Generator) -> Iterator[Floats]:
    """Batches of lags."""
    _, bias, batches = resampled(fit, reselect, draws, random)
    for own in batches:
        yield in_lags(_corrected(own.dynamic, own.selection, bias, fit.nobs), own.selection)


def _corrected(dynamic: Floats, selection: Floats | None, bias: Floats, nobs: int) -> Floats:
    """The coefficients, less as much of the bias as leaves their roots within reach of the unit circle."""
    before, after = in_lags(dynamic, selection), in_lags(dynamic - bias, selection)
    return dynamic - share_within(before, after, 1 + _REACH / nobs) * bias


@dataclass(frozen=True, eq=False)
class _Simulator:
    """Each run of rows starts from its actual lags, and the formula's terms and any weights stay as they are."""

    fit: SolvedVAR
    reselect: Reselect | None
    random: np.random.Generator

    @cached_property
    def _rows(self) -> tuple[Floats, Floats, Floats]:
        """In the order of time: an orthonormal basis of the formula's terms, the residuals, and the root weights."""
        fit = self.fit
        block = fit.reduction.rows.whole("the bootstrap").block(np.argsort(fit.moments))
        basis = thin_qr(block.matrix[fit.kept[fit.kept < fit.history.exogenous]].T)[0]
        residuals = fit.residual_weights @ block.matrix * math.sqrt(fit.nobs / fit.df_resid)
        return basis, residuals, np.sqrt(block.row_weights())

    @cached_property
    def _periods(self) -> tuple[Floats, Integers]:
        """The series in the periods that are rows or lags, and for each lag and then for lag 0, the rows' places."""
        wanted = np.sort(self.fit.moments) - np.array([*range(1, self.fit.order + 1), 0])[:, None]
        used, places = np.unique(wanted, return_inverse=True)
        return self.fit.history.values[:, used], places.reshape(wanted.shape)

    def refits(self, lags: Floats, draws: int) -> Iterator[Refits]:
        fit = self.fit
        size, drift = max(1, _BATCH_CELLS // (fit.nobs * (len(lags) + fit.count))), self._drift(lags)
        for done in range(0, draws, size):
            yield self._refitted(self._paths(lags, drift, min(size, draws - done)))

    def _drift(self, lags: Floats) -> Floats:
        """What the formula's terms add, fitted anew so that other lags keep the same means."""
        (basis, _, roots), (values, places) = self._rows, self._periods
        left = values[:, places[-1]] - lags.T @ values[:, places[:-1]].reshape(len(lags), -1)
        return np.asarray(left * roots @ basis @ basis.T / roots)

    def _paths(self, lags: Floats, drift: Floats, draws: int) -> Floats:
        """By period, series and draw."""
        (_, residuals, roots), (values, places), order = self._rows, self._periods, self.fit.order
        signs = 2.0 * self.random.integers(2, size=(len(roots), 1, draws), dtype=np.int8) - 1
        paths = np.repeat(values.T[:, :, None], draws, axis=2)
        paths[places[-1]] = drift.T[:, :, None] + (residuals / roots).T[:, :, None] * signs
        weights = oldest_first(lags)
        for t in places[-1].tolist():
            paths[t] += weights @ paths[t - order : t].reshape(-1, draws)
        return paths

    def _refitted(self, paths: Floats) -> Refits:
        fit, (basis, _, roots), places = self.fit, self._rows, self._periods[1]
        series, count = np.ascontiguousarray(paths.T), fit.count
        lags = series.take(places[:-1], axis=2).reshape(len(series), -1, fit.nobs)
        columns = np.concatenate([lags, series.take(places[-1], axis=2)], axis=1) * roots
        columns -= columns @ basis @ basis.T
        levels = triangles(columns.swapaxes(1, 2))
        selection = self.reselect(levels) if self.reselect else None
        factors = levels if selection is None else triangles(levels @ selection)
        dynamic = np.asarray(np.linalg.solve(factors[:, :-count, :-count], factors[:, :-count, -count:]), np.float64)
        if fit.restriction and dynamic.size:
            departures = (dynamic - fit.dynamic).swapaxes(1, 2).reshape(len(dynamic), -1) @ self._restricting.T
            dynamic = fit.dynamic + departures.reshape(len(dynamic), count, -1).swapaxes(1, 2)
        impact = cholesky_of(factors[:, -count:, -count:]) / math.sqrt(fit.df_resid)
        return Refits(dynamic, selection, impact, levels, factors)

    @cached_property
    def _restricting(self) -> Floats:
        """Takes the errors of free estimates to those of restricted ones, with the sample's own weights of GLS.

        Where the first have the covariance I, and the second V, it is V^½: a projection, if only lags are restricted.
        """
        fit, width = self.fit, len(self.fit.dynamic)
        own = slice(-fit.count - width, -fit.count)
        whitening = np.kron(solve(fit.impact.T, np.eye(fit.count)).T, fit.factor[own, own])
        bread = fit.estimates.bread.reshape(fit.count, len(fit.matrix), -1)[:, -width:].reshape(len(whitening), -1)
        directions, spreads, _ = np.linalg.svd(whitening @ bread, full_matrices=False)
        return np.linalg.solve(whitening, directions * spreads @ directions.T @ whitening)
