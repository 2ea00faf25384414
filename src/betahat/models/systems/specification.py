"""Whether the equations' errors are correlated, and whether what they exclude is rightly excluded."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.covariance.hc import HC
from betahat.display.numbers import p_equals
from betahat.errors import HypothesisError, listing
from betahat.inference.findings import Finding, chi2_finding
from betahat.inference.wald import quadratic_form
from betahat.models.systems import gls
from betahat.models.systems.first_step import FirstStep
from betahat.models.systems.scores import MomentScores, SystemMoments
from betahat.models.systems.sigma import correlations, sigma_root
from betahat.models.systems.solved import SolvedSystem
from betahat.numerics.triangular import norms

_MOST_MOMENTS = 1_000  # in a robust test, whose pass takes their square for each row


def independence(fit: SolvedSystem) -> Finding:
    """Breusch and Pagan's (1980) LM = n Σ r², over the correlations r of each pair of the first step's residuals.

    It assumes exogenous regressors, and independent rows of one variance. Otherwise p is that of a robust score test.
    """
    step, is_robust = fit.step, fit.covariance.is_robust
    if not (df := math.comb(len(step.fits), 2)):
        raise HypothesisError("The system has only one equation.")
    statistic = step.divisor * float(np.square(np.triu(correlations(step.residuals), 1)).sum())
    if _ignores_endogeneity(fit):
        verdict = (
            "No verdict, as endogenous regressors that are taken as exogenous soak up any correlation of the errors. "
            "To test it, set method to 2sls."
        )
        return Finding(verdict, statistic, df, symbol="chi2")
    joint = "3sls" if step.is_instrumented else "sur"
    judge = partial(
        chi2_finding,
        df=df,
        fine="No clear sign that the equations' errors are correlated, so fitting them together gains little.",
        problem="The equations' errors are correlated, so fitting them together can gain precision.",
        advice="" if fit.solution.is_efficient else f"Consider {joint}, if every equation is right.",
    )
    if not (step.is_instrumented or is_robust):
        return _net_of_fitting(step, judge, statistic)
    causes = ["the endogenous regressors"] if step.is_instrumented else []
    causes += [f"{fit.covariance} errors"] if is_robust else []
    try:
        robust = judge(_robust_statistic(step, _residual_products, df, fit.covariance if is_robust else HC(0)))
    except HypothesisError as error:
        return Finding(
            f"No verdict, as it must allow for {listing(causes)}. {error.message}", statistic, df, symbol="chi2"
        )
    source = f"The p-value is a score test's, which allows for {listing(causes)}."
    return replace(robust, statistic=statistic, verdict=f"{robust.verdict} {source}")


def _ignores_endogeneity(fit: SolvedSystem) -> bool:
    exogenous = set(fit.formula.exogenous)
    return not all(exogenous.issuperset(own.exogenous) for own in fit.formula.equations.values())


def _residual_products(step: FirstStep) -> SystemMoments:
    """e_j e_l for each pair, less what estimating b_j and b_l does to it. An endogenous X_j has X_j'e_l ≠ 0.

    With b_j − β_j = T_j⁻¹Q_j'e_j, that leaves (e_l/2 − Q_j T_j⁻ᵀX_j'e_l) e_j, plus the same with j and l exchanged.
    """
    lengths, count = norms(step.residuals), len(step.fits)
    residuals = step.residual_weights(step.params) / lengths
    reach = step.moves.T @ step.residuals / lengths
    first, second = np.triu_indices(count, 1)
    owners, others = np.append(first, second), np.append(second, first)
    instruments = residuals[:, others] / 2 - step.bases @ (reach[:, others] * step.is_own[:, owners])
    mixing = np.tile(np.eye(len(first)), 2) * np.sqrt(step.divisor)
    return SystemMoments(instruments.T, owners, residuals.T, np.eye(count), mixing)


def overidentification(fit: SolvedSystem) -> Finding:
    """The Hansen–Sargan statistic e'(Σ⁻¹ ⊗ P)e at 3SLS; or under a robust covariance, Hansen's (1982) J.

    It tests that every exogenous variable is uncorrelated with every equation's error. For SUR, that is that each
    equation rightly leaves out the others' regressors.
    """
    step = fit.step
    if _ignores_endogeneity(fit):
        raise HypothesisError(f"{fit.plan.estimator} takes endogenous regressors as exogenous here.")
    if not (df := len(step.fits) * step.instruments.shape[1] - len(step.owners)):
        raise HypothesisError("Every equation is exactly identified, so the data cannot test what they exclude.")
    if step.spare_rows <= 0:
        raise HypothesisError("The exogenous variables fit every row, so the data cannot test what is excluded.")
    name, advice = "Hansen's J" if fit.covariance.is_robust else "Hansen-Sargan", "Reconsider what each one excludes."
    if fit.solution.is_efficient:
        separate = "2sls" if step.is_instrumented else "ols"
        advice += f" One equation's fault spreads to the others, unless method is {separate}."
    judge = partial(
        chi2_finding,
        df=df,
        fine=f"No sign that an equation wrongly excludes a variable ({name}). That does not show them to be right.",
        problem=f"Some equation wrongly excludes a variable, or an instrument is invalid ({name}).",
        advice=advice,
    )
    if fit.covariance.is_robust:
        finding = judge(_robust_statistic(step, _surplus_moments, df, fit.covariance))
    else:
        weighted = gls.feasible(step, None).weighted
        explained = step.instrument_directions.T @ step.residuals_after(weighted.shift) @ weighted.whitening.T
        finding = _net_of_fitting(step, judge, float(np.square(explained).sum()))
    if not (finding.rejects and fit.weakly_instrumented):
        return finding
    verdict = f"No verdict, as weak instruments make this test reject valid ones too ({name})."
    return replace(finding, verdict=verdict, advice="", rejects=False)


def _surplus_moments(step: FirstStep) -> SystemMoments:
    """Each equation's residuals times the directions among the instruments that its own fit does not use."""
    used = step.instrument_directions.T @ step.directions
    blocks = [used[:, step.owners == j] for j in range(len(step.fits))]
    surplus = [step.instruments @ np.linalg.qr(own, mode="complete")[0][:, own.shape[1] :] for own in blocks]
    owners = np.repeat(np.arange(len(surplus)), [own.shape[1] for own in surplus])
    residuals = step.residual_weights(step.params) / norms(sigma_root(step, step.residuals))
    return SystemMoments(np.hstack(surplus).T, owners, residuals.T, np.eye(len(surplus)), np.eye(len(owners)))


