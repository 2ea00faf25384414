"""The figures for card are R's: sd, quantile, survey, fixest and manova."""

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close, panel

D = panel().assign(n=lambda d: 1 + d.index % 3, arm=lambda d: d.id % 2, m=lambda d: d.x.where(d.t > 0))
CARD = bh.datasets.load("card").assign(
    arm=lambda d: np.array(list("abc"))[d.id % 3], g=lambda d: d.id // 3 % 50 * 3 + d.id % 3, s=lambda d: d.g // 3 % 5
)
EVERY = ["n", "missing", "mean", "sd", "min", "p10", "median", "max", "sum"]


def same(got, expected):
    pd.testing.assert_frame_equal(got.tidy(), expected.tidy(), rtol=1e-9)


def test_summaries_by_group_agree_with_r():
    found = bh.describe(CARD, "IQ", by="arm", statistics=["n", "mean", "sd", "p25", "median"]).tidy()
    close(found.loc["b", "IQ"], [654, 102.2018349, 15.68611318, 92, 103])
    close(found.loc["All", "IQ"][:3], CARD.IQ.describe()[:3])


def test_survey_summaries_agree_with_r():
    found = bh.describe(CARD, "wage", weights="sampling(weight)", statistics=["mean", "sd", "p25", "median", "sum"])
    close(found.tidy().loc["wage"], [611.8123142, 272.6780866, 420, 577, 5.914803367e11])


def test_percentiles():
    close(bh.describe(D, "x", statistics=["p2.5", "p90"]).tidy().loc["x"], D.x.quantile([0.025, 0.9]))
    even = {"x": [4, 1, 3, 2], "w": [0.1] * 4}
    close(bh.describe(even, "x", weights="w", statistics=["median", "p30", "p0"]).tidy().loc["x"], [2.5, 2, 1])


def test_frequency_weights_are_repeated_rows():
    long = D.loc[D.index.repeat(D.n)].reset_index(drop=True)
    options = {"variables": "m, g", "by": "arm"}
    same(*(bh.describe(d, **options, weights=w, statistics=EVERY) for d, w in ((D, "frequency(n)"), (long, None))))
    for vcov in ("HC1", "cluster(id)"):
        short, full = (bh.balance(d, **options, weights=w, vcov=vcov) for d, w in ((D, "frequency(n)"), (long, None)))
        same(short, full)
        assert short.to_dict()["rows"][-2:] == full.to_dict()["rows"][-2:]


def test_what_the_variables_mean():
    found = bh.describe(D, "x + w, x - w, x/p, z1..z3 - z2, x > 0, g, gap", let="gap = 2*e", where="t > 1").tidy()
    d = D[D.t > 1]
    assert list(found.index) == ["x", "w", "x - w", "x/p", "z1", "z3", "x > 0", "g[a]", "g[b]", "g[c]", "gap"]
    columns = [d.x, d.w, d.x - d.w, d.x / d.p, d.z1, d.z3, d.x > 0, *(d.g == own for own in "abc"), 2 * d.e]
    close(found["mean"], [own.mean() for own in columns])
    assert bh.describe(D, "diff(y)", unit="id", time="t").tidy()["n"].item() == 84


def test_every_column_but_names_and_dates():
    d = D[["x", "g", "wt", "arm"]].assign(who=[f"p{i}" for i in D.index], day=pd.Timestamp("2020-01-01"))
    table = bh.describe(d, by="arm", weights="wt")
    assert list(table.tidy().loc["All"].index) == ["x", "g[a]", "g[b]", "g[c]"]
    assert "who and day" in table.notes[-1]


def test_each_variable_has_its_own_rows():
    d = D.assign(g=D.g.where(D.t > 1), arm=D.arm.where(D.id > 0), none=np.nan)
    table = bh.describe(d, "m, g, log(t), none", by="arm", statistics=["n", "missing", "mean"])
    found = table.tidy().loc["All"]
    assert found["n"].tolist() == [77, 66, 66, 66, 77, 0] and set(found["n"] + found["missing"]) == {88}
    close(found["mean"][1:4].sum(), 1)
    assert table.notes == ("Dropped 8 rows because arm is missing.", "Infinite values of log(t) count as missing.")


def test_layouts_and_labels():
    by_condition = bh.describe(D, "x", by="late", let="late = t > 3", statistics="n").to_dict()
    assert by_condition["headings"] == [["", "not late", "late", "All"]]
    options = {"by": "arm", "labels": {"arm[1]": "Treated", "g": "Kind", "g[c]": "Third"}}
    wide, stacked = (bh.describe(D, "g", **options, stacked=own).to_dict() for own in (None, True))
    assert wide["headings"] == [["", *["arm = 0"] * 3, *["Treated"] * 3, *["All"] * 3]]
    assert [row[0] for row in stacked["rows"]][4:8] == ["Treated", "Kind: a", "Kind: b", "Third"]
    assert stacked["rows"][5][1:] == wide["rows"][0][4:7]


