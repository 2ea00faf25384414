"""The base of every result that prints."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from betahat.display.document import Element
from betahat.display.html import to_html
from betahat.display.text import to_text
from betahat.habits.attributes import no_attribute


class Shown(ABC):
    @abstractmethod
    def document(self) -> list[Element]:
        """The result, described once for every format."""

    def __repr__(self) -> str:
        return to_text(self.document())

    def _repr_html_(self) -> str:
        return to_html(self.document())

    if not TYPE_CHECKING:  # a type checker would take any misspelt name for an attribute

        def __getattr__(self, name: str) -> object:
            if any(name in vars(kind) for kind in type(self).__mro__):  # a property failed, and should say why
                return object.__getattribute__(self, name)
            raise no_attribute(self, name)
