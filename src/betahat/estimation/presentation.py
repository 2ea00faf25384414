"""What a family adds of its own to the summary, JSON, tables and the report. All of it is plain text and data."""

import inspect
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from betahat.design.weights import Weighting
from betahat.display import numbers
from betahat.display.document import Element, Grid
from betahat.inference.distributions import USUAL_LEVEL
from betahat.inference.findings import Finding
from betahat.inference.safeguard import Safeguard
from betahat.language.vocabulary import Variable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Lines = list[tuple[str, str]]  # each a label and a text
Cells = dict[str, str]  # one model's cells in a table, by the label of their row
Drawings = Mapping[str, Callable[["Axes"], object]]  # by their descriptions. One may take a `level` too

MOST_PLOTS = 4  # of one kind, for one model
_FEWEST_P_PLACES = 2  # with fewer, a p-value cannot be set against 0.05


class CellFormat(NamedTuple):
    digits: int
    labels: Mapping[str, str]
    is_fixed: bool = False  # every figure has exactly `digits` places

    def name(self, term: object) -> str:
        return self.labels.get(str(term), str(term))

    def within(self, text: str, variables: Iterable[Variable]) -> str:
        """With the labels of these variables in place of their names, as in cluster(State)."""
        if not (names := sorted({own.label for own in variables} & {*self.labels}, key=len, reverse=True)):
            return text
        return re.sub(
            rf"(?<![\w.])({'|'.join(map(re.escape, names))})(?![\w.(])", lambda own: self.labels[own[0]], text
        )

    def number(self, value: float, places: int | None = None) -> str:
        """`places` are those that suit this kind of figure, where the table leaves the choice."""
        if self.is_fixed:
            return numbers.fixed(value, self.digits)
        return numbers.decimals(value, self.digits if places is None else places)

    def statistic(self, value: float) -> str:
        return numbers.fixed(value, self.digits) if self.is_fixed else numbers.statistic(value)

    def pvalue(self, value: float) -> str:
        return numbers.pvalue(value, max(self.digits, _FEWEST_P_PLACES)) if self.is_fixed else numbers.pvalue(value)


class TableStatistic(NamedTuple):
    """What a name in a table's `statistics` stands for."""

    cells: Callable[[CellFormat], Cells]
    is_usual: bool = False
    safeguard: Callable[[], Safeguard | None] = lambda: None  # which gave the p-value in its cell, or withheld it
    estimate: tuple[str, ...] = ()  # the names of what it is about; a row of `estimates` for that says it all


def measure_row(
    label: str, value: Callable[[], float], places: int | None = None, *, usual: bool = False
) -> TableStatistic:
    def cells(style: CellFormat) -> Cells:
        found = value()
        return {} if math.isnan(found) else {label: style.number(found, places)}

    return TableStatistic(cells, usual)


def pvalue_row(finding: Callable[[], Finding | None], *, usual: bool = False) -> TableStatistic:
    def cells(style: CellFormat) -> Cells:
        found = finding()
        if found is None or (math.isnan(found.pvalue) and not found.safeguard):
            return {}
        return {f"{found.name} p": "withheld" if math.isnan(found.pvalue) else style.pvalue(found.pvalue)}

    return TableStatistic(cells, usual, lambda: found.safeguard if (found := finding()) else None)


def likelihood_rows(measures: Mapping[str, Callable[[], float]]) -> dict[str, TableStatistic]:
    labels = {"loglik": "Log-likelihood", "aic": "AIC", "bic": "BIC"}
    return {name: measure_row(label, measures[name], 2) for name, label in labels.items()}


def likelihood_text(measures: Mapping[str, Callable[[], float]], weighting: Weighting, separator: str = ";") -> str:
    loglik, aic, bic = (numbers.decimals(measures[name](), 2) for name in ("loglik", "aic", "bic"))
    if weighting.is_sampling:
        return f"{loglik}, a pseudo-likelihood under sampling weights, so there is no AIC or BIC"
    return f"{loglik} (AIC {aic}{separator} BIC {bic})"


def json_rows(table: pd.DataFrame) -> dict[str, dict[str, float | None]]:
    rows = zip(table.index, table.to_numpy().tolist(), strict=True)
    return {str(name): dict(zip(table.columns, map(numbers.json_number, row), strict=True)) for name, row in rows}


class EquationForm(NamedTuple):
    """What stands about the linear index on a blackboard: left = opening + index + error + closing."""

    left: str | None = None  # None for the outcome itself
    opening: str = ""
    closing: str = ""
    has_error: bool = False


class Captions(NamedTuple):
    """What a fit's figures are called."""

    error: str = "std. error"  # as a column's heading
    tests: str = "Tests"
    # What the estimates are, by what stands beneath them, with {} for a level. None if they are the usual ones.
    keys: Mapping[str | None, str] | None = None


class Gallery(NamedTuple):
    """Plots that a report shows together. With no drawings, the caption says why."""

    title: str
    caption: str
    drawings: Drawings


def at_level(draw: Callable[..., object], level: float) -> Callable[..., object]:
    """A plot that has intervals takes a `level`."""
    return partial(draw, level=level) if "level" in inspect.signature(draw).parameters else draw


def gallery_of(
    title: str, caption: str, noun: str, names: Sequence[str], kinds: Mapping[str, Callable[..., object]]
) -> list[Gallery]:
    """Each kind of plot, by its description, of the first few of `names`. A kind takes a name and `ax`."""

    def drawing(draw: Callable[..., object], name: str) -> Callable[..., object]:
        return lambda ax, level=USUAL_LEVEL: at_level(draw, level)(name, ax=ax)

    if len(names) > MOST_PLOTS:
        caption += f" These are the first {MOST_PLOTS} of {len(names):,} {noun}."
    drawings = {f"{kind} {name}": drawing(draw, name) for kind, draw in kinds.items() for name in names[:MOST_PLOTS]}
    return [Gallery(title, caption, drawings)] if names else []


class Presentation(ABC):
    equation_form = EquationForm()
    captions = Captions()
    ratio = ""  # what exp(b) is for a slope, such as "odds ratio", where that has a meaning
    shows_effects = False  # whether average marginal effects stand beside the coefficients

    @abstractmethod
    def statistics(self) -> Lines:
        """Below the coefficients: the rows, and the measures of fit."""

    @abstractmethod
    def to_dict(self, level: float) -> dict[str, object]:
        """The measures and sections, as JSON has them. `level` is that of any interval."""

    @abstractmethod
    def table_statistics(self) -> Mapping[str, TableStatistic]: ...

    def form_of(self, equation: str | None) -> EquationForm:
        """Where the parameters belong to several equations."""
        return self.equation_form

    def estimates(self, level: float) -> Grid | None:
        """In place of the usual table of coefficients, errors and tests."""
        return None

    def settings(self) -> Lines:
        """Below the estimator's name."""
        return []

    def sections(self, level: float) -> list[Element]:
        """After the statistics. `level` is that of any interval."""
        return []

    def caveats(self) -> list[str]:
        """Why a measure is missing, or odd."""
        return []

    def table_facts(self) -> list[str]:
        """Clauses for the notes of a table."""
        return []

    def plots(self) -> Mapping[str, Callable[..., object]]:
        """The kinds that `Fit.plot` has for this family alone. The first is the default."""
        return {}

    def galleries(self) -> list[Gallery]:
        return []
