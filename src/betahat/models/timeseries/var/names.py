"""The coefficients' names, where an equation is named by its series, and that may be any expression."""

from dataclasses import dataclass
from functools import lru_cache

from betahat.design.layout import Layout
from betahat.errors import Error
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.language.nodes import Name, Node, Subscript
from betahat.language.vocabulary import Variable, Vocabulary


@dataclass(frozen=True, eq=False)
class SeriesNames(Names):
    series: tuple[Variable, ...] = ()

    def find(self, node: Node) -> list[int]:
        if isinstance(node, Subscript) and (name := self._label_of(node.operands[0])):
            node = Subscript((Name(name, span=node.operands[0].span),), node.label, span=node.span)
        return super().find(node)

    def _label_of(self, node: Node) -> str:
        """That of the series which an expression spells in any way, or else nothing."""
        try:
            variable = self.vocabulary.expression(node)
        except Error:
            return ""
        return next((own.label for own in self.series if own == variable), "")


@lru_cache(maxsize=128)
def series_names(layout: Layout, series: tuple[Variable, ...], vocabulary: Vocabulary) -> SeriesNames:
    columns = [layout.columns[j] for j in layout.written]
    parameters = tuple(Parameter(column.name, column, own.label) for own in series for column in columns)
    return SeriesNames(parameters, vocabulary, "The system", series)
