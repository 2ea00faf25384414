"""The safeguard of a random-effects fit's classical tests, which take the variance between units as known.

With few units it is not. A hypothesis that has the share s of its information from the units' means then has about

    1 / (s²/df_between + (1 − s)²/df_within)

degrees of freedom (Satterthwaite, 1946). That is exact for a regressor that varies only between units, or only within
them, in a balanced panel. Several restrictions take the harmonic mean over their principal directions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import chi2_critical, f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import rescaled_wald, standardise
from betahat.models.panel.transformations import QuasiDemeaned
from betahat.numerics.arrays import Floats

_TOLERATED_SIZE = 0.065  # of a 5% chi-squared test, as for few clusters


@dataclass(frozen=True, eq=False)
class FewUnits:
    reduction: QuasiDemeaned
    basis: Floats  # of the scores, as weights on a row block

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        between = self.reduction.of_means @ self.basis
        return [self._safeguard(meat, departure, between) for departure in departures]

    def _safeguard(self, meat: Meat, departure: Departure, between: Floats) -> Safeguard | None:
        (contrasts, discrepancy, _), components, parts = departure, self.reduction.components, self.reduction.parts
        q = len(discrepancy)
        along = between @ standardise(contrasts, discrepancy)[0].T
        shares = np.linalg.eigvalsh(along.T @ along)
        df = q, 1 / float(np.mean(shares**2 / components.df_between + (1 - shares) ** 2 / components.df_within))
        if f_pvalue(chi2_critical(q) / q, df) <= _TOLERATED_SIZE:
            return None
        base = Safeguard("unit", parts.unit.label, parts.count, method="test on Satterthwaite's degrees of freedom")
        return rescaled_wald(base, meat, departure, df[1])
