"""What a Bayesian fit adds to the summary, JSON, tables and the report."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.errors import DataError
from betahat.estimation.presentation import (
    Captions,
    EquationForm,
    Gallery,
    Lines,
    Presentation,
    TableStatistic,
    measure_row,
)
from betahat.inference.posterior import PosteriorEstimate, PosteriorFigures, posterior_header
from betahat.models.bayes.conflict import determined
from betahat.models.bayes.estimates import sigma_estimate
from betahat.models.bayes.prior import SIGMA

if TYPE_CHECKING:
    from betahat.models.bayes.fit import BayesFit

_KEYS = {
    None: "posterior means",
    "se": "posterior means, with standard deviations in parentheses",
    "ci": "posterior means, with {} credible intervals in brackets",
}


def _pair(centre: float, spread: float) -> list[str]:
    return [numbers.number(centre, 4), numbers.number(spread, 3)]


@dataclass(frozen=True, eq=False)
class BayesPresentation(Presentation):
    fit: "BayesFit"

    equation_form = EquationForm(has_error=True)
    captions = Captions("std. dev.", "Hypotheses", _KEYS)

    @cached_property
    def _sigma(self) -> PosteriorEstimate:
        return sigma_estimate(self.fit.beliefs.posterior)

    def settings(self) -> Lines:
        if draws := self.fit.beliefs.posterior.simulated:
            error = f"{100 / math.sqrt(draws):.2g}% of its standard deviation"
            source = f"from {draws:,} independent draws, so a mean's simulation error is {error}"
        else:
            source = "exact, with no sampling"
        return [("Posterior", f"{source}; intervals are central credible ones")]

    def estimates(self, level: float) -> Grid:
        fit, coefficients = self.fit, self.fit.coefficients
        table = coefficients.tidy(fit.names.labels, level)[list(PosteriorFigures._fields)]
        rows = []
        for j, (name, own) in enumerate(zip(fit.names.labels, table.to_numpy().tolist(), strict=True)):
            figures = PosteriorFigures(*own)
            cells = (
                [numbers.number(figures.estimate), "fixed", "", "", ""] if figures.std_error == 0 else figures.cells()
            )
            rows.append([f"b{j + 1}", name, *cells])
        rows.append(["", SIGMA, *self._sigma.figures(level).cells()[:-1], ""])
        centre = "mean" if fit.beliefs.posterior.df > 1 else "median"
        if centre == "median" and not np.isnan(coefficients.estimates).all():
            centre = "estimate"
        return Grid(["", "", *posterior_header(centre, level)], rows, labels=2)

    def _evidence(self) -> tuple[float, float]:
        try:
            return self.fit.evidence
        except DataError:
            return math.nan, 0.0

    def statistics(self) -> Lines:
        fit, lines = self.fit, [("Rows", f"{self.fit.nobs:,}")]
        if not math.isnan(rsquared := fit.measures["rsquared"]()):
            lines.append(
                ("R-squared", f"{rsquared:.4f}, at the posterior mean{'' if fit.has_constant else '; uncentred'}")
            )
        if fit.beliefs.region:
            lines.append(
                ("Inequalities", f"had the posterior probability {fit.beliefs.chance.text} before they were imposed")
            )
        value, error = self._evidence()
        if not math.isnan(value):
            simulated = f" (simulation error {numbers.number(error, 2)})" if error else ""
            lines.append(("Evidence", f"log marginal likelihood {value:.3f}{simulated}"))
        return lines

    def _side_by_side(self) -> list[tuple[str, list[float]]]:
        """For each parameter, a centre and a spread under the prior, least squares and the posterior."""
        fit, prior, classical = self.fit, self.fit.plan.prior, self.fit.least_squares
        is_known, errors = determined(classical), classical.coefficients.std_errors
        columns = (
            np.where(prior.is_normal, prior.means, np.nan),
            np.where(prior.is_normal, prior.sds, np.nan),
            np.where(is_known, classical.coefficients.params, np.nan),
            np.where(is_known & (errors > 0), errors, np.nan),
            fit.coefficients.estimates,
            fit.coefficients.std_errors,
        )
        mean = prior.sigma.moment(1)
        of_sigma = [mean, math.sqrt(max(prior.sigma.moment(2) - mean**2, 0.0)) if prior.sigma.df > 2 else math.nan]
        of_sigma += [classical.sigma, math.nan, self._sigma.mean, self._sigma.std_error]
        return [*zip(fit.names.labels, np.column_stack(columns).tolist(), strict=True), (SIGMA, of_sigma)]

    def sections(self, level: float) -> list[Element]:
        fit, prior = self.fit, self.fit.plan.prior
        has_prior, rows = [*prior.is_normal, bool(prior.sigma.df)], []
        for (name, figures), is_proper in zip(self._side_by_side(), has_prior, strict=True):
            before = _pair(*figures[:2]) if is_proper else ["1/sigma" if name == SIGMA else "flat", ""]
            rows.append([name, *before, *_pair(*figures[2:4]), *_pair(*figures[4:])])
        header = ["", "prior", "sd", "least squares", "se", "posterior", "sd"]
        lines = [("Note", "The prior and least squares are shown without the restrictions.")] if fit.restriction else []
        if (conflict := fit.diagnostics["conflict"]).rejects:
            lines.append(("Caution", f"{conflict.verdict} {conflict.advice}"))
        if (serial := fit.diagnostics.get("breusch_godfrey")) and serial.rejects:
            lines.append(("Caution", f"The residuals are serially correlated. {serial.advice}"))
        return [Heading("Prior, least squares and posterior"), Grid(header, rows), *([Fields(lines)] if lines else [])]

    def caveats(self) -> list[str]:
        if (df := self.fit.beliefs.posterior.df) > 2:
            return []
        missing = "standard deviation" if df > 1 else "mean or standard deviation, and its median is shown"
        verb = "may have" if self.fit.beliefs.region else "has"
        return [
            f"With only {numbers.degrees(df)} df, a parameter whose tails follow sigma's {verb} no {missing}. More "
            "rows or firmer priors would give them."
        ]

    def to_dict(self, level: float) -> dict[str, object]:
        fit, sigma, (value, error) = self.fit, self._sigma, self._evidence()
        conflict = fit.diagnostics["conflict"]
        sides = {name: list(map(numbers.json_number, figures)) for name, figures in self._side_by_side()}
        return {
            **fit.plan.particulars(),
            "vcov": None,
            "prior_moments": {name: own[:2] for name, own in sides.items()},
            "least_squares": {name: own[2:4] for name, own in sides.items()},
            "sigma": numbers.json_number(sigma.mean),
            "sigma_sd": numbers.json_number(sigma.std_error),
            "sigma_conf_int": list(sigma.conf_int(level)),
            "rsquared": numbers.json_number(fit.measures["rsquared"]()),
            "log_marginal_likelihood": numbers.json_number(value),
            "log_marginal_likelihood_error": error,
            "draws": fit.beliefs.posterior.simulated,
            "conflict": {"found": conflict.rejects, "verdict": conflict.verdict, **conflict.figures},
        }

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        measures = self.fit.measures
        return {
            "rsquared": measure_row("R-squared", measures["rsquared"], usual=True),
            "sigma": measure_row("Sigma", measures["sigma"], usual=True),
            "log_marginal_likelihood": measure_row(
                "Log marginal likelihood", lambda: self._evidence()[0], 2, usual=True
            ),
        }

    def table_facts(self) -> list[str]:
        fit = self.fit
        facts = ["the prior is natural conjugate"] if fit.plan.prior_kind == "natural conjugate" else []
        facts += [f"from {draws:,} independent draws"] if (draws := fit.beliefs.posterior.simulated) else []
        return facts + (["prior and data conflict"] if fit.diagnostics["conflict"].rejects else [])

    def plots(self) -> Mapping[str, Callable[..., object]]:
        from betahat.models.bayes.plots import plots

        return plots(self.fit)

    def galleries(self) -> list[Gallery]:
        from betahat.models.bayes.plots import galleries

        return galleries(self.fit)
