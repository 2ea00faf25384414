"""A balance table: each variable's mean in each group, and how the groups differ from the control."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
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
from betahat.data.labels import Labels, crossed, factorize, level_text
from betahat.data.table import Source, frame_table
from betahat.design.sample import Sample
from betahat.design.weights import Weighting
from betahat.display.document import Spanner
from betahat.errors import DataError, HypothesisError, SpecError, listing, suggest
from betahat.estimation.fitted import FittedModel
from betahat.estimation.model import as_expression
from betahat.inference.assignment import Assignment, joint_pvalue
from betahat.inference.safeguard import deciding
from betahat.inference.wald import guarded_wald
from betahat.language.parser import parse_equation, parse_expression
from betahat.language.terms import Expander, Term
from betahat.language.vocabulary import Variable, Vocabulary
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.groups import is_nested
from betahat.numerics.threads import extend
from betahat.options.tables import BALANCE_OPTIONS
from betahat.planner.planning import Functions, make_plan
from betahat.planner.resolving import resolve, vocabulary_for
from betahat.reporting.inputs import source_files
from betahat.reporting.table_describe import Summary, infinite_notes
from betahat.reporting.table_finish import Finish, Row, RowSet, chosen_words
from betahat.reporting.table_formats import Table
from betahat.reporting.table_sample import Grouped, Listed, Quantity, Subjects, shown_name, subjects_of, text_option

_STATISTICS = ("n", "mean", "sd", "difference", "p", "normalised", "equal", "joint")
_MOST_ARMS = 20
_ROUNDING = 1e-10  # of the largest value, in a difference that is fitted exactly


class _Experiment(NamedTuple):
    """The rows, in memory. Arm 0 is the control."""

    values: Floats  # a line for each quantity
    arms: Integers
    arm_count: int
    weights: Floats
    weighting: Weighting | None
    strata: list[Integers]
    clusters: list[Integers]

    @property
    def counts_rows(self) -> bool:
        return self.weighting is None or self.weighting.counts_rows

    def summary(self, x: Floats, rows: Mask) -> Summary:
        return Summary.of(x[rows], self.weights[rows], self.counts_rows)

    def joint(self, rows: Mask) -> float:
        rows = rows & np.isfinite(self.values).all(axis=0)
        cells = _crossing(self.strata) if self.strata else np.zeros_like(self.arms)
        clusters = [own[rows] for own in self.clusters]
        return joint_pvalue(
            Assignment(
                self.values[:, rows], self.arms[rows], cells[rows], clusters, self.weights[rows], self.counts_rows
            )
        )


class _Balance(NamedTuple):
    """Of one quantity."""

    arms: pd.DataFrame  # a row for each, with the columns of the table's numbers
    whole: Summary
    is_guarded: bool  # a p-value is a safeguard's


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
    subjects = subjects_of(source, vocabulary, variables, options, functions, [*absorbed, *covariance.groups])
    grouped = _control_first(subjects.grouped, finish.options.get("control"))
    usual = [name for name in _STATISTICS if name != "n" and (name != "equal" or len(grouped.levels) > 2)]
    shown = chosen_words("statistics", finish.options.get("statistics", usual), _STATISTICS)
    trial = _gathered(subjects, grouped, absorbed, covariance.groups)
    if any(is_nested(own, own.max() + 1, trial.arms) for own in trial.strata):
        raise DataError("Each stratum holds only one group, so there is nothing to compare. Is it a cluster, for vcov?")
    for way, codes in zip(covariance.groups, trial.clusters, strict=True):
        require_clusters(codes.max() + 1, way)
    found = [_balance(x, trial, covariance) for x in trial.values]
    columns = _columns(shown, trial, found, grouped.headings(finish.style), finish)
    if not columns:
        raise SpecError("These statistics make no column. Add mean or difference.")
    labels = [own.label(finish.style) for own in subjects.quantities]
    feet = _feet(shown, trial, columns, covariance.groups, finish)
    names = pd.Index([own.name for own in subjects.quantities], name="variable")
    numbers = pd.concat([own.arms.set_axis(list(map(level_text, grouped.levels))) for own in found], keys=names)
    notes = _notes(shown, found, labels, [finish.style.name(own) for own in absorbed], covariance, finish)
    notes += [*subjects.notes, *infinite_notes(subjects.quantities, [own.whole for own in found], finish.style)]
    return finish.table(
        [_tier(columns)],
        ["", *(own.heading for own in columns)],
        [RowSet(_body(labels, columns)), RowSet(feet)],
        _keys(shown, finish),
        notes,
        numbers.rename_axis(["variable", "group"]),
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
    else:
        raise DataError(f"{name} has no group {text}.{suggest(text, texts) or f' They are {listing(texts)}.'}")
    levels = grouped.levels
    return Grouped(grouped.by, (levels[place], *levels[:place], *levels[place + 1 :]))


def _gathered(subjects: Subjects, grouped: Grouped, strata: Sequence[Term], clusters: Sequence[Term]) -> _Experiment:
    ids = list(dict.fromkeys(own for term in (*strata, *clusters) for own in term.variables))
    values, arms, weights, labels = zip(
        *subjects.fold(partial(_part, subjects.quantities, grouped, ids), extend), strict=True
    )
    codes = {own: reduce(pd.Index.append, [part[j] for part in labels]).factorize()[0] for j, own in enumerate(ids)}
    return _Experiment(
        np.hstack(values),
        np.concatenate(arms),
        len(grouped.levels),
        np.concatenate(weights),
        subjects.needs.weighting if subjects.needs.weights else None,
        [_crossing([codes[own] for own in term.variables]) for term in strata],
        [_crossing([codes[own] for own in term.variables]) for term in clusters],
    )


def _part(
    quantities: Sequence[Quantity], grouped: Grouped, ids: Sequence[Variable], sample: Sample
) -> list[tuple[Floats, Integers, Floats, "list[pd.Index[Any]]"]]:
    labels: list[Labels] = [sample.values.labels(own.node)[sample.rows()] for own in ids]
    weights = np.ones(len(sample)) if (given := sample.weights()) is None else given
    values = np.array([own.of(sample) for own in quantities])
    return [(values, grouped.codes(sample), weights, [own.levels.take(own.codes) for own in labels])]


def _crossing(codes: Sequence[Integers]) -> Integers:
    return crossed(list(map(factorize, codes))).codes


def _balance(x: Floats, trial: _Experiment, covariance: Covariance) -> _Balance:
    """The normalised difference is (m − m₀) / √((s² + s₀²)/2) (Imbens and Rubin, 2015)."""
    summaries = [trial.summary(x, trial.arms == j) for j in range(trial.arm_count)]
    table = pd.DataFrame([own.statistics(["n", "mean", "sd"], is_counted=True) for own in summaries])
    table[["difference", "std_error", "pvalue", "normalised", "pvalue_equal"]] = math.nan
    spread = np.sqrt((table["sd"] ** 2 + table["sd"][0] ** 2) / 2)
    table.loc[1:, "normalised"] = (table["mean"] - table["mean"][0]) / spread.where(spread > 0)
    present, whole = [j for j in range(1, trial.arm_count) if summaries[j].n], reduce(Summary.merge, summaries)
    if not (present and summaries[0].n) or (fit := _regression(x, trial, present, covariance)) is None:
        return _Balance(table, whole, False)
    coefficients, places = fit.coefficients, list(fit.names.slopes)
    if coefficients.dropped.any():  # within strata, some group is never set against the control
        return _Balance(table, whole, False)
    tidy = coefficients.tidy(fit.names.labels, deciding=True).iloc[places]
    table.loc[present, ["difference", "std_error", "pvalue"]] = tidy[["estimate", "std_error", "pvalue"]].to_numpy()
    if coefficients.meat.undefined:  # the groups and strata fit it exactly, so all else is rounding
        table.loc[table["difference"].abs() <= _ROUNDING * max(-whole.low, whole.high), "difference"] = 0.0
        table["std_error"] = math.nan
    with suppress(HypothesisError):
        equal = guarded_wald(coefficients.meat, coefficients.bread[places], coefficients.params[places])
        table["pvalue_equal"] = deciding(equal.pvalue, equal.safeguard)
    return _Balance(table, whole, any(j in coefficients.safeguards for j in places))


def _regression(x: Floats, trial: _Experiment, arms: Sequence[int], covariance: Covariance) -> FittedModel | None:
    """Of x on a dummy for each of these arms, with the strata absorbed. None where the rows that have x are too few."""
    dummies = {f"d{j}": (trial.arms == j).astype(np.float64) for j in arms}
    strata, clusters = (
        {f"{letter}{j}": own for j, own in enumerate(each)}
        for letter, each in (("s", trial.strata), ("c", trial.clusters))
    )
    table = frame_table(pd.DataFrame({"x": x, "w": trial.weights, **dummies, **strata, **clusters}, copy=False))
    formula = " | ".join(filter(None, [f"x ~ {' + '.join(dummies)}", " + ".join(strata)]))
    kind = str(covariance).partition("(")[0]
    options = [("vcov", f"{kind}({', '.join(clusters)})" if clusters else kind)]
    options += [("weights", f"{trial.weighting.kind}(w)")] if trial.weighting else []
    resolved = resolve(parse_equation(formula), tuple(options), vocabulary_for(table.names, frozenset(), "", ()))
    try:
        return make_plan(resolved, table, {}, None).run()
    except DataError:
        if np.isfinite(x).all():
            raise
        return None


class _Strip(NamedTuple):
    """A column of the table."""

    statistic: str
    arm: int  # 0 for a column on all of them
    over: str  # the heading that spans it
    heading: str
    cells: list[tuple[str, str]]  # for each quantity, with the one below


def _columns(
    shown: Sequence[str], trial: _Experiment, found: Sequence[_Balance], names: Sequence[str], finish: Finish
) -> list[_Strip]:
    style = finish.style

    def beneath(value: float) -> str:
        return "" if math.isnan(value) else f"({style.number(value)})"

    cells: dict[str, Callable[[Any], tuple[str, str]]] = {
        "n": lambda own: (f"{own['n']:,.0f}", ""),
        "mean": lambda own: (style.number(own["mean"]), beneath(own["sd"]) if "sd" in shown else ""),
        "difference": lambda own: (finish.starred(own["difference"], own["pvalue"]), beneath(own["std_error"])),
        "p": lambda own: (style.pvalue(own["pvalue"]), ""),
        "normalised": lambda own: (style.number(own["normalised"]), ""),
        "equal": lambda own: (style.pvalue(own["pvalue_equal"]), ""),
    }
    arms, headings = range(trial.arm_count), {"difference": "Difference", "p": "p-value", "normalised": "Norm. diff."}
    wanted = [(own, j, style.name(over), names[j]) for own, over in (("n", "N"), ("mean", "Mean")) for j in arms]
    wanted += [
        (own, j, f"{names[j]} − {names[0]}" if trial.arm_count > 2 else "", style.name(heading))
        for j in arms[1:]
        for own, heading in headings.items()
    ]
    wanted.append(("equal", 0, style.name("All equal"), style.name("p-value")))
    return [
        _Strip(statistic, j, over, heading, [cells[statistic](own.arms.iloc[j]) for own in found])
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


def _feet(
    shown: Sequence[str], trial: _Experiment, columns: Sequence[_Strip], ways: Sequence[Term], finish: Finish
) -> list[Row]:
    """Counts stand under the means, and each joint test under its p-values, or else under its first column."""
    style, members = finish.style, [trial.arms == j for j in range(trial.arm_count)]
    counts = {"Observations": [trial.summary(trial.weights, own).n for own in members]}
    for way, codes in zip(ways, trial.clusters, strict=True):
        counts["Clusters" if len(ways) == 1 else f"Clusters, {style.name(way)}"] = [
            len(np.unique(codes[own])) for own in members
        ]
    rows = [
        [style.name(label), *(f"{own[one.arm]:,.0f}" if one.statistic == "mean" else "" for one in columns)]
        for label, own in counts.items()
    ]
    if "joint" in shown:
        homes: dict[int, int] = {}
        for place, own in enumerate(columns):
            if own.statistic in ("p", "equal") or (
                own.statistic in ("difference", "normalised") and own.arm not in homes
            ):
                homes[own.arm] = place
        tests = {
            place: style.pvalue(trial.joint(members[0] | members[arm] if arm else trial.arms >= 0))
            for arm, place in (homes or {0: len(columns) - 1}).items()
        }
        rows.append([style.name("Joint test, p-value"), *(tests.get(place, "") for place in range(len(columns)))])
    return [row for row in rows if any(row[1:])]


def _keys(shown: Sequence[str], finish: Finish) -> list[str]:
    has_sd = "mean" in shown and "sd" in shown
    if "difference" not in shown:
        return ["Standard deviations in parentheses."] if has_sd else []
    key = "Standard deviations of the variables, and standard errors of differences," if has_sd else "Standard errors"
    return [f"{key} in parentheses.", *finish.star_key]


def _notes(
    shown: Sequence[str],
    found: Sequence[_Balance],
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
    if "normalised" in shown:
        notes.append("A normalised difference is that of the means, over the root of the average of the two variances.")
    if "joint" in shown:
        notes.append("The joint test is of random assignment, on all the variables at once.")
    if lacking := [label for label, own in zip(labels, found, strict=True) if own.whole.missing]:
        rest = " The joint test takes the rows that have every variable." if "joint" in shown else ""
        notes.append(f"Some rows lack {listing(lacking)}.{rest}")
    return notes
