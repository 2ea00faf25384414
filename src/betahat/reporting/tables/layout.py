"""Where each model stands in a table: its panel, its column, and the headings above that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Self

import numpy as np

from betahat.data.labels import level_text
from betahat.display.document import Spanner
from betahat.errors import SpecError, counted, listing, suggest
from betahat.postestimation.results import Results
from betahat.reporting.tables.finish import Finish, Row, texts_of
from betahat.reporting.tables.terms import is_like

_NUMBERS = re.compile(r"(\d{1,9})(?:\s*(?:\.\.|-)\s*(\d{1,9}))?")
_SHORT_TITLE = re.compile(r"Panel \w+")
_LAST_YEAR = 9999  # a whole number up to here may be one, and so gets no comma
_MOST_NAMED = 3  # models, in a note that is on them all


@dataclass(frozen=True)
class Arrangement:
    """A model is known by its place among `names`. A table with no panels has one, with no title."""

    names: list[str]
    panels: dict[str, list[int]]
    header: Row
    finish: Finish

    @classmethod
    def of(cls, named: Mapping[str, Results], finish: Finish) -> Self:
        names = list(named)
        given = _mapping(finish, "panels", '{"Panel A: Men": ["m1", "m2"]}')
        places = {name: i for i, name in enumerate(names)}
        panels = {title: _members(own, places, len(names), "model") for title, own in given.items()}
        placed = [i for own in panels.values() for i in own]
        if panels and (odd := [i for i in range(len(names)) if placed.count(i) != 1]):
            fault = "more than once" if odd[0] in placed else "in no panel"
            raise SpecError(f"The model {names[odd[0]]} is {fault}. Put each model in one of the panels.")
        panels = panels or {"": list(range(len(names)))}
        numbered = [f"({j})" for j in range(1, max(map(len, panels.values())) + 1)]
        header = (
            numbered if given or "headings" in finish.options else [_heading(*own, finish) for own in named.items()]
        )
        return cls(names, panels, header, finish)

    @cached_property
    def references(self) -> list[str]:
        """What the notes call each model."""
        found = {
            i: f"{self._short(title)} {self.header[j]}".lstrip() if title else self.header[j]
            for title, models in self.panels.items()
            for j, i in enumerate(models)
        }
        is_clear = len(set(found.values())) == len(found)
        return [found[i] if is_clear else self.finish.marks.hidden(name) for i, name in enumerate(self.names)]

    def called(self, references: Sequence[str]) -> str:
        """Some models, as whole panels or whole columns where they are that."""
        chosen = {i for i, own in enumerate(self.references) if own in references}
        if len(chosen) == len(self.names) and (len(self.panels) > 1 or len(chosen) > _MOST_NAMED):
            return "All models"
        if len(self.panels) > 1:
            columns = {
                f"column {own}": {models[j] for models in self.panels.values() if j < len(models)}
                for j, own in enumerate(self.header)
            }
            for sets in ({self._short(title): set(own) for title, own in self.panels.items()}, columns):
                whole = [name for name, own in sets.items() if own <= chosen]
                if {i for name in whole for i in sets[name]} == chosen:
                    return re.sub("^column", "Column", listing(whole, len(whole)))
        return listing(references, len(references))

    def tiers(self) -> list[list[Spanner]]:
        groups: list[Spanner] = []
        for title, members in _mapping(self.finish, "groups", '{"Men": [1, 2]}').items():
            columns = sorted(set(self._columns(members)))
            shown = self.finish.marks.restored(title)
            if columns[-1] - columns[0] >= len(columns):
                raise SpecError(f"The columns of the group {shown} are not next to each other. Reorder the models.")
            groups.append(Spanner(title, columns[0] + 1, columns[-1] + 2))
        headings = list(map(self.finish.marks.hidden, texts_of("headings", self.finish.options.get("headings"))))
        if "headings" in self.finish.options:
            self._check_count("headings", len(headings))
        return [*_in_tiers(groups), [Spanner(text, j, j + 1, ruled=False) for j, text in enumerate(headings, 1)]]

    def own_rows(self) -> list[Row]:
        rows = []
        for label, given in _mapping(self.finish, "rows", '{"Sample": ["All", "Men"]}').items():
            if isinstance(given, Mapping):
                by_column = {j: cell for members, cell in given.items() for j in self._columns(members)}
                cells = [by_column.get(j) for j in range(len(self.header))]
            else:
                is_one = isinstance(given, str) or not isinstance(given, Iterable)
                cells = [given] * len(self.header) if is_one else list(given)  # type: ignore[call-overload]
            self._check_count(f"The row {self.finish.marks.restored(label)}", len(cells))
            rows.append([label, *map(self._cell, cells)])
        return rows

    def _short(self, title: str) -> str:
        return found[0] if (found := _SHORT_TITLE.match(self.finish.marks.restored(title))) else title

    def _columns(self, members: object) -> list[int]:
        places = {self.names[i]: j for models in self.panels.values() for j, i in enumerate(models)}
        return _members(members, places, len(self.header), "column")

    def _check_count(self, what: str, count: int) -> None:
        if count != len(self.header):
            found = f"{counted(count, 'entry', 'entries')} for {counted(len(self.header), 'column')}"
            raise SpecError(f"{what} has {found}. Give one for each, even if it is empty.")

    def _cell(self, value: object) -> str:
        if isinstance(value, bool | np.bool_):
            value = "Yes" if value else "No"
        if isinstance(value, Integral):
            return f"{value:,}" if abs(int(value)) > _LAST_YEAR else str(value)
        if isinstance(value, Real):
            return self.finish.style.number(float(value))
        if not isinstance(value, str | None):
            raise SpecError(f"A cell in rows is text, a number, True, False or None, not a {type(value).__name__}.")
        return self.finish.style.name(value) if value in ("Yes", "No") else self.finish.marks.hidden(value or "")


def _heading(name: str, results: Results, finish: Finish) -> str:
    """A model that `by` named is headed by its group, under the table's labels. A bare 0 would say nothing."""
    if (group := results.group) and (full := results.name):
        before, _, after = full.partition(str(group))
        if name in (full, f"{before}{level_text(group.level)}{after}"):
            return f"{before}{group.described(finish.style.labels, is_brief=name != full)}{after}"
    return finish.marks.hidden(name)


