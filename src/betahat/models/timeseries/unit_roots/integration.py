"""A quick screen for series that may have a unit root, for a model to decide whether to look further."""

from betahat.errors import DataError
from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.autoregression import autoregression
from betahat.models.timeseries.unit_roots.deterministic import standardised
from betahat.numerics.arrays import Floats

_LEVEL = 0.01  # of each test, so that few integrated series slip through
_WEAK_PULL = -0.35  # γ. A series that closes more of the gap to its mean each period is not mistaken for a random walk


def looks_integrated(y: Floats, season: int = 1) -> bool:
    """Whether `y`, by period with NaN in gaps, is persistent, and the ADF test rejects a unit root neither against a
    mean nor against a trend. A series that is too short, constant or without a random part does not look integrated."""
    try:
        series = standardised(y, "constant")
        level = autoregression(series, "constant", season=season)
        if level.slope < _WEAK_PULL or mackinnon.pvalue(level.statistic, "constant", level.nobs) < _LEVEL:
            return False
        trending = autoregression(series, "trend", season=season)
    except DataError:
        return False
    return mackinnon.pvalue(trending.statistic, "trend", trending.nobs) >= _LEVEL
