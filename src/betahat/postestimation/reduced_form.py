"""Each endogenous variable in terms of the exogenous ones."""

import pandas as pd

from betahat.estimation.capabilities import HasEquations, Instrumented, require
from betahat.estimation.fitted import FittedModel
from betahat.postestimation.results import Results


def reduced_form(fit: FittedModel, level: float) -> pd.DataFrame:
    """A system solves its equations for it. One equation cannot, so its outcome and first stages are regressions."""
    if isinstance(fit, HasEquations):
        return fit.reduced_form(level)
    instrumented = require(fit, Instrumented, "reduced form")
    fits = {fit.formula.outcome.label: instrumented.reduced_form_fit(), **instrumented.first_stage_fits()}
    return pd.concat({name: Results(own).tidy(level) for name, own in fits.items()}, names=["endogenous", "exogenous"])
