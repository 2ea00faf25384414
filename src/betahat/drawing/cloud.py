"""The rows of a fit as points: all of them while they can be told apart, and then thinned and shaded."""

from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from betahat.design.blocks import Stretch
from betahat.design.rows import Rows
from betahat.drawing.canvas import TEXT, library, short
from betahat.errors import DataError
from betahat.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

B = TypeVar("B", bound=Stretch)

MOST_POINTS = 5_000
MOST_STREAMED = 5_000_000
_CELLS = (200, 140)  # about a marker's radius each
_SPAN = 2 / 3
_SLIGHT = 1e-6  # of a window's width, or of its square: what keeps its edge in, and what counts as no spread
_NARROWEST = 1e-9  # of the range, for a window whose rows all share one x
_LETTER, _LINE = 0.017, 0.04  # the size of a label, roughly, as shares of the axes
_INK = "#475569"


def can_hold(rows: Rows[B], nobs: int) -> bool:
    return rows.in_memory is not None or nobs <= MOST_STREAMED or rows.length(nobs) <= MOST_STREAMED


def gather(rows: Rows[B], nobs: int, x: Callable[[B], Floats], y: Callable[[B], Floats]) -> pd.DataFrame:
    """x, y and weight for each row, on the caller's index."""
    if not can_hold(rows, nobs):
        raise DataError(
            f"This plot holds every row in memory, and for streamed data it stops at {MOST_STREAMED:,} rows. "
            "Fit part of the data with where=, or load them all: stream=False for a file, .compute() for Dask."
        )

    def of_block(block: B) -> Floats:
        return np.array([x(block), y(block), block.row_weights()])

    return rows.gather(of_block, ["x", "y", "weight"])


def _shares(values: Floats) -> Floats:
    """Each value's place between the least and the greatest."""
    return np.asarray((values - values.min()) / (np.ptp(values) or 1.0))


def _bins(values: Floats, count: int) -> Integers:
    return np.minimum((_shares(values) * count).astype(np.intp), count - 1)


def thin(x: Floats, y: Floats) -> tuple[Integers, Integers]:
    """One row from each occupied cell of a fine grid, and the extremes; each with the count of its cell.

    A random sample would lose the outliers, which are what these plots are for.
    """
    cells = _bins(x, _CELLS[0]) * _CELLS[1] + _bins(y, _CELLS[1])
    counts = np.bincount(cells)
    example = np.empty(len(counts), dtype=np.intp)
    example[cells] = np.arange(len(cells))
    rows = np.union1d(example[counts > 0], [x.argmin(), x.argmax(), y.argmin(), y.argmax()])
    rows = rows[np.argsort(counts[cells[rows]], kind="stable")]
    return rows, counts[cells[rows]]


def scatter(ax: "Axes", x: Floats, y: Floats, weights: Floats | None = None) -> None:
    """A point's area shows its weight. Once thinned, its shade shows how many rows it stands for."""
    style: dict[str, Any] = {"linewidths": 0, "zorder": 1, "gid": "rows", "rasterized": len(x) > 1_000}
    if len(x) <= MOST_POINTS:
        size = float(np.interp(np.log10(max(len(x), 1)), [1.5, 3.7], [26, 5]))
        area = size if weights is None or not np.ptp(weights) else size * np.clip(weights / weights.mean(), 0.15, 12)
        ax.scatter(x, y, s=area, color=_INK, alpha=0.3 + size / 80, **style)
        return
    rows, counts = thin(x, y)
    colors = library("colors")
    shades = colors.LinearSegmentedColormap.from_list("rows", ["#bcc5d1", "#566274"])
    ax.scatter(x[rows], y[rows], s=9, c=counts, cmap=shades, norm=colors.LogNorm(1, max(counts.max(), 4)), **style)


def smooth(x: Floats, y: Floats, shares: Floats | None = None) -> tuple[Floats, Floats]:
    """Local linear regression, with tricube weights on the nearest two thirds of the rows, times any `shares`.

    It leaves out the outer 1% at each end, where a few rows would swing it.
    """
    if len(x) < 10 or not np.ptp(x):
        return x[:0], y[:0]
    low, high = np.quantile(x, [0.01, 0.99], method="nearest")
    grid, counts = np.linspace(low, high, 60), np.ones(len(x)) if shares is None else shares
    if len(x) > MOST_POINTS:
        order = np.argsort(x)
        starts = np.linspace(0, len(x), MOST_POINTS, endpoint=False).astype(np.intp)
        counts, x, y = (np.add.reduceat(values[order], starts) for values in (counts, counts * x, counts * y))
        x, y = x / counts, y / counts

    def at(centre: float) -> float:
        distances = np.abs(x - centre)
        reach = np.sort(distances)[int(_SPAN * len(x)) - 1] * (1 + _SLIGHT) or np.ptp(x) * _NARROWEST
        offsets = (x - centre) / reach
        weights = counts * np.maximum(1 - np.abs(offsets) ** 3, 0) ** 3
        mean_x, mean_y = np.average(offsets, weights=weights), np.average(y, weights=weights)
        spread = weights @ (offsets - mean_x) ** 2
        # Where the nearest rows all share one x, there is no slope to extend.
        slope = weights @ ((offsets - mean_x) * y) / spread if spread > _SLIGHT * weights.sum() else 0.0
        return float(mean_y - slope * mean_x)

    if len(distinct := np.unique(x)) < len(grid) and len(distinct) < len(x) / 2:
        grid = distinct  # nothing is known between the values of a discrete x
    return grid, np.array([at(centre) for centre in grid])


class _Box(NamedTuple):
    left: float
    right: float
    middle: float
    side: int
    lift: int

    def overlaps(self, other: "_Box") -> bool:
        return self.left < other.right and other.left < self.right and abs(self.middle - other.middle) < 0.99 * _LINE


def name_extremes(ax: "Axes", x: Floats, y: Floats, sizes: Floats, index: "pd.Index[Any]", count: int = 3) -> None:
    """Label the rows of greatest size, each where it covers the fewest points and no other label."""
    across, up = _shares(x), _shares(y)
    largest = np.argpartition(-sizes, min(count, len(sizes)) - 1)[:count]
    taken: list[_Box] = []
    ax.margins(y=0.08)
    for row in largest[np.argsort(-sizes[largest], kind="stable")]:
        text = short(index[row : row + 1].tolist()[0], 20)
        near = np.flatnonzero(np.abs(up - up[row]) < 3 * _LINE)
        covered = {}
        for side, lift in product((1, -1) if across[row] < 0.5 else (-1, 1), (0, 1, -1)):
            left, right = sorted(across[row] + side * _LETTER * np.array([0.3, len(text) + 1.5]))
            box = _Box(left, right, up[row] + lift * _LINE, side, lift)
            if not any(box.overlaps(other) for other in taken):
                inside = (left < across[near]) & (across[near] < right) & (np.abs(up[near] - box.middle) < 0.8 * _LINE)
                covered[box] = (left < -0.05 or right > 1.08 or not -0.05 < box.middle < 1.05, np.count_nonzero(inside))
        if covered:
            taken.append(box := min(covered, key=covered.__getitem__))
            place: dict[str, Any] = {"ha": "left" if box.side > 0 else "right", "va": "center", "fontsize": "x-small"}
            ax.annotate(
                text, (x[row], y[row]), (4 * box.side, 7 * box.lift), textcoords="offset points", **place, **TEXT
            )
