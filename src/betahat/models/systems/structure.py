"""A system as one matrix: each equation and identity is a row of weights on the joint columns, A x = e."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.design.blocks import Design
from betahat.design.joint import JointColumns
from betahat.display import numbers
from betahat.errors import DataError
from betahat.estimation.reduction import Reduction
from betahat.language.formula import Formula, Identity
from betahat.language.terms import INTERCEPT, is_sum, summands
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms

_ROUNDED = 0.01  # of the variation in its largest term: how far an identity may be off in published figures


@dataclass(frozen=True, eq=False)
class Structure:
    formula: Formula
    design: Design

    @cached_property
    def columns(self) -> JointColumns:
        return JointColumns(self.design)

    @cached_property
    def labels(self) -> list[str]:
        return [*(column.name for column in self.design.layout.columns), self.formula.outcome.label]

    @cached_property
    def exogenous(self) -> Integers:
        return np.array(self.design.layout.written, dtype=np.intp)

    @cached_property
    def distinct_exogenous(self) -> Integers:
        """Without those that only code a term another way, for some equation."""
        return self.exogenous[: self.design.layout.exogenous]

    @cached_property
    def endogenous(self) -> Integers:
        """The left sides first, in written order."""
        lefts = [*self.formula.outcomes, *(identity.left for identity in self.formula.identities)]
        first = [place for left in lefts if (place := self.columns.place_of(left.node)) is not None]
        others = np.setdiff1d(np.arange(self.columns.width), self.exogenous).tolist()
        return np.array(list(dict.fromkeys([*first, *others])), dtype=np.intp)

    def names(self, columns: Integers) -> list[str]:
        return [self.labels[j] for j in columns]

    @cached_property
    def stated(self) -> Floats:
        """The rows of the identities that were written."""
        return np.array([self._row(own) for own in self.formula.identities]).reshape(-1, self.columns.width)

    def _row(self, identity: Identity) -> Floats:
        row = np.zeros(self.columns.width)
        weights = [(variable, -own) for term, own in identity.weights.items() for variable in term.variables]
        for variable, weight in [(identity.left, 1.0), *weights]:
            if (place := self.columns.place_of(variable.node)) is None:
                message = f"{variable.label} is not one column of numbers, so it cannot stand in an identity."
                raise DataError(message, variable.node.span)
            row[place] += weight
        if self.formula.has_intercept:
            row[0] -= identity.weights.get(INTERCEPT, 0.0)
        return row

    @cached_property
    def identities(self) -> Floats:
        """Those, and one for each endogenous term that is a sum of the system's others, as I(a + b) or diff(y) is."""
        rows, lefts = [*self.stated], {identity.left for identity in self.formula.identities}
        for variable in (self.formula.outcome, *(term.variables[0] for term in self.formula.endogenous)):
            if is_sum(variable.node) and variable not in lefts:
                lefts.add(variable)
                parts = [(True, variable.node), *((not added, part) for added, part in summands(variable.node))]
                places = [self.columns.place_of(part) for _, part in parts]
                if None not in places:
                    signs = [1.0 if added else -1.0 for added, _ in parts]
                    rows.append(np.bincount(np.array(places), signs, self.columns.width))
        return np.array(rows).reshape(-1, self.columns.width)

    def check_identities(self, reduction: Reduction) -> None:
        """One that is mistyped would change only the reduced form, where nothing would show it."""
        system, about_mean = reduction.system, slice(int(self.formula.has_intercept), None)
        for identity, weights in zip(self.formula.identities, self.stated, strict=True):
            row = weights / (scale := max(float(np.abs(weights).max()), 1.0))  # a huge one's square would overflow
            gap, variation = np.linalg.norm(system.factor @ row), norms(system.factor[about_mean]) * np.abs(row)
            if gap > _ROUNDED * variation.max() + system.noise @ np.abs(row):
                typical = numbers.number(scale * float(gap / np.sqrt(reduction.total_weight)), 3)
                raise DataError(
                    f"The identity {identity.text} does not hold in the data: its sides differ by about {typical}. "
                    "Mend its terms or signs; or to estimate it, write it with ~.",
                    identity.left.node.span,
                )
