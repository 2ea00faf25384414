"""Random models on messy tables. A seed fixes a case, and each piece of a formula knows its own plain meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

# The naive side reads a clean table under these short names; betahat reads a disguised one under the odd names.
ODD_NAMES = {"a": "GDP per head", "b": "größe", "p": "log.price", "g": "2nd region", "h": "class", "k": "__k"}
WRITTEN = {short: name if short in "bph" else f"`{name}`" for short, name in ODD_NAMES.items()}


@dataclass(frozen=True)
class Atom:
    text: str
    values: Callable[[pd.DataFrame], pd.Series | pd.DataFrame]
    is_factor: bool = False


def lagged(table, name, periods):
    known = {(firm, year): value for firm, year, value in zip(table.firm, table.year, table[name], strict=True)}
    wanted = zip(table.firm, table.year - periods, strict=True)
    return pd.Series([known.get(key, np.nan) for key in wanted], table.index)


def standardised(x):
    return (x - x.mean()) / x.std()


def quadratic(x):
    """Spans poly(x, 2): both columns are orthogonal to a constant over the rows where x is known."""
    z = standardised(x)
    return pd.DataFrame({1: z, 2: z**2 - (z**2).mean()})


NUMBERS = [
    Atom("{a}", lambda t: t.a),
    Atom("{b}", lambda t: t.b),
    Atom("count", lambda t: t["count"]),
    Atom("flag", lambda t: t.flag),
    Atom("log({p})", lambda t: np.log(t.p)),
    Atom("I(count^2)", lambda t: t["count"] ** 2),
    Atom("I(2 * {b})", lambda t: 2 * t.b),
    Atom("I({a} > 0)", lambda t: (t.a > 0).where(t.a.notna()).astype(float)),
    Atom("I({g} == 'east')", lambda t: (t.g == "east").where(t.g.notna()).astype(float)),
    Atom("scale({p})", lambda t: standardised(t.p)),
    Atom("poly({a}, 2)", lambda t: quadratic(t.a)),
    Atom("lag({b})", lambda t: lagged(t, "b", 1)),
    Atom("diff({a})", lambda t: t.a - lagged(t, "a", 1)),
]
FACTORS = [
    Atom("{g}", lambda t: t.g, True),
    Atom("C({g}, sum)", lambda t: t.g, True),
    Atom("{h}", lambda t: t.h, True),
    Atom("C({h}, helmert)", lambda t: t.h, True),
    Atom("C({k})", lambda t: t.k, True),
]
INSTRUMENTS = [
    [Atom("z1", lambda t: t.z1)],
    [Atom("z1", lambda t: t.z1), Atom("z2", lambda t: t.z2)],
    [Atom("z1", lambda t: t.z1), Atom("judge", lambda t: t.judge, True)],
    [Atom("z1", lambda t: t.z1), Atom("z2", lambda t: t.z2), Atom("I(z1 - z2)", lambda t: t.z1 - t.z2)],
]
EFFECTS = [[], [], [], ["firm"], ["year"], ["firm", "year"], ["state:year", "firm"], ["shop", "year", "state"]]
COVARIANCES = ["classical", "HC0", "HC1", "HC2", "HC3", "cluster(firm)", "cluster(shop)", "cluster(firm, year)"]
COVARIANCES += ["CR2(firm)", "HAC(2)", "DK(1)"]


@dataclass(frozen=True)
class Case:
    """y on x, on the endogenous d if there are instruments, and on other terms."""

    clean: pd.DataFrame
    messy: pd.DataFrame
    formula: str
    intercept: bool
    terms: list[tuple[Atom, ...]]
    instruments: list[Atom]
    effects: list[str]
    offset: bool
    options: dict[str, str | None]


def make_case(seed):
    rng = np.random.default_rng(seed)

    def pick(items):
        return items[rng.integers(len(items))]

    pieces, terms = ["x"], []
    for _ in range(rng.integers(4)):
        text, more = crossing(rng, [pick(pick([NUMBERS, FACTORS])) for _ in range(3)])
        pieces.append(text)
        terms += more
    instruments = pick([[], pick(INSTRUMENTS)])
    if instruments:
        pieces.append(f"[d ~ {' + '.join(atom.text for atom in instruments)}]")
    intercept, offset, effects = rng.random() < 0.8, rng.random() < 0.15, pick(EFFECTS)
    right = " + ".join([*rng.permutation(pieces), *["offset(shift)"] * offset]) + ("" if intercept else " - 1")
    formula = f"y ~ {right}" + (f" | {' + '.join(effects)}" if effects else "")
    options = {
        "method": pick(["2sls", "liml", "fuller", "gmm"]) if instruments else None,
        "vcov": pick(COVARIANCES),
        "weights": pick([None, "w"]),
        "where": pick([None, None, "count < 110"]),
        "time": "year",
        "unit": "firm",
    }
    clean = clean_table(rng)
    messy = disguised(rng, clean)
    return Case(clean, messy, formula.format(**WRITTEN), intercept, terms, instruments, effects, offset, options)


def crossing(rng, atoms):
    """Some term algebra over three atoms, with the terms that it stands for."""
    a, b, c = atoms
    shapes = [
        ("{0}", [(a,)]),
        ("{0} + {1}", [(a,), (b,)]),
        ("{0}:{1}", [(a, b)]),
        ("{0}*{1}", [(a,), (b,), (a, b)]),
        ("{0}/{1}", [(a,), (a, b)]),
        ("({0} + {1}):{2}", [(a, c), (b, c)]),
        ("({0} + {1} + {2})^2", [(a,), (b,), (c,), *combinations(atoms, 2)]),
    ]
    text, terms = shapes[rng.integers(len(shapes)) if len(set(atoms)) == 3 else 0]
    return text.format(a.text, b.text, c.text), terms


def clean_table(rng):
    """An unbalanced panel in random order, with gaps, zero weights, zeros under a log and a rare level."""
    firms, years = rng.integers(18, 30), rng.integers(9, 13)
    cells = rng.permutation(firms * years)[: int(0.9 * firms * years)]
    n = len(cells)
    table = pd.DataFrame(rng.normal(size=(n, 6)), columns=["x", "a", "b", "z1", "z2", "shift"])
    shock = rng.normal(size=n)
    table = table.assign(
        firm=cells // years,
        year=1990 + cells % years,
        state=cells // years // 4,
        shop=rng.geometric(0.06, n),
        count=rng.integers(0, 120, n).astype(float),
        flag=rng.integers(0, 2, n).astype(float),
        p=rng.lognormal(size=n) * (rng.random(n) > 0.01),
        w=rng.uniform(0.2, 3, n) * (rng.random(n) > 0.02),
        g=rng.choice(["east", "West", "NA", "île"], n, p=[0.4, 0.35, 0.235, 0.015]),
        h=rng.choice(["lo", "mid", "hi"], n),
        k=rng.choice([2.0, 10.0, -1.0], n),
        judge=rng.choice(list("ABC"), n),
        d=table.z1 + 0.5 * table.z2 + shock,
    )
    table["y"] = table.x + table.d + 0.1 * table.firm + shock + rng.normal(size=n) * (1 + table.flag)
    for name in ["y", "x", "d", "a", "b", "z1", "count", "flag", "w", "g", "h", "k", "shop"]:
        if rng.random() < 0.3:
            table[name] = table[name].mask(rng.random(n) < 0.03)
    for names in (["x"], ["a"], ["b"], ["d"], ["w"], ["z1", "z2"], ["y", "shift"]):
        table[names] *= 10.0 ** rng.choice([0, 0, 0, -12, -5, 6, 13])
    return table


def disguised(rng, clean):
    """The same values under other types, names and row labels."""
    types = {
        "count": ["Int8", "float32", "UInt8", "int8[pyarrow]", "object"],
        "flag": ["boolean", "bool[pyarrow]", "float16"],
        "a": ["Float64", "double[pyarrow]", "object", "float64"],
        "g": ["object", "string", "category", "str"],
        "h": ["string[python]", "category", "object"],
        "k": ["Int64", "float64", "category"],
        "firm": ["int16", "str", "category", "float64"],
        "shop": ["Int32", "float64"],
    }
    messy = clean.astype({name: str(rng.choice(choices)) for name, choices in types.items()})
    if rng.random() < 0.5:
        messy["year"] = pd.to_datetime(clean.year.astype(str) + "-12-31")
    return messy.rename(columns=ODD_NAMES).set_axis(rng.integers(0, 50, len(clean)))
