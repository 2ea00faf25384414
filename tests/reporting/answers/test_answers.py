import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import betahat as bh
from examples import choices, close, design, panel

D = panel()
X = design(D.x, D.w)
B = np.linalg.lstsq(X, D.y, rcond=None)[0]
RSS = float(((D.y - X @ B) ** 2).sum())
S2 = RSS / (len(D) - 3)
V = S2 * np.linalg.inv(X.T @ X)


def answered(spec, data=D, **options):
    fit = bh.fit(spec, data, **options)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    return json.loads(json.dumps(fit.to_dict(), allow_nan=False))


def ends(row):
    return [row["lower"], row["upper"]]


@pytest.mark.parametrize("level", ["0.99", "99%", 0.99])
def test_the_level_is_that_of_every_interval(level):
    fit = bh.fit("y ~ x + w\nestimate: x + 2 w, b1\npredict: x=1, w=2", D, level=level)
    t, found, c = stats.t.ppf(0.995, len(D) - 3), fit.to_dict(), np.array([0, 1, 2])
    close(found["conf_int"]["x"], B[1] + t * V[1, 1] ** 0.5 * np.array([-1, 1]))
    close(fit.conf_int().loc["x"], found["conf_int"]["x"])
    close(ends(found["estimates"][0]), c @ B + t * (c @ V @ c) ** 0.5 * np.array([-1, 1]))
    close(fit.estimate("x + 2 w").conf_int(), ends(found["estimates"][0]))
    point = np.array([1, 1, 2])
    for row, noise in zip(found["predictions"], (0, S2), strict=True):
        close(ends(row), point @ B + t * (point @ V @ point + noise) ** 0.5 * np.array([-1, 1]))
    assert len(found["estimates"]) == 2 and "95%" not in str(fit) and str(fit).count("99% low") == 3
    close(fit.conf_int(0.9), bh.fit("y ~ x + w", D).conf_int(0.9))
    close(fit.restrict("x = 1").conf_int(), bh.fit("y ~ x + w", D).restrict("x = 1").conf_int(0.99))


def test_a_restricted_model_is_the_one_that_is_asked():
    found = answered("y ~ x + w + p\nrestrict: x + w = 0\nrestrict: p = 1\nestimate: 2 x\nH0: x = 1")
    right = bh.fit("I(y - p) ~ I(x - w)\nH0: b2 = 1", D)
    close(found["estimates"][0]["std_error"], 2 * right.std_errors.iloc[1])
    close(found["tests"][0]["F"], right.tests[0].F)


def test_answers_follow_another_covariance():
    fit = bh.fit("y ~ x + w\nestimate: x", D).with_vcov("HC1")
    close(fit.to_dict()["estimates"][0]["std_error"], fit.std_errors["x"])


def test_a_posterior_takes_inequalities_and_gives_credible_intervals():
    found = answered("y ~ x + w\nmethod: bayes\nrestrict: w > 0\nestimate: w\npredict: x=1, w=0\nlevel: 0.9")
    right = bh.fit("y ~ x + w", D, method="bayes").restrict("w > 0")
    close(ends(found["estimates"][0]), right.estimate("w").conf_int(0.9))
    assert found["estimates"][0]["lower"] > 0
    close(ends(found["predictions"][1]), right.predict_interval({"x": [1], "w": [0]}, level=0.9).iloc[0, 2:])


def test_chow():
    parts = [bh.fit("y ~ x + w", D[side]).rss for side in (D.t > 3, D.t <= 3)]
    right = ((RSS - sum(parts)) / 3) / (sum(parts) / (len(D) - 6))
    close(answered("y ~ x + w\nchow: t > 3  # the reform")["chow"][0]["F"], right)


def test_what_is_left_out_is_at_its_mean_or_its_shares():
    fit = bh.fit("y ~ x + w + w^2 + g\npredict: x=c(0, 1), g=b\npredict: means", D)
    rows, b, mean = fit.to_dict()["predictions"], fit.params.to_numpy(), D.w.mean()
    close([rows[0]["prediction"], rows[2]["prediction"]], [b @ [1, x, mean, mean**2, 1, 0] for x in (0, 1)])
    close(rows[4]["prediction"], b @ [1, D.x.mean(), mean, mean**2, (D.g == "b").mean(), (D.g == "c").mean()])
    assert rows[0]["means"] == {"w": pytest.approx(mean)} and "shares of each level: g" in str(fit)


