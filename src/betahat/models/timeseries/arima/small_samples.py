"""Tests that hold their level in short or persistent series.

Fitting a mean or a trend takes the slow movements out of the residuals. So maximum likelihood understates the
persistence, and with it the errors of those very coefficients: a 5% test of a trend rejects a true value 20% of the
time at n = 50 and φ = 0.8. The residual likelihood (Patterson and Thompson, 1971) integrates the regression out, and
has little of that bias. Tests at its estimates take Satterthwaite's (1946) degrees of freedom.
"""

import math
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError
from betahat.inference.distributions import f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald
from betahat.models.timeseries.arima.ascent import ROUGH, Climber, climb
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.maximum import Summit, maximum_at
from betahat.models.timeseries.arima.search import search
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.space import Space
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, triangle

_CAUSE = "the usual errors are too small in a series so short or so persistent"
_METHOD = "residual likelihood (REML)"
# A safeguard is given only where it could change a verdict: if it raises the p-value by this factor, from below the
# first of these, which is a one-sided 10%, to above the second.
_MATTERS, _NOT_REJECTED, _STILL_REJECTED = 1.3, 0.2, 0.01
_BEYOND_DOUBT = 50.0  # a Wald statistic that is not put to the likelihood ratio
_UNTOUCHED = 1e-8  # the weight that rounding leaves on a parameter that a hypothesis is not about


class Unbiased(NamedTuple):
    """The top of the residual likelihood."""

    maximum: Summit
    likelihood: ArmaLikelihood
    height: float  # in its own units
    # How the regression's covariance changes with a standard error along each axis of the ARMA coefficients.
    sensitivities: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, series: Series, usual: Summit) -> "Unbiased | None":
        orders = usual.orders
        likelihood = ArmaLikelihood(series.data, orders, is_residual=True)
        top = search(likelihood, {orders: usual.arma})
        try:
            maximum = maximum_at(top, likelihood, Space(orders), series)
        except DataError:
            return None
        assert top.best is not None
        profile, count = top.best.profile, len(series.kept)
        covariances = np.linalg.pinv(profile.products[:, :-1, :-1]) * profile.squares[:, None, None] / likelihood.nobs
        changes = top.best.derivatives(covariances.reshape(len(covariances), count * count))
        changes = changes.reshape(orders.width, count, count)
        errors = 1 / np.sqrt(np.maximum(top.best.curvatures, 1.0))  # a flat axis spans about 1
        return cls(
            maximum, likelihood, top.height, series.to_params @ (changes * errors[:, None, None]) @ series.to_params.T
        )

    @property
    def nobs(self) -> int:
        """Less the regressors."""
        return self.likelihood.nobs

    @np.errstate(all="ignore")
    def _ratio(self, matrix: Floats, discrepancy: Floats) -> float:
        """The likelihood ratio of a hypothesis on the ARMA coefficients, by one climb from Wald's approximation."""
        maximum, orders = self.maximum, self.maximum.orders
        bread = maximum.bread[len(maximum.slopes) :]
        start = maximum.arma - bread @ np.linalg.lstsq(matrix @ bread, discrepancy, rcond=None)[0]
        touched = np.abs(matrix) > _UNTOUCHED * np.abs(matrix).max(axis=1, keepdims=True)
        space = Space(orders, frozenset(own.name for own in orders.factors if touched[:, own.places].any()))
        climber = Climber(space.point(start), np.linalg.svd(matrix * touched)[2][len(matrix) :], self.nobs)
        return max(0.0, 2 * (self.height - climb(self.likelihood, space, climber, ROUGH).height))

    def wald(self, usual: Summit, matrix: Floats, discrepancy: Floats) -> tuple[float, float, Floats]:
        """χ², the denominator's degrees of freedom and the discrepancy, of a hypothesis on the kept parameters."""
        maximum, count = self.maximum, len(self.maximum.slopes)
        discrepancy = discrepancy + matrix @ (maximum.params - usual.params)
        bread = maximum.bread
        if maximum.is_flat:  # as at a unit root; the ARMA coefficients keep their usual errors
            bread = np.hstack([bread, usual.bread * (np.arange(len(bread)) >= count)[:, None]])
        factor = triangle((matrix @ bread).T)
        whitened = inverse(factor).T @ np.column_stack([discrepancy, matrix[:, :count]])
        # ν = 2 / Var(ln v), for the mean variance v of the contrasts.
        changes = np.einsum("ia,jab,ib->j", whitened[:, 1:], self.sensitivities, whitened[:, 1:]) / len(matrix)
        df = 2 / (float(changes @ changes) + 2 / max(self.nobs - maximum.orders.width, 1))
        chi2 = float(whitened[:, 0] @ whitened[:, 0])
        # A moving average's likelihood is far from quadratic in a short series, so the ratio must agree.
        is_arma = np.abs(whitened[:, 1:] @ bread[:count]).max(initial=0) < _UNTOUCHED
        if is_arma and maximum.orders.ma_degree and not maximum.is_flat and 1 < chi2 < _BEYOND_DOUBT:
            chi2 = min(chi2, self._ratio(matrix[:, count:], discrepancy))
        return chi2, max(df, 1.0), discrepancy


def safeguard_of(usual: Wald, F: float, df: float, sign: float = 1.0, std_error: float = math.nan) -> Safeguard | None:
    """That of a statistic at the residual likelihood's top, if it matters beside the `usual` one."""
    q, conventional = usual.df[0], f_pvalue(usual.F, usual.df)
    pvalue = f_pvalue(F, (q, df))
    if not (conventional < _NOT_REJECTED and pvalue > max(_STILL_REJECTED, _MATTERS * conventional)):
        return None
    t = math.copysign(math.sqrt(F), sign) if q == 1 else math.nan
    return Safeguard("period", "", math.nan, False, _METHOD, F, (q, df), pvalue, t, std_error, _CAUSE)
