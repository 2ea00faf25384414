"""All that inference needs from a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from betahat.errors import HypothesisError
from betahat.inference.allowance import Allowance, allowing
from betahat.inference.distributions import Numbers, t_pvalue
from betahat.inference.estimability import Alias
from betahat.inference.linear import Curve
from betahat.inference.safeguard import Safeguard
from betahat.numerics.arrays import Floats, Integers, Mask
from betahat.numerics.triangular import norms

# A variance this far below the typical one is rounding error: the covariance has no information in that direction.
NEGLIGIBLE = 1e-13
TIDY_COLUMNS = ("estimate", "std_error", "t", "pvalue", "lower", "upper")


@lru_cache(maxsize=128)
def _index(labels: tuple[str, ...]) -> "pd.Index[str]":
    """Making one takes longer than all the arithmetic of a table."""
    return pd.Index(labels)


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

    root: Floats | float  # a matrix, or a number that stands for a multiple of the identity
    typical: float  # the size that `root` would have with well-behaved errors
    df: float  # of t and F; infinite for z and chi-squared
    label: str  # empty where the errors come from no estimator of a covariance
    notes: tuple[str, ...] = ()
    undefined: str = ""  # why there is no covariance, if there is none
    shortage: str = "the covariance has too little rank"  # why a joint test may be too large for it
    correction: float = 1.0  # the small-sample factor within the covariance
    clusters: tuple[tuple[str, int], ...] = ()  # each way of clustering, and how many it forms
    # Where degrees of freedom depend on the test: from its orthonormal contrasts, a factor for F and the denominator.
    adjust: Callable[[Floats], tuple[float, float]] | None = None
    # For a robust covariance: the test that decides each hypothesis, if it rests on too little for the usual one.
    safeguards: Callable[["Meat", Sequence[Departure]], list[Safeguard | None]] | None = None
    # Where the usual intervals may be too narrow: what those of some contrasts must also take in.
    allowances: Callable[["Meat", Floats], Allowance | None] | None = None

    def require_residuals(self) -> None:
        """For a diagnostic that is worked out from them."""
        if self.undefined:
            raise HypothesisError(f"It needs residuals, but {self.undefined}.")

    def safeguard(self, departure: Departure) -> Safeguard | None:
        return self.safeguards(self, [departure])[0] if self.safeguards else None

    def allowance(self, contrasts: Floats) -> Allowance | None:
        return self.allowances(self, contrasts) if self.allowances else None

    def reference(self, contrasts: Floats) -> tuple[float, float]:
        return self.adjust(contrasts) if self.adjust else (1.0, self.df)


class Spread(NamedTuple):
    """Of some predictions: their standard errors, and the ends of their intervals."""

    error: Floats
    lower: Floats
    upper: Floats


class Restrictions(NamedTuple):
    """R b = r."""

    R: Floats
    r: Floats


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Estimates whose covariance is the sandwich B M B', for the `bread` B and the `meat` M (White, 1982).

    A dropped coefficient is NaN, with a row of zeros in `bread`.
    """

    params: Floats
    bread: Floats
    meat: Meat
    imposed: Restrictions | None = None
    aliases: tuple[Alias, ...] = ()  # one for each that was dropped

    interval_name: ClassVar[str] = "confidence"
    is_symmetric: ClassVar[bool] = True  # so that a prediction is its own median
    exponential_obstacle: ClassVar[str] = ""  # why the exponential of a prediction has no moments

    @classmethod
    def scattered(
        cls,
        params: Floats,
        bread: Floats,
        places: Integers,
        count: int,
        meat: Meat,
        imposed: Restrictions | None,
        aliases: tuple[Alias, ...],
    ) -> "Coefficients":
        """From the estimates that were kept, and their `places` among so many."""
        all_params, all_bread = np.full(count, np.nan), np.zeros((count, bread.shape[1]))
        all_params[places], all_bread[places] = params, bread
        return cls(all_params, all_bread, meat, imposed, aliases)

    def derived(self, params: Floats, bread: Floats) -> Self:
        """Other estimates, whose errors are these weights on the same scores."""
        return replace(self, params=params, bread=bread, imposed=None, aliases=())

    def following(self, curves: Mapping[int, Curve]) -> Self:
        """For derived estimates, those that are not linear by their places. The delta method needs only tangents."""
        return self

    @property
    def estimates(self) -> Floats:
        """`params`, as they are reported."""
        return self.params

    @property
    def remarks(self) -> Mapping[int, tuple[str, str]]:
        """On rows of `tidy` that are not what its columns say. Each is the words before and after the row's name."""
        return {}

    @cached_property
    def dropped(self) -> Mask:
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
        """√(c M c') for each row c of weights on the scores; NaN where the covariance cannot tell."""
        lengths = norms(contrasts.T)
        if not np.ndim(self.meat.root):
            return np.asarray(lengths * self.meat.root)
        errors = norms(np.dot(contrasts, self.meat.root).T)
        errors[errors < NEGLIGIBLE**0.5 * self.meat.typical * lengths] = np.nan
        return errors

    def df_of(self, contrasts: Floats) -> Numbers:
        if self.meat.adjust is None:
            return self.meat.df
        lengths = norms(contrasts.T)
        pairs = zip(contrasts, lengths, strict=True)
        return np.array([self.meat.adjust(row[None] / size)[1] if size > 0 else self.meat.df for row, size in pairs])

    def spread(self, centre: Floats, jacobian: Floats, variance: Numbers, level: float) -> Spread:
        """By the delta method, for functions with a column each in `jacobian`, plus errors of their own `variance`."""
        contrasts = np.dot(self.bread.T, jacobian).T
        error = self.errors_of(contrasts)
        ends = allowing(self.meat.allowance(contrasts), centre, error, self.df_of(contrasts), level, variance)
        return Spread(np.sqrt(error**2 + variance), *ends)

    def medians(self, centre: Floats, jacobian: Floats, variance: Numbers) -> Floats:
        """Of functions that are given as for `spread`."""
        return centre

    @cached_property
    def std_errors(self) -> Floats:
        return np.where(self.dropped, np.nan, self.errors_of(self.bread))

    @property
    def without_errors(self) -> list[int]:
        """The places of the estimates on which the covariance has no information."""
        return np.flatnonzero(np.isnan(self.std_errors) & ~self.dropped).tolist()

    @cached_property
    def dfs(self) -> Numbers:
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

    @cached_property
    def allowance(self) -> Allowance | None:
        return self.meat.allowance(self.bread)

    def _basis_of_tests(self, deciding: bool) -> tuple[Floats, Numbers]:
        """The errors and degrees of freedom behind the conventional tests, or behind those that verdicts follow."""
        if not self.safeguards:
            return self.std_errors, self.dfs
        errors, dfs = self.std_errors.copy(), np.full(len(self.params), self.dfs, dtype=np.float64)
        for j, safeguard in self.safeguards.items():
            if safeguard.single or (deciding and not (self.allowance and safeguard.has_only_a_pvalue)):
                errors[j], dfs[j] = safeguard.std_error, safeguard.df[1]
        return errors, dfs

    def pvalues(self, *, deciding: bool = False) -> Floats:
        return self._pvalues(*self._basis_of_tests(deciding), deciding)

    def _pvalues(self, errors: Floats, dfs: Numbers, deciding: bool) -> Floats:
        pvalues = t_pvalue(self.params / np.where(errors > 0, errors, np.nan), dfs)
        for j, safeguard in self.safeguards.items():
            if safeguard.cause and (deciding or safeguard.replaces):  # its distribution need not be t
                pvalues[j] = safeguard.pvalue
        return pvalues

    def tidy(self, labels: list[str], level: float = 0.95, *, deciding: bool = False) -> pd.DataFrame:
        """With `deciding`, a coefficient that needs a safeguard has that test's p-value and interval."""
        errors, dfs = self._basis_of_tests(deciding)
        ends = allowing(self.allowance, self.params, errors, dfs, level)
        columns = (self.params, self.std_errors, self.tstats, self._pvalues(errors, dfs, deciding), *ends)
        return pd.DataFrame(np.array(columns).T, _index(tuple(labels)).view(), _index(TIDY_COLUMNS).view(), copy=False)

    @property
    def vcov(self) -> Floats:
        root = np.dot(self.bread, self.meat.root)
        root[np.isnan(self.std_errors)] = np.nan
        return np.asarray(root @ root.T)
