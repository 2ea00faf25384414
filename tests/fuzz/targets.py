"""What the fuzzer feeds its text to. Each target must return, or raise a `bh.Error`."""

import json
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

import betahat as bh
from betahat.language.formula import expand_formula
from betahat.language.parser import WrittenSystem, parse_expression
from betahat.language.spec_file import parse_file
from betahat.language.system import expand_system
from betahat.options.fits import IN_LANGUAGE, MODEL_OPTIONS
from betahat.planner.resolving import vocabulary_for

ROWS = 24


@cache
def table() -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    columns = {name: random.uniform(1, 5, ROWS) for name in ("y", "x", "w", "z", "v", "a b", "b9")}
    columns["w"][3] = np.nan
    rows = np.arange(ROWS)
    return columns | {"g": np.array(["e", "n", "w"])[rows % 3], "d": rows % 2 == 0, "t": rows // 4, "u": rows % 4}


@cache
def panel() -> pd.DataFrame:
    """Enough rows and kinds of column for every family: 16 units in 5 periods, or 80 months."""
    random, rows = np.random.default_rng(2), np.arange(80)
    columns = {name: random.uniform(1, 5, len(rows)) for name in "yxwzv"}
    columns["x"] += columns["z"]
    outcomes = {"d": random.random(80) < 0.5, "k": random.geometric(0.4, 80) - 1, "g": random.choice([*"enw"], 80)}
    places = {"u": rows // 5, "t": rows % 5, "day": pd.date_range("2000-01", periods=80, freq="MS")}
    return pd.DataFrame(columns | outcomes | places)


@cache
def fits() -> tuple[bh.Fit, ...]:
    plain = bh.fit("log(y) ~ x + x^2 + g*w + lag(v, 1:2)", table())
    return plain, plain.restrict("x = 1"), bh.fit("y ~ d + I(2*d) + [x ~ z + v]", table(), vcov="cluster(g)")


def _names_no_file(text: str) -> bool:
    written = parse_file(text)
    names = [*written.options, *(name for one in (*written.specs, *written.analyses) for name in one.options)]
    lines = [line.name.text.lower() for exhibit in written.exhibits for line in exhibit.lines]
    return all(name in {*IN_LANGUAGE, "test_method"} for name in names) and not {"data", "save"} & set(lines)


def many(text: str) -> None:
    if _names_no_file(text):
        str(bh.fit_many(text, table()))


def file(text: str, ending: str = "") -> None:
    if _names_no_file(text):
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(table()).to_csv(Path(folder, "d.csv"), index=False)
            Path(folder, "m.bh").write_text(f"data: d.csv\n{text}{ending}", encoding="utf-8", errors="replace")
            json.dumps((done := bh.run(Path(folder, "m.bh"))).to_dict(), allow_nan=False)
            str(done)


def spec(text: str) -> None:
    """A formula or a whole .bh text. Only one with no file options is fitted, so the text never picks a path."""
    if _names_no_file(text):
        fit = bh.fit(text, table())
        str(fit)
        str(fit.test("slopes = 0"))


def family(text: str) -> None:
    """A spec for any estimator, and all that is then asked of its fit."""
    if _names_no_file(text):
        fit = bh.fit(text, panel())
        json.dumps(fit.to_dict(), allow_nan=False)
        str(fit)
        for ask in (fit.diagnose, fit.marginal_effects, partial(fit.predict, panel()), partial(bh.table, [fit])):
            with suppress(bh.Error):
                str(ask())


def terms(text: str) -> None:
    """Far quicker than fitting, so it reaches deeper into the parser and the term algebra."""
    for one in parse_file(text).specs:
        vocabulary = vocabulary_for(tuple(table()), frozenset(), "", one.definitions)
        if isinstance(one.formula, WrittenSystem):
            expand_system(one.formula, vocabulary, one.options.get("endogenous"), one.options.get("instruments"))
        else:
            expand_formula(one.formula, vocabulary)


def claims(text: str) -> None:
    test = fits()[0].test(text)
    assert test.F >= 0 and 0 <= test.pvalue <= 1


def hypothesis(text: str) -> None:
    for fit in fits():
        for use in (fit.test, fit.estimate, fit.restrict):
            with suppress(bh.Error):
                str(use(text))
    str(fits()[0].test(text))


def option(name: str, text: str) -> None:
    str(bh.fit("y ~ lag(w) + [x ~ z + v]", table(), **{name: text}))


def prior(text: str) -> None:
    for method in ("bayes", "bayes(conjugate)"):
        str(bh.fit("y ~ x + g + lag(w)", table(), method=method, prior=text))


@cache
def posterior() -> bh.Fit:
    return bh.fit("log(y) ~ x + x^2 + g*w", table(), method="bayes", prior="slopes ~ normal(0, 1)")


def belief(text: str) -> None:
    for use in (posterior().estimate, posterior().restrict):
        with suppress(bh.Error):
            str(use(text))
    str(posterior().test(text))


def round_trip(text: str) -> None:
    tree = parse_expression(text)
    assert parse_expression(tree.text) == tree


TARGETS: dict[str, Callable[[str], None]] = {
    "spec": spec,
    "family": family,
    "many": many,
    "file": file,
    "figure": partial(file, ending="\nsave: f.svg"),
    "terms": terms,
    "hypothesis": hypothesis,
    "claims": claims,
    "round_trip": round_trip,
    **{name: partial(option, name) for name in MODEL_OPTIONS},
    "prior": prior,
    "belief": belief,
}


def run(target: str, text: str) -> str:
    """The error's message, or nothing if the text is accepted. Any warning but our own is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", bh.Caution)
        try:
            TARGETS[target](text)
        except bh.Error as error:
            return str(error)
    return ""
