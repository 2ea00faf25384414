"""The columns of a model: their names, their order, and how each is made from the variables."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, reduce
from itertools import product
from typing import Any, NamedTuple

from betahat import limits
from betahat.design.coding import Coding, arrange, code, scopes
from betahat.errors import DataError, IdentificationError
from betahat.language.formula import Formula
from betahat.language.terms import INTERCEPT, Column, Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats

# For each variable that makes several columns: a factor's levels, or the width of a basis.
Shapes = tuple[tuple[Variable, tuple[Any, ...] | int], ...]


class Part(NamedTuple):
    variable: Variable
    labels: tuple[str | None, ...]  # one for each column; a plain number has the single label None
    coding: Coding | None = None


class Piece(NamedTuple):
    """Adjacent columns that are all the products of some parts, the first part varying fastest."""

    term: Term
    parts: tuple[Part, ...]
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Layout:
    """A row block holds the exogenous columns, the instruments, the endogenous columns and the outcome."""

    pieces: tuple[Piece, ...]
    columns: tuple[Column, ...]  # all but the outcome
    instruments: int
    endogenous: int
    written: tuple[int, ...]  # the regressors' columns, in the order of the coefficients
    levels: Mapping[Variable, tuple[Any, ...]]
    notes: tuple[str, ...]

    @cached_property
    def width(self) -> int:
        return len(self.columns) + 1

    @property
    def exogenous(self) -> int:
        return len(self.columns) - self.instruments - self.endogenous

    def names(self, columns: Any) -> list[str]:
        return [self.columns[j].name for j in columns]


def multiply(parts: Sequence[Floats]) -> Floats | float:
    """The row-wise Kronecker product of parts that each hold one column, or several as rows."""
    return reduce(_times, parts) if parts else 1.0


def _times(a: Floats, b: Floats) -> Floats:
    return a * b if a.ndim < 2 or b.ndim < 2 else (b[:, None] * a).reshape(len(a) * len(b), -1 if a.size else 0)


@lru_cache(maxsize=128)
def lay_out(formula: Formula, shapes: Shapes, spelling: str) -> Layout:
    """`spelling` only keeps apart, in the cache, levels that are equal but print differently (True and 1)."""
    levels = {variable: arrange(variable, shape) for variable, shape in shapes if isinstance(shape, tuple)}
    widths = {variable: shape for variable, shape in shapes if isinstance(shape, int)}
    coded = cache(lambda variable, reduced: code(variable, levels[variable], reduced))

    def part(variable: Variable, reduced: bool) -> Part:
        if variable in levels:
            return Part(variable, coded(variable, reduced).labels, coded(variable, reduced))
        return Part(variable, tuple(map(str, range(1, widths[variable] + 1))) if variable in widths else (None,))

    factors, sizes = frozenset(levels), {variable: len(own) for variable, own in levels.items()} | widths
    # However a term is coded, the design spans all its cells. Coding them costs time and memory, so count first.
    for term in (*formula.regressors, *formula.instruments) if sizes else ():
        _check_width(math.prod(sizes.get(variable, 1) for variable in term.variables) - bool(formula.effects), term)
    # Fixed effects span the intercept, so factors are coded as if it were there.
    exogenous = _by_degree((INTERCEPT,) * bool(formula.effects) + formula.exogenous)
    roles = [(formula.exogenous, dict(zip(exogenous, scopes(exogenous, factors), strict=True)))]
    for terms in (formula.instruments, formula.endogenous):
        together = exogenous + _by_degree(terms) if terms else []
        roles.append((terms, dict(zip(together, scopes(together, factors), strict=True))))
    spans, counts, notes, stop = [], [], [], 0
    for terms, scoped in roles:
        first = stop
        for term in terms:
            start = stop
            for scope in scoped[term]:
                if width := math.prod(sizes.get(variable, 1) - reduced for variable, reduced in scope):
                    spans.append((term, scope, stop, stop := stop + width))
                _check_width(stop, term)
            if start == stop:
                why = "it has one level in the sample" if scoped[term] else "the exogenous terms already span it"
                if term in formula.endogenous:
                    raise IdentificationError(f"The endogenous term {term} has no columns, because {why}. Remove it.")
                role = "The instrument " * (terms is formula.instruments)
                notes.append(f"{role}{term} has no columns, because {why}.")
        counts.append(stop - first)
    pieces = [Piece(term, tuple(part(*pair) for pair in scope), start, end) for term, scope, start, end in spans]
    columns = _columns(pieces)
    place = {term: i for i, term in enumerate(formula.regressors)}
    regressors = [*range(counts[0]), *range(counts[0] + counts[1], stop)]
    written = tuple(sorted(regressors, key=lambda j: place[columns[j].term]))
    return Layout(tuple(pieces), columns, counts[1], counts[2], written, levels, tuple(notes))


def _by_degree(terms: tuple[Term, ...]) -> list[Term]:
    return sorted(terms, key=lambda term: len(term.variables))


def _check_width(width: int, term: Term) -> None:
    if width > limits.COLUMNS:
        raise DataError(
            f"With {term}, the design has at least {width:,} columns, past the limit of {limits.COLUMNS:,}. "
            "Absorb a factor with many levels as a fixed effect, as in y ~ x | id."
        )


def _columns(pieces: list[Piece]) -> tuple[Column, ...]:
    made = [
        (piece.term, tuple(zip([part.variable for part in piece.parts], reversed(labels), strict=True)))
        for piece in pieces
        for labels in product(*[part.labels for part in reversed(piece.parts)])
    ]

    def name(parts: tuple[tuple[Variable, str | None], ...], quoted: bool) -> str:
        texts = [(_quoted(v) if quoted else v.label) + ("" if label is None else f"[{label}]") for v, label in parts]
        return ":".join(texts) or "Intercept"

    # A column of the data may be called "Intercept" or "log(x)". Backticks then tell it from its namesake.
    uses = Counter(name(parts, False) for _, parts in made)
    return tuple(Column(name(parts, uses[name(parts, False)] > 1), term, parts) for term, parts in made)


def _quoted(variable: Variable) -> str:
    return variable.label if variable.node.children else f"`{variable.label}`"
