"""Every job that is measured, and its target."""

from dataclasses import dataclass, replace

from benchmarks import data
from benchmarks.data import Data, Feature
from benchmarks.model import Model, regressors

SMALL = 1_000
WARM_UP_ROWS = 2_000  # enough for the widest model


@dataclass(frozen=True)
class Case:
    name: str
    target: float  # in a race, the least ratio of the fastest peer's time to betahat's; otherwise a ceiling
    model: Model
    data: Data
    peers: tuple[str, ...] = ()  # likeliest winner first, since the rest get less time
    task: str = "fit"
    container: str = "pandas"  # what betahat is given; each peer gets its own kind of table
    kind: str = "race"  # or memory, growth, flat or stream, which have no peers
    aim: float | None = None

    def scaled(self, scale: float) -> "Case":
        rows = max(round(self.data.rows * scale), min(self.data.rows, WARM_UP_ROWS))
        return replace(self, data=replace(self.data, rows=rows))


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

GENERAL = ("fixest", "lm", "pyfixest", "statsmodels")
CLASSICAL = ("polars-ols", *GENERAL)
LINEARMODELS, STATSMODELS = ("linearmodels",), ("statsmodels",)
IV_PEERS = ("fixest", "ivreg", "pyfixest", "linearmodels")
ABSORBERS = ("pyfixest-lsmr", "fixest", "pyfixest")
FORMULA_GLMS = ("statsmodels", "fixest", "pyfixest", "glm")
GLM_PEERS = ("fastglm", *FORMULA_GLMS)
GLM_ABSORBERS = ("fixest", "pyfixest", "pyfixest-lsmr", "alpaca")
NEGBIN_PEERS = ("fastglm", "statsmodels", "fixest", "MASS")
ORDERED_PEERS = ("ordinal", "MASS", "statsmodels")
MLOGIT_PEERS = ("statsmodels", "nnet", "VGAM")
TOBIT_PEERS = ("survival", "VGAM")
CONDITIONAL_PEERS = ("survival", "statsmodels")
MARGINAL_PEERS = ("statsmodels", "marginaleffects")
SYSTEM_PEERS, PANEL_PEERS = ("linearmodels", "systemfit"), ("linearmodels", "plm")
ARIMA_PEERS, SEARCH_PEERS = ("arima", "statsforecast", "statsmodels"), ("forecast", "statsforecast")
VAR_PEERS, ADF_PEERS = ("statsmodels", "vars"), ("statsmodels", "tseries", "urca")

