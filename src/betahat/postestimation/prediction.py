"""Predictions for new rows, and their intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from betahat.display.frames import frame_of
from betahat.errors import DataError, SpecError, listing
from betahat.estimation.capabilities import Conditional, HasEquations, HasFitted, HasMean, require
from betahat.estimation.error_process import HasErrorProcess
from betahat.estimation.fitted import FittedModel
from betahat.estimation.mean import Points
from betahat.inference.distributions import Numbers, check_level
from betahat.inference.estimability import undetermined
from betahat.inference.guarded_intervals import guarded_ends
from betahat.numerics.arrays import Floats, Mask
from betahat.postestimation.equations import one_equation, side_by_side
from betahat.postestimation.levels import require_logged
from betahat.postestimation.new_rows import LonePoint, NewRows, Place, new_rows
from betahat.postestimation.variables import one_mean

_BACK_TRANSFORMS = ("median", "mean", "smearing")
_ROBUST = "a robust covariance cannot estimate the variance of the fixed effects from the few rows of each"


def predict(fit: FittedModel, new: object, back_transform: str | None, scale: str) -> "pd.Series[float] | pd.DataFrame":
    if scale not in ("response", "link", "reduced"):
        raise SpecError(
            'scale is "response", for the outcome\'s own; "link", for the linear index; or "reduced", to solve a '
            f"system for its endogenous variables; not {scale!r}."
        )
    if scale != "reduced":
        return side_by_side(
            fit, lambda own: _predict(require(own, HasFitted, "predictions"), new, back_transform, scale)
        )
    if back_transform is not None:
        raise SpecError('back_transform is for one equation\'s error, so it cannot go with scale="reduced".')
    return require(fit, HasEquations, "reduced form").solved_at(new)


def _predict(fit: HasFitted, new: object, back_transform: str | None, scale: str) -> "pd.Series[float] | pd.DataFrame":
    if scale == "link" and back_transform is not None:
        raise SpecError('back_transform leaves the scale of the index, so it cannot go with scale="link".')
    _require_level(fit)
    means = fit.means if scale == "response" and isinstance(fit, HasMean) else fit.indexes
    of_medians = back_transform == "median" and not fit.coefficients.is_symmetric
    weighted = (of_medians or back_transform == "mean") and _follows_weights(fit)
    rows = new if isinstance(new, LonePoint) else new_rows(fit, new, weighted=weighted)

    def levels(points: Points, block: Place) -> Floats:
        values = np.array([mean.at(points).level.value for mean in means.values()])
        return _where_determined(fit, points, block, values)

    if isinstance(fit, Conditional) and isinstance(rows, NewRows):
        found = [_within_groups(fit, rows, scale)]
    elif of_medians:
        found = [_medians(require(fit, HasMean, "back_transform"), rows)]
    else:
        found = list(rows.gather(levels))
    if back_transform is not None:
        fit = require(fit, HasMean, "back_transform")
        found = [_in_levels(fit, rows, own, back_transform) for own in found]
    columns = list(map(rows.on_all_rows, found))
    if None in means:
        return pd.Series(columns[0], rows.index, name="prediction", copy=False)
    return pd.DataFrame(dict(zip(means, columns, strict=True)), rows.index, copy=False)


def _require_level(fit: FittedModel) -> None:
    if isinstance(fit, HasErrorProcess) and fit.error_process.differences:
        raise DataError(
            f"{fit.plan.estimator} models the changes in {fit.formula.outcome.label}, so the regressors alone do not "
            "give its level. For the coming periods use forecast, and for the sample's own, fitted."
        )


def _within_groups(fit: Conditional, rows: NewRows, scale: str) -> Floats:
    """Only the differences within a group matter, and so only they need be determined."""
    sample, index = rows.matrix.sample, rows.gather(lambda points, _: fit.index.at(points).level.value)
    groups = sample.groups(*fit.formula.effects).codes
    if fit.coefficients.aliases:
        gradients = rows.gather(lambda points, _: fit.index.at(points).level.jacobian())
        first = np.unique(groups, return_index=True)[1][groups]
        index[_infinite(fit, gradients - gradients[:, first], sample.row_name)] = np.nan
    return fit.within_groups(index, groups) if scale == "response" else index


def predict_interval(
    model: FittedModel, new: object, kind: str, level: float, back_transform: str | None, outcome: object = None
) -> pd.DataFrame:
    """The variance of a new outcome about its prediction is that of the mean, plus σ²/w for its own error."""
    model, outcome = one_equation(model, outcome)
    _require_level(model)
    _check_interval(fit := require(model, HasMean, "intervals for predictions"), kind)
    mean, coefficients = one_mean(fit, outcome), fit.coefficients
    weighted = (kind == "prediction" or back_transform == "mean") and _follows_weights(fit)
    rows = new if isinstance(new, LonePoint) else new_rows(fit, new, weighted=weighted)

    of_effects, of_errors = _effects_variance(fit, rows), _noise(fit, rows) if kind == "prediction" else 0.0
    check_level(level)

    def spread_at(points: Points, block: Place) -> Floats:
        own = mean.unbounded(points)
        variance = own.in_effects() ** 2 * _in_block(of_effects, block) + _in_block(of_errors, block)
        spread = coefficients.spread(own.value, jacobian := own.jacobian(), variance, level)
        centre = coefficients.medians(own.value, jacobian, variance) if back_transform == "median" else own.value
        return _where_determined(fit, points, block, np.array([centre, *spread]))

    centre, error, *ends = rows.gather(spread_at)
    if kind == "confidence" and needs_guarding(fit):  # a new outcome's own error far outweighs that of its mean
        jacobian = rows.gather(lambda points, _: mean.unbounded(points).jacobian())
        ends = list(guarded_ends(coefficients, centre, jacobian, np.array(ends), level))
    (centre, stretch), ends = mean.bounded(centre), [mean.bounded(end)[0] for end in ends]
    point, error = _in_levels(fit, rows, centre, back_transform), error * stretch
    if back_transform:
        log = require_logged(fit, "back_transform")
        error, ends = error * abs(log.scale) * (point + log.shift), list(map(log.unlogged, ends))
        if coefficients.exponential_obstacle:
            error = np.full(len(error), np.nan)
    columns = np.array([rows.on_all_rows(own) for own in (point, error, *ends)])
    return frame_of(columns, rows.index.view(), ("prediction", "std_error", "lower", "upper"))


def needs_guarding(fit: FittedModel) -> bool:
    """A prediction rests on few clusters, periods or rows only where some coefficient does."""
    return fit.covariance.is_robust and bool(fit.coefficients.safeguards)


def _in_block(values: Numbers, block: Place) -> Numbers:
    return values[block.positions] if isinstance(values, np.ndarray) and values.ndim else values


def _check_interval(fit: HasMean, kind: str) -> None:
    if kind not in ("prediction", "confidence"):
        raise SpecError(f'kind is "prediction", for a new outcome, or "confidence", for its mean; not {kind!r}.')
    if kind == "prediction" and fit.errors is None:
        raise DataError(
            f"Under {fit.plan.estimator} a new outcome is not its mean plus an error, so it has no such interval. "
            'For that of the mean, ask for the "confidence" interval.'
        )
    if obstacle := interval_obstacle(fit):
        cure = (
            'fit.with_vcov("classical"), or enter the effects as factors' if obstacle == _ROBUST else "predict() alone"
        )
        raise DataError(f"There are no intervals, because {obstacle}. Use {cure}.")


def interval_obstacle(fit: HasMean) -> str:
    """Why no prediction has an interval, if so."""
    if fit.df_resid <= 0 and fit.coefficients.meat.undefined:
        return fit.coefficients.meat.undefined
    if fit.effects_variance(None) is None:
        return fit.effects_obstacle if fit.errors and fit.effects_obstacle else _ROBUST
    return ""


def _effects_variance(fit: HasMean, rows: NewRows | LonePoint) -> Numbers:
    variance = fit.effects_variance(rows.groups)
    assert variance is not None
    return variance


def _where_determined(fit: HasFitted, points: Points, block: Place, values: Floats) -> Floats:
    if fit.coefficients.aliases:
        for mean in (fit.means if isinstance(fit, HasMean) else fit.indexes).values():
            values[:, _infinite(fit, mean.unbounded(points).jacobian(), block.row_name)] = np.nan
    return values


def _infinite(fit: HasFitted, gradients: Floats, row_name: Callable[[int], str]) -> Mask:
    """The rows like those that were dropped for separation. One that needs a collinear column is a mistake."""
    found = np.zeros(gradients.shape[1], dtype=bool)
    for alias, depends in undetermined(fit.coefficients.aliases, gradients, fit.typical, are_levels=True):
        if not alias.is_infinite:
            raise DataError(
                f"The prediction for {row_name(int(depends.argmax()))} depends on {alias.name}, which the fit dropped "
                "as collinear, so the data do not determine it. Leave that row out, or take the term out of the model."
            )
        found |= depends
    return found


def _follows_weights(fit: HasFitted) -> bool:
    return isinstance(fit, HasMean) and fit.errors is not None and fit.errors.follow_weights and bool(fit.precisions)


def _noise(fit: HasMean, rows: NewRows | LonePoint) -> Numbers:
    """The variance of a new row's own error."""
    assert fit.errors is not None
    if (weights := fit.precisions) is None or not fit.errors.follow_weights:
        return fit.errors.variance()
    return fit.errors.variance(rows.weights(weights.node))


