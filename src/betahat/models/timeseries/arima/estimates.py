"""A fitted ARIMA model: its estimates, and what every later analysis of them starts from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np

from betahat.covariance.classical import Classical
from betahat.covariance.contract import Covariance
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.estimation.fitted import FittedModel, names_of
from betahat.estimation.measures import criteria
from betahat.estimation.plan import Plan
from betahat.inference.coefficients import Coefficients, Meat
from betahat.inference.compiler import Hypothesis
from betahat.inference.estimability import Alias
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.models.timeseries.arima.innovations import Innovations, PeriodScores
from betahat.models.timeseries.arima.irregular import FLAT, Irregularities
from betahat.models.timeseries.arima.maximum import Summit
from betahat.models.timeseries.arima.orders import Orders
from betahat.models.timeseries.arima.restricting import restricted_maximum, restriction_of
from betahat.models.timeseries.arima.selection import OrderSearch
from betahat.models.timeseries.arima.series import DRIFT, Series
from betahat.models.timeseries.arima.small_samples import Unbiased
from betahat.models.timeseries.trace import Trace
from betahat.numerics.arrays import Floats, Integers


@lru_cache(maxsize=128)
def _with_drift(names: Names) -> Names:
    """It takes the intercept's place, but is no intercept."""
    _, *others = names.parameters
    others = [own._replace(name=f"`{DRIFT}`") if own.name == DRIFT else own for own in others]
    return replace(names, parameters=(Parameter(DRIFT), *others))


@dataclass(frozen=True, eq=False)
class ArimaEstimates(FittedModel):
    series: Series
    unrestricted: Summit
    maximum: Summit
    choice: OrderSearch | None

    @classmethod
    def of(cls, plan: Plan, series: Series, maximum: Summit, choice: OrderSearch | None = None) -> Self:
        return cls(plan, None, series, maximum, maximum, choice).checked()

    def checked(self) -> Self:
        """A covariance that cannot be had is refused at once, and not when it is first read."""
        if self.covariance.is_robust:
            _ = self.meat
        return self

    def with_covariance(self, covariance: Covariance) -> Self:
        return replace(self, plan=self.plan.with_covariance(covariance)).checked()

    def under(self, hypothesis: Hypothesis) -> Self:
        """The fit under a hypothesis, on top of this one's own restriction."""
        restriction = restriction_of(self.series, self.orders, self.places, hypothesis, self.restriction)
        maximum = restricted_maximum(self.series, self.unrestricted, self.places, restriction).maximum
        return replace(self, maximum=maximum, restriction=restriction)

    @property
    def _unbiased_under(self) -> Callable[[], Unbiased | None] | None:
        """It holds no reference to the fit, which would make a cycle."""
        if not self.restriction:
            return None
        return partial(Unbiased.under, self.series, self.unrestricted, self.places, self.restriction)

    def residual_loglik(self) -> float | None:
        """The highest, if it can be found."""
        found = under() if (under := self._unbiased_under) else Unbiased.of(self.series, self.maximum)
        return found.maximum.loglik if found else None

    @property
    def orders(self) -> Orders:
        return self.maximum.orders

    @property
    def rows(self) -> Rows[Block]:
        return self.series.levels.rows

    @property
    def nobs(self) -> int:
        return self.series.data.nobs

    @property
    def parameters(self) -> int:
        """With σ."""
        return self.maximum.free + 1

    @property
    def df_resid(self) -> int:
        return self.nobs - self.maximum.free

    @property
    def has_drift(self) -> bool:
        return self.series.levels.has_drift(self.orders)

    @cached_property
    def names(self) -> Names:
        names = names_of(self.layout, self.layout.written, self.orders.labels, self.vocabulary)
        return _with_drift(names) if self.has_drift else names

    @cached_property
    def places(self) -> Integers:
        """Of the parameters that were kept, among all."""
        return np.concatenate([self.series.kept, len(self.layout.written) + np.arange(self.orders.width)])

    @cached_property
    def irregularities(self) -> Irregularities:
        return Irregularities(self.series, self.maximum, self._unbiased_under)

    @cached_property
    def scores(self) -> PeriodScores:
        return PeriodScores(self.series, self.maximum, self.nobs)

    @cached_property
    def meat(self) -> Meat:
        return (self.covariance if self.maximum.free else Classical()).meat(self.scores)

    @cached_property
    def coefficients(self) -> Coefficients:
        maximum, meat, bread = self.maximum, self.irregularities.guarded(self.meat), self.maximum.bread
        if maximum.is_flat:
            # Each ARMA coefficient that is not pinned gets a score of its own, on which there is no information.
            free, count = maximum.regressors, maximum.free
            root = np.dot(np.eye(count), meat.root)
            root[free:] = 0.0
            meat, bread = replace(meat, root=root, shortage=FLAT), bread.copy()
            bread[len(maximum.slopes) :, free:] = self._free_axes
        imposed, width = self.restriction.imposed if self.restriction else None, len(self.names.parameters)
        aliases = tuple(
            Alias(self.names.labels[j], np.append(alias[:-1], np.zeros(self.orders.width)))
            for j, alias in self.series.aliases.items()
        )
        return Coefficients.scattered(maximum.params, bread, self.places, width, meat, imposed, aliases)

    @property
    def _free_axes(self) -> Floats:
        """The directions in which the ARMA coefficients could move."""
        if not self.restriction:
            return np.eye(self.orders.width)
        free = self.restriction.free[len(self.maximum.slopes) :]
        return np.asarray(free @ np.linalg.svd(free)[2][: self.maximum.free - self.maximum.regressors].T)

    @property
    def measures(self) -> Mapping[str, Callable[[], float]]:
        loglik, sigma = partial(float, self.maximum.loglik), partial(float, self.maximum.sigma)
        found = criteria(("aic", "aicc", "bic", "hqic"), loglik, self.parameters, self.nobs, self.weighting)
        return {"loglik": loglik, "sigma": sigma, **found}

    @property
    def estimation_notes(self) -> tuple[str, ...]:
        return (*self.series.notes, *self.irregularities.notes())

    @cached_property
    def innovations(self) -> Innovations:
        return Innovations.of(self.series, self.orders, self.maximum.params)

    @cached_property
    def trace(self) -> Trace:
        axis = self.series.levels.axis
        observed = axis.spread(self.rows.whole("residuals").gather(lambda block: block.outcome))
        return Trace(self.formula.outcome.label, axis, observed, self.innovations.raw, self.innovations.deviations)

    @property
    def season(self) -> int:
        return self.orders.period if self.orders.period > 1 else self.series.levels.axis.season
