"""Uncorrelated errors: Durbin-Watson, Breusch-Godfrey, and Wooldridge's test for short panels."""

import numpy as np
from scipy import special

from betahat.analysis.auxiliary import augment, test_added
from betahat.analysis.diagnostics.finding import Finding, Subject, chi2_finding, f_finding
from betahat.design.rows import Matrix
from betahat.design.timeline import timeline
from betahat.errors import HypothesisError
from betahat.estimation.estimated import Estimated
from betahat.inference.results import SIGNIFICANCE
from betahat.inference.wald import Wald
from betahat.language.nodes import is_call
from betahat.language.vocabulary import inputs
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.cross_products import crossed
from betahat.numerics.quadratic_forms import durbin_watson_exact

_EXACT_ROWS = 300
_FINE = "No sign of serial correlation."


def _problem(fit: Estimated, kind: str = "serially") -> tuple[str, str]:
    """The verdict and the advice."""
    model = fit.plan.model
    caveat = "" if model.time else ", if the rows are in order of time"
    if _has_lagged_outcome(fit) and not fit.is_iv:
        advice = "With a lagged outcome this biases OLS. Add lags, or instrument the lagged outcome."
    elif model.covariance.uses_time or model.covariance.groups:
        advice = "The fit's covariance allows for it, within its lags or clusters. Consider adding lags."
    else:
        advice = f"Use vcov {f'cluster({model.unit.label})' if model.unit else 'HAC'}, or add lags to the model."
    return f"The errors are {kind} correlated{caveat}.", advice


def _is_short_panel(fit: Estimated) -> bool:
    return fit.reduction.absorbed > 0.02 * fit.reduction.nobs


def _has_lagged_outcome(fit: Estimated) -> bool:
    formula = fit.plan.model.formula
    outcome = set(inputs(formula.outcome.node, through_lags=True))
    lags = (n for term in formula.regressors for v in term.variables for n in inputs(v.node, through_lags=False))
    return any(is_call(lag, "lag") and outcome & set(inputs(lag, through_lags=True)) for lag in lags)


def _residuals(subject: Subject, *, short_panels: bool = False) -> tuple[Matrix, Floats]:
    subject.require_residuals()
    fit = subject.fit
    matrix = fit.rows.whole("tests of serial correlation")
    if not short_panels and _is_short_panel(fit):
        cure = "See Wooldridge's test." if fit.plan.model.unit else "With unit= and time=, Wooldridge's test applies."
        raise HypothesisError(f"Absorbing so many effects correlates the residuals by itself. {cure}")
    weights = fit.residual_weights
    return matrix, matrix.gather(lambda block: weights @ block.matrix)


def _earlier(matrix: Matrix, lags: int) -> Integers:
    """For each lag and each row, the position of the row that many periods before, or -1."""
    order, clock = timeline(matrix.sample, lags)
    on_clock = np.full(clock[-1] + 1 + lags, -1)
    on_clock[clock + lags] = np.arange(len(clock)) if order is None else order
    earlier = np.empty((lags, len(clock)), dtype=np.intp)
    for lag in range(1, lags + 1):
        earlier[lag - 1, slice(None) if order is None else order] = on_clock[clock + lags - lag]
    if (earlier < 0).all():
        raise HypothesisError("No two rows are in consecutive periods.")
    return earlier


def breusch_godfrey(subject: Subject) -> Finding:
    (matrix, residuals), fit = _residuals(subject), subject.fit
    lags = subject.lags or 1
    if lags >= fit.df_resid:
        raise HypothesisError(f"The sample is too short for {lags} lags.")
    lagged = np.append(residuals, 0)[_earlier(matrix, lags)]
    lagged /= 1 if (weights := matrix.sample.weights()) is None else np.sqrt(weights)
    augmented = augment(fit, lambda block, _: lagged[:, block.positions], (lags, 0, 0))
    if fit.is_iv:
        # The n R-squared form needs exogenous regressors, so the lagged residuals are tested in the IV regression.
        test = test_added(augmented, fit.plan.model.covariance)
        return chi2_finding(test.F * test.df[0], test.df[0], _FINE, *_problem(fit))
    if not len(augmented.added):
        raise HypothesisError("The lagged residuals are collinear with the regressors.")
    explained = np.square(augmented.system.factor[augmented.added, -1]).sum()
    return chi2_finding(len(residuals) * explained / fit.solution.rss, len(augmented.added), _FINE, *_problem(fit))


