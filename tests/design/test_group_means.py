import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import betahat as bh
from panels import PANEL, panel

MUNDLAK = "y ~ x + w + c + mean(x, by=id) + mean(w, by=id)"


def with_holes():
    data = panel()
    return data.assign(y=data.y.mask(data.z > 1), w=data.w.mask(data.z2 > 1))


@pytest.mark.parametrize("method", ["ols", "re"])
@pytest.mark.parametrize("options", [{}, {"where": "t != 2"}, {"weights": "wt * (t > 0)"}])
def test_mundlaks_slopes_are_those_of_fixed_effects(method, options):
    data = with_holes()
    fit = bh.fit(MUNDLAK, data, method=method, **PANEL, **options)
    assert_allclose(fit.params[["x", "w"]], bh.fit("y ~ x + w | id", data, **options).params)
    assert_allclose(fit.predict(data)[fit.fitted.index], fit.fitted)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ mean(x, by=id) + I(w - mean(w, by=id))",
        "y ~ mean(x, by=id) + mean(log(p), by=state)",
        "y ~ mean(x, by=id) + mean(lag(x), by=id)",
        "y ~ mean(x, by=id) | t:I(id %/% 3)",
    ],
)
def test_it_is_over_the_rows_that_are_left_in_the_end(formula):
    data = with_holes()
    fit = bh.fit(formula, data, **PANEL)
    found = fit.design().X["mean(x, by=id)"]
    assert fit.nobs < data.y.count()
    assert_allclose(found, data.loc[found.index].groupby("id").x.transform("mean"))


def test_in_new_rows_a_known_group_keeps_its_mean_and_another_has_its_own():
    data = panel()
    fit = bh.fit("y ~ 0 + mean(x, by=id)", data, where="id != 4")
    means = fit.predict({"id": [3, 4, 99, 99, None], "x": [50, 7, 1, 2, 0]}) / fit.params.iloc[0]
    assert_allclose(means, [data.x[data.id == 3].mean(), 7, 1.5, 1.5, np.nan])


def test_it_is_a_variable_of_its_own_in_effects_and_hypotheses():
    fit = bh.fit("y ~ I(x - mean(x, by=id)) + mean(x, by=ID)", panel())
    _, within, between = fit.params
    assert fit.marginal_effects().estimate.to_dict() == pytest.approx({"x": within, "mean(x, by=id)": between - within})
    assert fit.test("mean(x, by=id) = 0").pvalue == pytest.approx(fit.pvalues.iloc[2])


def test_a_likelihood_takes_it_too():
    data = panel()
    own = data.assign(level=data.groupby("id").x.transform("mean"))
    fits = [bh.fit(f"I(y > 0) ~ x + {term}", own, method="probit") for term in ("mean(x, by=id)", "level")]
    assert_allclose(*(fit.marginal_effects() for fit in fits), rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ mean(x, id)", {}, "mean takes one column"),
        ('y ~ mean(x, by="id")', {}, "without quotes"),
        ("y ~ mean(x, by=id + t)", {}, "by is one id"),
        ("y ~ mean(x, by=idd)", {}, "Did you mean id"),
        ("y ~ lag(mean(x, by=t))", PANEL, r"mean\(lag\(x\), by=t\)"),
        ("y ~ x", {"where": "mean(x, by=id) > 0"}, "Make it a column"),
        ("y ~ mean(p, by=id) + [p ~ z]", {}, "depends on p, which is endogenous"),
    ],
)
def test_what_has_no_meaning_is_refused(formula, options, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(formula, panel(), **options)


def test_a_stream_is_refused_since_a_group_may_span_its_batches(tmp_path):
    panel().to_csv(path := tmp_path / "panel.csv", index=False)
    with pytest.raises(bh.Error, match="group means"):
        bh.fit(MUNDLAK, path, stream=True)
    with pytest.raises(bh.Error, match="group means"):
        bh.fit("y ~ x", path, stream=True).chow("mean(x, by=id) > 0")


def test_ever_looks_at_all_the_rows_of_a_group(tmp_path):
    rng = np.random.default_rng(0)
    d = pd.DataFrame({"id": np.repeat(np.arange(12), 5), "t": np.tile(np.arange(5), 12), "y": rng.normal(size=60)})
    d["post"] = np.where(d.id == 11, np.nan, (d.id < 5) & (d.t > 2))
    d.loc[[0, 30], "post"] = np.nan
    d["treated"] = d.groupby("id").post.transform("max")
    d.to_csv(tmp_path / "d.csv", index=False)
    right = bh.fit("y ~ treated", d, where="t < 2")
    for data in (d, tmp_path / "d.csv"):
        fit = bh.fit("y ~ ever(post, by=id)", data, where="t < 2")
        np.testing.assert_allclose(fit.params, right.params)
    new = pd.DataFrame({"id": [0, 7, 7, 8, 99], "post": [0, 0, 1, 0, 0]})
    np.testing.assert_allclose(fit.predict(new), right.predict({"treated": [1, 1, 1, 0, 0]}))
    assert bh.fit("y ~ 1", d, where="ever(post == 1, id)").nobs == 25
    assert [own.nobs for own in bh.fit_many("y ~ 1", d, by="ever(post, by=id)", where="t < 2").values()] == [12, 10]
    with pytest.raises(bh.Error, match="ever"):
        bh.fit("y ~ ever(post, by=id)", tmp_path / "d.csv", stream=True)


def test_ever_sees_past_the_groups_of_by():
    d = pd.DataFrame({"id": np.repeat(np.arange(8), 3), "t": np.tile(np.arange(3), 8), "y": np.arange(24.0) ** 2})
    d["post"] = (d.id < 3) & (d.t == 2)
    early = bh.fit_many("y ~ ever(post, by=id)", d, by="t")[0]
    np.testing.assert_allclose(early.params, bh.fit("y ~ I(id < 3)", d[d.t == 0]).params)
