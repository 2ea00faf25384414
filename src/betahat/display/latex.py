"""Renders a document as a LaTeX fragment, which needs only the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from betahat.display.document import Element, Fields, Grid, Heading
from betahat.display.numbers import UNDEFINED, figure
from betahat.errors import SpecError, printable

_LONGEST_LABEL = 32  # characters; a longer one is set in a column that wraps

_WORDS = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
    "`": "asciigrave",
    "'": "quotesingle",
}
_MATHS = {"−": "-", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∞": r"\infty", "√": r"\surd"}
_MATHS |= {"∆": r"\Delta", "′": "'", "ς": r"\varsigma", "ο": "o", "λ": r"\lambda", "Λ": r"\Lambda", "*": "*"}
# pdfLaTeX has Greek only in maths, and no commands for the capitals that look Latin.
_GREEK = {letter: unicodedata.name(letter).split()[-1] for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"}
_MATHS |= {letter: "\\" + (name.title() if letter.isupper() else name.lower()) for letter, name in _GREEK.items()}
_MATHS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", (rf"\mathrm{{{latin}}}" for latin in "ABEZHIKMNOPTX"), strict=True))
_ESCAPES = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        **{mark: rf"\text{word}{{}}" for mark, word in _WORDS.items()},
        **{mark: f"${code}$" for mark, code in _MATHS.items()},
        **{mark: rf"\textsubscript{{{digit}}}" for digit, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")},
        **{mark: rf"\textsuperscript{{{digit}}}" for digit, mark in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
        "[": "{[}",  # after a line break it would open an optional argument
        '"': r"\texttt{\char34}",
    }
)


def to_latex(document: Iterable[Element]) -> str:
    return "\n\n".join(filter(None, map(_element, document)))


def to_latex_table(grid: Grid, notes: Sequence[str], caption: str | None, label: str | None) -> str:
    """A table with notes as wide as itself. A caption or a label makes it a float."""
    lines = [_grid(grid)]
    if notes:
        box = [
            r"\begin{minipage}{\wd0}\usebox0\par\smallskip\footnotesize\raggedright",
            r"\par".join(f" {plain(note)}\n" for note in notes) + r"\end{minipage}}",
        ]
        lines = [r"{\setbox0=\hbox{%", lines[0] + "}%", *box]
    if caption is None and label is None:
        return "\n".join(lines)
    if label is not None and not re.fullmatch(r"[\w:.-]+", label):
        raise SpecError("A LaTeX label has only letters, digits and the marks _ : . -, as in tab:wages.")
    title = rf"\caption{{{plain(caption or '')}}}" + rf"\label{{{label}}}" * bool(label) + r"\medskip"
    return "\n".join([r"\begin{table}[htbp]", r"\centering", title, *lines, r"\end{table}"])


def plain(text: str) -> str:
    """Text that stays text, with no ligature made of its hyphens."""
    text = unicodedata.normalize("NFC", re.sub(r"\s", " ", printable(text)))
    return re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))


def _element(element: Element) -> str:
    if isinstance(element, Heading):
        return rf"\{'sub' * (not element.major)}subsection*{{{plain(element.text)}}}"
    if isinstance(element, Fields):
        # A list, since a tabular cannot break across pages.
        labels = ["--" if label == "-" else plain(label) for label, _ in element.items]
        items = [rf"\item[{{{label}}}] {plain(text)}" for label, (_, text) in zip(labels, element.items, strict=True)]
        return "\n".join([r"\begin{description}\setlength{\itemsep}{0pt}", *items, r"\end{description}"]) * bool(items)
    if isinstance(element, Grid):
        return "\\noindent\n" + _grid(element)
    return r"\noindent " + "\\newline\n".join(map(plain, filter(None, element.lines)))


def _figure(cell: str) -> str:
    if cell == UNDEFINED:
        return "--"
    if (parts := figure(cell)) is None:
        return plain(cell)
    number = re.sub(r",(?=\d)", "{,}", parts[0]).replace("inf", r"\infty").replace("<", "{<}")
    number = re.sub(r"e\+?(-?)0*(\d+)", r"{\\times}10^{\1\2}", number)
    return f"${number}$" + rf"\rlap{{$^{{{parts[1]}}}$}}" * bool(parts[1])


def _grid(grid: Grid) -> str:
    def line(cells: Sequence[str], words: int) -> str:
        return " & ".join([*map(plain, cells[:words]), *map(_figure, cells[words:])]) + r" \\"

    long = [any(len(row[j]) > _LONGEST_LABEL for row in grid.rows) for j in range(grid.labels)]
    columns = "".join("p{15em}" if wraps else "l" for wraps in long)
    columns += (r"c@{\hspace{1.5em}}" if grid.centred else "r") * (len(grid.header) - grid.labels)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(grid.header, len(grid.header))]
    for i, row in enumerate(grid.rows):
        lines += [r"\midrule"] * (i == 0 or i in grid.breaks) + [line(row, grid.labels)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])
