import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import betahat as bh
from betahat.covariance import jackknife
from betahat.files import datafile
from covariance.dense import Dense
from examples import close


def treated(count, clusters=40, periods=8, seed=0, effect=0.0):
    """Difference in differences. The treated clusters are the noisier, which is the hard case."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"g": np.arange(clusters).repeat(periods), "t": np.tile(np.arange(periods), clusters)})
    d["D"], d["x"] = (d.g < count) & (d.t >= periods // 2), rng.normal(size=len(d))
    return d.assign(y=effect * d.D + rng.normal(size=len(d)) * np.where(d.g < count, 2, 1), row=d.index)


def check_against(dense, safeguard, kernel=None):
    """Hansen's test: the jackknife over its own bias, on its own degrees of freedom."""
    bias, df = dense.moments([0], kernel)
    error = np.sqrt(dense.vcov(kernel)[0, 0] / bias[0, 0])
    close([safeguard.std_error, safeguard.df[1]], [error, df], 1e-6)
    close(safeguard.pvalue, 2 * stats.t.sf(abs(dense.params[0]) / error, df), 1e-5)


@pytest.mark.parametrize(("vcov", "by"), [("cluster(g)", "g"), ("CR2(g)", "g"), ("HC1", "row")])
@pytest.mark.parametrize("effects", ["g", "t", "g + t"])
def test_equals_dense_matrices(vcov, by, effects):
    d = treated(2, clusters=16, periods=5).sample(frac=0.9, random_state=0)
    fit = bh.fit(f"y ~ D + x | {effects}", d, vcov=vcov)
    check_against(Dense(d, ["D", "x"], effects.split()[::2], by, 1), fit.test("D").safeguard)
    close(fit.estimate("1000 * D").safeguard.std_error, 1000 * fit.test("D").safeguard.std_error)
    close(fit.test("1000 * D").safeguard.std_error, 1000 * fit.test("D").safeguard.std_error)


@pytest.mark.parametrize(("vcov", "by"), [("DK(2)", "t"), ("HAC(2)", "row")])
def test_equals_dense_matrices_under_a_kernel(vcov, by):
    d = treated(1, clusters=5, periods=12).query("t != 4").sample(frac=1, random_state=0)
    fit = bh.fit("y ~ D + x | g", d, vcov=vcov, time="t", unit="g")
    groups = d.groupby(by)[["g", "t"]].first().assign(g=lambda own: own.g * (by == "row") if by == "t" else own.g)
    t, g = groups.index.to_numpy() if by == "t" else groups.t.to_numpy(), groups.g.to_numpy()
    kernel = np.clip(1 - abs(t[:, None] - t) / 3, 0, None) * (g[:, None] == g)
    check_against(Dense(d, ["D", "x"], ["g"], by, 1), fit.test("D").safeguard, kernel)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_large_and_a_tiny_treated_cluster_with_errors_of_one_size(weighted):
    sizes = np.array([500, 5] + [30] * 20)
    g = np.arange(len(sizes)).repeat(1 if weighted else sizes)

    def rejects(random):
        d = {"g": g, "D": g < 2, "w": sizes[g], "y": random.normal(size=len(sizes))[g] + random.normal(size=len(g))}
        return bh.fit("y ~ D", d, vcov="cluster(g)", weights="w" if weighted else None).test("D").rejects

    assert np.mean([rejects(np.random.default_rng(seed)) for seed in range(200)]) < 0.07


def test_a_mean_of_equal_clusters_gets_the_t_test_of_their_means():
    d = treated(0, clusters=5)
    test = bh.fit("y ~ 1", d, vcov="cluster(g)").test("H1: b1 > 0")
    close(test.safeguard.effective, 5)
    close(test.safeguard.pvalue, stats.ttest_1samp(d.groupby("g").y.mean(), 0, alternative="greater").pvalue)


