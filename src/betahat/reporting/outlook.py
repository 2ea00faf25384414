"""Forecasts as they print, and as JSON."""

import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.postestimation.forecasts import COLUMNS, Outlook


def with_names(found: Outlook, table: pd.DataFrame) -> pd.DataFrame:
    """The table's rows, led by their variable and their period as text."""
    axis, steps = found.future.axis, found.future.steps
    named = table.reset_index(drop=True)
    named.insert(0, "period", axis.dates.names(axis.start + found.future.places) * len(found.paths))
    named.insert(0, "variable", [path.variable.label for path in found.paths for _ in range(steps)])
    return named


def document(found: Outlook, table: pd.DataFrame, level: float) -> list[Element]:
    share, axis, steps = numbers.percent(level), found.future.axis, found.future.steps
    header = ["forecast", "std. error", f"{share} low", f"{share} high", "actual"][: len(table.columns)]
    named, elements = with_names(found, table), list[Element]()
    for j, path in enumerate(found.paths):
        own = named.iloc[j * steps : (j + 1) * steps, 1:].to_numpy().tolist()
        rows = [[period, *map(numbers.number, values)] for period, *values in own]
        title = f"Forecasts of {path.variable.label} from {axis.name(axis.length - 1)}"
        elements += [Heading(title), Grid(["" if axis.is_dated else "row", *header], rows)]
    meaning = "The standard error is that of the coming shocks. The interval allows for the coefficients' errors too."
    return [*elements, Fields([("Note", note) for note in (meaning, *found.notes)])]


def as_dict(found: Outlook, table: pd.DataFrame, level: float) -> dict[str, object]:
    figures = [*COLUMNS, "actual"]
    rows = [
        {key: numbers.json_number(value) if key in figures else value for key, value in row.items()}
        for row in with_names(found, table).to_dict("records")
    ]
    return {"level": level, "forecasts": rows, "notes": found.notes}
