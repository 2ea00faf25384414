"""The estimates at a top of the likelihood, and a square root of the inverse of the observed information.

The search sees the likelihood with the regression β concentrated out. Its curvature gives the covariance V of the
ARMA coefficients, and the whole inverse follows by parts: Cov(β) = σ²(X'Σ⁻¹X)⁻¹ + J V J', where J is how β moves
with them (Patefield, 1977).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from betahat.errors import DataError
from betahat.models.timeseries.arima.ascent import Climber, Site
from betahat.models.timeseries.arima.banded import autocovariances
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.space import Space
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse

_FLAT = 0.02  # a curvature with which the error of a coordinate is 7, and so spans all that it could be
_WANDERING = 1e9  # the variance of the series over that of a shock, with which rounding in the likelihood grows
# What a series with no shocks leaves of its variance: next to nothing, or little with a partial autocorrelation of ±1.
_NOTHING, _LITTLE, _AT_EDGE = 1e-15, 1e-8, 1 - 1e-6


class Summit(NamedTuple):
    orders: Orders
    params: Floats  # of the kept regressors, and then the ARMA coefficients
    # Its columns are for the free regressors and then the free ARMA coefficients. The latter are 0 if it `is_flat`.
    bread: Floats
    regressors: int  # that are free
    sigma: float
    loglik: float
    is_flat: bool  # along some direction, so that the information has no inverse

    @property
    def slopes(self) -> Floats:
        return self.params[: len(self.params) - self.orders.width]

    @property
    def arma(self) -> Floats:
        return self.params[len(self.params) - self.orders.width :]

    @property
    def free(self) -> int:
        return int(self.bread.shape[1])


def _is_exact(site: Site, space: Space, nobs: int) -> bool:
    left = float(site.profile.squares[0]) / nobs
    return left < _NOTHING or (left < _LITTLE and space.largest_partial(site.point) > _AT_EDGE)


def maximum_at(top: Climber, likelihood: ArmaLikelihood, space: Space, series: Series) -> Summit:
    site, orders = top.best, space.orders
    if site and _is_exact(site, space, likelihood.nobs):
        raise DataError(
            f"{orders.text} fits the series exactly, as it would a straight line or a pure wave, so the likelihood has "
            "no maximum. ARIMA needs a series with a random part, and many more values than coefficients."
        )
    if site is None or not top.has_converged:
        raise DataError(
            f"The likelihood of {orders.text} has no maximum that can be found. Lower the orders, or if the series "
            "wanders or trends, take a difference."
        )
    if not top.is_level and autocovariances(*orders.polynomials(site.profile.coefficients[:1]))[0][0, 0] > _WANDERING:
        cure = "Take another difference, or model the log." if orders.lost else "Take a difference, or two."
        raise DataError(
            f"The series wanders too far for {orders.text}: it is so nearly nonstationary that rounding hides the "
            f"likelihood's maximum. {cure}"
        )
    profile, is_flat = site.profile, min(site.curvatures, default=1.0) < _FLAT
    slopes, responses, squares = profile.slopes[0], site.derivatives(profile.slopes), float(profile.squares[0])
    # The last step is too small to measure again, so what goes with it is carried along.
    slopes, squares = (
        slopes + top.last_step @ responses,
        squares + float(top.last_step @ site.derivatives(profile.squares)),
    )
    sigma, count = math.sqrt(squares / likelihood.nobs), len(slopes)

    products = profile.products[0, :-1, :-1]
    own = sigma * inverse(lapack.dpotrf(products)[0]) if len(products) else products
    bread = np.zeros((count + orders.width, len(own) + len(site.axes)))
    bread[:count, : len(own)] = series.to_params @ (likelihood.tie.free @ own if likelihood.tie else own)
    if not is_flat:
        errors = 1 / np.sqrt(site.curvatures)
        bread[:count, len(own) :] = series.to_params @ responses.T * errors
        bread[count:, len(own) :] = site.derivatives(profile.coefficients).T * errors
    params = np.append(series.params(slopes), space.coefficients(top.trial[None]))
    loglik = top.height + series.constant
    return Summit(orders, params, bread, len(own), sigma * series.scale, loglik, is_flat)
