"""How forecasts from the end of the sample fared in the periods after it, beside forecasts that need no model."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from betahat import limits
from betahat.design.future import Future
from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.shown import Shown
from betahat.errors import DataError, counted, listing
from betahat.estimation.capabilities import Forecasts
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import json_rows
from betahat.inference.distributions import check_level
from betahat.numerics.arrays import Floats
from betahat.postestimation.forecast_scale import LeftSide
from betahat.postestimation.forecasts import Outlook, Prospect, forecaster, future_of, outlook

_HEADINGS = {"mean_error": "mean error", "rmse": "RMSE", "mae": "MAE", "mape": "MAPE, %", "theil_u": "Theil's U"}


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Shown):
    table: pd.DataFrame  # a row for the model and for each naive forecast; in a VAR, first by variable
    forecasts: pd.DataFrame  # as `Fit.forecast` gives them, with the `actual` values
    periods: str
    verdicts: dict[str, str]  # by variable
    notes: tuple[str, ...]

    def document(self) -> list[Element]:
        depth = self.table.index.nlevels
        rows = [
            [*(key if isinstance(key, tuple) else [str(key)]), *(numbers.number(value, 4) for value in row)]
            for key, row in self.table.iterrows()
        ]
        return [
            Heading(f"Accuracy on the hold-out sample, {self.periods}"),
            Grid([*[""] * depth, *_HEADINGS.values()], rows, labels=depth),
            Fields([*self.verdicts.items(), *(("Note", note) for note in self.notes)]),
        ]

    def to_dict(self) -> dict[str, object]:
        is_one = self.table.index.nlevels == 1
        tables = {name: self.table if is_one else pd.DataFrame(self.table.loc[name]) for name in self.verdicts}
        measures = {name: json_rows(table) for name, table in tables.items()}
        return {"periods": self.periods, "measures": measures, "verdicts": self.verdicts, "notes": list(self.notes)}


def held_out(fit: Forecasts, new: object) -> int:
    """The periods from the end of the sample to the last in which anything that is forecast is known."""
    future = future_of(fit, 1, new)
    rows, first = future.sample.values, future.axis.start + future.axis.length
    reach = max(int(rows.period_numbers.max()) - first + 1, 1) if future.new is None else future.new_reach
    future = replace(future, steps=min(reach, limits.FORECAST_STEPS))
    known = np.any([np.isfinite(future.actual(LeftSide(own).series)) for own in fit.forecast_of], axis=0)
    return int(np.flatnonzero(known).max(initial=-1)) + 1


def accuracy(model: FittedModel, new: object, steps: object, level: float, back_transform: str | None) -> Accuracy:
    fit = forecaster(model)
    if not (known := held_out(fit, new)):
        raise DataError(
            f"There are no values of {listing([own.label for own in fit.forecast_of])} after the sample to check the "
            'forecasts against. Hold some back, as with where="year <= 1995", or give them as new rows.'
        )
    return accuracy_of(outlook(fit, future_of(fit, known if steps is None else steps, new), back_transform), level)


def can_check(found: Outlook) -> bool:
    return all(np.isfinite(found.future.actual(path.variable.node)).any() for path in found.paths)


def accuracy_of(found: Outlook, level: float) -> Accuracy:
    future, forecasts = found.future, found.table(check_level(level))
    actuals = [future.actual(path.variable.node) for path in found.paths]
    tables, verdicts = {}, {}
    for path, actual in zip(found.paths, actuals, strict=True):
        if not (seen := np.isfinite(actual)).any():
            raise DataError(f"{path.variable.label} has no value in the periods that are forecast. Forecast further.")
        rivals = {"model": path.forecast, **_naive(future, path)}
        table = pd.DataFrame.from_dict(
            {key: _measures(actual[seen], own[seen]) for key, own in rivals.items()}, "index"
        )
        table["theil_u"] = table["rmse"] / (table["rmse"]["naive"] or np.nan)
        lower, upper = path.interval(level)
        inside = int(np.count_nonzero((lower <= actual) & (actual <= upper)))
        tables[path.variable.label] = table
        verdicts[path.variable.label] = f"{_ranking(table['rmse'])} " + (
            f"The {numbers.percent(level)} intervals hold {inside:,} of {counted(int(seen.sum()), 'value')}."
        )
    axis = future.axis
    is_seasonal = any("seasonal naive" in table.index for table in tables.values())
    origin = (
        f"All are forecast from {axis.name(axis.length - 1)}, so their errors move together and are thin evidence. "
        f"The naive forecast is no change{', and the seasonal one repeats the last season' * is_seasonal}."
    )
    whole = next(iter(tables.values())) if len(tables) == 1 else pd.concat(tables, names=["variable", None])
    periods = axis.span(axis.length, axis.length + future.steps - 1)
    return Accuracy(whole, forecasts.assign(actual=np.concatenate(actuals)), periods, verdicts, (origin, *found.notes))


def _naive(future: Future, path: Prospect) -> dict[str, Floats]:
    """The series' level stays as it last was, or repeats its last season: so a difference is 0, or as it was then."""
    left, found = path.left, dict[str, Floats]()
    for name, count in (("naive", 1), ("seasonal naive", future.axis.season)):
        past = future.history(left.series, count, required=count == 1)
        if (count > 1 or not found) and np.isfinite(past).all():
            series = np.resize(past, future.steps)
            found[name] = left.along(future, series) if path.variable == left.variable else series
    return {name: path.log.unlogged(own) if path.log else own for name, own in found.items()}


def _measures(actual: Floats, forecast: Floats) -> dict[str, float]:
    """Errors are actual less forecast. Percentages of them mean nothing unless the values are all positive."""
    errors = actual - forecast
    return {
        "mean_error": float(errors.mean()),
        "rmse": float(np.hypot.reduce(errors, initial=0.0) / len(errors) ** 0.5),
        "mae": float(np.abs(errors).mean()),
        "mape": float(100 * np.abs(errors / actual).mean()) if (actual > 0).all() else np.nan,
    }


def _ranking(rmse: "pd.Series[float]") -> str:
    best = str(rmse.drop("model").idxmin())
    if not rmse[best]:
        return f"The {best} forecast is exact."
    side = "worse than" if rmse["model"] > rmse[best] else "better than" if rmse["model"] < rmse[best] else "as well as"
    return f"The model did {side} the {best} forecast, with {rmse['model'] / rmse[best]:.2f} times its RMSE."
