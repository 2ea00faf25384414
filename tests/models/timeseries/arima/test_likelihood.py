"""Figures marked R are from arima with reltol = 1e-14, on the bundled airline data."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from arima_series import airline, log_densities, of, one_step, quarterly, simulated
from betahat.models.timeseries.arima.banded import Complete
from betahat.models.timeseries.arima.gaps import Gapped
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.spliced import Spliced, end_lengths, lagged_products
from betahat.models.timeseries.arima.spliced_gaps import SplicedGaps

ONE, TWO, SEASONAL = [1, -1], [1, -2, 1], [1, -1, 0, 0, -1, 1]
MODELS = [
    ("y ~ x", "arima(1, 0, 1)", [1]),
    ("y ~ x", "arima(3, 0, 0)", [1]),
    ("y ~ x", "arima(1, 0, 2, seasonal=c(1, 0, 0))", [1]),
    ("level ~ x", "arima(1, 1, 1)", ONE),
    ("level ~ x", "arima(2, 2, 0)", TWO),
    ("level ~ x", "arima(1, 1, 0, seasonal=c(1, 1, 0))", SEASONAL),
]
GAPS = [(), (1, 2, 5, 6, 30, 31, 32, 33, 34, 35, 36, 60, 78)]


def errors(data, formula, params):
    trend = params.get("drift", 0) * np.arange(1, len(data) + 1)
    return (data[formula.split()[0]] - params.get("Intercept", 0) - trend - params["x"] * data.x).to_numpy()


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize(("formula", "method", "differencing"), MODELS)
def test_the_fit_is_that_of_the_dense_textbook_form(formula, method, differencing, gaps):
    data = quarterly(80, gaps=gaps)
    fit = bh.fit(formula, data, method=method, time="quarter")
    params, u = fit.params, errors(data, formula, fit.params)
    misses, _, ahead, covariance = one_step(u, params, differencing, 4, steps=9)
    assert fit.loglik == pytest.approx(log_densities(u, params, differencing, 4).sum(), abs=1e-7)
    assert fit.nobs == len(misses)
    np.testing.assert_allclose(fit.residuals, misses, atol=1e-8)
    np.testing.assert_allclose(fit.fitted + fit.residuals, data[formula.split()[0]][fit.residuals.index])

    coming = pd.DataFrame({"x": np.linspace(-1, 1, 9)})
    regression = params.get("Intercept", 0) + params.get("drift", 0) * np.arange(81, 90) + params["x"] * coming.x
    forecast = fit.forecast(9, coming)
    np.testing.assert_allclose(forecast["forecast"], regression + ahead, atol=1e-7)
    np.testing.assert_allclose(forecast["std_error"], fit.sigma * np.sqrt(covariance.diagonal()), rtol=1e-7)


@pytest.mark.parametrize(("model", "gaps"), [(MODELS[0], GAPS[0]), (MODELS[3], GAPS[1])])
def test_the_covariances_are_the_inverse_information_and_the_sandwich(model, gaps):
    (formula, method, differencing), data = model, quarterly(80, gaps=gaps)
    fit = bh.fit(formula, data, method=method, time="quarter")
    moves = np.diag(1e-3 * fit.std_errors)

    def terms(move):
        return log_densities(errors(data, formula, fit.params + move), fit.params + move, differencing)

    def slopes(at):
        return np.array([(terms(at + move) - terms(at - move)) / (2 * move.sum()) for move in moves])

    scores = slopes(0)
    inverse = np.linalg.inv([(slopes(-move) - slopes(move)).sum(axis=1) / (2 * move.sum()) for move in moves])
    assert np.abs(inverse @ scores.sum(axis=1) / fit.std_errors).max() < 1e-5
    np.testing.assert_allclose(fit.vcov, inverse, rtol=1e-3, atol=1e-7)
    np.testing.assert_allclose(fit.with_vcov("HC0").vcov, inverse @ scores @ scores.T @ inverse, rtol=1e-3, atol=1e-6)


def test_the_airline_model_is_rs():
    fit = airline()
    np.testing.assert_allclose(fit.params, [-0.4018228925, -0.5569358730], atol=2e-6)
    np.testing.assert_allclose(fit.std_errors, [0.08964440042, 0.07310503320], rtol=1e-4)
    assert (fit.loglik, fit.sigma, fit.nobs) == pytest.approx((244.69648683282, 0.03671646936, 131), rel=1e-7)
    assert fit.diagnose()["ljung_box"].statistic == pytest.approx(23.91498704, rel=1e-5)
    assert fit.diagnose()["ljung_box"].df == 22
    assert fit.aicc == pytest.approx(-2 * fit.loglik + 6 + 24 / 127)


def test_gaps_with_differencing_are_as_in_r():
    y = np.log(bh.datasets.load("airline").passengers.to_numpy())
    y[[29, 30, 76, 139, 142]] = np.nan
    fit = of(y, "arima(1, 1, 0, seasonal=c(0, 1, 1), period=12)")
    np.testing.assert_allclose(fit.params, [-0.3283468083, -0.5521852492], atol=1e-5)
    assert fit.loglik == pytest.approx(232.8062375, abs=1e-4)
    np.testing.assert_allclose(fit.forecast(3)["forecast"], [6.10932317375, 6.05107711170, 6.16918912516], atol=1e-6)
    np.testing.assert_allclose(fit.forecast(3)["std_error"], [0.03840488522, 0.04514755526, 0.05374388593], rtol=1e-5)


@pytest.mark.parametrize("ar", [0.5, 0.9995])
def test_splicing_a_long_series_changes_nothing(ar):
    orders, n = Orders(2, 0, 2, 1, 0, 1, 4), 6000
    columns = np.array([np.ones(n), simulated(n, [0.8], seed=1), simulated(n, [ar], [0.3])])
    coefficients = np.array([[ar, 0, 0.3, 0, 0, 0], [0.5, 0.3, -0.9, 0.3, 0.4, -0.6], [ar, 0, -0.999, 0, 0, 0.2]])
    assert (end_lengths(orders, coefficients) < 1024).tolist() == [True, True, False]
    spliced = Spliced(columns, orders).sums(coefficients)
    whole = Complete(columns, orders).sums(coefficients)
    sizes = np.sqrt(np.einsum("mii->mi", whole.products))
    assert np.abs((spliced.products - whole.products) / sizes[:, None] / sizes[:, :, None]).max() < 1e-11
    np.testing.assert_allclose(spliced.log_determinant, whole.log_determinant, atol=1e-10)


@pytest.mark.parametrize("orders", [Orders(1, 0, 1), Orders(1, 2, 1), Orders(0, 1, 1, 1, 1, 0, 4)])
def test_splicing_a_long_series_with_gaps_changes_nothing(orders, monkeypatch):
    n, coefficients = 9000, np.array([[0.7, 0.4], [0.3, -0.7], [-0.5, 0.1]])
    columns = np.array([np.ones(n), simulated(n, [0.8])])
    scattered = np.random.default_rng(0).integers(1, n, n // 50)
    gaps = np.unique([1, 2, *scattered, *range(700, 715), n + orders.lost - 2])
    whole = Gapped(columns, orders, gaps).sums(coefficients)
    monkeypatch.delattr(Gapped, "sums")  # so that it cannot fall back on that
    spliced = SplicedGaps(columns, orders, gaps).sums(coefficients)
    np.testing.assert_allclose(spliced.products, whole.products, rtol=1e-11, atol=1e-8)
    np.testing.assert_allclose(spliced.log_determinant, whole.log_determinant, atol=1e-9)


@pytest.mark.parametrize("gaps", [[], [-2, -3, -40, -500]])
def test_a_long_series_is_forecast_from_its_end_alone_and_exactly(gaps):
    y = 5 + simulated(20_000, [0.7], [0.5])
    y[gaps] = np.nan
    fit = of(y, "arima(1, 0, 1)")
    assert (np.abs(fit.params - [5, 0.7, 0.5]) < 3 * fit.std_errors).all()
    ahead = one_step(y[-150:] - fit.params["Intercept"], fit.params, steps=4)[2]
    np.testing.assert_allclose(fit.forecast(4)["forecast"], fit.params["Intercept"] + ahead, rtol=1e-12)


def test_thousands_of_gaps_are_no_obstacle():
    y = np.cumsum(simulated(20_000, [0.5]))
    y[1:-1][np.random.default_rng(1).random(len(y) - 2) < 0.3] = np.nan
    fit = of(y, "arima(1, 1, 0)", "y ~ 0")
    assert abs(fit.params["ar[1]"] - 0.5) < 3 * fit.std_errors["ar[1]"]
    assert len(fit.residuals) == fit.nobs == np.isfinite(y).sum() - 1
    assert not fit.diagnose()["ljung_box"].rejects


@pytest.mark.parametrize(("formula", "method"), [model[:2] for model in (MODELS[0], MODELS[3])])
@pytest.mark.parametrize("unit", [1e-60, 1e70])
def test_units_and_origins_do_not_matter(formula, method, unit):
    data = quarterly(gaps=[7])
    moved = data.assign(y=unit * (data.y + 1e7), level=unit * (data.level - 1e7), x=1e5 * (data.x + 1e6))
    plain, other = (bh.fit(formula, own, method=method) for own in (data, moved))
    assert other.loglik + other.nobs * np.log(unit) == pytest.approx(plain.loglik, abs=1e-5)
    np.testing.assert_allclose(other.tstats[1:], plain.tstats[1:], rtol=1e-5)


def test_an_offset_is_a_regressor_whose_coefficient_is_one():
    data, coming = quarterly(), {"x": [1.0, -1.0]}
    offset = bh.fit("level ~ offset(x)", data, method="arima(1, 1, 1)")
    restricted = bh.fit("level ~ x", data, method="arima(1, 1, 1)").restrict("x = 1")
    np.testing.assert_allclose(offset.forecast(2, coming), restricted.forecast(2, coming), rtol=1e-5)
    np.testing.assert_allclose(offset.fitted, restricted.fitted, atol=1e-5)


@pytest.mark.parametrize("length", [5, 16, 40_000])
def test_lagged_products_are_the_plain_sums(length):
    x = np.random.default_rng(0).normal(size=(2, length))
    padded = np.pad(x, ((0, 0), (0, 8)))
    sums = np.array([x @ padded[:, h : h + length].T for h in range(8)])
    expected = [sums[:, 0, 0], (sums[:, 0, 1] + sums[:, 1, 0]) / 2, sums[:, 1, 1]]
    np.testing.assert_allclose(lagged_products(x, 8), expected, atol=1e-14 * length)
