"""The cointegrating relations β of Δy_t = α β' y_{t−1} + Σ_j Γ_j Δy_{t−j} + ..., from the factor of the VAR in levels.

With p lagged differences this is a VAR of order p + 1, and each of its columns is a combination of that VAR's.
Johansen's (1995) β is scaled so that its first r rows are the identity. Given β, the rest is least squares.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, subspace_angles

from betahat.inference.distributions import chi2_critical
from betahat.language.nodes import Chain, Node, Number
from betahat.language.vocabulary import Variable
from betahat.models.timeseries.cointegration.reduced_rank import ReducedRank, from_factor, reduced_rank, triangles
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.terms import lagged
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms, triangle


def in_differences(count: int, order: int) -> Floats:
    """[lagged differences, y_{t−1}, Δy_t] as weights on [the lags of each series, y_t]."""
    series, lags = np.eye(count), np.eye(order)
    on_lags = [np.kron(series, lags[:, :-1] - lags[:, 1:]), np.kron(series, lags[:, :1]), -np.kron(series, lags[:, :1])]
    return np.vstack([np.hstack(on_lags), np.eye(count, count * (order + 1), count * order)])


def reduced_rank_of(levels: SolvedVAR) -> ReducedRank:
    width = levels.count * (levels.order + 1)
    factor = triangle(levels.factor[-width:, -width:] @ in_differences(levels.count, levels.order))
    return from_factor(factor, levels.nobs, levels.count, levels.count)


def normalised(solved: ReducedRank, rank: int) -> Floats:
    """β, with the identity for its first rows."""
    vectors = solved.vectors[..., :rank]
    scaled = np.linalg.solve(vectors[..., :rank, :].mT, vectors.mT).mT
    scaled[..., :rank, :] = np.eye(rank)
    return np.asarray(scaled, dtype=np.float64)


def selection_of(weights: Floats, vectors: Floats) -> Floats:
    """[β'y_{t−1}, lagged differences, Δy_t], from the `weights` that `in_differences` gives."""
    count = vectors.shape[-2]
    rest = np.hstack([weights[:, : -2 * count], weights[:, -count:]])
    relations = weights[:, -2 * count : -count] @ vectors
    return np.concatenate([relations, np.broadcast_to(rest, (*vectors.shape[:-2], *rest.shape))], axis=-1)


@dataclass(frozen=True, eq=False)
class Relations:
    levels: SolvedVAR
    vectors: Floats  # β

    @property
    def rank(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def names(self) -> list[str]:
        taken, stem = self.levels.history.plan.layout.names(range(self.levels.history.exogenous)), "ec"
        while any(f"{stem}{j + 1}" in taken for j in range(self.rank)):
            stem += "_"
        return [f"{stem}{j + 1}" for j in range(self.rank)]

    @cached_property
    def _weights(self) -> Floats:
        return in_differences(self.levels.count, self.levels.order)

    @cached_property
    def selection(self) -> Floats:
        return selection_of(self._weights, self.vectors)

    def variables(self) -> list[Variable]:
        """β'y_{t−1} as expressions, so that new rows can be predicted."""
        series, found = self.levels.formula.series, []
        for j, name in enumerate(self.names):
            pairs = zip(self.vectors[self.rank :, j].tolist(), series[self.rank :], strict=True)
            parts = [Chain((Number(weight), own.node), ("*",)) for weight, own in pairs]
            node: Node = Chain((series[j].node, *parts), ("+",) * len(parts)) if parts else series[j].node
            found.append(Variable(lagged(Variable(node, name), 1).node, name))
        return found

    def reselect(self, factors: Floats) -> Floats:
        """The selection that each simulated sample would estimate."""
        count, nobs = self.levels.count, self.levels.nobs
        solved = reduced_rank(triangles(factors @ self._weights), nobs, count, count)
        return selection_of(self._weights, normalised(solved, self.rank))

    # The free rows of β have the covariance (α'Σ⁻¹α)⁻¹ ⊗ (L'L)⁻¹, for their lagged levels L net of the formula's terms
    # and the lagged differences (Johansen, 1995, section 13.3). Any leading axis counts draws.

    @property
    def net_factor(self) -> Floats:
        """Of the lags and the series, net of the formula's terms."""
        return self.levels.factor[-len(self._weights) :, -len(self._weights) :]

    @cached_property
    def _to_free(self) -> Floats:
        """[lagged differences, the lagged levels whose rows are free], as weights on the lags."""
        count = self.levels.count
        return np.delete(self._weights[:-count, :-count], np.arange(self.rank) - count, axis=1)

    def _across(self, impact: Floats, dynamic: Floats) -> Floats:
        """A root of (α'Σ⁻¹α)⁻¹."""
        standard = np.linalg.solve(impact, dynamic[..., : self.rank, :].swapaxes(-1, -2))
        return np.asarray(np.linalg.inv(triangles(standard)), dtype=np.float64)

    def std_errors(self, net_factor: Floats, impact: Floats, dynamic: Floats) -> Floats:
        first = len(self._to_free.T) - (self.levels.count - self.rank)
        factor = triangles(net_factor[..., : len(self._to_free)] @ self._to_free)[..., first:, first:]
        within, across = (
            np.linalg.norm(own, axis=-1) for own in (np.linalg.inv(factor), self._across(impact, dynamic))
        )
        return np.asarray(within[..., None] * across[..., None, :])

    def errors_at(self, fit: SolvedVAR, regressors: Floats) -> Floats:
        """α δβ'L for each row of the VAR's regressors, as loadings on independent errors."""
        levels, count = self.levels, fit.count
        columns = block_diag(np.eye(len(levels.factor) - len(self._weights)), self._to_free)
        basis = columns @ inverse(triangle(levels.factor[:-count, :-count] @ columns))
        net = regressors[:, levels.kept[:-count]] @ basis[:, len(basis.T) - (count - self.rank) :]
        moves = fit.dynamic[: self.rank].T @ self._across(fit.impact, fit.dynamic)
        return np.asarray((moves[:, :, None] * net[:, None, None]).reshape(len(net), count, -1))

    def doubtful_scales(self) -> list[str]:
        """The series that β is scaled by, though the likelihood ratio cannot reject that no relation has them."""
        levels, count, rank = self.levels, self.levels.count, self.rank
        if rank == count:
            return []
        factor = triangle(self.net_factor @ self._weights)
        lagged_levels, changes = np.hsplit(factor[-2 * count :, -2 * count :] / norms(factor)[-2 * count :], 2)

        def deviance(columns: Floats) -> float:
            """n Σ ln(1 − λ) over the r largest squared canonical correlations λ."""
            return 2 * levels.nobs * float(np.log(np.sin(subspace_angles(columns, changes)[-rank:])).sum())

        ratios = (deviance(np.delete(lagged_levels, j, axis=1)) - deviance(lagged_levels) for j in range(rank))
        return [name for name, ratio in zip(levels.labels, ratios, strict=False) if ratio < chi2_critical(rank)]
