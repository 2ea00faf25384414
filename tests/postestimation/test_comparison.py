import pytest

import betahat as bh
from examples import close, panel


def test_nesting_is_judged_by_the_columns():
    d = panel()
    small, large, other = (bh.fit(f"y ~ {right}", d) for right in ("p + e", "poly(p, 3) + e", "x + w + z3"))
    result = bh.compare({"small": small, "large": large, "other": other})
    assert list(result.tests) == [("small", "large")] and result.best == "small"
    close(result.tests["small", "large"].F, (small.rss - large.rss) / 2 / large.sigma**2)
    close(result.table.loc["other", "aic"], other.aic)
    assert "small in large" in str(result)


@pytest.mark.parametrize("right", ["x + w + e", "x + w + [e ~ z1 + z2]", "x + w + e | id"])
def test_a_restricted_fit_is_nested_under_the_larger_ones_covariance(right):
    fit = bh.fit(f"y ~ {right}", panel(), vcov="HC1", weights="wt")
    (test,) = bh.compare(fit.restrict("x - w = 2, e = 1"), fit).tests.values()
    close(test.F, fit.test("x - w = 2, e = 1").F)


def test_fixed_effects_are_tested_like_dummies():
    d = panel()
    (test,) = bh.compare([bh.fit("y ~ x", d), bh.fit("y ~ x | id", d)]).tests.values()
    close(test.F, bh.fit("y ~ x + C(id)", d).test("C(id)").F)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("log(y) ~ x", {}, "different outcomes"),
        ("y ~ x", {"where": "t > 0"}, "samples"),
        ("y ~ x", {"weights": "wt"}, "weights"),
    ],
)
def test_unlike_models_are_refused(formula, options, message):
    with pytest.raises(bh.DataError, match=message):
        bh.compare([bh.fit("y ~ x + w", panel()), bh.fit(formula, panel(), **options)])


def test_the_coding_of_categories_does_not_make_another_sample():
    d = panel().assign(rank=lambda d: d.g.map({"a": 1, "b": 2, "c": 3}))
    ordered = bh.fit('C(g, levels=c("c", "a", "b")) ~ x', d, method="ologit")
    result = bh.compare(
        ordered,
        bh.fit("g ~ x", d, method="mlogit"),
        bh.fit('C(g, levels=c("a", "b", "c")) ~ x + w', d, method="ologit"),
    )
    assert not result.tests and result.table.loc["(1)", "bic"] == ordered.bic
    assert bh.compare([bh.fit("rank ~ x", d, method=method) for method in ("oprobit", "poisson")]).best == "(1)"
    with pytest.raises(bh.Error, match="different samples"):
        bh.compare(ordered, bh.fit("g ~ x", d.assign(g=d.g.to_numpy()[::-1]), method="mlogit"))


def test_likelihoods_are_described_and_advised_in_their_own_terms():
    selections = ["inlf ~ educ + age", "inlf ~ educ + age + kidslt6"]
    fits = [bh.fit("hours ~ educ", "mroz", method="heckman", selection=own) for own in selections]
    assert list(bh.compare(fits).formulas.values()) == [f"hours ~ educ, with selection {own}" for own in selections]
    with pytest.raises(bh.Error, match=r"outcomes \(inlf; city\), .* Set them side by side"):
        bh.compare([bh.fit(f"{y} ~ educ", "mroz", method="logit") for y in ("inlf", "city")])


def test_samples_are_told_apart_by_labels_of_any_kind():
    d = panel().assign(y=lambda d: d.index % 2)
    d.index = d.index.map(lambda i: (i, "a") if i % 3 else i)
    assert bh.compare(bh.fit("y ~ x", d), bh.fit("y ~ x + w", d)).tests
    with pytest.raises(bh.Error, match="different samples"):
        bh.compare(bh.fit("y ~ x", d.iloc[2:]), bh.fit("y ~ x + w", d.iloc[:-2]))
