"""A table that is awkward to stream, and the comparison of a streamed fit with the same fit in memory."""

import numpy as np
import pandas as pd

import betahat as bh
from examples import close, panel

IV = "y ~ x + g + [e ~ z1 + z2]"
MODELS = [
    ("y ~ x + w", {}),
    ("y ~ x * g + C(t)", {"vcov": "HC3", "weights": "wt"}),
    ("log(y) ~ x + offset(w / 50) + code", {"vcov": "HC1", "where": "p > 1.5 & g != 'b'"}),
    ("y ~ poly(x, 3) + scale(log(p)) + I(w - median(w))", {"vcov": "cluster(id)"}),
    ("y ~ bs(p, df=5) + ns(center(x), 3)", {"vcov": "cluster(firm, t)", "where": "id > 2"}),
    ("y ~ x + grade + I(grade > 'low') + flag + month(day)", {"vcov": "cluster(g:t)", "where": "day > '2020-01-20'"}),
    (IV, {}),
    (IV, {"method": "liml", "vcov": "HC2", "weights": "wt"}),
    (IV, {"method": "gmm", "vcov": "cluster(firm)"}),
    ("y ~ x + [e + e2 ~ z1 + z2 + z3 + g]", {"method": "fuller", "vcov": "HC0"}),
]


def awkward():
    """The base level comes last, some stretches have no usable row, and others hold only levels that are digits."""
    d = panel(seed=3, units=30, periods=8)
    d.loc[234:, "g"] = "Alast"
    d.loc[60:119, ["x", "g"]] = np.nan
    d.loc[::17, "w"], d.loc[5::41, "wt"] = np.nan, 0
    return d.assign(
        code=np.where(d.index < 150, np.where(d.t % 2, "u", "v"), np.where(d.t % 2, "1", "2")),
        firm="f" + (d.id % 13).astype(str),
        grade=pd.Categorical.from_codes(np.where(d.index < 200, d.t % 2 + 1, 0), ["low", "mid", "high"], ordered=True),
        flag=d.z3 > 0,
        day=pd.date_range("2020-01-01", periods=len(d)),
    )


def same_fit(got, expected):
    assert list(got.params.index) == list(expected.params.index)
    assert (got.nobs, got.df_resid, got.notes) == (expected.nobs, expected.df_resid, expected.notes)
    for name in ("params", "std_errors", "pvalues", "rsquared", "F", "sigma"):
        np.testing.assert_allclose(getattr(got, name), getattr(expected, name), rtol=1e-8, atol=1e-12, err_msg=name)


def same_analysis(got, expected, table):
    """All that can be asked of a fit without the order of its rows."""
    same_fit(got, expected)
    close(got.test("b2 = 1, b3 = 0").F, expected.test("b2 = 1, b3 = 0").F)
    same_fit(got.restrict("b2 = 1"), expected.restrict("b2 = 1"))
    close(got.residuals, expected.residuals, atol=1e-10)
    assert got.residuals.index.equals(expected.residuals.index)
    new = table.loc[expected.residuals.index[-5:]]
    close(got.predict(new), expected.predict(new))
    for key, finding in expected.diagnose().items():
        if key in ("durbin_watson", "breusch_godfrey"):
            assert "all the rows at once" in got.diagnose()[key].text
        else:
            np.testing.assert_allclose(got.diagnose()[key].statistic, finding.statistic, rtol=1e-7, err_msg=key)
    if expected.plan.endogenous:
        close(got.first_stage, expected.first_stage)
    if expected.plan.endogenous == ["e"]:
        close(got.weak_iv_set().intervals, expected.weak_iv_set().intervals)
        close(got.elasticity("x").std_error, expected.elasticity("x").std_error)


def refusal(*arguments, **options):
    try:
        bh.fit(*arguments, **options)
    except bh.Error as error:
        return error.message
    raise AssertionError("It was not refused.")
