import cProfile
import pickle
import pstats

import numpy as np
import pytest

import betahat as bh
from examples import close, panel
from language.reading import refusal, terms

COLUMNS = ["y", *(f"x{i}" for i in range(10_001))]


def joined(count, operator="+", first=0):
    return operator.join(COLUMNS[1 + first : 1 + first + count])


def nested(opening, inner, depth):
    return opening * depth + inner + ")" * depth


def test_size_is_counted_in_bytes():
    assert terms("y ~ a #".ljust(1_000_000)) == ["Intercept", "a"]
    for text in ("y ~ a #".ljust(1_000_001), "y ~ a #" + "é" * 500_000):
        assert "1 MB" in refusal(terms, text).message


@pytest.mark.parametrize("opening", ["(", "abs(", "abs(0 + 1*", "number(", "ifelse(p < 0, 0, "])
def test_nesting_100_deep_works_throughout(opening):
    data = panel()
    fit, plain = pickle.loads(pickle.dumps(bh.fit(f"y ~ {nested(opening, 'p', 100)}", data))), bh.fit("y ~ p", data)
    close(fit.predict(data), plain.fitted)
    close(fit.test(fit.params.index[1]).F, plain.F)
    assert "limit of 100" in refusal(bh.fit, f"y ~ {nested(opening, 'p', 101)}", data).message


@pytest.mark.parametrize("opening", ["(", "abs(0 + 1*", "sum(0 + 1*"])
def test_a_hypothesis_nests_100_deep(opening):
    fit = bh.fit("y ~ p", panel())
    close(fit.test(nested(opening, "b2", 100)).F, fit.F)
    assert "limit of 100" in refusal(fit.test, nested(opening, "b2", 101)).message


@pytest.mark.parametrize(
    "right", ["-" * 500 + "a", "a" + "^1" * 500, "a" + "[1]" * 500, nested("center(1 + 2*", "a", 100)], ids=len
)
def test_other_ways_to_nest_are_refused(right):
    assert "limit of 100" in refusal(terms, f"y ~ {right}").message


def test_diff_cannot_blow_up():
    assert len(terms(f"y ~ {nested('diff(', 'a', 5)}")) == 2
    assert "limit of 5" in refusal(terms, f"y ~ {nested('diff(', 'a', 60)}").message


@pytest.mark.parametrize(
    ("right", "count"),
    [(joined(10_000), 10_000), (f"({joined(140)})^2", 9870), (joined(13, "*"), 8191)],
    ids=["sum", "square", "product"],
)
def test_10000_terms_work(right, count):
    assert len(terms(f"y ~ 0 + {right}", COLUMNS)) == count


@pytest.mark.parametrize(
    "right", [".", f"({joined(141)})^2", joined(60, "*"), f"({joined(60)})^60", "lag(x1, 0:10000)"], ids=len
)
def test_more_terms_are_refused(right):
    assert "limit of 10,000 terms" in refusal(terms, f"y ~ {right}", COLUMNS).message


def test_too_many_restrictions_are_refused():
    names = COLUMNS[:101]
    fit = bh.fit("y ~ .", dict(zip(names, np.random.default_rng(0).normal(size=(101, 120)), strict=True)))
    assert "limit of 10,000 restrictions" in refusal(fit.test, ["slopes"] * 101).message


@pytest.mark.parametrize("text", [lambda n: f"y ~ {joined(n)}", lambda n: "model m:" + "\nH0: a" * n + "\ny ~ x1"])
def test_work_grows_in_step_with_the_text(text):
    def calls(count):
        profile = cProfile.Profile()
        profile.runcall(terms, text(count), COLUMNS[:900])
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(800) < 4.5 * calls(200)
