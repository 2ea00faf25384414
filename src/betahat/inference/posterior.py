"""What a posterior says of a function of the coefficients, and of a hypothesis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn, Protocol

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.shown import Shown
from betahat.errors import HypothesisError
from betahat.inference.distributions import USUAL_LEVEL, check_level
from betahat.inference.estimates import Figures, interval_header
from betahat.numerics.arrays import Floats

# Kass and Raftery's (1995) words for a Bayes factor, each from the factor at which it starts.
_STRENGTHS = ((150, "Very strong"), (20, "Strong"), (3, "Positive"))
_LARGEST_LOG = 700  # of a factor that a float can hold
_SURE = 1e-4  # a probability nearer to 0 or 1 is shown as a bound


class PosteriorFigures(NamedTuple):
    """A row of `tidy`. `estimate` is the mean, or failing one the median. `probability` is that of being above 0."""

    estimate: float
    std_error: float
    lower: float
    upper: float
    probability: float

    def cells(self) -> list[str]:
        centre, *ends = numbers.with_interval(self.estimate, self.lower, self.upper)
        return [centre, numbers.number(self.std_error), *ends, probability_text(self.probability)]


def posterior_header(centre: str, level: float) -> list[str]:
    return [centre, "std. dev.", *interval_header(level), "P(> 0)"]


def probability_text(value: float) -> str:
    return f">{1 - _SURE}" if value > 1 - _SURE else numbers.pvalue(value)


def factor_text(log_factor: float) -> str:
    """Also where the factor itself would overflow."""
    if abs(log_factor) < _LARGEST_LOG or not math.isfinite(log_factor):
        return numbers.number(math.exp(log_factor), 4)
    power, rest = divmod(log_factor / math.log(10), 1)
    return f"{10**rest:.2f}e{power:+.0f}"


def factor_of_log(log_factor: float) -> float:
    return math.inf if log_factor > _LARGEST_LOG else math.exp(log_factor)


class _Frequentist:
    """An attribute of other tests and estimates that a posterior has no use for."""

    def __init__(self, instead: str) -> None:
        self.instead = instead

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, found: object, owner: type) -> NoReturn:
        if found is None:
            raise AttributeError(self.name)
        raise HypothesisError(f"{self.name} has no meaning for a posterior. {self.instead}")


class Marginal(Protocol):
    """The distribution of one function."""

    def quantiles(self, shares: Sequence[float]) -> Floats: ...

    def density(self, x: Floats) -> Floats: ...


@dataclass(frozen=True, repr=False)
class PosteriorEstimate(Shown):
    """The posterior of a function of the coefficients. A moment that does not exist is NaN."""

    name: str
    mean: float
    std_error: float  # the posterior standard deviation
    median: float
    probability: float  # that it is above 0
    draws: int  # 0 if it is exact
    simulation_error: float  # of `estimate`
    notes: tuple[str, ...]
    marginal: Marginal = field(compare=False)
    level: float = USUAL_LEVEL  # of the interval that it prints

    safeguard = None
    t, pvalue = (_Frequentist("Read conf_int(), or the probability that it is above 0.") for _ in range(2))

    @property
    def estimate(self) -> float:
        """The mean; or where there is none, the median."""
        return self.median if math.isnan(self.mean) else self.mean

    def conf_int(self, level: float | None = None) -> tuple[float, float]:
        """The central credible interval."""
        tail = (1 - float(check_level(self.level if level is None else level))) / 2
        lower, upper = self.marginal.quantiles([tail, 1 - tail]).ravel().tolist()
        return lower, upper

    def figures(self, level: float | None = None) -> PosteriorFigures:
        return PosteriorFigures(self.estimate, self.std_error, *self.conf_int(level), self.probability)

    def deciding(self, level: float) -> Figures:
        return Figures(self.estimate, self.std_error, math.nan, math.nan, *self.conf_int(level))

    def document(self) -> list[Element]:
        centre = "median" if math.isnan(self.mean) else "mean"
        header, cells = posterior_header(centre, self.level), self.figures().cells()
        if math.isnan(self.std_error):
            del header[1], cells[1]
        source = "Exact."
        if self.draws:
            error = numbers.number(self.simulation_error, 2)
            source = f"From {self.draws:,} independent draws. The {centre}'s simulation error is {error}."
        lines = [("Posterior", f"{source} The interval is the central credible one.")]
        return [Grid(["", *header], [[self.name, *cells]]), Fields(lines + [("Note", note) for note in self.notes])]

    def to_dict(self) -> dict[str, object]:
        figures = {**self.figures()._asdict(), "median": self.median, "simulation_error": self.simulation_error}
        found = {key: numbers.json_number(value) for key, value in figures.items()}
        return {"name": self.name, **found, "notes": list(self.notes)}


class Chance(NamedTuple):
    """A probability, in logs so that a tiny one keeps its digits."""

    log: float
    relative_error: float = 0.0  # from simulation
    draws: int = 0  # 0 if it is exact

    @property
    def value(self) -> float:
        return math.exp(min(self.log, 0.0))

    @property
    def _is_unanimous(self) -> bool:
        return bool(self.draws) and not self.relative_error and self.log in (0, -math.inf)

    @property
    def error(self) -> float:
        """Where all the draws agree, it is what one more could change."""
        return 1 / self.draws if self._is_unanimous else self.value * self.relative_error

    @property
    def text(self) -> str:
        if not self.draws:
            return probability_text(self.value)
        if self._is_unanimous:
            return f"{probability_text(self.value)} ({'all' if self.value else 'none'} of {self.draws:,} draws)"
        source = f"simulation error {numbers.number(self.error, 2)}, from {self.draws:,} draws"
        return f"{probability_text(self.value)} ({source})"


class Odds(NamedTuple):
    """A Bayes factor in favour of some equalities."""

    equalities: str
    against: str  # an inequality, or nothing for the model as it is
    log: float
    relative_error: float = 0.0
    obstacle: str = ""  # why there is none, with the cure

    @property
    def verdict(self) -> str:
        strength = next((word for least, word in _STRENGTHS if abs(self.log) >= math.log(least)), None)
        if strength is None:
            return "The data say little either way."
        return f"{strength} evidence {'for' if self.log > 0 else 'against'} {self.equalities}."

    def lines(self) -> list[tuple[str, str]]:
        if self.obstacle:
            return [("Bayes factor", f"None. {self.obstacle}")]
        text = f"{factor_text(self.log)} for {self.equalities}" + (f" against {self.against}" if self.against else "")
        error = f", with a simulation error of {100 * self.relative_error:.2g}%" if self.relative_error else ""
        probability = probability_text(1 / (1 + factor_of_log(-self.log)))
        return [
            ("Bayes factor", f"{text} (Savage-Dickey){error}"),
            ("At even odds", f"its posterior probability is {probability}"),
            ("Result", self.verdict),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class PosteriorTest(Shown):
    """Inequalities have a posterior `probability`, and equalities a `bayes_factor` in their favour."""

    hypothesis: str
    inequalities: str
    chance: Chance | None  # of those
    odds: Odds | None
    notes: tuple[str, ...] = ()

    pvalue, rejects, F, chi2, t, df = (
        _Frequentist("An inequality has a probability, and an equality a bayes_factor.") for _ in range(6)
    )

    def _chance(self) -> Chance:
        if self.chance is None:
            raise HypothesisError(
                f"A continuous prior gives {self.hypothesis} no probability. Read its bayes_factor, or test an "
                "inequality."
            )
        return self.chance

    @property
    def probability(self) -> float:
        """Of the inequalities as they were written."""
        return self._chance().value

    @property
    def simulation_error(self) -> float:
        """Of the probability, or else of the log of the Bayes factor. It is 0 where that is exact."""
        return self.odds.relative_error if self.chance is None and self.odds else self._chance().error

    @property
    def log_bayes_factor(self) -> float:
        if self.odds is None:
            raise HypothesisError(f"A Bayes factor is for equalities. Read the probability of {self.hypothesis}.")
        if self.odds.obstacle:
            raise HypothesisError(f"There is no Bayes factor for {self.odds.equalities}. {self.odds.obstacle}")
        return self.odds.log

    @property
    def bayes_factor(self) -> float:
        return factor_of_log(self.log_bayes_factor)

    @property
    def conclusion(self) -> str:
        if self.odds and not self.odds.obstacle:
            return self.odds.verdict
        if self.chance:
            return f"The posterior probability of {self.inequalities} is {self.chance.text}."
        return f"There is no Bayes factor. {self.odds.obstacle if self.odds else ''}"

    def document(self) -> list[Element]:
        lines = self.odds.lines() if self.odds else []
        if self.chance:
            subject = "" if self.inequalities == self.hypothesis else f" for {self.inequalities}"
            lines.append(("Posterior probability", self.chance.text + subject))
        return [Heading(f"Hypothesis: {self.hypothesis}"), Fields(lines + [("Note", note) for note in self.notes])]

    def to_dict(self) -> dict[str, object]:
        log_factor = self.odds.log if self.odds else math.nan
        return {
            "hypothesis": self.hypothesis,
            "inequalities": self.inequalities or None,
            "probability": self.chance and self.chance.value,
            "bayes_factor": numbers.json_number(factor_of_log(log_factor)),
            "log_bayes_factor": numbers.json_number(log_factor),
            "simulation_error": self.simulation_error,
            "conclusion": self.conclusion,
            "notes": list(self.notes),
        }
