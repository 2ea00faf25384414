"""From each model's cells to the rows of a side-by-side table, in one panel or in several."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from betahat.errors import listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.measures import CRITERIA
from betahat.estimation.presentation import CellFormat, Cells
from betahat.postestimation.comparison import mismatch_of
from betahat.reporting.tables.finish import Row, RowSet
from betahat.reporting.tables.indicators import Indicators
from betahat.reporting.tables.rows import Pair
from betahat.reporting.tables.statistics import (
    SETTINGS,
    distinct,
)

K = TypeVar("K")

_INDICATORS = "indicators"  # among the names of statistics


class _PanelRows(NamedTuple):
    """Its rows. `below` has those of each statistic."""

    title: str
    outcomes: list[Row]
    coefficients: list[Row]
    below: dict[str, list[Row]]
    tests: list[Row]


class Body(NamedTuple):
    """The cells of each model, in the models' order."""

    outcomes: list[str]  # none, if that row is left out
    labels: Mapping[Hashable, str]  # of the rows of estimates
    estimates: Sequence[Mapping[Hashable, Pair]]
    has_second_lines: bool  # as for standard errors
    statistics: Mapping[str, list[Cells]]
    tests: Sequence[Mapping[str, Pair]]
    style: CellFormat

    def panel(self, title: str, places: Sequence[int], withheld: Collection[str]) -> _PanelRows:
        """Of the models in these places. It has only the rows that one of them has."""
        estimates, tests, style = [self.estimates[i] for i in places], [self.tests[i] for i in places], self.style
        labels = {key: label for key, label in self.labels.items() if any(key in own for own in estimates)}
        has_indicators = any(self.statistics[_INDICATORS])
        return _PanelRows(
            title,
            _single_rows([{"Outcome": self.outcomes[i]} for i in places if self.outcomes], style),
            _paired_rows(labels, estimates, self.has_second_lines),
            {
                name: _statistic_rows(name, cells, places, has_indicators, style)
                for name, cells in self.statistics.items()
                if name not in withheld
            },
            _paired_rows({label: style.name(label) for label in distinct(tests)}, tests),
        )


def with_indicators(statistics: dict[str, list[Cells]], indicators: Indicators) -> dict[str, list[Cells]]:
    """They stand above the absorbed effects, and in place of any that they cover."""
    covered, items = indicators.effects, list(statistics.items())
    place = list(statistics).index("effects") if "effects" in statistics else 0
    items.insert(place, (_INDICATORS, indicators.columns))
    return {
        name: [
            {label: cell for label, cell in own.items() if name != "effects" or label not in covered} for own in cells
        ]
        for name, cells in items
    }


def withheld_criteria(
    statistics: Mapping[str, list[Cells]], models: Mapping[int, tuple[str, FittedModel]]
) -> tuple[list[str], list[str]]:
    """The criteria that these models cannot be compared by, and a note that says why."""
    asked = [name for name in (*CRITERIA, "log_marginal_likelihood") if name in statistics]
    having = dict(own for i, own in models.items() if any(statistics[name][i] for name in asked))
    if len(having) < 2 or not (found := mismatch_of(having)):
        return [], []
    labels = distinct(statistics[name][i] for name in asked for i in models)
    return asked, [f"{listing(labels)} {'is' if len(labels) == 1 else 'are'} left out, because {found.cause}."]


def _statistic_rows(
    name: str, cells: Sequence[Cells], places: Sequence[int], has_indicators: bool, style: CellFormat
) -> list[Row]:
    """A model that lacks an absorbed effect says so, also in a panel where none has it."""
    own = [cells[i] for i in places]
    if name == "effects":
        yes, no = ("Yes", "No") if has_indicators or {"Yes", "No"} & {*style.labels} else ("yes", "no")
        own = [{label: yes if label in one else no for label in distinct(cells)} for one in own]
    rows = _single_rows(own, style)
    return [[label, *map(style.name, words)] for label, *words in rows] if name in ("effects", _INDICATORS) else rows


def _single_rows(columns: Sequence[Cells], style: CellFormat) -> list[Row]:
    """A row that no model has is left out."""
    return [[style.name(label), *(cells.get(label, "") for cells in columns)] for label in distinct(columns)]


def _paired_rows(labels: Mapping[K, str], columns: Sequence[Mapping[K, Pair]], always: bool = False) -> list[Row]:
    """The second line is left out where it would be empty, unless there is `always` one."""
    rows = []
    for key, label in labels.items():
        above, below = zip(*(own.get(key, ("", "")) for own in columns), strict=True)
        rows += [[label, *above], *([["", *below]] if always or any(below) else [])]
    return rows


def stacked(panels: Sequence[_PanelRows], own_rows: list[Row]) -> list[RowSet]:
    """What is the same in every panel is said once: the outcomes above them all, and the settings below."""
    first = panels[0]
    if not first.title:
        below = list(first.below.items())
        end = max((i + 1 for i, (name, _) in enumerate(below) if name in (*SETTINGS, _INDICATORS)), default=0)
        below.insert(end, ("", own_rows))
        statistics = [row for _, rows in below for row in rows]
        return [RowSet(rows) for rows in (first.outcomes, first.coefficients, statistics, first.tests)]
    shares_outcomes = all(own.outcomes == first.outcomes for own in panels)
    shared = [
        name
        for name, rows in first.below.items()
        if name in (*SETTINGS, _INDICATORS) and all(own.below[name] == rows for own in panels)
    ]
    sets = [RowSet(first.outcomes)] if shares_outcomes else []
    for panel in panels:
        statistics = [row for name, rows in panel.below.items() if name not in shared for row in rows]
        outcomes = [] if shares_outcomes else panel.outcomes
        sets.append(RowSet([*outcomes, *panel.coefficients, *statistics, *panel.tests], panel.title))
    return [*sets, RowSet([*(row for name in shared for row in first.below[name]), *own_rows])]
