"""Cluster-robust covariance: Σ_g s_g s_g', for the sum s_g of the scores in each cluster (Liang and Zeger, 1986).

With several ways of clustering, those of their crossings are subtracted and added in turn, as in V_a + V_b − V_ab
(Cameron, Gelbach and Miller, 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from betahat.covariance.contract import Covariance
from betahat.covariance.grouping import Concentration, Grouping
from betahat.covariance.jackknife import guard
from betahat.covariance.meat import Product, robust_meat
from betahat.covariance.scores import Scores
from betahat.covariance.sums import cluster_sums
from betahat.errors import DataError, SpecError, listing
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.terms import Expander, Term
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats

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

    @cached_property
    def _crossings(self) -> tuple[list[Term], list[int]]:
        """Each set of ways and its sign. Rows that share two kinds of cluster would otherwise count twice."""
        subsets = [subset for size in range(len(self.ways)) for subset in combinations(self.ways, size + 1)]
        terms = [Term.of(v for way in subset for v in way.variables) for subset in subsets]
        return terms, [(-1) ** (len(subset) + 1) for subset in subsets]

    def summed(self, scores: Scores) -> Meat:
        crossings, signs = self._crossings
        sums, leverages = _sums(scores, crossings)

        def summed(product: Product) -> Floats:
            total = product(sums[0])
            for sign, own in zip(signs[1:], sums[1:], strict=True):
                total += sign * product(own)
            return total

        counts = [own.shape[1] for own in sums[: len(self.ways)]]
        fewest = require_clusters(min(counts), self.ways[counts.index(min(counts))])
        ways = [f"{way} ({count:,} clusters)" for way, count in zip(self.ways, counts, strict=True)]
        label = f"clustered by {listing(ways)}"
        correction = small_sample(scores, fewest, self.ways)
        each = zip(self.ways, counts, leverages, strict=False)
        groupings = [Grouping("cluster", way, count, leverage=own) for way, count, own in each]
        meat = robust_meat(scores, summed, correction, fewest, fewest - 1, label)
        meat = replace(meat, clusters=tuple(zip(map(str, self.ways), counts, strict=True)))
        return replace(meat, shortage=f"there are only {fewest:,} clusters", safeguards=guard(scores, groupings))


def _sums(scores: Scores, terms: Sequence[Term]) -> tuple[list[Floats], Sequence[Concentration | None]]:
    """The scores by cluster. A stream gives the clusters' leverage too, which mostly spares its tests another pass."""
    if scores.rows.in_memory or not scores.lines:
        return cluster_sums(scores.rows, terms, lambda block: block.scores()), [None] * len(terms)
    sums = cluster_sums(scores.rows, terms, lambda block: np.vstack([block.scores(), block.leverage()]))
    return [own[:-1] for own in sums], [Concentration.of(own[-1:]) for own in sums]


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
