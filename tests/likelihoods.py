"""Each likelihood as a textbook writes it, and data for them all."""

import numpy as np
import pandas as pd
from scipy import special, stats

import betahat as bh
from examples import choices, differenced

LEFT, RIGHT = -0.5, 2.5
TOBIT = f"tobit({LEFT}, {RIGHT})"
OUTCOME_OF = {
    **dict.fromkeys(("logit", "probit"), "b"),
    **dict.fromkeys(("poisson", "negbin"), "c"),
    **dict.fromkeys(("ologit", "oprobit", "mlogit"), "o"),
    TOBIT: "t",
}
CATEGORICAL = ("ologit", "oprobit", "mlogit")


def outcomes(seed=0, n=300):
    """Beside `choices`, c is an overdispersed count, and t is censored at both ends."""
    d, rng = choices(seed, n), np.random.default_rng(seed + 1)
    index = d.x - d.w / 2 + (d.g == "b") + 0.3 * d.d
    counts = rng.poisson(np.exp(index / 2) * rng.gamma(2, 0.5, n))
    return d.assign(c=counts, t=(index + 1.5 * rng.normal(size=n)).clip(LEFT, RIGHT))


def selected(seed=0, n=600, rho=0.5):
    """y is seen where s is 1. z bears on that alone."""
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({name: rng.normal(size=n) for name in ("x", "z", "u", "v")})
    d["s"] = 1 * (0.3 + 0.5 * d.x + d.z + rho * d.u + np.sqrt(1 - rho**2) * d.v > 0)
    d["g"], d["id"], d["wt"] = rng.choice(list("abc"), n), np.arange(n) % 40, rng.uniform(0.5, 3, n)
    return d.assign(y=(1 + d.x + 2 * d.u).where(d.s == 1))


def probabilities(method, X, params, offset=0.0):
    """A column for each value of the outcome."""
    if method == "mlogit":
        return special.softmax(X @ np.vstack([np.zeros(X.shape[1]), params.reshape(-1, X.shape[1])]).T, axis=1)
    index, cdf = X @ params[: X.shape[1]] + offset, special.expit if "logit" in method else special.ndtr
    cuts = params[X.shape[1] :] if method in CATEGORICAL else [0.0]
    return np.diff([np.zeros(len(X)), *(cdf(cut - index) for cut in cuts), np.ones(len(X))], axis=0).T


def logliks(method, y, X, params, offset=0.0):
    y, X, params = (np.asarray(own, dtype=float) for own in (y, X, params))
    index = X @ params[: X.shape[1]] + offset
    if method == "poisson":
        return stats.poisson.logpmf(y, np.exp(index))
    if method == "negbin":
        return stats.nbinom.logpmf(y, 1 / params[-1], 1 / (1 + params[-1] * np.exp(index)))
    if method == TOBIT:
        ends = stats.norm.logcdf(LEFT, index, params[-1]), stats.norm.logsf(RIGHT, index, params[-1])
        return np.select([y <= LEFT, y >= RIGHT], ends, stats.norm.logpdf(y, index, params[-1]))
    return np.log(probabilities(method, X, params, offset)[np.arange(len(y)), y.astype(int)])


def selection_logliks(y, X, W, params):
    """Heckman's. y is NaN where it is not selected."""
    index, choice, (sigma, rho) = X @ params[: X.shape[1]], W @ params[X.shape[1] : -2], params[-2:]
    r = (y - index) / sigma
    seen = stats.norm.logpdf(r) - np.log(sigma) + special.log_ndtr((choice + rho * r) / np.sqrt(1 - rho**2))
    return np.where(np.isnan(y), special.log_ndtr(-choice), seen)


def means(method, X, params):
    """Of the outcome, or of its being 1."""
    X, params = np.asarray(X, dtype=float), np.asarray(params, dtype=float)
    index = X @ params[: X.shape[1]]
    if method in ("poisson", "negbin"):
        return np.exp(index)
    if method != TOBIT:
        return probabilities(method, X, params)[:, 1]
    low, high = ((limit - index) / params[-1] for limit in (LEFT, RIGHT))
    inside = index * (special.ndtr(high) - special.ndtr(low)) + params[-1] * (
        stats.norm.pdf(low) - stats.norm.pdf(high)
    )
    return LEFT * special.ndtr(low) + inside + RIGHT * special.ndtr(-high)


def sandwich_parts(by_row, params, weights=1.0):
    """The scores, and the inverse information."""

    def scores(point):
        return differenced(lambda own: weights * by_row(own), point, 1e-5)

    return scores(params), np.linalg.inv(-differenced(lambda own: scores(own).sum(axis=0), params, 1e-4))


def fit_of(method, right, data, **options):
    return bh.fit(f"{OUTCOME_OF[method]} ~ {right}", data, method=method, **options)
