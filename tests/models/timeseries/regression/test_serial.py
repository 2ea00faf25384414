"""Tests and intervals under serially correlated errors, against dense algebra."""

import numpy as np
import pytest
from scipy import linalg, stats

import betahat as bh


def textbook(fit, level=0.95):
    margin = stats.t.ppf((1 + level) / 2, fit.df_resid) * fit.std_errors.to_numpy()
    return np.column_stack([fit.params - margin, fit.params + margin])


def test_the_safeguard_is_the_sandwich_of_an_autoregression(draw):
    n, x = 150, draw.series(150, 0.6)
    fit = draw.fit("y ~ x", y=x + draw.series(n, 0.6), x=x)
    X, e = np.column_stack([np.ones(n), x]), fit.residuals.to_numpy()
    hat = X @ np.linalg.pinv(X)
    phi = e[4:] @ e[3:-1] / (e[3:-1] @ e[3:-1])
    phi += (np.trace(hat, 1) * (1 + phi) + 2 * phi) / (n - 4)
    variance = np.mean((e[1:] - phi * e[:-1]) ** 2) * n / (n - 2)

    def error(phi):
        covariance = linalg.toeplitz(phi ** np.arange(n)) * variance / (1 - phi**2)
        return np.sqrt(np.linalg.pinv(X)[1] @ covariance @ np.linalg.pinv(X)[1])

    change = 2 * np.log(error(phi + 1e-6) / error(phi)) / 1e-6 * np.sqrt((1 - phi**2) / n)
    df = 2 / (change**2 + 2 / (n - 2))
    test = fit.test(f"x = {fit.params['x'] - 2.2 * fit.std_errors['x']}")

    assert test.pvalue < 0.05 and not test.rejects
    assert (test.safeguard.std_error, test.safeguard.df[1]) == pytest.approx((error(phi), df), rel=1e-4)
    margin = stats.t.ppf(0.95, df) * error(phi)
    assert fit.conf_int(0.9).loc["x"].tolist() == pytest.approx(fit.params["x"] + margin * np.array([-1, 1]), rel=1e-4)
    assert fit.estimate("2 * x").conf_int() == pytest.approx(tuple(2 * fit.conf_int().loc["x"]))
    assert "because the errors are serially correlated" in str(fit).replace("\n", " ") + " ".join(fit.notes)


def test_uncorrelated_errors_and_rows_without_time_keep_the_textbook_interval(draw):
    x = draw.series(200, 0.6)
    for fit in (
        draw.fit("y ~ x", y=x + draw.series(200, 0), x=x),
        bh.fit("y ~ x", {"y": draw.series(200, 0.8), "x": x}),
    ):
        np.testing.assert_allclose(fit.conf_int(), textbook(fit))


def test_feedback_widens_the_interval_towards_the_estimate_with_leads_and_lags(draw):
    x = draw.series(300)
    columns = {"y": x + 2 * np.diff(x, prepend=0) + 0.3 * draw.series(300, 0), "x": x}
    fit, dynamic = draw.fit("y ~ x", **columns), draw.fit("y ~ x + lag(diff(x), -2:2)", **columns)
    assert fit.conf_int().loc["x", "lower"] < textbook(fit)[1, 0] + (dynamic.params["x"] - fit.params["x"]) / 2
    assert "changes of integrated regressors" in " ".join(fit.notes)
    assert not any("changes of integrated" in note for note in dynamic.notes)


def test_near_a_unit_root_an_interval_reaches_dickey_and_fullers_critical_value(draw):
    fit = draw.fit("y ~ lag(y)", y=draw.series(500))
    lower, upper = (fit.conf_int().loc["lag(y)"] - fit.params["lag(y)"]) / fit.std_errors["lag(y)"]
    assert (lower, upper) == pytest.approx((-1.965, 3.13), abs=0.06)  # the 2.5% point with a constant
    far = draw.fit("y ~ lag(y)", y=draw.series(500, 0.5))
    np.testing.assert_allclose(far.conf_int(), textbook(far))


def test_absorbed_seasons_beside_a_lagged_outcome_are_no_short_panel():
    formulas = ("unemp ~ lag(unemp) | season()", "unemp ~ lag(unemp) + season()")
    fits = [bh.fit(formula, "usmacro", time="quarter", where='quarter < "1990"') for formula in formulas]
    absorbed, written = (fit.diagnose()["breusch_godfrey"] for fit in fits)
    assert absorbed.statistic == pytest.approx(written.statistic)
    assert absorbed.rejects
