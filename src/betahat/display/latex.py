"""Renders a document as a LaTeX fragment, which needs only the booktabs package."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

from betahat.display.document import Element, Fields, Grid, Heading, Spanner
from betahat.display.latex_letters import portable
from betahat.display.marked import Marked
from betahat.display.numbers import UNDEFINED, figure
from betahat.errors import SpecError, printable

_LONGEST_LABEL = 32  # characters; a longer one wraps
_HEADING_ROOM = 8  # characters to a line of a heading, for each column under it and one more
_GAP, _CENTRED_GAP = 3, 4  # characters between columns
# The space after a centred column is for stars, which take no room of their own. Some reach far into it.
_CENTRED, _STARRED = r"c@{\hspace{1.5em}}", r"c@{\hspace{2.25em}}"
_MOST_OVERHANG, _STARRED_EXTRA = 1.5, 1.5  # characters: of stars in the usual space; and by which the other is wider
# A standard article's line holds about this many characters of a table in each size of type.
_SIZES = {"": 76, r"\small": 88, r"\footnotesize": 98, r"\scriptsize": math.inf}
# Where even that is too wide, graphicx scales the table if it is loaded. Otherwise it runs into both margins alike.
_SHRINK = r"\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0=\hbox{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"

_WORDS = {
    "\\": "backslash",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
    "`": "asciigrave",
    "'": "quotesingle",
}
_MATHS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "√": r"\surd"}
_MATHS |= {"∆": r"\Delta", "′": "'", "ς": r"\varsigma", "ο": "o", "λ": r"\lambda", "Λ": r"\Lambda", "~": r"\sim"}
# pdfLaTeX has Greek only in maths, and no commands for the capitals that look Latin.
_GREEK = {letter: unicodedata.name(letter).split()[-1] for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"}
_MATHS |= {letter: "\\" + (name.title() if letter.isupper() else name.lower()) for letter, name in _GREEK.items()}
_MATHS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", (rf"\mathrm{{{latin}}}" for latin in "ABEZHIKMNOPTX"), strict=True))
_MATHS |= {toned: rf"\acute{{{_MATHS[bare]}}}" for toned, bare in zip("άέήίόύώΆΈΉΊΌΎΏ", "αεηιουωΑΕΗΙΟΥΩ", strict=True)}
_MATHS |= {"ϊ": r"\ddot{\iota}", "ϋ": r"\ddot{\upsilon}", "ΐ": r"\acute{\ddot{\iota}}", "ΰ": r"\acute{\ddot{\upsilon}}"}
_ESCAPES = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: rf"\text{word}{{}}" for mark, word in _WORDS.items()},
        **{mark: f"${code}$" for mark, code in _MATHS.items()},
        **{mark: rf"\textsubscript{{{digit}}}" for digit, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        **{mark: rf"\textsuperscript{{{digit}}}" for digit, mark in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
        **{mark: f"{{{mark}}}" for mark in "[*"},  # after a line break, these would be its arguments
        '"': r"\texttt{\char34}",
    }
)


def to_latex(document: Iterable[Element]) -> str:
    return "\n\n".join(filter(None, map(_element, document)))


def to_latex_table(grid: Grid, notes: Sequence[str], caption: str | None, label: str | None) -> str:
    """A table with notes as wide as itself. A caption or a label makes it a float."""
    lines, is_wide = [_grid(grid)], _width(grid) > _SIZES[""]
    if notes or is_wide:
        said = r"\par".join(f" {plain(note)}\n" for note in notes)
        box = "\n".join(
            [r"\begin{minipage}{\wd0}\usebox0\par\smallskip\footnotesize\raggedright", said + r"\end{minipage}"]
        )
        lines = [r"\noindent{\setbox0=\hbox{%", lines[0] + "}%"]
        lines += [_SHRINK, rf"\makebox[\linewidth]{{{box}}}}}"] if is_wide else [box + "}"]
    if caption is None and label is None:
        return "\n".join(lines)
    check_label(label)
    anchor = rf"\label{{{label}}}" if label else ""
    title = rf"\caption{{{plain(caption or '')}}}{anchor}\medskip"
    return "\n".join([r"\begin{table}[htbp]", r"\centering", title, *lines, r"\end{table}"])


def check_label(label: object) -> None:
    if label is not None and not (isinstance(label, str) and re.fullmatch(r"[\w:.-]+", label)):
        raise SpecError("A LaTeX label has only letters, digits and the marks _ : . -, as in tab:wages.")


def plain(text: str) -> str:
    """Text that stays text, with no ligature made of its hyphens. Only what its author has marked is LaTeX."""
    if isinstance(text, Marked):
        # The braces keep a command such as \bfseries, or a leading [, from acting on what stands about it.
        return "".join(f"{{{part.text}}}" if part.is_latex else plain(part.text) for part in text.parts)
    text = unicodedata.normalize("NFC", re.sub(r"\s", " ", printable(text)))
    return portable(re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES)))


def _element(element: Element) -> str:
    if isinstance(element, Heading):
        command = "subsection" if element.major else "subsubsection"
        return rf"\{command}*{{{plain(element.text)}}}"
    if isinstance(element, Fields):
        return _fields(element) if element.items else ""
    if isinstance(element, Grid):
        return "\\noindent\n" + _grid(element)
    return r"\noindent " + "\\newline\n".join(map(plain, filter(None, element.lines)))


def _fields(fields: Fields) -> str:
    """A list, since a tabular cannot break across pages."""
    items = [rf"\item[{{{'--' if label == '-' else plain(label)}}}] {plain(text)}" for label, text in fields.items]
    return "\n".join([r"\begin{description}\setlength{\itemsep}{0pt}", *items, r"\end{description}"])


def _figure(cell: str) -> str:
    if cell == UNDEFINED:
        return "--"
    if (parts := figure(cell)) is None:
        return plain(cell)
    number = re.sub(r",(?=\d)", "{,}", parts[0]).replace("inf", r"\infty").replace("<", "{<}")
    number = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", number)
    stars = rf"\rlap{{$^{{{parts[1]}}}$}}" if parts[1] else ""
    return f"${number}${stars}"


def _label(text: str) -> str:
    """A long one grows upwards, so that the standard error stays directly below its estimate."""
    return (
        rf"\parbox[b]{{15em}}{{\raggedright\strut {plain(text)}\strut}}" if len(text) > _LONGEST_LABEL else plain(text)
    )


def _heading_lines(spanner: Spanner) -> list[str]:
    """A long one is broken, so that it does not push its columns apart."""
    if isinstance(spanner.text, Marked):
        return [spanner.text]
    return textwrap.wrap(spanner.text, _HEADING_ROOM * (spanner.stop - spanner.start + 1), break_long_words=False)


def _length(cell: str) -> int:
    """In characters, roughly. An exponent is set as a power of ten, which is longer."""
    return len(cell.rstrip("*")) + 2 * cell.count("e") if figure(cell) else min(len(cell), _LONGEST_LABEL)


def _alignments(grid: Grid) -> list[str]:
    """Of each column."""

    def centred(column: Sequence[str]) -> str:
        widest = max(map(_length, column))
        reach = (len(parts[1]) - (widest - _length(cell)) / 2 for cell in column if (parts := figure(cell)))
        return _STARRED if max(reach, default=0) > _MOST_OVERHANG else _CENTRED

    columns = list(zip(grid.header, *grid.rows, strict=True))[grid.labels :]
    return ["l"] * grid.labels + [centred(own) if grid.centred else "r" for own in columns]


def _tier(grid: Grid, tier: Sequence[Spanner], alignments: Sequence[str]) -> list[str]:
    def heading(spanner: Spanner) -> str:
        lines, width = list(map(plain, _heading_lines(spanner))), spanner.stop - spanner.start
        text = r"\shortstack{" + r"\\".join(lines) + "}" if len(lines) > 1 else "".join(lines)
        centred = _STARRED if alignments[spanner.stop - 1] == _STARRED else _CENTRED if grid.centred else "c"
        return rf"\multicolumn{{{width}}}{{{centred}}}{{{text}}}" if text or width > 1 else ""

    cells = list(map(heading, grid.filled(tier)))
    trim = "l{0.2em}r{1.2em}" if grid.centred else "lr"
    rules = " ".join(rf"\cmidrule({trim}){{{own.start + 1}-{own.stop}}}" for own in tier if own.ruled)
    return [" & ".join(cells) + r" \\", *filter(None, [rules])]


def to_tabular(grid: Grid) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join([*map(_label, cells[: grid.labels]), *map(_figure, cells[grid.labels :])]) + r" \\"

    alignments = _alignments(grid)
    lines = [rf"\begin{{tabular}}{{{''.join(alignments)}}}", r"\toprule"]
    lines += [own for tier in grid.tiers for own in _tier(grid, tier, alignments)]
    lines.append(" & ".join(map(plain, grid.header)) + r" \\")
    for i, row in enumerate(grid.rows):
        if i == 0 or i in grid.breaks:
            lines.append(r"\midrule")
        is_title = i in grid.titles
        lines.append(rf"\multicolumn{{{len(row)}}}{{l}}{{\textit{{{plain(row[0])}}}}} \\" if is_title else line(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _grid(grid: Grid) -> str:
    width, tabular = _width(grid), to_tabular(grid)
    size = next(size for size, room in _SIZES.items() if width <= room)
    return f"{{{size}\\setlength{{\\tabcolsep}}{{3pt}}%\n{tabular}}}" if size else tabular


def _width(grid: Grid) -> float:
    """In characters, roughly."""
    gap = _CENTRED_GAP if grid.centred else _GAP
    tiers = [[own._replace(text=max(_heading_lines(own), key=len, default="")) for own in tier] for tier in grid.tiers]
    for_stars = _STARRED_EXTRA * _alignments(grid).count(_STARRED)
    return for_stars + sum(width + gap for width in grid._replace(tiers=tiers).widths(_length, gap))