def _robust_statistic(
    step: FirstStep, moments_of: Callable[[FirstStep], SystemMoments], count: int, covariance: Covariance
) -> float:
    """g'S⁻¹g, for the sum g of so many moments. Their covariance S has no small-sample factor, but for what many
    absorbed effects take from rows that are not clustered."""
    if count > min(_MOST_MOMENTS, step.divisor - 1):
        raise HypothesisError(f"A robust test cannot carry {count:,} restrictions here. Use fewer equations or terms.")
    meat = covariance.plain().meat(MomentScores(step, moments := moments_of(step)))
    if meat.df < count:
        raise HypothesisError(f"There are too many restrictions to test, because {meat.shortage}.")
    residuals = moments.weights @ moments.residuals @ step.factor.T
    sums = moments.mixing @ np.vecdot(moments.instruments @ step.factor.T, residuals[moments.owners])
    statistic = quadratic_form(meat, np.asarray(meat.root), sums) * meat.correction
    return statistic if covariance.groups else statistic * step.divisor / step.reduction.nobs


def _net_of_fitting(step: FirstStep, judge: Callable[[float], Finding], statistic: float) -> Finding:
    """The textbook's figures. The verdict has n − k in place of n, which holds its level in a small sample."""
    share = min(fit.df_resid for fit in step.fits.values()) / step.divisor
    conventional, net = judge(statistic), judge(statistic * share)
    if net.rejects == conventional.rejects:
        return conventional
    verdict = f"Net of the fitted degrees of freedom, {p_equals(net.pvalue)}. {net.verdict}"
    return replace(conventional, verdict=verdict, advice=net.advice, rejects=net.rejects)
