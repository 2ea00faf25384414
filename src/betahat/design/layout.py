"""The columns of a model: which role each has in a row block, and what formulaic's recipes and names stand for."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from betahat import limits
from betahat.data.labels import are_value_labels, are_zero_or_one, level_text, place_of_code
from betahat.design.coding import Coding, Contrast, Levels, arrange, check_accuracy, contrast_of
from betahat.design.recipes import Recipe, Shape, TermColumns, TooWide, placeholder
from betahat.errors import DataError, IdentificationError
from betahat.language.formula import Formula
from betahat.language.indicators import INDICATORS, is_indicator
from betahat.language.nodes import is_call
from betahat.language.terms import INTERCEPT, Column, Term
from betahat.language.vocabulary import Variable

# For each variable that makes several columns: a factor's levels, or the width of a basis.
Shapes = tuple[tuple[Variable, Levels | int], ...]

_MOST_FACTORS = 8  # in a term without its margins; each further one takes formulaic six times as long


class Part(NamedTuple):
    """A variable as it enters a piece: a factor under some coding, a basis, or a plain number."""

    variable: Variable
    width: int = 1
    coding: Coding | None = None
    is_plain: bool = True


class Piece(NamedTuple):
    """Adjacent columns whose recipes use the same parts. In formulaic's order, the first part varies fastest."""

    term: Term
    parts: tuple[Part, ...]
    start: int
    stop: int
    recipes: tuple[tuple[int, ...], ...]  # for each column, the column of each part that it multiplies


@dataclass(frozen=True, eq=False)
class Layout:
    """A row block holds the exogenous columns, the instruments, the endogenous columns and the outcome."""

    pieces: tuple[Piece, ...]
    columns: tuple[Column, ...]  # all but the outcome
    instruments: int
    endogenous: int
    written: tuple[int, ...]  # the regressors' columns, in the order of the coefficients
    levels: Mapping[Variable, Levels]
    notes: tuple[str, ...]
    shapes: Mapping[Variable, Shape]

    @property
    def contrasts(self) -> dict[Variable, Contrast]:
        return {variable: shape for variable, shape in self.shapes.items() if isinstance(shape, Contrast)}

    @cached_property
    def width(self) -> int:
        return len(self.columns) + 1

    @property
    def exogenous(self) -> int:
        return len(self.columns) - self.instruments - self.endogenous

    @cached_property
    def regressor_pieces(self) -> tuple[Piece, ...]:
        written = set(self.written)
        return tuple(piece for piece in self.pieces if piece.start in written)

    def names(self, columns: Iterable[int]) -> list[str]:
        return [self.columns[j].name for j in columns]

    @property
    def instrument_names(self) -> list[str]:
        """The excluded ones."""
        return self.names(range(self.exogenous, self.exogenous + self.instruments))

    @property
    def endogenous_names(self) -> list[str]:
        return self.names(range(self.exogenous + self.instruments, len(self.columns)))


def spelling_of(levels: Mapping[Variable, Sequence[Any]]) -> str:
    """What tells apart levels that are equal: True from 1, and the same value labels on other codes."""
    return " ".join(
        str([level.code for level in own]) if are_value_labels(own) else level_text(own[0]) for own in levels.values()
    )


@lru_cache(maxsize=128)
def lay_out(formula: Formula, shapes: Shapes, spelling: str) -> Layout:
    """`spelling` is from `spelling_of`, and serves only the cache."""
    levels = {variable: arrange(variable, shape) for variable, shape in shapes if isinstance(shape, tuple)}
    by_variable: dict[Variable, Shape] = dict.fromkeys(formula.variables)
    by_variable |= {v: contrast_of(v, levels[v]) if isinstance(shape, tuple) else shape for v, shape in shapes}
    return _laid_out(formula, levels, by_variable | _labelled_dummies(formula, levels))


def _without_zero(levels: Levels) -> Contrast:
    zero = place_of_code(levels, "0")
    return Contrast(INDICATORS, len(levels), zero or 0, () if zero is None else (zero,))


