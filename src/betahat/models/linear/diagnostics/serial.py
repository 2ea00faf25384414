"""Uncorrelated errors: Durbin-Watson, Breusch-Godfrey, and Wooldridge's test for short panels."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from betahat.design.rows import Matrix
from betahat.design.timeline import timeline
from betahat.design.whitening import Whitened
from betahat.errors import HypothesisError, counted
from betahat.inference.distributions import SIGNIFICANCE, t_pvalue
from betahat.inference.findings import Finding, f_finding, judged, tempered
from betahat.inference.wald import Wald
from betahat.models.linear.diagnostics.durbin_watson import lower_tail
from betahat.models.linear.diagnostics.godfrey import default_order, godfrey
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.remedies import for_serial_correlation, has_lagged_outcome
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import compact

_SHORT_PANEL = 0.02  # effects to a row, which is about the negative correlation that absorbing them induces
_ROUNDING = 1e-12  # of the residuals' sum of squares; scores that are smaller are zero
_NULL_SLOPE = -0.5  # of Δe on its lag, when the errors are uncorrelated


class _Verdicts(NamedTuple):
    fine: str
    problem: str
    advice: str


def _verdicts(fit: Regression, scope: str = "at lag 1", how: str = "serially") -> _Verdicts:
    caveat = "" if fit.time else ", if the rows are in order of time"
    problem = f"The errors are {how} correlated {scope}{caveat}."
    return _Verdicts(f"No sign of serial correlation {scope}.", problem, for_serial_correlation(fit))


def _is_short_panel(fit: Regression) -> bool:
    return fit.absorbed > _SHORT_PANEL * fit.nobs


def _has_slopes(fit: Regression) -> bool:
    return fit.effects is not None and fit.effects.has_slopes


def _effects_last(fit: Regression, matrix: Matrix[Whitened]) -> bool:
    """From one period to the next, as a unit's does and a season's does not."""
    before, sets = _earlier(matrix, 1)[0], fit.effects.dummies.sets if fit.effects else ()
    return any((codes == codes[before])[before >= 0].any() for codes, _, _ in sets)


def _residuals(inputs: DiagnosticInputs, *, short_panels: bool = False) -> tuple[Matrix[Whitened], Floats]:
    fit = inputs.fit
    fit.weighting.refuse_counts("this test")
    inputs.require_equal_chances()
    matrix = fit.whitened.whole("tests of serial correlation")
    if not short_panels and _is_short_panel(fit):
        cure = "See Wooldridge's test." if fit.unit else "With unit= and time=, Wooldridge's test applies."
        cure = "With unit= and time=, Breusch-Godfrey allows for that." if _has_slopes(fit) else cure
        raise HypothesisError(f"Absorbing so many effects correlates the residuals by itself. {cure}")
    if has_lagged_outcome(fit, fit.formula.exogenous) and _is_short_panel(fit) and _effects_last(fit, matrix):
        raise HypothesisError(
            "In a short panel, fixed effects bias the coefficient of a lagged outcome (Nickell's bias), and that "
            "alone correlates the residuals. Difference the model, and instrument the lag with earlier ones."
        )
    weights = fit.residual_weights
    return matrix, matrix.gather(lambda block: weights @ block.matrix)


def _earlier(matrix: Matrix[Whitened], lags: int) -> Integers:
    """For each lag and each row, the position of the row that many periods before, or -1."""
    order, clock = timeline(matrix.sample, lags)
    on_clock = np.full(clock[-1] + 1 + lags, -1)
    on_clock[clock + lags] = np.arange(len(clock)) if order is None else order
    if order is None and len(on_clock) == len(clock) + lags:  # with no gap, each lag is a view of the same array
        return sliding_window_view(on_clock, len(clock))[-2::-1]
    earlier = np.empty((lags, len(clock)), dtype=np.intp)
    for lag in range(1, lags + 1):
        earlier[lag - 1, slice(None) if order is None else order] = on_clock[clock + lags - lag]
    return earlier


def breusch_godfrey(inputs: DiagnosticInputs) -> Finding:
    """n R², from regressing the residuals on the regressors and on their own lags. See `godfrey`."""
    fit = inputs.fit
    lags = inputs.lags or default_order(fit)
    # Wooldridge's test is the safer at lag 1, but is blind to a season.
    matrix, residuals = _residuals(inputs, short_panels=(lags > 1 or _has_slopes(fit)) and fit.time is not None)
    if lags >= fit.df_resid:
        raise HypothesisError(f"The sample is too short for {counted(lags, 'lag')}.")
    earlier = _earlier(matrix, lags)
    occurs = earlier.max(axis=1) >= 0
    test = godfrey(fit, matrix, residuals, earlier if lags == 1 or occurs.all() else earlier[occurs])
    scope = "at lag 1" if lags == 1 else f"within {lags} lags"
    finding = judged("chi2", test.statistic, test.df, test.pvalue, *_verdicts(fit, scope))
    if test.corrected:
        return replace(finding, verdict=f"{finding.verdict} This p is net of the correlation that fitting induces.")
    return finding


def durbin_watson(inputs: DiagnosticInputs) -> Finding:
    """d = Σ (e_t − e_t−1)² / Σ e_t², over consecutive periods (Durbin and Watson, 1950).

    Each side is tested at half the level. The p-value is against positive correlation, unless negative is found.
    """
    (matrix, residuals), fit = _residuals(inputs), inputs.fit
    before = _earlier(matrix, 1)[0]
    later = np.flatnonzero(before >= 0)
    statistic = float(np.square(residuals[later] - residuals[before[later]]).sum() / (residuals @ residuals))
    lagged = has_lagged_outcome(fit, fit.formula.regressors)
    if fit.is_iv or fit.effects or lagged or fit.df_resid < 2:
        cause = "a lagged outcome, instruments, absorbed effects or so few rows"
        return Finding(f"It has no p-value with {cause}. See Breusch-Godfrey.", statistic, symbol="d")
    positive = lower_tail(fit, matrix, statistic)
    for side, pvalue in (("positively", positive), ("negatively", 1 - positive)):
        if pvalue < SIGNIFICANCE / 2:
            _, verdict, advice = _verdicts(fit, how=side)
            return Finding(verdict, statistic, None, pvalue, "d", advice, rejects=True)
    if positive < SIGNIFICANCE:
        verdict = f"No clear sign of positive correlation. Each side is tested at {SIGNIFICANCE / 2:.1%}."
    else:
        verdict = f"{_verdicts(fit).fine} This p is against the positive side."
    return Finding(verdict, statistic, None, positive, "d")


def wooldridge(inputs: DiagnosticInputs) -> Finding:
    """F = (ρ + ½)² / Var ρ, for the slope ρ of Δe on its lag, clustered by unit (Wooldridge, 2002).

    Differences of uncorrelated errors have a correlation of −½, whatever the unit's effect.
    """
    (matrix, residuals), fit = _residuals(inputs, short_panels=True), inputs.fit
    if _has_slopes(fit):
        raise HypothesisError("Differencing does not remove absorbed slopes. See Breusch-Godfrey.")
    before = _earlier(matrix, 1)[0]
    changes = np.where(before >= 0, residuals - residuals[before], np.nan)
    rows = np.flatnonzero((before >= 0) & ~np.isnan(changes[before]))
    now, then = changes[rows], changes[before[rows]]
    units = matrix.sample.values.calendar.units[matrix.sample.rows()]
    if (count := len(np.unique(units[rows]))) < 2:
        raise HypothesisError("It needs at least two units with three consecutive periods.")
    squares = then @ then
    slope = now @ then / squares if squares else 0.0
    spread = np.linalg.norm(np.bincount(units[rows], then * (now - slope * then)))
    if spread <= _ROUNDING * (residuals @ residuals):
        raise HypothesisError("The units' residuals change in step, which leaves no variance. It needs more units.")
    variance = (spread / squares) ** 2 * count / (count - 1)
    finding = f_finding(Wald(float((slope - _NULL_SLOPE) ** 2 / variance), (1, count - 1)), *_verdicts(fit))
    if not finding.rejects:
        return finding
    doubt = "No clear sign of serial correlation at lag 1: allowing for unequal variances"
    return tempered(finding, _robust_pvalue(residuals, before, units), doubt)


def _robust_pvalue(residuals: Floats, before: Integers, units: Integers) -> float:
    """Wooldridge's −½ needs a variance that is the same in each period, and his F many units of like size.

    For two consecutive rows t and s, (e_t − e_a)(e_s − e_b) has the mean 0 whatever the variances, if a and b are two
    other rows of the unit. Each term here is its average over all of those. Three rows have no two others, so there it
    is the product less what demeaning induces, and a unit's two terms have the variance of one.
    """
    units = compact(units, int(units.max()) + 1)[0]
    sizes = np.bincount(units)
    centred = (residuals - (np.bincount(units, residuals) / sizes)[units]) / np.abs(residuals).max()
    rows = np.flatnonzero((before >= 0) & (sizes[units] > 2))
    now, then, others = centred[rows], centred[before[rows]], sizes[units[rows]] - 2
    both, squares, pairs = (now + then) ** 2, np.bincount(units, centred**2)[units[rows]], others * (others - 1)
    rest = both / others + (both + now**2 + then**2 - squares) / np.maximum(pairs, 1)
    terms = now * then + np.where(pairs > 0, rest, squares / 6)
    spread = math.sqrt(np.where(pairs > 0, 1, 0.5) @ terms**2)
    return float(t_pvalue(float(terms.sum()) / spread, math.inf)) if spread else 1.0
