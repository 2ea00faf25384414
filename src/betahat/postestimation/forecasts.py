"""Forecasts and their intervals, from any family's projections."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from betahat import limits
from betahat.data.opening import open_table
from betahat.design.axis import TimeAxis, axis_of
from betahat.design.future import Future
from betahat.design.lag_forms import level_of
from betahat.design.sample import columns_of
from betahat.design.stored_lags import stored_lags
from betahat.design.times import Times
from betahat.design.values import Values
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.capabilities import Forecasts, HasEquations, require
from betahat.estimation.fitted import FittedModel
from betahat.estimation.projection import Projection
from betahat.inference.distributions import Interval, check_level, interval
from betahat.language.dating import lags_by_column
from betahat.language.nodes import Name
from betahat.language.vocabulary import Variable, Vocabulary
from betahat.numerics.arrays import Floats
from betahat.postestimation.forecast_scale import LeftSide
from betahat.postestimation.levels import Logged
from betahat.postestimation.variables import right_side

COLUMNS = ("forecast", "std_error", "lower", "upper")
_HEADER = pd.Index(COLUMNS)
_BACK_TRANSFORMS = ("levels", "median", "mean")  # the first two are one
_FEWEST_USUAL_STEPS = 8


class Prospect(NamedTuple):
    """One variable's forecast. Its errors are normal on the scale of `centre`, which is a log if `log` is given."""

    left: LeftSide
    variable: Variable  # the left side, or its level
    centre: Floats
    shock_error: Floats
    total_error: Floats  # with that of the coefficients
    df: float
    log: Logged | None
    is_mean: bool  # or else the median; they differ only once a log is undone
    rival: "Prospect | None"

    @property
    def forecast(self) -> Floats:
        """exp(m) is the median, and exp(m + s²/2) the mean."""
        if self.log is None:
            return self.centre
        return self.log.unlogged(self.centre + (self.log.scale * self.shock_error**2 / 2 if self.is_mean else 0))

    @property
    def std_error(self) -> Floats:
        """For a log that is undone, by the delta method."""
        if self.log is None:
            return self.shock_error
        return self.shock_error * abs(self.log.scale) * (self.forecast + self.log.shift)

    def interval(self, level: float) -> Interval:
        ends = interval(self.centre, self.total_error, self.df, level)
        if self.log:
            ends = Interval(*np.sort([self.log.unlogged(end) for end in ends], axis=0))
        if self.rival is None:
            return ends
        other = self.rival.interval(level)
        return Interval(np.fmin(ends.lower, other.lower), np.fmax(ends.upper, other.upper))


@dataclass(frozen=True, eq=False)
class Outlook:
    """The forecasts of all that a fit explains."""

    future: Future
    paths: tuple[Prospect, ...]
    remarks: tuple[str, ...] = ()  # the family's own

    @cached_property
    def index(self) -> Times:
        time = self.future.sample.values.context.time
        periods = self.future.axis.labels(self.future.places).rename(time.name if isinstance(time, Name) else "period")
        if len(self.paths) == 1:
            return periods
        labels = np.repeat([path.variable.label for path in self.paths], self.future.steps)
        repeated = periods.take(np.tile(np.arange(self.future.steps), len(self.paths)))
        return pd.MultiIndex.from_arrays([labels, repeated], names=["variable", periods.name])

    @property
    def notes(self) -> list[str]:
        notes = list(self.remarks)
        if later := sorted(self.future.later_columns):
            notes.append(f"The forecasts take {listing(later)} as the data have them after the sample.")
        if logs := [path for path in self.paths if path.log]:
            names = listing([path.variable.label for path in logs])
            notes.append(
                f"The forecast of {names} is the {'mean, for normal errors' if logs[0].is_mean else 'median'}."
            )
        return notes

    def table(self, level: float) -> pd.DataFrame:
        with np.errstate(all="ignore"):
            values = np.hstack([[path.forecast, path.std_error, *path.interval(level)] for path in self.paths])
        table = pd.DataFrame(values.T, self.index, _HEADER.view(), copy=False)
        if self.notes:
            table.attrs["notes"] = self.notes
        return table


def usual_steps(axis: TimeAxis) -> int:
    return max(_FEWEST_USUAL_STEPS, axis.season)


def forecaster(fit: FittedModel) -> Forecasts:
    return require(fit, Forecasts, "forecasts")


