"""All that a family writes of a likelihood: a row's log-likelihood, with two derivatives in its linear indexes.

The first indexes are x'b, one for each equation, and the very first has any offset. The rest are linear in the
ancillary parameters, such as σ or the cut points.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from betahat.estimation.presentation import EquationForm
from betahat.inference.distributions import Numbers
from betahat.models.likelihood.expectations import Expectation
from betahat.numerics.arrays import Floats
from betahat.numerics.derivatives import Derivatives

Margin = Sequence[Numbers]  # in each row, a weight for each index


class Start(NamedTuple):
    """Rough estimates, if no slope mattered."""

    intercepts: Sequence[float]  # one for each equation
    ancillary: Sequence[float] = ()


class Likelihood(ABC):
    """It travels to the rows, so it holds none."""

    ratio = ""  # what exp(b) is, where that has a name
    is_concave = True  # in every row's indexes
    is_inflated = False  # in a small sample, all its parameters come out too large
    spread_name = ""  # of the ancillary parameter that says how much the outcome varies, if one does
    shows_effects = True  # whether the summary gives average marginal effects, as the coefficients say little
    # What it becomes when its last ancillary parameter is 0, if that may be 0 but not less. `loglik` must then give
    # the expected information, in which that parameter is apart from the others.
    at_floor: "type[Likelihood] | None" = None

    @abstractmethod
    def loglik(self, y: Floats, indexes: Sequence[Floats]) -> Derivatives: ...

    @abstractmethod
    def start(self) -> Start: ...

    @property
    @abstractmethod
    def expectations(self) -> Mapping[object, Expectation]:
        """What is predicted: one mean under None, or the probability of each category under its own value."""

    @property
    @abstractmethod
    def equation_form(self) -> EquationForm: ...

    def form_of(self, equation: str | None) -> EquationForm:
        """That of one of its `equations`."""
        return self.equation_form

    def constant(self, y: Floats) -> Floats | None:
        """A part of the log-likelihood that no parameter changes, which `loglik` may leave out to save time."""
        return None

    @property
    def scope(self) -> str:
        """What it is the likelihood of. Only those of the same thing compare."""
        return "the probability of the outcome"

    # The parameters

    @property
    def equations(self) -> tuple[str | None, ...]:
        return (None,)

    @property
    def ancillary(self) -> tuple[str, ...]:
        """The names of the parameters that follow the coefficients."""
        return ()

    def carriers(self, y: Floats) -> Sequence[Floats] | None:
        """For each further index, what multiplies each ancillary parameter in each row.

        With None, each is an index itself, and comes as one value for all the rows.
        """
        return None

    @property
    def shift(self) -> Floats | None:
        """Where the ancillary parameters stand in for the intercept: the change in them that adds 1 to x'b."""
        return None

    @property
    def units(self) -> Sequence[float]:
        """A change that matters: in the index of each equation, and then in each ancillary parameter."""
        return [1.0] * (len(self.equations) + len(self.ancillary))

    @property
    def size(self) -> float:
        """The order of a row's information, in those units."""
        return 1.0

    # Where there is no maximum, or more than one

    def margins(self, y: Floats) -> Sequence[Margin]:
        """Combinations of the indexes such that a row's likelihood never falls as long as none of them does.

        Weights of 0 leave one out for a row. With these, separation is found; with none, it is not looked for.
        """
        return ()

    def ladder(self, ancillary: Floats) -> Sequence[float]:
        """Values of the last ancillary parameter at which to look for a higher maximum than this one, if any may be."""
        return ()

    def failure(self, ancillary: Floats) -> str:
        """The cause and the cure, if the search has taken an ancillary parameter to the edge of its range."""
        return ""

    def notes(self, ancillary: Floats) -> list[str]:
        """On their estimates."""
        return []

    def effect_step(self, newton: Floats) -> Floats:
        """A safe step for a fixed effect that may be far from its estimate, given Newton's."""
        return np.clip(newton, -1, 1)
