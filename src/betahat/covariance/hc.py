"""Heteroskedasticity-consistent covariances, HC0 to HC3."""

from dataclasses import dataclass, replace

import numpy as np

from betahat.covariance.contract import Covariance, Product, Scores, no_arguments, products
from betahat.covariance.grouping import Concentration, Grouping
from betahat.covariance.jackknife import Jackknife
from betahat.design.rows import Block
from betahat.errors import DataError, listing
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats
from betahat.numerics.cross_products import crossed
from betahat.numerics.hat_blocks import FULL_LEVERAGE
from betahat.numerics.threads import add
from betahat.numerics.triangular import dots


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

    def meat(self, scores: Scores) -> Meat:
        weights, kind = scores.weights, self.kind
        absorbed = scores.effects.hat.diagonal if scores.effects and kind > 1 else None

        def each(block: Block) -> Floats:
            if kind < 2:
                return weights.of(block)
            basis = np.dot(weights.basis, block.matrix)
            leverage = dots(basis, basis) + (0 if absorbed is None else absorbed[block.positions])
            _refuse_full(leverage, block, kind)
            left = 1 - leverage
            return products(
                weights.residuals @ block.matrix / (left if kind == 3 else np.sqrt(left)), basis[weights.wanted]
            )

        def summed(product: Product) -> Floats:
            summary: Floats = scores.rows.fold(lambda block: product(each(block)), add)
            return summary

        grouping, total = Grouping("row", None, scores.nobs), None
        if not scores.rows.in_memory:  # the same pass gives the leverage, which mostly spares a stream's tests another
            total, leverage = scores.rows.fold(
                lambda block: (crossed(each(block)), Concentration.of(weights.leverage(block))),
                lambda first, second: (first[0] + second[0], first[1].merge(second[1])),
            )
            grouping = replace(grouping, leverage=leverage)
        correction = scores.nobs / scores.df_resid if kind == 1 else 1.0
        label = f"{self}, robust to heteroskedasticity"
        shortage = "some rows are fitted exactly, or nearly so"
        jackknife = Jackknife(scores, (grouping,))
        return scores.meat(summed, correction, scores.df_resid, label, total, shortage=shortage, safeguards=jackknife)


def _refuse_full(leverage: Floats, block: Block, kind: int) -> None:
    if len(full := np.flatnonzero(leverage > FULL_LEVERAGE)):
        rows = listing([block.row_name(row) for row in full[:5]]) + " and others" * (len(full) > 5)
        raise DataError(
            f"HC{kind} is undefined, because leverage is 1 in {rows}: the model fits such a row exactly, "
            "often through a dummy of its own. Drop the row, or use HC1."
        )
