"""A result in the format asked for, on standard output or in a file."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from betahat.cli.console import say, wants_colour
from betahat.cli.options import Format
from betahat.display import html, latex, markdown, text
from betahat.display.document import Element
from betahat.errors import DataError

_BY_SUFFIX = {
    ".json": Format.json,
    ".md": Format.markdown,
    ".tex": Format.latex,
    **dict.fromkeys((".html", ".htm"), Format.html),
}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".pdf", ".png", ".dta", ".parquet", ".feather", ".gz", ".zip")


class View(NamedTuple):
    """The ways to show one result. Only the one that is asked for is worked out."""

    document: Callable[[], Sequence[Element]]
    to_dict: Callable[[], Any]
    to_latex: Callable[[], str] | None = None  # where it is more than the document's


def check_places(*paths: str | None) -> None:
    """Refuse before any work is done, and so before any of several files is written."""
    from betahat.files.output import check_target

    places = [path for path in paths if path is not None and path != "-"]
    for i, path in enumerate(places):
        check_target(path)
        if os.path.realpath(path) in map(os.path.realpath, places[:i]):
            raise DataError(f"Two results would be written to {path}. Give each its own file.")


def check_text(path: str | None, *also: str) -> None:
    """A file's extension must not promise what it will not hold."""
    if (suffix := Path(path or "").suffix.lower()) in (*_NOT_TEXT, *also):
        cure = "End the name in .txt, .json, .md, .tex or .html. `betahat run --table` writes .csv and .xlsx."
        raise DataError(f"--output cannot write a {suffix} file here. {cure if also else 'End the name in .csv.'}")


def show(view: View, options: Mapping[str, Any], inputs: Sequence[Path] = ()) -> None:
    path = options["output"]
    chosen = options["format"] or _BY_SUFFIX.get(Path(path or "").suffix.lower(), Format.text)
    content = _rendered(view, chosen, colour=path in (None, "-") and wants_colour(sys.stdout))
    deliver(content + "\n", path, inputs, for_people=chosen == Format.text)


def deliver(content: str, path: str | None, inputs: Sequence[Path], *, for_people: bool = False) -> None:
    if path is None or path == "-":
        say(content, for_people=for_people)
    else:
        from betahat.files.output import write_text

        write_text(path, content, inputs)


def _rendered(view: View, chosen: Format, *, colour: bool) -> str:
    match chosen:
        case Format.json:
            return json.dumps(view.to_dict(), indent=2, allow_nan=False)
        case Format.markdown:
            return markdown.to_markdown(view.document())
        case Format.latex:
            return view.to_latex() if view.to_latex else latex.to_latex(view.document())
        case Format.html:
            return html.to_page(view.document())
        case Format.text:
            return text.to_text(view.document(), colour=colour)
