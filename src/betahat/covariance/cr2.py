"""Bell and McCaffrey's bias-reduced cluster covariance, with Satterthwaite degrees of freedom.

Joint tests use Pustejovsky and Tipton's approximation by Hotelling's T-squared, which is Satterthwaite's for one row.
"""

from dataclasses import dataclass

import numpy as np

from betahat.covariance.cluster import Cluster, parse_ways, require_clusters
from betahat.covariance.contract import Covariance, Scores, products
from betahat.covariance.hc import FULL_LEVERAGE
from betahat.errors import HypothesisError
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.groups import group_sums

_LARGEST_JOINT = 6_000  # restrictions times columns; a square matrix of this order is formed


@dataclass(frozen=True)
class CR2(Covariance):
    way: Term
    names = ("CR2",)
    streams = False

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        return cls(*parse_ways(name, arguments, vocabulary, node, most=1))

    def __str__(self) -> str:
        return f"CR2({self.way})"

    @property
    def groups(self) -> tuple[Term, ...]:
        return (self.way,)

    def plain(self) -> Covariance:
        return Cluster((self.way,))

    def meat(self, scores: Scores) -> Meat:
        matrix, weights = scores.rows.whole("CR2"), scores.weights
        clusters = matrix.sample.groups(self.way)
        count = require_clusters(len(clusters.levels), self.way)
        basis = matrix.gather(lambda block: weights.basis @ block.matrix)
        # Effects nested in the clusters change nothing; those that reach across them add leverage.
        fitted = np.vstack([basis, scores.effects.across(clusters)]) if scores.effects else basis
        adjusted = _adjust(fitted, basis[weights.wanted], clusters.codes)
        residuals = matrix.gather(lambda block: weights.residuals @ block.matrix)
        sums = group_sums(clusters.codes, count, products(residuals, adjusted.copy()))
        return scores.meat(
            lambda product: product(sums),
            1.0,
            count - 1,
            f"CR2, clustered by {self.way} ({count:,} clusters), with Satterthwaite degrees of freedom",
            shortage=f"there are only {count:,} clusters",
            adjust=_Satterthwaite(fitted, adjusted, clusters.codes, count),
        )


def _adjust(fitted: Floats, basis: Floats, codes: Integers) -> Floats:
    """(I - H)^(-1/2) within each cluster, applied to `basis`. Clusters of one size are done together."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    starts, adjusted = np.cumsum(sizes) - sizes, basis.copy()
    for size in np.unique(sizes) if len(basis) else ():
        members = order[starts[sizes == size][:, None] + np.arange(size)]
        directions, values, _ = np.linalg.svd(fitted.T[members], full_matrices=False)
        # A direction that is fitted exactly has no residual to inflate, and is left out.
        inflation = np.where(values**2 < FULL_LEVERAGE, 1 / np.sqrt(np.maximum(1 - values**2, 1e-300)), 0) - 1
        adjusted.T[members] += directions @ (inflation[..., None] * (directions.transpose(0, 2, 1) @ basis.T[members]))
    return adjusted


@dataclass(frozen=True, eq=False)
class _Satterthwaite:
    fitted: Floats
    adjusted: Floats
    codes: Integers
    count: int

    def __call__(self, contrasts: Floats) -> tuple[float, float]:
        """Under independent errors, cluster scores g and h of contrasts s and t have covariance
        own[s, t, g] (if g = h) - shared[s, :, g] . shared[t, :, h]. The moments below follow from that."""
        q, rows = len(contrasts), contrasts @ self.adjusted
        if q > 1 and q * len(self.fitted) > _LARGEST_JOINT:
            raise HypothesisError(f"{q} restrictions are too many for CR2's degrees of freedom. Test fewer at once.")
        own = np.array([group_sums(self.codes, self.count, row * rows) for row in rows])
        shared = np.array([group_sums(self.codes, self.count, row * self.fitted) for row in rows])
        values, vectors = np.linalg.eigh(own.sum(axis=2) - np.einsum("spg,tpg->st", shared, shared))
        if values[0] < 1e-10:
            return 1.0, self.count - 1
        whiten = (vectors / np.sqrt(values)).T
        own, shared = np.einsum("as,bt,stg->abg", whiten, whiten, own, optimize=True), np.tensordot(whiten, shared, 1)
        within, stacked = np.einsum("spg,tpg->stg", shared, shared), shared.reshape(-1, self.count)
        gram = (stacked @ stacked.T).reshape(q, -1, q, shared.shape[1])
        diagonal = np.trace(own)
        variance = diagonal @ (diagonal - 2 * np.trace(within)) + np.square(gram).sum()
        variance += (own * (own - 2 * within)).sum() + np.einsum("sptr,srtp->", gram, gram)
        eta = float(q * (q + 1) / variance)
        return (eta - q + 1) / eta, eta - q + 1
