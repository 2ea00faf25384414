"""Are the errors of different units correlated in the same period? Pesaran's (2004) CD test.

CD = Σ √Tᵢⱼ ρᵢⱼ / √pairs, over the pairs of units, for the correlation ρᵢⱼ of their residuals in the Tᵢⱼ periods that
they share. No pair is visited: a sum of products over all pairs is the product of two sums.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from betahat.covariance.hac import DriscollKraay
from betahat.data.labels import Labels
from betahat.design.timeline import period_term
from betahat.errors import HypothesisError
from betahat.estimation.diagnostics import Assumption, Check
from betahat.inference.distributions import t_pvalue
from betahat.inference.findings import Finding, judged, tempered
from betahat.language.terms import Term
from betahat.models.linear.regression import Regression
from betahat.models.panel.decomposition import PURPOSE
from betahat.models.panel.diagnostics.inputs import Treatment, UnitEffects
from betahat.models.panel.lagged_outcome import factor_terms, units_of
from betahat.numerics.arrays import Floats, Integers, Mask, Sparse
from betahat.numerics.groups import is_nested

_MOST_CELLS = 2e7  # in an array over pairs of patterns and periods, or over units and patterns
_CELLS_TO_A_ROW = 4  # in a grid of units by periods, past which a large one is kept sparse
_CONSTANT = 1e-20  # of a sum of squares; a variation that is smaller is the rounding of the mean
_CANCELLED = 1e-10  # of a sum of squares; what is left of it after taking a squared sum away, if that is only rounding
_SUMS_TO_ZERO = 1e-7  # of the residuals' length; iterative absorbing leaves less in a period's sum
_MANY_PERIODS = 20  # from which Driscoll-Kraay errors are worth advising
_ROWS_TRIED = 4096  # to find a column that is the same for all units

_NO_PAIRS = "It needs units whose residuals vary over periods that they share."


def independent_units(effects: UnitEffects) -> Assumption:
    return Assumption("Independent units", {"pesaran": Check("Pesaran CD", partial(pesaran, effects))})


def pesaran(effects: UnitEffects) -> Finding:
    fit = effects.fit
    if fit.time is None:
        raise HypothesisError("It needs time=, to tell which rows of different units go together.")
    fit.weighting.refuse_counts("this test")
    fit.weighting.refuse_sampling("this test")
    fit.meat.require_residuals()
    matrix, units, weights = fit.rows.whole(PURPOSE), units_of(fit), fit.residual_weights
    _ = matrix.sample.values.calendar  # which refuses a period that a unit has twice
    periods = matrix.sample.groups(period_term(fit.time.node))
    if fit.effects:
        residuals = fit.whitened.whole(PURPOSE).gather(lambda block: block.unweighted(weights))
    else:
        residuals = matrix.gather(lambda block: weights @ block.less_offset())
    centred = _Grid.of(residuals, units, periods)
    statistic = _cd(standardised := centred.standardised())
    if _has_time_effects(effects, periods, residuals):
        verdict = "It has no p-value with time effects, which take out what it measures, and so bias it."
        return Finding(verdict, statistic, symbol="z")
    verdicts = "No sign that the units' errors move together.", "The units' errors move together from period to period."
    finding = judged("z", statistic, None, float(t_pvalue(statistic, math.inf)), *verdicts, _advice(fit, periods))
    robust = standardised.self_normalised()
    if _has_common_regressor(fit, periods):  # fitting it spreads the noisiest units' errors to the others
        robust = min(robust, centred.self_normalised())
    if min(statistic, robust) < 0:
        # Many units cannot all be opposed, but fitting a common trend makes their residuals look so.
        doubt = "No sign that the units' errors move together: against positive correlation alone"
        return tempered(finding, float(t_pvalue(min(statistic, robust), math.inf, ">")), doubt)
    doubt = "No clear sign that the units' errors move together: allowing for few periods and serial correlation"
    return tempered(finding, float(t_pvalue(robust, math.inf)), doubt)


class _Grid(NamedTuple):
    """A value for some pairs of unit and period."""

    units: Integers
    periods: Integers
    values: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, residuals: Floats, units: Labels, periods: Labels) -> "_Grid":
        """Each unit's residuals less their mean, for the units in which they vary."""
        codes, shape = units.codes, (len(units.levels), len(periods.levels))
        centred = residuals - (np.bincount(codes, residuals) / np.bincount(codes))[codes]
        varies = (np.bincount(codes, centred**2) > _CONSTANT * np.bincount(codes, residuals**2))[codes]
        if not varies.any():
            raise HypothesisError(_NO_PAIRS)
        return cls(codes[varies], periods.codes[varies], centred[varies] / np.abs(centred).max(), shape)

    def standardised(self) -> "_Grid":
        """With a mean square of 1 in each unit."""
        mean_squares = np.bincount(self.units, self.values**2)[self.units] / np.bincount(self.units)[self.units]
        return self._replace(values=self.values / np.sqrt(mean_squares))

    @property
    def is_dense(self) -> bool:
        return math.prod(self.shape) <= max(_MOST_CELLS, _CELLS_TO_A_ROW * len(self.values))

    def table(self) -> Sparse:
        from betahat.numerics.absorb import cross_table  # SciPy's sparse matrices are slow to import

        return cross_table(self.units, self.periods, self.shape, self.values)

    def over_pairs(self) -> float:
        """Σ rᵢⱼ over i ≠ j, where rᵢⱼ = Σₜ xᵢₜxⱼₜ."""
        return float(np.square(np.bincount(self.periods, self.values)).sum() - self.values @ self.values)

    def self_normalised(self) -> float:
        """Σ rᵢⱼ / √(2 Σ rᵢⱼ²), which needs neither many periods nor errors that are independent over time.

        The products of the units and those of the periods have one sum of squares, so the fewer are formed.
        """
        table = self.table().toarray() if self.is_dense else self.table()
        products = table.T @ table if self.shape[1] <= self.shape[0] else table @ table.T
        with_themselves = float(np.square(np.bincount(self.units, self.values**2)).sum())
        if (squares := float((products * products).sum()) - with_themselves) <= _CANCELLED * with_themselves:
            return 0.0
        return self.over_pairs() / math.sqrt(2 * squares)


