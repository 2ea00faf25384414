"""Pinned values are from R 4.5: sandwich, ivreg, fixest and estimatr."""

import numpy as np
import pytest

import betahat as bh
from examples import OUTPUT, WAGE_IV, close, design, panel, residuals, states, workers


@pytest.mark.parametrize(
    ("vcov", "expected"),
    [("HC0", 0.03318243476336), ("robust", 0.03333858826), ("HC2", 0.0334146340198), ("HC3", 0.03364953376499)],
)
def test_heteroskedasticity_robust_iv(vcov, expected):
    close(bh.fit(WAGE_IV, workers(), vcov=vcov).std_errors["educ"], expected)


@pytest.mark.parametrize(
    ("vcov", "expected"),
    [
        ("HC1", [0.031388090491, 0.029171230425]),
        ("HC3", [0.033037569699, 0.030734076934]),
        ("cluster(state, yr)", [0.072306291538, 0.065675358555]),
        ("cluster(yr)", [0.062529250118, 0.053008008171]),
        ("cluster(initial)", [0.054435316688, 0.039688186598]),
        ("CR2(state)", [0.050199557387, 0.050299584397]),
        ("HAC(2)", [0.042323068438, 0.039151635542]),
        ("DK(2)", [0.083127441330, 0.067224022925]),
    ],
)
def test_two_way_effects_in_any_row_order(vcov, expected):
    options = {"data": states().sample(frac=1, random_state=0), "unit": "state", "time": "yr"}
    close(bh.fit(f"{OUTPUT} | state + yr", vcov=vcov, **options).std_errors, expected)
    close(bh.fit(f"{OUTPUT} | state + yr", **options).with_vcov(vcov).std_errors, expected)


def test_satterthwaite_degrees_of_freedom():
    fit = bh.fit("log(wage) ~ exper + [educ ~ motheduc + fatheduc]", workers(), vcov="CR2(age)")
    close(fit.std_errors, [0.4529471635975, 0.0040402848357, 0.0357462835732])
    close(fit.test("educ").df, [1, 21.2479194921296])
    close(fit.test("educ").pvalue, fit.pvalues["educ"])
    close(bh.fit(f"{OUTPUT} | state + yr", states(), vcov="CR2(state)").test("b1").df[1], 21.230408331031)


def test_cr3_is_sandwichs_clustered_hc3():
    fit = bh.fit("log(gsp) ~ log(pc) + log(emp)", states(), vcov="CR3(state)")
    close(fit.std_errors, [0.2221477339634, 0.0593454884245, 0.0612665535383])


def test_joint_cr2_test_against_dense_matrices():
    d = panel(units=7, periods=5)
    X, groups = design(d.x, d.w, d.p), [np.flatnonzero(d.id == g) for g in range(7)]
    bread = np.linalg.inv(X.T @ X)
    maker = np.eye(35) - X @ bread @ X.T
    whiten = np.linalg.inv(np.linalg.cholesky(bread[1:3, 1:3]))

    def loadings(rows):
        values, vectors = np.linalg.eigh(maker[np.ix_(rows, rows)])
        return whiten @ bread[1:3] @ X[rows].T @ (vectors / np.sqrt(values) @ vectors.T) @ maker[rows]

    p = np.array([loadings(rows) for rows in groups])
    inner = np.einsum("gsn,htn->stgh", p, p)
    eta = 6 / (np.einsum("stgh,tsgh->", inner, inner) + np.einsum("ssgh,ttgh->", inner, inner))
    fit = bh.fit("y ~ x + w + p", d, vcov="CR2(id)")
    b, test = fit.params.to_numpy()[1:3], fit.test("x = w = 0")
    close(test.df, [2, eta - 1])
    close(test.F, b @ np.linalg.solve(fit.vcov.to_numpy()[1:3, 1:3], b) * (eta - 1) / eta / 2)


