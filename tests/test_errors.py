import pickle

import pandas as pd
import pytest

import betahat as bh
from betahat.errors import Span, counted, listing, suggest
from language.reading import formula, refusal


def caret(source, marked):
    start = source.index(marked)
    return Span(source, start, start + len(marked)).caret().split("\n")


@pytest.mark.parametrize("kind", [bh.SpecError, bh.DataError, bh.IdentificationError, bh.HypothesisError])
def test_errors_pickle(kind):
    copy = pickle.loads(pickle.dumps(kind("Wrong.", Span("y ~ x", 4, 5))))
    assert type(copy) is kind
    assert isinstance(copy, bh.Error)
    assert str(copy) == "Wrong.\n    y ~ x\n        ^"


def test_the_advised_option_pickles():
    assert pickle.loads(pickle.dumps(bh.DataError("Set sep: tab", option="sep"))).option == "sep"


def test_a_syntax_error_pickles():
    error = refusal(formula, "y ~ a $ b")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_the_caret_counts_terminal_cells():
    assert caret("收入\t~ e\u0301 + 年龄", "年龄")[1] == " " * (4 + 11) + "^^^^"


def test_the_caret_names_the_line():
    assert caret("y ~ a\r\nH0: q = 0\r\n", "q") == ["  line 2, column 5:", "    H0: q = 0", "        ^"]


def test_a_long_line_is_cut_around_the_caret():
    line, marks = caret("a + " * 500 + "q" + " + a" * 500, "q")
    assert len(line) < 80
    assert line.index("q") == marks.index("^")


def test_messages_stay_short_and_cannot_steer_a_terminal():
    text = str(refusal(formula, "y ~ `\x1b[2J" + "q" * 100_000 + "`"))
    assert "\x1b" not in text
    assert len(text) < 3000


def test_wording():
    assert [suggest("EDUK", ["age", "educ"]), suggest("zzz", ["age"])] == [" Did you mean educ?", ""]
    assert [listing("a"), listing("abc"), listing("abcd", 2)] == ["a", "a, b and c", "a, b and 2 more"]
    assert [counted(1, "row"), counted(2000, "row")] == ["1 row", "2,000 rows"]


@pytest.mark.parametrize(
    ("typed", "meant"), [("lgo", "log"), ("education", "educ"), ("log wage", "log_wage"), ("expereince", "experience")]
)
def test_a_slip_or_another_form_is_suggested(typed, meant):
    assert suggest(typed, ["age", meant, "lag"]) == f" Did you mean {meant}?"


@pytest.mark.parametrize(
    ("typed", "known"), [("wage", "age"), ("inrange", "range"), ("sunab", "sin"), ("split", "sheet"), ("x3", "x1")]
)
def test_another_word_is_not(typed, known):
    assert suggest(typed, [known]) == ""


QUARTERS = pd.DataFrame({"y": [1.0, 3, 2, 5], "x": [1.0, -2, 4, 3]}, pd.period_range("1990", periods=4, freq="Q"))


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: bh.fit("y ~ 1", QUARTERS, weights="x"), "row 1990Q2 is"),
        (lambda: bh.fit("y ~ 1", QUARTERS.to_timestamp(), weights="x"), "row 1990-04-01 is"),
        (lambda: bh.fit("y ~ 1", QUARTERS).conf_int(QUARTERS.y.max()), "but is 5.0."),
        (lambda: bh.fit("y ~ 1", QUARTERS.assign(x=pd.cut(QUARTERS.x, [-5, 0, 5])), where="x > 1"), '"(-5, 0]"'),
        (lambda: bh.fit("y ~ lag(g(x), 9)", QUARTERS, functions={"g": abs}), "lag(g(x), 9) is"),
    ],
)
def test_a_message_shows_no_internals(attempt, words):
    assert words in refusal(attempt).message
