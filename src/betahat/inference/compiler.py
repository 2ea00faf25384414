"""Compiles the claims of a hypothesis into R and r."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from betahat.display.numbers import exact
from betahat.errors import HypothesisError, Span, SpecError, listing
from betahat.inference.coefficients import Restrictions
from betahat.inference.forms import Form, Scope
from betahat.language.nodes import Number
from betahat.language.parser import Claim, parse_claims
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import independent, norms, triangle

_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
_ALTERNATIVE_TO = {"==": "!=", "<=": ">", "<": ">", ">=": "<", ">": "<"}
_SAME = 1e-12  # rows come from typed numbers, so they are either proportional to rounding or not at all


class Row(NamedTuple):
    """One restriction: `left relation value`. A nonlinear one is linearised at the estimates."""

    left: str
    relation: str
    value: float
    estimate: float  # of the left side
    R: Floats
    r: float
    linear: bool
    span: Span

    def stated(self, relation: str = "=") -> str:
        return f"{self.left} {relation} {exact(self.value)}"


@dataclass(frozen=True)
class Hypothesis:
    rows: tuple[Row, ...]  # independent, so their number is q
    alternative: str  # "!=", "<" or ">"
    notes: tuple[str, ...]

    @property
    def restrictions(self) -> Restrictions:
        return Restrictions(np.array([row.R for row in self.rows]), np.array([row.r for row in self.rows]))

    @property
    def discrepancy(self) -> Floats:
        return np.array([row.estimate - row.value for row in self.rows])

    @property
    def linear(self) -> bool:
        return all(row.linear for row in self.rows)

    @property
    def null(self) -> str:
        if self.rows[0].relation != "==":
            return self.rows[0].stated({">": "<=", "<": ">="}[self.alternative])
        return listing([row.stated() for row in self.rows], 12)


def claims_of(text: str | Sequence[str]) -> list[Claim]:
    texts = text if isinstance(text, list | tuple) else [text]
    if not (claims := [claim for one in texts for claim in parse_claims(one)]):  # type: ignore[arg-type]
        raise SpecError('The hypothesis is empty. Write one such as "b2 + b3 = 1".')
    return claims


def compile_hypothesis(claims: Sequence[Claim], scope: Scope) -> Hypothesis:
    null: list[Row] = []
    other: list[Row] = []
    for claim in claims:
        _check_relations(claim)
        (other if claim.label == "H1" else null).extend(_rows(claim, scope))
    if not null:
        null = [row._replace(relation={">": "<=", "<": ">=", "!=": "=="}[row.relation]) for row in other]
    if len(null) > 1 and (sided := next((row for row in null + other if row.relation not in ("==", "!=")), None)):
        raise HypothesisError("A one-sided test has exactly one restriction. Test each by itself.", sided.span)
    alternative = _alternative(null, other)
    rows = _independent(null, scope)
    return Hypothesis(tuple(rows), alternative, tuple(dict.fromkeys(scope.notes)))


def _check_relations(claim: Claim) -> None:
    relations = set(claim.relations or ["=="])
    if claim.label == "H1":
        if not relations <= {"<", ">", "!="}:
            raise HypothesisError("An alternative is written with <, > or !=. Equality belongs in H0.", claim.span)
    elif "!=" in relations:
        raise HypothesisError("A null hypothesis includes equality. Write = here, or label this H1:.", claim.span)
    elif claim.label is None and relations & {"<", ">"}:
        message = "This could be either hypothesis. Write H1: before it to seek evidence for it, or H0: to seek evidence against."
        raise HypothesisError(message, claim.span)


def _rows(claim: Claim, scope: Scope) -> list[Row]:
    forms = [scope.form(side) for side in (claim.sides if claim.relations else (claim.sides[0], Number(0.0)))]
    relations, pairs = claim.relations or ("==",), list(zip(forms, forms[1:], strict=False))
    if len(pairs) > 1 and set(relations) == {"=="} and (fixed := next(filter(_is_fixed, forms), None)):
        pairs = [(form, fixed) for form in forms if form is not fixed]  # a = b = 0 reads best as a = 0, b = 0
    rows = []
    for (left, right), relation in zip(pairs, relations, strict=True):
        if _is_fixed(left) and not _is_fixed(right):
            left, right, relation = right, left, _FLIPPED[relation]
        if 1 < len(left.estimate) != len(right.estimate) > 1:
            raise HypothesisError("The two sides stand for different numbers of coefficients.", claim.span)
        gradient = left.gradient - right.gradient
        if left.constant is not None and right.constant is not None:
            values = right.constant - left.constant
            for row, value, estimate in zip(
                gradient, values.tolist(), gradient @ scope.coefficients.known, strict=True
            ):
                rows.append(
                    Row(linear_text(row, scope.names.labels), relation, value, estimate, row, value, True, claim.span)
                )
            continue
        text = left.text if _is_fixed(right) else f"{left.text} - ({right.text})"
        values = np.zeros(len(gradient)) + (right.estimate if _is_fixed(right) else 0)
        for row, value, gap in zip(gradient, values.tolist(), left.estimate - right.estimate, strict=True):
            rows.append(
                Row(text, relation, value, gap + value, row, row @ scope.coefficients.known - gap, False, claim.span)
            )
    return rows


def _is_fixed(form: Form) -> bool:
    return form.constant is not None and not form.gradient.any()


def linear_text(row: Floats, labels: list[str]) -> str:
    """A row of R in names, so that the echo shows what is really tested."""
    text = ""
    for j in np.flatnonzero(row).tolist():
        weight = exact(abs(row[j]))
        text += f" {'-' if row[j] < 0 else '+'} {'' if weight == '1' else weight + ' '}{labels[j]}"
    return text.removeprefix(" + ").replace(" - ", "-", text.startswith(" -")) or "0"


def _alternative(null: list[Row], other: list[Row]) -> str:
    implied = _ALTERNATIVE_TO[null[0].relation]
    for row in other:
        sign = next(filter(None, (_sign_between(row, own) for own in null)), 0)
        stated = row.relation if sign > 0 else _FLIPPED[row.relation]
        if not sign or implied not in ("!=", stated) or (len(other) > 1 and stated != "!="):
            raise HypothesisError(
                f"This is not an alternative to {null[0].left} as H0 states it. Match the two.", row.span
            )
        implied = stated
    return implied


def _sign_between(a: Row, b: Row) -> int:
    """1 or -1 if one restriction is that sign of multiple of the other, else 0."""
    first, second = np.append(a.R, a.r), np.append(b.R, b.r)
    ratio = first @ second / (second @ second or 1)
    return int(np.sign(ratio)) if np.allclose(first, ratio * second, rtol=1e-9, atol=0) else 0


def _independent(rows: list[Row], scope: Scope) -> list[Row]:
    """Drop each row that follows from earlier ones, or from what a restricted fit imposes; refuse contradictions."""
    for row in rows:
        if not row.linear and not row.R.any():
            raise HypothesisError(
                f"{row.left} is flat at the estimates, so the delta method fails. Restate it.", row.span
            )
    imposed = scope.coefficients.imposed or Restrictions(np.zeros((0, len(rows[0].R))), np.zeros(0))
    given = len(imposed.r)
    if not given and len(rows) == 1 and rows[0].R.any():
        return rows
    matrix, values = np.vstack([imposed.R, *(row.R for row in rows)]), np.append(imposed.r, [row.r for row in rows])
    largest = np.abs(matrix).max(axis=0, initial=0)
    matrix = matrix / np.where(largest > 0, largest, 1)
    kept: Any = _independent_rows(matrix)
    for i in sorted(set(range(given, len(matrix))) - set(kept)):
        row, earlier = rows[i - given], [j for j in kept if j < i]
        lengths = norms(matrix[earlier].T)
        weights = np.linalg.lstsq(matrix[earlier].T / lengths, matrix[i], rcond=None)[0]
        weights = np.where(np.abs(weights) > 1e-9 * np.abs(weights).max(initial=0), weights, 0) / lengths
        stated = ["the fit's restrictions" if j < given else rows[j - given].stated() for j in earlier]
        causes = listing(list(dict.fromkeys(text for text, weight in zip(stated, weights, strict=True) if weight)))
        if abs(row.r - weights @ values[earlier]) > 1e-9 * (abs(row.r) + np.abs(weights) @ np.abs(values[earlier])):
            problem = f"contradicts {causes}. Drop one of them" if causes else "can never hold. Restate it"
            raise HypothesisError(f"{row.stated()} {problem}.", row.span)
        scope.notes.append(f"{row.stated()} is redundant: it {f'follows from {causes}' if causes else 'always holds'}.")
    if len(kept) == given:
        raise HypothesisError(f"There is nothing to test. {scope.notes[-1]}", rows[0].span)
    return [rows[i - given] for i in kept[given:]]


def _independent_rows(matrix: Floats) -> list[int]:
    # Exact repeats go first, so that thousands of them cost no factorisation.
    distinct = list({row.tobytes(): i for i, row in reversed(list(enumerate(matrix)))}.values())
    distinct.sort()
    factor = triangle(matrix[distinct].T)
    return [distinct[i] for i in independent(factor, _SAME * norms(factor))]
