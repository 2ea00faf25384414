"""Ranks models of one outcome on one sample, and tests those that are nested."""

import math
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat.design.blocks import Block
from betahat.design.rows import Matrix
from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.display.shown import Shown
from betahat.errors import DataError, counted, leading, listing
from betahat.estimation.capabilities import Comparable, HasPosterior, require
from betahat.estimation.fitted import FittedModel
from betahat.inference.distributions import joint_text
from betahat.inference.posterior import factor_text, probability_text
from betahat.inference.tests import Test
from betahat.numerics.threads import add
from betahat.postestimation.variables import as_value, uncoded

_SIDE_BY_SIDE = "Set them side by side with bh.table."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    table: pd.DataFrame  # one row for each model, the lowest BIC first
    tests: dict[tuple[str, str], Test]  # by (smaller, larger)
    formulas: dict[str, str]
    notes: tuple[str, ...]
    headings: Mapping[str, str]  # of the columns that are printed

    @property
    def best(self) -> str:
        return str(self.table.index[0])

    def document(self) -> list[Element]:
        rows = [
            [str(name), str(int(row["k"])), *map(numbers.number, row[list(self.headings)])]
            for name, row in self.table.iterrows()
        ]
        nested = [
            (f"{small} in {large}", f"{joint_text(test.F, test.df)}. {test.conclusion}")
            for (small, large), test in self.tests.items()
        ]
        tested: list[Element] = [Heading("Nested models (H0: the smaller is enough)"), Fields(nested)]
        return [
            Heading("Models, best first by the Schwarz criterion"),
            Fields(list(self.formulas.items())),
            Grid(["", "k", *self.headings.values()], rows),
            *(tested if nested else []),
            *map(Paragraph, self.notes),
        ]


class PosteriorComparison(Comparison):
    """Its table has the most probable model first."""

    def document(self) -> list[Element]:
        evidence = self.table["log_marginal_likelihood"]
        rows = [
            [str(name), str(k), f"{own:.3f}", factor_text(own - evidence.max()), probability_text(probability)]
            for name, k, own, probability in zip(
                evidence.index, self.table["k"], evidence, self.table["probability"], strict=True
            )
        ]
        return [
            Heading("Models, the most probable first"),
            Fields(list(self.formulas.items())),
            Grid(["", "k", *self.headings.values()], rows),
            *map(Paragraph, self.notes),
        ]


def _by_evidence(fits: Mapping[str, HasPosterior]) -> Comparison:
    """P(M | y) ∝ p(y | M), for models that were equally probable beforehand."""
    evidence, errors = {}, {}
    for name, fit in fits.items():
        with leading(name):
            evidence[name], errors[name] = fit.evidence
    table = pd.DataFrame({"k": {name: fit.parameters for name, fit in fits.items()}})
    table["log_marginal_likelihood"] = pd.Series(evidence)
    table["bayes_factor"] = np.exp(table["log_marginal_likelihood"] - max(evidence.values()))
    table["probability"] = table["bayes_factor"] / table["bayes_factor"].sum()
    notes = ["Each Bayes factor is against the first. The probabilities take the models as equally likely beforehand."]
    notes += [
        f"The log marginal likelihood of {name} has a simulation error of {numbers.number(error, 2)}."
        for name, error in errors.items()
        if error
    ]
    headings = dict(zip(table.columns[1:], ("log marginal likelihood", "Bayes factor", "probability"), strict=True))
    table = table.sort_values("log_marginal_likelihood", ascending=False, kind="stable")
    return PosteriorComparison(table, {}, {name: _described(fit) for name, fit in fits.items()}, tuple(notes), headings)


def compare(given: Mapping[str, FittedModel]) -> Comparison:
    if len(given) < 2:
        raise DataError("Comparing takes at least two fits.")
    fits = {name: require(fit, Comparable, "comparison") for name, fit in given.items()}
    _check_comparable(fits)
    if posteriors := {name: fit for name, fit in fits.items() if isinstance(fit, HasPosterior)}:
        return _by_evidence(posteriors)
    first = next(iter(fits.values()))
    rows = {
        name: {"k": fit.parameters, **{measure: fit.measures[measure]() for measure in first.criteria}}
        for name, fit in fits.items()
    }
    table, ranked_by = pd.DataFrame.from_dict(rows, orient="index"), first.ranked_by
    headings = {measure: heading for measure, heading in first.criteria.items() if heading}
    notes, tests = list(dict.fromkeys(fit.ranking_caveat for fit in fits.values() if fit.ranking_caveat)), {}
    if (dispersion := _dispersion(fits.values())) is not None:
        penalty = table["k"] * math.log(first.nobs)
        table["qbic"], ranked_by, headings["qbic"] = (table["bic"] - penalty) / dispersion + penalty, "qbic", "QBIC"
        notes.append(
            f"The ranking is by QBIC, which divides the log-likelihood by the largest model's dispersion, "
            f"{numbers.number(dispersion, 3)}. AIC and BIC take that to be 1."
        )
    table = table.sort_values(ranked_by, kind="stable", na_position="first")
    if not all(fit.rows.in_memory for fit in fits.values()):
        notes.append("Streamed fits are not checked for nesting. Use test() on the larger model.")
    elif not (tests := _nested_tests(fits)):
        test = "test" if math.isinf(first.coefficients.meat.df) else "F test"
        notes.append(f"No model is nested in another in a way that can be tested, so there is no {test}.")
    formulas = {name: _described(fit) for name, fit in fits.items()}
    if len(set(formulas.values())) < len(formulas):
        formulas = {name: f"{text}, by {fits[name].plan.estimator}" for name, text in formulas.items()}
    return Comparison(table, tests, formulas, tuple(notes), headings)


