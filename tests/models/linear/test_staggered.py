"""The note on a two-way fit's weights, against the weights themselves."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from cohorts import NEVER, staggered


def note(formula, d, **options):
    return " ".join(own for own in bh.fit(formula, d, **options).notes if "event(" in own)


@pytest.mark.parametrize("options", [{}, {"unit": "id", "time": "t"}, {"weights": "w"}])
@pytest.mark.parametrize("right", ["on + x | id + t", "x + on | t + id"])
def test_the_negative_weights_are_counted_and_summed(right, options):
    d = staggered((0, 2, 4, 6)).sample(frac=1.5, replace=True, random_state=0)
    w = d.w if "weights" in options else pd.Series(1, d.index)
    columns = np.column_stack([d.on, d.x, pd.get_dummies(d[["id", "t"]].astype(str))]).astype(float)
    by_row = np.linalg.pinv(columns * np.sqrt(w.to_numpy())[:, None])[0] * np.sqrt(w)
    weights = by_row[d.on].groupby([d.id[d.on].to_numpy(), d.t[d.on].to_numpy()]).sum()
    negative, text = weights[weights < 0], note(f"y ~ {right}", d, **options)
    assert weights.sum() == pytest.approx(1)
    assert f"in {len(weights)} treated" in text
    assert (
        f"{len(negative)} ({100 * len(negative) / len(weights):.3g}%) are negative, and sum to {negative.sum():.3f}"
        in text
    )
    assert "event(on) in its place, with id as unit and t as time" in text


def test_absorbed_trends_count_as_their_columns_do():
    d = staggered()
    absorbed, spelt = note("y ~ on | id[t] + t", d), note("y ~ on + C(id):t | id + t", d)
    assert "are negative" in spelt
    assert absorbed == spelt.removesuffix(".") + ", and no absorbed slopes."


def test_products_dates_and_positive_weights():
    d = staggered((4, 5, NEVER, NEVER, NEVER))
    d = d.assign(t=pd.period_range("2019Q3", periods=8, freq="Q")[d.t].astype(str), ever=d.start < NEVER)
    assert "none is negative" in (text := note("y ~ ever:on | id + region:t", d))
    assert "event(ever * on)" in text


@pytest.mark.parametrize(
    "right",
    [
        "x | id + t",
        "on | id",
        "on + C(region) | id",
        "I(x > 0) | id + t",
        "I(on & t < 7) | id + t",
        "[on ~ x] | id + t",
    ],
)
def test_other_fits_have_no_note(right):
    assert not note(f"y ~ {right}", staggered())


def test_one_cohort_is_not_staggered_even_with_gaps():
    assert not note("y ~ on | id + t", staggered((4, NEVER)).sample(frac=0.7, random_state=0))


@pytest.mark.parametrize("right", ["on + C(t) | id", "on + i(t) | id", "on + C(id) | t"])
def test_dummies_count_as_effects(right):
    assert note(f"y ~ {right}", staggered()) == note("y ~ on | id + t", staggered()) != ""
