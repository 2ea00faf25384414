"""A prediction from a model of time series is easily taken for a forecast. This says what it is."""

from contextlib import suppress
from typing import NamedTuple

from betahat.design.axis import axis_of
from betahat.design.sample import columns_of
from betahat.errors import DataError, listing
from betahat.estimation.capabilities import Forecasts, HasEquations
from betahat.estimation.error_process import HasErrorProcess
from betahat.estimation.fitted import FittedModel
from betahat.language.dating import lags_by_column
from betahat.postestimation.forecasts import regressors, stored_past
from betahat.postestimation.new_rows import new_rows


class PredictionNote(NamedTuple):
    text: str
    is_held_out: bool  # whether some row is so far past the sample that it could pass for a forecast


def prediction_note(fit: FittedModel, new: object) -> PredictionNote | None:
    if not isinstance(fit, Forecasts):
        return None
    if isinstance(fit, HasErrorProcess):
        text = "Each prediction is of the regression alone, and ignores past errors. For coming periods, use forecast."
        return PredictionNote(text, _is_held_out(fit, new, 0))
    latest, read = (lags_by_column(own.node for own in side) for side in (fit.forecast_of, regressors(fit)))
    gaps = {name: lag - latest[name] for name, lag in read.items() if lag > latest.get(name, lag)}
    names = list(gaps)
    with suppress(DataError):  # the rows are gone, or are not one series
        if stored := stored_past(fit, axis_of(fit.rows.whole("lags").sample)):
            gaps, names = gaps | {name: max(lag + read[name], 1) for name, lag in stored.items()}, list(latest)
    if not gaps:
        return None
    reach = min(gaps.values())
    ahead = "one step" if reach == 1 else f"{reach} steps"
    text = (
        f"Each prediction uses the actual lags of {listing(names)} in the rows given, so it looks only {ahead} "
        "ahead. To look further from the end of the sample, use forecast."
    )
    return PredictionNote(text, _is_held_out(fit, new, reach))


def _is_held_out(fit: FittedModel, new: object, reach: int) -> bool:
    """Whether a new row is more than `reach` periods past the sample. Rows that cannot be placed may be, if many."""
    first = next(iter(fit.equations.values())) if isinstance(fit, HasEquations) else fit
    rows = new_rows(first, new, weighted=False).matrix.sample
    with suppress(DataError):  # predicting needs neither the fit's rows nor a regular calendar
        fitted, table = fit.rows.whole("lags").sample, rows.values.table
        if fit.time is None:
            is_placed = table.index.equals(fitted.values.table.index)
        else:
            is_placed = set(columns_of(fit.time.node)) <= set(table.names)
        if is_placed:
            last, newest = (own.values.period_numbers[own.rows()].max(initial=0) for own in (fitted, rows))
            return bool(newest > last + reach)
    return len(rows) > reach
