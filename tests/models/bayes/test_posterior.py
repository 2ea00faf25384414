import re

import numpy as np
import pytest
from scipy import stats

import betahat as bh
from examples import close, design
from posteriors import MEANS, METHODS, PRIOR, SDS, Dense, bayes, sample


@pytest.mark.parametrize("method", METHODS)
def test_draws_are_independent_and_follow_the_joint_posterior(method):
    d = sample(8)
    draws, other = bayes(data=d, method=method).draws(100_000, seed=3), Dense.of(d, method).draws(100_000)
    assert list(draws) == ["Intercept", "x", "w", "sigma"] and draws.sigma.nunique() == 100_000
    for function in (lambda b: b[:, 1], lambda b: b[:, 1] - b[:, 2], lambda b: (b[:, 0] - 2) / b[:, 3]):
        assert stats.ks_2samp(function(draws.to_numpy()), function(other)).pvalue > 0.001
    assert abs(draws.sigma.autocorr()) < 0.012 and abs((draws.x**2).autocorr()) < 0.012


def test_the_seed_decides_the_draws():
    fit = bayes()
    assert fit.draws(5).equals(fit.draws(5, seed=0))
    assert not fit.draws(5, seed=1).equals(fit.draws(5)) and not fit.draws(5, None).equals(fit.draws(5, None))


@pytest.mark.parametrize(("n", "seed"), [(0, 0), (2.5, 0), (True, 0), (10**9, 0), (5, -1), (5, "a")])
def test_faulty_counts_and_seeds_are_refused(n, seed):
    with pytest.raises(bh.SpecError, match="whole number"):
        bayes().draws(n, seed)


@pytest.mark.parametrize(("method", "rows"), [("bayes", 2), ("bayes", 12), ("bayes(conjugate)", 2)])
def test_simulation_based_calibration_finds_uniform_ranks(method, rows):
    """Talts and others (2018): a truth drawn from the prior ranks uniformly among its posterior's draws."""
    rng, d, ranks = np.random.default_rng(rows), sample(rows), []
    X = design(d.x, d.w)
    for seed in range(600):
        sigma = 1.5 * np.sqrt(6 / rng.chisquare(6))
        b = rng.normal(MEANS, np.array(SDS) * (sigma / np.sqrt(1.5**2 * 6 / 4) if "conj" in method else 1))
        y = rng.normal(X @ b, sigma)
        drawn = bayes(data={"x": X[:, 1], "w": X[:, 2], "y": y}, method=method).draws(9, seed).to_numpy()
        every = np.vstack([[*b, sigma], drawn])
        # The likelihood is the quantity that would show a posterior which ignored the data.
        every = np.column_stack([every, stats.norm.logpdf(y, every[:, :3] @ X.T, every[:, 3:]).sum(axis=1)])
        ranks.append((every[1:] < every[0]).sum(axis=0))
    assert min(stats.chisquare(np.bincount(own, minlength=10)).pvalue for own in np.transpose(ranks)) > 0.001


def test_calibration_holds_under_inequalities_too():
    rng, d, ranks = np.random.default_rng(0), sample(5), []
    region = bayes().restrict("w > x")._fit.beliefs.region  # compiled once, which spares each fit its summary's draws
    while len(ranks) < 250:
        sigma, b = 1.5 * np.sqrt(6 / rng.chisquare(6)), rng.normal(MEANS, SDS)
        if b[2] > b[1]:
            fit = bayes(data=d.assign(y=rng.normal(design(d.x, d.w) @ b, sigma)), prior=PRIOR)
            drawn = fit._fit.beliefs.with_region(region).posterior
            ranks.append(([*b, sigma] > drawn.parameters(drawn.coordinates(4, rng)).T).sum(axis=0))
    assert min(stats.chisquare(np.bincount(own, minlength=5)).pvalue for own in np.transpose(ranks)) > 0.001


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("kind", "noise"), [("prediction", 1), ("confidence", 0)])
def test_intervals_are_those_of_the_predictive_distribution(method, kind, noise):
    d = sample(10)
    fit, dense = bayes(data=d, method=method, weights="wt"), Dense.of(d, method, weights=d.wt)
    found, row = fit.predict_interval({"x": [2.0], "w": [-1.0], "wt": [4.0]}, kind, 0.9), np.array([1, 2, -1])
    variance = row @ dense.vcov @ row + noise / 4 * dense.weights @ dense.sigmas**2
    ends = [dense.quantile(row, p, noise / 4) for p in (0.05, 0.95)]
    close(found.iloc[0], [row @ dense.mean, variance**0.5, *ends])


