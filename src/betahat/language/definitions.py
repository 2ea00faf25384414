"""Variables that `let` defines. Each is short for its expression, so a model means what it would written out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from betahat import limits
from betahat.errors import SpecError, fold_name
from betahat.language.functions import CONSTANTS
from betahat.language.nodes import Name, Node, is_call, walk
from betahat.language.parser import Definition
from betahat.language.vocabulary import Vocabulary, data_operands, inputs, written_names

# A logarithm is named for its label's sake, and elasticities are still in what it is of. The rest are no one number.
_SEEN_THROUGH = ("log", "log2", "log10", "log1p", "C", "poly", "bs", "ns")


def checked_definitions(definitions: Sequence[Definition], columns: Sequence[str]) -> dict[str, Node]:
    """Each name has one meaning, and rests only on columns and on the definitions above it."""
    later, defined = {fold_name(own.name) for own in definitions}, dict[str, Node]()
    known, depths = set(map(fold_name, columns)), dict[str, int]()
    for name, node, span in definitions:
        if name in defined or name in columns or name in CONSTANTS:
            holder = "is defined twice" if name in defined else "is a column already" if name in columns else "is taken"
            raise SpecError(f"{name} {holder}. Choose another name, such as {Name(name + '2')}.", span)
        used = [own for own in walk(node) if isinstance(own, Name)]
        for own in used:
            if own.name == name or (fold_name(own.name) in later and fold_name(own.name) not in known):
                raise SpecError(f"{own} is used before it is defined. Move its let up, or use a column.", own.span)
        depths[fold_name(name)] = depth = node.height + 1 + max([0, *(depths.get(fold_name(n.name), 0) for n in used)])
        if depth > limits.NESTING:
            raise SpecError(f"Written out, {name} is nested deeper than the limit of {limits.NESTING} levels.", span)
        defined[name] = node
        known.add(fold_name(name))
    return defined


def names_behind(nodes: Iterable[Node], definitions: Sequence[Definition]) -> list[str]:
    """The names that some expressions look for among the columns."""
    names = dict.fromkeys(name for node in nodes for name in written_names(node))
    for name, node, _ in reversed(definitions):
        if name in names:
            del names[name]
            names |= dict.fromkeys(written_names(node))
    return list(names)


def with_aliases(vocabulary: Vocabulary, right_side: Callable[[Vocabulary], Sequence[Node]]) -> Vocabulary:
    """Settles which definitions count as variables of their own in slopes, marginal effects and predictions.

    One does if its columns enter the right side through it alone. So `gap = x - w` has a slope, while
    `square = x^2` beside x has none: it cannot move with x held still, and the slope in x runs through both.
    """
    trial = replace(vocabulary, aliased=frozenset(vocabulary.defined))
    nodes = right_side(trial)
    used = {own.alias: own for node in nodes for own in walk(node) if own.alias}

    def stands_alone(defined: Node) -> bool:
        columns = set(inputs(defined, through_lags=False))
        others = (own for node in nodes for own in _inputs_outside(node, defined))
        return bool(columns) and not is_call(defined, *_SEEN_THROUGH) and columns.isdisjoint(others)

    return replace(vocabulary, aliased=frozenset(name for name, node in used.items() if stands_alone(node)))


def _inputs_outside(node: Node, defined: Node) -> Iterator[Node]:
    if node.alias == defined.alias:
        return
    if isinstance(node, Name) or is_call(node, "lag"):
        yield node
    else:
        for operand in data_operands(node):
            yield from _inputs_outside(operand, defined)
