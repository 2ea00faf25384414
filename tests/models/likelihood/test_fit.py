"""All that the shared layers give a likelihood, against the textbook's formulas differentiated numerically."""

import json
import pickle

import numpy as np
import pytest
from scipy import optimize, stats

import betahat as bh
from betahat.design import rows
from betahat.models.likelihood import problem
from examples import close, differenced
from likelihoods import CATEGORICAL, OUTCOME_OF, TOBIT, fit_of, logliks, means, outcomes, sandwich_parts

D = outcomes()
RIGHT = "x * g + d + log(p) + p^2"


def among(*methods):
    return pytest.mark.parametrize("method", methods)


@pytest.fixture(params=OUTCOME_OF)
def method(request):
    return request.param


one_equation = among(*(own for own in OUTCOME_OF if own != "mlogit"))


def fitted(method, right=RIGHT, data=D, **options):
    classical = {} if "weights" in options else {"vcov": "classical"}
    return fit_of(method, right, data, **classical | options)


def category(method):
    return 1 if method in CATEGORICAL else None


def with_offset(method, right, offset):
    return right if method == "mlogit" else f"{right} + offset({offset})"


def row_logliks(method, fit, offset=0.0):
    y, X, _ = fit.design()
    return lambda params: logliks(method, y.iloc[:, 0], X, params, offset)


def test_the_maximum_and_its_covariances(method):
    fit = fitted(method, with_offset(method, "x * g", "w"), weights="wt", vcov="classical")
    by_row = row_logliks(method, fit, D.w.to_numpy())
    scores, bread = sandwich_parts(by_row, fit.params, D.wt.to_numpy())
    n, k = scores.shape
    close(scores.sum(axis=0), 0, atol=1e-6)
    close(fit.loglik, D.wt @ by_row(fit.params))
    close(fit.vcov, bread, 1e-4, 1e-5)
    close(fit.with_vcov("HC1").vcov, n / (n - k) * bread @ scores.T @ scores @ bread, 1e-4, 1e-5)
    sums = np.array([scores[D.id == own].sum(axis=0) for own in range(30)])
    close(fit.with_vcov("cluster(id)").vcov, 30 / 29 * (n - 1) / (n - k) * bread @ sums.T @ sums @ bread, 1e-4, 1e-5)


@among("logit", "probit", "poisson", "ologit", "oprobit", "mlogit")
def test_cr3_is_one_newton_step_without_each_cluster(method):
    fit = fitted(method, "x + d", vcov="CR3(id)")
    by_row, changes = row_logliks(method, fit), []
    for own in range(30):
        scores, bread = sandwich_parts(by_row, fit.params, 1.0 * (D.id != own).to_numpy())
        changes.append(bread @ scores.sum(axis=0))
    close(fit.vcov, np.transpose(changes) @ changes, 1e-4, 1e-5)


def test_the_scale_of_the_weights_does_not_matter(method):
    small, large = (fitted(method, weights=f"wt * {scale}") for scale in ("1e-9", "1e9"))
    close(small.tidy(), large.tidy(), 1e-7)
    assert str(small.plan.model.covariance) == "HC1" and "HC1" in small.notes[0]


def test_units_and_origins_do_not_matter(method):
    plain, moved = fitted(method, "x + w"), fitted(method, "I(5e7 + x) + I(w / 1e40)")
    close(moved.loglik, plain.loglik, 1e-9)
    close(moved.marginal_effects(), plain.marginal_effects(), 1e-5)
    close(moved.test("slopes = 0", "lm").chi2, plain.test("slopes = 0", "lm").chi2, 1e-6)


@one_equation
def test_a_restricted_fit_is_the_substituted_model(method):
    restricted = fitted(method, "x + w + d").restrict("x + w = 1").restrict("d = 0.5")
    direct = fitted(method, "I(x - w) + offset(w + d / 2)")
    others = [name for name in restricted.params.index if name not in ("w", "d")]
    close(restricted.tidy().loc[others], direct.tidy(), 1e-7)
    close([restricted.loglik, restricted.aic], [direct.loglik, direct.aic])
    close(restricted.predict(D), direct.predict(D))
    assert restricted.std_errors["d"] == 0


@one_equation
def test_a_restriction_far_from_the_estimates(method):
    fit = fitted(method, "x + w")
    close(fit.restrict("x = 20").loglik, fitted(method, "w + offset(20 * x)").loglik)
    everything = fit.restrict([f"b{j} = {j / 4}" for j in range(1, len(fit.params) + 1)])
    close(everything.loglik, row_logliks(method, fit)(everything.params).sum())


