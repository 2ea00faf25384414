"""The reduced form that a complete system implies: By = Γx + e gives y = Πx + B⁻¹e, for Π = B⁻¹Γ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from betahat.design.blocks import Block
from betahat.errors import DataError, counted, listing
from betahat.estimation.mean import Points
from betahat.inference.estimates import delta_method
from betahat.models.systems.solved import SolvedSystem
from betahat.models.systems.structure import Structure
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import norms
from betahat.postestimation.new_rows import new_rows

_SINGULAR = 1e12  # the condition number of B, free of units
_UNRELATED = 1e-10  # of a column's length: the part that another has in it, when that is only rounding
_ROUNDING = 1e-14  # of the largest entry in a row of B⁻¹, free of units; one so small is 0 by the system's structure


@dataclass(frozen=True, eq=False)
class ImpliedForm:
    fit: SolvedSystem

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.fit.formula, self.fit.rows.design)

    def _require_complete(self) -> None:
        count, names = len(self._rows), self.structure.names(self.structure.endogenous)
        if count != len(names):
            cure = "Add an equation for each that has none, or an identity, as in identity: y = c + i + g."
            raise DataError(
                f"The reduced form needs an equation or identity for each endogenous variable, but there are {count} "
                f"for {counted(len(names), 'variable')}: {listing(names, 20)}. "
                + (cure if count < len(names) else "Name the others with endogenous, or remove an equation.")
            )

    @cached_property
    def _rows(self) -> Floats:
        """[B, −Γ], in the order of the joint columns."""
        residuals = self.fit.step.residual_weights(self.fit.solution.weighted.params)
        return np.vstack([residuals.T, self.structure.identities])

    @cached_property
    def _inverse(self) -> Floats:
        """B⁻¹."""
        self._require_complete()
        units = norms(self.fit.step.factor)[self.structure.endogenous]
        scaled = self._rows[:, self.structure.endogenous] * units
        sizes = np.abs(scaled).max(axis=1)
        if not sizes.all() or np.linalg.cond(scaled / sizes[:, None]) > _SINGULAR:
            raise DataError(
                "The equations do not determine the endogenous variables, so there is no reduced form. Check that no "
                "identity follows from the others, and that no restriction makes two equations parallel."
            )
        inverse = np.linalg.inv(scaled / sizes[:, None])
        inverse[np.abs(inverse) < _ROUNDING * np.abs(inverse).max(axis=1, keepdims=True)] = 0
        return np.asarray(units[:, None] * inverse / sizes)

    @cached_property
    def multipliers(self) -> Floats:
        """Π."""
        return np.asarray(-self._inverse @ self._rows[:, self.structure.exogenous])

    def table(self, level: float) -> pd.DataFrame:
        """By the delta method (Goldberger, Nagar and Odeh, 1961): the coefficient of column c in equation j moves Π by
        column j of B⁻¹, times the reduced form of c."""
        fit, structure, step = self.fit, self.structure, self.fit.step
        shown, moves = structure.distinct_exogenous, self._exogenous_moves()
        multipliers, of_columns = self.multipliers @ moves, np.zeros((structure.columns.width, len(shown)))
        of_columns[structure.exogenous], of_columns[structure.endogenous] = moves, multipliers
        gradients = np.zeros((multipliers.size, len(fit.names.labels)))
        each = self._inverse[:, None, step.owners] * (of_columns.T @ step.regressors)
        gradients[:, fit.places] = each.reshape(len(gradients), len(fit.places))
        values = np.where(np.isin(shown, self._dropped) | ~moves.any(axis=0), np.nan, multipliers).ravel()
        names = [structure.names(structure.endogenous), structure.names(shown)]
        # The data determine a reduced form however weak the instruments, so only the other safeguards apply.
        found = delta_method(values, gradients, replace(fit.coefficients, meat=fit.meat))
        table = found.tidy([""] * len(values), level, deciding=True)
        return table.set_axis(pd.MultiIndex.from_product(names, names=["endogenous", "exogenous"]))

    def _exogenous_moves(self) -> Floats:
        """How each exogenous column moves with each distinct one.

        One equation may have year and another I(year - 1931), or they may code a factor differently. A column that
        earlier ones account for moves with those, and cannot move alone.
        """
        step, exogenous, shown = self.fit.step, self.structure.exogenous, self.structure.distinct_exogenous
        moves = np.eye(len(exogenous), len(shown))
        if step.has_spare_rows:
            tied, lengths = ~step.instruments[exogenous].any(axis=1), norms(step.factor)
            weights = step.explained(np.eye(len(lengths))[:, exogenous[tied]])[shown].T
            moves[tied] = weights * (np.abs(weights) * lengths[shown] > _UNRELATED * lengths[exogenous[tied], None])
        return moves

    @property
    def _dropped(self) -> Integers:
        """The joint columns that some equation dropped as collinear."""
        pairs = zip(self.fit.step.fits.values(), self.fit.step.selections, strict=True)
        return np.concatenate([own.argmax(axis=0)[list(fit.written)][fit.coefficients.dropped] for fit, own in pairs])

    def predict(self, new: object) -> pd.DataFrame:
        """Πx, plus B⁻¹ times any absorbed effects."""
        self._require_complete()
        if len(self._dropped):
            names = listing(self.structure.names(np.unique(self._dropped)))
            raise DataError(
                f"The reduced form is not determined while {names} is collinear. Take it out of the system."
            )
        rows, exogenous = new_rows(self.fit, new, weighted=False), self.structure.exogenous
        effects: Sequence[Floats] = self.fit.effects.fitted if self.fit.effects else ()
        by_level = [self._inverse @ self._rows @ own.T for own in effects]

        def solved(points: Points, block: Block) -> Floats:
            absorbed = (placed.take(own.T).T for own, placed in zip(by_level, points.groups or (), strict=True))
            return np.asarray(self.multipliers @ block.matrix[exogenous] + sum(absorbed))

        columns = zip(self.structure.names(self.structure.endogenous), rows.gather(solved), strict=True)
        return pd.DataFrame({name: rows.on_all_rows(values) for name, values in columns}, rows.index)
