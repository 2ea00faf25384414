"""What some fitted models can do, and others cannot. Shared code asks for a capability, and never for a family."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self, TypeVar, cast

import pandas as pd

from betahat.design.future import Future
from betahat.errors import DataError
from betahat.estimation.fitted import FittedModel
from betahat.estimation.mean import Errors, Mean
from betahat.estimation.projection import Projection
from betahat.inference.coefficients import Coefficients
from betahat.inference.compiler import Hypothesis, compile_hypothesis
from betahat.inference.confidence_set import ConfidenceSet
from betahat.inference.distributions import Numbers
from betahat.inference.forms import Quantities
from betahat.inference.tests import Test
from betahat.language.parser import Claim
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.effect_rows import EffectRows

C = TypeVar("C", bound="Capability")


class Capability(FittedModel):
    needs: ClassVar[str]  # completes "That needs ..."


def require(fit: FittedModel, capability: Callable[..., C], asked: str) -> C:
    """The fit, if it has the capability. `asked` names what the caller wants of it."""
    kind = cast("type[C]", capability)  # an abstract class passes only as a callable
    if not isinstance(fit, kind):
        needs = vars(kind)["needs"]
        raise DataError(
            f"This {fit.plan.estimator} fit has no {asked}, because that needs {needs}. {fit.instead}".rstrip()
        )
    return fit


class HasFitted(Capability):
    needs = "a model of the outcome's mean"

    @property
    @abstractmethod
    def index(self) -> Mean:
        """The linear index xb."""

    @property
    def indexes(self) -> Mapping[object, Mean]:
        """That index, under None; or if there is one for each category, those."""
        return {None: self.index}

    @property
    @abstractmethod
    def typical(self) -> Floats:
        """The size of each parameter's column, or 1 for one that has none."""

    @abstractmethod
    def residuals(self) -> "pd.Series[float]": ...

    @abstractmethod
    def fitted(self) -> "pd.Series[float] | pd.DataFrame": ...


class Conditional(HasFitted):
    """A row's mean depends on the other rows of its group."""

    @abstractmethod
    def within_groups(self, index: Floats, groups: Integers) -> Floats: ...


class HasMean(HasFitted):
    """Prediction, slopes, elasticities, marginal effects and the curve plot all follow from this."""

    needs = "a model of the outcome's mean"

    @property
    def means(self) -> Mapping[object, Mean]:
        """The one that it predicts, under None; or the probability of each category, under that category."""
        return {None: self.index}

    @property
    def errors(self) -> Errors | None:
        """Where the left side is its mean plus an error."""
        return None

    @property
    def is_exponential(self) -> bool:
        """Whether the mean is exp(xb), so that a coefficient changes it in proportion."""
        return False

    def effects_variance(self, groups: Sequence[EffectRows] | None) -> Numbers | None:
        """What estimating any absorbed effects adds to the variance of the index. None if that cannot be known."""
        return 0.0

    @property
    def effects_obstacle(self) -> str:
        """Why the uncertainty of the absorbed effects is unknown, even on average."""
        return ""

    def with_uncertain_effects(self, given: Coefficients, gradients: Mapping[int, Floats]) -> Coefficients:
        """Estimates, some of which have gradients in the absorbed effects too. Only a curved mean gives any."""
        return given


class HasEffects(Capability):
    needs = "an estimator that absorbs them and estimates each"

    @abstractmethod
    def by_level(self) -> list[Floats]:
        """For each set of its `effects`. The largest carries the constant."""


class TakesRestrictions(Capability):
    needs = "an estimator that can impose restrictions"

    @abstractmethod
    def subject_to(self, claims: Sequence[Claim], quantities: Quantities) -> Self: ...


class Restrictable(TakesRestrictions):
    """It takes equalities, as R b = r."""

    needs = TakesRestrictions.needs

    @abstractmethod
    def restricted(self, hypothesis: Hypothesis) -> Self: ...

    def subject_to(self, claims: Sequence[Claim], quantities: Quantities) -> Self:
        return self.restricted(compile_hypothesis(claims, self.scope_with(quantities)))


