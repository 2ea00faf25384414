import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import betahat as bh
from examples import close, design
from posteriors import HOUSES, KOOP, METHODS, PRIOR, Dense, bayes, sample


def same(fit, other, rtol=1e-9):
    close(fit.tidy(), other.tidy(), rtol)
    close(fit.estimate("sigma").conf_int(), other.estimate("sigma").conf_int(), rtol)


@pytest.mark.parametrize("df", [1, 2, 3, 30, 100_000])
def test_a_flat_prior_gives_least_squares_intervals(df):
    d = sample(df + 3)
    fit, ols = bayes(data=d, prior=None), bh.fit("y ~ x + w", d)
    close(fit.conf_int(0.99), ols.conf_int(0.99), 1e-9)  # an older SciPy's t quantiles have no more digits
    close(fit.test("x > 0.8").probability, 1 - ols.test("H1: x > 0.8").pvalue, 1e-10)
    close(fit.estimate("sigma").conf_int(), np.sqrt(ols.rss / stats.chi2.ppf([0.975, 0.025], df)), 1e-9)
    close(fit.predict_interval(d[:3])[["lower", "upper"]], ols.predict_interval(d[:3])[["lower", "upper"]], 1e-9)
    if df > 2:
        close(fit.vcov, ols.vcov * df / (df - 2), 1e-10)


def test_a_flat_prior_keeps_the_digits_of_a_refined_fit():
    x = np.arange(21.0)
    d = {"x": x, "y": sum(x**j for j in range(6)) + 1e6 * np.cos(x * 2.5)}
    spec = "y ~ x + x^2 + x^3 + x^4 + x^5"
    close(bayes(spec, d, None).params, bh.fit(spec, d).params, 1e-13)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", METHODS)
def test_it_matches_dense_algebra(method, seed):
    """With some priors flat, any weights, and from fewer rows than columns to many."""
    rng = np.random.default_rng(seed)
    n, k = (2, 9, 60)[seed % 3], 4
    X, weights = rng.normal(size=(n, k)) + rng.normal(size=(n, 1)), rng.uniform(0.5, 2, n)
    y, means = X @ rng.normal(size=k) + rng.normal(size=n), rng.normal(size=k)
    sds = np.where(np.arange(k) < seed % 2, np.inf, 10 ** rng.uniform(-1.5, 1, k))
    prior = [
        f"b{j + 1} ~ normal({m:.17g}, {s:.17g})" for j, (m, s) in enumerate(zip(means, sds, strict=True)) if s < 99
    ]
    d = pd.DataFrame(X, columns=list("pqrs")).assign(y=y, wt=weights)
    fit = bayes("y ~ 0 + p + q + r + s", d, [*prior, "sigma ~ inv_chi(0.8, 5)"], method, weights="wt")
    dense = Dense(X, y, means, sds, (0.8, 5), conjugate="conj" in method, weights=weights, reach=(-4, 10))
    close(fit.params, dense.mean)
    close(fit.vcov, dense.vcov, 1e-7)
    close(fit.conf_int(0.9).iloc[1], [dense.quantile([0, 1, 0, 0], p) for p in (0.05, 0.95)])
    close(fit.sigma, dense.weights @ dense.sigmas)
    close(fit.estimate("sigma").std_error ** 2, dense.weights @ (dense.sigmas - fit.sigma) ** 2, 1e-7)
    if not seed % 2:
        close(fit.log_marginal_likelihood, dense.evidence, 1e-10)


def test_the_conjugate_evidence_is_a_multivariate_t():
    d = sample()
    X, scales = design(d.x, d.w), np.array([2, 0.4, 0.7]) ** 2 * 4 / 6
    marginal = stats.multivariate_t(X @ [1, 0.5, 0], 1.5**2 * np.eye(25) + X * scales @ X.T, 6)
    close(bayes(method="bayes(conjugate)").log_marginal_likelihood, marginal.logpdf(d.y), 1e-12)


def test_both_modes_are_found_when_prior_and_data_conflict():
    """The data's mode has σ near 1, and the prior's has it near 50."""
    y = stats.norm.ppf((np.arange(30) + 0.5) / 30)
    fit, dense = bayes("y ~ 1", {"y": y}, "b1 ~ normal(50, 3.3)"), Dense(np.ones((30, 1)), y, [50], [3.3])
    assert 0.1 < dense.cdf([1], 20) < 0.9
    close([fit.params.iloc[0], fit.std_errors.iloc[0] ** 2], [dense.mean[0], dense.vcov[0, 0]])
    close(fit.conf_int().iloc[0], [dense.quantile([1], p) for p in (0.025, 0.975)])
    close((fit.draws(100_000).Intercept < 20).mean(), dense.cdf([1], 20), atol=0.006)


