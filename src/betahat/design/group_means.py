"""mean(x, by=firm): each row's group's mean, over the rows of the sample and with their weights.

Mundlak's (1978) identity, that adding such means gives the slopes of fixed effects, holds only for those rows.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from betahat.data.labels import Labels
from betahat.errors import SpecError
from betahat.language.nodes import Node, is_call, walk
from betahat.language.vocabulary import GROUP_MEAN, Variable
from betahat.numerics.arrays import Floats, Integers


class Averaging(NamedTuple):
    """The rows of a table that group means are taken over."""

    rows: Integers | None = None  # None for all of them
    weights: Node | None = None


def group_mean_in(node: Node) -> Node | None:
    if "by=" not in node.text:
        return None
    return next((inner for inner in walk(node) if is_call(inner, GROUP_MEAN)), None)


def means_by_level(x: Floats, groups: Labels, weights: Floats | None, rows: Integers | None) -> Floats:
    """Σ w x / Σ w, over those of `rows` that have all three. NaN for a level with none."""
    weights = np.ones(len(x)) if weights is None else weights
    usable = np.isfinite(x) & (groups.codes >= 0) & (weights > 0)
    rows = np.flatnonzero(usable) if rows is None else rows[usable[rows]]
    x, codes, weights, count = x[rows], groups.codes[rows], weights[rows], len(groups.levels)
    # About one of its own values, the mean of a group that is constant is that value exactly.
    origins = np.zeros(count)
    origins[codes] = x
    with np.errstate(invalid="ignore"):
        return origins + np.bincount(codes, weights * (x - origins[codes]), count) / np.bincount(codes, weights, count)


def refuse_circular(deciding: Iterable[Variable | None], variables: Iterable[Variable]) -> None:
    """A group mean follows from the sample, so it cannot be among what is `deciding` that, or be read outside it."""
    for variable in deciding:
        if variable and (mean := group_mean_in(variable.node)):
            raise SpecError(
                f"{mean} is taken over the sample, so it cannot also choose, weight or group the rows. "
                "Make it a column of the data first. For a condition on any row of a group, write ever(x > 0, by=id).",
                mean.span,
            )
    for node in (inner for variable in variables for inner in walk(variable.node)):
        if is_call(node, "lag") and (mean := group_mean_in(node)):
            x, by = mean.children
            raise SpecError(
                f"{mean} is taken over the sample, and a lag reaches outside that. "
                f"Take the mean of the lag, as in mean(lag({x}), by={by}).",
                node.span,
            )
