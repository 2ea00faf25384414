"""The verdict on a series' order of integration, in words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from betahat.display import numbers
from betahat.errors import counted
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.observed import Observed
from betahat.models.timeseries.unit_roots.evidence import Evidence
from betahat.models.timeseries.unit_roots.order import FEWEST_VALUES, UNTESTED, Case, Order, grows_by_shares

UNDECIDED = "The tests cannot tell"
_WORTH_QUOTING = 0.5  # a bound on the largest root. Below it the local-to-unity interval is no guide


class Conclusion(NamedTuple):
    headline: str
    reason: str
    advice: str


def _open(reason: str) -> Conclusion:
    advice = "Start from diff({name}), which is the safer mistake. Try the levels too, and trust what both show."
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
        "I(1): the series has a unit root, or one too near 1 to tell.",
        "A unit root is not rejected ({adf}), KPSS points away from stationarity{around}, and the differences are "
        "stationary.{bound}",
        "Model diff({name}). Regress its level on others only if they are cointegrated.",
    ),
    "twice integrated": Conclusion(
        "I(2): the series has two unit roots.",
        "Its differences still have a unit root ({adf}), and its second differences do not.",
        "Model diff(diff({name})), unless the plot of diff({name}) shows a break or a trend instead.",
    ),
    "weak": _open("Neither a unit root nor stationarity is clearly rejected ({adf}).{bound}"),
    "fragile": _open("There is evidence against a unit root, but it does not survive every test and check ({adf})."),
    "conflict": _open(
        "A unit root and stationarity are both rejected. That happens with a random walk buried in noise, a trend that "
        "bends, or a break."
    ),
    "noisy": _open(
        "The tests point to stationarity{around}, but a random walk buried in noise, which misleads them, fits about "
        "as well."
    )._replace(advice="Let theory decide. Use a return or a growth rate as it is, and else start from diff({name})."),
    "cyclical": _open("A unit root is not rejected ({adf}), yet the series swings back like a cycle or a season."),
    "shift": Conclusion(
        f"{UNDECIDED} a unit root from a break.",
        "The series would be stationary{around} but for a shift in level at {date}, and that mimics a unit root.",
        "If something happened then, give the model a dummy from that date on. If not, model diff({name}).",
    ),
    "bend": Conclusion(
        f"{UNDECIDED} a second unit root from a break.",
        "The differences would be stationary but for a shift in their mean, so the trend bends at {date}.",
        "Model diff({name}) with a dummy from that date on, or test each part alone.",
    ),
    "spike": _no_order(
        "The value at {date} is far from its neighbours, and the verdict turns on it.",
        "Check that value. If it is an error or a one-off event, mark it as missing and test again.",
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
        "The series moves away faster than a unit root allows, as if it exploded or had been smoothed, or its "
        "changes grew much larger at the end.",
        "Look at the plot, and test the series without its last stretch. It is not stationary as it stands.",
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
    words["date"] = observed.axis.name(found.place)
    if found.order == 0:
        words["stationary"] = _why_stationary(own)
    elif "{adf}" in _CONCLUSIONS[found.case].reason:
        words |= {"adf": f"ADF {numbers.p_equals(own.adf.pvalue)}", "bound": _bound(own)}
    return Conclusion(*(part.format_map(words) for part in _CONCLUSIONS[found.case]))


def remarks(found: Order, asked: Evidence, lags: int | None, observed: Observed) -> Iterator[str]:
    """Where the verdict rests on other tests than those shown, and what else bears on it."""
    own = found.evidence
    if found.case in (*UNTESTED, "exponential", "spike"):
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
