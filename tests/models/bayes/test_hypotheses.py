import numpy as np
import pytest
from scipy import integrate, special, stats

import betahat as bh
from examples import close, design
from posteriors import METHODS, PRIOR, Dense, bayes, sample

both = pytest.mark.parametrize("method", METHODS)


@both
def test_one_inequality_is_exact_and_is_taken_as_written(method):
    fit, below = bayes(method=method), Dense.of(sample(), method).cdf([0, 1, -2], 1)
    for text in ("x - 2 w < 1", "H0: x <= 1 + 2 w", "H1: 1 > x - 2 w"):
        close(fit.test(text).probability, below, 1e-10)
    close(fit.test("H0: x - 2 w <= 1; H1: x - 2 w > 1").probability, 1 - below, 1e-10)
    assert fit.test("x > 0").simulation_error == 0


def test_an_interval_is_exact_too():
    dense = Dense.of(sample())
    close(bayes().test("0.4 < x < 0.7, 2 x > 0").probability, dense.cdf([0, 1, 0], 0.7) - dense.cdf([0, 1, 0], 0.4))
    assert bayes().test("x > 1, x < 0").probability == 0


@pytest.mark.parametrize("rows", [10, 3000])
def test_a_far_tail_keeps_its_digits(rows):
    ols = bh.fit("y ~ x + w", sample(rows))
    far = ols.params.x + 30 * ols.std_errors.x
    close(bayes(data=sample(rows), prior=None).test(f"x > {far:.17g}").probability, stats.t.sf(30, rows - 3))


@both
@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("x > 0.6, w < -0.2", lambda b: (b[1] > 0.6) & (b[2] < -0.2)),
        ("slopes > 0", lambda b: (b[1] > 0) & (b[2] > 0)),
        ("x > 0.5, w < 0, x + w > 0.4", lambda b: (b[1] > 0.5) & (b[2] < 0) & (b[1] + b[2] > 0.4)),
        ("w / x < -0.3, sigma < 1.2", lambda b: (b[2] / b[1] < -0.3) & (b[3] < 1.2)),
    ],
)
def test_several_inequalities_match_counting(method, text, holds):
    share, found = holds(Dense.of(sample(), method).draws(400_000).T).mean(), bayes(method=method).test(text)
    assert abs(found.probability - share) < 4 * np.hypot(
        found.simulation_error, (share * (1 - share) / 4e5) ** 0.5
    ) + 1e-3 * ("sigma" in text)
    assert 0 < found.simulation_error < 0.002


def test_any_order_of_exchangeable_coefficients_is_as_probable_as_another():
    """Twelve groups with the same data: a chance of 1/12!, which no counting of draws could find."""
    d = {"g": np.repeat(list("abcdefghijkl"), 3), "y": np.tile([-1.0, 0.2, 1.0], 12)}
    found = bayes("y ~ 0 + g", d, None).test("b1..b11 < b2..b12")
    assert abs(found.probability * 479_001_600 - 1) < 4 * found.simulation_error / found.probability < 0.02


@both
@pytest.mark.parametrize(
    ("text", "R", "r"),
    [("w = 0", [[0, 0, 1]], [0]), ("H1: x + 2 w != 1", [[0, 1, 2]], [1]), ("slopes = 0", np.eye(3)[1:], [0, 0])],
)
def test_a_bayes_factor_is_the_savage_dickey_ratio(method, text, R, r):
    close(bayes(method=method).test(text).bayes_factor, Dense.of(sample(), method).savage_dickey(R, r), 1e-7)


@both
def test_other_coefficients_may_be_flat(method):
    d = sample()
    fit = bayes(prior="w ~ normal(0, 0.7), sigma ~ inv_chi(1.5, 6)", method=method)
    dense = Dense(design(d.x, d.w), d.y, [0] * 3, [np.inf, np.inf, 0.7], (1.5, 6), conjugate="conj" in method)
    close(fit.test("w = 0").bayes_factor, dense.savage_dickey([[0, 0, 1]], [0]), 1e-7)
    refused = fit.test("x + w = 0")
    assert "The prior on x is flat" in str(refused) and refused.to_dict()["bayes_factor"] is None
    with pytest.raises(bh.HypothesisError, match=r"prior on x is flat.*Give it a prior"):
        _ = refused.bayes_factor


def test_a_restriction_can_give_a_flat_coefficient_a_prior():
    tied = bayes(prior="w ~ normal(0, 0.7)").restrict("x + w = 0.5")
    right = bayes("y ~ I(w - x) + offset(x/2)", prior="b2 ~ normal(0, 0.7)")
    close(tied.test("x = 0.5").bayes_factor, right.test("b2 = 0").bayes_factor)


