"""What a linear fit of one series adds to the summary, JSON and the report."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from betahat.display.document import Element, Fields, Heading
from betahat.errors import ChangedDataError, counted
from betahat.estimation.presentation import Gallery, Lines
from betahat.inference.findings import Finding
from betahat.models.linear.presentation import LinearPresentation
from betahat.models.timeseries.regression.analysis import SeriesAnalysis
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.diagnostics import INTEGRATION
from betahat.models.timeseries.regression.stability.tests import Stability


@dataclass(frozen=True, eq=False)
class TimeSeriesPresentation(LinearPresentation):
    analysis: SeriesAnalysis
    stability: Stability

    @property
    def chronicle(self) -> Chronicle:
        return self.stability.chronicle

    def statistics(self) -> Lines:
        (rows, *rest), axis = super().statistics(), self.chronicle.axis
        if not self.fit.time:
            return [rows, *rest]
        gaps = f", less {counted(axis.length - len(axis.places), 'period')}" if axis.has_gaps else ""
        return [("Sample", axis.text + gaps), rows, *rest]

    @property
    def _series_findings(self) -> dict[str, Finding]:
        keys = (INTEGRATION, "breusch_godfrey") if self.fit.time else (INTEGRATION,)
        try:
            return {key: self.fit.diagnostics[key] for key in keys}
        except ChangedDataError:  # the estimates stand, though the rows are gone
            return {}

    def sections(self, level: float) -> list[Element]:
        found = self._series_findings
        shown = [own for key, own in found.items() if key != INTEGRATION or self.analysis.levels.is_notable]
        shown = [own for own in shown if own.advice or not math.isnan(own.statistic)]
        lines = [(own.name, own.text) for own in shown]
        advice = dict.fromkeys(own.advice for own in shown if own.advice)
        lines += [("" if i else "What to do", text) for i, text in enumerate(advice)]
        return [*super().sections(level), Heading("Over time"), Fields(lines)] if lines else super().sections(level)

    def to_dict(self, level: float) -> dict[str, object]:
        axis, found = self.chronicle.axis, {key: own.to_dict() for key, own in self._series_findings.items()}
        if not self.fit.time:
            return super().to_dict(level) | {"time_series": found}
        dates = {"first": axis.name(0), "last": axis.name(axis.length - 1), "gaps": axis.length - len(axis.places)}
        return super().to_dict(level) | {"time_series": dates | found}

    def plots(self) -> Mapping[str, Callable[..., object]]:
        from betahat.models.timeseries import plots
        from betahat.models.timeseries.regression.stability import plots as stability

        return {**super().plots(), **plots.plots(self.chronicle.trace), **stability.plots(self.stability)}

    def galleries(self) -> list[Gallery]:
        from betahat.models.timeseries import plots
        from betahat.models.timeseries.regression.stability import plots as stability

        if not self.fit.rss:
            return super().galleries()
        return [plots.gallery(self.chronicle.trace), stability.gallery(self.stability), *super().galleries()]