def _labelled_dummies(formula: Formula, levels: Mapping[Variable, Levels]) -> dict[Variable, Shape]:
    """In i(year, treated), a 0/1 column with value labels is the dummy that it would be without them."""
    terms = (term for term in (*formula.regressors, *formula.instruments) if any(map(is_indicator, term.variables)))
    return {
        own: _without_zero(levels[own])
        for term in terms
        for own in term.variables
        if not is_call(own.node, "C") and are_zero_or_one(levels.get(own, ()))
    }


def rebased(formula: Formula, layout: Layout, bases: Mapping[Variable, int]) -> Layout:
    """With other reference levels for some factors, given by their places."""
    contrasts = {variable: layout.contrasts[variable]._replace(base=base) for variable, base in bases.items()}
    return _laid_out(formula, layout.levels, {**layout.shapes, **contrasts})


def _laid_out(formula: Formula, levels: Mapping[Variable, Levels], by_variable: Mapping[Variable, Shape]) -> Layout:
    _check_sizes(formula, by_variable)
    roles = _materialized(formula, by_variable)
    counts = [sum(len(own.recipes) for own in role.values()) for role in roles]
    terms = [(term, own.recipes) for role in roles for term, own in role.items()]
    pieces = tuple(_pieces(terms, by_variable))
    columns = _columns(terms, formula.variables, levels)
    place = {term: i for i, term in enumerate(formula.regressors)}
    regressors = [*range(counts[0]), *range(counts[0] + counts[1], len(columns))]
    written = tuple(sorted(regressors, key=lambda j: place[columns[j].term]))
    return Layout(pieces, columns, counts[1], counts[2], written, levels, tuple(_empty_terms(*roles)), by_variable)


def _materialized(formula: Formula, shapes: Mapping[Variable, Shape]) -> list[dict[Term, TermColumns]]:
    """The columns of the exogenous terms, the instruments and the endogenous terms, each in written order.

    As in R, terms of lower degree come first in deciding who yields a level. Fixed effects span the intercept, so
    factors are then coded as if it were there.
    """
    from betahat.design.materializer import materialize  # formulaic is slow to import, and reading a file needs none

    number = {variable: i for i, variable in enumerate(shapes)}
    absorbed = (INTERCEPT,) if formula.effects else ()
    exogenous = _by_degree(absorbed + formula.exogenous)

    def after_exogenous(terms: tuple[Term, ...]) -> list[TermColumns]:
        together = exogenous + _by_degree(terms)
        _check_margins(together, shapes)
        numbered = tuple(tuple(number[variable] for variable in term.variables) for term in together)
        try:
            return materialize(numbered, tuple(shapes.values()), limits.COLUMNS + len(absorbed))
        except TooWide as wide:
            term = next(term for term, own in zip(together, numbered, strict=True) if wide.variables <= set(own))
            raise _too_wide(term, wide.width - len(absorbed)) from None

    def in_written_order(terms: tuple[Term, ...], found: list[TermColumns]) -> dict[Term, TermColumns]:
        by_term = dict(zip(_by_degree(terms), found, strict=True))
        return {term: by_term[term] for term in terms}

    instrumented, count = after_exogenous(formula.instruments), len(exogenous)
    return [
        in_written_order(formula.exogenous, instrumented[len(absorbed) : count]),
        in_written_order(formula.instruments, instrumented[count:]),
        in_written_order(formula.endogenous, after_exogenous(formula.endogenous)[count:] if formula.endogenous else []),
    ]


def _by_degree(terms: tuple[Term, ...]) -> list[Term]:
    return sorted(terms, key=lambda term: len(term.variables))


def _check_sizes(formula: Formula, shapes: Mapping[Variable, Shape]) -> None:
    """However a term is coded, the design spans all its cells. Coding them costs time and memory, so count first."""
    sizes = {v: shape.levels if isinstance(shape, Contrast) else shape or 1 for v, shape in shapes.items()}
    for term in (*formula.regressors, *formula.instruments):
        if (width := math.prod(map(sizes.__getitem__, term.variables)) - bool(formula.effects)) > limits.COLUMNS:
            raise _too_wide(term, width)


