"""The normal distribution within a box, by minimax tilting (Botev, 2017), for several problems at once.

For x ~ N(0, I) and a lower triangle L with a unit diagonal, the box is lower < Lx < upper. Each x_k in turn is proposed
from N(μ_k, 1) within the bounds that the earlier ones leave it. A proposal has the log-weight

    ψ(x, μ) = Σ μ_k²/2 − x_k μ_k + ln P(x_k is within its bounds),

and the mean weight is the box's probability. ψ is concave in x, and its saddle point gives the μ with the least bound
on the weights. Accepting a proposal with the probability weight/bound then gives an exact draw, however rare the box.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.numerics.arrays import Floats
from betahat.numerics.normal import normal_tail

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_AT_SADDLE = 1e-7  # of the tilts, for the gradient
_ROUNDING = 1e-12  # of ψ: a step may lose so much
_EXPONENTIAL = 30.0  # so far out a normal tail is about exponential, and the formula for its variance cancels


class Box(NamedTuple):
    """The first axis runs over the problems."""

    mixing: Floats  # L − I
    lower: Floats
    upper: Floats

    def only(self, chosen: object) -> "Box":
        return Box(*(own[chosen] for own in self))  # type: ignore[call-overload]


class _Slice(NamedTuple):
    """An interval of the standard normal, mirrored if need be to lie mostly below 0, where Φ has its digits."""

    sign: Floats
    low: Floats
    high: Floats
    log_below: Floats  # ln Φ(high)
    share: Floats  # of Φ(high) that the interval holds

    @classmethod
    def of(cls, lower: Floats, upper: Floats) -> "_Slice":
        sign = np.where(lower > -upper, -1.0, 1.0)
        low, high = np.where(sign > 0, lower, -upper), np.where(sign > 0, upper, -lower)
        log_below = special.log_ndtr(high)
        return cls(sign, low, high, log_below, -np.expm1(special.log_ndtr(low) - log_below))

    @property
    def log_mass(self) -> Floats:
        return np.asarray(self.log_below + np.log(self.share))

    def quantile(self, uniform: Floats) -> Floats:
        x = special.ndtri_exp(self.log_below + np.log1p(-uniform * self.share))
        return np.asarray(self.sign * np.clip(x, self.low, self.high))

    def moments(self) -> tuple[Floats, Floats]:
        """The mean (φ(a) − φ(b))/P, and the variance 1 + (aφ(a) − bφ(b))/P − mean², which only guides the steps."""
        low = np.where(np.isfinite(self.low), self.low, self.high)
        at_low, at_high = normal_tail(low).mills * (1 / self.share - 1), normal_tail(self.high).mills / self.share
        mean, uniform = at_low - at_high, (self.high - self.low) ** 2 / 12
        variance = np.where(self.high < -_EXPONENTIAL, self.high**-2, 1 + low * at_low - self.high * at_high - mean**2)
        return self.sign * mean, np.where(variance > 0, np.minimum(variance, uniform), uniform)


class _Path(NamedTuple):
    """At the x whose every entry is its proposal's mean. Over the tilts, ψ there is highest at the saddle point."""

    value: Floats
    gradient: Floats  # in x
    variances: Floats


def _path(box: Box, tilts: Floats) -> _Path:
    x, variances, value = np.zeros(tilts.shape), np.zeros(tilts.shape), np.zeros(len(tilts))
    for k, tilt in enumerate(tilts.T):
        shift = np.vecdot(box.mixing[:, k, :k], x[:, :k]) + tilt
        interval = _Slice.of(box.lower[:, k] - shift, box.upper[:, k] - shift)
        mean, variances[:, k] = interval.moments()
        x[:, k] = tilt + mean
        value += interval.log_mass - tilt * (tilt / 2 + mean)
    return _Path(value, np.einsum("jkl,jk->jl", box.mixing, x - tilts) - tilts, variances)


def _newton_step(box: Box, path: _Path) -> Floats:
    """With M = L − I and the variances v, dx = (I + (1 − v)M)⁻¹ v dμ, and the gradient moves by M'dx − L'dμ."""
    identity, transposed = np.eye(box.mixing.shape[1]), box.mixing.transpose(0, 2, 1)
    variances = np.nan_to_num(path.variances[:, :, None])
    response = np.linalg.solve(identity + (1 - variances) * box.mixing, variances * identity)
    return np.asarray(
        np.linalg.solve(identity + transposed - transposed @ response, path.gradient[:, :, None])[:, :, 0]
    )


@np.errstate(all="ignore")
def untilted_value(box: Box) -> Floats:
    """A cheap figure that the bound is never below."""
    return _path(box, np.zeros(box.lower.shape)).value


@np.errstate(all="ignore")
def saddle(box: Box) -> tuple[Floats, Floats]:
    """The tilts, and the log of the bound on the weights."""
    tilts = np.zeros(box.lower.shape)
    path, active = _path(box, tilts), np.arange(len(tilts))
    for _ in range(_MOST_STEPS):
        active = active[(np.abs(path.gradient[active]) > _AT_SADDLE * (1 + np.abs(tilts[active]))).any(axis=1)]
        if not len(active):
            break
        steps, trying = _newton_step(box.only(active), _Path(*(own[active] for own in path))), active
        for _ in range(_MOST_HALVINGS):
            tried = _path(box.only(trying), tilts[trying] + steps)
            rises = tried.value >= path.value[trying] - _ROUNDING * (1 + np.abs(tried.value))
            tilts[trying[rises]] += steps[rises]
            for own, new in zip(path, tried, strict=True):
                own[trying[rises]] = new[rises]
            trying, steps = trying[~rises], steps[~rises] / 2
            if not len(trying):
                break
        active = np.setdiff1d(active, trying)
    return tilts, path.value


def proposals(box: Box, tilts: Floats, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """For one problem: x, with a column for each proposal, and their log-weights."""
    x, log_weights = random.random((len(tilts), count)), np.zeros(count)
    for k, tilt in enumerate(tilts.tolist()):
        shift = box.mixing[k, :k] @ x[:k] + tilt if k else np.array([tilt])
        interval = _Slice.of(box.lower[k] - shift, box.upper[k] - shift)
        x[k] = tilt + interval.quantile(x[k])
        log_weights += interval.log_mass + tilt * (tilt / 2 - x[k])
    return x, log_weights
