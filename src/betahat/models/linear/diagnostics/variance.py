"""Constant variance: the Breusch-Pagan test in Koenker's form, and White's."""

from dataclasses import replace

import numpy as np

from betahat.design.rows import matrix_of
from betahat.design.schema import prepare
from betahat.design.whitening import Whitened
from betahat.display.numbers import p_equals
from betahat.errors import DataError, HypothesisError, Span, SpecError, counted
from betahat.estimation.reduction import factor_of
from betahat.inference.distributions import SIGNIFICANCE, chi2_critical, chi2_pvalue
from betahat.inference.findings import HIGHEST_LEVEL, Finding, chi2_finding
from betahat.language.formula import expand_formula
from betahat.language.nodes import Name
from betahat.language.parser import Equation, parse_expression
from betahat.models.linear.diagnostics.inputs import DiagnosticInputs
from betahat.models.linear.diagnostics.reset import standardised_fitted
from betahat.models.linear.diagnostics.squares import ChiSquared, Columns, Ties, drawn_in, score_test, variance_ratio
from betahat.models.linear.observations import raw_columns
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats
from betahat.numerics.system import TriangularSystem, reduced, without_collinear
from betahat.numerics.threads import add
from betahat.numerics.triangular import dots

_MOST_WHITE_TERMS = 300  # the regression on them takes their square in time, for each row
_ROUNDING = 1e-20  # in the variance of squares whose mean is 1
_MOST_SHIFT = 0.6  # standard deviations of the statistic, at which a 5% test rejects about 15% of true nulls
_BEYOND_DOUBT = 1e-6  # a p-value that heavy tails alone very rarely give
_NO_VARIABLE = "There is no variable for the variance to depend on."


def drivers(inputs: DiagnosticInputs) -> Columns:
    """From a block of the fit, what the variance may depend on: the exogenous columns, unless the caller chose."""
    fit = inputs.fit
    if inputs.variables is not None:
        return _chosen(fit, inputs.variables)
    system = fit.identified.system
    columns = system.columns[int(fit.formula.has_intercept) : system.projected]
    raw = raw_columns(fit)
    return lambda block: raw(block)[columns]


def _chosen(fit: Regression, terms: str) -> Columns:
    """The columns of some terms over the fit's sample, less the intercept."""
    sample, right = fit.whitened.whole("choosing the variables of a test").sample, parse_expression(terms)
    formula = expand_formula(
        Equation(Name(fit.sample_needs.columns[0]), right, Span(terms, 0, len(terms))), fit.vocabulary
    )
    if formula.endogenous or formula.effects:
        raise SpecError("The variables of a test are a plain sum of terms, such as x + log(w).", right.span)
    needs = replace(fit.sample_needs, variables=fit.sample_needs.variables + formula.variables)
    # The outcome is not read, but must be a column of the data, which that of a first stage need not be.
    outcome = needs.variables[0]
    rows, *_ = prepare(replace(formula, outcome=outcome), needs, fit.context, fit.rows.source)
    chosen = rows.whole("choosing the variables of a test")
    everything = np.arange(len(sample.values))
    needed, complete = everything[sample.rows()], everything[chosen.sample.rows()]
    if lacking := len(np.setdiff1d(needed, complete, assume_unique=True)):
        raise DataError(f"The chosen variables are missing in {counted(lacking, 'row')} of the sample. Choose others.")
    matrix, first = matrix_of(chosen.design, replace(sample, values=chosen.sample.values)), int(formula.has_intercept)
    return lambda block: matrix.block(block.positions).matrix[first:-1]


def _regression(fit: Regression, stacked: Columns) -> TriangularSystem:
    """Of the last of some columns on the others, the first of which is the constant."""
    summary = factor_of(fit.whitened, lambda block: block.for_observations(stacked(block)), every_digit=False)
    system, _ = without_collinear(reduced(summary.matrix))
    if system.exogenous == 1:
        raise HypothesisError(_NO_VARIABLE)
    if system.exogenous >= fit.nobs or np.square(system.factor[1:, -1]).sum() < _ROUNDING * fit.nobs:
        raise HypothesisError("The squared residuals are fitted exactly, so there is nothing to test them against.")
    return system


def _koenker(fit: Regression, columns: Columns, fine: str, problem: str) -> Finding:
    """n R², from regressing the squared residuals on a constant and `columns` (Koenker, 1981)."""
    weights = fit.residual_weights / fit.sigma

    def stacked(block: Whitened) -> Floats:
        squares = block.of_one_variance(weights) ** 2
        return np.vstack([np.ones(len(squares)), columns(block), squares])

    system = _regression(fit, stacked)
    centred = system.factor[1:, -1] ** 2
    statistic, df = float(fit.nobs * centred[:-1].sum() / centred.sum()), system.exogenous - 1
    finding = chi2_finding(statistic, df, fine, problem, advice="")
    if _BEYOND_DOUBT < finding.pvalue < SIGNIFICANCE:
        return _allowing_for_tails(finding, df, _ratio_by_tails(fit, system, stacked))
    return finding


