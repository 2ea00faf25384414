"""A fitted VAR with all that it can do. It only hands work on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import NoReturn, Self

import pandas as pd

from betahat.design.future import Future
from betahat.errors import DataError, listing
from betahat.estimation.capabilities import (
    ChoosesOrders,
    Comparable,
    Forecasts,
    HasEquations,
    HasResponses,
    HasRoots,
    Restrictable,
)
from betahat.estimation.diagnostics import Check, DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import FittedModel, TestMethod
from betahat.estimation.measures import criteria
from betahat.estimation.presentation import Presentation
from betahat.estimation.projection import Projection
from betahat.estimation.reduction import reduce_rows
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis
from betahat.inference.tests import Test
from betahat.language.vocabulary import Variable
from betahat.models.systems.sigma import correlations
from betahat.models.timeseries.root_table import root_table
from betahat.models.timeseries.var import forecasting, likelihood, responses
from betahat.models.timeseries.var.bootstrap import Reselect
from betahat.models.timeseries.var.checks import check_size, has_full_rank
from betahat.models.timeseries.var.diagnostics import diagnose, stability
from betahat.models.timeseries.var.history import SeriesHistory
from betahat.models.timeseries.var.order import ORDER_CRITERIA, OrdersTried
from betahat.models.timeseries.var.plan import SeriesPlan
from betahat.models.timeseries.var.presentation import SeriesPresentation
from betahat.models.timeseries.var.safeguards import LagSafeguards
from betahat.models.timeseries.var.solved import SolvedVAR


class SeriesFit(SolvedVAR, HasEquations, Restrictable, Comparable, Forecasts, HasResponses, HasRoots, ChoosesOrders):
    """What a VAR and a VECM share."""

    instead = "Each equation is a fit of its own in fit.equations."
    criteria = MappingProxyType({"loglik": "log-lik.", "aic": "AIC", "hqic": "HQIC", "bic": "BIC"})

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        """The criteria count the coefficients and the distinct entries of Σ."""
        count = self.parameters + math.comb(self.count + 1, 2)
        found = criteria(ORDER_CRITERIA, lambda: self.loglik, count, self.nobs, self.weighting)
        return {"loglik": lambda: self.loglik, **found}

    @cached_property
    def equations(self) -> Mapping[str, FittedModel]:
        return self.joint.equations if self.restriction else self.joint.alone

    def residual_covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.impact @ self.impact.T, self.labels, self.labels)

    def residual_correlations(self) -> pd.DataFrame:
        return pd.DataFrame(correlations(self.impact.T), self.labels, self.labels)

    def reduced_form(self, level: float) -> NoReturn:
        raise DataError(f"A {self.plan.estimator} is its own reduced form. See tidy() and impulse_responses().")

    def solved_at(self, new: object) -> NoReturn:
        raise DataError(f"A {self.plan.estimator} is its own reduced form, so leave out scale.")

    def restricted(self, hypothesis: Hypothesis) -> Self:
        return replace(self, restriction=self.joint.restriction_by(hypothesis)).worked_out()

    @cached_property
    def unrestricted(self) -> Self:
        return replace(self, restriction=None) if self.restriction else self

    @property
    def scope(self) -> str:
        names = sorted(own.node.text for own in self.formula.series)
        return f"that of {listing(names, len(names))}"

    @property
    def forecast_of(self) -> Sequence[Variable]:
        return self.formula.series

    @property
    def reselect(self) -> Reselect | None:
        return None

    def impulse_responses(
        self, steps: int, level: float, seed: int | None, draws: int, cumulative: bool
    ) -> pd.DataFrame:
        return responses.impulse_responses(self, self.reselect, steps, level, seed, draws, cumulative)

    def variance_decomposition(self, steps: int) -> pd.DataFrame:
        return responses.variance_decomposition(self, steps)

    def roots(self) -> pd.DataFrame:
        """The inverse roots: the eigenvalues of the companion matrix."""
        return root_table(self.inverse_roots)

    def orders_tried(self) -> pd.DataFrame:
        if self.choice is None:
            raise DataError("The lags were given, so no others were tried. Leave out p to have it chosen.")
        return self.choice.table(self.first_p)


class VARFit(SeriesFit):
    @classmethod
    def estimating(
        cls, plan: SeriesPlan, history: SeriesHistory, order: int, choice: OrdersTried | None = None
    ) -> Self:
        check_size(history, order)
        reduction = reduce_rows(history.rows(order), ())
        drops_terms = not has_full_rank(reduction, history, order)
        fitted = plan.fitting(history.written(order), reduction, f"VAR({order})")
        return cls(fitted, None, history, order, choice, reduction, drops_terms)

    @cached_property
    def coefficients(self) -> Coefficients:
        if self.restriction:
            return self.estimates
        assert isinstance(self.plan, SeriesPlan)
        guard = LagSafeguards(self, partial(self.estimating, self.plan, self.history))
        return replace(self.estimates, meat=replace(self.estimates.meat, safeguards=guard))

    @property
    def presentation(self) -> Presentation:
        return SeriesPresentation(self, self.unrestricted, self.equations, self.reselect)

    def diagnose(self, choices: DiagnosticChoices) -> Diagnostics:
        roots = {"stability": Check("Stability", partial(stability, self))}
        return diagnose(self.unrestricted, self.unrestricted, roots, choices)

    @property
    def test_methods(self) -> Mapping[str, TestMethod]:
        return {
            "lr": lambda hypothesis, _: likelihood.lr_test(self, hypothesis, self.restricted),
            "lm": lambda hypothesis, _: likelihood.lm_test(self, hypothesis),
        }

    def nested_test(self, smaller: Comparable, hypothesis: str) -> Test | None:
        return likelihood.nested_test(smaller, self, hypothesis) if isinstance(smaller, VARFit) else None

    def projections(self, future: Future) -> Sequence[Projection]:
        found = forecasting.projections(self, future)
        return found if self.restriction else forecasting.allowing_for_bias(self, future, found)
