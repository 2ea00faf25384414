import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from lark import GrammarError, Lark
from lark.lexer import Lexer

from betahat.errors import Span, SpecError
from betahat.language import parser
from betahat.language.nodes import (
    PRECEDENCE,
    Call,
    Chain,
    Dot,
    InstrumentBlock,
    Name,
    Number,
    Prefix,
    String,
    Subscript,
    walk,
)
from betahat.language.parser import STARTS, grammar, parse_claims, parse_expression, parse_statements
from language.reading import refusal

NAMES = ["a", "log.wage", "größe", "收入", "GDP per head", "a`b", "2020", "a.", "two\nlines", "and", "e1", "#", "H0"]
BINARY = [operator for operator in PRECEDENCE if operator not in ("!", "sign")]


def shape(node):
    """Nodes compare by their text, which is what is under test here."""
    own = {key: value for key, value in vars(node).items() if key not in ("span", "text", "operands")}
    return type(node), own, [shape(child) for child in node.children]


def random_tree(chance, depth):
    def some(count):
        return tuple(random_tree(chance, depth - 1) for _ in range(count))

    kind = chance.random()
    if depth == 0 or kind < 0.15:
        number, text = chance.choice([0.0, 2.0, 0.5, 1e-7, 1e22]), chance.choice(["", 'a"b', "\\", "it's # ]"])
        return chance.choice([Name(chance.choice(NAMES)), Name("x"), Number(number), String(text), Dot()])
    if kind < 0.3:
        return Prefix(some(1), chance.choice("+-!"))
    if kind < 0.4:
        return Call(some(2), "f", chance.choice([(), ("k",), ("a b", "k")]))
    if kind < 0.45:
        return Subscript(some(1), chance.choice(["T.west", "(0, 10]", "2", "g[a]"]))
    if kind < 0.5:
        return InstrumentBlock(some(2))
    first = chance.choice(BINARY)
    alike = [other for other in BINARY if PRECEDENCE[other] == PRECEDENCE[first]]
    more = [] if first == "^" or "==" in alike else chance.choices(alike, k=chance.randrange(3))
    return Chain(some(2 + len(more)), (first, *more))


class NoLexer(Lexer):
    """Lark's own lexers are strict only with interegular, whose presence slows every start."""

    def __init__(self, settings):
        pass

    def lex(self, text):
        return iter(())


def test_the_grammar_has_no_conflicts():
    assert Lark(grammar(), parser="lalr", lexer=NoLexer, start=STARTS, strict=True).parse("", "spec").data == "spec"
    with pytest.raises(GrammarError, match="Shift/Reduce"):
        Lark(grammar() + "both: expression SIGN side", parser="lalr", lexer=NoLexer, start="both", strict=True)


def test_a_printed_tree_parses_and_unpickles_to_itself():
    chance = random.Random(0)
    for _ in range(600):
        tree = random_tree(chance, 3)
        assert shape(parse_expression(tree.text)) == shape(tree), tree.text
        assert shape(pickle.loads(pickle.dumps(tree))) == shape(tree)


MEANT = {
    "-a^2": "-(a^2)",
    "a^b^c": "a^(b^c)",
    "a^-b*c": "(a^(-b))*c",
    "-1:4": "(-1):4",
    "a*b %% 2": "a*(b %% 2)",
    "a/b %in% c:d": "a/(b %in% (c:d))",
    "!a > 2 & b | c": "((!(a > 2)) & b) | c",
    "a<-1": "a < (-1)",
    "2 a^2": "2*(a^2)",
    "1/2 a:b": "1/2*(a:b)",
    "-2(a + b)": "(-2)*(a + b)",
    "2e": "2*e",
    "a**2 − b × c ÷ d ≤ 1e−3": "a^2 - b*c/d <= 0.001",
    "g == ‘a’ || g == “b”": 'g == "a" | g == "b"',
    "[1, 2]": "c(1, 2)",
    "\ufeffa\u00a0+\u200b\tb # c": "a + b",
}


@pytest.mark.parametrize(("text", "meant"), MEANT.items())
def test_precedence_and_spellings(text, meant):
    assert shape(parse_expression(text)) == shape(parse_expression(meant))


