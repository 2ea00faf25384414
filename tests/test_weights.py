"""Frequency weights against the same rows written out, and sampling weights against R's survey and sandwich."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import betahat as bh
from weighted import COVARIANCES, MODELS, QUESTIONS, REFUSED, answer, differences, expanded, table

DATA = table()
EXPANDED = expanded(DATA)
COUNTED, SAMPLED = {"weights": "frequency(n)"}, {"weights": "sampling(w)"}
IN_ORDER = ("durbin_watson", "breusch_godfrey", "wooldridge", "pesaran")


def fitted(name, data=DATA, **options):
    formula, own = MODELS[name]
    return bh.fit(formula, data, **own | options)


def comparable(found):
    """Less what names the weights, or counts the table's own rows that were dropped."""
    if isinstance(found, dict):
        return {key: comparable(own) for key, own in found.items() if key not in ("weights", "dropped")}
    if isinstance(found, list):
        return [own for own in found if not str(own).lstrip("- ").startswith(("Weights", "Dropped"))]
    return found


def everything(fit, questions=QUESTIONS):
    found = {name: answer(question, fit) for name, question in questions.items()}
    if "summary" in found:
        found["summary"] = found["summary"].partition("\nNotes\n")[0].splitlines()
    # Advice on unequal variances heeds the tests of serial correlation, which rows written out in turn would fail.
    findings = {key: own.to_dict() | {"advice": ""} for key, own in fit.diagnose().items() if key not in IN_ORDER}
    return comparable(found | findings)


UNDER_EACH_COVARIANCE = {
    name: QUESTIONS[name] for name in ("json", "vcov", "joint", "lm", "wild", "ar", "clr", "chow", "marginal_effects")
}


@pytest.mark.parametrize("name", MODELS)
def test_counts_give_all_that_the_expanded_rows_give(name):
    questions = dict(QUESTIONS)
    if name == "group means":  # a new group's mean needs its rows' weights
        questions = {key: own for key, own in questions.items() if key not in ("prediction", "interval", "confidence")}
    counted, written_out = fitted(name, **COUNTED), fitted(name, EXPANDED)
    found = everything(counted, questions)
    assert differences(found, everything(written_out, questions)) == {}
    assert sum(own is not REFUSED for own in found.values()) > 20
    assert counted.plan.nobs == written_out.plan.nobs


@pytest.mark.parametrize("name", [name for name in MODELS if "bayes" not in str(MODELS[name])])
def test_counts_give_every_covariance_of_the_expanded_rows(name):
    fits = fitted(name, **COUNTED), fitted(name, EXPANDED)
    for vcov in COVARIANCES:
        counted, written_out = (answer(fit.with_vcov, vcov) for fit in fits)
        if written_out is REFUSED:
            assert counted is REFUSED
        else:
            found, expected = (everything(own, UNDER_EACH_COVARIANCE) for own in (counted, written_out))
            assert differences(found, expected) == {}, vcov


@pytest.mark.parametrize("method", ["ols", "logit", "poisson", "ologit", "bayes"])
def test_a_contingency_table_is_its_cases(method):
    cells = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [30, 10, 12, 25]})
    fits = bh.fit("y ~ x", cells, method=method, **COUNTED), bh.fit("y ~ x", expanded(cells), method=method)
    assert differences(*map(everything, fits)) == {}


def test_driscoll_kraay_errors_add_up_counted_rows():
    fits = fitted("periods", vcov="DK(1)", **COUNTED), fitted("periods", EXPANDED, vcov="DK(1)")
    assert differences(*map(everything, fits)) == {}


def test_the_jackknife_decides_in_some_of_those():
    assert "rare" in fitted("thin", vcov="HC1", **COUNTED).to_dict()["safeguards"]
    assert "rare" in fitted("effects", vcov="HC1", **COUNTED).to_dict()["safeguards"]


def test_a_row_that_counts_for_several_is_no_singleton():
    alone = DATA[DATA["n"] > 0].groupby("small")["n"].agg(["size", "sum"]).query("size == 1")
    dropped = bh.fit("y ~ x | small", DATA, **COUNTED).to_dict()["dropped"]
    assert dropped["they are singletons, alone in a fixed effect"] == (alone["sum"] == 1).sum() < len(alone)
    assert dropped["the weight is zero"] == (DATA["n"] == 0).sum()


@pytest.mark.parametrize("method", ["ols", "logit", "poisson"])
def test_counted_models_compare_as_expanded_ones(method):
    def compared(data, **options):
        formulas = {"small": "chosen ~ x", "large": "chosen ~ x + v"}
        return bh.compare({name: bh.fit(own, data, method=method, **options) for name, own in formulas.items()})

    assert differences(str(compared(DATA, **COUNTED)), str(compared(EXPANDED))) == {}


