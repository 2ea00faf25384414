"""The tests below the coefficients of a side-by-side table, and the notes on its models."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from betahat.errors import ChangedDataError, DataError, Error, HypothesisError, SpecError, listing
from betahat.estimation.fitted import WALD, FittedModel
from betahat.estimation.presentation import CellFormat
from betahat.inference.compiler import claims_of
from betahat.inference.distributions import letter
from betahat.inference.posterior import PosteriorTest, factor_text, probability_text
from betahat.inference.safeguard import deciding
from betahat.inference.tests import Test
from betahat.language.parser import Claim
from betahat.postestimation.results import Results, names_a_quantity
from betahat.reporting.safeguards import Remark
from betahat.reporting.tables import terms
from betahat.reporting.tables.estimates import Estimates

Pair = tuple[str, str]  # a cell, and the one below it

_CHI2_METHODS = ("lr", "lm")


class _Outcome(NamedTuple):
    model: str
    method: str
    test: Test | PosteriorTest
    label: str  # of its row


def _shows_chi2(method: str, test: Test) -> bool:
    return method in _CHI2_METHODS or math.isinf(test.df[1])


def hypothesis_rows(
    named: Mapping[str, Results], extra: Mapping[str, str] | Sequence[str], style: CellFormat
) -> tuple[list[dict[str, Pair]], list[str]]:
    """Each model's cells, by the label of their row, and notes on them."""
    outcomes = [
        _Outcome(name, method, test, _stated(claims, test, results))
        for name, results in named.items()
        for (claims, method), test in zip(results.trials, results.tests, strict=True)
    ]
    notes: list[str] = []
    for label, text in extra.items() if isinstance(extra, Mapping) else [("", text) for text in extra]:
        tested, failures = _tried(named, text)
        outcomes += [outcome._replace(label=str(label) or outcome.label) for outcome in tested]
        notes += failures
    names_methods = any(outcome.method != WALD for outcome in outcomes)
    columns: dict[str, dict[str, Pair]] = {name: {} for name in named}
    for outcome in outcomes:
        suffix = f" ({_method_name(outcome.method)})" if names_methods and isinstance(outcome.test, Test) else ""
        columns[outcome.model][outcome.label + suffix] = _test_cells(outcome, style)
    classical = [(own.method, own.test) for own in outcomes if isinstance(own.test, Test)]
    keys = [_key(classical)] if classical else []
    if len(classical) < len(outcomes):
        keys.append("P is the posterior probability of an inequality, and BF the Bayes factor for an equality.")
    return list(columns.values()), [*keys, *notes]


def _method_name(method: str) -> str:
    return {WALD: "Wald", "wild": "wild bootstrap"}.get(method, method.upper())


def _key(tested: Sequence[tuple[str, Test]]) -> str:
    tests, by_chi2 = [test for _, test in tested], [method for method, test in tested if _shows_chi2(method, test)]
    statistic = "chi2" if by_chi2 else "F"
    if 0 < len(by_chi2) < len(tested):
        kinds = dict.fromkeys(_method_name(method) if method in _CHI2_METHODS else "z" for method in by_chi2)
        statistic = f"F, or chi2 where tests are by {listing(list(kinds), conjunction='or')}"
    if sided := dict.fromkeys(letter(test.df[1]) for test in tests if test.alternative):
        statistic += f", or {'/'.join(sided)} if one-sided"
    key = f"Hypotheses show {statistic}, with the p-value in brackets."
    if safeguards := [test.safeguard for test in tests if test.safeguard]:
        is_scarce = not any(own.cause for own in safeguards)
        case = "one rests on too little for the conventional p-value" if is_scarce else "the conventional one fails"
        key += f" Where {case}, it is the safeguard's."
    return key


