"""Errors with one variance and no correlation. The factor is enough; the rows are not read again."""

from dataclasses import dataclass

import numpy as np

from betahat.covariance.contract import Covariance, Scores, no_arguments
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.triangular import triangle


@dataclass(frozen=True)
class Classical(Covariance):
    names = ("classical", "iid")

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        no_arguments(name, arguments)
        return cls()

    def __str__(self) -> str:
        return "classical"

    def meat(self, scores: Scores) -> Meat:
        root: object = scores.typical
        if scores.residuals.shape[1] > 1:
            between = triangle(scores.system.factor @ scores.residuals).T / np.sqrt(scores.df_resid)
            root = np.kron(between, np.eye(scores.basis[:, scores.wanted or slice(None)].shape[1]))
        return Meat(root, scores.typical, scores.df_resid, str(self), correction=scores.nobs / scores.df_resid)
