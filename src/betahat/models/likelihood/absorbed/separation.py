"""Separation by the regressors and the fixed effects together (Correia, Guimarães and Zylkin, 2019).

It is a direction z = Xd + Da that is 0 in each row that is pulled both ways, such as a positive count, and in every
other row goes only where that row gains. Newton's last step is usually one. Failing that, a linear program decides.
"""

from functools import partial

import numpy as np

from betahat.design.sample import without_singletons
from betahat.models.likelihood.absorbed.groups import informative, pulls
from betahat.models.likelihood.absorbed.problem import AbsorbedProblem
from betahat.models.likelihood.search.culprits import Hopeless, Remainder
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.newton import Ascent

_STILL = 1e-6  # of the largest move in any row. When the search stops, rows that have an optimum move less than this
_MOVING = 1e-3  # and the others more. A row in between leaves the question to the linear program
_SUSPECT = 1e-5  # of the usual curvature. A row that is separated has far less by then


def without_separated_rows(problem: AbsorbedProblem, ascent: Ascent, outcome: str) -> Remainder | Hopeless | None:
    """None if no row is separated."""
    if not (exact := _separated(*problem.with_effects(ascent))).any():
        return None
    cause = f"the regressors and the fixed effects together predict {outcome} exactly"
    rest = without_singletons(problem.held.matrix.sample.without(exact, cause, with_levels=True), problem.absorbed)
    rows = informative(problem.likelihood, problem.rows.narrowed(lambda _: rest), problem.absorbed)
    if not len(rows.whole("absorbing fixed effects").sample):
        return Hopeless([column for column in problem.columns if column.parts], is_complete=True)
    return Remainder(problem.on(rows), ())


def _separated(problem: AbsorbedProblem, ascent: Ascent) -> Mask:
    up, down = pulls(problem.likelihood, problem.held.y)
    side, moves = 1.0 * up - down, problem.held.linear(ascent.step)
    with np.errstate(all="ignore"):
        moves /= np.abs(moves).max()
        curvature = (
            problem.held.by_row(partial(problem.held.index, ascent.point)).curvature
            / problem.held.effects.dummies.row_weights()
        )
    suspects = (side != 0) & (curvature < _SUSPECT * problem.likelihood.size)
    gains: Mask = suspects & (side * moves > _MOVING)
    if not suspects.any() or (gains | (np.abs(moves) < _STILL)).all():
        return gains
    return _by_linear_program(problem, side, suspects)


def _by_linear_program(problem: AbsorbedProblem, side: Floats, suspects: Mask) -> Mask:
    """Maximise Σ t, subject to t ≤ side × z and 0 ≤ t ≤ 1 for the suspects, and z = 0 for the rest."""
    from scipy import optimize, sparse  # slow to import, and seldom needed

    count, rows = int(suspects.sum()), np.arange(len(side))
    parts = [sparse.csr_array(problem.held.columns.T * problem.regressors.units)]
    for codes, _, slopes in problem.held.effects.dummies.sets:
        parts += [sparse.csr_array((values, (rows, codes))) for values in (np.ones(len(rows)), *slopes)]
    free = sum(own.shape[1] for own in parts)
    parts.append(sparse.csr_array((-side[suspects], (rows[suspects], rows[:count])), shape=(len(rows), count)))
    ends = np.where(suspects, np.copysign(np.inf, side), 0)  # z − side × t lies between 0 and this
    is_t = np.repeat([0.0, 1.0], [free, count])
    answer = optimize.milp(
        -is_t,
        bounds=optimize.Bounds(np.where(is_t, 0, -np.inf), np.where(is_t, 1, np.inf)),
        constraints=optimize.LinearConstraint(sparse.hstack(parts), np.minimum(ends, 0), np.maximum(ends, 0)),
    )
    exact = np.zeros(len(rows), dtype=bool)
    exact[suspects] = answer.x is not None and answer.x[free:] > 0.5  # each t is 0 or 1, since z has no bound
    return exact
