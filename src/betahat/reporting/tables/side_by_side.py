"""Models side by side."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Unpack

import pandas as pd

from betahat.display.numbers import percent
from betahat.errors import SpecError, listing
from betahat.estimation.fitted import FittedModel
from betahat.inference.coefficients import TIDY_COLUMNS
from betahat.inference.distributions import USUAL_LEVEL
from betahat.inference.estimates import Figures
from betahat.inference.parameters import Parameter
from betahat.options.tables import TABLE_OPTIONS, TableOptions
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name
from betahat.reporting.inputs import data_files
from betahat.reporting.tables import terms
from betahat.reporting.tables.estimates import KEYS, Estimates, estimates_of
from betahat.reporting.tables.finish import Finish, texts_of
from betahat.reporting.tables.formats import Table
from betahat.reporting.tables.functions import function_rows
from betahat.reporting.tables.indicators import indicators_of
from betahat.reporting.tables.layout import Arrangement
from betahat.reporting.tables.panels import Body, stacked, with_indicators, withheld_criteria
from betahat.reporting.tables.rows import Pair, hypothesis_rows, model_facts
from betahat.reporting.tables.statistics import chosen_statistics

_PARENTHESES = {
    "se": "Standard errors in parentheses.",
    "t": "t statistics in parentheses.",
    "p": "p-values in parentheses.",
    "ci": "{} confidence intervals in brackets.",
}
_Z_IN_PARENTHESES = "z statistics in parentheses."


def make_table(named: Mapping[str, Results], **options: Unpack[TableOptions]) -> Table:
    finish = Finish.of(options, TABLE_OPTIONS)
    if (beneath := options.get("parentheses", "se")) not in (None, *_PARENTHESES):
        raise SpecError('parentheses is "se", "t", "p" or "ci", or None for nothing below the estimates.')
    layout, show = Arrangement.of(named, finish), options.get("show") or "coefficients"
    tiers, own_rows = layout.tiers(), layout.own_rows()
    models = [results.tested_by(options.get("test_method")) for results in named.values()]
    models = [replace(results, hypotheses=()) for results in models] if "tests" in finish.omitted else models
    fits, called = [results.fit for results in models], layout.references
    level = models[0].level if len({results.level for results in models}) == 1 else USUAL_LEVEL
    columns = list(estimates_of(dict(zip(named, fits, strict=True)), show, options.get("outcome"), level).values())
    shown = [own.names for own in columns]
    style = finish.style._replace(labels=terms.respelt(finish.style.labels, shown))
    keep, drop, order = (texts_of(name, options.get(name)) for name in ("keep", "drop", "order"))
    indicators = indicators_of(fits, shown, finish, style)
    parameters = terms.chosen_parameters(
        shown, None if options.get("keep") is None else keep, drop, order, [fit.names for fit in fits]
    )
    functions = function_rows(dict(zip(called, models, strict=True)), finish, level)
    hidden = indicators.hidden | (functions.hidden if show == "coefficients" else set())
    parameters = [*functions.parameters, *(own for own in parameters if terms.identity(own) not in hidden)]
    columns = [own._replace(rows=[*more, *own.rows]) for own, more in zip(columns, functions.columns, strict=True)]
    estimates = [_cells(own, finish, beneath) for own in columns]
    tests, notes = hypothesis_rows(dict(zip(called, models, strict=True)), _extra_tests(finish), style)
    notes += functions.notes
    names = texts_of("statistics", options["statistics"]) if "statistics" in finish.options else None
    statistics = chosen_statistics(fits, names, functions.estimated, style)
    labels = {terms.identity(own): terms.label_of(own, style.labels) for own in parameters}
    row_of = terms.shared_rows(labels, estimates)
    body = Body(
        [style.name(outcome_name(fit)) for fit in fits] if "outcome" not in finish.omitted else [],
        {row: labels[row] for row in row_of.values()},
        [{row_of[key]: pair for key, pair in own.items() if key in row_of} for own in estimates],
        bool(beneath),
        with_indicators(statistics.cells, indicators),
        tests,
        style,
    )
    panels = []
    for title, places in layout.panels.items():
        withheld, why = withheld_criteria(body.statistics, {i: (called[i], fits[i]) for i in places})
        panels.append(body.panel(title, places, withheld))
        notes += why
    facts = model_facts(dict(zip(called, columns, strict=True)), statistics.remarks, style, labels)
    notes += [f"{layout.called(sharing)}: {fact}." for fact, sharing in facts.items()]
    keys = [*filter(None, [KEYS[show]]), *_keys(dict(zip(called, fits, strict=True)), beneath, finish, percent(level))]
    numbers = _numbers(dict(zip(named, columns, strict=True)), parameters)
    return finish.table(
        tiers, ["", *layout.header], stacked(panels, own_rows), keys, notes, numbers, data_files(models)
    )


def _extra_tests(finish: Finish) -> Mapping[str, str] | list[str]:
    if isinstance(extra := finish.options.get("tests"), Mapping):
        return {finish.marks.hidden(str(label)): text for label, text in extra.items()}
    return texts_of("tests", extra)


def _cells(estimates: Estimates, finish: Finish, beneath: str | None) -> dict[Hashable, Pair]:
    beneath = None if estimates.fit.coefficients.meat.undefined else beneath
    return {
        terms.identity(parameter): (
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


def _keys(named: Mapping[str, FittedModel], beneath: str | None, finish: Finish, level: str) -> list[str]:
    own_keys: dict[str, list[str]] = {}  # each with the models that it is of
    for name, fit in named.items():
        if (captions := fit.presentation.captions.keys) is None:
            continue
        if beneath not in captions:
            name = finish.marks.restored(name)
            raise SpecError(f'{name} has {captions[None]}, and so no t or p. Set parentheses to "se" or "ci".')
        own_keys.setdefault(captions[beneath].format(level), []).append(name)
    if not (others := [fit for fit in named.values() if fit.presentation.captions.keys is None]):
        return [f"{key.capitalize()}." for key in own_keys]
    is_z = beneath == "t" and all(math.isinf(fit.coefficients.meat.df) for fit in others)
    keys = [
        *([_Z_IN_PARENTHESES if is_z else _PARENTHESES[beneath].format(level)] if beneath else []),
        *finish.star_key,
    ]
    unstarred = ", and no stars" if finish.levels else ""
    return [*keys, *(f"{listing(names, len(names))}: {key}{unstarred}." for key, names in own_keys.items())]


def _numbers(named: Mapping[str, Estimates], parameters: Iterable[Parameter]) -> pd.DataFrame:
    shown = set(map(terms.identity, parameters))
    records = [
        (name, row.parameter.label, *row.figures)
        for name, own in named.items()
        for row in own.rows
        if terms.identity(row.parameter) in shown
    ]
    return pd.DataFrame(records, columns=["model", "term", *TIDY_COLUMNS]).set_index(["model", "term"])
