"""How an option is declared."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

Texts = str | Sequence[str]


class Option(NamedTuple):
    metavar: str
    help: str
    example: str = ""  # a value, for messages
    flags: str = ""  # on the command line, where that is not --name
    kind: type = str  # of one value as it is typed
    repeatable: bool = False


def declared(options: type) -> dict[str, Option]:
    return {name: get_args(annotation)[1] for name, annotation in options.__annotations__.items()}
