"""One- and two-step GMM on moments that are independent across units: g_i(b) = Z_i'(y_i − X_i b).

A weight matrix is S⁻¹, where S = R'R is held as its triangular factor. A step is then least squares on R⁻ᵀZ'[X y].
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from betahat.models.panel.dynamic.instruments import InstrumentList, Origins
from betahat.models.panel.dynamic.patchwork import Patchwork
from betahat.models.panel.dynamic.regressors import LevelColumns
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import independent, inverse, norms, solve, thin_qr, triangle

_NO_SPREAD = 1e-11  # of the largest spread of a standardised moment; a smaller one is rounding
# Instruments to a unit, from which their bias makes a 5% test reject about 10% of true hypotheses in simulations.
_BIASING_DIFFERENCES, _BIASING_SYSTEM = 0.3, 0.1
NEAREST_LAGS = 2
WEAK = 5.0  # in simulations of persistent outcomes, 5% tests reject over 10% of the time below about this strength
_EXACT_FIT = 1e-13  # of the terms that cancel in the residuals


def _whitened(factor: Floats, moments: Floats) -> Floats:
    """R⁻ᵀ times the moments."""
    return np.asarray(solve_triangular(factor, moments, trans="T", check_finite=False))


@dataclass(frozen=True, eq=False)
class PanelMoments:
    """What all the fits of one equation share, restricted or not."""

    listed: InstrumentList
    data: Patchwork  # [X y], less the regressors that are dropped
    instruments: Patchwork  # Z, less those that are collinear
    origins: Origins
    factor: Floats  # of Z'Z
    cross: Floats  # Z'[X y]

    @classmethod
    def of(cls, listed: InstrumentList) -> "PanelMoments":
        columns, instruments, origins = listed.columns, listed.matrix(), listed.origins()
        factor = instruments.factor()
        sizes = np.where(origins.regressors < 0, norms(factor), columns.sizes[origins.regressors])
        if len(kept := independent(factor, COLLINEAR * sizes)) < len(factor):
            instruments, factor = instruments.keeping(kept), triangle(factor[:, kept])
            origins = Origins(origins.sets[kept], origins.in_levels[kept], origins.regressors[kept])
        data = columns.in_levels().keeping(np.append(columns.kept, columns.width - 1))
        return cls(listed, data, instruments, origins, factor, instruments.cross(data))

    def __len__(self) -> int:
        return len(self.factor)

    @property
    def columns(self) -> LevelColumns:
        return self.listed.columns

    @property
    def are_many(self) -> bool:
        """Whether they bias the estimates enough to matter."""
        harmless = _BIASING_SYSTEM if self.columns.is_system else _BIASING_DIFFERENCES
        return len(self) > harmless * self.columns.grid.unit_count

    @cached_property
    def fewer(self) -> "PanelMoments | None":
        """The collapsed moments, if these are many and those can serve as a check.

        A system that collapsing does not shorten is checked by its nearest lags.
        """
        listed = replace(self.listed, collapsed=True)
        if self.columns.is_system and len(listed) >= len(self.listed):
            listed = listed.nearest(NEAREST_LAGS)
        if not self.are_many or len(listed) >= len(self):
            return None
        fewer = PanelMoments.of(listed)
        return None if len(fewer.unidentified()) else fewer

    def unidentified(self, among: Integers | None = None) -> Integers:
        """The columns that the instruments, or some of them, do not move apart from the earlier ones."""
        factor = self.factor if among is None else triangle(self.factor[:, among])
        projected = _whitened(factor, self.cross[:, :-1] if among is None else self.cross[among, :-1])
        kept = self.columns.kept
        return np.delete(kept, independent(triangle(projected), COLLINEAR * self.columns.sizes[kept]))

    @cached_property
    def strengths(self) -> dict[int, float]:
        """Of the regressors in the brackets, by their columns."""
        bracketed = range(len(self.columns.exogenous), len(self.columns.kept))
        return {int(self.columns.kept[place]): self._strength(place) for place in bracketed}

    def too_weak(self, *, is_widened: bool) -> list[int]:
        """The columns on which no verdict holds. One that is widened by `fewer` needs only those to be strong."""
        weak = [column for column, F in self.strengths.items() if F < WEAK]
        if weak and is_widened and self.fewer is not None:
            return [column for column in weak if self.fewer.strengths[column] < WEAK]
        return weak

    def _strength(self, place: int) -> float:
        """How far the instruments move one kept column apart from the others: about 1 if they do not at all.

        The column is regressed on the others by one step. F is the criterion that is left, over the part of it that
        comes from each unit's product with itself, which is what it would average by chance.
        """
        order = [*np.delete(np.arange(len(self.columns.kept)), place), place]
        step, weights = Step.of(self.cross[:, order], self.factor), np.zeros(self.data.width)
        weights[order] = np.append(-step.params, 1)
        sums = self.instruments.by_unit(self.data.times(weights))
        left = _whitened(self.factor, sums - self.cross[:, order[:-1]] @ (step.response @ sums))
        return step.criterion / float(np.square(left).sum())

    def weighting(self, sums: Floats) -> Floats:
        """The factor of S = Σ g g', from a column g for each unit.

        Moments that one unit alone has, as in a period of its own, can leave S singular. Such a direction gets the
        typical variance. Unlike a generalised inverse, that neither depends on units nor discards the moment.
        """
        factor = triangle(sums.T)
        standard = _whitened(self.factor, factor.T).T
        with np.errstate(all="ignore"):
            if _NO_SPREAD * np.linalg.norm(standard) * np.linalg.norm(inverse(standard)) < 1:
                return factor
        _, spreads, directions = np.linalg.svd(standard)
        has_spread = spreads > _NO_SPREAD * spreads[0]
        spreads[~has_spread] = np.median(spreads[has_spread])
        return np.asarray(triangle(spreads[:, None] * directions) @ self.factor)


class Step(NamedTuple):
    params: Floats
    response: Floats  # A = (X'Z S⁻¹Z'X)⁻¹X'Z S⁻¹, so that the error of the estimates is A Σ g_i
    factor: Floats  # of S
    misfit: Floats  # R⁻ᵀ Σ g_i at the estimates

    @classmethod
    def of(cls, cross: Floats, factor: Floats) -> "Step":
        columns = _whitened(factor, cross)
        basis, upper = thin_qr(columns[:, :-1])
        along = basis.T @ columns[:, -1]
        return cls(solve(upper, along), solve(upper, solve(factor, basis).T), factor, columns[:, -1] - basis @ along)

    @property
    def criterion(self) -> float:
        """g'S⁻¹g, which under the efficient weights is Hansen's (1982) J."""
        return float(self.misfit @ self.misfit)


@dataclass(frozen=True, eq=False)
class Steps:
    """The estimates of the free parameters a: those of the dummies, and then those that any restriction leaves."""

    moments: PanelMoments
    combination: Floats  # of [X y], such that the residuals are [X y] `combination` (−a, 1)
    count: int  # 1 or 2

    @classmethod
    def of(cls, moments: PanelMoments, count: int, origin: Floats, free: Floats) -> "Steps":
        """For the coefficients b = origin + free a. The intercept makes up for the means that the columns have lost."""
        columns, dummies = moments.columns, len(moments.columns.kept) - len(origin)
        combination = np.zeros((len(columns.kept) + 1, dummies + free.shape[1] + 1))
        combination[:dummies, :dummies] = np.eye(dummies)
        combination[dummies:-1, dummies:] = np.column_stack([free, -origin])
        combination[-1, -1] = 1
        combination[dummies] += columns.means[[*columns.estimated, -1]] @ combination[dummies:]
        return cls(moments, combination, count)

    @cached_property
    def cross(self) -> Floats:
        return self.moments.cross @ self.combination

    def _on_columns(self, step: Step) -> Floats:
        return np.asarray(self.combination @ np.append(-step.params, 1))

    def residuals(self, step: Step) -> Floats:
        """In levels, and weighted."""
        return self.moments.data.times(self._on_columns(step))

    @cached_property
    def first(self) -> Step:
        return Step.of(self.cross, self.moments.factor)

    @cached_property
    def first_residuals(self) -> Floats:
        return self.residuals(self.first)

    @cached_property
    def first_sums(self) -> Floats:
        """Each unit's moments at the first step."""
        return self.moments.instruments.by_unit(self.first_residuals)

    @cached_property
    def is_exact(self) -> bool:
        """Whether the differences are fitted exactly, which leaves no variance to weight or to test by."""
        columns = self.moments.columns
        terms = np.abs(self._on_columns(self.first)) @ columns.sizes[[*columns.kept, -1]]
        return bool(np.linalg.norm(columns.grid.differenced(self.first_residuals)) <= _EXACT_FIT * terms)

    @cached_property
    def second(self) -> Step:
        return Step.of(self.cross, self.moments.weighting(self.first_sums))

    @property
    def is_reweighted(self) -> bool:
        return self.count == 2 and not self.is_exact

    @property
    def last(self) -> Step:
        return self.second if self.is_reweighted else self.first

    @cached_property
    def sigma(self) -> float:
        """The standard deviation of the errors e, if Δe has twice their variance."""
        grid = self.moments.columns.grid
        df = grid.differences - len(self.last.params)
        return (
            float(np.linalg.norm(grid.differenced(self.residuals(self.last))) / np.sqrt(2 * df)) if df > 0 else np.nan
        )

    @cached_property
    def response(self) -> Floats:
        """B such that the robust covariance is B (Σ g_i g_i') B', with g_i from the first step.

        After two steps B = A₂ + D A₁, where D is the derivative of the second estimates in the first, through S.
        Multiplied out, that is Windmeijer's (2005) V₂ + D V₂ + V₂D' + D V₁D'. With h = S⁻¹ Σ g_i at the second step,

            D = A₂ Σ (Z_i'X_i g_i'h + g_i h'Z_i'X_i).
        """
        if not self.is_reweighted:
            return self.first.response
        data, instruments, sums = self.moments.data, self.moments.instruments, self.first_sums
        h = solve(self.second.factor, self.second.misfit)
        through_weights = instruments.cross(data, h @ sums) + sums @ data.by_unit(instruments.times(h)).T
        derivative = self.second.response @ through_weights @ self.combination[:, :-1]
        return np.asarray(self.second.response + derivative @ self.first.response)

    @cached_property
    def with_fewer(self) -> "Steps | None":
        """Where the instruments are many, the estimates that fewer give."""
        if (fewer := self.moments.fewer) is None:
            return None
        count = 2 if len(fewer) <= fewer.columns.grid.unit_count else 1  # one step on the system is the more biased
        return Steps(fewer, self.combination, count)
