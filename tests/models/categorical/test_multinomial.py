import tracemalloc

import numpy as np
import pytest

import betahat as bh
from betahat.covariance import adjusted
from betahat.covariance.grouping import Grouping
from betahat.design import rows
from betahat.numerics import threads
from examples import close
from likelihoods import outcomes

D = outcomes()


def test_two_categories_are_a_logit():
    close(bh.fit("b ~ x + g", D, method="mlogit").tidy(), bh.fit("b ~ x + g", D, method="logit").tidy(), 1e-7)


def test_another_base_changes_only_the_contrasts():
    first, other = (bh.fit(f"{left} ~ x + log(p)", D, method="mlogit") for left in ("g", 'C(g, ref="c")'))
    assert list(other.params.index[:4]) == ["a[Intercept]", "a[x]", "a[log(p)]", "b[Intercept]"]
    close(other.predict(D), first.predict(D))
    close(other.marginal_effects(), first.marginal_effects(), 1e-6)
    close(other.estimate("b[log(p)]").std_error, first.estimate("b[log(p)] - c[log(p)]").std_error)
    close(other.predict(D, scale="link"), np.log(first.fitted[["a", "b"]].div(first.fitted["c"], axis=0)), 1e-7)
    assert other.estimate("b[2]").estimate == other.params["a[x]"]


def test_a_bare_term_stands_for_every_category():
    fit = bh.fit("o ~ x + w", D, method="mlogit")
    close(fit.test("w = 0").chi2, fit.test("1[w] = 2[w] = 3[w] = 0").chi2)
    close(fit.restrict("w = 0").loglik, bh.fit("o ~ x", D, method="mlogit").loglik)
    close(fit.marginal_effects().estimate.groupby("variable").sum(), 0, atol=1e-14)


def test_a_collinear_column_goes_from_every_category():
    fit = bh.fit("g ~ x + I(2 * x) + w", D, method="mlogit")
    close(fit.tidy().dropna(), bh.fit("g ~ x + w", D, method="mlogit").tidy())
    assert len(fit.notes) == 1 and len(fit.params) == 8


def test_a_regressor_that_gives_a_category_away_loses_its_rows():
    d = D.assign(rare=(D.o == 2) & (D.index % 5 == 0))
    fit = bh.fit("o ~ x + rare", d, method="mlogit")
    close(fit.tidy().dropna(), bh.fit("o ~ x", d[~d.rare], method="mlogit").tidy(), 1e-7)


def test_far_in_the_tails():
    fit = bh.fit("o ~ x", D, method="mlogit")
    found, index = fit.predict({"x": [-300.0]}), fit.predict({"x": [-300.0]}, scale="link")
    close(np.log(found[[1, 2, 3]]), index, 1e-12)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("o ~ x + I((o != 2) & (d == 1))", "tells some values of o from the others"),
        ("o ~ x + offset(w)", "no offset"),
        ("p ~ x", "limit of 50 categories"),
    ],
)
def test_refusals(formula, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(formula, D, method="mlogit")


def test_a_negative_category_is_not_taken_for_a_minus_sign():
    fit = bh.fit("I(o - 2) ~ x", D, method="mlogit")
    with pytest.raises(bh.HypothesisError, match="ambiguous"):
        fit.test("-1[x] = 0.3")
    close([fit.estimate(own).estimate for own in ("`-1`[x]", "- 1[x]")], fit.params[["-1[x]", "1[x]"]] * [1, -1])


def test_the_safeguard_of_many_categories_takes_little_memory_and_few_passes(monkeypatch):
    monkeypatch.setattr(rows, "MOST_BLOCK_CELLS", 1)
    monkeypatch.setattr(adjusted, "MOST_BLOCK_CELLS", 1)
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    d = outcomes(n=8000).assign(y=lambda d: d.index % 12, id=lambda d: d.index % 5)
    fit = bh.fit("y ~ x + w + p", d, method="mlogit", vcov="cluster(id)")
    tracemalloc.start()
    safeguard, peak = fit.test("1[x] = 0").safeguard, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert safeguard.method == "jackknife" and peak < len(d) * 11 * 44 * 8 / 3  # which is all of Q
    passes, find = [], Grouping.concentration
    monkeypatch.setattr(Grouping, "concentration", lambda *given: passes.append(1) or find(*given))
    every = fit.marginal_effects()
    assert len(passes) == 1
    close(every.loc[7], fit.marginal_effects(outcome=7))


def test_too_many_coefficients_are_refused_before_any_are_sought():
    rows = np.arange(3000)
    with pytest.raises(bh.DataError, match="14,700 coefficients, past the limit of 10,000"):
        bh.fit("y ~ C(g)", {"y": rows % 50, "g": rows // 10}, method="mlogit")
