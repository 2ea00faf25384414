"""One shift in the level of a stationary series, which the usual tests take for a unit root (Perron, 1989)."""

from typing import NamedTuple

import numpy as np

from betahat.models.timeseries.unit_roots.deterministic import powers
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.tables import tabulated
from betahat.numerics.triangular import thin_qr


class LevelShift(NamedTuple):
    place: int  # of the first value at the new level
    squares: float  # that it leaves
    pvalue: float  # of a unit root in what it leaves


def level_shift(evidence: Evidence) -> LevelShift:
    """The step that fits best, outside the first and last tenth, and the Dickey-Fuller test of the residuals, whose
    distribution allows for the search: the additive-outlier test of Perron and Vogelsang (1992).

    A step d lowers the sum of squares by (d'e)² / (d'd − |Q'd|²), for residuals e and an orthonormal basis Q of the
    deterministic terms. Partial sums give that for every date at once.
    """
    series, trend = evidence.series, evidence.trend
    y, count = series.values, series.present
    places = np.flatnonzero(~np.isnan(y))
    basis = thin_qr(powers(places.astype(float), len(y), trend).T)[0]
    e = y[places] - basis @ (y[places] @ basis)
    lengths = np.arange(edge := max(2, count // 10), count - edge + 1)
    sums, shadows = e.cumsum()[lengths - 1], basis.cumsum(axis=0)[lengths - 1]
    sizes = sums / (lengths - (shadows**2).sum(axis=1))
    best = int((sizes * sums).argmax())
    e -= sizes[best] * ((np.arange(count) < lengths[best]) - basis @ shadows[best])
    left = np.full(len(y), np.nan)
    left[places] = e
    rest = Evidence(series._replace(values=left), "none", evidence.season)
    pvalue = max(tabulated("shift", trend, own.nobs).pvalue(own.statistic) for own in (rest.adf, rest.longer) if own)
    return LevelShift(int(places[lengths[best]]), float(e.dot(e)), pvalue)
