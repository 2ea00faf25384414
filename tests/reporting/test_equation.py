import html
import re

import pytest

import betahat as bh
from betahat.reporting.equation import fitted_equation, model_equations
from examples import WAGE_IV, panel, workers


def read(markup):
    markup = markup.replace("<sub>", "_").replace("<sup>", "^")
    return html.unescape(re.sub("<[^>]+>", "", markup))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("log(y) ~ x + x^2 + log(p)^2", ["log(y) = β_1 + β_2 x + β_3 x^2 + β_4 log(p)^2 + u"]),
        ("y ~ 0 + x:w + offset(p)", ["y = β_1 x × w + offset(p) + u"]),
        ("y ~ g | id + t", ["y = β_1 g_b + β_2 g_c + α_id + α_t + u"]),
        ("y ~ C(t) + x", ["y = β_1 + Σ_j=2…8 β_j C(t)_j + β_9 x + u"]),
        ("y ~ [e ~ z1] + x", ["y = β_1 + β_2 e + β_3 x + u", "e = π_1 + π_2 x + π_3 z1 + v"]),
        (
            "y ~ [e + e2 ~ z1 + z3] | id",
            [
                "y = β_1 e + β_2 e2 + α_id + u",
                "e = π_1,1 z1 + π_1,2 z3 + γ_1,id + v_1",
                "e2 = π_2,1 z1 + π_2,2 z3 + γ_2,id + v_2",
            ],
        ),
    ],
)
def test_the_model(formula, expected):
    assert list(map(read, model_equations(bh.fit(formula, panel())._fit))) == expected


def test_the_estimates_are_those_of_the_textbook():
    assert read(fitted_equation(bh.fit(WAGE_IV, workers())._fit)) == (
        "log(wage) = 0.04810(0.4003) + 0.04417(0.01343) exper − 0.0008990(0.0004017) exper^2"
        " + 0.06140(0.03144) educ + û"
    )


def test_signs_powers_of_ten_dropped_columns_and_markup():
    d = {"y": [1, 3, 5], "<b>": [1e7, 2e7, 3e7], "z": [2e7, 4e7, 6e7]}
    markup = fitted_equation(bh.fit("y ~ `<b>` + z", d)._fit)
    assert read(markup) == "y = −1.000 + 2.00×10^−7 <b> + û"
    assert "<b>" not in markup


def test_a_long_model_is_cut_short():
    fit = bh.fit("y ~ (x + w + z1 + z2 + z3 + u + v + p)^2", panel())._fit
    assert read(model_equations(fit)[0]).endswith("⋯ + β_37 v × p + u")
    assert fitted_equation(fit) is None
