"""From a left side such as diff(log(y)) back to y itself."""

from dataclasses import dataclass

import numpy as np

from betahat.design.future import Future
from betahat.design.lag_forms import lag_form, level_of
from betahat.estimation.projection import Projection
from betahat.language.nodes import Name, Node
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats
from betahat.numerics.recursion import recursion
from betahat.postestimation.levels import Logged, logged


@dataclass(frozen=True)
class LeftSide:
    """It is a(L) z, for a polynomial a in the lag and a series z, which may be a log."""

    variable: Variable

    @property
    def series(self) -> Node:
        return level_of(self.variable.node)

    @property
    def log(self) -> Logged | None:
        return logged(self.series)

    @property
    def level(self) -> Variable:
        node = self.log.variable if self.log else self.series
        if node == self.variable.node:
            return self.variable
        return Variable(node, node.name if isinstance(node, Name) else node.text)

    @property
    def polynomial(self) -> Floats:
        weights = lag_form(self.variable.node, self.series).weights
        return np.array([weights.get(lag, 0.0) for lag in range(max(weights) + 1)])

    def along(self, future: Future, path: Floats) -> Floats:
        """Its values, were z to take this path."""
        past = future.history(self.series, len(self.polynomial) - 1)
        return np.convolve(np.concatenate([past, path]), self.polynomial, "valid")

    def undifferenced(self, future: Future, own: Projection) -> Projection:
        """That of z: a(L) z is solved forward from the last values of z, and its errors from 0."""
        a = self.polynomial
        return own._replace(
            mean=recursion(a, own.mean - self.along(future, np.zeros(future.steps))),
            responses=recursion(a, own.responses),
            loadings=recursion(a, own.loadings),
            estimation=recursion(a, own.estimation),
        )
