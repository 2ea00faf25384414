"""What the reports on series share: findings that are computed when first looked at, and how they are laid out."""

from collections.abc import Mapping

import numpy as np

from betahat.display import numbers
from betahat.errors import DataError, counted, listing
from betahat.estimation.diagnostics import Assumption, Check, Diagnostics
from betahat.inference.findings import Finding
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.autoregression import LagRegressions
from betahat.models.timeseries.unit_roots.deterministic import ScaledSeries, exact_rule, standardised


class Battery(Diagnostics):
    def __init__(self, observed: Observed, checks: Mapping[str, Check]) -> None:
        super().__init__([Assumption("", checks)])
        self._observed = observed

    def __getitem__(self, key: str) -> Finding:
        if key not in self:
            raise KeyError(f"{key} is not among the findings, which are {listing(list(self), len(self))}.")
        return super().__getitem__(key)

    @property
    def nobs(self) -> int:
        return int(np.count_nonzero(~np.isnan(self._observed.values[0])))

    def _sample_line(self) -> tuple[str, str]:
        axis = self._observed.axis
        gaps = f", and {axis.length - self.nobs:,} missing" if self.nobs < axis.length else ""
        return "Sample", f"{axis.text}: {counted(self.nobs, 'period')}{gaps}"

    def _findings(self) -> dict[str, object]:
        return {key: finding.to_dict() | {"rejects": finding.rejects} for key, finding in self.items()}

    def _sample(self) -> dict[str, object]:
        axis = self._observed.axis
        return {"first": axis.name(0), "last": axis.name(axis.length - 1), "nobs": self.nobs}


def testable(observed: Observed, row: int, trend: str) -> ScaledSeries:
    """One of the series, unless it is too short, constant or a straight line. Dropped rows may be the cause."""
    try:
        series = standardised(observed.values[row], trend)
        if series.has_gaps:
            LagRegressions(series, trend).require(0)
        changes = series.values[1:] - series.values[:-1]
        if np.fmax.reduce(changes) - np.fmin.reduce(changes) <= series.noise:
            raise exact_rule()
    except DataError as error:
        message = error.message.replace("The series", observed.labels[row], 1)
        raise DataError(" ".join([message, *observed.notes])) from None
    return series


def outcome(finding: Finding, level: float) -> str:
    """In a word or two, for a table."""
    if np.isnan(finding.statistic):
        return numbers.UNDEFINED
    return "rejected" if finding.rejects else "doubtful" if finding.pvalue < level else "not rejected"
