"""Rows of a table for functions of the coefficients, such as an event study's average effect."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from betahat.errors import ChangedDataError, DataError, Error, SpecError
from betahat.inference.parameters import Parameter
from betahat.language.nodes import Node
from betahat.language.parser import parse_expression
from betahat.postestimation.results import Results
from betahat.reporting.safeguards import table_remark
from betahat.reporting.tables.estimates import Entry
from betahat.reporting.tables.finish import Finish, texts_of
from betahat.reporting.tables.terms import identity


class FunctionRows(NamedTuple):
    parameters: list[Parameter]  # one for each row
    columns: list[list[Entry]]  # one for each model
    hidden: set[Hashable]  # the identities of the coefficients that a row shows as they are
    notes: list[str]
    estimated: list[set[str]]  # for each model, the functions that are no coefficient, as written


def function_rows(named: Mapping[str, Results], finish: Finish, level: float) -> FunctionRows:
    """A row may list several functions. Each model then shows the first that it has the terms of."""
    given = finish.options.get("estimates", {})
    if not isinstance(given, Mapping):
        given = {text: text for text in texts_of("estimates", given)}
    found = FunctionRows([], [[] for _ in named], set(), [], [set() for _ in named])
    for label, texts in given.items():
        if not (nodes := [parse_expression(text) for text in texts_of("Each of the estimates", texts)]):
            raise SpecError(f"The estimate {label} is of nothing. Give a function, such as b2 + b3.")
        found.parameters.append(parameter := Parameter(finish.marks.hidden(str(label))))
        _fill(found, parameter, nodes, named, level)
    return found


def _fill(
    found: FunctionRows, parameter: Parameter, nodes: Sequence[Node], named: Mapping[str, Results], level: float
) -> None:
    refusals, used = dict[Node, Error](), set[Node]()
    for column, estimated, (name, results) in zip(found.columns, found.estimated, named.items(), strict=True):
        for node in nodes:
            try:
                column.append(_entry(parameter, node, results, level))
            except ChangedDataError:
                raise
            except Error as error:
                refusals[node] = error
                if isinstance(error, DataError):  # it has the terms, but needs a category, say
                    found.notes.append(f"{name} cannot estimate {node}. {error.message}")
            else:
                used.add(node)
                places = _coefficient(node, results)
                found.hidden.update(identity(results.fit.names.parameters[j]) for j in places)
                estimated.update([] if places else [node.text])
                break
    if unknown := [node for node in refusals if node not in used]:
        raise refusals[unknown[0]]


def _coefficient(node: Node, results: Results) -> list[int]:
    return places if len(places := results.fit.names.lookup(node)) == 1 else []


def _entry(parameter: Parameter, node: Node, results: Results, level: float) -> Entry:
    own = results.estimate(node)
    return Entry(parameter, own.deciding(level), (table_remark(own.safeguard),) if own.safeguard else ())
