"""A few small real data sets, for examples and teaching."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NotRequired, TypedDict

import pandas as pd
import pyarrow.csv

from betahat.display.document import Element, Fields, Heading, Paragraph
from betahat.display.shown import Shown
from betahat.errors import DataError, fold_name, listing, suggest

__all__ = ["Description", "describe", "load", "names"]


@dataclass(frozen=True, repr=False)
class Description(Shown):
    """What a data set holds, and whom to credit for it."""

    name: str
    title: str
    source: str
    columns: dict[str, str]

    def document(self) -> list[Element]:
        columns = Fields(list(self.columns.items()))
        return [Heading(f"{self.name}: {self.title}"), columns, Paragraph(f"Source: {self.source}")]


class _CatalogueEntry(TypedDict):
    title: str
    source: str
    columns: dict[str, str]
    periods: NotRequired[dict[str, str]]  # the columns that are quarters or months, with pandas' code


def names() -> tuple[str, ...]:
    """The names that `load` and `describe` take."""
    return tuple(_catalogue())


def load(name: str) -> pd.DataFrame:
    """A fresh copy of a bundled data set."""
    with files(__name__).joinpath(f"{_known(name)}.csv").open("rb") as source:
        # Arrow rounds every number correctly; pandas 3.0 can be off in the last digit.
        table: pd.DataFrame = pyarrow.csv.read_csv(source).to_pandas()
    periods = _catalogue()[_known(name)].get("periods", {})
    return table.assign(**{column: pd.PeriodIndex(table[column], freq=code) for column, code in periods.items()})


def describe(name: str) -> Description:
    """The title, source and columns of a bundled data set."""
    name = _known(name)
    entry = _catalogue()[name]
    return Description(name, entry["title"], entry["source"], dict(entry["columns"]))


@cache
def _catalogue() -> dict[str, _CatalogueEntry]:
    return tomllib.loads(files(__name__).joinpath("catalogue.toml").read_text(encoding="utf-8"))


def _known(name: str) -> str:
    if fold_name(name := str(name)) not in names():
        known = listing(names(), len(names()))
        raise DataError(f"There is no data set called {name}.{suggest(name, names())} There are {known}.")
    return fold_name(name)
