"""Which rows an event study uses, and how it dates them."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from cohorts import NEVER, assert_same, saturated, staggered, study


def test_without_never_treated_units_the_last_are_the_controls():
    d = staggered((2, 4, 6))
    fit = study(d)
    assert_same(fit, *saturated(d[d.t < 6]))
    assert "8 units not treated until 6" in str(fit)
    assert "Dropped 48 rows because every id is treated from 6 on." in fit.notes
    assert fit.predict(d).isna().equals(d.t >= 6)


def test_always_treated_units_are_dropped():
    d = staggered((0, 3, 5, NEVER))
    assert_same(fit := study(d), *saturated(d[d.start > 0]))
    assert "Dropped 64 rows because their id is never seen untreated." in fit.notes


def test_periods_without_a_control_are_dropped():
    d = staggered()
    d = d[(d.start < NEVER) | (d.t != 7)]
    assert_same(study(d), *saturated(d[d.t < 7]))


def test_rows_that_the_sample_drops_still_date_the_treatment():
    d = staggered()
    for fit in (study(d, where="t != 3"), study(d.assign(y=d.y.mask(d.t == 3)))):
        assert_same(fit, *saturated(d[d.t != 3]))


def test_where_cuts_periods_as_filtering_does():
    d = staggered()
    fit = study(d, where="3 <= t <= 5")
    assert_same(fit, *saturated(d[d.t.between(3, 5) & (d.start > 3)]))
    assert "8 units never treated and 8 units not treated until 6" in " ".join(str(fit).split())


def test_a_cohort_without_period_minus_one_is_measured_from_its_last():
    d = staggered()
    d = d[(d.start != 5) | (d.t != 4)]
    assert_same(fit := study(d), *saturated(d, references={5: 3}))
    assert any("3 for that of 5" in note for note in fit.notes)
    assert any("For 8 units the data lack the period before" in note for note in fit.notes)


def test_cells_that_the_effects_absorb_are_dropped():
    d = staggered()
    d["region"] = d.start == 5
    fit = study(d, "event(on) + x | id + region:t")
    assert_same(fit, *saturated(d[d.start != 5]))
    assert any("the fixed effects absorb their cohort's effect" in note for note in fit.notes)


def test_a_unit_may_have_many_rows_in_a_period():
    d = staggered()
    d["id"] //= 2
    assert_same(study(d), *saturated(d))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2019-10-31", periods=8, freq="ME"),
        pd.period_range("2019Q3", periods=8, freq="Q"),
        pd.Index([f"2020-0{month}-01" for month in range(1, 9)]),
        pd.Index([201910, 201911, 201912, *range(202001, 202006)]),
        pd.Index(range(1960, 2000, 5)),
    ],
)
def test_periods_follow_the_calendar(times):
    d = staggered()
    dated = d.assign(t=times[d.t], id="unit " + d.id.astype(str))
    pd.testing.assert_frame_equal((fit := study(dated)).tidy(), study(d).tidy())
    np.testing.assert_allclose(fit.predict(dated[13:20]), fit.fitted[13:20])


def test_a_treatment_that_switches_off_is_refused_with_the_cure():
    d = staggered()
    d.loc[(d.id == 2) & (d.t == 7), "on"] = False
    with pytest.raises(bh.Error, match=r"for id 2 it is 1 in 3 and 0 in 7.*where="):
        study(d)
    assert_same(study(d, where="id != 2 | t < 7"), *saturated(d[(d.id != 2) | (d.t < 7)]))


@pytest.mark.parametrize("starts", [(NEVER,), (0,), (4,), (0, NEVER), (0, 4)])
def test_there_must_be_something_to_compare(starts):
    with pytest.raises(bh.Error, match="can be set against a control"):
        study(staggered(starts))


def test_the_unit_is_the_level_of_treatment():
    with pytest.raises(bh.Error, match=r"both 0 and 1|switches off"):
        study(staggered(), unit="region")


def test_a_treatment_that_switches_off_unseen_makes_no_control():
    d = staggered()
    brief = (d.id == d.id[d.start == NEVER].min()) & (d.t == 1)
    d = d.assign(on=d.on | brief, y=d.y.mask(brief))
    with pytest.raises(bh.DataError, match="switches off"):
        study(d)
    assert study(d, where="t > 1").nobs == (d.t > 1).sum()


def test_conley_errors_are_refused():
    d = staggered().assign(lat=lambda d: d.id, lon=0.0)
    for ask in (lambda: study(d, vcov="conley(lat, lon, 200)"), lambda: study(d).with_vcov("conley(lat, lon, 200)")):
        with pytest.raises(bh.SpecError, match="Cluster by an area"):
            ask()
