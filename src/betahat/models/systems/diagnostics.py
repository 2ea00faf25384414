"""The diagnostics of a system: the tests across its equations, and the main ones of each equation alone."""

from functools import partial

from betahat.estimation.diagnostics import Assumption, Check, DiagnosticChoices, Diagnostics
from betahat.models.linear.fit import LinearFit
from betahat.models.systems.solved import SolvedSystem, strength_key
from betahat.models.systems.specification import independence, overidentification


def diagnose(fit: SolvedSystem, choices: DiagnosticChoices) -> Diagnostics:
    remarks = [("Note", "All these tests are of the unrestricted equations.")] if fit.restriction else []
    exclusions = {"overidentification": Check("Overidentification", partial(overidentification, fit))}
    assumptions = [
        Assumption("Errors across equations", {"independence": Check("Independence", partial(independence, fit))}),
        Assumption("Exclusion restrictions", exclusions, remarks.copy),
    ]
    for name, alone in fit.alone.items():
        found = alone.diagnostics if choices.are_usual else alone.diagnose(choices)
        checks = {f"{name}[{key}]": found.borrowed(key) for key in _main_tests(alone)}
        assumptions.append(Assumption(f"{name}, fitted alone by {alone.plan.estimator}", checks))
    return Diagnostics(assumptions)


def _main_tests(alone: LinearFit) -> list[str]:
    on_instruments = [strength_key(alone), "endogeneity", "overidentification"] if alone.is_iv else []
    return ["reset", "breusch_pagan", *(["breusch_godfrey"] if alone.time else []), *on_instruments]
