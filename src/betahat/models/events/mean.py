"""The mean of an event study, in which each cohort has its own effect in each period."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from betahat.estimation.absorbed_index import AbsorbedIndex, LeastSquaresEffects
from betahat.estimation.mean import Points, Response
from betahat.language.events import has_groups_of
from betahat.language.vocabulary import Variable
from betahat.models.events.cells import CohortCells
from betahat.models.events.deviations import CohortReduction
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.effect_rows import EffectRows


@dataclass(frozen=True, eq=False)
class _WithDeviations(LeastSquaresEffects):
    """They are one more set of effects, whose levels are the cells."""

    deviations: Floats

    @property
    def on_columns(self) -> Sequence[Floats]:
        return [*self.effects.fitted, self.deviations]


class _Implied(NamedTuple):
    """The cohort, or the period, that each level of one set of effects has."""

    effect: int
    by_level: Integers


@dataclass(frozen=True, eq=False)
class CohortIndex(AbsorbedIndex):
    cells: CohortCells = field(kw_only=True)
    implied: tuple[_Implied, _Implied] = field(kw_only=True)
    event_columns: Integers = field(kw_only=True)

    def at(self, points: Points) -> Response:
        """A point that is set to the reference period has no deviation. Over the sample they average 0."""
        if points.groups is None:
            return super().at(points)
        cohorts, periods = (by_level[points.groups[effect].codes] for effect, by_level in self.implied)
        has_dummy = np.zeros(points.size, dtype=bool)
        for values, rows in points.slabs:
            own = rows[self.event_columns]
            has_dummy |= values[own[own >= 0]].any(axis=0)
        cells = np.where(has_dummy, self.cells.grid[cohorts, periods], len(self.cells))
        return super().at(points._replace(groups=[*points.groups, EffectRows(cells, len(self.cells) + 1)]))


def cohort_index(fit: Regression, reduction: CohortReduction, cells: CohortCells) -> CohortIndex:
    effects, sample = reduction.effects, reduction.raw.whole("event()").sample
    assert effects is not None and fit.unit is not None and fit.time is not None

    def implied(variable: Variable, by_row: Integers) -> _Implied:
        j = next(j for j, term in enumerate(effects.terms) if has_groups_of(term, variable))
        by_level = np.empty(len(effects.groups[j].levels), dtype=np.intp)
        by_level[effects.groups[j].codes] = by_row[sample.rows()]
        return _Implied(j, by_level)

    cohorts, periods = cells.places(sample.values)
    return CohortIndex(
        fit.formula.outcome.label,
        fit.coefficients.known,
        np.array(fit.written, dtype=np.intp),
        _WithDeviations(reduction.raw, effects, fit.residual_weights, reduction.on_columns),
        cells=cells,
        implied=(implied(fit.unit, cohorts), implied(fit.time, periods)),
        event_columns=np.delete(np.arange(fit.layout.width), reduction.dummies.others),
    )
