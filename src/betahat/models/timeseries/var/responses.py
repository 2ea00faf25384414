"""Impulse responses with their bands, and variance decompositions. Shocks are orthogonalised in written order."""

import math
from collections.abc import Iterator
from numbers import Integral

import numpy as np
import pandas as pd

from betahat import limits
from betahat.errors import DataError, SpecError, quoted
from betahat.inference.distributions import check_level, check_seed
from betahat.models.timeseries.var import dynamics
from betahat.models.timeseries.var.bootstrap import Reselect, bootstrap, can_resample, is_long
from betahat.models.timeseries.var.impacts import drawn_impacts
from betahat.models.timeseries.var.solved import SolvedVAR, in_lags
from betahat.numerics.arrays import Floats

_BATCH_CELLS = 2**21
# The bootstrap fails at a unit root, where later bands are short by this share. Set by simulation.
_NEAR_UNIT_ROOTS, _STEPS_TO_STRETCH = 0.15, 4
_FEWEST_BEYOND = 1  # draws outside each end of a band


def method_of(fit: SolvedVAR) -> str:
    """How the bands are made."""
    if is_long(fit):
        return "draws from the estimates' large-sample distribution"
    return "a bias-corrected wild bootstrap"


def impulse_responses(
    fit: SolvedVAR, reselect: Reselect | None, h: int, level: float, seed: int | None, draws: int, cumulative: bool
) -> pd.DataFrame:
    """To a shock of one standard deviation. A band is of percentiles, widened if need be to hold the estimate."""
    tail = (1 - check_level(level)) / 2
    _check_steps(h, 0)
    _check_draws(seed, draws, tail, (h + 1) * fit.count**2)

    def paths(lags: Floats, impact: Floats) -> Floats:
        found = dynamics.responses(lags, impact * fit.shock_scale, h)
        return np.cumsum(found, axis=-3) if cumulative else found

    estimate = _finite(paths(fit.lags, fit.impact))
    ends = np.full((2, *estimate.shape), np.nan)
    if draws and not can_resample(fit):
        raise DataError(f"{fit.nobs} rows are too few to resample for bands. Use a smaller model, or set draws=0.")
    if draws:
        random = np.random.default_rng(seed)
        batches = _large_sample(fit, draws, random) if is_long(fit) else bootstrap(fit, reselect, draws, random)
        impacts, drawn, done = drawn_impacts(fit, draws, random), np.empty((draws, *estimate.shape)), 0
        for lags in batches:
            part = slice(done, done := done + len(lags))
            drawn[part] = _finite(paths(lags, impacts[part]))
        ends = np.quantile(drawn, [tail, 1 - tail], axis=0, overwrite_input=True, method="weibull")
        if fit.is_persistent and not is_long(fit):
            stretch = _NEAR_UNIT_ROOTS * np.minimum(np.arange(h + 1) / _STEPS_TO_STRETCH, 1)
            ends += stretch[:, None, None] * (ends - ends.mean(axis=0))
    columns = {"estimate": estimate, "lower": np.minimum(ends[0], estimate), "upper": np.maximum(ends[1], estimate)}
    index = _index({"impulse": fit.labels, "response": fit.labels, "step": range(h + 1)})
    return pd.DataFrame({name: own.T.ravel() + 0.0 for name, own in columns.items()}, index)


def variance_decomposition(fit: SolvedVAR, h: int) -> pd.DataFrame:
    _check_steps(h, 1)
    with np.errstate(all="ignore"):
        shares = _finite(dynamics.variance_shares(dynamics.responses(fit.lags, fit.impact, h - 1)))
    index = _index({"response": fit.labels, "step": range(1, h + 1)})
    return pd.DataFrame(shares.swapaxes(0, 1).reshape(-1, fit.count), index, pd.Index(fit.labels, name="impulse"))


def _index(levels: dict[str, list[str] | range]) -> pd.MultiIndex:
    """Its codes are sorted though its labels are not, so pandas selects from it without a warning."""
    codes = np.indices([len(own) for own in levels.values()]).reshape(len(levels), -1)
    return pd.MultiIndex([list(own) for own in levels.values()], codes.tolist(), names=list(levels))


def _large_sample(fit: SolvedVAR, draws: int, random: np.random.Generator) -> Iterator[Floats]:
    """Batches of lags, from coefficients that are normal with the fit's covariance."""
    root = np.dot(fit.estimates.bread, fit.estimates.meat.root)
    for done in range(0, draws, size := max(1, _BATCH_CELLS // len(root))):
        errors = random.standard_normal((min(size, draws - done), root.shape[1])) @ root.T
        dynamic = fit.dynamic + errors.reshape(len(errors), fit.count, -1).mT[:, fit.history.exogenous :]
        yield in_lags(dynamic, fit.selection)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise DataError("The model is explosive, and its responses overflow so far ahead. Ask for fewer steps.")
    return values


def _check_steps(h: object, least: int) -> None:
    if isinstance(h, bool) or not isinstance(h, Integral) or not least <= int(h) <= limits.RESPONSE_STEPS:
        raise SpecError(
            f"h counts steps: a whole number from {least} to the limit of {limits.RESPONSE_STEPS:,}, not {quoted(h)}."
        )


def _check_draws(seed: int | None, draws: object, tail: float, cells: int) -> None:
    check_seed(seed)
    fewest = math.ceil(round(_FEWEST_BEYOND / tail, 6)) - 1
    if not isinstance(draws, Integral) or not (draws == 0 or fewest <= int(draws) <= limits.RESPONSE_DRAWS):
        raise SpecError(
            f"At this level, draws is a whole number from {fewest:,} to the limit of {limits.RESPONSE_DRAWS:,}, "
            "or 0 for no bands."
        )
    if int(draws) * cells > limits.VAR_CELLS:
        raise SpecError(
            f"So many draws of {cells:,} responses pass the limit of {limits.VAR_CELLS:,}. Take fewer steps or draws."
        )
