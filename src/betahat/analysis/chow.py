"""The Chow test: do the coefficients differ where a condition holds?"""

import numpy as np

from betahat.analysis.auxiliary import augment, test_added
from betahat.design.rows import Block
from betahat.design.sample import Needs
from betahat.design.schema import learn
from betahat.design.values import Values
from betahat.errors import DataError, HypothesisError
from betahat.estimation.estimated import Estimated
from betahat.inference.results import Test
from betahat.numerics.arrays import Floats
from betahat.planner.model import option_variable


def chow(fit: Estimated, text: str) -> Test:
    condition = option_variable(text, fit.plan.model.vocabulary)
    system, absorbed, node = fit.system, fit.reduction.effects is not None, condition.node
    context = learn(Needs((condition,)), fit.rows.design.context, fit.rows.source)

    def interactions(block: Block, columns: Floats) -> Floats:
        values = known or Values(block.sample.values.table, context)
        holds = values.numbers(node, block.rows)
        if len(odd := np.flatnonzero((holds != 0) & (holds != 1))):
            found = f"in {block.row_name(odd[0])} this gives {holds[odd[0]]:g}"
            raise DataError(f"A break is true or false in every row, as year >= 1990 is, but {found}.", node.span)
        # Fixed effects stay common to both sides, but the level may shift.
        return np.vstack([holds] * absorbed + [columns[:-1] * holds])

    known = fit.rows.in_memory and Values(fit.rows.in_memory.sample.values.table, context)
    augmented = augment(fit, interactions, (system.exogenous + absorbed, system.instruments, system.endogenous), [node])
    if not len(augmented.added):
        raise HypothesisError(
            "This condition does not split the sample in a way that the model lacks. Choose another.", node.span
        )
    statistic = test_added(augmented, fit.plan.model.covariance)
    q, k = statistic.df[0], len(augmented.system.regressors)
    notes = ["R is over the coefficients and their changes at the break."]
    if q < len(system.regressors):
        notes.append(f"Only {q} of the {len(system.regressors)} coefficients can differ, given the rows on each side.")
    hypothesis = f"the coefficients are the same whether or not {condition.label}"
    method = f"Chow; covariance {fit.plan.model.covariance}"
    return Test(
        hypothesis,
        "",
        method,
        np.eye(k)[augmented.added],
        np.zeros(q),
        *statistic,
        statistic.pvalue,
        notes=tuple(notes),
    )
