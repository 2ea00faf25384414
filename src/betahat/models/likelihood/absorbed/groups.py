"""Drops the groups whose outcomes cannot inform, and any other rows that the fixed effects alone predict exactly."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from betahat.data.labels import Labels
from betahat.design.blocks import Block, Design, outcome_of
from betahat.design.effects import slope_variables
from betahat.design.rows import Rows
from betahat.design.sample import Sample, without_singletons
from betahat.language.terms import Term
from betahat.language.trends import levels_of, slopes_of
from betahat.models.likelihood.contract import Likelihood
from betahat.numerics.arrays import Floats, Integers, Mask


def pulls(likelihood: Likelihood, y: Floats) -> tuple[Mask, Mask]:
    """The rows whose likelihood would suffer from an index that fell for ever; and from one that rose."""
    weights = np.array([np.broadcast_to(margin[0], len(y)) for margin in likelihood.margins(y)])
    return weights.max(axis=0) > 0, weights.min(axis=0) < 0


def informative(likelihood: Likelihood, rows: Rows[Block], effects: tuple[Term, ...]) -> Rows[Block]:
    return rows.narrowed(partial(_informative, likelihood, rows.design, effects))


def _informative(likelihood: Likelihood, design: Design, effects: tuple[Term, ...], sample: Sample) -> Sample:
    """Dropping a group can leave one of another set all alike, or a row alone, so this repeats."""
    assert design.outcome is not None
    name = design.outcome.label
    while len(sample):
        y = outcome_of(design, sample)
        if (found := next(_exact(sample, effects, name, y, *pulls(likelihood, y)), None)) is None:
            break
        sample = without_singletons(sample.without(*found, with_levels=True), effects)
    return sample


def _exact(
    sample: Sample, effects: tuple[Term, ...], name: str, y: Floats, up: Mask, down: Mask
) -> Iterator[tuple[Mask, str]]:
    """Rows that one set of effects predicts exactly, or two together; with the cause."""
    for term in effects:
        codes = sample.groups(term).codes
        if not (is_mixed := (np.bincount(codes, up) > 0) & (np.bincount(codes, down) > 0)).all():
            how = "is 0 throughout" if down.all() and not y[~is_mixed[codes]].any() else "does not vary within"
            yield ~is_mixed[codes], f"{name} {how} their group of {levels_of(term)}"
        for slope, values in zip(slopes_of(term), slope_variables(sample, term), strict=True):
            if (exact := _beyond(codes, values, up, down) | _beyond(codes, -values, up, down)).any():
                yield exact, f"the slope on {slope.label} in their group of {levels_of(term)} predicts {name} exactly"
    for first, second in combinations(effects, 2) if (up != down).any() else ():
        if (exact := _one_way(sample.groups(first), sample.groups(second), up, down)).any():
            yield exact, f"the effects of {first} and {second} together predict {name} exactly"


def _beyond(codes: Integers, values: Floats, up: Mask, down: Mask) -> Mask:
    """The rows that a level's slope can improve by rising for ever.

    It can where no row that is pulled down lies above one that is pulled up. Only rows where those meet stay put.
    """
    highest, lowest = np.full(codes.max() + 1, -np.inf), np.full(codes.max() + 1, np.inf)
    np.maximum.at(highest, codes[down], values[down])
    np.minimum.at(lowest, codes[up], values[up])
    return np.asarray((highest <= lowest)[codes] & ((values > highest[codes]) | (values < lowest[codes])))


def _one_way(first: Labels, second: Labels, up: Mask, down: Mask) -> Mask:
    """The rows that two sets of effects can improve for ever, while no row suffers.

    A row that is pulled up asks that a_i ≥ −b_j, and one that is pulled down the reverse. As edges between the levels,
    those on a cycle must be equalities. The others join different strong components, and can all be strict at once.
    """
    from scipy import sparse  # slow to import
    from scipy.sparse.csgraph import connected_components

    count = len(first.levels) + len(second.levels)
    a, b = first.codes.astype(np.int32), second.codes.astype(np.int32) + len(first.levels)
    tails, heads = np.append(a[up], b[down]), np.append(b[up], a[down])
    graph = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(count, count))
    component = connected_components(graph, connection="strong")[1]
    return np.asarray(component[a] != component[b])
