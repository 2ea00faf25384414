from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from betahat.inference import assignment
from betahat.inference.assignment import Assignment, joint_pvalue, least_pvalue


def assigned(x, arms, strata=None, clusters=(), weights=None):
    ones = np.ones(len(arms), dtype=int)
    strata = ones if strata is None else strata
    return Assignment(x * 1.0, arms * 1, strata, clusters, 1.0 * ones if weights is None else weights, weights is None)


def clustered(rng, count=30, treated=15, covariates=10, shift=0.0):
    ids = np.repeat(np.arange(count), rng.integers(2, 30, count))
    arms = (rng.permutation(count) < treated)[ids]
    x = rng.normal(size=(covariates, count))[:, ids] + rng.normal(size=(covariates, len(ids)))
    return assigned(x + shift * arms, arms, clusters=[ids])


def paired(rng):
    pairs = np.arange(80) // 2
    x = rng.normal(size=(8, 80)) + rng.normal(size=40)[pairs]
    return assigned(x, (np.arange(80) + rng.integers(0, 2, 40)[pairs]) % 2, pairs)


def reweighted(rng):
    x = rng.normal(size=(5, 500))
    arms = rng.random(500) < (chance := np.where(x[0] > 0, 0.1, 0.3))
    return assigned(x, arms, weights=1 / np.where(arms, chance, 1 - chance))


DESIGNS = {
    "20 variables, 60 rows": lambda rng: assigned(rng.normal(size=(20, 60)), rng.permutation(60) % 2),
    "10 rare traits, 20 treated of 200": lambda rng: assigned(rng.random((10, 200)) < 0.05, rng.permutation(200) < 20),
    "10 variables, 30 clusters": clustered,
    "4 treated clusters of 40": lambda rng: clustered(rng, 40, 4, 5),
    "40 pairs": paired,
    "three groups": lambda rng: assigned(rng.normal(size=(10, 90)), rng.permutation(90) % 3),
    "inverse-probability weights": reweighted,
}


def rejections(design, samples):
    rng = np.random.default_rng(1)
    return np.mean([joint_pvalue(design(rng)) <= 0.05 for _ in range(samples)])


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(assignment, "_DRAWS", 99)
    monkeypatch.setattr(assignment, "_BATCHES", 1)


@pytest.mark.parametrize("name", DESIGNS)
def test_it_holds_its_level(name, few_draws):
    assert 0.015 < rejections(DESIGNS[name], 300) < 0.09


def test_it_has_power(few_draws):
    assert rejections(lambda rng: clustered(rng, shift=1.0), 30) > 0.8


def test_it_is_the_share_of_all_assignments_that_differ_as_much():
    x, arms = np.random.default_rng(0).exponential(size=10), np.arange(10) < 4
    gaps = [abs(x[list(own)].mean() - x.mean()) for own in combinations(range(10), 4)]
    exact = np.mean(gaps >= abs(x[arms].mean() - x.mean()) - 1e-12)
    assert joint_pvalue(assigned(x[None], arms)) == pytest.approx(exact, abs=0.02)


def test_neither_order_nor_units_nor_repeats_matter():
    rng = np.random.default_rng(0)
    x, arms, order = rng.normal(size=(3, 40)), np.arange(40) % 2, rng.permutation(40)
    other = np.vstack([1e9 * x[0], x[1] + 1e3, x[2], x[2] - x[0], np.full(40, 0.1)])
    assert joint_pvalue(assigned(other[:, order], arms[order])) == joint_pvalue(assigned(x, arms))


def test_there_is_none_with_as_many_covariates_as_units():
    assert np.isnan(joint_pvalue(assigned(np.random.default_rng(0).normal(size=(12, 10)), np.arange(10) % 2)))


def test_a_floor_is_set_only_where_a_difference_is_skewed():
    """For a trait it is Pearson's chi-squared, times (n - 1)/n."""
    trait = np.arange(200)[None] >= 190
    pearson = stats.chi2_contingency([[20, 0], [170, 10]], correction=False).statistic
    assert least_pvalue(assigned(trait, np.arange(200) < 20)) == pytest.approx(stats.chi2.sf(pearson * 199 / 200, 1))
    assert least_pvalue(assigned(trait, np.arange(200) < 100)) == 0
    assert least_pvalue(assigned(np.arange(200)[None] % 2, np.arange(200) < 20)) == 0
    assert least_pvalue(assigned(np.ones((1, 200)), np.arange(200) < 20)) == 0