def future_of(fit: Forecasts, steps: object, new: object) -> Future:
    """Left out, `steps` is as many as the new rows cover, or else the usual number."""
    sample = fit.rows.whole("forecasts").sample
    axis = axis_of(sample)
    count = usual_steps(axis) if steps is None else steps
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= limits.FORECAST_STEPS:
        raise SpecError(
            f"The periods to forecast are a whole number from 1 to {limits.FORECAST_STEPS:,}, such as 8. "
            "Coming values of the regressors go in new."
        )
    future = Future(sample, axis, int(count), None, _withheld(fit, axis))
    if new is None:
        return future
    lead = -min([0, *lags_by_column(own.node for own in regressors(fit)).values()])
    if isinstance(new, Mapping) and new and all(map(np.isscalar, new.values())):  # each holds for good
        new = {name: [value] * (future.steps + lead) for name, value in new.items()}
    future = replace(future, new=_new_rows(fit, sample.values, new))
    if steps is not None:
        return future
    return replace(future, steps=min(max(future.new_reach - lead, 1), limits.FORECAST_STEPS))


def _new_rows(fit: Forecasts, fitted: Values, new: object) -> Values:
    """Under the fit's names."""
    columns = fit.sample_needs.columns
    table = open_table(new, columns)
    vocabulary = Vocabulary(table.names, {})
    if not (names := {name: own for name in columns if (own := vocabulary.find(name)) is not None}):
        raise DataError(f"The new rows have none of the model's columns, which are {listing(columns, 12)}.")
    return Values(table.renamed(names).head(list(names)), fitted.context)


def _withheld(fit: Forecasts, axis: TimeAxis) -> dict[str, int]:
    """The columns of what is forecast. One that a regressor reads at the same date is given, as pop in y/pop ~ pop."""
    given, forecast = (lags_by_column(own.node for own in side) for side in (regressors(fit), fit.forecast_of))
    return stored_past(fit, axis) | {name: 0 for name, lag in forecast.items() if given.get(name, lag + 1) > lag}


def stored_past(fit: Forecasts, axis: TimeAxis) -> dict[str, int]:
    """The columns on the right, such as inf_1, that hold what is forecast as it was so many periods before."""
    sample, lefts = fit.rows.whole("lags").sample, [own.node for own in fit.forecast_of]
    own, right = (
        [Name(name) for name in columns_of(*nodes) if not sample.values.is_factor(Name(name))]
        for nodes in (lefts, [variable.node for variable in regressors(fit)])
    )
    others = [node for node in right if node not in own]
    found = (stored_lags(sample, axis, others, series) for series in dict.fromkeys([*map(level_of, lefts), *own]))
    return {name: stored.lag for each in found for node, stored in each.items() for name in columns_of(node)}


def regressors(fit: FittedModel) -> list[Variable]:
    """The variables on the right of any of its equations."""
    parts = fit.equations.values() if isinstance(fit, HasEquations) else [fit]
    return [variable for part in parts for variable in right_side(part)]


def outlook(fit: Forecasts, future: Future, back_transform: str | None) -> Outlook:
    if back_transform not in (None, *_BACK_TRANSFORMS):
        raise SpecError(
            f'A forecast has no back_transform {back_transform!r}. It is "levels", which undoes differences and logs '
            'and gives the "median"; or "mean".'
        )
    sides = [LeftSide(variable) for variable in fit.forecast_of]
    if back_transform and all(side.level == side.variable for side in sides):
        raise SpecError(
            "back_transform is for a left side such as log(y) or diff(y), but this is "
            f"{listing([side.variable.label for side in sides])}. Leave it out."
        )
    with np.errstate(all="ignore"):  # an explosive model overflows in the end
        paths = tuple(_path(future, own, back_transform) for own in fit.projections(future))
    return Outlook(future, paths, (*filter(None, [fit.forecast_caution]), *fit.forecast_notes))


def _path(future: Future, own: Projection, back_transform: str | None) -> Prospect:
    """The variance at step s is Σ_{j ≤ s} |responses_j|² + |loadings_s|², and for intervals |estimation_s|² more."""
    left, rival = LeftSide(own.variable), own.rival and _path(future, own.rival, back_transform)
    own = left.undifferenced(future, own) if back_transform else own
    shocks = np.hypot(np.hypot.accumulate(_lengths(own.responses)), _lengths(own.loadings))
    total = np.hypot(own.correction**0.5 * shocks, _lengths(own.estimation))
    variable, log = (left.level, left.log) if back_transform else (left.variable, None)
    return Prospect(left, variable, own.mean, shocks, total, own.df, log, back_transform == "mean", rival)


def _lengths(rows: Floats) -> Floats:
    """In any units: nothing is squared."""
    return np.asarray(np.hypot.reduce(rows, axis=1, initial=0.0))


def forecast(model: FittedModel, steps: object, new: object, level: float, back_transform: str | None) -> pd.DataFrame:
    fit = forecaster(model)
    return outlook(fit, future_of(fit, steps, new), back_transform).table(check_level(level))