@pytest.mark.parametrize("name", ["ols", "effects", "2sls", "logit", "negbin", "tobit", "sur", "random"])
def test_counts_in_the_billions_are_never_written_out(name):
    few, many = (fitted(name, weights=f"frequency({own})", vcov="HC0") for own in ("n", "n * 1e9"))
    assert many.nobs == few.nobs * 10**9
    assert str(many) and str(many.diagnose())
    if name != "random":  # whose units' means become exact
        np.testing.assert_allclose(many.params, few.params, rtol=1e-6)
        np.testing.assert_allclose(many.std_errors * 10**4.5, few.std_errors, rtol=1e-6)


@pytest.mark.parametrize("weights", ["frequency(n)", "sampling(w)"])
@pytest.mark.parametrize("source", ["parquet", "dask"])
@pytest.mark.parametrize(
    ("name", "vcov"),
    [
        ("learned", "HC3"),
        ("thin", "HC1"),
        ("gmm", "cluster(unit)"),
        ("separated", "HC1"),
        ("tobit", "HC2"),
        ("heckman", "HC1"),
        ("3sls", "HC1"),
    ],
)
def test_streams_give_the_same(name, vcov, source, weights, tmp_path, monkeypatch):
    monkeypatch.setattr("betahat.files.datafile.BATCH_BYTES", 8000)
    if source == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(DATA, npartitions=2)
    else:
        DATA.to_parquet(data := tmp_path / "d.parquet")
    streamed = fitted(name, data, weights=weights, vcov=vcov, stream=source != "dask" or None)
    assert "streamed" in streamed.plan.data
    assert differences(streamed.to_dict(), fitted(name, weights=weights, vcov=vcov).to_dict()) == {}


# Sampling weights


@pytest.mark.parametrize("name", [name for name in MODELS if "bayes" not in str(MODELS[name])])
def test_nothing_depends_on_the_scale_of_sampling_weights(name):
    fit, rescaled = fitted(name, **SAMPLED), fitted(name, DATA.assign(w=DATA["w"] * 3e5), **SAMPLED)
    assert differences(everything(fit), everything(rescaled)) == {}
    assert fit.to_dict()["vcov"] == ("cluster(unit)" if name == "clogit" else "HC1")


@pytest.mark.parametrize("name", [name for name in MODELS if "bayes" not in str(MODELS[name])])
def test_equal_sampling_weights_are_no_weights(name):
    names = ("tidy", "sigma", "rsquared", "loglik", "variance_components", "marginal_effects", "influence", "lm")
    fits = fitted(name, weights="sampling(7 + 0*w)"), fitted(name, vcov="HC1")
    assert differences(*([answer(QUESTIONS[own], fit) for own in names] for fit in fits)) == {}


# From svyglm and svyivreg of R's survey, on svydesign(~1, weights=~w); or for clusters, svydesign(~unit, weights=~w).
SURVEY = [
    ("y ~ x + v", {}, [1.155631266, 0.7769976954, -0.4767399891], [0.1280281499, 0.1639067261, 0.1329182486]),
    (
        "y ~ x + v",
        {"vcov": "cluster(unit)"},
        [1.155631266, 0.7769976954, -0.4767399891],
        [0.1600017038, 0.1529080043, 0.1171403099],
    ),
    (
        "chosen ~ x + v",
        {"method": "logit"},
        [0.3377461003, 0.6214193395, -0.5684727797],
        [0.1526084855, 0.1761503528, 0.1625032917],
    ),
    (
        "visits ~ x + v",
        {"method": "poisson"},
        [0.7716390208, 0.4385359116, -0.259004126],
        [0.08487534987, 0.1103733883, 0.08274873189],
    ),
    (
        "y ~ x + [d ~ z1 + z2]",
        {},
        [1.066056404, 0.6341283309, 0.6175328754],
        [0.1016716355, 0.1285540392, 0.08094264517],
    ),
]


@pytest.mark.parametrize(("formula", "options", "params", "errors"), SURVEY)
def test_against_survey_which_has_n_less_1_for_n_less_k(formula, options, params, errors):
    fit = bh.fit(formula, DATA, **SAMPLED, **options)
    np.testing.assert_allclose(fit.params, params, rtol=1e-8)
    np.testing.assert_allclose(fit.std_errors * np.sqrt(237 / 239), errors, rtol=1e-7)


