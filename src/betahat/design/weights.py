"""What a weight means. It is decided here, and everything else asks a plain question.

Every kind multiplies a row's part in the criterion, so the estimates and all weighted means are the same under each.
They differ in how many observations there are, and in how much one of them varies:

                 the row stands for   an observation's weight   its error variance
    analytic     1 observation        w                         σ²/w
    frequency    w of them, alike     1                         σ²
    sampling     1 observation        w, scaled to average 1    σ²

Ask a `Sample`, or any block of its rows:

    weights      for sums, means and cross-products, whatever the kind
    nobs         for how many observations there are. `len(sample)` and `block.count` are only the sizes of arrays
    counts       for how many each row stands for; None if one. A row's score is the total of its observations', so
                 sums by cluster need nothing, but a sum of squares over observations divides each by the count
    precisions   for the w of σ²/w; None if all rows vary alike

What needs more than that calls `refuse_counts` or `refuse_sampling` on the `weighting`, with its reason.
"""

import math
import re
from dataclasses import dataclass
from typing import Literal

from betahat.errors import DataError, SpecError
from betahat.language.nodes import Call, Name, Node, walk
from betahat.language.vocabulary import Variable, Vocabulary

Kind = Literal["analytic", "frequency", "sampling"]
_KINDS: dict[str, Kind] = {"analytic": "analytic", "frequency": "frequency", "sampling": "sampling"}
MOST_COUNTED = 1e15  # in one row; doubles soon stop holding every whole number

# Names that data sets give to counts, and to the weights of a survey.
_LIKE_COUNTS = re.compile(r"counts?|freq(uency)?|fw(eight|gt|t)?", re.IGNORECASE)
_LIKE_SAMPLING = re.compile(r"pw(eight)?|ipw|(survey|svy|sampl\w*?)_?w\w*|\w+w(g?t|ght)\d*|wt[a-z]\w+", re.IGNORECASE)


@dataclass(frozen=True)
class Weighting:
    """How a model reads its weights. Having none is the same as analytic weights of 1."""

    kind: Kind = "analytic"
    divisor: float = 1.0  # of the weights as they are written, once the sample has shown their mean

    @property
    def counts_rows(self) -> bool:
        return self.kind == "frequency"

    @property
    def is_sampling(self) -> bool:
        """If so, there is no true likelihood, and no classical covariance."""
        return self.kind == "sampling"

    @property
    def gives_precisions(self) -> bool:
        return self.kind == "analytic"

    @property
    def or_classical(self) -> str:
        """The end of a piece of advice, where that covariance is an option."""
        return "" if self.is_sampling else ', or use fit.with_vcov("classical")'

    def criterion(self, value: float) -> float:
        """An information criterion, or NaN. Its penalty is the optimism of a true likelihood, and of no other."""
        return math.nan if self.is_sampling else value

    def refuse_counts(self, purpose: str, cure: str = "") -> None:
        """For a `purpose` that needs each row to have a period of its own."""
        if self.counts_rows:
            raise DataError(
                f"Frequency weights repeat rows, which leaves no single order in time for {purpose}. {cure}".rstrip()
            )

    def refuse_sampling(self, purpose: str, cure: str = "") -> None:
        """For a `purpose` that rests on a true likelihood, or on the classical covariance."""
        if self.is_sampling:
            raise DataError(
                f"Sampling weights rule out {purpose}, which takes all rows as equally likely to be drawn. "
                f"{cure}".rstrip()
            )


ANALYTIC = Weighting()


def read_weights(node: Node, vocabulary: Vocabulary) -> tuple[Variable, Weighting]:
    """From the option as it is written: frequency(n), sampling(w), or a bare expression."""

    def kind_of(part: Node) -> Kind | None:
        if not isinstance(part, Call) or part.function in vocabulary.custom:
            return None
        return _KINDS.get(part.function.lower())

    if kind := kind_of(node):
        if len(node.children) != 1:
            raise SpecError(f"{kind} takes one column or expression, as in {kind}(w).", node.span)
        (node,) = node.children
    for part in walk(node):
        if inner := kind_of(part):
            raise SpecError(f"Weights are of one kind, which stands outside any arithmetic: {inner}(2*w).", part.span)
    return vocabulary.expression(node), Weighting(kind or "analytic")


def doubts_on_kind(written: Node) -> list[str]:
    """A note, where a bare column's name suggests another kind. Its values cannot tell: a population is whole too."""
    if not isinstance(written, Name) or not (
        _LIKE_COUNTS.fullmatch(written.name) or _LIKE_SAMPLING.fullmatch(written.name)
    ):
        return []
    return [
        f"The weights are taken as analytic. If {written} counts identical rows, write frequency({written}); if it "
        f"is a survey's weight, sampling({written})."
    ]
