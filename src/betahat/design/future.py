"""The periods that follow a sample, as rows of its design.

A regressor's coming values are those of the caller's new rows, or else of the data's own later rows. Those of what is
being forecast are never read.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from betahat.data.table import DataTable
from betahat.design.axis import TimeAxis
from betahat.design.blocks import Block, Design
from betahat.design.calendar import Calendar
from betahat.design.continuation import Continuation, steps_ahead
from betahat.design.dates import Dates
from betahat.design.lag_forms import as_written
from betahat.design.rows import matrix_of
from betahat.design.sample import Needs, Sample, columns_of, is_missing
from betahat.design.values import Values
from betahat.errors import DataError, counted, listing
from betahat.language.dating import dated_parts
from betahat.language.nodes import Name, Node
from betahat.numerics.arrays import Floats, Integers, Mask, Positions


class _Continued(Values):
    """Rows whose periods are given, since their times may have no spelling in the data's own code."""

    def __init__(self, table: DataTable, rows: Continuation) -> None:
        super().__init__(table, rows.fitted.context, rows.fitted)
        self._periods, self._axis = rows.periods, rows.axis

    @cached_property
    def period_numbers(self) -> Integers:
        return self._periods

    @cached_property
    def dates(self) -> Dates:
        return self._axis.dates

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(np.zeros(len(self), dtype=np.intp), self._periods - self._periods[0])

    def require_step(self) -> None:
        """The axis has one."""


class _Given(_Continued):
    """Some variables have a set value, but only where they stand alone: x^2 keeps its own when x is set."""

    def __init__(self, actual: Values, rows: Continuation, given: Mapping[Node, float]) -> None:
        super().__init__(actual.table, rows)
        self._given, self._actual = given, actual

    def get(self, node: Node, rows: Positions) -> Any:
        return np.full(len(self), self._given[node])[rows] if node in self._given else self._actual.get(node, rows)

    def write(self, node: Node, rows: Positions, out: Floats) -> None:
        out[:] = self.numbers(node, rows)


