from collections import Counter

import numpy as np
import pytest

import betahat as bh
from wandering import arma, quarterly, seasons, walk, with_gaps

N = 200
T = np.arange(N)


def reports(draw, count=100, **options):
    rng = np.random.default_rng(0)
    return [bh.series("y", quarterly(y=draw(rng)), time="t", **options) for _ in range(count)]


@pytest.mark.parametrize(
    ("draw", "headline", "order", "least"),
    [
        (lambda rng: arma(rng, N, [0.7]), "I(0)", 0, 85),
        (lambda rng: arma(rng, N, [0.5]) + seasons(N), "I(0)", 0, 85),
        (lambda rng: arma(rng, N, [0.6]) + 0.1 * T, "Trend-stationary", 0, 85),
        (lambda rng: walk(rng, N), "I(1)", 1, 55),
        (lambda rng: walk(rng, N, drift=0.5), "I(1)", 1, 65),
        (lambda rng: with_gaps(walk(rng, N), T[7::15]), "I(1)", 1, 55),
        (lambda rng: walk(rng, N).cumsum(), "I(2)", 2, 60),
        (lambda rng: arma(rng, N, [0.3]) + 4 * (T >= 80), "The tests cannot tell a unit root from a break", None, 90),
    ],
)
def test_the_verdict_is_mostly_right_and_seldom_wrong(draw, headline, order, least):
    found = reports(draw)
    assert sum(own.verdict.startswith(headline) for own in found) >= least
    assert sum(own.order not in (order, None) for own in found) <= 12


def test_a_short_persistent_series_is_mostly_left_open():
    orders = Counter(own.order for own in reports(lambda rng: arma(rng, 50, [0.9])))
    assert orders[None] > 65
    assert orders[1] < 12


@pytest.mark.parametrize(
    ("draw", "keys", "fooled"),
    [
        (lambda rng: walk(rng, 100, ma=[-0.5]), ["adf", "dfgls", "phillips_perron"], "phillips_perron"),
        (lambda rng: walk(rng, 100) + seasons(100), ["adf", "dfgls", "phillips_perron"], "phillips_perron"),
        (lambda rng: arma(rng, 100, [0.9]), ["kpss"], "kpss"),
    ],
)
def test_rejections_hold_their_level_where_p_values_do_not(draw, keys, fooled):
    found = reports(draw, 300)
    assert np.mean([own[fooled].pvalue < 0.05 for own in found]) > 0.25
    assert max(np.mean([own[key].rejects for own in found]) for key in keys) < 0.1
    doubted = next(own for own in found if own[fooled].pvalue < 0.05 and not own[fooled].rejects)
    assert "not clearly rejected" in doubted[fooled].verdict
    assert "doubtful" in str(doubted)


@pytest.mark.parametrize("trend", ["none", "constant", "trend"])
def test_p_values_are_uniform_in_a_short_random_walk(trend):
    found = reports(lambda rng: walk(rng, 25), 500, trend=trend, lags=0)
    for key in ("adf", "dfgls"):
        pvalues = np.array([own[key].pvalue for own in found])
        assert [np.mean(pvalues < level) for level in (0.05, 0.5)] == pytest.approx([0.05, 0.5], abs=0.06, rel=0)
        assert 0.025 < np.mean(pvalues < 0.05) < 0.08


def one(y, **options):
    return bh.series("y", quarterly(y=y), time="t", **options)


def test_a_verdict_from_other_tests_than_those_shown_says_so():
    rng = np.random.default_rng(1)
    trending, raised = one(arma(rng, N) + 0.1 * T), one(arma(rng, N) + 10, trend="none")
    assert (trending.order, trending["adf"].rejects, raised.order, raised["adf"].rejects) == (0, False, 0, False)
    assert 'trend="trend"' in trending.notes[0]
    assert 'trend="constant"' in raised.notes[0]
    assert "no clear trend" in one(arma(rng, N), trend="trend").notes[0]
    assert "to the 0 asked for" in " ".join(one(walk(rng, N, ma=[-0.6]), lags=0).notes)


def test_odd_series_are_named_for_what_they_are():
    rng = np.random.default_rng(2)
    assert "1970Q1" in one(arma(rng, N) + 8 * (T >= 80)).verdict
    assert one(np.exp(0.02 * T + 0.02 * walk(rng, N))).advice == "Test log(y)."
    assert "curves" in one(T**2 / 50 + arma(rng, N)).verdict
    assert "faster than a unit root" in one(-np.cumsum((arma(rng, N) + 3) / 1.04**T) * 1.04**T).verdict
    assert "next to no power" in one(arma(rng, 15)).verdict
    assert "seasonal" in " ".join(bh.series("log(passengers)", "airline", time="month").notes)


def test_a_walk_in_noise_is_seldom_called_stationary_and_noise_alone_still_is():
    buried = reports(lambda rng: walk(rng, 100, ma=[-0.75]))
    assert sum(own.order == 0 for own in buried) < 18
    doubted = next(own for own in buried if "buried in noise, which" in own.verdict and own["adf"].pvalue < 0.01)
    assert not any(doubted[key].rejects for key in ("adf", "dfgls", "phillips_perron"))
    assert sum(own.order == 0 for own in reports(lambda rng: arma(rng, 100))) > 88


@pytest.mark.parametrize(("place", "date"), [(0, "1950Q1"), (1, "1950Q2"), (80, "1970Q1"), (N - 1, "1999Q4")])
def test_one_wild_value_does_not_decide_the_verdict(place, date):
    rng = np.random.default_rng(0)
    report = one(walk(rng, N) + 500 * (place == T))
    assert (report.order, date in report.verdict, "missing" in report.advice) == (None, True, True)
    assert one(arma(rng, N) + 50 * (T == 80)).order == 0


def test_a_trend_that_bends_is_not_called_a_second_unit_root():
    assert "bends at 1970Q" in one(3 * np.abs(T - 81) + walk(np.random.default_rng(0), N)).verdict
    assert one(np.abs(T - 81.0)).order is None


def test_a_strong_cycle_is_not_called_a_unit_root():
    """The cycle takes up the lags, as that of sunspots does, and the tests see only the slow part."""
    found = reports(lambda rng: 12 * np.sin(T / 2) + arma(rng, N, [0.97]), 30)
    assert not any(own.order == 1 for own in found)
    assert any("like a cycle" in own.verdict for own in found)
