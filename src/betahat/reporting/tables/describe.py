"""Summary statistics, by group."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.data.table import Source
from betahat.design.learning import Moments
from betahat.design.sample import Sample
from betahat.display import numbers
from betahat.display.document import Spanner
from betahat.errors import SpecError, listing, suggest
from betahat.estimation.presentation import CellFormat
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats
from betahat.options.tables import DESCRIBE_OPTIONS
from betahat.planner.planning import Functions
from betahat.reporting.inputs import source_files
from betahat.reporting.tables.finish import Finish, RowSet, texts_of
from betahat.reporting.tables.formats import Table
from betahat.reporting.tables.sample import Grouped, Listed, Quantity, subjects_of

_HEADINGS = {"n": "N", "missing": "Missing", "mean": "Mean", "sd": "SD"}
_HEADINGS |= {"min": "Min", "median": "Median", "max": "Max", "sum": "Sum"}
_USUAL, _USUAL_BY_GROUP = ("n", "mean", "sd", "min", "max"), ("n", "mean", "sd")
_PERCENTILE = re.compile(r"p(\d\d?(?:\.\d{1,6})?)")
_MOST_COLUMNS = 9  # that fit a page; past them, the groups are stacked
_EVERYONE = "All"
_TIED = 1e-12  # shares of the weight that are this close differ only by the rounding of their sums


class Summary(NamedTuple):
    """Of one variable in one group. Those of two stretches of rows merge."""

    n: float
    missing: float
    infinite: int
    moments: Moments
    low: float
    high: float
    is_whole: bool
    held: tuple[tuple[Floats, Floats], ...]  # the values and their weights, only if percentiles are wanted

    @classmethod
    def of(cls, x: Floats, weights: Floats, counts_rows: bool, holds: bool = False) -> "Summary":
        known = np.isfinite(x)
        n, missing = (weights[own].sum() if counts_rows else np.count_nonzero(own) for own in (known, ~known))
        infinite, x, weights = int(np.isinf(x).sum()), x[known], weights[known]
        ends = x.min(initial=math.inf), x.max(initial=-math.inf)
        moments = Moments(weights.sum(), ends[0], 0.0) if ends[0] == ends[1] else Moments.of(x, weights)
        is_whole = bool((x == np.rint(x)).all())
        return cls(float(n), float(missing), infinite, moments, *ends, is_whole, ((x, weights),) if holds else ())

    def merge(self, other: "Summary") -> "Summary":
        return Summary(
            self.n + other.n,
            self.missing + other.missing,
            self.infinite + other.infinite,
            self.moments.merge(other.moments),
            min(self.low, other.low),
            max(self.high, other.high),
            self.is_whole and other.is_whole,
            self.held + other.held,
        )

    @property
    def mean(self) -> float:
        return self.moments.mean if self.n else math.nan

    @property
    def sd(self) -> float:
        """√(n/(n − 1) Σw(x − mean)²/Σw), which no change in the scale of analytic or sampling weights moves."""
        return math.sqrt(self.n / (self.n - 1) * self.moments.squares / self.moments.weight) if self.n > 1 else math.nan

    def statistics(self, names: Sequence[str], *, is_counted: bool) -> dict[str, float]:
        found = {"n": self.n, "missing": self.missing, "mean": self.mean, "sd": self.sd}
        if self.n:
            found |= {"min": self.low, "max": self.high, "sum": self.moments.weight * self.mean}
        if self.n and (shares := _shares(names)):
            x, weights = map(np.concatenate, zip(*self.held, strict=True))
            found |= zip(shares, _quantiles(x, weights, np.array([*shares.values()]), is_counted), strict=True)
        return {name: float(found.get(name, math.nan)) for name in names}


def _shares(names: Sequence[str]) -> dict[str, float]:
    matches = {name: _PERCENTILE.fullmatch("p50" if name == "median" else name) for name in names}
    return {name: float(found[1]) / 100 for name, found in matches.items() if found}


def _quantiles(x: Floats, weights: Floats, shares: Floats, is_counted: bool) -> Floats:
    """Where weights count rows, definition 7 of Hyndman and Fan (1996), as in R and NumPy.

    Other weights give no ranks to interpolate between, so they take definition 2: the first value at which the
    weights pass the share, or the mean of two where they meet it exactly.
    """
    order = np.argsort(x)
    x, passed = x[order], np.cumsum(weights[order])
    if is_counted:
        places = shares * (passed[-1] - 1)
        lower, upper = x[passed[:-1].searchsorted([np.floor(places), np.ceil(places)], side="right")]
        return np.asarray(lower + (upper - lower) * (places % 1))
    return np.asarray(x[(passed[:-1] / passed[-1]).searchsorted([shares - _TIED, shares + _TIED])].mean(axis=0))


def _summaries(quantities: Sequence[Quantity], grouped: Grouped, holds: bool, sample: Sample) -> list[list[Summary]]:
    """For each quantity, in each group."""
    codes, count = grouped.codes(sample), max(len(grouped.levels), 1)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=count))[:-1])
    weights = sample.row_weights()
    return [
        [Summary.of(x[rows], weights[rows], sample.weighting.counts_rows, holds) for rows in members]
        for x in (own.of(sample) for own in quantities)
    ]


def _merged(first: list[list[Summary]], second: list[list[Summary]]) -> list[list[Summary]]:
    return [list(map(Summary.merge, *pair)) for pair in zip(first, second, strict=True)]


def describe_table(
    source: Source, vocabulary: Vocabulary, variables: Listed, options: Mapping[str, Any], functions: Functions
) -> Table:
    """`options` are DescribeOptions. The variables, and the options in the language, may be spans of a file."""
    finish = Finish.of(options, DESCRIBE_OPTIONS)
    names = _statistics(finish.options.get("statistics", _USUAL_BY_GROUP if "by" in finish.options else _USUAL))
    subjects = subjects_of(source, vocabulary, variables, options, functions, finish.style)
    quantities, grouped, needs, style = subjects.quantities, subjects.grouped, subjects.needs, finish.style
    summaries = subjects.fold(partial(_summaries, quantities, grouped, bool(_shares(names))), _merged)
    wholes = [reduce(Summary.merge, own) for own in summaries]
    by_group = [*zip(*summaries, strict=True), wholes] if grouped.by else [wholes]
    is_counted = needs.weights is None or needs.weighting.counts_rows
    values = [[own.statistics(names, is_counted=is_counted) for own in group] for group in by_group]
    cells = [
        [
            [_cell(name, one[name], whole.is_whole, style) for name in names]
            for one, whole in zip(own, wholes, strict=True)
        ]
        for own in values
    ]
    labels, titles = [own.label(style) for own in quantities], [*grouped.headings(style), style.name(_EVERYONE)]
    header = [style.name(_HEADINGS.get(name, name.capitalize())) for name in names]
    if not grouped.by or finish.options.get("stacked", len(names) * len(titles) > _MOST_COLUMNS):
        tier = []
        sets = [
            RowSet([[label, *row] for label, row in zip(labels, own, strict=True)], title if grouped.by else "")
            for title, own in zip(titles, cells, strict=True)
        ]
    else:
        tier = [Spanner(title, 1 + g * len(names), 1 + (g + 1) * len(names)) for g, title in enumerate(titles)]
        header *= len(titles)
        sets = [RowSet([[label, *(cell for own in cells for cell in own[i])] for i, label in enumerate(labels)])]
    notes = [*subjects.notes, *infinite_notes(quantities, wholes, style)]
    frame = _frame(values, quantities, grouped)
    return finish.table([tier], ["", *header], sets, [], notes, frame, source_files([source]), centred=False)


def infinite_notes(quantities: Sequence[Quantity], summaries: Sequence[Summary], style: CellFormat) -> list[str]:
    names = [own.label(style) for own, summary in zip(quantities, summaries, strict=True) if summary.infinite]
    return [f"Infinite values of {listing(names)} count as missing."] if names else []


def _statistics(given: object) -> list[str]:
    if not (names := list(dict.fromkeys(texts_of("statistics", given)))):
        raise SpecError("statistics needs at least one, such as mean.")
    for name in names:
        if name not in _HEADINGS and not _PERCENTILE.fullmatch(name):
            choices = f"They are {', '.join(_HEADINGS)}, and percentiles such as p25."
            raise SpecError(f"There is no statistic {name}.{suggest(name, _HEADINGS)} {choices}")
    return names


def _cell(name: str, value: float, is_whole: bool, style: CellFormat) -> str:
    """The least and the greatest of whole numbers need no decimals."""
    if name in ("n", "missing"):
        return f"{value:,.0f}"
    return (
        numbers.fixed(value, 0) if is_whole and name in ("min", "max") and not style.is_fixed else style.number(value)
    )


def _frame(values: list[list[dict[str, float]]], quantities: Sequence[Quantity], grouped: Grouped) -> pd.DataFrame:
    names = pd.Index([own.name for own in quantities], name="variable")
    frames = [pd.DataFrame(own, names) for own in values]
    groups = [*map(level_text, grouped.levels), _EVERYONE]
    return pd.concat(frames, keys=groups, names=["group"]) if grouped.by else frames[0]
