"""The Chow test: do the coefficients differ where a condition holds?"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from betahat.covariance.hac import DriscollKraay
from betahat.covariance.sums import cluster_sums
from betahat.design.blocks import Block
from betahat.design.group_means import Averaging, group_mean_in
from betahat.design.mentions import check_levels
from betahat.design.rows import Rows
from betahat.design.sample import Needs
from betahat.design.schema import learn
from betahat.design.timeline import period_term
from betahat.design.values import Context, Values
from betahat.errors import DataError, HypothesisError
from betahat.estimation.model import option_variable
from betahat.inference.coefficients import Restrictions
from betahat.inference.tests import Test
from betahat.language.nodes import Node
from betahat.language.vocabulary import inputs
from betahat.models.linear.auxiliary import Augmented, augment, test_added
from betahat.models.linear.regression import Regression
from betahat.numerics.arrays import Floats, is_zero_or_one
from betahat.numerics.threads import add

Sides = Callable[[Block], Floats]  # two rows of dummies: where the condition holds, and where it does not


def chow(fit: Regression, text: str) -> Test:
    """Wald's test of c = 0 in y = Xb + d·Xc + u, for the condition's dummy d. Instruments are split likewise.

    Under the classical covariance that is Chow's (1960) F = [(RSS − RSS₁ − RSS₂)/k] / [(RSS₁ + RSS₂)/(n − 2k)].
    """
    condition = option_variable(text, fit.vocabulary)
    node = condition.node
    _require_exogenous(fit, node)
    context = learn(
        Needs((condition,), weights=fit.sample_needs.weights, weighting=fit.weighting), fit.context, fit.rows.source
    )
    absent_levels = check_levels([node], context, fit.rows.source)
    sides = _sides(fit, node, context)
    augmented = _with_break(fit, node, sides)
    if not len(augmented.added):
        problem = "This condition does not split the sample in a way that the model lacks."
        raise HypothesisError(" ".join([problem, *absent_levels, "Choose another."]), node.span)
    _require_variation(fit, fit.rows.reading([node]), sides, len(augmented.added))
    statistic = test_added(augmented, fit.covariance)
    q, k = statistic.df[0], len(augmented.system.regressors)
    hypothesis = f"the coefficients are the same whether or not {condition.label}"
    restrictions = Restrictions(np.eye(k)[augmented.added], np.zeros(q))
    test = Test.of(hypothesis, f"Chow; covariance {fit.covariance}", restrictions, statistic)
    return replace(test, notes=_notes(fit, q, absent_levels))


def _sides(fit: Regression, condition: Node, context: Context) -> Sides:
    # A table in memory works the condition out once for all its blocks.
    matrix = fit.rows.whole("group means") if group_mean_in(condition) else fit.rows.in_memory
    known = matrix and Values(
        matrix.sample.values.table, context, averaging=Averaging(matrix.sample.kept, matrix.sample.weighted_by)
    )

    def sides(block: Block) -> Floats:
        values = known or Values(block.sample.values.table, context)
        holds = values.numbers(condition, block.rows)
        if len(odd := np.flatnonzero(~is_zero_or_one(holds))):
            found = f"in {block.row_name(odd[0])} this gives {holds[odd[0]]:g}"
            raise DataError(f"A break is true or false in every row, as year >= 1990 is, but {found}.", condition.span)
        return np.array([holds, 1 - holds])

    return sides


def _with_break(fit: Regression, condition: Node, sides: Sides) -> Augmented:
    """Fixed effects stay common to both sides, but the level may shift, so with them the dummy itself is added."""
    system, adds_dummy = fit.system, fit.effects is not None

    def interactions(block: Block, columns: Floats) -> Floats:
        holds, _ = sides(block)
        products = columns[:-1] * holds
        return np.vstack([holds, products]) if adds_dummy else products

    return augment(
        fit,
        interactions,
        exogenous=system.exogenous + 1 if adds_dummy else system.exogenous,
        instruments=system.instruments,
        endogenous=system.endogenous,
        reading=[condition],
    )


def _notes(fit: Regression, changes: int, absent_levels: Iterable[str]) -> tuple[str, ...]:
    notes = ["R is over the coefficients and their changes at the break.", *absent_levels]
    if changes < (k := len(fit.system.regressors)):
        notes.append(f"Only {changes} of the {k} coefficients can differ, given the rows on each side.")
    if not fit.is_two_stage:
        notes.append(f"The model with the break is fitted by 2SLS, not by {fit.plan.estimator}.")
    return tuple(notes)


def _require_exogenous(fit: Regression, condition: Node) -> None:
    """Rows chosen by their own errors differ, whether or not the model does."""
    formula, used = fit.formula, set(inputs(condition, through_lags=False))
    endogenous = [term.variables[0] for term in formula.endogenous if len(term.variables) == 1]
    for variable in (formula.outcome, *endogenous):
        if len(sources := set(inputs(variable.node, through_lags=False))) == 1 and sources <= used:
            role = "the outcome" if variable is formula.outcome else "endogenous"
            raise HypothesisError(
                f"{variable.label} is {role}, so this condition splits the rows by their errors and the test is "
                "not valid. Split by an exogenous variable, or by a lag.",
                condition.span,
            )


def _require_variation(fit: Regression, rows: Rows[Block], sides: Sides, changes: int) -> None:
    """A side's own scores add up to zero. If they form one sum, a robust covariance takes its noise for none."""
    if not (covariance := fit.covariance).is_robust:
        return
    periods = (period_term(fit.time.node),) if fit.time and isinstance(covariance, DriscollKraay) else ()
    ways, shortage = covariance.groups + periods, ""
    if ways:
        for way, sums in zip(ways, cluster_sums(rows, ways, sides), strict=True):
            if np.count_nonzero(sums, axis=1).min() < 2:
                shortage = f"lies within one {way}"
    if not shortage and rows.fold(lambda block: sides(block) @ block.row_counts(), add).min() <= changes:
        shortage = "has so few rows that it is fitted exactly"
    if shortage:
        cure = "Choose another break" + fit.weighting.or_classical
        raise HypothesisError(
            f"One side of this break {shortage}, so {covariance} cannot estimate its variance. {cure}."
        )
