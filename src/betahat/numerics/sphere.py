"""Sums over the pairs of places that lie near each other on the Earth.

Places are unit vectors, so the date line and the poles are nothing special. Two that are d apart along a great circle
are joined by a chord of 2 sin(d / 2R). A k-d tree cuts them into small patches, and finds what lies within reach of
each. No list of pairs is kept, so the memory grows only with the number of places.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers

EARTH_RADIUS = 6371.0088  # km, the mean

_PATCH = 96  # places at most; larger patches reach more places in vain, and smaller ones spend their time in Python
_PARTNERS = 1024  # of a patch at a time; so many distances stay in the cache
_SAME = 1e-14  # of the radius: the rounding in a chord, as between longitudes of -180 and 180


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The kernel K is 1 up to the cutoff and 0 beyond; or if `tapered`, Bartlett's max(0, 1 − d/cutoff)."""

    latitudes: Floats  # in degrees
    longitudes: Floats
    cutoff: float  # km
    tapered: bool

    @cached_property
    def _tree(self) -> cKDTree:
        north, east = np.radians(self.latitudes), np.radians(self.longitudes)
        points = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
        return cKDTree(points, leafsize=_PATCH)

    def _patches(self) -> Iterator[slice]:
        """Each is a run of the tree's own order."""
        nodes: list[Any] = [self._tree.tree]
        while nodes:
            if (node := nodes.pop()).lesser is None or node.greater is None:
                yield slice(node.start_idx, node.end_idx)
            else:
                nodes += [node.lesser, node.greater]

    def folded(self, rows: Floats) -> Floats:
        """A matrix T with (ST' + TS')/2 = SKS', for S with a column for each place. It visits each pair only once."""
        order, reach = self._tree.indices, 2 * math.sin(min(self.cutoff / EARTH_RADIUS, math.pi) / 2) + _SAME
        points, values, place = self._tree.data[order], rows.T[order], np.argsort(order)
        folded = np.empty_like(values)

        def weighted(patch: slice, others: Integers | slice) -> Floats:
            chords = cdist(points[patch], points[others], "euclidean" if self.tapered else "sqeuclidean")
            if self.tapered:
                distances = np.arcsin(np.minimum(chords / 2, 1), out=chords)
                return np.asarray(np.maximum(1 - distances * (2 * EARTH_RADIUS / self.cutoff), 0) @ values[others])
            return np.asarray(np.less_equal(chords, reach**2, out=chords) @ values[others])

        def fill(patch: slice) -> None:
            centre = (points[patch].min(axis=0) + points[patch].max(axis=0)) / 2
            radius = float(cdist(centre[None], points[patch]).max()) + _SAME
            near = place[self._tree.query_ball_point(centre, reach + radius, return_sorted=False)]
            later, total = near[near >= patch.stop], weighted(patch, patch)
            if not self.tapered and reach > radius:  # some are within reach of the whole patch
                is_inner = cdist(centre[None], points[later])[0] < reach - radius
                total += 2 * values[later[is_inner]].sum(axis=0)
                later = later[~is_inner]
            for some in threads.spans(len(later), _PARTNERS):
                total += 2 * weighted(patch, later[some])
            folded[order[patch]] = total

        # Early patches have more later partners, so each thread takes some of both.
        patches = list(self._patches())
        with threads.single_threaded_blas():
            threads.each([patches[j] for j in np.random.default_rng(0).permutation(len(patches))], fill)
        return folded.T
