"""The sample as a differenced series, in working columns that are orthogonal and of size 1.

The regressors are replaced by an orthogonal basis, and the outcome by its residual on them. So units and origins are
gone before the likelihood forms any product.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.design.axis import TimeAxis
from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError, counted, listing
from betahat.estimation.collinearity import aliases_of, partners_of
from betahat.estimation.dropped import ZERO, Reason, notes_on_dropped
from betahat.models.timeseries.arima.gaps import Gapped, settling_rows
from betahat.models.timeseries.arima.likelihood import Differenced
from betahat.models.timeseries.arima.orders import Orders
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import reduced, without_collinear
from betahat.numerics.triangular import inverse, norms, triangle

DRIFT = "drift"
_SMALLEST, _LARGEST = 1e-140, 1e140  # sizes, and ratios of them, whose squares are still floats


@dataclass(frozen=True, eq=False)
class Undifferenced:
    """The design's columns and last the outcome less its offset, by period, with NaN in the gaps."""

    rows: Rows[Block]
    axis: TimeAxis
    values: Floats

    @classmethod
    def of(cls, rows: Rows[Block], axis: TimeAxis) -> "Undifferenced":
        assert rows.in_memory is not None
        return cls(rows, axis, axis.spread(rows.in_memory.block(slice(0, len(axis.places))).less_offset()))

    @cached_property
    def gaps(self) -> Integers:
        return np.flatnonzero(np.isnan(self.values[-1])) if self.axis.has_gaps else np.zeros(0, dtype=np.intp)

    @property
    def has_intercept(self) -> bool:
        columns = self.rows.design.layout.columns
        return bool(columns) and not columns[0].parts

    def written(self, orders: Orders) -> tuple[int, ...]:
        """The columns that have coefficients. After two differences the intercept would be a quadratic trend."""
        return self.rows.design.layout.written[self.has_intercept and orders.d + orders.D > 1 :]

    def has_drift(self, orders: Orders) -> bool:
        return self.has_intercept and orders.d + orders.D == 1

    def columns(self, matrix: Floats, orders: Orders, first: int = 0) -> Floats:
        """Those of the model, from the design's in the periods from `first`. The drift's counts them from 1."""
        columns = matrix[[*self.written(orders), -1]]
        if self.has_drift(orders):
            columns[0] *= np.arange(first + 1, first + 1 + columns.shape[1])
        return columns


@dataclass(frozen=True, eq=False)
class Series:
    levels: Undifferenced
    orders: Orders  # only its differences matter
    filled: Floats  # the kept columns and the outcome, before differencing
    last: Floats  # every column, in as many of the last periods as differencing takes
    data: Differenced
    kept: Integers  # among the regression's coefficients
    # Those that are kept are `least_squares` + `to_params` · (the working columns' slopes).
    least_squares: Floats
    to_params: Floats
    scale: float  # of the working outcome
    settling: Integers  # the difference that each gap takes
    constant: float  # what the working log-likelihood lacks
    aliases: dict[int, Floats]  # for each that was dropped, a combination of the columns that differences to 0
    notes: tuple[str, ...]

    @classmethod
    def of(cls, levels: Undifferenced, orders: Orders, outcome: str) -> "Series":
        filled, names = levels.columns(levels.values, orders), [*_names(levels, orders), outcome]
        settling, log_jacobian = _settling(levels, orders)
        if len(levels.gaps):
            filled = _filled(filled, levels.gaps, orders)
        _check_range(np.abs(filled).max(axis=1), names)
        differences, last = orders.differenced(filled), filled[:, filled.shape[1] - orders.lost :].copy()
        full = replace(reduced(triangle(differences.T)), sizes=norms(filled.T))
        system, kept = without_collinear(full) if len(filled) > 1 else (full, np.zeros(1, dtype=np.intp))
        factor, aliases, notes = system.factor, {}, []
        if system is not full:
            aliases = aliases_of(full.factor, kept[:-1], np.setdiff1d(np.arange(len(filled)), kept))
            notes = notes_on_dropped(
                (names[j], _reason(j, alias, norms(full.factor), full.noise, names)) for j, alias in aliases.items()
            )
            filled, differences = filled[kept], differences[kept]
        basis, root_n = inverse(factor[:-1, :-1]), math.sqrt(nobs := differences.shape[1] - len(levels.gaps))
        slopes, length = basis @ factor[:-1, -1], abs(float(factor[-1, -1]))
        spread = float(np.ptp(differences[-1] if orders.lost else filled[-1, levels.axis.places]))
        if system.is_zero(np.append(slopes, 1.0), min(length, spread * root_n) if len(filled) == 1 else length):
            raise _no_randomness(outcome, filled[-1], levels, orders)
        columns = np.empty_like(differences)
        columns[:-1] = basis.T @ differences[:-1] * root_n
        columns[-1] = (differences[-1] - slopes @ differences[:-1]) * (root_n / length)
        data, scale = Differenced(columns, levels.gaps), length / root_n
        constant = log_jacobian - nobs * math.log(scale)
        parts = kept[:-1], slopes, basis * length, scale, settling, constant, aliases, tuple(notes)
        return cls(levels, orders, filled, last, data, *parts)

    def params(self, slopes: Floats) -> Floats:
        return self.least_squares + self.to_params @ slopes

    def differences_ahead(self, coming: Floats) -> Floats:
        """Those of all the regressors, given their values in the coming periods."""
        return self.orders.differenced(np.hstack([self.last[:-1], coming]))

    def errors(self, params: Floats) -> Floats:
        """The regression's, before differencing."""
        return np.asarray(self.filled[-1] - params @ self.filled[:-1])


