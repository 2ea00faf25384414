"""Write a model and a hypothesis as text; get the right estimator, the right test and the reasons for both."""

from betahat import datasets
from betahat.api import compare, fit, plan, read
from betahat.errors import DataError, Error, HypothesisError, IdentificationError, SpecError
from betahat.inference.results import Estimate, Test
from betahat.planner.plan import Plan
from betahat.result import Fit
from betahat.version import VERSION as __version__

__all__ = [
    "DataError",
    "Error",
    "Estimate",
    "Fit",
    "HypothesisError",
    "IdentificationError",
    "Plan",
    "SpecError",
    "Test",
    "__version__",
    "compare",
    "datasets",
    "fit",
    "plan",
    "read",
]
