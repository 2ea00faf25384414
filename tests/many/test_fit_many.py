"""Whatever is shared, each result is the single fit."""

import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.design import effects
from betahat.estimation import joint_reduction


def make(rows=360, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(rows, 7)), columns=["y", "e", "x", "a", "b", "z", "v"])
    d["id"], d["t"] = np.arange(rows) // 12, 2000 + np.arange(rows) % 12
    d["g"] = np.array(["west", "east", "north"])[d.id % 3]
    d["k"] = pd.Series(rng.choice(["p", "q", "r"], rows), dtype="str")
    d["x"] += d.z + d.v
    d["y"] += d.x + d.a
    d["w"], d["n"] = rng.uniform(0.5, 2, rows), rng.integers(1, 4, rows)
    d["m"], d["won"] = d.b.where(rng.random(rows) > 0.1), (d.e > 0).astype(int)
    d["few"] = np.where(np.arange(rows) < 3, 100 + np.arange(rows), d.t)  # with singletons
    return d.sample(frac=1, random_state=0)


D = make()


def assert_same(found, single):
    pd.testing.assert_series_equal(found.params, single.params, rtol=1e-8, atol=1e-11)
    pd.testing.assert_series_equal(found.std_errors, single.std_errors, rtol=1e-8, atol=1e-11)
    assert (found.nobs, found.df_resid, found.notes) == (single.nobs, single.df_resid, single.notes)


def assert_all_single(run, data, **options):
    for fit in run.values():
        assert_same(fit, bh.fit(fit.plan.model.formula.text, data, **options))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("c(y, e) ~ x + csw0(a, m)", {}),
        ("c(y, e) ~ x + csw0(a, m) | csw0(id, few)", {"vcov": "cluster(id)"}),
        ("c(y, e) ~ x + sw(k, k:a, x:k - 1, poly(a, 2), scale(m)) | id + t", {"vcov": "HC3", "weights": "w"}),
        ("c(y, e) ~ sw(k, k - 1, k:g) + x", {"vcov": "HC1", "where": "a > -1"}),
        ("c(y, e) ~ sw0(a) + [x ~ csw(z, v)] | id", {"vcov": "CR2(id)"}),
        ("c(y, e) ~ sw0(a) + [x ~ z + v] | t", {"method": "liml"}),
        ("c(y, e) ~ sw0(a) + [x ~ z + v] | t", {"method": "gmm", "vcov": "HC1"}),
        ("c(y, e) ~ x + sw0(offset(a), a, offset(a) + offset(b)) | id", {}),
        ("c(y, e) ~ csw(lag(y), lag(x), a) | id", {"unit": "id", "time": "t", "vcov": "DK(2)"}),
        ("c(y, e) ~ x + sw0(mean(x, by=id), m, m + mean(x, by=id))", {}),
        ("c(y, e) ~ x + sw0(I(2 * x), id, I(0 * a)) | id + t", {}),
        ("c(y, e) ~ x + sw0(a) | few", {"weights": "frequency(n)", "vcov": "HC1"}),
        ("c(y, e) ~ x + sw0(m, scale(a)) | id", {"weights": "sampling(w)"}),
        ("c(y, e) ~ x | sw(id, id[a], id[b] + t, id[m])", {"vcov": "cluster(id)"}),
        ("c(y, e) ~ x + sw(i(t, a, ref=2001), i(t, a), i(k))", {}),
        ("c(y, e) ~ x + sw0(m)", {"method": "re", "unit": "id"}),
        ("won ~ x + csw0(k, m) | sw0(t)", {"method": "logit"}),
        ("c(y, e) ~ sw(x, a)", {"method": "bayes"}),
    ],
)
def test_each_formula_gives_its_single_fit(formula, options):
    run = bh.fit_many(formula, D, **options)
    assert len(run) >= 4
    assert_all_single(run, D, **options)


def test_event_studies_date_their_own_samples():
    d, options = D.assign(on=((D.t >= 2003 + D.id % 4) & (D.id % 5 > 0)).astype(int)), {"unit": "id", "time": "t"}
    assert_all_single(bh.fit_many("c(y, e) ~ sw(on, event(on)) + sw0(m) | id + t", d, **options), d, **options)
    formula = "y ~ event(on) | id + t"
    assert_same(bh.fit_many(formula, d, by="g", **options)["east"], bh.fit(formula, d[d.g == "east"], **options))


def test_long_samples_take_cross_products_and_several_blocks():
    d = make(30_000)
    assert_all_single(bh.fit_many("c(y, e) ~ x + csw0(t, a) | id + k", d, vcov="HC1"), d, vcov="HC1")


