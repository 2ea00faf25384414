import json
import pickle

import numpy as np
import pytest
from scipy import stats

import betahat as bh
from betahat.models.likelihood import problem
from examples import close, design, differenced
from likelihoods import sandwich_parts, selected, selection_logliks

D = selected()
SEEN, X, W = (D.s == 1).to_numpy(), design(D.x), design(D.z, D.x)
either = pytest.mark.parametrize("method", ["heckman", "heckman(twostep)"])


def fitted(method="heckman", formula="y ~ x", data=D, selection="s ~ z + x", **options):
    return bh.fit(formula, data, method=method, selection=selection, **options)


def logliks(params):
    return selection_logliks(D.y.to_numpy(), X, W, params)


def test_the_maximum_and_its_covariances():
    fit = fitted(weights="wt", vcov="classical")
    scores, bread = sandwich_parts(logliks, fit.params.to_numpy(), D.wt.to_numpy())
    assert list(fit.params.index[2:]) == ["selection[Intercept]", "selection[z]", "selection[x]", "sigma", "rho"]
    close(scores.sum(axis=0), 0, atol=1e-5)
    close([fit.loglik, fit.nobs], [D.wt @ logliks(fit.params.to_numpy()), 600])
    close(fit.vcov, bread, 1e-4, 1e-8)
    close(fit.with_vcov("HC0").vcov, bread @ scores.T @ scores @ bread, 1e-4, 1e-8)


def test_with_no_correlation_it_is_a_probit_and_least_squares():
    fit, probit, ols = fitted(), bh.fit("s ~ z + x", D, method="probit"), bh.fit("y ~ x", D)
    close(fit.restrict("rho = 0").params[:5], [*ols.params, *probit.params])
    close(fit.test("rho = 0", "lr").chi2, 2 * (fit.loglik - probit.loglik - ols.loglik))
    larger = fitted(formula="y ~ x + g", selection="s ~ z + x + g")
    close(bh.compare(fit, larger).tests["(1)", "(2)"].chi2, larger.test("g = 0, selection[g] = 0", "lr").chi2)


def test_two_steps_by_the_textbook():
    fit, probit = fitted("heckman(twostep)"), bh.fit("s ~ z + x", D, method="probit")
    z = (W @ probit.params.to_numpy())[SEEN]
    mills = stats.norm.pdf(z) / stats.norm.cdf(z)
    columns, delta = np.column_stack([X[SEEN], mills]), mills * (mills + z)
    second, (rss,), *_ = np.linalg.lstsq(columns, D.y[SEEN], rcond=None)
    variance = rss / SEEN.sum() + second[2] ** 2 * delta.mean()
    coupling, inverse = (columns.T * delta) @ W[SEEN], np.linalg.inv(columns.T @ columns)
    meat = (columns.T * (variance - second[2] ** 2 * delta)) @ columns
    meat += second[2] ** 2 * coupling @ probit.vcov.to_numpy() @ coupling.T
    own = ["Intercept", "x", "lambda"]
    close([*fit.params[own], fit.sigma], [*second, np.sqrt(variance)])
    close(fit.vcov.loc[own, own], inverse @ meat @ inverse)
    close(fit.tidy()[2:5], probit.tidy())


def test_two_steps_robust_errors_are_those_of_the_stacked_moments():
    d = selected(n=40_000)
    fit, x, w = fitted("heckman(twostep)", data=d, vcov="HC0"), design(d.x), design(d.z, d.x)

    def moments(params):
        z, sign = w @ params[2:5], 2 * d.s.to_numpy() - 1
        mills = stats.norm.pdf(z) / stats.norm.cdf(sign * z)
        errors = (d.y - x @ params[:2] - params[5] * mills).fillna(0).to_numpy()
        return np.vstack([x.T * errors, w.T * sign * mills, mills * errors])

    bread, scores = (
        np.linalg.inv(differenced(lambda own: moments(own).sum(axis=1), fit.params)),
        moments(fit.params.values),
    )
    close(fit.std_errors, np.linalg.norm(bread @ scores, axis=1), 0.01)


