"""The rows on which least squares gives the random-effects and the between estimators."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.data.labels import Labels, level_text
from betahat.data.table import DataTable
from betahat.design.blocks import Block
from betahat.design.rows import Matrix, Rows
from betahat.design.sample import Sample
from betahat.design.values import ALL, Values
from betahat.design.weights import ANALYTIC
from betahat.design.whitening import whiten
from betahat.errors import DataError
from betahat.estimation.reduction import Reduction, reduce_rows
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable
from betahat.models.panel.components import VarianceComponents
from betahat.models.panel.decomposition import Decomposition
from betahat.numerics.arrays import Floats, Integers, Positions
from betahat.numerics.groups import is_nested
from betahat.numerics.system import TriangularSystem


@dataclass(frozen=True, eq=False)
class Transformed(Reduction):
    """Its `raw` rows are the transformed ones. `parts` has those of the data."""

    parts: Decomposition

    def combined_exactly(
        self, system: TriangularSystem, weights: Floats, instruments: int = 0, endogenous: int = 0
    ) -> Reduction:
        """The means are rounded, so the data's columns are combined first, and then transformed."""
        steps = (system.origin.astype(float), weights) if system.origin.ndim > 1 else (system.lift(weights),)
        return self._transform(self.parts.combined(steps, instruments, endogenous))

    def _transform(self, parts: Decomposition) -> "Transformed":
        return averaged(parts)


@dataclass(frozen=True, eq=False)
class QuasiDemeaned(Transformed):
    components: VarianceComponents
    of_means: Floats  # the factor of what is left of the means

    def _transform(self, parts: Decomposition) -> Transformed:
        return quasi_demeaned(parts, self.components)


def quasi_demeaned(parts: Decomposition, components: VarianceComponents) -> QuasiDemeaned:
    """x − θᵢx̄ᵢ for each column, after which the weighted errors are uncorrelated and have the variance σₑ²."""
    kept = components.kept(parts.precisions)
    raw = _without_left_side(parts.rows.map(partial(_quasi_demean, parts.units.codes, parts.means, kept)))
    of_means = parts.factor_of_means(kept)
    system, dropped = parts.joined(of_means), parts.sample.dropped
    return QuasiDemeaned(raw, raw.map(whiten), None, system, parts.nobs, dropped, parts, components, of_means)


def _quasi_demean(codes: Integers, means: Floats, kept: Floats, block: Block) -> Block:
    """In two steps, so that a column which is constant within units keeps its digits when θ is near 1."""
    own, matrix = codes[block.positions], block.less_offset()
    level = means.take(own, axis=0).T
    matrix -= level
    level *= kept.take(own)
    matrix += level
    return block.holding(matrix)


def _without_left_side(rows: Rows[Block]) -> Rows[Block]:
    """The outcome is then read from the blocks, and never from the data."""
    return replace(rows, design=replace(rows.design, outcome=None))


def averaged(parts: Decomposition) -> Transformed:
    """One row for each unit: its means. It weighs as its rows do on average, so that more periods add no weight."""
    original = parts.sample
    weighting = ANALYTIC  # counts have gone into the means, and leave each unit the weight 1
    if original.weighting.is_sampling:
        weighting = replace(original.weighting, divisor=float(np.mean(parts.totals / parts.periods)))
    sample = Sample(_UnitValues(parts), None, Counter(), original.weighted_by, weighting=weighting)
    design = replace(parts.rows.design, needs=replace(parts.rows.design.needs, weighting=weighting))
    columns = np.ascontiguousarray((parts.means * parts.have_means).T)
    rows = replace(parts.rows, design=design, in_memory=Matrix(design, sample, partial(_means, sample, columns)))
    reduction = reduce_rows(_without_left_side(rows), (), parts.within.instruments, parts.within.endogenous)
    return Transformed(reduction.raw, reduction.rows, None, reduction.system, parts.count, original.dropped, parts)


def _unit_name(unit: str, level: object) -> str:
    return f"{unit} {level_text(level)}"


def _means(sample: Sample, columns: Floats, positions: Positions) -> Block:
    return Block(sample, positions, sample.weights(positions), columns[:, positions].copy(), None)


class _UnitValues(Values):
    """What a covariance may ask of the units: their weights, and their clusters."""

    def __init__(self, parts: Decomposition) -> None:
        unit = parts.unit.label
        table = DataTable((), lambda _: {}, locate=partial(_unit_name, unit), index=parts.units.levels.set_names(unit))
        super().__init__(table, parts.sample.values.context)
        self.parts = parts

    def numbers(self, node: Node, rows: Positions = ALL) -> Floats:
        assert node == self.parts.sample.weighted_by
        return self.parts.totals[rows] / self.parts.periods[rows]

    def labels(self, node: Node) -> Labels:
        if (groups := groups_of_units(self.parts, Term.of([Variable(node, node.text)]))) is None:
            unit = self.parts.unit.label
            raise DataError(
                f"{node} varies within one {unit}, so the units' means belong to no one cluster of it. "
                f"Cluster by something that each {unit} keeps, or use HC1."
            )
        return groups


def groups_of_units(parts: Decomposition, term: Term) -> Labels | None:
    """Each unit's group, if none lies in several."""
    groups, units = parts.sample.groups(term), parts.units.codes
    if not is_nested(units, parts.count, groups.codes):
        return None
    codes = np.empty(parts.count, dtype=np.intp)
    codes[units] = groups.codes
    return replace(groups, codes=codes)


def clusters_hold_units(parts: Decomposition, covariance: Covariance) -> bool:
    """So that it allows for any correlation within a unit."""
    return any(groups_of_units(parts, term) is not None for term in covariance.groups)
