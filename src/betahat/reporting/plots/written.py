"""A plot that is asked for in words, as in binscatter(educ, bins=20), for a file or a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from betahat.drawing.canvas import PANELS_SIZE, SIZE, TEXT, labelled
from betahat.drawing.pictures import picture
from betahat.errors import Span, SpecError, printable
from betahat.language.arithmetic import constant
from betahat.language.functions import TRUTHS
from betahat.language.nodes import Call, Name, Node, Number, Prefix, String, is_call
from betahat.language.parser import parse_expression
from betahat.postestimation.results import Results
from betahat.reporting.plots import kinds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOT_TYPED = ("ax", "figure")


@dataclass(frozen=True, eq=False)
class WrittenPlot:
    models: Mapping[str, Results]
    kind: str | None  # None for the model's first
    name: str | None
    options: Mapping[str, object]
    # What takes the place of the plot's own. An empty title is for a figure that gets its caption elsewhere.
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    size: tuple[float, float] | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # of variables

    @classmethod
    def of(cls, models: Mapping[str, Results], text: str | Span | None) -> "WrittenPlot":
        if text is None:
            return cls(models, None, None, {})
        if isinstance(node := parse_expression(text), Name):
            return cls(models, node.name, None, {})
        if not isinstance(node, Call) or len(node.positional) > 1 or any(own in node.keywords for own in _NOT_TYPED):
            raise SpecError("A plot is its kind, then any variable and settings: curve(educ, level=0.9).", node.span)
        name = next((own.name if isinstance(own, Name) else str(_value(own)) for own in node.positional), None)
        return cls(models, node.function, name, {key: _value(own) for key, own in node.named.items()})

    def picture(self, kind: str) -> bytes:
        """In the format `kind`, such as png."""
        return picture(self._draw, self.size or SIZE, kind)

    def _draw(self, figure: "Figure") -> None:
        is_of_coefficients = len(self.models) > 1 or self.kind in kinds.OF_MANY
        options = {"labels": self.labels, **self.options} if is_of_coefficients else self.options
        with labelled({} if is_of_coefficients else self.labels):
            drawn = kinds.plot_of_many(self.models, self.kind, self.name, options, figure)
        if drawn is figure:
            figure.set_size_inches(self.size or PANELS_SIZE)
            for text, letter in zip(
                self._lettering, (figure.suptitle, figure.supxlabel, figure.supylabel), strict=True
            ):
                if text:
                    letter(text, **TEXT)
            return
        ax = figure.axes[0]
        for text, own in zip(self._lettering[1:], (ax.xaxis.label, ax.yaxis.label), strict=True):
            if text is not None:
                own.set(text=text, **TEXT)
        if self.title is not None:
            ax.set_title(printable(self.title), loc="left", fontsize="medium", **TEXT)

    @property
    def _lettering(self) -> tuple[str | None, ...]:
        return tuple(text and printable(text) for text in (self.title, self.xlabel, self.ylabel))


def _value(node: Node) -> object:
    """As Python would be given it. A word or a term needs no quotes, and c(a=1) is a dict."""
    if is_call(node, "c"):
        return {key: _value(own) for key, own in node.named.items()} or [_value(own) for own in node.operands]
    if isinstance(node, Number | Prefix):
        return int(number) if (number := constant(node)).is_integer() else number
    if isinstance(node, Name):
        return bool(TRUTHS[node.name]) if node.name in TRUTHS else node.name
    return node.value if isinstance(node, String) else node.text
