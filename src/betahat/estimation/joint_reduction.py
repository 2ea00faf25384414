"""Reduces the rows of several least-squares models at once.

In memory, the models of one sample are reduced as one wide model with the columns of them all, so that the effects are
absorbed from each column once. If M has the factor R, some of its columns M S have the factor of R S, so no row is read
again. From a stream each model is reduced by itself, but all in one pass, since reading costs more than reducing.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from betahat.data.table import DataTable
from betahat.design.blocks import Block, Design, build, count_of, level_codes
from betahat.design.layout import Part, Piece
from betahat.design.rows import Matrix, Rows
from betahat.design.shared_samples import have_same_rows, outline
from betahat.design.whitening import Whitened, whiten
from betahat.estimation.estimator import Reducible
from betahat.estimation.reduction import Reduction, RowFactor, factor_of, is_in_range, reduce_rows, reduction_of
from betahat.language.nodes import Chain
from betahat.language.terms import Column, Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Positions
from betahat.numerics.system import is_nearly_dependent
from betahat.numerics.threads import NARROW, single_threaded_blas

# A joint factor costs the square of its width, where building and absorbing cost the width. So models are joined up to
# this many columns, or up to this multiple of the widest one's.
_FREE_WIDTH, _GROWTH = 64, 1.5
_MOST_HELD = 2**25  # cells of whitened columns, 256 MB

_Recipe = tuple[tuple[Part, ...], tuple[tuple[int, ...], ...]]  # all that decides the values of a piece in one sample


def _pieces(design: Design) -> list[Piece]:
    """With one more for the outcome, less any offsets."""
    outcome, last = design.outcome, design.layout.width - 1
    assert outcome is not None
    if design.offsets:
        outcome = Variable(Chain((outcome.node, *design.offsets), ("-",) * len(design.offsets)), outcome.label)
    return [*design.pieces, Piece(Term.of([outcome]), (Part(outcome),), last, last + 1, ((0,),))]


def _matrix(model: Reducible) -> Matrix[Block]:
    assert model.rows.in_memory is not None
    return model.rows.in_memory


def _roles(model: Reducible) -> tuple[int, int]:
    return model.rows.design.layout.instruments, model.rows.design.layout.endogenous


def _kind(model: Reducible) -> Hashable:
    """Models of different kinds cannot join, and need not be compared."""
    if model.rows.in_memory is None:
        return model.rows.source
    sample = model.rows.in_memory.sample
    effects = model.effects, tuple(map(str, model.effects))  # as written, for that is how a fit reports them
    return sample.values.table, effects, sample.weighted_by, sample.weighting, outline(sample)


def _can_join(first: Reducible, second: Reducible) -> bool:
    """Whether two of a kind have the same rows, and an expression has the same values in both."""
    if first.rows.in_memory is None:
        return True
    one, other = _matrix(first).sample, _matrix(second).sample
    contexts = [replace(sample.values.context, learned={}, functions={}) for sample in (one, other)]
    return contexts[0] == contexts[1] and have_same_rows(one, other)


class _Team(NamedTuple):
    first: Reducible
    models: dict[int, Reducible]
    widths: dict[_Recipe, int]


def teams(models: Mapping[int, Reducible]) -> list[dict[int, Reducible]]:
    """Those that are best reduced together. All must have the same functions."""
    by_kind: dict[Hashable, list[_Team]] = {}
    for place, model in models.items():
        widths = {(piece.parts, piece.recipes): len(piece.recipes) for piece in _pieces(model.rows.design)}
        found = by_kind.setdefault(_kind(model), [])
        for team in reversed(found):
            if _can_join(team.first, model) and _has_room(team, widths, model):
                team.models[place] = model
                team.widths.update(widths)
                break
        else:
            found.append(_Team(model, {place: model}, widths))
    return [team.models for found in by_kind.values() for team in found]


def _has_room(team: _Team, widths: dict[_Recipe, int], model: Reducible) -> bool:
    together, most = sum((team.widths | widths).values()), max(_FREE_WIDTH, _GROWTH * sum(widths.values()))
    return model.rows.in_memory is None or together <= max(most, sum(team.widths.values()))


@contextmanager
def reductions(team: Sequence[Reducible]) -> Iterator[list[Reduction | None]]:
    """Each model's own, or None where it needs care that only its own pass can take. Estimate within this context."""
    if team[0].rows.in_memory is None:
        yield list(_streamed(team))
        return
    rows, selections = _side_by_side(team)
    with single_threaded_blas(rows.design.layout.width < NARROW):
        joint = reduce_rows(rows, team[0].effects)
        parts = [
            joint.part(model.rows, _picking(columns, joint.system.width), *_roles(model))
            for model, columns in zip(team, selections, strict=True)
        ]
        held = _Held(joint, sum(model.reads_again for model in team))
        try:
            yield [
                replace(held.serving(part, columns), dropped=_matrix(model).sample.dropped) if _is_safe(part) else None
                for model, part, columns in zip(team, parts, selections, strict=True)
            ]
        finally:
            held.columns = None


