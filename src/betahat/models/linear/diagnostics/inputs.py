"""What the diagnostics of a linear fit look at."""

from dataclasses import dataclass
from functools import cached_property

from betahat.models.linear.diagnostics.squares import Ties
from betahat.models.linear.iv.strength import ReducedForm
from betahat.models.linear.regression import Regression


@dataclass(frozen=True, eq=False)
class DiagnosticInputs:
    """The fit, and the caller's choices."""

    fit: Regression
    lags: int | None = None  # None leaves the order to the calendar
    powers: tuple[int, ...] = (2, 3)
    variables: str | None = None

    @cached_property
    def reduced_form(self) -> ReducedForm:
        return ReducedForm(self.fit)

    @cached_property
    def weak_form(self) -> ReducedForm:
        """For the tests and sets that do not need strong instruments."""
        fit = self.fit.for_weak_instruments
        return self.reduced_form if fit is self.fit else ReducedForm(fit)

    @cached_property
    def ties(self) -> Ties | None:
        """Of the squared residuals, by any fixed effects."""
        effects = self.fit.effects
        return Ties.of(effects, self.fit.whitened.whole("fixed effects").sample.counts()) if effects else None

    def require_equal_chances(self) -> None:
        """For a test that needs residuals, and takes the classical variance."""
        self.fit.weighting.refuse_sampling("this test")
        self.require_residuals()

    def require_residuals(self) -> None:
        self.fit.meat.require_residuals()
