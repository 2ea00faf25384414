"""The estimators that `method` can name. A family is imported only when one of its own is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from betahat.errors import Span, SpecError, listing

if TYPE_CHECKING:
    from betahat.estimation.estimator import Estimator
    from betahat.estimation.model import WrittenSeries
    from betahat.language.formula import Formula
    from betahat.models.timeseries.cointegration.report import CointegrationReport as CointegrationReport
    from betahat.models.timeseries.unit_roots.report import SeriesReport as SeriesReport

METHODS = {
    "ols": "linear.estimators:OLS",
    "2sls": "linear.estimators:TwoStage",
    "liml": "linear.estimators:LIML",
    "fuller": "linear.estimators:Fuller",
    "gmm": "linear.estimators:GMM",
    "re": "panel.estimators:RandomEffects",
    "between": "panel.estimators:Between",
    "logit": "binary.estimators:Logit",
    "probit": "binary.estimators:Probit",
    "clogit": "binary.conditional.estimator:ConditionalLogit",
    "poisson": "counts.poisson:Poisson",
    "negbin": "counts.negbin:NegativeBinomial",
    "ologit": "categorical.ordered:OrderedLogit",
    "oprobit": "categorical.ordered:OrderedProbit",
    "mlogit": "categorical.multinomial:MultinomialLogit",
    "tobit": "censored.tobit.estimator:Tobit",
    "heckman": "censored.heckman.estimator:Heckman",
    "arellano_bond": "panel.dynamic.estimators:ArellanoBond",
    "blundell_bond": "panel.dynamic.estimators:BlundellBond",
    "sur": "systems.estimators:SUR",
    "3sls": "systems.estimators:ThreeStage",
    "arima": "timeseries.arima.estimator:ARIMA",
    "var": "timeseries.var.estimators:VAR",
    "vecm": "timeseries.var.estimators:VECM",
    "bayes": "bayes.estimator:Bayes",
}
# The methods that fit several equations.
IN_SYSTEMS = {word: METHODS[word] for word in ("sur", "3sls")}
IN_SYSTEMS |= {"ols": "systems.estimators:EquationOLS", "2sls": "systems.estimators:EquationTwoStage"}
# What a word means once a unit is named, where the fit then has more to say.
IN_PANELS = {
    "ols": "panel.estimators:PanelOLS",
    "2sls": "panel.estimators:PanelTwoStage",
    "liml": "panel.estimators:PanelLIML",
    "fuller": "panel.estimators:PanelFuller",
    "gmm": "panel.estimators:PanelGMM",
}
# And with no unit, once a time is named or the formula looks along the rows.
IN_TIME = {
    "ols": "timeseries.regression.estimators:TimeSeriesOLS",
    "2sls": "timeseries.regression.estimators:TimeSeriesTwoStage",
    "liml": "timeseries.regression.estimators:TimeSeriesLIML",
    "fuller": "timeseries.regression.estimators:TimeSeriesFuller",
    "gmm": "timeseries.regression.estimators:TimeSeriesGMM",
}
SYNONYMS = {"tsls": "2sls", "iv": "2sls", "ppml": "poisson", "nbreg": "negbin", "bayesian": "bayes"}
CHOICES = listing(list(METHODS), len(METHODS))


def load(word: str, *, has_unit: bool = False, has_time: bool = False, is_system: bool = False) -> "type[Estimator]":
    methods = METHODS | (IN_SYSTEMS if is_system else IN_PANELS if has_unit else IN_TIME if has_time else {})
    return _imported(methods[SYNONYMS.get(word, word)])


def for_event(word: str, formula: "Formula", span: Span | None) -> "type[Estimator]":
    """What a word means once the formula has event()."""
    if word != "ols" or formula.equations or formula.endogenous:
        raise SpecError(
            "event() averages the cohorts' effects in one equation by least squares, so it takes no other method and "
            "no instruments. Where all the treated start together, i(time, treated, ref=...) serves in any model.",
            span,
        )
    return _imported("events.estimator:EventStudy")


def _imported(path: str) -> "type[Estimator]":
    module, _, name = path.partition(":")
    estimator: type[Estimator] = getattr(import_module(f"{__package__}.{module}"), name)
    return estimator


def default_method(formula: "Formula") -> str:
    """The planner never moves to a likelihood unasked."""
    if formula.equations:
        return "3sls" if any(own.endogenous for own in formula.equations.values()) else "sur"
    return "2sls" if formula.endogenous else "ols"


# What is asked of series themselves, with no model


def series(written: "WrittenSeries", trend: str, lags: int | None) -> "SeriesReport":
    from betahat.models.timeseries.observed import observe
    from betahat.models.timeseries.unit_roots.report import series_report

    return series_report(observe(written), trend, lags)


def cointegration(written: "WrittenSeries", trend: str, lags: int | None) -> "CointegrationReport":
    from betahat.models.timeseries.cointegration.report import cointegration_report
    from betahat.models.timeseries.observed import observe

    return cointegration_report(observe(written), trend, lags)
