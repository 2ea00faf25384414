"""The files that results came from, which output must never replace."""

from collections.abc import Iterable
from pathlib import Path

from betahat.analysis.study import Study
from betahat.data.table import Source


def data_files(studies: Iterable[Study]) -> list[Path]:
    return source_files(study.fit.rows.source for study in studies)


def source_files(sources: Iterable[Source]) -> list[Path]:
    return [source.path for source in sources if source.path]
