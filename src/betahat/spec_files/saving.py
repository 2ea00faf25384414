"""What a .bh file writes, and where."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from betahat.errors import DataError, Span, SpecError
from betahat.files.output import check_target, make_folder
from betahat.language.spec import plain_value
from betahat.spec_files.opening import OpenFile


class Output(NamedTuple):
    name: str  # as the file has it
    line: Span
    write: Callable[[Path, Sequence[Path]], None]  # to a path, and never over the inputs


def saved_names(line: Span) -> list[str]:
    """A name in quotes is one, whatever it holds."""
    text = plain_value(line)
    return [text] if line.text.startswith(("'", '"')) else [name.strip() for name in text.split(",")]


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
