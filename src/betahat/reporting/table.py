"""Models side by side."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar, Unpack

import pandas as pd

from betahat.errors import SpecError, listing
from betahat.estimation.capabilities import HasPosterior
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import CellFormat, Cells
from betahat.inference.coefficients import TIDY_COLUMNS
from betahat.inference.estimates import Figures
from betahat.inference.parameters import Parameter
from betahat.options.tables import TABLE_OPTIONS, TableOptions
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name
from betahat.reporting import table_terms
from betahat.reporting.inputs import data_files
from betahat.reporting.table_estimates import KEYS, Estimates, estimates_of
from betahat.reporting.table_finish import Finish, Row, RowSet, texts_of
from betahat.reporting.table_formats import Table, check_table_name
from betahat.reporting.table_indicators import Indicators, indicators_of
from betahat.reporting.table_layout import Arrangement
from betahat.reporting.table_rows import Pair, hypothesis_rows, model_facts
from betahat.reporting.table_statistics import (
    CRITERIA,
    SETTINGS,
    distinct,
    effect_labels,
    statistic_cells,
    why_criteria_differ,
)

__all__ = ["Table", "check_table_name", "make_table"]

K = TypeVar("K")

_PARENTHESES = {
    "se": "Standard errors in parentheses.",
    "t": "t statistics in parentheses.",
    "p": "p-values in parentheses.",
    "ci": "95% confidence intervals in brackets.",
}
_Z_IN_PARENTHESES = "z statistics in parentheses."
_OF_POSTERIOR = {
    None: "posterior means",
    "se": "posterior means, with standard deviations in parentheses",
    "ci": "posterior means, with 95% credible intervals in brackets",
}
_INDICATORS = "indicators"  # among the names of statistics


class _PanelRows(NamedTuple):
    """Its rows. `below` has those of each statistic."""

    title: str
    outcomes: list[Row]
    coefficients: list[Row]
    below: dict[str, list[Row]]
    tests: list[Row]


def make_table(named: Mapping[str, Results], **options: Unpack[TableOptions]) -> Table:
    finish = Finish.of(options, TABLE_OPTIONS)
    if (beneath := options.get("parentheses", "se")) not in (None, *_PARENTHESES):
        raise SpecError('parentheses is "se", "t", "p" or "ci", or None for nothing below the estimates.')
    layout, show = Arrangement.of(list(named), finish), options.get("show") or "coefficients"
    tiers, own_rows = layout.tiers(), layout.own_rows()
    models = [results.tested_by(options.get("test_method")) for results in named.values()]
    fits, called = [results.fit for results in models], layout.references
    columns = list(estimates_of(dict(zip(named, fits, strict=True)), show, options.get("outcome")).values())
    shown = [own.names for own in columns]
    style = finish.style._replace(labels=table_terms.respelt(finish.style.labels, shown))
    keep, drop, order = (texts_of(name, options.get(name)) for name in ("keep", "drop", "order"))
    indicators = indicators_of(fits, shown, finish)
    parameters = table_terms.chosen_parameters(
        shown, None if options.get("keep") is None else keep, drop, order, [fit.names for fit in fits]
    )
    parameters = [own for own in parameters if table_terms.identity(own) not in indicators.hidden]
    estimates = [_cells(own, finish, beneath) for own in columns]
    tests, notes = hypothesis_rows(dict(zip(called, models, strict=True)), _extra_tests(finish), style)
    names = texts_of("statistics", options["statistics"]) if "statistics" in finish.options else None
    statistics = _with_indicators(statistic_cells(fits, names, style), indicators, style)
    labels = {table_terms.identity(own): table_terms.label_of(own, style.labels) for own in parameters}

    panels = []
    for title, places in layout.panels.items():
        withheld, why = _withheld(statistics, {i: (called[i], fits[i]) for i in places})
        notes += why
        outcomes = [{"Outcome": style.name(outcome_name(fits[i]))} for i in places if "outcome" not in finish.omitted]
        own = [estimates[i] for i in places]
        panels.append(
            _PanelRows(
                title,
                _single_rows(outcomes, style),
                _paired_rows(
                    {key: label for key, label in labels.items() if any(key in one for one in own)}, own, bool(beneath)
                ),
                {
                    name: _statistic_rows(name, cells, places, bool(indicators.hidden or indicators.effects), style)
                    for name, cells in statistics.items()
                    if name not in withheld
                },
                _paired_rows(
                    {label: style.name(label) for label in distinct(tests[i] for i in places)},
                    [tests[i] for i in places],
                ),
            )
        )
    facts = model_facts(dict(zip(called, columns, strict=True)), style, parameters)
    notes += [f"{layout.called(sharing)}: {fact}." for fact, sharing in facts.items()]
    keys = [*filter(None, [KEYS[show]]), *_keys(dict(zip(called, fits, strict=True)), beneath, finish)]
    header = ["", *layout.header]
    sets = [own._replace(rows=[_padded(row, len(header)) for row in own.rows]) for own in _stacked(panels, own_rows)]
    numbers = _numbers(dict(zip(named, columns, strict=True)), parameters)
    return finish.table(tiers, header, sets, keys, notes, numbers, data_files(models))


def _extra_tests(finish: Finish) -> Mapping[str, str] | list[str]:
    if isinstance(extra := finish.options.get("tests"), Mapping):
        return {finish.marks.hidden(str(label)): text for label, text in extra.items()}
    return texts_of("tests", extra)


def _with_indicators(
    statistics: dict[str, list[Cells]], indicators: Indicators, style: CellFormat
) -> dict[str, list[Cells]]:
    """They stand above the absorbed effects, and in place of any that they cover."""
    covered = {label for term in indicators.effects for label in effect_labels(term, style)}
    items = list(statistics.items())
    place = list(statistics).index("effects") if "effects" in statistics else 0
    items.insert(place, (_INDICATORS, indicators.columns))
    return {
        name: [
            {label: cell for label, cell in own.items() if name != "effects" or label not in covered} for own in cells
        ]
        for name, cells in items
    }


def _withheld(
    statistics: Mapping[str, list[Cells]], models: Mapping[int, tuple[str, FittedModel]]
) -> tuple[list[str], list[str]]:
    """The criteria that these models cannot be compared by, and a note that says why."""
    asked = [name for name in CRITERIA if name in statistics]
    having = dict(own for i, own in models.items() if any(statistics[name][i] for name in asked))
    if len(having) < 2 or not (cause := why_criteria_differ(having)):
        return [], []
    labels = distinct(statistics[name][i] for name in asked for i in models)
    return asked, [f"{listing(labels)} {'is' if len(labels) == 1 else 'are'} left out, because {cause}."]


def _statistic_rows(
    name: str, cells: Sequence[Cells], places: Sequence[int], has_indicators: bool, style: CellFormat
) -> list[Row]:
    """A model that lacks an absorbed effect says so, also in a panel where none has it."""
    own = [cells[i] for i in places]
    if name == "effects":
        yes, no = ("Yes", "No") if has_indicators else ("yes", "no")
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


def _padded(row: Row, width: int) -> Row:
    return [*row, *[""] * (width - len(row))]


def _stacked(panels: Sequence[_PanelRows], own_rows: list[Row]) -> list[RowSet]:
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


def _cells(estimates: Estimates, finish: Finish, beneath: str | None) -> dict[Hashable, Pair]:
    beneath = None if estimates.fit.coefficients.meat.undefined else beneath
    return {
        table_terms.identity(parameter): (
            (estimates.absent, "") if math.isnan(figures.estimate) else _cell_pair(figures, finish, beneath)
        )
        for parameter, figures, _ in estimates.rows
    }


def _cell_pair(figures: Figures, finish: Finish, beneath: str | None) -> Pair:
    starred, style = finish.starred(figures.estimate, figures.pvalue), finish.style
    has_interval = beneath == "ci" and not math.isnan(figures.lower)  # as a posterior has, even with no moments
    if beneath is None or (math.isnan(figures.std_error) and not has_interval):
        return starred, ""
    below = {
        "se": f"({style.number(figures.std_error)})",
        "t": f"({style.statistic(figures.t)})",
        "p": f"({style.pvalue(figures.pvalue)})",
        "ci": f"[{style.number(figures.lower)}, {style.number(figures.upper)}]",
    }
    return starred, "fixed" if figures.std_error == 0 else below[beneath]


def _keys(named: Mapping[str, FittedModel], beneath: str | None, finish: Finish) -> list[str]:
    bayesian = [name for name, fit in named.items() if isinstance(fit, HasPosterior)]
    others = [fit for name, fit in named.items() if name not in bayesian]
    is_z = beneath == "t" and all(math.isinf(fit.coefficients.meat.df) for fit in others)
    keys = [*([_Z_IN_PARENTHESES if is_z else _PARENTHESES[beneath]] if beneath else []), *finish.star_key]
    if not bayesian:
        return keys
    if beneath not in _OF_POSTERIOR:
        name = finish.marks.restored(bayesian[0])
        raise SpecError(f'{name} is a posterior, which has no t or p. Set parentheses to "se" or "ci".')
    if not others:
        return [f"{_OF_POSTERIOR[beneath].capitalize()}."]
    unstarred = ", and no stars" if finish.levels else ""
    return [*keys, f"{listing(bayesian, len(bayesian))}: {_OF_POSTERIOR[beneath]}{unstarred}."]


def _numbers(named: Mapping[str, Estimates], parameters: Iterable[Parameter]) -> pd.DataFrame:
    shown = set(map(table_terms.identity, parameters))
    records = [
        (name, row.parameter.label, *row.figures)
        for name, own in named.items()
        for row in own.rows
        if table_terms.identity(row.parameter) in shown
    ]
    return pd.DataFrame(records, columns=["model", "term", *TIDY_COLUMNS]).set_index(["model", "term"])
