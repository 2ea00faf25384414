import pytest

import betahat as bh
from language.reading import formula, refusal, terms

# The terms and the intercept are those of R's terms(); the order is ours.
AS_IN_R = {
    "b + a + b": "Intercept b a",
    "a:b + c + b:a": "Intercept a:b c",
    "a*b*c": "Intercept a b c a:b a:c b:c a:b:c",
    "a*b - a": "Intercept b a:b",
    "a*b/c": "Intercept a b a:b a:b:c",
    "a/(b + c)": "Intercept a a:b a:c",
    "(a + b)/c": "Intercept a b a:b:c",
    "(a + b) %in% (c + d)": "Intercept a:c:d b:c:d",
    "(a + b):(c + d)": "Intercept a:c a:d b:c b:d",
    "(a + b + c)^2 - a:c": "Intercept a b c a:b b:c",
    "(a + b)^9": "Intercept a b a:b",
    "a + (b + a - a + 1)": "Intercept a b",
    "a*b - a*c": "Intercept b a:b",
    ". - y - (b + d + w + z)": "Intercept a c x",
    ". - b - d - w - z | z": "a c x",
    "a - 1": "a",
    "0 + a": "a",
    "-1 + a + 1": "Intercept a",
    "a - 0": "Intercept a",
    "b + (-1 + a)": "b a",
    "0 + a + b - (a - 1)": "Intercept b",
    "1": "Intercept",
    ". - b - d - w - z": "Intercept a c x",
}


@pytest.mark.parametrize(("right", "expected"), AS_IN_R.items())
def test_term_algebra(right, expected):
    assert terms(f"y ~ {right}") == expected.split()


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("x + x^2 + x**2 + I(x^2)", ["x", "I(x^2)"]),
        ("log(x)^2 + x^-1", ["I(log(x)^2)", "I(x^-1)"]),
        ("a:x^2", ["a:I(x^2)"]),
        ("log(x) + ln(x) + np.log(x) + I(log(X))", ["log(x)"]),
        ("log(x, 2) + log(base=2, x=x)", ["log(x, 2)"]),
        ("lag(x, 1:2) + lag(x) + lead(x, -2)", ["lag(x, 1)", "lag(x, 2)"]),
        ("a + [x + x:a ~ z + z:a] + b", ["a", "x", "x:a", "b"]),
        ("a*x - x - a:x + [x ~ z]", ["a", "x"]),
    ],
)
def test_powers_spellings_and_written_order(right, expected):
    assert terms(f"y ~ {right}") == ["Intercept", *expected]


def test_roles():
    model = formula("log(y/d) ~ . + [x ~ z] + (offset(w) + [c ~ z + z^2]) + offset(w) - w | b")
    roles = (model.exogenous, model.endogenous, model.instruments, model.effects)
    assert [list(map(str, role)) for role in roles] == [["a"], ["x", "c"], ["z", "I(z^2)"], ["b"]]
    assert [offset.node.text for offset in model.offsets] == ["w"]


def test_any_column_can_be_named():
    columns = ["y", "GDP per head", "log.wage", "größe", "ค่า", "é", " Age ", "a`b", "two\nlines", "model", "h1", "pi"]
    text = "y ~ `GDP per head` + log.wage + GRÖSSE + ค่า + e\u0301 + age + `a``b` + `two\nlines` + model + h1 + pi"
    assert terms(text, columns)[1:] == columns[1:]


def test_case_is_forgiven_only_when_one_column_fits():
    assert terms("y ~ Ab + AB", ["y", "Ab", "AB"])[1:] == ["Ab", "AB"]
    assert "Ab and AB" in refusal(terms, "y ~ ab", ["y", "Ab", "AB"]).message


def test_what_does_nothing_is_noted():
    assert "write ^2" in formula("y ~ a*a").notes[0]


REFUSED = {
    "(x - 40)^2": ("(x - 40)^2", "I((x - 40)^2)"),
    "(a/b)^2": ("(a/b)^2", "I((a/b)^2)"),
    "2*a": ("2", "I(...)"),
    "a*(b - 1)": ("1", "main sum"),
    "(a - a)*b": ("(a - a)*b", "no terms left"),
    "a > 2": ("a > 2", "I(a > 2)"),
    "'a'": ("'a'", "write a"),
    "x + a-c": ("c", "write a..c. To subtract, write I(a - c)"),
    "[x ~ a-c]": ("c", "write a..c."),
    "a + (b - a)": ("a", "I(b - a)"),
    "-a + b": ("a", "Leave it out"),
    "a + b - (a + c)": ("(a + c)", "c cannot be removed"),
    "a - offset(w)": ("offset(w)", "offset(-w)"),
    "a + [x ~ z] - x": ("x", "then removed"),
    "x + [x ~ z]": ("x", "both"),
    "a*[x ~ z]": ("[x ~ z]", "is added"),
    "a [x ~ z]": ("a [x ~ z]", "Put a +"),
    "a | b | c": ("c", "one |"),
    "y": ("y", "outcome"),
    "0": ("0", "nothing to estimate"),
    "a + xx": ("xx", "Did you mean x?"),
    "x²": ("x²", "x^2"),
    "lgo(a)": ("lgo", "Did you mean log?"),
    "relevel(a)": ("relevel", "C(a, ref="),
    "max(a, 2)": ("max(a, 2)", "pmax"),
    "I(a = 1)": ("I(a = 1)", "=="),
    "C(a, ref=1, base=2)": ("C(a, ref=1, base=2)", "twice"),
    "log(lag(x, 1:2))": ("1:2", "several terms"),
}


@pytest.mark.parametrize("right", REFUSED)
def test_refusals(right):
    marked, advice = REFUSED[right]
    error = refusal(formula, f"y ~ {right}")
    assert error.span.text == marked
    assert advice in error.message


@pytest.mark.parametrize(
    "call",
    ["open(PATH, 'w')", "eval(\"open(PATH, 'w')\")", "np.save(PATH, x)", "x.tofile(PATH)", "{open(PATH, 'w')}"],
)
def test_user_text_is_never_run(call, tmp_path):
    text = call.replace("PATH", repr((tmp_path / "made").as_posix()))
    data = {"y": [1.0, 3, 2, 5, 4, 7], "x": [1.0, 2, 3, 4, 6, 5], text: [text, "b"] * 3}
    fit = bh.fit(f"y ~ x*`{text}`", data)
    assert fit.nobs == 6
    refusal(bh.fit, f"y ~ I({text})", {"y": data["y"], "x": data["x"]})
    refusal(bh.fit, "y ~ x", data, where=f"x > {text}")
    refusal(fit.test, f"x = {text}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("y ~ log(a)#b", "write a:b"),
        ("y ~ i.a", "Write C(a)"),
        ("y ~ L.y", "Write lag(y)"),
        ("y ~ a if b == 1", "the option where"),
        ("y ~ a + (x = z)", "[x ~ z]"),
        ("y ~ 2", "write `2`"),
    ],
)
def test_habits_from_other_tools_are_refused_with_the_cure(text, cure):
    assert cure in refusal(formula, text, "yabcxz2").message


@pytest.mark.parametrize("comment", [" #b", "# b", "## b", "#", " ## b", "\n#b"])
def test_a_comment_needs_a_space_on_only_one_side(comment):
    assert terms(f"y ~ a{comment}") == ["Intercept", "a"]
