"""What the tests of unit effects look at: the model without them, whichever way the fit treats them."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial

import numpy as np

from betahat.data.labels import Labels
from betahat.design.blocks import Block
from betahat.errors import HypothesisError, listing
from betahat.language.trends import slopes_of
from betahat.models.linear.regression import Regression
from betahat.models.panel.components import PartFit
from betahat.models.panel.decomposition import PURPOSE, Decomposition, decompose, sum_of_squares
from betahat.models.panel.lagged_outcome import units_of
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import is_nested

# Effects beside the units' enter as dummies. These bound their number, and the rows times its square.
_MOST_DUMMIES, _MOST_WORK = 1_000, 2e10


class Treatment(Enum):
    POOLED = "pooled"
    RANDOM = "random"
    FIXED = "fixed"


@dataclass(frozen=True, eq=False)
class UnitEffects:
    """The tests are of the unrestricted model."""

    fit: Regression
    treatment: Treatment
    known: Decomposition | None = None  # if the fit has made it already

    @cached_property
    def parts(self) -> Decomposition:
        """Of a constant and dummies for any other absorbed effects, and then of the fit's own columns."""
        fit = self.fit
        assert fit.unit is not None
        if not 1 < len(units_of(fit).levels) < fit.nobs:
            raise HypothesisError("It needs several units, and some with several rows.")
        if self.known:
            return self.known
        others = self._other_effects() if fit.effects else None
        width = fit.layout.width + sum(len(group.levels) for group in others or ())
        rows = fit.rows.map(partial(_with_dummies, others, [*range(fit.layout.width - 1), -1]), width)
        return decompose(rows, fit.unit, fit.layout.instruments, fit.layout.endogenous)

    @property
    def first_own(self) -> int:
        """The place of the fit's own first column."""
        return self.parts.within.width - self.fit.layout.width

    def _other_effects(self) -> list[Labels]:
        fit, units, others = self.fit, units_of(self.fit), {}
        for term in fit.formula.effects:
            if slopes_of(term):
                raise HypothesisError(f"It compares models of the units' levels, and {term} has slopes too.")
            group = fit.rows.whole(PURPOSE).sample.groups(term)
            if not is_nested(group.codes, len(group.levels), units.codes):
                others[term] = group
            elif len(group.levels) > len(units.levels):
                raise HypothesisError(f"The fixed effects of {term} are finer than the units, and so hold theirs.")
        levels = sum(len(group.levels) for group in others.values())
        if levels > _MOST_DUMMIES or fit.rows.length(fit.nobs) * levels**2 > _MOST_WORK:
            raise HypothesisError(f"It takes a dummy for each level of {listing(list(others))}, and they are too many.")
        return list(others.values())

    @cached_property
    def pooled(self) -> PartFit:
        return PartFit.of(self.parts.pooled)

    @cached_property
    def within(self) -> PartFit:
        return PartFit.of(self.parts.within)

    @cached_property
    def residual(self) -> Floats:
        """Of the pooled fit, as weights on a row block. Every test starts here, so here are their conditions."""
        parts, residual = self.parts, self.pooled.residual
        if self.df[0] <= 0:
            raise HypothesisError("The regressors already give each unit a level of its own.")
        if residual is None:
            raise HypothesisError("The instruments do not identify the pooled model.")
        if self.df[1] <= 0 or not sum_of_squares(parts.within, residual):
            raise HypothesisError("It needs residuals that vary within units, and the model leaves none.")
        return residual

    @property
    def df(self) -> tuple[int, int]:
        """Those that fixed effects add to the pooled model, and those that they leave."""
        parts = self.parts
        return parts.count + self.within.rank - self.pooled.rank, parts.nobs - parts.count - self.within.rank


def _with_dummies(effects: list[Labels] | None, own: list[int], block: Block) -> Block:
    columns = block.less_offset()[own]
    if effects is None:
        return block.holding(columns)
    dummies = [group.codes[block.positions] == np.arange(1, len(group.levels))[:, None] for group in effects]
    return block.holding(np.vstack([np.ones(block.count), *dummies, columns]))