def _check_margins(terms: list[Term], shapes: Mapping[Variable, Shape]) -> None:
    present = {term.identity for term in terms}
    for term in terms:
        own = [variable for variable in term.variables if isinstance(shapes[variable], Contrast)]
        if len(own) > _MOST_FACTORS and any(term.identity - {factor.node} not in present for factor in own):
            raise DataError(
                f"{term} multiplies {len(own)} factors without their lower-order terms, past the limit of "
                f"{_MOST_FACTORS}. Join them with *, or absorb the term as a fixed effect."
            )


def _too_wide(term: Term, width: int) -> DataError:
    return DataError(
        f"With {term}, the design has at least {width:,} columns, past the limit of {limits.COLUMNS:,}. "
        "Absorb a factor with many levels as a fixed effect, as in y ~ x | id."
    )


def _empty_terms(
    exogenous: Mapping[Term, TermColumns],
    instruments: Mapping[Term, TermColumns],
    endogenous: Mapping[Term, TermColumns],
) -> Iterator[str]:
    """A note on each term that has no columns."""
    for role, lead in ((exogenous, ""), (instruments, "The instrument "), (endogenous, "The endogenous term ")):
        for term, own in role.items():
            if not own.recipes:
                why = "the exogenous terms already span it" if own.is_spanned else "it has one level in the sample"
                if not own.is_spanned and any(map(is_indicator, term.variables)):
                    why = "the sample has no level but the reference"
                note = f"{lead}{term} has no columns, because {why}."
                if role is endogenous:
                    raise IdentificationError(f"{note} Remove it.")
                yield note


_Terms = Sequence[tuple[Term, Mapping[str, Recipe]]]


def _pieces(terms: _Terms, shapes: Mapping[Variable, Shape]) -> Iterator[Piece]:
    variables, start = list(shapes), 0

    def part(number: int, coding: Coding | None) -> Part:
        variable = variables[number]
        if coding is not None:
            check_accuracy(variable, coding)
            return Part(variable, coding.width, coding, is_plain=False)
        return Part(variable, width, is_plain=False) if isinstance(width := shapes[variable], int) else Part(variable)

    for term, recipes in terms:
        for used, alike in groupby(recipes.values(), lambda own: [(x.variable, x.coding) for x in own.ingredients]):
            picks = tuple(tuple(ingredient.column for ingredient in own.ingredients) for own in alike)
            if (stop := start + len(picks)) > limits.COLUMNS:
                raise _too_wide(term, stop)
            yield Piece(term, tuple(part(*pair) for pair in used), start, stop, picks)
            start = stop


def _columns(terms: _Terms, variables: Sequence[Variable], levels: Mapping[Variable, Levels]) -> tuple[Column, ...]:
    """With the user's text in place of the placeholders."""
    texts = {
        placeholder(i, j): level_text(level)
        for i, variable in enumerate(variables)
        for j, level in enumerate(levels.get(variable, ()))
    }
    plain = texts | {placeholder(i): variable.label for i, variable in enumerate(variables)}
    quoted = texts | {placeholder(i): _quoted(variable) for i, variable in enumerate(variables)}
    # A column of the data may be called "Intercept" or "log(x)". Backticks then tell it from its namesake.
    uses = Counter(name.format_map(plain) for _, recipes in terms for name in recipes)

    def column(term: Term, name: str, recipe: Recipe) -> Column:
        parts = tuple((variables[x.variable], x.label and x.label.format_map(texts)) for x in recipe.ingredients)
        return Column(name.format_map(quoted if uses[name.format_map(plain)] > 1 else plain), term, parts)

    return tuple(column(term, name, recipe) for term, recipes in terms for name, recipe in recipes.items())


def _quoted(variable: Variable) -> str:
    return variable.label if variable.node.children else f"`{variable.label}`"
