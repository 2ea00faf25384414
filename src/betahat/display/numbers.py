"""Numbers as people read them. An undefined one is a dash, never "nan"."""

import math

UNDEFINED = "-"


def number(value: float, digits: int = 5) -> str:
    """To this many significant digits, keeping trailing zeros so that the precision shows."""
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value) or value == 0:
        return f"{value + 0.0:g}"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if -4 <= magnitude < 9:
        return f"{value:.{max(0, digits - 1 - magnitude)}f}"
    return f"{value:.{digits - 2}e}"


def exact(value: float) -> str:
    """A number that the user wrote, or one that follows simply from those."""
    return f"{value + 0.0:.10g}"


def statistic(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 1e6 else number(value, 4) if abs(value) < 1e9 else number(value, 3)


def pvalue(value: float) -> str:
    return UNDEFINED if math.isnan(value) else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def p_equals(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {pvalue(value)}"


def degrees(df: float | tuple[float, ...]) -> str:
    parts = df if isinstance(df, tuple) else (df,)
    return ", ".join(str(int(part)) if part == int(part) else f"{part:.1f}" for part in parts if math.isfinite(part))


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def json_number(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
