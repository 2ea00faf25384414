import numpy as np
import pytest

import betahat as bh
from examples import close, design
from posteriors import MEANS, METHODS, SDS, bayes, sample


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [2, 5, 80])
def test_data_from_the_prior_seldom_conflict_with_it(method, rows):
    rng, d, found = np.random.default_rng(rows), sample(rows), 0
    X = design(d.x, d.w)
    for _ in range(400):
        sigma = 1.5 * np.sqrt(6 / rng.chisquare(6))
        b = rng.normal(MEANS, np.array(SDS) * (sigma / np.sqrt(1.5**2 * 6 / 4) if "conj" in method else 1))
        fit = bayes(data={"x": X[:, 1], "w": X[:, 2], "y": rng.normal(X @ b, sigma)}, method=method)
        found += fit.diagnose()["conflict"].rejects
    assert found <= 10


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("prior", "said"),
    [
        ("x ~ normal(-3, 0.1), sigma ~ inv_chi(1, 9)", "Least squares puts x at 0."),
        ("x ~ normal(0, 50), sigma ~ inv_chi(30, 9)", "The residuals put sigma at"),
        ("c(x, near) ~ normal(-1, 0.05), sigma ~ inv_chi(1, 9)", "Taken together"),
    ],
)
def test_a_conflict_is_named_in_the_summary_and_in_tables(method, prior, said):
    d = sample(200).assign(near=lambda d: d.x + d.p / 1000)
    fit = bayes("y ~ x + near" if "near" in prior else "y ~ x", d, prior, method)
    assert f"Prior and data conflict. {said}" in " ".join(str(fit).split())
    assert "prior and data conflict" in str(bh.table(fit))


@pytest.mark.parametrize("prior", [None, "x ~ normal(0.8, 0.1)", "x ~ normal(500, 1e4)"])
def test_nothing_is_said_where_there_is_none(prior):
    assert "conflict" not in str(bayes(data=sample(200), prior=prior))


def test_predictive_checks_are_the_classical_tail_areas_in_other_words():
    d = sample(200).assign(y=lambda d: d.y * np.exp(d.x / 2))
    checks, classical = bayes(data=d).diagnose(), bh.fit("y ~ x + w", d).diagnose()
    close(checks["breusch_pagan"].figures["tail_probability"], classical["breusch_pagan"].pvalue)
    assert checks["breusch_pagan"].rejects and "p =" not in str(checks) and "vcov" not in str(checks)


def test_a_regression_of_two_walks_is_cautioned_against():
    rng = np.random.default_rng(0)
    d = {"y": rng.normal(size=150).cumsum(), "x": rng.normal(size=150).cumsum(), "t": np.arange(150)}
    assert "serially correlated" in str(bayes("y ~ x", d, None, time="t"))
    assert "serially correlated" not in str(bayes("diff(y) ~ diff(x)", d, None, time="t"))
