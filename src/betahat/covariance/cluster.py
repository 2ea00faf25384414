"""Cluster-robust covariance, in one way or several (Cameron, Gelbach and Miller)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.covariance.contract import Covariance, Product, Scores
from betahat.design.rows import Block, Matrix, Rows
from betahat.errors import DataError, SpecError, listing
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.terms import Expander, Term
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats
from betahat.numerics.groups import group_sums
from betahat.numerics.threads import add_each

_MOST_WAYS = 6


@dataclass(frozen=True)
class Cluster(Covariance):
    ways: tuple[Term, ...]
    names = ("cluster",)

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        return cls(parse_ways(name, arguments, vocabulary, node, _MOST_WAYS))

    def __str__(self) -> str:
        return f"cluster({', '.join(map(str, self.ways))})"

    @property
    def groups(self) -> tuple[Term, ...]:
        return self.ways

    def meat(self, scores: Scores) -> Meat:
        # Inclusion and exclusion: rows that share two kinds of cluster would otherwise count twice.
        subsets = [subset for size in range(len(self.ways)) for subset in combinations(self.ways, size + 1)]
        crossings = [Term.of(v for way in subset for v in way.variables) for subset in subsets]
        sums = cluster_sums(scores.rows, crossings, scores.weights.of)

        def summed(product: Product) -> Floats:
            pairs = zip(subsets, sums, strict=True)
            return np.asarray(sum((-1) ** (len(subset) + 1) * product(own) for subset, own in pairs))

        counts = [own.shape[1] for own in sums[: len(self.ways)]]
        fewest = require_clusters(min(counts), self.ways[counts.index(min(counts))])
        ways = [f"{way} ({count:,} clusters)" for way, count in zip(self.ways, counts, strict=True)]
        label = f"clustered by {listing(ways)}"
        correction = small_sample(scores, fewest, self.ways)
        return scores.meat(summed, correction, fewest - 1, label, shortage=f"there are only {fewest:,} clusters")


def parse_ways(
    name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node, most: int
) -> tuple[Term, ...]:
    ways = tuple(dict.fromkeys(term for argument in arguments for term in Expander(vocabulary).expand(argument)))
    if not 1 <= len(ways) <= most:
        count = "one column" if most == 1 else f"from one to {most} columns"
        raise SpecError(f"{name} takes {count} to cluster by, as in {name}(firm).", node.span)
    return ways


def require_clusters(count: int, way: Term) -> int:
    if count < 2:
        raise DataError(
            f"{way} forms only one cluster in the sample, and at least two are needed. Choose another vcov."
        )
    return count


def small_sample(scores: Scores, clusters: int, ways: Sequence[Term]) -> float:
    """G/(G - 1) (n - 1)/(n - K). Effects nested in the clusters count in K only as the constant that they span."""
    parameters, effects = scores.parameters, scores.effects
    if (
        effects
        and scores.rows.in_memory
        and (nested := effects.nested_in(*map(scores.rows.in_memory.sample.groups, ways)))
    ):
        parameters -= effects.rank(nested) - 1
    return clusters / (clusters - 1) * (scores.nobs - 1) / (scores.nobs - parameters)


class _Sums(NamedTuple):
    levels: "pd.Index[Any]"
    sums: Floats

    def merge(self, other: "_Sums") -> "_Sums":
        codes, levels = self.levels.append(other.levels).factorize()
        return _Sums(pd.Index(levels), group_sums(codes, len(levels), np.hstack([self.sums, other.sums])))


def cluster_sums(rows: Rows, terms: Sequence[Term], function: Callable[[Block], Floats]) -> list[Floats]:
    """For each way of grouping, the sums of `function` by group. Tables merge by label, so no pass is spent on ids."""

    def of_table(matrix: Matrix) -> list[_Sums]:
        groups = [matrix.sample.groups(term) for term in terms]

        def of_block(block: Block) -> list[Floats]:
            each = function(block)
            return [group_sums(group.codes[block.positions], len(group.levels), each) for group in groups]

        sums = matrix.fold(of_block, add_each, at_least=sum(len(group.levels) for group in groups))
        return [_Sums(group.levels, own) for group, own in zip(groups, sums, strict=True)]

    def merge(first: list[_Sums], second: list[_Sums]) -> list[_Sums]:
        return list(map(_Sums.merge, first, second))

    return [own.sums for own in rows.each_table(of_table, merge, (v.node for term in terms for v in term.variables))]
