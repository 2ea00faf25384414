"""What a .bh file has beside its models, for the printed output, JSON and the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from betahat.display.document import Element
from betahat.estimation.presentation import json_rows
from betahat.postestimation.comparison import Comparison
from betahat.reporting.tables.formats import Table

if TYPE_CHECKING:
    from betahat.reporting.plots.written import WrittenPlot


class SeriesFinding(Protocol):
    """The tests on one series, or on several together."""

    def document(self) -> list[Element]: ...

    def to_dict(self) -> Mapping[str, object]: ...

    def plot(self, *, figure: Any = None) -> object: ...


class WrittenFigure(NamedTuple):
    caption: str
    plot: "WrittenPlot"


@dataclass(frozen=True, eq=False)
class FileContents:
    title: str = ""
    tables: Mapping[str, Table] = field(default_factory=dict)  # by name, as are the figures
    figures: Mapping[str, WrittenFigure] = field(default_factory=dict)
    comparisons: tuple[Comparison, ...] = ()
    series: tuple[SeriesFinding, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)  # for every table

    def table_documents(self) -> list[list[Element]]:
        """A table's own title has no number, since LaTeX and Word give it theirs."""
        return [replace(own, title=captioned("Table", name, own.title)).document() for name, own in self.tables.items()]

    def to_dict(self) -> dict[str, object]:
        found = {
            "title": self.title,
            "series": [own.to_dict() for own in self.series],
            "comparisons": list(map(_comparison, self.comparisons)),
            "tables": {name: own.to_dict() for name, own in self.tables.items()},
        }
        return {key: own for key, own in found.items() if own}


def captioned(kind: str, name: str, title: str | None) -> str:
    return f"{kind} {name}: {title}" if title else f"{kind} {name}"


def _comparison(found: Comparison) -> dict[str, object]:
    tests = [{"smaller": small, "larger": large, **test.to_dict()} for (small, large), test in found.tests.items()]
    return {"best": found.best, "criteria": json_rows(found.table), "tests": tests, "notes": list(found.notes)}
