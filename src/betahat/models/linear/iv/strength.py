"""How far the instruments move the endogenous regressors, under the fit's own covariance."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from betahat.errors import ChangedDataError, DataError, Error, HypothesisError
from betahat.inference.coefficients import Departure, Meat
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import Wald, wald
from betahat.models.linear.regression import Regression
from betahat.models.linear.scores import LinearScores
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.kclass import smallest_root
from betahat.numerics.system import TriangularSystem
from betahat.numerics.triangular import inverse, norms, triangle

TOLERATED_BIAS = 0.10  # of the worst case, in the effective F's critical value; the usual choice
_LONE_REGRESSOR = np.array([1.0, 0.0])  # as a combination, in a model with one endogenous column


class Weakest(NamedTuple):
    combination: Floats  # of the endogenous regressors, that the instruments explain worst
    directions: Floats  # among the instruments, that the other combinations do not use


class EffectiveF(NamedTuple):
    statistic: float
    critical_value: float


@dataclass(frozen=True, eq=False)
class ReducedForm:
    """Regressions on all the instruments. A combination has a weight for each endogenous column, then for y.

    In the formulas, everything is net of the exogenous regressors. X is the B endogenous ones, P the projection on
    the L excluded instruments, and M = I − P.
    """

    fit: Regression
    _meats: dict[bytes, Meat] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if not self.fit.is_iv:
            raise DataError("This fit has no instruments. They are written in brackets: y ~ w + [x ~ z].")

    @property
    def system(self) -> TriangularSystem:
        return self.fit.identified.system

    @property
    def explained(self) -> Floats:
        """What the excluded instruments explain of each variable, in their own orthonormal coordinates."""
        return self.system.factor[self.system.exogenous : self.system.projected, self.system.projected :]

    @property
    def unexplained(self) -> Floats:
        return self.system.factor[self.system.projected :, self.system.projected :]

    @property
    def df(self) -> int:
        return self.fit.nobs - self.fit.absorbed - self.system.projected

    @cached_property
    def names(self) -> list[str]:
        return self.fit.layout.names(self.system.origin[self.system.projected : -1])

    @property
    def places(self) -> Integers:
        """Of the endogenous regressors, among the coefficients."""
        return self.fit.places[self.system.exogenous :]

    def residuals(self, combinations: Floats) -> Floats:
        """What the instruments leave of each combination, as weights on the system's columns."""
        p = self.system.projected
        return np.vstack([-self.system.basis @ (self.system.factor[:p, p:] @ combinations), combinations])

    def meat(self, combinations: Floats) -> Meat:
        """The covariance of `explained @ combinations`, one combination after another."""
        if (key := combinations.tobytes()) not in self._meats:
            system, reduction, residuals = self.system, self.fit.reduction, self.residuals(combinations)
            lengths = norms(self.unexplained @ combinations)
            pairs = zip(residuals.T, lengths, strict=True)
            rss = max(0.0 if system.is_zero(residual, length) else length**2 for residual, length in pairs)
            wanted = slice(system.exogenous, None)
            scores = LinearScores(reduction, system, system.basis, residuals, rss, wanted)
            self._meats[key] = self.fit.covariance.meat(scores)
        return self._meats[key]

    def _departure(self, combination: Floats, directions: Floats | None) -> Departure:
        contrasts = np.eye(self.system.instruments) if directions is None else directions
        return Departure(contrasts, contrasts @ self.explained @ combination)

    def test(self, combination: Floats, directions: Floats | None = None) -> Wald:
        """That the excluded instruments, or some directions among them, explain nothing of a combination.

        F = π'V⁻¹π / q, for its q coefficients π on them, whose covariance V is of the fit's own kind.
        """
        contrasts, discrepancy, _ = self._departure(combination, directions)
        meat = self.meat(combination[:, None])
        if meat.undefined and self.df > 0:
            return Wald(np.inf, (len(contrasts), self.df))
        return wald(meat, contrasts, discrepancy)

    def safeguard(self, combination: Floats, directions: Floats | None = None) -> Safeguard | None:
        """Of the same test."""
        return self.meat(combination[:, None]).safeguard(self._departure(combination, directions))

    def _test_or_nan(self, combination: Floats, *, guarded: bool = False) -> Wald:
        try:
            return self.test(combination)._replace(safeguard=self.safeguard(combination) if guarded else None)
        except ChangedDataError:
            raise
        except Error:
            return Wald(np.nan, (self.system.instruments, np.nan))

    @cached_property
    def first_stage(self) -> pd.DataFrame:
        """For each endogenous regressor x. Its partial R² is x'Px / x'x.

        Shea's (1997) is [(X'X)⁻¹]_jj / [(X'PX)⁻¹]_jj, which is also net of the other endogenous regressors.
        """
        count = self.system.endogenous
        explained, unexplained = self.explained[:, :count], self.unexplained[:, :count]
        two_stage_root, ols_root = inverse(triangle(explained)), inverse(triangle(np.vstack([explained, unexplained])))
        tests = [self._test_or_nan(x, guarded=True) for x in np.eye(count, count + 1)]
        columns = {
            "F": [test.F for test in tests],
            "pvalue": [test.pvalue for test in tests],
            "partial_r2": norms(explained) ** 2 / (norms(explained) ** 2 + norms(unexplained) ** 2),
            "shea_r2": (norms(ols_root.T) / norms(two_stage_root.T)) ** 2,
            "conditional_F": self._conditional_f(two_stage_root @ two_stage_root.T),
        }
        return pd.DataFrame(columns, self.names)

    def _conditional_f(self, inverse_products: Floats) -> Floats:
        """The F of each regressor less its 2SLS fit on the others, × L/(L − B + 1) (Sanderson and Windmeijer, 2016).

        Up to scale, that combination is the regressor's row of `inverse_products`, which is (X'PX)⁻¹.
        """
        statistics = [self._test_or_nan(np.append(row / row[j], 0)).F for j, row in enumerate(inverse_products)]
        instruments = self.system.instruments
        return np.asarray(np.array(statistics) * instruments / (instruments - self.system.endogenous + 1))

    def cragg_donald(self) -> float:
        """λ df/L, for the least root of det(X'PX − λ X'MX) = 0 (Cragg and Donald, 1993; Stock and Yogo, 2005)."""
        if self.df <= 0:
            raise HypothesisError("The first stage has no residual degrees of freedom.")
        return smallest_root(self.system, slice(self.system.projected, -1)) * self.df / self.system.instruments

    @cached_property
    def weakest(self) -> Weakest:
        """From the least of the canonical correlations between X and the instruments."""
        if (count := self.system.endogenous) == 1:
            return Weakest(_LONE_REGRESSOR, np.eye(self.system.instruments))
        combination, directions = self._least_explained(count)
        return Weakest(np.append(combination, 0), directions)

    def _least_explained(self, count: int) -> Weakest:
        """Among the first so many of the endogenous columns and y."""
        whiten = inverse(triangle(self.system.factor[self.system.exogenous :, self.system.projected :][:, :count]))
        left, _, right = np.linalg.svd(self.explained[:, :count] @ whiten)
        return Weakest(whiten @ right[-1], left[:, count - 1 :].T)

    def surplus_test(self) -> Wald:
        """Of overidentification, at LIML's residuals (Anderson and Rubin, 1950), which weak instruments do not inflate.

        Under a robust covariance it is Kleibergen and Paap's test of the rank of the whole reduced form.
        """
        least = self._least_explained(self.system.endogenous + 1)
        return self.test(*least)._replace(safeguard=self.safeguard(*least))

    def kleibergen_paap(self) -> float:
        """rk/L. Kleibergen and Paap's (2006) rk is Wald's χ² for the weakest combination, in L − B + 1 directions."""
        test = self.test(*self.weakest)
        return test.F * test.df[0] / self.system.instruments

    def effective_f(self) -> EffectiveF:
        """Montiel Olea and Pflueger's (2013) π'π / tr V, for the coefficients π on orthonormal instruments."""
        if self.system.endogenous > 1:
            raise HypothesisError("The effective F is defined for one endogenous regressor only.")
        meat = self.meat(_LONE_REGRESSOR[:, None])
        if meat.undefined:
            raise HypothesisError(f"In the first stage, {meat.undefined}.")
        variances = np.linalg.svd(np.dot(np.eye(self.system.instruments), meat.root), compute_uv=False) ** 2
        if not (trace := variances.sum()):
            raise HypothesisError(f"The first stage has no covariance, because {meat.shortage}.")
        return EffectiveF(float(np.square(self.explained[:, 0]).sum() / trace), _simplified_critical_value(variances))


def _simplified_critical_value(variances: Floats) -> float:
    """Of the effective F, from the falling eigenvalues of V: the upper point of χ²(K, xK)/K, for x = 1/bias and

    K = (tr V)² (1 + 2x) / [tr V² + 2x tr V · max eig V].
    """
    trace, x = variances.sum(), 1 / TOLERATED_BIAS
    df = trace**2 * (1 + 2 * x) / (variances @ variances + 2 * x * trace * variances[0])
    return float(special.chndtrix(1 - SIGNIFICANCE, df, x * df) / df)
