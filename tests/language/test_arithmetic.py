import inspect
import math

import numpy as np
import pytest

from betahat.language.arithmetic import constant, evaluate
from betahat.language.dual import Dual, derivative
from betahat.language.functions import FUNCTIONS, signature_of
from betahat.language.parser import parse_expression
from examples import close
from language.reading import refusal


def value(text, x):
    with np.errstate(all="ignore"):
        return evaluate(parse_expression(text), lambda _: x)


def call_of(name):
    count = sum(p.default is inspect.Parameter.empty for p in signature_of(FUNCTIONS[name]).parameters.values())
    return f"{name}({', '.join(['x + 1' if name == 'acosh' else 'x', '2*x - 0.5', 'x^2 + 0.1'][:count])})"


EXPRESSIONS = [*map(call_of, FUNCTIONS), "x^x", "2^x", "(x - 1)^3", "1/x", "log(3, x)", "(5*x) %% x^2", "x*(x > 0.5)"]


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "-2^2": -4,
        "2^3^2": 512,
        "8/4/2": 1,
        "3*5 %% 2": 3,
        "-7 %% 3": 2,
        "-7 %/% 2": -4,
        "7 %% 4 %in% c(1, 3)": 1,
        "1 < 3 < 2": 0,
        "!0 & 2 > 1": 1,
        "round(2.5) + round(1.26, 1)": 3.3,
        "floor(log(1000, 10))": 3,
        "log(base=2, x=8)": 3,
        "exp10(2)": 100,
        "ceil(np.log(3))": 2,
        "ifelse(FALSE, 1, pi)": math.pi,
    }.items(),
)
def test_values(text, expected):
    assert constant(parse_expression(text)) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize("text", [*EXPRESSIONS, "x^0", "1^x", "x != 1", "!x", "x | 0", "1 & x", "x %in% c(1, 2)"])
def test_a_missing_input_gives_a_missing_result(text):
    assert np.isnan(value(text, np.array([np.nan]))).all()


@pytest.mark.parametrize(
    ("text", "expected"),  # where x is 0, 2 and missing; as in R
    {
        "x & 0": [0, 0, 0],
        "1 & x": [0, 1, np.nan],
        "x | -3": [1, 1, 1],
        "0 | x": [0, 1, np.nan],
        "!(0 & x)": [1, 1, 1],
        "x & x | 1": [1, 1, 1],
        "3 < 2 < x": [0, 0, 0],
        "1 < x < 3": [0, 1, np.nan],
        "ifelse(x > 1 & 0, x, 5)": [5, 5, 5],
    }.items(),
)
def test_logic_has_three_values(text, expected):
    x = np.array([0, 2, np.nan])
    for given in (x, Dual(x, np.ones(3))):
        np.testing.assert_array_equal(derivative(value(text, given), 0), expected)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_derivatives_match_finite_differences(text):
    x, step = np.array([0.23, 0.41, 0.77]), 1e-4
    below, at, above = (value(text, x + shift) for shift in (-step, 0, step))
    exact = value(text, Dual(Dual(x, np.ones(3)), np.ones(3)))
    close(derivative(exact, 0), at)
    close(derivative(exact, 1), (above - below) / (2 * step), rtol=1e-5, atol=1e-8)
    close(derivative(exact, 2), (above - 2 * at + below) / step**2, rtol=1e-4, atol=1e-5)


def test_the_derivative_of_a_ratio_survives_extreme_units():
    close(value("1e200/x", Dual(1e200, 1.0)).slope, -1e-200)


@pytest.mark.parametrize("text", ["tan()", "tan(1, 2)", "log(1, q=2)", "1/0", "x", "'a'", "1:2", "1 == 'a'"])
def test_what_is_not_a_constant_is_refused(text):
    assert refusal(constant, parse_expression(text)).span.text == text