def test_against_sandwich_and_the_dispersion_of_survey():
    fit = bh.fit("y ~ x + v", DATA, **SAMPLED)
    np.testing.assert_allclose(fit.std_errors, [0.128567218217, 0.164596862730, 0.133477906899], rtol=1e-9)
    np.testing.assert_allclose(fit.with_vcov("HC3").std_errors, [0.131117769489, 0.169147164786, 0.138305853711])
    assert fit.sigma**2 * 237 / 239 == pytest.approx(3.009697772)


def test_learned_means_are_those_of_the_population():
    """svymean and svyvar give these."""
    column = bh.fit("y ~ scale(x)", DATA, **SAMPLED).design().X["scale(x)"]
    np.testing.assert_allclose(column, (DATA["x"] + 0.1074724586) / 0.995100166538, atol=1e-9)


def test_a_prediction_interval_ignores_a_new_rows_weight():
    fit, new = bh.fit("y ~ x", DATA, **SAMPLED), pd.DataFrame({"x": [1.0, 1.0], "w": [0.01, 500]})
    of_mean = fit.predict_interval(new, kind="confidence")["std_error"]
    np.testing.assert_allclose(fit.predict_interval(new)["std_error"], np.hypot(of_mean, fit.sigma))


def test_marginal_effects_average_over_the_population():
    fit = bh.fit("chosen ~ x + v", DATA, method="logit", **SAMPLED)
    slopes = fit.fitted * (1 - fit.fitted) * fit.params["x"]
    assert fit.marginal_effects().loc["x", "estimate"] == pytest.approx(np.average(slopes, weights=DATA["w"]))


def test_a_few_heavy_rows_count_as_few():
    """A mean has the variance σ² Σw² / (Σw)², of which each row's share is w²/Σw²."""
    weights = np.where(DATA.index < 6, 12.0, 1)
    found = bh.fit("y ~ 1", DATA.assign(w=weights), **SAMPLED).test("b1 = 0").safeguard
    assert found.effective == pytest.approx(np.sum(weights**2) ** 2 / np.sum(weights**4))
    assert found.df[1] <= found.effective


def test_a_studentized_residual_takes_sigma_from_the_fit_without_its_row():
    fit, without = (bh.fit("y ~ x + v", own, **SAMPLED) for own in (DATA, DATA.drop(index=4)))
    row = fit.influence().loc[4]
    assert row["studentized"] == pytest.approx(fit.residuals[4] / without.sigma / np.sqrt(1 - row["leverage"]))


def test_random_effects_recover_the_variances_of_the_population():
    """Units with large effects are drawn four times as often."""
    rng = np.random.default_rng(1)
    effects = rng.normal(0, 1, 20_000)
    chance = np.where(np.abs(effects) > 1, 0.8, 0.2)
    units = np.flatnonzero(rng.random(len(effects)) < chance).repeat(4)
    x = rng.normal(size=len(units))
    data = pd.DataFrame({"id": units, "x": x, "y": x + effects[units] + rng.normal(0, 2, len(x)), "p": chance[units]})
    fit = bh.fit("y ~ x", data, unit="id", method="re", weights="sampling(1/p)")
    np.testing.assert_allclose(fit.variance_components, [1, 4], rtol=0.08)
    assert bh.fit("y ~ x", data, unit="id", method="re").variance_components["unit"] > 1.7


def test_a_dynamic_panel_takes_sampling_weights():
    formula, options = "log(emp) ~ [lag(log(emp)) ~ lag(log(emp), 2:3)]", {"unit": "firm", "time": "year"}
    fit, bare = (
        bh.fit(formula, "empluk", method="arellano_bond", weights=own, **options) for own in ("sampling(firm)", "firm")
    )
    assert differences(fit.tidy(), bare.tidy()) == {}
    assert fit.sigma < bare.sigma / 5
    with pytest.raises(bh.Error, match="rule out the classical"):
        fit.with_vcov("classical")


# What is said, and what is refused


@pytest.mark.parametrize(
    ("weights", "kind"), [("frequency(n + 1)", "frequency"), ("sampling(n + 1)", "sampling"), ("n + 1", "analytic")]
)
def test_the_kind_is_shown(weights, kind):
    fit = bh.fit("y ~ x", DATA, weights=weights)
    assert fit.to_dict()["weights"] == {"expression": "n + 1", "kind": kind}
    assert all(f"n + 1 ({kind})" in " ".join(str(own).split()) for own in (fit, fit.plan, bh.table([fit])))


