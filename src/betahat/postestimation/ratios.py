"""Exponentiated coefficients: odds ratios, rate ratios and the like."""

import numpy as np
import pandas as pd

from betahat.errors import DataError
from betahat.estimation.fitted import FittedModel


def ratio_name(fit: FittedModel) -> str:
    if not (name := fit.presentation.ratio):
        raise DataError(
            f"This {fit.plan.estimator} fit has no ratios, because exp(b) is one only in a model of the log of the "
            "odds or of a rate, such as a logit. Use its coefficients or its marginal effects."
        )
    return name


@np.errstate(over="ignore", invalid="ignore")
def ratios(fit: FittedModel, level: float, *, deciding: bool = False) -> pd.DataFrame:
    """exp(b), for each parameter with a column, and by the delta method its error exp(b) se.

    b is nearer to normal than exp(b) is, so the test stays that of b = 0, and the interval is exp of b's.
    """
    ratio_name(fit)
    table = fit.coefficients.tidy(fit.names.labels, level, deciding=deciding)
    table = table.loc[[parameter.column is not None for parameter in fit.names.parameters]]
    estimate, lower, upper = (np.exp(table[name]) for name in ("estimate", "lower", "upper"))
    return table.assign(estimate=estimate, std_error=estimate * table["std_error"], lower=lower, upper=upper)
