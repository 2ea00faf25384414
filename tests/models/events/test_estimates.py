import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from cohorts import NEVER, assert_same, saturated, staggered, study


@pytest.fixture(scope="module")
def d():
    """Unbalanced, but with each unit's last untreated and first treated rows."""
    whole = staggered()
    is_needed = (whole.t - whole.start).isin([-1, 0])
    return whole[is_needed | (np.random.default_rng(1).random(len(whole)) < 0.8)].sample(frac=1, random_state=2)


def test_castle_agrees_with_fixest():
    """feols(l_homicide ~ sunab(start, year) | sid + year, cluster = ~sid), in fixest 0.14.2."""
    fit = bh.fit("l_homicide ~ event(post)", "castle", unit="sid", time="year")
    assert list(fit.params.index) == [f"event[{e}]" for e in range(-10, 5) if e != -1]
    for name, right in {
        "event[-2]": (-0.0972153654548, 0.0403787910463),
        "att": (0.0194028080016, 0.036589393076),
    }.items():
        assert (fit.estimate(name).estimate, fit.estimate(name).std_error) == pytest.approx(right, rel=1e-9)
    assert "29 units never treated" in str(fit)


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}, {"weights": "frequency(w)"}, {"weights": "sampling(w)"}])
@pytest.mark.parametrize("vcov", ["HC1", "HC3", "cluster(id)", "cluster(id, t)", "CR2(id)"])
def test_it_is_the_regression_on_all_the_cells(d, vcov, weights):
    if vcov == "cluster(id, t)":  # it is repaired in the space of the coefficients, so only the estimates agree
        dense, shares = saturated(d, vcov=vcov, **weights)
        np.testing.assert_allclose(study(d, vcov=vcov, **weights).params, shares.drop("att") @ dense.params.to_numpy())
    else:
        assert_same(study(d, vcov=vcov, **weights), *saturated(d, vcov=vcov, **weights))


def test_the_fit_and_its_rows_are_those_of_that_regression(d):
    fit, (dense, shares) = study(d, weights="w"), saturated(d, weights="w")
    for name in ("rsquared", "rsquared_adj", "rsquared_within", "sigma", "loglik", "bic"):
        assert getattr(fit, name) == pytest.approx(getattr(dense, name))
    pd.testing.assert_series_equal(fit.residuals, dense.residuals)
    pd.testing.assert_series_equal(fit.fitted, dense.fitted)
    np.testing.assert_allclose(fit.predict(d[:20]), dense.fitted[:20])
    np.testing.assert_allclose(fit.marginal_effects().iloc[:, :2], fit.tidy().iloc[:, :2])
    assert fit.elasticity("x").std_error == pytest.approx(dense.elasticity("x").std_error)
    assert_same(fit.with_vcov("classical"), dense.with_vcov("classical"), shares)


def test_predicting_without_the_treatment_takes_off_the_att(d):
    fit = pickle.loads(pickle.dumps(study(d)))
    gaps = fit.predict(d) - fit.predict(d.assign(on=False))
    assert gaps[d.on].mean() == pytest.approx(fit.estimate("att").estimate)
    assert not gaps[~d.on].any()
    assert fit.predict(d.assign(on=True)).isna().equals(~d.on)


def test_a_restriction_binds_the_averages_alone(d):
    dense, shares = saturated(d)
    claim = " + ".join(f"{share!r} * b{j}" for j, share in enumerate(shares.loc["event[-2]"], 1) if share) + " = 0.5"
    fit, dense = study(d).restrict("event[-2] = 0.5"), dense.restrict(claim)
    np.testing.assert_allclose(fit.params, shares.drop("att") @ dense.params.to_numpy())
    assert fit.std_errors["x"] == pytest.approx(dense.std_errors["x"])
    assert "Pre-trends" in str(fit) and "Pre-trends" in str(fit.restrict("pre = 0.5"))