def test_the_three_tests(method):
    fit, small = fitted(method, "x + w + d"), fitted(method, "x")
    wald, ratio, score = (fit.test("w = 0, d = 0", own) for own in ("wald", "lr", "lm"))
    close(ratio.chi2, 2 * (fit.loglik - small.loglik))
    close(bh.compare(small, fit).tests["(1)", "(2)"].chi2, ratio.chi2)
    null = fit.restrict("w = 0, d = 0").params
    scores, bread = sandwich_parts(row_logliks(method, fit), null)
    close(score.chi2, scores.sum(axis=0) @ bread @ scores.sum(axis=0), 1e-5)
    for test in (wald, ratio, score):
        q = 6 if method == "mlogit" else 2
        assert test.df == (q, np.inf) and test.to_dict()["df"] == [q, None]
        close([test.F, test.pvalue], [test.chi2 / q, stats.chi2.sf(test.chi2, q)])
    step, moves = wald.R @ bread @ scores.sum(axis=0), scores @ bread @ wald.R.T
    close(fit.with_vcov("HC0").test("w = 0, d = 0", "lm").chi2, step @ np.linalg.solve(moves.T @ moves, step), 1e-5)


@one_equation
def test_one_sided_tests_take_the_signed_root(method):
    fit = fitted(method, "x + w")
    for own in ("wald", "lr", "lm"):
        both = fit.test("w = 0", own).pvalue
        close([fit.test(f"H1: w {side} 0", own).pvalue for side in "<>"], [both / 2, 1 - both / 2])


def test_under_a_robust_covariance_there_is_no_likelihood_ratio(method):
    small, large = (fitted(method, right, vcov="cluster(id)") for right in ("x", "x + w + d"))
    with pytest.raises(bh.HypothesisError, match="by lm or wald"):
        large.test("w = 0", "lr")
    close(bh.compare(small, large).tests["(1)", "(2)"].F, large.test("w = 0, d = 0").F)


def design_at(method, d):
    dummies = [d.g == "b", d.g == "c"] if "g" in d else [d.gb, d.gc]
    columns = [d.x, *dummies, *(d.x * own for own in dummies), d.d, np.log(d.p), d.p**2]
    return np.column_stack([np.ones(len(d)), *columns][method in ("ologit", "oprobit") :]).astype(float)


@pytest.mark.parametrize("at", ["average", "means", {"x": 1.5}])
def test_marginal_effects(method, at):
    fit, outcome = fitted(method, weights="wt"), category(method)
    base, weights = D.assign(gb=D.g == "b", gc=D.g == "c")[["x", "gb", "gc", "d", "p"]].astype(float), D.wt
    if at != "average":
        base, weights = base.apply(np.average, weights=D.wt).to_frame().T.assign(**({} if at == "means" else at)), None

    def effects(params):
        def mean(**changes):
            return np.average(means(method, design_at(method, base.assign(**changes)), params), None, weights)

        x, p = ((mean(**{name: base[name] + 1e-4}) - mean(**{name: base[name] - 1e-4})) / 2e-4 for name in "xp")
        levels = [mean(gb=b, gc=1 - b) - mean(gb=0, gc=0) for b in (1, 0)]
        return np.array([x, *levels, mean(d=1) - mean(d=0), p])

    found, gradient = fit.marginal_effects(at, outcome), differenced(effects, fit.params, 1e-4)
    assert list(found.index) == ["x", "g[T.b]", "g[T.c]", "d", "p"] and list(found) == list(fit.tidy())
    close(found.estimate, effects(fit.params.to_numpy()), 1e-6)
    close(found.std_error, np.sqrt(np.diag(gradient @ fit.vcov @ gradient.T)), 1e-5)
    slope = fit.slope("p", at, outcome=outcome)
    deciding = (slope.safeguard or slope).pvalue
    close([slope.estimate, slope.std_error, deciding], found.loc["p", ["estimate", "std_error", "pvalue"]])


@among(*(own for own in OUTCOME_OF if own != TOBIT))  # whose mean here passes through 0
def test_the_elasticity_of_the_mean(method):
    fit = fitted(method)

    def elasticity(params):
        up, down = (means(method, design_at(method, D.assign(p=D.p * np.exp(h))), params) for h in (1e-4, -1e-4))
        return np.log(up / down).mean() / 2e-4

    found = fit.elasticity("p", "average", outcome=category(method))
    gradient = differenced(elasticity, fit.params, 1e-4)
    close([found.estimate, found.std_error], [elasticity(fit.params), np.sqrt(gradient @ fit.vcov @ gradient)], 1e-5)


