"""The contract of an estimator: what `method` names, from its arguments to a fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import SpecError, listing
from betahat.estimation.fitted import FittedModel
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.language.formula import Formula
from betahat.language.functions import TRUTHS
from betahat.language.nodes import Call, Node, Number
from betahat.language.terms import Term


class Reducible(NamedTuple):
    """A model that starts from the plain reduction of its rows, which it can therefore share with others."""

    rows: Rows[Block]
    effects: tuple[Term, ...]
    reads_again: bool  # for its covariance
    estimate: Callable[[Reduction], FittedModel]


class Planned(NamedTuple):
    plan: Plan
    run: Callable[[], FittedModel]
    reducible: Reducible | None = None


def arguments_of(call: Call, names: Sequence[str], example: str) -> dict[str, Node]:
    """Those of a method, by name or in this order."""
    given = dict(zip(names, call.positional, strict=False)) | call.named
    if len(given) < len(call.operands) or not given.keys() <= set(names):
        raise SpecError(f"{call.function} takes {listing(names)}, as in {example}.", call.span)
    return given


def truth_of(given: Mapping[str, Node], name: str) -> bool | None:
    """An argument that is TRUE or FALSE, or None if it is left out."""
    if (node := given.get(name)) is None:
        return None
    if (value := node.value if isinstance(node, Number) else TRUTHS.get(node.text.upper())) not in (0, 1):
        raise SpecError(f"{name} is TRUE or FALSE.", node.span)
    return bool(value)


def switch_of(call: Call, word: str, mistake: str) -> bool:
    """Whether a method's only argument is on, as in sur(iterate) and sur(iterate=TRUE)."""
    if call.keywords == (word,) and not call.positional:
        return bool(truth_of(call.named, word))
    if call.keywords or [own.text.lower() for own in call.operands] not in ([], [word]):
        raise SpecError(mistake, call.span)
    return bool(call.operands)


class Estimator(ABC):
    """It is small and immutable. List a new one in `models.registry`."""

    name: ClassVar[str]
    description: ClassVar[str]
    example: ClassVar[str] = ""  # of its arguments, where other tools write them in ways that do not parse
    takes_labels: ClassVar[bool] = False  # whether the outcome may be text or categories
    takes_selection: ClassVar[bool] = False  # whether it has a selection equation
    takes_prior: ClassVar[bool] = False
    takes_system: ClassVar[bool] = False
    takes_series: ClassVar[bool] = False  # whether the left side may be c(a, b)
    needs_regressors: ClassVar[bool] = True  # or else y ~ 0 is a model
    streams: ClassVar[bool] = True

    @classmethod
    def with_arguments(cls, call: Call) -> Self:
        """For a method written as a call, such as fuller(4)."""
        raise SpecError(f"{call.function} takes no arguments. Leave out the brackets.", call.span)

    @abstractmethod
    def adapt(self, formula: Formula) -> Formula:
        """The formula as this estimator reads it. What it cannot estimate is refused here, before any row is read."""

    @abstractmethod
    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        """Checks that the data suit it, and adds to the plan what they settle. Nothing is estimated until `run`."""