@either
def test_rows_that_are_not_selected_need_nothing_of_the_outcomes_equation(method):
    plain = fitted(method, "y ~ x + v + g")
    d = D.assign(v=D.v.where(SEEN), g=D.g.where(SEEN), y=D.y.fillna(-99), s=np.where(SEEN, "yes", "no"))
    fit = fitted(method, "y ~ x + v + g", d)
    close(fit.tidy(), plain.tidy())
    close(fit.marginal_effects(), plain.marginal_effects(), 1e-7)
    close(fitted(method, "y ~ x + v + g", selection="!missing(y) ~ z + x").tidy(), plain.tidy())


@either
def test_a_selected_row_without_its_outcome_is_dropped_and_counted(method):
    lost = SEEN & (D.index < 20)
    fit = fitted(method, data=D.assign(y=D.y.mask(lost)))
    close(fit.tidy(), fitted(method, data=D[~lost]).tidy())
    assert fit.notes == [f"Dropped {lost.sum()} rows because y is missing."]


@either
def test_it_predicts_the_population(method):
    fit = fitted(method, "log(e) ~ x + x^2", D.assign(e=np.exp(D.y), x=D.x + 9))
    b = fit.params.to_numpy()
    close(fit.predict({"x": [2]}), b[:3] @ [1, 2, 4])
    close(fit.predict({"x": [2]}, "mean"), np.exp(b[:3] @ [1, 2, 4] + fit.sigma**2 / 2))
    close(fit.marginal_effects().estimate["x"], b[1] + 2 * b[2] * (D.x + 9).mean())
    close(fit.elasticity("x", "average").estimate, ((b[1] + 2 * b[2] * (D.x + 9)) * (D.x + 9)).mean())
    assert fit.test("x^2 = 0").df[0] == 1 and fit.residuals.isna().tolist() == (~SEEN).tolist()


@either
def test_units_offsets_and_collinearity(method):
    plain = fitted(method)
    fit = fitted(
        method, "I(1e9 * (y + v)) ~ I(x + 5e7) + I(2 * x) + offset(1e9 * v)", selection="s ~ I(z / 1e20) + x + I(-x)"
    )
    close(fit.tstats.dropna().iloc[1:], plain.tstats.iloc[1:], 1e-5)
    assert "In the selection equation: Dropped I(-x)" in fit.notes[1]


@either
@pytest.mark.parametrize("source", ["parquet", "dask"])
def test_a_stream_gives_the_same_fit(method, source, tmp_path, monkeypatch):
    d = D.assign(g=D.g.where(SEEN), s=np.where(SEEN, "yes", "no")).sort_values("s").reset_index(drop=True)
    monkeypatch.setattr("betahat.files.datafile.BATCH_BYTES", 4000)
    d.to_parquet(data := tmp_path / "d.parquet")
    data = pytest.importorskip("dask.dataframe").from_pandas(d, npartitions=3) if source == "dask" else data
    streamed = fitted(method, "y ~ x + g", data, vcov="cluster(id)", stream=source != "dask" or None)
    close(streamed.tidy(), fitted(method, "y ~ x + g", d, vcov="cluster(id)").tidy(), 1e-7)


