"""Finding a row of totals, which would count as one more observation."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from betahat.errors import fold_name, listing
from betahat.files.layout import HEAD_ROWS

_TOTAL = re.compile(r"((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|insgesamt|合计|合計|итого):?")
_AVERAGE = re.compile(r"(averages?|avg\.?|means?):?")
_OTHER_SUMMARY = re.compile(r"median|min(imum)?|max(imum)?|count|n|var(iance)?|s\.?d\.?|st(d|andard)?\.? ?(dev.*)?")
_SUSPECTS = 5  # rows at each end, since a mean, a count and the like may stand beside the sums
WITNESSES = 40  # the columns of a short table that are summed, whether or not they are asked for
_NO_ACCIDENT = 1e-4  # the chance below which a row's agreement with the sums is taken as meant
_SAME = 2e-7  # relative; the numbers may have passed through single precision
_POWERS_OF_TEN = np.logspace(-15, 15, 31)


class Tally:
    """Sees a table batch by batch, and keeps its sums, the rows at each end and their last labels."""

    def __init__(self) -> None:
        self.rows, self._sums, self._ends = 0, defaultdict[str, float](float), list[pd.DataFrame]()
        self._labels: list[tuple[str, ...]] = []

    @np.errstate(all="ignore")
    def add(self, columns: Mapping[str, pd.Series], labels: Sequence[pa.ChunkedArray]) -> None:
        count = len(labels[0])
        numbers = {name: column.to_numpy() for name, column in columns.items() if column.dtype.kind in "if"}
        for name, values in numbers.items():  # nansum takes far longer, so it is kept for columns with gaps
            self._sums[name] += np.nansum(values) if np.isnan(total := values.sum(dtype=float)) else total
        ends = np.r_[: min(HEAD_ROWS, count), max(HEAD_ROWS, count - HEAD_ROWS) : count]
        self._ends.append(pd.DataFrame({name: numbers[name][ends] for name in numbers}, self.rows + ends, dtype=float))
        self.rows += count
        last = (column[-HEAD_ROWS:].fill_null("").to_pylist() for column in labels)
        self._labels = [*self._labels, *zip(*last, strict=True)][-HEAD_ROWS:]

    def by_label(self) -> tuple[int, str] | None:
        """The position of a row that says it is totals, and the evidence. Only notes or summaries lie below it."""
        for back, row in enumerate(reversed(self._labels), 1):
            # A word that recurs is a category, and so is Average among ratings that do.
            for cell, column in zip(row, zip(*self._labels, strict=True), strict=True):
                if (_TOTAL.fullmatch(fold_name(cell)) and column.count(cell) == 1) or (
                    _AVERAGE.fullmatch(fold_name(cell)) and all(column.count(each) == 1 for each in column if each)
                ):
                    return self.rows - back, f"is labelled '{cell.strip()}'"
            filled = [fold_name(cell) for cell in row if cell.strip()]  # a note fills one cell
            if len(filled) >= min(2, len(row)) and not any(map(_OTHER_SUMMARY.fullmatch, filled)):
                break
        return None

    @np.errstate(all="ignore")
    def by_arithmetic(self) -> tuple[int, str] | None:
        """The same of a row near one end that holds, in some columns, the sums of the rows towards the other."""
        ends = pd.concat(self._ends).dropna(how="all") if self._ends else pd.DataFrame()
        names, sums = list(ends.columns), np.array([self._sums[name] for name in ends.columns])
        for rows in (ends, ends[::-1]):
            values = rows.to_numpy()
            for at, last in combinations_with_replacement(range(min(_SUSPECTS, len(rows))), 2):
                row, parts, rest = values[at], values[last + 1 :], sums - np.nansum(values[: last + 1], axis=0)
                # Any others up to the `last` are taken for summaries, which are no larger than the sums.
                is_largest = ~(abs(values[: last + 1]) > abs(row)).any(axis=0)
                for times in (1, 2):  # subtotals, or the same sums at the other end, count each observation twice
                    near = np.flatnonzero(is_largest & (abs(row - rest / times) < abs(row) / 2))
                    chances = {names[j]: _chance(row[j], rest[j], parts[:, j], self.rows, times) for j in near}
                    agreeing = {name: math.log(chance) for name, chance in chances.items() if chance < 1 / 2}
                    # The more columns, and the more rows set aside, the more ways there are to agree by accident.
                    ways = math.comb(np.isfinite(row).sum(), len(agreeing)) * times * 10**at * 1000 ** (last - at)
                    if math.log(ways) + sum(agreeing.values()) < math.log(_NO_ACCIDENT):
                        return rows.index[at], f"holds the sum of the others in {listing(list(agreeing))}"
        return None


def _chance(value: float, total: float, parts: NDArray[np.float64], count: int, times: int) -> float:
    """Roughly the chance that `times` an observation comes this near the `total` of `count` others, such as `parts`.

    It is the miss as a share of the value, times, for a plain sum, that of a value so far past twice the largest part.
    """
    sizes, size, miss = abs(parts[abs(parts) > 0]), abs(value), abs(value - total / times)
    if len(sizes) < 3 or np.isclose(sizes, size, _SAME, 0).sum() >= times:
        return 1.0
    # The parts' errors of rounding add as a random walk, and the total may have been rounded to two digits or more.
    unit = _unit(sizes, _POWERS_OF_TEN)
    rounding = unit * math.sqrt(count) + min(_unit(np.array([size]), _POWERS_OF_TEN) / 2, size / 20)
    if miss > rounding or abs(size - (1 + 1 / times) * sizes.max()) <= 2 * miss + unit:  # as each of 1, 2, 4, 8 is
        return 1.0
    step = max(unit, _unit(sizes, size / np.arange(1, 1000)))  # multiples of a third, or of 250, agree more easily
    return float((4 * miss + step) / size * (min(1, 2 * sizes.max() / size) ** 4 if times == 1 else 1))


def _unit(sizes: NDArray[np.float64], units: NDArray[np.floating]) -> float:
    """The largest of the `units` that all of these are multiples of; or else next to nothing."""
    multiples = sizes[:, None] / units
    return float(units[np.isclose(multiples, multiples.round(), _SAME, 0).all(axis=0)].max(initial=_SAME * sizes.min()))
