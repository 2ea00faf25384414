import re

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close, panel, workers


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("y ~ e + w | z1 + w", "y ~ w + [e ~ z1]"),
        ("y ~ e + e2 + g + poly(w, 2) | poly(w, 2) + g + z1 + z2 + z3", "y ~ g + poly(w, 2) + [e + e2 ~ z1 + z2 + z3]"),
        ("y ~ e*w | z1*w", "y ~ w + [e + e:w ~ z1 + z1:w]"),
        ("y ~ e + C(t) | z1 + C(t)", "y ~ C(t) + [e ~ z1]"),
        ("y ~ e | z1 + z2", "y ~ [e ~ z1 + z2]"),
    ],
)
def test_a_list_of_instruments_is_refused_with_the_model_that_it_means(written, meant):
    with pytest.raises(bh.SpecError, match=re.escape(f"write {meant}.")):
        bh.fit(written, panel())


def test_the_cure_gives_what_aer_gives():
    with pytest.raises(bh.SpecError) as refusal:
        bh.fit("log(wage) ~ educ + exper | motheduc + fatheduc + exper", workers())
    cure = re.search(r"write (.*?\])\.", refusal.value.message)[1]
    close(bh.fit(cure, workers()).params["educ"], 0.066389, 1e-5)


def test_a_stream_gets_the_same_cure():
    with pytest.raises(bh.SpecError, match="AER"):
        bh.fit("y ~ e + w | z1 + w", dd.from_pandas(panel(), npartitions=2))


@pytest.mark.parametrize(
    "right", ["x + t | id + t", "x + id | id", "x + treated*post | id + post + g", "x + w + t | g + t", "x | dose"]
)
def test_real_effects_are_still_absorbed(right):
    d = panel().assign(treated=lambda d: d.id > 5, post=lambda d: d.t > 3, dose=lambda d: d.t / 10)
    regressors, effects = right.split(" | ")
    dummies = " + ".join(f"C({name})" for name in effects.split(" + "))
    close(bh.fit(f"y ~ {right}", d).params["x"], bh.fit(f"y ~ {regressors} + {dummies}", d).params["x"])


@pytest.mark.parametrize("step", [1, 0.25])
def test_a_trend_beside_the_effects_of_a_sparse_panel(step):
    random = np.random.default_rng(0)
    t = step * (random.integers(0, 30, 100).repeat(4) + np.tile(range(4), 100))
    d = pd.DataFrame({"id": np.arange(400) // 4, "t": t, "x": random.normal(size=400), "y": random.normal(size=400)})
    close(bh.fit("y ~ x + t | id + t", d).params["x"], bh.fit("y ~ x + C(id) + C(t)", d).params["x"])
