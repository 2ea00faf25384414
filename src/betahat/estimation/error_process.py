"""The contract of a regression whose error follows lag polynomials, for those who write its equation."""

from abc import abstractmethod
from typing import NamedTuple

from betahat.estimation.capabilities import Capability


class LagFactor(NamedTuple):
    """1 ± Σ cⱼ L^(j × step)."""

    letter: str
    places: range  # of the c, among the parameters
    sign: float
    step: int


class ErrorProcess(NamedTuple):
    """The `autoregressive` factors and the differences, applied to the error, equal the others applied to a shock."""

    autoregressive: list[LagFactor]
    differences: dict[int, int]  # how many at each lag
    moving_average: list[LagFactor]
    drift: int | None  # the place of the coefficient that multiplies time, if the intercept has become that


class HasErrorProcess(Capability):
    needs = "a regression with ARIMA errors"

    @property
    @abstractmethod
    def error_process(self) -> ErrorProcess: ...
