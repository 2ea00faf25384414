"""How a factor is coded: the order of its levels, its reference, and formulaic's contrasts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from betahat.data.labels import level_text, place_of_code
from betahat.errors import DataError, SpecError, listing, suggest
from betahat.language.arithmetic import constant
from betahat.language.functions import TRUTHS
from betahat.language.indicators import INDICATORS
from betahat.language.nodes import Call, Name, Node, String, is_call
from betahat.language.precision import DOUBLE, as_typed
from betahat.language.vocabulary import Variable
from betahat.numerics.arrays import Floats, Integers

if TYPE_CHECKING:
    from formulaic.transforms.contrasts import Contrasts

Levels = tuple[object, ...]

_MOST_POLY_LEVELS = 30  # beyond this, rounding spoils the orthogonality of the polynomials
_TRUTHS = {**TRUTHS, "0": 0.0, "1": 1.0}  # the levels of a condition, however they are stored or written
_CONTRASTS = {  # each with the name of formulaic's class
    "treatment": "TreatmentContrasts",
    "sum": "SumContrasts",
    "helmert": "HelmertContrasts",
    "poly": "PolyContrasts",
    "diff": "DiffContrasts",
    "sas": "SASContrasts",
}


class Contrast(NamedTuple):
    """What C() asks for, with no text of the user's left in it."""

    kind: str
    levels: int
    base: int  # the reference level's place
    omitted: tuple[int, ...] | None = None  # for i(), the levels with no dummy, whatever other terms there are

    @property
    def has_dummies(self) -> bool:
        return self.kind in ("treatment", "sas", INDICATORS)

    def of(self, levels: Sequence[object]) -> "Contrasts":
        from formulaic.transforms import contrasts

        kind = getattr(contrasts, _CONTRASTS["treatment" if self.kind == INDICATORS else self.kind])
        return kind(base=levels[self.base]) if self.has_dummies else kind()


@dataclass(frozen=True, eq=False)
class Coding:
    """The columns of one factor in one term: its contrasts if it is `reduced`, or else a dummy for every level."""

    contrast: Contrast
    reduced: bool

    @property
    def omitted(self) -> tuple[int, ...]:
        """Where the columns are dummies, the levels that have none."""
        return (self.contrast.base,) if self.reduced else self.contrast.omitted or ()

    @property
    def width(self) -> int:
        return self.contrast.levels - len(self.omitted)

    @property
    def reference(self) -> int | None:
        """The reference level's column, where every level has one."""
        return None if self.omitted else self.contrast.base

    @cached_property
    def _matrix(self) -> Floats:
        """One row for each column, one column for each level."""
        levels = list(range(self.contrast.levels))
        return np.asarray(self.contrast.of(levels).get_coding_matrix(levels, self.reduced), dtype=np.float64).T

    @cached_property
    def _dummies(self) -> Integers:
        """The coding matrix of dummies, kept sparse: each level's column, or -1."""
        columns = np.full(self.contrast.levels, -1)
        columns[np.delete(np.arange(len(columns)), self.omitted)] = np.arange(self.width)
        return columns

    def columns(self, codes: Integers) -> Floats:
        if self.reduced and not self.contrast.has_dummies:
            return self._matrix.take(codes, axis=1)
        # Levels with no column of their own go to a spare last row.
        spread = np.zeros((self.width + 1, len(codes)))
        spread[self._dummies.take(codes), np.arange(len(codes))] = 1
        return spread[:-1]


def arrange(variable: Variable, levels: Levels) -> Levels:
    """The levels in the order that `C(g, levels=...)` asks for, if it does."""
    listed = variable.node.named.get("levels") if is_call(variable.node, "C") else None
    if listed is None:
        return levels
    by_text = {level_text(level): level for level in levels}
    wanted = dict.fromkeys(_level_name(node, by_text) for node in _items(listed))
    if left_out := [text for text in by_text if text not in wanted]:
        raise DataError(
            f"The levels leave out {listing(left_out)}. List them, or drop those rows with where=.", listed.span
        )
    return tuple(by_text[text] for text in wanted if text in by_text)


