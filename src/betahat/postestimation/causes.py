"""The variables of a model whose marginal effects are measured, and what kind of effect each has."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from betahat.data.labels import level_text
from betahat.design.blocks import Block
from betahat.design.sample import Sample
from betahat.errors import DataError
from betahat.estimation.fitted import FittedModel
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.language.nodes import Name, Node, walk
from betahat.language.terms import Column, Term
from betahat.language.vocabulary import Variable, data_operands
from betahat.numerics.arrays import Floats, is_zero_or_one
from betahat.postestimation.points import Dependents
from betahat.postestimation.requests import effect_atoms
from betahat.postestimation.variables import (
    as_value,
    atoms,
    is_condition,
    label_of,
    right_side,
    uncoded,
    whole_column_calls,
)

_OFF_AND_ON = (0.0, 1.0)
_ROWS_TRIED = 64  # nearly any number that is not 0 or 1 shows it in so many


class Cause(NamedTuple):
    variable: Variable
    node: Node  # what is moved or set
    levels: tuple[str | None, ...] = (None,)  # one for each effect
    values: tuple[float | str, ...] = ()  # the base and then the others, where the effects are changes
    obstacle: str = ""  # why it has no effect to measure

    @property
    def name(self) -> str:
        return self.variable.label

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.name if level is None else f"{self.name}[{level}]" for level in self.levels)

    def only(self, labels: Collection[str]) -> "Cause":
        """With just those of its effects."""
        kept = [j for j, label in enumerate(self.labels) if label in labels]
        values = (self.values[0], *(self.values[j + 1] for j in kept)) if self.values else ()
        return self._replace(levels=tuple(self.levels[j] for j in kept), values=values)


def effect_names(fit: FittedModel, found: Iterable[Cause]) -> Names:
    """Each effect as if it were the coefficient of its variable or level, so that it is named and chosen like one."""
    columns = [
        Column(label, Term.of([cause.variable]), ((cause.variable, level),))
        for cause in found
        for label, level in zip(cause.labels, cause.levels, strict=True)
    ]
    return Names(tuple(Parameter(column.name, column) for column in columns), fit.vocabulary)


def causes(fit: FittedModel) -> list[Cause]:
    """In written order. A condition on a factor or a 0/1 variable changes with it, and so is no cause of its own."""
    found: dict[Node, Cause] = {}
    for term in fit.formula.regressors:
        for cause in (own for variable in term.variables for own in _within(fit, variable)):
            if cause.node not in found or (cause.values and not found[cause.node].values):
                found[cause.node] = cause
    for node, obstacle in _obstacles(fit).items():
        if node in found:
            found[node] = found[node]._replace(obstacle=obstacle)
    checked = _probed(fit, list(found.values()))
    discrete = {cause.node for cause in checked if cause.values}

    def follows_others(node: Node) -> bool:
        return (
            is_condition(node) and atoms(node, fit.context) != [node] and discrete.issuperset(atoms(node, fit.context))
        )

    return [cause for cause in checked if cause.levels and not follows_others(cause.node)]


def _within(fit: FittedModel, variable: Variable) -> Iterator[Cause]:
    """A condition inside an expression counts, unless it only marks the pieces of a curve, as in (x > 5) * (x - 5)."""
    if variable in fit.layout.levels:
        yield _factor(fit, variable)
        return
    if isinstance(variable.node, Name):
        yield Cause(Variable(variable.node, label_of(variable.node)), variable.node)
        return
    inputs, values = list(_inputs(fit, variable.node)), fit.rows.first_values()
    numbers = [node for node in inputs if not is_condition(node)]
    for node in inputs:
        if not is_condition(node) and not values.is_factor(node):
            yield Cause(Variable(node, label_of(node)), node)
        elif is_condition(node) and not set(atoms(node, fit.context)) & set(numbers):
            label = variable.label if node == variable.node else node.text if node.text.endswith(")") else f"I({node})"
            yield Cause(Variable(node, node.alias or label), node, values=_OFF_AND_ON)


def _inputs(fit: FittedModel, node: Node) -> Iterator[Node]:
    """The atoms of an expression, but with each condition whole."""
    if (own := atoms(node, fit.context)) == [node] or (own and is_condition(node)):
        yield node
    elif own:
        for operand in data_operands(node):
            yield from _inputs(fit, operand)


def _factor(fit: FittedModel, variable: Variable) -> Cause:
    """Each level is set against the reference, whatever the contrasts, and is named as its dummy would be."""
    others = list(fit.layout.levels[variable])
    base = others.pop(fit.layout.contrasts[variable].base)
    levels = tuple(f"T.{level_text(level)}" for level in others)
    return Cause(variable, uncoded(variable), levels, tuple(map(as_value, [base, *others])))


def _obstacles(fit: FittedModel) -> dict[Node, str]:
    calls = (call for variable in right_side(fit) for call in whole_column_calls(fit, variable.node))
    found = {node: "a function of your own makes it depend on the other rows" for call in calls for node in walk(call)}
    return found | dict.fromkeys(effect_atoms(fit), "it also sets a fixed effect")


class _Probe(NamedTuple):
    """What the rows show of a number. Those of two blocks merge."""

    is_binary: bool
    moves_a_column: bool
    is_differentiable: bool

    def merge(self, other: "_Probe") -> "_Probe":
        both = self.is_differentiable and other.is_differentiable
        return _Probe(self.is_binary and other.is_binary, self.moves_a_column or other.moves_a_column, both)


_HAS_A_SLOPE = _Probe(is_binary=False, moves_a_column=True, is_differentiable=True)


def _probed(fit: FittedModel, found: list[Cause]) -> list[Cause]:
    """Finds the numbers that are 0 or 1, and those that have no slope. A few rows mostly spare a pass over them all."""
    numbers = [cause.node for cause in found if not cause.values and not cause.obstacle]
    bare = {variable.node for variable in right_side(fit)}
    has_custom = bool(fit.context.functions)
    enclosed = [node for node in numbers if has_custom or node not in bare]
    dependents = dict(zip(enclosed, Dependents.of_each(fit, enclosed), strict=True))

    def probe(node: Node, block: Block) -> _Probe:
        is_binary = _is_binary(block.sample.values.numbers(node, block.rows))
        if node not in dependents:
            return _Probe(is_binary, True, True)
        try:
            return _Probe(is_binary, any(slab.values.any() for slab in dependents[node].derivatives(block).slabs), True)
        except DataError:
            return _Probe(is_binary, True, False)

    def merge(first: list[_Probe], second: list[_Probe]) -> list[_Probe]:
        return list(map(_Probe.merge, first, second))

    by_node = {}
    if (matrix := fit.rows.in_memory) and not has_custom:
        by_node = {own: _Probe(True, True, True) for own in numbers if own in bare and _is_dummy(matrix.sample, own)}
        numbers = enclosed
        if numbers:
            some = matrix.scattered(_ROWS_TRIED)
            with np.errstate(all="ignore"):
                numbers = [own for own in numbers if probe(own, some) != _HAS_A_SLOPE]
    probes = fit.rows.fold(lambda block: [probe(own, block) for own in numbers], merge) if numbers else []
    by_node |= zip(numbers, probes, strict=True)
    return [_settled(cause, by_node[cause.node]) if cause.node in by_node else cause for cause in found]


def _is_binary(x: Floats) -> bool:
    return set(x[:_ROWS_TRIED].tolist()).issubset(_OFF_AND_ON) and bool(is_zero_or_one(x).all())


def _is_dummy(sample: Sample, node: Node) -> bool:
    """The first rows mostly spare reading the rest."""
    return all(_is_binary(sample.values.numbers(node, sample.rows(own))) for own in (slice(_ROWS_TRIED), slice(None)))


def _settled(cause: Cause, probe: _Probe) -> Cause:
    if probe.is_binary:
        return cause._replace(values=_OFF_AND_ON)
    if not probe.is_differentiable:
        return cause._replace(obstacle="a function of your own has no derivative in it")
    return cause if probe.moves_a_column else cause._replace(obstacle="it acts only in steps, which have no slope")