def test_other_effects_and_huge_origins(d):
    effects = "id + region:t"
    assert_same(study(d, f"event(on) + x | {effects}"), *saturated(d, effects))
    moved = study(d.assign(y=d.y + 1e7, x=d.x * 1e-6 + 1))
    np.testing.assert_allclose(moved.tidy().iloc[:-1, :2], study(d).tidy().iloc[:-1, :2], rtol=1e-6)


def test_missing_effects_are_added(d):
    for right in ("event(on) + x", "event(t >= start) + x | id", "event(on) + x | t"):
        pd.testing.assert_frame_equal(study(d, right).tidy(), study(d).tidy())


def test_a_regressor_that_the_effects_absorb_is_dropped(d):
    fit = study(d, "start + event(on) + x")
    assert np.isnan(fit.params["start"])
    np.testing.assert_allclose(fit.params.iloc[1:], study(d).params)


def test_the_advice_for_a_column_of_starts_works(d):
    for never in (0, np.nan):
        fit = study(d.replace({"start": {NEVER: never}}), "event(!missing(start) & 0 < start <= t) + x")
        pd.testing.assert_frame_equal(fit.tidy(), study(d).tidy())


def test_names(d):
    fit = study(d)
    assert pytest.approx(fit.test("event[-6]..event[-2] = 0").F) == fit.test("pre = 0").F
    assert fit.test("event = 0").df[0] == fit.test("event(on) = 0").df[0] == len(fit.params) - 1
    assert fit.estimate("2 att - event[0]").estimate == pytest.approx(
        2 * fit.estimate("att").estimate - fit.params["event[0]"]
    )
    assert fit.to_dict()["att"]["estimate"] == fit.estimate("att").estimate
    assert fit.estimate("exp(att)").estimate == pytest.approx(np.exp(fit.estimate("att").estimate))
    shadowed = study(d.assign(att=d.x), "event(on) + att")
    assert shadowed.estimate("att").estimate == shadowed.params["att"]
    assert shadowed.estimate("event[att]").estimate == pytest.approx(fit.estimate("att").estimate)
    with pytest.raises(bh.Error, match="the reference level has none"):
        fit.test("event[-1] = 0")


def test_two_periods_are_a_difference_in_differences():
    d = staggered((1, NEVER), periods=2)
    fit = study(d)
    np.testing.assert_allclose(fit.tidy(), bh.fit("y ~ on + x | id + t", d, vcov="cluster(id)").tidy())
    assert "There is no test" in fit.diagnose()["pre_trends"].verdict


@pytest.mark.parametrize(
    ("right", "options", "advice"),
    [
        ("event(on)", {"time": None}, "Name the panel"),
        ("event(on)", {"method": "poisson"}, "no other method"),
        ("event(on) + [x ~ w]", {}, "no instruments"),
        ("on + event(on)", {}, "on holds the treatment"),
        ("event(on) + on:x", {}, "on:x holds the treatment"),
        ("I(t >= start) + event(on)", {}, "cannot be told from those of I(t >= start)"),
        ("event(on) + C(id):t", {}, "trends of units"),
        ("event(on) | id[t] + t", {}, "cannot absorb the slopes"),
        ("event(on) + lag(y)", {}, "own lags"),
        ("event(on):x", {}, "cannot be crossed"),
        ("event(on) + event(t > 4)", {}, "Keep one"),
        ("x | event(on)", {}, "before the |"),
        ("event(start, t)", {}, "one 0/1 variable"),
        ("event(start)", {}, "0 < start <= t"),
        ("x", {"method": "heckman", "selection": "on ~ event(on)"}, "event()"),
    ],
)
def test_refusals(d, right, options, advice):
    with pytest.raises(bh.Error) as caught:
        study(d, right, **options)
    assert advice in caught.value.message


def test_what_would_leave_out_the_cohorts_is_refused(d):
    fit = study(d)
    for ask in (
        fit.influence,
        lambda: fit.chow("x > 0"),
        lambda: fit.test("att = 0", method="wild"),
        lambda: fit.predict_interval(d),
    ):
        with pytest.raises(bh.Error):
            ask()
