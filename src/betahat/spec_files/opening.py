"""A .bh file, read and parsed, with the data that it names."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from betahat import limits
from betahat.data.table import Source
from betahat.errors import Error, Span, SpecError, pointing_at
from betahat.files.source import find_source, reading
from betahat.files.text import text_blocks
from betahat.job import open_data, settings_of, vocabulary_of
from betahat.language.spec import Spec
from betahat.language.spec_file import SpecFile, parse_file
from betahat.language.vocabulary import Vocabulary
from betahat.options.fits import READING_OPTIONS
from betahat.planner.planning import Functions
from betahat.reporting.inputs import source_files

Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class OpenFile:
    label: str
    path: Path
    folder: Path  # that its paths start from
    written: SpecFile
    functions: Functions | None
    _sources: dict[tuple[object, ...], Source] = field(default_factory=dict, init=False)

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The file itself, and the data files that have been opened."""
        return (self.path, *dict.fromkeys(source_files(self._sources.values())))

    def blaming(self, fallback: Span | None) -> AbstractContextManager[None]:
        return _blaming(self.label, fallback)

    def source(self, settings: Settings) -> Source:
        """All that read the same data in the same way share them."""
        if (key := _data_key(settings)) not in self._sources:
            readers = [spec for spec in self.written.specs if _data_key(self.settings(spec)) == key]
            self._sources[key] = open_data(settings, readers, self.folder)
        return self._sources[key]

    def settings(self, spec: Spec) -> Settings:
        with self.blaming(spec.formula.span):
            return settings_of(spec.options, {})

    def options_at(self, line: Span, *, may_be_own: bool = False) -> Mapping[str, Span]:
        """For a line that is about the data: those above the first model, or if they name none, the last model's.

        With `may_be_own`, a line that is indented under a model has that model's.
        """
        above = [spec for spec in self.written.specs if spec.formula.span.start < line.start]
        is_own = (may_be_own and is_indented(line)) or "data" not in self.written.options
        return above[-1].options if above and is_own else self.written.options

    def vocabulary(self, source: Source) -> Vocabulary:
        return vocabulary_of(source, self.written.definitions, self.functions)


def _data_key(settings: Settings) -> tuple[object, ...]:
    data = os.path.normpath(settings["data"]) if settings.get("data") else None
    return data, *map(settings.get, READING_OPTIONS)


def open_spec_file(path: str | os.PathLike[str], functions: Functions | None) -> OpenFile:
    if not isinstance(path, str | os.PathLike):
        raise SpecError(f'run takes the path of a .bh file, such as "wages.bh", but got a {type(path).__name__}.')
    with reading(os.fspath(path)):
        source = find_source(path)
        label = source.label
        if len(source.read(2 * limits.SPEC_BYTES + 3)) > 2 * limits.SPEC_BYTES + 2:  # UTF-16 takes twice the room
            raise SpecError(f"{label} is longer than the limit of 1 MB. Pass the .bh file, not the data.")
        text = b"".join(text_blocks(source, None)).decode()
    with _blaming(label, None):
        written = parse_file(text.replace("\r\n", "\n").replace("\r", "\n"))
        followers = [*(own.name for own in written.exhibits), *(own.line.name for own in written.analyses)]
        last = max([0, *(own.start for own in followers), *(own.formula.span.start for own in written.specs)])
        for spec in written.specs:
            _refuse_strays(spec, last)
    # A pipe has no folder of its own.
    folder = Path(path).expanduser().parent if source.content is None else Path()
    return OpenFile(label, source.path, folder, written, functions)


def is_indented(span: Span) -> bool:
    return span.source[span.start - span.column + 1].isspace()


def _refuse_strays(spec: Spec, last: int) -> None:
    """An option belongs to the model above it. One that is set apart from that model may be meant for what follows.

    `last` is where the file's last model, table, figure or analysis starts.
    """
    formula = spec.formula.span
    for name, value in (*spec.options.items(), *((line.name, line.value) for line in spec.listed)):
        if not formula.start < value.start < last or is_indented(value):
            continue
        if is_indented(formula) or re.search(r"\n\s*\n", formula.source[formula.end : value.start]):
            raise SpecError(
                f"This {name} stands between two models, or a model and what follows it, and could be meant for "
                "either. Indent it under its own, or move it above the first model to set it for all.",
                value,
            )


@contextmanager
def _blaming(label: str, fallback: Span | None) -> Iterator[None]:
    """Name the file in an error. One that points nowhere in it points at the line being worked on."""
    try:
        with pointing_at(fallback):
            yield
    except Error as error:
        span = error.span
        place = f"{label}:{span.line}:{span.column}" if span else label
        raise type(error)(f"{place}: {error.message}", span) from None
