"""The maximum under linear restrictions, on the regression, the ARMA coefficients or both."""

from typing import NamedTuple

import numpy as np

from betahat.errors import HypothesisError
from betahat.estimation.restriction import Restriction, impose
from betahat.inference.compiler import Hypothesis
from betahat.models.timeseries.arima.ascent import Climber, together
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood, Tie
from betahat.models.timeseries.arima.maximum import Summit, maximum_at
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.polynomials import inverse_roots, reflected
from betahat.models.timeseries.arima.search import polished, race, rival_starts
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.space import Space
from betahat.models.timeseries.arima.starts import Starts
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms, solve, thin_qr

_MOVES = 1e-9  # of a free direction; with less in the ARMA coefficients, it is one of the regression alone
_BEYOND = 1e-4  # how far past the unit circle the search may leave a root that is on it


def _split(series: Series, restriction: Restriction) -> tuple[Tie, Floats, Floats]:
    """What it asks of the regression; and a point and orthonormal axes for the ARMA coefficients that it allows."""
    count = len(series.kept)
    origin = solve(series.to_params, restriction.origin[:count] - series.least_squares), restriction.origin[count:]
    free = np.vstack([solve(series.to_params, restriction.free[:count]), restriction.free[count:]])
    free = thin_qr(free)[0]
    axes, sizes, turn = np.linalg.svd(free[count:])
    rank = int(np.count_nonzero(sizes > _MOVES))
    response = free[:count] @ turn[:rank].T / sizes[:rank] @ axes[:, :rank].T
    tie = Tie(origin[0] - response @ origin[1], response, free[:count] @ turn[rank:].T)
    return tie, origin[1], axes[:, :rank].T


def _is_invertible(space: Space, point: Floats) -> bool:
    factors = [own for own in space.orders.factors if not own.is_autoregressive]
    return all(np.abs(inverse_roots(point[own.places])).max() < 1 + _BEYOND for own in factors)


def _starts(series: Series, unrestricted: Summit, origin: Floats, axes: Floats) -> list[Floats]:
    """Coefficients that keep to the restrictions: first the nearest to the estimates, as Wald's test measures that."""
    orders, arma = unrestricted.orders, unrestricted.arma
    if not len(axes):
        return [origin]
    whiten = np.linalg.pinv(unrestricted.bread[len(series.kept) :, unrestricted.regressors :])
    nearest = origin + np.linalg.lstsq(whiten @ axes.T, whiten @ (arma - origin), rcond=None)[0] @ axes
    others = rival_starts(ArmaLikelihood(series.data, orders), Starts(series.data.columns[-1], orders))[0]
    return [nearest, *(origin + axes @ (own - origin) @ axes for own in (arma, *others))]


def restriction_of(
    series: Series, orders: Orders, places: Integers, hypothesis: Hypothesis, earlier: Restriction | None
) -> Restriction:
    """`places` are those of the kept parameters among all."""
    return impose(hypothesis, earlier, places, np.append(1 / norms(series.to_params.T), np.ones(orders.width)))


class Reached(NamedTuple):
    """A maximum, with how it was reached."""

    maximum: Summit
    top: Climber
    likelihood: ArmaLikelihood
    space: Space


@np.errstate(all="ignore")
def restricted_maximum(
    series: Series, unrestricted: Summit, places: Integers, restriction: Restriction, *, is_residual: bool = False
) -> Reached:
    orders, count = unrestricted.orders, len(series.kept)
    touched = restriction.imposed.R[:, places[count:]]
    space = Space(orders, frozenset(own.name for own in orders.factors if touched[:, own.places].any()))
    tie, origin, axes = _split(series, restriction)
    likelihood = ArmaLikelihood(series.data, orders, tie, is_residual=is_residual)

    def climbers(starts: list[Floats]) -> list[Climber]:
        return [Climber(space.point(own), axes, likelihood.nobs) for own in starts]

    starts = _starts(series, unrestricted, origin, axes)
    if not (tops := race(likelihood, space, climbers(starts))):
        raise HypothesisError(
            f"No stationary model was found that has {restriction.text}. For a unit root, take a difference instead; "
            "bh.series tests for one."
        )
    if not _is_invertible(space, tops[0].trial):
        # Its mirror image is as likely, and may keep to the restrictions too. Failing that, a lower top may serve.
        mirror = space.coefficients(tops[0].trial[None])[0]
        for factor in orders.factors:
            mirror[factor.places] = (
                mirror[factor.places] if factor.is_autoregressive else reflected(mirror[factor.places])
            )
        together(likelihood, space, tops := climbers([origin + axes @ (mirror - origin) @ axes, *starts]))
        tops = sorted(
            (own for own in tops if own.best and _is_invertible(space, own.trial)), key=lambda own: -own.value
        )
    if not tops:
        raise HypothesisError(
            f"The likelihood has no maximum with an invertible moving average under {restriction.text}. Loosen that, "
            "or lower the order."
        )
    maximum = maximum_at(top := polished(likelihood, space, tops[0]), likelihood, space, series)
    # Each free coefficient has a row of the identity, from which those that are pinned follow exactly.
    free = restriction.free
    loose = [int((free == unit).all(axis=1).argmax()) for unit in np.eye(free.shape[1])]
    params = restriction.origin + free @ (maximum.params - restriction.origin)[loose]
    return Reached(maximum._replace(params=params, bread=free @ maximum.bread[loose]), top, likelihood, space)
