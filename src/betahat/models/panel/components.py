"""The variances of the unit effects and of the errors, in y = x'b + u + e, where Var e = σₑ²/w."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError, IdentificationError, counted
from betahat.models.panel.decomposition import Decomposition, sum_of_squares
from betahat.numerics import kclass
from betahat.numerics.arrays import Floats
from betahat.numerics.refinement import recentring
from betahat.numerics.system import TriangularSystem, unidentified, without_collinear

_CANCELLING = 1e5  # the terms of a combination over its length, past which it has fewer than 11 digits


class PartFit(NamedTuple):
    """OLS or 2SLS on the within part, the means or the pooled rows."""

    system: TriangularSystem  # less its collinear columns
    residual: Floats | None  # as weights on a row block; None if the instruments do not identify this part

    @classmethod
    def of(cls, whole: TriangularSystem) -> "PartFit":
        system, _ = without_collinear(whole)
        if system.endogenous and (system.instruments < system.endogenous or unidentified(system)):
            return cls(system, None)
        return cls(system, system.lift(kclass.k_class(system).residual))

    @property
    def rank(self) -> int:
        return len(self.system.regressors)


class VarianceComponents(NamedTuple):
    unit: float
    error: float
    df_within: int
    df_between: int
    notes: tuple[str, ...]

    def kept(self, precisions: Floats) -> Floats:
        """1 − θᵢ = √(σₑ² / (σₑ² + Wᵢσᵤ²)): the share of each unit's mean that GLS leaves in its rows."""
        return np.sqrt(self.error / (self.error + precisions * self.unit))


def swamy_arora(parts: Decomposition) -> VarianceComponents:
    """Sets the within and the between RSS equal to their means (Swamy and Arora, 1972; Baltagi and Chang, 1994):

        E RSS_within = (n − N − k_within) σₑ²
        E RSS_between = (N − k_between) σₑ² + Σ Wᵢ (1 − hᵢ) σᵤ²,

    for N units, each with the weight Wᵢ and the leverage hᵢ in the between regression. Each k is a rank.

    A unit of sampling weight vᵢ stands for so many alike, so its terms in σₑ² count vᵢ times, and Wᵢ is vᵢTᵢ.
    """
    parts = _well_conditioned(parts)
    within, between, unit = PartFit.of(parts.within), PartFit.of(parts.between), parts.unit.label
    df_within, df_between = parts.nobs - parts.count - within.rank, parts.count - between.rank
    _require_periods(parts, df_within)
    require_units(parts, between.rank)
    stands_for = parts.totals / parts.precisions  # vᵢ, or else 1
    error = sum_of_squares(parts.within, _residual(within, parts)) / df_within
    error /= float(np.average(stands_for, weights=parts.periods - 1))
    if not error:
        raise DataError(
            f"The outcome varies within one {unit} only as the regressors do, if at all, so the error has no variance "
            f'to weight by. Use method="between", or fixed effects: | {unit}.'
        )
    free = 1 - parts.leverage(between.system)
    excess = sum_of_squares(parts.between, _residual(between, parts)) - float(stands_for @ free) * error
    variance = excess / float(parts.totals @ free)
    notes = [
        f"The instruments do not move the endogenous regressors {where} units, so that part of the variance "
        "is from the residuals of pooled 2SLS."
        for where, fit in (("within", within), ("between", between))
        if fit.residual is None
    ]
    if variance <= 0:
        pooled = "2SLS" if parts.within.endogenous else "OLS"
        notes.append(
            f"The variance of the {unit} effects came out negative, and was set to 0. This is pooled {pooled}."
        )
    return VarianceComponents(max(variance, 0.0), error, df_within, df_between, tuple(notes))


def _well_conditioned(parts: Decomposition) -> Decomposition:
    """Orthonormal columns and the pooled residual give the same variances, so they stand in for columns that cancel."""
    system, residual = PartFit.of(parts.pooled)
    if residual is None or not (rss := sum_of_squares(parts.pooled, residual)):
        return parts
    change = recentring(system, kclass.k_class(system))
    sizes = system.sizes @ np.abs(change)
    if max(sizes[:-1].max(initial=0), sizes[-1] / rss**0.5) < _CANCELLING:
        return parts
    exact = parts.combined((system.lift(change),), system.instruments, system.endogenous)
    return replace(exact, within=replace(exact.within, sizes=sizes))  # what was rounding in the data still is


def _residual(fit: PartFit, parts: Decomposition) -> Floats:
    """Any consistent coefficients will serve, so the pooled ones stand in for a part that is not identified."""
    residual = PartFit.of(parts.pooled).residual if fit.residual is None else fit.residual
    if residual is None:
        raise IdentificationError(
            "The rank condition fails: the instruments do not move every endogenous regressor apart from the other "
            "regressors. Add an instrument that does."
        )
    return residual


def _require_periods(parts: Decomposition, df_within: int) -> None:
    unit = parts.unit.label
    if parts.nobs == parts.count:
        raise DataError(
            f"Each {unit} has one row in the sample, so its effect cannot be told from its error. Check that unit "
            "names what is seen in several periods; for a cross-section, leave method out."
        )
    if df_within <= 0:
        raise DataError(
            f"There are too few periods: {counted(parts.nobs, 'row')} in {counted(parts.count, 'unit')} leave no "
            f"degrees of freedom within units, for the error's variance. Use fewer terms or more periods."
        )


def require_units(parts: Decomposition, columns: int) -> None:
    """More of them than the independent `columns` of the regression on their means."""
    if parts.count <= columns:
        raise DataError(
            f"There are too few units: the model fits the means of {counted(parts.count, 'unit')} exactly, which "
            f"leaves no variance between them. Use fewer terms, more units, or fixed effects: | {parts.unit.label}."
        )
