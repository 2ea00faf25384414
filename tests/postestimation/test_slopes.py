"""Derivatives are checked against differences of predictions."""

import numpy as np
import pytest

import betahat as bh
from examples import WAGE_OLS, close, panel, workers

RIGHTS = [
    "p",
    "log(p)",
    "p + p^2 + p:x",
    "poly(p, 3)",
    "bs(p, df=5) * x",
    "ns(log(p), 3) + offset(p)",
    "scale(p) + [e ~ z1]",
]


def difference(function, d, step=1e-5):
    return (function(d.assign(p=d.p + step)) - function(d.assign(p=d.p - step))) / (2 * step)


@pytest.mark.parametrize("right", RIGHTS)
def test_slopes(right):
    fit = bh.fit(f"y ~ {right}", d := panel())
    means = d.mean(numeric_only=True).to_frame().T
    close(fit.slope("p").estimate, difference(fit.predict, means).item(), 1e-6)
    close(fit.slope("p", {"p": 6}).estimate, difference(fit.predict, means.assign(p=6)).item(), 1e-6)
    close(fit.slope("p", "average").estimate, difference(fit.predict, d).mean(), 1e-6)


@pytest.mark.parametrize(
    ("left", "undo"), [("y", np.positive), ("log(y)", np.exp), ("sqrt(y)", np.square), ("1/y", np.reciprocal)]
)
@pytest.mark.parametrize("right", ["p + x", "log(p) + x", "p * x | id"])
def test_elasticities(left, undo, right):
    fit = bh.fit(f"{left} ~ {right}", d := panel())
    close(
        fit.elasticity("p", "average").estimate,
        (difference(lambda n: np.log(undo(fit.predict(n))), d) * d.p).mean(),
        1e-6,
    )
    at_point = d.assign(p=2, x=d.x.mean())
    close(
        fit.elasticity("p", {"p": 2}).estimate,
        2 * difference(lambda n: np.log(undo(fit.predict(n).mean())), at_point),
        1e-6,
    )


def test_textbook_forms():
    d = panel()
    linear, log_linear, linear_log, log_log = (
        bh.fit(f, d) for f in ("y ~ p", "log(y) ~ p", "y ~ log(p)", "log(y) ~ log(p)")
    )
    by_hand = linear.estimate(f"b2 * {d.p.mean()} / (b1 + b2 * {d.p.mean()})")
    close(
        [linear.elasticity("p").estimate, linear.elasticity("p").std_error],
        [linear.params["p"] * d.p.mean() / d.y.mean(), by_hand.std_error],
    )
    close(log_linear.elasticity("p").estimate, log_linear.params["p"] * d.p.mean())
    close(linear_log.elasticity("p", {"y": d.y.mean()}).estimate, linear_log.params["log(p)"] / d.y.mean())
    close(log_log.test("elasticity(p) = -1").F, log_log.test("b2 = -1").F)
    close(bh.fit("log(y/p) ~ log(p)", d).elasticity("p").estimate, log_log.params["log(p)"])
    close(log_log.restrict("elasticity(p) = 1").params["log(p)"], 1)


def test_factors_stand_at_their_shares_or_a_chosen_level():
    fit = bh.fit("y ~ p * g + I(p * (g == 'a') * x)", d := panel(), weights="wt")
    share = {level: np.average(d.g == level, weights=d.wt) for level in "abc"}
    expected = fit.estimate(f"p + {share['b']} p:g[b] + {share['c']} p:g[c] + {share['a'] * 2} b7")
    close(
        [fit.slope("p", {"x": 2}).estimate, fit.slope("p", {"x": 2}).std_error], [expected.estimate, expected.std_error]
    )
    close(fit.test('slope(p, g="c") = 0').F, fit.test("p + p:g[c] = 0").F)


def test_turning_points():
    fit = bh.fit(WAGE_OLS, workers())
    point, by_hand = fit.turning_point("exper"), fit.estimate("-b3 / (2 b4)")
    close([point.estimate, point.std_error], [by_hand.estimate, by_hand.std_error])
    close(bh.fit("log(wage) ~ educ + poly(exper, 2)", workers()).turning_point("exper").std_error, point.std_error)
    cubic = bh.fit("I(x^3 - 3 * x + 0.001 * u) ~ poly(x, 3)", panel())
    close(cubic.turning_point("x", {"x": -2}).estimate, -1, 1e-3)
    with pytest.raises(bh.HypothesisError, match="turns near"):
        cubic.turning_point("x")
    for right in ("p", "log(p)"):
        with pytest.raises(bh.HypothesisError, match="does not turn"):
            bh.fit(f"y ~ {right}", panel()).turning_point("p")