def _cd(grid: _Grid) -> float:
    """Where the units have too many patterns of periods, each is standardised once, over all its own."""
    present = grid._replace(values=np.ones(len(grid.values)))
    if not (pairs := present.over_pairs()):
        raise HypothesisError(_NO_PAIRS)
    exact = _by_patterns(grid.table().toarray(), present.table().toarray() > 0) if grid.is_dense else None
    return grid.over_pairs() / math.sqrt(2 * pairs) if exact is None else exact


def _by_patterns(grid: Floats, seen: Mask) -> float | None:
    """CD itself. Units that are seen in the same periods share the same ones with any other, and so can be summed."""
    packed = np.packbits(seen, axis=1)
    _, first, kinds = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    patterns = seen[first].astype(np.float64)
    if len(patterns) * max(patterns.size, len(grid)) > _MOST_CELLS:
        return None
    shared = patterns @ patterns.T
    # For each two patterns: the sum of the first's units, each standardised over the shared periods; and their count.
    sums, counts = np.empty((len(patterns), *patterns.shape)), np.empty(shared.shape)
    for j, pattern in enumerate(patterns):
        own = grid[kinds == j]
        means, squares = own @ patterns.T / np.maximum(shared[j], 1), own**2 @ patterns.T
        variation = squares - shared[j] * means**2
        scales = 1 / np.sqrt(np.where(variation > _CANCELLED * squares, variation, np.inf))
        sums[j] = (scales.T @ own - (scales * means).sum(axis=0)[:, None]) * patterns * pattern
        counts[j] = np.count_nonzero(scales, axis=0)
    correlations = np.einsum("abt,bat->ab", sums, sums) - np.diag(np.diagonal(counts))  # less each unit with itself
    pairs = float((counts * counts.T).sum() - np.trace(counts))
    if not pairs:
        raise HypothesisError(_NO_PAIRS)
    return float((np.sqrt(shared) * correlations).sum()) / math.sqrt(2 * pairs)


def _has_time_effects(effects: UnitEffects, periods: Labels, residuals: Floats) -> bool:
    """With them CD diverges under the null (Juodis and Reese, 2022). In any form, they make each period sum to 0."""
    fit = effects.fit
    matrix = fit.rows.whole(PURPOSE)
    groups = map(matrix.sample.groups, factor_terms(fit))
    if any(is_nested(group.codes, len(group.levels), periods.codes) for group in groups):
        return True
    if effects.treatment is Treatment.RANDOM:  # GLS has other normal equations
        residuals = matrix.gather(lambda block: effects.residual @ block.less_offset())
    weighted = residuals if (weights := matrix.sample.weights()) is None else residuals * weights
    return bool(np.linalg.norm(np.bincount(periods.codes, weighted)) <= _SUMS_TO_ZERO * np.linalg.norm(weighted))


def _has_common_regressor(fit: Regression, periods: Labels) -> bool:
    """Such as a trend: it changes over time, but is the same for all units."""
    block = fit.rows.whole(PURPOSE).scattered(min(_ROWS_TRIED, 2 * fit.nobs))
    codes, count = periods.codes[block.positions], len(periods.levels)
    return any(np.ptp(column) and is_nested(codes, count, column) for column in block.matrix[list(fit.written)])


def _advice(fit: Regression, periods: Labels) -> str:
    assert fit.time is not None
    time = Term.of([fit.time])
    if isinstance(fit.covariance, DriscollKraay) or time in fit.covariance.groups:
        return "The fit's covariance allows for this."
    effects = f"Absorb {time.typed} as well" if fit.effects else f"Add C({time.typed})"
    return f"{effects}, for shocks that all units share" + (
        "; or use vcov DK." if len(periods.levels) >= _MANY_PERIODS else "."
    )
