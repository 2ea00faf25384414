"""Standard output and standard error, whatever they are joined to."""

import io
import os
import sys
from typing import TextIO

from betahat.display.text import wrap
from betahat.errors import Error, printable

_READER_LEFT = 141  # the exit status that a shell reports after SIGPIPE


def wants_colour(stream: TextIO | None) -> bool:
    return bool(stream and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")


def say(text: str, *, for_people: bool) -> None:
    """Text for people is in the locale's encoding. What another program will read is always UTF-8."""
    stream = sys.stdout
    if stream is None:
        raise Error("Standard output is closed. Name a file with --output.")
    try:
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if for_people or stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
            if isinstance(stream.buffer, io.FileIO):  # unbuffered, Python takes a short write for a whole one
                stream = open(stream.fileno(), "w", encoding=encoding, errors=stream.errors, closefd=False)  # noqa: SIM115
        stream.write(text)
        stream.flush()
    except OSError as error:
        # Python flushes again as it exits, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(_READER_LEFT) from None
        raise Error(f"Cannot write the result: {error.strerror}.") from None


def remark(text: str) -> None:
    """Beside output that is for another program."""
    if sys.stderr is not None:
        print(f"Note: {printable(text)}", file=sys.stderr)


def complain(error: Error) -> None:
    if (stream := sys.stderr) is None:
        return
    lines = f"Error: {Error(error.message)}".split("\n")
    if stream.isatty():  # in a log, a message is easier to find on one line
        lines = [piece for line in lines for piece in wrap(line)]
    if wants_colour(stream):
        lines[0] = lines[0].replace("Error:", "\x1b[1;31mError:\x1b[0m", 1)
    print(*lines, *([error.span.caret()] if error.span else []), sep="\n", file=stream)