@either
def test_every_output(method, tmp_path):
    fit = bh.fit(f"y ~ x\nmethod: {method}\nselection: s ~ z + x\nH0: selection[x] = x", D)
    assert f"of which {SEEN.sum()} are selected" in str(fit) == str(pickle.loads(pickle.dumps(fit)))
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["selected"] == SEEN.sum()
    assert bh.table(fit).to_frame().loc["Selected"].tolist() == [str(SEEN.sum())]
    fit.report(tmp_path / "r.html")
    assert "Not drawn" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_with_no_excluded_variable_it_says_so():
    assert "selection alone" in fitted(formula="y ~ x + z").notes[0] and not fitted().notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selection": None}, "needs the equation"),
        ({"method": "ols"}, "set method to heckman"),
        ({"method": "heckman(ml)"}, "twostep"),
        ({"selection": "s"}, None),
        ({"selection": "s ~ 1"}, "cannot be told from the regressors"),
        ({"selection": "y ~ z"}, r"!missing\(y\)"),
        ({"selection": "g ~ z"}, "two values"),
        ({"selection": "I(wt / 3) ~ z"}, "has fractions"),
        ({"selection": "s ~ z + I(s * (x > 1))"}, "separation"),
        ({"selection": "s ~ z | g"}, "cannot absorb"),
        ({"where": "s == 1"}, "is 1 in every row"),
        ({"formula": "u ~ x", "selection": "I(u + z > 0) ~ z + x"}, "all the way to rho = 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bh.Error, match=message):
        fitted(**options)


def test_of_two_peaks_it_finds_the_higher():
    """Greene's wage equation, for which the usual search stops at a rho of -0.132."""
    choice = "inlf ~ age + age^2 + faminc + I(kidslt6 + kidsge6 > 0) + educ"
    fit = fitted("heckman", "wage ~ exper + exper^2 + educ + city", "mroz", choice)
    profile = [fit.restrict(f"rho = {rho}").loglik for rho in (-0.9, -0.132, 0.5, 0.98, 0.998)]
    assert max(profile) < fit.loglik and 0.98 < fit.params["rho"] < 0.998
    assert "another peak at rho = -0.132" in fit.notes[0] and f"{fit.loglik - profile[1]:.2f}" in fit.notes[0]
    smaller = fitted("heckman", "wage ~ exper + exper^2 + educ", "mroz", choice)
    close(fit.restrict("city = 0").loglik, smaller.loglik)


@pytest.mark.parametrize("trial_rows", [30, 60, 150])
@pytest.mark.parametrize("extra", ["city", "city + I(hours == 1656)"])
def test_the_rows_that_start_a_large_table_do_not_hide_the_higher_peak(trial_rows, extra, monkeypatch):
    choice = "inlf ~ age + age^2 + faminc + I(kidslt6 + kidsge6 > 0) + educ"
    model = "heckman", f"wage ~ exper + exper^2 + educ + {extra}", "mroz", choice
    expected = fitted(*model)
    monkeypatch.setattr(problem, "_TRIAL_ROWS", trial_rows)
    found = fitted(*model)
    close(found.params, expected.params, 1e-6)
    assert found.notes == expected.notes and found.params["rho"] > 0.98


def test_the_score_test_holds_its_level_where_the_null_has_little_curvature():
    tests = [fitted(data=selected(seed, n=150, rho=0)).test("rho = 0", "lm") for seed in range(100)]
    assert sum(test.rejects for test in tests) <= 9
    far = fitted(data=selected(n=3000, rho=0.9)).test("slopes = 0", "lm")
    assert far.rejects and far.chi2 < 3000


def test_a_coding_that_selects_the_wrong_rows_is_named():
    d = D.assign(s=np.where(SEEN, "employed", "unemployed"))
    with pytest.raises(bh.DataError, match="unemployed as 1"):
        fitted(data=d)
    close(fitted(data=d, selection='C(s, ref="unemployed") ~ z + x').params, fitted().params)


def test_excluded_variables_are_judged_together():
    selection = "inlf ~ educ + exper + age + kidslt6 + nwifeinc"
    fit = bh.fit("lwage ~ educ + exper", bh.datasets.load("mroz"), method="heckman", selection=selection)
    assert fit.test("selection[nwifeinc] = 0").chi2 < 10
    assert fit.test("selection[age] = selection[kidslt6] = selection[nwifeinc] = 0").chi2 > 30
    expected = "Strong: age, kidslt6 and nwifeinc, with a chi2 above 10 times its degrees of freedom."
    assert fit.diagnose()["exclusion"].verdict == expected