@pytest.mark.parametrize("rows", [400, 20_000])
def test_intervals_keep_their_digits_on_many_rows(rows):
    d = sample(rows)
    fit, ols = bayes(data=d, prior=None), bh.fit("y ~ x + w", d)
    for kind in ("prediction", "confidence"):
        found, right = (own.predict_interval(d, kind, 0.999)[["lower", "upper"]] for own in (fit, ols))
        close(found, right, 0, 1e-9)


def test_a_logged_outcome_has_a_median_and_no_mean():
    d = sample(10)
    fit, dense, new = bayes("log(z) ~ x + w", d.assign(z=np.exp(d.y))), Dense.of(d), {"x": [2.0], "w": [-1.0]}
    right = np.exp([dense.quantile([1, 2, -1], p, 1) for p in (0.5, 0.025, 0.975)])
    found = fit.predict_interval(new, back_transform="median")
    close(found.drop(columns="std_error").iloc[0], right)
    close(fit.predict(new, "median"), right[:1])
    assert found.std_error.isna().all()
    for how in ("mean", "smearing"):
        with pytest.raises(bh.SpecError, match="too heavy"):
            fit.predict(new, how)


def test_a_moment_that_does_not_exist_is_not_shown():
    cauchy, two = (bayes(data=sample(rows), prior=None) for rows in (4, 5))
    assert cauchy.params.isna().all() and np.isnan(cauchy.sigma) and " median " in str(cauchy)
    close(cauchy.tidy().estimate, bh.fit("y ~ x + w", sample(4)).params)
    assert two.params.notna().all() and two.std_errors.isna().all() and two.vcov.isna().all(axis=None)
    assert "no standard deviation" in two.to_dict()["notes"][0] and two.to_dict()["std_errors"]["x"] is None


def test_a_normal_prior_gives_its_coefficient_moments_however_few_the_rows():
    d = sample(3)
    fit = bayes("y ~ x", d, "x ~ normal(0, 1)")
    dense = Dense(design(d.x), d.y, [0, 0], [np.inf, 1], reach=(-6, 16))
    close(fit.std_errors["x"] ** 2, dense.vcov[1, 1])
    assert np.isnan(fit.std_errors["Intercept"])


def test_a_variance_that_barely_exists_is_summed_to_the_end():
    d = sample(3)
    fit = bayes(data=d, prior="sigma ~ inv_chi(2, 2.01)")
    X = design(d.x, d.w)
    close(fit.vcov, np.linalg.inv(X.T @ X) * 4 * 2.01 / 0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("restriction", [None, "x + w = 1", "x > 0.7, w > -0.2"])
@pytest.mark.parametrize("prior", ["", "w ~ normal(0, {0})", ". ~ normal(0, {0})"])
def test_a_seed_gives_the_same_draws_whatever_the_units_and_the_order_of_rows(method, restriction, prior):
    def draws(d, unit):
        fit = bayes("y ~ x + w + g", d, [prior.format(unit), f"sigma ~ inv_chi({unit}, 5)"], method)
        scaled = restriction and re.sub(r"([\d.]+)", rf"\1 * {unit}", restriction)
        return (fit.restrict(scaled) if scaled else fit).draws(50) / unit

    d = sample()
    close(draws(d[::-1].assign(y=d.y * 700), 700), draws(d, 1), 0, 1e-6)
