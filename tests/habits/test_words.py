"""and, or and not; and other habits that have one meaning."""

import pickle

import pytest

import betahat as bh


@pytest.mark.parametrize(
    "condition",
    [
        "x > 2 and v < 1",
        "x > 7 or v < 0 and z > 0",
        "not x > 7 and v < 0 or z > 1",
        "not (x > 7 or v < 0)",
        "(x>7)or(not(v<0))",
        "x > 7 or not 0 < v < 1",
        "not not x > 3",
        "region == 'west' or 'east' == region",
    ],
)
def test_a_condition_is_pythons(data, condition):
    rows = data.query(condition).index.tolist()
    assert bh.fit("y ~ 1", data, where=condition).fitted.index.tolist() == rows
    assert bh.fit(f"I({condition}) ~ 1", data).params.item() == pytest.approx(len(rows) / len(data))


def test_capitals_and_a_line_that_runs_on(data):
    assert bh.fit("y ~ 1", data, where="NOT x > 2\n  OR v > 0\n  AND b").nobs == len(
        data.query("x <= 2 or v > 0 and b")
    )


def test_columns_may_have_these_names(data):
    words = data.rename(columns={"x": "or", "v": "not", "z": "and"})
    plain, fit = bh.fit("y ~ x + v + z", data), bh.fit("y ~ or + not + and", words)
    for ours, theirs in {
        "2 or - not = 0 and or = not": "2 x - v = 0, x = v",
        "or = not and b4 = 1": "x = v, z = 1",
    }.items():
        assert pytest.approx(plain.test(theirs).F) == fit.test(ours).F
    assert bh.fit("H0: or = not H1: or > not".join(["y ~ or + not\n", ""]), words).tests[0].alternative
    assert bh.fit("vcov: HC1\nor ~ not", words, where="or > 2 or not not > 0").nobs == len(
        data.query("x > 2 or v <= 0")
    )


@pytest.mark.parametrize("formula", ["y ~ x or firm", "y ~ (x or firm)", "y ~ x # or\n or firm", "y ~ x and v"])
def test_a_word_never_absorbs_effects(data, refusal, formula):
    assert "Join terms with +" in refusal(bh.fit, formula, data)


def test_membership_of_a_range(data, refusal):
    assert bh.fit("y ~ 1", data, where="year %in% 2001:2003").nobs == data.year.between(2001, 2003).sum()
    assert "1 <= x <= 99999999" in refusal(bh.fit, "y ~ 1", data, where="year %in% 1:99999999")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("hetero", "HC1"), ("nonrobust", "classical"), ("CRV1(firm)", "cluster(firm)"), ("newey_west(2)", "HAC(2)")],
)
def test_covariances(data, theirs, ours):
    assert str(bh.fit("y ~ x", data, vcov=theirs)) == str(bh.fit("y ~ x", data).with_vcov(ours))


def test_summary(data):
    fit = pickle.loads(pickle.dumps(bh.fit("y ~ x", data)))
    assert str(fit.summary()) == str(fit.summary) == str(fit)