def test_a_factor_too_small_for_a_float_is_still_shown():
    found = bayes(data=sample(20_000)).test("x = 0")
    assert found.bayes_factor == 0 and found.log_bayes_factor < -3000 and "e-1" in str(found)


def test_an_equality_is_weighed_against_a_one_sided_alternative():
    fit = bayes()
    found, above = fit.test("H0: x = 0; H1: x > 0"), fit.test("x > 0").probability
    close(
        [found.bayes_factor, found.probability], [fit.test("x = 0").bayes_factor * stats.norm.cdf(1.25) / above, above]
    )


def test_restricting_to_zero_is_leaving_out():
    restricted = bayes().restrict("w = 0")
    smaller = bayes("y ~ x", prior=PRIOR.replace("w ~ normal(0, 0.7), ", ""))
    close(restricted.tidy().iloc[:2], smaller.tidy())
    close(restricted.log_marginal_likelihood, smaller.log_marginal_likelihood)
    assert (restricted.draws(3).w == 0).all() and "fixed" in str(restricted)


@both
def test_the_evidence_for_a_restriction_is_its_bayes_factor(method):
    fit = bayes(method=method)
    ranked = bh.compare({"free": fit, "tied": fit.restrict("x + w = 1")})
    factor = fit.test("x + w = 1").bayes_factor
    close(ranked.table.probability[["tied", "free"]], np.array([factor, 1]) / (1 + factor))
    assert ranked.best == ("tied" if factor > 1 else "free") and "most probable" in str(ranked)


def test_the_evidence_under_an_inequality_is_rescaled_by_its_two_probabilities():
    fit = bayes()
    ratio = fit.test("x > 1").probability / stats.norm.sf(1, 0.5, 0.4)
    close(fit.restrict("x > 1").log_marginal_likelihood, fit.log_marginal_likelihood + np.log(ratio))


def test_comparison_refuses_improper_priors_other_samples_and_other_schools():
    for other, reason in (
        (bayes(prior=". ~ normal(0, 1)"), r"\(2\).*improper prior on sigma would make it arbitrary"),
        (bayes(where="p > 2"), "different samples"),
        (bh.fit("y ~ x", sample()), "different things"),
    ):
        with pytest.raises(bh.DataError, match=reason):
            bh.compare(bayes(), other)


@both
@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("w > 0", lambda b: b[2] > 0),
        (
            "0.3 < x < 0.6, w > -0.2, x + w < 0.6",
            lambda b: (abs(b[1] - 0.45) < 0.15) & (b[2] > -0.2) & (b[1] + b[2] < 0.6),
        ),
        ("x * w > 0", lambda b: b[1] * b[2] > 0),
    ],
)
def test_imposed_inequalities_match_discarding_draws(method, text, holds):
    fit, every = bayes(method=method).restrict(text), Dense.of(sample(), method).draws(600_000)
    kept, draws = every[holds(every.T)], fit.draws(20_000, 1).to_numpy()
    assert holds(draws.T).all() and abs(np.corrcoef(draws[1:, 3], draws[:-1, 3])[0, 1]) < 0.03
    assert min(stats.ks_2samp(draws[:, j], kept[:, j]).pvalue for j in range(3)) > 0.001
    close((fit.params - kept.mean(axis=0)[:3]) / fit.std_errors, 0, 0, 0.03)
    close(fit.sigma, kept[:, 3].mean(), 0.005)
    outcomes = kept[:, :3] @ [1, 2, 1] + kept[:, 3] * np.random.default_rng(1).normal(size=len(kept))
    close(fit.predict_interval({"x": [2], "w": [1]}).iloc[0, 2:], np.quantile(outcomes, [0.025, 0.975]), 0, 0.08)


@pytest.mark.parametrize(("rows", "distance"), [(12, 500), (2000, 40)])
def test_a_region_that_the_data_all_but_exclude_is_still_drawn_from(rows, distance):
    ols, df = bh.fit("y ~ x + w", sample(rows)), rows - 3
    edge = ols.params.x + distance * ols.std_errors.x
    fit = bayes(data=sample(rows), prior=None).restrict(f"x > {edge:.17g}")

    def moment(power):
        def density(t):
            return t**power * np.exp(stats.t.logpdf(distance + t, df) - stats.t.logpdf(distance, df))

        return integrate.quad(density, 0, np.inf)[0]

    close((fit.params.x - edge) / ols.std_errors.x, moment(1) / moment(0), 0.015)


