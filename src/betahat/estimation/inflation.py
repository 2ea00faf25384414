"""How hard the regressors are to tell apart: variance inflation factors, and what the diagnostics say of them."""

from functools import partial

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.display.frames import index_of
from betahat.errors import listing
from betahat.estimation.collinearity import Identified
from betahat.estimation.diagnostics import Assumption
from betahat.estimation.fitted import FittedModel
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import inverse, norms, triangle

_HIGH = 10  # the usual mark, at which the other regressors explain 90% of one


def variation(fit: FittedModel, identified: Identified) -> Floats:
    """Each column's length about the intercept or the fixed effects, if the model has either."""
    return norms(identified.system.factor[int(fit.formula.has_intercept) :])


def by_slope(fit: FittedModel, identified: Identified, kept: Floats, name: str) -> "pd.Series[float]":
    """From a value for each kept regressor, in the system's order."""
    system, layout = identified.system, fit.layout
    slopes = [j for j in fit.names.slopes if j < len(layout.written)]  # of the first equation
    values = np.full(system.width, np.nan)
    values[system.columns[system.regressors]] = kept
    index = index_of([fit.names.parameters[j].name for j in slopes])
    return pd.Series(values[[layout.written[j] for j in slopes]], index, name=name)


def vif(fit: FittedModel, identified: Identified) -> "pd.Series[float]":
    """1/(1 − R²_j), for the R² of regressor j on the others. That is [(X'X)⁻¹]_jj times its variation."""
    system = identified.system
    reach = norms(inverse(triangle(system.factor[:, system.regressors])).T)
    return by_slope(fit, identified, (reach * variation(fit, identified)[system.regressors]) ** 2, "vif")


def collinearity(fit: FittedModel, identified: Identified) -> Assumption:
    return Assumption("Variation and collinearity", {}, partial(_remarks, fit, identified))


def _remarks(fit: FittedModel, identified: Identified) -> list[tuple[str, str]]:
    inflation, lines = vif(fit, identified).dropna(), [("Dropped", note) for note in identified.notes]
    if not len(inflation):
        return lines
    largest = f"{numbers.number(inflation.max(), 3)}, for {inflation.idxmax()}."
    if not (high := list(inflation.index[np.asarray(inflation > _HIGH)])):
        return [*lines, ("Largest VIF", f"{largest} None is above {_HIGH}.")]
    return [
        *lines,
        ("Largest VIF", f"{largest} Above {_HIGH} for {listing(high)}: they are hard to tell apart."),
        ("What to do", "Test them jointly. It biases nothing, and among powers or interactions it is harmless."),
    ]
