"""betahat itself."""

import compileall
import sysconfig
from dataclasses import replace
from pathlib import Path

import numpy as np

import betahat as bh
from benchmarks.contenders.with_script import json_from
from benchmarks.model import DRAWS, HAC_LAGS, POSTERIOR_DRAWS, PRIOR, STEPS, hypothesis

COMMAND = Path(sysconfig.get_path("scripts")) / "betahat"
DIAGNOSTICS = ("breusch_pagan", "white", "durbin_watson", "breusch_godfrey", "jarque_bera", "reset")


def _estimate(model, table, fit=bh.fit, **options):
    vcov = {"cluster": "cluster(cluster)", "HAC": f"HAC({HAC_LAGS})"}.get(model.vcov, model.vcov)
    if model.is_panel:
        options |= {"unit": "worker", "time": "year"}
    if "month" in getattr(table, "columns", ()):
        options["time"] = "month"
    if model.method == "bayes":
        options["prior"] = PRIOR
    if model.lags:
        vcov = None  # its own, which is robust
    return fit(
        model.formula("brackets"), table, vcov=vcov, weights=model.weights, method=model.written_method, **options
    )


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
    result, text = _estimate(model, table), hypothesis(run)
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


def _command(*arguments):
    # pip has compiled the peers to bytecode, but it leaves an editable install as it is.
    compileall.compile_dir(Path(bh.__file__).parent, quiet=2)

    def call():
        printed = json_from(COMMAND, *arguments, "--format", "json")
        (result,) = printed["models"].values() if "models" in printed else [printed]
        return {key: list(result[key].values()) for key in ("params", "std_errors")}

    return call


def command(model, path, run):
    method = ["--method", model.written_method] if model.method else []
    prior = ["--prior", PRIOR] if model.method == "bayes" else []
    return _command("fit", model.formula("brackets"), path, *method, *prior)


def command_file(model, path, run):
    spec = path.with_suffix(".bh")
    method = f"method: {model.written_method}\n" if model.method else ""
    method += f"prior: {PRIOR}\n" if model.method == "bayes" else ""
    spec.write_text(f"data: {path.name}\n{model.formula('brackets')}\n{method}")
    return _command("run", spec)
