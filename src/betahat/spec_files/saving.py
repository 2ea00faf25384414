"""What a .bh file writes, and where."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from betahat.errors import DataError, Span, SpecError
from betahat.files.output import check_target, make_folder
from betahat.language.spec_file import uncommented
from betahat.spec_files.opening import OpenFile

_NAME = re.compile(r"""("[^"]*"|'[^']*')|([^,\s][^,]*)""")
_TWO_NAMES = re.compile(r"\.[A-Za-z]{2,4}[\s;]+\S")


class Output(NamedTuple):
    name: str  # as the file has it
    line: Span
    write: Callable[[Path, Sequence[Path]], None]  # to a path, and never over the inputs


def saved_names(line: Span) -> list[str]:
    """A name in quotes is one, whatever it holds."""
    names = []
    for quoted, plain in _NAME.findall(uncommented(line).text):
        if _TWO_NAMES.search(plain):
            raise SpecError("Put commas between the names of files, or quotes around one name.", line)
        names.append(quoted[1:-1] or plain.strip())
    return names


def write_all(file: OpenFile, outputs: Sequence[Output], folder: Path, reserved: Sequence[str]) -> tuple[Path, ...]:
    """Nothing is written until every place has been checked. The `reserved` paths are for the caller's own results."""
    taken, paths = {os.path.realpath(path) for path in reserved}, []
    for name, line, _ in outputs:
        with file.blaming(line):
            paths.append(path := _within(folder, name))
            if (real := os.path.realpath(path)) in taken:
                raise DataError(f"Two results would be written to {name}. Give each its own file.")
            taken.add(real)
            check_target(path, file.inputs, needs_folder=False)
    for path, (_, line, write) in zip(paths, outputs, strict=True):
        with file.blaming(line):
            make_folder(path.parent)
            write(path, file.inputs)
    return tuple(paths)


def _within(folder: Path, name: str) -> Path:
    """A file may come from anyone, so it cannot reach past its own folder, even by a link."""
    path = folder / name
    if (
        "\0" in name
        or name.startswith("~")
        or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
    ):
        raise SpecError(
            f"A .bh file saves only within its own folder, and {name} is outside it. Give a name such as "
            "results/main.tex. To put everything elsewhere, run the file with a folder of your choice."
        )
    return path
