"""What to do about errors that are correlated or of unequal variance. One covariance must serve for both."""

from collections.abc import Iterable

from betahat.covariance.hac import HAC
from betahat.design.axis import axis_of
from betahat.design.lag_forms import level_of
from betahat.design.schema import calls_in
from betahat.design.stored_lags import stored_lags
from betahat.design.values import is_lag
from betahat.errors import DataError
from betahat.language.terms import Term
from betahat.language.trends import levels_of
from betahat.language.vocabulary import inputs
from betahat.models.linear.regression import Regression
from betahat.numerics.groups import is_nested

_ENOUGH_CLUSTERS = 10  # to advise clustering; on fewer, its tests have little power
_SMALL_GROUP = 10  # rows to an effect, up to which HC1 stays biased however many the groups


def has_lagged_outcome(fit: Regression, terms: Iterable[Term]) -> bool:
    terms = list(terms)
    return _has_written_lag(fit, terms) or _has_stored_lag(fit, terms)


def _has_stored_lag(fit: Regression, terms: Iterable[Term]) -> bool:
    """A column such as inf_1, in one series."""
    if fit.time is None or fit.unit or (rows := fit.rows.in_memory) is None or fit.outcome != fit.system.width - 1:
        return False
    own = set(terms)
    columns = (column for column in fit.layout.columns if column.term in own)
    nodes = {variable.node for column in columns for variable, level in column.parts if level is None}
    try:
        return bool(stored_lags(rows.sample, axis_of(rows.sample), nodes, level_of(fit.formula.outcome.node)))
    except DataError:
        return False


def _has_written_lag(fit: Regression, terms: Iterable[Term]) -> bool:
    if not any(map(is_lag, calls_in(fit.sample_needs))):
        return False
    outcome = set(inputs(fit.formula.outcome.node, through_lags=True))
    lags = (n for term in terms for v in term.variables for n in inputs(v.node, through_lags=False))
    return any(is_lag(lag) and outcome & set(inputs(lag, through_lags=True)) for lag in lags)


def better_covariance(fit: Regression) -> str | None:
    """One that allows for serial correlation, or None if the fit's own does."""
    sample = fit.whitened.whole("tests of serial correlation").sample
    if isinstance(fit.covariance, HAC) and fit.covariance.lags != 0:
        return None
    if fit.unit is None:
        return "HAC"
    units = sample.groups(Term.of([fit.unit]))
    if any(is_nested(units.codes, len(units.levels), sample.groups(term).codes) for term in fit.covariance.groups):
        return None
    long_series = len(units.levels) < min(_ENOUGH_CLUSTERS, sample.nobs / len(units.levels))
    return "HAC" if long_series else f"cluster({fit.unit.label})"


def for_serial_correlation(fit: Regression) -> str:
    """Nothing without `time`, since row order may be no order in time."""
    if fit.time is None:
        return ""
    if has_lagged_outcome(fit, fit.formula.exogenous):
        return "With a lagged outcome this biases the estimates. Add lags, or instrument the lagged outcome."
    if vcov := better_covariance(fit):
        return f"Use vcov {vcov}, or add lags to the model."
    return "The fit's covariance allows for it, within its lags or clusters. Consider adding lags."


def for_heteroskedasticity(fit: Regression, *, correlated: bool) -> str:
    """`correlated` is whether the report finds serial correlation too."""
    if correlated and fit.time and (vcov := better_covariance(fit)):
        return f"Use vcov {vcov}, which allows for this and for the serial correlation."
    if fit.covariance.is_robust:
        return "The fit's covariance allows for this."
    if correlated:
        return "Use a robust vcov, or weights."
    effects = fit.effects
    if effects and len(effects.groups[0].levels) >= max(_ENOUGH_CLUSTERS, fit.nobs / _SMALL_GROUP):
        return f"Use vcov cluster({levels_of(effects.terms[0])}), or weights."
    return "Use vcov HC1 (HC3 in small samples), or weights."
