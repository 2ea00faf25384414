import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special

import betahat as bh
from betahat.models.binary.conditional import problem
from examples import close
from likelihoods import sandwich_parts


def groups_of(sizes, seed=0):
    rng, g = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    effect = rng.normal(size=len(sizes))[g]
    d = pd.DataFrame({"g": g, "x": effect + rng.normal(size=len(g)), "w": rng.normal(size=len(g)), "wt": 1 + g % 3})
    return d.assign(y=1 * (d.x + effect + rng.logistic(size=len(g)) > 0), t=d.groupby("g").cumcount())


D = groups_of([2, 3, 5, 8, 9] * 12).sample(frac=1, random_state=0)


def test_equals_the_sum_over_every_subset():
    fit = bh.fit("y ~ x + w + offset(t / 5) | g", D, method="logit", weights="wt", vcov="classical")
    groups = [own for _, own in D.groupby("g") if 0 < own.y.sum() < len(own)]
    parts = [(own[["x", "w", "t"]].to_numpy(), own.y.to_numpy()) for own in groups]
    subsets = [np.array([X[list(s)].sum(axis=0) for s in combinations(range(len(y)), y.sum())]) for X, y in parts]

    def logliks(params):
        b = np.append(params, 0.2)
        return np.array([y @ X @ b - special.logsumexp(sums @ b) for (X, y), sums in zip(parts, subsets, strict=True)])

    weights = np.array([own.wt.iloc[0] for own in groups])
    scores, bread = sandwich_parts(logliks, fit.params, weights)
    close(scores.sum(axis=0), 0, atol=1e-7)
    close(
        [fit.loglik, fit.pseudo_rsquared], [weights @ logliks(fit.params), 1 - fit.loglik / (weights @ logliks([0, 0]))]
    )
    close(fit.vcov, bread, 1e-5)
    n, count, robust = fit.nobs, len(groups), fit.with_vcov("HC1")
    close(robust.vcov, count / (count - 1) * (n - 1) / (n - 2) * bread @ scores.T @ scores @ bread, 1e-5)
    assert robust.to_dict()["vcov"] == "cluster(g)" and n == sum(map(len, groups))
    close(fit.residuals.groupby(D.g).sum(), 0, atol=1e-12)


def test_two_periods_do_not_double_the_slope():
    d = groups_of([2] * 20_000)
    fit, biased = (bh.fit("y ~ x | g", d, method=own) for own in ("logit", "logit(conditional=FALSE)"))
    assert fit.estimator == "conditional logit" and "average 2.0 rows" in fit.plan.reason
    assert not fit.test("x = 1").rejects
    close(biased.params, 2 * fit.params, 1e-7)
    changes = d.groupby("g")[["y", "x"]].diff().query("abs(y) == 1")
    close(fit.tidy(), bh.fit("I(y > 0) ~ 0 + x", changes, method="logit").tidy(), 1e-7)


def test_stacks_and_trials_change_nothing(monkeypatch):
    d = groups_of([4, 30, 33, 100] * 15)
    expected = bh.fit("y ~ x + w | g", d, method="clogit").tidy()
    monkeypatch.setattr(problem, "_STACK_CELLS", 1)
    close(bh.fit("y ~ x + w | g", d, method="logit(conditional=TRUE)").tidy(), expected, 1e-7)


def test_a_choice_model_is_a_multinomial_logit():
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"income": rng.normal(size=200), "mode": rng.choice(["bus", "car", "rail"], 200)})
    long = people.reset_index(names="id").merge(pd.DataFrame({"option": ["bus", "car", "rail"]}), how="cross")
    long["chosen"] = long["mode"] == long.option
    right = 'option + I(income * (option == "car")) + I(income * (option == "rail"))'
    fit, wide = bh.fit(f"chosen ~ {right} | id", long, method="logit"), bh.fit("mode ~ income", people, method="mlogit")
    close(fit.tidy(), wide.tidy().iloc[[0, 2, 1, 3]], 1e-7)
    close(fit.predict(long.assign(id=long.id + 1000)), wide.fitted.to_numpy().ravel())
    close(fit.fitted, wide.fitted.to_numpy().ravel())
    close(bh.fit("chosen ~ option + option:income | id", long, method="logit").predict(long), fit.fitted)


