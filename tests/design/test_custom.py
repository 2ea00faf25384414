import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

import betahat as bh
from examples import close, panel

OF_THE_COLUMN = {
    "winsor": lambda v: np.clip(v, *np.quantile(v, [0.1, 0.9])),
    "rank": rankdata,
    "demean": lambda v: v - v.mean(),
    "running": np.cumsum,
    "shifted": lambda v: np.roll(v, 1),
    "share": lambda v: v / v.max(),
    "half": lambda v: np.where(v > np.median(v), "upper", "lower"),
}
OF_A_ROW = {
    "cap": lambda v: np.clip(v, -1, 1),
    "soft": lambda v: np.log1p(np.exp(v)),
    "band": lambda v: pd.cut(v, [-9, 0, 1, 9]),
    "sign": lambda v: ["up" if own > 0 else "down" for own in v],
    "high": lambda v: v > 0,
}


@pytest.mark.parametrize("name", OF_THE_COLUMN)
def test_a_function_of_the_column_predicts_its_own_rows_and_refuses_others(name):
    fit = bh.fit(f"y ~ w + {name}(x)", d := panel(), functions=OF_THE_COLUMN)
    close(fit.predict(d), fit.fitted)
    for predict in (fit.predict, fit.predict_interval):
        with pytest.raises(bh.DataError, match=f"function {name} depends on the other rows"):
            predict(d.nsmallest(3, "x"))
    with pytest.raises(bh.Error, match=f"{name}|factor"):
        fit.slope("x")


@pytest.mark.parametrize("name", OF_A_ROW)
@pytest.mark.parametrize("rows", [slice(0), slice(5, 6), slice(None, None, -2)])
def test_a_function_of_one_row_predicts_any(name, rows):
    fit = bh.fit(f"y ~ w + {name}(x)", d := panel(), functions=OF_A_ROW)
    close(fit.predict(d[rows]), fit.fitted[rows])


def test_a_dependence_that_only_the_new_rows_bring_out():
    fit = bh.fit("y ~ fill(x)", panel(), functions={"fill": lambda v: np.where(np.isnan(v), np.nanmean(v), v)})
    with pytest.raises(bh.DataError, match="fill"):
        fit.predict({"x": [np.nan, 5.0]})


def test_a_pickled_fit_still_checks():
    fit = pickle.loads(pickle.dumps(bh.fit("y ~ rank(x)", panel(), functions={"rank": rankdata})))
    with pytest.raises(bh.DataError, match="rank"):
        fit.predict({"x": 0.5})


@pytest.mark.parametrize("at", [None, "average"])
def test_a_slope_in_another_variable_uses_the_values_that_were_fitted(at):
    d = panel().assign(r=lambda d: rankdata(d.x))
    fit = bh.fit("y ~ w*rank(x)", d, where="t > 1", functions=OF_THE_COLUMN)
    expected = bh.fit("y ~ w*r", d, where="t > 1").slope("w", at)
    close([fit.slope("w", at).estimate, fit.slope("w", at).std_error], [expected.estimate, expected.std_error])
    with pytest.raises(bh.DataError, match="rank"):
        fit.slope("w", {"x": 1})
