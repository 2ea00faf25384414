"""Plots of fitted probabilities against what happened."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from betahat.drawing.canvas import GUIDE, axes_or_new, legend, letter, series, short
from betahat.errors import DataError, SpecError
from betahat.estimation.presentation import Gallery
from betahat.inference.distributions import critical_value
from betahat.models.likelihood.diagnostics.verdicts import allows_dependence
from betahat.models.likelihood.maximum import Maximum
from betahat.models.likelihood.presentation import LikelihoodPresentation
from betahat.models.likelihood.probabilities import classification
from betahat.models.likelihood.probabilities.classification import FittedProbabilities
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GROUPS, _MOST_GROUPS = 10, 100
_ROWS_TO_A_GROUP = 15  # at the least, unless the groups are chosen


def calibration(fit: Maximum, *, groups: int | None = None, ax: "Axes | None" = None) -> "Axes":
    """The share observed against the mean probability, in groups of rows with like probabilities."""
    if groups is None:
        groups = min(_GROUPS, max(fit.nobs // _ROWS_TO_A_GROUP, 2))
    elif not (isinstance(groups, Integral) and 2 <= groups <= _MOST_GROUPS):
        raise SpecError(f"groups is a whole number from 2 to {_MOST_GROUPS}.")
    found, ax = FittedProbabilities.of(fit), axes_or_new(ax)
    is_binomial = len(found.labels) == 1 and not (found.has_shares or allows_dependence(fit.covariance))
    for label, histogram in zip(series(ax, list(map(short, found.labels))), found.histograms, strict=True):
        weights, events, expected, squares = histogram.by_group(groups)
        x, shares = expected / weights, events / weights
        (line,) = ax.plot(x, shares, "o-", markersize=4.5, linewidth=1, label=label, gid="groups", zorder=3)
        if is_binomial:
            ends = _wilson(shares, weights**2 / squares if fit.covariance.is_robust else weights)
            ax.vlines(x, *ends, color=line.get_color(), alpha=0.35, linewidth=3, label="95% interval", gid="confidence")
    ax.axline((x[0], x[0]), slope=1, **GUIDE)
    letter(ax, "Calibration", "Fitted mean" if found.has_shares else "Fitted probability", "Observed share")
    legend(ax)
    return ax


def _wilson(shares: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Wilson's (1927) interval for a share of so many rows."""
    pull = critical_value(np.inf, 0.95) ** 2 / rows
    middle, reach = shares + pull / 2, np.sqrt(pull * np.abs(shares * (1 - shares)) + pull**2 / 4)
    return (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)


def roc(fit: Maximum, *, ax: "Axes | None" = None) -> "Axes":
    """Sensitivity against 1 − specificity, at every threshold. Each category is set against all the rest."""
    if (found := FittedProbabilities.of(fit)).has_shares:
        raise DataError("A share is neither right nor wrong, so it has no ROC curve. Plot the calibration instead.")
    ax = axes_or_new(ax)
    areas = map(classification.area, found.histograms)
    labels = [f"{short(label)}: area {area:.3f}" for label, area in zip(found.labels, areas, strict=True)]
    for label, histogram in zip(series(ax, labels), found.histograms, strict=True):
        ax.plot(*classification.roc(histogram), label=label, gid="roc")
    ax.plot([0, 1], [0, 1], **GUIDE)
    letter(ax, "ROC curve", "1 − specificity", "Sensitivity")
    legend(ax)
    return ax


class ProbabilityPresentation(LikelihoodPresentation):
    @property
    def has_roc(self) -> bool:
        return not FittedProbabilities.of(self.fit).has_shares

    def plots(self) -> Mapping[str, Callable[..., object]]:
        return {"calibration": partial(calibration, self.fit), "roc": partial(roc, self.fit)}

    def galleries(self) -> list[Gallery]:
        caption = "Rows with like probabilities are grouped. If those are right, the groups lie along the dashed line."
        drawings = {"the calibration plot": lambda ax: calibration(self.fit, ax=ax)}
        if self.has_roc:
            drawings["the ROC curve"] = lambda ax: roc(self.fit, ax=ax)
            caption += " The further an ROC curve is above that line, the better they tell the outcomes apart."
        return [Gallery("Probabilities against outcomes", caption, drawings)]
