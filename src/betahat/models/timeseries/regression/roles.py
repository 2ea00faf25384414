"""What each regressor is in time: a trend, a season, a shift or an integrated series."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from betahat.design.sample import columns_of
from betahat.language.terms import Column
from betahat.models.linear.rounding import CONSTANT_DATA
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.wandering import is_rough, wanders
from betahat.models.timeseries.unit_roots.deterministic import powers
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.triangular import thin_qr

_EXACT = 2e-3  # the share of its spread that a pattern may leave, as months of unequal length do in a trend of days
_UNNAMED_SEASON = 12  # where the calendar has none; it takes in quarters too


class Role(Enum):
    CONSTANT = auto()
    SEASON = auto()
    TREND = auto()
    QUADRATIC = auto()
    SHIFT = auto()  # any other function of time that moves slowly, such as a dummy for an era
    PULSE = auto()  # and one that does not, such as a dummy for a date
    SERIES = auto()


@dataclass(frozen=True, eq=False)
class Roles:
    """Judged on the chronicle's sketch, with gaps closed."""

    chronicle: Chronicle
    lagged: Collection[int]  # the coefficients of the outcome's own past, which have none

    @cached_property
    def _block(self) -> Floats:
        return self.chronicle.raw.block(self.chronicle.sketch).less_offset()

    @property
    def outcome(self) -> Floats:
        return np.asarray(self._block[-1])

    def values(self, j: int) -> Floats:
        return np.asarray(self._block[self.chronicle.fit.written[j]])

    def column(self, j: int) -> Column:
        return self.chronicle.fit.layout.columns[self.chronicle.fit.written[j]]

    @cached_property
    def places(self) -> Integers:
        return np.asarray(self.chronicle.axis.places[self.chronicle.sketch])

    @cached_property
    def _seasons(self) -> Integers:
        season = self.chronicle.axis.season
        return np.unique(self.places % (season if season > 1 else _UNNAMED_SEASON), return_inverse=True)[1]

    def _less_seasons(self, values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(self._seasons, values) / np.bincount(self._seasons))[self._seasons])

    @cached_property
    def _powers(self) -> Floats:
        """Of time, orthonormal: one row each for the constant, the line and the parabola."""
        return thin_qr(powers(self.places.astype(float), self.chronicle.axis.length, "quadratic").T)[0].T

    def less_powers(self, values: Floats, count: int) -> Floats:
        return np.asarray(values - self._powers[:count] @ values @ self._powers[:count])

    @cached_property
    def by_coefficient(self) -> dict[int, Role]:
        """Of those that are estimated."""
        estimated = np.flatnonzero(self.chronicle.fit.coefficients.bread.any(axis=1)).tolist()
        return {j: self._role(j) for j in estimated if j not in self.lagged}

    def _role(self, j: int) -> Role:
        values, time = self.values(j), self.chronicle.fit.time
        if (spread := np.ptp(values)) <= CONSTANT_DATA * np.abs(values).max():
            return Role.CONSTANT if values.any() else Role.PULSE
        centred = (values - values.mean()) / spread
        least = _EXACT * np.linalg.norm(centred)
        for role, count in ((Role.TREND, 2), (Role.QUADRATIC, 3)):
            if np.linalg.norm(self.less_powers(centred, count)) <= least:
                return role
        if len(values) > 2 * self._seasons.max() + 1 and np.linalg.norm(self._less_seasons(centred)) <= least:
            return Role.SEASON
        reads = set(columns_of(*(variable.node for variable, _ in self.column(j).parts)))
        is_dummy = bool(((values == values.min()) | (values == values.max())).all())
        if not (is_dummy or reads <= set(columns_of(time.node) if time else ())):
            return Role.SERIES
        return Role.PULSE if is_rough(centred) else Role.SHIFT

    def having(self, *roles: Role) -> list[int]:
        return [j for j, role in self.by_coefficient.items() if role in roles]

    @cached_property
    def has_other_effects(self) -> bool:
        """Whether it absorbs effects that are not the seasons'."""
        effects, sketch = self.chronicle.fit.effects, self.chronicle.sketch
        groups = effects.groups if effects else ()
        return any(np.abs(self._less_seasons(group.codes[sketch].astype(float))).max() > _EXACT for group in groups)

    @property
    def has_seasons(self) -> bool:
        return bool(self.chronicle.fit.effects or self.having(Role.SEASON))

    @cached_property
    def trend(self) -> str:
        """The model's own powers of time, as the tables of unit-root tests name them."""
        if count := len(self.having(Role.TREND, Role.QUADRATIC)):
            return "trend" if count == 1 else "quadratic"
        return "constant" if self.has_seasons or self.having(Role.CONSTANT) else "none"

    def is_integrated(self, values: Floats, trend: str | None = None) -> bool:
        """Net of a mean and the model's trend and seasons."""
        trend = trend or ("constant" if self.trend == "none" else self.trend)
        return wanders(self._less_seasons(values) if self.has_seasons else values, trend, self.chronicle.axis.season)

    @cached_property
    def integrated(self) -> list[int]:
        return [j for j in self.having(Role.SERIES) if self.is_integrated(self.values(j))]

    @cached_property
    def variables(self) -> int:
        """How many series the tables must allow for: the outcome, each shift, and each integrated one with its lags."""
        nodes = ((variable.node for variable, _ in self.column(j).parts) for j in self.integrated)
        return 1 + len({frozenset(columns_of(*own)) for own in nodes}) + len(self.having(Role.SHIFT))
