"""betahat itself."""

from dataclasses import replace

import numpy as np

import betahat as bh
from benchmarks.model import DRAWS, POSTERIOR_DRAWS, STEPS, hypothesis

DIAGNOSTICS = ("breusch_pagan", "white", "durbin_watson", "breusch_godfrey", "jarque_bera", "reset")


def _estimate(model, table, fit=bh.fit, **options):
    return fit(model.formula("brackets"), table, **model.options, **options)


def _answer(result):
    return {"params": result.params, "std_errors": result.std_errors}


def fit(model, table, run):
    return lambda: _answer(_estimate(model, table))


def many(model, table, run):
    def call():
        answers = [_answer(result) for result in _estimate(model, table, bh.fit_many, by=model.by).values()]
        return {key: np.concatenate([answer[key].to_numpy() for answer in answers]) for key in answers[0]}

    return call


def posterior(model, table, run, instead=None):
    """With `instead`, that method's fit, as the yardstick."""

    def call():
        if instead:
            return {"params": _estimate(replace(model, method=instead), table).params}
        result = _estimate(model, table)
        result.draws(POSTERIOR_DRAWS)
        return _answer(result)

    return call


def stream(model, folder, run):
    return lambda: _answer(_estimate(model, folder, stream=True))


def summary(model, table, run):
    def call():
        result = _estimate(model, table)
        str(result)
        return _answer(result)

    return call


def test(model, table, run):
    result, text = _estimate(model, table), hypothesis(model, run)
    return lambda: {"F": (found := result.test(text)).F, "pvalue": found.pvalue}


def predict(model, table, run):
    result = _estimate(model, table)
    return lambda: {"lower": (found := result.predict_interval(table))["lower"], "upper": found["upper"]}


def marginal_effects(model, table, run):
    result = _estimate(model, table)
    return lambda: {"params": (found := result.marginal_effects())["estimate"], "std_errors": found["std_error"]}


def diagnose(model, table, run):
    result = _estimate(model, table)
    return lambda: {name: result.diagnose()[name].statistic for name in DIAGNOSTICS}


def diagnose_iv(model, table, run):
    result = _estimate(model, table)
    return lambda: {
        **{name: result.diagnose()[name].statistic for name in ("endogeneity", "overidentification")},
        **result.first_stage[["F", "partial_r2", "shea_r2"]],
    }


def orders(model, table, run):
    return lambda: {"params": _estimate(model, table).params}


def adf(model, table, run):
    def call():
        statistic = bh.series("y", table, lags=model.orders[0] if model.orders else None, trend="trend")[
            "adf"
        ].statistic
        return {"params": statistic}

    return call


def bands(model, table, run):
    result = _estimate(model, table)
    return lambda: {"params": result.impulse_responses(STEPS, draws=DRAWS)["estimate"]}


def forecast(model, table, run):
    result = _estimate(model, table)
    return lambda: {"params": (found := result.forecast(STEPS))["forecast"], "std_errors": found["std_error"]}


# Each takes the fit, its table, and the names of two regressors.
CALLS = {
    "print": lambda fit, table, a, b: len(str(fit)),
    "table": lambda fit, table, a, b: len(bh.table([fit, fit]).to_latex()),
    "tidy": lambda fit, table, a, b: fit.tidy()["lower"],
    "test": lambda fit, table, a, b: fit.test(f"{a} + {b} = 1").F,
    "likelihood_ratio": lambda fit, table, a, b: fit.test(f"{a} = 0", method="lr").chi2,
    "estimate": lambda fit, table, a, b: fit.estimate(f"{a} / {b}").std_error,
    "restrict": lambda fit, table, a, b: fit.restrict(f"{a} + {b} = 1").params,
    "with_vcov": lambda fit, table, a, b: fit.with_vcov("HC1").std_errors,
    "residuals": lambda fit, table, a, b: fit.residuals,
    "influence": lambda fit, table, a, b: fit.influence()["cooks_distance"],
    "vif": lambda fit, table, a, b: fit.vif()[a],
    "predict": lambda fit, table, a, b: fit.predict(table),
    "slope": lambda fit, table, a, b: fit.slope(a).std_error,
    "marginal_effects": lambda fit, table, a, b: fit.marginal_effects()["estimate"][a],
    "anova": lambda fit, table, a, b: fit.anova().iloc[0, 1],
    "fixed_effects": lambda fit, table, a, b: len(fit.fixed_effects()),
}


def call(model, table, run):
    result, rows = _estimate(model, table), table.dropna(subset=["y", *model.exogenous])
    return lambda: {"params": CALLS[model.call](result, rows, *model.exogenous[:2])}
