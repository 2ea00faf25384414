"""The Anderson-Rubin test and its confidence set, which hold their level however weak the instruments are.

If b is the truth, y − Xb is the error, and the instruments explain nothing of it (Anderson and Rubin, 1949).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from betahat.errors import HypothesisError, listing
from betahat.inference.compiler import Hypothesis
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.distributions import critical_value, f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.tests import Test, test_result
from betahat.inference.wald import Wald
from betahat.models.linear.iv.sets import Intervals, Line, accepted, confidence_set, guarded_intervals, line_through
from betahat.models.linear.iv.strength import ReducedForm
from betahat.numerics.arrays import Floats
from betahat.numerics.kclass import smallest_root
from betahat.numerics.triangular import norms

_INFINITE = 1e12  # an eigenvalue beyond this is an infinite one, which rounding has made finite
_REAL = 1e-9  # the imaginary share of an eigenvalue that is only rounding


class _Pencil(NamedTuple):
    """K(t) = start − t step. The statistic meets its critical value where K S K' is singular, for S = diag(signs)."""

    start: Floats
    step: Floats
    signs: Floats


def endogenous_null(form: ReducedForm, hypothesis: Hypothesis) -> Floats:
    """Combinations of the endogenous columns and y: those that H0 leaves free, then the error that it implies."""
    (matrix, values), places = hypothesis.restrictions, form.places
    if not hypothesis.linear or hypothesis.alternative != "!=" or np.delete(matrix, places, axis=1).any():
        message = f"This method tests two-sided linear hypotheses on {listing(form.names)} alone. Use the Wald test."
        raise HypothesisError(message, hypothesis.rows[0].span)
    lengths = norms(form.system.factor[form.system.exogenous :, form.system.projected : -1])
    scaled = matrix[:, places] / lengths
    free = np.linalg.qr(scaled.T, mode="complete")[0][:, len(values) :] / lengths[:, None]
    combinations: Floats = linalg.block_diag(free, np.eye(1))
    combinations[:-1, -1] = -np.linalg.pinv(scaled) @ values / lengths
    return combinations


def check_usable(form: ReducedForm, free: int) -> None:
    fit = form.fit
    if fit.restriction:
        raise HypothesisError("Weak-instrument inference is for the unrestricted fit. Use that.")
    if fit.meat.undefined or form.df <= 0:
        raise HypothesisError(
            f"Nothing can be tested, because {fit.meat.undefined or 'the instruments fit every row'}."
        )
    if free and fit.covariance.is_robust:
        raise HypothesisError(
            f"Under a robust covariance, the Anderson-Rubin test keeps its level only when it fixes all of "
            f"{listing(form.names)} at once. Test them jointly{fit.weighting.or_classical}."
        )


def statistic(form: ReducedForm, combinations: Floats) -> Wald:
    """The F test of the L instruments on u = y − Xb, the last of the `combinations`: classically (u'Pu/L) / (u'Mu/df).

    Any m before it have free coefficients. Those take their LIML values, which minimise the ratio, and L − m degrees
    of freedom remain (Guggenberger, Kleibergen, Mavroeidis and Chen, 2012).
    """
    free, system = combinations.shape[1] - 1, form.system
    if not free:
        return form.test(combinations[:, 0])
    weights = linalg.block_diag(np.eye(system.projected), combinations)
    root = smallest_root(system.combine(weights, system.instruments, free), slice(system.projected, None))
    return Wald(root * form.df / (system.instruments - free), (system.instruments - free, form.df))


def safeguard(form: ReducedForm, error: Floats) -> Safeguard | None:
    """Of the test that the instruments explain nothing of this combination. Its scale is not the coefficient's."""
    found = form.safeguard(error)
    return found and replace(found, method=f"Anderson-Rubin {found.method}", t=np.nan, std_error=np.nan)


def ar_test(form: ReducedForm, hypothesis: Hypothesis) -> Test:
    combinations = endogenous_null(form, hypothesis)
    check_usable(form, combinations.shape[1] - 1)
    result = statistic(form, combinations)._replace(safeguard=safeguard(form, combinations[:, -1]))
    return test_result(hypothesis, f"Anderson-Rubin; covariance {form.fit.meat.label}", result)


