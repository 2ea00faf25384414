import json
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import betahat as bh
from wandering import arma, quarterly, seasons, walk

RNG = np.random.default_rng(0)
X, W, E = walk(RNG, 300), walk(RNG, 300), arma(RNG, 300, [0.4])


def pair(a, b, *arguments, **options):
    return bh.cointegration(["a", "b"], quarterly(a=a, b=b), *arguments, time="t", **options)


def reports(draw, count):
    rng = np.random.default_rng(1)
    return [pair(*draw(rng)) for _ in range(count)]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: (walk(rng, 150), walk(rng, 150)),
        lambda rng: (walk(rng, 150, drift=0.5), walk(rng, 150, drift=0.3)),
        lambda rng: (walk(rng, 50, [0.6]), walk(rng, 50, [0.6])),
        lambda rng: (walk(rng, 80) + seasons(80), walk(rng, 80) + seasons(81)[1:]),
    ],
)
def test_unrelated_series_are_seldom_related(draw):
    found = reports(draw, 120)
    assert np.mean([own.rank > 0 for own in found]) <= 0.1
    assert np.mean([own["engle_granger"].rejects for own in found]) <= 0.11
    assert np.mean([own.cointegrated is True for own in found]) <= 0.06


def test_related_series_are_found_and_a_stationary_one_is_no_relation():
    related = reports(lambda rng: walk(rng, 150) + np.array([arma(rng, 150, [0.5]), np.zeros(150)]), 40)
    mixed = reports(lambda rng: (arma(rng, 150, [0.7]), walk(rng, 150)), 40)
    assert sum(own.cointegrated is True for own in related) > 33
    assert sum(own.cointegrated is True for own in mixed) < 4


def test_the_table_follows_the_drift():
    t = np.arange(300)
    assert pair(X + t, W + t).johansen["trace_critical_5"].tolist() == [15.4943, 3.8415]
    assert pair(X, W).johansen["trace_critical_5"].tolist() == pytest.approx([18.1, 8.2], abs=0.1)
    assert "drift" in pair(X + t, W + t, trend="none").notes[-1]


@pytest.mark.parametrize("size", [0, 5])
def test_the_advice_can_be_followed(size):
    report = pair(a := 2 * X + E + seasons(300, size), X)
    assert ("season()" in report.advice) == bool(size)
    assert (report.rank, report.cointegrated, report.slopes["b"]) == (1, True, pytest.approx(2, abs=0.05))
    formula, method = re.fullmatch(r'Fit (.*) with method="(.*)"\.', report.advice).groups()
    assert bh.fit(formula, quarterly(a=a, b=X), method=method, time="t").nobs == 299 - report.lags


def test_series_that_are_not_integrated_once_are_named():
    assert "b looks stationary" in pair(X, E).verdict
    assert "a looks I(2)" in pair(X.cumsum(), W).verdict
    assert pair(X, E).cointegrated is None
    assert pair(X, W).verdict.startswith("No evidence")


def test_a_rejection_that_does_not_stand_is_explained():
    report = bh.cointegration(["log(realcons)", "log(realdpi)"], "usmacro", time="quarter")
    assert (report.johansen["trace_pvalue"][0] < 0.05, report.rank) == (True, 0)
    assert (report.cointegrated, "does not survive" in report.verdict) == (None, True)
    assert report.notes[0].startswith("The table rejects rank 0")


def test_a_verdict_that_turns_on_the_lags_says_so():
    report = bh.cointegration(["tbilrate", "infl"], "usmacro", time="quarter")
    assert (report.rank, report.cointegrated, "depends on the lags" in report.verdict) == (0, None, True)


def test_two_tests_that_lean_the_same_way_find_a_slow_relation():
    found = reports(lambda rng: walk(rng, 100) + np.array([arma(rng, 100, [0.8]), np.zeros(100)]), 40)
    joint = [own for own in found if "together they do" in own.verdict]
    assert len(joint) > 2
    assert all(own.cointegrated and "vecm(1," in own.advice for own in joint)


def test_series_that_leave_nothing_to_test_get_no_answer():
    short, step = pair(X[:15], W[:15]), pair(1.0 * (np.arange(300) > 99), X)
    assert (short.cointegrated, "next to no power" in short.verdict) == (None, True)
    assert (step.cointegrated, "a follows an exact rule" in step.verdict) == (None, True)


def test_a_slope_that_no_number_holds_is_infinite():
    report = pair(1e300 * (X + E), 1e-300 * X)
    assert (report.slopes["b"], report.cointegrated) == (np.inf, True)
    assert json.dumps(report.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("scale", "origin"), [(1e150, 0), (1e-150, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, origin):
    plain, moved = pair(X + E, X), pair(scale * (X + E) + origin, X / scale)
    assert moved.johansen.to_numpy() == pytest.approx(plain.johansen.to_numpy(), rel=1e-5)
    assert moved["engle_granger"].statistic == pytest.approx(plain["engle_granger"].statistic, rel=1e-5)
    assert moved.slopes["b"] == pytest.approx(plain.slopes["b"] * scale**2, rel=1e-5, abs=0)


def test_it_prints_plots_and_is_valid_json():
    report = pair(X + E, X)
    assert all(part in str(report) for part in ("1950Q1 to 2024Q4", "Max-eigen", "Cointegrated, with 1 relation"))
    data = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert (data["rank"], data["johansen"][1]["rank"], data["engle_granger"]["rejects"]) == (1, 1, True)
    top, bottom = report.plot(figure=Figure()).axes
    assert len(top.lines) == 2
    assert bottom.lines[-1].get_ydata() == pytest.approx(X + E - np.polyval(np.polyfit(X, X + E, 1), X))


@pytest.mark.parametrize(
    ("a", "b", "lags", "message"),
    [
        (X, 2 * X + 1, None, "b is an exact combination"),
        (X[1:], X[:-1], 1, "exact combination"),
        (X, 0 * X, None, "b is constant"),
        (np.arange(300.0), X, None, "straight line"),
        (X, np.sin(np.arange(300)), None, "b follows an exact rule"),
        (X, W, 150, "at most 96 lags"),
        (X[:10], W[:10], None, "longer ones"),
    ],
)
def test_what_the_tests_cannot_take_is_refused(a, b, lags, message):
    with pytest.raises(bh.Error, match=message):
        pair(a, b, lags)


def test_more_series_than_the_tables_hold_are_refused():
    data = {f"y{j}": walk(np.random.default_rng(j), 100) for j in range(13)}
    with pytest.raises(bh.Error, match="up to 12"):
        bh.cointegration(list(data), data)
