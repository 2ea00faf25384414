"""Compiles the claims of a hypothesis into R and r."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np

from betahat import limits
from betahat.display.numbers import exact
from betahat.errors import HypothesisError, Span, SpecError, listing
from betahat.inference.coefficients import Coefficients, Departure, Restrictions
from betahat.inference.distributions import Alternative
from betahat.inference.elimination import Dependence, eliminate, scale_rows
from betahat.inference.forms import Scope
from betahat.inference.fractions import Fraction, as_fraction
from betahat.inference.linear import Draws, Form
from betahat.language.nodes import Name, Number, is_call, walk
from betahat.language.parser import Claim, parse_claims
from betahat.numerics.arrays import Floats, Mask

_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_ALTERNATIVE_TO: dict[str, Alternative] = {"==": "!=", "<=": ">", "<": ">", ">=": "<", ">": "<"}
_ZERO = Number(0.0)
_FARTHEST = 1e140  # a restriction any farther from the estimates overflows a sum of squares
_SAME_RATIO = 1e-9  # of two rows that are multiples of each other, as typed to ten digits
_QUICK = 20  # the cost of a curve that is arithmetic on some coefficients, and no average over the rows
_LABEL = re.compile(r"\w+(?=:\Z)")


class Constraint(NamedTuple):
    """One restriction: `left relation value`. A nonlinear one is linearised at the estimates."""

    left: str
    relation: str
    value: float
    estimate: float  # of the left side
    R: Floats
    r: float
    linear: bool
    span: Span
    gap: Callable[[Draws], Fraction] | None = None  # left less right, if it is not linear and is quick to work out

    def stated(self, relation: str = "=") -> str:
        return f"{self.left} {relation} {exact(self.value)}"


@dataclass(frozen=True)
class Hypothesis:
    rows: tuple[Constraint, ...]  # independent, so their number is q
    alternative: Alternative
    notes: tuple[str, ...]
    # To compute with: the same hypothesis in rows of size about 1, none of them nearly a repeat of others.
    restrictions: Restrictions
    discrepancy: Floats
    scale: float  # what the first row was divided by

    @property
    def written(self) -> Restrictions:
        return Restrictions(np.array([row.R for row in self.rows]), np.array([row.r for row in self.rows]))

    @property
    def linear(self) -> bool:
        return all(row.linear for row in self.rows)

    def departure(self, coefficients: Coefficients) -> Departure:
        """For the coefficients that it was compiled against."""
        return Departure(self.restrictions.R @ coefficients.bread, self.discrepancy)

    def as_equality(self) -> "Hypothesis":
        """Its boundary, if it is one-sided."""
        return replace(self, rows=tuple(row._replace(relation="==") for row in self.rows), alternative="!=")

    @property
    def null(self) -> str:
        if self.rows[0].relation != "==":
            return self.rows[0].stated({">": "<=", "<": ">="}[self.alternative])
        return listing(list(dict.fromkeys(row.stated() for row in self.rows)), 12)


def claims_of(text: str | Sequence[str]) -> list[Claim]:
    texts = text if isinstance(text, list | tuple) else [text]
    if not (claims := [claim for one in texts for claim in parse_claims(one)]):  # type: ignore[arg-type]
        raise SpecError('The hypothesis is empty. Write one such as "b2 + b3 = 1".')
    return claims


@np.errstate(all="ignore")  # whatever overflows is refused by name
def compile_hypothesis(claims: Sequence[Claim], scope: Scope) -> Hypothesis:
    null: list[Constraint] = []
    other: list[Constraint] = []
    for claim in claims:
        check_label(claim, scope)
        _check_relations(claim)
        rows = other if claim.label == "H1" else null
        rows += _rows(claim, scope, limits.RESTRICTIONS - len(rows))
    if not null:
        null = [row._replace(relation={">": "<=", "<": ">=", "!=": "=="}[row.relation]) for row in other]
    if len(null) > 1 and (sided := next((row for row in null + other if row.relation not in ("==", "!=")), None)):
        raise HypothesisError("A one-sided test has exactly one restriction. Test each by itself.", sided.span)
    alternative = _alternative(null, other)
    return _reduced(null, alternative, scope)


def check_label(claim: Claim, scope: Scope) -> None:
    """In a model with the term ha:x, that must not be read as a label and then x."""
    source, start, _ = claim.span
    if (
        claim.label
        and (word := _LABEL.search(source, max(0, start - 4), start))
        and scope.names.vocabulary.knows(word[0])
    ):
        terms = (parameter.term.identity for parameter in scope.names.parameters if parameter.term)
        if any(len(term) > 1 and Name(word[0]) in term for term in terms):
            message = f"{word[0]} is both a label and a column. Write `{word[0]}` for the column, or a space after :."
            raise HypothesisError(message, Span(source, *word.span()))


def _check_relations(claim: Claim) -> None:
    relations = set(claim.relations or ["=="])
    if claim.label == "H1":
        if not relations <= {"<", ">", "!="}:
            raise HypothesisError("An alternative is written with <, > or !=. Equality belongs in H0.", claim.span)
    elif "!=" in relations:
        raise HypothesisError("A null hypothesis includes equality. Write = here, or label this H1:.", claim.span)
    elif claim.label is None and relations & {"<", ">"}:
        message = "This could be either hypothesis. Put H1: before it to seek evidence for it, or H0: for against."
        raise HypothesisError(message, claim.span)


def _rows(claim: Claim, scope: Scope, room: int) -> list[Constraint]:
    return [row for sides in sides_of(claim, scope, room) for row in _compare(*sides, scope, claim.span)]


def sides_of(claim: Claim, scope: Scope, room: int = limits.RESTRICTIONS) -> Iterator[tuple[Form, str, Form]]:
    """Each relation of a claim between its two sides, with a fixed one on the right."""
    forms, count = [], 0
    for side in claim.sides if claim.relations else (claim.sides[0], _ZERO):
        form = scope.form(side)
        is_named = "(" in side.text and any(is_call(node, *scope.quantities) for node in walk(side))
        forms.append(form._replace(is_named=True) if is_named else form)
        count += len(form.estimate) if len(forms) > 1 else 0
        if max(count, len(forms[0].estimate) * (len(forms) - 1)) > room:
            raise HypothesisError(f"This passes the limit of {limits.RESTRICTIONS:,} restrictions.", claim.span)
    relations, pairs = claim.relations or ("==",), list(pairwise(forms))
    if len(pairs) > 1 and set(relations) == {"=="} and (fixed := next((f for f in forms if f.is_fixed), None)):
        pairs = [(form, fixed) for form in forms if form is not fixed]  # a = b = 0 reads best as a = 0, b = 0
    for (left, right), relation in zip(pairs, relations, strict=True):
        if 1 < len(left.estimate) != len(right.estimate) > 1:
            raise HypothesisError("The two sides stand for different numbers of coefficients.", claim.span)
        flip = left.is_fixed and not right.is_fixed
        yield (right, _FLIPPED[relation], left) if flip else (left, relation, right)


def _compare(left: Form, relation: str, right: Form, scope: Scope, span: Span) -> list[Constraint]:
    known, labels = scope.coefficients.known, scope.names.labels
    if (first := left.linear) and (second := right.linear):
        rows = first.plus(second, -1).rows
        if is_echoed(left, right):
            text, (value,), (estimate,) = _sides_as_written(left, right)
            return [
                Constraint(text, relation, float(value), estimate, rows[0, :-1], float(0 - rows[0, -1]), True, span)
            ]
        parts = zip(rows[:, :-1], (0 - rows[:, -1]).tolist(), strict=True)
        return [Constraint(linear_text(R, labels), relation, r, R.dot(known), R, r, True, span) for R, r in parts]
    gradient, gaps = left.gradient - right.gradient, left.estimate - right.estimate
    text, values, estimates = _sides_as_written(left, right)
    if not gradient.any(axis=1).all():
        raise HypothesisError(f"{text} is flat at the estimates, so the delta method fails. Restate it.", span)
    is_quick = all(own.curve.cost <= _QUICK if own.curve else own.constant is not None for own in (left, right))
    curves = [partial(_gap, left, right, j) if is_quick else None for j in range(len(gaps))]
    return [
        Constraint(text, relation, value, estimate, R, R @ known - gap, False, span, curve)
        for R, value, estimate, gap, curve in zip(gradient, values.tolist(), estimates, gaps, curves, strict=True)
    ]


def _gap(left: Form, right: Form, row: int, draws: Draws) -> Fraction:
    above, below = np.broadcast_arrays(*as_fraction(left, draws).combined("-", as_fraction(right, draws)))
    return Fraction(above[row], below[row])


def is_echoed(left: Form, right: Form) -> bool:
    return (left.is_named or right.is_named) and len(left.estimate) == len(right.estimate) == 1


def _sides_as_written(left: Form, right: Form) -> tuple[str, Floats, Floats]:
    """What stands on the left once only a number is on the right; that number; and the left's estimates."""
    if right.is_fixed:
        values, estimates = np.broadcast_arrays(right.estimate, left.estimate)
        return left.text, values, estimates
    gaps = left.estimate - right.estimate
    return f"{left.text} - {f'({right.text})' if ' ' in right.text else right.text}", np.zeros(len(gaps)), gaps


