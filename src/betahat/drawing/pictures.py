"""A figure as the bytes of an image, in a style of its own."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from betahat.drawing.canvas import DRAWING, library
from betahat.errors import DataError, listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Text stays text, so that the browser's fonts draw the scripts that matplotlib's lack.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "betahat", "font.size": 9.5}
# By format, what matplotlib would add that differs from run to run.
_LEFT_OUT = {"png": (), "pdf": ("CreationDate",), "svg": ("Date", "Creator", "Format", "Type")}


@contextmanager
def _house_style() -> Iterator[None]:
    """It looks the same whatever style the caller uses, and leaves that style as it was."""
    with DRAWING, library("style").context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def format_of(path: str) -> str:
    if (kind := Path(path).suffix.lower()[1:]) not in _LEFT_OUT:
        choices = listing([f".{own}" for own in _LEFT_OUT], conjunction="or")
        raise DataError(f"A plot is an image. End its name in {choices}, not {path}.")
    return kind


def picture(draw: Callable[["Figure"], object], size: tuple[float, float], kind: str) -> bytes:
    with _house_style():
        figure, buffer = library("figure").Figure(figsize=size, layout="constrained"), io.BytesIO()
        draw(figure)
        for points in figure.findobj(lambda artist: artist.get_gid() == "rows"):
            points.set_rasterized(True)  # as vectors they would take several times the room
        figure.savefig(buffer, format=kind, dpi=170, metadata=dict.fromkeys(_LEFT_OUT[kind]))
    return buffer.getvalue()