class Comparable(Capability):
    needs = "a criterion to rank models by"
    # The measures that a comparison shows, each with its heading or None. Only models with the same ones compare.
    criteria: ClassVar[Mapping[str, str | None]]
    ranked_by: ClassVar[str] = "bic"

    @abstractmethod
    def nested_test(self, smaller: "Comparable", hypothesis: str) -> Test | None:
        """That a model with fewer parameters is enough; None unless it is nested in this one in a testable way."""

    @property
    def scope(self) -> str:
        """What its likelihood is of, where there is a choice."""
        return ""

    @property
    def dispersion(self) -> Callable[[], float] | None:
        """For a quasi-likelihood: the ratio of the outcome's variance to what that assumes."""
        return None

    @property
    def reading_of_weights(self) -> str:
        """How its criteria read the weights, where there is more than one way."""
        return ""

    @property
    def ranking_caveat(self) -> str:
        return ""


class HasPosterior(Capability):
    needs = 'a posterior, as with method="bayes"'

    @abstractmethod
    def draws(self, count: int, seed: int | None) -> pd.DataFrame: ...

    @property
    @abstractmethod
    def evidence(self) -> tuple[float, float]:
        """The log marginal likelihood and its simulation error. An error, if the prior is improper."""


class Instrumented(Capability):
    needs = "instruments, as in y ~ w + [x ~ z] fitted by 2SLS"

    @abstractmethod
    def first_stage(self) -> pd.DataFrame: ...

    @abstractmethod
    def first_stage_fits(self) -> Mapping[str, FittedModel]: ...

    @abstractmethod
    def reduced_form_fit(self) -> FittedModel:
        """The outcome on the exogenous regressors and the instruments, by least squares."""

    @abstractmethod
    def weak_iv_set(self, name: str | None, level: float, method: str) -> ConfidenceSet: ...


class HasEquations(Capability):
    needs = "a system of equations"

    @property
    @abstractmethod
    def equations(self) -> Mapping[str, FittedModel]:
        """Each as a model of its own, with the system's estimates and their covariance."""

    @abstractmethod
    def residual_covariance(self) -> pd.DataFrame: ...

    @abstractmethod
    def residual_correlations(self) -> pd.DataFrame: ...

    @abstractmethod
    def reduced_form(self, level: float) -> pd.DataFrame: ...

    @abstractmethod
    def solved_at(self, new: object) -> pd.DataFrame:
        """The endogenous variables that the equations imply for new values of the exogenous ones."""


class LeastSquares(Capability):
    """What rests on sums of squares."""

    needs = "a fit by least squares"
    kappa: float | None

    @abstractmethod
    def anova(self) -> pd.DataFrame: ...

    @abstractmethod
    def chow(self, condition: str) -> Test: ...

    @abstractmethod
    def influence(self) -> pd.DataFrame: ...

    @abstractmethod
    def standardized(self) -> "pd.Series[float]": ...

    @abstractmethod
    def partial_correlations(self) -> "pd.Series[float]": ...


class HasInflation(Capability):
    needs = "a design matrix"

    @abstractmethod
    def vif(self) -> "pd.Series[float]": ...


class HasComponents(Capability):
    needs = 'random effects, as with method="re"'

    @abstractmethod
    def variance_components(self) -> "pd.Series[float]": ...


class Forecasts(Capability):
    needs = "a model of time series: ARIMA, a VAR, or least squares with time= or lags and no unit"

    @property
    def forecast_of(self) -> Sequence[Variable]:
        """What it forecasts. The coming values of their columns are never read."""
        return self.formula.outcomes

    @property
    def forecast_notes(self) -> tuple[str, ...]:
        """What anyone who reads its forecasts should know."""
        return ()

    @property
    def forecast_caution(self) -> str:
        """Why their intervals do not hold at all, if they do not."""
        return ""

    @abstractmethod
    def projections(self, future: Future) -> Sequence[Projection]:
        """One for each of those."""


class HasRoots(Capability):
    needs = "ARIMA or a vector autoregression"

    @abstractmethod
    def roots(self) -> pd.DataFrame: ...


class ChoosesOrders(Capability):
    needs = "ARIMA or a vector autoregression"

    @abstractmethod
    def orders_tried(self) -> pd.DataFrame:
        """An error, if the caller gave the orders."""


class HasResponses(Capability):
    needs = 'a vector autoregression, as in c(a, b) ~ 1 with method="var"'

    @abstractmethod
    def impulse_responses(
        self, steps: int, level: float, seed: int | None, draws: int, cumulative: bool
    ) -> pd.DataFrame: ...

    @abstractmethod
    def variance_decomposition(self, steps: int) -> pd.DataFrame: ...


class Cointegrated(Capability):
    needs = 'an error-correction model, as in c(a, b) ~ 1 with method="vecm"'

    @abstractmethod
    def cointegrating_vectors(self, level: float) -> pd.DataFrame: ...