@pytest.mark.parametrize("lags", [0, 3, 20])
def test_hac_goes_by_distance_in_time(lags):
    d = panel(units=3, periods=30).sample(frac=0.7, random_state=1)
    X, t, unit = design(d.x), d.t.to_numpy(), d.id.to_numpy()
    scores, bread = X * residuals(d.y, X)[:, None], np.linalg.inv(X.T @ X)
    kernel = np.clip(1 - np.abs(t[:, None] - t) / (lags + 1), 0, None) * (unit[:, None] == unit)
    expected = bread @ scores.T @ kernel @ scores @ bread * len(d) / (len(d) - 2)
    close(bh.fit("y ~ x", d, vcov=f"HAC({lags})", time="t", unit="id").vcov, expected)


def test_hac_across_blocks():
    d = panel(units=1, periods=20_000)
    centred = (d.y - d.y.mean()).to_numpy()
    total = centred @ centred + 2 * sum((1 - j / 6) * centred[j:] @ centred[:-j] for j in range(1, 6))
    close(bh.fit("y ~ 1", d, vcov="HAC(5)").std_errors, [np.sqrt(total / 20_000 / 19_999)])


def test_hac_for_iv():
    close(bh.fit("inf ~ [unem ~ unem_1]", "phillips", vcov="HAC(2)").std_errors, [1.82682430136, 0.32349924917])


@pytest.mark.parametrize("vcov", ["HC2", "HC3"])
def test_a_row_of_full_leverage_is_named(vcov):
    d = panel().rename(index={5: "Zed"}).assign(own=lambda d: d.index == "Zed")
    with pytest.raises(bh.DataError, match="leverage is 1 in row 'Zed'"):
        bh.fit("y ~ x + own", d, vcov=vcov)


def test_repair_is_reported_and_free_of_units():
    d, formula = panel(units=4, periods=4), "y ~ x + w + z1 + z2"
    fit, rescaled = (bh.fit(formula, own, vcov="cluster(id, t)") for own in (d, d.assign(x=d.x * 1e6)))
    assert any("repaired" in note for note in fit.notes)
    assert np.linalg.eigvalsh(fit.vcov).min() > -1e-12
    close(rescaled.tstats, fit.tstats)


def test_what_clusters_cannot_tell():
    with pytest.raises(bh.DataError, match="one cluster"):
        bh.fit("y ~ x", panel().assign(all=1), vcov="cluster(all)")
    fit = bh.fit("y ~ g", panel(), vcov="cluster(g)")
    assert fit.std_errors.isna().all() and "no standard error" in " ".join(fit.notes)
    assert "nan" not in str(fit).lower()


@pytest.mark.parametrize(
    ("vcov", "message"),
    [
        ("HC5", "no covariance"),
        ("cluster", "cluster by"),
        ("DK(1)", "time="),
        ("HC1(id)", "no arguments"),
        ("HAC(500)", "more lags"),
    ],
)
def test_refusals(vcov, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit("y ~ x", panel(), vcov=vcov)


@pytest.mark.parametrize("vcov", ["HC0", "HC3", "cluster(g)", "CR2(g)", "HAC(0)"])
def test_a_quiet_group_keeps_its_digits_beside_a_loud_one(vcov):
    """The intercept is the quiet group's mean, so its error does not depend on the other group."""
    rows = np.arange(600)
    d = {"loud": rows % 2, "g": rows // 12, "u": np.random.default_rng(0).normal(size=600)}
    alike, apart = (bh.fit(f"I(u * (1 + {scale} * loud)) ~ loud", d, vcov=vcov) for scale in (0, 1e6))
    close(apart.std_errors["Intercept"], alike.std_errors["Intercept"], 1e-8)


@pytest.mark.parametrize("level", [0, 1e9, 1e10])
def test_rounding_in_the_residuals_is_no_standard_error(level):
    rng = np.random.default_rng(0)
    d = {"g": rng.integers(5, size=20_000), "y": level + rng.normal(size=20_000)}
    assert bh.fit("y ~ C(g)", d, vcov="cluster(g)").std_errors.isna().all()
