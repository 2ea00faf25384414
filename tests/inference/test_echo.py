import pytest

import betahat as bh

WAGES = "log(wage) ~ educ + exper + exper^2"


@pytest.mark.parametrize(
    ("text", "echo"),
    [
        ("elasticity(educ) = 1", "elasticity(educ) = 1"),
        ("1 = elasticity(educ)", "elasticity(educ) = 1"),
        ("slope(exper, exper=10) = 0, educ = 0.1", "slope(exper, exper=10) = 0 and educ = 0.1"),
        ("slope(exper) = slope(educ)", "slope(exper) - slope(educ) = 0"),
        ("H1: slope(exper) + 1 > 1.01", "slope(exper) + 1 <= 1.01"),
    ],
)
def test_a_quantity_keeps_its_name(text, echo):
    assert bh.fit(WAGES, "mroz").test(text).hypothesis == echo


def test_the_figures_are_those_of_the_expansion():
    fit = bh.fit(WAGES, "mroz")
    named, expanded = fit.test("slope(exper, exper=10) + 1 = 1.01"), fit.test("b3 + 20 b4 = 0.01")
    assert (named.t, named.std_error, named.estimate - 1) == pytest.approx(
        (expanded.t, expanded.std_error, expanded.estimate)
    )
    assert [*named.R[0], *named.r] == pytest.approx([0, 0, 1, 20, 0.01])
    assert "slope(exper, exper=10) = 0.02" in str(fit.restrict("slope(exper, exper=10) = 0.02"))


def test_a_posterior_keeps_it_too():
    fit = bh.fit(WAGES, "mroz", method="bayes")
    assert [fit.test(f"elasticity(educ) {sign} 1").hypothesis for sign in ">="] == [
        "elasticity(educ) > 1",
        "elasticity(educ) = 1",
    ]
