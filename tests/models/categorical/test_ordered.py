import tracemalloc

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import choices, close

WORDS = np.array(["poor", "fair", "good", "best"])


def test_against_polr():
    """R 4.5's MASS::polr, whose own Hessian is numerical."""
    fit = bh.fit("kidslt6 ~ educ + age + city", "mroz", method="ologit")
    assert list(fit.params.index) == ["educ", "age", "city", "cut1", "cut2", "cut3"]
    close(fit.params, [0.070132363, -0.20169617, 0.012594486, -5.6047539, -3.4966442, -1.1169950], 0, 2e-6)
    close(fit.std_errors, [0.049066252, 0.018927435, 0.21591451, 0.93856786, 0.93850107, 1.0854045], 1e-3)
    close(fit.loglik, -360.82605425)
    close(fit.predict(bh.read("mroz").head(1)), [[0.50198381694, 0.39046909621, 0.096513257382, 0.01103382947]], 1e-6)


def test_two_categories_are_a_logit():
    ordered, binary = (bh.fit("b ~ x + g", choices(), method=own, vcov="CR2(id)") for own in ("ologit", "logit"))
    close(ordered.params, [*binary.params[1:], -binary.params["Intercept"]])
    close(ordered.pvalues, [*binary.pvalues[1:], binary.pvalues["Intercept"]], 1e-6)
    found, expected = ordered.marginal_effects(outcome=1), binary.marginal_effects()
    close(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], 1e-6)
    close(found.upper - found.lower, expected.upper - expected.lower, 1e-2)  # each by its own safeguard


def test_with_no_slopes_it_predicts_the_shares():
    d = choices()
    fit = bh.fit("o ~ 1", d, method="ologit")
    close(fit.fitted.iloc[0], d.o.value_counts(normalize=True).sort_index())
    assert abs(fit.pseudo_rsquared) < 1e-12


@pytest.mark.parametrize(
    ("values", "outcome"),
    [
        (lambda o: np.array([-3, 0.1, 7, 1000], dtype=np.float32)[o], "y"),
        (lambda o: pd.Categorical(WORDS[o], ["none", *WORDS], ordered=True), "y"),
        (lambda o: WORDS[o], "C(y, levels=c('poor', 'fair', 'so-so', 'good', 'best'))"),
        (lambda o: o, "C(y)"),
    ],
)
@pytest.mark.parametrize("right", ["x + g", "0 + x + g"])
def test_ways_to_write_the_order(values, outcome, right):
    d = choices()
    d["y"] = values(d.o)
    fit, plain = bh.fit(f"{outcome} ~ {right}", d, method="ologit"), bh.fit("o ~ x + g", d, method="ologit")
    close(fit.params, plain.params)
    second = fit.predict(d).columns[1]
    close(fit.marginal_effects(outcome=second), plain.marginal_effects(outcome=1))
    close(fit.slope("x", outcome=second).estimate, plain.estimate("slope(x, outcome=1)").estimate)


def test_text_has_no_order_and_the_cure_works():
    d = choices()
    with pytest.raises(bh.DataError, match="alphabet") as refusal:
        bh.fit("g ~ x", d, method="ologit")
    cure = refusal.value.message.partition("as in ")[2].partition(". If")[0]
    assert list(bh.fit(f"{cure} ~ x", d, method="ologit").fitted.columns) == ["a", "b", "c"]


def test_a_measurement_is_refused():
    with pytest.raises(bh.DataError, match="300 values, past the limit of 200"):
        bh.fit("w ~ x", choices(), method="ologit")


def test_a_column_may_have_the_name_of_a_cut_point():
    fit = bh.fit("o ~ cut1", choices().rename(columns={"x": "cut1"}), method="ologit")
    assert list(fit.params.index[:2]) == ["`cut1`", "cut1"]
    assert [fit.estimate(name).estimate for name in ("`cut1`", "cut1")] == fit.params[:2].tolist()


def test_a_constant_regressor_is_dropped_and_predictions_stand():
    d = choices().assign(five=5.0)
    fit, plain = bh.fit("o ~ five + x", d, method="ologit"), bh.fit("o ~ x", d, method="ologit")
    assert np.isnan(fit.params["five"]) and "it is constant" in fit.notes[0]
    close(fit.predict(d), plain.predict(d))
    with pytest.raises(bh.DataError, match="depends on five"):
        fit.predict(d.assign(five=6))


def test_restrictions_on_cut_points():
    fit = bh.fit("o ~ x", choices(), method="ologit")
    far = fit.restrict("cut1 = 6")  # above where the others were
    assert far.params["cut1"] == 6 and far.std_errors["cut1"] == 0 and (np.diff(far.params[1:]) > 0).all()
    with pytest.raises(bh.HypothesisError, match="possible values for cut1"):
        fit.restrict("cut1 = cut2")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.slope("x"), "Pick one with outcome="),
        (lambda fit: fit.marginal_effects(outcome=9), "no category 9. They are 0, 1, 2 and 3"),
        (lambda fit: fit.residuals, "no residual"),
    ],
)
def test_a_category_must_be_named(ask, message):
    with pytest.raises(bh.Error, match=message):
        ask(bh.fit("o ~ x", choices(), method="ologit"))


def test_the_diagnostics_hold_nothing_for_each_pair_of_categories():
    d = choices(n=3000).assign(y=lambda d: d.index % 60)
    fit = bh.fit("y ~ x", d, method="ologit")
    tracemalloc.start()
    text, peak = str(fit.diagnose()), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "No sign that the slopes differ" in " ".join(text.split()) and peak < len(d) * 60 * 60 * 8 / 2
