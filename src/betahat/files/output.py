"""Writing a result to disk: whole or not at all, and never over the data it came from."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from betahat.errors import DataError


def write_whole(path: str | os.PathLike[str], content: bytes, inputs: Sequence[Path] = ()) -> None:
    """Write `content` to `path`, which must not be one of `inputs`, a link to one, or inside one."""
    try:
        given = Path(path).expanduser()
        target = Path(os.path.realpath(given))
        places = [place for place in (target, *target.parents, *Path(os.path.abspath(given)).parents) if place.exists()]
        for source in inputs:
            if os.path.exists(source) and any(place.samefile(source) for place in places):
                raise DataError(f"Writing {path} would change the input {source}. Choose another place for it.")
        if given.exists() and not given.is_file():
            given.write_bytes(content)  # a device or a pipe must be written to, not replaced
        else:
            _replace(target, content)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot write {path}: {getattr(error, 'strerror', None) or error}.") from error


def _replace(target: Path, content: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    # Not tempfile, whose files only their owner can read.
    temporary = target.with_name(f".betahat-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, temporary)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
