import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import choices, close, panel

D = panel()


@pytest.mark.parametrize(
    ("lets", "short", "long", "options"),
    [
        (["gap = x - w"], "y ~ gap*g", "y ~ I(x - w)*g", {}),
        (["gap = x - w", "twice = 2 * gap"], "y ~ twice^2", "y ~ I((2 * (x - w))^2)", {}),
        (["ly = log(y)", "z = z1 + z2"], "ly ~ x + [e ~ z] | id", "log(y) ~ x + [e ~ I(z1 + z2)] | id", {}),
        (["dy = diff(y)"], "dy ~ lag(dy)", "diff(y) ~ lag(diff(y))", {"unit": "id", "time": "t"}),
        (['kind = C(g, ref="b")'], "y ~ kind + x", 'y ~ C(g, ref="b") + x', {}),
        (["high = y > 23"], "high ~ x", "I(y > 23) ~ x", {"method": "logit"}),
        (["`net x` = x - mean(x)"], "y ~ `net x`", "y ~ I(x - mean(x))", {"where": "t > 2"}),
    ],
)
def test_a_definition_is_short_for_its_expression(lets, short, long, options):
    right = bh.fit(long, D, **options)
    for fit in (
        bh.fit(short, D, let=lets, **options),
        bh.fit("".join(f"let {x}\n" for x in lets) + short, D, **options),
    ):
        close(fit.params, right.params)
        close(fit.std_errors, right.std_errors)
        close(pickle.loads(pickle.dumps(fit)).predict(D).dropna(), right.predict(D).dropna())


def test_it_holds_in_options_hypotheses_and_labels():
    lets = {"late": "t > 3", "size": "wt^2", "pair": "id %/% 2", "gap": "x - w"}
    fit = bh.fit("y ~ gap\nH0: gap = 1", D, let=lets, where="late", weights="size", vcov="cluster(pair)")
    right = bh.fit("y ~ I(x - w)\nH0: b2 = 1", D, where="t > 3", weights="wt^2", vcov="cluster(I(id %/% 2))")
    assert list(fit.params.index) == ["Intercept", "gap"]
    close(fit.tests[0].F, right.tests[0].F)


def test_one_whose_columns_enter_nowhere_else_is_a_variable_of_its_own():
    d = choices()
    d["w"] = np.random.default_rng(1).uniform(1, 2, len(d))
    made = d.assign(ratio=d.x / d.w)
    fit, right = (
        bh.fit("b ~ ratio + ratio^2", d, let="ratio = x / w", method="logit"),
        bh.fit("b ~ ratio + ratio^2", made, method="logit"),
    )
    for at in ("average", "means", {"ratio": 1}):
        pd.testing.assert_frame_equal(fit.marginal_effects(at), right.marginal_effects(at))
    close(fit.elasticity("ratio", {"ratio": 2}).std_error, right.elasticity("ratio", {"ratio": 2}).std_error)
    with pytest.raises(bh.Error, match="enters only through ratio"):
        fit.slope("x")


def test_a_slope_runs_through_a_square_and_an_elasticity_through_a_log():
    fit = bh.fit("ly ~ x + square + lp", D, let={"square": "x^2", "ly": "log(y)", "lp": "log(p)"})
    close(fit.slope("x", {"x": 3}).estimate, fit.params["x"] + 6 * fit.params["square"])
    close(fit.elasticity("p").estimate, fit.params["lp"])
    close(fit.predict(D, "median"), np.exp(fit.fitted))
    with pytest.raises(bh.Error, match="Name the variable itself, x"):
        fit.slope("square")


def test_the_dot_leaves_out_what_a_defined_outcome_is_made_of():
    assert list(bh.fit("let ly = log(y)\nly ~ .", D[["y", "x", "w"]]).params.index) == ["Intercept", "x", "w"]


def test_a_stream_reads_the_columns_behind_it(tmp_path):
    D.to_csv(tmp_path / "d.csv", index=False)
    close(
        bh.fit("y ~ gap", tmp_path / "d.csv", let="gap = x - w", stream=True).params, bh.fit("y ~ I(x - w)", D).params
    )


def test_columns_called_let_and_table_are_still_columns():
    d = D.rename(columns={"y": "let", "x": "table"})
    close(bh.fit("let ~ table", d).params, bh.fit("y ~ x", D).params)
    assert bh.fit("table + let ~ w:g", d).nobs == len(D)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("let x = 2 * x\ny ~ x", "a column already"),
        ("let a = x\nlet a = w\ny ~ a", "defined twice"),
        ("let a = b\nlet b = x\ny ~ a", "before it is defined"),
        ("let a = a + 1\ny ~ a", "before it is defined"),
        ("let a = nothing\ny ~ a", "no column nothing"),
        ("let: a = x\ny ~ a", "no colon"),
        ("LET k = x + w\ny ~ p - k", "write I"),
        ("let pi = x\ny ~ pi", "is taken"),
        ("let a = y\ny ~ a", "is the outcome"),
        ("let a0 = x\n" + "".join(f"let a{j + 1} = a{j} + a{j}\n" for j in range(40)) + "y ~ a40", "limit"),
        ("let a0 = x\n" + "".join(f"let a{j + 1} = a{j}\n" for j in range(3000)) + "y ~ a3000", "limit"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals(text, cure):
    with pytest.raises(bh.SpecError, match=cure):
        bh.fit(text, D)
