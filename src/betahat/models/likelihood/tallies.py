"""Rows that are all alike, as one row with their total weight.

Regressors such as ages and dummies take few values, so a large table may hold only a few thousand distinct rows. A sum
over those is the same sum, and each of Newton's steps then costs next to nothing.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat.design.blocks import Block
from betahat.design.rows import MOST_BLOCK_CELLS, Matrix
from betahat.numerics import threads
from betahat.numerics.arrays import Floats, Integers

_PROBE_ROWS, _ROWS_TO_A_PROBE = 8_192, 4
_FEWEST_ROWS = 4_096  # with fewer, a step's time is mostly that of its calls
_FEWEST_REPEATED = 0.25  # of the probe's rows; the whole then has under about twice as many as the probe
_FIRST_PROBE = 0.125  # of the probe, which is mostly enough to show that rows do not repeat
_SPAN_ROWS = 2**16  # at a time; in fewer, not many repeat


class _Counted(NamedTuple):
    values: Floats  # a column for each row: the design's, the outcome, and any offset
    weights: Floats
    positions: Integers  # of a row that each stands for

    @classmethod
    def of(cls, block: Block) -> "_Counted":
        values = block.matrix if block.offset is None else np.vstack([block.matrix, block.offset])
        own = block.positions
        return cls(values, block.row_weights(), np.arange(own.start, own.stop) if isinstance(own, slice) else own)

    def merged(self) -> "_Counted | None":
        """Rows are matched by a mix of their values, and then compared. None if that shows any to differ."""
        keys = np.dot(np.cos(np.arange(1.0, len(self.values) + 1)), self.values)
        codes, distinct = pd.factorize(keys.view(np.int64), size_hint=_PROBE_ROWS)
        chosen = np.empty(len(distinct), dtype=np.intp)
        chosen[codes] = np.arange(len(codes))
        values = self.values.take(chosen, axis=1)
        if not all(np.array_equal(few.take(codes), own) for few, own in zip(values, self.values, strict=True)):
            return None
        return _Counted(values, np.asarray(np.bincount(codes, self.weights), float), self.positions[chosen])


def tallied(matrix: Matrix[Block], most_rows: int) -> Block | None:
    """None unless the rows are many, and so often alike that at most `most_rows` are left."""
    if (count := len(matrix.sample)) < _FEWEST_ROWS:
        return None
    size = min(_PROBE_ROWS, count // _ROWS_TO_A_PROBE, most_rows)
    for part in (_FIRST_PROBE, 1.0):  # the share of a probe's rows that repeat grows about as its size does
        probe = _Counted.of(matrix.scattered(rows := int(part * size))).merged()
        if probe is None or rows - len(probe.weights) < _FEWEST_REPEATED * part * rows:
            return None

    def merge(first: _Counted | None, second: _Counted | None) -> _Counted | None:
        if first is None or second is None or len(first.weights) > most_rows:
            return None
        values, weights, positions = (np.hstack(pair) for pair in zip(first, second, strict=True))
        return _Counted(np.asarray(values, float), np.asarray(weights, float), np.asarray(positions, np.intp)).merged()

    spans = threads.spans(count, max(min(_SPAN_ROWS, MOST_BLOCK_CELLS // matrix.design.layout.width), 1))
    found = threads.fold(spans, lambda span: _Counted.of(matrix.block(span)).merged(), merge)
    if found is None or len(found.weights) > most_rows:
        return None
    values, offset = (found.values[:-1], found.values[-1]) if matrix.design.offsets else (found.values, None)
    return Block(matrix.sample, found.positions, found.weights, values, offset)
