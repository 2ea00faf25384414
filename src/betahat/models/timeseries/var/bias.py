"""The bias of least squares against persistence, with unit roots or without.

B̂ − B = (X'X)⁻¹ Σ_t x_t u_t' has a mean because u_t moves the later rows of X. With normal errors Stein's (1981) lemma,
E[g(u) u'] = E[∂g/∂u'] Σ, gives that mean exactly. For G = X(X'X)⁻¹, with rows g_t, and the hat matrix H = GX',

    −bias = (X'X)⁻¹ Σ_h Z_h Σ_t H[t + h, t]  +  Σ_t g_t Σ_h g_{t−h}' Z_h,

where Z_h = Cov(x_{t+h}, u_t) holds the responses to Σ of h − 1, ..., h − p steps. Gaps are closed up.
"""

from collections.abc import Callable

import numpy as np
from scipy.fft import next_fast_len

from betahat.models.timeseries.var import dynamics
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse

_ROUNDS = 2


def bias_of(fit: SolvedVAR) -> Floats:
    """That of `fit.matrix`, for a VAR with no restrictions. It is steep near a unit root, so each round takes the
    responses of the estimates that the last one corrected."""
    given_responses, sigma = _bias_formula(fit), fit.impact @ fit.impact.T
    bias = np.zeros(fit.matrix.shape)
    for _ in range(_ROUNDS):
        lags = _not_explosive(fit.lags - bias[fit.history.exogenous :])
        bias[fit.kept[: -fit.count]] = given_responses(dynamics.long_responses(lags, sigma, fit.nobs - 1))
    return bias


def _bias_formula(fit: SolvedVAR) -> Callable[[Floats], Floats]:
    count, order, nobs, kept = fit.count, fit.order, fit.nobs, fit.kept[: -fit.count]
    block = fit.reduction.rows.whole("the bias").block(np.argsort(fit.moments))
    inverted, roots = inverse(fit.factor[:-count, :-count]), np.sqrt(block.row_weights())
    basis, of_lags = inverted.T @ block.matrix[kept], inverted[-count * order :]
    # A row's error is its whitened one over its root weight, and a later row takes the effect times its own.
    later, earlier = basis * roots, basis / roots
    length = next_fast_len(2 * nobs + order, real=True)  # so that no sum over time wraps around
    spectra = np.fft.rfft(later, length)

    diagonals = np.fft.irfft(np.vecdot(np.fft.rfft(earlier, length).T, spectra.T), length)
    diagonals[nobs:] = 0
    by_lag = np.array([diagonals[lag : lag + nobs] for lag in range(1, order + 1)])
    parts, sums = (of_lags @ earlier).reshape(count, order, nobs), np.zeros((count, length))
    for lag in range(1, order + 1):
        sums[:, lag : lag + nobs] += parts[:, lag - 1]
    of_sums = np.fft.rfft(sums)

    def given_responses(responses: Floats) -> Floats:
        first = of_lags.T @ (by_lag @ responses.swapaxes(0, 1)).reshape(-1, count)
        spectrum = (np.fft.rfft(responses.T, length) * of_sums).sum(axis=1)
        return np.asarray(-inverted @ (first + later @ np.fft.irfft(spectrum, length)[:, :nobs].T))

    return given_responses


def _not_explosive(lags: Floats) -> Floats:
    """With the roots shrunk onto the unit circle if need be, since the responses span the whole sample."""
    count = lags.shape[1]
    shrinkage = max(1.0, abs(dynamics.inverse_roots(lags)[0])) ** -np.arange(1.0, len(lags) // count + 1)
    return np.asarray(lags * np.tile(shrinkage, count)[:, None])