def test_equalities_and_inequalities_combine_in_any_order():
    fit = bayes()
    each = [fit.restrict("x + w = 1, w > 0"), fit.restrict("w > 0").restrict("x + w = 1")]
    close(each[0].tidy(), each[1].tidy())
    close(each[0].params.x + each[0].params.w, 1)
    close(fit.restrict("w > 0").restrict("w = 0").params, fit.restrict("w = 0").params, 0, 0.003)


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda fit: fit.test("x * w = 1"), "not linear"),
        (lambda fit: fit.test("sigma = 1"), "not linear in the coefficients"),
        (lambda fit: fit.test("x = 0, w > 0"), "cannot be weighed together"),
        (lambda fit: fit.test("H0: x = 0; H1: w > 0"), "not an alternative"),
        (lambda fit: fit.test("H0: x = 0; H1: x > 1"), "not an alternative"),
        (lambda fit: fit.test("xx > 0"), "Did you mean x"),
        (lambda fit: fit.test("x - x > 0"), "says nothing"),
        (lambda fit: fit.test("x = 0").probability, "Read its bayes_factor"),
        (lambda fit: fit.test("x > 0").bayes_factor, "Read the probability"),
        (lambda fit: fit.test("x > 0").pvalue, "no meaning for a posterior"),
        (lambda fit: fit.restrict("x = 0").test("x > 0"), "restrictions settle"),
        (lambda fit: fit.restrict("x != 0"), "holds already"),
        (lambda fit: fit.restrict("x > 1, x < 0"), "cannot hold"),
        (lambda fit: fit.restrict("x > 1").restrict("x = 0"), "cannot hold"),
        (lambda fit: fit.restrict("x > 0, w > 0, x + w < 0"), "Too few draws"),
    ],
)
def test_what_cannot_be_weighed_gets_its_cause_and_cure(ask, reason):
    with pytest.raises(bh.HypothesisError, match=reason):
        ask(bayes())


def test_a_rare_inequality_is_weighed_within_another():
    fit = bayes()
    right = fit.test("x > 0.7, w > 1").probability / fit.test("x > 0.7").probability
    close(fit.restrict("x > 0.7").test("w > 1").probability, right)
    assert 0 < right < 1e-5 and fit.test("x * w > 50").simulation_error == 1e-5


def test_an_inequality_finds_a_narrow_second_mode():
    """The figure is from integrating over the mean on a fine grid, with σ integrated out."""
    y = np.random.default_rng(0).normal(size=10**6)
    fit = bayes("y ~ 1", {"y": (y - y.mean()) / y.std()}, "b1 ~ normal(10, 0.004692287903283357)")
    b = np.linspace(0, 10, 400_001)
    logs = -(10**6) / 2 * np.log1p(b**2) + stats.norm.logpdf(b, 10, 0.004692287903283357)
    right = special.logsumexp(logs[b > 3]) - special.logsumexp(logs)
    close(np.log(fit.test("b1 > 0.584275").probability), right, 1e-5)


def test_the_vague_gamma_prior_has_evidence_under_an_inequality():
    fit = bayes(prior=". ~ normal(0, 1), sigma ~ inv_chi(1, 0.002)")
    ratio = fit.test("x * w > 0").probability / 0.5
    close(fit.restrict("x * w > 0").log_marginal_likelihood, fit.log_marginal_likelihood + np.log(ratio), 0, 0.05)


@pytest.mark.parametrize("text", ["x * w > 0", "x > 0.6, w < -0.2"])
def test_a_simulated_probability_follows_seed_and_draws(text):
    usual, reseeded, fewer = (bayes().test(text, **own) for own in ({}, {"seed": 1}, {"draws": 1000}))
    assert 0 < abs(usual.probability - reseeded.probability) < 6 * usual.simulation_error
    close(fewer.simulation_error, 10 * usual.simulation_error, 0.3)


def test_extreme_numbers_are_weighed_or_refused():
    fit = bayes()
    close([fit.test(f"{size} x > 0").probability for size in (1e-308, 1e200)], fit.test("x > 0").probability)
    assert fit.test("x < 1e100").probability == pytest.approx(1) and fit.estimate("1e308").estimate == 1e308
    for text in ("x > 1e100", "1e-300 x > 1e300"):
        with pytest.raises(bh.HypothesisError, match="too far"):
            fit.test(text)
