"""Seeded tables. Each starts as y and x1, x2, ..., and a case lists the features to add."""

import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.random import Generator
from pyarrow import csv, parquet
from scipy.signal import lfilter

from benchmarks.model import regressors

Feature = Callable[[pd.DataFrame, Generator], None]
SPELL = 10  # rows for each worker, or pair of countries


@dataclass(frozen=True)
class Data:
    features: tuple[Feature, ...] = ()
    rows: int = 1_000_000
    width: int = 10

    def build(self, seed: int = 0) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        # The shared part correlates the regressors, as real ones are.
        x = rng.standard_normal((self.width, self.rows)) + 0.5 * rng.standard_normal(self.rows)
        y = 1 + np.linspace(0.5, 1, self.width) @ x + rng.standard_normal(self.rows) * (1 + 0.2 * abs(x[0]))
        table = pd.DataFrame({"y": y, **dict(zip(regressors(self.width), x, strict=True))})
        for feature in self.features:
            feature(table, rng)
        return table


def _add_group(table: pd.DataFrame, rng: Generator, name: str, codes: np.ndarray) -> None:
    """The group moves both y and x1, so a library that mishandles it gets a different answer."""
    effect = rng.standard_normal(codes.max() + 1)[codes]
    table[name] = codes
    table["y"] += effect
    table["x1"] += 0.5 * effect


def instruments(table: pd.DataFrame, rng: Generator) -> None:
    z1, z2, confounder = rng.standard_normal((3, len(table)))
    table["z1"], table["z2"] = z1, z2
    table["x10"] += 0.5 * (z1 + z2) + confounder
    table["y"] += 0.5 * (z1 + z2) + 2 * confounder


def _latent(table: pd.DataFrame, rng: Generator) -> pd.Series:
    return table["y"] / 4 + rng.logistic(size=len(table))


def binary(table: pd.DataFrame, rng: Generator) -> None:
    table["y"] = (_latent(table, rng) > 0).astype(int)


def ordered(table: pd.DataFrame, rng: Generator, categories: int = 5) -> None:
    table["y"] = np.digitize(_latent(table, rng), np.linspace(-2, 2, categories - 1))


def choices(table: pd.DataFrame, rng: Generator, options: int = 4) -> None:
    """The best of some options, each of which has a regressor that favours it."""
    favoured = table[[f"x{1 + j % 10}" for j in range(options)]].to_numpy()
    utility = favoured / 2 + np.outer(table["y"], np.linspace(0, 0.15, options))
    table["y"] = (utility + rng.gumbel(size=utility.shape)).argmax(axis=1)


def counts(table: pd.DataFrame, rng: Generator) -> None:
    """Overdispersed, with an alpha of about a half."""
    table["y"] = rng.poisson(np.exp(table["y"] / 8) * rng.gamma(2, 0.5, len(table)))


def censored(table: pd.DataFrame, rng: Generator) -> None:
    table["y"] = table["y"].clip(lower=0)