def _in_levels(fit: HasMean, rows: NewRows | LonePoint, values: Floats, back_transform: str | None) -> Floats:
    """exp(m) is the median of y. Its mean is exp(m + σ²/2) if the errors are normal, and else takes Duan's factor."""
    if back_transform is None:
        return values
    if back_transform not in _BACK_TRANSFORMS:
        raise SpecError(f"There is no back_transform {back_transform!r}. The choices are {listing(_BACK_TRANSFORMS)}.")
    log = require_logged(fit, "back_transform")
    if back_transform != "median" and (obstacle := fit.coefficients.exponential_obstacle):
        raise SpecError(f'{obstacle} Use back_transform="median".')
    if back_transform == "mean":
        return log.unlogged(values + log.scale * _noise(fit, rows) / 2)
    return log.unlogged(values, fit.errors.smearing(log.scale) if fit.errors and back_transform == "smearing" else 1.0)


def _medians(fit: HasMean, rows: NewRows | LonePoint) -> Floats:
    """Of new outcomes."""
    variance = _effects_variance(fit, rows) + _noise(fit, rows)

    def medians(points: Points, block: Place) -> Floats:
        own = fit.index.at(points).level
        return fit.coefficients.medians(own.value, own.jacobian(), _in_block(variance, block))

    return rows.gather(medians)
