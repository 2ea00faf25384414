"""The files that results came from, which output must never replace."""

from collections.abc import Iterable
from pathlib import Path

from betahat.analysis.study import Study
from betahat.data.table import Source


def data_files(studies: Iterable[Study]) -> list[Path]:
    return source_files(study.fit.rows.source for study in studies)


def source_files(sources: Iterable[Source]) -> list[Path]:
    return [path for source in sources if (path := input_path(source.label))]


def input_path(label: str) -> Path | None:
    """A file's label carries its path. Asking for it by name spares a fit of a table the import of the readers."""
    return getattr(label, "path", None)
