"""Writing a result to disk: whole or not at all, and never over the data it came from."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from betahat.errors import DataError


def write_whole(path: str | os.PathLike[str], content: bytes, inputs: Sequence[Path] = ()) -> None:
    """Write `content` to `path`, which must not be one of `inputs`, a link to one, or inside one."""
    check_target(path, inputs)
    with _writing(path):
        given = Path(path).expanduser()
        # A device or a pipe must be written to, not replaced. So must /dev/stdout, even when it leads to a file.
        if (given.exists() and not given.is_file()) or given.parent in (Path("/dev"), Path("/dev/fd")):
            with given.open("ab") as stream:
                stream.write(content)
        else:
            _replace(Path(os.path.realpath(given)), content)


def write_text(path: str | os.PathLike[str], text: str, inputs: Sequence[Path] = ()) -> None:
    """As `write_whole`, in UTF-8. A CSV file gets the byte-order mark, without which Excel garbles accents."""
    write_whole(path, text.encode("utf-8-sig" if Path(path).suffix.lower() == ".csv" else "utf-8"), inputs)


def make_folder(path: Path) -> None:
    with _writing(path):
        path.mkdir(parents=True, exist_ok=True)


def check_target(path: str | os.PathLike[str], inputs: Sequence[Path] = (), *, needs_folder: bool = True) -> None:
    """Refuse a place that cannot or must not be written, without touching it."""
    with _writing(path):
        given = Path(path).expanduser()
        target = Path(os.path.realpath(given))
        places = [place for place in (target, *target.parents, *Path(os.path.abspath(given)).parents) if place.exists()]
        for source in inputs:
            if os.path.exists(source) and any(place.samefile(source) for place in places):
                raise DataError(f"Writing {path} would change the input {source}. Choose another place for it.")
        if target.is_dir():
            raise IsADirectoryError("it is a folder")
        if needs_folder and not target.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {given.parent}")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # the last is for ~name, where there is no such user
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise DataError(f"Cannot write {path}: {reason}.") from error


def _replace(target: Path, content: bytes) -> None:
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
