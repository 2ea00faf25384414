"""Columns by range, as in lead1..lead9, and by prefix, as in starts("trend_")."""

import re

from betahat.errors import SpecError, fold_name, listing, suggest
from betahat.language.nodes import Call, Chain, Name, Node, String, is_call
from betahat.language.vocabulary import Vocabulary

_NUMBERED = re.compile(r"(.*\D)([0-9]{1,9})")


def listed_columns(node: Node, vocabulary: Vocabulary) -> list[str] | None:
    """In the order of the data. None if the node is neither a range nor a prefix."""
    if isinstance(node, Chain) and node.operators == ("..",):
        return _between(node, vocabulary)
    if is_call(node, "starts") and node.function not in vocabulary.custom:
        return _starting(node, vocabulary)
    return None


def _between(node: Chain, vocabulary: Vocabulary) -> list[str]:
    ends = [vocabulary.column(end.name, end.span) for end in node.operands if isinstance(end, Name)]
    if len(ends) < len(node.operands):
        raise SpecError("A range runs from one column to another, as in lead1..lead9.", node.span)
    first, last = map(vocabulary.columns.index, ends)
    if first > last:
        turned = f"{Name(ends[1])}..{Name(ends[0])}"
        raise SpecError(f"A range follows the order of the data's columns, so write {turned}.", node.span)
    between = list(vocabulary.columns[first : last + 1])
    _refuse_two_readings(node, between, vocabulary.columns)
    return between


def _refuse_two_readings(node: Chain, between: list[str], columns: tuple[str, ...]) -> None:
    """x1..x9 reads as a count, but the data may have x10 or z1 among those columns, or x5 elsewhere."""
    first, last = _NUMBERED.fullmatch(between[0]), _NUMBERED.fullmatch(between[-1])
    if not (first and last and (stem := first[1]) == last[1]):
        return
    low, high = sorted((int(first[2]), int(last[2])))
    counted = [
        own[0] for own in map(_NUMBERED.fullmatch, columns) if own and own[1] == stem and low <= int(own[2]) <= high
    ]
    for odd, usual, fault in ((between, set(counted), "take in"), (counted, set(between), "leave out")):
        if strays := [Name(name).text for name in odd if name not in usual]:
            raise SpecError(
                f"A range follows the order of the data's columns, so {node} would {fault} {listing(strays)}. "
                f"Write starts({String(stem)}) for all with that prefix, or join the columns with +.",
                node.span,
            )


def _starting(call: Call, vocabulary: Vocabulary) -> list[str]:
    prefix = call.operands[0] if len(call.operands) == len(call.positional) == 1 else None
    if not isinstance(prefix, String) or not prefix.value.strip():
        raise SpecError('starts takes one prefix in quotes, as in starts("trend_").', call.span)
    # As with a name, case counts only where some column has it as written.
    found = [name for name in vocabulary.columns if name.startswith(prefix.value)]
    found = found or [name for name in vocabulary.columns if fold_name(name).startswith(fold_name(prefix.value))]
    if not found:
        advice = suggest(prefix.value, dict.fromkeys(name[: len(prefix.value)] for name in vocabulary.columns))
        raise SpecError(f"No column starts with {prefix}.{advice}", prefix.span)
    return found
