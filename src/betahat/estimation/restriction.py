"""Linear restrictions R b = r, solved for the coefficients that they pin: b = origin + free a, for any a."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from betahat.errors import HypothesisError
from betahat.inference.coefficients import Restrictions
from betahat.inference.compiler import Hypothesis
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms, solve
from betahat.numerics.twofold import exact_matvec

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

    With the columns in that order R = [R₁ R₂] = Q [U₁ U₂], so the pinned ones are U₁⁻¹Q'r − R₁⁻¹R₂ a. Elimination
    gives the ties R₁⁻¹R₂, since it is exact for the likes of a + b = 1, where a may nearly cancel b.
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
        balanced = np.ldexp(matrix, -np.frexp(row_sizes)[1][:, None])
        ties = np.linalg.solve(balanced[:, pinned], balanced[:, loose])
        strengths = np.abs(ties) * lengths[pinned, None]
        free[pinned] = np.where(strengths > _NO_TIE * strengths.max(axis=0), -ties, 0)
    return origin, free
