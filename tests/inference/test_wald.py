"""The pinned values are from R: car::linearHypothesis and car::deltaMethod on lm, ivreg and sandwich::vcovHC."""

import numpy as np
import pytest

import betahat as bh
from examples import WAGE_IV, WAGE_OLS, close, panel, workers
from language.reading import refusal


@pytest.fixture(scope="module")
def fit():
    return bh.fit(WAGE_OLS, workers())


@pytest.mark.parametrize(
    ("text", "F", "pvalue", "robust", "iv"),
    [
        ("educ = 0", 57.7346492102, 1.93993241904e-13, 66.1208016127, 3.8143037096),
        ("educ = 0.1", 0.280301294206, 0.596780888349, 0.321016001994, 1.50791438072),
        ("educ + exper = 1", 2062.4024678, 5.8723178814e-165, 1838.35550328, 756.840821616),
        ("educ = exper", 10.9655484607, 0.00100767065848, 10.2951693445, 0.231766265734),
        ("slopes = 0", 26.2861531084, 1.30176666897e-15, 27.2993556022, 8.14070856794),
        ("exper = exper^2 = 0", 9.79009899668, 6.97373927532e-05, 7.59626075062, 9.8193363845),
        (
            "2 educ - 3 exper = 0.1, b1 + 100 exper^2 = -0.5",
            0.140274697381,
            0.869159775011,
            0.109501840946,
            1.00382875914,
        ),
    ],
)
def test_linear_hypotheses(fit, text, F, pvalue, robust, iv):
    test = fit.test(text)
    close([test.F, test.pvalue, test.chi2], [F, pvalue, F * len(test.r)])
    assert test.df == (len(test.r), 424)
    close([fit.with_vcov("HC1").test(text).F, bh.fit(WAGE_IV, workers()).test(text).F], [robust, iv])


@pytest.mark.parametrize(
    ("text", "estimate", "error"),
    [
        ("educ/exper", 2.5859673922, 0.906377315122),
        ("-exper/(2 exper^2)", 25.6206007767, 5.29369863044),
        ("exp(b2)", 1.11347932403, 0.0157518111403),
        ("b[educ]^2", 0.0115540225117, 0.00304119970249),
        ("log(b2) - sqrt(b3)*b1", -2.12392788552, 0.169905903229),
        ("b2^b3", 0.911459320664, 0.0275395269689),
    ],
)
def test_the_delta_method(fit, text, estimate, error):
    found, test = fit.estimate(text), fit.test(f"{text} = 1")
    close([found.estimate, found.std_error], [estimate, error])
    close([test.estimate, test.std_error, test.t], [estimate, error, (estimate - 1) / error])


@pytest.mark.parametrize(
    ("text", "above"),
    [
        ("H0: educ <= 0.09", True),
        ("H1: educ > 0.09", True),
        ("H1: 0.09 < educ", True),
        ("H0: -educ ≥ -0.09", True),
        ("H0: educ = 0.09; H1: -100 educ < -9", True),
        ("H0: 1e200 educ = 9e198; H1: educ > 0.09", True),
        (["H1: educ > 0.09", "H0: educ <= 0.09"], True),
        ("educ >= 0.09", False),
        ("H0: educ = 0.09; H1: educ < 0.09", False),
    ],
)
def test_one_sided(fit, text, above):
    close(fit.test(text).pvalue, 0.108511178376 if above else 1 - 0.108511178376)


@pytest.mark.parametrize("scale", [1e-250, 1e-9, 3.0, 1e250])
def test_the_scale_of_a_restriction_never_matters(fit, scale):
    test, found, error = fit.test(f"{scale} educ = {scale}/10"), fit.estimate(f"{scale} educ"), fit.std_errors.educ
    close([test.F, test.std_error, found.std_error, test.R[0, 1]], [0.280301294206, *[scale * error] * 2, scale])
    close(fit.test(f"exper = 0, exper + {scale} exper^2 * 1e-20 = 0, b4 = 0").F, 9.79009899668)
    close(fit.restrict(f"{scale} educ = {scale}/10").params.educ, 0.1)


def test_equivalent_systems_give_the_same_F_in_any_units():
    data, chance = panel(), np.random.default_rng(0)
    names, units = ["x", "w", "e", "p", "z1"], np.array([1e-12, 1, 1e9, 1e15, 1e-5])
    formula = "y ~ 0 + " + " + ".join(names)
    plain = bh.fit(formula, data, vcov="HC1")
    scaled = bh.fit(formula, data.assign(**dict((data[names] * units).items())), vcov="HC1")
    for _ in range(60):
        q = chance.integers(1, 5)
        R, r = chance.integers(-2, 3, (q, 5)), chance.integers(-3, 4, q)
        if np.linalg.matrix_rank(R) < q:
            continue
        gap = R @ plain.params.to_numpy() - r
        mix = chance.permutation(np.vstack([np.triu(np.ones((q, q))), chance.integers(-2, 3, (2, q))]))
        rows = zip(mix @ R * units / 10, mix @ r / 10, strict=True)
        test = scaled.test([" + ".join(map("{} {}".format, row, names)) + f" = {value}" for row, value in rows])
        assert test.df[0] == q
        close(test.F, gap @ np.linalg.solve(R @ plain.vcov.to_numpy() @ R.T, gap) / q)


def test_the_covariance_must_carry_the_test():
    fit = bh.fit("y ~ x + w + e", panel(), vcov="cluster(g)")
    assert fit.test("x, w").df == (2, 2)
    assert "only 2" in refusal(fit.test, "slopes").message


@pytest.mark.parametrize("intercept", ["1", "0"])
def test_the_overall_f_of_a_wide_model_is_the_ratio_of_mean_squares(intercept):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 150)), rng.normal(size=400)
    columns = {f"x{j}": own for j, own in enumerate(x.T)}
    fit = bh.fit(f"y ~ {intercept} + .", {"y": y, **columns})
    x, around = (np.column_stack([x, np.ones(400)]), y.mean()) if intercept == "1" else (x, 0)
    rss = np.linalg.lstsq(x, y)[1][0]
    close(fit.test("slopes = 0").F, (np.square(y - around).sum() - rss) / 150 / (rss / (400 - x.shape[1])))
    close(fit.F, fit.test("slopes = 0").F)
