"""Finds the samples of several models of one table, without doing again what they have in common."""

from copy import copy
from dataclasses import replace

import numpy as np

from betahat.data.table import DataTable
from betahat.design.sample import Needs, Sample, screen, without_singletons
from betahat.design.values import Context, Values
from betahat.language.terms import Term


def have_same_rows(first: Sample, second: Sample) -> bool:
    if first.kept is None or second.kept is None or first.kept is second.kept:
        return first.kept is second.kept
    return np.array_equal(first.kept, second.kept)


def outline(sample: Sample) -> tuple[int, ...]:
    """Samples of the same rows have the same outline, and few others do."""
    return () if sample.kept is None else (len(sample), *sample.kept[:1].tolist(), *sample.kept[-1:].tolist())


class SharedSamples:
    """For models with the same table, functions, time, unit and weights, in which an expression has one value."""

    def __init__(self) -> None:
        self._values: Values | None = None
        self._screened: dict[tuple[int, ...], list[Sample]] = {}
        # By the rows, which `_screened` keeps alive, and the effects: a sample with its singletons, and without.
        self._thinned: dict[tuple[int, frozenset[Term]], tuple[Sample, Sample]] = {}

    def dated(self, context: Context) -> Context:
        """With the calendar, if an earlier model has learned it."""
        return context if self._values is None else replace(context, frequency=self._values.context.frequency)

    def screened(self, needs: Needs, context: Context, table: DataTable) -> Sample:
        """A copy of the last model's values has its lags and its labels."""
        self._values = values = Values(table, context) if self._values is None else copy(self._values)
        values.context = context
        sample = screen(values, needs)
        alike = self._screened.setdefault(outline(sample), [])
        for other in alike:
            if have_same_rows(sample, other):
                return sample.on_rows_of(other)
        alike.append(sample)
        return sample

    def without_singletons(self, sample: Sample, effects: tuple[Term, ...]) -> Sample:
        """For a sample that `screened` gave."""
        if (key := (id(sample.kept), frozenset(effects))) not in self._thinned:
            self._thinned[key] = sample, (rest := without_singletons(sample, effects))
            return rest
        before, after = self._thinned[key]
        dropped = sample.dropped + (after.dropped - before.dropped)
        return replace(sample, dropped=dropped, unestimated=after.unestimated).on_rows_of(after)