@pytest.mark.parametrize("at", ["gap=1, p=2", "x=3, w=2, p=2", "gap=1, log(p)=log(2)", "gap=1, lp=log(2)"])
def test_a_point_is_named_by_variables_definitions_or_terms(at):
    fit = bh.fit(f"let gap = x - w\nlet lp = log(p)\ny ~ gap + lp\npredict: {at}", D)
    right = fit.predict_interval({"x": [3], "w": [2], "p": [2]})
    close(ends(fit.to_dict()["predictions"][1]), right.iloc[0, 2:])


DUMMIES = "let high = p > 3\nlet middle = p > 2 & p <= 3\n"


@pytest.mark.parametrize("text", ["{}y ~ high + middle + x\npredict: {}", "{}predict: {}\ny ~ high + middle + x"])
def test_dummies_from_one_column_are_set_together_or_are_at_their_shares(text):
    fit = bh.fit(text.format(DUMMIES, "high=false, middle=1, x=2"), D)
    close(fit.to_dict()["predictions"][0]["prediction"], fit.params @ [1, 0, 1, 2])
    close(answered(text.format(DUMMIES, "means"))["predictions"][0]["prediction"], D.y.mean())
    with pytest.raises(bh.SpecError, match="Give middle too"):
        bh.fit(text.format(DUMMIES, "high=1"), D)


@pytest.mark.parametrize(
    ("spec", "cure"),
    [
        ("y ~ log(p)\npredict: p=2, log(p)=1", "the same thing"),
        ("y ~ log(p) + p\npredict: log(p)=1", "Give p too"),
        ("y ~ log(p)\npredict: p=0", "log"),
        ("y ~ log(p) + x\npredict: p=0", "log"),
        ("y ~ x\nmethod: re\nunit: id\npredict: x=1, id=3", "not a variable"),
        ("y ~ x\npredict: x=c(10,000, 20,000)", "10000"),
        ("y ~ trend()\nwhere: id == 1\ntime: t\npredict: t=9", "use forecast"),
    ],
)
def test_a_typed_value_is_used_or_refused(spec, cure):
    with pytest.raises(bh.Error, match=cure):
        bh.fit(spec, D)


def test_a_prediction_that_has_no_interval_is_still_given():
    fit = bh.fit("log(y) ~ x | id\nvcov: cluster(id)\npredict: x=c(100,200), id=3", D)
    rows, new = fit.to_dict()["predictions"], {"x": [100], "id": [3]}
    close([row["prediction"] for row in rows[:3]], [fit.predict(new, own)[0] for own in (None, "median", "smearing")])
    assert rows[0]["lower"] is None and "There are no intervals" in str(fit)
    counts = answered("I(y %/% 5) ~ x | id\nmethod: poisson\npredict: x=1")["predictions"]
    assert 3 < counts[0]["prediction"] < 6


def test_a_logged_outcome_is_also_predicted_in_levels():
    fit = bh.fit("log(y) ~ x\npredict: x=1", D)
    _, new, level, mean = fit.to_dict()["predictions"]
    close([level["prediction"], *ends(level)], np.exp([new["prediction"], *ends(new)]))
    close(mean["prediction"], np.exp(new["prediction"]) * np.exp(fit.residuals).mean())


