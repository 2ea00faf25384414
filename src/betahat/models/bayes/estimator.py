"""`bayes`: the normal linear model under a flat, a natural conjugate or an independent normal-gamma prior."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from betahat import limits
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError, SpecError, counted, listing
from betahat.estimation.collinearity import Identified, aliases_of, partners_of
from betahat.estimation.estimator import Estimator, Planned, switch_of
from betahat.estimation.fitted import names_of
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction, reduce_rows
from betahat.language.formula import Formula
from betahat.language.nodes import Call
from betahat.models.bayes.beliefs import Beliefs
from betahat.models.bayes.fit import BayesFit, require_classical
from betahat.models.bayes.kernel import Squares
from betahat.models.bayes.plan import BayesPlan
from betahat.models.bayes.prior import SIGMA, Prior, read_prior
from betahat.models.bayes.quadrature import FEWEST_DF
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.solving import TwoStageSolver
from betahat.numerics.system import TriangularSystem, without_collinear
from betahat.numerics.threads import NARROW, single_threaded_blas
from betahat.numerics.triangular import norms, triangle


@dataclass(frozen=True)
class Bayes(Estimator):
    is_conjugate: bool = False

    name, description = "Bayes", "Bayesian linear regression"
    example = "bayes(conjugate)"
    takes_prior = True

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        if not call.keywords and [own.text.lower() for own in call.operands] == ["independent"]:
            return cls()
        mistake = (
            "Write bayes for independent priors, or bayes(conjugate). The prior is an option of its own, and there "
            "is no chain to set."
        )
        return cls(switch_of(call, "conjugate", mistake))

    def adapt(self, formula: Formula) -> Formula:
        if formula.endogenous:
            raise SpecError(
                "bayes takes every regressor as exogenous, and has no model for instruments. Remove the brackets and "
                "the instruments, or fit this by 2SLS or LIML.",
                formula.endogenous[0].span,
            )
        return formula

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        model, layout = plan.model, plan.layout
        rows.weighting.refuse_sampling("a posterior", "Use OLS, or make what decided the sampling a regressor.")
        require_classical(model.covariance)
        if len(layout.written) > limits.BAYES_COEFFICIENTS:
            raise DataError(
                f"This model has {len(layout.written):,} coefficients, and a posterior's limit is "
                f"{limits.BAYES_COEFFICIENTS:,}. Absorb the largest factor, as in y ~ x | firm."
            )
        names = names_of(layout, layout.written, (SIGMA,), model.vocabulary)
        prior = read_prior(model.prior, names, model.formula.effects, is_conjugate=self.is_conjugate)
        own = BayesPlan(**vars(plan.for_least_squares()), prior=prior, names=names)
        return Planned(own, partial(_estimate, own, rows))


def _estimate(plan: BayesPlan, rows: Rows[Block]) -> BayesFit:
    with single_threaded_blas(plan.layout.width < NARROW):
        reduction = reduce_rows(rows, plan.model.formula.effects)
        if plan.nobs is None:  # a stream is counted as it is reduced
            plan = replace(plan, nobs=reduction.nobs, dropped=reduction.dropped)
        least_squares = LinearFit.solving(plan, reduction, _identified(reduction.system), TwoStageSolver())
        _require_proper(plan, least_squares)
        level_variance = 1 / reduction.total_weight if reduction.effects else 0.0
        data = _squares(least_squares, plan.prior)
        return BayesFit.of(
            least_squares, Beliefs.of(data, reduction.nobs - reduction.absorbed, level_variance, plan.prior)
        )


def _identified(full: TriangularSystem) -> Identified:
    """As for least squares, but the rows may be fewer than the columns."""
    system, kept = without_collinear(full)
    gone = np.setdiff1d(np.arange(len(full.factor)), kept) if system is not full else kept[:0]
    return Identified(system, aliases_of(full.factor, kept[:-1], gone), ())


def _squares(fit: LinearFit, prior: Prior) -> Squares:
    """|y − Xb|². What rounding leaves of a collinear column is cut off, or a vague prior would take it for data."""
    full, written, kept = fit.reduction.system, list(fit.written), fit.system.columns[:-1]
    if not prior.is_normal.any():  # the mean is then the least-squares solution, which may have been refined
        return Squares.about(full.factor[:-1, written], fit.coefficients.known, fit.rss)
    factor = full.factor
    if gone := list(fit.identified.aliases):
        order = [*kept, *gone, full.width - 1]
        factor = triangle(factor[:, order])[:, np.argsort(order)]
        factor[:, [j for j in gone if np.linalg.norm(full.factor[:, j]) <= full.noise[j]]] = 0
    return Squares(factor[: len(kept), written], np.zeros(len(written)), factor[: len(kept), -1], fit.rss)


def _require_proper(plan: BayesPlan, fit: LinearFit) -> None:
    """The data must determine every coefficient whose prior is flat, and leave σ a posterior that can be normalised."""
    prior, reduction = plan.prior, fit.reduction
    flat = [column for column, is_normal in zip(fit.written, prior.is_normal, strict=True) if not is_normal]
    rows = reduction.nobs - reduction.absorbed
    sample = counted(reduction.nobs, "row") + (
        f", less {reduction.absorbed:,} for the fixed effects," if reduction.absorbed else ""
    )
    if len(flat) > rows:
        raise DataError(
            f"The posterior is improper: {sample} cannot determine {counted(len(flat), 'coefficient')} whose priors "
            "are flat. Give them a prior, as in slopes ~ normal(0, 1), and sigma one too."
        )
    if fit.identified.aliases and flat:
        _require_determined(plan, reduction, sorted(flat))
    if not (fit.rss or prior.sigma.df):
        raise DataError(
            "The posterior is improper: the regressors can fit the outcome exactly, so nothing keeps sigma from 0. "
            "Give it a prior, as in sigma ~ inv_chi(1, 5), in the outcome's units."
        )
    if rows - len(flat) + prior.sigma.df < FEWEST_DF:
        raise DataError(
            f"The posterior is all but improper: {sample} leave nothing to learn sigma from, and its prior has under "
            f"{FEWEST_DF} degrees of freedom. Raise that df, or give the coefficients priors."
        )


def _require_determined(plan: BayesPlan, reduction: Reduction, flat: list[int]) -> None:
    full = reduction.system
    if not (aliases := _identified(own := full.select([*flat, full.width - 1])).aliases):
        return
    (j, alias), lengths = next(iter(aliases.items())), norms(own.factor)
    (name,), partners = plan.layout.names([flat[j]]), plan.layout.names(flat[i] for i in partners_of(j, alias, lengths))
    if lengths[j] <= own.noise[j]:
        cause = "the fixed effects absorb it" if own.sizes[j] else "it is zero in every row"
    else:
        cause = f"it is collinear with {listing([*partners, *(['the fixed effects'] if reduction.effects else [])])}"
    others = plan.layout.names(flat[i] for i in list(aliases)[1:])
    raise DataError(
        f"The posterior is improper: the prior on {name} is flat, and the data do not determine it, because {cause}. "
        f"Give it a prior, as in {name} ~ normal(0, 1), or take it out of the model."
        + (f" The same goes for {listing(others)}." if others else "")
    )