def _names(levels: Undifferenced, orders: Orders) -> list[str]:
    names = levels.rows.design.layout.names(levels.written(orders))
    return [DRIFT, *names[1:]] if levels.has_drift(orders) else names


def _settling(levels: Undifferenced, orders: Orders) -> tuple[Integers, float]:
    if not len(levels.gaps):
        return levels.gaps, 0.0
    found = settling_rows(levels.gaps, orders.differencing, levels.axis.length)
    if isinstance(found, int):
        raise DataError(
            f"The season of {levels.axis.name(found)} is missing in every cycle of {orders.period} periods, or nearly, "
            "so it has no seasonal difference. Take none, or number the periods without that season."
        )
    return found


def _filled(columns: Floats, gaps: Integers, orders: Orders) -> Floats:
    """With the values that make the differences least. Least squares on those is then exact for white noise."""
    if not orders.lost:
        columns[:, gaps] = 0.0
        return columns
    seen, one = np.flatnonzero(~np.isnan(columns[-1])), np.ones((1, 1))
    for column in columns:
        column[gaps] = np.interp(gaps, seen, column[seen])
    white_noise = Gapped(orders.differenced(columns), orders.resized(0, 0, 0, 0), gaps)
    columns[:, gaps] += white_noise.corrections(one, one)[0]
    return columns


def _check_range(sizes: Floats, names: list[str]) -> None:
    outcome = float(sizes[-1]) or 1.0
    for size, name in zip(sizes[::-1].tolist(), names[::-1], strict=True):
        if size and not (_SMALLEST < size < _LARGEST and _SMALLEST < size / outcome < _LARGEST):
            raise DataError(f"The values of {name} are too extreme to square in floating point. Change its units.")


def _reason(j: int, alias: Floats, lengths: Floats, noise: Floats, names: list[str]) -> Reason:
    if not noise[j]:
        return ZERO
    if lengths[j] <= noise[j]:
        return Reason("differencing removes it", "differencing removes them")
    return Reason.collinear([names[k] for k in partners_of(j, alias, lengths)])


def _no_randomness(outcome: str, values: Floats, levels: Undifferenced, orders: Orders) -> DataError:
    if not np.ptp(values[levels.axis.places]):
        return DataError(f"{outcome} is constant, so there is nothing for ARIMA to model.")
    steps = [counted(orders.d + orders.D, "difference")] if orders.lost else []
    steps += _names(levels, orders)
    return DataError(
        f"{outcome} follows an exact rule, as a straight line does: nothing varies in it after {listing(steps)}. "
        "ARIMA needs a series with a random part."
    )
