"""How well the fitted probabilities tell the outcomes apart. It describes the sample, and tests nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.estimation.diagnostics import Assumption, Check
from betahat.inference.findings import Finding
from betahat.models.likelihood.expectations import Expectation
from betahat.models.likelihood.indexes import IndexBlock, ancillary_indexes, values_of
from betahat.models.likelihood.maximum import Maximum
from betahat.numerics.arrays import Floats
from betahat.numerics.histogram import Histogram, merge_each

_TIED = 1e-9  # log-odds that are closer differ by rounding. The first of such categories is the guess


class FittedProbabilities(NamedTuple):
    """For the event y = 1, or for each category. Those of two blocks merge."""

    labels: list[str]
    histograms: list[Histogram]  # by the log-odds: Σ w, Σ wy, Σ wp and Σ w²
    correct: Floats  # the weight of each outcome's rows in which it was the likeliest
    has_shares: bool

    @classmethod
    def of(cls, fit: Maximum) -> "FittedProbabilities":
        events = list(fit.problem.likelihood.expectations.values())
        return fit.scores.blocks.fold(partial(_forecasts, events, fit.scores.point), cls.merge)

    def merge(self, other: "FittedProbabilities") -> "FittedProbabilities":
        histograms = merge_each(self.histograms, other.histograms)
        return FittedProbabilities(
            self.labels, histograms, self.correct + other.correct, self.has_shares or other.has_shares
        )

    @property
    def totals(self) -> Floats:
        """The weight of each outcome."""
        events = np.array([own.sums[1].sum() for own in self.histograms])
        return events if len(events) > 1 else np.append(self.histograms[0].sums[0].sum() - events, events)


def _forecasts(events: Sequence[Expectation], point: Floats, block: IndexBlock) -> FittedProbabilities:
    equations, weights, histograms = block.indexes[: len(block.likelihood.equations)], block.row_weights(), []
    log_odds = np.empty((len(events), block.count))
    for odds, event in zip(log_odds, events, strict=True):
        ancillary = ancillary_indexes(block.likelihood, equations[-1].places.stop, np.full(block.count, event.y))
        odds[:] = event.unbounded(values_of([*equations, *ancillary], point, block.offset))[0]
        addends = np.array(
            [np.ones(block.count), event.observed(block.y), special.expit(odds), block.observation_weights()]
        )
        histograms.append(Histogram.of(odds, addends * weights))
    log_odds = log_odds if len(events) > 1 else np.vstack([-log_odds, log_odds])
    guess = np.argmax(log_odds >= log_odds.max(axis=0) - _TIED, axis=0)
    correct = np.bincount(guess, weights * (guess == block.y), len(log_odds)).astype(np.float64)
    return FittedProbabilities([event.label for event in events], histograms, correct, bool((block.y % 1).any()))


def roc(histogram: Histogram) -> tuple[Floats, Floats]:
    """The shares of the other rows, and of the events, that lie above a threshold as it falls."""
    weights, events = (np.append(0, np.cumsum(own[::-1])) for own in histogram.sums[:2])
    return (weights - events) / (weights[-1] - events[-1]), events / events[-1]


def area(histogram: Histogram) -> float:
    """Under that curve: the chance that an event had a higher probability than another row, with a tie as half."""
    false, true = roc(histogram)
    return float(np.trapezoid(true, false))


def classification(fit: Maximum) -> Finding:
    if (forecasts := FittedProbabilities.of(fit)).has_shares:
        return Finding("Undefined, because the outcome is a share, which is neither right nor wrong.")
    totals, areas = forecasts.totals, list(map(area, forecasts.histograms))
    correct, baseline = forecasts.correct.sum() / totals.sum(), totals.max() / totals.sum()
    figures = {"correct": correct, "baseline": baseline, "auc": np.mean(areas)}
    text = f"The likeliest outcome is right for {correct:.1%}, and always guessing the commonest for {baseline:.1%}. "
    if len(areas) == 1:
        specificity, sensitivity = forecasts.correct / totals
        figures |= {"sensitivity": sensitivity, "specificity": specificity}
        text += f"Sensitivity {sensitivity:.1%}, specificity {specificity:.1%}. "
        text += f"The area under the ROC curve is {areas[0]:.3f}."
    else:
        text += f"The area under the ROC curve of each category against the rest averages {figures['auc']:.3f}."
    if fit.effects:
        text += " The absorbed effects were fitted to these same rows, which flatters it."
    return Finding(text, figures={name: float(value) for name, value in figures.items()})


def prediction(describe: Callable[[], Finding]) -> Assumption:
    return Assumption("Prediction in the sample", {"classification": Check("Classification", describe)})
