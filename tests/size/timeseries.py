"""What the studies of ARIMA and of regressions in time share. Each statement is None where betahat withholds it."""

import math
import warnings

import betahat as bh

STEPS = 8  # that are forecast


def normal(rng, count):
    return rng.standard_normal(count)


def heavy(rng, count):
    return rng.standard_t(4, count) / math.sqrt(2)


def rejects(fit, hypothesis, method="wald"):
    try:
        test = fit.test(hypothesis, method=method)
    except bh.HypothesisError:
        return None
    return None if test.conclusion.startswith("No verdict") else test.rejects


def misses(ends, truth):
    lower, upper = ends
    return None if math.isnan(lower) else not lower <= truth <= upper


def found(finding):
    return None if finding.verdict.startswith(("No verdict", "Not available")) else finding.rejects


def forecast_misses(fit, x, actual):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", bh.Caution)  # an interval that comes with one counts too
        ends = fit.forecast(STEPS, {"x": x})[["lower", "upper"]].to_numpy()
    return {
        "`forecast`: 1 step": misses(ends[0], actual[0]),
        f"`forecast`: {STEPS} steps": misses(ends[-1], actual[-1]),
    }
