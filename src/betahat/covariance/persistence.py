"""The test that stands in for the conventional one when the scores stay correlated beyond a kernel's lags.

Bartlett's sum V_L over L lags then holds only a share B of the long-run variance. Two readings of B are made, and the
smaller counts. The first takes the scores as an autoregression with the root ρ = V_1/V_0 − 1, so that

    B = V_L(ρ) (1 − ρ)/(1 + ρ),    V_L(ρ) = 1 + 2 Σ (1 − j/(L + 1)) ρʲ,

as Andrews and Monahan (1992) recolour. The second does the same for totals of L + 1 periods, whose root is
r = V_2L+1/V_L − 1, and so B = (1 − r)/(1 + r). It sees a slow component that noise hides from the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.covariance.jackknife import FEWEST_JOINT_DF, Jackknife, bonferroni, most_cautious, standard
from betahat.covariance.satterthwaite import hotelling
from betahat.covariance.sums import bartlett
from betahat.errors import HypothesisError, counted
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald
from betahat.numerics.arrays import Floats
from betahat.numerics.cross_products import gram

LEAST_SHARE = 0.92  # of the variance, with which a 5% test rejects 6% of true nulls, and more for the noise in it
_PERIODS_READ, _WINDOWS_READ = 16_384, 400  # the greater; so many fix both roots well, however long the sample
# A sample's root falls short by (1 + 3ρ)/T (Kendall, 1954). Fitting takes more, and most in the samples that mislead.
_SHORTFALLS = 4
_SOME_SIGN = 1.28  # standard errors: the one-sided 10% point, for the root of the totals
_LARGEST_ROOT, _LARGEST_ROOT_OF_TOTALS = 0.99, 0.95
_PERIODS_TO_A_DEGREE = 3  # independent ones. This and _SHORTFALLS were set by simulation, for roots up to 0.9


@dataclass(frozen=True)
class _Persistent(Safeguard):
    @property
    def support(self) -> str:
        return f"the equivalent of {self.count} independent {self.units}"


class _Reading(NamedTuple):
    share: float  # B
    independent: float  # the number of uncorrelated periods that the sample is worth


@dataclass(frozen=True, eq=False)
class PersistenceGuard(Jackknife):
    """Beside the jackknife's own safeguards. The more cautious decides."""

    sums: Floats | None = None  # of the scores in each period, where that has several rows

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        pairs = zip(super().__call__(meat, departures), departures, strict=True)
        return [most_cautious([own for own in (few, self._persistent(meat, one)) if own]) for few, one in pairs]

    @cached_property
    def _variances(self) -> tuple[Floats, int]:
        """V_0, V_1, V_L and V_2L+1; and the number of periods that they are of."""
        (grouping,) = self.groupings
        assert grouping.clock is not None
        lags = grouping.lags
        first = np.argsort(grouping.clock, kind="stable")[: max(_PERIODS_READ, _WINDOWS_READ * (lags + 1))]
        series = (
            self.scores.rows.whole("HAC errors").block(first).scores() if self.sums is None else self.sums[:, first]
        )
        clock, reaches = grouping.clock[first], (0, 1, lags, 2 * lags + 1)
        return np.array([bartlett(lambda some: series[:, some], clock, own, gram) for own in reaches]), len(first)

    def _reading(self, departure: Departure) -> _Reading:
        """Several restrictions share the largest of their first roots, and the mean of the others."""
        (grouping,), (matrices, read), contrasts = self.groupings, self._variances, standard(departure).on_scores
        plain, next_too, own, twice = variances = np.vecdot(contrasts @ matrices, contrasts)
        if not (variances > 0).all():
            return _Reading(1.0, grouping.count)
        width = grouping.lags + 1
        root = _raised(float(np.max(next_too / plain)) - 1, read / _SHORTFALLS, _LARGEST_ROOT)
        lags, worth = np.arange(1, width), (1 - root) / (1 + root)
        share = float(1 + 2 * (1 - lags / width) @ root**lags) * worth
        root = _raised(float(np.mean(twice / own)) - 1, read / width, _LARGEST_ROOT_OF_TOTALS)
        if root > _SOME_SIGN * (width / read) ** 0.5 and (of_totals := (1 - root) / (1 + root)) < share:
            # Windows overlap, so the sample holds about twice as many totals as would fit side by side.
            share, worth = of_totals, min(worth, 2 * of_totals / width)
        return _Reading(share, worth * grouping.count)

    def _persistent(self, meat: Meat, departure: Departure) -> Safeguard | None:
        (grouping,), reading = self.groupings, self._reading(departure)
        if reading.share >= LEAST_SHARE:
            return None
        cause = f"the errors seem to stay correlated beyond the covariance's {counted(grouping.lags, 'lag')}"
        base = _Persistent("period", "", reading.independent, method="test with a longer memory", cause=cause)
        try:
            return self._tested(base, meat, departure, reading)
        except HypothesisError:  # the covariance cannot carry the test, as its caller will say
            return None

    def _tested(self, base: Safeguard, meat: Meat, departure: Departure, reading: _Reading) -> Safeguard:
        """V/B, raised for what fitting takes of a variance on so few degrees of freedom."""
        q, degrees = len(departure.discrepancy), max(reading.independent / _PERIODS_TO_A_DEGREE, 1.0)
        factor, df = hotelling(degrees, q)
        if q == 1 or df >= FEWEST_JOINT_DF:
            plain = Departure(departure.on_scores, departure.discrepancy)
            return rescaled_wald(base, meat, plain, df, factor * reading.share / (1 + 1 / degrees))
        parts = [self._tested(base, meat, one, self._reading(one)) for one in departure.one_by_one()]
        return bonferroni(base, parts)


def _raised(root: float, periods: float, largest: float) -> float:
    return min(max(root + (1 + 3 * root) / periods, 0.0), largest)
