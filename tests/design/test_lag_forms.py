import pytest

from betahat.design.lag_forms import as_written, lag_form, level_of
from betahat.design.values import SIGNATURES
from betahat.estimation.model import option_variable
from betahat.language.vocabulary import Vocabulary


def node(text):
    return option_variable(text, Vocabulary(("y", "x"), SIGNATURES)).node


@pytest.mark.parametrize(
    ("text", "series", "weights", "rest"),
    [
        ("lag(y, 2)", "y", {2: 1}, []),
        ("log(lag(y))", "log(y)", {1: 1}, []),
        ("100 * diff(log(y), 4)", "log(y)", {0: 100, 4: -100}, []),
        ("diff(diff(y))", "y", {0: 1, 1: -2, 2: 1}, []),
        ("lag(y - x/2) / 4", "y", {1: 0.25}, [(-0.25, "lag(x/2, 1)")]),
        ("lag(y)^2", "y", {}, [(1, "lag(y, 1)^2")]),
        ("1 / lag(y)", "y", {}, [(1, "1/lag(y, 1)")]),
        ("lag(y) * x", "y", {}, [(1, "lag(y, 1) * x")]),
        ("lag(y)", "log(y)", {}, [(1, "lag(y, 1)")]),
    ],
)
def test_the_linear_part_is_split_from_the_rest(text, series, weights, rest):
    form = lag_form(node(text), node(series))
    assert form.weights == weights
    assert [(weight, own.text) for weight, own in form.rest] == rest


@pytest.mark.parametrize(
    ("left", "level"),
    [
        ("y", "y"),
        ("400 * diff(log(y))", "log(y)"),
        ("log(y) - log(lag(y))", "log(y)"),
        ("diff(log(y) - log(x))", "log(y) - log(x)"),
        ("diff(y) / lag(y)", "diff(y) / lag(y)"),
        ("lead(y)", "lead(y)"),
    ],
)
def test_the_level_behind_a_left_side(left, level):
    assert level_of(node(left)) == node(level)


def test_messages_show_a_difference_as_one():
    assert as_written(node("lag(diff(diff(log(y), 12)), 2)")).text == "lag(diff(diff(log(y), 12)), 2)"