def durbin_watson(subject: Subject) -> Finding:
    """Its p-value is against positive correlation, as in the textbooks."""
    (matrix, residuals), fit = _residuals(subject), subject.fit
    before = _earlier(matrix, 1)[0]
    later = np.flatnonzero(before >= 0)
    statistic = float(np.square(residuals[later] - residuals[before[later]]).sum() / (residuals @ residuals))
    if fit.is_iv or fit.reduction.effects or _has_lagged_outcome(fit) or fit.df_resid < 2:
        cause = "a lagged outcome, instruments, absorbed effects or so few rows"
        return Finding(f"It has no p-value with {cause}. See Breusch-Godfrey.", statistic, symbol="d")
    pvalue = _durbin_watson_pvalue(fit, matrix, statistic)
    if min(pvalue, 2 * (1 - pvalue)) >= SIGNIFICANCE:
        return Finding(_FINE, statistic, None, pvalue, "d")
    verdict, advice = _problem(fit, "positively" if pvalue < 0.5 else "negatively")
    return Finding(verdict, statistic, None, pvalue, "d", advice)


def _durbin_watson_pvalue(fit: Estimated, matrix: Matrix, statistic: float) -> float:
    """Exact for a small sample. Otherwise from the beta distribution with the statistic's exact mean and variance."""
    order, clock = timeline(matrix.sample, 1)
    weights, count, df = fit.system.lift(fit.solution.basis).T, len(clock), fit.df_resid
    linked = np.concatenate([[False], np.diff(clock) == 1, [False]])  # whether each row follows the one before

    def basis(rows: slice) -> Floats:
        return np.asarray(weights @ matrix.block(rows if order is None else order[rows]).matrix)

    if count <= _EXACT_ROWS:
        return durbin_watson_exact(basis(slice(0, count)), np.diff(np.flatnonzero(~linked)), statistic)

    def sums(rows: slice) -> Floats:
        """Q'AQ, and the squared length of AQ, where A takes second differences within runs."""
        start, stop = max(rows.start - 1, 0), min(rows.stop + 1, count)
        own = basis(slice(start, stop))
        steps = np.zeros((len(own), stop - start + 1))
        steps[:, 1:-1] = np.diff(own) * linked[start + 1 : stop]
        steps = steps[:, rows.start - start : rows.stop - start + 1]
        return np.append(crossed(steps[:, :-1]), np.square(np.diff(steps)).sum())

    totals = threads.fold(matrix.spans(), sums, threads.add)
    inner, neighbours = totals[:-1].reshape(len(weights), len(weights)), linked[:-1] * 1.0 + linked[1:]
    first = neighbours.sum() - np.trace(inner)
    second = neighbours @ (neighbours + 1) - 2 * totals[-1] + np.square(inner).sum()
    mean, variance = first / df, 2 * (second - first**2 / df) / (df * (df + 2))
    size = mean * (4 - mean) / variance - 1
    return float(special.betainc(size * mean / 4, size * (1 - mean / 4), statistic / 4))


def wooldridge(subject: Subject) -> Finding:
    """Differences of uncorrelated errors have a correlation of -1/2, whatever the unit's effect."""
    (matrix, residuals), fit = _residuals(subject, short_panels=True), subject.fit
    if _has_lagged_outcome(fit) and not fit.is_iv and _is_short_panel(fit):
        raise HypothesisError(
            "In a short panel, fixed effects bias the coefficient of a lagged outcome (Nickell's bias), and that "
            "alone correlates the residuals. Difference the model, and instrument the lag with earlier ones."
        )
    before = _earlier(matrix, 1)[0]
    changes = np.where(before >= 0, residuals - residuals[before], np.nan)
    rows = np.flatnonzero((before >= 0) & ~np.isnan(changes[before]))
    now, then, units = (
        changes[rows],
        changes[before[rows]],
        matrix.sample.values.calendar.units[matrix.sample.rows()][rows],
    )
    if (count := len(np.unique(units))) < 2:
        raise HypothesisError("It needs at least two units with three consecutive periods.")
    slope = now @ then / (then @ then)
    variance = (
        np.square(np.bincount(units, then * (now - slope * then))).sum() / (then @ then) ** 2 * count / (count - 1)
    )
    return f_finding(Wald(float((slope + 0.5) ** 2 / variance), (1, count - 1)), _FINE, *_problem(fit))
