"""Which rows are used, what does not matter to the answer, and data at the edge of having one."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.design import rows, sample
from data.messy import MODELS, awkward, same_fit
from examples import close, design, panel

IN_MEMORY = [
    *MODELS,
    ("y ~ lag(x) + [e ~ z1 + z2] | id + t", {"vcov": "HAC(2)", "time": "t", "unit": "id", "weights": "wt"}),
    ("y ~ x + g | t", {"vcov": "CR2(id)"}),
]


def test_each_dropped_row_is_counted_once_by_its_first_cause():
    d = panel()
    d.loc[:2, "x"], d.loc[2:3, "p"], d.loc[4, "id"], d.loc[5:8, "wt"] = np.nan, 0, np.nan, 0
    fit = bh.fit("y ~ x + log(p)", d, weights="wt", where="t != 0", vcov="cluster(id)")
    assert fit.notes == [
        "Dropped 12 rows because t != 0 is false.",
        "Dropped 3 rows because the weight is zero.",
        "Dropped 2 rows because x is missing.",
        "Dropped 1 row because id is missing.",
        "Dropped 1 row because log(p) is infinite or undefined.",
    ]
    assert list(fit.residuals.index) == [row for row in range(9, 96) if row % 8]


def test_weights_and_where_are_expressions():
    d = panel()
    kept = d.query("p > 2 and g != 'a'")
    root = kept.p.to_numpy() ** -0.5
    expected = np.linalg.lstsq(design(kept.x) * root[:, None], kept.y * root)[0]
    close(bh.fit("y ~ x", d, weights="1/p", where="p > 2 & g != 'a'").params, expected)


def test_a_condition_that_is_unknown_drops_the_row_even_when_negated():
    d = panel().assign(p=lambda d: d.p.mask(d.index < 4))
    assert bh.fit("y ~ x", d, where="!(p > 9)").nobs == 92
    assert bh.fit("y ~ x", d, where="missing(p)").nobs == 4


def test_singletons_are_dropped_until_none_is_left():
    chain = pd.DataFrame({"id": [0, 20, 20, 21], "t": [30, 30, 31, 31], "x": 1.0, "y": [1.0, 2, 3, 4]})
    fit = bh.fit("y ~ x | id + t", pd.concat([panel(), chain]))
    assert fit.notes == ["Dropped 4 rows because they are singletons, alone in a fixed effect."]
    close(fit.std_errors, bh.fit("y ~ x | id + t", panel()).std_errors)


def test_absorbed_degrees_of_freedom_are_the_rank_of_the_dummies():
    d = panel().assign(t=lambda d: d.t + 8 * (d.id > 5), pair=lambda d: d.id // 2)
    fit, dummies = bh.fit("y ~ x | id + t + pair", d), pd.get_dummies(d[["id", "t", "pair"]].astype(str))
    assert fit.df_resid == 96 - 1 - np.linalg.matrix_rank(dummies.to_numpy(dtype=float))
    close(fit.std_errors["x"], bh.fit("y ~ x + C(id) + C(t) + C(pair)", d).std_errors["x"])


@pytest.mark.parametrize(("formula", "options"), IN_MEMORY)
def test_blocks_threads_and_row_order_change_nothing(monkeypatch, formula, options):
    d = awkward()
    expected = bh.fit(formula, d, **options)
    same_fit(bh.fit(formula, d.sample(frac=1, random_state=1), **options), expected)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 1)
    monkeypatch.setattr(sample, "_SCREEN_CELLS", 1)
    for size, threads in ((7, "1"), (31, "3")):
        monkeypatch.setattr(rows, "FEWEST_BLOCK_ROWS", size)
        monkeypatch.setattr(sample, "_FEWEST_SCREENED", size)
        monkeypatch.setenv("BETAHAT_THREADS", threads)
        same_fit(bh.fit(formula, d, **options), expected)


def test_fits_on_several_threads_at_once_do_not_mix():
    tables = [panel(seed) for seed in range(8)]

    def errors(d):
        return bh.fit("y ~ scale(x) * g + lag(w)", d, vcov="HC3", time="t", unit="id").std_errors

    with ThreadPoolExecutor(4) as pool:
        close(list(pool.map(errors, tables)), list(map(errors, tables)), rtol=1e-13)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
@pytest.mark.parametrize("formula", ["y ~ poly(x, 2) + ns(p, 3) + w + I(2 * w)", "y ~ x * g + [e ~ z1 + z2] | id"])
def test_units_change_no_test(formula, unit):
    d = panel()
    scaled = d.assign(x=d.x * unit, p=d.p / unit, w=d.w / unit, z1=d.z1 * unit, y=d.y * unit, wt=d.wt * unit)
    fit, expected = (bh.fit(formula, table, weights="wt", vcov="HC1") for table in (scaled, d))
    np.testing.assert_allclose(fit.tstats, expected.tstats, rtol=1e-8)
    close([fit.F, fit.rsquared], [expected.F, expected.rsquared])


def test_collinearity_is_judged_at_eleven_digits():
    d = panel()
    assert bh.fit("y ~ x + I(x + 1e-9 * w)", d).params.notna().all()
    assert bh.fit("y ~ x + I(x + 1e-13 * w)", d).params.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("formula", "change", "options", "cause"),
    [
        ("y ~ x", lambda d: d[:0], {}, "no rows"),
        ("y ~ g + lag(x) | id", lambda d: d[:0], {"time": "t", "unit": "id"}, "no rows"),
        ("y ~ poly(x, 2)", lambda d: d[:0], {}, "no usable values"),
        ("y ~ x", lambda d: d, {"where": "p > 9"}, "96 rows because p > 9 is false"),
        ("y ~ x", lambda d: d[:1], {}, "1 row, too few for 2 coefficients"),
        ("y ~ x + w + p", lambda d: d[:3], {}, "3 rows, too few for 4"),
        ("y ~ x + C(p)", lambda d: d, {}, "too few for 97"),
        ("y ~ x | p", lambda d: d, {}, "singletons"),
        ("y ~ x", lambda d: d[:8], {"vcov": "cluster(id)"}, "only one cluster"),
        ("y ~ x", lambda d: d, {"weights": "wt - 1"}, "is negative"),
        ("y ~ x", lambda d: d, {"weights": "0 * wt"}, "the weight is zero"),
        ("y ~ x", lambda d: d, {"weights": "g"}, "holds text"),
        ("y ~ x", lambda d: d, {"where": "p"}, "must be a condition"),
        ("y ~ x", lambda d: d, {"where": "g > 1"}, "cannot be compared"),
        ("g ~ x", lambda d: d, {}, "holds text"),
        ("y ~ x", lambda d: d.rename(columns={"w": "x"}), {}, "more than one column called x"),
        ("y ~ x", lambda d: d.assign(x=d.x * 1e200), {}, "too extreme"),
        ("y ~ x + I(p == max(p))", lambda d: d, {"vcov": "HC3"}, "leverage is 1"),
        ("y ~ [e ~ z1]", lambda d: d.assign(z1=2), {}, "rank condition"),
    ],
)
def test_degenerate_data_get_a_message_that_names_the_cause(formula, change, options, cause):
    with pytest.raises(bh.Error, match=cause):
        bh.fit(formula, change(panel()), **options)


@pytest.mark.parametrize("vcov", ["classical", "HC3", "cluster(id)", "HAC"])
@pytest.mark.parametrize(
    ("formula", "table", "params"),
    [
        ("y ~ 1", lambda d: d[:1].assign(y=3.0), [3]),
        ("y ~ x", lambda d: d[7:9].assign(x=[0, 2], y=[1, 5]), [1, 2]),
        ("y ~ x", lambda d: d.assign(y=0.1), [0.1, 0]),
        ("y ~ x", lambda d: d.assign(y=0), [0, 0]),
        ("y ~ x + w", lambda d: d.assign(y=0.1 + d.x / 3 - d.w), [0.1, 1 / 3, -1]),
        ("y ~ x | id", lambda d: d.assign(y=d.id / 7 + d.x), [1]),
    ],
)
def test_a_perfect_fit_has_its_coefficients_and_no_tests(formula, table, params, vcov):
    fit = bh.fit(formula, table(panel()), vcov=vcov)
    close(fit.params, params, atol=1e-14)
    assert fit.rss == 0
    assert fit.pvalues.isna().all()
    assert "There are no tests" in str(fit)


def test_a_constant_regressor_is_dropped_and_named():
    fit = bh.fit("y ~ c + x", panel().assign(c=0.1))
    assert fit.notes == ["Dropped c because it is constant."]
    close(fit.std_errors.dropna(), bh.fit("y ~ x", panel()).std_errors)


@pytest.mark.parametrize(
    ("name", "cause"), [("cut.parquet", "cut short"), ("cut.csv.gz", "cut short"), ("cut.csv", "line 97")]
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_truncated_file_is_refused(tmp_path, name, cause, stream):
    (panel().to_parquet if "parquet" in name else panel().to_csv)(path := tmp_path / name, index=False)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(bh.DataError, match=cause):
        bh.fit("y ~ x", path, stream=stream)


def staggered():
    d = panel().assign(start=lambda d: (d.id % 3 + 3).where(d.id < 6))
    return d.assign(on=d.t >= d.start)


def test_a_control_group_with_no_start_stays_in_the_sample():
    d, on = staggered(), "!missing(start) & t >= start"
    fit, expected = bh.fit(f"y ~ x*I({on})", d), bh.fit("y ~ x*on", d)
    close(fit.params, expected.params)
    close(fit.predict(d), expected.fitted)
    close(fit.slope("x", "average").estimate, expected.slope("x", "average").estimate)
    close(fit.slope("x", {"start": 4, "t": 5}).estimate, expected.slope("x", {"on": 1}).estimate)
    close(fit.slope("x").estimate, expected.slope("x", {"on": (d.t.mean() >= d.start).mean()}).estimate)
    close(bh.fit("y ~ x", d).chow(on).F, bh.fit("y ~ x", d).chow("on").F)
    close(bh.fit("y ~ x", d, weights=f"1 + ({on})").params, bh.fit("y ~ x", d, weights="1 + on").params)


@pytest.mark.parametrize("term", ["I((missing(start) | start > 0) & w > 0)", "ifelse(id < 6, start, w)"])
def test_a_row_is_dropped_for_the_input_that_mattered(term):
    d = staggered()
    d.loc[90:, "w"] = np.nan
    assert bh.fit(f"y ~ {term}", d).notes == ["Dropped 6 rows because w is missing."]


def test_a_new_row_may_lack_text_that_does_not_matter():
    fit = bh.fit('y ~ I(t > 3 & g == "a")', panel())
    close(fit.predict({"t": [0], "g": [None]}), fit.params.iloc[:1])
