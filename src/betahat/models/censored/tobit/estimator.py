"""The Tobit as an estimator: it reads its limits, and checks them against the outcome."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from betahat.data.labels import level_text
from betahat.design.blocks import Block
from betahat.design.learning import Moments
from betahat.design.rows import Rows
from betahat.errors import DataError, SpecError, counted
from betahat.estimation.diagnostics import Assumption
from betahat.estimation.estimator import arguments_of
from betahat.estimation.outcomes import extent_of, fold_outcome
from betahat.language.arithmetic import constant
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.language.precision import rounded
from betahat.language.vocabulary import Variable
from betahat.models.censored.tobit import diagnostics
from betahat.models.censored.tobit.likelihood import NO_ERROR, TobitLikelihood
from betahat.models.censored.tobit.limits import Limits
from betahat.models.likelihood.estimator import LikelihoodEstimator, Reading
from betahat.models.likelihood.fit import PredictingFit
from betahat.models.likelihood.problem import Problem
from betahat.numerics.arrays import Floats

_NEAR = 1e-3  # of the outcome's spread. Its extreme, if so near a limit that no row reaches, was meant as the limit
_NO_LIMITS = Limits()
_EXAMPLE = "tobit(left=0), tobit(right=100) or tobit(left=0, right=100)"


class _Censoring(NamedTuple):
    """Those of two tables merge."""

    left: int
    right: int
    seen: int
    moments: Moments

    @classmethod
    def of(cls, limits: Limits, are_counts: bool, y: Floats, weights: Floats | None) -> "_Censoring":
        counts = weights if are_counts and weights is not None else np.ones(len(y))
        left, right = int(counts @ (y <= limits.left)), int(counts @ (y >= limits.right))
        return cls(left, right, int(counts.sum()) - left - right, Moments.of(np.clip(y, *limits), weights))

    def merge(self, other: "_Censoring") -> "_Censoring":
        counts = self.left + other.left, self.right + other.right, self.seen + other.seen
        return _Censoring(*counts, self.moments.merge(other.moments))


class TobitFit(PredictingFit):
    def assumptions(self) -> list[Assumption]:
        likelihood = self.problem.likelihood
        assert isinstance(likelihood, TobitLikelihood)
        return diagnostics.assumptions(self, likelihood.limits)

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        return {**super().measures, "sigma": lambda: float(self.optimum.params[-1])}


@dataclass(frozen=True)
class Tobit(LikelihoodEstimator):
    limits: Limits = _NO_LIMITS

    name, fitted = "Tobit", TobitFit

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        limits = Limits(**{side: constant(own) for side, own in arguments_of(call, Limits._fields, _EXAMPLE).items()})
        if limits.left >= limits.right:
            raise SpecError("The left limit must be below the right one.", call.span)
        return cls(limits)

    def adapt(self, formula: Formula) -> Formula:
        if not self.limits.finite:
            raise SpecError(f"A Tobit needs the limit at which the outcome is censored. Write {_EXAMPLE}.")
        return super().adapt(formula)

    def read(self, outcome: Variable, rows: Rows[Block]) -> Reading:
        name, extent = outcome.label, extent_of(outcome, rows)
        left, right = np.asarray(rounded(self.limits, rows.first_values().precision(outcome.node))).tolist()
        limits = Limits(max(left, self.limits.left), min(right, self.limits.right))  # a float32 may lie either side
        found = fold_outcome(
            outcome, rows, partial(_Censoring.of, limits, rows.weighting.counts_rows), _Censoring.merge
        )
        if not found.seen:
            raise DataError(
                f"{name} runs from {level_text(extent.low)} to {level_text(extent.high)}, and is censored in every "
                "row. Check the limits; or for an outcome of two values, use the method probit.",
                outcome.node.span,
            )
        likelihood, places = TobitLikelihood(name, limits, found.moments), []
        sides = zip(Limits._fields, self.limits, (extent.low, extent.high), (found.left, found.right), strict=True)
        for word, given, end, count in sides:
            if not count and abs(end - given) < _NEAR * likelihood.spread:
                raise DataError(
                    f"No row reaches the limit {level_text(given)}, but {name} comes as near as {end!r}. If that is "
                    f"where it is censored, write {word}={end!r}. If nothing is, leave that limit out."
                )
            if math.isfinite(given):
                places.append(
                    f"at or {'below' if word == 'left' else 'above'} {level_text(given)} in {counted(count, 'row')}"
                )
        notes = () if found.left or found.right else ("No row is censored, so these are the estimates of OLS.",)
        return Reading(likelihood, rows, f"{name}, censored {' and '.join(places)}", notes=notes)

    def guess(self, problem: Problem) -> Floats | None:
        """Least squares, unless values far beyond a limit have made that worse than no slopes."""
        params, sigma = problem.regressors.least_squares()
        spread = problem.likelihood.units[0]
        return np.append(params, max(sigma, NO_ERROR * spread)) if sigma <= spread else None
