"""The plan of a VAR or a VECM: its series, and how its orders are settled."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Self

from betahat.display.document import Fields
from betahat.errors import listing
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.models.timeseries.var.history import NO_LAGS, SeriesHistory
from betahat.models.timeseries.var.terms import Written

_MOST_NAMED = 20


@dataclass(frozen=True, eq=False, repr=False)
class SeriesPlan(Plan):
    orders: tuple[tuple[str, str], ...] = field(kw_only=True)  # labelled lines on the lags and the rank
    terms: tuple[str, ...] = field(kw_only=True)  # the columns of the formula's own

    def fitting(self, written: Written, reduction: Reduction, name: str) -> Self:
        model = replace(self.model, formula=written.formula, needs=written.needs, estimator=name)
        return replace(self, model=model, layout=written.joint, nobs=reduction.nobs, dropped=reduction.dropped)

    def counting(self, history: SeriesHistory, order: int) -> Self:
        """With the rows that have so many lags."""
        nobs = history.rows_with(order)
        return replace(self, nobs=nobs, dropped=self.dropped + Counter({NO_LAGS: len(history.moments) - nobs}))

    @property
    def series(self) -> list[str]:
        return [own.label for own in self.model.formula.series]

    @property
    def exogenous(self) -> list[str]:
        return list(self.terms)

    @property
    def endogenous(self) -> list[str]:
        """No regressor is."""
        return []

    def fields(self) -> Fields:
        lines = [("Estimator", self.reason), ("Series", listing(self.series, _MOST_NAMED)), *self.orders]
        lines += [("Exogenous", listing(self.terms, _MOST_NAMED))] if self.terms else []
        return Fields(lines + self.closing_lines())

    def particulars(self) -> dict[str, object]:
        return {"outcome": listing(self.series, len(self.series)), "series": self.series}
