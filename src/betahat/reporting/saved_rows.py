"""The rows of the data, with what a model makes of each in further columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from betahat.data.labels import level_text
from betahat.data.opening import open_table
from betahat.data.table import Source
from betahat.errors import DataError, fold_name
from betahat.estimation.capabilities import HasFitted, require
from betahat.estimation.fitted import FittedModel
from betahat.postestimation.equations import side_by_side
from betahat.reporting.columns import read_columns


def check_rows_name(path: str) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise DataError(f"Fitted values and residuals are saved as CSV. End the name in .csv, not {path}.")


def as_given(source: Source, names: Sequence[str]) -> pd.DataFrame:
    read = read_columns(source, names)
    return pd.DataFrame({name: _as_given(read[name]) for name in names}, read.index)


def _as_given(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Whole numbers are read as floats where one is missing, but an id must not come back as 17.0."""
    if column.dtype.kind != "f":
        return column
    values = column.dropna()
    return column.astype("Int64") if ((values.abs() < 2**53) & (values == values.round())).all() else column


def with_residuals(source: Source, fits: Mapping[str, Sequence[FittedModel]]) -> pd.DataFrame:
    """Every row and column of the data, then fitted and residual, which are empty outside the sample.

    `fits` are by what ends their columns' names. Those that share it are of different rows.
    """
    frame, index = as_given(source, list(dict.fromkeys(source.names))), open_table(source).index
    for ending, own in fits.items():
        added = pd.concat(map(_of_rows, own))
        if added.index.names != index.names:
            raise DataError(
                f"This fit has a residual for each {added.index.name}, and not for each row of the data, so none can "
                "be saved beside those. Leave out save."
            )
        added = added.reindex(index)
        for name in added:
            taken = set(map(fold_name, frame.columns))
            names = (f"{name}{ending}{f'_{n}' if n > 1 else ''}" for n in count(1))
            frame[next(free for free in names if fold_name(free) not in taken)] = added[name].to_numpy()
    return frame


def _of_rows(fit: FittedModel) -> pd.DataFrame:
    found = {"fitted": side_by_side(fit, lambda own: require(own, HasFitted, "fitted values").fitted())}
    with suppress(DataError):  # categories have probabilities, but no one residual
        found["residual"] = side_by_side(fit, lambda own: require(own, HasFitted, "residuals").residuals())
    columns: dict[str, pd.Series[float]] = {}
    for name, own in found.items():
        columns |= {name: own} if isinstance(own, pd.Series) else {f"{name}_{level_text(key)}": own[key] for key in own}
    return pd.DataFrame(columns)
