"""Marginal effects of linear models, where each is a known function of the coefficients."""

import numpy as np
import pytest

import betahat as bh
from examples import close, panel

D = panel().assign(d=lambda d: 1 * (d.z3 > 0), k=lambda d: d.t % 3)


@pytest.mark.parametrize("absorbed", ["", " | id"])
def test_through_squares_logs_and_interactions(absorbed):
    fit = bh.fit(f"y ~ x * d + x^2 + log(p) + C(g, ref='b') + I(w > 0){absorbed}", D, vcov="cluster(id)")
    expected = {
        "x": f"x + {D.d.mean()} * b[x:d] + {2 * D.x.mean()} * b[x^2]",
        "d": f"d + {D.x.mean()} * b[x:d]",
        "p": f"{(1 / D.p).mean()} * b[log(p)]",
        'C(g, ref="b")[T.a]': "g[a]",
        'C(g, ref="b")[T.c]': "g[c]",
        "I(w > 0)": "I(w > 0)",
    }
    found = fit.marginal_effects()
    assert list(found.index) == list(expected)
    for name, text in expected.items():
        own = fit.estimate(text)
        close(found.loc[name], own.deciding(0.95), 1e-7)
    close(fit.marginal_effects("means").estimate["p"], fit.params["log(p)"] / D.p.mean())
    close(fit.marginal_effects({"x": 2}).estimate["d"], fit.params["d"] + 2 * fit.params["x:d"])


@pytest.mark.parametrize("at", ["average", "means"])
def test_they_do_not_depend_on_how_a_factor_is_coded(at):
    plain, *others = (bh.fit(f"y ~ {right}", D) for right in ("C(k) * x", "C(k, sum) * x", "0 + C(k) + C(k):x"))
    for other in others:
        close(other.marginal_effects(at), plain.marginal_effects(at), 1e-7)


def test_a_variable_in_a_factor_and_in_a_number_changes_in_both():
    fit = bh.fit("y ~ C(k) + k:x", D)
    close(
        fit.marginal_effects().estimate["C(k)[T.2]"], (fit.predict(D.assign(k=2)) - fit.predict(D.assign(k=0))).mean()
    )


def test_what_the_data_do_not_determine_is_missing():
    found = bh.fit("y ~ x + w + s + p", D.assign(s=D.x + D.w)).marginal_effects()
    assert np.isnan(found.estimate).tolist() == [True, True, True, False]


def test_a_model_with_no_variable_has_none():
    assert bh.fit("y ~ 1", D).marginal_effects().empty


@pytest.mark.parametrize(
    "options", [{"at": "median"}, {"at": D.x}, {"at": {"nothing": 1}}, {"outcome": 1}, {"level": 95}]
)
def test_bad_requests(options):
    with pytest.raises(bh.Error):
        bh.fit("y ~ x", D).marginal_effects(**options)


@pytest.mark.parametrize("at", ["average", "means"])
@pytest.mark.parametrize(
    "right", ["I(x > 0) + I((x > 0) * w) + w", "ifelse(x > 0, 1, 0) * w", "I(1 * (x > 0)) + w + center(w * (x > 0))"]
)
def test_a_condition_changes_wherever_it_stands(right, at):
    found, expected = (bh.fit(f"y ~ {own}", D).marginal_effects(at) for own in (right, "I(x > 0) * w"))
    assert list(found.index) == ["I(x > 0)", "w"]
    close(found, expected, 1e-7)


def test_a_condition_on_a_discrete_variable_or_in_a_curve_has_no_row():
    found = bh.fit("y ~ g + I(g == 'b'):x + d + I(d == 1):x + p + I((p > 3) * (p - 3))", D).marginal_effects()
    assert list(found.index) == ["g[T.b]", "g[T.c]", "x", "d", "p"]


@pytest.mark.parametrize(
    ("term", "reason"),
    [("floor(p)", "only in steps"), ("table(p)", "no derivative"), ("ranked(p)", "the other rows")],
)
def test_a_variable_with_no_slope_has_no_effect_and_the_summary_says_why(term, reason):
    functions = {"table": lambda x: np.interp(x, [0, 2, 9], [0, 5, 6]), "ranked": lambda x: np.argsort(np.argsort(x))}
    fit = bh.fit(f"d ~ x + {term}", D, method="logit", functions=functions)
    assert fit.marginal_effects().estimate.isna().tolist() == [False, True]
    assert reason in " ".join(str(fit).split())


def test_a_factor_made_from_a_number_keeps_its_shares_at_the_means():
    fit = bh.fit("y ~ C(x > 0) * x", D)
    close(fit.marginal_effects("means").estimate["x"], fit.params["x"] + (D.x > 0).mean() * fit.params.iloc[-1])


@pytest.mark.parametrize(("left", "method"), [("y", "ols"), ("d", "probit"), ("k", "ologit"), ("k", "negbin")])
def test_a_plain_regressor_has_the_effect_of_one_inside_an_expression(left, method):
    plain, enclosed = (
        bh.fit(f"{left} ~ {right} + log(p)", D.assign(k=D.t**2 % 7), method=method, weights="wt").marginal_effects()
        for right in ("x + w", "I(2 * x) + I(w + 1)")
    )
    close(plain, enclosed, 1e-6)


def test_a_number_that_starts_with_only_0_and_1_is_not_taken_for_a_dummy():
    d = D.assign(m=np.where(np.arange(len(D)) < 80, D.t % 2, 3))
    fit = bh.fit("d ~ m + x", d, method="logit")
    close(fit.marginal_effects().estimate["m"], fit.params["m"] * (fit.fitted * (1 - fit.fitted)).mean())
