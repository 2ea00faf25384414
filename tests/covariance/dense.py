"""Leverage-adjusted cluster covariances as the papers write them, on dense matrices with every dummy spelt out."""

import numpy as np
import pandas as pd


class Dense:
    def __init__(self, data, regressors, effects, by, power, weights=None):
        root = np.ones(len(data)) if weights is None else np.sqrt(data[weights].to_numpy())
        dummies = [pd.get_dummies(data[name]).to_numpy(float) for name in effects] or [np.ones((len(data), 1))]
        X, y = np.hstack([data[regressors].to_numpy(float), *dummies]) * root[:, None], data.y.to_numpy() * root
        inverse = np.linalg.pinv(X, 1e-11)
        maker, self.weights = np.eye(len(X)) - X @ inverse, inverse[: len(regressors)]
        self.params, loadings = self.weights @ y, []
        for rows in data.reset_index().groupby(by).indices.values():
            values, vectors = np.linalg.eigh(maker[np.ix_(rows, rows)])
            inflated = vectors * np.where(values > 1e-9, np.maximum(values, 1e-9) ** -power, 0) @ vectors.T
            loadings.append(self.weights[:, rows] @ inflated @ maker[rows])
        self.loadings = np.array(loadings)  # clusters by coefficients by rows: each score as weights on the errors
        self.scores = self.loadings @ y

    def vcov(self, kernel=None):
        return self.scores.T @ (self.scores if kernel is None else kernel @ self.scores)

    def moments(self, chosen, kernel=None):
        """E[V] over the true variance, and the Wishart degrees of freedom, when the errors are independent."""
        kernel, p = np.eye(len(self.scores)) if kernel is None else kernel, self.loadings[:, chosen]
        mean = np.einsum("gh,gsn,htn->st", kernel, p, p)
        p = np.linalg.inv(np.linalg.cholesky(mean)) @ p
        inner = np.einsum("fg,gsn,htn->stfh", kernel, p, p, optimize=True)
        variance = np.einsum("stgh,sthg->", inner, inner) + np.einsum("ssgh,tthg->", inner, inner)
        truth = self.weights[chosen] @ self.weights[chosen].T
        return np.linalg.solve(truth, mean), len(chosen) * (len(chosen) + 1) / variance
