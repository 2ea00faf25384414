"""Null distributions that have no formula, from tables of their quantiles.

A table gives each quantile as a response surface in the number of observations, β₀ + β₁/n + β₂/n² + β₃/n³, as MacKinnon
(1996) does. Its columns are p-values, and those between are interpolated on the probit scale, where the distributions
are nearly straight. So a p-value is below 5% exactly when the statistic is past the 5% critical value.
tests/models/timeseries/unit_roots/make_tables.py simulates the tables.
"""

import math
from bisect import bisect
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special

LEVELS = {"1%": 0.01, "5%": 0.05, "10%": 0.1}
FEWEST_OBSERVATIONS = 9  # that the surfaces were fitted to
UNIT_ROOTS = Path(__file__).with_name("quantiles.csv")


class NullDistribution(NamedTuple):
    pvalues: list[float]  # rising
    quantiles: list[float]  # which rise if small statistics reject, and fall if large ones do

    @property
    def critical_values(self) -> dict[str, float]:
        return {name: self.quantiles[self.pvalues.index(level)] for name, level in LEVELS.items()}

    def pvalue(self, statistic: float) -> float:
        """Past the table's ends, 0.0002 and 0.9998, its last stretch is prolonged."""
        scale = float if self.quantiles[0] < self.quantiles[-1] else _straightened
        at = scale(statistic)
        i = min(max(bisect(self.quantiles, at, key=scale), 1), len(self.quantiles) - 1)
        low, high = map(scale, self.quantiles[i - 1 : i + 1])
        start, end = special.ndtri(self.pvalues[i - 1]), special.ndtri(self.pvalues[i])
        return float(special.ndtr(start + (end - start) * (at - low) / (high - low)))


def _straightened(statistic: float) -> float:
    """Those that reject when large are sums of squares, whose cube roots are nearly normal."""
    return -math.pow(max(statistic, 0), 1 / 3)


@cache
def _lines(table: Path) -> list[str]:
    return table.read_text(encoding="utf-8").splitlines()


@cache
def _surfaces(table: Path, key: str) -> tuple[list[float], list[list[float]]]:
    header, *lines = _lines(table)
    chosen = [header, *(line for line in lines if line.startswith(key))]
    pvalues, *rows = ([float(cell) for cell in line.split(",")[4:]] for line in chosen)
    return pvalues, rows


@lru_cache(maxsize=256)
def tabulated(
    statistic: str, trend: str, nobs: float = math.inf, variables: int = 1, table: Path = UNIT_ROOTS
) -> NullDistribution:
    pvalues, surfaces = _surfaces(table, f"{statistic},{trend},{variables},")
    return NullDistribution(pvalues, np.dot(float(nobs) ** -np.arange(len(surfaces)), surfaces).tolist())
