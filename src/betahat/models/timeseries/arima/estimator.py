"""The estimator that `method="arima"` names."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from betahat.design.axis import axis_of
from betahat.design.blocks import Block
from betahat.design.layout import Layout
from betahat.design.rows import Rows
from betahat.design.schema import no_rows
from betahat.errors import SpecError, counted
from betahat.estimation.estimator import Estimator, Planned
from betahat.estimation.plan import Plan
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.models.timeseries.arima.fit import ArimaFit
from betahat.models.timeseries.arima.likelihood import ArmaLikelihood
from betahat.models.timeseries.arima.maximum import maximum_at
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.request import AskedOrders, check_length, check_size
from betahat.models.timeseries.arima.search import search
from betahat.models.timeseries.arima.selection import OrderSearch, choose_orders
from betahat.models.timeseries.arima.series import DRIFT, Series, Undifferenced
from betahat.models.timeseries.arima.space import Space
from betahat.numerics.threads import single_threaded_blas

_EXACT = "exact maximum likelihood"
_THREADED = 5000  # periods times lags, below which BLAS starts no thread, and forbidding that would only take time


@dataclass(frozen=True)
class ARIMA(Estimator):
    request: AskedOrders = AskedOrders()  # noqa: RUF009

    name = "ARIMA"
    description = _EXACT
    example = "arima(0, 1, 1, seasonal=c(0, 1, 1), period=12)"
    needs_regressors = False
    streams = False

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        return cls(AskedOrders.of(call))

    def adapt(self, formula: Formula) -> Formula:
        if formula.endogenous:
            raise SpecError(
                'ARIMA takes no instruments. Leave out the method, for 2SLS, and set vcov to "HAC" for the serial '
                "correlation.",
                formula.endogenous[0].span,
            )
        if formula.effects:
            raise SpecError(
                "ARIMA cannot absorb fixed effects. Enter them as a factor, as in y ~ x + C(g) or y ~ season().",
                formula.effects[0].span,
            )
        return formula

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        if weights := plan.model.needs.weights:
            raise SpecError(
                "ARIMA takes no weights, since each period's error is built from those before it. If the spread grows "
                "with the level, model the log.",
                weights.node.span,
            )
        if not len(sample := rows.whole("ARIMA").sample):
            raise no_rows(sample.dropped)
        levels, request = Undifferenced.of(rows, axis_of(sample)), self.request
        least = request.least(request.period_for(levels.axis.season, levels.axis.length))
        check_length(least, len(sample), len(levels.written(least)))
        check_size(least, levels.axis.length, plan.layout.width)
        if request.is_complete:
            plan = _with_orders(plan, levels, least)
            return Planned(plan, partial(self._given, plan, levels, least))
        model = replace(plan.model, description=f"{_EXACT}, with the orders that AICc chooses")
        plan = replace(plan, remarks=plan.remarks + request.remarks(levels.axis.season, levels.axis.length))
        return Planned(replace(plan, model=model), partial(self._chosen, plan, levels, least))

    @staticmethod
    @np.errstate(all="ignore")
    def _given(plan: Plan, levels: Undifferenced, orders: Orders) -> ArimaFit:
        with single_threaded_blas(levels.axis.length * (1 + max(orders.ar_degree, orders.ma_degree)) > _THREADED):
            series = Series.of(levels, orders, plan.model.formula.outcome.label)
            likelihood = ArmaLikelihood(series.data, orders)
            return ArimaFit.of(plan, series, maximum_at(search(likelihood), likelihood, Space(orders), series))

    @np.errstate(all="ignore")
    def _chosen(self, plan: Plan, levels: Undifferenced, least: Orders) -> ArimaFit:
        from betahat.models.timeseries.arima.differences import choose_differences

        label, request = plan.model.formula.outcome.label, self.request
        with single_threaded_blas():
            series = Series.of(levels, Orders(), label)
            residuals = series.data.columns[-1].copy()
            residuals[levels.gaps] = np.nan
            d, seasonal, reasons = choose_differences(residuals, least.period, request.d, request.D)
            if (least := least._replace(d=d, D=seasonal)).lost:
                check_length(least, len(levels.axis.places), len(levels.written(least)))
                series = Series.of(levels, least, label)
            most = request.most(least, series.data.nobs)
            check_size(most, levels.axis.length, plan.layout.width)
            trials, likelihood, top = choose_orders(series, least, most)
            maximum = maximum_at(top, likelihood, Space(likelihood.orders), series)
        plan = replace(
            _with_orders(plan, levels, maximum.orders), choice=f"AICc chose it from {counted(len(trials), 'model')}"
        )
        return ArimaFit.of(plan, series, maximum, OrderSearch(trials, reasons))


@lru_cache(maxsize=128)
def _differenced(layout: Layout, differences: int) -> Layout:
    """One that has an intercept, which becomes the drift or goes."""
    if differences > 1:
        return replace(layout, written=layout.written[1:])
    return replace(layout, columns=(layout.columns[0]._replace(name=DRIFT), *layout.columns[1:]))


def _with_orders(plan: Plan, levels: Undifferenced, orders: Orders) -> Plan:
    layout, remarks = plan.layout, plan.remarks
    if levels.has_intercept and orders.lost:
        layout = _differenced(layout, orders.d + orders.D)
        if not levels.has_drift(orders):
            remarks += ("There is no intercept, since after two differences it would be a quadratic trend.",)
    if levels.axis.has_gaps:
        count = len(levels.gaps)
        gaps = f"{count:,} periods are gaps, which count" if count > 1 else "One period is a gap, which counts"
        remarks += (f"{gaps} as missing: the likelihood is that of the values seen, at their true distances.",)
    model, nobs = replace(plan.model, estimator=orders.text), len(levels.axis.places) - orders.lost
    return replace(plan, model=model, layout=layout, remarks=remarks, nobs=nobs)
