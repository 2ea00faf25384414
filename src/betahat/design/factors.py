"""Finds the levels of each factor in the sample, and refuses text that only looks like a factor."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from betahat import limits
from betahat.data.labels import NUMBER_LIKE, Labels
from betahat.design.sample import Sample
from betahat.errors import DataError
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable

_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Survey:
    """What one pass finds. Those of two tables merge."""

    nobs: int
    dropped: Counter[str]
    levels: dict[Variable, tuple[Any, ...]]  # those that occur, in any order
    declared_order: dict[Variable, tuple[Any, ...]]

    def merge(self, other: "Survey") -> "Survey":
        levels = {v: _within_limit(v, _union(own, other.levels[v])) for v, own in self.levels.items()}
        order = {v: _union(own, other.declared_order.get(v, ())) for v, own in self.declared_order.items()}
        return Survey(self.nobs + other.nobs, self.dropped + other.dropped, levels, order)

    def sorted_levels(self, variable: Variable) -> tuple[Any, ...]:
        """Text by code point and numbers by value, unless the data declare the categories to be ordered."""
        if variable in self.declared_order:
            present = set(self.levels[variable])
            return tuple(level for level in self.declared_order[variable] if level in present)
        try:
            return tuple(sorted(self.levels[variable]))
        except TypeError:
            raise changed_type(variable) from None


def changed_type(variable: Variable) -> DataError:
    message = f"{variable.label} is numbers in some rows and text in others. Give it one type throughout."
    return DataError(message, variable.node.span)


def survey(sample: Sample, factors: tuple[Variable, ...]) -> Survey:
    levels, order = {}, {}
    for variable in factors:
        whole = sample.values.labels(variable.node)
        used = sample.groups(Term.of([variable]))
        if not whole.declared and sample.values.is_factor(variable.node):
            _refuse_disguised(variable, used, sample)
        levels[variable] = tuple(_within_limit(variable, used.levels).tolist())
        if whole.ordered:
            order[variable] = tuple(whole.levels.tolist())
    return Survey(len(sample), sample.dropped, levels, order)


def _union(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(first + second))


def _within_limit(variable: Variable, levels: Any) -> Any:
    if len(levels) > limits.COLUMNS:
        raise DataError(
            f"{variable.label} has {len(levels):,} levels, past the limit of {limits.COLUMNS:,} columns. "
            "If it is an id, absorb it as a fixed effect, as in y ~ x | id.",
            variable.node.span,
        )
    return levels


def _refuse_disguised(variable: Variable, labels: Labels, sample: Sample) -> None:
    """One stray word makes a column of numbers text. It must not turn into hundreds of dummies."""
    node = variable.node
    if labels.are_dates:
        raise labels.not_numbers(node)
    numeric = np.array([bool(NUMBER_LIKE.fullmatch(level)) for level in labels.levels.tolist()], dtype=bool)
    if not numeric.any() or max(numeric.mean(), numeric[labels.codes].mean()) < _NEARLY_ALL:
        return
    if numeric.all():
        found = f"{variable.label} holds numbers stored as text, such as {labels.levels[0]!r}"
    else:
        position = int(np.argmin(numeric[labels.codes]))
        word = labels.levels[labels.codes[position]]
        found = f"{variable.label} is mostly numbers, but {sample.row_name(position)} holds {word!r}"
    cure = f"Write number({node}) for numbers, with any words as missing, or C({node}) for categories."
    raise DataError(f"{found}. {cure}", node.span)
