"""`Fit`: the public face of an estimated model. It only hands work on."""

import math
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from betahat.display.document import Element
from betahat.display.frames import frame_of
from betahat.display.shown import Shown
from betahat.errors import Caution, DataError, listing
from betahat.estimation.capabilities import (
    ChoosesOrders,
    Cointegrated,
    HasComponents,
    HasEquations,
    HasFitted,
    HasInflation,
    HasMean,
    HasPosterior,
    HasResponses,
    HasRoots,
    Instrumented,
    LeastSquares,
    require,
)
from betahat.estimation.diagnostics import DiagnosticChoices, Diagnostics
from betahat.estimation.fitted import FittedModel, Resampling
from betahat.estimation.measures import CRITERIA
from betahat.estimation.plan import Plan
from betahat.habits.attributes import advising, refuse_alpha
from betahat.inference.compiler import claims_of
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.estimates import Estimate
from betahat.inference.posterior import PosteriorEstimate, PosteriorTest
from betahat.inference.tests import Test
from betahat.inference.wald import Wald
from betahat.language.parser import parse_expression
from betahat.numerics.arrays import Floats
from betahat.postestimation import forecasts, prediction
from betahat.postestimation.accuracy import Accuracy, accuracy
from betahat.postestimation.design import DesignMatrices, design_matrices
from betahat.postestimation.elasticities import elasticities
from betahat.postestimation.equations import in_turn, side_by_side
from betahat.postestimation.fixed_effects import fixed_effects
from betahat.postestimation.marginal import EffectMeasure, marginal_effects
from betahat.postestimation.prediction_notes import prediction_note
from betahat.postestimation.ratios import ratios
from betahat.postestimation.reduced_form import reduced_form
from betahat.postestimation.requests import At, as_call
from betahat.postestimation.results import Results
from betahat.reporting import data, summary

P = TypeVar("P", bound="pd.Series[float] | pd.DataFrame")


class _Measure:
    """A property that reads the fitted model's measure of the same name."""

    def __init__(self, doc: str) -> None:
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, fit: "Fit", owner: type) -> float:
        if fit is None:
            return self
        if self.name not in (measures := fit._fit.measures):
            known = listing(list(measures), len(measures))
            raise DataError(f"{self.name} has no meaning for {fit.estimator}. Its measures of fit are {known}.")
        if self.name in CRITERIA:
            fit._fit.weighting.refuse_sampling(self.name, "To choose between models, test their further terms.")
        return float(measures[self.name]())


