"""The contract of a mean: the expected outcome at any values of the design columns, with its exact Jacobian."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from betahat.design.blocks import Block
from betahat.design.effects import Effects
from betahat.inference.distributions import Numbers
from betahat.numerics.arrays import Floats, Integers, Positions
from betahat.numerics.effect_rows import EffectRows

_CANCELLED = 1e-12  # of the terms of a derivative that is 0, as that of an elasticity in the effects may be


class Slab(NamedTuple):
    """Some of the design columns."""

    values: Floats  # a row for each, and a column for each point; or just one, where all points have the same values
    rows: Integers  # for each design column, its row in `values`, or -1 if it has none

    @classmethod
    def of(cls, values: Floats, columns: Integers, width: int) -> "Slab":
        rows = np.full(width, -1)
        rows[columns] = np.arange(len(columns))
        return cls(values, rows)


class Points(NamedTuple):
    """Values of the design columns, or their derivatives in some variable.

    They are the sum of the slabs, so that a column which is 0, or the same at all points, costs next to nothing.
    """

    slabs: tuple[Slab, ...]
    size: int  # how many points
    offset: Numbers = 0.0
    groups: Sequence[EffectRows] | None = None  # their levels in each set of absorbed effects; None for the average

    @classmethod
    def whole(cls, matrix: Floats, offset: Numbers = 0.0, groups: Sequence[EffectRows] | None = None) -> "Points":
        """From a matrix like a row block's. The outcome's row is not read."""
        return cls((Slab(matrix[:-1], np.arange(len(matrix) - 1)),), matrix.shape[1], offset, groups)

    @classmethod
    def of(cls, block: Block, effects: Effects | None) -> "Points":
        """The rows of the sample itself."""
        groups = [rows.at(block.positions) for rows in effects.dummies.sets] if effects else None
        return cls.whole(block.matrix, 0.0 if block.offset is None else block.offset, groups)


class Membership(NamedTuple):
    """The levels of absorbed effects that some points have, where what is estimated from them depends on those."""

    groups: Sequence[EffectRows] | None  # as for `Points`
    shares: Sequence[Floats]  # of the sample, that each level of each set has

    def sums(self, values: Floats) -> Floats:
        """By level, with one set after another."""
        if self.groups is None:
            return np.concatenate(self.shares) * float(values.sum())
        return np.concatenate([rows.sums(values[None])[0] for rows in self.groups])


class Partial(NamedTuple):
    """A part of a Jacobian: for the parameters at `places`, it is columns[rows] × factor. Either may be constant."""

    places: Positions
    columns: Floats
    rows: Positions
    factor: Numbers | None = None  # None for 1
    membership: Membership | None = None  # if the factor is also the derivative in the points' absorbed effects

    def scaled(self, factor: Numbers) -> "Partial":
        return self._replace(factor=factor if self.factor is None else self.factor * factor)


class Total(NamedTuple):
    """A weighted sum over points of a function of the parameters."""

    weight: float
    value: float
    gradient: Floats
    constant: float | None  # the value when the parameters are 0, if it is linear in them
    on_effects: Numbers = 0.0  # its derivative in each level's absorbed effect

    def merge(self, other: "Total") -> "Total":
        constant = None if self.constant is None or other.constant is None else self.constant + other.constant
        sums = self.weight + other.weight, self.value + other.value, self.gradient + other.gradient
        return Total(*sums, constant, self.on_effects + other.on_effects)

    def minus(self, other: "Total") -> "Total":
        """Over the same points."""
        value, gradient = self.value - other.value, self.gradient - other.gradient
        return Total(self.weight, value, gradient, None, self.on_effects - other.on_effects)

    def averaged(self) -> "Total":
        constant = None if self.constant is None else self.constant / self.weight
        value, gradient = self.value / self.weight, self.gradient / self.weight
        return Total(1.0, value, gradient, constant, self.on_effects / self.weight)


class Linearized(NamedTuple):
    """A function of the parameters at some points. Its Jacobian is kept in parts, since a sum needs no matrix."""

    value: Floats
    parameters: int
    partials: Callable[[], Iterable[Partial]]
    constant: Numbers | None = None  # as for a `Total`

    def jacobian(self) -> Floats:
        """One row for each parameter, one column for each point."""
        shape = (self.parameters, len(self.value))
        terms = [
            (places, columns[rows] if factor is None else columns[rows] * factor)
            for places, columns, rows, factor, _ in self.partials()
        ]
        if len(terms) == 1 and terms[0][1].shape == shape:
            return terms[0][1]  # as for a linear model
        jacobian = np.zeros(shape)
        for places, values in terms:
            jacobian[places] += values
        return jacobian

    def total(self, weights: Floats | None = None) -> Total:
        size, gradient = len(self.value), np.zeros(self.parameters)

        def weighted(values: Numbers) -> Floats:
            return _spread(values if weights is None else weights * values, size)

        for places, columns, rows, given, _ in (partials := list(self.partials())):
            factor = weighted(1.0 if given is None else given)
            sums = columns[:, 0] * factor.sum() if columns.shape[1] == 1 else np.dot(columns, factor)
            gradient[places] += sums[rows]
        weight = float(size if weights is None else weights.sum())
        constant = None if self.constant is None else float(weighted(self.constant).sum())
        membership = next((own.membership for own in partials if own.membership), None)
        on_effects = membership.sums(weighted(_in_effects(partials))) if membership else 0.0
        return Total(weight, float(weighted(self.value).sum()), gradient, constant, on_effects)

    def in_effects(self) -> Numbers:
        """Its derivative in a point's absorbed effect. That is 1 unless its parts say otherwise."""
        partials = list(self.partials())
        return _in_effects(partials) if any(own.membership for own in partials) else 1.0


