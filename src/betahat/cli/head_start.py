"""Loading the library keeps one core busy for most of a second. Meanwhile another starts on a large text file.

The file and its columns are guessed from the raw text of the command. A wrong guess wastes that work, and no more.
"""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from betahat.cli.options import READING, given, with_lists_joined
from betahat.errors import Error

_LEAST_BYTES = 4 << 20
_TEXT_FILE = re.compile(r"\.(csv|tsv|txt)(\.gz)?$", re.IGNORECASE)
_DATA_LINE = re.compile(r"""^\s*data:\s*["']?([^"'#\n]*[^"'#\s])""", re.MULTILINE)


def on_data(data: str | Path | None, text: str, options: Mapping[str, Any]) -> AbstractContextManager[None]:
    with suppress(OSError, ValueError, Error):
        path = Path(data or "")
        if _TEXT_FILE.search(path.name) and path.is_file() and path.stat().st_size >= _LEAST_BYTES:
            from betahat.files import ReadOptions, open_file
            from betahat.files.delimited import DelimitedFile

            file = open_file(path, ReadOptions(**with_lists_joined(given(options, READING))))
            words = " ".join([text, *(str(value) for value in options.values() if value)])
            if isinstance(file, DelimitedFile):
                return file.split_ahead([name for name in file.names if _is_among(name, words)])
    return nullcontext()


def on_spec_file(file: str) -> AbstractContextManager[None]:
    with suppress(OSError, ValueError):
        if Path(file).is_file() and (line := _DATA_LINE.search(text := Path(file).read_text("utf-8"))):
            return on_data(Path(file).parent / line[1], text, {})
    return nullcontext()


def _is_among(name: str, words: str) -> bool:
    return bool(name and name in words and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", words))
