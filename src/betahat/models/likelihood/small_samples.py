"""The safeguard for tests of a likelihood that has too few rows for its large-sample theory.

With k coefficients in an index and n rows, the errors that the theory leaves out grow with κ = k/n:

- A model of probabilities has all its parameters too large by about the share κ. Absorbed effects count in k, and with
  two rows to each, a logit's slope is exactly twice the true one.
- A spread such as σ is too small, and its error shrinks with it, which makes the classical covariance short by 1 − κ.
- A likelihood may fall away from its peak more slowly than its curvature there says.
- A robust covariance is short in just those samples where the rows that vary most happened to lie close.

Each such error E is added to the covariance V of a hypothesis, and the test is of V + EE' against F on n − k. An
interval on the root mean squared error keeps about its level whatever the bias.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import chi2_critical, f_critical, f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald, standardise
from betahat.models.likelihood.problem import Optimum
from betahat.models.likelihood.scores import LikelihoodScores
from betahat.models.likelihood.search.rivals import profile_error
from betahat.models.likelihood.search.solving import Unrestricted
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms, triangle

_TOLERATED_SIZE = 0.07  # of a conventional 5% test, if the widened covariance is the true one
_KURTOSIS_COST = 7  # squared normal errors have a kurtosis of 15, so their variance has 2/(15 − 1) of the usual df
_MAINLY = 0.5  # of a direction's variance, from which it is about a spread
_FEW_EVENTS = 2_000  # with more, only rows or effects that stand out can mislead a robust covariance
_MANY_PARAMETERS = 0.05  # as κ
_SHARP = 0.025  # of its unit: an error in the last parameter so small that the likelihood is quadratic within it


class _Widened(NamedTuple):
    """A hypothesis, in terms that make its conventional covariance the identity."""

    discrepancy: Floats
    variance: Floats
    unit: float  # of a single restriction: its conventional error
    df: tuple[int, float]

    @property
    def F(self) -> float:
        return float(self.discrepancy @ np.linalg.solve(self.variance, self.discrepancy)) / self.df[0]

    def matters(self, conventional_df: float) -> bool:
        return _is_liberal(float(self.variance.trace()), self.df, conventional_df)


def _is_liberal(mean: float, df: tuple[int, float], conventional_df: float) -> bool:
    """Whether the conventional test is, if its χ² has this mean under H0."""
    q = df[0]
    critical = chi2_critical(q) / q if math.isinf(conventional_df) else f_critical((q, conventional_df))
    return f_pvalue(critical * q / mean, df) > _TOLERATED_SIZE


@dataclass(frozen=True, eq=False)
class Widening:
    """Its directions are those of the optimum, along which the information is the identity."""

    unrestricted: Unrestricted
    optimum: Optimum
    scores: LikelihoodScores
    is_robust: bool
    conventional: Meat  # with its own safeguards, for few clusters
    turn: Floats  # from these directions to those of that meat
    expected_root: Callable[[], Floats] | None  # of the scores' covariance, by a model of each row's variance

    def __call__(self, _: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        meat = self.conventional
        if self._are_clear({len(own.discrepancy) for own in departures}):
            return [None] * len(departures)
        found = meat.safeguards(meat, departures) if meat.safeguards else [None] * len(departures)
        return list(map(self._most_cautious, departures, found))

    def scaled(self, test: Wald, departure: Departure) -> Wald:
        """A likelihood ratio or a classical score test, made as much less sure as Wald's is."""
        if not self._applies or not (widened := self._widened(departure, with_profile=False)).matters(math.inf):
            return test
        chi2, (q, _) = float(widened.discrepancy @ widened.discrepancy), widened.df
        statistic = test.F * widened.F * q / chi2 if chi2 else test.F
        t = math.copysign(math.sqrt(statistic), departure.discrepancy[0]) if q == 1 else math.nan
        found = replace(self._base, method="small-sample F test", F=statistic, df=widened.df, t=t)
        return test._replace(safeguard=replace(found, pvalue=f_pvalue(statistic, widened.df)))

    # The sample

    @cached_property
    def _rows(self) -> float:
        """Those of the first equation. Under the classical covariance, weights count them."""
        reduction = self.unrestricted.problem.regressors.reduction
        return reduction.nobs if self.is_robust else reduction.total_weight

    @property
    def _row_weight(self) -> float:
        return self.scores.mean_weight if self.is_robust else 1.0

    @cached_property
    def _share(self) -> float:
        """κ."""
        likelihood = self.scores.likelihood
        return max(self.scores.parameters - len(likelihood.ancillary), 0) / len(likelihood.equations) / self._rows

    @property
    def has_many_parameters(self) -> bool:
        return self._share > _MANY_PARAMETERS

    @property
    def _applies(self) -> bool:
        return self._share < 1 and not self.conventional.undefined

    @property
    def _base(self) -> Safeguard:
        if self.conventional.clusters:
            return Safeguard("cluster", *min(self.conventional.clusters, key=lambda way: way[1]))
        return Safeguard("row", "", self._rows)

    # What the theory leaves out

    def _along(self, name: str) -> Floats:
        """The direction in which an ancillary parameter rises by its classical error, or none if it is fixed."""
        ancillary = self.scores.likelihood.ancillary
        row = self.optimum.bread[ancillary.index(name) - len(ancillary)] if name else np.zeros(self.scores.width)
        return np.asarray(row / (np.linalg.norm(row) or 1.0))

    @cached_property
    def _spread(self) -> Floats:
        return self._along(self.scores.likelihood.spread_name)

    @cached_property
    def _biases(self) -> Floats:
        """A column for that of all the parameters, and one for that of a spread.

        A spread is short by k/√(2n) of its error, and the upper end of its interval by a further z²/√(2n).
        """
        root, inflation = self.optimum.root, np.zeros(self.scores.width)
        if self.scores.likelihood.is_inflated:
            units = self.unrestricted.problem.units[: len(root)]
            inflation[:] = np.linalg.lstsq(root / units[:, None], self.optimum.point[: len(root)] / units, rcond=None)[
                0
            ]
        shortfall = (self._share * self._rows + chi2_critical(1)) * math.sqrt(self._row_weight / (2 * self._rows))
        return np.column_stack([self._share * inflation, shortfall * self._spread])

    @cached_property
    def _factor(self) -> float:
        """Of the conventional covariance. A robust one has its own."""
        likelihood = self.scores.likelihood
        return 1 / (1 - self._share) if (likelihood.is_inflated or likelihood.spread_name) and not self.is_robust else 1

    @cached_property
    def _flatness(self) -> Floats:
        """What the last parameter's classical error lacks of the one that its profile shows."""
        (problem, free, _, rivals), likelihood = self.unrestricted, self.scores.likelihood
        error = float(np.linalg.norm(self.optimum.bread[-1:]))
        has_profile = (
            self.optimum is free and not likelihood.at_floor and likelihood.ladder(problem.ancillary_at(free.point))
        )
        if not has_profile or error * math.sqrt(self._row_weight) < _SHARP * likelihood.units[-1]:
            return self._along("")
        shown = profile_error(problem, free, rivals, self._row_weight)
        return self._along(likelihood.ancillary[-1]) * math.sqrt(max((shown / error) ** 2 - self._row_weight, 0))

    @cached_property
    def _expected(self) -> Floats | None:
        return self.expected_root() if self.expected_root else None

    # Tests

    def _are_clear(self, sizes: set[int]) -> bool:
        """Whether every hypothesis with so many restrictions is, whatever its direction."""
        if self.is_robust or not self._applies:
            return False
        most, df = np.square(self._biases).sum() + np.square(self._flatness).sum(), self._rows * (1 - self._share)
        return not any(_is_liberal(q * self._factor + most, (q, df), math.inf) for q in sizes)

    @cached_property
    def _back(self) -> Floats:
        return np.asarray(np.linalg.inv(self.turn), float)

    def _widened(self, departure: Departure, jackknife: Safeguard | None = None, *, with_profile: bool) -> _Widened:
        standard, discrepancy = standardise(departure.contrasts, departure.discrepancy)
        q, root, contrasts = len(discrepancy), np.dot(standard, self.conventional.root), standard @ self._back
        df = min(self._rows * (1 - self._share), jackknife.df[1] if jackknife else self.conventional.df)
        if self.is_robust and np.square(contrasts @ self._spread).sum() * q > _MAINLY * np.square(contrasts).sum():
            df = max(df / _KURTOSIS_COST, min(df, 1.0))
        whiten = 1 / norms(root.T)[None] if q == 1 else inverse(triangle(root.T)).T
        contrasts, discrepancy = whiten @ contrasts, whiten @ discrepancy
        errors = contrasts @ self._biases
        if q > 1 and self.scores.likelihood.is_inflated:  # these make no interval, and so take the bias under H0
            errors[:, 0] -= self._share * discrepancy
        if with_profile:
            errors = np.column_stack([errors, contrasts @ self._flatness])
        variance = self._factor * np.eye(q) + errors @ errors.T
        events = self._rows * min(self.scores.likelihood.size, 1)
        if (jackknife or events < _FEW_EVENTS or self.has_many_parameters) and self._expected is not None:
            directions, sizes, _ = np.linalg.svd(contrasts @ self._expected, full_matrices=False)
            variance += directions * np.maximum(sizes**2 - 1, 0) @ directions.T
        return _Widened(discrepancy, variance, float(np.linalg.norm(departure.contrasts) / whiten[0, 0]), (q, df))

    def _most_cautious(self, departure: Departure, jackknife: Safeguard | None) -> Safeguard | None:
        if not self._applies or (jackknife and math.isnan(jackknife.pvalue)):
            return jackknife
        widened = self._widened(departure, jackknife, with_profile=True)
        if not (jackknife or widened.matters(self.conventional.df)):
            return None
        found = replace(jackknife or self._base, method="widened Wald test", F=widened.F, df=widened.df)
        if widened.df[0] == 1:
            error = max(widened.unit * math.sqrt(widened.variance[0, 0]), jackknife.std_error if jackknife else 0)
            t, is_wider = float(departure.discrepancy[0]) / error, not jackknife or error > jackknife.std_error
            found = replace(found if is_wider else jackknife or found, F=t * t, df=widened.df, t=t, std_error=error)
        found = replace(found, pvalue=f_pvalue(found.F, found.df))
        return jackknife if jackknife and widened.df[0] > 1 and jackknife.pvalue >= found.pvalue else found
