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
    ("x", "message"), [("g", "factor"), ("w", "not a variable"), ("log(p)", "itself, p"), ("id", "dropped")]
)
def test_refusals(x, message):
    with pytest.raises(bh.HypothesisError, match=message):
        bh.fit("y ~ log(p) + g + id | id", panel()).slope(x)