def linear_text(row: Floats, labels: list[str]) -> str:
    """A row of R in names, so that the echo shows what is really tested."""
    text, places = "", row.nonzero()[0].tolist()
    lead = next((j for j in places if row.item(j) > 0), None)  # b - a reads better than -a + b
    for j in sorted(places, key=lambda j: j != lead):
        weight, is_negative = exact(abs(row.item(j))), row.item(j) < 0
        signs = (" + ", " - ") if text else ("", "-")
        text += signs[is_negative] + (labels[j] if weight == "1" else f"{weight} {labels[j]}")
    return text or "0"


def _alternative(null: list[Constraint], other: list[Constraint]) -> Alternative:
    implied = _ALTERNATIVE_TO[null[0].relation]
    for row, sign in zip(other, _signs_among(other, null) if other else (), strict=True):
        stated = row.relation if sign > 0 else _FLIPPED[row.relation]
        if not sign or implied not in ("!=", stated) or (len(other) > 1 and stated != "!="):
            raise HypothesisError(
                f"This is not an alternative to {null[0].left} as H0 states it. Match the two.", row.span
            )
        implied = cast(Alternative, stated)
    return implied


def _signs_among(rows: list[Constraint], others: list[Constraint]) -> Iterator[int]:
    """For each restriction, 1 or -1 if it is that sign of multiple of one of the others, else 0."""
    by_support: dict[bytes, list[Floats]] = {}
    for other in others:
        by_support.setdefault((other.R != 0).tobytes(), []).append(np.append(other.R, other.r))
    distinct = {key: np.array(list({x.tobytes(): x for x in group}.values())) for key, group in by_support.items()}
    for row in rows:
        own, j = np.append(row.R, row.r), np.argmax(np.abs(row.R))
        matrix = distinct.get((row.R != 0).tobytes(), np.zeros((0, len(own))))
        alike = np.isclose(matrix / matrix[:, j, None], own / own[j], rtol=_SAME_RATIO, atol=0).all(axis=1)
        yield int(np.sign(matrix[alike.argmax(), j]) * np.sign(own[j])) if alike.any() else 0