MISTAKES = {
    "y ~ log(a": ("(", "never closed"),
    "y ~ a)": (")", "No bracket"),
    "y ~ log(a]": ("]", "Close the ("),
    "y ~ `a": ("`", "never closed"),
    "y ~ a +": ("", "stops too early"),
    "y + a": ("", "no ~"),
    "y = a": ("=", "y ~ x"),
    "y ~ a\nvcov = HC1": ("=", "vcov: HC1"),
    "y ~ GDP per head": ("per", "backticks"),
    "y ~ a, b": (",", "Join terms with +"),
    "y ~ a; H0: a = 0": (";", "line of its own"),
    "y ~ a + x ~ z": ("~", "square brackets"),
    "y ~ a or b": ("or", "Join terms with +"),
    "y ~ f(k=1, k=2)": ("k=2", "twice"),
    "y ~ f(k=1, 2)": ("2", "before the named"),
    "y ~ [x = z]": ("x = z", "[x ~ z]"),
    "y ~ I(1e999 * a)": ("1e999", "out of range"),
    "y ~ I(1e-999 * a)": ("1e-999", "out of range"),
    "y ~ I(-b/2a)": ("2a", "two ways"),
    "y ~ I(b^-2a)": ("2a", "two ways"),
    "y ~ I(a * !b + c)": ("!", "brackets"),
    "y ~ I(a > 2 == b)": ("a > 2 == b", "one way"),
    "y ~ a\nH0: a = 1,000": ("1,000", "comma"),
    "y ~ a\nH0: a = 0,5 b": ("0,5", "comma"),
    "y ~ a\nH0: a = 1\n-b = 2": ("1\n-b", "continues the one above"),
    "y ~ a\nH0: b2 = ... = b5": ("...", "b2..b5"),
    "y ~ a\nH0: a =< 0": ("<", "<="),
    "y ~ a\nH0: a = 5%": ("%", "0.05"),
}


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_is_marked_and_explained(text):
    marked, advice = MISTAKES[text]
    error = refusal(parse_statements, text)
    assert error.span.text == marked
    assert advice in error.message


@pytest.mark.parametrize("joint", [",", ";", " and ", " AND ", ", and ", " & ", "\n", ",\n", "\n  and "])
def test_claims_are_joined(joint):
    assert [claim.span.text for claim in parse_claims(f"a = 0{joint}2 b = 1")] == ["a = 0", "2 b = 1"]


@pytest.mark.parametrize("text", ["H0: a=1; H1: a<1", "H₀: a==1 H₁: a<1", "h0 :a=1 vs. Ha: a<1", "H_0:a=1\r\nH_A:a<1"])
def test_labels(text):
    assert [(claim.label, claim.relations) for claim in parse_claims(text)] == [("H0", ("==",)), ("H1", ("<",))]


def test_threads_keep_their_own_text():
    def parse(i):
        text = " " * (i % 7) + " + ".join(f"f(x{i}_{j})" for j in range(20))
        return all(node.span.source == text and node.span.text == node.text for node in walk(parse_expression(text)))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            assert all(pool.map(parse, range(120)))
    finally:
        sys.setswitchinterval(interval)


def test_plain_claims_are_read_as_the_grammar_reads_them():
    def outcome(read, span):
        try:
            claims = read(span)
        except SpecError as error:
            return error.message, error.span
        sides = [[(type(node), node.text, node.span) for side in own.sides for node in walk(side)] for own in claims]
        return claims, sides

    draw, plain = random.Random(0), 0
    operands = ["a", "b2", "log.wage", "_x", "e5", "vs", "H0", "and", "or", "not", "order", "1", "0.50", "007", "2 a"]
    joints = ["+", "-", "*", "/", "=", ", ", ",", " + ", " - ", " = ", "=-", " / -", " ", "", ".", "=="]
    for _ in range(4000):
        parts = [own for _ in range(draw.randint(1, 4)) for own in (draw.choice(joints), draw.choice(operands))]
        text = draw.choice(["", " ", "-"]) + "".join(parts[1:]) + draw.choice(["", " "])
        span = Span(f"H0: {text}\nmore", 4, 4 + len(text))
        if parser._PLAIN_CLAIMS.fullmatch(*span):
            plain += 1
            assert outcome(parser._plain_claims, span) == outcome(parser._any_claims, span), text
    assert plain > 1000