def test_tests_and_restrictions():
    fit, small = (bh.fit(f"y ~ {right} | g", D, method="logit") for right in ("x + w", "x"))
    close(fit.restrict("w = 0").tidy()[:1], small.tidy(), 1e-7)
    close(bh.compare(small, fit).tests["(1)", "(2)"].chi2, fit.test("w = 0", "lr").chi2)
    close(fit.test("w = 0", "lm").chi2, fit.test("w = 0").chi2, 0.05)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    with pytest.raises(bh.DataError, match="given its total"):
        bh.compare(small, bh.fit("y ~ x + w | g", D, method="logit(conditional=FALSE)"))


def test_separation():
    d = D.assign(rare=(D.y == 0) & (D.t == 4))
    fit, right = bh.fit("y ~ x + rare | g", d, method="logit"), bh.fit("y ~ x | g", d[~d.rare], method="logit")
    close(fit.tidy()[:1], right.tidy(), 1e-7)
    with pytest.raises(bh.DataError, match="x, with the fixed effects, predicts y perfectly"):
        bh.fit("y ~ x + w | g", D.assign(x=D.y + D.g), method="logit")


@pytest.mark.parametrize(("formula", "method"), [("y ~ x | g", "probit"), ("y ~ x | g + t", "logit")])
def test_short_groups_are_otherwise_refused_and_the_cures_work(formula, method):
    with pytest.raises(bh.DataError, match="badly biased") as refusal:
        bh.fit(formula, D, method=method)
    cure = refusal.value.message.partition("fit the logit ")[2].partition(", which")[0]
    assert bh.fit(cure, D, method="logit").estimator == "conditional logit"
    assert "inflates" in " ".join(bh.fit(formula, D, method=f"{method}(conditional=FALSE)").notes)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.marginal_effects(), "never estimates"),
        (lambda fit: fit.fixed_effects(), "never estimates"),
        (lambda fit: fit.predict(D), 'scale="link"'),
        (lambda fit: fit.with_vcov("cluster(t)"), "parts those of g"),
        (lambda _: bh.fit("y ~ x | g", D, method="logit", weights="t + 1"), "weights vary within g"),
        (lambda _: bh.fit("y ~ x", D, method="logit(conditional=TRUE)"), "one set of groups"),
        (lambda _: bh.fit("y ~ x | g", D, method="probit(conditional=TRUE)"), "Only a logit"),
        (lambda _: bh.fit("y ~ x | g", D, method="logit(conditional=2)"), "TRUE or FALSE"),
        (lambda _: bh.fit("I(y / 2) ~ x | g", D, method="clogit"), "not a share"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(bh.Error, match=message):
        ask(bh.fit("y ~ x | g", D, method="logit"))


def test_a_lagged_outcome_is_refused():
    with pytest.raises(bh.DataError, match="carries past outcomes"):
        bh.fit("y ~ lag(y) + x | g", D, method="logit", time="t", unit="g")
    assert "biases" in " ".join(bh.fit("y ~ lag(y) | g", D, method="clogit", time="t", unit="g").notes)


def test_a_group_with_too_many_states_is_refused():
    rows = np.arange(5004)
    d = {"y": rows % 2, "x": np.sin(rows), "g": rows < 4, "n": 1 + 10_000 * (rows % 3)}
    with pytest.raises(bh.DataError, match="12,500,000, past the limit of 10,000,000"):
        bh.fit("y ~ x | g", d, method="clogit")
    with pytest.raises(bh.DataError, match=r"counts come to [\d,]+, past the limit"):
        bh.fit("y ~ x | g", d, method="clogit", weights="frequency(n)")
