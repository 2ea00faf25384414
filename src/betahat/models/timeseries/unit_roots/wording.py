"""The verdict on a series' order of integration, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from betahat.display import numbers
from betahat.errors import counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.order import FEWEST_VALUES, Order
from betahat.numerics.arrays import Floats

UNDECIDED = "The tests cannot tell"
_TENTATIVE = 50  # values, with fewer of which noise around a random walk often passes for a stationary series
_MANIFOLD = 3  # the growth from which logs make a difference
_BOTH_WAYS = "Try the model in levels and in differences, and trust what both show. To forecast, differences are safer."


class Conclusion(NamedTuple):
    headline: str
    reason: str
    advice: str


def _lowest_root(evidence: Evidence) -> str:
    """To as many places as show two digits of its distance from 1."""
    root = evidence.lowest_root
    return f"{root:.{max(2, 1 - int(np.log10(1 - root)))}f}" if root < 1 else ""


def _p(evidence: Evidence) -> str:
    return f"ADF {numbers.p_equals(evidence.adf.pvalue)}"


def _why_undecided(own: Evidence) -> str:
    if own.adf.pvalue < SIGNIFICANCE and own.kpss_pvalue < SIGNIFICANCE:
        return (
            "A unit root and stationarity are both rejected. That happens with a random walk buried in noise, a "
            "trend that bends, or a break."
        )
    if min(own.adf.pvalue, own.dfgls.pvalue) < SIGNIFICANCE:
        return f"There is some evidence against a unit root, but it depends on the test or the lags ({_p(own)})."
    root = _lowest_root(own) if own.lowest_root > 0.5 else ""
    span = f" Its largest root could be anything from {root} to 1." if root else ""
    return f"Neither a unit root nor stationarity is clearly rejected ({_p(own)}).{span}"


def concluded(found: Order, observed: Observed) -> Conclusion:
    own, name = found.evidence, observed.labels[0]
    change, around = f"diff({name})", " around a trend" if own.trend == "trend" else ""
    match found.case:
        case "stationary":
            why = f"A unit root is rejected, and stationarity is not ({_p(own)})."
            if own.adf.pvalue >= SIGNIFICANCE:
                why = f"DF-GLS rejects a unit root ({numbers.p_equals(own.dfgls.pvalue)}), and KPSS does not reject stationarity."
            elif own.kpss_pvalue < SIGNIFICANCE:
                why = f"A unit root is firmly rejected ({_p(own)}), which outweighs slight evidence from KPSS."
            return Conclusion("I(0): the series is stationary.", why, "Use it as it is.")
        case "trend-stationary":
            why = f"Once a linear trend is allowed for, the series keeps returning to it ({_p(own)})."
            return Conclusion(
                "Trend-stationary: I(0) around a line.", why, "Put trend() in the model. Do not difference."
            )
        case "integrated":
            why = (
                f"Stationarity{around} is rejected, a unit root is not ({_p(own)}), and the differences are stationary."
            )
            why += (
                f" A stationary series with a root above {root} could look the same."
                if (root := _lowest_root(own))
                else ""
            )
            advice = f"Model {change}. Regress its level on others only if they are cointegrated."
            return Conclusion("I(1): the series has a unit root.", why, advice)
        case "twice integrated":
            why = f"Its differences still have a unit root ({_p(own)}), and its second differences do not."
            advice = f"Model diff({change}), unless the plot of {change} shows a break or a trend instead."
            return Conclusion("I(2): the series has two unit roots.", why, advice)
        case "weak" | "conflict":
            return Conclusion(
                f"{UNDECIDED} whether the series is I(0){around} or I(1).", _why_undecided(own), _BOTH_WAYS
            )
        case "shift":
            date = observed.axis.name(found.shift or 0)
            why = f"It would be stationary{around} but for a shift in level at {date}, which mimics a unit root."
            advice = "If something happened then, give the model a dummy from that date on. If not, difference."
            return Conclusion(f"{UNDECIDED} a unit root from a break.", why, advice)
        case "one or two":
            why = f"It is not clear that even the differences are stationary ({_p(own)} for them)."
            return Conclusion(f"{UNDECIDED} the order, which may be as high as 2.", why, f"Test and plot {change}.")
        case "accelerating":
            why = "The differences have a trend of their own, so the series curves."
            return Conclusion(f"{UNDECIDED} the order.", why, f"Model {change} with trend().")
        case "explosive":
            why = "Even the second differences are not stationary, as in a series that explodes or has been smoothed."
            return Conclusion(f"{UNDECIDED} the order.", why, "Look at the plot, and at how the series was made.")
        case "short":
            why = f"With fewer than {FEWEST_VALUES} consecutive values they have next to no power."
            return Conclusion(f"{UNDECIDED} the order.", why, "Decide by what is known of such series.")
        case "exact":
            why = "But for a trend, a season or a shift, the series follows an exact rule."
            return Conclusion(f"{UNDECIDED} the order.", why, "Check that it is the column you meant.")


def remarks(found: Order, asked: Evidence, lags: int | None, observed: Observed) -> Iterator[str]:
    """Where the verdict rests on other tests than those shown, and what else bears on it."""
    own, y = found.evidence, observed.values[0]
    if found.case in ("short", "exact"):
        return
    is_of_levels = found.case in ("stationary", "trend-stationary", "integrated", "weak", "conflict")
    if is_of_levels and own.trend != asked.trend:
        if own.trend == "trend":
            yield 'The verdict allows for a trend, and the tests shown do not. To see its tests, use trend="trend".'
        elif asked.trend == "trend":
            yield 'The series has no clear trend, so the verdict is from the stronger tests of trend="constant".'
        else:
            yield 'The verdict allows for a mean, and the tests shown do not. To see its tests, use trend="constant".'
    if is_of_levels and lags is not None and own.fit.lags > lags:
        yield f"The corrected AIC prefers {counted(own.fit.lags, 'lag')} to the {lags} asked for, and the verdict uses them."
    if asked.adjusted is not asked:
        yield (
            "The series is seasonal, and the verdict is on what is left without its average pattern. Put season() in "
            "a regression, or use a seasonal ARIMA, which can also take seasonal differences."
        )
    if found.order != 0 and (low := np.nanmin(y)) > 0 and np.nanmax(y) > _MANIFOLD * low and _grows_by_shares(y):
        yield f"Its changes are larger where it is higher, so log({observed.labels[0]}) may be the better series."
    if found.order is not None and asked.series.present < _TENTATIVE:
        yield f"With only {asked.series.present} values, the verdict is tentative."


def _grows_by_shares(y: Floats) -> bool:
    """Whether the changes in the higher half of the periods are at least twice the size of those in the lower."""
    sizes = np.abs(np.diff(y))
    sizes, levels = sizes[seen := ~np.isnan(sizes)], y[:-1][seen]
    low, high = np.array_split(sizes[levels.argsort()], 2)
    return bool(high.mean() > 2 * low.mean())
