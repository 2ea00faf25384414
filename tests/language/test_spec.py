import pytest

from betahat.language.spec import parse_spec, plain_value
from betahat.language.spec_file import parse_file
from language.reading import refusal

FILE = """\ufeff# Wages
data: "C:\\data\\a #1.csv"  # quoted
vcov: HC1 # robust

model plain:
y ∼ a +  # goes on
    b
    # and on
    + c
H0: a = 0
H1: a > 0
H0: b = 0,
    c = 0

Model with more: y ~ a
VCOV: HC3
y ~ b"""


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r", "\u2028", " \t\n"])
def test_a_whole_file(line_break):
    specs = parse_file(FILE.replace("\n", line_break)).specs
    assert [(spec.name, spec.formula.right.text, plain_value(spec.options["vcov"])) for spec in specs] == [
        ("plain", "a + b + c", "HC1"),
        ("with more", "a", "HC3"),
        (None, "b", "HC1"),
    ]
    assert plain_value(specs[2].options["data"]) == "C:\\data\\a #1.csv"
    assert [[claim.label for claim in one] for one in specs[0].hypotheses] == [["H0", "H1"], ["H0", "H0"]]


def test_keywords_can_be_columns():
    assert parse_spec("model ~ data:h1 + and +\n h0:vcov").formula.right.text == "data:h1 + and + h0:vcov"


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("# nothing", "no model"),
        ("H0: a = 0\ny ~ a", "below the model"),
        ("y ~ a\nvcvo: HC1", "Did you mean vcov?"),
        ("y ~ a\nvcov: HC1\nvcov: HC2", "twice"),
        ("y ~ a\nvcov: # none", "needs a value"),
        ("model a:\nmodel b: y ~ a", "no formula"),
        ("model a: y ~ a\nmodel a: y ~ b", "Two models"),
        ("y ~ a\ny ~ b", "second model"),
        (3, "is text"),
    ],
)
def test_refusals(text, advice):
    assert advice in refusal(parse_spec, text).message


def test_an_option_in_the_language_may_keep_the_quotes_that_python_needs():
    options = parse_spec('y ~ a\nwhere: "g == \'w\'" # west\nweights: "a" == "b"').options
    assert (options["where"].text, options["weights"].text) == ("g == 'w'", '"a" == "b"')


def test_the_null_may_be_written_with_the_letter_o():
    assert parse_spec("y ~ a\nHo: a = 0").hypotheses[0][0].label == "H0"


@pytest.mark.parametrize(
    ("line", "cure"), [("test: a = 0", "H0:"), ("cluster: g", "vcov"), ("IV: y ~ b", "model OLS:")]
)
def test_a_line_that_is_no_option_is_told_its_proper_form(line, cure):
    assert cure in refusal(parse_file, f"y ~ a\n{line}").message
