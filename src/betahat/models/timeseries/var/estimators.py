"""The estimators that `method` can name for several series: var(p) and vecm(rank, p)."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

from betahat import limits
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import SpecError, listing
from betahat.estimation.estimator import Estimator, Planned, arguments_of
from betahat.estimation.plan import Plan
from betahat.language.arithmetic import whole_number
from betahat.language.formula import Formula
from betahat.language.nodes import Call, Node
from betahat.models.timeseries.var.checks import check_size
from betahat.models.timeseries.var.error_correction import error_correction
from betahat.models.timeseries.var.fit import SeriesFit, VARFit
from betahat.models.timeseries.var.history import SeriesHistory
from betahat.models.timeseries.var.order import ORDER_CRITERIA, USUAL_CRITERION, OrdersTried, choose_order
from betahat.models.timeseries.var.plan import SeriesPlan
from betahat.models.timeseries.var.terms import check_formula
from betahat.numerics.threads import NARROW, single_threaded_blas


@dataclass(frozen=True)
class _OfSeries(Estimator):
    """`order` and `most` count lags of the series themselves."""

    order: int | None = None
    most: int | None = None
    criterion: str = USUAL_CRITERION

    takes_series, needs_regressors, streams = True, False, False
    first_p: ClassVar[int]
    what_p_counts: ClassVar[str]

    @classmethod
    def with_lags(cls, given: Mapping[str, Node]) -> Self:
        order, most = (
            whole_number(given[name], name, cls.first_p, limits.VAR_LAGS) + 1 - cls.first_p if name in given else None
            for name in ("p", "max")
        )
        if order and (idle := next((name for name in ("max", "criterion") if name in given), None)):
            raise SpecError(f"{idle} is for choosing p, but p is given. Leave out one of them.", given[idle].span)
        criterion = given["criterion"].text.strip('"').lower() if "criterion" in given else USUAL_CRITERION
        if criterion not in ORDER_CRITERIA:
            raise SpecError(f"criterion is {listing(ORDER_CRITERIA, conjunction='or')}.", given["criterion"].span)
        return cls(order, most, criterion)

    def adapt(self, formula: Formula) -> Formula:
        check_formula(formula, self.name.lower())
        if len(formula.series) > limits.VAR_SERIES:
            raise SpecError(
                f"These pass the limit of {limits.VAR_SERIES} series. Use fewer.", formula.outcome.node.span
            )
        return formula

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        rows.weighting.refuse_sampling(self.name, "If they show how exact each period is, give them bare.")
        history, terms = SeriesHistory.of(plan, rows), tuple(plan.exogenous)
        planned = SeriesPlan(**vars(plan), orders=self.lines(None), terms=terms)
        check_size(history, self.order or self.most or 1)
        return Planned(planned.counting(history, self.order or 1), partial(self._estimate, planned, history))

    def lines(self, choice: OrdersTried | None) -> tuple[tuple[str, str], ...]:
        """For the plan."""
        shift, by = self.first_p - 1, self.criterion.upper()
        if not (order := choice.order if choice else self.order):
            return (("Lags", f"p, which counts {self.what_p_counts}, is chosen by {by}"),)
        how = f", chosen by {by} from {self.first_p} to {len(choice.figures) + shift}" if choice else ""
        return (("Lags", f"p = {order + shift}, which counts {self.what_p_counts}{how}"),)

    def _estimate(self, plan: SeriesPlan, history: SeriesHistory) -> SeriesFit:
        with single_threaded_blas(history.count * (self.order or self.most or 1) < NARROW):
            choice = None if self.order else choose_order(history, self.criterion, self.most)
            plan = replace(plan, orders=self.lines(choice)) if choice else plan
            levels = VARFit.estimating(plan, history, choice.order if choice else self.order or 1, choice)
            return self.finished(plan, levels).worked_out()

    @abstractmethod
    def finished(self, plan: SeriesPlan, levels: VARFit) -> SeriesFit: ...


class VAR(_OfSeries):
    name, description = "VAR", "vector autoregression, by least squares"
    first_p, what_p_counts = 1, "the lags of each series"

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        return cls.with_lags(arguments_of(call, ("p", "max", "criterion"), "var(2) or var(max=12, criterion=aic)"))

    def finished(self, plan: SeriesPlan, levels: VARFit) -> SeriesFit:
        return levels


@dataclass(frozen=True)
class VECM(_OfSeries):
    rank: int | None = None

    name, description = "VECM", "vector error correction, by Johansen's maximum likelihood"
    first_p, what_p_counts = 0, "lagged differences"

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        given = arguments_of(call, ("rank", "p", "max", "criterion"), "vecm(1, 2) or vecm(rank=1)")
        rank = whole_number(given["rank"], "rank", 0, limits.VAR_SERIES) if "rank" in given else None
        return replace(cls.with_lags(given), rank=rank)

    def adapt(self, formula: Formula) -> Formula:
        if (count := len(super().adapt(formula).series)) < (self.rank or 0):
            raise SpecError(
                f"{count} series have at most {count} relations, so the rank cannot be {self.rank}. Lower it."
            )
        return formula

    def lines(self, choice: OrdersTried | None) -> tuple[tuple[str, str], ...]:
        rank = "chosen by Johansen's trace test" if self.rank is None else f"{self.rank}, as asked"
        return (("Rank", rank), *super().lines(choice))

    def finished(self, plan: SeriesPlan, levels: VARFit) -> SeriesFit:
        return error_correction(plan, levels, self.rank)
