"""The fit of a count model, with its diagnostics and its plot."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

from betahat.errors import DataError
from betahat.estimation.diagnostics import Assumption, Check
from betahat.estimation.presentation import Gallery, Presentation
from betahat.inference.findings import Finding
from betahat.models.counts import diagnostics
from betahat.models.counts.rootogram import rootogram
from betahat.models.likelihood.diagnostics.functional_form import IndexTests
from betahat.models.likelihood.diagnostics.quasi import expected_root
from betahat.models.likelihood.diagnostics.verdicts import allows_dependence
from betahat.models.likelihood.fit import LikelihoodFit, PredictingFit
from betahat.models.likelihood.presentation import LikelihoodPresentation
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NO_COUNT = "Undefined, because the outcome has fractions, and so is no count."


class CountFit(PredictingFit):
    @property
    def presentation(self) -> Presentation:
        return CountPresentation(self)

    @property
    def is_exponential(self) -> bool:
        return True

    @cached_property
    def is_count(self) -> bool:
        return not self.rows.mean(lambda block: block.outcome % 1)[0]

    @property
    def dispersion(self) -> Callable[[], float] | None:
        is_quasi = self.covariance.is_robust and not self.problem.likelihood.ancillary and self.df_resid > 0
        return partial(diagnostics.pearson_dispersion, self) if is_quasi else None

    @property
    def expected_root(self) -> Callable[[], Floats] | None:
        if not self.covariance.is_robust or allows_dependence(self.covariance):
            return None
        return partial(expected_root, self, partial(diagnostics.residuals, diagnostics.alpha_of(self)))

    def assumptions(self) -> list[Assumption]:
        has_alpha = bool(self.problem.likelihood.ancillary)
        dispersion = diagnostics.negbin_dispersion if has_alpha else diagnostics.poisson_dispersion
        checks = {
            "overdispersion": Check("Overdispersion", partial(self._if_count, dispersion)),
            "excess_zeros": Check("Excess zeros", partial(self._if_count, diagnostics.excess_zeros)),
        }
        tests = IndexTests(self, partial(diagnostics.residuals, diagnostics.alpha_of(self)), is_quasi=True)
        return [tests.functional_form(), Assumption("Distribution of the counts", checks)]

    def _if_count(self, test: Callable[[LikelihoodFit], Finding]) -> Finding:
        if self.is_count:
            return test(self)
        cure = "" if self.covariance.is_robust else " Its variance is then not its mean, so set vcov to HC1."
        return Finding(_NO_COUNT + cure)

    def rootogram(self, *, ax: "Axes | None" = None) -> "Axes":
        if not self.is_count:
            raise DataError("A rootogram is of counts, but the outcome has fractions. Plot the curve instead.")
        return rootogram(self, diagnostics.alpha_of(self), ax)


class CountPresentation(LikelihoodPresentation):
    fit: CountFit

    def plots(self) -> Mapping[str, Callable[..., object]]:
        return {"rootogram": self.fit.rootogram}

    def galleries(self) -> list[Gallery]:
        caption = "A bar that hangs below 0 is a count that occurs more often than the model expects."
        drawings = {"the rootogram": lambda ax: self.fit.rootogram(ax=ax)}
        return [Gallery("The distribution of the counts", caption, drawings)] if self.fit.is_count else []
