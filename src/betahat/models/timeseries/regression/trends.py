"""Whether a regression lacks a time trend that its variables have."""

import numpy as np

from betahat.inference.distributions import SIGNIFICANCE, t_pvalue
from betahat.models.timeseries.regression.prewhitening import autoregression, filtered
from betahat.models.timeseries.regression.roles import Role, Roles
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms, triangle

STRICT_LEVEL = 0.01  # at which an omitted trend or break counts, since either overrules the simpler reading
_VARYING = (Role.SERIES, Role.SHIFT, Role.SEASON)
_TRENDING = 10.8  # n r², for the correlation r with time, which noise passes once in 1,000. It only screens


def shares_a_trend(roles: Roles) -> bool:
    """Whether each series that looks integrated is stationary about a trend, and the model needs that trend."""
    if roles.having(Role.TREND, Role.QUADRATIC):
        return False
    if any(roles.is_integrated(own, "trend") for own in (roles.outcome, *map(roles.values, roles.integrated))):
        return False
    return bool(_with_trend(roles, roles.having(*_VARYING))[-1] < STRICT_LEVEL)


def standing_in(roles: Roles) -> list[int]:
    """The trending regressors of a trending outcome that are significant only for want of a trend."""

    def trends(values: Floats) -> bool:
        centred = roles.less_powers(values / (np.abs(values).max() or 1.0), 1)
        left = roles.less_powers(centred, 2)
        return bool(len(values) * (centred @ centred - left @ left) > _TRENDING * (centred @ centred))

    fit = roles.chronicle.fit
    if not trends(roles.outcome) or fit.is_iv or fit.restriction or roles.has_other_effects:
        return []
    if roles.having(Role.TREND, Role.QUADRATIC) or not _with_trend(roles, roles.having(Role.SEASON))[-1] < SIGNIFICANCE:
        return []
    varying, own = roles.having(*_VARYING), fit.coefficients
    before = t_pvalue(own.params[varying] / own.errors_of(own.bread[varying]), own.meat.df)
    lost = (before < SIGNIFICANCE) & (_with_trend(roles, varying)[:-1] >= SIGNIFICANCE)
    return [j for j, is_lost in zip(varying, lost, strict=True) if is_lost and trends(roles.values(j))]


def _with_trend(roles: Roles, regressors: list[int]) -> Floats:
    """The p-values of these and, last, of a trend beside them, once the errors' autocorrelation is filtered out."""
    columns = np.array([*map(roles.values, regressors), roles.places, roles.outcome])
    columns = np.array([roles.less_powers(own, 1) for own in columns])
    columns /= np.abs(columns).max(axis=1, keepdims=True)
    residuals = columns[-1] - np.linalg.lstsq(columns[:-1].T, columns[-1])[0] @ columns[:-1]
    columns = filtered(columns, autoregression(residuals, roles.chronicle.axis.season, absorbed=2))
    if (freedom := columns.shape[1] - len(columns)) < 1:
        return np.full(len(columns) - 1, np.nan)
    factor = triangle(columns.T)
    bread = np.asarray(np.linalg.pinv(factor[:-1, :-1]), np.float64)  # all the seasons are collinear once centred
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = bread @ factor[:-1, -1] / (norms(bread.T) * abs(factor[-1, -1])) * freedom**0.5
    return np.asarray(t_pvalue(ratios, freedom))
