"""Times of day and durations that have arrived as text."""

import re

# 13:05, 1:05:30 PM and 26:10:00; Python's 1 day, 2:10:00; and Excel's count of the days past a day, 1900-01-01 02:10.
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?|1900-01-(?P<serial>\d\d) )?(?P<minus>-)?"
    r"(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>\.\d+)? ?(?P<half>[ap]m)?"
)
# ISO 8601, in which OpenDocument stores them.
_ISO = re.compile(
    r"(?P<minus>-)?p(?:(?P<days>\d+)d)?t(?=\d)"
    r"(?:(?P<hours>\d+)h)?(?:(?P<minutes>\d+)m)?(?:(?P<seconds>\d+)(?P<fraction>\.\d+)?s)?"
)


def in_hours(level: object) -> float | None:
    """Since midnight, for a time of day; None for anything else."""
    text = str(level).strip().lower()
    if not (match := _CLOCK.fullmatch(text) or _ISO.fullmatch(text)):
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    days, serial, hours, minutes, seconds, fraction = (
        float(parts.get(name, 0)) for name in ("days", "serial", "hours", "minutes", "seconds", "fraction")
    )
    if "half" in parts:
        hours = hours % 12 + (12 if parts["half"] == "pm" else 0)
    if "fraction" in parts and "seconds" not in parts:  # a stopwatch's 1:05.3
        hours, minutes, seconds = 0, hours, minutes
    total = 24 * (days + serial) + hours + minutes / 60 + (seconds + fraction) / 3600
    return -total if "minus" in parts else total
