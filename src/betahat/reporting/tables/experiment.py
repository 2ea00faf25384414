"""The numbers of a balance table: the rows of an experiment, and how its groups differ in each variable."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.covariance.contract import Covariance
from betahat.data.labels import Labels, crossed, factorize
from betahat.data.table import frame_table
from betahat.design.sample import Sample
from betahat.design.weights import Weighting
from betahat.errors import DataError, HypothesisError
from betahat.estimation.fitted import FittedModel
from betahat.inference.assignment import Assignment, joint_pvalue, least_pvalue
from betahat.inference.coefficients import Coefficients
from betahat.inference.safeguard import deciding
from betahat.inference.wald import guarded_wald
from betahat.language.parser import parse_equation
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.threads import extend
from betahat.planner.planning import make_plan
from betahat.planner.resolving import resolve, vocabulary_for
from betahat.reporting.tables.describe import Summary
from betahat.reporting.tables.sample import Grouped, Quantity, Subjects

_COMPARISONS = ("difference", "std_error", "pvalue", "normalised", "pvalue_equal")
_ROUNDING = 1e-10  # of the largest value, in a difference that is fitted exactly


class Experiment(NamedTuple):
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

    def joint(self, arm: int) -> float:
        return joint_pvalue(self.assignment(self.values, arm))

    def assignment(self, values: Floats, arm: int) -> Assignment:
        """The rows that have these values, of an arm and the control, or for arm 0 of all the groups."""
        kept = np.isfinite(values).all(axis=0) & (not arm or (self.arms == 0) | (self.arms == arm))
        rows = slice(None) if kept.all() else np.flatnonzero(kept)
        cells = _crossing(self.strata) if self.strata else np.zeros_like(self.arms)
        clusters = [own[rows] for own in self.clusters]
        return Assignment(values[:, rows], self.arms[rows], cells[rows], clusters, self.weights[rows], self.counts_rows)


class Balance(NamedTuple):
    """Of one quantity."""

    arms: dict[str, Floats]  # the columns of the table's numbers, with a place for each arm
    whole: Summary
    is_guarded: bool = False  # a p-value is a safeguard's
    is_skewed: bool = False  # one is that of the test of random assignment

    def of_arm(self, arm: int) -> dict[str, float]:
        return {name: float(column[arm]) for name, column in self.arms.items()}


def gathered(subjects: Subjects, grouped: Grouped, strata: Sequence[Term], clusters: Sequence[Term]) -> Experiment:
    ids = list(dict.fromkeys(own for term in (*strata, *clusters) for own in term.variables))
    values, arms, weights, labels = zip(
        *subjects.fold(partial(_part, subjects.quantities, grouped, ids), extend), strict=True
    )
    codes = {own: reduce(pd.Index.append, [part[j] for part in labels]).factorize()[0] for j, own in enumerate(ids)}
    return Experiment(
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
    weights = sample.row_weights()
    values = np.array([own.of(sample) for own in quantities])
    return [(values, grouped.codes(sample), weights, [own.levels.take(own.codes) for own in labels])]


def _crossing(codes: Sequence[Integers]) -> Integers:
    return crossed(list(map(factorize, codes))).codes


def balance_of(x: Floats, experiment: Experiment, covariance: Covariance) -> Balance:
    """The normalised difference is (m − m₀) / √((s² + s₀²)/2) (Imbens and Rubin, 2015)."""
    summaries = [experiment.summary(x, experiment.arms == j) for j in range(experiment.arm_count)]
    n, means, sds = np.array([(own.n, own.mean, own.sd) for own in summaries]).T
    table = {"n": n, "mean": means, "sd": sds} | {name: np.full(len(n), math.nan) for name in _COMPARISONS}
    spread = np.sqrt((sds[1:] ** 2 + sds[0] ** 2) / 2)
    table["normalised"][1:] = (means[1:] - means[0]) / np.where(spread > 0, spread, math.nan)
    present, whole = [j for j in range(1, experiment.arm_count) if summaries[j].n], reduce(Summary.merge, summaries)
    if not (present and summaries[0].n) or (fit := _regression(x, experiment, present, covariance)) is None:
        return Balance(table, whole)
    coefficients, places = fit.coefficients, list(fit.names.slopes)
    if coefficients.dropped.any():  # within strata, some group is never set against the control
        return Balance(table, whole)
    differences = coefficients.params[places]
    if coefficients.meat.undefined:  # the groups and strata fit it exactly, so all else is rounding
        differences[np.abs(differences) <= _ROUNDING * max(-whole.low, whole.high)] = 0.0
    else:
        table["std_error"][present] = coefficients.std_errors[places]
    table["difference"][present] = differences
    tested, pvalues = present, coefficients.pvalues(deciding=True)[places]
    if len(present) > 1:  # otherwise the test of all the groups is the same
        tested, pvalues = [*present, 0], np.append(pvalues, _all_equal(coefficients, places))
    floors = [least_pvalue(experiment.assignment(x[None], arm)) if covariance.is_robust else 0.0 for arm in tested]
    raised = np.maximum(pvalues, floors)
    table["pvalue"][present], table["pvalue_equal"][:] = raised[: len(present)], raised[-1]
    return Balance(table, whole, any(j in coefficients.safeguards for j in places), bool((raised > pvalues).any()))


def _all_equal(coefficients: Coefficients, places: list[int]) -> float:
    try:
        equal = guarded_wald(coefficients.meat, coefficients.bread[places], coefficients.params[places])
    except HypothesisError:
        return math.nan
    return deciding(equal.pvalue, equal.safeguard)


def _regression(x: Floats, experiment: Experiment, arms: Sequence[int], covariance: Covariance) -> FittedModel | None:
    """Of x on a dummy for each of these arms, with the strata absorbed. None where the rows that have x are too few."""
    dummies = {f"d{j}": (experiment.arms == j).astype(np.float64) for j in arms}
    strata, clusters = (
        {f"{letter}{j}": own for j, own in enumerate(each)}
        for letter, each in (("s", experiment.strata), ("c", experiment.clusters))
    )
    table = frame_table(pd.DataFrame({"x": x, "w": experiment.weights, **dummies, **strata, **clusters}, copy=False))
    formula = " | ".join(filter(None, [f"x ~ {' + '.join(dummies)}", " + ".join(strata)]))
    kind = str(covariance).partition("(")[0]
    options = [("vcov", f"{kind}({', '.join(clusters)})" if clusters else kind)]
    options += [("weights", f"{experiment.weighting.kind}(w)")] if experiment.weighting else []
    resolved = resolve(parse_equation(formula), tuple(options), vocabulary_for(table.names, frozenset(), "", ()))
    try:
        return make_plan(resolved, table, {}, None).run()
    except DataError:
        if np.isfinite(x).all():
            raise
        return None
