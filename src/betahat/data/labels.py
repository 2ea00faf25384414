"""Columns of categories or dates, as integer codes into their distinct values."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionArray

from betahat.data.durations import in_hours
from betahat.errors import DataError, Error, SpecError, listing, quoted
from betahat.language.arithmetic import COMPARISONS, Opaque
from betahat.language.nodes import Node
from betahat.language.numerals import looks_like_number
from betahat.language.precision import DOUBLE, EXACT_IN_DOUBLE, as_typed, bits_of
from betahat.numerics.arrays import Floats, Integers, Mask, Positions
from betahat.numerics.groups import compact

_SEARCHED_FOR_A_WORD, _SEARCHED_FOR_A_TIME = 10_000, 100  # levels; an id may have millions
_LONGEST_QUOTED = 40  # characters of a level, in a message
# Whole numbers are their own codes if their range is at most so many for each row, and so many more.
_RANGE_PER_ROW, _SPARE_RANGE = 2, 1000
_FIRST_WITH_EXPONENT = 1e16  # as Python prints floats


class NotNumbers(DataError):
    """Text where numbers are needed. Whoever holds the whole table can add the row."""

    example: tuple[Node, int]  # the column, and the code of the level that the message quotes
    word: str  # that level

    @classmethod
    def of(cls, node: Node, level: int, word: str, row: str | None = None) -> "NotNumbers":
        found = f"{word!r} in {row}" if row else repr(word)
        cure = f'Use number({node}) to read it as numbers, or compare it, as in I({node} == "{word}").'
        error = cls(f"{node} holds text or categories, such as {found}, but numbers are needed. {cure}", node.span)
        error.example, error.word = (node, level), word
        return error

    def in_row(self, row: str) -> DataError:
        return DataError(self.of(*self.example, self.word, row).message, self.span)


@dataclass(frozen=True, eq=False)
class Labels(Opaque):
    codes: Integers  # -1 where missing
    levels: "pd.Index[Any]"  # distinct, but not all need occur
    declared: bool = False  # the data call it categorical
    ordered: bool = False

    def __getitem__(self, rows: Positions) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.declared, self.ordered)

    @property
    def are_dates(self) -> bool:
        return isinstance(self.levels, pd.DatetimeIndex | pd.PeriodIndex)

    def labelled_numbers(self, as_amounts: bool) -> list[float] | None:
        """The number behind each level, if they are a Stata file's value labels. That for "refused" is no amount."""
        if self.declared and are_value_labels(self.levels):
            return [level.code if level.is_answer or not as_amounts else np.nan for level in self.levels]
        return None

    def spread(self, by_level: ArrayLike) -> Floats:
        """A number for each row, from a number for each level."""
        return np.asarray(np.append(np.asarray(by_level, dtype=np.float64), np.nan).take(self.codes))

    def used(self) -> "Labels":
        codes, old = compact(self.codes, len(self.levels))
        return self if codes is self.codes else replace(self, codes=codes, levels=self.levels.take(old))

    def relabelled(self, levels: "pd.Index[Any]") -> "Labels":
        """With each level replaced by another, some of which may be equal or missing."""
        merged, distinct = levels.factorize()
        return replace(
            self, codes=np.append(merged, -1).take(self.codes), levels=pd.Index(distinct, dtype=levels.dtype)
        )

    def at_precision(self, bits: int) -> "Labels":
        """With levels that are floats of this size as the numbers that were typed."""
        if bits == DOUBLE or self.levels.dtype.kind != "f":
            return self
        return self.relabelled(pd.Index(as_typed(self.levels.to_numpy(), bits)))

    def compare(self, operator: str, other: Any, node: Node) -> Floats:
        """1, 0 or NaN for each row. `other` is more labels, a text, a number or a column of numbers."""
        comparison, ranks = COMPARISONS[operator], operator not in ("==", "!=")
        if ranks and (own := _hours(self)) is not None and (others := _hours(other)) is not None:
            return _unless_missing(comparison, own, others)
        try:
            if isinstance(other, Labels):
                return self._compare_labels(comparison, other, ranks, node)
            if not isinstance(other, str) and (numbers := self.labelled_numbers(as_amounts=ranks)):
                return _unless_missing(comparison, self.spread(numbers), other)
            if np.ndim(other) or isinstance(other, str) == pd.api.types.is_numeric_dtype(self.levels):
                raise TypeError
            return self.spread(self._compare_levels(comparison, other, ranks, node))
        except (TypeError, ValueError):
            first = next(iter(self.levels), "")
            is_text = isinstance(first, pd.Period | pd.Interval)
            like = f'"{first}"' if is_text else '"2020-01-31"' if self.are_dates else quoted(first)
            message = f"These cannot be compared. The column holds values such as {like}. Write the other side so too."
            raise SpecError(message, node.span) from None

    def _compare_labels(self, comparison: np.ufunc, other: "Labels", ranks: bool, node: Node) -> Floats:
        """By their places among the levels of both. `ranks` says that the comparison needs an order."""
        sides = _on_one_clock(self, other)
        both = sides[0]._common_levels(sides[1], ranks, node)
        a, b = (side.spread(both.get_indexer(side.levels)) for side in sides)
        return _unless_missing(comparison, a, b)

    def _compare_levels(self, comparison: np.ufunc, value: str | float, ranks: bool, node: Node) -> Mask:
        """Each level against one value."""
        levels = self.levels
        if self.are_dates and (not self.ordered or self._is_in_natural_order):
            return np.asarray(comparison(_sides_of(levels, str(value), node), 0))
        if isinstance(value, str) and (self.ordered or not ranks) and not pd.api.types.is_string_dtype(levels):
            levels = pd.Index([level_text(level) for level in levels])  # such as the intervals of pandas.cut
        if self.ordered and value in levels:
            return np.asarray(comparison(np.arange(len(levels)), levels.get_loc(value)))
        if self.ordered and ranks and len(self.codes) and not self._is_in_natural_order:
            problem = f"{value!r} is not one of the ordered categories, so it has no place among them"
            raise DataError(f"{problem}. They are {listing(self.levels.tolist())}.", node.span)
        return np.asarray(comparison(levels, value))

    @property
    def _is_in_natural_order(self) -> bool:
        """Numbers or dates that increase, so that any other can be placed among them."""
        return (self.are_dates or pd.api.types.is_numeric_dtype(self.levels)) and self.levels.is_monotonic_increasing

    def _common_levels(self, other: "Labels", ranks: bool, node: Node) -> "pd.Index[Any]":
        both = self.levels.append(other.levels).unique()
        orders = [side.levels for side in (self, other) if side.ordered and ranks]
        if not orders:
            return both.sort_values()
        if len(both) > len(orders[0]) or not orders[0].equals(orders[-1]):
            raise DataError("These do not share one order. Give both the same ordered categories.", node.span)
        return orders[0]

    def not_numbers(self, node: Node) -> Error:
        if self.are_dates:
            cure = f"Use year({node}), C({node}) for a dummy each, or number({node}) for days or periods since 1970."
            return DataError(f"{node} holds dates, but numbers are needed here. {cure}", node.span)
        texts = [str(level) for level in self.levels[:_SEARCHED_FOR_A_WORD]]
        level = next((j for j, text in enumerate(texts) if not looks_like_number(text)), 0)
        return NotNumbers.of(node, level, texts[level][:_LONGEST_QUOTED] if texts else "")