def _in_effects(partials: Sequence[Partial]) -> Floats:
    factors = [1.0 if own.factor is None else own.factor for own in partials if own.membership]
    total = np.asarray(sum(factors))
    return np.where(np.abs(total) > _CANCELLED * sum(map(np.abs, factors)), total, 0.0)


def _spread(values: Numbers, size: int) -> Floats:
    """One for each point."""
    return values if isinstance(values, np.ndarray) and values.size == size else np.full(size, values)


class Response(NamedTuple):
    """A mean at some points."""

    level: Linearized
    slope: Callable[[Points], Linearized]  # from the derivatives of the columns in a variable, that of the mean


class Mean(ABC):
    """It travels to the rows, so it holds none."""

    is_linear: ClassVar[bool] = False  # in the coefficients, which are then effects themselves
    skews: ClassVar[bool] = False  # it bends in them so much that intervals of its slopes must allow for it

    @property
    @abstractmethod
    def label(self) -> str:
        """What it is the mean of."""

    @property
    def only_index(self) -> "LinearIndex | None":
        """If the columns reach it through just one."""
        return None

    @abstractmethod
    def at(self, points: Points) -> Response: ...

    def given(self, params: Floats) -> "Mean":
        """The same mean with other parameters. One that `skews` must have it."""
        raise NotImplementedError

    def unbounded(self, points: Points) -> Linearized:
        """The mean on a scale that has no ends, where an interval can be symmetric. For a probability, the log-odds."""
        return self.at(points).level

    def bounded(self, values: Floats) -> tuple[Floats, Numbers]:
        """From that scale back to the mean's own, with the derivative of the change."""
        return values, 1.0

    def observed(self, y: Floats) -> Floats:
        """What it is the mean of, from the outcome as row blocks hold it."""
        return y


class Errors(ABC):
    """For an outcome that is its mean plus an error: what intervals for a new outcome, and for exp(y), need."""

    follow_weights: ClassVar[bool] = True  # whether a row's error has the variance σ²/w

    @property
    @abstractmethod
    def sigma(self) -> float:
        """The standard deviation of the error of a row of weight 1."""

    def variance(self, weights: Numbers = 1.0) -> Numbers:
        """Of the errors of new rows with these weights."""
        return self.sigma**2 / weights

    @abstractmethod
    def smearing(self, scale: float) -> float:
        """The mean of exp(scale × error)."""


@dataclass(frozen=True, eq=False)
class LinearIndex(Mean):
    """x'b + offset."""

    name: str
    params: Floats  # with 0 for any that was dropped
    columns: Integers  # in a row block, of its coefficients
    first: int = field(default=0, kw_only=True)  # the place of those among the parameters

    is_linear = True

    @property
    def label(self) -> str:
        return self.name

    @property
    def only_index(self) -> "LinearIndex":
        return self

    def at(self, points: Points) -> Response:
        return Response(self.combination(points), self.combination)

    def combination(self, points: Points) -> Linearized:
        value, partials = points.offset, []
        for slab in points.slabs:
            (held,) = (slab.rows[self.columns] >= 0).nonzero()
            places, rows, weights = self.first + held, slab.rows[self.columns[held]], np.zeros(len(slab.values))
            weights[rows] = self.params[places]
            value = value + np.dot(weights, slab.values)
            partials.append(Partial(places, slab.values, rows))
        return Linearized(_spread(value, points.size), len(self.params), lambda: partials, points.offset)
