"""A more cautious view of a fit's estimates, with a covariance that rests on estimates of their persistence.

That covariance is itself uncertain, so its tests take Satterthwaite's (1946) degrees of freedom: ν = 2 / Var(ln v),
for the variance v of what is tested.
"""

import math
from typing import NamedTuple

import numpy as np

from betahat.inference.allowance import Allowance
from betahat.inference.distributions import f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms, triangle

# A safeguard is given only where it could change a verdict: if it raises the p-value by this factor, from below the
# first of these, which is a one-sided 10%, to above the second.
_MATTERS, _NOT_REJECTED, _STILL_REJECTED = 1.3, 0.2, 0.01


class Reappraisal(NamedTuple):
    """Its methods take rows of weights on the estimates."""

    shift: Floats  # from the usual estimates
    root: Floats  # of their covariance
    sensitivities: Floats  # how that changes with a standard error of each estimate of persistence
    df: float  # were the persistence known

    def _degrees(self, changes: Floats) -> Floats:
        return np.asarray(np.maximum(2 / (np.square(changes).sum(axis=0) + 2 / self.df), 1.0))

    def wald(self, matrix: Floats, discrepancy: Floats) -> tuple[float, float]:
        """χ² for a discrepancy that is already shifted, and the denominator's degrees of freedom."""
        whitened = inverse(triangle((matrix @ self.root).T)).T @ np.column_stack([discrepancy, matrix])
        changes = np.einsum("ia,jab,ib->j", whitened[:, 1:], self.sensitivities, whitened[:, 1:]) / len(matrix)
        return float(whitened[:, 0] @ whitened[:, 0]), float(self._degrees(changes))

    @np.errstate(divide="ignore", invalid="ignore")
    def allowance(self, matrix: Floats, factor: Floats | float, cause: str) -> Allowance:
        """For each row alone, with its standard error times `factor`."""
        errors = norms((matrix @ self.root).T)
        units = matrix / np.where(errors > 0, errors, np.inf)[:, None]
        changes = np.vecdot(units @ self.sensitivities, units)
        return Allowance(matrix @ self.shift, factor * errors, self._degrees(changes), cause)


def safeguard_of(
    usual: Wald, F: float, df: float, method: str, cause: str, discrepancy: float, has_error: bool = True
) -> Safeguard | None:
    """That of a more cautious statistic, if it matters beside the `usual` one."""
    q, conventional = usual.df[0], f_pvalue(usual.F, usual.df)
    pvalue = f_pvalue(F, (q, df))
    if not (conventional < _NOT_REJECTED and pvalue > max(_STILL_REJECTED, _MATTERS * conventional)):
        return None
    t = math.copysign(math.sqrt(F), discrepancy) if q == 1 else math.nan
    error = discrepancy / t if has_error and t else math.nan
    return Safeguard("period", "", math.nan, False, method, F, (q, df), pvalue, t, error, cause)
