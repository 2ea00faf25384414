"""The posterior by dense textbook algebra and Gauss-Legendre quadrature. It shares nothing with the source."""

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import betahat as bh

HOUSES = "price ~ lotsize + bedrooms + bathrooms + stories"
KOOP = (
    "Intercept ~ normal(0, 10000), lotsize ~ normal(10, 5), bedrooms ~ normal(5000, 2500), "
    "bathrooms ~ normal(10000, 5000), stories ~ normal(10000, 5000), sigma ~ inv_chi(5000, 5)"
)
PRIOR = "Intercept ~ normal(1, 2), x ~ normal(0.5, 0.4), w ~ normal(0, 0.7), sigma ~ inv_chi(1.5, 6)"
MEANS, SDS, SIGMA = [1, 0.5, 0], [2, 0.4, 0.7], (1.5, 6)
METHODS = ("bayes", "bayes(conjugate)")


def sample(n=25, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "p": rng.uniform(1, 5, n), "wt": rng.uniform(0.5, 3, n)})
    d["w"], d["g"] = 0.6 * d.x + rng.normal(size=n), np.array(list("abc"))[np.arange(n) % 3]
    return d.assign(y=2 + 0.8 * d.x - 0.3 * d.w + rng.normal(size=n))


def bayes(spec="y ~ x + w", data=None, prior=PRIOR, method="bayes", **options):
    return bh.fit(spec, sample() if data is None else data, method=method, prior=prior, **options)


class Dense:
    """An sd of inf is flat. Under `conjugate`, a prior variance is sd² σ² / E σ²."""

    def __init__(self, X, y, means, sds, sigma=(1, 0), *, conjugate=False, weights=None, reach=(-6, 14)):
        root = np.sqrt(np.ones(len(y)) if weights is None else np.asarray(weights))
        X, y = np.asarray(X, float) * root[:, None], np.asarray(y, float) * root
        means, sds, (s, df) = np.asarray(means, float), np.asarray(sds, float), sigma
        points, masses = np.polynomial.legendre.leggauss(12)
        edges = np.linspace(*reach, 401) + np.log(y.std() or 1)
        half = (edges[1] - edges[0]) / 2
        self.sigmas = np.exp((edges[:-1, None] + half * (1 + points)).ravel())
        variance, proper = self.sigmas[:, None] ** 2, np.isfinite(sds)
        self.prior_variances = sds**2 * (variance * (df - 2) / (df * s**2) if conjugate else np.ones_like(variance))
        precision = X.T @ X / variance[:, :, None] + np.eye(len(sds)) / self.prior_variances[:, None]
        self.covariances = np.linalg.inv(precision)
        self.centres = np.linalg.solve(precision, (X.T @ y / variance + means / self.prior_variances)[..., None])[
            ..., 0
        ]
        self.prior = np.log(np.tile(masses * half, 400))
        if df:
            squares = df * s**2 / variance[:, 0]
            self.prior += stats.chi2.logpdf(squares, df) + np.log(2 * squares)
        self.prior_means = means
        # Chib's identity at the conditional mean: p(y | σ) = p(y | b, σ) p(b | σ) / p(b | y, σ).
        logs = stats.norm.logpdf(y, self.centres @ X.T, self.sigmas[:, None]).sum(axis=1) + np.log(root).sum()
        logs += stats.norm.logpdf(self.centres[:, proper], means[proper], self.prior_variances[:, proper] ** 0.5).sum(1)
        logs += self.prior + (len(sds) * np.log(2 * np.pi) - np.linalg.slogdet(precision)[1]) / 2
        self.evidence = special.logsumexp(logs)
        self.weights = np.exp(logs - self.evidence)
        self.mean = self.weights @ self.centres
        spread = self.centres - self.mean
        self.vcov = np.tensordot(self.weights, self.covariances, 1) + spread.T * self.weights @ spread

    @classmethod
    def of(cls, d, method="bayes", **options):
        """Of y ~ x + w under PRIOR."""
        X = np.column_stack([np.ones(len(d)), d.x, d.w])
        return cls(X, d.y, MEANS, SDS, SIGMA, conjugate="conjugate" in method, **options)

    def along(self, row, noise=0.0):
        return self.centres @ row, np.sqrt(self.covariances @ row @ row + noise * self.sigmas**2)

    def cdf(self, row, value, noise=0.0):
        return self.weights @ stats.norm.cdf(value, *self.along(np.asarray(row, float), noise))

    def quantile(self, row, share, noise=0.0):
        return optimize.brentq(lambda value: self.cdf(row, value, noise) - share, -1e7, 1e7, xtol=1e-13)

    def savage_dickey(self, R, r):
        R, r = np.atleast_2d(np.asarray(R, float)), np.asarray(r, float)

        def density(weights, centres, covariances):
            gaps, spread = (r - centres @ R.T)[..., None], R @ covariances @ R.T
            squares = (gaps * np.linalg.solve(spread, gaps)).sum(axis=(1, 2))
            return weights @ (np.exp(-squares / 2) / np.sqrt(np.linalg.det(spread)))

        variances = np.nan_to_num(self.prior_variances, posinf=0)[:, None] * np.eye(R.shape[1])
        before = density(np.exp(self.prior), np.broadcast_to(self.prior_means, self.centres.shape), variances)
        return density(self.weights, self.centres, self.covariances) / before

    def draws(self, count, seed=0):
        rng = np.random.default_rng(seed)
        nodes = rng.choice(len(self.weights), count, p=self.weights / self.weights.sum())
        used, places = np.unique(nodes, return_inverse=True)
        errors = np.linalg.cholesky(self.covariances[used])[places] @ rng.normal(size=(count, len(self.mean), 1))
        return np.column_stack([self.centres[nodes] + errors[..., 0], self.sigmas[nodes]])
