"""Arellano and Bond's estimator, and Blundell and Bond's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from betahat.covariance.hc import HC
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.design.sample import screen, with_group_means, without_singletons
from betahat.errors import DataError, IdentificationError, SpecError, counted, listing
from betahat.estimation.estimator import Estimator, Planned, arguments_of, truth_of
from betahat.estimation.model import Model
from betahat.estimation.plan import Plan
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.language.terms import Term
from betahat.language.trends import refuse_trends
from betahat.models.panel.dynamic.fit import DynamicFit
from betahat.models.panel.dynamic.gmm import PanelMoments
from betahat.models.panel.dynamic.grid import PeriodGrid, shifted
from betahat.models.panel.dynamic.instruments import InstrumentList, chosen, first_instrumented
from betahat.models.panel.dynamic.lags import LagSet, check_roles, deepest_lag, lag_sets
from betahat.models.panel.dynamic.plan import DynamicPlan
from betahat.models.panel.dynamic.regressors import LevelColumns, are_the_units
from betahat.models.panel.dynamic.scores import suited
from betahat.numerics.arrays import Mask
from betahat.numerics.threads import NARROW, single_threaded_blas

_NO_DIFFERENCE = "there is no row of the period before to take a difference from"
_TOO_EARLY = "no lag of the instruments reaches back into the data yet"


@dataclass(frozen=True)
class _DynamicPanel(Estimator):
    steps: int | None = None  # None for two, wherever there can be two
    collapse: bool | None = None  # None for only if the instruments would outnumber the units

    is_system: ClassVar[bool]
    streams = False

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        given = arguments_of(call, ("steps", "collapse"), f"{call.function}(steps=1, collapse=TRUE)")
        if (steps := given.get("steps")) and steps.text not in ("1", "2"):
            raise SpecError("steps is 1 or 2.", steps.span)
        return cls(int(steps.text) if steps else None, truth_of(given, "collapse"))

    def adapt(self, formula: Formula) -> Formula:
        refuse_trends(formula.effects, self.name, "For a linear trend in each unit, difference every variable first.")
        formula = replace(formula, instruments=(), by_period=formula.instruments)
        check_roles(formula)
        return formula

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        model, sets = plan.model, lag_sets(plan.model.formula.by_period)
        rows.weighting.refuse_counts(self.name, "To weight whole units, give the weights bare.")
        if model.unit is None or model.time is None:
            raise SpecError(f'{self.name} needs the unit and the period of each row, as in unit="firm", time="year".')
        levels, grid = self._usable(model, _with_single_rows(rows, model) if self.is_system else rows, sets)
        _check_units(grid, model)
        rows = levels if self.is_system else _without(levels, grid, ~grid.has_difference, _NO_DIFFERENCE)
        columns = LevelColumns.of(levels, grid, model.formula.effects, is_system=self.is_system)
        _check_regressors(columns)
        instruments, notes = chosen(InstrumentList.of(columns, sets), self.collapse)
        _check_order(len(instruments), columns)
        sample = rows.whole(self.name).sample
        notes = [*plan.remarks, *_idle(instruments), *notes]
        plan = replace(plan, model=self._completed(model, grid), nobs=len(sample), dropped=sample.dropped)
        own = self._described(replace(plan, remarks=tuple(notes)), instruments)
        return Planned(self._counting(own, len(instruments)), partial(self._estimate, own, instruments, levels, rows))

    def _usable(self, model: Model, rows: Rows[Block], sets: Sequence[LagSet]) -> tuple[Rows[Block], PeriodGrid]:
        """The rows in levels that the equations are made of. The differences start where the first instrument does."""
        sample = rows.whole(self.name).sample
        sample.values.require_step()
        grid = PeriodGrid.of(sample)
        periods, first = np.arange(grid.length)[:, None], first_instrumented(grid, sets)
        if math.isinf(first):
            names = listing([own.name for own in sets])
            raise DataError(f"There are no instruments, because no unit of the sample has a value of {names}.")
        if not (grid.has_difference & (periods >= first)).any():
            raise _too_few_periods(model, grid, sets)
        if (early := grid.has_level & (periods < first - 1)).any():
            rows = _without(rows, grid, early, _TOO_EARLY)
            grid = PeriodGrid.of(rows.whole(self.name).sample)
        alone = grid.has_level & ~grid.has_difference & ~shifted(grid.has_difference, -1, False)
        if alone.any() and not self.is_system:
            rows = _without(rows, grid, alone, _NO_DIFFERENCE)
            grid = PeriodGrid.of(rows.whole(self.name).sample)
        return rows, grid

    def _completed(self, model: Model, grid: PeriodGrid) -> Model:
        """With the units' effects, which the model has whether or not they are written, and its own default errors."""
        assert model.unit is not None
        unit, formula = Term.of([model.unit]), model.formula
        if not any(are_the_units(term, grid) for term in formula.effects):
            formula = replace(formula, effects=(unit, *formula.effects))
        asked = model.covariance if "vcov" in model.given else HC(0)
        covariance = suited(asked, unit, grid, has_model_variance=not self.is_system or self.steps != 1)
        return replace(model, formula=formula, covariance=covariance)

    def _described(self, plan: Plan, instruments: InstrumentList) -> DynamicPlan:
        columns = instruments.columns
        return DynamicPlan(
            **vars(plan),
            steps=self.steps or 2,
            units=columns.grid.unit_count,
            collapsed=instruments.collapsed,
            instrument_count=len(instruments),
            coefficient_count=len(columns.kept),
            own_instruments=tuple(plan.layout.names(j for j in columns.written if j < plan.layout.exogenous)),
            for_differences=tuple(str(own) for own in instruments.lagged if not own.in_levels),
            for_levels=tuple(str(own) for own in instruments.lagged if own.in_levels),
        )

    def _counting(self, plan: DynamicPlan, count: int) -> DynamicPlan:
        """With so many instruments. If they outnumber the units, the moments' covariance has no inverse."""
        if count <= plan.units:
            return replace(plan, instrument_count=count)
        excess = f"The {count:,} instruments outnumber the {counted(plan.units, 'unit')}"
        cure = "Leave out collapse, or take fewer lags."
        if self.steps == 2 or (self.is_system and not plan.model.covariance.is_robust):
            raise IdentificationError(f"{excess}, so the weights of a second step do not exist. {cure}")
        note = f"{excess}, so there is no second step and no J test, and the estimates lean towards least squares'."
        return replace(plan, instrument_count=count, steps=1, remarks=(*plan.remarks, f"{note} {cure}"))

    def _estimate(
        self, plan: DynamicPlan, instruments: InstrumentList, levels: Rows[Block], rows: Rows[Block]
    ) -> DynamicFit:
        with single_threaded_blas(len(instruments) < NARROW):
            moments, columns = PanelMoments.of(instruments), instruments.columns
            _check_order(len(moments), columns)
            if len(missing := moments.unidentified()):
                names = listing(list(dict.fromkeys(map(columns.name, missing))))
                raise IdentificationError(
                    f"The rank condition fails: the instruments do not move {names} apart from the other "
                    "regressors. Add lags of a variable that does."
                )
            if collinear := len(instruments) - len(moments):
                note = f"Dropped {counted(collinear, 'instrument')} as zero or collinear with the others."
                plan = replace(plan, remarks=(*plan.remarks, note))
            holds = f"holds: {counted(len(moments), 'independent instrument')} move every regressor separately"
            plan = replace(self._counting(plan, len(moments)), rank_condition=holds)
            return DynamicFit.of(plan, moments, levels, rows)


