"""A section through the fitted surface: its height and uncertainty along one variable, the others held fixed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from betahat.design.rows import MOST_BLOCK_CELLS
from betahat.drawing.options import name_of
from betahat.errors import DataError, SpecError, listing, suggest
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import Mean, Points
from betahat.inference.distributions import Numbers
from betahat.inference.estimability import undetermined
from betahat.inference.guarded_intervals import guarded_ends
from betahat.language.nodes import Node, is_call
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Mask
from betahat.postestimation.jets import jet_at
from betahat.postestimation.points import Surface
from betahat.postestimation.prediction import needs_guarding
from betahat.postestimation.variables import (
    Setting,
    are_values,
    as_node,
    as_value,
    atoms,
    check_levels_of,
    label_of,
    uncoded,
    variables,
    whole_column_calls,
)

Values = Floats | Sequence[object]  # of the moving variable: numbers, or the levels of a factor

_KNOTS = 5_000


def variable_named(fit: HasMean, name: str | None) -> Node:
    """A term of one variable, such as log(x) or C(g), stands for that variable."""
    if not (known := list(variables(fit))):
        raise DataError("This model has no variable on its right side to draw a curve along. Add a regressor.")
    if name is None:
        return known[0]
    inner = atoms(fit.vocabulary.variable(as_node(fit, name_of(name))).node, fit.context)
    for atom in known:
        if inner == [atom] or (is_call(atom, "number") and inner == [atom.operands[0]]):
            return atom
    labels = list(map(label_of, known))
    raise SpecError(
        f"{name} is not one variable on the right side.{suggest(name, labels) or f' They are {listing(labels)}.'}"
    )


def setting_of(fit: HasMean, at: Mapping[str, float | str] | None) -> Setting:
    at = {} if at is None else at
    if not are_values(at):
        raise SpecError('at gives one value for each of some variables, as in at={"age": 40, "region": "west"}.')
    return {variable_named(fit, name_of(name)): as_value(value) for name, value in at.items()}


class Bands(NamedTuple):
    centre: Floats
    ends: dict[str, Floats]  # the lower and the upper, of those of "confidence" and "prediction" that there are


@dataclass(frozen=True, eq=False)
class Section:
    fit: HasMean
    moving: Node
    chosen: Setting

    def __post_init__(self) -> None:
        if self.moving in self.chosen:
            raise SpecError(f"The curve runs along {label_of(self.moving)}, so at= cannot fix it. Leave it out of at=.")
        for atom, value in self.chosen.items():
            if isinstance(value, str) and atom in self._numeric:
                raise SpecError(f"{label_of(atom)} is a number, but at= gives it the text {value!r}. Give a number.")
        check_levels_of(self.fit, self.chosen)

    @cached_property
    def factor(self) -> Variable | None:
        """The factor that the moving variable is, if it is one."""
        uses, levels = variables(self.fit)[self.moving], self.fit.layout.levels
        return next((variable for variable in uses if uncoded(variable) == self.moving and variable in levels), None)

    @cached_property
    def _numeric(self) -> set[Node]:
        values = self.fit.rows.first_values()
        return {atom for atom in variables(self.fit) if not values.is_factor(atom)}

    @property
    def is_numeric(self) -> bool:
        return self.moving in self._numeric

    @cached_property
    def _surface(self) -> Surface:
        return Surface.of(self.fit)

    def _at(self, value: float | str | Floats) -> Surface:
        return self._surface.choosing({**self.chosen, self.moving: value})

    @cached_property
    def is_direct(self) -> bool:
        """Whether a point needs only arithmetic. If the variable is mixed up with labels, each takes a pass."""
        design, surface = self.fit.rows.design, self._at(0.0)
        return all(
            variable not in design.layout.levels
            and self._numeric.issuperset(atoms(variable.node, design.context))
            and surface.is_direct(variable.node)
            for variable in variables(self.fit)[self.moving]
        )

    @np.errstate(all="ignore")
    def points(self, values: Values) -> Points:
        """NaN where the model is undefined."""
        if self.is_direct:
            columns, offset = self._at(np.asarray(values, dtype=np.float64)).columns_and_offset()
        else:
            each = [self._at(as_value(value)).columns_and_offset() for value in values]
            columns, offset = map(np.hstack, zip(*each, strict=True))
        return Points.whole(np.where(np.isfinite(columns).all(axis=0) & np.isfinite(offset), columns, np.nan), offset)

    def heights(self, mean: Mean, values: Floats) -> Floats:
        """Exact at up to some thousands of distinct values. Beyond, it is interpolated between that many."""
        knots = np.unique(values)
        if len(knots) > _KNOTS:
            ranks = np.linspace(0, len(knots) - 1, _KNOTS // 2).astype(np.intp)
            spaced = np.searchsorted(knots, np.linspace(knots[0], knots[-1], _KNOTS // 2, endpoint=False))
            tails = np.arange(-_KNOTS // 10, _KNOTS // 10) % len(knots)  # where rows are sparse, and log(x) is steep
            knots = knots[np.unique(np.concatenate([ranks, spaced, tails]))]
        parts = np.array_split(knots, 1 + len(knots) * self.fit.rows.design.layout.width // MOST_BLOCK_CELLS)
        heights = np.concatenate([mean.at(self.points(part)).level.value for part in parts])
        return np.asarray(np.interp(values, knots, heights))

    @cached_property
    def _effects_variance(self) -> Numbers | None:
        return self.fit.effects_variance(None)

    @property
    def is_relative(self) -> bool:
        """Where the covariance says nothing of the fixed effects, the band is for the change from the means."""
        return self._effects_variance is None

    @property
    def is_weight_known(self) -> bool:
        """Whether the weight of a new row follows from the moving variable."""
        weights = self.fit.precisions
        return weights is None or (
            self.is_direct
            and atoms(weights.node, self.fit.context) == [self.moving]
            and not whole_column_calls(self.fit, weights.node)
        )

    def _weights(self, values: Values) -> Numbers:
        fit, weights = self.fit, self.fit.precisions
        if weights is None or not (fit.errors and fit.errors.follow_weights):
            return 1.0
        if not self.is_weight_known:
            return fit.rows.total_weight() / fit.nobs
        own = jet_at(weights.node, fit.context, {self.moving: np.asarray(values)}, None).value
        return np.where(own > 0, own, np.nan)

    @np.errstate(all="ignore")
    def bands(self, mean: Mean, values: Values, level: float) -> Bands:
        fit, height = self.fit, mean.unbounded(self.points(values))
        if not (usable := np.isfinite(height.value)).any():
            raise DataError("The model is undefined all along this curve. Choose other values with at=.")
        jacobian = height.jacobian()
        # Fixed effects take up a dropped column's level, but not its movement.
        changes = jacobian - mean.unbounded(self._surface.still()).jacobian() if fit.effects else jacobian
        usable[usable] = self._determined(changes[:, usable])
        heights = np.where(usable, height.value, np.nan)
        centre = mean.bounded(heights)[0]
        # A change from the means is free of the effects only on a scale where they add, as for logs and log-odds.
        adds = np.allclose(np.broadcast_to(height.in_effects(), usable.shape)[usable], 1)
        if fit.coefficients.meat.undefined or (self.is_relative and not adds):
            return Bands(centre, {})
        gradients = np.nan_to_num(changes if self.is_relative else jacobian)
        variances = {"confidence": height.in_effects() ** 2 * (self._effects_variance or 0.0)}
        if fit.errors and not self.is_relative:
            variances["prediction"] = variances["confidence"] + fit.errors.variance(self._weights(values))
        spread = partial(fit.coefficients.spread, heights, gradients)
        ends = {kind: np.array(spread(own, level)[1:]) for kind, own in variances.items()}
        if needs_guarding(fit):
            ends["confidence"] = guarded_ends(fit.coefficients, heights, gradients, ends["confidence"], level)
        return Bands(centre, {kind: np.array([mean.bounded(end)[0] for end in own]) for kind, own in ends.items()})

    def _determined(self, gradients: Floats) -> Mask:
        """The points that need no infinite coefficient. One that needs a collinear one is refused."""
        determined, aliases = np.ones(gradients.shape[1], dtype=bool), self.fit.coefficients.aliases
        for alias, depends in undetermined(aliases, gradients, self.fit.typical, are_levels=True) if aliases else ():
            determined &= ~depends
            if not alias.is_infinite or not determined.any():
                raise DataError(
                    f"The data do not determine the curve in {label_of(self.moving)}, because the fit dropped "
                    f"{alias.name} {alias.cause}. Take that term out of the model."
                )
        return determined
