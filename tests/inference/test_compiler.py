import pytest

import betahat as bh
from examples import close, panel
from language.reading import refusal


@pytest.fixture(scope="module")
def fit():
    """b2 x, b3 w, b4 x^2, b5 log(p), b6 b7 g, b8 e, b9 b10 g:e, b11 b12 poly, b13 b14 lags, b15 ha:z3, b16 `a b`."""
    data = panel().rename(columns={"v": "ha", "wt": "a b"})
    return bh.fit("y ~ x + w + x^2 + log(p) + g*e + poly(z1, 2) + lag(z2, 1:2) + ha:z3 + `a b`", data)


@pytest.mark.parametrize(
    ("numbered", "spellings"),
    [
        ("b1", ["Intercept", "(Intercept)", "_cons", "const = 0"]),
        ("b2", ["x", "X = 0", "b[2]", "b[ x ]", "β2", "β₂", "beta2", "beta_2", "_b[x]", "b['x']", "H₀: 0 == x"]),
        ("b4", ["x^2", "x**2", "I(x ^ 2)", "b[x^2]", "`I(x^2)`"]),
        ("b5", ["log(p)", "ln(p)", "np.log( P )"]),
        ("b7", ["g[c]", "g[T.c]", "g['c']", "g[“c”]", "C(g)[T.c]", "b[g[T.c]]"]),
        ("b10 = 1", ["g[c]:e = 1", "e:g[T.c] = 1", "1/2 g[c]:e = 0.5", "-g[c]:e = -1", "-2 g[c]:e + 2"]),
        ("b6, b7", ["g", "C(g) = 0", "b6..b7", "g[b] = g[c] = 0", "0 = b6 = b7", "b6 + b7, b6 - b7"]),
        ("b11, b12", ["poly(z1, 2)", "poly(z1, degree=2)[1], poly(z1, 2)[2]"]),
        ("b13 + b14 = 1", ["sum(lag(z2, 1:2)) = 1", "lag(z2) = 1 − lag(z2, 2)", "sum(b13..b14) = 1"]),
        ("b15", ["z3:ha", "`ha`:z3", "H0: ha:z3"]),
        ("b16", ["`a b`", "b[a b]", "b[`a b`]"]),
        ("b2 - b3 = 0.0015", ["2*(x - w)/3 = 1e-3", "2(x - w) = 0.003", "x = w + sqrt(9)/2000", "w + .0015 = x"]),
        ("b2..b16", ["slopes = 0", "x..`a b`"]),
    ],
)
def test_spellings_agree(fit, numbered, spellings):
    expected = fit.test(numbered)
    for text in spellings:
        test = fit.test(text)
        assert test.df == expected.df, text
        assert "delta" not in test.method, text
        close(test.F, expected.F, rtol=1e-11)


def test_the_result_shows_what_was_written(fit):
    test = fit.test("3 b2 = b3 + 1, b2 + x^2")
    assert test.hypothesis == "3 x - w = 1 and x + I(x^2) = 0"
    assert (test.R[:, :4].tolist(), test.r.tolist()) == ([[0, 3, -1, 0], [0, 1, 0, 1]], [1, 0])


@pytest.mark.parametrize(
    ("text", "same", "note"),
    [
        ("x = 1, w = 1, x + w = 2", "x = w = 1", "x + w = 2 is redundant: it follows from x = 1 and w = 1."),
        ("x = 0, x = 0", "x", "x = 0 is redundant: it is a repeat."),
        ("0.1 x + 0.2 x = 0.3 x, w", "w", "always holds"),
        ("100.1 x - 100 x = 0.1 x, w", "w", "always holds"),
        ("x + 0.1 + 0.2 = 0.3, x = 0", "x", "repeat"),
        ("1e-15 x + w, w, x + e, e", "x, w, e", "e = 0 is redundant"),
        ("x + w + e, x + 1.0000001 w + 1.0000002 e, w + 2 e", "x + w + e, w + 2 e", "w + 2 e = 0 is redundant"),
    ],
)
def test_a_redundant_restriction_is_dropped_and_named(fit, text, same, note):
    test, expected = fit.test(text), fit.test(same)
    assert test.df == expected.df
    close(test.F, expected.F, rtol=1e-6)
    assert note in test.notes[0]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("x = 1, w = 1, x + w = 3", "x + w = 3 contradicts x = 1 and w = 1"),
        ("x = 1e-20, x = 2e-20", "contradicts"),
        ("e = 1e10, x = 1, x = 1.001", "x = 1.001 contradicts x = 1."),
        ("x/w = 2, w/x = 0.5", "either restates or contradicts"),
        ("x - x = 1", "can never hold"),
        ("x = x", "nothing to test"),
        ("x = 1e300", "too far"),
        ("1e-300 x = 1e300", "too far"),
        ("x/0 = 1", "undefined"),
        ("log(b3) = 1", "undefined"),
        ("floor(b2) = 1", "flat"),
        ("b0", "numbered from 1"),
        ("b17", "b16 is a b"),
        ("B2", "Did you mean b2?"),
        ("b2:b4", "b2..b4"),
        ("b4..b2", "backwards"),
        ("p", "Did you mean log(p)?"),
        ("exp(x) = 1", "write b[x]"),
        ("w^2 = 1", "write b[w]"),
        ("g*e", "For the term, write g:e"),
        ("ha:z3", "both a label and a column"),
        ("g[a]", "reference level"),
        ("g = b2..b4", "different numbers"),
        ("elastcity(x)", "Did you mean elasticity?"),
        ("sum(x, w)", "one term or range"),
        ("x > 0", "either hypothesis"),
        ("x != 0", "includes equality"),
        ("H1: x = 0", "Equality belongs in H0"),
        ("H0: x <= 0, w <= 0", "exactly one"),
        ("H0: x = 1; H1: x > 2", "not an alternative"),
        ("H0: x <= 1; H1: x < 1", "not an alternative"),
        ("H0: x = 1; H1: w > 1", "not an alternative"),
        ("", "empty"),
        (["x", 3], "Expected text"),
    ],
)
def test_refusals(fit, text, advice):
    assert advice in refusal(fit.test, text).message


def test_columns_called_like_numbers():
    fit = bh.fit("y ~ b2 + b2^2 + b3", panel().rename(columns={"x": "b2", "w": "b3"}))
    echoes = [fit.test(text).hypothesis for text in ("b2", "b2^2", "b[b3]", "`b3`", "b[3]")]
    assert echoes == ["b2 = 0", "I(b2^2) = 0", "b3 = 0", "b3 = 0", "I(b2^2) = 0"]
    assert "ambiguous" in refusal(fit.test, "b3").message


def test_a_dropped_column():
    fit = bh.fit("y ~ x + I(2*x) + w", panel())
    assert "dropped" in refusal(fit.test, "b3 + b4").message
    assert "dropped" in refusal(fit.test, "sum(slopes)").message
    close(fit.test("slopes").F, bh.fit("y ~ x + w", panel()).F)


def test_what_a_fit_imposes_counts_as_given():
    data = panel()
    fit = bh.fit("y ~ x + w + e", data).restrict("x + w = 0")
    close(fit.test("x = 1, w = -1").F, bh.fit("y ~ I(x - w) + e", data).test("b2 = 1").F)
    assert "contradicts the fit's restrictions" in refusal(fit.test, "x + w = 1").message
    assert fit.estimate("x + w").std_error == 0
