"""Write a model and a hypothesis as text; get the right estimator, the right test and the reasons for both."""

from importlib import import_module
from typing import TYPE_CHECKING

from betahat.errors import Caution, DataError, Error, HypothesisError, IdentificationError, SpecError
from betahat.version import VERSION as __version__

if TYPE_CHECKING:
    from betahat import datasets, plots
    from betahat.api import cointegration, compare, fit, plan, read, series, table
    from betahat.descriptives import balance, describe
    from betahat.display.marked import latex
    from betahat.estimation.plan import Plan
    from betahat.inference.estimates import Estimate
    from betahat.inference.posterior import PosteriorEstimate, PosteriorTest
    from betahat.inference.tests import Test
    from betahat.reporting.tables.formats import Table
    from betahat.result import Fit
    from betahat.running import Run, fit_many, run

__all__ = [
    "Caution",
    "DataError",
    "Error",
    "Estimate",
    "Fit",
    "HypothesisError",
    "IdentificationError",
    "Plan",
    "PosteriorEstimate",
    "PosteriorTest",
    "Run",
    "SpecError",
    "Table",
    "Test",
    "__version__",
    "balance",
    "cointegration",
    "compare",
    "datasets",
    "describe",
    "fit",
    "fit_many",
    "latex",
    "plan",
    "plots",
    "read",
    "run",
    "series",
    "table",
]

# Each is imported on first use, so that `betahat --help` does not wait for pandas and SciPy.
_HOMES = {
    **dict.fromkeys(("cointegration", "compare", "fit", "plan", "read", "series", "table"), "api"),
    **dict.fromkeys(("balance", "describe"), "descriptives"),
    "latex": "display.marked",
    "Estimate": "inference.estimates",
    "Test": "inference.tests",
    **dict.fromkeys(("PosteriorEstimate", "PosteriorTest"), "inference.posterior"),
    **dict.fromkeys(("Run", "fit_many", "run"), "running"),
    "Fit": "result",
    "Plan": "estimation.plan",
    "Table": "reporting.tables.formats",
    "datasets": "datasets",
    "plots": "plots",
}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for an attribute

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise import_module("betahat.habits.attributes").no_function(name, __all__)
        home = import_module(f"betahat.{_HOMES[name]}")
        globals()[name] = home if name == _HOMES[name] else getattr(home, name)
        return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)
