import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.arch import arch_test


def by_hand(residuals, lags):
    rows = np.array([residuals[t - lags : t + 1] ** 2 for t in range(lags, len(residuals))])
    rows = rows[~np.isnan(rows).any(axis=1)]
    rss = np.linalg.lstsq(np.column_stack([np.ones(len(rows)), rows[:, :-1]]), rows[:, -1])[1][0]
    return len(rows) - rss / rows[:, -1].var()


@pytest.mark.parametrize(("count", "lags"), [(60, 1), (200, 4), (70_000, 2)])
def test_it_is_n_r_squared_over_the_complete_periods(count, lags):
    residuals = np.random.default_rng(count).standard_t(6, count)
    residuals[[7, 30, 31]] = np.nan
    found = arch_test(residuals, lags)
    assert (found.statistic, found.df) == (pytest.approx(by_hand(residuals, lags), rel=1e-7), lags)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    residuals = np.random.default_rng(0).normal(size=80)
    assert arch_test(unit * residuals, 2).statistic == pytest.approx(arch_test(residuals, 2).statistic)


def test_it_holds_its_level_and_finds_arch():
    shocks = np.random.default_rng(1).normal(size=(400, 300))
    assert 8 <= sum(arch_test(own, 2).rejects for own in shocks) <= 32
    for t in range(1, 300):
        shocks[:, t] *= np.sqrt(0.5 + 0.5 * shocks[:, t - 1] ** 2)
    assert sum(arch_test(own, 2).rejects for own in shocks) > 370


@pytest.mark.parametrize(
    ("residuals", "cause"),
    [
        ([1.0, 2.0], "too few"),
        ([1.0, np.nan] * 30, "too few"),
        ([0.0] * 40, "hardly vary"),
        ([1.0, -1.0] * 20, "hardly vary"),
    ],
)
def test_what_cannot_be_tested_says_why(residuals, cause):
    with pytest.raises(bh.Error, match=cause):
        arch_test(np.array(residuals), 2)
