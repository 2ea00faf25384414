"""The widened test: where it stands in, what it is, and that it mends what the conventional one gets wrong."""

import numpy as np
import pytest
from scipy import stats

import betahat as bh
from examples import close
from size.discrete import Table, X, Z
from size.families.binary import LOGIT
from size.families.censored import TOBIT
from size.families.counts import QUASI


def fit_to(model, table, seed=0):
    columns, index, rank = table.draw(np.random.default_rng(seed))
    data = columns | {"y": model.quantile(rank, index)}
    return bh.fit(table.formula("x", "z", "d", *table.others), data, method=model.method)


@pytest.mark.parametrize("model", [LOGIT, TOBIT, QUASI], ids=lambda own: own.method)
def test_a_large_sample_has_none(model):
    assert fit_to(model, Table(5000)).test("x = 0").safeguard is None


def test_a_logit_adds_its_bias_to_the_variance():
    fit, share = fit_to(LOGIT, Table(100, further=12)), 16 / 100
    error = np.sqrt(fit.std_errors.x**2 / (1 - share) + (share * fit.params.x) ** 2)
    found = fit.test("x = 0")
    close([found.safeguard.std_error, found.safeguard.df[1]], [error, 84])
    close(found.safeguard.pvalue, 2 * stats.t.sf(abs(fit.params.x) / error, 84))
    close(found.pvalue, 2 * stats.norm.sf(abs(fit.params.x) / fit.std_errors.x))


@pytest.mark.parametrize(
    ("model", "table", "claim", "method"),
    [
        (LOGIT, Table(60, further=12), [f"x = {X}", f"z = {Z}", *(f"v{j} = 0" for j in range(12))], "lr"),
        (TOBIT, Table(80, further=9), "sigma = 1", "wald"),
        (QUASI, Table(250, intercept=1, groups=50, periods=5), f"x = {X}", "wald"),
    ],
    ids=["logit", "tobit", "poisson"],
)
def test_it_holds_where_the_conventional_test_does_not(model, table, claim, method):
    tests = [fit_to(model, table, seed).test(claim, method) for seed in range(80)]
    assert np.mean([own.pvalue < 0.05 for own in tests]) > 0.1 >= np.mean([own.rejects for own in tests])


def test_a_count_s_marginal_effects_need_enough_rows_to_each_effect():
    with pytest.raises(bh.DataError, match="each effect has too few rows"):
        fit_to(QUASI, Table(250, intercept=1, groups=50)).marginal_effects()
