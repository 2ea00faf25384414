"""Constant variance: the Breusch-Pagan test in Koenker's form, and White's."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from betahat.analysis.diagnostics.finding import Finding, Subject, chi2_finding
from betahat.analysis.diagnostics.form import standardised_fit
from betahat.covariance.classical import Classical
from betahat.design.rows import Block, Matrix
from betahat.design.schema import prepare
from betahat.errors import DataError, HypothesisError, Span, SpecError, counted
from betahat.estimation.estimated import Estimated
from betahat.estimation.reduction import factor_of
from betahat.language.formula import expand_formula
from betahat.language.nodes import Name
from betahat.language.parser import Equation, parse_expression
from betahat.numerics.arrays import Floats
from betahat.numerics.system import reduced, without_collinear

_MOST_WHITE_TERMS = 300


def drivers(subject: Subject) -> Callable[[Block], Floats]:
    """From a block of the fit, what the variance may depend on: the exogenous columns, unless the caller chose."""
    fit = subject.fit
    if subject.variables is not None:
        chosen, first = _chosen(fit, subject.variables)
        return lambda block: chosen.block(block.positions).unweighted()[first:-1]
    system = fit.identified.system
    columns = system.columns[int(fit.plan.model.formula.has_intercept) : system.projected]
    raw = fit.rows.raw().in_memory if fit.reduction.effects else None
    return lambda block: (raw.block(block.positions) if raw else block).unweighted()[columns]


def _chosen(fit: Estimated, terms: str) -> tuple[Matrix, int]:
    """The columns of some terms over the fit's sample, and the first of them that is not the intercept."""
    model, sample = fit.plan.model, fit.rows.whole("choosing the variables of a test").sample
    right = parse_expression(terms)
    formula = expand_formula(
        Equation(Name(model.needs.columns[0]), right, Span(terms, 0, len(terms))), model.vocabulary
    )
    if formula.endogenous or formula.effects:
        raise SpecError("The variables of a test are a plain sum of terms, such as x + log(w).", right.span)
    needs = replace(model.needs, variables=model.needs.variables + formula.variables)
    # The outcome is not read, but must be a column of the data, which that of a first stage need not be.
    outcome = next(variable for variable in needs.variables if variable.node == fit.rows.design.outcome)
    rows, *_ = prepare(replace(formula, outcome=outcome), needs, fit.rows.design.context, fit.rows.source)
    own = rows.whole("choosing the variables of a test")
    everything = np.arange(len(sample.values))
    if lacking := len(np.setdiff1d(everything[sample.rows()], everything[own.sample.rows()], assume_unique=True)):
        raise DataError(f"The chosen variables are missing in {counted(lacking, 'row')} of the sample. Choose others.")
    return Matrix(own.design, replace(sample, values=own.sample.values)), int(formula.has_intercept)


def _kept_variance(fit: Estimated) -> Floats | None:
    """The share of each row's error variance that the effects leave: exact for one effect, and close for several.

    A small group's residuals are small, which would otherwise pass for heteroskedasticity.
    """
    if (effects := fit.reduction.effects) is None:
        return None
    dummies = effects.dummies
    weights = 1.0 if dummies.weights is None else dummies.weights
    shares = [1 - weights / totals[codes] for codes, totals in zip(dummies.codes, dummies.totals, strict=True)]
    return np.asarray(np.maximum(np.prod(shares, axis=0), 1e-12))


def _explains_variance(fit: Estimated, columns: Callable[[Block], Floats], form: str = "") -> Finding:
    """n R-squared, from regressing the squared residuals on a constant and `columns`."""
    weights, kept = fit.residual_weights / fit.sigma, _kept_variance(fit)

    def stacked(block: Block) -> Floats:
        squares = (weights @ block.matrix) ** 2 / (1 if kept is None else kept[block.positions])
        return np.vstack([np.ones(len(squares)), columns(block), squares])

    system, _ = without_collinear(reduced(factor_of(fit.rows, stacked).matrix))
    df, centred = system.exogenous - 1, system.factor[1:, -1] ** 2
    if not df:
        raise HypothesisError("There is no variable for the variance to depend on.")
    if df >= fit.reduction.nobs - 1 or centred.sum() < 1e-20 * fit.reduction.nobs:
        raise HypothesisError("The squared residuals are fitted exactly, so there is nothing to test them against.")
    robust = not isinstance(fit.plan.model.covariance, Classical)
    return chi2_finding(
        fit.reduction.nobs * centred[:-1].sum() / centred.sum(),
        df,
        f"No sign of heteroskedasticity{form}.",
        f"The variance is not constant{form}.",
        "Nothing: the fit's covariance allows for it."
        if robust
        else "Use vcov HC1 (HC3 in small samples), or weights.",
    )


def breusch_pagan(subject: Subject) -> Finding:
    subject.require_residuals()
    return _explains_variance(subject.fit, drivers(subject))


def white(subject: Subject) -> Finding:
    subject.require_residuals()
    fit, columns = subject.fit, drivers(subject)
    means = fit.rows.mean(columns)[:, None]
    count = len(means)
    if count * (count + 3) // 2 > min(_MOST_WHITE_TERMS, fit.reduction.nobs - 2):
        fitted, raw = standardised_fit(fit, centred=True), fit.rows.raw().in_memory if fit.reduction.effects else None
        form = " (tested on the fitted values and their squares, as the full set of products is too large)"
        return _explains_variance(
            fit, lambda b: fitted(raw.block(b.positions) if raw else b) ** np.array([[1], [2]]), form
        )

    def with_products(block: Block) -> Floats:
        centred = columns(block) - means
        return np.vstack([centred, *(centred[j] * centred[j:] for j in range(count))])

    return _explains_variance(fit, with_products)
