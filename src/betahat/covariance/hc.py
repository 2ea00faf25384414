"""Heteroskedasticity-consistent covariances, HC0 to HC3."""

from dataclasses import dataclass

import numpy as np

from betahat.covariance.contract import Covariance, Product, Scores, no_arguments, products
from betahat.design.rows import Block
from betahat.errors import DataError, listing
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import add
from betahat.numerics.triangular import dots

FULL_LEVERAGE = 1 - 1e-10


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
        absorbed = scores.effects.leverage if scores.effects and kind > 1 else None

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
            total: Floats = scores.rows.fold(lambda block: product(each(block)), add)
            return total

        correction = scores.nobs / scores.df_resid if kind == 1 else 1.0
        label = f"{self}, robust to heteroskedasticity"
        shortage = "some rows are fitted exactly, or nearly so"
        return scores.meat(summed, correction, scores.df_resid, label, shortage=shortage)


def _refuse_full(leverage: Floats, block: Block, kind: int) -> None:
    if len(full := np.flatnonzero(leverage > FULL_LEVERAGE)):
        rows = listing([block.row_name(row) for row in full[:5]]) + " and others" * (len(full) > 5)
        raise DataError(
            f"HC{kind} is undefined, because leverage is 1 in {rows}: the model fits such a row exactly, "
            "often through a dummy of its own. Drop the row, or use HC1."
        )
