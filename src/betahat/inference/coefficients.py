"""All that inference needs from a model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from betahat.errors import SpecError
from betahat.inference.safeguard import Safeguard
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

# A variance this far below the typical one is rounding error: the covariance has no information in that direction.
NEGLIGIBLE = 1e-13


class Departure(NamedTuple):
    """How far the estimates are from a hypothesis. The error of `discrepancy` is `contrasts` times the scores."""

    contrasts: Floats
    discrepancy: Floats
    mix: tuple[float, ...] = (1.0,)  # where the scores are those of several residuals, the weight of each

    def one_by_one(self) -> Iterator["Departure"]:
        pairs = zip(self.contrasts[:, None], self.discrepancy[:, None], strict=True)
        return (Departure(contrast, discrepancy, self.mix) for contrast, discrepancy in pairs)

    @property
    def on_scores(self) -> Floats:
        """The contrasts as weights on the scores of all the residuals."""
        return np.hstack([weight * self.contrasts for weight in self.mix])


@dataclass(frozen=True, eq=False)
class Meat:
    """The covariance of the scores, kept as a square root: squaring it would square the condition number."""

    root: Any  # a matrix, or a number that stands for a multiple of the identity
    typical: float  # the size that `root` would have with well-behaved errors
    df: float
    label: str
    notes: tuple[str, ...] = ()
    undefined: str = ""  # why there is no covariance, if there is none
    shortage: str = "the covariance has too little rank"  # why a joint test may be too large for it
    correction: float = 1.0  # the small-sample factor within the covariance
    # Where degrees of freedom depend on the test: from its orthonormal contrasts, a factor for F and the denominator.
    adjust: Callable[[Floats], tuple[float, float]] | None = None
    # For a robust covariance: the test that decides each hypothesis, if it rests on too little for the usual one.
    safeguards: Callable[["Meat", Sequence[Departure]], list[Safeguard | None]] | None = None

    def safeguard(self, departure: Departure) -> Safeguard | None:
        return self.safeguards(self, [departure])[0] if self.safeguards else None

    def reference(self, contrasts: Floats) -> tuple[float, float]:
        return self.adjust(contrasts) if self.adjust else (1.0, self.df)


class Restrictions(NamedTuple):
    """R b = r."""

    R: Floats
    r: Floats


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Their covariance is bread @ meat @ bread'. A dropped coefficient is NaN, with a row of zeros in `bread`."""

    params: Floats
    bread: Floats
    meat: Meat
    imposed: Restrictions | None = None

    @cached_property
    def dropped(self) -> Any:
        return np.isnan(self.params)

    @cached_property
    def known(self) -> Floats:
        """The coefficients, with 0 for a dropped one."""
        return np.where(self.dropped, 0.0, self.params)

    @cached_property
    def units(self) -> Floats:
        """Each coefficient's error, roughly, for each unit of error in the outcome."""
        return np.asarray(np.abs(self.bread).max(axis=1, initial=0))

    def errors_of(self, contrasts: Floats) -> Floats:
        """The standard error for each row of weights on the scores; NaN where the covariance cannot tell."""
        lengths = norms(contrasts.T)
        if not np.ndim(self.meat.root):
            return np.asarray(lengths * self.meat.root)
        errors = norms(np.dot(contrasts, self.meat.root).T)
        errors[errors < NEGLIGIBLE**0.5 * self.meat.typical * lengths] = np.nan
        return errors

    def df_of(self, contrasts: Floats) -> Any:
        if self.meat.adjust is None:
            return self.meat.df
        lengths = norms(contrasts.T)
        pairs = zip(contrasts, lengths, strict=True)
        return np.array([self.meat.adjust(row[None] / size)[1] if size > 0 else self.meat.df for row, size in pairs])

    @cached_property
    def std_errors(self) -> Floats:
        return np.where(self.dropped, np.nan, self.errors_of(self.bread))

    @cached_property
    def dfs(self) -> Any:
        return self.df_of(self.bread)

    @cached_property
    def tstats(self) -> Floats:
        return np.asarray(self.params / np.where(self.std_errors > 0, self.std_errors, np.nan))

    @cached_property
    def safeguards(self) -> dict[int, Safeguard]:
        """By place, for the coefficients that need one."""
        if self.meat.safeguards is None:
            return {}
        places = np.flatnonzero(self.std_errors > 0)
        found = self.meat.safeguards(self.meat, list(Departure(self.bread[places], self.params[places]).one_by_one()))
        return {place: own for place, own in zip(places.tolist(), found, strict=True) if own}

    def inference(self, level: float = 0.95, *, deciding: bool = False) -> tuple[Floats, Floats]:
        """The p-values and the margins of error: the conventional ones, or those that verdicts follow."""
        dfs, errors = np.full(len(self.params), self.dfs, dtype=np.float64), self.std_errors.copy()
        for j, safeguard in self.safeguards.items():
            if deciding or safeguard.single:
                dfs[j], errors[j] = safeguard.df[1], safeguard.std_error
        tstats = self.params / np.where(errors > 0, errors, np.nan)
        return 2 * special.stdtr(dfs, -np.abs(tstats)), t_critical(dfs, level) * errors

    @property
    def pvalues(self) -> Floats:
        return self.inference()[0]

    @property
    def vcov(self) -> Floats:
        root = np.dot(self.bread, self.meat.root)
        root[np.isnan(self.std_errors)] = np.nan
        return np.asarray(root @ root.T)


def check_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise SpecError(f"level is a share between 0 and 1, such as 0.95, but is {level!r}.")
    return level


def t_critical(df: Any, level: float) -> Any:
    return -special.stdtrit(df, (1 - check_level(level)) / 2)