def joint_roots(form: ReducedForm, line: Line) -> Floats:
    """A square root of the joint covariance of what the instruments explain of the line's two ends."""
    meat = form.meat(line.ends)
    if meat.undefined:
        raise HypothesisError("There is no set, because the instruments fit the outcome and the regressor exactly.")
    return np.asarray(meat.root).reshape(2, form.system.instruments, -1)


def ar_set(form: ReducedForm, endogenous: int, level: float) -> ConfidenceSet:
    """The values that the test does not reject.

    The statistic is a test of the value plus a test of overidentification, and both share one critical value. So as
    the second grows, the set shrinks. It is squeezed when the value is left less room than a t test would give it.
    """
    check_usable(form, form.system.endogenous - 1)
    line = line_through(form, endogenous)
    q, df = statistic(form, line.combinations(0.0)).df
    critical = float(special.fdtri(q, df, level))
    found = confidence_set(form, endogenous, line, "Anderson-Rubin", level, _below(form, line, critical))
    if q == 1 or not found.deciding or np.isinf(found.deciding).any():
        return found
    less_t_test = critical - float(critical_value(df, level)) ** 2 / q
    if found.safeguard:
        roomy = guarded_intervals(form, line, f_pvalue(less_t_test, (q, df)))
    else:
        roomy = _below(form, line, less_t_test)
    return replace(found, squeezed=not roomy)


def _below(form: ReducedForm, line: Line, critical: float) -> Intervals:
    """The t at which the statistic is at most `critical`.

    The edges are where a matrix that is quadratic in t turns singular, so they are eigenvalues.
    """
    if line.others.size:
        edges = _singular_points(_subvector_pencil(form, line, critical))
        return accepted(edges, lambda t: critical >= statistic(form, line.combinations(t)).F)
    pencil = _wald_pencil(form, line, critical)

    def accepts(t: float) -> bool:
        matrix = pencil.start - t * pencil.step
        return bool(np.linalg.eigvalsh(matrix * pencil.signs @ matrix.T)[-1] <= 0)

    return accepted(_singular_points(pencil), accepts)


def _wald_pencil(form: ReducedForm, line: Line, critical: float) -> _Pencil:
    """K S K' = ππ' − cV, for the instruments' coefficients π on the error at t, and the critical χ² c.

    It has no positive eigenvalue exactly when π'V⁻¹π ≤ c.
    """
    count, roots = form.system.instruments, joint_roots(form, line)
    factor, _ = form.meat(line.ends).reference(np.eye(count))
    bound = critical * count / factor
    pairs = zip(line.ends.T, roots, strict=True)
    start, step = (np.column_stack([form.explained @ end, root * bound**0.5]) for end, root in pairs)
    return _Pencil(start, step, np.append(1.0, -np.ones(roots.shape[2])))


def _subvector_pencil(form: ReducedForm, line: Line, critical: float) -> _Pencil:
    """K S K' = Y'PY − λ Y'MY, for the free columns and the error at t, Y, and the critical variance ratio λ."""
    ratio = critical * (form.system.instruments - line.others.shape[1]) / form.df
    factor = np.vstack([form.explained, form.unexplained * np.sqrt(ratio)])
    start = factor @ np.column_stack([line.others, line.ends[:, 0]])
    step = factor @ np.column_stack([np.zeros_like(line.others), line.ends[:, 1]])
    return _Pencil(start.T, step.T, np.repeat([1.0, -1.0], [len(form.explained), len(form.unexplained)]))


def _singular_points(pencil: _Pencil) -> list[float]:
    """The real t at which K S K' = A − tB + t²C is singular: the eigenvalues of [0, I; −A, B] against diag(I, C)."""
    size = np.abs(np.hstack([pencil.start, pencil.step])).max()
    start, step, signs = pencil.start / size, pencil.step / size, pencil.signs
    mixed, identity = start * signs @ step.T, np.eye(len(start))
    companion = np.block([[np.zeros_like(identity), identity], [-start * signs @ start.T, mixed + mixed.T]])
    with np.errstate(all="ignore"):
        values = linalg.eigvals(companion, linalg.block_diag(identity, step * signs @ step.T))
    return sorted({float(t.real) for t in values if abs(t) < _INFINITE and abs(t.imag) <= _REAL * abs(t)})