def test_very_vague_and_very_tight_priors_together():
    d = sample()
    fit = bayes(prior="Intercept ~ normal(5, 1e30), w ~ normal(2, 1e-14), x ~ normal(0, 1e12)")
    pinned = bayes("y ~ x + offset(2*w)", d, None)
    close(fit.tidy().iloc[:2], pinned.tidy(), 1e-10)
    close(fit.std_errors["w"], 1e-14)


def test_a_known_sigma_gives_the_normal_posterior():
    d = sample()
    X, precision = design(d.x, d.w), np.diag([1 / 4, 1 / 0.16, 1 / 0.49])
    fit = bayes(prior=PRIOR.replace("1.5, 6", "1.5, 1e12"))
    close(fit.vcov, np.linalg.inv(X.T @ X / 2.25 + precision))
    marginal = stats.multivariate_normal(X @ [1, 0.5, 0], 2.25 * np.eye(25) + X @ np.linalg.inv(precision) @ X.T)
    close(fit.log_marginal_likelihood, marginal.logpdf(d.y))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("of_y", "of_x"), [(1e9, 1e-8), (1e-12, 1e7)])
def test_results_follow_a_change_of_units_when_the_prior_does(method, of_y, of_x):
    d = sample()
    prior = (
        f"Intercept ~ normal({of_y}, 2*{of_y}), x ~ normal(0.5*{of_y}/{of_x}, 0.4*{of_y}/{of_x}), "
        f"w ~ normal(0, 0.7*{of_y}), sigma ~ inv_chi(1.5*{of_y}, 6)"
    )
    plain, moved = bayes(method=method), bayes(data=d.assign(y=d.y * of_y, x=d.x * of_x), prior=prior, method=method)
    scales = np.array([of_y, of_y / of_x, of_y])
    close(moved.tidy().iloc[:, :4], plain.tidy().iloc[:, :4] * scales[:, None], 1e-11)
    close(moved.log_marginal_likelihood, plain.log_marginal_likelihood - 25 * np.log(of_y), 1e-12)
    close(moved.test("x = w = 0").bayes_factor, plain.test("x = w = 0").bayes_factor, 1e-10)
    close(moved.test("x > 0, w < 0").probability, plain.test("x > 0, w < 0").probability)
    close(moved.restrict("w > 0").params, plain.restrict("w > 0").params * scales, 0.02)


@pytest.mark.parametrize("method", METHODS)
def test_absorbed_effects_are_dummies_with_flat_priors(method):
    d, prior = sample(40).assign(h=np.arange(40) % 4), "x ~ normal(0, 0.3), sigma ~ inv_chi(2, 4)"
    absorbed, dummies = (
        bayes(f"y ~ x + w {rest}", d, prior, method, weights="wt") for rest in ("| g + h", "+ g + C(h)")
    )
    close(absorbed.tidy(), dummies.tidy().loc[["x", "w"]])
    close(absorbed.predict_interval(d[:5]), dummies.predict_interval(d[:5]))
    close(absorbed.predict_interval(d[:5], "confidence"), dummies.predict_interval(d[:5], "confidence"))
    close(absorbed.residuals, dummies.residuals)
    close(absorbed.test("x = 0").bayes_factor, dummies.test("x = 0").bayes_factor)
    with pytest.raises(bh.DataError, match="the fixed effects"):
        _ = absorbed.log_marginal_likelihood


def test_effects_alone_leave_sigma():
    fit, ols = bayes("y ~ 1 | g", prior=None), bh.fit("y ~ 1 | g", sample())
    close(fit.estimate("sigma").median, np.sqrt(ols.rss / stats.chi2.median(22)))
    assert list(fit.draws(2)) == ["sigma"] and "sigma" in str(fit)


def test_a_stream_and_dask_give_the_same_posterior(tmp_path):
    d = sample(300)
    d.to_parquet(tmp_path / "d.parquet", row_group_size=64)
    options = {"weights": "wt", "where": "p > 1.5"}
    right = bayes(data=d[d.p > 1.5], weights="wt")
    for fit in (
        bayes(data=tmp_path / "d.parquet", stream=True, **options),
        bayes(data=dd.from_pandas(d, 3), **options),
    ):
        same(fit, right)
        close(fit.log_marginal_likelihood, right.log_marginal_likelihood)
        assert fit.plan.passes == 1 and fit.nobs == right.nobs
        close(fit.elasticity("x", "average").estimate, right.elasticity("x", "average").estimate, 0.05)


