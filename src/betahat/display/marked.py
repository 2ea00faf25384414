"""Wording that its author has marked as LaTeX, and how it reads in every other format."""

import re
import secrets
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple, Self

from betahat.errors import SpecError


class Face(Enum):
    ITALIC = auto()
    BOLD = auto()
    LOWERED = auto()
    RAISED = auto()


class Styled(NamedTuple):
    text: str
    faces: frozenset[Face] = frozenset()


class Wording(NamedTuple):
    text: str
    is_latex: bool


_KEYED = r"\\(?:cite[a-z]*|[a-z]*ref|label|url)\{([^{}]*)\}"  # whose argument is a key, in which _ is no mark
_TOKEN = re.compile(_KEYED + r"|\\[A-Za-z]+ *|\\.|-{2,3}|``|''|.", re.DOTALL)
_FACES = dict.fromkeys(("textit", "emph", "mathit", "textsl"), Face.ITALIC)
_FACES |= dict.fromkeys(("textbf", "mathbf", "boldsymbol", "bm"), Face.BOLD)
_FACES |= {"textsubscript": Face.LOWERED, "textsuperscript": Face.RAISED}
_UPRIGHT = ("text", "textrm", "mathrm", "operatorname", "mbox")  # within maths
_UNSEEN = ("hspace", "vspace", "phantom")  # nor is their argument
_SYMBOLS = {"~": "\u00a0", "--": "–", "---": "—", "``": "“", "''": "”", "\\\\": " ", r"\!": "", r"\/": "", r"\-": ""}
_SYMBOLS |= dict.fromkeys((r"\,", r"\;", r"\:", r"\quad", r"\qquad", r"\newline", r"\par"), " ")
_NAMED = """
    ×times ·cdot ±pm ≤le ≤leq ≥ge ≥geq ≠ne ≠neq ≈approx ∼sim ∞infty √sqrt ∑sum ∂partial ∈in →to →rightarrow …dots
    …ldots …cdots †dag †dagger ‡ddag ‡ddagger ✓checkmark ′prime ∗ast °circ °textdegree £pounds €euro ℓell ∣mid
    εvarepsilon φvarphi λlambda ΛLambda ßss øo §S <textless >textgreater
"""
_SYMBOLS |= {"\\" + own[1:]: own[0] for own in _NAMED.split()}
_SYMBOLS |= dict.fromkeys(
    (rf"\{name}" for name in ("left", "right", "small", "footnotesize", "bfseries", "itshape", "bf", "it", "em")), ""
)
_ACCENTS = {"hat": "\u0302", "widehat": "\u0302", "bar": "\u0304", "overline": "\u0304", "tilde": "\u0303"}
_ACCENTS |= {"dot": "\u0307", "'": "\u0301", "`": "\u0300", '"': "\u0308", "^": "\u0302", "~": "\u0303"}
_ACCENTS |= {"c": "\u0327", "v": "\u030c"}
_SCRIPTS = {
    Face.RAISED: ("^", dict(zip("0123456789+−-=()ni*∗′†°", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱ**′†°", strict=True))),
    Face.LOWERED: ("_", dict(zip("0123456789+−-=()", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎", strict=True))),
}
_DEEPEST = 50  # braces within braces


class Marked(str):
    """Its value is the nearest plain text, so whatever knows nothing of LaTeX shows that."""

    parts: tuple[Wording, ...]
    stretches: tuple[Styled, ...]

    def __new__(cls, parts: Sequence[Wording]) -> Self:
        each = [own for text, is_latex in parts for own in (_Reader(text).read() if is_latex else [Styled(text)])]
        stretches = tuple(
            Styled(unicodedata.normalize("NFC", "".join(own.text for own in alike)), faces)
            for faces, alike in groupby(each, lambda own: own.faces)
        )
        self = super().__new__(cls, _flattened(stretches))
        self.parts, self.stretches = tuple(parts), stretches
        return self

    def __getnewargs__(self) -> tuple[tuple[Wording, ...]]:  # type: ignore[override]
        return (self.parts,)

    def __str__(self) -> str:
        return self


def latex(source: str) -> str:
    r"""Mark a label, a title, a heading or a note as LaTeX, as in latex(r"$\beta_1$").

    A .tex file gets it as it is, and other formats its nearest likeness. Never pass it text from the data.
    """
    if not isinstance(source, str):
        raise SpecError(f'latex takes text, as in latex(r"$\\beta$"), but got {type(source).__name__}.')
    if controls := re.search(r"[\x00-\x09\x0b-\x1f\x7f]", source):
        raise SpecError(
            f"This LaTeX holds the control character {controls[0]!r}. In Python, put r before the quotes: "
            'latex(r"$\\beta$").'
        )
    return source if isinstance(source, Marked) else Marked([Wording(source.replace("\n", " "), is_latex=True)])


def _flattened(stretches: Sequence[Styled]) -> str:
    """R² where there are such characters, and y_(t−1) where there are not."""
    text = ""
    for scripts, alike in groupby(stretches, lambda own: own.faces & _SCRIPTS.keys()):
        own = "".join(stretch.text for stretch in alike)
        for sign, small in (_SCRIPTS[face] for face in _SCRIPTS if face in scripts):
            is_small = all(character in small for character in own)
            own = "".join(map(small.__getitem__, own)) if is_small else sign + (own if own.isalnum() else f"({own})")
        text += own
    return text


class _Reader:
    """Knows the LaTeX that tables are labelled with. Any other command leaves its argument, or else its name."""

    def __init__(self, source: str) -> None:
        self.source, self.tokens = source, [own[0] for own in _TOKEN.finditer(source)][::-1]
        self.in_maths, self.depth = False, 0

    def read(self) -> list[Styled]:
        found = list(self._until(None, frozenset(), upright=False))
        if self.in_maths:
            raise self._fault(r"a $ that is not closed. For a dollar sign, write \$")
        return found

    def _fault(self, what: str) -> SpecError:
        return SpecError(f"The LaTeX {self.source} has {what}.")

    def _until(self, end: str | None, faces: frozenset[Face], upright: bool) -> Iterator[Styled]:
        while (self.tokens[-1] if self.tokens else None) != end:
            yield from self._next(faces, upright)
        del self.tokens[-1:]

    def _next(self, faces: frozenset[Face], upright: bool) -> list[Styled]:
        """A character, a group, or a command with its argument."""
        if not self.tokens or self.tokens[-1] in ("}", "\\"):
            raise self._fault("braces that do not match, or a command that is cut short")
        if self.depth > _DEEPEST:
            raise self._fault(f"more than {_DEEPEST} levels")
        self.depth += 1
        found = self._meaning(self.tokens.pop(), faces, upright)
        self.depth -= 1
        return found

    def _meaning(self, token: str, faces: frozenset[Face], upright: bool) -> list[Styled]:
        if token == "{":
            return list(self._until("}", faces, upright))
        if token in ("$", r"\(", r"\)"):
            self.in_maths = not self.in_maths
            return []
        if token in ("_", "^") and self.in_maths:
            return self._next(faces | {Face.LOWERED if token == "_" else Face.RAISED}, upright)
        if token in ("%", "&", "#", "_", "^"):
            cure = "Put it between $ and $" if token == "^" else f"For the sign itself, write \\{token}"
            raise self._fault(f"a bare {token}, which would break the table. {cure}")
        if keyed := re.fullmatch(_KEYED, token):
            return [] if token.startswith(r"\label") else [Styled(keyed[1], faces)]
        if token.startswith("\\"):
            return self._command(token, faces, upright)
        if self.in_maths and not upright:
            return [Styled(token.replace("-", "−"), faces | {Face.ITALIC} if token.isalpha() else faces)]
        return [Styled(_SYMBOLS.get(token, token), faces)]

    def _command(self, token: str, faces: frozenset[Face], upright: bool) -> list[Styled]:
        name = token[1:].rstrip() or " "
        if name in _FACES:
            return self._next(faces | {_FACES[name]}, upright)
        if name == "ensuremath":
            before, self.in_maths = self.in_maths, True
            found, self.in_maths = self._next(faces, upright=False), before
            return found
        if name in _UPRIGHT:
            return self._next(faces, upright=True)
        if name in _ACCENTS:
            return [own._replace(text=own.text + _ACCENTS[name]) for own in self._next(faces, upright)]
        if name == "frac":
            above, below = (_bracketed(self._next(faces, upright), faces) for _ in range(2))
            return [*above, Styled("/", faces), *below]
        symbol = _symbol(name)
        if symbol is None and name.isalpha() and self.tokens[-1:] == ["{"]:
            argument = self._next(faces, upright)
            return [] if name in _UNSEEN else argument
        space = " " if token[2:].endswith(" ") and symbol != "" else ""
        return [Styled((name if symbol is None else symbol) + space, faces)]


def _bracketed(part: list[Styled], faces: frozenset[Face]) -> list[Styled]:
    is_simple = "".join(own.text for own in part).isalnum()
    return part if is_simple else [Styled("(", faces), *part, Styled(")", faces)]


def _symbol(name: str) -> str | None:
    with suppress(KeyError):
        if name.isalpha():
            return unicodedata.lookup(f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name}")
    return _SYMBOLS.get("\\" + name)


class Marks:
    """Carries marks through code that joins text, as in "First-stage F, {label}", by tokens that data cannot guess."""

    def __init__(self) -> None:
        self._key, self._held = secrets.token_hex(16), list[tuple[Wording, ...]]()

    def hidden(self, text: str) -> str:
        if not isinstance(text, Marked):
            return text
        if text.parts not in self._held:
            self._held.append(text.parts)
        return f"{self._key}<{self._held.index(text.parts)}>"

    def restored(self, text: str) -> str:
        if self._key not in text:
            return text
        pieces = re.split(rf"{self._key}<(\d+)>", text)
        each = (self._held[int(own)] if i % 2 else [Wording(own, is_latex=False)] for i, own in enumerate(pieces))
        return Marked([part for parts in each for part in parts if part.text])
