"""Heteroskedasticity-consistent covariances: Σ_i c_i s_i s_i', for each row's score s_i and leverage h_i.

c_i is 1 for HC0 (White, 1980), n/(n − k) for HC1, 1/(1 − h_i) for HC2 and 1/(1 − h_i)² for HC3 (MacKinnon and White,
1985).
"""

from dataclasses import dataclass, replace

import numpy as np

from betahat.covariance.contract import Covariance, no_arguments
from betahat.covariance.grouping import Concentration, Grouping
from betahat.covariance.jackknife import guard
from betahat.covariance.meat import Product, robust_meat
from betahat.covariance.scores import ScoreBlock, Scores
from betahat.errors import DataError, listing
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats
from betahat.numerics.cross_products import gram
from betahat.numerics.hat_blocks import FULL_LEVERAGE
from betahat.numerics.threads import add

_MOST_NAMED = 5


@dataclass(frozen=True)
class HC(Covariance):
    kind: int
    names = ("HC0", "HC1", "HC2", "HC3", "robust")

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        no_arguments(name, arguments)
        return cls(1 if name == "robust" else int(name[-1]))

    def __str__(self) -> str:
        return f"HC{self.kind}"

    def plain(self) -> Covariance:
        return HC(0)

    def summed(self, scores: Scores) -> Meat:
        kind, absorbed = self.kind, scores.effects.hat.diagonal if scores.effects and self.kind > 1 else None

        def each(block: ScoreBlock) -> Floats:
            """A row of c observations holds c times the score and the leverage of one, and adds c of its squares."""
            counts = block.counts
            if kind < 2:
                return block.scores() if counts is None else block.scores() / np.sqrt(counts)
            inflated, leverage = block.scores_and_leverage()
            if absorbed is not None:
                leverage += absorbed[block.positions]
            if counts is not None:
                inflated, leverage = inflated / np.sqrt(counts), leverage / counts
            _refuse_full(leverage, block, kind)
            inflated /= 1 - leverage if kind == 3 else np.sqrt(1 - leverage)
            return inflated

        def summed(product: Product) -> Floats:
            summary: Floats = scores.rows.fold(lambda block: product(each(block)), add)
            return summary

        total, concentration = None, None
        if scores.lines and not scores.rows.in_memory:
            # The same pass gives the leverage, which mostly spares a stream's tests another.
            total, concentration = scores.rows.fold(
                lambda block: (gram(each(block)), Concentration.of(block.leverage()[None], block.counts)),
                lambda first, second: (first[0] + second[0], first[1].merge(second[1])),
            )
        correction, label = scores.correction if kind == 1 else 1.0, f"{self}, robust to heteroskedasticity"
        meat = robust_meat(scores, summed, correction, scores.df_resid + 1, scores.df, label, total)
        safeguards = guard(scores, [Grouping("row", None, scores.nobs, leverage=concentration)])
        return replace(meat, shortage="some rows are fitted exactly, or nearly so", safeguards=safeguards)


def _refuse_full(leverage: Floats, block: ScoreBlock, kind: int) -> None:
    if len(full := np.flatnonzero(leverage > FULL_LEVERAGE)):
        rows = listing([block.row_name(row) for row in full[:_MOST_NAMED]])
        if len(full) > _MOST_NAMED:
            rows += " and others"
        raise DataError(
            f"HC{kind} is undefined, because leverage is 1 in {rows}: the model fits such a row exactly, "
            "often through a dummy of its own. Drop the row, or use HC1."
        )
