"""Whether the one-step errors are what the model says: uncorrelated, of one variance, and normal."""

from functools import partial

import numpy as np

from betahat.errors import SpecError, quoted
from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.estimation.presentation import Lines
from betahat.inference.findings import Finding, chi2_finding
from betahat.models.timeseries.arch import arch_test
from betahat.models.timeseries.arima.estimates import ArimaEstimates
from betahat.models.timeseries.correlogram import ljung_box

_USUAL_ARCH = 4  # lags
_NORMAL_KURTOSIS = 3


def _ljung_box(fit: ArimaEstimates, lags: int | None) -> Finding:
    advice = 'Raise p or q, or let method="arima" choose them. fit.plot("correlogram") shows at which lags.'
    if fit.choice:
        advice = 'Look for a break, an outlier or a cycle that the search left out: fit.plot("time") shows them.'
    if fit.season > 1 and not fit.orders.is_seasonal:
        advice += f" At lag {fit.season}, add a seasonal part."
    errors, fitted = fit.innovations.standardised[fit.orders.lost :], fit.maximum.free - fit.maximum.regressors
    return ljung_box(errors, lags, fitted, fit.season, advice=advice)


def _arch(fit: ArimaEstimates, lags: int | None) -> Finding:
    return arch_test(fit.innovations.standardised[fit.orders.lost :], lags or _USUAL_ARCH)


def _jarque_bera(fit: ArimaEstimates) -> Finding:
    """n/6 · (S² + (K − 3)²/4), which is χ² on 2 degrees of freedom (Jarque and Bera, 1980)."""
    errors = fit.innovations.standardised / fit.maximum.sigma
    centred = (errors := errors[~np.isnan(errors)]) - errors.mean()
    second, third, fourth = (float(np.mean(centred**power)) for power in (2, 3, 4))
    if not second:
        return Finding("Not available. The residuals are all the same.")
    skewness, kurtosis = third / second**1.5, fourth / second**2
    shape = f"(skewness {skewness:.2f}, kurtosis {kurtosis:.2f})"
    return chi2_finding(
        len(errors) / 6 * (skewness**2 + (kurtosis - _NORMAL_KURTOSIS) ** 2 / 4),
        2,
        f"No sign that the errors are not normal {shape}.",
        f"The residuals are not normal {shape}.",
        "The estimates stay consistent, but forecast intervals are rough. Give any outlier a dummy.",
    )


def _outliers(fit: ArimaEstimates) -> Lines:
    return fit.trace.outlier_lines()


def diagnose(fit: ArimaEstimates, choices: DiagnosticChoices) -> Diagnostics:
    lags = choices.lags
    if not choices._replace(lags=None).are_usual:
        raise SpecError("powers and variables are for tests that ARIMA lacks. Leave them out.")
    if lags is not None and (isinstance(lags, bool) or not isinstance(lags, int | np.integer) or lags < 1):
        raise SpecError(f"lags is a whole number from 1, not {quoted(lags)}.")
    return Diagnostics(
        [
            Assumption("No serial correlation", {"ljung_box": Check("Ljung-Box", partial(_ljung_box, fit, lags))}),
            Assumption("Constant variance", {"arch": Check("ARCH", partial(_arch, fit, lags))}),
            Assumption(
                "Normal errors",
                {"jarque_bera": Check("Jarque-Bera", partial(_jarque_bera, fit))},
                partial(_outliers, fit),
            ),
        ]
    )
