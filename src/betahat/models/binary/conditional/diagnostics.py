"""The diagnostics of a conditional logit, in which the rows of a group are not independent."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from betahat.inference.findings import Finding
from betahat.models.binary.conditional.problem import ConditionalProblem
from betahat.models.likelihood.absorbed.held import Held
from betahat.models.likelihood.diagnostics.functional_form import Added, IndexTests
from betahat.models.likelihood.diagnostics.moments import Efficient, Sums, at_estimates
from betahat.models.likelihood.scores import Sandwich
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import group_sums

_PLACES = 9  # of log-odds, past which rows differ by rounding


@dataclass(frozen=True, eq=False)
class _Wider(ConditionalProblem):
    given: Held

    @cached_property
    def held(self) -> Held:
        return self.given


class ConditionalTests(IndexTests):
    def adding(self, added: Added) -> Efficient:
        """By the exact gradient and information of the likelihood that has those columns too."""
        fit, scores = self.fit, self.fit.scores
        problem = fit.problem
        assert isinstance(problem, ConditionalProblem)
        columns = scores.blocks.whole("its groups").gather(
            lambda block: added(0, self.moments_of(block, at_estimates(scores.point, block)).indexes[0])
        )
        held, dummies = problem.held, problem.held.effects.dummies
        (codes,), sizes = dummies.codes, np.square(columns) @ dummies.row_weights()
        columns -= (group_sums(codes, dummies.counts[0], columns * dummies.row_weights()) / dummies.totals[0]).take(
            codes, axis=1
        )
        point, held = np.append(fit.optimum.point, 0 * sizes), replace(held, columns=np.vstack([held.columns, columns]))

        def weighted(weights: Floats | None) -> ConditionalProblem:
            effects = held.effects if weights is None else replace(held.effects, dummies=dummies.reweighted(weights))
            return _Wider(problem.likelihood, problem.rows, problem.equations, replace(held, effects=effects))

        _, gradient, information, _ = (wider := weighted(held.weights)).evaluator()(point)
        weights = problem.group_weights
        variance = information if weights is None else weighted(weights**2).evaluator()(point).information
        sums = Sums(gradient, information, variance, sizes)

        def sandwich(root: Floats) -> Sandwich:
            return wider.scores(point + sums.step(root), root).sandwich(fit.covariance)

        return Efficient.of(fit.optimum.root, sums, sandwich)


def classification(problem: ConditionalProblem, point: Floats) -> Finding:
    """A group with s ones is guessed to have them in its s likeliest rows. Rows that tie share the guess."""
    members, of_groups = problem.members, problem.group_weights
    y, codes = problem.held.y[members], problem.held.effects.groups[0].codes[members]
    weights = y if of_groups is None else of_groups * y
    indexes = pd.Series(np.round(problem.log_odds(point)[members], _PLACES)).groupby(codes)
    ahead = indexes.rank(method="min", ascending=False).to_numpy() - 1
    tied, totals = indexes.rank(method="max", ascending=False).to_numpy() - ahead, np.bincount(codes, y)[codes]
    correct = float(np.average(np.clip((totals - ahead) / tied, 0, 1), weights=weights))
    baseline = float(np.average(totals / np.bincount(codes)[codes], weights=weights))
    text = (
        f"Given each group's total, its likeliest rows hold {correct:.1%} of the 1s. Chance would give {baseline:.1%}."
    )
    return Finding(text, figures={"correct": correct, "baseline": baseline})
