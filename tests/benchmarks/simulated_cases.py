"""The jobs on simulated data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks import data, peers
from benchmarks.case import Case
from benchmarks.data import Data, Feature
from benchmarks.model import Model, regressors

SMALL = 1_000


def large(*features: Feature) -> Data:
    return Data(features)


def small(*features: Feature) -> Data:
    return Data(features, SMALL)


OLS = Model()
IV = Model(regressors(9), "x10", ("z1", "z2"))
HC1 = Model(vcov="HC1")
CLUSTERED = Model(vcov="cluster")
FACTOR = Model((*regressors(10), "g"))
EFFECTS = Model(effects=("worker", "firm"))
LOGIT, PROBIT = Model(method="logit"), Model(method="probit")
OLOGIT, OPROBIT, MLOGIT = Model(method="ologit"), Model(method="oprobit"), Model(method="mlogit")
POISSON, NEGBIN, TOBIT = Model(method="poisson"), Model(method="negbin"), Model(method="tobit(left=0)")
ROBUST_POISSON = replace(POISSON, vcov="HC1")  # its default
POISSON_EFFECTS = replace(ROBUST_POISSON, effects=EFFECTS.effects)
GRAVITY = replace(ROBUST_POISSON, effects=("exporter_year", "importer_year", "pair"))
CONDITIONAL_LOGIT = replace(LOGIT, effects=("worker",))  # the planner's choice for groups so short
_SIX = [" + ".join(regressors(10)[start : start + 6]) for start in (0, 2, 4)]
SUR = Model(method="sur", equations=tuple(f"y{j} ~ {own}" for j, own in enumerate(_SIX, 1)))
THREE_STAGE = Model(method="3sls", equations=(SUR.equations[0], f"y2 ~ {_SIX[1]} + y1", f"y3 ~ {_SIX[2]} + y2"))
RANDOM, BETWEEN = Model(method="re"), Model(method="between")
DIFFERENCE_GMM = Model(regressors(3), effects=("year",), method="arellano_bond", lags="2:99")
SYSTEM_GMM = replace(DIFFERENCE_GMM, method="blundell_bond")
PANEL = (data.workers, data.years)
DYNAMIC = Data((*PANEL, data.persistence), 100_000, 3)
ARMA, AUTOMATIC = Model((), method="arima", orders=(1, 0, 1)), Model((), method="arima")
ARMAX, AIRLINE = replace(ARMA, exogenous=regressors(2), orders=(2, 0, 2)), replace(ARMA, orders=(0, 1, 1, 0, 1, 1))
MONTHLY = replace(AUTOMATIC, time="month", season=12)
CHOSEN_VAR = Model((), method="var", outcomes=("y1", "y2", "y3", "y4"))
VAR, ADF = replace(CHOSEN_VAR, orders=(4,)), Model((), orders=(4,))
BAYES = Model(method="bayes")
_CONTROLS = "csw(x2 + x3, x4 + x5 + x6, x7 + x8 + x9 + x10)"
NINE = replace(EFFECTS, exogenous=("x1", _CONTROLS), outcomes=("y", "y2", "y3"))
NINE_DATA = Data((data.connected, data.further_outcomes))
NINE_CLUSTERS = Data((data.connected, data.clusters, data.further_outcomes))
GROUPS = Model(by="cluster")  # of 100 rows each, on average


def series(rows: int, *features: Feature) -> Data:
    return Data(features, rows, 4)


LONG, SHORT = 100_000, 300

RACES = (
    Case("ols", OLS, large(), peers.CLASSICAL + peers.LINEARMODELS),
    Case("2sls", IV, large(data.instruments), peers.IV_PEERS),
    Case("hc1", HC1, large(), peers.GENERAL + peers.LINEARMODELS),
    Case("cluster", CLUSTERED, large(data.clusters), peers.GENERAL + peers.LINEARMODELS),
    Case("effects-connected", EFFECTS, large(data.connected), peers.ABSORBERS),
    Case("effects-chain", EFFECTS, large(data.chain), peers.ABSORBERS),
    Case("effects-low-mobility", EFFECTS, large(data.low_mobility), peers.ABSORBERS),
    Case(
        "effects-three", Model(effects=("worker", "firm", "year")), large(data.connected, data.years), peers.ABSORBERS
    ),
    Case("factor", FACTOR, large(data.factor), peers.CLASSICAL),
    Case("factor-text", FACTOR, large(data.text_factor), peers.CLASSICAL),
    Case("factor-by-slope", Model((*FACTOR.exogenous, "g:x1")), large(data.factor), peers.CLASSICAL),
    Case("cluster-text", CLUSTERED, large(data.text_clusters), peers.GENERAL),
    Case("wide-200", Model(regressors(200)), Data(rows=100_000, width=200), peers.CLASSICAL),
    Case("wide-1000", Model(regressors(1000)), Data(rows=20_000, width=1000), peers.CLASSICAL),
    Case("missing", OLS, large(data.missing), peers.CLASSICAL),
    Case("weights", Model(weights="w"), large(data.weights), peers.CLASSICAL),
    Case("splines", Model(("bs(x1, df=6)", *regressors(10)[1:])), large(), peers.GENERAL),
    Case("integers", OLS, large(data.integers), peers.CLASSICAL),
    Case("float32", OLS, large(data.float32), peers.CLASSICAL),
    Case("polars", OLS, large(), ("polars-ols", "fixest"), container="polars"),
    Case("arrow", OLS, large(), ("polars-ols", "fixest"), container="arrow"),
    Case("hc3", Model(vcov="HC3"), large(), peers.GENERAL),
    Case("hac", Model(vcov="HAC"), large(data.periods), peers.GENERAL),
    Case("logit", LOGIT, large(data.binary), peers.GLM_PEERS),
    Case("logit-effect", replace(LOGIT, effects=("cluster",)), large(data.clusters, data.binary), peers.GLM_ABSORBERS),
    Case("logit-conditional", CONDITIONAL_LOGIT, large(data.workers, data.binary), peers.CONDITIONAL_PEERS),
    Case("probit", PROBIT, large(data.binary), peers.GLM_PEERS),
    Case("poisson", POISSON, large(data.counts), peers.GLM_PEERS),
    Case("poisson-hc1", ROBUST_POISSON, large(data.counts), peers.GLM_PEERS),
    Case("poisson-effects", POISSON_EFFECTS, large(data.connected, data.counts), peers.GLM_ABSORBERS),
    Case("poisson-gravity", GRAVITY, large(data.trade), peers.GLM_ABSORBERS),
    Case("negbin", NEGBIN, large(data.counts), peers.NEGBIN_PEERS),
    Case("tobit", TOBIT, large(data.censored), peers.TOBIT_PEERS),
    Case("ologit", OLOGIT, large(data.ordered), peers.ORDERED_PEERS),
    Case("oprobit", OPROBIT, large(data.ordered), peers.ORDERED_PEERS),
    Case("mlogit", MLOGIT, large(data.choices), peers.MLOGIT_PEERS),
    Case("sur", SUR, large(data.three_outcomes), peers.SYSTEM_PEERS),
    Case("sur-hc1", replace(SUR, vcov="HC1"), large(data.three_outcomes), peers.LINEARMODELS),
    Case("3sls", THREE_STAGE, large(data.three_outcomes), peers.SYSTEM_PEERS),
    Case("random-effects", RANDOM, large(*PANEL), peers.PANEL_PEERS),
    Case("between", BETWEEN, large(*PANEL), peers.PANEL_PEERS),
    Case("arellano-bond", DIFFERENCE_GMM, DYNAMIC, ("plm",)),
    Case("blundell-bond", SYSTEM_GMM, DYNAMIC, ("plm",)),
    Case("arma", ARMA, series(LONG, data.arma), peers.ARIMA_PEERS),
    Case("arma-regressors", ARMAX, series(LONG, data.cycle), peers.ARIMA_PEERS),
    Case("arma-gaps", ARMA, series(LONG, data.arma, data.gaps), peers.ARIMA_PEERS),
    Case("arima-seasonal", AIRLINE, series(10_000, data.airline), peers.ARIMA_PEERS),
    Case("arima-automatic", AUTOMATIC, series(10_000, data.wandering), peers.SEARCH_PEERS, "orders"),
    Case("var", VAR, series(LONG, data.feedback), peers.VAR_PEERS),
    Case("var-automatic", CHOSEN_VAR, series(LONG, data.feedback), peers.VAR_PEERS),
    Case("adf", ADF, series(LONG, data.wandering), peers.ADF_PEERS, "adf"),
    Case("adf-automatic", Model(()), series(LONG, data.wandering), ("statsmodels", "urca"), "adf"),
    Case("bayes", BAYES, Data(rows=100_000), ("MCMCpack",), "posterior"),
    Case("bayes-against-ols", BAYES, large(), ("own-ols",), "posterior"),
    Case("many-nine", NINE, NINE_DATA, ("fixest",), "many"),
    Case("many-nine-cluster", replace(NINE, vcov="cluster"), NINE_CLUSTERS, ("fixest",), "many"),
    Case("many-groups", GROUPS, Data((data.clusters,), 100_000), ("fixest",), "many"),
    Case("many-groups-hc1", replace(GROUPS, vcov="HC1"), Data((data.clusters,), 100_000), ("fixest",), "many"),
    Case("marginal-effects", LOGIT, large(data.binary), peers.MARGINAL_PEERS, "marginal_effects"),
    Case("print-iv", IV, large(data.instruments), ("fixest", "ivreg", "linearmodels"), "summary"),
    Case("predict", OLS, large(), peers.STATSMODELS, "predict"),
    Case("diagnose", OLS, large(), peers.STATSMODELS, "diagnose"),
    Case("diagnose-iv", IV, large(data.instruments), peers.LINEARMODELS, "diagnose_iv"),
    Case("small-ols", OLS, small(), peers.CLASSICAL + peers.LINEARMODELS),
    Case("small-hc1", HC1, small(), peers.GENERAL + peers.LINEARMODELS),
    Case("small-cluster", CLUSTERED, small(data.clusters), peers.GENERAL + peers.LINEARMODELS),
    Case("small-2sls", IV, small(data.instruments), peers.IV_PEERS),
    Case("small-factor", FACTOR, small(data.factor), peers.CLASSICAL),
    Case("small-effects", EFFECTS, small(data.connected), peers.ABSORBERS),
    Case("small-logit", LOGIT, small(data.binary), peers.GLM_PEERS),
    Case("small-logit-effect", replace(LOGIT, effects=("g",)), small(data.factor, data.binary), peers.GLM_ABSORBERS),
    Case("small-logit-conditional", CONDITIONAL_LOGIT, small(data.workers, data.binary), peers.CONDITIONAL_PEERS),
    Case("small-probit", PROBIT, small(data.binary), peers.GLM_PEERS),
    Case("small-poisson", POISSON, small(data.counts), peers.GLM_PEERS),
    Case("small-poisson-hc1", ROBUST_POISSON, small(data.counts), peers.GLM_PEERS),
    Case("small-poisson-effects", POISSON_EFFECTS, small(data.connected, data.counts), peers.GLM_ABSORBERS),
    Case("small-negbin", NEGBIN, small(data.counts), peers.NEGBIN_PEERS),
    Case("small-tobit", TOBIT, small(data.censored), peers.TOBIT_PEERS),
    Case("small-ologit", OLOGIT, small(data.ordered), peers.ORDERED_PEERS),
    Case("small-oprobit", OPROBIT, small(data.ordered), peers.ORDERED_PEERS),
    Case("small-mlogit", MLOGIT, small(data.choices), peers.MLOGIT_PEERS),
    Case("small-sur", SUR, small(data.three_outcomes), peers.SYSTEM_PEERS),
    Case("small-3sls", THREE_STAGE, small(data.three_outcomes), peers.SYSTEM_PEERS),
    Case("small-random-effects", RANDOM, small(*PANEL), peers.PANEL_PEERS),
    Case("small-arellano-bond", DIFFERENCE_GMM, replace(DYNAMIC, rows=SMALL), ("plm",)),
    Case("small-arma", ARMA, series(SHORT, data.arma), peers.ARIMA_PEERS),
    Case("small-arma-regressors", ARMAX, series(SHORT, data.cycle), peers.ARIMA_PEERS),
    Case("small-arima-seasonal", AIRLINE, series(144, data.airline), peers.ARIMA_PEERS),
    Case("small-arima-automatic", AUTOMATIC, series(SHORT, data.wandering), peers.SEARCH_PEERS, "orders"),
    Case("small-seasonal-automatic", MONTHLY, series(144, data.airline, data.months), peers.SEARCH_PEERS, "orders"),
    Case("small-var", VAR, series(SHORT, data.feedback), peers.VAR_PEERS),
    Case("small-var-bands", VAR, series(SHORT, data.feedback), peers.VAR_PEERS, "bands"),
    Case("small-adf", ADF, series(SHORT, data.wandering), peers.ADF_PEERS, "adf"),
    Case("small-adf-automatic", Model(()), series(SHORT, data.wandering), ("statsmodels", "urca"), "adf"),
    Case("small-bayes", BAYES, small(), ("MCMCpack",), "posterior"),
    Case("small-forecast", ARMA, series(SHORT, data.arma), ("arima", "statsmodels"), "forecast"),
    Case("small-marginal-effects", LOGIT, small(data.binary), peers.MARGINAL_PEERS, "marginal_effects"),
    Case("small-test", OLS, small(), peers.STATSMODELS, "test"),
    Case("small-predict", OLS, small(), peers.STATSMODELS, "predict"),
    Case("small-diagnose", OLS, small(), peers.STATSMODELS, "diagnose"),
    Case("small-diagnose-iv", IV, small(data.instruments), peers.LINEARMODELS, "diagnose_iv"),
)
_BY_NAME = {case.name: case for case in RACES}
_AS_COMMANDS = ("small-ols", "small-factor", "small-logit", "small-arma", "small-bayes", "ols", "arma")

_GROWING = ("ols", "2sls", "cluster", "effects-connected", "effects-chain", "effects-three", "logit", "poisson-effects")
_GROWING += ("logit-conditional", "mlogit", "sur", "random-effects", "arellano-bond", "arma", "arma-gaps", "var", "adf")


def _more_rows(case: Case) -> Case:
    return replace(case.scaled(0.1), name=f"growth-rows-{case.name}", kind="growth", grown=case)


def _more(name: str, model: Model, features: Callable[[int], tuple[Feature, ...]]) -> Case:
    """`features` gives those of a table with so many times some size. The rows stay the same."""
    before, after = (Case(f"growth-{name}", model, Data(features(times), LONG)) for times in (1, 10))
    return replace(before, kind="growth", grown=after)


def _panel(times: int) -> tuple[Feature, ...]:
    return partial(data.workers, spell=10 * times), partial(data.years, spell=10 * times)


SIMULATED_CASES = (
    *RACES,
    *(_BY_NAME[name].as_command() for name in _AS_COMMANDS),
    *(_more_rows(_BY_NAME[name]) for name in _GROWING),
    _more("levels-factor", FACTOR, lambda times: (partial(data.factor, count=50 * times),)),
    _more("levels-effects", EFFECTS, lambda times: (partial(data.connected, more_firms=times),)),
    _more("clusters", CLUSTERED, lambda times: (partial(data.clusters, size=100 // times),)),
    _more("periods-two-way", Model(effects=("worker", "year")), _panel),
    _more("periods-random-effects", RANDOM, _panel),
    _more("categories-ologit", OLOGIT, lambda times: (partial(data.ordered, categories=5 * times),)),
    _more("categories-mlogit", MLOGIT, lambda times: (partial(data.choices, options=4 * times),)),
    Case("memory-ols", OLS, large(), kind="memory"),
    Case("memory-2sls", IV, large(data.instruments), kind="memory"),
    Case("memory-logit", LOGIT, large(data.binary), kind="memory"),
    Case("stream", OLS, Data(rows=100_000_000), task="stream", container="parquet", kind="stream"),
    Case("stream-logit", LOGIT, Data((data.binary,), 30_000_000), task="stream", container="parquet", kind="stream"),
)
