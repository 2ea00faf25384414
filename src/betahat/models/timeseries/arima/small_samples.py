"""Tests that hold their level in short or persistent series.

Fitting a mean or a trend takes the slow movements out of the residuals. So maximum likelihood understates the
persistence, and with it the errors of those very coefficients: a 5% test of a trend rejects a true value 20% of the
time at n = 50 and φ = 0.8. The residual likelihood (Patterson and Thompson, 1971) integrates the regression out, and
has little of that bias.
"""

from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, HypothesisError
from betahat.estimation.restriction import Restriction
from betahat.models.timeseries.arima.ascent import ROUGH, Climber, climb
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.maximum import Summit, maximum_at
from betahat.models.timeseries.arima.restricting import restricted_maximum
from betahat.models.timeseries.arima.search import search
from betahat.models.timeseries.arima.series import Series
from betahat.models.timeseries.arima.space import Space
from betahat.models.timeseries.reappraisal import Reappraisal
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms

CAUSE = "the usual errors are too small in a series so short or so persistent"
METHOD = "residual likelihood (REML)"
_BEYOND_DOUBT = 50.0  # a Wald statistic that is not put to the likelihood ratio
_UNTOUCHED = 1e-8  # the weight that rounding leaves on a parameter that a hypothesis is not about


class Unbiased(NamedTuple):
    """The top of the residual likelihood."""

    maximum: Summit
    top: Climber
    likelihood: ArmaLikelihood
    space: Space

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, series: Series, usual: Summit) -> "Unbiased | None":
        likelihood, space = ArmaLikelihood(series.data, usual.orders, is_residual=True), Space(usual.orders)
        top = search(likelihood, {usual.orders: usual.arma})
        try:
            return cls(maximum_at(top, likelihood, space, series), top, likelihood, space)
        except DataError:
            return None

    @classmethod
    def under(cls, series: Series, usual: Summit, places: Integers, restriction: Restriction) -> "Unbiased | None":
        """`usual` is the maximum without it."""
        try:
            return cls(*restricted_maximum(series, usual, places, restriction, is_residual=True))
        except (DataError, HypothesisError):
            return None

    def _sensitivities(self, series: Series) -> Floats:
        """How the regression's covariance changes with a standard error along each axis of the ARMA coefficients."""
        site, tie = self.top.best, self.likelihood.tie
        assert site is not None
        covariances = np.linalg.pinv(site.profile.products[:, :-1, :-1]) * site.profile.squares[:, None, None]
        models, count, _ = covariances.shape
        changes = site.derivatives(covariances.reshape(models, count * count)).reshape(len(site.axes), count, count)
        errors = 1 / np.sqrt(np.maximum(site.curvatures, 1.0))  # a flat axis spans about 1
        to_params = series.to_params @ tie.free if tie else series.to_params
        return np.asarray(to_params @ (changes * errors[:, None, None] / self.nobs) @ to_params.T)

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
        space = Space(orders, self.space.plain | {own.name for own in orders.factors if touched[:, own.places].any()})
        axes = np.linalg.svd(matrix * touched @ self.top.axes.T)[2][len(matrix) :] @ self.top.axes
        top = climb(self.likelihood, space, Climber(space.point(start), axes, self.nobs), ROUGH)
        return max(0.0, 2 * (self.top.height - top.height))

    def reappraisal(self, series: Series, usual: Summit) -> Reappraisal:
        """Of the kept parameters."""
        maximum, count = self.maximum, len(self.maximum.slopes)
        bread, width = maximum.bread, len(self.top.axes)
        if maximum.is_flat:  # as at a unit root; the ARMA coefficients keep their usual errors
            bread = np.hstack([bread, usual.bread * (np.arange(len(bread)) >= count)[:, None]])
        sensitivities = np.zeros((width, len(bread), len(bread)))
        sensitivities[:, :count, :count] = self._sensitivities(series)
        return Reappraisal(maximum.params - usual.params, bread, sensitivities, max(self.nobs - width, 1))

    def wald(self, found: Reappraisal, matrix: Floats, discrepancy: Floats) -> tuple[float, float, Floats]:
        """χ², the denominator's degrees of freedom and the discrepancy, of a hypothesis on the kept parameters."""
        maximum, count = self.maximum, len(self.maximum.slopes)
        discrepancy = discrepancy + matrix @ found.shift
        chi2, df = found.wald(matrix, discrepancy)
        # A moving average's likelihood is far from quadratic in a short series, so the ratio must agree.
        on_slopes = norms((matrix[:, :count] @ found.root[:count]).T)
        is_arma = (on_slopes < _UNTOUCHED * norms((matrix @ found.root).T)).all()
        if is_arma and maximum.orders.ma_degree and not maximum.is_flat and 1 < chi2 < _BEYOND_DOUBT:
            chi2 = min(chi2, self._ratio(matrix[:, count:], discrepancy))
        return chi2, df, discrepancy
