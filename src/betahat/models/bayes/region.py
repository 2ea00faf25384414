"""Inequalities among the parameters, compiled from the claims of a hypothesis."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from betahat import limits
from betahat.display.numbers import exact
from betahat.errors import HypothesisError, Span, listing
from betahat.inference.compiler import check_label, is_echoed, linear_text, sides_of, too_far
from betahat.inference.elimination import scale_rows
from betahat.inference.forms import Scope
from betahat.inference.linear import Draws, Form
from betahat.language.parser import Claim
from betahat.numerics.arrays import Floats, Mask

_FARTHEST = 1e150  # of a bound on a function whose largest weight is about 1


class Inequality(NamedTuple):
    """larger > smaller, for each of their values."""

    text: str
    larger: Form
    smaller: Form
    span: Span
    row: Floats | None = None  # if it is one linear inequality in the coefficients, row·(b, 1) > 0

    @property
    def cost(self) -> int:
        return sum(side.curve.cost for side in (self.larger, self.smaller) if side.curve)

    def margins(self, draws: Draws) -> Floats:
        return self.larger.at(draws) - self.smaller.at(draws)


Region = tuple[Inequality, ...]


def region_text(region: Region) -> str:
    return listing(list(dict.fromkeys(own.text for own in region)), 12)


def region_of(claims: Sequence[Claim], scope: Scope) -> Region:
    """The last of the scope's parameters is σ. The posterior is continuous, so < and <= come to the same."""
    region: list[Inequality] = []
    for claim in claims:
        check_label(claim, scope)
        for left, relation, right in sides_of(claim, scope):
            region += _inequalities(left, relation, right, scope, claim.span)
            check_size(region, claim.span)
    return tuple(region)


def check_size(region: Sequence[Inequality], span: Span) -> None:
    if len(region) > limits.INEQUALITIES:
        raise HypothesisError(f"This passes the limit of {limits.INEQUALITIES} inequalities. Take fewer.", span)


def _inequalities(left: Form, relation: str, right: Form, scope: Scope, span: Span) -> Iterator[Inequality]:
    sign, labels = 1 if relation.startswith(">") else -1, scope.names.labels
    if not ((first := left.linear) and (second := right.linear)):
        larger, smaller = (left, right)[::sign]
        yield Inequality(f"{left.text} {relation} {right.text}", larger, smaller, span)
        return
    zero = Form("0", np.zeros(1), np.zeros((1, len(labels))), np.zeros(1))
    for row in first.plus(second, -1).rows:
        if not row[:-1].any():
            raise HypothesisError(f"{span.text} says nothing of the parameters. Restate it.", span)
        text, signed = f"{linear_text(row[:-1], labels)} {relation} {exact(-row[-1])}", sign * row
        text = f"{left.text} {relation} {right.text}" if is_echoed(left, right) else text
        with np.errstate(over="ignore"):
            scale_rows(signed[None], signed[None, :-1])  # so that its square cannot overflow
        if not abs(signed[-1]) < _FARTHEST:
            raise too_far(text, span)
        margin = Form(text, np.zeros(1), signed[None, :-1], signed[-1:])
        yield Inequality(text, margin, zero, span, None if row[-2] else np.delete(signed, -2))


@np.errstate(all="ignore")
def holds(region: Sequence[Inequality], draws: Draws) -> tuple[Mask, Mask]:
    """For each draw, whether all hold; and whether any is undefined, and so does not."""
    inside, undefined = np.ones(draws.params.shape[1], dtype=bool), np.zeros(draws.params.shape[1], dtype=bool)
    for inequality in region:
        margins = inequality.margins(draws)
        inside &= (margins > 0).all(axis=0)
        undefined |= np.isnan(margins).any(axis=0)
    return inside, undefined
