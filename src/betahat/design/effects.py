"""Absorbs fixed effects: finds each level's effect on every column, which whitened blocks then subtract.

For the dummies D and weights W, the effects on a column x solve D'WD a = D'Wx. By the Frisch-Waugh-Lovell theorem,
a regression on the columns x − Da has the same slopes and residuals as one that includes D. An effect with
slopes, as firm[year], has further columns in D: each dummy times each of its variables.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import TYPE_CHECKING, Any

import numpy as np

from betahat.data.labels import Labels
from betahat.design.blocks import Block
from betahat.design.rows import Matrix
from betahat.design.sample import Sample
from betahat.design.whitening import Absorbed, Whitened, whiten
from betahat.errors import DataError, counted
from betahat.language.terms import Term
from betahat.language.trends import levels_of, slopes_of
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.effect_rows import EffectRows
from betahat.numerics.groups import is_nested
from betahat.numerics.slope_basis import SlopeBasis
from betahat.numerics.threads import add_each, each
from betahat.numerics.triangular import dots

if TYPE_CHECKING:
    from betahat.numerics.absorb import Dummies
    from betahat.numerics.effect_hat import EffectHat

_MOST_ROUNDS = 8
_SETTLED = 1e-9  # of a column's length; a round that moves it less is only the solver's own rounding
_MARGIN = 10  # between what still moves and the noise that a test of rank allows for
_LARGEST = 1e140  # of the variable of a slope, whose square must be a float
_MOST_ROUNDING = 1e-5  # a bound on the relative error in the usual level's slope; the error itself is far smaller


@dataclass(frozen=True, eq=False)
class Effects:
    """The sets are held largest first."""

    terms: tuple[Term, ...]
    groups: tuple[Labels, ...]
    bases: tuple[SlopeBasis, ...]
    dummies: "Dummies"
    fitted: tuple[Floats, ...]  # for each set, its columns of D by those of a row block
    slack: Floats
    explained: Floats  # each column's sum of squares that the effects account for
    _subsets: dict[tuple[int, ...], "Dummies"] = field(default_factory=dict, init=False)
    _hats: dict[tuple[int, ...], "EffectHat"] = field(default_factory=dict, init=False)

    @property
    def absorbed(self) -> Absorbed:
        return list(zip(self.dummies.sets, self.fitted, strict=True))

    @property
    def has_slopes(self) -> bool:
        return any(basis.variables for basis in self.bases)

    @property
    def notes(self) -> list[str]:
        """On the levels that have no slope of their own."""
        return [
            f"The slope on {slope.label} is not estimated for {counted(count, 'level')} of {levels_of(term)}, in which "
            f"it {'adds nothing to the earlier slopes' if j else 'does not vary'}."
            for term, basis in zip(self.terms, self.bases, strict=True)
            for j, (slope, count) in enumerate(zip(slopes_of(term), basis.lacking, strict=True))
            if count
        ]

    def in_rows(self, positions: Positions) -> Floats:
        """Da, with a row for each column, as blocks have them."""
        total, *others = (rows.at(positions).take(own) for rows, own in self.absorbed)
        for own in others:
            total += own
        return np.asarray(total.T)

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
        return self.bases[sets[0]].rank if len(sets) == 1 else self._dummies(sets).rank

    def _dummies(self, sets: tuple[int, ...]) -> "Dummies":
        if len(sets) == len(self.groups):
            return self.dummies
        if sets not in self._subsets:
            self._subsets[sets] = _dummies([self.bases[j] for j in sets], self.dummies.weights)
        return self._subsets[sets]


def _dummies(bases: Sequence[SlopeBasis], weights: Floats | None) -> "Dummies":
    from betahat.numerics.absorb import Dummies  # SciPy's sparse matrices are slow to import
    from betahat.numerics.few_dummies import FewDummies, are_few
    from betahat.numerics.sloped_dummies import SlopedDummies

    if any(basis.variables for basis in bases):
        return SlopedDummies(bases, weights)
    counts = [basis.rows.levels for basis in bases]
    return (FewDummies if are_few(counts) else Dummies)([basis.rows.codes for basis in bases], counts, weights)


def refuse_text_slopes(effects: Sequence[Term], sample: Sample) -> None:
    """Their variables are read by number(), for the sake of dates, and that would make words missing values."""
    for node in (slope.node.children[0] for effect in effects for slope in slopes_of(effect)):
        if isinstance(labels := sample.values.get(node, slice(0)), Labels) and not labels.are_dates:
            raise labels.not_numbers(node)


@np.errstate(all="ignore")
def slope_variables(sample: Sample, effect: Term) -> list[Floats]:
    return [sample.values.numbers(slope.node, sample.rows()) for slope in slopes_of(effect)]


def _basis(sample: Sample, effect: Term, weights: Floats | None) -> SlopeBasis:
    group, variables = sample.groups(effect), slope_variables(sample, effect)
    if any(max(own.max(), -own.min()) > _LARGEST or 0 < np.ptp(own) < 1 / _LARGEST for own in variables):
        raise DataError(f"The slopes of {effect} are on values too extreme to square in floating point. Change units.")
    basis = SlopeBasis.of(group.codes, len(group.levels), variables, weights)
    if basis.usual_rounding > _MOST_ROUNDING:
        raise DataError(
            f"Within each level, the variables of {effect} are so nearly constant or collinear that rounding would "
            "decide the slopes. Measure them from a point in their range, as in (year - 2000)."
        )
    return basis


def absorb(matrix: Matrix[Block], written: tuple[Term, ...]) -> Effects:
    sample = matrix.sample
    terms = tuple(sorted(written, key=lambda term: -len(sample.groups(term).levels) * (1 + len(slopes_of(term)))))
    groups = [sample.groups(term) for term in terms]
    weights = None if sample.weighted_by is None else np.array(sample.weights())  # kept, so no view of the table
    bases = tuple(_basis(sample, term, weights) for term in terms)
    # Neither keeps two cores busy by itself.
    steps: list[Callable[[], Any]] = [
        partial(_dummies, bases, weights),
        partial(_level_sums, matrix.map(whiten), [basis.rows for basis in bases]),
    ]
    dummies, sums = each(steps, call, 1 if len(matrix.spans()) == 1 else 0)
    fitted, slack = dummies.solve(sums)
    return Effects(terms, tuple(groups), bases, dummies, tuple(fitted), slack, np.maximum(_explained(fitted, sums), 0))


def absorb_again(matrix: Matrix[Block], effects: Effects, lengths: Floats, noise: Floats) -> Effects:
    """Absorbs what the rows show to be left of the effects, until that is only `noise` in columns of these `lengths`.

    Poorly connected groups magnify rounding in the sums by level, which would pass for variation within them.
    """
    from betahat.numerics.schur import NOT_CONVERGED

    for _ in range(_MOST_ROUNDS):
        sums = _level_sums(matrix.map(partial(whiten, absorbed=effects.absorbed)), effects.dummies.sets)
        changes, _ = effects.dummies.solve(sums, lengths)
        effects = replace(effects, fitted=tuple(map(np.add, effects.fitted, changes)))
        moved = np.sqrt(np.abs(_explained(changes, sums)))
        if (moved <= noise / _MARGIN + _SETTLED * lengths).all():
            return replace(effects, slack=effects.slack + _MARGIN * np.minimum(moved, _SETTLED * lengths))
    raise DataError(NOT_CONVERGED)


def _level_sums(matrix: Matrix[Whitened], sets: Sequence[EffectRows]) -> list[Floats]:
    """For each set of effects, the weighted sums of the columns: levels down, columns across."""

    def of_block(block: Whitened) -> list[Floats]:
        weighted = block.matrix if block.root_weights is None else block.matrix * block.root_weights
        return [rows.at(block.positions).sums(weighted) for rows in sets]

    totals = matrix.fold(of_block, add_each, at_least=2 * sum(rows.columns for rows in sets))
    return [np.ascontiguousarray(own.T) for own in totals]


def _explained(fitted: Sequence[Floats], sums: Sequence[Floats]) -> Floats:
    return np.asarray(sum(map(dots, fitted, sums)))
