import numpy as np
import pytest

import betahat as bh
from stacked import MARKET, UNRELATED, columns, market, same, sample, unrelated


def test_independence_is_n_times_the_squared_correlations():
    d = sample()
    found, r = bh.fit(UNRELATED, d).diagnose()["independence"], np.corrcoef(unrelated(d, joint=False).residuals)
    same(found.statistic, 240 * np.square(r[np.triu_indices(3, 1)]).sum())
    assert found.df == 3 and found.rejects


@pytest.mark.parametrize(
    ("spec", "textbook", "names", "df"), [(MARKET, market, "xwz", 1), (UNRELATED, unrelated, "xwzv", 7)]
)
def test_overidentification_is_the_criterion_of_3sls(spec, textbook, names, df):
    d = sample()
    found, right, z = bh.fit(spec, d).diagnose()["overidentification"], textbook(d), columns(d, names)
    weights = np.kron(np.linalg.inv(right.sigma), z @ np.linalg.pinv(z))
    same([found.statistic, found.df], [right.residuals.ravel() @ weights @ right.residuals.ravel(), df])


@pytest.mark.parametrize("vcov", ["HC1", "cluster(g)"])
def test_hansens_j_is_the_criterion_of_efficient_gmm(vcov):
    d = sample()
    z, xs = columns(d, "xwzv"), [columns(d, "px"), columns(d, "pwz")]
    fit = bh.fit(MARKET.replace("endogenous: p", "endogenous: p\nmethod: 2sls").replace("+ z", "+ z + v"), d, vcov=vcov)
    xs[1] = np.column_stack([xs[1], d.v])
    moments = np.hstack([z * own.to_numpy()[:, None] for _, own in fit.residuals.items()])
    sums = moments if vcov == "HC1" else np.array([moments[d.g == g].sum(axis=0) for g in range(24)])
    whiten = np.linalg.inv(np.linalg.cholesky(sums.T @ sums))
    slopes = np.block([[z.T @ xs[0], np.zeros((5, 5))], [np.zeros((5, 3)), z.T @ xs[1]]])
    criterion = np.linalg.lstsq(whiten @ slopes, whiten @ np.tile(z.T @ d.q, 2))[1][0]
    same(fit.diagnose()["overidentification"].statistic, criterion)


def test_each_equation_has_the_first_stage_and_the_tests_of_its_own_fit():
    d = sample()
    fit, alone = bh.fit(MARKET, d, vcov="HC1"), bh.fit("q ~ [p ~ w + z] + x", d, vcov="HC1")
    same(fit.first_stage.loc["demand[p]"], alone.first_stage.loc["p"])
    same(fit.first_stage_fits["demand[p]"].std_errors, alone.first_stage_fits["p"].std_errors)
    same(fit.weak_iv_set("demand[p]").intervals, alone.weak_iv_set().intervals)
    for key in ("reset", "effective_f", "overidentification"):
        same(fit.diagnose()[f"demand[{key}]"].statistic, alone.diagnose()[key].statistic)
    same(fit.residual_correlations, np.corrcoef(market(d, joint=False).residuals))


def uncorrelated_market(rng, n):
    x, w, z, v, u, e = rng.normal(size=(6, n))
    p = (x + u + w - z - v - e) / 2
    return {"q": x + u - p, "p": p, "x": x, "w": w, "z": z, "v": v}


def test_verdicts_hold_their_level_in_a_simultaneous_system():
    """The textbook's test of independence does not: it takes the residuals for the errors."""
    rng, spec = np.random.default_rng(1), MARKET.replace("+ z", "+ z + v")
    found = [bh.fit(spec, uncorrelated_market(rng, 100)).diagnose() for _ in range(300)]
    assert np.mean([own["independence"].statistic > 3.84 for own in found]) > 0.15
    for key in ("independence", "overidentification"):
        assert 0.015 < np.mean([own[key].rejects for own in found]) < 0.09


def test_few_rows_for_many_equations_get_a_test_that_holds_its_level():
    rng, spec, tests = np.random.default_rng(2), {f"e{j}": f"y{j} ~ x{j}" for j in range(8)}, []
    for _ in range(300):
        errors = rng.normal(size=(8, 16)) + rng.normal(size=16)
        data = {f"y{j}": own for j, own in enumerate(errors)} | {f"x{j}": rng.normal(size=16) for j in range(8)}
        tests.append(bh.fit(spec, data).test("e0[x0] = 0"))
    assert np.mean([test.pvalue < 0.05 for test in tests]) > 0.13
    assert 0.015 < np.mean([test.rejects for test in tests]) < 0.09


def test_with_shared_regressors_that_test_is_the_exact_one():
    d = sample(12)
    fit = bh.fit({"a": "y1 ~ x + w", "b": "y2 ~ x + w"}, d)
    same(fit.test("a[x] = 0").safeguard.pvalue, bh.fit("y1 ~ x + w", d).pvalues["x"])
    same(fit.test("a[x] = b[x]").safeguard.pvalue, bh.fit("I(y1 - y2) ~ x + w", d).pvalues["x"])
    assert bh.fit(UNRELATED, sample()).test("x = 0").safeguard is None


def test_exogenous_variables_that_fit_every_row_leave_nothing_to_test():
    assert "fit every row" in bh.fit(UNRELATED, sample(n=5)).diagnose()["overidentification"].verdict
    spec, d = {"demand": "q ~ p + x + v", "supply": "q ~ p + w + z + wt"}, sample(n=6)
    fit = bh.fit(spec, d, endogenous="p", method="2sls")
    same(fit.params, bh.fit(spec, d, method="ols").params)
    assert any("instrumenting changes nothing" in note for note in fit.notes)
    assert np.isnan(fit.diagnose()["overidentification"].pvalue)


def test_least_squares_does_not_vouch_for_a_recursive_system_whose_errors_are_correlated():
    """The residuals of b are orthogonal to those of a, whatever the errors are."""
    d, spec = sample(), {"a": "y1 ~ x + w", "b": "y2 ~ y1 + x + w + z"}
    finding = bh.fit(spec, d, method="ols").diagnose()["independence"]
    assert finding.statistic == pytest.approx(0, abs=1e-12)
    assert np.isnan(finding.pvalue) and finding.verdict.startswith("No verdict")
    assert bh.fit({**spec, "b": "y2 ~ y1 + x + z"}, d, method="2sls").diagnose()["independence"].rejects


def test_weak_instruments_void_only_the_verdicts_that_move_with_them():
    d = sample().assign(noise=np.random.default_rng(1).normal(size=240))
    fit = bh.fit({"demand": "q ~ [p ~ noise] + x + w + z", "other": "y3 ~ v"}, d, method="2sls")
    test = fit.test("demand[p] = 100")
    assert test.pvalue < 0.001 and not test.rejects and "instruments of demand[p] are weak" in test.conclusion
    assert not fit.equations["demand"].test("p = 100").rejects and "Weak instruments" in str(fit)
    assert fit.test("other[v] = 0").rejects
    assert bh.fit(MARKET, d).test("demand[p] = 100").rejects