def clusters(table: pd.DataFrame, rng: Generator, size: int = 100) -> None:
    _add_group(table, rng, "cluster", rng.integers(max(len(table) // size, 50), size=len(table)))


def text_clusters(table: pd.DataFrame, rng: Generator) -> None:
    clusters(table, rng)
    table["cluster"] = "school " + table["cluster"].astype("str")


def factor(table: pd.DataFrame, rng: Generator, count: int = 50) -> None:
    levels = [f"g{j:02}" for j in range(count if len(table) > 1000 else 10)]
    _add_group(table, rng, "g", rng.integers(len(levels), size=len(table)))
    table["g"] = pd.Categorical.from_codes(table["g"], levels)


def text_factor(table: pd.DataFrame, rng: Generator) -> None:
    factor(table, rng)
    table["g"] = table["g"].astype("str")


def _workers_and_firms(table: pd.DataFrame, rng: Generator, destination: Callable[..., np.ndarray]) -> None:
    """`destination` gives each row's firm, from the worker's home firm and the number of firms."""
    worker, firms = np.arange(len(table)) // SPELL, max(len(table) // 100, 20)
    home = worker % firms
    _add_group(table, rng, "worker", worker)
    _add_group(table, rng, "firm", destination(home, firms))


def connected(table: pd.DataFrame, rng: Generator, more_firms: int = 1) -> None:
    _workers_and_firms(table, rng, lambda home, firms: rng.integers(more_firms * firms, size=len(home)))


def chain(table: pd.DataFrame, rng: Generator) -> None:
    """Workers move only to the next firm in a line: the worst case for alternating projections."""
    _workers_and_firms(table, rng, lambda home, firms: np.minimum(home + (rng.random(len(home)) < 0.2), firms - 1))


def low_mobility(table: pd.DataFrame, rng: Generator) -> None:
    """One worker in ten moves, once, to any firm: about two links for each firm."""

    def destination(home: np.ndarray, firms: int) -> np.ndarray:
        worker, period = np.divmod(np.arange(len(home)), SPELL)
        moved = (rng.random(len(home)) < 0.1)[worker] & (period >= SPELL // 2)
        return np.where(moved, rng.integers(firms, size=len(home))[worker], home)

    _workers_and_firms(table, rng, destination)


def workers(table: pd.DataFrame, rng: Generator, spell: int = SPELL) -> None:
    _add_group(table, rng, "worker", np.arange(len(table)) // spell)


def trade(table: pd.DataFrame, rng: Generator) -> None:
    """Yearly flows between countries: heavy-tailed, not whole numbers, and zero for most small pairs."""
    pair, year = np.divmod(np.arange(len(table)), SPELL)
    countries = math.isqrt(pair[-1]) + 1
    exporter, importer = np.divmod(pair, countries)
    table["y"] /= 8
    _add_group(table, rng, "exporter_year", exporter * SPELL + year)
    _add_group(table, rng, "importer_year", importer * SPELL + year)
    _add_group(table, rng, "pair", pair)
    size = rng.standard_normal(countries)
    shipments = rng.poisson(np.exp(table["y"] + size[exporter] + size[importer]))
    table["y"] = shipments * rng.lognormal(0, 0.5, len(table))


def years(table: pd.DataFrame, rng: Generator, spell: int = SPELL) -> None:
    _add_group(table, rng, "year", np.arange(len(table)) % spell)


def three_outcomes(table: pd.DataFrame, rng: Generator) -> None:
    """y1, y2 and y3 each move with six of the regressors, and with the one before. Their errors are correlated."""
    shared, earlier = rng.standard_normal(len(table)), 0
    for j in range(3):
        own = table[list(regressors(10)[2 * j : 2 * j + 6])].to_numpy() @ np.linspace(0.5, 1, 6)
        table[f"y{j + 1}"] = earlier = 1 + own + 0.3 * earlier + shared + rng.standard_normal(len(table))
    del table["y"]


def further_outcomes(table: pd.DataFrame, rng: Generator) -> None:
    for name, regressor in (("y2", "x2"), ("y3", "x3")):
        table[name] = 0.5 * table["y"] + table[regressor] + rng.standard_normal(len(table))


def persistence(table: pd.DataFrame, rng: Generator) -> None:
    """Each worker's y carries over half of the year before's. It starts near its own long-run mean."""
    y = table["y"].to_numpy().reshape(-1, SPELL).copy()
    y[:, 0] *= 2
    for year in range(1, SPELL):
        y[:, year] += 0.5 * y[:, year - 1]
    table["y"] = y.ravel()


def periods(table: pd.DataFrame, rng: Generator) -> None:
    table["t"] = np.arange(len(table))
    table["y"] += np.convolve(rng.standard_normal(len(table)), [1, 0.7, 0.4], "same")


def arma(table: pd.DataFrame, rng: Generator) -> None:
    table["y"] = 10 + lfilter([1, 0.4], [1, -0.7], rng.standard_normal(len(table)))


def cycle(table: pd.DataFrame, rng: Generator) -> None:
    """Two regressors, and errors that are ARMA(2, 2) with complex roots."""
    errors = lfilter([1, 0.5, 0.3], [1, -1.1, 0.5], rng.standard_normal(len(table)))
    table["y"] = 1 + table["x1"] - table["x2"] / 2 + errors


def gaps(table: pd.DataFrame, rng: Generator) -> None:
    table.loc[rng.random(len(table)) < 0.02, "y"] = np.nan


def airline(table: pd.DataFrame, rng: Generator) -> None:
    """Box and Jenkins's model of their passengers, about a strong season."""
    ma, ar = (np.convolve([1, first], [1, *[0] * 11, twelfth]) for first, twelfth in ((-0.4, -0.55), (-1, -1)))
    table["y"] = np.resize(5 * rng.standard_normal(12), len(table)) + lfilter(ma, ar, rng.standard_normal(len(table)))


def months(table: pd.DataFrame, rng: Generator) -> None:
    table["month"] = pd.period_range("1949-01", periods=len(table), freq="M")


def wandering(table: pd.DataFrame, rng: Generator) -> None:
    table["y"] = lfilter([1], [1, -1.5, 0.7, -0.2], rng.standard_normal(len(table)))


def feedback(table: pd.DataFrame, rng: Generator) -> None:
    """y1 to y4 each follow their own last two values, and the last of the one before."""
    earlier = np.zeros(len(table))
    for j in range(1, 5):
        shocks = table[f"x{j}"].to_numpy() + 0.3 * np.append(0, earlier[:-1])
        table[f"y{j}"] = earlier = lfilter([1], [1, -0.6, 0.2], shocks)


def weights(table: pd.DataFrame, rng: Generator) -> None:
    table["w"] = rng.uniform(0.5, 2, len(table))


def missing(table: pd.DataFrame, rng: Generator) -> None:
    """A tenth of the rows each lose one value."""
    lost = rng.integers(10 * table.shape[1], size=len(table))
    for j, name in enumerate(table):
        table.loc[lost == j, name] = np.nan


def integers(table: pd.DataFrame, rng: Generator) -> None:
    for name in table.columns[1:]:
        table[name] = (10 * table[name]).round().astype("int64")


def float32(table: pd.DataFrame, rng: Generator) -> None:
    for name in table:
        table[name] = table[name].astype("float32")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    # Printed as float32, a value would be read back as a slightly different double.
    widened = table.astype(dict.fromkeys(table.select_dtypes("float32"), "float64"))
    widened = widened.astype({name: "str" for name in table if isinstance(table[name].dtype, pd.PeriodDtype)})
    csv.write_csv(pa.Table.from_pandas(widened, preserve_index=False), path)


def write_parquet(data: Data, folder: Path) -> None:
    """In pieces, so that the table is never in memory."""
    needed, free = 1.2 * 8 * data.rows * (data.width + 1), shutil.disk_usage(folder).free
    if needed > free:
        raise OSError(f"needs {needed / 1e9:.1f} GB of disk, and {free / 1e9:.1f} GB is free")
    piece = 1_000_000
    for seed, start in enumerate(range(0, data.rows, piece)):
        table = Data(data.features, min(piece, data.rows - start), data.width).build(seed)
        parquet.write_table(pa.Table.from_pandas(table), folder / f"{seed:04}.parquet", use_dictionary=False)
