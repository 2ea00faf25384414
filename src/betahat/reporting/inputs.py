"""The files that results came from, which output must never replace."""

from collections.abc import Iterable
from pathlib import Path

from betahat.analysis.study import Study
from betahat.files.source import FileLabel


def data_files(studies: Iterable[Study]) -> list[Path]:
    labels = [study.fit.rows.source.label for study in studies]
    return [label.path for label in labels if isinstance(label, FileLabel)]