def test_a_shared_fit_keeps_every_digit_of_an_ill_conditioned_model():
    x = np.linspace(100, 101, 50)
    d = {"x": x, "a": np.sin(9 * x), "y": 1 + 2 * x + 3 * x**2, "e": np.cos(40 * x)}
    run = bh.fit_many("c(y, e) ~ sw(a, x + x^2 + x^3, x + x^2)", d)
    assert run[2].rss == 0
    assert run[4].params.to_numpy() == pytest.approx(bh.fit("e ~ x + x^2 + x^3", d).params.to_numpy(), rel=1e-10)


def test_a_shared_fit_has_all_of_a_fits_methods():
    found = bh.fit_many("c(e, y) ~ csw(x, a + z) | id + t", D, vcov="cluster(id)")[3]
    single = bh.fit("y ~ x + a + z | id + t", D, vcov="cluster(id)")
    for fit in (found, pickle.loads(pickle.dumps(found))):
        assert str(fit).split("\n")[1:] == str(single).split("\n")[1:]
        assert str(fit.diagnose()) == str(single.diagnose())
        pd.testing.assert_series_equal(fit.residuals, single.residuals)
        pd.testing.assert_series_equal(fit.predict(D), single.predict(D))
        pd.testing.assert_series_equal(fit.fixed_effects()["t"], single.fixed_effects()["t"])
        assert_same(fit.restrict("x = a").with_vcov("HC2"), single.restrict("x = a").with_vcov("HC2"))


def test_a_crossing_keeps_its_written_order():
    found, single = bh.fit_many("y ~ x | sw(g:k, k:g)", D)[1], bh.fit("y ~ x | k:g", D)
    pd.testing.assert_series_equal(found.fixed_effects()["k:g"], single.fixed_effects()["k:g"])


def counted(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or original(*given))
    return calls


def test_effects_are_absorbed_once_for_each_sample(monkeypatch):
    calls = counted(monkeypatch, effects, "_level_sums")
    bh.fit_many("c(y, e) ~ x + csw0(a, m, z) | id + few", D)
    assert len(calls) == 2


def test_the_models_of_a_file_share_too(monkeypatch, tmp_path):
    D.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "a.bh").write_text("data: d.csv\ny ~ x | id + t\ne ~ a | id + t\n  vcov: HC1\n")
    calls = counted(monkeypatch, effects, "_level_sums")
    run = bh.run(tmp_path / "a.bh")
    assert len(calls) == 1
    assert_same(run[1], bh.fit("e ~ a | id + t", D, vcov="HC1"))


def test_many_columns_are_reduced_in_several_teams(monkeypatch):
    d = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 101))).add_prefix("x")
    calls = counted(monkeypatch, joint_reduction, "_side_by_side")
    run = bh.fit_many("x0 ~ sw(x1..x100)", d)
    assert (len(run), len(calls)) == (100, 2)
    assert_same(run[99], bh.fit("x0 ~ x100", d))


def test_a_stream_is_read_once_whatever_the_samples(tmp_path):
    D.to_parquet(path := tmp_path / "d.parquet", row_group_size=100)
    run = bh.fit_many("c(y, e) ~ x + sw0(m)", path, stream=True)
    assert_all_single(run, D)
    assert (run[0]._fit.rows.source.passes, run[3].plan.passes) == (1, 1)


def test_dask():
    dd = pytest.importorskip("dask.dataframe")
    assert_all_single(bh.fit_many("c(y, e) ~ x + sw0(m, k)", dd.from_pandas(D, 3), vcov="HC1"), D, vcov="HC1")
    with pytest.raises(bh.DataError, match="cannot serve for by"):
        bh.fit_many("y ~ x", dd.from_pandas(D, 3), by="g")


def test_changed_data_are_noticed():
    columns = {name: np.random.default_rng(j).normal(size=300_000) for j, name in enumerate("yex")}
    d = pd.DataFrame(columns, copy=False)
    run = bh.fit_many("c(y, e) ~ x", d)
    columns["x"][0] += 1
    with pytest.raises(bh.DataError, match="have changed"):
        run[0].residuals  # noqa: B018


def test_one_bad_formula_is_an_error_that_names_it():
    with pytest.raises(bh.DataError, match=r"In model \(2\), y ~ huge: The values of huge are too extreme"):
        bh.fit_many("y ~ sw(x, huge)", D.assign(huge=1e200 * D.a))


def test_a_hypothesis_is_tested_wherever_its_terms_are():
    run = bh.fit_many("y ~ x + sw0(a)\nH0: a = 1\nH0: x = 1", D, test_method="lr")
    assert [len(fit.tests) for fit in run.values()] == [1, 2]
    assert run[1].tests[0].chi2 == pytest.approx(bh.fit("y ~ x + a", D).test("a = 1", "lr").chi2)
    assert run.notes[0].startswith("a = 1 is not tested in (1).")
    with pytest.raises(bh.HypothesisError, match="no term b"):
        bh.fit_many("y ~ x + sw0(a)\nH0: b = 1", D)


