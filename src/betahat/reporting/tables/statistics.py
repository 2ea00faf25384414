"""The settings and the measures of fit that stand below the coefficients of a side-by-side table."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from betahat.design.blocks import Block, outcome_of
from betahat.design.rows import Matrix
from betahat.errors import SpecError, listing, suggest
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import CellFormat, Cells, TableStatistic, measure_row
from betahat.inference.wald import Wald
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add
from betahat.reporting.safeguards import Remark, statistic_remark
from betahat.reporting.tables.controls import Control, controls_of, effect_labels

SETTINGS = ("estimator", "effects", "vcov")  # the rest are measures
DEFAULT = "default"  # in `statistics`, all those that are usual


def statistics_of(fit: FittedModel, absorbed: Mapping[Control, str] | None = None) -> dict[str, TableStatistic]:
    """Those that every model has, and its family's. `absorbed` are the table's rows of effects."""

    def effects(style: CellFormat) -> Cells:
        held = controls_of(fit, style)
        return {label: "yes" for control, label in (absorbed or {}).items() if control in held}

    def covariance(style: CellFormat) -> Cells:
        ids = [own for term in fit.covariance.groups for own in term.variables]
        return {"Covariance": style.within(style.name(fit.covariance), ids)} if fit.coefficients.meat.label else {}

    def clusters(style: CellFormat) -> Cells:
        ways = fit.coefficients.meat.clusters
        return {"Clusters" if len(ways) == 1 else f"Clusters, {style.name(way)}": f"{count:,}" for way, count in ways}

    return {
        "estimator": TableStatistic(lambda _: {"Estimator": fit.plan.estimator}, is_usual=True),
        "effects": TableStatistic(effects, is_usual=True),
        "vcov": TableStatistic(covariance, is_usual=True),
        "nobs": TableStatistic(lambda _: {"Observations": f"{fit.nobs:,}"}, is_usual=True),
        "clusters": TableStatistic(clusters, is_usual=True),
        "mean": TableStatistic(partial(_outcome_means, fit)),
        "df_resid": TableStatistic(lambda _: {"Residual df": f"{fit.df_resid:,}"}),
        "F": measure_row("Overall F", lambda: fit.overall.F if isinstance(fit.overall, Wald) else math.nan, 2),
        **fit.presentation.table_statistics(),
    }


class Statistics(NamedTuple):
    cells: dict[str, list[Cells]]  # for each statistic, those of each model
    remarks: list[list[tuple[Remark, str]]]  # for each model, with the label of the row that each is on


def chosen_statistics(
    fits: Sequence[FittedModel], names: Sequence[str] | None, estimated: Sequence[Collection[str]], style: CellFormat
) -> Statistics:
    """One that is not asked for by name is shown where it is usual, unless it repeats what a model has `estimated`."""
    absorbed = effect_labels(fits, style)
    offered, names = [statistics_of(fit, absorbed) for fit in fits], [DEFAULT] if names is None else names
    known = distinct(offered)
    for name in names:
        if name not in (DEFAULT, *known):
            advice = suggest(name, known) or f" They are {listing(known, len(known))}."
            raise SpecError(f"A table of these models has no statistic {name}.{advice}")
    usual = distinct([name for name in own if own[name].is_usual] for own in offered)
    found = Statistics({}, [[] for _ in fits])
    for name in distinct(usual if name == DEFAULT else [name] for name in names):
        found.cells[name] = [{} for _ in fits]
        for own, above, cells, remarks in zip(offered, estimated, found.cells[name], found.remarks, strict=True):
            if (one := own.get(name)) and (name in names or (one.is_usual and {*one.estimate}.isdisjoint(above))):
                cells |= one.cells(style)
                if safeguard := one.safeguard():
                    remarks += [(statistic_remark(safeguard), style.name(label)) for label in cells]
    return found


def distinct(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(label for own in lists for label in own))


def _outcome_means(fit: FittedModel, style: CellFormat) -> Cells:
    """Σ w y / Σ w over the estimation sample. Categories that are words have none, unless they are read as 0 and 1."""
    categories, outcomes = fit.rows.design.categories, fit.formula.outcomes
    is_coded = bool(categories and len(categories.levels) == 2 and fit.plan.outcome_coding)
    if categories and not is_coded and not all(isinstance(level, Real) for level in categories.levels):
        return {}
    total, *sums = fit.rows.each_table(partial(_outcome_sums, outcomes, is_coded), add)
    labels = [f"Mean of {style.name(own.label)}" for own in outcomes] if len(outcomes) > 1 else ["Mean of outcome"]
    return {label: style.number(own / total) for label, own in zip(labels, sums, strict=True)}


def _outcome_sums(outcomes: Sequence[Variable], is_coded: bool, matrix: Matrix[Block]) -> Floats:
    design, sample = matrix.design, matrix.sample
    if design.selection:  # elsewhere the outcome is not seen, whatever the column holds
        sample = sample.without(outcome_of(design.selection, sample) != 1, "they are not selected")
    if design.categories:
        codes = outcome_of(design, sample)
        columns = [codes if is_coded else np.array(design.categories.levels, dtype=np.float64)[codes.astype(np.intp)]]
    else:
        columns = [sample.values.numbers(own.node, sample.rows()) for own in outcomes]
    weights = sample.row_weights()
    return np.array([weights.sum(), *(weights @ column for column in columns)])