@pytest.mark.parametrize("vcov", ["cluster(g)", "cluster(g, t)", "CR2(g)", "CR3(g)"])
@pytest.mark.parametrize("formula", ["y ~ D + x | g + t", "y ~ D + x + C(t)"])
def test_one_treated_cluster_has_a_standard_error_but_no_test(vcov, formula):
    fit = bh.fit(formula, treated(1, effect=5), vcov=vcov)
    test = fit.test("D")
    assert fit.std_errors["D"] > 0 and 0 < fit.pvalues["x"] < 1
    assert np.isnan([fit.pvalues["D"], test.pvalue, fit.estimate("D").pvalue, *fit.conf_int().loc["D"]]).all()
    assert not test.rejects and test.conclusion.startswith("No verdict") and "one cluster of g" in test.conclusion
    assert "no test of D" in " ".join(fit.notes)
    assert "*" not in bh.table([fit]).to_frame().loc["D"].item()
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["safeguards"]["D"]["effective"] == 1


@pytest.mark.parametrize(("vcov", "dummy"), [("DK", "t == 5"), ("HAC", "row == 9"), ("HC1", "row == 9")])
def test_one_period_or_row_has_no_test(vcov, dummy):
    fit = bh.fit(f"y ~ I({dummy}) + x | g", treated(0), vcov=vcov, time="t", unit="g")
    assert fit.pvalues.isna().tolist() == [True, False]


def test_the_wild_bootstrap_decides_unless_the_clusters_are_uneven():
    assert bh.fit("y ~ x", treated(0, clusters=6), vcov="cluster(g)").test("x", "wild").safeguard is None
    assert np.isnan(bh.fit("y ~ D | g + t", treated(1), vcov="cluster(g)").test("D", "wild").pvalue)


def test_a_joint_test_can_reject_on_the_part_that_can_be_tested():
    fit = bh.fit("I(y + x) ~ D + x | g + t", treated(1), vcov="cluster(g)")
    assert fit.test("D, x").rejects and np.isnan(fit.F_pvalue)
    assert not fit.test("D, x = 1").rejects


@pytest.mark.parametrize("vcov", ["classical", "HC1", "cluster(g)", "CR2(g)", "HAC"])
def test_many_clusters_need_no_safeguard(vcov):
    fit = bh.fit("y ~ D + x | g + t", treated(60, clusters=120).sample(frac=1, random_state=0), vcov=vcov)
    assert fit.test("D").safeguard is None and "afeguard" not in str(fit)
    assert fit.test("D").rejects == (fit.pvalues["D"] < 0.05)


def test_stars_and_conclusions_follow_the_safeguard():
    fit = bh.fit("y ~ D | g + t", treated(3, seed=1), vcov="cluster(g)")
    test, table = fit.test("D"), bh.table([fit], stars=[0.05], parentheses="p")
    assert test.pvalue == pytest.approx(fit.pvalues["D"]) and test.pvalue < 0.05 < test.safeguard.pvalue
    assert not test.rejects and test.conclusion.startswith("Do not reject") and test.to_dict()["rejects"] is False
    shown = f"{test.safeguard.pvalue:.4f}"
    assert "*" not in table.to_frame().loc["D"].item() and shown in str(table) and shown in str(fit)


@pytest.mark.parametrize("vcov", ["cluster(g)", "HC1"])
def test_streams_and_pickles_agree_with_memory(vcov, tmp_path, monkeypatch):
    d = treated(2, periods=40).query("g > 1 | t < 23").sample(frac=1, random_state=0)
    d.to_parquet(tmp_path / "d.parquet", row_group_size=300, index=False)
    monkeypatch.setattr(datafile, "BATCH_BYTES", 5000)
    whole = bh.fit("y ~ D + x", d, vcov=vcov)
    for other in (
        bh.fit("y ~ D + x", tmp_path / "d.parquet", vcov=vcov, stream=True),
        pickle.loads(pickle.dumps(whole)),
    ):
        close(other.test("D").safeguard.pvalue, whole.test("D").safeguard.pvalue)


@pytest.mark.parametrize("vcov", ["cluster(g)", "HC1"])
def test_a_stream_with_many_clusters_is_not_read_again_for_its_tests(vcov, tmp_path):
    treated(300, clusters=600).to_parquet(path := tmp_path / "d.parquet")
    fit = bh.fit("y ~ D + x", path, vcov=vcov, stream=True)
    path.unlink()
    assert 0 < fit.test("D = x").pvalue < 1 and "All slopes" in str(fit)


