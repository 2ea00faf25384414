"""What the likelihood families share: tables drawn from a true model, and all that its fit then states.

An outcome is a quantile of its distribution given the regressors. So ranks that are shared within clusters, or that
persist, make the rows dependent and leave the model of each row true.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import signal, special

import betahat as bh
from betahat.postestimation.marginal import marginal_effects
from size.least_squares import estimate_misses
from size.study import Design

X, Z = 0.6, -0.4  # the slopes. That of the dummy d is 0, as are those of any further regressors
POINT = {"x": 1.0, "z": 0.0, "d": 1.0}
DESCRIPTIONS = ("classification", "collinearity", "exclusion")  # findings that have no null to hold
_STEP = 1e-5


@dataclass(frozen=True)
class Model:
    name: str
    method: str
    quantile: Callable  # of the outcome, from the rank and the index
    mean: Callable | None  # what is predicted, from the index
    ancillary: Mapping[str, float] = field(default_factory=dict)
    equation: str = "{}"  # how the slope of a term is named
    outcome: object = None  # the category whose probability is the mean
    untrue: tuple[str, ...] = ()  # the findings whose null does not hold
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    rows: int
    intercept: float = 0.0
    treated: float = 0.5  # the share of the rows, or of the clusters, in which d is 1
    is_heavy: bool = False  # x is lognormal
    further: int = 0  # regressors
    clusters: int = 0  # which share half the variance of x and of the ranks, and all that of d
    persistence: float = 0.0  # of x and of the ranks
    weights: str | None = None  # lognormal ones, as this text gives them
    groups: int = 0  # each with a fixed effect, which x depends on
    periods: int = 0  # a second set of effects

    def normal(self, rng):
        own = rng.standard_normal(self.rows)
        if self.clusters:
            return (own + rng.standard_normal(self.clusters)[self.places(self.clusters)]) / np.sqrt(2)
        own[1:] *= np.sqrt(1 - self.persistence**2)
        return signal.lfilter([1], [1, -self.persistence], own)

    def places(self, count):
        return np.arange(self.rows) * count // self.rows

    def draw(self, rng):
        """The columns but the outcome, each row's index, and its rank."""
        x, z, t = self.normal(rng), rng.standard_normal(self.rows), np.arange(self.rows)
        effect = rng.standard_normal(self.groups)[self.places(self.groups)] / 2 if self.groups else 0.0
        x = (np.exp(x) - 1.65) / 2.16 if self.is_heavy else x + effect
        is_treated = self.places(self.clusters) < self.treated * self.clusters if self.clusters else None
        d = rng.permutation(t < self.treated * self.rows) if is_treated is None or self.groups else is_treated
        columns = {"x": x, "z": z, "d": 1.0 * d, "t": t, "w": rng.lognormal(size=self.rows)}
        columns |= {"cluster": self.places(self.clusters), "group": self.places(self.groups)}
        columns |= {"period": t % max(self.periods, 1)} | {name: rng.standard_normal(self.rows) for name in self.others}
        return columns, self.intercept + X * x + Z * z + effect, special.ndtr(self.normal(rng))

    @property
    def others(self):
        return [f"v{j}" for j in range(self.further)]

    def formula(self, *terms):
        effects = " | group" * bool(self.groups) + " + period" * bool(self.periods)
        return f"y ~ {' + '.join(terms)}{effects}"

    @property
    def options(self):
        if self.persistence:
            return {"vcov": "HAC", "time": "t"}
        return {"vcov": "cluster(cluster)" if self.clusters else None, "weights": self.weights}


def rejects(test):
    return None if test.safeguard and np.isnan(test.safeguard.pvalue) else test.rejects


def misses(lower, upper, truth):
    return None if np.isnan(lower + upper) else not lower <= truth <= upper


def intervals(table):
    return dict(zip(table.index, table.to_numpy()[:, -2:], strict=True))


def answered(questions):
    """What is refused is withheld."""

    def answer(question):
        try:
            return question()
        except bh.Error:
            return None

    return {statement: answer(question) for statement, question in questions.items()}


def of_coefficients(model, fit, slopes):
    """`slopes` has the true ones. Intervals are those that the summary says to go by."""
    name, printed = model.equation.format, intervals(fit._results.tidy(deciding=True))
    claims = {"one slope": f"{name('x')} = {X}", "all slopes": [f"{name(term)} = {b}" for term, b in slopes.items()]}
    if model.ancillary:
        last, value = list(model.ancillary.items())[-1]
        claims["last parameter"] = f"{last} = {value}"

    def test(claim, method="wald"):
        return rejects(fit.test(claim, method))

    def covers(label, truth):
        return misses(*printed[label], truth)

    questions = {
        f"`test`, {word}: {subject}": partial(test, claim, word.lower())
        for word in ("Wald", "LR", "LM")
        for subject, claim in claims.items()
    }
    questions["`test`, Wald: a ratio"] = partial(test, f"{name('z')} / {name('x')} = {Z / X}")
    questions["interval: a slope"] = partial(covers, name("x"), X)
    questions["interval: a dummy"] = partial(covers, name("d"), 0)
    questions |= {f"interval: `{label}`": partial(covers, label, truth) for label, truth in model.ancillary.items()}
    return answered(questions)


def of_means(model, table, fit, index, weights):
    def slope(at):
        return (model.mean(at + _STEP) - model.mean(at - _STEP)) / (2 * _STEP) * X

    def effect(term, truth):
        return misses(*effects[term], truth)

    def predicted():
        found = fit.predict_interval(
            {key: [value] for key, value in point.items()}, "confidence", outcome=model.outcome
        )
        return misses(*intervals(found)[0], model.mean(there))

    def at_point(quantity, truth):
        return estimate_misses(quantity("x", point, outcome=model.outcome), truth)

    point, there = POINT | dict.fromkeys(table.others, 0.0), np.array([table.intercept + X * POINT["x"]])
    if fit.nobs < table.rows:  # an average is over the rows that are left
        index, weights = index[left := fit.fitted.index], weights[left]
    found = marginal_effects(fit._fit, outcome=model.outcome)
    effects = intervals(found.stacked().tidy(found.labels, deciding=True))
    questions = {
        "`marginal_effects`: a slope": partial(effect, "x", np.average(slope(index), weights=weights)),
        "`marginal_effects`: a dummy": partial(effect, "d", 0),
    }
    if not table.groups:
        questions["`slope` at a point"] = partial(at_point, fit.slope, slope(there))
        questions["`elasticity` at a point"] = partial(at_point, fit.elasticity, slope(there) / model.mean(there))
        questions["`predict_interval`, and a curve's band"] = predicted
    return answered(questions)


def of_findings(model, fit):
    findings = {key: own for key, own in fit.diagnose().items() if key not in (*DESCRIPTIONS, *model.untrue)}
    return {f"`diagnose`: {key}": None if np.isnan(own.pvalue) else own.rejects for key, own in findings.items()}


def statements(model, table, rng):
    columns, index, rank = table.draw(rng)
    data, slopes = columns | {"y": model.quantile(rank, index)}, {"x": X, "z": Z, "d": 0}
    slopes |= dict.fromkeys(table.others, 0)
    fit = bh.fit(table.formula(*slopes), data, method=model.method, **table.options, **model.options)
    found = of_coefficients(model, fit, slopes) | of_findings(model, fit)
    weights = columns["w"] if table.weights else np.ones(table.rows)
    return found | of_means(model, table, fit, index, weights) if model.mean else found


def design(model, words, table, replications=300, *, awkward=True):
    return Design(f"{model.name}, {words}", partial(statements, model, table), awkward, replications)