def test_series_of_a_var_stay_one_model():
    d = D.reset_index(drop=True)[["y", "e"]]
    (found,) = bh.fit_many("c(y, e) ~ 1", d, method="VAR(1)").values()
    assert_same(found, bh.fit("c(y, e) ~ 1", d, method="var(1)"))


def test_the_equations_of_a_system_step_too():
    run = bh.fit_many({"one": "y ~ x + sw0(a)", "two": "e ~ b"}, D)
    assert_same(run[1], bh.fit({"one": "y ~ x + a", "two": "e ~ b"}, D))


@pytest.mark.parametrize("formula", ["y ~ sw(x, a)", "y ~ x | csw0(id)", "c(y, e) ~ x"])
def test_fit_names_fit_many(formula):
    with pytest.raises(bh.SpecError, match="fit_many"):
        bh.fit(formula, D)


def test_a_list_of_formulas():
    run = bh.fit_many(["y ~ x", "e ~ sw(a, b) | id"], D, vcov="HC1")
    assert [fit.plan.model.formula.text for fit in run.values()] == ["y ~ x", "e ~ a | id", "e ~ b | id"]
    assert_all_single(run, D, vcov="HC1")
    with pytest.raises(bh.SpecError, match="a formula alone"):
        bh.fit_many(["y ~ x", "y ~ a\nvcov: HC1"], D)


def test_it_is_a_run(tmp_path):
    run = bh.fit_many("y ~ x + csw0(a, b)", D)
    assert isinstance(run, bh.Run)
    assert list(run) == list(run.to_dict()["models"]) == ["(1)", "(2)", "(3)"]
    assert run[-1] is run["(3)"] is run["y ~ x + a + b"] is run[np.int64(2)]
    assert str(bh.table(run)) == str(run.table())
    assert "Side by side" in str(run)
    assert "(3)" in str(bh.compare(run))
    assert run.params.shape == run.std_errors.shape == (3, 4)
    assert run.tidy().loc[("(2)", "a"), "estimate"] == run.params.loc["(2)", "a"] == run[1].params["a"]
    run.report(tmp_path / "r.html")
    assert "(3)" in (tmp_path / "r.html").read_text(encoding="utf-8")


# Groups


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + k + m", {"vcov": "cluster(id)"}),
        ("y ~ scale(x) + bs(a, df=4) + mean(x, by=id)", {"weights": "w", "where": "a > -1"}),
        ("y ~ a + [x ~ z] | id + few", {"vcov": "HC1"}),
        ("y ~ lag(y) + x | id", {"unit": "id", "time": "t"}),
        ("won ~ x + k", {"method": "probit"}),
        ("k ~ x", {"method": "mlogit"}),
        ("y ~ x", {"method": "re", "unit": "id"}),
        ({"one": "y ~ x", "two": "e ~ a"}, {}),
    ],
)
def test_a_group_gives_the_fit_on_its_rows(formula, options):
    run = bh.fit_many(formula, D, by="g", **options)
    assert list(run) == ["east", "north", "west"]
    for level, fit in run.items():
        assert_same(fit, bh.fit(formula, D[D.g == level], **options))


def test_a_groups_fit_has_all_of_a_fits_methods():
    found, single = bh.fit_many("y ~ x + k", D, by="g")["west"], bh.fit("y ~ x + k", D[D.g == "west"])
    assert found.name == "g = west"
    assert_same(found.with_vcov("cluster(t)"), single.with_vcov("cluster(t)"))
    for fit in (found, pickle.loads(pickle.dumps(found))):
        pd.testing.assert_series_equal(fit.residuals, single.residuals)
        pd.testing.assert_frame_equal(fit.marginal_effects(), single.marginal_effects())
        assert str(fit.diagnose()) == str(single.diagnose())
    small = bh.fit_many("y ~ x", make(12_000), by="id")[0]
    assert len(pickle.dumps(small)) < 20_000


def test_groups_vary_slower_than_formulas():
    run = bh.fit_many("c(y, e) ~ x | id", D, by="g")
    assert list(run)[:3] == ["east (1)", "east (2)", "north (1)"]
    assert_same(run["north (2)"], bh.fit("e ~ x | id", D[D.g == "north"]))


def test_levels_that_are_numbers_are_never_taken_for_positions():
    run = bh.fit_many("y ~ x", D, by="n")
    assert list(run) == [1, 2, 3]
    assert run[1] is run["1"] is run["n = 1"]
    assert "n = 1" in str(bh.table(run))
    assert next(iter(bh.fit_many("y ~ sw(x, a)", D, by="n"))) == "n = 1 (1)"
    assert run[1].nobs == (D.n == 1).sum()
    with pytest.raises(KeyError, match=r"The models are 1, 2 and 3\."):
        run[0]


