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
from betahat.files.output import check_target, write_text

_BY_SUFFIX = {
    ".json": Format.json,
    ".md": Format.markdown,
    ".tex": Format.latex,
    **dict.fromkeys((".html", ".htm"), Format.html),
}
_NOT_TEXT = (
    ".xlsx",
    ".xls",
    ".ods",
    ".docx",
    ".doc",
    ".pdf",
    ".png",
    ".dta",
    ".parquet",
    ".feather",
    ".gz",
    ".zip",
    ".bh",
)


class View(NamedTuple):
    """The ways to show one result. Only the one that is asked for is worked out."""

    document: Callable[[], Sequence[Element]]
    to_dict: Callable[[], Any]
    to_latex: Callable[[], str] | None = None  # where it is more than the document's


def check_places(*paths: str | None, inputs: Sequence[Path] = ()) -> None:
    """Refuse before any of several files is written."""
    places = [path for path in paths if path is not None and path != "-"]
    for i, path in enumerate(places):
        check_target(path, inputs)
        if os.path.realpath(path) in map(os.path.realpath, places[:i]):
            raise DataError(f"Two results would be written to {path}. Give each its own file.")


def check_names(output: str | None, report: str | None = None, *, is_csv: bool = False) -> None:
    """A file's extension must not promise what it will not hold."""
    suffix = Path(output or "").suffix.lower()
    if is_csv and suffix in (*_NOT_TEXT, *_BY_SUFFIX, ".tsv"):
        raise DataError(f"Predictions are written as CSV, not as {suffix}. End the name in .csv.")
    if not is_csv and suffix in (*_NOT_TEXT, ".csv", ".tsv"):
        cure = "End the name in .txt, .json, .md, .tex or .html. `betahat run --table` writes .csv, .xlsx and .docx."
        raise DataError(f"--output cannot write a {suffix} file. {cure}")
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise DataError(f"A report is an HTML page. End its name in .html, not {report}.")


def show(view: View, options: Mapping[str, Any], inputs: Sequence[Path] = ()) -> None:
    path = options["output"]
    chosen = options["format"] or _BY_SUFFIX.get(Path(path or "").suffix.lower(), Format.text)
    content = _rendered(view, chosen, colour=path in (None, "-") and wants_colour(sys.stdout))
    deliver(content + "\n", path, inputs, for_people=chosen == Format.text)


def deliver(content: str, path: str | None, inputs: Sequence[Path], *, for_people: bool = False) -> None:
    if path is None or path == "-":
        say(content, for_people=for_people)
    else:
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
