import numpy as np
import pytest

import betahat as bh
from examples import close
from posteriors import Dense, bayes, sample

D = sample(60).assign(q=lambda d: 9 + 4 * d.p - 0.6 * d.p**2 + d.y / 2)


def agrees(estimate, values):
    """With draws of another seed, to within the simulation error that it states."""
    assert abs(estimate.median - np.median(values)) < 6 * estimate.simulation_error
    close(estimate.conf_int(0.8), np.quantile(values, [0.1, 0.9]), 0, 0.03 * np.ptp(np.quantile(values, [0.1, 0.9])))


def test_a_linear_function_is_exact():
    found, dense = bayes().estimate("2 x - w + 3"), Dense.of(sample())
    row = np.array([0, 2, -1])
    close([found.estimate, found.std_error**2], [row @ dense.mean + 3, row @ dense.vcov @ row])
    close([found.median, *found.conf_int()], [dense.quantile(row, p) + 3 for p in (0.5, 0.025, 0.975)])
    assert (found.draws, found.simulation_error) == (0, 0) and "Exact" in str(found)


def test_a_product_has_the_mean_that_the_covariance_implies():
    fit = bayes()
    found = fit.estimate("x * w")
    assert abs(found.estimate - fit.params.x * fit.params.w - fit.vcov.x.w) < 4 * found.simulation_error
    close(found.simulation_error, found.std_error / 100_000**0.5)
    assert "simulation error" in str(found)


@pytest.mark.parametrize(
    ("text", "prior", "moments"),
    [
        ("x / w", "slopes ~ normal(0, 1)", 0),
        ("b[x]^-1", "slopes ~ normal(0, 1)", 0),
        ("tan(b[x])", "slopes ~ normal(0, 1)", 0),
        ("exp(b[x])", "slopes ~ normal(0, 1)", 2),
        ("exp(b[x]^2)", "slopes ~ normal(0, 1)", 0),
        ("exp(b[x])", None, 0),
        ("2^b[x]", None, 0),
        ("exp(sigma)", "slopes ~ normal(0, 1)", 0),
        ("x * w / 2", None, 2),
        ("b[x]^3", None, 1),
        ("b[x]^5", None, 0),
        ("sigma^2", None, 2),
        ("sigma^4", None, 1),
        ("log(sigma)", None, 2),
        ("1 / sigma^2", None, 2),
        ("x / sigma", None, 2),
        ("sigma^-2", None, 2),
        ("1 / (1 + exp(-b[x]))", None, 2),
        ("1 / (1 - exp(b[x]))", "slopes ~ normal(0, 1)", 0),
        ("exp(20 * b[x])", "slopes ~ normal(0, 1)", 0),  # which has them, but draws cannot find them
        ("exp(700 * b[x])", "slopes ~ normal(0, 0.3)", 0),
        ("atan(x / w)", None, 2),
        ("sum(abs(b2..b3))", None, 2),
    ],
)
def test_only_the_moments_that_exist_are_given(text, prior, moments):
    found = bayes(data=sample(8), prior=prior).estimate(text)  # 5 degrees of freedom under the flat prior
    assert [np.isfinite(found.mean), np.isfinite(found.std_error)] == [moments >= 1, moments >= 2]
    assert ("median" in str(found)) == (moments == 0) and np.isfinite(found.estimate)


def test_a_medians_stated_error_is_its_real_one():
    fit = bayes()
    medians = [(draws.w / draws.x).median() for draws in (fit.draws(100_000, seed) for seed in range(1, 41))]
    close(fit.estimate("w / x").simulation_error, np.std(medians), 0.35)


def test_draws_where_a_function_is_undefined_are_counted():
    assert "undefined in" in str(bayes().estimate("log(b[x] - 0.4)"))


