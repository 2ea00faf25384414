"""What ARIMA adds to the summary, JSON, tables and the report."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.drawing.canvas import GUIDE, RED, axes_or_new, legend, letter
from betahat.drawing.dated import BLUE
from betahat.errors import counted
from betahat.estimation.measures import likelihood_line, likelihood_rows, measures_as_data
from betahat.estimation.presentation import (
    EquationForm,
    Gallery,
    Lines,
    Presentation,
    TableStatistic,
    measure_row,
    pvalue_row,
)
from betahat.models.timeseries import plots
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.arima.roots import Roots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 6  # of the models that were tried
_MOST_SPELT = 3  # of the terms of a sum
_CIRCLE_POINTS = 241


class Figure(NamedTuple):
    estimate: float
    std_error: float

    @property
    def text(self) -> str:
        error = f" (std. error {numbers.number(self.std_error)})" if self.std_error > 0 else ""
        return numbers.number(self.estimate) + error


def draw_roots(roots: Roots, *, ax: "Axes | None" = None) -> "Axes":
    """The inverse roots, and the unit circle that they must lie within."""
    ax, angles = axes_or_new(ax), np.linspace(0, 2 * np.pi, _CIRCLE_POINTS)
    ax.plot(np.cos(angles), np.sin(angles), **GUIDE)
    for factor in dict.fromkeys(root.factor for root in roots.roots):
        values = np.array([root.value for root in roots.roots if root.factor == factor])
        markers, color = ("os", BLUE) if factor.is_autoregressive else ("x+", RED)
        ax.plot(values.real, values.imag, markers[factor.step > 1], color=color, label=factor.name)
    ax.set_aspect("equal", adjustable="datalim")
    letter(ax, "Inverse roots", "real part", "imaginary part")
    if roots.roots:
        legend(ax)
    return ax


class ArimaPresentation(Presentation):
    equation_form = EquationForm(has_error=True)

    def __init__(self, fit: ArimaEstimates) -> None:
        self.fit = fit

    def settings(self) -> Lines:
        return [("Sample", self.fit.series.levels.axis.text)]

    @cached_property
    def _level(self) -> dict[str, Figure]:
        """The mean μ of the differenced series, and the constant φ(1) Φ(1) μ of its recursion, by the delta method."""
        fit, orders = self.fit, self.fit.orders
        if not fit.series.levels.has_intercept or orders.d + orders.D > 1 or fit.coefficients.dropped[0]:
            return {}
        params, first = fit.coefficients.known, len(fit.layout.written)
        factors = [
            slice(first + own.places.start, first + own.places.stop) for own in orders.factors if own.is_autoregressive
        ]
        ends, gradients = [1 - params[own].sum() for own in factors], np.zeros((2, len(params)))
        mean = params[0] * (periods := max(orders.lost, 1))
        gradients[:, 0] = periods, periods * math.prod(ends)
        for j, own in enumerate(factors):
            gradients[1, own] = -mean * math.prod(ends[:j] + ends[j + 1 :])
        errors = fit.coefficients.errors_of(gradients @ fit.coefficients.bread)
        if fit.maximum.is_flat and factors:
            errors[1] = math.nan
        return {"mean": Figure(mean, errors[0]), "constant": Figure(mean * math.prod(ends), errors[1])}

    def _level_lines(self) -> Lines:
        if not (level := self._level):
            return []
        fit, orders = self.fit, self.fit.orders
        subject = "the series" if not orders.lost else "the differences" if orders.d else "the seasonal differences"
        given = " where the regressors are 0" if not orders.lost else " where the regressors do not change"
        labels = [orders.labels[own.places] for own in orders.factors if own.is_autoregressive]
        sums = [" - ".join(["1", *(own if len(own) <= _MOST_SPELT else (own[0], "...", own[-1]))]) for own in labels]
        rule = f"the mean times {''.join(f'({own})' for own in sums)}" if sums else "the same, with no autoregression"
        return [
            ("Mean", f"{level['mean'].text}, of {subject}{given if fit.names.slopes else ''}"),
            ("Constant", f"{level['constant'].text}, {rule}"),
        ]

    def statistics(self) -> Lines:
        fit, measures = self.fit, self.fit.measures
        lost = f", after {fit.orders.lost:,} for differencing" if fit.orders.lost else ""
        return [
            ("Rows", f"{fit.nobs:,}{lost}"),
            *self._level_lines(),
            ("Sigma", f"{numbers.number(measures['sigma']())}, of the one-step errors"),
            likelihood_line(measures, fit.weighting, ("aic", "aicc", "bic")),
            ("Ljung-Box", fit.diagnostics["ljung_box"].text),
        ]

    def sections(self, level: float) -> list[Element]:
        return [*self._roots(), *self._choice()]

    def _roots(self) -> list[Element]:
        rows = []
        for root in self.fit.irregularities.roots.shown:
            cycle = "" if root.is_real else numbers.number(2 * math.pi * root.factor.step / np.angle(root.value), 3)
            rows.append([root.factor.name, root.text, numbers.decimals(abs(root.value), 3), cycle])
        width = 4 if any(row[-1] for row in rows) else 3
        table = Grid(["", "inverse root", "modulus", "periods to a cycle"][:width], [row[:width] for row in rows])
        return [Heading("Inverse roots (stationary and invertible if each modulus is below 1)"), table] if rows else []

    def _choice(self) -> list[Element]:
        if (choice := self.fit.choice) is None:
            return []
        shown = choice.trials[:_MOST_SHOWN]
        rows = [
            [own.orders.text, *(numbers.decimals(value, 2) for value in (own.loglik, own.aicc)), own.fault]
            for own in shown
        ]
        width = 4 if any(own.fault for own in shown) else 3
        elements: list[Element] = [Heading("How the orders were chosen")]
        if choice.reasons:
            elements.append(Fields([("" if j else "Differences", f"{own}.") for j, own in enumerate(choice.reasons)]))
        remarks = []
        if len(shown) < len(choice.trials):
            remarks.append(f"These are the best {len(shown)} of {len(choice.trials)}; fit.orders_tried has all.")
        if width > 3:
            remarks.append("One is set aside where its roots could be fitting chance, unless it wins by far.")
        remarks.append("The tests above take the orders as given, so they overstate the evidence for them.")
        table = Grid(["", "log-lik.", "AICc", "set aside"][:width], [row[:width] for row in rows])
        return [*elements, table, Paragraph(" ".join(remarks))]

    def to_dict(self, level: float) -> dict[str, object]:
        fit, json = self.fit, numbers.json_number
        roots = fit.irregularities.roots.table().reset_index().to_dict("records")
        found: dict[str, object] = {
            "orders": fit.orders._asdict(),
            "sample": fit.series.levels.axis.text,
            **measures_as_data(fit.measures),
            **{
                name: {"estimate": json(own.estimate), "std_error": json(own.std_error)}
                for name, own in self._level.items()
            },
            "roots": [{key: own if isinstance(own, str) else json(own) for key, own in row.items()} for row in roots],
            "ljung_box": fit.diagnostics["ljung_box"].to_dict(),
        }
        if choice := fit.choice:
            found["differences"] = list(choice.reasons)
            found["orders_tried"] = [
                {
                    "model": own.orders.text,
                    "loglik": json(own.loglik),
                    "aicc": json(own.aicc),
                    "set_aside": own.fault or None,
                }
                for own in choice.trials
            ]
        return found

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            "sigma": measure_row("Sigma", measures["sigma"], usual=True),
            **likelihood_rows(measures, usual=["loglik", "aicc"]),
            "ljung_box": pvalue_row(lambda: self.fit.diagnostics["ljung_box"], usual=True),
        }

    def table_facts(self) -> list[str]:
        gaps = len(self.fit.series.levels.gaps)
        return [f"takes {counted(gaps, 'period')} as missing"] if gaps else []

    def plots(self) -> Mapping[str, Callable[..., object]]:
        kinds = plots.plots(self.fit.trace)
        return kinds | {
            "residuals": kinds["residuals_time"],
            "roots": partial(draw_roots, self.fit.irregularities.roots),
        }

    def galleries(self) -> list[Gallery]:
        roots, over_time = self.fit.irregularities.roots, plots.gallery(self.fit.trace)
        caption = "Within the circle the model is stationary and invertible. Marks of two kinds that meet cancel."
        drawings = {"the inverse roots": lambda ax: draw_roots(roots, ax=ax)}
        return [over_time, *([Gallery("Roots", caption, drawings)] if roots.roots else [])]
