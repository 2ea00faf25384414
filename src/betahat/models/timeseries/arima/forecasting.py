"""Exact forecasts from a finite past, as a Kalman filter would give them.

The coming periods are gaps like any other, so `gaps` gives their expected values and covariance. A few are enough:
past the longest lag, both follow φ(B) and the differencing alone.
"""

import numpy as np

from betahat.design.future import Future
from betahat.design.sample import columns_of
from betahat.errors import DataError, counted
from betahat.estimation.projection import Projection
from betahat.language.dating import dated_parts
from betahat.language.formula import Formula
from betahat.language.nodes import Name
from betahat.language.vocabulary import Variable
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.innovations import step_along
from betahat.models.timeseries.arima.likelihood import ar_lags
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import divided, impulse_response
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.spliced import end_lengths
from betahat.numerics.arrays import Floats, Integers

_NEGLIGIBLE = 1e-12  # of the largest variance among the first steps; doubt about the state that is less is rounding


def _continued(first: Floats, whole_ar: Floats, steps: int) -> Floats:
    """Rows that go on from their `first` values by whole_ar(B) x = 0."""
    count = first.shape[1]
    if steps <= count:
        return first[:, :steps]
    pulses = np.zeros((len(first), steps))
    for pulse, row in zip(pulses, first, strict=True):
        pulse[:count] = np.convolve(row, whole_ar)[:count]
    return divided(pulses, whole_ar)


class _Ahead:
    """Columns by period, with the first coming periods added as gaps."""

    def __init__(self, columns: Floats, gaps: Integers, orders: Orders, steps: int) -> None:
        self.orders, self.steps, self.last = orders, steps, columns[:, -1:]
        self.count = min(steps, max(orders.ar_degree + orders.lost, orders.ma_degree, 1))
        extended = orders.differenced(np.hstack([columns, self.last.repeat(self.count, axis=1)]))
        gaps = np.append(gaps, columns.shape[1] + np.arange(self.count))
        self.gapped = Gapped(extended, ar_lags(orders), gaps, orders.differencing, orders.ma_degree)

    def paths(self, arma: Floats) -> Floats:
        """Each column's forecasts."""
        ar, ma = self.orders.polynomials(arma[None])
        first = self.last + self.gapped.corrections(ar, ma)[0, :, -self.count :]
        return _continued(first, np.convolve(ar[0], self.orders.differencing), self.steps)

    def errors(self, arma: Floats) -> tuple[Floats, Floats]:
        """For σ = 1: the weights ψ on coming shocks, and loadings for the rest of the forecast errors' covariance."""
        ar, ma = self.orders.polynomials(arma[None])
        whole_ar = np.convolve(ar[0], self.orders.differencing)
        psi, covariance = impulse_response(whole_ar, ma[0], self.steps), self.gapped.last_covariance(ar, ma, self.count)
        lags = np.arange(self.count)[:, None] - np.arange(self.count)
        shocks = np.tril(psi[np.abs(lags)])
        variances, directions = np.linalg.eigh(covariance - shocks @ shocks.T)
        kept = variances > _NEGLIGIBLE * covariance.max()
        return psi, _continued((directions[:, kept] * np.sqrt(variances[kept])).T, whole_ar, self.steps).T


def _remembered(series: Series, maximum: Summit) -> int:
    """The first period that matters to the forecasts, beyond rounding."""
    orders, levels = maximum.orders, series.levels
    memory = 2 * float(end_lengths(orders, maximum.arma[None])[0]) + orders.lost + 1
    first = int(max(0.0, levels.axis.length - memory))
    return 0 if (levels.gaps >= first).any() else first


def refuse_lagged_outcome(formula: Formula, steps: int) -> None:
    own = set(columns_of(formula.outcome.node))
    for variable in (*formula.variables, *formula.offsets):
        for part, lag in dated_parts(variable.node):
            if isinstance(part, Name) and part.name in own and 0 < lag < steps:
                raise DataError(
                    f"ARIMA does not feed forecasts back into the regressor {variable.label}, so it can forecast only "
                    f"{counted(lag, 'period')}. Take that out and raise p, or fit by least squares, which does."
                )


@np.errstate(all="ignore")
def projection(series: Series, maximum: Summit, root: Floats, outcome: Variable, future: Future) -> Projection:
    """`root` is a square root of the covariance of the scores."""
    orders, levels, slopes, arma = maximum.orders, series.levels, maximum.slopes, maximum.arma
    block, first = future.block(levels.rows.design), _remembered(series, maximum)
    regressors = levels.columns(block.matrix, orders, levels.axis.length)[series.kept]
    past = np.vstack([series.filled[:-1], series.errors(slopes)])[:, first:]
    ahead = _Ahead(past, levels.gaps[levels.gaps >= first] - first, orders, future.steps)
    paths, (psi, loadings) = ahead.paths(arma), ahead.errors(arma)
    mean = slopes @ regressors + paths[-1] + (0.0 if block.offset is None else block.offset)

    jacobian = (regressors - paths[:-1]).T @ maximum.bread[: len(slopes)]
    for j, direction in enumerate(maximum.bread[len(slopes) :].T):
        if direction.any():
            step = step_along(direction, orders)
            jacobian[:, j] += (ahead.paths(arma + step * direction) - ahead.paths(arma - step * direction))[-1] / (
                2 * step
            )
    nobs, sigma = series.data.nobs, maximum.sigma
    df = nobs - maximum.free
    return Projection(outcome, mean, sigma * psi[:, None], sigma * loadings, jacobian @ root, df, nobs / df)
