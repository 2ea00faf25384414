"""The distribution of a cluster covariance V = Σ K_gh s_g s_h' when the errors are in fact independent and alike.

The score of contrast s in cluster g is a_sg' e_g, so with e = (I − H)u the scores have covariances

    P[s, g, t, h] = a_sg' (I − H)_gh a_th.

V is matched to a Wishart distribution by its mean and its total variance (Pustejovsky and Tipton, 2018, "Small-sample
methods for cluster-robust variance estimation and hypothesis testing in fixed effects models"). For one contrast,
that is Satterthwaite's (1946) approximation.
"""

from typing import NamedTuple

import numpy as np

from betahat.covariance.adjusted import AdjustedScores
from betahat.numerics import loadings
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.hat_blocks import inflation

_NO_VARIANCE = 1e-10  # of an orthonormal contrast, whose true variance is 1
_LOADINGS = 4  # the most that the loadings may take, in squares of the largest order
_MOST_WITH_KERNEL = 400  # periods that are paired, since a kernel makes the cost their cube


class Wishart(NamedTuple):
    bias: float  # the harmonic mean of the eigenvalues of E[V], which is 1 for an unbiased covariance
    df: float
    thinnest: float  # a lower bound on the degrees of freedom of any one direction


class Hotelling(NamedTuple):
    """`factor` times the Wald F has an F distribution with the denominator `df`."""

    factor: float
    df: float


def hotelling(df: float, restrictions: int) -> Hotelling:
    """For q restrictions and a Wishart on η = `df`, (η − q + 1)/η × F is F(q, η − q + 1) (Hotelling, 1931)."""
    return Hotelling((df - restrictions + 1) / df, df - restrictions + 1)