def test_percent_effect():
    fit = bh.fit("log(y) ~ g", panel())
    effect, by_hand = fit.percent_effect("g[b]"), fit.estimate("100 * (exp(b2) - 1)")
    close([effect.estimate, effect.std_error], [by_hand.estimate, by_hand.std_error])


def test_own_functions_are_differentiated():
    fit = bh.fit("y ~ bump(p)", panel(), functions={"bump": lambda v: np.exp(-v) * v})
    close(fit.slope("p", {"p": 2}).estimate, -np.exp(-2) * fit.params["bump(p)"])


@pytest.mark.parametrize(
    ("x", "message"), [("g", "factor"), ("w", "not a variable"), ("log(p)", "itself, p"), ("id", "fixed effect")]
)
def test_refusals(x, message):
    with pytest.raises(bh.HypothesisError, match=message):
        bh.fit("y ~ log(p) + g + id | id", panel()).slope(x)


@pytest.mark.parametrize("right", ["p + p^2 + x + I(2 * x) + w", "p + p^2 + x + sqrt(id) | id"])
def test_a_dropped_column_bars_only_the_slopes_that_it_touches(right):
    fit = bh.fit(f"y ~ {right}", panel().assign(w=lambda d: d.w + d.p), weights="wt")
    close(fit.slope("p", {"p": 2}).estimate, fit.estimate("p + 4 * b[p^2]").estimate)
    close(fit.turning_point("p").estimate, fit.estimate("-p / (2 * b[p^2])").estimate)


def test_a_slope_through_a_dropped_column_is_refused():
    with pytest.raises(bh.HypothesisError, match="dropped"):
        bh.fit("y ~ x + w + p", panel().assign(w=lambda d: 2 * d.x)).slope("x")


@pytest.mark.parametrize("turn", [0.02, 3, 40, 1e6])
def test_turning_points_of_logs_are_found_wherever_they_lie(turn):
    d = panel().assign(p=lambda d: np.exp(2 * d.p - 2))
    fit = bh.fit("y ~ log(p) + log(p)^2", d.assign(y=np.log(d.p / turn) ** 2 + d.u / 100))
    found, expected = fit.turning_point("p"), fit.estimate("exp(-b2 / (2 * b3))")
    close([found.estimate, found.std_error], [expected.estimate, expected.std_error])
    fit = bh.fit("y ~ log(p) + p", d.assign(y=d.p / turn - np.log(d.p) + d.u / 1e5))
    close(fit.turning_point("p").estimate, fit.estimate("-b2 / b3").estimate)


@pytest.mark.parametrize("right", ["x^3", "abs(x)", "I(1 / x^2)"])
def test_an_inflection_a_kink_or_a_pole_is_no_turning_point(right):
    with pytest.raises(bh.HypothesisError, match="does not turn"):
        bh.fit(f"y ~ {right}", panel()).turning_point("x")


def test_the_average_elasticity_lets_each_effect_move_with_the_slope():
    d = panel().assign(p=lambda d: d.p + d.id)
    fit, means = bh.fit("y ~ p | id", d), d.groupby("id")[["y", "p"]].transform("mean")
    b, step = fit.params["p"], 1e-6
    below, at, above = (np.mean(own * d.p / (means.y + own * (d.p - means.p))) for own in (b - step, b, b + step))
    found = fit.elasticity("p", "average")
    close([found.estimate, found.std_error], [at, (above - below) / (2 * step) * fit.std_errors["p"]], 1e-6)


@pytest.mark.parametrize("name", ["x", "y"])
def test_a_number_cannot_be_set_to_text(name):
    with pytest.raises(bh.SpecError, match="is a number"):
        bh.fit("y ~ p * x", panel()).elasticity("p", {name: "high"})


def test_the_means_take_their_passes_only_once(tmp_path):
    panel().to_csv(path := tmp_path / "panel.csv", index=False)
    fit = bh.fit("y ~ x * g + log(p)", path, stream=True)
    source, first = fit._fit.rows.source, fit.slope("x")
    passes = source.passes
    assert fit.slope("x") == first
    close(fit.slope("p").estimate, fit.params["log(p)"] / panel().p.mean())
    assert source.passes == passes
