"""Refuses AER's y ~ x + w | z + w, whose list of instruments would be absorbed as fixed effects."""

import math

import numpy as np

from betahat.data.labels import Labels, crossed
from betahat.data.table import DataTable
from betahat.design.sample import Sample, columns_of
from betahat.errors import SpecError, listing
from betahat.language.formula import Formula
from betahat.language.nodes import is_call
from betahat.language.terms import Term

_TELLING_PAIRS = 4  # where chance would put so many pairs of rows in one cell, it puts none under 2% of the time


def refuse_repeated_regressors(formula: Formula, table: DataTable | None) -> None:
    """A list of instruments repeats the exogenous regressors, which as effects would only be absorbed."""
    if not (shared := [term for term in formula.effects if term in formula.regressors]) or formula.endogenous:
        return
    left, right = _unshared(formula)
    has_factor = any(is_call(variable.node, "C") for term in right for variable in term.variables)
    if not left or (len(right) < len(left) and not has_factor):  # it fails the order condition
        return
    # treated*post | id + post names post only for the sake of the interaction.
    if _is_interacted(shared, left) and not _is_interacted(shared, right):
        return
    if table is not None and len(shared) == 1 and any(_index_a_panel(term, shared[0], table) for term in right):
        return
    raise SpecError(
        f"What follows | are fixed effects, but {shared[0]} stands on both sides, as in AER's list of instruments. "
        f"For instruments, write {formula.as_instrumented()}. "
        f"For fixed effects, take {listing(shared)} out of the regressors.",
        shared[0].span,
    )


def refuse_measurements(formula: Formula, sample: Sample, repeated: Sample) -> None:
    """With no exogenous regressor to repeat, y ~ x | z shows only in z: it is a measurement, and forms no groups.

    `repeated` is the sample without its singletons.
    """
    if 2 * repeated.nobs < sample.nobs and all(_unshared(formula)) and not formula.endogenous:
        for term in formula.effects:
            if _is_measured(groups := sample.groups(term)) and 2 * len(groups.levels) > len(sample):
                raise SpecError(
                    f"What follows | are fixed effects, but {term} is a measurement, which makes singletons. "
                    f"For instruments, write {formula.as_instrumented()}. If it does form groups, write C({term}).",
                    term.span,
                )


def _unshared(formula: Formula) -> tuple[list[Term], list[Term]]:
    """What AER takes for the endogenous regressors, and for the excluded instruments."""
    left, right = formula.regressors, formula.effects
    return [term for term in left if term not in right], [term for term in right if term not in left]


def _is_interacted(terms: list[Term], others: list[Term]) -> bool:
    return any(term.identity < other.identity for term in terms for other in others)


def _is_measured(labels: Labels) -> bool:
    return labels.levels.dtype.kind == "f" and not labels.declared and bool((labels.levels.to_numpy() % 1).any())


def _index_a_panel(unit: Term, time: Term, table: DataTable) -> bool:
    """As id and t do in y ~ x + t | id + t: no two rows share both, and not by chance."""
    names = columns_of(*(variable.node for variable in (*unit.variables, *time.variables)))
    if len(ids := [table.labels(name) for name in names]) != 2:
        return False
    complete = np.flatnonzero((ids[0].codes >= 0) & (ids[1].codes >= 0))
    first, second = (labels[complete].used() for labels in ids)
    by_chance = _pairs(first) * _pairs(second) / max(math.comb(len(complete), 2), 1)
    is_balanced = len(complete) == len(first.levels) * len(second.levels)
    return (is_balanced or by_chance >= _TELLING_PAIRS) and not _pairs(crossed([first, second]))


def _pairs(labels: Labels) -> int:
    """The pairs of rows that share a level."""
    counts = np.bincount(labels.codes)
    return int(counts @ (counts - 1)) // 2
