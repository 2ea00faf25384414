"""Sorts restrictions into those that say something new and those that follow from earlier ones.

This is Gauss-Jordan elimination in which every entry is weighed against its own rounding error, so the units
of a coefficient or of a row never matter: a = 0 and a + 1e-20 c = 0 are two restrictions.
"""

from typing import NamedTuple

import numpy as np

from betahat.numerics.arrays import Floats

_SAME = 1e-13  # of the terms that formed an entry; less is what their rounding leaves of a zero
_ONE_ROUNDING = 1e-15  # the same, for a single subtraction


class Dependence(NamedTuple):
    row: int
    causes: list[int]  # the earlier rows whose left sides combine to give this one's
    consistent: bool


class Elimination(NamedTuple):
    kept: list[int]
    rows: Floats  # each kept row less its part in the earlier ones, so that none is nearly a repeat
    dependent: list[Dependence]


def eliminate(rows: Floats, units: Floats) -> Elimination:
    """`rows` is [R r]. `units` holds each coefficient's typical error, which only guides the choice of pivots."""
    owners, used = (own.tolist() for own in rows[:, :-1].nonzero())
    if len(set(used)) == len(used) and len(set(owners)) == len(rows):  # each has coefficients to itself
        return Elimination(list(range(len(rows))), rows, [])
    most = min(len(rows), len(set(used)))
    # basis = recipes @ rows[kept], and its pivot columns are the identity.
    basis, recipes = np.zeros((most, rows.shape[1])), np.zeros((most, most))
    kept, pivots = np.zeros(most, dtype=np.intp), np.zeros(most, dtype=np.intp)
    reduced: list[Floats] = []
    dependent = []
    for i, row in enumerate(rows):
        rank = len(reduced)
        shares = row[pivots[:rank]]
        met = np.flatnonzero(shares)
        rest, weights = row - shares[met] @ basis[met], shares[met] @ recipes[met]
        weights[np.abs(weights) < _SAME * (np.abs(shares[met]) @ np.abs(recipes[met]))] = 0
        causes = np.flatnonzero(weights)
        sizes = np.abs(row) + np.abs(weights[causes]) @ np.abs(rows[kept[causes]])
        touched = np.flatnonzero(sizes[pivots[:rank]])
        rest[np.abs(rest) < _SAME * (sizes + sizes[pivots[touched]] @ np.abs(basis[touched]))] = 0
        if not rest[:-1].any():
            dependent.append(Dependence(i, kept[causes].tolist(), not rest[-1]))
            continue
        pivot = int(np.argmax(np.where(rest[:-1] != 0, np.abs(rest[:-1]) * units, -1)))
        weights[rank] = -1
        basis[rank], recipes[rank], kept[rank], pivots[rank] = rest / rest[pivot], -weights / rest[pivot], i, pivot
        holding = np.flatnonzero(basis[:rank, pivot])
        multiples = basis[holding, pivot, None]
        for matrix in (basis, recipes):
            before = matrix[holding]
            after = before - multiples * matrix[rank]
            matrix[holding] = np.where(np.abs(after) < _ONE_ROUNDING * np.abs(before), 0, after)
        reduced.append(rest)
    return Elimination(kept[: len(reduced)].tolist(), np.reshape(reduced, (-1, rows.shape[1])), dependent)


def scale_rows(matrix: Floats, weights: Floats) -> Floats:
    """Divide each row, in place and exactly, so that its largest of `weights` is from 1 to 2. Gives the divisors."""
    scales: Floats = np.ldexp(1.0, np.frexp(np.abs(weights).max(axis=1, initial=0))[1] - 1)
    matrix /= scales[:, None]
    return scales