CASES = (
    Case("ols", 8, OLS, large(), CLASSICAL + LINEARMODELS),
    Case("2sls", 12, IV, large(data.instruments), IV_PEERS),
    Case("hc1", 6, HC1, large(), GENERAL + LINEARMODELS),
    Case("cluster", 3, CLUSTERED, large(data.clusters), GENERAL + LINEARMODELS),
    Case("effects-connected", 2, EFFECTS, large(data.connected), ABSORBERS),
    Case("effects-chain", 2, EFFECTS, large(data.chain), ABSORBERS),
    Case("effects-low-mobility", 2, EFFECTS, large(data.low_mobility), ABSORBERS),
    Case("effects-three", 2, Model(effects=("worker", "firm", "year")), large(data.connected, data.years), ABSORBERS),
    Case("factor", 4, FACTOR, large(data.factor), CLASSICAL),
    Case("factor-text", 2, FACTOR, large(data.text_factor), CLASSICAL),
    Case("factor-by-slope", 2, Model((*FACTOR.exogenous, "g:x1")), large(data.factor), CLASSICAL),
    Case("cluster-text", 2, CLUSTERED, large(data.text_clusters), GENERAL),
    Case("wide-200", 2, Model(regressors(200)), Data(rows=100_000, width=200), CLASSICAL),
    Case("wide-1000", 2, Model(regressors(1000)), Data(rows=20_000, width=1000), CLASSICAL),
    Case("missing", 2, OLS, large(data.missing), CLASSICAL),
    Case("weights", 2, Model(weights="w"), large(data.weights), CLASSICAL),
    Case("splines", 2, Model(("bs(x1, df=6)", *regressors(10)[1:])), large(), GENERAL),
    Case("integers", 2, OLS, large(data.integers), CLASSICAL),
    Case("float32", 2, OLS, large(data.float32), CLASSICAL),
    Case("polars", 2, OLS, large(), ("polars-ols", "fixest"), container="polars"),
    Case("arrow", 2, OLS, large(), ("polars-ols", "fixest"), container="arrow"),
    Case("hc3", 2, Model(vcov="HC3"), large(), GENERAL),
    Case("hac", 2, Model(vcov="HAC"), large(data.periods), GENERAL),
    Case("logit", 4, LOGIT, large(data.binary), GLM_PEERS),
    Case("logit-effect", 2, replace(LOGIT, effects=("cluster",)), large(data.clusters, data.binary), GLM_ABSORBERS),
    Case("logit-conditional", 2, CONDITIONAL_LOGIT, large(data.workers, data.binary), CONDITIONAL_PEERS),
    Case("probit", 4, PROBIT, large(data.binary), GLM_PEERS),
    Case("poisson", 4, POISSON, large(data.counts), GLM_PEERS),
    Case("poisson-hc1", 4, ROBUST_POISSON, large(data.counts), GLM_PEERS),
    Case("poisson-effects", 3, POISSON_EFFECTS, large(data.connected, data.counts), GLM_ABSORBERS),
    Case("poisson-gravity", 2, GRAVITY, large(data.trade), GLM_ABSORBERS),
    Case("negbin", 8, NEGBIN, large(data.counts), NEGBIN_PEERS),
    Case("tobit", 8, TOBIT, large(data.censored), TOBIT_PEERS),
    Case("ologit", 8, OLOGIT, large(data.ordered), ORDERED_PEERS),
    Case("oprobit", 8, OPROBIT, large(data.ordered), ORDERED_PEERS),
    Case("mlogit", 8, MLOGIT, large(data.choices), MLOGIT_PEERS),
    Case("sur", 50, SUR, large(data.three_outcomes), SYSTEM_PEERS),
    Case("sur-hc1", 2, replace(SUR, vcov="HC1"), large(data.three_outcomes), LINEARMODELS),
    Case("3sls", 50, THREE_STAGE, large(data.three_outcomes), SYSTEM_PEERS),
    Case("random-effects", 10, RANDOM, large(*PANEL), PANEL_PEERS),
    Case("between", 2, BETWEEN, large(*PANEL), PANEL_PEERS),
    Case("arellano-bond", 5, DIFFERENCE_GMM, DYNAMIC, ("plm",)),
    Case("blundell-bond", 5, SYSTEM_GMM, DYNAMIC, ("plm",)),
    Case("arma", 3, ARMA, series(LONG, data.arma), ARIMA_PEERS),
    Case("arma-regressors", 3, ARMAX, series(LONG, data.cycle), ARIMA_PEERS),
    Case("arma-gaps", 3, ARMA, series(LONG, data.arma, data.gaps), ARIMA_PEERS),
    Case("arima-seasonal", 3, AIRLINE, series(10_000, data.airline), ARIMA_PEERS),
    Case("arima-automatic", 2, AUTOMATIC, series(10_000, data.wandering), SEARCH_PEERS, "orders"),
    Case("var", 3, VAR, series(LONG, data.feedback), VAR_PEERS),
    Case("var-automatic", 3, CHOSEN_VAR, series(LONG, data.feedback), VAR_PEERS),
    Case("adf", 3, ADF, series(LONG, data.wandering), ADF_PEERS, "adf"),
    Case("adf-automatic", 3, Model(()), series(LONG, data.wandering), ("statsmodels", "urca"), "adf"),
    Case("bayes", 10, BAYES, Data(rows=100_000), ("MCMCpack",), "posterior"),
    Case("bayes-against-ols", 0.5, BAYES, large(), ("own-ols",), "posterior"),
    Case("many-nine", 5, NINE, NINE_DATA, ("fixest",), "many"),
    Case("many-nine-cluster", 2, replace(NINE, vcov="cluster"), NINE_CLUSTERS, ("fixest",), "many"),
    Case("many-groups", 5, GROUPS, Data((data.clusters,), 100_000), ("fixest",), "many"),
    Case("many-groups-hc1", 2, replace(GROUPS, vcov="HC1"), Data((data.clusters,), 100_000), ("fixest",), "many"),
    Case("marginal-effects", 20, LOGIT, large(data.binary), MARGINAL_PEERS, "marginal_effects"),
    Case("print-iv", 2, IV, large(data.instruments), ("fixest", "ivreg", "linearmodels"), "summary"),
    Case("predict", 2, OLS, large(), STATSMODELS, "predict"),
    Case("diagnose", 2, OLS, large(), STATSMODELS, "diagnose"),
    Case("diagnose-iv", 2, IV, large(data.instruments), LINEARMODELS, "diagnose_iv"),
    Case("small-ols", 1, OLS, small(), CLASSICAL + LINEARMODELS, aim=2),
    Case("small-ols-lm", 1, OLS, small(), ("lm",), aim=2),
    Case("small-hc1", 3, HC1, small(), GENERAL + LINEARMODELS),
    Case("small-cluster", 3, CLUSTERED, small(data.clusters), GENERAL + LINEARMODELS),
    Case("small-2sls", 3, IV, small(data.instruments), IV_PEERS),
    Case("small-factor", 2, FACTOR, small(data.factor), CLASSICAL),
    Case("small-effects", 2, EFFECTS, small(data.connected), ABSORBERS),
    Case("small-logit", 1, LOGIT, small(data.binary), FORMULA_GLMS, aim=2),
    Case("small-logit-fastglm", 2, LOGIT, small(data.binary), ("fastglm",)),
    Case("small-logit-effect", 2, replace(LOGIT, effects=("g",)), small(data.factor, data.binary), GLM_ABSORBERS),
    Case("small-logit-conditional", 2, CONDITIONAL_LOGIT, small(data.workers, data.binary), CONDITIONAL_PEERS),
    Case("small-probit", 2, PROBIT, small(data.binary), GLM_PEERS),
    Case("small-poisson", 2, POISSON, small(data.counts), GLM_PEERS),
    Case("small-poisson-hc1", 2, ROBUST_POISSON, small(data.counts), GLM_PEERS),
    Case("small-poisson-effects", 2, POISSON_EFFECTS, small(data.connected, data.counts), GLM_ABSORBERS),
    Case("small-negbin", 2, NEGBIN, small(data.counts), NEGBIN_PEERS),
    Case("small-tobit", 2, TOBIT, small(data.censored), TOBIT_PEERS),
    Case("small-ologit", 2, OLOGIT, small(data.ordered), ORDERED_PEERS),
    Case("small-oprobit", 2, OPROBIT, small(data.ordered), ORDERED_PEERS),
    Case("small-mlogit", 2, MLOGIT, small(data.choices), MLOGIT_PEERS),
    Case("small-sur", 2, SUR, small(data.three_outcomes), SYSTEM_PEERS),
    Case("small-3sls", 2, THREE_STAGE, small(data.three_outcomes), SYSTEM_PEERS),
    Case("small-random-effects", 2, RANDOM, small(*PANEL), PANEL_PEERS),
    Case("small-arellano-bond", 2, DIFFERENCE_GMM, replace(DYNAMIC, rows=SMALL), ("plm",)),
    Case("small-arma", 1, ARMA, series(SHORT, data.arma), ARIMA_PEERS, aim=2),
    Case("small-arma-regressors", 1, ARMAX, series(SHORT, data.cycle), ARIMA_PEERS, aim=2),
    Case("small-arima-seasonal", 1, AIRLINE, series(144, data.airline), ARIMA_PEERS, aim=2),
    Case("small-arima-automatic", 2, AUTOMATIC, series(SHORT, data.wandering), SEARCH_PEERS, "orders"),
    Case("small-seasonal-automatic", 2, AUTOMATIC, series(144, data.airline, data.months), SEARCH_PEERS, "orders"),
    Case("small-var", 1, VAR, series(SHORT, data.feedback), VAR_PEERS, aim=2),
    Case("small-var-bands", 3, VAR, series(SHORT, data.feedback), VAR_PEERS, "bands"),
    Case("small-adf", 1, ADF, series(SHORT, data.wandering), ADF_PEERS, "adf", aim=2),
    Case("small-adf-automatic", 1, Model(()), series(SHORT, data.wandering), ("statsmodels", "urca"), "adf", aim=2),
    Case("small-bayes", 10, BAYES, small(), ("MCMCpack",), "posterior"),
    Case("small-forecast", 1, ARMA, series(SHORT, data.arma), ("arima", "statsmodels"), "forecast", aim=2),
    Case("small-marginal-effects", 2, LOGIT, small(data.binary), MARGINAL_PEERS, "marginal_effects"),
    Case("small-test", 2, OLS, small(), STATSMODELS, "test"),
    Case("small-predict", 2, OLS, small(), STATSMODELS, "predict"),
    Case("small-diagnose", 2, OLS, small(), STATSMODELS, "diagnose"),
    Case("small-diagnose-iv", 2, IV, small(data.instruments), LINEARMODELS, "diagnose_iv"),
    Case("command-small", 1 / 0.6, OLS, small(), ("script",), "command", "csv"),
    Case("command-small-factor", 1 / 0.6, FACTOR, small(data.text_factor), ("script",), "command", "csv"),
    Case("command-small-file", 1 / 0.6, OLS, small(), ("script",), "command_file", "csv"),
    Case("command-small-logit", 1 / 0.6, LOGIT, small(data.binary), ("script",), "command", "csv"),
    Case("command-small-poisson", 1 / 0.6, ROBUST_POISSON, small(data.counts), ("script",), "command", "csv"),
    Case("command-small-arma", 1 / 0.6, ARMA, series(SHORT, data.arma), ("script",), "command", "csv"),
    Case("command-small-arma-file", 1 / 0.6, ARMA, series(SHORT, data.arma), ("script",), "command_file", "csv"),
    Case("command-small-bayes", 1 / 0.6, BAYES, small(), ("script-r",), "command", "csv"),
    Case("command-small-bayes-file", 1 / 0.6, BAYES, small(), ("script-r",), "command_file", "csv"),
    Case("command-arma", 3, ARMA, series(LONG, data.arma), ("script",), "command", "csv"),
    Case("command-large", 3, OLS, large(), ("script",), "command", "csv"),
    Case("command-large-file", 3, OLS, large(), ("script",), "command_file", "csv"),
    Case("command-large-pyarrow", 2, OLS, large(), ("script-pyarrow",), "command", "csv"),
    Case("memory-ols", 0.25, OLS, large(), kind="memory"),
    Case("memory-2sls", 0.25, IV, large(data.instruments), kind="memory"),
    Case("memory-logit", 0.25, LOGIT, large(data.binary), kind="memory"),
    Case("growth-ols", 10, OLS, large(), kind="growth"),
    Case("growth-2sls", 10, IV, large(data.instruments), kind="growth"),
    Case("growth-arellano-bond", 10, DIFFERENCE_GMM, DYNAMIC, kind="growth"),
    Case("growth-arma", 10, ARMA, series(LONG, data.arma), kind="growth"),
    Case("growth-arma-gaps", 10, ARMA, series(LONG, data.arma, data.gaps), kind="growth"),
    Case("growth-var", 10, VAR, series(LONG, data.feedback), kind="growth"),
    Case("growth-adf", 10, ADF, series(LONG, data.wandering), task="adf", kind="growth"),
    Case("flat-logit", 1.25, LOGIT, large(data.binary), kind="flat"),
    Case("flat-poisson", 1.25, ROBUST_POISSON, large(data.counts), kind="flat"),
    Case("stream", 1, OLS, Data(rows=100_000_000), task="stream", container="parquet", kind="stream"),
    Case("stream-logit", 1, LOGIT, Data((data.binary,), 30_000_000), task="stream", container="parquet", kind="stream"),
)