def _allowing_for_tails(finding: Finding, df: int, ratio: float) -> Finding:
    """A rejection stands if the test holds its level at this `variance_ratio`, or if it survives the correction."""
    critical = chi2_critical(df)
    level = chi2_pvalue(drawn_in(critical, df, ratio), df)
    pvalue = chi2_pvalue(drawn_in(finding.statistic, df, ratio), df)
    if level <= HIGHEST_LEVEL or pvalue < SIGNIFICANCE:
        return finding
    verdict = f"No clear sign of heteroskedasticity: allowing for the residuals' heavy tails, {p_equals(pvalue)}."
    return replace(finding, verdict=verdict, rejects=False)


def _ratio_by_tails(fit: Regression, system: TriangularSystem, stacked: Columns) -> float:
    """The variance of n R-squared over chi-squared's. A row's pull is its leverage in that regression."""
    basis, nobs = system.lift(system.basis).T[1:], fit.nobs
    mean = system.factor[0, -1] / system.factor[0, 0]

    def sums(block: Whitened) -> Floats:
        orthonormal = basis @ (columns := stacked(block))
        pulls, deviations = dots(orthonormal, orthonormal), np.square(columns[-1] - mean)
        return np.array([pulls**2, deviations, deviations**2]) @ block.row_counts()

    squared_pulls, second, fourth = fit.whitened.fold(sums, add)
    excess_kurtosis = nobs * fourth / second**2 - 3  # of the squared residuals
    return variance_ratio(excess_kurtosis, nobs, len(basis), squared_pulls, len(basis))


def _within_effects(fit: Regression, ties: Ties, columns: Columns) -> ChiSquared:
    """The score test that takes the place of n R², where fixed effects tie the squares. See `squares`."""
    matrix, kept, weights = fit.whitened.whole("fixed effects"), ties.kept, fit.residual_weights / fit.sigma
    squares = matrix.gather(lambda block: block.of_one_variance(weights)) ** 2
    squares *= ties.total(kept) / ties.total(squares)

    def stacked(block: Whitened) -> Floats:
        return np.vstack([np.ones(block.count), columns(block), squares[block.positions]])

    system = _regression(fit, lambda block: stacked(block) * np.sqrt(kept[block.positions]))
    basis = system.lift(system.basis).T[1:]
    test = score_test(matrix, ties, squares, lambda block: basis @ stacked(block), len(basis))
    if not test.df:
        raise HypothesisError(_NO_VARIABLE)
    return test


def _crowded_factor(fit: Regression) -> str | None:
    """A factor whose dummies tie the squares as effects do. Its G levels add about G²/(n - G) to the statistic."""
    for variable, levels in fit.layout.levels.items():
        if len(levels) ** 2 / max(fit.nobs - len(levels), 1) > _MOST_SHIFT * np.sqrt(2 * len(levels)):
            return variable.label
    return None


def _explains_variance(inputs: DiagnosticInputs, columns: Columns, caveat: str = "") -> Finding:
    """Without advice, which the report adds once it has seen the other tests."""
    fit, fine, problem = inputs.fit, f"No sign of heteroskedasticity{caveat}.", f"The variance is not constant{caveat}."
    if inputs.ties:
        finding = chi2_finding(*_within_effects(fit, inputs.ties, columns), fine, problem, advice="")
    else:
        finding = _koenker(fit, columns, fine, problem)
    if factor := _crowded_factor(fit):
        verdict = f"It has no p-value with so few rows to each level of {factor}. Absorb that, after |, for a test."
        return Finding(verdict, finding.statistic, finding.df, symbol="chi2")
    return finding


def breusch_pagan(inputs: DiagnosticInputs) -> Finding:
    """That c = 0 in e² = a + z'c + v (Breusch and Pagan, 1979). As n R² it needs no normal errors."""
    inputs.require_equal_chances()
    return _explains_variance(inputs, drivers(inputs))


def white(inputs: DiagnosticInputs) -> Finding:
    """The same, with the squares and products of z as well (White, 1980)."""
    inputs.require_equal_chances()
    fit, columns = inputs.fit, drivers(inputs)
    means = fit.whitened.mean(columns)[:, None]
    count = len(means)
    if (total := count * (count + 3) // 2) > min(_MOST_WHITE_TERMS, fit.nobs - 2):
        fitted, raw = standardised_fitted(fit, centred=True), raw_columns(fit)
        caveat = " (tested on the fitted values and their squares, as the full set of products is too large)"
        return _explains_variance(inputs, lambda block: fitted(raw(block), block) ** np.array([[1], [2]]), caveat)

    def with_products(block: Whitened) -> Floats:
        terms = np.empty((total, block.count))
        centred, start = np.subtract(columns(block), means, out=terms[:count]), count
        for j in range(count):
            stop = start + count - j
            np.multiply(centred[j], centred[j:], out=terms[start:stop])
            start = stop
        return terms

    return _explains_variance(inputs, with_products)