def _items(listed: Node) -> tuple[Node, ...]:
    return listed.operands if is_call(listed, "c") else (listed,)


def contrast_of(variable: Variable, levels: Levels) -> Contrast:
    kind, reference = _written_contrast(variable.node)
    if kind == INDICATORS:
        return _indicators(variable.node.children[1], levels)
    if reference is None or len(levels) == 1:
        return Contrast(kind, len(levels), len(levels) - 1 if kind == "sas" else 0)
    return Contrast(kind, len(levels), _place(reference, levels, "be the reference"))


def _indicators(written: Node, levels: Levels) -> Contrast:
    if not isinstance(written, Call):
        return Contrast(INDICATORS, len(levels), 0)
    settings, omitted = written.named, list[int]()
    if "ref" in settings:
        omitted += [_place(node, levels, "be the reference") for node in _items(settings["ref"])]
    if "keep" in settings:
        kept = {_place(node, levels, "keep") for node in _items(settings["keep"])}
        omitted += [j for j in range(len(levels)) if j not in kept]
    return Contrast(INDICATORS, len(levels), omitted[0] if omitted else 0, tuple(dict.fromkeys(omitted)))


def _place(level: Node, levels: Levels, purpose: str) -> int:
    texts = list(map(level_text, levels))
    if (name := _level_name(level, texts)) not in texts:
        if (coded := place_of_code(levels, name)) is not None:
            return coded
        if alike := [text for text in texts if text in _TRUTHS and _TRUTHS[text] == _TRUTHS.get(name)]:
            return texts.index(alike[0])
        advice = suggest(name, texts) or f" Its levels are {listing(texts)}."
        raise DataError(f"The sample has no level {name} to {purpose}.{advice}", level.span)
    return texts.index(name)


def check_accuracy(variable: Variable, coding: Coding) -> None:
    kind, levels, *_ = coding.contrast
    if coding.reduced and kind == "poly" and levels > _MOST_POLY_LEVELS:
        problem = f"Polynomial contrasts are accurate for up to {_MOST_POLY_LEVELS} levels, not {levels:,}"
        raise DataError(f"{problem}. Use other contrasts, or poly() of a number.", variable.node.span)


def names_reference(variable: Variable) -> bool:
    return _written_contrast(variable.node)[1] is not None


def _written_contrast(node: Node) -> tuple[str, Node | None]:
    """The kind and the reference level, from `sum`, `"sum"`, `contr.sum`, `Sum` or `Treatment("west")`."""
    settings = node.named if is_call(node, "C") else {}
    given, reference = settings.get("contrast"), settings.get("ref")
    if given is None:
        return "treatment", reference
    word = given.function if isinstance(given, Call) else given.value if isinstance(given, String) else given.text
    if word == INDICATORS and len(settings) == 1:
        return word, given.named.get("ref") if isinstance(given, Call) else None
    if (kind := word.lower().removeprefix("contr.")) not in _CONTRASTS:
        raise SpecError(
            f'The contrasts are {listing(list(_CONTRASTS))}. For a reference level, write ref="...".', given.span
        )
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


def places_among(levels: "pd.Index[Any]", known: "Levels | pd.Index[Any]", bits: int = DOUBLE) -> Integers:
    """Each level's place among the `known` ones, or -1."""
    if isinstance(known, pd.Index):
        places = known.get_indexer(levels)
    else:
        place = {level: i for i, level in enumerate(known)}
        places = np.array([place.get(level, -1) for level in levels.tolist()], dtype=np.intp)
    if places.min(initial=0) < 0:
        # The same level may be a number in one table and text in another, or have fewer digits in one.
        place = {}
        for i, level in enumerate(known):
            text = level_text(as_typed(level, bits) if isinstance(level, float) else level)
            place[text] = -1 if text in place else i
        places[places < 0] = [place.get(level_text(level), -1) for level in levels[places < 0]]
    return places
