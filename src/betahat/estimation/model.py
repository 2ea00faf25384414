"""A spec and its options, resolved against the names of the columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from betahat.covariance.contract import Covariance
from betahat.data.table import DataTable
from betahat.design.sample import Needs
from betahat.design.schema import calls_in
from betahat.design.weights import ANALYTIC, Weighting, doubts_on_kind, read_weights
from betahat.errors import Span
from betahat.language.formula import Formula
from betahat.language.parser import Equation, parse_expression
from betahat.language.vocabulary import OF_CALENDAR, Variable, Vocabulary


@dataclass(frozen=True, eq=False)
class Model:
    formula: Formula
    vocabulary: Vocabulary
    covariance: Covariance
    estimator: str  # its name, and in words:
    description: str
    given: frozenset[str]  # the options that the caller set
    time: Variable | None
    unit: Variable | None
    needs: Needs
    prior: tuple[Equation, ...] = ()  # as it is written
    doubts: tuple[str, ...] = ()  # on whether the options mean what the caller does

    @property
    def notes(self) -> list[str]:
        return [*self._row_order_notes, *self.doubts]

    @property
    def _row_order_notes(self) -> list[str]:
        lagged = any(call.function == "lag" for call in calls_in(self.needs))
        if self.time is not None:
            return []
        if not (lagged or self.covariance.uses_time):
            counters = [call.text for call in calls_in(self.needs) if call.function in OF_CALENDAR]
            return [f"{counters[0]} follows row order. To follow the calendar, give time=."] if counters else []
        if lagged and self.unit is None and self.formula.effects:
            return [
                f"Lags follow row order, even from one {self.formula.effects[0]} to the next. In a panel, give unit= "
                "and time=; in one series, time= alone."
            ]
        within = f" within {self.unit.label}" if self.unit else ""
        return [f"{'Lags' if lagged else 'HAC errors'} follow row order{within}. To follow the calendar, give time=."]


class WrittenSeries(NamedTuple):
    """Series that are looked at with no model."""

    expressions: Sequence[str]
    table: DataTable
    time: str | None
    where: str | None
    functions: Mapping[str, Callable[..., object]]
    vocabulary: Vocabulary


def as_expression(text: str | Span, vocabulary: Vocabulary) -> str | Span:
    """An option that is exactly a column's name means that column, whatever characters it has."""
    if isinstance(text, str) and text in vocabulary.names:
        return "`" + text.replace("`", "``") + "`"
    return text


def option_variable(text: str | Span, vocabulary: Vocabulary) -> Variable:
    return vocabulary.expression(parse_expression(as_expression(text, vocabulary)))


class WrittenWeights(NamedTuple):
    variable: Variable | None = None
    weighting: Weighting = ANALYTIC
    doubts: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str | Span | None, vocabulary: Vocabulary) -> "WrittenWeights":
        """From the option `weights`."""
        if text is None:
            return cls()
        node = parse_expression(as_expression(text, vocabulary))
        return cls(*read_weights(node, vocabulary), tuple(doubts_on_kind(node)))

    @property
    def usual_vcov(self) -> str:
        return "HC1" if self.weighting.is_sampling else "classical"


def check_weights(model: Model) -> None:
    """Refuses a covariance or a term that their kind leaves without meaning."""
    weighting = model.needs.weighting
    if not model.covariance.is_robust:
        weighting.refuse_sampling("the classical covariance", "Leave out vcov for HC1, or cluster by what was sampled.")
    for call in calls_in(model.needs) if weighting.counts_rows else ():
        if call.function == "lag" or (call.function in OF_CALENDAR and model.time is None):
            weighting.refuse_counts(call.text, "Make that a column of the data, or give analytic weights.")
