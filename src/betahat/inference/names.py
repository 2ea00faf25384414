"""Finds the coefficients that a piece of a hypothesis refers to: by number, or by the parsed term."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from betahat.errors import Error, HypothesisError, Span, SpecError, fold_name, listing, suggest
from betahat.inference.parameters import Parameter
from betahat.language.column_lists import listed_columns
from betahat.language.indicators import indicator_variables, is_event
from betahat.language.nodes import Chain, Name, Node, Subscript, is_call
from betahat.language.parser import parse_expression, unquote
from betahat.language.terms import INTERCEPT
from betahat.language.vocabulary import Variable, Vocabulary
from betahat.numerics.arrays import Floats

_PREFIXES = ("b", "β", "beta", "_b")
_NUMBERED = re.compile(r"(?:b|β|beta)_?([0-9₀-₉]{1,9})")
_INDEXED = re.compile(r"([a-z]+)\[\d+\]")
_INTERCEPTS = ("intercept", "(intercept)", "const", "constant", "_cons")
_MOST_SUGGESTED = 1000  # names among which a near spelling is sought
_CONTRAST_MARK = re.compile(r"[TSHD]\.")


@dataclass(frozen=True, eq=False)
class Names:
    parameters: tuple[Parameter, ...]
    vocabulary: Vocabulary
    owner: str = "The model"  # as messages call it
    # Words of a family's own, unless a coefficient has that name: for some coefficients, and for weights on them all.
    sets: Mapping[str, list[int]] = field(default_factory=dict, kw_only=True)
    averages: Mapping[str, Floats] = field(default_factory=dict, kw_only=True)

    @cached_property
    def labels(self) -> list[str]:
        return [parameter.label for parameter in self.parameters]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: j for j, label in enumerate(self.labels)}

    @cached_property
    def index(self) -> "pd.Index[str]":
        return pd.Index(self.labels)

    @cached_property
    def slopes(self) -> list[int]:
        return [j for j, parameter in enumerate(self.parameters) if parameter.parts]

    @cached_property
    def _by_variables(self) -> dict[frozenset[Node], list[int]]:
        """Columns by their variables; failing that, by the same with any C() taken off."""
        return self._by_bare_variables | self._grouped(lambda node: node)

    @cached_property
    def _by_bare_variables(self) -> dict[frozenset[Node], list[int]]:
        return self._grouped(_bare)

    def _grouped(self, read: Callable[[Node], Node]) -> dict[frozenset[Node], list[int]]:
        places: dict[frozenset[Node], list[int]] = {}
        for j, (_, column, _) in enumerate(self.parameters):
            if column is not None:
                for identity in {column.term.identity, frozenset(variable.node for variable, _ in column.parts)}:
                    places.setdefault(frozenset(map(read, identity)), []).append(j)
        return places

    @cached_property
    def _event(self) -> Variable | None:
        """Its label is no column's."""
        return next((variable for own in self.parameters for variable, _ in own.parts if is_event(variable)), None)

    @cached_property
    def _equations(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for j, parameter in enumerate(self.parameters):
            if parameter.equation is not None:
                places.setdefault(parameter.equation, []).append(j)
        return places

    def find(self, node: Node) -> list[int]:
        """The places of the coefficients that `node` names."""
        if isinstance(node, Chain) and node.operators == ("..",):
            first, last = (self.find(end) for end in node.operands)
            if first[0] > last[-1]:
                raise HypothesisError("This range runs backwards. Put the earlier coefficient first.", node.span)
            return list(range(first[0], last[-1] + 1))
        if isinstance(node, Name) and (numbered := _NUMBERED.fullmatch(node.name)) and not _is_quoted(node):
            return self._numbered_name(node, int(unicodedata.normalize("NFKC", numbered[1])))
        if isinstance(node, Subscript):
            base, is_prefix = node.operands[0], node.operands[0].text in _PREFIXES
            self._refuse_signed_equation(node)
            is_number = is_prefix and node.label.strip().isdecimal()  # an equation may be called b
            if isinstance(base, Name) and base.name in self._equations and not is_number:
                return self._in_equation(node, self._equations[base.name])
            if is_prefix:
                return self._subscripted(node)
        return self._named(node)

    def lookup(self, node: Node) -> list[int]:
        """As `find` by name, but empty where the model has no such term."""
        try:
            return self._search(node)
        except Error:
            return []

    def average(self, node: Node) -> Floats | None:
        return None if node.text in self._places else self.averages.get(node.text)

    def is_column(self, node: Node) -> bool:
        return isinstance(node, Name) and self.vocabulary.knows(node.name)

    def _refuse_signed_equation(self, node: Subscript) -> None:
        """Where a category is called -1, -1[x] could be its coefficient, or minus that of category 1."""
        name, span = f"-{node.operands[0].text.strip('`')}", node.operands[0].span
        if (
            name in self._equations
            and span
            and span.source[: span.start].endswith(("-", "−", "–"))
            and "`" not in span.text
        ):
            raise HypothesisError(
                f"{name}[{node.label}] is ambiguous. Write `{name}`[{node.label}] for that category's coefficient, or "
                "put a space after the minus sign.",
                node.span,
            )

    def _position(self, number: int, span: Span | None) -> list[int]:
        if not 1 <= number <= len(self.parameters):
            ends = f"b1 is {self.labels[0]} and b{len(self.labels)} is {self.labels[-1]}" if self.labels else "none"
            raise HypothesisError(f"There is no b{number}. Coefficients are numbered from 1: {ends}.", span)
        return [number - 1]

    def _numbered_name(self, node: Name, number: int) -> list[int]:
        if self.vocabulary.find(node.name, node.span) is not None and self.lookup(node) != [number - 1]:
            raise HypothesisError(
                f"{node} is ambiguous, as a column has that name too. Write b[{number}] for coefficient number "
                f"{number}, or b[{node}] for the column's.",
                node.span,
            )
        return self._position(number, node.span)

    def _subscripted(self, node: Subscript) -> list[int]:
        label, as_level = node.label.strip(), self.lookup(node) if self.is_column(node.operands[0]) else []
        if label.isascii() and label.isdecimal() and len(label) < 10:
            if as_level and as_level != [int(label) - 1]:
                message = f"{node} could be a level or a number. Write `{self.labels[as_level[0]]}` or β{label}."
                raise HypothesisError(message, node.span)
            return self._position(int(label), node.span)
        if as_level:
            return as_level
        return self._within_brackets(node)

    def _in_equation(self, node: Subscript, places: list[int]) -> list[int]:
        """demand[log(p)]: a term among one equation's own."""
        own = Names(
            tuple(self.parameters[j]._replace(equation=None) for j in places),
            self.vocabulary,
            f"The equation {node.operands[0]}",
        )
        return [places[j] for j in own._within_brackets(node)]

    def _within_brackets(self, node: Subscript) -> list[int]:
        for reading in (label := node.label.strip(), _unquoted(label)):
            if reading in self._places:
                return [self._places[reading]]
        assert node.span is not None
        end = node.span.source.rindex("]", 0, node.span.end)
        return self._named(parse_expression(Span(node.span.source, end - len(node.label), end)))

    def _named(self, node: Node) -> list[int]:
        if isinstance(node, Chain) and node.operators == (":",) and all(map(is_numbered, node.operands)):
            if not (found := self.lookup(node)):
                raise HypothesisError("A range is written {}..{}.".format(*node.operands), node.span)
            return found
        try:
            found = self._search(node)
        except SpecError:
            if not isinstance(node, Subscript):
                raise
            found = []
        if not found:
            raise self._unknown(node)
        return found

    def _search(self, node: Node) -> list[int]:
        if isinstance(node, Name):
            for reading in (f"`{node.name}`", node.name) if _is_quoted(node) else (node.name,):
                if reading in self._places:
                    return [self._places[reading]]
        else:
            j = self._places.get(node.text, self._places.get(node.text.replace(" ", "")))
            if j is not None and self.parameters[j].column is None:
                return [j]  # such as ar[1]
        if node.text in self.sets:
            if not self.sets[node.text]:
                raise HypothesisError(f"{node} stands for no coefficient in this fit.", node.span)
            return self.sets[node.text]
        if (not isinstance(node, Name) or self.is_column(node) or self._is_event(node)) and (
            found := self._by_term(node)
        ):
            return self._main(found)
        word = fold_name(node.name) if isinstance(node, Name) else ""
        if word == "slopes" and self.slopes:
            return self.slopes
        if word in _INTERCEPTS:
            return self._main([j for j, parameter in enumerate(self.parameters) if parameter.term == INTERCEPT])
        return self._numbered_alike.get(word, [])

    @cached_property
    def _numbered_alike(self) -> dict[str, list[int]]:
        """ar stands for ar[1], ar[2] and so on."""
        places: dict[str, list[int]] = {}
        for j, (name, column, equation) in enumerate(self.parameters):
            if column is None and equation is None and (found := _INDEXED.fullmatch(name)):
                places.setdefault(found[1], []).append(j)
        return places

    def _main(self, places: list[int]) -> list[int]:
        """Where the main equation has no name, a bare term is its own."""
        return [j for j in places if self.parameters[j].equation is None] or places

    def _by_term(self, node: Node) -> list[int]:
        if is_call(node, "lag", "lead", "diff") and len(lags := self.vocabulary.variables(node)) > 1:
            return [
                j for lag in lags for j in self._matching({lag: None}) or self._named(Name(lag.label, span=node.span))
            ]
        if (columns := listed_columns(node, self.vocabulary)) is not None:
            return [j for name in columns for j in self._matching({Variable(Name(name), name): None})]
        wanted: dict[Variable, str | None] = {}
        for item in node.operands if isinstance(node, Chain) and set(node.operators) == {":"} else (node,):
            base, label = (item.operands[0], item.label) if isinstance(item, Subscript) else (item, None)
            first, *others = self._variables(base)
            wanted |= {first: label} | dict.fromkeys(others)
        return self._matching(wanted, node)

    def _is_event(self, node: Node) -> bool:
        return self._event is not None and node.text == self._event.label

    def _variables(self, node: Node) -> list[Variable]:
        if self._event and self._is_event(node):
            return [self._event]
        return indicator_variables(node, self.vocabulary) or [self.vocabulary.variable(node)]

    def _matching(self, wanted: dict[Variable, str | None], node: Node | None = None) -> list[int]:
        identity = frozenset(variable.node for variable in wanted)
        found = self._by_variables.get(identity, [])
        bare = self._by_bare_variables.get(frozenset(map(_bare, identity)), [])
        if not found:  # C(g) names a column of text too, or a factor with settings; never plain numbers
            found = self._with_levels(bare, [variable for variable in wanted if is_call(variable.node, "C")])
        elif not self._with_levels(found, picked := [variable for variable in wanted if wanted[variable] is not None]):
            found = self._with_levels(bare, picked) or found  # year[2003] is a level of i(year), even beside year
        for variable, label in wanted.items():
            if label is not None and found:
                levels = {j: level for j in found if (level := _level(self.parameters[j], variable)) is not None}
                found = _with_level(levels, label)
                if not found:
                    known = (
                        f"Its columns are {listing(list(dict.fromkeys(levels.values())))}"
                        if levels
                        else "It is one column"
                    )
                    reference = "; the reference level has none" if levels else ""
                    message = f"{variable.label} has no coefficient for {label.strip()}. {known}{reference}."
                    raise HypothesisError(message, node.span if node else None)
        return found

    def _with_levels(self, places: list[int], factors: list[Variable]) -> list[int]:
        return [j for j in places if all(_level(self.parameters[j], factor) is not None for factor in factors)]

    def _unknown(self, node: Node) -> HypothesisError:
        terms = list(dict.fromkeys(parameter.group for parameter in self.parameters))
        written = node.name if isinstance(node, Name) else node.text
        if written in self._equations:
            return HypothesisError(f"{node} is a whole equation. Name a term in it, or {node}[slopes].", node.span)
        if isinstance(node, Subscript) and node.label.strip() in terms and self.parameters[0].equation is not None:
            known = listing([Name(equation).text for equation in self._equations])
            message = f"{self.owner} has no coefficients for {node.operands[0]}. It has them for {known}."
            return HypothesisError(message, node.span)
        using = [term for term in terms if written in term and re.search(rf"(?<!\w){re.escape(written)}(?!\w)", term)]
        if _NUMBERED.fullmatch(written.lower()) and not written.islower():
            using.append(written.lower())
        advice = f" Did you mean {using[0]}?" if using else suggest(written, [*terms, *self.labels[:_MOST_SUGGESTED]])
        return HypothesisError(
            f"{self.owner} has no term {written}.{advice or f' Its terms are {listing(terms)}.'}", node.span
        )


def is_numbered(node: Node) -> bool:
    return isinstance(node, Name) and bool(_NUMBERED.fullmatch(node.name)) and not _is_quoted(node)


def _is_quoted(node: Name) -> bool:
    return node.span is not None and "`" in node.span.text


def _unquoted(label: str) -> str:
    return unquote(label) if len(label) > 1 and label[0] + label[-1] in ('""', "''", "“”", "‘’") else label


def _bare(node: Node) -> Node:
    return node.children[0] if is_call(node, "C") else node


def _level(parameter: Parameter, variable: Variable) -> str | None:
    return next((level for own, level in parameter.parts if _bare(own.node) == _bare(variable.node) and level), None)


def _with_level(levels: dict[int, str], label: str) -> list[int]:
    """Most literal reading first: as shown, then without the contrast's mark, then ignoring spaces, then by value."""
    label = _unquoted(label.strip())

    def unmarked(text: str) -> str:
        return text[2:] if _CONTRAST_MARK.match(text) else text

    def squeezed(text: str) -> str:
        return re.sub(r"(?<=\d)\.0+$", "", "".join(unmarked(text).split()))

    for reading, wanted in ((str, label), (unmarked, label), (squeezed, squeezed(label))):
        if found := [j for j, level in levels.items() if reading(level) == wanted]:
            return found
    return []
