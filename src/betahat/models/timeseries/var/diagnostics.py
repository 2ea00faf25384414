"""The diagnostics of a VAR or a VECM: stability, Granger's tests, and the tests on the residuals."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from betahat.errors import SpecError, counted
from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.inference.findings import Finding
from betahat.models.timeseries.var.granger import granger, pairs
from betahat.models.timeseries.var.residual_tests import ResidualTests
from betahat.models.timeseries.var.solved import SolvedVAR

_MODULUS = "largest modulus"


def diagnose(fit: SolvedVAR, levels: SolvedVAR, roots: Mapping[str, Check], choices: DiagnosticChoices) -> Diagnostics:
    """`fit` has no restrictions, and `levels` is the VAR in the series themselves, with no rank imposed."""
    if choices.powers is not None or choices.variables is not None:
        raise SpecError(
            f"powers and variables are for tests of one equation, as in fit.equations[{fit.labels[0]!r}].diagnose()."
        )
    tests = ResidualTests(fit, choices.lags)
    advice = "Add lags, or season() if the series are seasonal. Until then the tests and bands are unreliable."
    causes = {
        f"granger[{name}]": Check(name, partial(granger, levels, *own)) for name, own in pairs(fit.labels).items()
    }
    errors = {
        "autocorrelation": Check("Autocorrelation", partial(tests.autocorrelation, advice)),
        "normality": Check("Normality", tests.normality),
        **{f"arch[{name}]": Check(f"ARCH in {name}", partial(tests.arch, j)) for j, name in enumerate(fit.labels)},
    }
    return Diagnostics(
        [
            Assumption("Roots", roots),
            Assumption("Granger causality", causes, partial(granger_remarks, levels)),
            Assumption("Errors", errors),
        ]
    )


def granger_remarks(levels: SolvedVAR) -> list[tuple[str, str]]:
    text = "These test prediction, not cause and effect."
    if levels.is_persistent:
        text += (
            " The series may have unit roots, under which F rejects too often, so the verdicts are from Toda and "
            "Yamamoto's test, which fits a spare lag."
        )
    return [("Note", text)]


def stability(fit: SolvedVAR) -> Finding:
    """A description of the estimates, and no test: it rejects if they are not stable."""
    modulus, cure = float(abs(fit.inverse_roots[0])), "Test the series with bh.series and bh.cointegration."
    if modulus >= 1:
        verdict = "The VAR is not stable: the effects of shocks do not die out, and the series have no fixed means."
        advice = f"{cure} With unit roots, fit their differences, or vecm if they are cointegrated."
        return Finding(verdict, modulus, symbol=_MODULUS, advice=advice, rejects=True)
    verdict = "The VAR is stable: every inverse root lies inside the unit circle."
    if fit.is_persistent:
        verdict += f" But {fit.nobs:,} rows cannot tell the largest from 1. {cure}"
    return Finding(verdict, modulus, symbol=_MODULUS)


def other_roots(fit: SolvedVAR, imposed: int) -> Finding:
    """Of a VECM, whose rank fixes so many roots at 1."""
    values, ones = fit.inverse_roots, counted(imposed, "unit root")
    modulus = float(np.abs(values[np.argsort(np.abs(values - 1))[imposed:]]).max(initial=0))
    if modulus >= 1:
        verdict = f"Beside the {ones} that the rank imposes, one is on or outside the unit circle."
        advice = "Lower the rank, or check with bh.series that no series needs two differences."
        return Finding(verdict, modulus, symbol=_MODULUS, advice=advice, rejects=True)
    verdict = f"Beside the {ones} that the rank imposes, every inverse root lies inside the unit circle."
    return Finding(verdict, modulus, symbol=_MODULUS)
