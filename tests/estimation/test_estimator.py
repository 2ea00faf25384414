import pytest

from betahat.errors import SpecError
from betahat.estimation.estimator import switch_of
from betahat.language.parser import parse_expression


@pytest.mark.parametrize(
    ("text", "is_on"), [("f(on)", True), ("f(ON)", True), ("f(on=TRUE)", True), ("f(on=0)", False), ("f()", False)]
)
def test_a_switch_is_a_word_or_a_truth(text, is_on):
    assert switch_of(parse_expression(text), "on", "") is is_on


@pytest.mark.parametrize("text", ["f(off)", "f(1)", "f(on, on)", "f(on, on=TRUE)", "f(off=TRUE)"])
def test_a_switch_takes_nothing_else(text):
    with pytest.raises(SpecError, match="Write on"):
        switch_of(parse_expression(text), "on", "Write on.")
