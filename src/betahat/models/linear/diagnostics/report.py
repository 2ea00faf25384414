"""The diagnostics of a linear fit, by assumption."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Integral

from betahat.errors import SpecError
from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.estimation.inflation import collinearity
from betahat.inference.findings import Finding
from betahat.models.linear.diagnostics import exogeneity, normality, relevance, remedies, reset, serial, variance
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.regression import Regression
from betahat.numerics.threads import NARROW, single_threaded_blas

_Tests = dict[str, Callable[[DiagnosticInputs], Finding]]
_Advice = Callable[[Diagnostics], str]

# To add a diagnostic, write a function from the inputs to a finding, and list it here. Its name is its key.
_FORM: _Tests = {"RESET": reset.reset}
_EXOGENEITY: _Tests = {"Endogeneity": exogeneity.endogeneity, "Overidentification": exogeneity.overidentification}
_STRENGTH: _Tests = {
    "Cragg-Donald": relevance.cragg_donald,
    "Kleibergen-Paap": relevance.kleibergen_paap,
    "Effective F": relevance.effective_f,
}
_VARIANCE: _Tests = {"Breusch-Pagan": variance.breusch_pagan, "White": variance.white}
SERIAL: _Tests = {"Durbin-Watson": serial.durbin_watson, "Breusch-Godfrey": serial.breusch_godfrey}
PANEL: _Tests = {"Wooldridge": serial.wooldridge}
_NORMALITY: _Tests = {"Jarque-Bera": normality.jarque_bera}

_MOST_LAGS = 1000  # each is a column as long as the sample
_HIGHEST_POWER = 10  # higher ones are all but collinear with these


def _checks(inputs: DiagnosticInputs, tests: _Tests, advice: _Advice | None = None) -> dict[str, Check]:
    return {test.__name__: Check(name, partial(test, inputs), advice) for name, test in tests.items()}


def on_the_mean(inputs: DiagnosticInputs) -> list[Assumption]:
    """What the estimates rest on."""
    fit = inputs.fit
    return [
        Assumption("Functional form", _checks(inputs, _FORM)),
        Assumption("Exogeneity", _checks(inputs, _EXOGENEITY if fit.is_iv else {}), partial(_untestable, fit)),
        Assumption("Strong instruments", _checks(inputs, _STRENGTH if fit.is_iv else {})),
    ]


def on_the_errors(inputs: DiagnosticInputs) -> list[Assumption]:
    """What the classical covariance rests on."""
    fit = inputs.fit
    correlation = uncorrelated_errors(inputs, SERIAL | PANEL if fit.unit and fit.effects else SERIAL)
    return [constant_variance(inputs, partial(_variance_advice, fit, tuple(correlation.checks))), correlation]


def constant_variance(inputs: DiagnosticInputs, advice: _Advice) -> Assumption:
    return Assumption("Constant variance", _checks(inputs, _VARIANCE, advice))


def uncorrelated_errors(inputs: DiagnosticInputs, tests: _Tests) -> Assumption:
    return Assumption("Uncorrelated errors", _checks(inputs, tests), partial(_row_order, inputs.fit))


def diagnose(inputs: DiagnosticInputs, assumptions: Sequence[Assumption]) -> Diagnostics:
    """Those assumptions, and then what bears only on precision and on small samples."""
    fit = inputs.fit
    last = [collinearity(fit, fit.identified), Assumption("Normality", _checks(inputs, _NORMALITY))]
    return Diagnostics([*assumptions, *last], partial(_running, fit))


@contextmanager
def _running(fit: Regression) -> Iterator[None]:
    with single_threaded_blas(fit.system.width < NARROW), fit.rows.source.checked_once():
        yield


def _variance_advice(fit: Regression, serial_keys: tuple[str, ...], found: Diagnostics) -> str:
    return remedies.for_heteroskedasticity(fit, correlated=any(found[key].rejects for key in serial_keys))


def _untestable(fit: Regression) -> list[tuple[str, str]]:
    if not fit.is_iv:
        text = (
            "OLS makes the residuals uncorrelated with the regressors, whatever the truth. Argue that nothing is "
            "omitted, mismeasured or jointly determined; if something is, instrument it: y ~ w + [x ~ z]."
        )
        return [("Cannot be tested", text)]
    text = "That the instruments affect the outcome only through the regressors. The data can show only a conflict."
    note = [("Note", "Instrument tests are of the unrestricted model.")] if fit.restriction else []
    return [("Cannot be tested", text), *note]


def _row_order(fit: Regression) -> list[tuple[str, str]]:
    if fit.time or not fit.weighting.gives_precisions:
        return []
    return [("Note", "These follow row order, and mean nothing for a cross-section. Give time= for a calendar.")]


def inputs_of(fit: Regression, choices: DiagnosticChoices) -> DiagnosticInputs:
    lags, powers, variables = choices
    if lags is not None and not (isinstance(lags, Integral) and 1 <= lags <= _MOST_LAGS):
        raise SpecError(f"lags, the order of the Breusch-Godfrey test, is a whole number from 1 to {_MOST_LAGS:,}.")
    chosen = DiagnosticInputs.powers if powers is None else _powers(powers)
    inputs = DiagnosticInputs(fit, None if lags is None else int(lags), chosen, _terms(variables))
    if variables is not None:
        variance.drivers(inputs)  # a mistake in them is an error now, not a verdict later
    return inputs


def _powers(given: Iterable[int] | int) -> tuple[int, ...]:
    """One number stands for all the powers up to it."""
    if isinstance(given, Integral):
        given = range(2, min(int(given), _HIGHEST_POWER + 1) + 1)
    powers = tuple(given) if isinstance(given, Iterable) else ()
    if not powers or not all(isinstance(power, Integral) and 2 <= power <= _HIGHEST_POWER for power in powers):
        raise SpecError(f"powers, for RESET, are whole numbers from 2 to {_HIGHEST_POWER}, as in powers=(2, 3).")
    return tuple(sorted(set(map(int, powers))))


def _terms(variables: object) -> str | None:
    if variables is None:
        return None
    parts = variables if isinstance(variables, list | tuple) else [variables]
    if not all(isinstance(part, str) for part in parts):
        raise SpecError('variables, for Breusch-Pagan and White, are text, as in variables="x + log(w)".')
    return " + ".join(map(str, parts))
