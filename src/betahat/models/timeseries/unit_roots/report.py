"""What `bh.series` returns."""

import math
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.estimation.diagnostics import Check
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.correlogram import (
    autocorrelations,
    default_lags,
    partial_autocorrelations,
    white_noise_band,
)
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.battery import Battery, outcome, testable
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.findings import RootFindings
from betahat.models.timeseries.unit_roots.options import TRENDS, checked_lags, checked_trend
from betahat.models.timeseries.unit_roots.order import Order, order_of
from betahat.models.timeseries.unit_roots.wording import Conclusion, concluded, remarks
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NULLS = {"adf": "unit root", "dfgls": "unit root", "phillips_perron": "unit root", "kpss": "stationary"}
_PRINTED_LAGS = 6  # of the correlogram, beside the first two seasonal ones
_SIZE = (9.0, 6.0)
SOURCES = (
    "MacKinnon (2010) for ADF and Phillips-Perron, and Kwiatkowski et al. (1992) for KPSS. The values between "
    "theirs, and those of DF-GLS, are simulated as in MacKinnon (1996)."
)


class SeriesReport(Battery):
    """The findings adf, dfgls, phillips_perron, kpss and ljung_box, with one verdict on the order of integration."""

    def __init__(self, observed: Observed, tests: RootFindings) -> None:
        checks = {
            "adf": Check("ADF", tests.adf),
            "dfgls": Check("DF-GLS", tests.dfgls),
            "phillips_perron": Check("Phillips-Perron", tests.phillips_perron),
            "kpss": Check("KPSS", tests.kpss),
            "ljung_box": Check("Ljung-Box", tests.ljung_box),
        }
        super().__init__(observed, checks)
        self._tests = tests

    @cached_property
    def _correlations(self) -> tuple[Floats, Floats]:
        lags = max(default_lags(self.nobs, self._observed.axis.season), min(self._tests.lags or 0, self.nobs - 1))
        plain = autocorrelations(self._tests.evidence.series.values, lags)
        return plain, partial_autocorrelations(plain)

    @property
    def acf(self) -> "pd.Series[float]":
        """The autocorrelations, by lag from 0."""
        return _by_lag(self._correlations[0], 0, "acf")

    @property
    def pacf(self) -> "pd.Series[float]":
        """The partial autocorrelations, by lag from 1."""
        return _by_lag(self._correlations[1], 1, "pacf")

    @cached_property
    def _order(self) -> Order:
        return order_of(self._tests.evidence, self._observed.values[0])

    @property
    def _conclusion(self) -> Conclusion:
        return concluded(self._order, self._observed)

    @property
    def order(self) -> int | None:
        """Of integration: 0 (perhaps around a trend), 1 or 2, or None where the tests cannot tell."""
        return self._order.order

    @property
    def verdict(self) -> str:
        return " ".join(self._conclusion[:2])

    @property
    def advice(self) -> str:
        return self._conclusion.advice

    @property
    def notes(self) -> list[str]:
        return [*remarks(self._order, self._tests.evidence, self._tests.lags, self._observed), *self._observed.notes]

    def document(self) -> list[Element]:
        headline, reason, advice = self._conclusion
        verdict = [
            ("Order", headline),
            ("Why", reason),
            ("What to do", advice),
            *(("Note", note) for note in self.notes),
        ]
        return [
            Heading(f"Series: {self._observed.labels[0]}"),
            Fields([self._sample_line()]),
            *self._correlogram(),
            *self._unit_roots(),
            Heading("Verdict"),
            Fields(verdict),
        ]

    def _correlogram(self) -> list[Element]:
        acf, pacf, season = self.acf, self.pacf, self._observed.axis.season
        lags = sorted({*range(1, _PRINTED_LAGS + 1), season, 2 * season} & {*pacf.index})
        rows = [[name, *(_fixed(own[lag], 3) for lag in lags)] for name, own in (("ACF", acf), ("PACF", pacf))]
        band = white_noise_band(self.nobs)
        lines = [("White noise", f"95% of its correlations would be within {band:.3f} of 0.")]
        return [
            Heading("Correlogram"),
            Grid(["Lag", *map(str, lags)], rows),
            Fields([*lines, ("Ljung-Box", self["ljung_box"].text)]),
        ]

    def _unit_roots(self) -> list[Element]:
        rows, lines = [], []
        for key, null in _NULLS.items():
            own = self[key]
            figures = _fixed(own.statistic, 3), _fixed(own.critical_values.get("5%", math.nan), 3)
            row = [*figures, numbers.pvalue(own.pvalue), _fixed(own.figures.get("lags", math.nan), 0)]
            rows.append([own.name, null, *row, outcome(own, SIGNIFICANCE)])
            if not own.rejects and not own.pvalue >= SIGNIFICANCE:
                lines.append((own.name, own.verdict))
        return [
            Heading(f"Tests with {TRENDS[self._tests.evidence.trend]}"),
            Grid(["Test", "H0", "Statistic", "5% point", "p", "Lags", "H0 is"], rows, labels=2),
            Fields([*lines, ("Lags", self._lags_text()), ("Tables", SOURCES)]),
        ]

    def _lags_text(self) -> str:
        if self._tests.lags is not None:
            return "As asked."
        searched = "" if math.isnan(self["adf"].statistic) else f" among up to {self._tests.fit.searched}"
        return (
            f"By the corrected AIC{searched} for ADF and DF-GLS, by Schwert's rule for Phillips-Perron, and by "
            "Newey and West's for KPSS."
        )

    def to_dict(self) -> dict[str, object]:
        return {
            "series": self._observed.labels[0],
            **self._sample(),
            "trend": self._tests.evidence.trend,
            **self._findings(),
            **{
                str(own.name): {str(lag): numbers.json_number(r) for lag, r in own.items()}
                for own in (self.acf, self.pacf)
            },
            "order": self.order,
            "verdict": self.verdict,
            "advice": self.advice,
            "notes": self.notes,
            "tables": SOURCES,
        }

    def plot(self, *, figure: "Figure | None" = None) -> "Figure":
        """The series against time, above its autocorrelations and partial autocorrelations."""
        from betahat.drawing.canvas import axes_or_new, figure_or_new
        from betahat.models.timeseries.plots import draw_correlogram, draw_series

        figure, observed = figure_or_new(figure, _SIZE), self._observed
        places = figure.add_gridspec(2, 2)
        top, left, right = (axes_or_new(figure.add_subplot(at)) for at in (places[0, :], places[1, 0], places[1, 1]))
        draw_series(top, observed.axis, observed.values[0], observed.labels[0])
        draw_correlogram(left, self._correlations[0][1:], self.nobs, "Autocorrelations")
        draw_correlogram(right, self._correlations[1], self.nobs, "Partial autocorrelations")
        return figure


def _by_lag(values: Floats, first: int, name: str) -> "pd.Series[float]":
    return pd.Series(values.tolist(), pd.RangeIndex(first, first + len(values), name="lag"), name=name)


def _fixed(value: float, places: int) -> str:
    return numbers.UNDEFINED if math.isnan(value) else f"{round(value, places) + 0.0:.{places}f}"


def series_report(observed: Observed, trend: str, lags: int | None) -> SeriesReport:
    """A series that no test could take is refused at once."""
    trend, lags = checked_trend(trend), checked_lags(lags)
    evidence = Evidence(testable(observed, 0, trend), trend, observed.axis.season, lags or 0)
    evidence.regressions.require(lags or 0)
    return SeriesReport(observed, RootFindings(evidence, lags))
