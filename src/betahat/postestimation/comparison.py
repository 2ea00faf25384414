"""Ranks models of one outcome on one sample, and tests those that are nested."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from betahat.design.blocks import Block
from betahat.design.rows import Matrix
from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.display.shown import Shown
from betahat.errors import DataError
from betahat.estimation.capabilities import Comparable, HasPosterior, require
from betahat.estimation.fitted import FittedModel
from betahat.inference.distributions import joint_text
from betahat.inference.posterior import factor_text, probability_text
from betahat.inference.tests import Test
from betahat.numerics.threads import add
from betahat.postestimation.variables import as_value, uncoded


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
        try:
            evidence[name], errors[name] = fit.evidence
        except DataError as error:
            raise type(error)(f"{name}: {error.message}") from None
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
    labels, weights = sample.values.table.index[sample.rows()], sample.weights()
    if labels.nlevels == 1 and labels.dtype == object:  # pandas cannot hash every kind, such as tuples
        labels = labels.map(str)
    outcome = pd.Series(matrix.gather(lambda block: block.outcome + 0.0), labels)  # which makes −0 into 0
    if categories:
        outcome = outcome.map(dict(enumerate(map(as_value, categories.levels))))
    columns = outcome, pd.Series(1.0 if weights is None else weights, labels, dtype=np.float64)
    return np.array([pd.util.hash_pandas_object(own).to_numpy().sum() for own in columns])


def _check_comparable(fits: Mapping[str, Comparable]) -> None:
    for fit in fits.values():
        cure = "Test the further terms of the larger model with test(), or set the fits side by side with bh.table."
        fit.weighting.refuse_sampling("a ranking by likelihood", cure)
    (first, base), *others = fits.items()
    expected = base.rows.each_table(checksums, add)
    for name, fit in others:
        if fit.criteria != base.criteria:
            raise DataError(
                f"{first} is {base.plan.estimator} and {name} is {fit.plan.estimator}, whose criteria measure "
                "different things. Set them side by side with bh.table, or compare their predictions."
            )
        left, other = base.formula.outcome, fit.formula.outcome
        if uncoded(left) != uncoded(other):
            cure = "Set them side by side with bh.table."
            if "rsquared_levels" in fit.measures:
                cure = "To set a log model against a linear one, compare their rsquared_levels."
            raise DataError(f"{first} and {name} have different left sides, {left.label} and {other.label}. {cure}")
        if fit.scope != base.scope:
            raise DataError(
                f"The likelihood of {first} is {base.scope}, and that of {name} is {fit.scope}, so they do not "
                "compare. Set them side by side with bh.table."
            )
        same_sample, same_weights = fit.rows.each_table(checksums, add) == expected
        if not same_sample:
            raise DataError(
                f"{first} and {name} have different samples ({base.nobs:,} and {fit.nobs:,} rows). "
                "Fit both to the same rows, with where= if need be."
            )
        if not same_weights:
            raise DataError(
                f"{first} and {name} have different weights, so their criteria do not compare. Use the same."
            )
        if (kinds := (base.weighting.kind, fit.weighting.kind))[0] != kinds[1]:
            raise DataError(f"{first} has {kinds[0]} weights and {name} has {kinds[1]} ones. Give both the same kind.")
        if (own := fit.reading_of_weights) != base.reading_of_weights:
            raise DataError(f"{first} has {base.reading_of_weights} and {name} has {own}. Give both the same vcov.")
