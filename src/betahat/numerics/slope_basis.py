"""The variables of absorbed slopes, made orthogonal within each level.

A level's dummy and its product with a year near 2000 are nearly the same column. So within each level, by Gram and
Schmidt's method under the weights, the variable v_s of slope s becomes

    b_s = (v_s − origin_s − Σ_{r<s} c_sr b_r) / scale_s,    with b_0 = 1,

whose mean square is 1. Where v_s adds nothing to those before it, as in a level with one value, b_s is 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betahat.numerics.arrays import EPSILON, Floats, Integers, Mask
from betahat.numerics.effect_rows import EffectRows

_DISTINCT = 32  # times its rounding; a variable that varies less in a level does not vary there
_SAME = 1e3  # times that rounding; a new row that is so near such a level's rows is as one of them
_EXACT_BELOW = 2.0**53  # whole numbers that are smaller have not been rounded


class _Slope(NamedTuple):
    """Each has an entry for each level."""

    origin: Floats  # the value in one of its rows, which whole numbers lose no digit by subtracting
    earlier: Floats  # c, with a row for each r
    scale: Floats  # infinite where the level has no such slope
    noise: Floats  # the rounding in what is divided by that


@dataclass(frozen=True, eq=False)
class SlopeBasis:
    """With no variables, it is that of a plain set of dummies."""

    rows: EffectRows  # of the sample
    variables: Sequence[Floats] = ()  # v
    _slopes: tuple[_Slope, ...] = ()

    @classmethod
    def of(cls, codes: Integers, levels: int, variables: Sequence[Floats], weights: Floats | None) -> "SlopeBasis":
        if not variables:
            return cls(EffectRows(codes, levels))
        codes = codes.astype(np.intp, copy=False)
        totals = np.bincount(codes, weights, levels)

        def means(values: Floats) -> Floats:
            return np.asarray(np.bincount(codes, values if weights is None else values * weights, levels) / totals)

        basis, slopes = list[Floats](), list[_Slope]()
        for values in variables:
            origin, earlier = np.empty(levels), np.zeros((1 + len(basis), levels))
            origin[codes] = values
            left = values - origin.take(codes)
            for _ in range(2):  # the second round mends the rounding of the first
                earlier[0] += (change := means(left))
                left -= change.take(codes)
                for total, other in zip(earlier[1:], basis, strict=True):
                    total += (change := means(left * other))
                    left -= change.take(codes) * other
            scale = np.sqrt(means(left * left))
            noise = EPSILON * (scale + np.abs(earlier).sum(axis=0) + (0 if _are_exact(values) else np.abs(origin)))
            for loading, before in zip(earlier[1:], slopes, strict=True):
                noise += np.abs(loading) * before.noise / before.scale
            scale[scale <= _DISTINCT * noise] = np.inf
            basis.append(left / scale.take(codes))
            slopes.append(_Slope(origin, earlier, scale, noise))
        return cls(EffectRows(codes, levels, tuple(basis)), variables, tuple(slopes))

    @property
    def is_present(self) -> Mask:
        """For each column of D, whether it has any entry but 0."""
        return np.concatenate([np.ones(self.rows.levels, bool), *(np.isfinite(own.scale) for own in self._slopes)])

    @property
    def lacking(self) -> list[int]:
        """For each slope, the number of levels that have none."""
        return [int(np.count_nonzero(np.isinf(own.scale))) for own in self._slopes]

    @property
    def rank(self) -> int:
        return self.rows.columns - sum(self.lacking)

    @property
    def rounding(self) -> Floats:
        """A bound on each column's relative error."""
        return np.concatenate([np.zeros(self.rows.levels), *(own.noise / own.scale for own in self._slopes)])

    @property
    def usual_rounding(self) -> float:
        """That of the median level, in the slope that has the most."""
        return max((float(np.median(own.noise / own.scale)) for own in self._slopes), default=0.0)

    def placed(self, codes: Integers, variables: Sequence[Floats]) -> EffectRows:
        """Other rows. One that needs a slope which its level lacks has 1 in that column, and so is not estimable."""
        basis = list[Floats]()
        for values, (origin, earlier, scale, noise) in zip(variables, self._slopes, strict=True):
            before = np.array([np.ones(len(codes)), *basis])
            left = values - origin[codes] - (earlier[:, codes] * before).sum(axis=0)
            is_other = np.abs(left) > _SAME * noise[codes] * np.abs(before).sum(axis=0)
            basis.append(np.where(np.isinf(scale[codes]), is_other, left / scale[codes]))
        return EffectRows(codes, self.rows.levels, tuple(basis))

    def as_written(self, effects: Floats) -> Floats:
        """From effects on b, those on 1 and v: a row for each. A slope that its level lacks is NaN."""
        found = effects.reshape(-1, self.rows.levels).copy()
        for s, (origin, earlier, scale, _) in reversed(list(enumerate(self._slopes, 1))):
            found[s] /= scale
            found[:s] -= earlier * found[s]
            found[0] -= origin * found[s]
        return np.where(self.is_present.reshape(found.shape), found, np.nan)


def _are_exact(values: Floats) -> bool:
    return bool(max(values.max(), -values.min()) < _EXACT_BELOW and np.array_equal(values, np.rint(values)))