@one_equation
def test_the_turning_point_is_that_of_the_index(method):
    fit = fitted(method, "x + p + p^2")
    found, expected = fit.turning_point("p"), fit.estimate("-b[p] / (2 * b[p^2])")
    close([found.estimate, found.std_error], [expected.estimate, expected.std_error])


def test_a_large_table_starts_from_some_of_its_rows(method, monkeypatch):
    d = outcomes(n=3000).assign(rare=lambda d: d.index.isin(range(5, 25)))
    expected = [fitted(method, right, d).tidy() for right in ("x + g", "x + rare")]
    monkeypatch.setattr(problem, "_TRIAL_ROWS", 200)
    monkeypatch.setattr(rows, "FEWEST_BLOCK_ROWS", 500)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 1)
    for right, table in zip(("x + g", "x + rare"), expected, strict=True):
        close(fitted(method, right, d).tidy(), table, 1e-6)


def test_an_extreme_row_that_those_miss_does_not_spoil_the_search(monkeypatch):
    d = outcomes(n=3000)
    d.loc[1, "x"] = 9999
    expected = fitted("poisson", "x + w", d).tidy()
    monkeypatch.setattr(problem, "_TRIAL_ROWS", 200)
    close(fitted("poisson", "x + w", d).tidy(), expected, 1e-6)


@among("logit", "probit", "ologit", "oprobit", TOBIT)
def test_an_extreme_row_does_not_pass_for_separation(method):
    d = D.copy()
    d.loc[0, ["x", "b", "o", "t"]] = 1e30, 1, 3, 9
    close(fitted(method, "x + w", d).tidy(), fitted(method, "x + w", d.iloc[1:]).tidy(), 1e-6)


def test_no_other_optimiser_does_better(method):
    fit = fitted(method, "x + w")
    by_row = row_logliks(method, fit)
    with np.errstate(all="ignore"):
        best = optimize.minimize(lambda own: -by_row(own).sum(), fit.params + 0.1, method="SLSQP", tol=1e-10)
    assert -best.fun - 1e-9 <= fit.loglik <= -best.fun + 1e-4


@among("logit", "ologit")
def test_every_output(method, tmp_path):
    fit = fitted(method, f"{RIGHT}\nH0: x = d")
    text, data = str(fit), json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert "z and chi2 tests" in text and "Average marginal effects" in text and "R-squared  0." in text
    close(data["pseudo_rsquared"], fit.pseudo_rsquared)
    effects = data["marginal_effects"] if method == "logit" else data["marginal_effects"]["1"]
    close(effects["x"]["estimate"], fit.slope("x", "average", outcome=category(method)).estimate)
    table = bh.table(bh.fit(f"{OUTCOME_OF[method]} ~ x", D), fit).to_frame()
    assert (
        table.loc["Pseudo R-squared"].tolist() == ["", f"{fit.pseudo_rsquared:.3f}"] and table.loc["R-squared"].iloc[0]
    )
    assert table.loc["Log-likelihood"].tolist() == ["", f"{fit.loglik:.2f}"]  # that of OLS is on another scale
    assert table.loc["H0: x - d = 0"].iloc[1] == f"{fit.tests[0].chi2:.2f}"
    fit.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Λ(" in page and page.count("<img") == 7 and "Not drawn" not in page
    assert str(pickle.loads(pickle.dumps(fit))) == text
    close(fit.vif(), bh.fit(f"w ~ {RIGHT}", D).vif())


def test_every_family_prints_and_travels(method, tmp_path):
    fit = fitted(method, "x + g\nH0: x = 0", vcov="cluster(id)")
    text, data = str(fit), json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert ("Average marginal effects" in text) == ("marginal_effects" in data) == (OUTCOME_OF[method] != "c")
    assert str(pickle.loads(pickle.dumps(fit))) == text and f"{fit.loglik:.2f}" in str(bh.table(fit))
    close(fit.pseudo_rsquared, 1 - fit.loglik / fitted(method, "1").loglik)
    fit.report(tmp_path / "r.html")
    assert "Not drawn" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_predictions_and_their_intervals(method):
    fit, new = fitted(method), D.head(20)
    X, predicted = design_at(method, new), fit.predict(new)
    close(predicted[1] if category(method) else predicted, means(method, X, fit.params))
    found = fit.predict_interval(new, "confidence", outcome=category(method))
    gradient = differenced(lambda own: means(method, X, own), fit.params)
    close(found.prediction, means(method, X, fit.params))
    close(found.std_error, np.sqrt(np.diag(gradient @ fit.vcov @ gradient.T)), 1e-6)
    narrow = fit.predict_interval(new, "confidence", level=0.001, outcome=category(method))
    close(narrow.upper - narrow.lower, 2 * stats.norm.ppf(0.5005) * found.std_error, 1e-5)


@among("logit", "ologit")
@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.rsquared,
        lambda fit: fit.sigma,
        lambda fit: fit.anova(),
        lambda fit: fit.first_stage,
        lambda fit: fit.chow("x > 0"),
        lambda fit: fit.test("x = 0", "wild"),
        lambda fit: fit.predict(D, "mean"),
        lambda fit: fit.predict_interval(D),
        lambda fit: fit.diagnose(lags=2),
        lambda fit: bh.compare(fit, bh.fit("b ~ x", D)),
    ],
)
def test_what_it_lacks_is_refused_by_name(method, ask):
    with pytest.raises(bh.Error, match="logit"):
        ask(fitted(method, "x"))