def _reduced(rows: list[Constraint], alternative: Alternative, scope: Scope) -> Hypothesis:
    """Drop each row that follows from earlier ones, or from what a restricted fit imposes; refuse contradictions."""
    coefficients, imposed = scope.coefficients, scope.coefficients.imposed
    given = len(imposed.r) if imposed else 0
    matrix = np.empty((given + len(rows), len(coefficients.params) + 1))
    if imposed:
        matrix[:given, :-1], matrix[:given, -1] = imposed
    matrix[given:, :-1], matrix[given:, -1] = [row.R for row in rows], [row.r for row in rows]
    scales = scale_rows(matrix, matrix[:, :-1])
    _check_range(np.isfinite(matrix[given:]), rows)
    kept, reduced, dependent = eliminate(matrix, coefficients.units)
    scope.notes.extend(_redundancy(found, rows, given) for found in dependent if found.row >= given)
    places = [i for i in kept if i >= given]
    if not places:
        raise HypothesisError.because("There is nothing to test.", scope.notes[-1], rows[0].span)
    scale = scales[places[0]]
    if reduced is not matrix:
        scale *= scale_rows(reduced, reduced[:, :-1])[-len(places)]
    rows, reduced = [rows[i - given] for i in places], reduced[-len(places) :]
    R, r = reduced[:, :-1], reduced[:, -1]
    discrepancy = R.dot(coefficients.known) - r
    _check_range(np.abs(discrepancy) <= _FARTHEST * np.abs(R).dot(coefficients.units), rows)
    notes = tuple(dict.fromkeys(scope.notes))
    return Hypothesis(tuple(rows), alternative, notes, Restrictions(R, r), discrepancy, float(scale))


def _check_range(within: Mask, rows: list[Constraint]) -> None:
    """`within` has one truth for each row, or a line of them."""
    if np.count_nonzero(within) < within.size:
        row = rows[np.argwhere(~within)[0, 0]]
        raise too_far(row.stated(), row.span)


def too_far(stated: str, span: Span) -> HypothesisError:
    return HypothesisError.because(f"{stated} is too far from the estimates to compute.", "Check its numbers.", span)


def _redundancy(found: Dependence, rows: list[Constraint], given: int) -> str:
    """The note on a dependent row, unless it is a contradiction. The first `given` places are imposed by the fit."""
    row, earlier = rows[found.row - given], [rows[j - given] for j in found.causes if j >= given]
    imposed = ["the fit's restrictions"] if len(earlier) < len(found.causes) else []
    causes = listing(imposed + [cause.stated() for cause in earlier])
    stated = row.stated() if causes else row.span.text
    if found.consistent:
        reason = "always holds" if not causes else "is a repeat" if causes == stated else f"follows from {causes}"
        return f"{stated} is redundant: it {reason}."
    verb = "contradicts" if all(one.linear for one in (row, *earlier)) else "either restates or contradicts"
    problem, cure = (f"{verb} {causes}", "Drop one of them.") if causes else ("can never hold", "Restate it.")
    raise HypothesisError.because(f"{row.span.text if stated == causes else stated} {problem}.", cure, row.span)
