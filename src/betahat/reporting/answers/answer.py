"""What one question adds to the summary and to JSON."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from betahat.display.document import Element


class Answer(NamedTuple):
    document: Sequence[Element]
    data: Mapping[str, object]