@pytest.mark.parametrize(
    ("source", "vcov"), [("parquet", "classical"), ("csv", "cluster(id)"), ("dask", "HC3"), ("dask", "cluster(g, id)")]
)
def test_a_stream_gives_the_same_fit(method, vcov, source, tmp_path, monkeypatch):
    d = D.sort_values("o").reset_index(drop=True)  # so that each batch lacks some outcomes
    d = d.assign(
        rare=(d[OUTCOME_OF[method]] <= d[OUTCOME_OF[method]].min()) & (d.index % 9 == 0), w=d.w.mask(d.index % 50 == 1)
    )
    options = {"right": with_offset(method, "x * g + w + rare", "p / 9"), "vcov": vcov, "weights": "wt"}
    monkeypatch.setattr("betahat.files.datafile.BATCH_BYTES", 4000)
    if source == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(d, npartitions=3)
    else:
        d.to_parquet(data := tmp_path / "d.parquet") if source == "parquet" else d.to_csv(data := tmp_path / "d.csv")
    streamed, held = (
        fitted(method, data=data, stream=source != "dask" or None, **options),
        fitted(method, data=d, **options),
    )
    assert streamed.notes == held.notes and streamed.nobs == held.nobs < 294 and "to maximise" in streamed.plan.data
    for ask in (bh.Fit.tidy, bh.Fit.marginal_effects, lambda fit: fit.restrict("x = 1").tidy(), lambda fit: fit.fitted):
        np.testing.assert_allclose(ask(streamed), ask(held), rtol=1e-7)
    assert streamed.test("x = 1", "lm").conclusion == held.test("x = 1", "lm").conclusion


def test_criteria_read_the_weights_as_the_covariance_does(method):
    small, large = (fitted(method, "x", weights=f"wt * {scale}") for scale in (1, 1000))
    close([small.aic, small.bic], [large.aic, large.bic])
    counted = fitted(method, "x + w", weights="d + 1", vcov="classical")
    repeated = fitted(method, "x + w", D.loc[D.index.repeat(D.d + 1)])
    close([counted.aic, *counted.std_errors], [repeated.aic, *repeated.std_errors])
    assert "HC1" not in str(small.with_vcov("classical"))
    with pytest.raises(bh.DataError, match="same vcov"):
        bh.compare(counted, fitted(method, "x", weights="d + 1"))


@among("logit", "ologit")
def test_value_labels_stand_in_the_order_of_their_codes(method, tmp_path):
    labels = {"b": {0: "not working", 1: "in work"}, "o": {0: "low", 1: "mid", 2: "high", 3: "top", 9: "Refused"}}
    D[["b", "o", "x"]].to_stata(tmp_path / "d.dta", value_labels=labels, write_index=False)
    fit = fitted(method, "x", tmp_path / "d.dta")
    close(fit.params, fitted(method, "x").params)
    assert ("in work as 1" if method == "logit" else "low < mid < high < top") in " ".join(bh.table(fit).notes)
    D[["b", "o", "x"]].assign(o=D.o.mask(D.index < 9, 9)).to_stata(tmp_path / "e.dta", value_labels=labels)
    with pytest.raises(bh.DataError, match="Refused, which is no answer"):
        bh.fit("o ~ x", tmp_path / "e.dta", method=method)
    assert bh.fit("number(o) ~ x", tmp_path / "e.dta", method="ologit").nobs == 291