def _picking(columns: Sequence[int], width: int) -> Floats:
    """S, such that M S is these columns of M."""
    selection = np.zeros((width, len(columns)))
    selection[columns, range(len(columns))] = 1
    return selection


def _is_safe(part: Reduction) -> bool:
    return is_in_range(part.system) and not (part.effects and is_nearly_dependent(part.system))


def _side_by_side(team: Sequence[Reducible]) -> tuple[Rows[Block], list[list[int]]]:
    """Rows with each distinct column once, and the places of each model's columns among them."""
    starts: dict[_Recipe, int] = {}
    columns: list[Column] = []
    writers, selections = [], []
    for model in team:
        design, sample, new = model.rows.design, _matrix(model).sample, []
        selection = [0] * design.layout.width
        for piece in _pieces(design):
            count = len(piece.recipes)
            if (start := starts.setdefault((piece.parts, piece.recipes), len(columns))) == len(columns):
                new.append(piece._replace(start=start, stop=start + count))
                columns += [Column(str(piece.term), piece.term, ())] * count
            selection[piece.start : piece.stop] = range(start, start + count)
        selections.append(selection)
        if new:
            own = replace(design, pieces=tuple(new), outcome=None, offsets=())
            writers.append(partial(build, own, sample, level_codes(own, sample)))
    first = team[0].rows
    design = replace(first.design, layout=replace(first.design.layout, columns=tuple(columns[:-1])))
    sample = _matrix(team[0]).sample
    return Rows(first.source, design, Matrix(design, sample, partial(_written, writers, len(columns)))), selections


def _written(writers: Sequence[Callable[..., Block]], width: int, positions: Positions) -> Block:
    matrix = np.empty((width, count_of(positions)))
    block, *_ = (write(positions, matrix) for write in writers)
    return block


class _Held:
    """The whitened columns, while robust covariances read them. Taking out the effects is most of such a pass."""

    def __init__(self, joint: Reduction, readers: int) -> None:
        self.columns: Floats | None = None
        matrix, width = joint.rows.in_memory, joint.system.width
        if matrix and joint.effects and readers > 1 and width * len(matrix.sample) <= _MOST_HELD:
            self.columns = columns = np.empty((width, len(matrix.sample)))
            matrix.fold(lambda block: np.copyto(columns[:, block.positions], block.matrix), lambda *_: None)

    def serving(self, part: Reduction, chosen: list[int]) -> Reduction:
        if self.columns is None or (matrix := part.rows.in_memory) is None:
            return part
        served = replace(matrix, block=partial(self._block, matrix, chosen))
        return replace(part, rows=replace(part.rows, in_memory=served))

    def _block(self, matrix: Matrix[Whitened], chosen: list[int], positions: Positions) -> Whitened:
        if self.columns is None or not isinstance(positions, slice):
            return matrix.block(positions)
        weights = matrix.sample.weights(positions)
        roots = None if weights is None else np.sqrt(weights)
        return Whitened(matrix.sample, positions, weights, self.columns[chosen, positions], roots)


def _streamed(team: Sequence[Reducible]) -> Iterator[Reduction]:
    designs = [model.rows.design for model in team]
    names = list(dict.fromkeys(name for design in designs for name in design.needs.columns))
    factors = team[0].rows.source.fold(names, partial(_factors, designs), _merged)
    for model, factor in zip(team, factors, strict=True):
        yield reduction_of(model.rows, None, *_roles(model), factor)


def _factors(designs: Sequence[Design], table: DataTable) -> list[RowFactor]:
    return [factor_of(Rows(table, design, None).map(whiten), lambda block: block.matrix) for design in designs]


def _merged(first: list[RowFactor], second: list[RowFactor]) -> list[RowFactor]:
    return [one.merge(other) for one, other in zip(first, second, strict=True)]
