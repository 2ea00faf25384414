"""Forecasts as they print, and as JSON."""

from dataclasses import dataclass, replace

import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.inference.estimates import interval_header
from betahat.postestimation.accuracy import Accuracy, accuracy_of, can_check
from betahat.postestimation.forecasts import COLUMNS, Outlook

_MEANING = "The standard error is that of the coming shocks. The interval allows for the coefficients' errors too."


@dataclass(frozen=True, eq=False)
class CheckedOutlook:
    """With the actual values and the forecasts' accuracy, where the data go on after the sample."""

    outlook: Outlook
    level: float
    table: pd.DataFrame
    accuracy: Accuracy | None

    @classmethod
    def of(cls, outlook: Outlook, level: float) -> "CheckedOutlook":
        checked = accuracy_of(outlook, level) if can_check(outlook) else None
        return cls(outlook, level, checked.forecasts if checked else outlook.table(level), checked)

    def rows(self) -> pd.DataFrame:
        """The table's, led by their variable and their period as text."""
        future, paths = self.outlook.future, self.outlook.paths
        named = self.table.reset_index(drop=True)
        named.insert(0, "period", future.axis.dates.names(future.axis.start + future.places) * len(paths))
        named.insert(0, "variable", [path.variable.label for path in paths for _ in range(future.steps)])
        return named

    def document(self) -> list[Element]:
        axis, steps = self.outlook.future.axis, self.outlook.future.steps
        header = ["forecast", "std. error", *interval_header(self.level), "actual"][: len(self.table.columns)]
        named, elements = self.rows(), list[Element]()
        for j, path in enumerate(self.outlook.paths):
            own = named.iloc[j * steps : (j + 1) * steps, 1:].to_numpy().tolist()
            rows = [[period, *map(numbers.number, values)] for period, *values in own]
            title = f"Forecasts of {path.variable.label} from {axis.name(axis.length - 1)}"
            elements += [Heading(title), Grid(["" if axis.is_dated else "row", *header], rows)]
        elements.append(Fields([("Note", note) for note in (_MEANING, *self.outlook.notes)]))
        # The accuracy's other notes are those above.
        return elements + (replace(self.accuracy, notes=self.accuracy.notes[:1]).document() if self.accuracy else [])

    def to_dict(self) -> dict[str, object]:
        figures = [*COLUMNS, "actual"]
        rows = [
            {key: numbers.json_number(value) if key in figures else value for key, value in row.items()}
            for row in self.rows().to_dict("records")
        ]
        checked = self.accuracy and self.accuracy.to_dict()
        return {"level": self.level, "forecasts": rows, "notes": self.outlook.notes, "accuracy": checked}
