import numpy as np
import pytest
from scipy import linalg, stats

import betahat as bh
from betahat.models.timeseries.cointegration.bootstrap import _paths
from betahat.models.timeseries.cointegration.corrections import Corrections
from betahat.models.timeseries.cointegration.johansen import limiting, trace_statistics
from betahat.models.timeseries.cointegration.lone import lone_pvalues
from betahat.models.timeseries.cointegration.reduced_rank import from_factor
from betahat.numerics.triangular import triangle
from wandering import arma, walk, with_gaps

SERIES = ["log(realcons)", "log(realdpi)", "log(realinv)"]


def reduced_rank(differences, levels, others):
    return from_factor(triangle(np.c_[others, levels, differences]), len(levels), differences.shape[1], levels.shape[1])


@pytest.mark.parametrize(
    ("trend", "trace", "max_eigen"),
    [  # ca.jo in R's urca, with K = 3
        ("constant", [33.931476269, 14.79269054091, 3.49543594576], [19.13878572809, 11.29725459515, 3.49543594576]),
        ("trend", [41.2340660752, 21.5966600015, 8.4196334924], [19.6374060737, 13.1770265091, 8.4196334924]),
    ],
)
def test_statistics_are_those_of_r(trend, trace, max_eigen):
    table = bh.cointegration(SERIES, "usmacro", 2, trend=trend).johansen
    assert table["trace"].tolist() == pytest.approx(trace, rel=1e-7)
    assert table["max_eigen"].tolist() == pytest.approx(max_eigen, rel=1e-7)
    assert table.index.tolist() == [0, 1, 2]


def test_engle_granger_and_the_test_of_a_lone_series_are_those_of_r():
    """ur.df on the residuals of lm, and bh5lrtest."""
    report = bh.cointegration(SERIES, "usmacro", 2)
    assert report["engle_granger"].statistic == pytest.approx(-2.9359743947887)
    assert report.slopes.tolist() == pytest.approx([0.9318302884639, 0.0827665445289])
    statistics = stats.chi2.isf(lone_pvalues(report._search.model, 2, 2), 1)
    assert statistics == pytest.approx([5.53534594811, 5.25118412276, 5.50522297613])


def test_the_reduced_rank_regression_solves_the_textbook_problem():
    rng = np.random.default_rng(0)
    changes, levels, others = rng.normal(size=(50, 3)), rng.normal(size=(50, 4)), rng.normal(size=(50, 2))
    r0, r1 = (part - others @ np.linalg.lstsq(others, part)[0] for part in (changes, levels))
    s00, s01, s11 = r0.T @ r0 / 50, r0.T @ r1 / 50, r1.T @ r1 / 50
    values, vectors = linalg.eigh(s01.T @ np.linalg.solve(s00, s01), s11)
    solved = reduced_rank(changes, levels, others)
    assert solved.eigenvalues == pytest.approx(values[:0:-1])
    assert np.abs(solved.vectors) == pytest.approx(np.abs(vectors[:, :0:-1]))
    assert solved.loadings == pytest.approx(s01 @ solved.vectors)


def test_an_eigenvalue_next_to_one_keeps_its_digits():
    rng = np.random.default_rng(1)
    x, e = rng.normal(size=(2, 40, 1))
    e -= x * (x.T @ e) / (x.T @ x)
    solved = reduced_rank(x + 1e-9 * e, x, np.empty((40, 0)))
    assert trace_statistics(solved)[0] == pytest.approx(-40 * np.log(1e-18 * (e**2).sum() / (x**2).sum()))


def test_the_tables_match_published_ones():
    assert limiting("trace", "drift", 2).critical_values["5%"] == 15.4943
    assert limiting("trace", "drift", 1).pvalue(1.0) == pytest.approx(stats.chi2.sf(1.0, 1), abs=0.005)
    # Osterwald-Lenum (1992), as in urca. His simulations were smaller.
    for case, published in {"constant": [8.18, 17.95, 31.52], "restricted trend": [12.25, 25.32, 42.44]}.items():
        assert [limiting("trace", case, k).critical_values["5%"] for k in (1, 2, 3)] == pytest.approx(published, 0.025)


@pytest.mark.parametrize("trend", ["none", "constant", "trend"])
@pytest.mark.parametrize(("lags", "rank"), [(0, 0), (2, 1)])
def test_the_bootstrap_with_no_sign_changed_gives_back_the_data(trend, lags, rank):
    rng = np.random.default_rng(2)
    model = Corrections(np.array([walk(rng, 60, [0.4], drift=0.2) for _ in range(3)]), trend)
    solved = model.solved(lags)
    assert _paths(model, lags, solved, rank, True, np.ones((1, solved.nobs)))[0] == pytest.approx(model.values)


def test_rows_that_touch_a_gap_are_left_out():
    rng = np.random.default_rng(3)
    x = walk(rng, 80)
    y = np.array([with_gaps(own, [20, 55]) for own in (x + arma(rng, 80), x)])
    changes = np.diff(y).T
    rows = np.c_[changes[1:], y.T[1:-1], changes[:-1], np.ones(78)]
    rows = rows[~np.isnan(rows).any(axis=1)]
    expected = trace_statistics(reduced_rank(rows[:, :2], rows[:, 2:4], rows[:, 4:]))
    assert bh.cointegration(["a", "b"], {"a": y[0], "b": y[1]}, 1).johansen["trace"].tolist() == pytest.approx(expected)
