import pytest

import betahat as bh
from betahat.design.values import SIGNATURES
from betahat.language.spec import parse_spec
from betahat.language.spec_file import parse_file
from betahat.language.system import expand_system
from betahat.language.vocabulary import Vocabulary

COLUMNS = Vocabulary(("a", "b", "p", "q", "x", "w", "z", "g", "pop"), SIGNATURES)


def expanded(spec, endogenous=None, instruments=None):
    return expand_system(parse_spec(spec).formula, COLUMNS, endogenous, instruments)


@pytest.mark.parametrize(
    ("first", "second", "options", "endogenous"),
    [
        ("a ~ x", "b ~ a + a^2 + a:x + w", {}, "a I(a^2) a:x"),
        ("log(a) ~ x", "b ~ a + lag(a) + lead(a) + diff(a) + I(x - mean(a))", {}, "a lead(a) diff(a)"),
        ("diff(a) ~ x", "b ~ a + lag(a)", {}, "a"),
        ("lead(log(a)) ~ x", "b ~ a + lead(a) + lead(a, 2)", {}, "lead(a) lead(a, 2)"),
        ("log(lead(a) / a) ~ x", "b ~ a + lead(a)", {}, "lead(a)"),
        ("a ~ x", "b ~ lag(lead(log(a))) + lead(lag(a, 2))", {}, "lag(lead(log(a)))"),
        ("a ~ x", "b ~ lag(log(b)) + lag(b, 2)", {"endogenous": "lag(b)"}, "lag(log(b))"),
        ("log(a / pop) ~ x", "b ~ log(a) + pop", {}, "log(a)"),
        ("I(p * q) ~ log(p)", "b ~ p + q", {}, "q"),
        ("a ~ [log(p) ~ z]", "b ~ p + x", {}, "p"),
        ("a ~ x", "b ~ log(p) + q + w", {"endogenous": "p, q"}, "log(p) q"),
        ("a ~ x", "b ~ lag(b) + x", {"endogenous": "lag(b)"}, "lag(b)"),
        ("a ~ x", "b ~ p:x + p", {"endogenous": "p:x"}, "p:x"),
    ],
)
def test_left_sides_declared_variables_and_their_functions_are_endogenous(first, second, options, endogenous):
    system = expanded({"one": first, "two": second}, **options)
    assert " ".join(map(str, system.equations["two"].endogenous)) == endogenous


def test_every_other_term_is_an_instrument():
    system = expanded({"one": "a ~ [p ~ z] + x", "two": "b ~ w + lag(a)", "sum": "q = a + g"}, instruments="pop")
    assert " ".join(map(str, system.equations["one"].instruments)) == "w lag(a) g pop z"
    assert system.equations["two"].instruments == ()


def test_a_file_holds_systems_beside_single_equations():
    first, second, third = parse_file(
        "vcov: HC1\nequation one: a ~ x\nendogenous: p\nequation labour supply:\n  b ~ p +\n  w\nidentity: q = a + b\n"
        "H0: one[x] = 0\na ~ x\nmodel Third: equation one: a ~ w"
    ).specs
    assert [own.name.text for own in first.formula.equations] == ["one", "labour supply"]
    assert (len(first.formula.identities), len(first.hypotheses), list(first.options)) == (1, 1, ["vcov", "endogenous"])
    assert second.formula.right.text == "x" and third.name == "Third"


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("equation one: a ~ x\nequation one: b ~ w", {}, "Two equations are called one. Rename"),
        ("equation one: a ~ x\nH0: x = 0\nequation two: b ~ w", {}, "could belong to the system above"),
        ("equation one: a ~ x\nvcov: HC1\n\nequation two: b ~ w", {}, "could belong to the system above"),
        ("equation one: a = x", {}, "An equation to estimate has a ~"),
        ("one: a ~ x\ntwo: b ~ w", {}, "equation demand: q ~ p"),
        ("identity: a = b + x", {}, "no equation to estimate"),
        ({}, {}, "no equation to estimate"),
        ({"one": 1}, {}, "all as text"),
        ({"one": "a ~ x", "sum": "a + b = q"}, {}, "An identity has one variable"),
        ({"one": "a ~ x", "sum": "q = q + a"}, {}, "both sides"),
        ({"one": "a ~ x | g", "two": "b ~ x"}, {}, r"absorb different effects.*C\(g\)"),
        ({"one": "a ~ x", "two": "b ~ w"}, {"endogenous": "p"}, "p is declared endogenous, but no equation has it"),
        ({"one": "a ~ p", "two": "b ~ w"}, {"instruments": "z"}, "no regressor is endogenous"),
        ({"one": "a ~ b", "two": "b ~ w"}, {"instruments": "log(a)"}, r"log\(a\) is endogenous in this system"),
        ({f"e{j}": "a ~ x" for j in range(201)}, {}, "limit of 200 equations"),
    ],
)
def test_mistakes_name_the_cause_and_the_cure(spec, options, message):
    with pytest.raises(bh.Error, match=message):
        expanded(spec, **options)


def test_one_equation_takes_its_instruments_in_brackets():
    with pytest.raises(bh.SpecError, match=r"endogenous is for a system.*\[x ~ z\]"):
        bh.plan("wage ~ educ\nendogenous: educ", "mroz")
