"""The files that results came from, which output must never replace."""

from collections.abc import Iterable
from pathlib import Path

from betahat.analysis.study import Study
from betahat.data.table import Source


def data_files(studies: Iterable[Study]) -> list[Path]:
    return source_files(study.fit.rows.source for study in studies)


def source_files(sources: Iterable[Source]) -> list[Path]:
    """A file's label carries its path, even through pickling."""
    return [path for source in sources if (path := getattr(source.label, "path", None))]
