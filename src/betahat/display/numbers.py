"""Numbers as people read them. An undefined one is a dash, never "nan"."""

import math
import re

from betahat.display.marked import Marked

UNDEFINED = "-"

# Powers of ten. Beyond them a number has too many digits or zeros to count at a glance, and gets an exponent.
_SMALLEST_POWER, _LARGEST_POWER = -4, 9
_SMALLEST_POWER_IN_TABLE, _LARGEST_POWER_IN_TABLE = -5, 12  # a column of decimals puts up with more
_LARGE_STATISTIC = 1e6  # from here its decimals say nothing
_SMALLEST_P = 1e-4  # the last of the four places that a p-value is shown to
_MOST_DIGITS = 15  # that a double always holds

_NUMBER = r"(?:-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?|-?inf)"
_FIGURE = re.compile(rf"([(\[]?<?{_NUMBER}(?:, {_NUMBER})?[)\]]?|-)(\**)")


def number(value: float, digits: int = 5) -> str:
    """To this many significant digits, keeping trailing zeros so that the precision shows."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value) or value == 0:
        return f"{value + 0.0:g}"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if _SMALLEST_POWER <= magnitude < _LARGEST_POWER:
        return f"{value:.{max(0, digits - 1 - magnitude)}f}"
    return f"{value:.{digits - 2}e}"


def digits_between(low: float, high: float, fewest: int) -> int:
    """The significant digits that the ends of an interval need for its width to show."""
    if not 0 < high - low < math.inf:
        return fewest
    shared = math.floor(math.log10(max(abs(low), abs(high)) / (high - low) * 2))  # leading digits, by both ends
    return min(_MOST_DIGITS, max(fewest, shared + 2))


def with_interval(centre: float, low: float, high: float) -> tuple[str, str, str]:
    """All three with enough digits for the interval's width to show."""
    digits = digits_between(low, high, 3)
    return number(centre, max(5, digits)), number(low, digits), number(high, digits)


def decimals(value: float, places: int) -> str:
    """To this many places, or to more where they would leave fewer than two significant digits."""
    if not math.isfinite(value) or abs(value) >= 10.0**_LARGEST_POWER_IN_TABLE:
        return number(value, 4)
    if value == 0 or abs(value) >= 10.0 ** (min(places, 1) - places):
        return f"{value + 0.0:.{places}f}"
    scientific = f"{value:.1e}"
    magnitude = int(scientific.partition("e")[2])
    return f"{value:.{max(places, 1 - magnitude)}f}" if magnitude >= _SMALLEST_POWER_IN_TABLE else scientific


def fixed(value: float, places: int) -> str:
    """To exactly this many places. A negative number that rounds to zero keeps its sign."""
    is_plain = math.isfinite(value) and abs(value) < 10.0**_MOST_DIGITS
    return f"{value + 0.0:.{places}f}" if is_plain else number(value, 4)


def figure(cell: str) -> tuple[str, str] | None:
    """A cell such as -0.12** or (0.05) as its number and its stars. None for words."""
    found = None if isinstance(cell, Marked) else _FIGURE.fullmatch(cell)
    return (found[1], found[2]) if found else None


def exact(value: float) -> str:
    """A number that the user wrote, or one that follows simply from those."""
    return f"{value + 0.0:.10g}"


def statistic(value: float) -> str:
    if abs(value) < _LARGE_STATISTIC:
        return f"{value:.2f}"
    return number(value, 4 if abs(value) < 10.0**_LARGEST_POWER else 3)


def pvalue(value: float, places: int = 4) -> str:
    least = float(f"1e-{places}")
    return UNDEFINED if math.isnan(value) else f"<{least:.{places}f}" if value < least else f"{value:.{places}f}"


def p_equals(value: float) -> str:
    return "p < 0.0001" if value < _SMALLEST_P else f"p = {pvalue(value)}"


def degrees(df: float | tuple[float, ...]) -> str:
    parts = df if isinstance(df, tuple) else (df,)
    return ", ".join(str(int(part)) if part == int(part) else f"{part:.1f}" for part in parts if math.isfinite(part))


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def json_number(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