def wishart(scores: AdjustedScores, contrasts: Floats, order: int) -> Wishart | None:
    """η = q(q + 1) / Σ_st Var(V_st), for q orthonormal contrasts that are then rescaled until E[V] is the identity.

    None if V has no variance in some direction among them. No matrix is formed that is much larger than a square of
    this `order`. Where that rules out an exact result, covariances between clusters are kept only for the heaviest,
    those of light ones being of second order.
    """
    q, count, roots = len(contrasts), len(scores.clusters), _roots(scores, contrasts)
    is_heavy = _heaviest(roots, order // q if scores.grouping.clock is None else min(order // q, _MOST_WITH_KERNEL))
    heavy = scores.only(is_heavy)
    kernel = scores.grouping.kernel(heavy.clusters)
    values, vectors = np.linalg.eigh(_mean(_counted(scores, roots, 1 / 2), heavy, contrasts, kernel))
    if values[0] < _NO_VARIANCE:
        return None
    whiten = vectors / np.sqrt(values)
    whitened, roots = whiten.T @ contrasts, [root @ whiten for root in roots]
    within, columns, copies = np.concatenate([_variance(root) for root in roots]), scores.columns, scores.copies
    # Where the loadings are narrower than the clusters are many, all pairs are summed through them, exactly.
    if kernel is None and columns < min(count, order // q) and q * count * columns < _LOADINGS * order**2:
        variance = within @ copies + _between_all(scores, whitened)
    else:
        variance = within @ (copies - is_heavy) + _among(heavy, whitened, kernel)
        if copies.max() > 1:
            variance += _between_copies(heavy, whitened) @ (heavy.copies * (heavy.copies - 1))
    thinnest = _thinnest(_counted(scores, roots, 1 / 4))
    return Wishart(float(1 / np.mean(1 / values)), max(1.0, q * (q + 1) / float(variance)), thinnest)


def _counted(scores: AdjustedScores, roots: list[Floats], power: float) -> list[Floats]:
    """Times a power of each cluster's copies, so that a sum of products of 1/power of them counts every copy."""
    return [root * stack.copies[:, None, None] ** power for root, stack in zip(roots, scores.spectra, strict=True)]


def _mean(roots: list[Floats], heavy: AdjustedScores, contrasts: Floats, kernel: Floats | None) -> Floats:
    """E[V] = Σ K_gh P[:, g, :, h], with only the `heavy` clusters for g ≠ h."""
    mean = sum(flat.T @ flat for flat in (root.reshape(-1, len(contrasts)) for root in roots))
    if kernel is not None:
        mean = mean - np.einsum("gh,stgh->st", kernel - np.eye(len(kernel)), _through_hat(heavy, contrasts))
    return np.asarray(mean)


def _roots(scores: AdjustedScores, contrasts: Floats) -> list[Floats]:
    """For each stack, R_g with R_g'R_g = P[:, g, :, g]."""
    pairs = zip(scores.spectra, scores.directions(contrasts), strict=True)
    return [inflation(stack.leverages, -0.5)[..., None] * directions for stack, directions in pairs]


def _heaviest(roots: list[Floats], count: int) -> Mask:
    """The clusters whose scores have the most variance, tr(R_g'R_g)."""
    weights = np.concatenate([np.einsum("grs,grs->g", root, root) for root in roots])
    count = min(max(count, 1), len(weights))
    is_heavy = np.zeros(len(weights), dtype=bool)
    is_heavy[np.argpartition(-weights, count - 1)[:count]] = True
    return is_heavy


def _variance(roots: Floats) -> Floats:
    """For each cluster, the total variance of the entries of ss' when s has covariance D = R'R: tr(D)² + tr(D²)."""
    smaller = roots @ roots.mT if roots.shape[1] < roots.shape[2] else roots.mT @ roots
    return np.asarray(np.trace(smaller, axis1=1, axis2=2) ** 2 + np.square(smaller).sum(axis=(1, 2)))


def _thinnest(roots: list[Floats]) -> float:
    """A unit direction c has 1/Σ(c'D_g c)² degrees of freedom, and that sum is at most c'(Σ D_g²)c."""
    cubes = (root @ root.mT @ root if root.shape[1] < root.shape[2] else root @ (root.mT @ root) for root in roots)
    squares = sum(np.tensordot(root, cube, ([0, 1], [0, 1])) for root, cube in zip(roots, cubes, strict=True))
    return float(1 / np.linalg.eigvalsh(squares)[-1])


def _through_hat(scores: AdjustedScores, contrasts: Floats) -> Floats:
    """a_sg' H_gh a_th, indexed s, t, g, h. Between different clusters, that is −P."""
    series = scores.loadings(contrasts)
    return np.array([[loadings.between_clusters(s, t) for t in series] for s in series])


def _among(scores: AdjustedScores, contrasts: Floats, kernel: Floats | None) -> float:
    """The total variance of these clusters' part of V: Σ_st tr(K P_ss K P_tt) + tr(K P_st K P_st)."""
    covariances, each = -_through_hat(scores, contrasts), np.arange(len(scores.clusters))
    within = np.concatenate([root.mT @ root for root in _roots(scores, contrasts)])
    covariances[:, :, each, each] = within.transpose(1, 2, 0)
    weighted = covariances if kernel is None else kernel @ covariances
    total = np.trace(weighted)
    return float(np.einsum("gh,hg->", total, total) + np.einsum("stgh,sthg->", weighted, weighted))


def _between_all(scores: AdjustedScores, contrasts: Floats) -> float:
    """What pairs of different clusters add to the total variance: the traces over every pair, less those of g = h."""
    total, series = 0.0, scores.loadings(contrasts)
    for s, first in enumerate(series):
        for t, second in enumerate(series[: s + 1]):
            forth = loadings.between_columns(first, second)
            back = forth if s == t else loadings.between_columns(second, first)
            both = forth + back
            total += float((both * both.T).sum()) / (2 if s == t else 1)
    return max(total - float(_between_copies(scores, contrasts) @ scores.copies), 0.0)


def _between_copies(scores: AdjustedScores, contrasts: Floats) -> Floats:
    """What each cluster would add as a pair with a copy of itself."""
    pairs = zip(scores.spectra, scores.directions(contrasts), strict=True)
    return np.concatenate([_variance(np.sqrt(np.maximum(own.leverages, 0))[..., None] * x) for own, x in pairs])
