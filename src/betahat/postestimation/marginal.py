"""Marginal effects: what each variable does to a model's mean, with standard errors by the delta method.

A number's effect is the derivative through every term that holds it. That of a 0/1 variable, a condition or a factor's
level is the change in the mean from the base (Cameron and Trivedi, 2005).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.design.blocks import Block
from betahat.design.rows import MOST_BLOCK_CELLS
from betahat.errors import DataError
from betahat.estimation.capabilities import HasMean
from betahat.estimation.mean import LinearIndex, Mean, Points, Slab, Total
from betahat.inference.bending import Bends, bent, moves_to_ends
from betahat.inference.coefficients import Coefficients
from betahat.inference.distributions import USUAL_LEVEL, Numbers, critical_value
from betahat.inference.estimability import undetermined
from betahat.inference.estimates import delta_method
from betahat.numerics.arrays import Mask
from betahat.postestimation.causes import Cause, causes
from betahat.postestimation.points import Dependents, Surface, plain_columns
from betahat.postestimation.requests import At, keywords_of, surface_at
from betahat.postestimation.variables import chosen_means

# Each effect makes some dozens of calls for each block. With fewer rows, those take longer than the arithmetic.
_BLOCK_ROWS = 2**15
_FAR = 0.6  # a change in an index, over less of which no mean bends much
_MOST_BENDS = 24


class MarginalEffects(NamedTuple):
    causes: list[Cause]
    by_outcome: dict[object, Coefficients]  # keyed as the fit's means are
    left_out: list[str]  # for too many levels
    obstacle: str = ""  # why they have no standard errors, if so

    @classmethod
    def of(
        cls, fit: HasMean, shown: list[Cause], totals: Mapping[object, list[Total]], left_out: Iterable[str] = ()
    ) -> "MarginalEffects":
        """For each mean, `totals` are those of the causes that have no obstacle."""
        is_measured = np.array([not cause.obstacle for cause in shown for _ in cause.levels], dtype=bool)
        by_outcome = {key: _with_errors(fit, own, is_measured) for key, own in totals.items()}
        needs_effects = fit.effects and any(np.any(total.on_effects) for own in totals.values() for total in own)
        return cls(shown, by_outcome, list(left_out), fit.effects_obstacle if needs_effects else "")

    def with_errors(self) -> "MarginalEffects":
        if self.obstacle:
            raise DataError(
                f"These depend on the absorbed effects, and have no standard errors, because {self.obstacle}. "
                "Report the coefficients, or their ratios."
            )
        return self

    @property
    def labels(self) -> list[str]:
        return [label for cause in self.causes for label in cause.labels]

    def stacked(self) -> Coefficients:
        """Those of each outcome in turn, so that one pass over the rows finds what all their tests rest on."""
        first, *others = each = list(self.by_outcome.values())
        if not others:
            return first
        params, bread = np.concatenate([own.params for own in each]), np.vstack([own.bread for own in each])
        return first.derived(params, bread)

    def tidy(self, level: float) -> pd.DataFrame:
        table = self.stacked().tidy(self.labels * len(self.by_outcome), level, deciding=True)
        if len(self.by_outcome) > 1:
            table.index = pd.MultiIndex.from_product(
                [list(self.by_outcome), self.labels], names=["outcome", "variable"]
            )
        return table


EffectMeasure = Callable[[HasMean, At, object], MarginalEffects]  # from where it is taken, and the outcome


def marginal_effects(
    fit: HasMean, at: At = "average", outcome: object = None, most_levels: int | None = None
) -> MarginalEffects:
    """An effect that is undefined or not determined is NaN. A factor or an outcome with over `most_levels` has none."""
    means, surface, every = chosen_means(fit, outcome), surface_or_average(fit, at), causes(fit)
    most = math.inf if most_levels is None else most_levels
    shown = [cause for cause in every if max(len(cause.values), len(means)) <= most]
    totals = effect_totals(fit, [cause for cause in shown if not cause.obstacle], list(means.values()), surface)
    left_out = [cause.name for cause in every if max(len(cause.values), len(means)) > most]
    found = MarginalEffects.of(fit, shown, dict(zip(means, totals, strict=True)), left_out)
    return found if fit.effects else _allowing_for_bends(fit, found, means, surface)


def _allowing_for_bends(
    fit: HasMean, found: MarginalEffects, means: Mapping[object, Mean], surface: Surface | None
) -> MarginalEffects:
    """For the changes between levels that few rows measure. Each takes two more passes."""
    bends: dict[bytes, tuple[float, float]] = {}
    critical = float(critical_value(fit.coefficients.meat.df, USUAL_LEVEL))
    places = [(cause, level) for cause in found.causes for level in range(len(cause.levels))]
    for key, own in found.by_outcome.items():
        for j, (cause, level) in enumerate(places if means[key].skews else ()):
            if not cause.values or len(bends) >= _MOST_BENDS or not (margin := critical * own.std_errors[j]) > 0:
                continue
            moves = moves_to_ends(fit.coefficients, own.bread[j], margin)
            if np.abs(moves).max() > _FAR:
                moved = [means[key].given(fit.coefficients.known + move) for move in moves.T]
                ends = [totals[level].averaged().value for totals in effect_totals(fit, [cause], moved, surface)]
                bends[own.bread[j].tobytes()] = bent(np.array(ends) - own.params[j], margin)
    if not any(error for _, error in bends.values()):
        return found
    meat = replace(fit.coefficients.meat, allowances=Bends(bends))
    return found._replace(by_outcome={key: replace(own, meat=meat) for key, own in found.by_outcome.items()})


@np.errstate(all="ignore")
def effect_totals(
    fit: HasMean, chosen: Sequence[Cause], means: list[Mean], surface: Surface | None
) -> list[list[Total]]:
    """For each mean, the total of each effect: on the surface, or with None over the rows."""
    if surface is None:
        return _over_rows(fit, chosen, means)
    return [[own for cause in chosen for own in _on_surface(surface, cause, mean)] for mean in means]


def surface_or_average(fit: HasMean, at: At) -> Surface | None:
    """None for the average over the rows."""
    word = "means" if at is None else at if isinstance(at, str) else None
    return None if word == "average" else surface_at(fit, {} if word == "means" else keywords_of(at))


def _changes(levels: Iterable[Total]) -> list[Total]:
    base, *others = levels
    return [level.minus(base) for level in others]


def _on_surface(surface: Surface, cause: Cause, mean: Mean) -> list[Total]:
    if cause.values:
        return _changes(mean.at(surface.choosing({cause.node: own}).still()).level.total() for own in cause.values)
    value = surface.means.get(cause.node)
    points, derivatives, _ = surface.along(cause.node, np.array([value if isinstance(value, float) else np.nan]))
    return [mean.at(points).slope(derivatives).total()]


def _over_rows(fit: HasMean, chosen: Sequence[Cause], means: list[Mean]) -> list[list[Total]]:
    """All take one pass together."""
    index, effects = means[0].only_index, fit.effects
    columns = plain_columns(fit) if index else {}
    plain = {cause.node: columns[cause.node] for cause in chosen if not cause.values and cause.node in columns}
    others = [cause for cause in chosen if cause.node not in plain]
    dependents = Dependents.of_each(fit, [cause.node for cause in others])
    moving = [(own, cause.values) for own, cause in zip(dependents, others, strict=True)]

    def of_mean(mean: Mean, block: Block, moves: Mapping[Dependents, Points]) -> Iterator[Total]:
        response = mean.at(Points.of(block, effects)) if plain or moves else None
        for own, values in moving:
            if values:
                settings = own.set_to(values, block, effects)
                yield from _changes(mean.at(points).level.total(block.weights) for points in settings)
            elif response:
                yield response.slope(moves[own]).total(block.weights)
        if plain and response:
            yield response.slope(Points((), block.count, offset=1.0)).total(block.weights)

    def of_block(block: Block) -> list[list[Total]]:
        moves = {own: own.derivatives(block) for own, values in moving if not values}
        return [list(of_mean(mean, block, moves)) for mean in means]

    def merge(first: list[list[Total]], second: list[list[Total]]) -> list[list[Total]]:
        return [list(map(Total.merge, a, b)) for a, b in zip(first, second, strict=True)]

    def in_order(totals: list[Total]) -> list[Total]:
        assert index is not None
        slopes, rest = _through_index(index, list(plain.values()), fit.layout.width - 1, totals[-1]), iter(totals)
        return [next(slopes if cause.node in plain else rest) for cause in chosen for _ in cause.levels]

    if not chosen:
        return [[] for _ in means]
    rows = min(_BLOCK_ROWS, MOST_BLOCK_CELLS // max(fit.layout.width, len(fit.names.labels)))
    found = fit.rows.each_table(lambda matrix: matrix.fold(of_block, merge, rows), merge)
    return list(map(in_order, found)) if plain else found


def _through_index(index: LinearIndex, columns: list[int], width: int, in_index: Total) -> Iterator[Total]:
    """A mean m(x'b) has the slope b_j m′ in such a column. So the one total of m′, `in_index`, serves for them all."""
    units = Slab.of(np.eye(len(columns)), np.array(columns), width)
    b, constant = index.combination(Points((units,), len(columns))), None if in_index.constant is None else 0.0
    gradients = np.outer(b.value, in_index.gradient) + in_index.value * b.jacobian().T
    for own, gradient in zip(b.value.tolist(), gradients, strict=True):
        yield Total(in_index.weight, own * in_index.value, gradient, constant, own * in_index.on_effects)


@np.errstate(all="ignore")
def _with_errors(fit: HasMean, totals: list[Total], is_measured: Mask) -> Coefficients:
    values, gradients = np.full(len(is_measured), np.nan), np.zeros((len(is_measured), len(fit.names.labels)))
    on_effects: dict[int, Numbers] = {}
    for j, total in zip(np.flatnonzero(is_measured).tolist(), totals, strict=True):
        _, values[j], gradients[j], _, on_effects[j] = total.averaged()
    unknown = ~(np.isfinite(values) & np.isfinite(gradients).all(axis=1))
    gradients[unknown] = 0
    if aliases := fit.coefficients.aliases:
        for _, depends in undetermined(aliases, gradients.T, fit.typical):
            unknown |= depends
    values[unknown], gradients[unknown] = np.nan, 0
    found = delta_method(values, gradients, fit.coefficients)
    needed = {j: own for j, own in on_effects.items() if isinstance(own, np.ndarray) and own.any() and not unknown[j]}
    return fit.with_uncertain_effects(found, needed) if needed else found
