"""The figures of a .bh file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from betahat.errors import Span, SpecError
from betahat.language.arithmetic import constant
from betahat.language.parser import parse_claims
from betahat.language.spec_file import wording
from betahat.spec_files.exhibits import ExhibitLines
from betahat.spec_files.models import FileModels

if TYPE_CHECKING:
    from betahat.reporting.plots.written import WrittenPlot

LINES = ("models", "plot", "title", "xlabel", "ylabel", "size", "save")
_SMALLEST, _LARGEST = 2, 30  # inches


def figure_of(lines: ExhibitLines, models: FileModels, labels: Mapping[str, str]) -> "WrittenPlot":
    from betahat.reporting.plots.written import WrittenPlot

    lines.check(LINES)
    plot = WrittenPlot.of(models.named(lines.only("models")), lines.only("plot"))
    title, xlabel, ylabel = (own and wording(own) for own in map(lines.only, ("title", "xlabel", "ylabel")))
    size = lines.only("size")
    return replace(plot, title=title, xlabel=xlabel, ylabel=ylabel, size=size and _size(size), labels=labels)


def _size(line: Span) -> tuple[float, float]:
    sides = [constant(claim.sides[0]) for claim in parse_claims(line) if not claim.relations]
    if len(sides) != 2 or not all(_SMALLEST <= side <= _LARGEST for side in sides):
        raise SpecError(f"size is a width and a height in inches, from {_SMALLEST} to {_LARGEST}: 6, 4.", line)
    return sides[0], sides[1]
