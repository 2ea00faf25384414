"""Exact forecasts from a finite past, as a Kalman filter would give them.

The coming periods are gaps like any other, so `gaps` gives their expected values and covariance. A few are enough:
past the longest lag, both follow φ(B) and the differencing alone.
"""

from collections.abc import Sequence

import numpy as np

from betahat.design.future import Future
from betahat.design.sample import columns_of
from betahat.errors import DataError, counted
from betahat.estimation.projection import Projection, require_determined
from betahat.inference.estimability import Alias
from betahat.language.dating import dated_parts
from betahat.language.formula import Formula
from betahat.language.nodes import Name
from betahat.language.vocabulary import Variable
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.innovations import step_along
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import impulse_response
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.spliced import end_lengths
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.recursion import recursion

_NEGLIGIBLE = 1e-12  # of the largest variance among the first steps; doubt about the state that is less is rounding


def _continued(first: Floats, whole_ar: Floats, steps: int) -> Floats:
    """Rows that go on from their `first` values by whole_ar(B) x = 0."""
    count = first.shape[1]
    if steps <= count:
        return first[:, :steps]
    pulses = np.zeros((len(first), steps))
    for pulse, row in zip(pulses, first, strict=True):
        pulse[:count] = np.convolve(row, whole_ar)[:count]
    return recursion(whole_ar, pulses.T).T


class _Ahead:
    """Columns by period, with the first coming periods added as gaps."""

    def __init__(self, columns: Floats, gaps: Integers, orders: Orders, steps: int) -> None:
        self.orders, self.steps, self.last = orders, steps, columns[:, -1:]
        self.count = min(steps, max(orders.ar_degree + orders.lost, orders.ma_degree, 1))
        extended = orders.differenced(np.hstack([columns, self.last.repeat(self.count, axis=1)]))
        gaps = np.append(gaps, columns.shape[1] + np.arange(self.count))
        self.gapped = Gapped(extended, orders, gaps)

    def paths(self, models: Floats) -> Floats:
        """The forecasts by model and column, for rows of ARMA coefficients."""
        ar, ma = self.orders.polynomials(models)
        firsts, differencing = (
            self.last + self.gapped.corrections(ar, ma)[:, :, -self.count :],
            self.gapped.differencing,
        )
        each = zip(firsts, ar, strict=True)
        return np.array([_continued(first, np.convolve(own, differencing), self.steps) for first, own in each])

    def errors(self, arma: Floats) -> tuple[Floats, Floats]:
        """For σ = 1: the weights ψ on coming shocks, and loadings for the rest of the forecast errors' covariance."""
        ar, ma = self.orders.polynomials(arma[None])
        whole_ar = np.convolve(ar[0], self.gapped.differencing)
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
    # A stretch so long with no gap forgets all that came before it.
    edges = np.concatenate([[-1], levels.gaps, [levels.axis.length]])
    ends = edges[1:][np.diff(edges) > memory + 1]
    return int(ends[-1] - memory) if len(ends) else 0


def refuse_lagged_outcome(formula: Formula, steps: int) -> None:
    own = set(columns_of(formula.outcome.node))
    for variable in (*formula.variables, *formula.offsets):
        for part, lag in dated_parts(variable.node):
            if isinstance(part, Name) and part.name in own and 0 < lag < steps:
                raise DataError(
                    f"ARIMA does not feed forecasts back into the regressor {variable.label}, so it can forecast only "
                    f"{counted(lag, 'period')}. Take that out and raise p, or fit by least squares, which does."
                )


def _require_determined(series: Series, aliases: Sequence[Alias], coming: Floats, future: Future) -> None:
    """What was dropped must go on as it has, in the differences."""
    sizes = np.nanmax(np.abs(series.levels.columns(series.levels.values, series.orders)[:-1]), axis=1)
    own = [alias._replace(direction=alias.direction[: len(sizes)]) for alias in aliases]
    require_determined(future, own, series.differences_ahead(coming).T, sizes)


@np.errstate(all="ignore")
def projection(
    series: Series, aliases: Sequence[Alias], outcome: Variable, future: Future, maximum: Summit, root: Floats
) -> Projection:
    """`root` is a square root of the covariance of the scores."""
    orders, levels, slopes, arma = maximum.orders, series.levels, maximum.slopes, maximum.arma
    block, first = future.block(levels.rows.design), _remembered(series, maximum)
    coming = levels.columns(block.matrix, orders, levels.axis.length)[:-1]
    if aliases:
        _require_determined(series, aliases, coming, future)
    regressors, recent = coming[series.kept], series.filled[:, first:]
    past = np.vstack([recent[:-1], recent[-1] - slopes @ recent[:-1]])
    ahead = _Ahead(past, levels.gaps[levels.gaps >= first] - first, orders, future.steps)

    # The estimates, and a step each way along every column of the bread that moves the ARMA coefficients.
    moving = np.flatnonzero(maximum.bread[len(slopes) :].any(axis=0))
    directions = maximum.bread[len(slopes) :, moving].T
    steps = np.array([step_along(own, orders) for own in directions])[:, None]
    paths = ahead.paths(np.vstack([arma, arma + steps * directions, arma - steps * directions]))
    here, up, down = paths[0], paths[1 : 1 + len(moving), -1], paths[1 + len(moving) :, -1]
    mean = slopes @ regressors + here[-1] + (0.0 if block.offset is None else block.offset)
    jacobian = (regressors - here[:-1]).T @ maximum.bread[: len(slopes)]
    jacobian[:, moving] += ((up - down) / (2 * steps)).T

    (psi, loadings), nobs, sigma = ahead.errors(arma), series.data.nobs, maximum.sigma
    df = nobs - maximum.free
    return Projection(outcome, mean, sigma * psi[:, None], sigma * loadings, jacobian @ root, df, nobs / df)
