"""The verdict on a series' order of integration, in words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from betahat.display import numbers
from betahat.errors import counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.order import FEWEST_VALUES, Case, Order, grows_by_shares

UNDECIDED = "The tests cannot tell"
_TENTATIVE = 60  # values, with fewer of which noise around a random walk often passes for a stationary series
_WORTH_QUOTING = 0.5  # a bound on the largest root. Below it the local-to-unity interval is no guide


class Conclusion(NamedTuple):
    headline: str
    reason: str
    advice: str


def _open(reason: str) -> Conclusion:
    advice = "Try the model in levels and in differences, and trust what both show. To forecast, differences are safer."
    return Conclusion(UNDECIDED + " whether the series is I(0){around} or I(1).", reason, advice)


def _no_order(reason: str, advice: str) -> Conclusion:
    return Conclusion(f"{UNDECIDED} the order of integration.", reason, advice)


_CONCLUSIONS: dict[Case, Conclusion] = {
    "stationary": Conclusion("I(0): the series is stationary.", "{stationary}", "Use it as it is."),
    "trend-stationary": Conclusion(
        "Trend-stationary: I(0) around a line.",
        "With a linear trend allowed for: {stationary}",
        "Put trend() in the model.",
    ),
    "integrated": Conclusion(
        "I(1): the series has a unit root.",
        "Stationarity{around} is rejected, a unit root is not ({adf}), and the differences are stationary.{bound}",
        "Model diff({name}). Regress its level on others only if they are cointegrated.",
    ),
    "twice integrated": Conclusion(
        "I(2): the series has two unit roots.",
        "Its differences still have a unit root ({adf}), and its second differences do not.",
        "Model diff(diff({name})), unless the plot of diff({name}) shows a break or a trend instead.",
    ),
    "weak": _open("Neither a unit root nor stationarity is clearly rejected ({adf}).{bound}"),
    "fragile": _open("There is evidence against a unit root, but it depends on the test or the lags ({adf})."),
    "conflict": _open(
        "A unit root and stationarity are both rejected. That happens with a random walk buried in noise, a trend that "
        "bends, or a break."
    ),
    "cyclical": _open("A unit root is not rejected ({adf}), yet the series swings back like a cycle or a season."),
    "shift": Conclusion(
        f"{UNDECIDED} a unit root from a break.",
        "The series would be stationary{around} but for a shift in level at {date}, and that mimics a unit root.",
        "If something happened then, give the model a dummy from that date on. If not, model diff({name}).",
    ),
    "one or two": Conclusion(
        f"{UNDECIDED} the order, which may be 2 or more.",
        "It is not clear that even the differences are stationary.",
        "Test and plot diff({name}).",
    ),
    "exponential": _no_order("The series grows by shares, which no differencing removes.", "Test log({name})."),
    "accelerating": _no_order(
        "The differences have a trend, so the series curves.", "Model diff({name}) with trend()."
    ),
    "explosive": _no_order(
        "The series moves away faster than a unit root allows, as if it exploded or had been smoothed.",
        "Look at the plot, and at how the series was made.",
    ),
    "short": _no_order(
        f"With fewer than {FEWEST_VALUES} consecutive values they have next to no power.",
        "Decide by what is known of such series.",
    ),
    "exact": _no_order(
        "But for a trend, a season or a shift, the series follows an exact rule.",
        "Check that it is the column you meant.",
    ),
}


def _why_stationary(own: Evidence) -> str:
    if own.adf.pvalue >= SIGNIFICANCE:
        return (
            f"DF-GLS rejects a unit root ({numbers.p_equals(own.dfgls.pvalue)}), and KPSS does not reject stationarity."
        )
    rest = (
        "and KPSS does not clearly reject stationarity" if own.kpss_pvalue >= SIGNIFICANCE else "which outweighs KPSS"
    )
    return f"ADF rejects a unit root ({numbers.p_equals(own.adf.pvalue)}), {rest}."


def _bound(own: Evidence) -> str:
    """To as many places as show two digits of the root's distance from 1."""
    if not _WORTH_QUOTING < (root := own.lowest_root) < 1:
        return ""
    return (
        f" A stationary series with a root above {root:.{max(2, 1 - int(math.log10(1 - root)))}f} could look the same."
    )


def concluded(found: Order, observed: Observed) -> Conclusion:
    own = found.evidence
    words = {"name": observed.labels[0], "around": " around a trend" if own.trend == "trend" else ""}
    if found.case not in ("short", "exact"):
        words |= {"adf": f"ADF {numbers.p_equals(own.adf.pvalue)}", "date": observed.axis.name(found.shift)}
        words |= {"stationary": _why_stationary(own)} if found.order == 0 else {"bound": _bound(own)}
    return Conclusion(*(part.format_map(words) for part in _CONCLUSIONS[found.case]))


def remarks(found: Order, asked: Evidence, lags: int | None, observed: Observed) -> Iterator[str]:
    """Where the verdict rests on other tests than those shown, and what else bears on it."""
    own = found.evidence
    if found.case in ("short", "exact", "exponential"):
        return
    is_of_levels = own.series.present == asked.series.present and found.case != "shift"
    if is_of_levels and own.trend != asked.trend:
        if own.trend == "trend":
            yield 'The verdict allows for a trend, and the tests shown do not. To see its tests, use trend="trend".'
        elif asked.trend == "trend":
            yield 'The series has no clear trend, so the verdict is from the stronger tests of trend="constant".'
        else:
            yield 'The verdict allows for a mean, and the tests shown do not. To see its tests, use trend="constant".'
    if is_of_levels and lags is not None and own.chosen.lags > lags:
        yield f"The verdict uses {counted(own.fit.lags, 'lag')}, which the data prefer to the {lags} asked for."
    if asked.adjusted is not asked:
        yield (
            "The series is seasonal, and the verdict is on what is left without its average pattern. Put season() in "
            "a regression, or use a seasonal ARIMA, which can also take seasonal differences."
        )
    if found.order != 0 and grows_by_shares(observed.values[0]):
        yield f"Its changes are larger where it is higher, so log({observed.labels[0]}) may be the better series."
    if found.order is not None and asked.series.present < _TENTATIVE:
        yield f"With only {asked.series.present} values, the verdict is tentative."