# ---- Size. With 300 draws, a 5% test stays under 10%.


def sized(sizes, rng):
    g = np.arange(len(sizes)).repeat(sizes)
    return {name: rng.normal(size=len(sizes))[g] + rng.normal(size=len(g)) for name in "yxwzu"} | {"g": g}


def two_way(rng):
    d = treated(0, clusters=10, periods=10, seed=rng.integers(2**32))
    d[["y", "x"]] += rng.normal(size=(10, 2))[d.t] + rng.normal(size=(10, 2))[d.g]
    return bh.fit("y ~ x", d, vcov="cluster(g, t)").test("x")


def by_period(rng, dummy):
    d = treated(0, clusters=6, periods=20, seed=rng.integers(2**32))
    d["y"] += rng.normal(size=20)[d.t]
    return bh.fit(f"y ~ I({dummy}) | g", d, vcov="DK", time="t", unit="g").test("b1")


def chow(rng, vcov, side):
    d = {name: rng.normal(size=80) for name in "yab"} | {"t": np.arange(80), "g": np.arange(80) // 4}
    d["y"][-side:] *= 2
    return bh.fit("y ~ a + b", d, vcov=vcov).chow(f"t >= {80 - side}")


def did(count, text="D"):
    return lambda rng: bh.fit("y ~ D + x | g + t", treated(count, seed=rng.integers(2**32)), vcov="cluster(g)").test(
        text
    )


NULLS = {
    "three treated": did(3),
    "three treated, jointly": did(3, "D, x"),
    "half the rows": lambda rng: bh.fit("y ~ x", sized([195] + [5] * 39, rng), vcov="cluster(g)").test("x"),
    "half the rows, CR2": lambda rng: bh.fit("y ~ x", sized([195] + [5] * 39, rng), vcov="CR2(g)").test("x"),
    "five clusters": lambda rng: bh.fit("y ~ x + w + z", sized([20] * 5, rng), vcov="cluster(g)").test("x"),
    "all slopes": lambda rng: bh.fit("y ~ x + w + z + u", sized([5] * 12, rng), vcov="cluster(g)").test("slopes"),
    "Anderson-Rubin": lambda rng: bh.fit("y ~ [x ~ z + w]", sized([9] * 8, rng), vcov="cluster(g)").test("x", "ar"),
    "two ways": two_way,
    "three periods": lambda rng: by_period(rng, "5 <= t < 8"),
    "Chow, HC1": lambda rng: chow(rng, "HC1", 8),
    "Chow, HAC": lambda rng: chow(rng, "HAC", 20),
    "Chow, clusters": lambda rng: chow(rng, "cluster(g)", 16),
    "RESET": lambda rng: bh.fit("I(y + x) ~ x + w", sized([6] * 20, rng), vcov="cluster(g)").diagnose()["reset"],
}


@pytest.mark.parametrize("name", NULLS)
def test_verdicts_hold_their_level(name):
    assert np.mean([NULLS[name](np.random.default_rng(seed)).rejects for seed in range(300)]) < 0.1


def test_without_the_memory_for_a_jackknife_the_effective_number_serves(monkeypatch):
    monkeypatch.setattr(jackknife, "_CELLS", 0)
    tests = [did(4)(np.random.default_rng(seed)) for seed in range(300)]
    assert "effective" in tests[0].safeguard.method and np.mean([test.rejects for test in tests]) < 0.1
    assert did(1, "D, x")(np.random.default_rng(0)).safeguard.single


def test_large_effects_are_still_found():
    assert bh.fit("y ~ D | g + t", treated(4, effect=4), vcov="cluster(g)").test("D").rejects
    d = treated(0).assign(y=lambda d: d.y + 4 * (d.row >= 308))
    assert bh.fit("y ~ x", d, vcov="HC1").chow("row >= 308").rejects
    d = treated(0).assign(y=lambda d: d.y + d.x + d.x**2)
    assert bh.fit("y ~ x", d, vcov="cluster(g)").diagnose()["reset"].rejects
