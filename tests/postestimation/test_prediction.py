import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close, design, panel, workers


def test_weighted_interval_matches_r():
    fit = bh.fit("log(wage) ~ educ + exper", workers(), weights="hours")
    close(fit.predict_interval(workers().head(1)).iloc[0, [0, 2, 3]], [1.110750747318, -0.048476530892, 2.269978025527])


@pytest.mark.parametrize("vcov", ["classical", "cluster(id)", "CR2(id)"])
def test_iv_interval_is_that_of_a_linear_combination(vcov):
    fit = bh.fit("y ~ [e ~ z1 + z2] + x", panel(), vcov=vcov)
    row, combination = fit.predict_interval({"e": 2, "X": -1}, "confidence", 0.9).iloc[0], fit.estimate("b1 + 2 e - x")
    close(row, [combination.estimate, combination.std_error, *combination.deciding(0.9)[-2:]])


@pytest.mark.parametrize("left", ["log(y)", "log10(y)", "log(y, 3)"])
def test_back_transforms_do_not_depend_on_the_base(left):
    d = panel()
    natural, fit = bh.fit("log(y) ~ x", d), bh.fit(f"{left} ~ x", d)
    median = np.exp(natural.fitted)
    close(fit.predict(d, "median"), median)
    close(fit.predict(d, "mean"), median * np.exp(natural.sigma**2 / 2))
    close(fit.predict(d, "smearing"), median * np.exp(natural.residuals).mean())
    close(fit.predict_interval(d, back_transform="mean").upper, np.exp(natural.predict_interval(d).upper))
    close(fit.rsquared_levels, np.corrcoef(d.y, median)[0, 1] ** 2)


@pytest.mark.parametrize("left", ["log1p(y)", "log(1 + y)"])
def test_a_shift_is_undone(left):
    fit = bh.fit(f"{left} ~ x", d := panel())
    close(fit.predict(d, "median"), np.expm1(fit.fitted))


def test_effects_predict_like_dummies():
    d = panel().sample(frac=0.8, random_state=0)
    new = panel(seed=1).assign(x=lambda d: d.x.where(d.index != 3))
    absorbed, dummies = (bh.fit(f"y ~ x {rest}", d, weights="wt") for rest in ("| id + t", "+ C(id) + C(t)"))
    close(absorbed.predict_interval(new).drop(3), dummies.predict_interval(new).drop(3))
    assert absorbed.predict_interval(new).loc[3].isna().all()
    with pytest.raises(bh.DataError, match="99"):
        absorbed.predict(new.assign(id=99))


def test_what_the_data_do_not_determine_is_refused():
    d = panel().assign(twice=lambda d: 2 * d.x, site=lambda d: d.t % 2 + 2 * (d.id > 5))
    fit = bh.fit("y ~ x + twice", d)
    close(fit.predict(d), design(d.x) @ fit.params.dropna())
    with pytest.raises(bh.DataError, match="twice"):
        fit.predict(d.assign(twice=1))
    with pytest.raises(bh.DataError, match="never connects"):
        bh.fit("y ~ x | id + site", d).predict({"x": 0, "id": 0, "site": 3})


def test_bad_requests():
    fit = bh.fit("y ~ x + g", panel())
    assert fit.predict(panel().head(0)).empty
    with pytest.raises(bh.DataError, match="needs g"):
        fit.predict(pd.DataFrame({"x": [1]}))
    with pytest.raises(bh.SpecError, match="log"):
        fit.predict(panel(), "mean")
    with pytest.raises(bh.SpecError, match="level"):
        fit.predict_interval(panel(), level=95)


@pytest.mark.parametrize(("left", "shift"), [("log(y - 5)", -5), ("log(1 + y + 2)", 3), ("log1p(y - 3)", -2)])
def test_back_transforms_undo_any_shift(left, shift):
    fit = bh.fit(f"{left} ~ x", d := panel())
    close(fit.predict(d, "median"), np.exp(fit.fitted) - shift)


@pytest.mark.parametrize("effects", ["id", "id + t", "id:late"])
def test_a_singleton_predicts_nan_and_blocks_nothing(effects):
    d = panel().assign(late=lambda d: d.t > 3)
    d.loc[95, ["id", "t", "g"]] = 99, 99, "only here"
    d.loc[94, "t"] = 99  # alone in its period once row 95 is gone
    fit = bh.fit(f"y ~ x + g | {effects}", d)
    for predicted in (fit.predict(d), fit.predict_interval(d).upper * 0 + fit.predict(d)):
        close(predicted.dropna(), fit.fitted)
    assert fit.predict_interval(d.tail(1)).isna().all(axis=None)
    with pytest.raises(bh.DataError, match="not seen 100"):
        fit.predict(d.replace({"id": {0: 100}}))


def test_smearing_with_whole_weights_is_that_of_repeated_rows():
    d = panel().assign(count=lambda d: d.t + 1)
    repeated = bh.fit("log(y) ~ x", d.loc[d.index.repeat(d["count"])])
    close(bh.fit("log(y) ~ x", d, weights="count").predict(d, "smearing"), repeated.predict(d, "smearing"))
