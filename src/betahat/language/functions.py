"""The functions that act on one row at a time. They serve formulas and hypotheses alike."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from betahat.language.dual import choose, primal


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _round(x: Any, digits: Any = 0.0) -> Any:
    return np.rint(x * np.power(10.0, digits)) / np.power(10.0, digits)


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    return choose(np.isnan(primal(test)), np.nan, choose(primal(test) != 0, yes, no))


def _clip(x: Any, lower: Any, upper: Any) -> Any:
    return np.minimum(np.maximum(x, lower), upper)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "log": _log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "expm1": np.expm1,
    "exp10": lambda x: np.power(10.0, x),
    "sqrt": np.sqrt,
    "cbrt": np.cbrt,
    "square": np.square,
    "power": np.power,
    "abs": np.absolute,
    "sign": np.sign,
    "floor": np.floor,
    "ceiling": np.ceil,
    "round": _round,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "logit": lambda p: np.log(p) - np.log1p(-p),
    "pmin": np.minimum,
    "pmax": np.maximum,
    "clip": _clip,
    "ifelse": _ifelse,
}

# Other spellings, from R, NumPy and Stata, of these functions and of the transforms.
ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ln": "log",
    "absolute": "abs",
    "ceil": "ceiling",
    "minimum": "pmin",
    "maximum": "pmax",
    "where": "ifelse",
    "factor": "C",
    "as.factor": "C",
    "as.numeric": "number",
    "standardize": "scale",
    "is.na": "missing",
    "isnan": "missing",
}


@cache
def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if isinstance(function, np.ufunc):
        return inspect.signature((lambda x: 0) if function.nin == 1 else (lambda x, y: 0))
    return inspect.signature(function)