def _tried(named: Mapping[str, Results], text: str) -> tuple[list[_Outcome], list[str]]:
    """The tests on each model that has the terms, and why any failed. That none has them is an error."""
    claims, refusals, outcomes, failures = claims_of(text), [], [], []
    for name, results in named.items():
        try:
            methods = results.methods_to_try(claims)
        except ChangedDataError:
            raise
        except Error as error:
            refusals.append(error)
            if isinstance(error, DataError):  # it has the terms, but needs a category, say
                failures.append(f"{name} cannot test {text}. {error.message}")
            continue
        for method in methods:
            try:
                test = results.test(claims, method)
                outcomes.append(_Outcome(name, method, test, _stated(claims, test, results)))
            except (HypothesisError, SpecError) as error:
                if isinstance(error, SpecError) and not any(method in own.fit.test_methods for own in named.values()):
                    raise
                failures.append(f"{name} cannot test {text}. {error.message}")
    if len(refusals) == len(named):
        raise refusals[-1]
    return outcomes, failures


def _stated(claims: Sequence[Claim], test: Test | PosteriorTest, results: Results) -> str:
    """In the coefficients' names; but one about an effect or a slope as written, so that models share its row."""
    if names_a_quantity(claims, results.fit.names):
        groups = groupby(claims, lambda claim: claim.label or "H0")
        return "; ".join(f"{label}: {', '.join(claim.span.text for claim in own)}" for label, own in groups)
    if isinstance(test, PosteriorTest):
        against = f"; H1: {test.inequalities}" if test.inequalities else ""
        return f"H0: {test.hypothesis}{against}" if test.odds else test.hypothesis
    return f"H0: {test.hypothesis}; H1: {test.alternative}" if test.alternative else f"H0: {test.hypothesis}"


def _test_cells(outcome: _Outcome, style: CellFormat) -> Pair:
    test = outcome.test
    if isinstance(test, PosteriorTest):
        factor = "BF none" if test.odds and test.odds.obstacle else test.odds and f"BF {factor_text(test.odds.log)}"
        chance = f"P {probability_text(test.chance.value)}" if test.chance else ""
        return (factor, chance) if factor else (chance, "")
    joint = test.chi2 if _shows_chi2(outcome.method, test) else test.F
    value = test.t if test.alternative and test.t is not None else joint
    return style.statistic(value), f"[{style.pvalue(deciding(test.pvalue, test.safeguard))}]"


def model_facts(
    named: Mapping[str, Estimates],
    below: Sequence[Sequence[tuple[Remark, str]]],
    style: CellFormat,
    labels: Mapping[Hashable, str],
) -> dict[str, list[str]]:
    """What is too long for a cell, each with the models that share it. `below` are the remarks on statistics."""
    sharing: dict[str, list[str]] = {}
    several_files = len({own.fit.rows.source.label for own in named.values()}) > 1
    for (name, own), more in zip(named.items(), below, strict=True):
        for fact in filter(None, (own.fact, *_facts(own.fit, style, several_files), *_remarks(own, labels, more))):
            sharing.setdefault(fact, []).append(name)
    return sharing


def _remarks(estimates: Estimates, shown: Mapping[Hashable, str], below: Sequence[tuple[Remark, str]]) -> list[str]:
    """On the rows that are shown, under their labels."""
    subjects: dict[Remark, list[str]] = {}
    rows = [(terms.identity(row.parameter), row.remarks) for row in estimates.rows]
    for remark, label in [*((own, shown[key]) for key, remarks in rows if key in shown for own in remarks), *below]:
        subjects.setdefault(remark, []).append(label)
    return [f"{opening} {listing(names)}{closing}" for (opening, closing), names in subjects.items()]


def _facts(fit: FittedModel, style: CellFormat, several_files: bool) -> Iterator[str]:
    plan = fit.plan
    if plan.endogenous:
        yield " instrumented by ".join(listing([*map(style.name, own)]) for own in (plan.endogenous, plan.instruments))
    if plan.outcome_coding:
        yield f"the outcome is {plan.outcome_coding}"
    weights = [*filter(None, [plan.model.needs.weights])]
    for label, text in plan.settings():
        yield f"{label.lower()} {style.within(text, weights) if label == 'Weights' else text}"
    if several_files and (file := fit.rows.source.label):
        yield f"data from {file}"
    if fit.restriction:
        yield f"subject to {fit.restriction.text}"
    yield from fit.presentation.table_facts()
    if cause := fit.coefficients.meat.undefined:
        yield f"no standard errors, because {cause}"
