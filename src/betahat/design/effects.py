"""Absorbs fixed effects: finds each level's effect on every column, which row blocks then subtract."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any

import numpy as np

from betahat.data.labels import Labels
from betahat.design.rows import Block, Matrix
from betahat.errors import DataError
from betahat.language.terms import Term
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import group_sums, is_nested
from betahat.numerics.threads import add_each, each
from betahat.numerics.triangular import dots

if TYPE_CHECKING:
    from betahat.numerics.absorb import Dummies
    from betahat.numerics.effect_hat import EffectHat

_MOST_ROUNDS, _SETTLED = 8, 1e-9


@dataclass(frozen=True, eq=False)
class Effects:
    """The sets are held largest first."""

    terms: tuple[Term, ...]
    groups: tuple[Labels, ...]
    dummies: "Dummies"
    fitted: tuple[Floats, ...]  # for each set, levels by columns
    slack: Floats
    explained: Floats  # each column's sum of squares that the effects account for
    _subsets: dict[tuple[int, ...], "Dummies"] = field(default_factory=dict, init=False)
    _hats: dict[tuple[int, ...], "EffectHat"] = field(default_factory=dict, init=False)

    @property
    def hat(self) -> "EffectHat":
        return self.hat_of(tuple(range(len(self.groups))))

    def hat_of(self, sets: tuple[int, ...]) -> "EffectHat":
        """The hat matrix of some of the sets. Too many levels for it are refused here, before it takes any memory."""
        from betahat.numerics.effect_hat import EffectHat

        if sets not in self._hats:
            self._hats[sets] = EffectHat(self._dummies(sets))
        return self._hats[sets]

    def nested_in(self, *clusters: Labels) -> tuple[int, ...]:
        return tuple(
            j
            for j, group in enumerate(self.groups)
            if any(
                group is outer
                or (len(group.levels) >= len(outer.levels) and is_nested(group.codes, len(group.levels), outer.codes))
                for outer in clusters
            )
        )

    def rank(self, sets: tuple[int, ...]) -> int:
        return len(self.groups[sets[0]].levels) if len(sets) == 1 else self._dummies(sets).rank

    def _dummies(self, sets: tuple[int, ...]) -> "Dummies":
        if len(sets) == len(self.groups):
            return self.dummies
        if sets not in self._subsets:
            self._subsets[sets] = _dummies([self.groups[j] for j in sets], self.dummies.weights)
        return self._subsets[sets]


def _dummies(groups: list[Labels], weights: Floats | None) -> "Dummies":
    from betahat.numerics.absorb import Dummies  # SciPy's sparse matrices are slow to import

    return Dummies([group.codes for group in groups], [len(group.levels) for group in groups], weights)


def absorb(matrix: Matrix, written: tuple[Term, ...]) -> tuple[Matrix, Effects]:
    sample = matrix.sample
    terms = tuple(sorted(written, key=lambda term: -len(sample.groups(term).levels)))
    groups = [sample.groups(term) for term in terms]
    # Neither keeps two cores busy by itself.
    weights = None if sample.weighted_by is None else np.array(sample.weights())  # kept, so no view of the table
    steps: list[Any] = [partial(_dummies, groups, weights), partial(_level_sums, matrix, groups)]
    dummies, sums = each(steps, call, 1 if len(matrix.spans()) == 1 else 0)
    fitted, slack = dummies.solve(sums)
    effects = Effects(terms, tuple(groups), dummies, tuple(fitted), slack, np.maximum(_explained(fitted, sums), 0))
    return _net_of(effects, matrix), effects


def absorb_again(matrix: Matrix, effects: Effects, lengths: Floats, noise: Floats) -> tuple[Matrix, Effects]:
    """Absorbs what the rows show to be left of the effects, until that is only `noise` in columns of these `lengths`.

    Poorly connected groups magnify rounding in the sums by level, which would pass for variation within them.
    """
    from betahat.numerics.absorb import NOT_CONVERGED

    for _ in range(_MOST_ROUNDS):
        sums = _level_sums(matrix, effects.groups)
        changes, _ = effects.dummies.solve(sums, lengths)
        effects = replace(effects, fitted=tuple(map(np.add, effects.fitted, changes)))
        matrix, moved = _net_of(effects, matrix), np.sqrt(np.abs(_explained(changes, sums)))
        if (moved <= noise / 10 + _SETTLED * lengths).all():
            # What still moves is the solver's own rounding, which a test of rank must allow for.
            return matrix, replace(effects, slack=effects.slack + 10 * np.minimum(moved, _SETTLED * lengths))
    raise DataError(NOT_CONVERGED)


def _level_sums(matrix: Matrix, groups: Sequence[Labels]) -> list[Floats]:
    """For each set of effects, the weighted sums of the columns: levels down, columns across."""

    def of_block(block: Block) -> list[Floats]:
        weighted = block.matrix if block.root_weights is None else block.matrix * block.root_weights
        return [group_sums(group.codes[block.positions], len(group.levels), weighted) for group in groups]

    totals = matrix.fold(of_block, add_each, at_least=2 * sum(len(group.levels) for group in groups))
    return [np.ascontiguousarray(own.T) for own in totals]


def _explained(fitted: Sequence[Floats], sums: Sequence[Floats]) -> Floats:
    return np.asarray(sum(map(dots, fitted, sums)))


def _net_of(effects: Effects, matrix: Matrix) -> Matrix:
    absorbed = [(group.codes, own) for group, own in zip(effects.groups, effects.fitted, strict=True)]
    return replace(matrix, absorbed=absorbed)