@dataclass(frozen=True, eq=False)
class Future:
    sample: Sample
    axis: TimeAxis
    steps: int
    new: Values | None  # the caller's rows
    withheld: Mapping[str, int]  # the columns that hold what is forecast, each with the coming periods that it knows
    later_columns: set[str] = field(default_factory=set, init=False)  # those taken from the data's later rows so far

    @property
    def places(self) -> Integers:
        return self.axis.length + np.arange(self.steps)

    def history(self, node: Node, count: int, *, required: bool = True) -> Floats:
        """An expression's last values, up to the end of the sample. Unless `required`, one may be NaN."""
        values, first = self.sample.values, self.axis.start + self.axis.length - count
        rows = np.flatnonzero((first <= values.period_numbers) & (values.period_numbers < first + count))
        found = np.full(count, np.nan)
        with np.errstate(all="ignore"):
            found[values.period_numbers[rows] - first] = values.numbers(node, rows)
        if required and len(gaps := np.flatnonzero(~np.isfinite(found))):
            raise self.gap(node, self.axis.length - count + int(gaps[-1]))
        return found

    def gap(self, node: Node, place: int) -> DataError:
        return DataError(
            f"The forecast builds on {as_written(node)} in {self.axis.name(place)}, which is missing. Fill it in, or "
            "end the sample before it with where=."
        )

    def numbers(self, nodes: Collection[Node]) -> list[Floats]:
        """Each expression in the coming periods."""
        if not nodes:
            return []
        sample = self._sample(nodes, {})
        with np.errstate(all="ignore"):
            return [sample.values.numbers(node, sample.rows()) for node in nodes]

    def actual(self, node: Node) -> Floats:
        """What the coming periods did bring, where the new rows or the data have it; elsewhere NaN."""
        values, coming, _ = replace(self, withheld={})._values([node])
        with np.errstate(all="ignore"):
            return values.numbers(node, coming)

    @property
    def new_reach(self) -> int:
        """How many coming periods the new rows cover."""
        assert self.new is not None
        return max(int(steps_ahead(self.new, self.sample.values, self.axis, 0).max(initial=0)) + 1, 1)

    def block(self, design: Design, given: Mapping[Node, float] = MappingProxyType({})) -> Block:
        """The regressors and the offset. A variable that is `given` has that value throughout."""
        pieces = design.layout.regressor_pieces
        variables = tuple(dict.fromkeys(part.variable for piece in pieces for part in piece.parts))
        nodes = [node for node in (*(own.node for own in variables), *design.offsets) if node not in given]
        design = replace(design, needs=Needs(variables), pieces=pieces, outcome=None)
        with np.errstate(all="ignore"):
            return matrix_of(design, self._sample(nodes, given)).block(slice(0, self.steps))

    def _values(self, nodes: Collection[Node]) -> tuple[Values, Integers, Continuation]:
        """Rows enough for these expressions, and those of them that are the coming periods."""
        lags = [lag for node in nodes for _, lag in dated_parts(node)]
        back, ahead = max([0, *lags]), self.steps - min([0, *lags])
        rows = Continuation(self.sample.values, self.axis, back, ahead, self.new, self.withheld)
        values = _Continued(rows.table(columns_of(*nodes)), rows)
        return values, np.arange(len(values) - ahead, len(values) - ahead + self.steps), rows

    def _sample(self, nodes: Collection[Node], given: Mapping[Node, float]) -> Sample:
        values, coming, rows = self._values(nodes)
        with np.errstate(all="ignore"):
            self._require_values(values, coming, nodes)
        self.later_columns.update(rows.later_columns)
        return Sample(_Given(values, rows, given) if given else values, coming, Counter())

    def _require_values(self, values: Values, coming: Integers, nodes: Collection[Node]) -> None:
        wanted: dict[str, list[int]] = {}
        for node in nodes:
            lacking = _lacking(values, node, coming)
            if not lacking.any():
                continue
            causes = self._causes(values, node, self.places[lacking])
            if not causes:
                period = self.axis.name(self.places[lacking][0])
                raise DataError(
                    f"{as_written(node)} is infinite or undefined in {period}. Check the values given for then."
                )
            for name, places in causes:
                if places[0] < self.axis.length:
                    raise self.gap(Name(name), int(places[0]))
                if name in self.withheld and (unknown := places >= self.axis.length + self.withheld[name]).any():
                    refusal = _holds_the_past if self.withheld[name] else _not_linear
                    raise refusal(node, name, int(lacking.argmax() + places[unknown][0] - places[0]))
                wanted.setdefault(name, []).extend(places.tolist())
        if wanted:
            raise self._asking_for(wanted)

    def _causes(self, values: Values, node: Node, places: Integers) -> list[tuple[str, Integers]]:
        """The columns that leave a node without a value at these places, each with the places at which it lacks one."""
        causes = []
        for part, lag in dated_parts(node):
            if isinstance(part, Name):
                known = values.period_numbers[~is_missing(values, part, slice(None))] - self.axis.start
                if len(absent := np.setdiff1d(places - lag, known)):
                    causes.append((part.name, absent))
        return causes

    def _asking_for(self, wanted: Mapping[str, list[int]]) -> DataError:
        when = self.axis.span(min(map(min, wanted.values())), max(map(max, wanted.values())))
        return DataError(
            f"The forecast needs the values of {listing(list(wanted), len(wanted))} for {when}. Give them as new rows, "
            "one for each coming period: new= in Python, --new on the command line, or forecast: 2, x=c(1, 2)."
        )


def _lacking(values: Values, node: Node, rows: Integers) -> Mask:
    if values.is_factor(node):
        return is_missing(values, node, rows)
    return np.asarray(~np.isfinite(np.atleast_2d(values.get(node, rows))).all(axis=0))  # a basis has several columns


def _not_linear(node: Node, name: str, steps: int) -> DataError:
    return DataError(
        f"{as_written(node)} needs the coming values of {name}, and is not linear in what is forecast, so putting "
        f"forecasts into it would not give its expected value. {_cure(steps)}."
    )


def _holds_the_past(_: Node, name: str, steps: int) -> DataError:
    return DataError(
        f"{name} holds the past of what is forecast, so its later values would give the answer away. {_cure(steps)}, "
        "as in diff(y) ~ lag(y)."
    )


def _cure(steps: int) -> str:
    start = f"Forecast at most {counted(steps, 'period')}, or write" if steps else "Write"
    return f"{start} the model in lags of its own left side"