@pytest.mark.parametrize(
    ("name", "is_noted"),
    [
        ("freq", True),
        ("count", True),
        ("perwt", True),
        ("pweight", True),
        ("WTMEC2YR", True),
        ("pop", False),
        ("hours", False),
        ("wt", False),
    ],
)
def test_a_bare_column_with_a_telling_name_gets_a_note(name, is_noted):
    data = DATA.assign(**{name: DATA["n"] + 1})
    assert any(f"frequency({name})" in note for note in bh.fit("y ~ x", data, weights=name).notes) == is_noted
    assert bh.fit("y ~ x", data, weights=f"analytic({name})").notes == []


def test_a_function_of_the_users_own_keeps_its_name():
    fit = bh.fit("y ~ x", DATA, weights="frequency(w)", functions={"frequency": np.sqrt})
    np.testing.assert_allclose(fit.std_errors, bh.fit("y ~ x", DATA, weights="sqrt(w)").std_errors)


SERIES = DATA.assign(t=np.arange(len(DATA)), n=DATA["n"] + 1)
REFUSALS = [
    ("y ~ x", {"weights": "frequency(w)"}, r"whole number.*sampling\(w\)"),
    ("y ~ x", {"weights": "frequency(n * 1e20)"}, "whole number up to"),
    ("y ~ x", {"weights": "frequency(-n)"}, "negative"),
    ("y ~ x", {"weights": "2 * frequency(n)"}, "outside any arithmetic"),
    ("y ~ x", {"weights": "sampling(w, n)"}, "one column"),
    ("y ~ lag(x)", {"time": "t", **COUNTED}, r"no single order in time for lag\(x"),
    ("y ~ trend()", COUNTED, "no single order"),
    ("y ~ x", {"vcov": "HAC", **COUNTED}, "HAC errors. Use cluster"),
    ("c(y, x) ~ 1", {"method": "var(1)", **COUNTED}, "no single order"),
    ("c(y, x) ~ 1", {"method": "var(1)", **SAMPLED}, "rule out VAR"),
    ("y ~ x", {"vcov": "classical", **SAMPLED}, "classical covariance"),
    ("y ~ x", {"method": "bayes", **SAMPLED}, "a posterior"),
    ("y ~ x", {"method": "re", "unit": "g", **SAMPLED}, "weights vary within g"),
    ("chosen ~ x | unit", {"method": "clogit", "weights": "frequency(1 + unit)"}, "its rows or whole groups"),
    ("chosen ~ x | unit", {"method": "clogit", "weights": "frequency(n * 1e6)"}, "visits every observation"),
]


@pytest.mark.parametrize(("formula", "options", "reason"), REFUSALS)
def test_what_has_no_meaning_is_refused(formula, options, reason):
    with pytest.raises(bh.Error, match=reason):
        bh.fit(formula, SERIES, **options)


@pytest.mark.parametrize("name", ["ols", "logit", "sur"])
def test_sampling_weights_leave_nothing_that_needs_a_true_likelihood(name):
    fit = fitted(name, **SAMPLED)
    for ask in (
        lambda: fit.aic,
        lambda: fit.test("b2 = 0", "lr"),
        lambda: fit.with_vcov("iid"),
        lambda: bh.compare([fit, fit]),
    ):
        with pytest.raises(bh.Error, match="Sampling weights"):
            ask()
    assert fit.to_dict()["aic"] is fit.to_dict()["bic"] is None


def test_diagnostics_that_cannot_hold_say_why():
    sampled, counted = (bh.fit("y ~ x + [d ~ z1]", SERIES, time="t", **own) for own in (SAMPLED, COUNTED))
    for key in ("breusch_pagan", "white", "jarque_bera", "cragg_donald", "breusch_godfrey", "arch", "cusum", "break"):
        assert "Sampling weights rule out" in sampled.diagnose()[key].verdict
    assert "repeat rows" in counted.diagnose()["breusch_godfrey"].verdict
    with pytest.raises(bh.Error, match="repeat rows"):
        counted.forecast(1)
    panel = fitted("random", **SAMPLED).diagnose()
    assert "Sampling weights" in panel["pooling"].verdict and panel["hausman"].pvalue > 0


@pytest.mark.parametrize("weights", ["frequency(n)", "sampling(w)"])
def test_residual_plots_are_on_the_scale_of_the_outcome(weights):
    fit = bh.fit("y ~ x", DATA, weights=weights)
    np.testing.assert_allclose(fit.plot("residuals_fitted").collections[0].get_offsets()[:, 1], fit.residuals)
    plt.close("all")


def test_a_predictive_check_counts_the_rows():
    def observed(fit):
        line = next(own for own in fit.plot("predictive", draws=2).lines if own.get_gid() == "observed")
        return line.get_xydata()

    np.testing.assert_allclose(observed(fitted("bayes", **COUNTED)), observed(fitted("bayes", EXPANDED)), atol=1e-8)
    plt.close("all")