def _unless_missing(comparison: np.ufunc, a: Floats | float, b: Floats | float) -> Floats:
    return np.asarray(np.where(np.isnan(a + b), np.nan, comparison(a, b)))


def _hours(side: Labels | Floats | str) -> Floats | float | None:
    """None unless these are times of day or durations. As text, 9:00 would come after 13:00."""
    if not isinstance(side, Labels):
        return _by_clock(side) if isinstance(side, str) else None
    if side.ordered or all(_by_clock(level) is None for level in side.levels[:_SEARCHED_FOR_A_TIME]):
        return None
    return side.spread(np.array([_by_clock(level) for level in side.levels], dtype=np.float64))


def _by_clock(level: object) -> float | None:
    """A month such as 1974:2 ranks as the duration 1974:02 does, and so before 1974:10."""
    return in_hours(re.sub(r"^(\d{4}):(\d)$", r"\1:0\2", level) if isinstance(level, str) else level)


def _on_one_clock(*sides: Labels) -> list[Labels]:
    """Times with a zone are compared with those that have none by what their clock shows."""
    times = [side.levels for side in sides if isinstance(side.levels, pd.DatetimeIndex)]
    if len({each.tz is None for each in times}) < 2:
        return list(sides)
    return [side.relabelled(each.tz_localize(None)) for side, each in zip(sides, times, strict=True)]


