"""What `bh.cointegration` returns."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import DataError, counted, listing
from betahat.estimation.diagnostics import Check
from betahat.inference.findings import Finding
from betahat.models.timeseries.cointegration.corrections import Corrections
from betahat.models.timeseries.cointegration.johansen import MOST_TRENDS
from betahat.models.timeseries.cointegration.rank import RankSearch
from betahat.models.timeseries.cointegration.relation import ResidualTest, long_run, require_distinct, residual_test
from betahat.models.timeseries.cointegration.wording import Weighing
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.battery import Battery, testable
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, exact_rule
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.options import TRENDS, checked_lags, checked_trend
from betahat.models.timeseries.unit_roots.order import order_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CASES = {
    "none": "no constant",
    "constant": "an unrestricted constant, in series with no clear drift",
    "drift": "an unrestricted constant, in series that drift",
    "restricted trend": "an unrestricted constant, and a trend in the relations",
}
SOURCES = (
    "MacKinnon (2010) for Engle-Granger, and MacKinnon, Haug and Michelis (1999) for Johansen's tests with drift or "
    "with no constant. The other cases, and the values between theirs, are simulated."
)


class CointegrationReport(Battery):
    """The finding engle_granger, Johansen's table, and one verdict."""

    def __init__(self, observed: Observed, series: list[ScaledSeries], search: RankSearch) -> None:
        super().__init__(observed, {"engle_granger": Check("Engle-Granger", self._engle_granger)})
        self._series, self._search = series, search
        self._long_run = long_run(search.model.values, search.model.trend)

    @cached_property
    def _residual(self) -> ResidualTest:
        search = self._search
        return residual_test(search.model.values, self._long_run, search.model.trend, search.asked_lags, search.season)

    def _engle_granger(self) -> Finding:
        return self._residual.finding

    @property
    def slopes(self) -> "pd.Series[float]":
        """Of the first series on the rest, by least squares. Their usual standard errors would be wrong."""
        first, *others = (own.exponent for own in self._series)
        with np.errstate(over="ignore"):  # units so far apart that no number holds the slope
            slopes = np.ldexp(self._long_run.slopes, first - np.array(others))
        return pd.Series(slopes, list(self._observed.labels[1:]), name=self._observed.labels[0])

    @property
    def johansen(self) -> pd.DataFrame:
        """A row for each hypothesis that there are at most so many relations. The p-values are asymptotic."""
        rows = [
            {
                "eigenvalue": test.eigenvalue,
                **_columns("trace", test.trace, test.trace_pvalue, test.trace_critical_values),
                **_columns("max_eigen", test.max_eigen, test.max_eigen_pvalue, test.max_eigen_critical_values),
            }
            for test in self._search.tests
        ]
        return pd.DataFrame(rows, pd.RangeIndex(len(rows), name="rank"))

    @property
    def lags(self) -> int:
        """The lagged differences in Johansen's tests."""
        return self._search.lags

    @property
    def rank(self) -> int:
        """The first that the trace test does not reject, by a test that holds its level."""
        return self._search.found.rank

    @cached_property
    def _weighing(self) -> Weighing:
        pairs = zip(self._series, self._observed.values, strict=True)
        orders = [order_of(Evidence(own, "constant", self._search.season), y) for own, y in pairs]
        return Weighing(self._residual, self._search, self._observed.labels, orders)

    @property
    def orders(self) -> dict[str, int | None]:
        """Of each series alone, as `bh.series` gives it."""
        return {label: own.order for label, own in zip(self._observed.labels, self._weighing.orders, strict=True)}

    @property
    def cointegrated(self) -> bool | None:
        """None where the tests cannot tell, or do not apply."""
        return self._weighing.answer[0]

    @property
    def verdict(self) -> str:
        return " ".join(self._weighing.answer[1][:2])

    @property
    def advice(self) -> str:
        return self._weighing.answer[1].advice

    @property
    def notes(self) -> list[str]:
        return [*self._weighing.remarks(), *self._observed.notes]

    def document(self) -> list[Element]:
        labels, search, residual = self._observed.labels, self._search, self["engle_granger"]
        orders = [f"{label}: {'unclear' if d is None else f'I({d})'}" for label, d in self.orders.items()]
        slopes = listing(
            [f"{numbers.number(slope, 4)} on {label}" for label, slope in self.slopes.items()], len(labels)
        )
        points = ", ".join(f"{value:.3f} at {level}" for level, value in residual.critical_values.items())
        how = "as asked" if search.asked_lags is not None else "by the corrected AIC"
        headline, reason, advice = self._weighing.answer[1]
        return [
            Heading(f"Cointegration of {listing(labels, len(labels))}"),
            Fields([self._sample_line(), ("Each alone", "; ".join(orders))]),
            Heading(f"Engle-Granger: {labels[0]} on the rest, with {TRENDS[search.model.trend]}"),
            Fields([("Slopes", slopes), ("Residuals", residual.text), *([("Critical", points)] if points else [])]),
            Heading("Johansen"),
            self._table(),
            Fields(
                [
                    ("Model", f"{counted(self.lags, 'lagged difference')}, {how}; {_CASES[search.case]}"),
                    ("Tables", SOURCES),
                ]
            ),
            Heading("Verdict"),
            Fields([("Result", headline), ("Why", reason), ("What to do", advice), *(("Note", n) for n in self.notes)]),
        ]

    def _table(self) -> Grid:
        rows = []
        for test in self._search.tests:
            trace = test.trace, test.trace_critical_values["5%"], test.trace_pvalue
            largest = test.max_eigen, test.max_eigen_critical_values["5%"], test.max_eigen_pvalue
            cells = [(*map(numbers.statistic, pair), numbers.pvalue(p)) for *pair, p in (trace, largest)]
            rows.append([str(test.rank), f"{test.eigenvalue:.4f}", *cells[0], *cells[1]])
        return Grid(["H0: rank", "Eigenvalue", "Trace", "5% point", "p", "Max-eigen", "5% point", "p"], rows)

    def to_dict(self) -> dict[str, object]:
        return {
            "series": list(self._observed.labels),
            **self._sample(),
            "trend": self._search.model.trend,
            "orders": self.orders,
            "slopes": {label: numbers.json_number(slope) for label, slope in self.slopes.items()},
            **self._findings(),
            "johansen": self.johansen.reset_index().to_dict("records"),
            "johansen_case": self._search.case,
            "lags": self.lags,
            "rank": self.rank,
            "cointegrated": self.cointegrated,
            "verdict": self.verdict,
            "advice": self.advice,
            "notes": self.notes,
            "tables": SOURCES,
        }

    def plot(self, *, figure: "Figure | None" = None) -> "Figure":
        """The series in standard units, above the residuals of the first on the rest."""
        from betahat.models.timeseries.cointegration.plots import draw

        residuals = np.ldexp(self._long_run.residuals, self._series[0].exponent)
        return draw(self._observed, self._search.model.values, residuals, figure)