@pytest.mark.parametrize("by", [["g", "won"], "g, won", "g:won"])
def test_several_variables_cross(by):
    run = bh.fit_many("y ~ x", D, by=by)
    assert list(run)[:3] == [("east", 0), ("east", 1), ("north", 0)]
    assert_same(run["north", 1], bh.fit("y ~ x", D[(D.g == "north") & (D.won == 1)]))
    assert run.tidy().index.nlevels == 3


def test_a_condition_and_ordered_categories():
    assert bh.fit_many("y ~ x", D, by="a > median(a)")[1].nobs == len(D) / 2
    assert bh.fit_many("y ~ x", D, by="a > 0 & b > 0, g")[1, "west"].nobs == len(D.query("a > 0 & b > 0 & g == 'west'"))
    d = D.assign(g=pd.Categorical(D.g, ["west", "none", "north", "east"], ordered=True))
    assert list(bh.fit_many("y ~ x", d, by="g")) == ["west", "north", "east"]


def test_rows_with_no_level_are_counted_and_where_removes_whole_groups():
    d = D.assign(g=D.g.where(D.id > 0))
    run = bh.fit_many("y ~ x", d, by="g")
    assert run.notes == ["Dropped 12 rows because g is missing."]
    assert run.notes[0] in str(run)
    run = bh.fit_many("y ~ x", D, by="t", where="t > 2009")
    assert (list(run), run.notes) == ([2010, 2011], [])


def test_lags_reach_across_groups_that_cut_through_time():
    options = {"unit": "id", "time": "t"}
    with pytest.warns(bh.Caution, match="2000"):
        run = bh.fit_many("y ~ lag(x)", D, by="t", where="a > -1", **options)
    single = bh.fit("y ~ lag(x)", D, where="t == 2005 & a > -1", **options)
    pd.testing.assert_series_equal(run[2005].std_errors, single.std_errors)
    pd.testing.assert_series_equal(run[2005].predict(D), single.predict(D))
    assert "t = 2005" in str(pickle.loads(pickle.dumps(run[2005])))


def test_each_group_may_be_a_series_of_its_own():
    run = bh.fit_many("y ~ lag(y)", D, by="id", time="t")
    single = bh.fit("y ~ lag(y)", D[D.id == 7], time="t")
    pd.testing.assert_frame_equal(run[7].forecast(2), single.forecast(2))
    assert "Not shown: 10 more models" in str(run)


def test_a_group_that_cannot_be_fitted_is_set_aside_aloud():
    d = D.assign(g=D.g.mask(D.index == 5, "lone"))
    with pytest.warns(bh.Caution, match="1 model could not be fitted: lone") as caught:
        run = bh.fit_many("y ~ x + a", d, by="g")
    assert caught[0].filename == __file__
    assert (list(run), list(run.failures), "lone" in run) == (["east", "north", "west"], ["lone"], False)
    with pytest.raises(bh.DataError, match=r"lone could not be fitted\. The sample has 1 row"):
        run["lone"]
    for shown in (str(run), str(run.table()), run.to_dict()["failures"]["lone"]):
        assert "The sample has 1 row" in " ".join(shown.split())
    with pytest.raises(bh.DataError, match="No group can be fitted"):
        bh.fit_many("y ~ x + a", D, by="z")


def test_an_error_in_a_group_names_the_callers_row():
    with pytest.warns(bh.Caution):
        run = bh.fit_many("y ~ x", D.assign(w=D.w.mask(D.index == 17, -1)), by="g", weights="w")
    assert "row 17 is negative" in run.failures["east"].message


def test_a_file_is_split(tmp_path):
    D.to_csv(tmp_path / "d.csv", index=False)
    assert_same(bh.fit_many("y ~ x + k", tmp_path / "d.csv", by="n")[2], bh.fit("y ~ x + k", D[D.n == 2]))


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (D.g, "by is text"),
        ([], "by is text"),
        ("", "."),
        ("g,, k", "."),
        ("gg", "no column gg"),
        ('"g"', "without quotes"),
        ("G2", "holds both"),
    ],
)
def test_a_bad_by(by, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit_many("y ~ x", D.assign(G2=D.g.mask(D.index == 0, "West")), by=by)


def test_too_many_models_are_refused():
    d = {"y": np.arange(60_000.0), "x": np.arange(60_000.0)}
    with pytest.raises(bh.DataError, match="120,000 models, past the limit"):
        bh.fit_many("y ~ sw0(x)", d, by="x")