def _mapping(finish: Finish, name: str, example: str) -> dict[str, object]:
    given = finish.options.get(name, {})
    if not isinstance(given, Mapping) or not all(isinstance(key, str) and key.strip() for key in given):
        raise SpecError(f"{name} is a dict whose keys are text, such as {example}.")
    return {finish.marks.hidden(key): value for key, value in given.items()}


def _members(given: object, places: Mapping[str, int], count: int, noun: str) -> list[int]:
    """From names, patterns such as "iv*", numbers from 1, and ranges such as "1..3". A name comes before a number."""
    found = []
    for member in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(member, str) and member in places:
            found.append(places[member])
        elif numbers := _NUMBERS.fullmatch(str(member)):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            if not 1 <= first <= last <= count:
                raise SpecError(f"There is no {noun} {member}. They are numbered from 1 to {count}.")
            found += range(first - 1, last)
        elif alike := [place for name, place in places.items() if is_like(name, str(member))]:
            found += alike
        else:
            advice = suggest(str(member), places) or f" They are {listing(list(places))}, or their numbers from 1."
            raise SpecError(f"There is no model {member}.{advice}")
    if not found:
        raise SpecError("A group or a panel needs at least one model.")
    return found


def _in_tiers(groups: Sequence[Spanner]) -> list[list[Spanner]]:
    """A group stands above those that it holds."""
    tiers: dict[int, list[Spanner]] = {}
    for group in sorted(groups, key=lambda own: own.stop - own.start):
        below = [
            (height, own)
            for height, tier in tiers.items()
            for own in tier
            if own.start < group.stop and group.start < own.stop
        ]
        if any(own.start < group.start or group.stop < own.stop for _, own in below):
            raise SpecError("Two groups of columns overlap. Keep them apart, or put one wholly within the other.")
        tiers.setdefault(max((height + 1 for height, _ in below), default=0), []).append(group)
    return [sorted(tiers[height], key=lambda own: own.start) for height in sorted(tiers, reverse=True)]
