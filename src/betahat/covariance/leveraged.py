"""Cluster covariances that allow for leverage, with Satterthwaite's degrees of freedom: CR2, and the jackknife CR3."""

from dataclasses import dataclass, replace
from functools import partial

from betahat.covariance.adjusted import CR2_POWER, JACKKNIFE_POWER, AdjustedScores, adjust, crossing_effects
from betahat.covariance.cluster import Cluster, parse_ways, require_clusters
from betahat.covariance.contract import Covariance
from betahat.covariance.grouping import Grouping
from betahat.covariance.jackknife import guard
from betahat.covariance.meat import robust_meat
from betahat.covariance.satterthwaite import Hotelling, hotelling, wishart
from betahat.covariance.scores import Scores
from betahat.inference.coefficients import Meat
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.language.vocabulary import Vocabulary
from betahat.numerics.arrays import Floats

_POWERS = {"CR2": CR2_POWER, "CR3": JACKKNIFE_POWER}
_LARGEST_ORDER = 6_000  # of a square matrix in the degrees of freedom, which then takes 290 MB


@dataclass(frozen=True)
class LeveragedCluster(Covariance):
    """Σ s_g s_g', for s_g = Q_g'(I − H_g)^−p e_g, with no further factor (Bell and McCaffrey, 2002)."""

    name: str
    way: Term
    names = tuple(_POWERS)
    streams = False

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        return cls(name, *parse_ways(name, arguments, vocabulary, node, most=1))

    def __str__(self) -> str:
        return f"{self.name}({self.way})"

    @property
    def groups(self) -> tuple[Term, ...]:
        return (self.way,)

    def plain(self) -> Covariance:
        return Cluster((self.way,))

    def summed(self, scores: Scores) -> Meat:
        count = require_clusters(len(scores.rows.whole(self.name).sample.groups(self.way).levels), self.way)
        grouping, power = Grouping("cluster", self.way, count), _POWERS[self.name]
        adjusted = adjust(scores, grouping, power, crossing_effects(scores, self.way))
        sums = adjusted.sums(power)
        label = f"{self.name}, clustered by {self.way} ({count:,} clusters), with Satterthwaite degrees of freedom"
        return replace(
            robust_meat(scores, lambda product: product(sums), 1.0, count, count - 1, label),
            shortage=f"there are only {count:,} clusters",
            clusters=((str(self.way), count),),
            adjust=partial(_reference, adjusted),
            safeguards=guard(scores, [grouping], copes_with_few=power == JACKKNIFE_POWER),
        )


def _reference(scores: AdjustedScores, contrasts: Floats) -> Hotelling:
    """The F distribution of a test (Pustejovsky and Tipton, 2018). Where it has no variance to match, G − 1 serves."""
    found = wishart(scores, contrasts, _LARGEST_ORDER)
    return Hotelling(1.0, scores.grouping.count - 1) if found is None else hotelling(found.df, len(contrasts))
