"""A prediction that reads lags of the outcome looks one step ahead, however late its row. This says so."""

from contextlib import suppress
from typing import NamedTuple

from betahat.design.axis import axis_of
from betahat.errors import DataError, listing
from betahat.estimation.capabilities import Forecasts, HasEquations
from betahat.estimation.fitted import FittedModel
from betahat.language.dating import lags_by_column
from betahat.postestimation.forecasts import regressors, stored_past
from betahat.postestimation.new_rows import new_rows


class OneStep(NamedTuple):
    text: str
    is_held_out: bool  # whether some row is so far past the sample that it could pass for a forecast


def one_step(fit: FittedModel, new: object) -> OneStep | None:
    if not isinstance(fit, Forecasts):
        return None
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
    first = next(iter(fit.equations.values())) if isinstance(fit, HasEquations) else fit
    fitted, rows = fit.rows.whole("lags").sample, new_rows(first, new, weighted=False).matrix.sample
    if fit.time is None:  # only the data themselves can be placed
        is_own = rows.values.table.index.equals(fitted.values.table.index)
        last, newest = (own.values.dated.periods[own.rows()].max(initial=0) for own in (fitted, rows))
        return OneStep(text, bool(not is_own or newest > last + reach))
    last, newest = (own.values.period_numbers[own.rows()].max(initial=0) for own in (fitted, rows))
    return OneStep(text, bool(newest > last + reach))
