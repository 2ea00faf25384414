"""A balance table: each variable's mean in each group, and how the groups differ from the control."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.covariance.choice import choose_covariance
from betahat.covariance.classical import Classical
from betahat.covariance.cluster import Cluster, require_clusters
from betahat.covariance.contract import Covariance
from betahat.covariance.hc import HC
from betahat.covariance.leveraged import LeveragedCluster
from betahat.data.labels import level_text, place_of_code
from betahat.data.table import Source
from betahat.display.document import Spanner
from betahat.errors import DataError, SpecError, listing, suggest
from betahat.estimation.model import as_expression
from betahat.language.parser import parse_expression
from betahat.language.terms import Expander, Term
from betahat.language.vocabulary import Vocabulary, joins_ids
from betahat.numerics.groups import is_nested
from betahat.options.tables import BALANCE_OPTIONS
from betahat.planner.planning import Functions
from betahat.reporting.inputs import source_files
from betahat.reporting.tables.describe import infinite_notes
from betahat.reporting.tables.experiment import Balance, Experiment, balance_of, gathered
from betahat.reporting.tables.finish import Finish, Row, RowSet, chosen_words
from betahat.reporting.tables.formats import Table
from betahat.reporting.tables.sample import Grouped, Listed, shown_name, subjects_of, text_option

_STATISTICS = ("n", "mean", "sd", "difference", "p", "normalised", "equal", "joint")
_MOST_ARMS = 20


def balance_table(
    source: Source, vocabulary: Vocabulary, variables: Listed, options: Mapping[str, Any], functions: Functions
) -> Table:
    """`options` are BalanceOptions. The variables, and the options in the language, may be spans of a file."""
    finish = Finish.of(options, BALANCE_OPTIONS)
    if "by" not in finish.options:
        raise SpecError('A balance table needs the groups, as in by="treated".')
    strata, vcov = (text_option(options, name, BALANCE_OPTIONS[name].example) for name in ("strata", "vcov"))
    absorbed = Expander(vocabulary).expand(parse_expression(as_expression(strata, vocabulary))) if strata else []
    covariance = choose_covariance(vcov or "HC1", vocabulary)
    if not isinstance(covariance, Classical | HC | Cluster | LeveragedCluster):
        raise SpecError(f"A balance table takes classical, robust or clustered errors, and not {covariance}.")
    for own in (variable for term in (*absorbed, *covariance.groups) for variable in term.variables):
        if joins_ids(own.node):
            raise SpecError("Arithmetic on ids would merge groups. For each combination, write a:b.", own.node.span)
    subjects = subjects_of(
        source, vocabulary, variables, options, functions, finish.style, [*absorbed, *covariance.groups]
    )
    grouped = _control_first(subjects.grouped, finish.options.get("control"))
    usual = [name for name in _STATISTICS if name != "n" and (name != "equal" or len(grouped.levels) > 2)]
    shown = chosen_words("statistics", finish.options.get("statistics", usual), _STATISTICS)
    experiment = gathered(subjects, grouped, absorbed, covariance.groups)
    if any(is_nested(own, own.max() + 1, experiment.arms) for own in experiment.strata):
        raise DataError("Each stratum holds only one group, so there is nothing to compare. Is it a cluster, for vcov?")
    for way, codes in zip(covariance.groups, experiment.clusters, strict=True):
        require_clusters(codes.max() + 1, way)
    found = [balance_of(x, experiment, covariance) for x in experiment.values]
    groups = grouped.headings(finish.style)
    columns = _columns(shown, experiment, found, groups, finish)
    if not columns:
        raise SpecError("These statistics make no column. Add mean or difference.")
    labels = [own.label(finish.style) for own in subjects.quantities]
    joint = {arm: experiment.joint(arm) for arm in _joint_places(columns) if "joint" in shown}
    feet = _feet(joint, experiment, columns, covariance.groups, finish)
    names, levels = [own.name for own in subjects.quantities], list(map(level_text, grouped.levels))
    numbers = pd.DataFrame(
        {column: np.concatenate([own.arms[column] for own in found]) for column in found[0].arms},
        pd.MultiIndex.from_product([names, levels], names=["variable", "group"]),
    )
    numbers["pvalue_joint"] = [joint.get(arm, math.nan) for arm in range(experiment.arm_count)] * len(found)
    notes = _notes(shown, found, labels, [finish.style.name(own) for own in absorbed], covariance, finish)
    if any(map(math.isnan, joint.values())):
        notes.append("A joint test needs more clusters or complete rows than there are variables.")
    notes += [*subjects.notes, *infinite_notes(subjects.quantities, [own.whole for own in found], finish.style)]
    return finish.table(
        [_tier(columns)],
        ["", *(own.heading for own in columns)],
        [RowSet(_body(labels, columns)), RowSet(feet)],
        [*_direction(shown, groups), *_keys(shown, finish)],
        notes,
        numbers,
        source_files([source]),
    )


def _control_first(grouped: Grouped, control: object) -> Grouped:
    assert grouped.by is not None
    name, texts = shown_name(grouped.by), list(map(level_text, grouped.levels))
    if not 2 <= len(texts) <= _MOST_ARMS:
        raise DataError(
            f"A balance table compares from 2 to {_MOST_ARMS} groups, but {name} forms {len(texts):,} in these rows.",
            grouped.by.node.span,
        )
    if control is None:
        place = next((j for j, text in enumerate(texts) if text.lower() == "control"), 0)
    elif (text := level_text(control)) in texts:
        place = texts.index(text)
    elif (coded := place_of_code(grouped.levels, text)) is not None:
        place = coded
    else:
        raise DataError(f"{name} has no group {text}.{suggest(text, texts) or f' They are {listing(texts)}.'}")
    levels = grouped.levels
    return Grouped(grouped.by, (levels[place], *levels[:place], *levels[place + 1 :]))


class _Strip(NamedTuple):
    """A column of the table."""

    statistic: str
    arm: int  # 0 for a column on all of them
    over: str  # the heading that spans it
    heading: str
    cells: list[tuple[str, str]]  # for each quantity, with the one below


def _columns(
    shown: Sequence[str], experiment: Experiment, found: Sequence[Balance], names: Sequence[str], finish: Finish
) -> list[_Strip]:
    style = finish.style

    def beneath(value: float) -> str:
        return "" if math.isnan(value) else f"({style.number(value)})"

    cells: dict[str, Callable[[Mapping[str, float]], tuple[str, str]]] = {
        "n": lambda own: (f"{own['n']:,.0f}", ""),
        "mean": lambda own: (style.number(own["mean"]), beneath(own["sd"]) if "sd" in shown else ""),
        "difference": lambda own: (finish.starred(own["difference"], own["pvalue"]), beneath(own["std_error"])),
        "p": lambda own: (style.pvalue(own["pvalue"]), ""),
        "normalised": lambda own: (style.number(own["normalised"]), ""),
        "equal": lambda own: (style.pvalue(own["pvalue_equal"]), ""),
    }
    arms, headings = (
        range(experiment.arm_count),
        {"difference": "Difference", "p": "p-value", "normalised": "Norm. diff."},
    )
    wanted = [(own, j, style.name(over), names[j]) for own, over in (("n", "N"), ("mean", "Mean")) for j in arms]
    wanted += [
        (own, j, f"{names[j]} − {names[0]}" if experiment.arm_count > 2 else "", style.name(heading))
        for j in arms[1:]
        for own, heading in headings.items()
    ]
    wanted.append(("equal", 0, style.name("All equal"), style.name("p-value")))
    return [
        _Strip(statistic, j, over, heading, [cells[statistic](own.of_arm(j)) for own in found])
        for statistic, j, over, heading in wanted
        if statistic in shown
    ]


def _tier(columns: Sequence[_Strip]) -> list[Spanner]:
    runs = [(over, [j for j, _ in own]) for over, own in groupby(enumerate(columns, 1), lambda own: own[1].over)]
    return [Spanner(over, places[0], places[-1] + 1) for over, places in runs if over]


def _body(labels: Sequence[str], columns: Sequence[_Strip]) -> list[Row]:
    rows = []
    for i, label in enumerate(labels):
        above, below = zip(*(own.cells[i] for own in columns), strict=True)
        rows += [[label, *above], *([["", *below]] if any(below) else [])]
    return rows


def _joint_places(columns: Sequence[_Strip]) -> dict[int, int]:
    """By arm, the column for its joint test: that of its p-values, or else its first. Arm 0 is for all the groups."""
    places: dict[int, int] = {}
    for place, own in enumerate(columns):
        if own.statistic in ("p", "equal") or (own.statistic in ("difference", "normalised") and own.arm not in places):
            places[own.arm] = place
    return places or {0: len(columns) - 1}


def _feet(
    joint: Mapping[int, float], experiment: Experiment, columns: Sequence[_Strip], ways: Sequence[Term], finish: Finish
) -> list[Row]:
    """Counts stand under the means."""
    style, members = finish.style, [experiment.arms == j for j in range(experiment.arm_count)]
    counts = {"Observations": [experiment.summary(experiment.weights, own).n for own in members]}
    for way, codes in zip(ways, experiment.clusters, strict=True):
        counts["Clusters" if len(ways) == 1 else f"Clusters, {style.name(way)}"] = [
            len(np.unique(codes[own])) for own in members
        ]
    rows = [
        [style.name(label), *(f"{own[one.arm]:,.0f}" if one.statistic == "mean" else "" for one in columns)]
        for label, own in counts.items()
    ]
    if joint:
        tests = {place: style.pvalue(joint[arm]) for arm, place in _joint_places(columns).items()}
        rows.append([style.name("Joint test, p-value"), *(tests.get(place, "") for place in range(len(columns)))])
    return [row for row in rows if any(row[1:])]


def _direction(shown: Sequence[str], groups: Sequence[str]) -> list[str]:
    """With more than two groups, the headings say it."""
    is_needed = len(groups) == 2 and {"difference", "normalised"} & {*shown}
    control, other = (f"({own})" if " " in own else own for own in groups[:2])
    return [f"Differences are {other} minus {control}."] if is_needed else []


def _keys(shown: Sequence[str], finish: Finish) -> list[str]:
    has_sd = "mean" in shown and "sd" in shown
    if "difference" not in shown:
        return ["Standard deviations in parentheses."] if has_sd else []
    key = "Standard deviations of the variables, and standard errors of differences," if has_sd else "Standard errors"
    return [f"{key} in parentheses.", *finish.star_key]


def _notes(
    shown: Sequence[str],
    found: Sequence[Balance],
    labels: Sequence[str],
    strata: Sequence[str],
    covariance: Covariance,
    finish: Finish,
) -> list[str]:
    notes, is_tested = [], bool({"difference", "p", "equal"} & set(shown))
    if is_tested:
        ways = listing([finish.style.name(way) for way in covariance.groups])
        kind = str(covariance).partition("(")[0]
        errors = f"clustered by {ways}" + ("" if isinstance(covariance, Cluster) else f" ({kind})")
        errors = errors if ways else f"robust ({kind})" if covariance.is_robust else kind
        within = f"Differences are within {listing(strata)}. " if strata else ""
        notes.append(f"{within}Standard errors are {errors}.")
    if is_tested and (guarded := [label for label, own in zip(labels, found, strict=True) if own.is_guarded]):
        subject = "All the variables" if len(guarded) == len(labels) > 1 else listing(guarded)
        unit = "clusters" if covariance.groups else "rows"
        notes.append(f"{subject}: stars and p-values are the jackknife's, or withheld, as they rest on few {unit}.")
    if is_tested and (skewed := [label for label, own in zip(labels, found, strict=True) if own.is_skewed]):
        notes.append(
            f"{listing(skewed)}: too skewed for robust errors in groups of these sizes, so stars and p-values are from "
            "the test of random assignment where its p-value is larger."
        )
    if "normalised" in shown:
        notes.append("A normalised difference is that of the means, over the root of the average of the two variances.")
    if "joint" in shown:
        notes.append("The joint test is of random assignment, on all the variables at once.")
    if lacking := [label for label, own in zip(labels, found, strict=True) if own.whole.missing]:
        rest = " The joint test takes the rows that have every variable." if "joint" in shown else ""
        notes.append(f"Some rows lack {listing(lacking)}.{rest}")
    return notes
