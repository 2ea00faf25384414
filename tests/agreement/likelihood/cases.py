"""Random binary, count, categorical and censored models. A family and a seed fix a case."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import betahat as bh
from likelihoods import LEFT, RIGHT, TOBIT

FAMILIES = {
    "binary": ("logit", "probit", "clogit"),
    "counts": ("poisson", "negbin"),
    "categorical": ("ologit", "oprobit", "mlogit"),
    "censored": (TOBIT, "heckman", "heckman(twostep)"),
}
# Each term's columns, in a form that R reads too.
TERMS = {
    "log(p)": lambda t: [np.log(t.p)],
    "I(a^2)": lambda t: [t.a**2],
    "flag": lambda t: [t.flag],
    "g": lambda t: [t.g == "b", t.g == "c"],
    "flag:p": lambda t: [t.flag * t.p],
}
COVARIANCES = ("classical", "classical", "HC0", "HC1", "HC3", "cluster(shop)", "cluster(firm)", "cluster(shop, year)")
WEIGHTS = (None, None, "w", "frequency(n)", "sampling(w)")
SUM = 0.25  # of the slopes of x and a, under a restriction
_FIRMS, _YEARS, _SHOPS = 6, 12, 40


@dataclass(frozen=True)
class Case:
    """y on x, a and further terms. A selection equation has x and z."""

    table: pd.DataFrame
    method: str
    terms: list[str]
    effects: list[str]
    offset: bool
    weights: str | None
    vcov: str
    is_restricted: bool

    @property
    def formula(self):
        right = " + ".join(["x", "a", *self.terms, *["offset(o)"] * self.offset])
        return f"y ~ {right}" + (f" | {' + '.join(self.effects)}" if self.effects else "")

    @property
    def is_selected(self):
        return self.method.startswith("heckman")

    def __str__(self):
        return f"{self.method}: {self.formula}; {self.weights}; {self.vcov}{'; restricted' * self.is_restricted}"

    def fit(self):
        method = f"{self.method}(conditional=FALSE)" if self.effects and self.method in ("logit", "probit") else None
        options = {"selection": "s ~ x + z"} if self.is_selected else {}
        fit = bh.fit(
            self.formula, self.table, method=method or self.method, weights=self.weights, vcov=self.vcov, **options
        )
        if not self.is_restricted:
            return fit
        return fit.restrict("a = 0" if self.method == "mlogit" else f"x + a = {SUM}")

    def sample(self):
        """The rows that count, each written out as often as it occurs, and with its weight in w."""
        t, text = self.table, f"{self.formula} {self.weights} {self.vcov}"
        words = set("".join(own if own.isalpha() else " " for own in text).split())
        is_known = t[[name for name in t if name in words]].notna()
        optional = [name for name in is_known if name in ("y", "a", "p", "flag", "g", "o") and self.is_selected]
        is_usable = is_known.all(axis=1) | (t.s == 0 if self.is_selected else False)  # these need only what selects
        t = t.assign(is_usable=is_usable)[is_known.drop(columns=optional).all(axis=1)]
        if self.weights == "frequency(n)":
            t = t.loc[t.index.repeat(t.n)]
        t = t[t.w > 0] if self.weights in ("w", "sampling(w)") else t.assign(w=1.0)
        for effect in self.effects:
            t = t[t.groupby(effect).y.transform("size") > 1]
        if self.weights == "sampling(w)":  # they are scaled before the likelihood drops any rows
            t = t.assign(w=t.w / t.w.mean())
        t = t[t.is_usable]
        for effect in self.effects:
            y = t.groupby(effect).y
            t = t[(y.transform("max") > 0) & ((y.transform("min") < 1) | (self.method == "poisson"))]
        return t


def make_case(family, seed):
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])

    def pick(items):
        return items[rng.integers(len(items))]

    method = FAMILIES[family][seed % len(FAMILIES[family])]
    weights, effects, covariances = pick(WEIGHTS), [], COVARIANCES
    if method in ("logit", "probit", "poisson"):
        effects = pick([[], [], ["firm"], ["firm", "year"]])
    elif method == "clogit":
        effects, covariances = ["person"], ("classical", "cluster(person)", "cluster(shop)")
    else:  # the leverage of a row that has several indexes has no textbook form
        covariances = [own for own in covariances if own != "HC3"]
    vcov = pick([own for own in covariances if own != "classical" or weights != "sampling(w)"])
    terms = [own for own in TERMS if rng.random() < (0.2 if method == "mlogit" else 0.4)]
    offset, is_restricted = rng.random() < 0.25 and method != "mlogit", rng.random() < 0.25 and "twostep" not in method
    return Case(_table(rng, method, offset), method, terms, effects, offset, weights, vcov, is_restricted)


def _table(rng, method, offset):
    """With missing values, zero weights, and sometimes a firm whose outcome is 0 throughout."""
    rows = int(rng.integers(250, 400))
    t = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["x", "a", "z", "o"])
    person = np.sort(rng.integers(0, rows // 3, rows))
    by_row = person if method == "clogit" else np.arange(rows)
    t = t.assign(
        o=t.o / 3,
        p=rng.uniform(0.5, 4, rows),
        flag=rng.integers(0, 2, rows).astype(float),
        g=rng.choice(list("abc"), rows),
        person=person,
        shop=person % _SHOPS,
        firm=rng.integers(0, _FIRMS, rows),
        year=rng.integers(0, _YEARS, rows),
        w=(rng.uniform(0.3, 3, rows) * (rng.random(rows) > 0.02))[by_row],
        n=rng.integers(0, 3, rows) if method == "clogit" else rng.integers(0, 4, rows),
    )
    index = 0.6 * t.x - 0.4 * t.a + 0.3 * (t.g == "b") + 0.1 * t.firm + t.o * offset
    error = rng.normal(size=rows)
    t["s"] = 1 * (0.4 + 0.4 * t.x + t.z + 0.4 * error + rng.normal(size=rows) > 0)
    t["y"] = _outcome(rng, method, index.to_numpy(), error, t.s)
    if method in ("logit", "probit", "poisson") and rng.random() < 0.3:
        t["y"] = t.y.mask(t.firm == 0, 0)
    for name in ("y", "a", "p", "flag", "g", "w", "shop"):
        if rng.random() < 0.3:
            t[name] = t[name].mask(rng.random(rows) < 0.03)
    return t


def _outcome(rng, method, index, error, selected):
    if method in ("poisson", "negbin"):
        return rng.poisson(np.exp(index) * rng.gamma(1.5, 1 / 1.5, len(index)))
    if method == "mlogit":
        return (np.outer(index, [0, 1, -0.5]) + rng.gumbel(size=(len(index), 3))).argmax(axis=1)
    if method == TOBIT:
        return (index + 1.5 * error).clip(LEFT, RIGHT)
    if method.startswith("heckman"):
        return np.where(selected, index + error, np.nan)
    return np.digitize(index + 1.5 * error, [-1, 0.3, 1.5] if method in ("ologit", "oprobit") else [0.3])
