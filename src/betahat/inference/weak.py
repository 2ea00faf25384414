"""Withholds the verdicts that weak instruments void.

The estimate of a weakly instrumented coefficient is not about normal, and a Wald test of it can have any size (Dufour,
1997). Another estimate is a well-behaved part plus a multiple of that one, so it is spoilt as far as they correlate.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import orth

from betahat.errors import listing
from betahat.inference.coefficients import Coefficients, Departure, Meat
from betahat.inference.safeguard import Safeguard
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

# A correlation. A weak estimate that is 2 standard errors off then moves the other by 0.6, and its test's size to 9%.
_TOLERATED = 0.3

FindWeak = Callable[[], dict[str, int]]  # the names of such coefficients, with their places


def guarding_weak(coefficients: Coefficients, find: FindWeak) -> Coefficients:
    """The instruments' strength is not measured until a verdict is asked for."""
    if coefficients.meat.undefined:
        return coefficients
    return replace(coefficients, meat=replace(coefficients.meat, safeguards=_WeakGuard(coefficients, find)))


@dataclass(frozen=True, eq=False)
class _WeakGuard:
    usual: Coefficients
    find: FindWeak

    @cached_property
    def _weak(self) -> dict[str, int]:
        """Less those that restrictions fix."""
        return {name: place for name, place in self.find().items() if self.usual.bread[place].any()}

    @cached_property
    def _weak_errors(self) -> Floats:
        return self._errors(self.usual.bread[list(self._weak.values())])

    def _errors(self, contrasts: Floats) -> Floats:
        """An orthonormal basis of their errors, in which inner products are covariances."""
        errors = np.dot(contrasts / np.abs(contrasts).max(axis=1, keepdims=True), self.usual.meat.root).T
        lengths = norms(errors)
        return np.asarray(orth(errors / np.where(lengths > 0, lengths, 1)))

    def _is_spoilt(self, departure: Departure) -> bool:
        """By the largest canonical correlation."""
        if not self._weak:
            return False
        overlap = self._weak_errors.T @ self._errors(departure.contrasts)
        return bool(overlap.size and np.linalg.norm(overlap, 2) > _TOLERATED)

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        spoilt, usual = list(map(self._is_spoilt, departures)), self.usual.meat.safeguards
        sound = [own for own, is_spoilt in zip(departures, spoilt, strict=True) if not is_spoilt]
        found = iter(usual(meat, sound) if usual and sound else [None] * len(sound))
        withheld = Safeguard("row", "", np.nan, cause=f"the instruments of {listing(list(self._weak))} are weak")
        return [withheld if is_spoilt else next(found) for is_spoilt in spoilt]