def _columns(name: str, statistic: float, pvalue: float, critical_values: dict[str, float]) -> dict[str, float]:
    points = {f"{name}_critical_{level.rstrip('%')}": value for level, value in reversed(critical_values.items())}
    return {name: statistic, **points, f"{name}_pvalue": pvalue}


def _name_exact_rule(series: list[ScaledSeries], trend: str, lags: int, labels: tuple[str, ...]) -> None:
    """Where the series cannot be tested together, one of them alone may be the cause."""
    for own, label in zip(series, labels, strict=True):
        try:
            Corrections(own.values[None], trend).solved(lags)
        except DataError:
            raise DataError(exact_rule().message.replace("The series", label, 1)) from None


def cointegration_report(observed: Observed, trend: str, lags: int | None) -> CointegrationReport:
    """Series that the tests could not take are refused at once."""
    trend, lags, count = checked_trend(trend), checked_lags(lags), len(observed.labels)
    if count > MOST_TRENDS:
        raise DataError(f"The tests are tabulated for up to {MOST_TRENDS} series, and there are {count}. Use fewer.")
    series = [testable(observed, row, trend) for row in range(count)]
    search = RankSearch(Corrections(np.array([own.values for own in series]), trend), lags, observed.axis.season)
    search.model.require(lags or 0)
    require_distinct(search.model.values, np.array([own.noise for own in series]), trend, observed.labels)
    try:
        _ = search.solved
    except DataError:
        _name_exact_rule(series, trend, search.lags, observed.labels)
        raise
    return CointegrationReport(observed, series, search)
