"""A fitted vector error-correction model. It only hands work on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from betahat.design.future import Future
from betahat.errors import DataError, listing
from betahat.estimation.capabilities import Cointegrated, Comparable
from betahat.estimation.diagnostics import Check, DiagnosticChoices, Diagnostics
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.inference.coefficients import Coefficients
from betahat.inference.tests import Test
from betahat.models.timeseries.var import forecasting, likelihood
from betahat.models.timeseries.var.bootstrap import Reselect
from betahat.models.timeseries.var.calibration import Calibration
from betahat.models.timeseries.var.diagnostics import diagnose, other_roots
from betahat.models.timeseries.var.fit import SeriesFit, VARFit
from betahat.models.timeseries.var.plan import SeriesPlan
from betahat.models.timeseries.var.ranks import ignored_terms, rank_finding, tested_rank
from betahat.models.timeseries.var.relations import Relations, normalised, reduced_rank_of
from betahat.models.timeseries.var.relations_shown import RelationsPresentation
from betahat.models.timeseries.var.solved import SolvedVAR
from betahat.models.timeseries.var.terms import differenced, lags_of, written_out
from betahat.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class VECMFit(SeriesFit, Cointegrated):
    """Its parameters are α and the other coefficients given β, whose own error is of a smaller order."""

    relations: Relations

    @classmethod
    def estimating(cls, plan: SeriesPlan, levels: VARFit, relations: Relations) -> Self:
        history, changes = levels.history, [differenced(own) for own in levels.formula.series]
        lags, ranges = lags_of(changes, levels.order - 1)
        added, texts = [*relations.variables(), *lags], [*relations.names, *ranges]
        if not added and not history.exogenous:
            raise DataError("With no relations, lags or terms, there is nothing to estimate. Write 1 after the ~.")
        written = written_out(history.plan.model, history.plan.layout, changes, added, texts)
        rows = levels.rows.redesigned(written.design(history.base.design))
        selection = block_diag(np.eye(history.exogenous), relations.selection)
        reduction = levels.reduction.part(rows, selection, 0, 0)
        parts = history, levels.order, levels.choice, reduction, levels.drops_terms
        name = f"VECM({relations.rank}, {levels.order - 1})"
        return cls(plan.fitting(written, reduction, name), None, *parts, relations)

    @cached_property
    def _calibration(self) -> Calibration:
        return self.unrestricted._calibration if self.restriction else Calibration(self, self.relations)

    @cached_property
    def coefficients(self) -> Coefficients:
        if self.restriction or not self.relations.rank:
            return self.estimates
        return replace(self.estimates, meat=replace(self.estimates.meat, safeguards=self._calibration))

    @property
    def parameters(self) -> int:
        return self.free_coefficients + self.relations.rank * (self.count - self.relations.rank)

    @property
    def first_p(self) -> int:
        return 0

    @property
    def selection(self) -> Floats:
        return self.relations.selection

    @property
    def reselect(self) -> Reselect:
        return self.relations.reselect

    @cached_property
    def levels(self) -> SolvedVAR:
        """The VAR with no rank imposed, under this covariance."""
        levels = self.relations.levels
        return levels if levels.covariance == self.covariance else levels.with_covariance(self.covariance)

    def cointegrating_vectors(self, level: float) -> pd.DataFrame:
        if not self.relations.rank:
            raise DataError("The rank is 0, so there are no cointegrating vectors. To impose one, use vecm(1).")
        return self._calibration.vectors(level)

    @property
    def presentation(self) -> Presentation:
        return RelationsPresentation(self, self.levels, self.equations, self.reselect, self._calibration)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        stable = partial(other_roots, self, self.count - self.relations.rank)
        rank = Check("Rank", partial(rank_finding, self.levels, self.relations.rank))
        return diagnose(
            self.unrestricted, self.levels, {"stability": Check("Stability", stable), "rank": rank}, choices
        )

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        """Only at one rank: between two, the likelihood ratio is Johansen's, and not χ²."""
        if not isinstance(smaller, VECMFit) or smaller.relations.rank != self.relations.rank or smaller.restriction:
            return None
        return likelihood.nested_test(smaller, self, hypothesis)

    def projections(self, future: Future) -> Sequence[Projection]:
        found = forecasting.projections(self, future, partial(self.relations.errors_at, self.unrestricted))
        is_a_var = self.relations.rank == self.count and not self.restriction
        return forecasting.allowing_for_bias(self.levels, future, found) if is_a_var else found


def error_correction(plan: SeriesPlan, levels: VARFit, asked: int | None) -> VECMFit:
    """From the VAR in levels. Left out, the rank is chosen."""
    rank, notes = tested_rank(levels) if asked is None else asked, []
    if asked is None:
        plan = replace(plan, orders=(("Rank", f"{rank}, chosen by Johansen's trace test at 5%"), *plan.orders[1:]))
        if ignored := ignored_terms(levels):
            notes.append(f"The test of the rank leaves out {listing(ignored)}. If that matters, give the rank.")
    if rank == 0:
        notes.append("With rank 0 the series are not cointegrated, and this is a VAR in their differences.")
    if rank == levels.count:
        notes.append(f"With full rank the series are stationary, and this is var({levels.order}) written otherwise.")
    relations = Relations(levels, normalised(reduced_rank_of(levels), rank))
    return VECMFit.estimating(replace(plan, remarks=(*plan.remarks, *notes)), levels, relations)
