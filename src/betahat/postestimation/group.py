"""The group that a model was fitted to, where `by` made one for each."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from betahat.data.labels import level_text
from betahat.language.nodes import PRECEDENCE
from betahat.language.vocabulary import Variable


class Group(NamedTuple):
    by: tuple[Variable, ...]
    level: Hashable  # a tuple, if there are several variables

    def __str__(self) -> str:
        return self.described({})

    def described(self, labels: Mapping[str, str], *, is_brief: bool = False) -> str:
        """As in black = 0, or by a label for black[0]. Where it `is_brief`, a level that is text stands alone."""

        def part(variable: Variable, level: Hashable) -> str:
            name = variable.label if variable.node.precedence >= PRECEDENCE["+"] else f"({variable.label})"
            plain = f"{labels.get(variable.label, name)} = {level_text(level)}"
            plain = str(level) if is_brief and isinstance(self.level, str) else plain
            return labels.get(f"{variable.label}[{level_text(level)}]", plain)

        return ", ".join(map(part, self.by, self.level if isinstance(self.level, tuple) else (self.level,)))
