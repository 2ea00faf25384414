"""What tables of every kind share: their common options, their stars, and the step from rows to a `Table`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd

from betahat.display.document import Grid, Spanner
from betahat.display.latex import check_label
from betahat.display.marked import Marks
from betahat.errors import SpecError, listing, suggest
from betahat.estimation.presentation import CellFormat
from betahat.habits.options import check_options
from betahat.reporting.tables.formats import Table

Row = list[str]

_DIGITS, _MOST_DIGITS = 3, 15
_STARS = (0.1, 0.05, 0.01)
_OMISSIBLE = ("notes", "outcome", "tests")


class RowSet(NamedTuple):
    """Rows that stand together, between two rules."""

    rows: list[Row]
    title: str = ""  # of a panel that they open


@dataclass(frozen=True)
class Finish:
    """The options that every table has, once they are checked."""

    options: Mapping[str, Any]
    style: CellFormat  # whose labels have their marks hidden
    marks: Marks
    levels: list[float]  # of the stars
    omitted: list[str]

    @classmethod
    def of(cls, given: Mapping[str, Any], known: Collection[str]) -> Self:
        """An option that is None is one that was left out, except for `stars` and `parentheses`."""
        check_options(given, known)
        options = {name: own for name, own in given.items() if own is not None or name in ("stars", "parentheses")}
        _check(options)
        marks, is_fixed = Marks(), "decimals" in options
        labels = {name: marks.hidden(label) for name, label in options.get("labels", {}).items()}
        style = CellFormat(options.get("decimals", options.get("digits", _DIGITS)), labels, is_fixed)
        omitted = chosen_words("omit", options.get("omit"), _OMISSIBLE)
        return cls(options, style, marks, _levels(options.get("stars", True)), omitted)

    def starred(self, estimate: float, pvalue: float) -> str:
        return self.style.number(estimate) + "*" * sum(pvalue < level for level in self.levels)

    @property
    def star_key(self) -> list[str]:
        stars = ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(self.levels, 1))
        return [f"{stars}."] if stars else []

    def table(
        self,
        tiers: Iterable[Sequence[Spanner]],
        header: Row,
        sets: Iterable[RowSet],
        keys: Sequence[str],
        notes: Sequence[str],
        numbers: pd.DataFrame,
        inputs: Iterable[Path],
        *,
        centred: bool = True,
    ) -> Table:
        """`keys` say how to read the cells, and `notes` say the rest. A short row is filled with empty cells."""
        restored, options = self.marks.restored, self.options
        rows, breaks, titles = list[Row](), [], []
        for own in sets:
            breaks += [len(rows)] if rows and (own.rows or own.title) else []
            if own.title:
                titles.append(len(rows))
                rows.append([own.title])
            rows += own.rows
        grid = Grid(
            list(map(restored, header)),
            [[*map(restored, row), *[""] * (len(header) - len(row))] for row in rows],
            breaks=breaks,
            centred=centred,
            tiers=[
                [own._replace(text=restored(own.text)) for own in tier]
                for tier in tiers
                if any(own.text for own in tier)
            ],
            titles=titles,
        )
        keys = tuple(map(restored, keys))
        automatic = () if "notes" in self.omitted else (*keys, *map(restored, notes))
        return Table(
            grid,
            (*automatic, *texts_of("notes", options.get("notes"))),
            options.get("title"),
            tuple(inputs),
            numbers,
            keys,
            options.get("latex_label"),
            options.get("bare", False),
        )


def texts_of(name: str, given: object) -> list[str]:
    if given is None:
        return []
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise SpecError(f"{name} is text, or a list of texts.")
    return list(map(str, texts))


def chosen_words(name: str, given: object, known: Sequence[str]) -> list[str]:
    words = list(dict.fromkeys(texts_of(name, given)))
    for word in words:
        if word not in known:
            choices = listing(known, len(known), "or")
            raise SpecError(f"{name} has no {word}.{suggest(word, known)} It takes {choices}.")
    return words


def _levels(stars: object) -> list[float]:
    if stars is None or isinstance(stars, bool):
        return list(_STARS) if stars else []
    if not isinstance(stars, list | tuple) or not all(isinstance(p, Real) and 0 < float(p) < 1 for p in stars):
        raise SpecError("stars is True, False or a list of levels between 0 and 1, such as [0.05, 0.01, 0.001].")
    return sorted(set(stars), reverse=True)


def _check(options: Mapping[str, Any]) -> None:
    labels = options.get("labels", {})
    if not isinstance(labels, Mapping) or not all(isinstance(label, str) for label in labels.values()):
        raise SpecError('labels maps names to text, as in labels={"educ": "Years of schooling"}.')
    for name in ("digits", "decimals"):
        if type(places := options.get(name, _DIGITS)) is not int or not 0 <= places <= _MOST_DIGITS:
            raise SpecError(f"{name}, the number of decimal places, is a whole number from 0 to {_MOST_DIGITS}.")
    if "digits" in options and "decimals" in options:
        raise SpecError("digits gives at least so many places, and decimals exactly so many. Keep one.")
    if not isinstance(options.get("title", ""), str):
        raise SpecError("title is text.")
    for name in ("bare", "stacked"):
        if not isinstance(options.get(name, False), bool):
            raise SpecError(f"{name} is True or False.")
    check_label(options.get("latex_label"))
