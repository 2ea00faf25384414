"""The contract of a forecast: one variable's coming path, and its errors as sums of independent shocks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from betahat.design.future import Future
from betahat.errors import DataError
from betahat.inference.estimability import Alias, undetermined
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats


class Projection(NamedTuple):
    """Each array has a row for each step, and each shock the variance 1. The error at step s, from 0, is

        Σ_{j ≤ s} responses[j]·u_{s−j} + loadings[s]·v + estimation[s]·w.

    Being linear, all of it can be carried from a differenced left side to its level.
    """

    variable: Variable
    mean: Floats
    responses: Floats  # to each shock of a coming period, so many periods after it: for ARIMA, σψ_j in one column
    loadings: Floats  # on any other shocks, such as the unknown state at the end of the sample. It may have no columns
    estimation: Floats  # the path's Jacobian in the parameters, times a square root of their covariance
    df: float = math.inf  # of the t distribution that intervals take
    correction: float = 1.0  # what intervals multiply the shocks' variance by: n/(n − k), if it was estimated over n
    rival: "Projection | None" = None  # under estimates less their bias. The interval takes in its interval too


def require_determined(future: Future, aliases: Sequence[Alias], x: Floats, typical: Floats) -> None:
    """`x` has the regressors of each coming period as a row, and `typical` their sizes in the sample."""
    for alias, depends in undetermined(aliases, x.T, typical, are_levels=True):
        raise DataError(
            f"The forecast for {future.axis.name(future.places[depends.argmax()])} depends on {alias.name}, which the "
            "fit dropped as collinear, so the data do not determine it. Take that term out of the model."
        )
