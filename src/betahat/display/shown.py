"""The base of every result that prints."""

from abc import ABC, abstractmethod

from betahat.display.document import Element
from betahat.display.html import to_html
from betahat.display.text import to_text


class Shown(ABC):
    @abstractmethod
    def document(self) -> list[Element]:
        """The result, described once for every format."""

    def __repr__(self) -> str:
        return to_text(self.document())

    def _repr_html_(self) -> str:
        return to_html(self.document())