def _sides_of(dates: Any, text: str, node: Node) -> Integers:
    """-1, 0 or 1 for each date before, within or after the time that `text` names. "2020" is the whole year."""
    from betahat.files.dates import read_colon_periods, read_period
    from betahat.files.style import CellError

    with suppress(CellError):
        # 1974:1 is January to some, so it is taken only for periods of the kind that gretl means by it.
        if (periods := read_colon_periods([text])) is not None and periods.dtype == dates.dtype:
            text = str(periods[0])
    try:
        period = read_period(text.strip())
    except CellError:
        raise SpecError(f'In "{text}" the day or the month could come first. Write "2020-01-31".', node.span) from None
    if period is None:
        zone = datetime.fromisoformat(text).tzinfo  # pandas would make a date of nearly anything
        dates = dates.tz_localize(None) if isinstance(dates, pd.DatetimeIndex) and zone is None else dates
        return _sign(dates > text, dates < text)
    if isinstance(dates, pd.DatetimeIndex):
        dates = dates.tz_localize(None).to_period(period.freqstr)
    return _sign(dates.asfreq(period.freq, "start") > period, dates.asfreq(period.freq, "end") < period)


def _sign(after: Mask, before: Mask) -> Integers:
    return after.astype(np.intp) - before


@lru_cache(maxsize=32)
def whole_numbers(start: int, stop: int) -> pd.RangeIndex:
    """Shared, since making an index takes a hundredth of a small fit."""
    return pd.RangeIndex(start, stop)


def factorize(values: NDArray[Any] | ExtensionArray) -> Labels:
    """Labels for an array of numbers, or for any pandas array."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf" and len(values):
        # Ids are mostly small whole numbers, which need no hashing.
        low, high = values.min().item(), values.max().item()
        if abs(low) < EXACT_IN_DOUBLE and high - low < _RANGE_PER_ROW * len(values) + _SPARE_RANGE:
            whole = values.astype(np.intp, copy=False)
            if values.dtype.kind != "f" or np.array_equal(whole, values):
                codes, old = compact(whole - int(low) if low else whole, int(high - low) + 1)
                gapless = len(old) == high - low + 1
                return Labels(codes, whole_numbers(int(low), int(high) + 1) if gapless else pd.Index(old + int(low)))
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        codes, levels = pd.factorize(np.where(np.isfinite(values), values.astype(np.float64), np.nan))
        return Labels(codes, pd.Index(levels)).at_precision(bits_of(values.dtype))
    codes, levels = pd.factorize(values)  # type: ignore[arg-type]
    return Labels(codes, pd.Index(levels, tupleize_cols=False))


def crossed(parts: list[Labels]) -> Labels:
    """One level for each combination that occurs. No part may have missing values."""
    if len(parts) == 1:
        return parts[0]
    codes, count = parts[0].codes, len(parts[0].levels)
    for part in parts[1:]:
        pairs = factorize(codes.astype(np.int64) * len(part.levels) + part.codes)
        codes, count = pairs.codes, len(pairs.levels)
    example = np.empty(count, dtype=np.intp)
    example[codes] = np.arange(len(codes))
    levels = pd.MultiIndex([p.levels for p in parts], [p.codes[example] for p in parts], verify_integrity=False)  # type: ignore[misc]
    return Labels(codes, levels)


def are_value_labels(levels: Collection[Any]) -> bool:
    """Whether each carries the number that a Stata, SPSS or gretl file stores for it."""
    return len(levels) > 0 and all(hasattr(level, "code") for level in levels)


def are_zero_or_one(levels: Collection[Any]) -> bool:
    """Whether they are the value labels of a dummy."""
    return are_value_labels(levels) and all(level.code in (0, 1) for level in levels)


def in_level_order(levels: Collection[Any]) -> list[Any]:
    """Text by code point, and numbers by value. Value labels go by their codes, with those for no answer last."""
    if are_value_labels(levels):
        return sorted(levels, key=lambda level: (not level.is_answer, level.code))
    return sorted(levels)


def place_of_code(levels: Collection[Any], text: str) -> int | None:
    """Among value labels, that of the one whose code is written so."""
    codes = [level_text(level.code) for level in levels] if are_value_labels(levels) else []
    return codes.index(text) if text in codes else None


def level_text(level: object) -> str:
    """A level as it is shown. Whole numbers look the same whether they are stored as integers or not."""
    if isinstance(level, tuple):
        return ":".join(map(level_text, level))
    if isinstance(level, float) and level.is_integer() and abs(level) < _FIRST_WITH_EXPONENT:
        return str(int(level))
    return str(level).removesuffix(" 00:00:00") if isinstance(level, pd.Timestamp) else str(level)
