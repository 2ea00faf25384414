"""The distribution that a kernel describes: a mixture of normals over σ, exact to the accuracy of the quadrature.

A linear function of the coefficients is its mean plus c'(z − z̄), for its `contrasts` c on the coordinates z.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from betahat.errors import DataError
from betahat.inference.distributions import Numbers
from betahat.inference.linear import Draws
from betahat.models.bayes.given_sigma import GivenSigma, given_sigma
from betahat.models.bayes.kernel import Kernel
from betahat.models.bayes.marginals import Marginals, NormalMixtures, OfSigma
from betahat.models.bayes.quadrature import DEPTH, FARTHEST, SigmaGrid, sigma_grid
from betahat.numerics.arrays import Floats

MOST_DRAWS, FEWEST_DRAWS = 100_000, 1_000  # behind a figure that is simulated
DRAWN_CELLS = 20_000_000  # which, over the numbers that a draw takes, gives their count between those

_FAR_FROM_UNIT = math.log(100)  # a mode so far from σ₀ is worth factoring again for
_MOST_MOVES = 3
_UNFELT = 1e-15  # a node with less weight changes no quantile
# Gauss rules, each with the range of t, or half the drift of z's mean in sds, within which quantiles keep 11 digits.
_FEW_NODES = ((4, 0.08), (8, 0.8))


class Coordinates(NamedTuple):
    """Independent draws."""

    z: Floats  # a row for each coordinate, and a column for each draw
    sigma: Floats


class Simulation(NamedTuple):
    seed: int | None = 0  # fixed, so that a fit always gives one answer
    draws: int | None = None  # None for as many as the cost allows


USUAL = Simulation()


class Distribution(ABC):
    """Of the coefficients and σ."""

    @property
    @abstractmethod
    def given(self) -> GivenSigma: ...

    @abstractmethod
    def coordinates(self, count: int, random: np.random.Generator) -> Coordinates: ...

    @property
    @abstractmethod
    def simulated(self) -> int:
        """The draws that its figures rest on; 0 if they are exact."""

    @property
    @abstractmethod
    def mean_z(self) -> Floats:
        """The mean over σ of z's mean given σ. That exists even where z's own does not."""

    @property
    @abstractmethod
    def root(self) -> Floats:
        """L with LL' = Var z, where a variance that is infinite counts as 0."""

    @abstractmethod
    def sigma_moment(self, order: int) -> float: ...

    @property
    @abstractmethod
    def sigma_sd(self) -> float: ...

    @property
    @abstractmethod
    def of_sigma(self) -> Marginals: ...

    @abstractmethod
    def marginals(self, centre: Floats, contrasts: Floats, noise: Numbers = 0.0) -> Marginals:
        """Of linear functions, each plus a normal error of its own with the variance `noise` × σ²."""

    @property
    @abstractmethod
    def cells(self) -> int:
        """The numbers that `marginals` holds for each function."""

    @property
    def df(self) -> float:
        return self.given.kernel.df

    @cached_property
    def means(self) -> Floats:
        return self.given.centre + self.given.loadings @ self.mean_z

    def tails(self, contrasts: Floats, noise: Numbers = 0.0) -> Floats:
        """For each function, the order below which it has moments. One that grows with σ has only σ's."""
        grows = contrasts[:, : self.given.kernel.scale_free].any(axis=1) | (np.asarray(noise) > 0)
        return np.where(grows, self.df, np.inf)

    def sds(self, contrasts: Floats, noise: Numbers = 0.0) -> Floats:
        """NaN where there is none."""
        spread = contrasts @ self.root
        variances = np.einsum("ij,ij->i", spread, spread) + noise * np.nan_to_num(self.sigma_moment(2))
        return np.where(self.tails(contrasts, noise) > 2, np.sqrt(variances), np.nan)

    def parameters(self, drawn: Coordinates) -> Floats:
        """A row for each coefficient, and last σ."""
        values = np.empty((len(self.given.centre) + 1, len(drawn.sigma)))
        np.matmul(self.given.loadings, drawn.z, out=values[:-1])
        values[:-1] += self.given.centre[:, None]
        values[-1] = drawn.sigma
        return values

    def usual_count(self, cost: int = 1) -> int:
        return min(MOST_DRAWS, max(FEWEST_DRAWS, DRAWN_CELLS // max(cost, len(self.given.centre), 1)))

    @cached_property
    def usual(self) -> Coordinates:
        """The draws behind its simulated figures."""
        return self.coordinates(self.simulated or self.usual_count(), np.random.default_rng(USUAL.seed))

    def draws(self, cost: int = 1, simulation: Simulation = USUAL) -> Draws:
        """Fewer than usual, for a function that takes so many numbers for each."""
        count = simulation.draws or self.usual_count(cost)
        if simulation != USUAL:
            random = np.random.default_rng(simulation.seed)
            return self.as_draws(self.coordinates(count, random), random)
        return self.as_draws(Coordinates(self.usual.z[:, :count], self.usual.sigma[:count]), np.random.default_rng(1))

    def as_draws(self, drawn: Coordinates, random: np.random.Generator) -> Draws:
        if not (variance := self.given.kernel.level_variance):
            return Draws(self.parameters(drawn))
        return Draws(self.parameters(drawn), random.normal(0, drawn.sigma * math.sqrt(variance)))

    def with_sigma(self, z: Floats, random: np.random.Generator) -> Coordinates:
        """Given b, σ² is (A(b) + df s²)/χ². So although z comes from a node, σ is not confined to the nodes."""
        given, kernel = self.given, self.given.kernel
        squares = given.scaled_squares(z) + kernel.sigma.df * (kernel.sigma.s / given.unit) ** 2
        with np.errstate(divide="ignore", over="ignore"):
            return Coordinates(z, given.unit * np.sqrt(squares / random.chisquare(kernel.count, z.shape[1])))


@dataclass(frozen=True, eq=False)
class Exact(Distribution):
    _given: GivenSigma
    grid: SigmaGrid
    lowest: float  # t below which there is no mass, whatever the coefficients are confined to

    simulated = 0

    @property
    def given(self) -> GivenSigma:
        return self._given

    @property
    def log_integral(self) -> float:
        """Of the kernel, over the free coefficients and ln σ."""
        return self.given.log_constant + self.grid.log_integral()

    @cached_property
    def _at_nodes(self) -> tuple[Floats, Floats]:
        return self.given.moments(self.grid.nodes)

    @cached_property
    def mean_z(self) -> Floats:
        return self.grid.weights @ self._at_nodes[0]

    @cached_property
    def root(self) -> Floats:
        """Var z = E Var(z | σ) + Var E(z | σ)."""
        (means, sds), weights, scale_free = self._at_nodes, self.grid.weights, self.given.kernel.scale_free
        within = np.empty(means.shape[1])
        within[:scale_free], within[scale_free:] = (
            np.nan_to_num(self.grid.moment(2)),
            weights @ sds[:, scale_free:] ** 2,
        )
        between = (means - self.mean_z).T * np.sqrt(weights)
        return np.hstack([np.diag(np.sqrt(within)), between[:, between.any(axis=0)]])

    def sigma_moment(self, order: int) -> float:
        return self.given.unit**order * self.grid.moment(order)

    @property
    def sigma_sd(self) -> float:
        return self.given.unit * self.grid.sd

    @property
    def of_sigma(self) -> OfSigma:
        return OfSigma(self.grid, self.given.unit)

    @cached_property
    def _mixture(self) -> tuple[Floats, Floats, Floats, Floats]:
        """For quantiles: the weights, σ, and z's means and sds. A narrow posterior of σ needs only a few nodes."""
        (means, sds), grid = self._at_nodes, self.grid
        nodes, weights = grid.nodes[grid.weights > _UNFELT], grid.weights[grid.weights > _UNFELT]
        drift = np.sqrt((((means - self.mean_z) / sds) ** 2).sum(axis=1).max(initial=0))
        width = max(np.ptp(nodes), drift / 2)
        if count := next((count for count, widest in _FEW_NODES if width < widest), 0):
            nodes, weights = grid.gauss_rule(count)
        means, sds = self.given.moments(nodes)
        return weights, self.given.unit * np.exp(nodes), means - self.mean_z, sds

    @property
    def cells(self) -> int:
        return len(self._mixture[0])

    def marginals(self, centre: Floats, contrasts: Floats, noise: Numbers = 0.0) -> NormalMixtures:
        weights, sigmas, means, sds = self._mixture
        spreads = np.sqrt(sds**2 @ (contrasts**2).T + sigmas[:, None] ** 2 * noise)
        return NormalMixtures(centre, weights, means @ contrasts.T, spreads)

    def coordinates(self, count: int, random: np.random.Generator) -> Coordinates:
        (means, sds), weights = self._at_nodes, self.grid.weights
        nodes = random.permutation(np.repeat(np.arange(len(weights)), random.multinomial(count, weights)))
        z = self.given.normals(count, random)
        for row, mean, sd in zip(z, means.T, sds.T, strict=True):
            row *= sd.take(nodes)
            row += mean.take(nodes)
        return self.with_sigma(z, random)


def _left_tail(count: float) -> float:
    """A distance δ below the least possible mode at which the density has fallen by DEPTH.

    It falls by at least count (e^2δ − 1 − 2δ)/2, which exceeds count e^2δ/4 once δ is 1.
    """
    return max(1.0, math.log(4 * DEPTH / count) / 2)


def exact(kernel: Kernel) -> Exact:
    """No mode lies below σ² = (rest + df s²)/count, and the search starts from there."""
    count, squares = kernel.count, sum(own.rest for own in kernel.scaled) + kernel.sigma.squares
    unit = least = math.sqrt(squares / count)
    for _ in range(_MOST_MOVES):
        lowest = math.log(least / unit) - _left_tail(count)
        with np.errstate(all="ignore"):
            try:
                given = given_sigma(kernel, unit)
            except np.linalg.LinAlgError:
                break
        if not math.isfinite(given.log_constant):
            break
        grid = sigma_grid(given.log_density, lowest, FARTHEST, count, kernel.df)
        if abs(grid.mode) < _FAR_FROM_UNIT:
            return Exact(given, grid, lowest)
        unit *= math.exp(grid.mode)
    raise DataError(
        "The prior and the data are too many powers of ten apart to compute with. Check that the prior is in the units "
        "of the data."
    )
