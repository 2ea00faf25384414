"""A fitted series against time: what plots and the list of outliers are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from betahat.design.axis import TimeAxis
from betahat.errors import listing
from betahat.estimation.presentation import Lines
from betahat.inference.distributions import SIGNIFICANCE
from betahat.numerics.arrays import Floats, Integers

_MOST_NAMED = 5
_MOST_PASSES = 10  # of setting outliers aside. Heavy tails would give a few more at each
_FEWEST_PERIODS = 8  # to judge any of them by the others
_ROUNDING = 1e-10  # of the largest residual: a spread this small is no spread


@dataclass(frozen=True, eq=False)
class Trace:
    """The arrays have one value for each period of the axis, and NaN where there is none."""

    label: str
    axis: TimeAxis
    observed: Floats
    residuals: Floats  # observed less fitted
    spread: Floats | float = 1.0  # of each residual, up to a factor, where they differ, as with weights

    @cached_property
    def _judged(self) -> tuple[Floats, Integers]:
        """Each residual in standard deviations of the others, less those that are outliers; and those outliers.

        A residual is one if |e|/s passes the t distribution's point for 5%/n, so that normal errors show none in
        95% of samples (Bonferroni). The search repeats without them, since one can hide the next.
        """
        scaled = self.residuals / self.spread
        scaled, ordinary = scaled / (np.nanmax(np.abs(scaled), initial=0) or 1.0), ~np.isnan(scaled)
        count, squares = int(ordinary.sum()), np.square(scaled)
        if count < _FEWEST_PERIODS:
            return scaled, np.empty(0, dtype=np.intp)
        for _ in range(_MOST_PASSES):
            others = ordinary.sum() - ordinary
            variances = (squares[ordinary].sum() - np.where(ordinary, squares, 0)) / others
            sizes = scaled / np.sqrt(np.maximum(variances, _ROUNDING**2))
            found = ordinary & (np.abs(sizes) > -special.stdtrit(ordinary.sum() - 1, SIGNIFICANCE / count / 2))
            if not found.any() or ordinary.sum() - found.sum() < count / 2:
                break
            ordinary &= ~found
        places = np.flatnonzero(~ordinary & ~np.isnan(scaled))
        return sizes, places[np.argsort(-np.abs(sizes[places]), kind="stable")]

    @property
    def outliers(self) -> Integers:
        """Their places, the largest first."""
        return self._judged[1]

    def outlier_sizes(self) -> dict[str, float]:
        """The largest few by date, in standard deviations."""
        return {self.axis.name(place): float(self._judged[0][place]) for place in self.outliers[:_MOST_NAMED]}

    def outlier_lines(self) -> Lines:
        """For a summary. None if there are no outliers."""
        named = [f"{date} ({size:+.1f})" for date, size in self.outlier_sizes().items() if abs(size) < _ROUNDING**-0.5]
        named += [date for date, size in self.outlier_sizes().items() if abs(size) >= _ROUNDING**-0.5]
        if more := len(self.outliers) - len(named):
            named.append(f"{more:,} more")
        return [("Outliers", f"{listing(named)}, in standard deviations of the other residuals")] if named else []