@advising
@dataclass(frozen=True, eq=False, repr=False)
class Fit(Shown):
    """An estimated model. It is immutable, and whatever it returns is the caller's own copy.

    Asking for what its family lacks, such as the R-squared of a logit, raises an error that says so. A `level` that
    is left out is the fit's own: 0.95, unless it was given another.
    """

    _results: Results

    @property
    def _fit(self) -> FittedModel:
        return self._results.fit

    def _series(self, values: Floats, name: str) -> "pd.Series[float]":
        return pd.Series(values.copy(), self._fit.names.index.view(), name=name, copy=False)

    def _level(self, level: float | None) -> float:
        return self._results.level if level is None else level

    # What was done

    @property
    def name(self) -> str | None:
        return self._results.name

    @property
    def estimator(self) -> str:
        return self.plan.estimator

    @property
    def plan(self) -> Plan:
        return self._fit.plan

    @property
    def notes(self) -> list[str]:
        """What was dropped or repaired, and why."""
        return self._results.notes

    @property
    def nobs(self) -> int:
        return self._fit.nobs

    @property
    def df_resid(self) -> int:
        return self._fit.df_resid

    @property
    def kappa(self) -> float | None:
        """Of a k-class estimator: 1 for 2SLS. None for any other."""
        return self._fit.kappa if isinstance(self._fit, LeastSquares) else None

    # Coefficients

    @property
    def params(self) -> "pd.Series[float]":
        return self._series(self._fit.coefficients.estimates, "estimate")

    @property
    def std_errors(self) -> "pd.Series[float]":
        return self._series(self._fit.coefficients.std_errors, "std_error")

    @property
    def tstats(self) -> "pd.Series[float]":
        return self._series(self._fit.coefficients.tstats, "t")

    @property
    def pvalues(self) -> "pd.Series[float]":
        return self._series(self._fit.coefficients.pvalues(), "pvalue")

    @property
    def vcov(self) -> pd.DataFrame:
        return frame_of(self._fit.coefficients.vcov, self._fit.names.index.view(), self._fit.names.labels)

    def conf_int(self, level: float | None = None) -> pd.DataFrame:
        refuse_alpha(level)
        table, ends = self.tidy(level), ("lower", "upper")
        return frame_of(table.to_numpy().T[list(map(table.columns.tolist().index, ends))], table.index, ends)

    def tidy(self, level: float | None = None) -> pd.DataFrame:
        """One row for each coefficient: estimate, std_error, t, pvalue, lower, upper.

        A posterior has the `probability` of being above 0, in place of t and pvalue.
        """
        return self._results.tidy(level)

    def ratios(self, level: float | None = None) -> pd.DataFrame:
        """Odds or rate ratios, exp(b), with the columns of `tidy`. Their tests are of a ratio of 1."""
        return ratios(self._fit, self._level(level))

    def standardized(self) -> "pd.Series[float]":
        """Each slope in standard deviations of the outcome per standard deviation of its regressor."""
        return require(self._fit, LeastSquares, "standardised coefficients").standardized()

    def partial_correlations(self) -> "pd.Series[float]":
        return require(self._fit, LeastSquares, "partial correlations").partial_correlations()

    def vif(self) -> "pd.Series[float]":
        return require(self._fit, HasInflation, "variance inflation factors").vif()

    def fixed_effects(self) -> dict[str, "pd.Series[float]"]:
        """For each absorbed term, the effect of each level."""
        return fixed_effects(self._fit)

    @property
    def variance_components(self) -> "pd.Series[float]":
        """The variances of the `unit` effects and of the `error`."""
        return require(self._fit, HasComponents, "variance components").variance_components()

    # Measures of fit. One that the data leave undefined is NaN.

    rss = _Measure("The residual sum of squares.")
    ess = _Measure("The explained sum of squares, TSS - RSS.")
    tss = _Measure("The total sum of squares; uncentred if there is no intercept.")
    sigma = _Measure("The standard error of the regression.")
    rsquared = _Measure("1 - RSS/TSS; for a system, McElroy's.")
    rsquared_adj = _Measure("R-squared, adjusted for degrees of freedom.")
    rsquared_within = _Measure("R-squared of what the fixed effects leave.")
    rsquared_between = _Measure("For random effects, R-squared of the units' means.")
    rsquared_overall = _Measure("For random effects, R-squared of the rows as they are.")
    rsquared_levels = _Measure("For log(y), the squared correlation of y itself with its prediction.")
    pseudo_rsquared = _Measure("McFadden's: 1 - loglik / (the loglik with no slopes).")
    loglik = _Measure("The log-likelihood; for OLS, the normal one. IV has none.")
    aic = _Measure("-2 loglik + 2k.")
    bic = _Measure("-2 loglik + k ln(n).")
    aicc = _Measure("AIC + 2k(k + 1)/(n - k - 1), which corrects it in short series.")
    hqic = _Measure("Hannan and Quinn's: -2 loglik + 2k ln(ln(n)).")
    akaike = _Measure("ln(RSS/n) + 2k/n.")
    schwarz = _Measure("ln(RSS/n) + k ln(n)/n.")
    log_marginal_likelihood = _Measure("ln p(y), for a posterior under a proper prior.")

    @property
    def _overall(self) -> Wald | str:
        if obstacle := self._fit.overall_obstacle:
            raise DataError(obstacle)
        return self._fit.overall

    @property
    def F(self) -> float:
        """The statistic for all slopes being zero."""
        return test.F if isinstance(test := self._overall, Wald) else math.nan

    @property
    def F_pvalue(self) -> float:
        return test.pvalue if isinstance(test := self._overall, Wald) else math.nan

    def anova(self) -> pd.DataFrame:
        return require(self._fit, LeastSquares, "analysis of variance").anova()

    # Rows, on the caller's index

    def design(self) -> DesignMatrices:
        """y, X and Z as DataFrames, over the rows of the sample. Without instruments, Z is X."""
        return design_matrices(self._fit)

    @property
    def residuals(self) -> "pd.Series[float] | pd.DataFrame":
        return side_by_side(self._fit, lambda fit: require(fit, HasFitted, "residuals").residuals())

    @property
    def fitted(self) -> "pd.Series[float] | pd.DataFrame":
        return side_by_side(self._fit, lambda fit: require(fit, HasFitted, "fitted values").fitted())

    def influence(self) -> pd.DataFrame:
        """leverage, standardized and studentized residuals, and cooks_distance."""
        return require(self._fit, LeastSquares, "measures of influence").influence()

    def predict(
        self, new: object, back_transform: str | None = None, *, scale: str = "response"
    ) -> "pd.Series[float] | pd.DataFrame":
        """One value for each row of `new`, or a column for each category or equation.

        scale="link" gives the linear index, and "reduced" solves a complete system for its endogenous variables.
        For log(y), `back_transform` is "median", "mean" or "smearing". Lags are the actual ones: see `forecast`.
        """
        return self._with_caution(prediction.predict(self._fit, new, back_transform, scale), new)

    def predict_interval(
        self,
        new: object,
        kind: str = "prediction",
        level: float | None = None,
        back_transform: str | None = None,
        *,
        outcome: object = None,
    ) -> pd.DataFrame:
        """prediction, std_error, lower and upper. `kind` is "prediction" or "confidence".

        `outcome` picks a category, or an equation.
        """
        found = prediction.predict_interval(self._fit, new, kind, self._level(level), back_transform, outcome)
        return self._with_caution(found, new)

    def _with_caution(self, predictions: P, new: object) -> P:
        if caution := prediction_note(self._fit, new):
            predictions.attrs["notes"] = [caution.text]
            if caution.is_held_out:
                warnings.warn(caution.text, Caution, stacklevel=4)
        return predictions

    # Hypotheses and estimates

    @property
    def tests(self) -> tuple[Test | PosteriorTest, ...]:
        """Those that the spec carries."""
        return self._results.tests

    def test(
        self,
        text: str | Sequence[str],
        method: str = "wald",
        *,
        seed: int | None = 0,
        draws: int = 9999,
        weights: str = "rademacher",
    ) -> Test | PosteriorTest:
        """Test a hypothesis such as "b2 + b3 = 1".

        `method` is "wald"; for OLS or a likelihood "lr" or "lm"; for IV "ar" or "clr"; or "wild", which takes the rest.
        A posterior gives the probability of inequalities, simulated if need be with `seed` and `draws`, and the
        Bayes factor of equalities.
        """
        return self._results.test(claims_of(text), method, Resampling(seed, draws, weights))

    def chow(self, condition: str) -> Test:
        """Test for a break where a condition such as "year >= 1990" holds."""
        return require(self._fit, LeastSquares, "Chow test").chow(condition)

    def estimate(self, text: str) -> Estimate | PosteriorEstimate:
        """Any function of the coefficients, such as "b2 / b3", with its standard error."""
        return self._results.estimate(parse_expression(text))

    def slope(self, x: str, at: At = None, *, outcome: object = None) -> Estimate | PosteriorEstimate:
        """The derivative of the mean in `x`: at the means, at {"x": 10}, or "average" over the rows."""
        return self._results.estimate(as_call(self._fit, "slope", x, at, outcome))

    def elasticity(self, x: str, at: At = None, *, outcome: object = None) -> Estimate | PosteriorEstimate:
        """The elasticity of the outcome variable itself, or of its probability. `at` is as for `slope`."""
        return self._results.estimate(as_call(self._fit, "elasticity", x, at, outcome))

    def turning_point(self, x: str, at: At = None) -> Estimate | PosteriorEstimate:
        return self._results.estimate(as_call(self._fit, "turning_point", x, at))

    def percent_effect(self, term: str) -> Estimate | PosteriorEstimate:
        """100 (exp(b) - 1), for a model of log(y) or of a count."""
        return self._results.estimate(as_call(self._fit, "percent_effect", term, None))

    def marginal_effects(self, at: At = "average", outcome: object = None, level: float | None = None) -> pd.DataFrame:
        """A row for each variable, with the columns of `tidy`: its slope, or for a 0/1 variable or a level the change.

        `at` is as for `slope`, or "means". `outcome` picks a category or an equation; left out, each has its rows.
        """
        return self._effects(marginal_effects, "marginal effects", at, outcome, level)

    def elasticities(self, at: At = "average", outcome: object = None, level: float | None = None) -> pd.DataFrame:
        """As `marginal_effects`, but the `elasticity` in each variable. A 0/1 variable or a factor has no row."""
        return self._effects(elasticities, "elasticities", at, outcome, level)

    def _effects(self, measure: EffectMeasure, noun: str, at: At, outcome: object, level: float | None) -> pd.DataFrame:
        def table(fit: FittedModel, category: object) -> pd.DataFrame:
            return measure(require(fit, HasMean, noun), at, category).with_errors().tidy(self._level(level))

        return in_turn(self._fit, outcome, table)

    def draws(self, n: int = 10_000, seed: int | None = 0) -> pd.DataFrame:
        """Independent draws from the posterior: a column for each coefficient, and last sigma."""
        return require(self._fit, HasPosterior, "draws").draws(n, seed)

    # Systems

    @property
    def equations(self) -> dict[str, "Fit"]:
        """Each equation as a fit of its own, with the system's estimates and their covariance."""
        equations = require(self._fit, HasEquations, "equations by name").equations
        return {name: Fit(self._results.about(own, name)) for name, own in equations.items()}

    @property
    def residual_covariance(self) -> pd.DataFrame:
        """The Sigma that weights the equations, and that the classical covariance rests on."""
        return require(self._fit, HasEquations, "residual covariance").residual_covariance()

    @property
    def residual_correlations(self) -> pd.DataFrame:
        return require(self._fit, HasEquations, "residual correlations").residual_correlations()

    def reduced_form(self, level: float | None = None) -> pd.DataFrame:
        """Each exogenous variable's effect on each endogenous one, with the columns of `tidy`.

        A complete system is solved for it. For one IV equation it is `reduced_form_fit`, then `first_stage_fits`.
        """
        return reduced_form(self._fit, self._level(level))

    # Time series

    def forecast(
        self, h: int | None = None, new: object = None, level: float | None = None, back_transform: str | None = None
    ) -> pd.DataFrame:
        """The `h` periods after the sample: forecast, std_error (from coming shocks), lower and upper.

        The interval allows for the coefficients' errors too. `new` holds the coming values of other regressors.
        For a left side such as log(y) or diff(y), back_transform="levels" forecasts y itself, and "mean" its mean.
        """
        found = forecasts.forecast(self._fit, h, new, self._level(level), back_transform)
        if caution := forecasts.forecaster(self._fit).forecast_caution:
            warnings.warn(caution, Caution, stacklevel=3)
        return found

    def accuracy(
        self, new: object = None, h: int | None = None, level: float | None = None, back_transform: str | None = None
    ) -> Accuracy:
        """How `forecast` fares against the naive one, on `new` or on the rows that follow the sample."""
        return accuracy(self._fit, new, h, self._level(level), back_transform)

    @property
    def roots(self) -> pd.DataFrame:
        """Of the polynomials in the lag."""
        return require(self._fit, HasRoots, "roots").roots()

    @property
    def orders_tried(self) -> pd.DataFrame:
        """Where the orders were left to be chosen: the criteria of each."""
        return require(self._fit, ChoosesOrders, "search for orders").orders_tried()

    def impulse_responses(
        self,
        h: int = 12,
        level: float | None = None,
        *,
        seed: int | None = 0,
        draws: int = 999,
        cumulative: bool = False,
    ) -> pd.DataFrame:
        """estimate, lower and upper, by impulse, response and step from 0. Shocks are orthogonal in written order."""
        return require(self._fit, HasResponses, "impulse responses").impulse_responses(
            h, self._level(level), seed, draws, cumulative
        )

    def variance_decomposition(self, h: int = 12) -> pd.DataFrame:
        """The share of each variable's forecast error, at each step, that is due to each shock."""
        return require(self._fit, HasResponses, "variance decomposition").variance_decomposition(h)

    @property
    def cointegrating_vectors(self) -> pd.DataFrame:
        return require(self._fit, Cointegrated, "cointegrating vectors").cointegrating_vectors(self._results.level)

    # Assumptions and instruments

    def diagnose(
        self,
        *,
        lags: int | None = None,
        powers: Iterable[int] | int | None = None,
        variables: str | Sequence[str] | None = None,
    ) -> Diagnostics:
        """`lags` is for Breusch-Godfrey, `powers` (2 and 3) for RESET, and `variables` for Breusch-Pagan and White."""
        choices = DiagnosticChoices(lags, powers, variables)
        return self._fit.diagnostics if choices.are_usual else self._fit.diagnose(choices)

    @property
    def first_stage(self) -> pd.DataFrame:
        """For each endogenous column: F, pvalue, partial_r2, shea_r2 and conditional_F."""
        return require(self._fit, Instrumented, "first stage").first_stage()

    @property
    def first_stage_fits(self) -> dict[str, "Fit"]:
        stages = require(self._fit, Instrumented, "first stage").first_stage_fits()
        return {name: Fit(self._results.about(stage)) for name, stage in stages.items()}

    @property
    def reduced_form_fit(self) -> "Fit":
        """The outcome on the exogenous regressors and the instruments, with the same rows, weights and covariance."""
        return Fit(self._results.about(require(self._fit, Instrumented, "reduced form").reduced_form_fit()))

    def weak_iv_set(self, name: str | None = None, level: float | None = None, method: str = "ar") -> ConfidenceSet:
        """The values that the Anderson-Rubin ("ar") or conditional likelihood-ratio ("clr") test does not reject."""
        return require(self._fit, Instrumented, "weak-instrument set").weak_iv_set(name, self._level(level), method)

    # Other fits from the same data

    def restrict(self, text: str | Sequence[str]) -> "Fit":
        """The fit under linear restrictions such as "b2 + b3 = 1". A posterior takes inequalities too."""
        return Fit(self._results.restricted(claims_of(text)))

    def with_vcov(self, text: str) -> "Fit":
        return Fit(self._results.with_vcov(text))

    # Output

    def document(self) -> list[Element]:
        return summary.summary(self._results)

    @property
    def summary(self) -> "CallableFit":
        """What printing the fit shows. It is summary() in statsmodels and summary in linearmodels, and both work."""
        return CallableFit(self._results)

    def to_dict(self) -> dict[str, Any]:
        return data.as_dict(self._results)

    def plot(self, kind: str | None = None, name: str | None = None, **options: object) -> Any:
        """Any plot by its name, as in plot("curve", "exper"). Returns its Axes or Figure.

        With no `kind`, a linear fit shows its residuals, and any other its family's first plot or its coefficients.
        """
        from betahat.reporting.plots.kinds import plot

        return plot(self._results, kind, name, options)

    def report(
        self, path: str | os.PathLike[str], tests: str | Sequence[str] = (), *, title: str | None = None
    ) -> None:
        """Write one self-contained HTML page on the fit. Each of `tests` is a hypothesis to add to the spec's."""
        from betahat.reporting.contents import FileContents
        from betahat.reporting.report import write_report

        more = tuple(tuple(claims_of(text)) for text in (tests if isinstance(tests, list | tuple) else [tests]))
        results = replace(self._results, hypotheses=self._results.hypotheses + more) if more else self._results
        write_report({self.name or "": results}, path, contents=FileContents(str(title or "")))


class CallableFit(Fit):
    """What `summary` gives, so that it works with brackets or without."""

    def __call__(self, *arguments: object, **options: object) -> Fit:
        if arguments or options:
            raise DataError('summary() takes nothing. Options go to bh.fit, as in level=0.99 or show="anova".')
        return Fit(self._results)
