"""What follows from the lag coefficients of y_t = A_1 y_{t−1} + ... + A_p y_{t−p} + u_t (Lütkepohl, 2005, chapter 2).

`lags` holds them as a fit lists them: a column for each equation, and a row for each lag of the first series, then for
each of the second. Any leading axes count draws, which are all worked out at once.
"""

import numpy as np

from betahat.numerics.arrays import Complexes, Floats, Mask

_HALVINGS = 5  # of the share of a step that is too large to take in full
_SQUARINGS = 16  # the 65,536th power tells a modulus from 1 to about four decimals


def oldest_first(lags: Floats) -> Floats:
    """[A_p ... A_1], which multiplies the last p periods in the order of time."""
    *draws, rows, count = lags.shape
    by_lag = lags.reshape(*draws, count, rows // count, count)[..., ::-1, :]
    return np.ascontiguousarray(by_lag.swapaxes(-1, -3)).reshape(*draws, count, rows)


def companion(lags: Floats) -> Floats:
    """The matrix that moves the last p periods on by one."""
    *draws, rows, count = lags.shape
    matrix = np.zeros((*draws, rows, rows))
    matrix[..., :-count, count:] = np.eye(rows - count)
    matrix[..., -count:, :] = oldest_first(lags)
    return matrix


def inverse_roots(lags: Floats) -> Complexes:
    """The companion's eigenvalues, largest first. The process is stable if all lie inside the unit circle."""
    values = np.linalg.eigvals(companion(lags)).astype(np.complex128)
    return values[np.lexsort((-values.imag, -np.abs(values)))]


@np.errstate(all="ignore")
def die_out(lags: Floats, radius: float = 1.0) -> Mask:
    """Whether every inverse root is within `radius`, by a high power of the companion. Eigenvalues take far longer."""
    power = companion(lags) / radius
    for _ in range(_SQUARINGS):
        power = power @ power
    return np.asarray(np.abs(np.einsum("...ii->...i", power)).sum(axis=-1) < 1)


def share_within(before: Floats, after: Floats, radius: float) -> Floats:
    """For each draw, as much of the step from some lags to others as leaves their roots within `radius`."""
    shares = np.ones((len(after), 1, 1))
    if len(wild := np.flatnonzero(~die_out(after, radius))):
        start, change, share = before[wild], after[wild] - before[wild], np.zeros((len(wild), 1, 1))
        for step in 0.5 ** np.arange(1, _HALVINGS + 1):
            share[die_out(start + (share + step) * change, radius)] += step
        shares[wild] = share
    return shares


@np.errstate(all="ignore")
def driven(lags: Floats, inputs: Floats, past: Floats | float = 0.0) -> Floats:
    """y_t = Σ_j A_j y_{t−j} + inputs_t, by period, series and case. `past` holds the p periods before, in order."""
    *draws, steps, count, cases = inputs.shape
    weights, rows = oldest_first(lags), lags.shape[-2]
    path = np.empty((*draws, rows + steps * count, cases))
    path[..., :rows, :], path[..., rows:, :] = past, inputs.reshape(*draws, steps * count, cases)
    for start in range(0, steps * count, count):
        path[..., start + rows : start + rows + count, :] += weights @ path[..., start : start + rows, :]
    return path[..., rows:, :].reshape(inputs.shape)


def responses(lags: Floats, impact: Floats, steps: int) -> Floats:
    """Θ_0 = `impact` and Θ_h = Σ_j A_j Θ_{h−j}, by step from 0, responding series and impulse."""
    inputs = np.zeros((*impact.shape[:-2], steps + 1, *impact.shape[-2:]))
    inputs[..., 0, :, :] = impact
    return driven(lags, inputs)


def long_responses(lags: Floats, impact: Floats, steps: int) -> Floats:
    """As `responses`, for one draw and many steps, whose number doubles with each square of the companion."""
    count, power = len(impact), companion(lags)
    rows = np.eye(len(power))[-count:]  # the last of each power of the companion
    while len(rows) <= steps * count:
        rows, power = np.vstack([rows, rows[: (steps + 1) * count - len(rows)] @ power]), power @ power
    return (rows[:, -count:] @ impact).reshape(steps + 1, count, -1)


def variance_shares(orthogonal: Floats) -> Floats:
    """Σ_{i<h} Θ_i[j, m]² over its sum across the impulses m: their shares in the h-step error of series j."""
    parts = np.cumsum(np.square(orthogonal), axis=0)
    return np.asarray(parts / parts.sum(axis=-1, keepdims=True))


def cholesky_of(root: Floats) -> Floats:
    """The lower triangular P with a positive diagonal and PP' = U'U, from any upper triangular U."""
    return np.asarray((root * np.sign(np.diagonal(root, axis1=-2, axis2=-1))[..., None]).swapaxes(-1, -2))