@pytest.mark.parametrize("sd", [1.0, 1e9])
def test_collinear_columns_share_what_the_data_say_of_their_sum(sd):
    d = sample().assign(twin=lambda d: d.x / 3)
    fit = bayes("y ~ x + twin", d, f"x ~ normal(0, {sd}), twin ~ normal(0, {3 * sd})")
    single = bayes("y ~ x", d, f"x ~ normal(0, {sd} * sqrt(2))")
    total = fit.estimate("x + twin/3")
    close([total.estimate, total.std_error], single.tidy().loc["x"].iloc[:2], 1e-5)
    close(fit.estimate("x - twin/3").std_error, sd * 2**0.5)
    assert "the data do not determine x and twin" in fit.notes[0]
    close(fit.test("x + twin/3 > 0.5").probability, single.test("x > 0.5").probability, 1e-5)


def test_a_column_that_the_data_lack_keeps_its_prior():
    fit = bayes("y ~ x + I(g == 'a') + I(0*x) | g", prior="b2..b3 ~ normal(3, 2)")
    close(fit.tidy().iloc[1:, :2], [[3, 2], [3, 2]])


def test_koops_house_prices():
    """As R's integrate gives them, and MCMCpack to within its simulation error."""
    fit = bayes(HOUSES, "houses", KOOP)
    close(fit.params, [-4094.5257704, 5.44716305112, 3221.73264408, 16121.4646618, 7692.6790373])
    close([fit.log_marginal_likelihood, fit.test("bedrooms = 0").bayes_factor], [-6147.26920986, 0.177806041059])


@pytest.mark.parametrize(
    ("spec", "rows", "options", "reason"),
    [
        ("y ~ x + I(2*x)", 25, {}, r"improper: the prior on I\(2 \* x\) is flat.*collinear with x\. Give it a prior"),
        ("y ~ x + I(g == 'a') | g", 25, {}, "improper.*the fixed effects absorb it"),
        ("y ~ w + x + I(2*x)", 25, {"prior": "w ~ normal(0, 1)"}, "improper.*collinear with x"),
        ("y ~ x + w + p", 3, {}, "improper: 3 rows cannot determine 4 coefficients"),
        ("y ~ x + w", 3, {}, "improper: the regressors can fit the outcome exactly.*inv_chi"),
        ("y ~ x + w + p", 3, {"prior": "slopes ~ normal(0, 1)"}, "nothing keeps sigma from 0"),
        ("y ~ x + w", 3, {"prior": "sigma ~ inv_chi(1, 0.002)"}, "all but improper"),
        ("y ~ x", 25, {"vcov": "HC1"}, "cannot take the covariance HC1. Leave out vcov"),
        ("y ~ x", 25, {"vcov": "cluster(g)"}, "cannot take the covariance"),
        ("y ~ [x ~ w]", 25, {}, "no model for instruments. Remove the brackets"),
        ("y ~ x", 25, {"method": "bayes(1000)"}, "no chain to set"),
        ("y ~ x", 25, {"method": None, "prior": "x ~ normal(0, 1)"}, "OLS takes no prior.*set method to bayes"),
        ("y ~ x\nH0: x = 0", 25, {"test_method": "lr"}, "one way only"),
        ("equation a: y ~ x\nequation b: p ~ x", 25, {}, "fits one equation"),
    ],
)
def test_what_cannot_be_fitted_gets_its_cause_and_cure(spec, rows, options, reason):
    with pytest.raises(bh.Error, match=reason):
        bh.fit(spec, sample(rows), **{"method": "bayes", **options})


@pytest.mark.parametrize(
    "ask",
    [lambda f: f.pvalues, lambda f: f.tstats, lambda f: f.F_pvalue, lambda f: f.with_vcov("HC1"), lambda f: f.aic],
)
def test_a_posterior_refuses_what_it_lacks(ask):
    with pytest.raises(bh.Error, match=r"posterior|Bayes"):
        ask(bayes())


@pytest.mark.parametrize("ask", [lambda f: f.draws(5), lambda f: f.test("x = 0").bayes_factor])
def test_least_squares_names_the_method_that_has_a_posterior(ask):
    with pytest.raises(bh.Error, match='method="bayes"'):
        ask(bh.fit("y ~ x", sample()))


def test_a_restricted_fit_pickles():
    fit = bayes().restrict("x * w < 0, x > 0.5")
    shown = str(fit), str(fit.diagnose()), fit.elasticities()
    assert str(pickle.loads(pickle.dumps(fit))) == shown[0]
    assert pickle.loads(pickle.dumps(fit)).draws(9).equals(fit.draws(9))
