"""Johansen's (1991) likelihood-ratio tests of the number of cointegrating relations.

Their limiting distributions depend on the number of common trends and on the deterministic terms, by these cases:

    none                 no constant
    restricted constant  a constant in the relations only
    constant             an unrestricted constant, in series that do not drift
    drift                an unrestricted constant, in series that do
    restricted trend     an unrestricted constant, and a trend in the relations only
    trend                an unrestricted trend, in series that have no quadratic one

The critical values for none and drift are those of MacKinnon, Haug and Michelis (1999). The rest is simulated.
"""

from pathlib import Path
from typing import NamedTuple

from betahat.errors import DataError
from betahat.models.timeseries.cointegration.reduced_rank import ReducedRank
from betahat.models.timeseries.unit_roots.tables import NullDistribution, tabulated
from betahat.numerics.arrays import Floats

MOST_TRENDS = 12  # in the tables
_TABLE = Path(__file__).with_name("quantiles.csv")


class RankTest(NamedTuple):
    """Of the hypothesis that there are at most `rank` relations. The p-values are asymptotic."""

    rank: int
    eigenvalue: float
    trace: float  # against any more
    trace_pvalue: float
    trace_critical_values: dict[str, float]
    max_eigen: float  # against one more
    max_eigen_pvalue: float
    max_eigen_critical_values: dict[str, float]


def max_eigen_statistics(solved: ReducedRank) -> Floats:
    """−n ln(1 − λ[r + 1]), for each rank r from 0."""
    return -solved.nobs * solved.log_remainders


def trace_statistics(solved: ReducedRank) -> Floats:
    """−n Σ ln(1 − λ[i]) over i > r, for each rank r from 0."""
    return max_eigen_statistics(solved)[..., ::-1].cumsum(axis=-1)[..., ::-1]


def limiting(statistic: str, case: str, trends: int) -> NullDistribution:
    """The distribution of trace or max_eigen, where `trends` is the number of series less the rank."""
    if trends > MOST_TRENDS:
        raise DataError(f"Johansen's tests are tabulated for up to {MOST_TRENDS} series. Use fewer.")
    return tabulated(statistic, case, variables=trends, table=_TABLE)


def rank_tests(solved: ReducedRank, case: str) -> list[RankTest]:
    tests = []
    columns = solved.eigenvalues.tolist(), trace_statistics(solved).tolist(), max_eigen_statistics(solved).tolist()
    for rank, (eigenvalue, trace, largest) in enumerate(zip(*columns, strict=True)):
        of_trace, of_largest = (limiting(name, case, len(solved.eigenvalues) - rank) for name in ("trace", "max_eigen"))
        by_trace = trace, of_trace.pvalue(trace), of_trace.critical_values
        tests.append(
            RankTest(rank, eigenvalue, *by_trace, largest, of_largest.pvalue(largest), of_largest.critical_values)
        )
    return tests