@pytest.mark.parametrize(
    ("left", "at", "formula"),
    [
        ("q", {"p": 2}, lambda slope, level, p: p * slope / level),
        ("sqrt(q)", {"p": 2}, lambda slope, level, p: 2 * p * slope / level),
        ("log(q + 1)", {"p": 2}, lambda slope, level, p: p * slope / -np.expm1(-level)),
        ("q", "average", lambda slope, level, p: p * slope / level),
        ("sqrt(q)", "average", lambda slope, level, p: 2 * p * slope / level),
    ],
)
def test_an_elasticity_comes_from_the_draws(left, at, formula):
    fit, p = bayes(f"{left} ~ p + p^2", D, None, weights="wt"), D.p.to_numpy() if at == "average" else np.array([2])
    a, b, c, _ = fit.draws(100_000, 5).to_numpy().T[:, :, None]
    values = np.average(formula(b + 2 * c * p, a + b * p + c * p**2, p), axis=1, weights=D.wt[: len(p)])
    agrees(found := fit.elasticity("p", at), values)
    assert np.isnan(found.std_error)
    close(fit.elasticities(at).loc["p", ["estimate", "lower", "upper"]], [found.estimate, *found.conf_int()])


def test_the_elasticity_of_a_log_model_is_exact():
    fit = bayes("log(q) ~ log(p)", D, None)
    close(fit.elasticities().iloc[0], fit.tidy().iloc[1])
    assert fit.elasticity("p").draws == 0


def test_an_elasticity_allows_for_the_level_that_effects_absorb():
    d = sample(12).assign(y=lambda d: d.y + 3 * d.p - 9)
    absorbed, dummies = (bayes(f"y ~ p {rest}", d, None).elasticity("p") for rest in ("| g", "+ g"))
    close(absorbed.conf_int(), dummies.conf_int(), 0.02)


@pytest.mark.parametrize(
    ("right", "turn"), [("p + p^2", lambda b: -b[1] / (2 * b[2])), ("p + log(p)", lambda b: -b[2] / b[1])]
)
def test_a_turning_point_comes_from_the_draws(right, turn):
    fit = bayes(f"q ~ {right}", D, None)
    values = turn(fit.draws(100_000, 5).to_numpy().T)
    agrees(fit.turning_point("p"), values)
    close(fit.test("turning_point(p) > 3.3").probability, np.mean(values > 3.3), 0, 0.01)


def test_a_percent_effect_has_a_mean_only_under_normal_tails():
    firm, flat = (bayes("log(q) ~ g", D, prior) for prior in ("g ~ normal(0, 1)", None))
    agrees(found := firm.percent_effect("g[b]"), 100 * np.expm1(firm.draws(100_000, 5).iloc[:, 1]))
    assert np.isfinite(found.mean) and np.isnan(flat.percent_effect("g[b]").mean)


def test_marginal_effects_are_linear_and_so_exact():
    fit = bayes("q ~ p*g + offset(I(g == 'b'))", D, "slopes ~ normal(0, 2)")
    for name in ("p", "g[T.b]"):
        found = fit.estimate(f"effect({name})")
        close(fit.marginal_effects().loc[name], found.figures())
        assert found.draws == 0


def test_it_has_no_p_value():
    with pytest.raises(bh.Error, match="no meaning for a posterior"):
        _ = bayes().estimate("x").pvalue


def test_koops_precision_has_the_moments_of_a_gamma():
    found, rss = bayes(prior=None).estimate("1 / sigma^2"), bh.fit("y ~ x + w", sample()).rss
    close([found.mean, found.std_error], [22 / rss, 44**0.5 / rss], 0.01)


def test_restrictions_can_give_moments_back():
    assert np.isfinite(bayes().restrict("x = 0.5").estimate("w / x").std_error)
    bounded = bayes("y ~ x", sample(3), None).restrict("0 < x < 1")
    assert 0 < bounded.std_errors["x"] < 0.5 and np.isnan(bounded.std_errors["Intercept"])
    assert bounded.params.notna().all() and (bounded.tidy().simulation_error > 0).all()
