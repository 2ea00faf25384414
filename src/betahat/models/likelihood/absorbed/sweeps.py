"""A start for Newton's method with fixed effects, by improving each set of them and then the slopes, in turn.

A sweep costs a small part of a Newton step. Where the sets are well connected, Newton's method has only to confirm it.
The sweeps are those of Guimarães and Portugal (2010).
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from betahat.models.likelihood.absorbed.held import ByRow, Held
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.fixed_point import climb

_SETTLED = 1e-10  # a move that leaves Newton's method no step to take
_SETTLING = 0.1  # once a sweep moves no parameter by more, the curvatures change too little to be worth summing again
_LONGEST = 1.0  # the root mean square of the change that the slopes may make in the index


@dataclass(eq=False)
class _Sweeper:
    """Each level of each set moves by its Σg / ΣH, and then the slopes by (X'HX)⁻¹X'g."""

    held: Held
    units: Floats
    level_curvatures: list[Floats] = field(default_factory=list)  # ΣH, for each set
    inverse_information: Floats = field(init=False)
    is_settling: bool = False  # and so the last two still serve

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        """The log-likelihood at a point, and the move of one sweep from there."""
        held, k = self.held, len(self.held.columns)
        index, move = np.empty(len(held.y)), np.zeros(len(point))

        def afresh(span: slice) -> Floats:
            index[span] = held.index(point, span)
            return index[span]

        def shifted(codes: Integers, change: Floats, span: slice) -> Floats:
            index[span] += change.take(codes[span])
            return index[span]

        found = held.by_row(afresh)
        value = found.value
        for j, (codes, change) in enumerate(zip(held.effects.dummies.codes, held.by_level(move), strict=True)):
            if not self.is_settling:
                self.level_curvatures[j:] = [np.asarray(np.bincount(codes, found.curvature), dtype=np.float64)]
            steps = held.likelihood.effect_step(np.bincount(codes, found.slope) / self.level_curvatures[j])
            change[: len(steps)] = steps  # any absorbed slopes are left to Newton's method
            found = held.by_row(partial(shifted, codes, change))
        move[:k] = self._step_in_slopes(found)
        self.is_settling = bool(np.abs(move / self.units).max() < _SETTLING)
        return value, move

    def _step_in_slopes(self, found: ByRow) -> Floats:
        held, units = self.held, self.units[: len(self.held.columns)]
        if not self.is_settling:
            scales = np.outer(units, units)
            information = np.nan_to_num(held.in_slopes(found).information * scales)
            self.inverse_information = np.linalg.pinv(information, hermitian=True) * scales
        gradient = threads.fold(held.spans, lambda span: np.dot(held.columns[:, span], found.slope[span]), threads.add)
        step = self.inverse_information @ gradient
        return np.asarray(step / max(1.0, float(np.linalg.norm(step / units)) / _LONGEST))


@np.errstate(all="ignore")
def swept(held: Held, start: Floats, units: Floats) -> Floats:
    return climb(_Sweeper(held, units), start, units, _SETTLED)
