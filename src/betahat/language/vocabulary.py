"""Ties the names in a tree to columns and functions, and gives each expression one canonical form."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from betahat import limits
from betahat.errors import Span, SpecError, fold_name, listing, suggest
from betahat.habits.formulas import stata_advice, stata_operators
from betahat.habits.functions import function_advice, name_advice
from betahat.language.arithmetic import whole_number
from betahat.language.functions import ALIASES, CONSTANTS, FUNCTIONS, TRUTHS, bind, plain_name, signature_of
from betahat.language.nodes import (
    Call,
    Chain,
    Dot,
    InstrumentBlock,
    Name,
    Node,
    Number,
    Prefix,
    String,
    Subscript,
    is_call,
    too_deep,
    walk,
)

CUSTOM = "custom."
GROUP_MEAN = "group mean"  # a function that no formula can name
EVER = "ever"
OF_CALENDAR = ("trend", "season")  # functions of no column
_SHIFTS = ("lag", "lead", "diff")
_LONGEST_LAG = 10**9  # beyond any data, yet far from overflow
# In frames of Python's stack: what working out a transform takes, and what a whole expression may.
_TRANSFORM_FRAMES, _MOST_FRAMES = 5, 6 * limits.NESTING
_LISTED_COLUMNS = 12  # in a message


@dataclass(frozen=True)
class Variable:
    """One expression of a model. Two spellings of it have different labels and the same node."""

    node: Node
    label: str = field(compare=False)


class _ByGroup(Call):
    """Unlike a plain mean it is no constant, and its groups are data. It prints as it is written."""

    def _print(self) -> str:
        return "{}({}, by={})".format(self.function.split()[-1], *self.operands)


class _CustomCall(Call):
    """Of the caller's function whose name is none of ours, and so prints without the prefix."""

    def _print(self) -> str:
        return super()._print().removeprefix(CUSTOM)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    columns: tuple[str, ...]
    transforms: Mapping[str, inspect.Signature]  # functions of one column, then fixed settings
    custom: frozenset[str] = frozenset()  # the caller's own functions
    advice: str = ""  # from the data's source, on a name that is not among them
    # What `let` has named, as it is written. Each is short for its expression, and is resolved when it is used.
    defined: Mapping[str, Node] = field(default_factory=dict)
    aliased: frozenset[str] = frozenset()  # those of them that count as variables of their own
    _meanings: dict[str, Node] = field(default_factory=dict, init=False)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.columns, *self.defined)

    @cached_property
    def _by_fold(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for column in self.names:
            folded.setdefault(fold_name(column), []).append(column)
        return folded

    def knows(self, name: str) -> bool:
        return fold_name(name) in self._by_fold

    def is_stata_name(self, name: str) -> bool:
        """Whether it is a column only once Stata's operators are taken off, as in i.firm."""
        return "." in name and not self.knows(name) and self.knows(stata_operators(name)[1])

    def _is_constant(self, node: Name) -> bool:
        return node.name in CONSTANTS and node.name not in self._by_fold.get(fold_name(node.name), ())

    def find(self, name: str, span: Span | None = None) -> str | None:
        """The column or the definition that `name` means, if any."""
        near = self._by_fold.get(fold_name(name), [])
        if name in near:
            return name
        if len(set(near)) > 1:
            raise SpecError(f"{name} could mean {listing([Name(c) for c in near])}. Write one of them exactly.", span)
        return near[0] if near else None

    def column(self, name: str, span: Span | None = None) -> str:
        if (found := self.find(name, span)) is not None:
            return found
        if name[-1:] in ("²", "³") and (base := self.find(name[:-1], span)):
            raise SpecError(f"The data have no column {name}. Write {Name(base)}^{'²³'.index(name[-1]) + 2}.", span)
        if self.is_stata_name(name):
            raise SpecError(f"The data have no column {name}. {stata_advice([name])}", span)
        written = [Name(column).text for column in self.names]
        advice = name_advice(name, written) or suggest(name, written)
        advice = advice or (f" The columns are {listing(written, _LISTED_COLUMNS)}." if written else "")
        raise SpecError(f"The data have no column {Name(name)}.{advice}{self.advice}", span)

    def sources(self, name: str) -> list[str]:
        """The columns that a name stands on: none, its own, or those of its definition."""
        if (found := self.find(name)) not in self.defined:
            return [found] if found else []
        return [own.name for own in inputs(self._meaning(str(found)), through_lags=True) if isinstance(own, Name)]

    def _meaning(self, name: str) -> Node:
        if name not in self._meanings:
            node = self.expression(written := self.defined[name]).node
            if len(node.text) > limits.DEFINITION_CHARACTERS:  # each definition can double the last
                limit = f"the limit of {limits.DEFINITION_CHARACTERS:,} characters"
                raise SpecError(f"Written out, {name} is longer than {limit}. Make it a column.", written.span)
            self._meanings[name] = replace(node, alias=name) if name in self.aliased else node
        return self._meanings[name]

    def variable(self, node: Node) -> Variable:
        if isinstance(node, Chain | Prefix):
            node = Call((node,), "I", span=node.span)
        _check_depth(shown := self._resolve(node), node.span)
        canonical = self._canonical(shown)
        if self.defined:
            _check_depth(canonical, node.span)
        return Variable(canonical, shown.name if isinstance(shown, Name) else shown.text)

    def expression(self, node: Node) -> Variable:
        """A variable that stands where arithmetic needs no I(), and is shown without one."""
        variable = self.variable(node)
        return Variable(variable.node, variable.label[2:-1]) if isinstance(node, Chain | Prefix) else variable

    def variables(self, node: Node) -> list[Variable]:
        """The one variable that `node` names, or one for each lag in `lag(x, 1:4)`."""
        if is_call(node, *_SHIFTS) and node.function not in self.custom and len(node.operands) == 2:
            periods = node.operands[1]
            if isinstance(periods, Chain) and periods.operators in ((":",), ("..",)):
                first, last = (_periods(end) for end in periods.operands)
                if abs(last - first) >= limits.TERMS:
                    raise SpecError(f"This range passes the limit of {limits.TERMS:,} terms.", periods.span)
                step = 1 if last >= first else -1
                return self._shifted(node, [Number(float(k)) for k in range(first, last + step, step)])
            if is_call(periods, "c") and periods.operands:
                return self._shifted(node, periods.operands)
        return [self.variable(node)]

    def _shifted(self, call: Call, shifts: Sequence[Node]) -> list[Variable]:
        column = call.operands[0]
        if len(column.text) * len(shifts) > limits.SPEC_BYTES:
            raise SpecError("Written out, these lags are longer than the limit of 1 MB. Take fewer.", call.span)
        return [self.variable(call.with_children([column, k])) for k in shifts]

    def _resolve(self, node: Node, differences: int = 0) -> Node:
        """The node as it will be shown: with columns spelled as in the data, and `np.` dropped."""
        if isinstance(node, Name):
            if self._is_constant(node):
                return node
            return Name(self.column(node.name, node.span), span=node.span)
        if isinstance(node, Subscript):
            raise SpecError(self._subscript_advice(node), node.span)
        if isinstance(node, InstrumentBlock | Dot):
            raise SpecError(f"{node} can stand only among the terms on the right of ~.", node.span)
        if isinstance(node, Chain) and ".." in node.operators:
            raise SpecError("A range stands only among the terms. Put `backticks` around a name with dots.", node.span)
        if isinstance(node, Call) and node.function not in self.custom:
            if node.function.startswith(("np.", "numpy.")):
                node = replace(node, function=node.function.partition(".")[2])
            # Each diff doubles the canonical tree.
            if (differences := differences + (node.function == "diff")) > limits.DIFFERENCES:
                raise SpecError(f"diff is nested deeper than the limit of {limits.DIFFERENCES}.", node.span)
            if self._function(node) in self.transforms and node.function not in self.custom:
                arguments = self.arguments(node)
                if node.function in OF_CALENDAR:
                    return node
                data = id(next(iter(arguments.values()))), id(arguments.get("by"))
                return node.with_children(
                    [self._resolve(x, differences) if id(x) in data else x for x in node.operands]
                )
        return node.with_children([self._resolve(child, differences) for child in node.children])

    def _subscript_advice(self, node: Subscript) -> str:
        if self.knows(node.label):
            group = node.operands[0]
            slopes = f"For a slope at each level, write C({group}):{node.label} before the |, and {group} after it."
            return f"Subscripts belong in hypotheses. {slopes}"
        return "Put a + before an instrument block. Subscripts belong in hypotheses, and weights are an option."

    def _function(self, call: Call) -> str:
        name = ALIASES.get(call.function, call.function)
        if call.function in self.custom or name in FUNCTIONS or name in self.transforms or name == "c":
            return name
        if name in ("sw", "sw0", "csw", "csw0", "mvsw"):
            raise SpecError(f"{name}() makes several models. Use bh.fit_many, or a .bh file.", call.span)
        if name in ("i", "event", "starts"):
            raise SpecError(f"{name}() makes several columns, so it can stand only as a term.", call.span)
        advice = function_advice(call.function, [own.text for own in call.operands])
        advice = advice or suggest(call.function, [*FUNCTIONS, *self.transforms, *ALIASES, *self.custom])
        advice = advice or f' Add your own with functions={{"{call.function}": ...}}.'
        span = call.span and call.span._replace(end=call.span.start + len(call.function))
        raise SpecError(f"There is no function {call.function}.{advice}", span)

    def arguments(self, call: Call) -> dict[str, Node]:
        """The arguments of a call by name, in the order of the function's parameters."""
        name = self._function(call)
        return bind(call, self.transforms.get(name) or signature_of(FUNCTIONS[name]))

    def _canonical(self, node: Node) -> Node:
        if isinstance(node, Name):
            if node.name in self.defined:
                return replace(self._meaning(node.name), span=node.span)
            return Number(CONSTANTS[node.name], span=node.span) if self._is_constant(node) else node
        if not isinstance(node, Call) or node.function == "c":
            return node.with_children([self._canonical(child) for child in node.children])
        if node.function in self.custom:
            # The prefix keeps the caller's `log` apart from ours.
            operands = tuple([self._canonical(operand) for operand in node.operands])
            kind = Call if node.function in (*FUNCTIONS, *self.transforms, "c") else _CustomCall
            return kind(operands, CUSTOM + node.function, node.keywords, span=node.span)
        name, arguments = self._function(node), self.arguments(node)
        if name in FUNCTIONS:
            operands = tuple([self._canonical(operand) for operand in arguments.values()])
            return operands[0] if name == "I" else Call(operands, name, span=node.span)
        if name in OF_CALENDAR:
            return Call(tuple(arguments.values()), name, tuple(arguments), span=node.span)
        column = self._canonical(arguments.pop(next(iter(arguments))))
        if name in _SHIFTS:
            periods = _periods(arguments["k"]) if arguments else 1
            shift = Number(float(-periods if name == "lead" else periods))
            lagged = Call((column, shift), "lag", span=node.span) if periods else column
            return Chain((column, lagged), ("-",), span=node.span) if name == "diff" else lagged
        if "by" in arguments:
            if "by" not in node.keywords and name != EVER:
                cure = "For a group's mean write mean(x, by=firm), and for the average of two columns I((a + b)/2)."
                raise SpecError(f"mean takes one column. {cure}", node.span)
            function = EVER if name == EVER else GROUP_MEAN
            return _ByGroup((column, self._canonical(_one_id(arguments["by"]))), function, span=node.span)
        settings = [_truth_value(value) if key not in ("ref", "levels") else value for key, value in arguments.items()]
        return Call((column, *settings), name, tuple(arguments), span=node.span)


def _check_depth(node: Node, span: Span | None) -> None:
    if node.height > limits.NESTING and _frames(node) > _MOST_FRAMES:
        raise too_deep(span)


def _frames(node: Node) -> int:
    """How deep Python's stack gets in working out the node. A transform takes far more than plain arithmetic."""
    plain = not isinstance(node, Call) or plain_name(node.function) in FUNCTIONS
    return (1 if plain else _TRANSFORM_FRAMES) + max(map(_frames, node.children), default=0)


def _periods(node: Node) -> int:
    if isinstance(node, Chain) and node.operators[0] in (":", ".."):
        raise SpecError("A range of lags makes several terms, so it cannot stand inside an expression.", node.span)
    return whole_number(node, "The number of periods", -_LONGEST_LAG, _LONGEST_LAG)


def joins_ids(node: Node) -> bool:
    """Arithmetic on several ids would run, and silently merge groups."""
    is_joined = isinstance(node, Chain) and set(node.operators) <= {"+", "*", "^", ":"}
    return is_joined and all(isinstance(operand, Name) for operand in node.children)


def _one_id(node: Node) -> Node:
    if isinstance(node, Number | String) or is_call(node, "c"):
        raise SpecError("by is the column that forms the groups, without quotes, as in mean(x, by=firm).", node.span)
    if joins_ids(node):
        raise SpecError("by is one id. Make a column with one for each combination, or write 1000*a + b.", node.span)
    return node


def _truth_value(node: Node) -> Node:
    value = {**TRUTHS, "T": 1.0, "F": 0.0}.get(node.text)
    return node if value is None else Number(value, span=node.span)


def data_operands(node: Node) -> Sequence[Node]:
    """The children of a canonical node that hold data, as opposed to settings."""
    if isinstance(node, Call) and not node.function.startswith(CUSTOM):
        return node.positional
    return node.children


def inputs(node: Node, *, through_lags: bool) -> Iterator[Node]:
    """The columns that a canonical node reads; or, stopping at lags, its columns and its lagged values."""
    stack = [node]
    while stack:
        current = stack.pop()
        if isinstance(current, Name) or (not through_lags and is_call(current, "lag")):
            yield current
        else:
            stack.extend(reversed(data_operands(current)))


def written_names(node: Node) -> list[str]:
    return [found.name for found in walk(node) if isinstance(found, Name)]
