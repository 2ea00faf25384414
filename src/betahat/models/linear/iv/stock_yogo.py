"""Stock and Yogo's 5% critical values for the Cragg-Donald F statistic.

The numbers are those of Stock and Yogo (2005), "Testing for Weak Instruments in Linear IV Regression", as tabulated
in gretl's source (beside its `stock_yogo_lookup`). They were checked against two other public copies, not against
the paper itself: a Rust transcription of NBER Technical Working Paper 284 (both 2SLS tables) and the matrices
`tslsbias` and `limlsize` of a Stata ado-file (2SLS bias and LIML size).
"""

import csv
from functools import cache
from importlib.resources import files


def critical_values(endogenous: int, instruments: int, estimator: str) -> dict[str, float]:
    """The F above which instruments are not weak, by the distortion tolerated; empty where none is tabulated.

    "10% size" bounds the true size of a nominal 5% Wald test; "5% bias" bounds the bias relative to that of OLS.
    `instruments` counts the excluded ones, and `estimator` is "2SLS" or "LIML".
    """
    prefix = f"{estimator}:{endogenous}:"
    row = _rows().get(instruments, {})
    return {key.removeprefix(prefix): float(value) for key, value in row.items() if value and key.startswith(prefix)}


@cache
def _rows() -> dict[int, dict[str, str]]:
    """A row for each count of instruments, its columns headed estimator:endogenous:criterion."""
    text = files("betahat.models.linear.iv").joinpath("stock_yogo.csv").read_text(encoding="ascii")
    return {int(row["instruments"]): row for row in csv.DictReader(text.splitlines())}


def for_wald_tests(endogenous: int, instruments: int) -> float:
    """The F above which 2SLS's 5% Wald test rejects at most 10% of true nulls.

    The table ends at 30 instruments, by when it rises in a straight line; and at two endogenous regressors, which
    stand for more.
    """
    last = max(_rows())
    before, end = (critical_values(min(endogenous, 2), own, "2SLS")["10% size"] for own in (last - 1, last))
    if instruments > last:
        return end + (end - before) * (instruments - last)
    return critical_values(min(endogenous, 2), instruments, "2SLS")["10% size"]
