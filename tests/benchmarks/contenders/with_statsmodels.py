"""statsmodels, through its formula interface. Its parts are imported where a script of one job would need them."""

from dataclasses import replace

import numpy as np
import statsmodels.formula.api as smf

from benchmarks.model import DRAWS, HAC_LAGS, MOST_VAR_LAGS, STEPS, hypothesis

ORDERED = {"ologit": "logit", "oprobit": "probit"}
LIKELIHOODS = {
    "logit": smf.logit,
    "probit": smf.probit,
    "poisson": smf.poisson,
    "negbin": smf.negativebinomial,
    "mlogit": smf.mnlogit,
}


def _maximise(model, table):
    text = replace(model, effects=()).formula("brackets")
    if model.effects:
        from statsmodels.discrete.conditional_models import ConditionalLogit

        return ConditionalLogit.from_formula(text.replace("~ ", "~ 0+"), table, groups=table[model.effects[0]]).fit()
    if model.method in ORDERED:
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        return OrderedModel.from_formula(text, table, distr=ORDERED[model.method]).fit(method="lbfgs", disp=False)
    cov_type = "HC0" if model.vcov == "HC1" else "nonrobust"
    solver = "lbfgs" if model.method == "negbin" else "newton"  # the quickest for each
    return LIKELIHOODS[model.method](text, table).fit(method=solver, cov_type=cov_type, disp=False)


def _in_time(model, table):
    if model.method == "var":
        from statsmodels.tsa.vector_ar.var_model import VAR

        lags = {"maxlags": model.orders[0]} if model.orders else {"maxlags": MOST_VAR_LAGS, "ic": "bic"}
        return VAR(table[list(model.outcomes)].to_numpy()).fit(**lags)
    from statsmodels.tsa.arima.model import ARIMA

    exogenous = table[list(model.exogenous)].to_numpy() if model.exogenous else None
    seasonal = (*model.orders[3:], 12) if model.orders[3:] else (0, 0, 0, 0)
    return ARIMA(table["y"].to_numpy(), exogenous, model.orders[:3], seasonal).fit()


def _estimate(model, table):
    if model.method in ("arima", "var"):
        return _in_time(model, table)
    if model.method:
        return _maximise(model, table)
    text = model.formula("brackets")
    unfitted = smf.wls(text, table, weights=table[model.weights]) if model.weights else smf.ols(text, table)
    if model.vcov == "cluster":
        return unfitted.fit(cov_type="cluster", cov_kwds={"groups": table[model.clusters[0]].factorize()[0]})
    if model.vcov == "HAC":
        return unfitted.fit(cov_type="HAC", cov_kwds={"maxlags": HAC_LAGS, "use_correction": True})
    return unfitted.fit(cov_type="nonrobust" if model.vcov == "classical" else model.vcov)


def _answer(model, result):
    if model.method == "var":  # it has the lags of all variables together, and a column for each equation
        count, lags = result.neqs, result.k_ar
        order = [0, *(1 + lag * count + j for j in range(count) for lag in range(lags))]
        return {"params": result.params[order].T, "std_errors": result.stderr[order].T}
    if model.method == "arima":  # its errors are from the outer product of the scores
        return {"params": result.params[: len(result.bse) - 1]}
    params, std_errors = result.params, result.bse
    if model.method in ORDERED:  # it estimates the logs of the steps between cut points
        cuts = result.model.transform_threshold_params(params)[1:-1]
        return {"params": [*params[: len(model.exogenous)], *cuts]}
    if model.method and model.vcov == "HC1":  # for a likelihood, it has no small-sample factor
        std_errors = std_errors * (result.nobs / result.df_resid) ** 0.5
    return {"params": params, "std_errors": std_errors}


def fit(model, table, run):
    return lambda: _answer(model, _estimate(model, table))


def marginal_effects(model, table, run):
    result = _estimate(model, table)
    return lambda: {"params": (found := result.get_margeff()).margeff, "std_errors": found.margeff_se}


def test(model, table, run):
    result, text = _estimate(model, table), hypothesis(model, run)
    return lambda: {"F": (found := result.f_test(text)).fvalue, "pvalue": found.pvalue}


def predict(model, table, run):
    result = _estimate(model, table)
    return lambda: dict(zip(("lower", "upper"), result.get_prediction(table).conf_int(obs=True).T, strict=True))


def diagnose(model, table, run):
    from statsmodels.stats import diagnostic, stattools

    result = _estimate(model, table)
    return lambda: {
        "breusch_pagan": diagnostic.het_breuschpagan(result.resid, result.model.exog)[0],
        "white": diagnostic.het_white(result.resid, result.model.exog)[0],
        "durbin_watson": stattools.durbin_watson(result.resid),
        "breusch_godfrey": diagnostic.acorr_breusch_godfrey(result, nlags=1)[0],
        "jarque_bera": stattools.jarque_bera(result.resid)[0],
        "reset": diagnostic.linear_reset(result, power=3, use_f=True).fvalue,
    }


def adf(model, table, run):
    from statsmodels.tsa.stattools import adfuller

    def call():
        if model.orders:
            return {"params": adfuller(table["y"], model.orders[0], "ct", None)[0]}
        adfuller(table["y"], regression="ct")
        return {}  # it chooses the lags by another criterion

    return call


def bands(model, table, run):
    result = _estimate(model, table)

    def call():
        responses = result.irf(STEPS)
        responses.errband_mc(orth=True, repl=DRAWS)
        return {"params": responses.orth_irfs.transpose(2, 1, 0)}

    return call


def forecast(model, table, run):
    result = _estimate(model, table)

    def call():
        found = result.get_forecast(STEPS)
        found.conf_int()
        return {"params": found.predicted_mean, "std_errors": found.se_mean}

    return call


def call(model, table, run):
    from statsmodels.iolib.summary2 import summary_col
    from statsmodels.stats.anova import anova_lm
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    rows, (a, b) = table.dropna(subset=["y", *model.exogenous]), model.exogenous[:2]
    fit = _estimate(model, table)
    names = fit.model.exog_names
    compared = {
        "tidy": lambda: (fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int()[0])[-1],
        "test": lambda: fit.f_test(f"{a} + {b} = 1").fvalue,
        "likelihood_ratio": lambda: 2 * (fit.llf - _estimate(replace(model, exogenous=model.exogenous[1:]), rows).llf),
        "with_vcov": lambda: fit.get_robustcov_results("HC1").bse,
        "residuals": lambda: fit.resid,
        "influence": lambda: fit.get_influence().cooks_distance[0],
        "vif": lambda: [variance_inflation_factor(fit.model.exog, j) for j in range(len(names))][names.index(a)],
        "predict": lambda: fit.predict(rows),
        "marginal_effects": lambda: fit.get_margeff(dummy=True).margeff[names.index(a) - 1],
        "restrict": lambda: smf.glm(model.formula("brackets"), rows).fit_constrained(f"{a} + {b} = 1").params,
    }
    unlike = {
        "print": lambda: str(fit.summary()),
        "table": lambda: summary_col([fit, fit], stars=True).as_latex(),
        "anova": lambda: anova_lm(fit),
    }
    if model.call in compared:
        return lambda: {"params": np.asarray(compared[model.call]())}
    if model.call in unlike:
        return lambda: (unlike[model.call](), {})[1]
    raise NotImplementedError("it has no such call")