@pytest.mark.parametrize("kind", ["polars", "dask", "file", "stream"])
def test_any_data(kind, tmp_path, monkeypatch):
    d = D.sort_values("g").reset_index(drop=True)  # so that a partition lacks some levels
    d.to_csv(data := tmp_path / "d.csv", index=False)
    if kind == "stream":
        monkeypatch.setattr("betahat.data.stream._LOAD_BYTES", 0)
    elif kind != "file":
        module = pytest.importorskip("polars" if kind == "polars" else "dask.dataframe")
        data = module.from_pandas(d, **({"npartitions": 5} if kind == "dask" else {}))
    options = {"variables": "m, g, scale(y)", "by": "arm", "weights": "wt", "where": "t < 7"}
    same(*(bh.describe(own, **options, statistics=EVERY) for own in (data, d)))
    tables = [bh.balance(own, **options, vcov="cluster(id)", strata="t") for own in (data, d)]
    same(*tables)
    assert tables[0].to_dict()["rows"][-1] == tables[1].to_dict()["rows"][-1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.59318664000, 0.8161870723, 0.4674447451, 0.6793036089]),
        (
            {"vcov": "cluster(g)", "strata": "s", "weights": "sampling(weight)"},
            [0.74673375459, 0.7983473193, 0.3511216673, 0.5685413307],
        ),
    ],
)
def test_differences_agree_with_r(options, expected):
    found = bh.balance(CARD, "IQ", by="arm", **options).tidy().loc["IQ", "c"]
    close(found[["difference", "std_error", "pvalue", "pvalue_equal"]], expected)


def test_the_joint_test_among_many_is_pillais_trace():
    table = bh.balance(CARD, "age, educ, wage", by="arm")
    close(table.tidy().loc[("age", "a"), "pvalue_joint"], 0.4786019745)
    assert table.to_dict()["rows"][-1][-1] == "0.4786"


def test_the_control_and_normalised_differences():
    a, c = D.x[D.g == "a"], D.x[D.g == "c"]
    found = bh.balance(D, "x", by="g", control="c").tidy().loc["x"]
    assert list(found.index) == ["c", "a", "b"]
    gap = a.mean() - c.mean()
    close(found.loc["a", ["difference", "normalised"]], [gap, gap / np.sqrt((a.var() + c.var()) / 2)])
    assert bh.balance(D.assign(g=D.g.replace("b", "control")), "x", by="g").tidy().index[0] == ("x", "control")


def test_few_clusters_get_the_safeguard():
    table = bh.balance(D, "y", by="arm", vcov="cluster(id)")
    close(table.tidy()["pvalue"].iloc[1], bh.fit("y ~ arm", D, vcov="cluster(id)").test("arm = 0").safeguard.pvalue)
    assert "rest on few clusters" in str(table.notes) and ["Clusters", "6", "6", "", "", ""] in table.to_dict()["rows"]


def test_a_small_group_that_lacks_a_rare_trait_gets_no_stars():
    """Fisher's exact test gives p = 0.6, and the robust t 0.001."""
    table = bh.balance({"trait": np.arange(200) >= 190, "arm": np.arange(200) < 20}, "trait", by="arm")
    assert table.tidy()["pvalue"].iloc[1] == pytest.approx(0.2807, abs=1e-4)
    assert "trait: too skewed" in str(table.notes)


def test_a_difference_that_cannot_be_had_is_blank():
    d = D.assign(no_a=D.x.where(D.g != "a"), no_b=D.x.where(D.g != "b"), one=1.0)
    found = bh.balance(d, "no_a, no_b, one, t", by="g", strata="t").tidy()
    assert found.loc["no_a", "difference"].isna().all()
    assert found.loc["no_b", "difference"].notna().tolist() == [False, False, True]
    for name in ("one", "t"):
        assert found.loc[name, "difference"].tolist()[1:] == [0, 0] and found.loc[name, "pvalue"].isna().all()


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (bh.describe, {"variables": "xx"}, "Did you mean x"),
        (bh.describe, {"variables": [1]}, "variables are text"),
        (bh.describe, {"variables": "poly(x, 2)"}, "several columns"),
        (bh.describe, {"statistics": "means"}, "Did you mean mean"),
        (bh.describe, {"where": "t > 99"}, "No rows are left"),
        (bh.describe, {"by": "id + t"}, "by is one id"),
        (bh.describe, {"by": D.g}, "by is text"),
        (bh.describe, {"vcov": "HC1"}, "no option vcov"),
        (bh.balance, {}, "needs the groups"),
        (bh.balance, {"by": "x"}, "from 2 to 20 groups"),
        (bh.balance, {"by": "g", "control": "z"}, "They are a, b and c"),
        (bh.balance, {"by": "arm", "strata": "id"}, "only one group"),
        (bh.balance, {"by": "arm", "strata": "t^id"}, "write a:b"),
        (bh.balance, {"by": "arm", "vcov": "HAC(2)"}, "and not HAC"),
        (bh.balance, {"by": "arm", "vcov": "cluster(t)", "where": "t == 1"}, "t forms only one cluster"),
        (bh.balance, {"by": "arm", "statistics": "sd"}, "no column"),
    ],
)
def test_refusals(make, options, message):
    with pytest.raises(bh.Error, match=message):
        make(D, **{"variables": "y", **options})
