"""Covariance for errors that are correlated in space: Σ_i Σ_j K(d_ij) s_i s_j' (Conley, 1999).

Here s_i is the sum of the scores at place i, and d_ij the great-circle distance. So in a panel, the rows of one place
and of its neighbours may be correlated across all periods; and with a cutoff near 0, this clusters by place.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from pandas.api.types import is_numeric_dtype

from betahat.covariance.cluster import small_sample
from betahat.covariance.contract import Covariance
from betahat.covariance.grouping import Concentration
from betahat.covariance.meat import Product, robust_meat
from betahat.covariance.neighbourhoods import Neighbourhoods, SpatialGuard
from betahat.covariance.scores import ScoreBlock, Scores
from betahat.covariance.sums import cluster_sums
from betahat.design.sample import Sample
from betahat.errors import DataError, SpecError
from betahat.inference.coefficients import Meat
from betahat.language.arithmetic import constant
from betahat.language.nodes import Call, Name, Node, Number, String
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable, Vocabulary
from betahat.numerics.arrays import Floats

if TYPE_CHECKING:
    from betahat.numerics.sphere import Neighbours

_ARGUMENTS = ("lat", "lon", "cutoff", "kernel")
_KERNELS = {"uniform": "uniform", "bartlett": "Bartlett"}
_LONGITUDE = re.compile(r"(?<![a-z])(lon|lng|long|longitude)(?![a-z])", re.IGNORECASE)
_USAGE = (
    "conley takes the latitude, the longitude and a cutoff in km, as in conley(lat, lon, 100). "
    "For weights that fall with distance, add kernel=bartlett."
)


@dataclass(frozen=True)
class Conley(Covariance):
    latitude: Variable
    longitude: Variable
    cutoff: float  # km
    kernel: str

    names = ("conley",)
    streams = False

    @classmethod
    def parse(cls, name: str, arguments: tuple[Node, ...], vocabulary: Vocabulary, node: Node) -> Covariance:
        given = dict(zip(_ARGUMENTS, node.positional, strict=False)) | node.named if isinstance(node, Call) else {}
        if len(given) < len(arguments) or not {*_ARGUMENTS[:3]} <= given.keys() <= {*_ARGUMENTS}:
            raise SpecError(_USAGE, node.span)
        north, east, reach = (given[key] for key in _ARGUMENTS[:3])
        if north == east or isinstance(north, Number | String) or isinstance(east, Number | String):
            raise SpecError(_USAGE, node.span)
        if _LONGITUDE.search(north.text) and not _LONGITUDE.search(east.text):
            raise SpecError(f"The latitude comes first. Write conley({east}, {north}, {reach}).", node.span)
        if isinstance(reach, Name | String) or not 0 < (cutoff := constant(reach)) < math.inf:
            raise SpecError("The cutoff is a positive number of km, such as 100. A mile is 1.609 km.", reach.span)
        word = given.get("kernel", Name("uniform"))
        if (kernel := (word.value if isinstance(word, String) else word.text).lower()) not in _KERNELS:
            raise SpecError("The kernel is uniform or bartlett.", word.span)
        return cls(vocabulary.expression(north), vocabulary.expression(east), cutoff, kernel)

    def __str__(self) -> str:
        kernel = "" if self.kernel == "uniform" else f", kernel={self.kernel}"
        return f"conley({self.latitude.label}, {self.longitude.label}, {Number(self.cutoff)}{kernel})"

    @property
    def groups(self) -> tuple[Term, ...]:
        return (Term.of([self.latitude, self.longitude]),)

    def _neighbours(self, sample: Sample) -> "Neighbours":
        from betahat.numerics.sphere import Neighbours  # SciPy's trees are slow to import

        places = sample.groups(*self.groups)
        coordinates = np.empty((2, len(places.levels)))
        coordinates[0, places.codes] = _degrees(sample, self.latitude, "latitude", 90)
        coordinates[1, places.codes] = _degrees(sample, self.longitude, "longitude", 360)
        return Neighbours(coordinates[0], coordinates[1], self.cutoff, tapered=self.kernel == "bartlett")

    def summed(self, scores: Scores) -> Meat:
        neighbours, (places,) = self._neighbours(scores.rows.whole("Conley errors").sample), self.groups

        def with_leverage(block: ScoreBlock) -> Floats:
            return np.vstack([block.scores(), block.leverage() if scores.lines else np.zeros(block.count)])

        # One visit to the pairs also counts them, and sums the leverage, which mostly spares the tests another.
        (sums,) = cluster_sums(scores.rows, [places], with_leverage)
        count = sums.shape[1]
        folded = neighbours.folded(np.vstack([sums, np.ones(count)]))
        if folded[-1].sum() == count**2:
            raise DataError(
                f"Every place in the sample is within {self.cutoff:,g} km of every other, so they form one cluster. "
                "Check that the coordinates are in degrees, or use a shorter cutoff."
            )
        balance = math.sqrt(folded[-1].mean())
        ours, theirs = sums[:-1] * balance, folded[:-2] / balance

        def summed(product: Product) -> Floats:
            """(ST' + TS')/2, as a difference of squares."""
            return (product(ours + theirs) - product(ours - theirs)) / 4

        label = f"Conley over {count:,} places, {_KERNELS[self.kernel]} kernel to {self.cutoff:,g} km"
        df = scores.df if count == scores.nobs else count - 1
        meat = robust_meat(scores, summed, small_sample(scores, count, self.groups), count, df, label)
        leverage = Concentration.of(sums[-1:])._replace(overlap=np.vecdot(sums[-1:], folded[-2:-1]))
        grouping = Neighbourhoods("cluster", places, count, leverage=leverage, neighbours=neighbours)
        untapered = partial(replace(self, kernel="uniform").summed, scores) if neighbours.tapered else None
        safeguards = SpatialGuard(scores, (grouping,), untapered=untapered) if scores.lines else None
        return replace(meat, shortage="too few places lie beyond each other's cutoff", safeguards=safeguards)


def _degrees(sample: Sample, variable: Variable, name: str, most: int) -> Floats:
    labels = sample.groups(Term.of([variable]))
    if not is_numeric_dtype(labels.levels):
        raise labels.not_numbers(variable.node)
    values = labels.spread(labels.levels)
    if len(odd := np.flatnonzero(~(np.abs(values) <= most))):
        raise DataError(
            f"A {name} is in degrees from -{most} to {most}, but {variable.label} is {values[odd[0]]:g} in "
            f"{sample.row_name(int(odd[0]))}. Give the latitude first, and convert any projected coordinates.",
            variable.node.span,
        )
    return values
