"""i() against the same dummies made by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"id": np.repeat(np.arange(60), 5), "t": np.tile(np.arange(5), 60)})
    d = d.assign(x=rng.normal(size=300), w=rng.normal(size=300), on=d.id < 25, g=rng.choice(["a", "b", "c"], 300))
    y = d.x * d.t / 3 + d.on * (d.t > 2) + rng.normal(size=300)
    return d.assign(y=y, b=y > 0.5, n=rng.poisson(np.exp(y / 3)), o=np.digitize(y, [-0.5, 0.8]))


def dummies(levels, times="1", of="t"):
    return " + ".join(f"I(({of} == {level!r}) * {times})" for level in levels)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("i(t)", dummies([1, 2, 3, 4])),
        ("0 + i(t)", "0 + " + dummies(range(5))),
        ("0 + i(t, ref=2)", "0 + " + dummies([0, 1, 3, 4])),
        ('i(g, ref="b") | id', dummies("ac", of="g") + " | id"),
        ("i(t, x)", dummies(range(5), "x")),
        ("i(t, x, ref=c(0, 3))", dummies([1, 2, 4], "x")),
        ("i(t, x, keep=c(1, 3))", dummies([1, 3], "x")),
        ("i(t, on, ref=2) | id + t", dummies([0, 1, 3, 4], "on") + " | id + t"),
        ("i(t - 3, id < 25, ref=-1) | id + t", dummies([0, 1, 3, 4], "on") + " | id + t"),
        ("i(on, g, ref=0)", dummies("abc", "on", "g")),
        ('i(on, g, ref=0, ref2="c")', dummies("ab", "on", "g")),
        ("[w ~ i(t, x, ref=0)]", f"[w ~ {dummies([1, 2, 3, 4], 'x')}]"),
    ],
)
def test_the_columns_are_those_asked_for(d, short, long):
    ours, plain = bh.fit(f"y ~ {short}", d), bh.fit(f"y ~ {long}", d)
    np.testing.assert_allclose(ours.tidy(), plain.tidy(), atol=1e-10)
    np.testing.assert_allclose(ours.predict(d[3:9]), plain.predict(d[3:9]))
    for name, value in ours.params.items():
        assert ours.estimate(name).estimate == value


@pytest.mark.parametrize(("method", "left"), [("logit", "b"), ("poisson", "n"), ("ologit", "o"), ("mlogit", "o")])
def test_every_family_takes_them(d, method, left):
    ours, plain = (
        bh.fit(f"{left} ~ {own}", d, method=method) for own in ("i(t, x, ref=1)", dummies([0, 2, 3, 4], "x"))
    )
    np.testing.assert_allclose(ours.tidy(), plain.tidy(), atol=1e-7)
    np.testing.assert_allclose(
        ours.marginal_effects(outcome=1 if left == "o" else None).loc["x"],
        plain.marginal_effects(outcome=1 if left == "o" else None).loc["x"],
        atol=1e-7,
    )


def test_names(d):
    fit = pickle.loads(pickle.dumps(bh.fit("y ~ i(t, on, ref=c(0, 2)) + t:on | id + t", d)))
    assert list(fit.params.index) == ["t[1]:on", "t[3]:on", "t[4]:on", "t:on"]
    assert fit.estimate("on:t[3]").estimate == fit.params["t[3]:on"]
    assert fit.test("i(t, on) = 0").df[0] == fit.test("i(t, on, ref=c(0, 2)) = 0").df[0] == 3
    assert fit.test("t:on = 0").df[0] == 1
    assert "Year: 3 × on" in str(bh.table([fit], labels={"t": "Year"}))
    with pytest.raises(bh.Error, match="the reference level has none"):
        fit.test("t[2]:on = 0")


def test_a_stream_finds_the_same_levels(d, tmp_path):
    d.sort_values("t").to_parquet(path := tmp_path / "t.parquet", row_group_size=50)
    formula = "y ~ i(t, x, ref=4)"
    pd.testing.assert_frame_equal(bh.fit(formula, path, stream=True).tidy(), bh.fit(formula, d).tidy())


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("i(t, 2)", "write ref=2"),
        ("i(t, x, ref=7)", "no level 7"),
        ("i(t, t)", "two different variables"),
        ('i("g")', "no quotes"),
        ("i(t, ref2=1)", "second factor"),
        ("x | i(t, w)", "before the |"),
        ("i(t, ref=1) + i(t, ref=2)", "the same names"),
    ],
)
def test_refusals(d, right, advice):
    with pytest.raises(bh.Error) as caught:
        bh.fit(f"y ~ {right}", d)
    assert advice in caught.value.message
