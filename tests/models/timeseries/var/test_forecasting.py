import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import betahat as bh
from vector_series import COINTEGRATED, STABLE, macro, pair, simulated


def test_forecasts_are_those_of_r():
    found = macro().forecast(3).loc["log(m1)"]  # by the package vars
    assert_allclose(found["forecast"], [7.4408960539, 7.4601001757, 7.4779933470], rtol=1e-10)
    assert_allclose(found["std_error"] * stats.norm.ppf(0.975), [0.021325687470, 0.037563293091, 0.051255587820])


def test_intervals_add_the_coefficients_errors_by_the_delta_method():
    data = simulated(STABLE, 160).assign(x=np.sin(np.arange(160)))
    fit, new = pair(data, "var(2)", "x"), {"x": [0.5, -1.0, 2.0]}

    def path(params):
        values = data[["a", "b"]].to_numpy().tolist()
        for x in new["x"]:
            (a2, b2), (a1, b1) = values[-2:]
            values.append(params.reshape(2, -1) @ [1, x, a1, a2, b1, b2])
        return np.array(values[-3:]).T.ravel()

    params, found = fit.params.to_numpy(), fit.forecast(3, new)
    jacobian = np.array([path(params + 1e-20j * step).imag / 1e-20 for step in np.eye(len(params))]).T
    variances = found["std_error"] ** 2 + np.diag(jacobian @ fit.vcov @ jacobian.T)
    assert_allclose(found["forecast"], path(params))
    assert_allclose(found["upper"] - found["forecast"], stats.t.ppf(0.975, fit.df_resid) * np.sqrt(variances))
    with pytest.raises(bh.Error, match="values of x"):
        fit.forecast(3)


def test_a_vecm_of_full_rank_forecasts_as_the_var_does():
    data = simulated(COINTEGRATED, 80)
    assert_allclose(pair(data, "vecm(2, 1)", "trend()").forecast(5), pair(data, "var(2)", "trend()").forecast(5))


def test_a_vecm_of_rank_0_forecasts_as_the_var_in_differences_does():
    data = simulated(COINTEGRATED, 80)
    changes = bh.fit("c(diff(a), diff(b)) ~ 1", data, method="var(1)")
    assert_allclose(pair(data, "vecm(0, 1)").forecast(5), changes.forecast(5, back_transform="levels"))


@pytest.mark.parametrize(("lags", "method"), [(STABLE, "var(1)"), (COINTEGRATED, "vecm(1, 1)")])
def test_intervals_cover(lags, method):
    held = []
    for seed in range(200):
        data = simulated(lags, 106, seed)
        found, actual = pair(data[:100], method).forecast(6), data[["a", "b"]][100:].to_numpy().T.ravel()
        held.append((found["lower"] <= actual) & (actual <= found["upper"]))
    assert 0.92 < np.mean(held) < 0.975
