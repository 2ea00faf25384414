"""What follows the bar: fixed effects, of which some may have slopes of their own, as in firm[year]."""

from dataclasses import dataclass, field

from betahat.errors import Span, SpecError
from betahat.language.nodes import Call, Node, Subscript, is_call, is_chain
from betahat.language.parser import parse_expression
from betahat.language.terms import Expander, Term, summands
from betahat.language.vocabulary import Variable


@dataclass(frozen=True, eq=False)
class Trend(Term):
    """A level for each group that its `variables` form, and a slope on each of its `slopes`."""

    slopes: tuple[Variable, ...] = field(default=())

    @classmethod
    def within(cls, groups: Term, slopes: tuple[Variable, ...]) -> "Trend":
        marks = {Call((slope.node,), "slope on") for slope in slopes}  # a function that no formula can name
        return cls(groups.variables, groups.identity | marks, slopes)

    def __str__(self) -> str:
        return f"{levels_of(self)}[{', '.join(slope.label for slope in self.slopes)}]"

    @property
    def typed(self) -> str:
        written = (Term.of([Variable(slope.node.children[0], slope.label)]).typed for slope in self.slopes)
        return f"{levels_of(self).typed}[{', '.join(written)}]"


def levels_of(effect: Term) -> Term:
    """The plain effect of the same groups."""
    return Term.of(effect.variables) if isinstance(effect, Trend) else effect


def slopes_of(effect: Term) -> tuple[Variable, ...]:
    return effect.slopes if isinstance(effect, Trend) else ()


def refuse_trends(effects: tuple[Term, ...], estimator: str, cure: str) -> None:
    for effect in filter(slopes_of, effects):
        message = f"{estimator} cannot absorb the slopes of {effect}. {cure}"
        raise SpecError(message, effect.span)


def covers(effects: tuple[Term, ...], other: Term) -> bool:
    """Whether one of the effects has the groups of the other, and all its slopes."""
    return any(levels_of(own) == levels_of(other) and {*slopes_of(other)} <= {*slopes_of(own)} for own in effects)


def expand_effects(node: Node, expander: Expander) -> tuple[Term, ...]:
    """Those of the same groups are merged, so that firm + firm[a] + firm[b] is firm[a, b]."""
    parts = [(added, part, _split(part)) for added, part in summands(node)]
    if not any(split for *_, split in parts):
        return tuple(expander.expand(node))
    effects, slopes = dict[Term, None](), dict[Term, dict[Variable, None]]()
    for added, part, split in parts:
        if split and not added:
            raise SpecError("Slopes cannot be taken away. Write the effect without them.", part.span)
        expander.update(effects, added, found := expander.expand(split[0] if split else part), part)
        if split:
            variables = dict.fromkeys(_slopes(*split, expander))
            slopes |= {term: slopes.get(term, {}) | variables for term in found}
    return tuple(Trend.within(term, tuple(slopes[term])) if term in slopes else term for term in effects)


def _split(node: Node) -> tuple[Node, Subscript] | None:
    """The groups, and the brackets that follow them. In a:b[t] those are parsed as b's, but belong to both."""
    if isinstance(node, Subscript):
        return node.operands[0], node
    if (is_chain(node, ":") or is_chain(node, "^")) and isinstance(last := node.operands[-1], Subscript):
        return node.with_children([*node.operands[:-1], last.operands[0]]), last
    return None


def written_slopes(node: Node) -> list[Node]:
    """What stands in the brackets, which the tree holds only as text."""
    return [own for _, part in summands(node) if (split := _split(part)) for own in _listed(*split)]


def _listed(groups: Node, brackets: Subscript) -> tuple[Node, ...]:
    text, span = f"[{brackets.label}]", brackets.span
    start = span.source.rfind(text, span.start, span.end) if span else -1
    if not brackets.label.strip():
        raise SpecError(f"The brackets hold the variable of the slopes, as in {groups}[year].", span)
    listed = parse_expression(Span(span.source, start, start + len(text)) if span and start >= 0 else text)
    if not is_call(listed, "c"):
        raise SpecError(f"An instrument block stands before the |, as in y ~ w + [x ~ z] | {groups}.", span)
    if is_call(inner := listed.operands[0], "c"):
        names = ", ".join(map(str, inner.operands))
        raise SpecError(
            f"Absorbed slopes come with their levels: write {groups}[{names}]. For slopes alone, enter them as "
            f"regressors, as in C({groups}):{inner.operands[0]}.",
            span,
        )
    return listed.operands


def _slopes(groups: Node, brackets: Subscript, expander: Expander) -> list[Variable]:
    span = brackets.span
    terms = [term for operand in _listed(groups, brackets) for term in expander.expand(operand)]
    for term in terms:
        if len(term.variables) > 1:
            product = " * ".join(Term.of([variable]).typed for variable in term.variables)
            raise SpecError(f"Each slope is on one variable. For a product, write {groups}[I({product})].", span)
        if is_call(term.variables[0].node, "C"):
            raise SpecError(f"A slope is on a number. For a level of each combination, write {groups}:{term}.", span)
    # A slope on a date is one on its number of days or periods.
    return [Variable(Call((own.node,), "number", span=span), own.label) for term in terms for own in term.variables]
