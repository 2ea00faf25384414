"""Linear restrictions R b = r, solved for the coefficients that they pin: b = origin + free a, for any a."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from betahat.errors import HypothesisError
from betahat.inference.coefficients import Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.refinement import exact_matvec
from betahat.numerics.triangular import norms, solve

_REFINEMENTS = 3  # since 1e-16 in place of 0 is far off for a coefficient whose column has huge units
_NO_TIE = 1e-14  # of the largest tie of a free coefficient; a smaller one is rounding


class Restriction(NamedTuple):
    """`origin` and `free` are over the coefficients that the fit has kept."""

    text: str
    imposed: Restrictions
    origin: Floats
    free: Floats


def impose(hypothesis: Hypothesis, earlier: Restriction | None, kept: Integers, lengths: Floats) -> Restriction:
    """On top of any `earlier` restriction. `lengths` are those of the columns of the `kept` coefficients."""
    if not hypothesis.linear or hypothesis.rows[0].relation != "==" or hypothesis.alternative != "!=":
        raise HypothesisError(
            "Only linear equalities can be imposed on this fit. Restate this as one. A posterior takes inequalities.",
            hypothesis.rows[0].span,
        )
    imposed, text = hypothesis.restrictions, hypothesis.null
    if earlier:
        imposed = Restrictions(*(np.concatenate(pair) for pair in zip(earlier.imposed, imposed, strict=True)))
        text = f"{earlier.text}; {text}"
    return Restriction(text, imposed, *_solution_space(imposed.R[:, kept], imposed.r, lengths))


def _solution_space(matrix: Floats, values: Floats, lengths: Floats) -> tuple[Floats, Floats]:
    """QR with column pivoting picks the coefficients that are pinned most firmly, judged free of units.

    With the columns in that order R = Q [U₁ U₂], so the pinned ones are U₁⁻¹(Q'r − U₂ a).
    """
    q, k = matrix.shape
    row_sizes = norms((matrix / lengths).T)
    rotation, pivoted, order = qr(matrix / lengths / row_sizes[:, None], pivoting=True)
    factor, pinned, loose = np.asarray(pivoted, dtype=np.float64), order[:q], order[q:]
    origin, free = np.zeros(k), np.eye(k)[:, loose]
    for _ in range(_REFINEMENTS):
        gap = exact_matvec(np.column_stack([values, matrix]), np.append(1, -origin))
        origin[pinned] += solve(factor[:, :q], rotation.T @ (gap / row_sizes)) / lengths[pinned]
    if len(loose):
        ties = solve(factor[:, :q], factor[:, q:])
        ties[np.abs(ties) <= _NO_TIE * np.abs(ties).max(axis=0)] = 0
        free[pinned] = -ties * lengths[loose] / lengths[pinned, None]
    return origin, free