def test_prediction_with_effects_weights_categories_and_equations():
    rows = answered("y ~ x | g\npredict: x=1, g=b")["predictions"]
    close(ends(rows[1]), bh.fit("y ~ x + g", D).predict_interval({"x": [1], "g": ["b"]}).iloc[0, 2:])
    rows = answered("y ~ x | g[t]\npredict: x=1, g=b, t=9")["predictions"]
    close(ends(rows[1]), bh.fit("y ~ x + g*t", D).predict_interval({"x": [1], "g": ["b"], "t": [9]}).iloc[0, 2:])
    rows = answered("y ~ x\npredict: x=1, wt=2\npredict: x=1", weights="wt")["predictions"]
    close(ends(rows[1]), bh.fit("y ~ x", D, weights="wt").predict_interval({"x": [1], "wt": [2]}).iloc[0, 2:])
    assert [row["kind"] for row in rows] == ["mean", "new value", "mean"]
    rows = answered("o ~ x\npredict: x=1", choices(), method="ologit")["predictions"]
    close([row["prediction"] for row in rows], bh.fit("o ~ x", choices(), method="ologit").predict({"x": [1]}).iloc[0])
    system = bh.fit("equation a: y ~ x\nequation b: e ~ w\npredict: x=1, w=2", D)
    means = [row["prediction"] for row in system.to_dict()["predictions"] if row["kind"] == "mean"]
    close(means, system.predict({"x": [1], "w": [2]}).iloc[0])


def test_a_forecast_takes_coming_values_and_a_scale():
    spec, options = "log(unem) ~ lag(log(unem)) + inf", {"data": "phillips", "time": "year"}
    rows = answered(f"{spec}\nforecast: 2, inf=c(1, 2), back_transform=levels", **options)["forecast"]["forecasts"]
    right = bh.fit(spec, **options).forecast(2, pd.DataFrame({"inf": [1, 2]}), back_transform="levels")
    close([ends(row) for row in rows], right[["lower", "upper"]])
    assert [row["period"] for row in rows] == ["2004", "2005"]


def test_what_is_shown():
    found, n = answered("y ~ x + w\nshow: anova, vcov\nshow: criteria, diagnostics, vif, standardized, effects"), len(D)
    close([found["anova"]["Residual"][key] for key in ("df", "sum_sq", "mean_sq")], [n - 3, RSS, S2])
    close(pd.DataFrame(found["covariance"]), V)
    close(found["criteria"]["akaike"], np.log(RSS / n) + 6 / n)
    close(found["criteria"]["bic"], n * np.log(2 * np.pi * np.e * RSS / n) + 3 * np.log(n))
    close(found["vif"]["x"], 1 / (1 - D.x.corr(D.w) ** 2))
    assert "white" in found["diagnostics"] and found["effects"]["rows"]
    found = answered("y ~ x + [e ~ z1]\nshow: first stage, reduced form")
    close(found["first_stage_fits"]["e"]["z1"]["std_error"], bh.fit("e ~ x + z1", D).std_errors["z1"])
    close(found["reduced_form_fits"]["y"]["z1"]["estimate"], bh.fit("y ~ x + z1", D).params["z1"])


def test_a_var_shows_its_responses():
    spec = "c(infl, unemp) ~ 1\nmethod: var(1)\nshow: impulse responses, variance decomposition"
    found, fit = answered(spec, "usmacro"), bh.fit("c(infl, unemp) ~ 1", "usmacro", method="var(1)")
    close([row["upper"] for row in found["impulse_responses"]], fit.impulse_responses()["upper"])
    assert len(found["variance_decomposition"]) == len(fit.variance_decomposition())


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("level: 0.05", "write 0.95"),
        ("level: 99", "99%"),
        ("level: high", "0.99"),
        ("estimate: x = 1", "H0:"),
        ("estimate: p", "no term p"),
        ("predict: x", "its value"),
        ("predict: x=1, x=2", "c\\(1, 2\\)"),
        ("predict: p=1", "not a variable of the model"),
        ("predict: y=1", "what is predicted"),
        ("predict: x=big", "number"),
        ("predict: x=1, w=big", "w"),
        ("predict: x=1/0", "finite|number"),
        ("forecast: 4", "time series"),
        ("forecast: x=1", "number of periods"),
        ("show: anovaa", "Did you mean anova"),
        ("show: first stage", "instrument"),
        ("chow: y > 20", "the outcome"),
        ("restrict: x > 0", "."),
        ("by: g", "fit_many"),
        ("save: rows.csv", "fit.residuals"),
        ("compare: A, B", "whole .bh file"),
        ("table 1:", "whole .bh file"),
    ],
)
def test_a_question_with_no_answer_is_an_error_at_its_line(line, cure):
    with pytest.raises(bh.Error, match=cure) as caught:
        bh.fit(f"y ~ x + w\n{line}", D)
    assert caught.value.span.line == 2
