"""The distribution of the Dickey-Fuller t statistic, for one series or for the residuals of a regression on several.

The critical values are MacKinnon's (2010). The quantiles between them are simulated in the same way, as are all those
for several variables with no constant, which he does not give.
"""

from betahat.errors import DataError
from betahat.models.timeseries.unit_roots.tables import FEWEST_OBSERVATIONS, NullDistribution, tabulated

MOST_VARIABLES = 12  # in the tables
_SPARE_OBSERVATIONS = 6  # beyond the variables, in the smallest samples that were simulated


def distribution(trend: str, nobs: float, variables: int = 1) -> NullDistribution:
    """`trend` is none, constant, trend or quadratic, `nobs` counts the rows of the Dickey-Fuller regression, and
    `variables` the integrated series, with the outcome. A sample shorter than any in the tables gets their shortest."""
    if variables > MOST_VARIABLES:
        raise DataError(
            f"The Dickey-Fuller distribution is tabulated for up to {MOST_VARIABLES} series, and there are "
            f"{variables}. Use fewer."
        )
    return tabulated("tau", trend, max(nobs, FEWEST_OBSERVATIONS, variables + _SPARE_OBSERVATIONS), variables)


def pvalue(tau: float, trend: str, nobs: float, variables: int = 1) -> float:
    """The chance of a statistic this low or lower, if there is a unit root."""
    return distribution(trend, nobs, variables).pvalue(tau)


def critical_values(trend: str, nobs: float, variables: int = 1) -> dict[str, float]:
    """By level: 1%, 5% and 10%."""
    return distribution(trend, nobs, variables).critical_values