class ArellanoBond(_DynamicPanel):
    name, description, is_system = "Arellano-Bond", "GMM on first differences", False


class BlundellBond(_DynamicPanel):
    name, description, is_system = "Blundell-Bond", "system GMM on first differences and levels", True


def _with_single_rows(rows: Rows[Block], model: Model) -> Rows[Block]:
    """Writing the unit after the bar has dropped those with one row, but in levels that row does tell something."""
    assert model.unit is not None
    sample, others = rows.whole("its units").sample, set(model.formula.effects) - {Term.of([model.unit])}
    if sample.unestimated is None or len(others) == len(model.formula.effects):
        return rows
    whole = screen(sample.values, model.needs)
    whole = with_group_means(without_singletons(whole, tuple(others)), model.needs) if others else whole
    factors = [Term.of([factor]) for factor in model.formula.variables if factor in sample.factors]
    are_coded = all(len(whole.groups(own).levels) == len(sample.groups(own).levels) for own in factors)
    return rows.narrowed(lambda _: whole) if are_coded else rows


def _without(rows: Rows[Block], grid: PeriodGrid, unwanted: Mask, cause: str) -> Rows[Block]:
    return rows.narrowed(lambda sample: sample.without(grid.per_row(unwanted), cause, with_levels=True))


def _too_few_periods(model: Model, grid: PeriodGrid, sets: Sequence[LagSet]) -> DataError:
    lost, nearest = deepest_lag(model.formula), min(own.lags[0] for own in sets)
    return DataError(
        f"The panel has too few periods: no {model.unit and model.unit.label} has both a difference and an instrument "
        f"for it. The difference takes {lost + 2} consecutive periods with no missing values, and the nearest "
        f"instrument lies {counted(nearest, 'period')} back, while the data span {counted(grid.length, 'period')}. "
        "Use a longer panel or shorter lags, and check time= and any where=."
    )


def _check_units(grid: PeriodGrid, model: Model) -> None:
    assert model.unit is not None
    if grid.unit_count < 2:
        raise DataError(f"The sample has only one {model.unit.label}, and this estimator needs many. Check unit=.")
    if (weights := grid.sample.weights()) is not None and not grid.is_constant_in_units(weights):
        raise DataError(
            f"A dynamic panel weighs whole units, but the weights vary within {model.unit.label}, so a difference "
            "would have two. Give each unit one weight, such as that of its first period."
        )


def _check_regressors(columns: LevelColumns) -> None:
    if len(columns.kept) == len(columns.exogenous):
        problem = "The rank condition fails: no regressor in the brackets is left to estimate. Put another there."
        raise IdentificationError(" ".join([problem, *columns.notes]))


def _check_order(instruments: int, columns: LevelColumns) -> None:
    if instruments < len(columns.kept):
        raise IdentificationError(
            f"The order condition fails: there are {counted(instruments, 'usable instrument')} for "
            f"{counted(len(columns.kept), 'coefficient')}, counting any effects. Add lags or variables to the right "
            "of the ~ in brackets, or use a panel with more periods."
        )


def _idle(instruments: InstrumentList) -> list[str]:
    used = {own.source for own in instruments.lagged}
    idle = (own.written(own.lags) for own in instruments.sets if own not in used)
    return [f"{name} gives no instrument, because no row of the sample has a value of it." for name in idle]
