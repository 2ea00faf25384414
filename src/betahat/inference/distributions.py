"""The reference distributions of tests and intervals: t and F, which on infinite degrees of freedom are z and χ²/q."""

import math
from numbers import Integral, Real
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from betahat.display import numbers
from betahat.errors import SpecError, quoted
from betahat.numerics.arrays import Floats

Numbers = float | Floats
Alternative = Literal["!=", "<", ">"]

USUAL_LEVEL = 0.95  # of an interval
SIGNIFICANCE = 0.05  # of every verdict


def t_cdf(t: Numbers, df: Numbers) -> Floats:
    if isinstance(df, np.ndarray):
        normal = np.isinf(df)
        return np.where(normal, special.ndtr(t), special.stdtr(np.where(normal, 1, df), t))
    return np.asarray(special.ndtr(t) if math.isinf(df) else special.stdtr(df, t))


def t_pvalue(t: Numbers, df: Numbers, alternative: Alternative = "!=") -> Floats:
    if alternative == "!=":
        return np.asarray(2 * t_cdf(-np.abs(t), df))
    return t_cdf(t if alternative == "<" else -t, df)


def chi2_pvalue(statistic: float, df: int) -> float:
    return float(special.chdtrc(df, statistic))


def chi2_critical(df: int) -> float:
    """The value past which a verdict rejects."""
    return float(special.chdtri(df, SIGNIFICANCE))


def f_critical(df: tuple[int, float]) -> float:
    return float(special.fdtri(*df, 1 - SIGNIFICANCE))


def f_pvalue(statistic: float, df: tuple[int, float]) -> float:
    q, denominator = df
    return chi2_pvalue(q * statistic, q) if math.isinf(denominator) else float(special.fdtrc(*df, statistic))


def check_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise SpecError(f"level is a share between 0 and 1, such as 0.95, but is {quoted(level)}.")
    return level


def check_seed(seed: int | None) -> int | None:
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise SpecError("seed is a whole number from 0, or None for fresh draws.")
    return seed


def critical_value(df: Numbers, level: float) -> Floats:
    """The c for which P(|t| < c) is `level`."""
    tail = (1 - float(check_level(level))) / 2
    if isinstance(df, np.ndarray):
        normal = np.isinf(df)
        return -np.where(normal, special.ndtri(tail), special.stdtrit(np.where(normal, 1, df), tail))
    return np.asarray(-special.ndtri(tail) if math.isinf(df) else -special.stdtrit(df, tail))


class Interval(NamedTuple):
    lower: Floats
    upper: Floats


def interval(estimate: Numbers, std_error: Numbers, df: Numbers, level: float) -> Interval:
    """estimate ± c × std_error."""
    margin = critical_value(df, level) * std_error
    return Interval(estimate - margin, estimate + margin)


def letter(df: float) -> str:
    """What an estimate over its standard error is called."""
    return "z" if math.isinf(df) else "t"


def described(df: float) -> str:
    return "z and chi2 tests" if math.isinf(df) else f"t and F on {df:,.0f} degrees of freedom"


def chi2_text(statistic: float, q: int) -> str:
    return f"chi2({q}) = {numbers.number(q * statistic, 4)}"


def joint_text(statistic: float, df: tuple[int, float]) -> str:
    """An F statistic, or the χ² that it stands for."""
    if math.isinf(df[1]):
        return chi2_text(statistic, df[0])
    return f"F({numbers.degrees(df)}) = {numbers.number(statistic, 4)}"
