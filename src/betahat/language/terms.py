"""R's term algebra: from the right side of a formula to a list of terms."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from betahat import limits
from betahat.errors import Span, SpecError
from betahat.language.arithmetic import whole_number
from betahat.language.column_lists import listed_columns
from betahat.language.indicators import as_written, indicator_variables, is_indicator
from betahat.language.nodes import (
    PRECEDENCE,
    Chain,
    Dot,
    InstrumentBlock,
    Name,
    Node,
    Number,
    Prefix,
    String,
    is_call,
    is_chain,
)
from betahat.language.vocabulary import Variable, Vocabulary

# Expansions that keep repeating terms never reach the limit on terms, so the steps are bounded too.
_STEPS = 100 * limits.TERMS
_VARIABLES_TO_A_STEP = 8  # a long product takes longer to make


@dataclass(frozen=True)
class Term:
    """A product of variables, in written order. `a:b` and `b:a` are the same term."""

    variables: tuple[Variable, ...] = field(compare=False)
    identity: frozenset[Node]

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> "Term":
        distinct = tuple(dict.fromkeys(variables))
        return cls(distinct, frozenset([variable.node for variable in distinct]))

    def __str__(self) -> str:
        return ":".join([variable.label for variable in self.variables]) or "Intercept"

    @property
    def span(self) -> Span | None:
        """Where an error about it points. The intercept has no place."""
        return self.variables[0].node.span if self.variables else None

    @property
    def as_factors(self) -> str:
        """How an absorbed term is written among the regressors."""
        return ":".join(f"C({variable.node})" for variable in self.variables)

    @property
    def typed(self) -> str:
        """As it can stand in a formula, with any backticks."""
        return ":".join(
            v.node.text if isinstance(v.node, Name) else as_written(v) if is_indicator(v) else v.label
            for v in self.variables
        )


INTERCEPT = Term.of(())


class Column(NamedTuple):
    """One column of a term, and so one coefficient."""

    name: str
    term: Term
    parts: tuple[tuple[Variable, str | None], ...]  # each variable with its level, or its place in a basis


def summands(node: Node) -> Iterable[tuple[bool, Node]]:
    """The parts of a sum, each with whether it is added. A signed part is a sum of one, as in R."""
    if isinstance(node, Prefix) and node.operator != "!":
        return [(node.operator == "+", node.operands[0])]
    if is_chain(node, "+"):
        return zip([True, *(operator == "+" for operator in node.operators)], node.operands, strict=True)
    return [(True, node)]


def is_sum(node: Node) -> bool:
    return is_chain(node, "+") or (isinstance(node, Prefix) and node.operator != "!")


class Expander:
    """Expands the term lists of one formula, within one budget."""

    def __init__(self, vocabulary: Vocabulary, others: Iterable[str] = (), left_out: Iterable[str] = ()) -> None:
        self.vocabulary = vocabulary
        self.others = tuple(others)  # what `.` stands for
        self.left_out = {Term.of([Variable(Name(name), name)]) for name in left_out}  # by `.`, so as good as removed
        self.notes: list[str] = []
        self._steps = 0
        self._expanded: dict[Node, list[Term]] = {}

    def expand(self, node: Node) -> list[Term]:
        if node not in self._expanded:
            self._expanded[node] = self._expand(node)
        self._spend(len(self._expanded[node]), node)
        return self._expanded[node]

    def update(self, terms: dict[Term, None], added: bool, changes: Collection[Term], node: Node) -> None:
        """Add the terms that `node` gave to an ordered set, or take them out."""
        if added:
            terms.update(dict.fromkeys(changes))
            check_count(len(terms), node)
            return
        absent = [term for term in changes if term not in terms and term not in self.left_out]
        # A crossing, such as .:x, may make more terms than it is meant to remove.
        if absent and (is_sum(node) or len(absent) == len(changes)):
            cure = self._removal_advice(next(reversed(terms), INTERCEPT), node)
            raise SpecError(f"{absent[0]} cannot be removed, as no such term comes before it. {cure}", node.span)
        for term in changes:
            terms.pop(term, None)

    def _removal_advice(self, before: Term, node: Node) -> str:
        """In Stata, lead1-lead9 is the columns from one to the other."""
        removed, columns = node.within(PRECEDENCE["*"]), self.vocabulary.columns
        if len(before.variables) != 1:
            return "Leave it out, or to subtract, use I(...)."
        first = before.variables[0].node
        advice = f"To subtract, write I({before.typed} - {removed}). Otherwise leave it out."
        last = self.vocabulary.find(node.name) if isinstance(node, Name) else None
        if isinstance(first, Name) and last in columns and columns.index(first.name) < columns.index(str(last)):
            return f"For a range of columns, write {first}..{Name(str(last))}. {advice}"
        return advice

    def _expand(self, node: Node) -> list[Term]:
        if (names := self.others if isinstance(node, Dot) else listed_columns(node, self.vocabulary)) is not None:
            check_count(len(names), node)
            return [Term.of([Variable(Name(name, span=node.span), name)]) for name in names]
        if variables := indicator_variables(node, self.vocabulary):
            return [Term.of(variables)]
        if isinstance(node, Chain) and ".." in node.operators:
            raise SpecError("To cross a range of columns, put it in brackets, as in x:(lead1..lead9).", node.span)
        if isinstance(node, InstrumentBlock):
            raise SpecError("An instrument block is added to the other terms, as in y ~ w + [x ~ z].", node.span)
        if isinstance(node, Number) and self.vocabulary.knows(node.text):
            raise SpecError(f"This is a number. For the column, write {Name(node.text)}.", node.span)
        if isinstance(node, Number):
            advice = "The intercept is set in the main sum, as in y ~ x - 1. " if node.value in (0, 1) else ""
            raise SpecError(f"The number {node} is not a term here. {advice}For arithmetic, use I(...).", node.span)
        if isinstance(node, String):
            raise SpecError(f"Quotes make text. For the column, write {Name(node.value)}.", node.span)
        if is_chain(node, "+"):
            terms: dict[Term, None] = {}
            for added, part in summands(node):
                self.update(terms, added, self.expand(part), part)
            return list(terms)
        if isinstance(node, Chain) and node.operators == ("^",):
            return self._power(node)
        if isinstance(node, Chain) and set(node.operators) <= {"*", "/", ":", "%in%"}:
            left = self.expand(node.operands[0])
            if len(left) == 1 and node.operators[0] in ("*", ":") and left == self.expand(node.operands[1]):
                self.notes.append(f"{left[0]} crossed with itself is just {left[0]}. For a square, write ^2.")
            for operator, operand in zip(node.operators, node.operands[1:], strict=True):
                left = self._combine(operator, left, self.expand(operand), node)
            return left
        if is_chain(node, "|"):
            raise SpecError("Fixed effects follow all the terms: y ~ x | firm. For `or`, use I(a | b).", node.span)
        if isinstance(node, Chain | Prefix):
            raise SpecError(f"To use this as a regressor, write I({node}).", node.span)
        return list(dict.fromkeys(Term.of([variable]) for variable in self.vocabulary.variables(node)))

    def _combine(self, operator: str, left: list[Term], right: list[Term], node: Node) -> list[Term]:
        if not left or not right:
            raise SpecError(f"One side of this {operator} has no terms left. Remove it.", node.span)
        if operator == ":":
            return self._distinct(self._products(left, right, node), node)
        if operator == "*":
            return _by_degree(self._distinct(chain(left, right, self._products(left, right, node)), node))
        if operator == "/":
            return self._distinct(chain(left, self._products([_union(left)], right, node)), node)
        return self._distinct(self._products(left, [_union(right)], node), node)

    def _power(self, node: Chain) -> list[Term]:
        base, exponent = node.operands
        if is_chain(base, "^") and not isinstance(base.operands[0], Chain | Dot):
            return [Term.of([self.vocabulary.variable(node)])]
        if is_call(base, "lag", "lead", "diff"):
            bases = self.vocabulary.variables(base)
            if len(bases) > 1:
                raise SpecError("Raise each lag to the power separately: lag(x, 1)^2 + lag(x, 2)^2.", node.span)
        is_list = isinstance(base, Dot) or listed_columns(base, self.vocabulary) is not None
        if not (is_list or isinstance(base, Chain | Prefix)):
            return [Term.of([self.vocabulary.variable(node)])]
        # (x - 40)^2 and (a/b)^2 are valid term algebra that would silently ignore the power.
        crossable = is_list or (
            is_chain(base, "+") and not any(isinstance(operand, Number) for operand in base.operands)
        )
        terms = self.expand(base) if crossable else []
        if len(terms) < 2 and not is_list:
            raise SpecError(f"A power of a sum crosses its terms. For arithmetic, write I({node}).", node.span)
        crossed, newest = dict.fromkeys(terms), terms
        for _ in range(whole_number(exponent, "The power of a list of terms", 1, limits.TERMS) - 1):
            newest = [t for t in self._distinct(self._products(newest, terms, node), node) if t not in crossed]
            if not newest:
                break
            crossed.update(dict.fromkeys(newest))
            check_count(len(crossed), node)
        return _by_degree(crossed)

    def _products(self, left: list[Term], right: list[Term], node: Node) -> Iterator[Term]:
        self._spend(len(left) * len(right), node)
        return (Term.of(a.variables + b.variables) for a in left for b in right)

    def _distinct(self, terms: Iterable[Term], node: Node) -> list[Term]:
        distinct: dict[Term, None] = {}
        for term in terms:
            distinct.setdefault(term)
            check_count(len(distinct), node)
            self._spend(len(term.variables) // _VARIABLES_TO_A_STEP, node)
        return list(distinct)

    def _spend(self, steps: int, node: Node) -> None:
        self._steps += steps
        if self._steps > _STEPS:
            message = (
                f"Counting repeats, the formula expands far past the limit of {limits.TERMS:,} terms. Simplify it."
            )
            raise SpecError(message, node.span)


def check_count(count: int, node: Node) -> None:
    if count > limits.TERMS:
        raise SpecError(f"The formula expands past the limit of {limits.TERMS:,} terms. Cross fewer.", node.span)


def _union(terms: list[Term]) -> Term:
    return Term.of(variable for term in terms for variable in term.variables)


def _by_degree(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: len(term.variables))