def _described(fit: FittedModel) -> str:
    selection = f", with selection {fit.formula.selection.text}" if fit.formula.selection else ""
    return fit.formula.text + (f" with {fit.restriction.text}" if fit.restriction else "") + selection


def _dispersion(fits: Collection[Comparable]) -> float | None:
    """If all are quasi-likelihoods, whose criteria would otherwise change with the outcome's units."""
    *others, largest = sorted(fits, key=lambda fit: fit.parameters)
    return largest.dispersion() if largest.dispersion and all(fit.dispersion for fit in others) else None


def _nested_tests(fits: Mapping[str, Comparable]) -> dict[tuple[str, str], Test]:
    return {
        (small, large): test
        for (small, a), (large, b) in permutations(fits.items(), 2)
        if a.parameters < b.parameters and (test := b.nested_test(a, f"{small} is enough, against {large}"))
    }


def checksums(matrix: Matrix[Block]) -> NDArray[np.uint64]:
    """Of the outcome and of the weights, each with its rows' labels. Those of a stream's tables add up.

    Categories go by their values, since two fits may put them in different orders.
    """
    sample, categories = matrix.sample, matrix.design.categories
    labels = sample.values.table.index[sample.rows()]
    if labels.nlevels == 1 and labels.dtype == object:  # pandas cannot hash every kind, such as tuples
        labels = labels.map(str)
    outcome = pd.Series(matrix.gather(lambda block: block.outcome + 0.0), labels)  # which makes −0 into 0
    if categories:
        outcome = outcome.map(dict(enumerate(map(as_value, categories.levels))))
    columns = outcome, pd.Series(sample.row_weights(), labels, dtype=np.float64)
    return np.array([pd.util.hash_pandas_object(own).to_numpy().sum() for own in columns])


class Mismatch(NamedTuple):
    """Why the information criteria of two models do not compare."""

    cause: str
    detail: str
    cure: str


def mismatch_of(named: Mapping[str, FittedModel]) -> Mismatch | None:
    """The quick checks come first."""
    (first, base), *others = named.items()
    sums = cache(lambda fit: fit.rows.each_table(checksums, add))

    def scope(fit: FittedModel) -> str:
        return fit.scope if isinstance(fit, Comparable) else ""

    def reading(fit: FittedModel) -> str:
        return fit.reading_of_weights if isinstance(fit, Comparable) else ""

    def left(fit: FittedModel) -> str:
        return listing([own.label for own in fit.formula.outcomes])

    def rows(fit: FittedModel) -> str:
        return counted(fit.nobs, "row")

    def kind(fit: FittedModel) -> str:
        return fit.weighting.kind

    in_levels = "To set a log model against a linear one, compare their rsquared_levels."
    for_outcomes = in_levels if any("rsquared_levels" in fit.measures for fit in named.values()) else _SIDE_BY_SIDE
    same_rows = "Fit both to the same rows, with where= if need be."
    # Each is a cause, what must be the same, how that is shown, and a cure.
    aspects: list[tuple[str, Callable[[FittedModel], Hashable], Callable[[FittedModel], str] | None, str]] = [
        ("have different outcomes", lambda fit: frozenset(map(uncoded, fit.formula.outcomes)), left, for_outcomes),
        ("have likelihoods of different things", scope, scope, _SIDE_BY_SIDE),
        ("have different samples", lambda fit: fit.nobs, rows, same_rows),
        ("have different samples", lambda fit: sums(fit)[0], rows, same_rows),
        ("have different weights", lambda fit: sums(fit)[1], None, "Use the same."),
        ("have different kinds of weights", kind, kind, "Give both the same kind."),
        ("read their weights differently", reading, reading, "Give both the same vcov."),
    ]
    for cause, aspect, shown, cure in aspects:
        for name, fit in others:
            if aspect(fit) != aspect(base):
                return Mismatch(f"{first} and {name} {cause}", f" ({shown(base)}; {shown(fit)})" if shown else "", cure)
    return None


def _check_comparable(fits: Mapping[str, Comparable]) -> None:
    (first, base), *_ = fits.items()
    for name, fit in fits.items():
        cure = "Test the further terms of the larger model with test(), or set the fits side by side with bh.table."
        fit.weighting.refuse_sampling("a ranking by likelihood", cure)
        if fit.criteria != base.criteria:
            raise DataError(
                f"{first} is {base.plan.estimator} and {name} is {fit.plan.estimator}, whose criteria measure "
                "different things. Set them side by side with bh.table, or compare their predictions."
            )
    if found := mismatch_of(fits):
        raise DataError(f"{found.cause}{found.detail}, so their criteria do not compare. {found.cure}")
