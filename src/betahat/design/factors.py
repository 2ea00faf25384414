"""Finds the levels of each factor in the sample, and refuses text that only looks like a factor."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from betahat import limits
from betahat.data.durations import in_hours
from betahat.data.labels import Labels, in_level_order
from betahat.design.sample import Sample
from betahat.design.spelling import refuse_respelt, two_spellings
from betahat.errors import DataError
from betahat.language.indicators import is_indicator
from betahat.language.numerals import looks_like_number
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable

T = TypeVar("T")

_NEARLY_ALL = 0.8  # of the levels or of the rows; text with so many numbers in it was meant as numbers


class _Digits(NamedTuple):
    """What looks like numbers or durations in a text column."""

    levels: frozenset[str]
    rows: int
    stray: tuple[str, Callable[[], str]] | None  # the first word among them, and where it is

    def merge(self, other: "_Digits") -> "_Digits":
        return _Digits(self.levels | other.levels, self.rows + other.rows, self.stray or other.stray)


@dataclass(frozen=True)
class SampleLevels:
    """What one pass finds. Those of two tables merge."""

    rows: int
    nobs: int  # that they stand for
    weight: float  # their total, of sampling weights alone
    dropped: Counter[str]
    levels: dict[Variable, tuple[Any, ...]]  # those that occur, in any order
    declared_order: dict[Variable, tuple[Any, ...]]
    digits: dict[Variable, _Digits] = field(default_factory=dict)

    def merge(self, other: "SampleLevels") -> "SampleLevels":
        return SampleLevels(
            self.rows + other.rows,
            self.nobs + other.nobs,
            self.weight + other.weight,
            self.dropped + other.dropped,
            _joined(self.levels, other.levels, _union),
            _joined(self.declared_order, other.declared_order, _union),
            _joined(self.digits, other.digits, _Digits.merge),
        ).within_limit()

    def within_limit(self) -> "SampleLevels":
        for variable, levels in self.levels.items():
            if len(levels) > limits.COLUMNS:
                self.refuse_disguised()  # the likelier cause
                raise DataError(
                    f"{variable.label} has at least {len(levels):,} levels, past the limit of {limits.COLUMNS:,} "
                    "columns. If it is an id, absorb it as a fixed effect, as in y ~ x | id.",
                    variable.node.span,
                )
        return self

    def refuse_disguised(self) -> None:
        """One stray word makes a column of numbers text. It must not turn into hundreds of dummies."""
        for variable, digits in self.digits.items():
            node, levels = variable.node, self.levels[variable]
            if max(len(digits.levels) / len(levels), digits.rows / self.rows) < _NEARLY_ALL:
                continue
            if (clock := next((level for level in levels if in_hours(level) is not None), None)) is not None:
                cure = f"Write number({node}) for hours, with 1:30 as 1.5, or C({node}) for a dummy each."
                raise DataError(f"{variable.label} holds times or durations, such as {clock!r}. {cure}", node.span)
            if digits.rows == self.rows:
                found = f"holds numbers stored as text, such as {levels[0]!r}"
            elif digits.stray:
                found = f"is mostly numbers, but {digits.stray[1]()} holds {digits.stray[0]!r}"
            else:
                found = f"is mostly numbers, but also holds {next(x for x in levels if x not in digits.levels)!r}"
            cure = f"Write number({node}) for numbers, with any words as missing, or C({node}) for categories."
            raise DataError(f"{variable.label} {found}. {cure}", node.span)

    def sorted_levels(self, variable: Variable, *, by_code: bool = False) -> tuple[Any, ...]:
        """Text by code point and numbers by value, unless the data declare the categories to be ordered.

        Value labels follow their codes in i(), or if asked. As a plain factor they are text, as stored models expect.
        """
        if variable in self.declared_order:
            present = set(self.levels[variable])
            return tuple(level for level in self.declared_order[variable] if level in present)
        try:
            return tuple((in_level_order if by_code or is_indicator(variable) else sorted)(self.levels[variable]))
        except TypeError:
            message = f"{variable.label} is numbers in some rows and text in others. Give it one type throughout."
            raise DataError(message, variable.node.span) from None


def survey(sample: Sample, factors: tuple[Variable, ...], optional: tuple[Variable, ...] = ()) -> SampleLevels:
    """The levels of an `optional` factor are those of the rows that have it."""
    levels, order, digits = {}, {}, {}
    for variable in factors:
        whole = sample.values.labels(variable.node)
        own = sample.without(whole.codes[sample.rows()] < 0, "") if variable in optional else sample
        used = own.groups(Term.of([variable]))
        levels[variable] = tuple(used.levels.tolist())
        if whole.ordered:
            order[variable] = tuple(whole.levels.tolist())
        if not whole.declared and sample.values.is_factor(variable.node):
            if whole.are_dates:
                raise whole.not_numbers(variable.node)
            if found := _digits(used, own):
                digits[variable] = found
    weight = sample.total_weight if sample.weighting.is_sampling else 0.0
    return SampleLevels(len(sample), sample.nobs, weight, sample.dropped, levels, order, digits).within_limit()


def refuse_split_groups(sample: Sample, groups: Iterable[Variable]) -> None:
    """No output shows the levels of a cluster, an effect or a unit, so a second spelling would never be seen."""
    context = sample.values.context
    for variable in groups:
        labels = sample.values.labels(variable.node)
        if not labels.declared and variable.node != context.time and two_spellings(labels.levels):
            # Lags reach rows outside the sample.
            refuse_respelt(variable, (labels if variable.node == context.unit else labels[sample.rows()].used()).levels)


def _digits(labels: Labels, sample: Sample) -> _Digits | None:
    texts = map(str, labels.levels.tolist())
    numeric = np.array([looks_like_number(text) or in_hours(text) is not None for text in texts], dtype=bool)
    if not numeric.any():
        return None
    by_row = numeric[labels.codes]
    position = int(np.argmin(by_row))
    stray = None if by_row[position] else (labels.levels[labels.codes[position]], sample.row_namer(position))
    return _Digits(frozenset(labels.levels[numeric]), int(by_row.sum()), stray)


def _union(first: tuple[T, ...], second: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(first + second))


def _joined(first: dict[Variable, T], second: dict[Variable, T], merge: Callable[[T, T], T]) -> dict[Variable, T]:
    return first | {key: merge(first[key], value) if key in first else value for key, value in second.items()}
