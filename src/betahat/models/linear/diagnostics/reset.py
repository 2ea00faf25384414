"""Functional form: Ramsey's RESET."""

from collections.abc import Callable

import numpy as np

from betahat.covariance.hc import HC
from betahat.design.blocks import Block, Stretch
from betahat.errors import HypothesisError
from betahat.inference.findings import Finding, f_finding, tempered
from betahat.inference.safeguard import deciding
from betahat.models.linear.auxiliary import augment, test_added
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.regression import Regression
from betahat.models.linear.rounding import CONSTANT_FITTED
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import solve

Fitted = Callable[[Floats, Stretch], Floats]  # from some rows' raw columns


def _exogenous_fitted(fit: Regression) -> Fitted:
    """The fitted values. For IV they come from the instruments, which do not hold the error."""
    system, absorbed = fit.identified.system, fit.effects.absorbed if fit.effects else ()
    p, params = system.projected, fit.coefficients.params[fit.places]
    weights = system.lift(solve(system.factor[:p, :p], system.factor[:p, system.regressors] @ params))
    outcome = np.eye(system.width)[fit.outcome]
    effects = [(placed, on_columns @ (outcome - weights)) for placed, on_columns in absorbed]

    def fitted(columns: Floats, rows: Stretch) -> Floats:
        return weights @ columns + sum(placed.at(rows.positions).take(by_level) for placed, by_level in effects)

    return fitted


def standardised_fitted(fit: Regression, *, centred: bool) -> Fitted:
    fitted, raw = _exogenous_fitted(fit), fit.reduction.raw
    mean = raw.mean(lambda block: fitted(block.matrix, block))[0]
    spread = np.sqrt(raw.mean(lambda block: (fitted(block.matrix, block) - mean) ** 2)[0])
    if spread <= CONSTANT_FITTED * abs(mean):
        raise HypothesisError("The fitted values do not vary.")
    centre = mean if centred else 0.0
    return lambda columns, rows: (fitted(columns, rows) - centre) / spread


def reset(inputs: DiagnosticInputs) -> Finding:
    """The F test of c = 0 in y = Xb + Σ c_p ŷ^p + u, under the fit's covariance (Ramsey, 1969).

    For IV, ŷ is PXb (Pagan and Hall, 1983).
    """
    inputs.require_residuals()
    fit, powers = inputs.fit, inputs.powers
    # Centring leaves the test as it is when the lower powers are in the model, and keeps the columns apart.
    complete = fit.has_constant and powers == tuple(range(2, len(powers) + 2))
    # For IV it is needed: uncentred powers nearly span the fitted values, and leave the instruments nothing to move.
    fitted = standardised_fitted(fit, centred=complete and (fit.is_iv or not fit.restriction))

    def raised(block: Block, _: Floats) -> Floats:
        values = fitted(block.matrix, block)
        rising = np.cumprod(np.broadcast_to(values, (powers[-1], len(values))), axis=0)  # far quicker than powers
        return np.asarray(rising[[power - 1 for power in powers]], dtype=np.float64)

    larger = augment(fit, raised, exogenous=len(powers))
    finding = f_finding(
        test_added(larger, fit.covariance),
        "No sign of missing curvature.",
        "The functional form looks wrong: powers of the fitted values help to explain the outcome.",
        "Try squares, splines, interactions or other transforms, and look at the residual plots.",
    )
    if not (finding.rejects and fit.effects) or fit.covariance.is_robust:
        return finding
    # An estimated effect holds its group's errors, so one wild error makes both ŷ and the group's residuals large.
    robust, doubt = test_added(larger, HC(1)), "No clear sign of missing curvature: allowing for outlying rows"
    return tempered(finding, deciding(robust.pvalue, robust.safeguard), doubt)
