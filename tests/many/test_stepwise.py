import pytest

import betahat as bh
from betahat.language.spec import parse_spec
from betahat.language.vocabulary import Vocabulary
from betahat.many.stepwise import formulas_of


def texts(formula, custom=(), **options):
    vocabulary = Vocabulary(("y1", "y2", "x1", "x2", "a"), {}, frozenset(custom))
    return [f"{own.left} ~ {own.right}" for own in formulas_of([parse_spec(formula).formula], vocabulary, **options)]


@pytest.mark.parametrize(
    ("formula", "rights"),
    [
        ("y ~ x + sw(a, b + c)", ["x + a", "x + b + c"]),
        ("y ~ x + csw(a, b) + w", ["x + a + w", "x + a + b + w"]),
        ("y ~ sw0(a, b)", ["1", "a", "b"]),
        ("y ~ csw0(a, b) - 1", ["1 - 1", "a - 1", "a + b - 1"]),
        ("y ~ mvsw(a, b)", ["1", "a", "b", "a + b"]),
        ("y ~ x | csw0(f, g)", ["x", "x | f", "x | f + g"]),
        ("y ~ sw0(a) | f", ["1 | f", "a | f"]),
        ("y ~ sw(a, b) | sw(f, g)", ["a | f", "b | f", "a | g", "b | g"]),
        ("y ~ sw(a, b) + sw0(c)", ["a", "a + c", "b", "b + c"]),
        ("y ~ [x ~ csw(z1, z2)]", ["[x ~ z1]", "[x ~ z1 + z2]"]),
        ("y ~ w + [sw0(x) ~ z]", ["w", "w + [x ~ z]"]),
        ("y ~ x * csw0(a, b)", ["x", "x * a", "x * (a + b)"]),
        ("y ~ x:sw(a, b + c)", ["x:a", "x:(b + c)"]),
        ("y ~ csw(x1..x2)", ["x1", "x1 + x2"]),
        ("y ~ csw(a, x1..x2)", ["a", "a + x1..x2"]),
        ('y ~ sw0(starts("x"))', ["1", 'starts("x")']),
        ("y ~ log(sw(a, b))", ["log(a)", "log(b)"]),
    ],
)
def test_the_steps(formula, rights):
    assert texts(formula) == [f"y ~ {right}" for right in rights]


def test_outcomes_vary_slowest():
    assert texts("c(y, log(e)) ~ x | sw(f, g)") == ["y ~ x | f", "y ~ x | g", "log(e) ~ x | f", "log(e) ~ x | g"]
    assert texts("c(y1..y2, a) ~ x") == ["y1 ~ x", "y2 ~ x", "a ~ x"]
    assert texts("sw(y, e) ~ x") == ["y ~ x", "e ~ x"]
    assert texts("c(y, sw(a, b)) ~ x", lists_outcomes=False) == ["c(y, a) ~ x", "c(y, b) ~ x"]


def test_a_dot_leaves_out_every_outcome():
    assert texts("c(y1, Y2) ~ .") == ["y1 ~ . - y2", "Y2 ~ . - y1"]


def test_a_function_of_the_users_own_keeps_its_meaning():
    assert texts("y ~ sw(a, b)", custom={"sw"}) == ["y ~ sw(a, b)"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ sw(a, csw(b, c))", "cannot stand inside"),
        ("y ~ log(csw(a, b))", "one value is needed"),
        ("csw(y, e) ~ x", "one value is needed"),
        ("y ~ x:sw0(a)", "whole product"),
        ("y ~ [x ~ sw0(z)]", "no instruments"),
        ("y ~ sw(a, a)", "listed twice"),
        ("y ~ sw(k=a)", "no names"),
        (f"y ~ mvsw({', '.join(f'x{j}' for j in range(200))})", "limit of 5,000"),
    ],
)
def test_what_is_refused(formula, message):
    with pytest.raises(bh.SpecError, match=message):
        texts(formula)
