"""What `method="arima(...)"` asks for, and the orders that it allows for a given series."""

from typing import NamedTuple

from betahat import limits
from betahat.errors import DataError, SpecError, counted
from betahat.estimation.estimator import arguments_of
from betahat.language.arithmetic import whole_number
from betahat.language.functions import TRUTHS
from betahat.language.nodes import Call, Node, is_call
from betahat.models.timeseries.arima.orders import Orders

_EXAMPLE = "arima(1, 1, 1, seasonal=c(0, 1, 1), period=12)"
_MOST_CHOSEN, _MOST_SEASONAL = 5, 2  # of the orders that are chosen
_LONG_SEASON = 24  # beyond which they are at most 1, since the work grows with the square of the longest lag
_FEWEST_CYCLES = 3  # to look for seasons in


class AskedOrders(NamedTuple):
    """None leaves a part to be chosen."""

    p: int | None = None
    d: int | None = None
    q: int | None = None
    P: int | None = None
    D: int | None = None
    Q: int | None = None
    period: int | None = None
    wants_season: bool = False  # as seasonal=TRUE says

    @classmethod
    def of(cls, call: Call) -> "AskedOrders":
        regular, given = call.named.get("order"), dict(call.named)
        if regular is None and len(call.positional) == 1 and is_call(call.positional[0], "c"):
            regular = call.positional[0]
        if regular is None:
            given = arguments_of(call, ("p", "d", "q", "seasonal", "period", "D"), _EXAMPLE)
        elif len(call.operands) > 1 + len(given.keys() & {"seasonal", "period"}):
            raise SpecError(f"Give the orders once, as in {_EXAMPLE}.", call.span)
        else:
            given |= zip("pdq", _three(regular, "order is c(p, d, q)"), strict=True)
        if ("p" in given or "q" in given) and not given.keys() >= set("pdq"):
            raise SpecError(
                "Give all of p, d and q, as in arima(1, 0, 0); or leave out p and q, to have them chosen.", call.span
            )
        seasonal = given.get("seasonal")
        wanted = None if seasonal is None else TRUTHS.get(seasonal.text.upper())
        if "D" in given and ("p" in given or seasonal is not None):
            raise SpecError(f"D alone is for orders that are chosen. Otherwise write it as in {_EXAMPLE}.", call.span)
        if seasonal is not None and (wanted is None or (wanted and "p" in given)):
            given |= zip("PDQ", _three(seasonal, "seasonal is c(P, D, Q)"), strict=True)
        most = {"d": limits.ARIMA_DIFFERENCES, "D": limits.ARIMA_SEASONAL_DIFFERENCES, "period": limits.ARIMA_LAG}
        numbers = {
            name: whole_number(given[name], name, int(name == "period"), most.get(name, limits.ARIMA_COEFFICIENTS))
            for name in cls._fields
            if name in given
        }
        if "P" not in numbers and ("p" in numbers or wanted == 0):
            numbers |= dict.fromkeys("PDQ", 0)
        request = cls(**numbers, wants_season=bool(wanted))
        if request.period == 1 and (wanted or request.least(1).is_seasonal):
            raise SpecError("A seasonal model needs a period of at least 2, such as 4 or 12.", given["period"].span)
        if request.p and request.q and request.least(1).width > limits.ARIMA_MIXED:
            raise SpecError(
                f"With both p and q, the orders may add up to {limits.ARIMA_MIXED} at most, since so many roots "
                "would cancel. Lower them, or reach the long lags with a seasonal part.",
                call.span,
            )
        if request.least(1).width > limits.ARIMA_COEFFICIENTS:
            raise SpecError(f"The orders add up to more than the limit of {limits.ARIMA_COEFFICIENTS}.", call.span)
        return request

    @property
    def is_complete(self) -> bool:
        return None not in self[:6]

    def least(self, period: int) -> Orders:
        return Orders(*(own or 0 for own in self[:6]), period)  # type: ignore[call-arg]

    def period_for(self, season: int, length: int) -> int:
        """That of the calendar, unless one was given. It is 1 if the model can have no seasonal part."""
        period = self.period or season
        is_seasonal = self.least(1).is_seasonal
        if period == 1 and (is_seasonal or self.wants_season):
            raise DataError(
                "A seasonal model needs the length of a cycle, and no calendar gives it. Name a column of quarters, "
                "months or days with time=, or give it in the method, as in period=12."
            )
        return period if is_seasonal or (None in self[3:6] and length >= _FEWEST_CYCLES * period) else 1

    def remarks(self, season: int, length: int) -> tuple[str, ...]:
        period = self.period or season
        if period == self.period_for(season, length) or None not in self[3:6]:
            return ()
        return (
            f"No seasonal part was tried, since the series has fewer than {_FEWEST_CYCLES} cycles of {period} periods.",
        )

    def most(self, least: Orders, nobs: int) -> Orders:
        """The highest orders to try. A regular lag stops short of the first seasonal one."""
        period = least.period
        regular = _MOST_CHOSEN if period == 1 else min(_MOST_CHOSEN, max(period - 1, 1))
        seasonal = 0 if period == 1 else min(1 if period > _LONG_SEASON else _MOST_SEASONAL, nobs // (2 * period))
        asked, usual = (self.p, self.q, self.P, self.Q), (regular, regular, seasonal, seasonal)
        return least.resized(*(most if own is None else own for own, most in zip(asked, usual, strict=True)))


def _three(node: Node, form: str) -> tuple[Node, ...]:
    if not is_call(node, "c") or len(node.operands) != 3:
        raise SpecError(f"{form}, as in {_EXAMPLE}.", node.span)
    return node.operands


def check_size(orders: Orders, length: int, columns: int) -> None:
    lag = max(orders.ar_degree, orders.ma_degree, orders.lost)
    if lag > limits.ARIMA_LAG:
        raise DataError(
            f"{orders.text} reaches back {lag:,} periods, and the limit is {limits.ARIMA_LAG:,}. For so long a "
            "cycle, put sines and cosines of trend() in the formula."
        )
    if length * max(lag, columns * (orders.p + 1) * (orders.P + 1)) > limits.ARIMA_CELLS:
        raise DataError(
            f"{orders.text} is too large for {length:,} periods and {counted(columns - 1, 'regressor')}: it would take "
            f"more than {limits.ARIMA_CELLS:,} cells. Use lower orders, fewer regressors or a shorter sample."
        )


def check_length(orders: Orders, rows: int, regressors: int) -> None:
    """There must be more differences than parameters, and two that are as far apart as the longest lag of a factor."""
    longest = max(orders.P, orders.Q) * orders.period
    if rows < (needed := orders.lost + max(regressors + orders.width + 2, longest + 1)):
        parts = [f"{orders.lost} for differencing"] if orders.lost else []
        if longest + 1 > regressors + orders.width + 2:
            parts.append(f"more than its seasonal lag of {longest}")
        else:
            parts.append(f"more than its {counted(regressors + orders.width + 1, 'parameter')}")
        raise DataError(
            f"The series is too short for {orders.text}: it has {counted(rows, 'value')}, and needs at least {needed} "
            f"({', and then '.join(parts)}). Use lower orders or more data."
        )
