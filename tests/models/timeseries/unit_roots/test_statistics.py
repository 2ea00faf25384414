import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.unit_roots.deterministic import TERMS, standardised
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.long_run import bartlett
from betahat.models.timeseries.unit_roots.noise import deviances
from betahat.models.timeseries.unit_roots.shift import level_shift
from wandering import arma, walk, with_gaps


@pytest.mark.parametrize(
    ("key", "trend", "expected"),
    [  # R's urca: ur.df, ur.ers and ur.kpss
        ("adf", "none", 4.68238170780),
        ("adf", "constant", -1.91060846827),
        ("adf", "trend", -2.49378266655),
        ("dfgls", "constant", 2.24813197234),
        ("dfgls", "trend", -1.42168376100),
        ("kpss", "constant", 5.113439664554),
        ("kpss", "trend", 0.430178383718),
    ],
)
def test_statistics_are_those_of_r(key, trend, expected):
    finding = bh.series("log(realgdp)", "usmacro", trend, 3)[key]
    assert (finding.statistic, finding.figures["lags"]) == (pytest.approx(expected, rel=1e-9), 3)


def test_phillips_perron_is_near_that_of_r():
    """PP.test approximates the sum of squares of the lagged level."""
    assert bh.series("log(realgdp)", "usmacro", "trend")["phillips_perron"].statistic == pytest.approx(
        -1.8407, abs=1e-4
    )


def evidence(y, trend):
    return Evidence(standardised(y, trend), trend)


def regression(y, trend, lags, rows_of=None):
    """The Dickey-Fuller regression written out: γ's t ratio and standard error, and the residuals."""
    most, changes = lags if rows_of is None else rows_of, np.diff(y)
    t = np.array([t for t in range(most, len(changes)) if not np.isnan(changes[t - most : t + 1]).any()])
    X = np.column_stack([y[t], *(changes[t - j] for j in range(1, lags + 1)), np.vander(t / len(y), TERMS[trend])])
    inverse = np.linalg.pinv(X)
    e = changes[t] - X @ (inverse @ changes[t])
    error = np.sqrt(e @ e / (len(t) - X.shape[1]) * inverse[0] @ inverse[0])
    return inverse[0] @ changes[t] / error, error, e


@pytest.mark.parametrize("trend", ["none", "constant", "trend"])
def test_phillips_perron_is_hamiltons_formula(trend):
    y = walk(np.random.default_rng(0), 90, ma=[0.4])
    t, error, e = regression(y, trend, 0)
    n, s = len(e), np.sqrt(e @ e / (len(e) - 1 - TERMS[trend]))
    short = e @ e / n
    long = short + 2 * sum((1 - j / 6) * e[j:] @ e[:-j] for j in range(1, 6)) / n
    expected = np.sqrt(short / long) * t - (long - short) / (2 * np.sqrt(long)) * n * error / s
    assert bh.series("y", {"y": y}, trend, 5)["phillips_perron"].statistic == pytest.approx(expected)
    assert bartlett(e, 5, n) == pytest.approx(long)


@pytest.mark.parametrize("gaps", [[], [30, 31, 77, 140]])
@pytest.mark.parametrize("trend", list(TERMS))
def test_lags_minimise_the_corrected_aic_on_common_rows_and_then_use_all(trend, gaps):
    y = with_gaps(walk(np.random.default_rng(1), 200, [0.5, -0.4]), gaps)
    fit = evidence(y, trend).chosen
    residuals = [regression(y, trend, lags, fit.searched)[2] for lags in range(fit.searched + 1)]
    n, sizes = len(residuals[0]), TERMS[trend] + 1 + np.arange(fit.searched + 1)
    assert fit.lags == np.argmin(np.log([e @ e for e in residuals]) + (n + sizes) / (n - sizes - 2)) > 0
    t, _, e = regression(y, trend, fit.lags)
    assert (fit.statistic, fit.nobs) == (pytest.approx(t), len(e))


def test_a_long_series_is_reduced_in_blocks_and_searched_further_at_need():
    y = walk(np.random.default_rng(2), 20_000, ma=[-0.93])
    found = evidence(y, "trend").adf
    assert found.lags > 24
    assert found.statistic == pytest.approx(regression(y, "trend", found.lags)[0])


@pytest.mark.parametrize(("scale", "origin"), [(1e300, 0), (1e-300, 0), (-1, 1e9)])
def test_units_and_origin_do_not_matter(scale, origin):
    y = walk(np.random.default_rng(3), 150)
    plain, moved = (bh.series("y", {"y": values}) for values in (y, scale * y + origin))
    assert [own.statistic for own in moved.values()] == pytest.approx([own.statistic for own in plain.values()], 1e-5)
    assert moved.verdict == plain.verdict


def test_gaps_at_the_ends_change_nothing():
    y = arma(np.random.default_rng(4), 80, [0.6])
    plain, padded = evidence(y, "trend"), evidence(np.r_[np.nan, y, np.nan, np.nan], "trend")
    assert (padded.kpss, padded.adf) == (plain.kpss, plain.adf)


@pytest.mark.parametrize("trend", ["constant", "trend"])
def test_the_shift_is_the_step_that_fits_best(trend):
    y, t = arma(np.random.default_rng(5), 60, [0.7]), np.arange(60)
    squares = {at: np.linalg.lstsq(np.c_[np.vander(t, TERMS[trend]), t >= at], y)[1][0] for at in range(6, 55)}
    found = level_shift(Evidence(series := standardised(y, trend), trend))
    assert found.place == min(squares, key=squares.get)
    assert found.squares * 4.0**series.exponent == pytest.approx(min(squares.values()))


@pytest.mark.parametrize("has_trend", [False, True])
def test_the_likelihood_of_a_noisy_walk_is_that_of_its_changes(has_trend):
    y, grid = walk(np.random.default_rng(6), 41, ma=[-0.6], drift=0.2), np.array([1, 0.8, 0.3, -0.4])
    changes, ones, expected = np.diff(y), np.ones(40), []
    for theta in grid:
        inverse = np.linalg.inv((1 + theta**2) * np.eye(40) - theta * (np.eye(40, k=1) + np.eye(40, k=-1)))
        length = ones @ inverse @ ones
        e = changes - has_trend * (ones @ inverse @ changes) / length
        log_determinant = has_trend * np.log(length) - np.linalg.slogdet(inverse)[1]
        expected.append((40 - has_trend) * np.log(e @ inverse @ e) + log_determinant)
    assert np.diff(deviances(y, grid, has_trend)[0]) == pytest.approx(np.diff(expected))


@pytest.mark.parametrize(("n", "root", "trend"), [(40, 0.8, "constant"), (150, 0.9, "constant"), (80, 0.85, "trend")])
def test_the_bound_on_the_largest_root_covers_it(n, root, trend):
    rng = np.random.default_rng(7)
    assert 0.9 < np.mean([evidence(arma(rng, n, [root]), trend).lowest_root < root for _ in range(400)]) < 0.985
