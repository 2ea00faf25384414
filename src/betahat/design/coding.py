"""Asks formulaic how factors are coded: which terms get every level, the contrasts, and the columns' names.

It sees only placeholders, never user text or data. Numbers alone leave nothing to decide, so they never import it.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.errors import DataError, SpecError, listing, suggest
from betahat.language.arithmetic import constant
from betahat.language.nodes import Call, Name, Node, String, is_call
from betahat.language.precision import as_typed
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers

Scope = tuple[tuple[Variable, bool], ...]  # some variables of a term, each with whether it loses a level

_MOST_FACTORS = 8  # in a term without its margins; each further one takes formulaic six times as long
_MOST_POLY_LEVELS = 30  # beyond this, rounding spoils the orthogonality of the polynomials
_CONTRASTS = ("treatment", "sum", "helmert", "poly", "diff", "sas")


@dataclass(frozen=True, eq=False)
class Coding:
    """The columns of one factor: a dummy for some levels, or a matrix with one row for each column."""

    labels: tuple[str, ...]
    dummies: Integers | None  # each level's column, or -1
    matrix: Floats | None = None
    reference: int | None = None  # its column, where every level has one

    def columns(self, codes: Integers) -> Floats:
        if self.dummies is None:
            assert self.matrix is not None
            return self.matrix.take(codes, axis=1)
        # Levels with no column of their own go to a spare last row.
        spread = np.zeros((len(self.labels) + 1, len(codes)))
        spread[self.dummies.take(codes), np.arange(len(codes))] = 1
        return spread[:-1]


def scopes(terms: list[Term], factors: frozenset[Variable]) -> list[list[Scope]]:
    """For each term, the products that span what earlier terms leave. The order of `terms` decides who yields.

    A repeated term gets the answer for its last place, which is nothing.
    """
    numeric_parts = [frozenset(term.variables) - factors for term in terms]
    contested = {part for term, part in zip(terms, numeric_parts, strict=True) if len(part) < len(term.variables)}
    asked = [term for term, part in zip(terms, numeric_parts, strict=True) if part in contested]
    _check_margins(asked, factors)
    number = {variable: i for i, variable in enumerate(dict.fromkeys(v for term in asked for v in term.variables))}
    shapes = tuple(tuple((number[v], v in factors) for v in term.variables) for term in asked)
    answers = dict(zip(asked, _structure(shapes) if asked else (), strict=True))
    uses = Counter(terms)
    return [
        [tuple((v, reduced[number[v]]) for v in term.variables if number[v] in reduced) for reduced in answers[term]]
        if term in answers
        else [tuple((variable, False) for variable in term.variables)] * (uses[term] == 1)
        for term in terms
    ]


def _check_margins(terms: list[Term], factors: frozenset[Variable]) -> None:
    present = {term.identity for term in terms}
    for term in terms:
        own = factors.intersection(term.variables)
        if len(own) > _MOST_FACTORS and any(term.identity - {factor.node} not in present for factor in own):
            raise DataError(
                f"{term} multiplies {len(own)} factors without their lower-order terms, past the limit of "
                f"{_MOST_FACTORS}. Join them with *, or absorb the term as a fixed effect."
            )


@lru_cache(maxsize=128)
def _structure(terms: tuple[tuple[tuple[int, bool], ...], ...]) -> list[list[dict[int, bool]]]:
    from formulaic import Formula
    from formulaic.parser import types

    def placeholder(term: tuple[tuple[int, bool], ...]) -> Any:
        looked_up = [types.Factor(f"v{i}", eval_method="lookup") for i, _ in term]
        return types.Term(looked_up or [types.Factor("1", eval_method="literal")])

    data = {f"v{i}": pd.Categorical(["a", "b"]) if is_factor else [0.0, 1.0] for term in terms for i, is_factor in term}
    formula = Formula([placeholder(term) for term in terms], _ordering="none")
    spec: Any = formula.get_model_matrix(pd.DataFrame(data), output="numpy").model_spec
    return [
        [{int(f.factor.expr[1:]): f.reduced for f in scoped.factors} for scoped in term.scoped_terms]
        for term in spec.structure
    ]


def arrange(variable: Variable, levels: tuple[Any, ...]) -> tuple[Any, ...]:
    """The levels in the order that `C(g, levels=...)` asks for, if it does."""
    listed = variable.node.named.get("levels") if is_call(variable.node, "C") else None
    if listed is None:
        return levels
    by_text = {level_text(level): level for level in levels}
    wanted = dict.fromkeys(
        _level_name(node, by_text) for node in (listed.operands if is_call(listed, "c") else (listed,))
    )
    if left_out := [text for text in by_text if text not in wanted]:
        raise DataError(
            f"The levels leave out {listing(left_out)}. List them, or drop those rows with where=.", listed.span
        )
    return tuple(by_text[text] for text in wanted if text in by_text)


def code(variable: Variable, levels: tuple[Any, ...], reduced: bool) -> Coding:
    from formulaic.transforms import contrasts

    texts = [level_text(level) for level in levels]
    kind, reference = _contrast(variable.node)
    base = len(texts) - 1 if kind == "sas" else 0
    if reference is not None:
        if (name := _level_name(reference, texts)) not in texts:
            advice = suggest(name, texts) or f" Its levels are {listing(texts)}."
            raise DataError(f"The sample has no level {name} to be the reference.{advice}", reference.span)
        base = texts.index(name)
    if not reduced:
        return Coding(tuple(texts), np.arange(len(texts)), reference=base)
    if kind == "poly" and len(texts) > _MOST_POLY_LEVELS:
        problem = f"Polynomial contrasts are accurate for up to {_MOST_POLY_LEVELS} levels, not {len(texts):,}"
        raise DataError(f"{problem}. Use other contrasts, or poly() of a number.", variable.node.span)
    chosen: Any = {
        "sum": contrasts.SumContrasts,
        "helmert": contrasts.HelmertContrasts,
        "poly": contrasts.PolyContrasts,
        "diff": contrasts.DiffContrasts,
    }.get(kind, lambda: contrasts.TreatmentContrasts(base=texts[base]))()
    template = chosen.get_factor_format(texts).removeprefix("{name}[").removesuffix("]")
    labels = tuple(template.format(field=field) for field in chosen.get_coding_column_names(texts))
    if isinstance(chosen, contrasts.TreatmentContrasts) or len(texts) == 1:
        return Coding(labels, np.insert(np.arange(len(texts) - 1), base, -1))
    return Coding(labels, None, chosen.get_coding_matrix(texts).to_numpy(dtype=np.float64).T)


def names_reference(variable: Variable) -> bool:
    return _contrast(variable.node)[1] is not None


def _contrast(node: Node) -> tuple[str, Node | None]:
    """The kind and the reference level, from `sum`, `"sum"`, `contr.sum`, `Sum` or `Treatment("west")`."""
    settings = node.named if is_call(node, "C") else {}
    given, reference = settings.get("contrast"), settings.get("ref")
    if given is None:
        return "treatment", reference
    word = given.function if isinstance(given, Call) else given.value if isinstance(given, String) else given.text
    if (kind := word.lower().removeprefix("contr.")) not in _CONTRASTS:
        raise SpecError(f'The contrasts are {listing(_CONTRASTS)}. For a reference level, write ref="...".', given.span)
    if isinstance(given, Call) and given.operands:
        reference = given.operands[0]
    if reference is not None and kind != "treatment":
        raise SpecError("Only treatment contrasts have a reference. Set the order with levels=.", reference.span)
    return kind, reference


def _level_name(node: Node, known: Collection[str]) -> str:
    if isinstance(node, String):
        return node.value
    if isinstance(node, Name):
        return node.name
    number = constant(node)
    # A fraction may be written with more digits than a float32 column holds, as 1/3 is.
    if level_text(number) not in known and number % 1 and (single := level_text(as_typed(number, 32))) in known:
        return single
    return level_text(number)
