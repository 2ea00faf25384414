"""Which coefficients a side-by-side table shows, in what order and under what names."""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress

from betahat.errors import HypothesisError, SpecError, listing, suggest
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.language.nodes import Name, Number, is_chain
from betahat.language.parser import parse_expression
from betahat.language.vocabulary import Variable

_POWERS = {2.0: " squared", 3.0: " cubed"}


def identity(parameter: Parameter) -> Hashable:
    """The same for two spellings, such as a:b and b:a, so that they share a row."""
    return parameter.equation, parameter.name if parameter.column is None else frozenset(parameter.parts)


def shared_rows(labels: Mapping[Hashable, str], models: Sequence[Collection[Hashable]]) -> dict[Hashable, Hashable]:
    """The row of each identity: that of an earlier one with its label, if no model has both, or else its own."""
    taken: dict[str, dict[Hashable, set[int]]] = {}  # by label and row, the models with a cell in it
    found = {}
    for key, label in labels.items():
        having, rows = {i for i, own in enumerate(models) if key in own}, taken.setdefault(label, {})
        found[key] = next((row for row, others in rows.items() if having.isdisjoint(others)), key)
        rows.setdefault(found[key], set()).update(having)
    return found


def chosen_parameters(
    models: Sequence[Names],
    keep: Sequence[str] | None,
    drop: Sequence[str],
    order: Sequence[str],
    behind: Sequence[Names] = (),
) -> list[Parameter]:
    """Where the rows are effects, `drop` and `order` may also name the coefficients `behind` them, to no avail."""
    parameters: dict[Hashable, Parameter] = {}
    for names in models:
        for parameter in names.parameters:
            parameters.setdefault(identity(parameter), parameter)
    equations = [None, *dict.fromkeys(parameter.equation for parameter in parameters.values())]
    # Each equation's rows stay together. Those without a column, such as cut points, follow all the coefficients.
    ordered = sorted(
        parameters, key=lambda key: (parameters[key].column is None, equations.index(parameters[key].equation))
    )

    def matching(patterns: Sequence[str], *, must_show: bool = False) -> Iterator[Hashable]:
        for pattern in patterns:
            if not (found := parameters_matching(pattern, models)):
                if not parameters_matching(pattern, behind):
                    raise unknown_term(pattern, models)
                if must_show:
                    raise SpecError(f"{pattern} has a coefficient, but no row in this table. {_rows_are(models)}")
            yield from map(identity, found)

    shown = dict.fromkeys(ordered if keep is None else matching(keep, must_show=True))
    dropped = set(matching(drop))
    return [parameters[key] for key in dict.fromkeys([*matching(order), *shown]) if key in shown and key not in dropped]


def parameters_matching(pattern: str, models: Sequence[Names]) -> list[Parameter]:
    """A coefficient's name, a whole term or equation, or a name with * for any characters."""
    parameters = [parameter for names in models for parameter in names.parameters]
    found = [own for own in parameters if pattern in (own.label, own.name)] or _of_term(pattern, models)
    found = found or [own for own in parameters if own.equation == pattern]
    return found or [own for own in parameters if is_like(own.label, pattern) or is_like(own.name, pattern)]


def is_like(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", pattern))), name))


def _labels(models: Sequence[Names]) -> list[str]:
    return list(dict.fromkeys(label for names in models for label in names.labels))


def _rows_are(models: Sequence[Names]) -> str:
    return f"They have {listing(_labels(models))}."


def unknown_term(pattern: str, models: Sequence[Names]) -> SpecError:
    if any(pattern in names.averages for names in models):
        cure = f'For its row in a table, write estimates="{pattern}", or in a file estimate: {pattern}.'
        return SpecError(f"{pattern} is an average of coefficients, and not one of them. {cure}")
    advice = suggest(pattern, _labels(models)) or f" {_rows_are(models)}"
    advice = " Give each one separately." if "," in re.sub(r"[(\[].*[)\]]", "", pattern) else advice
    return SpecError(f"None of the models has a coefficient {pattern}.{advice}")


def _of_term(text: str, models: Sequence[Names]) -> list[Parameter]:
    """A bare term stands for it in every equation, and bus[term] for it in that one."""
    found: list[Parameter] = []
    for names in models:
        found += [names.parameters[j] for j in names.sets.get(text, [])]
        for equation in dict.fromkeys(parameter.equation for parameter in names.parameters):
            own = [parameter for parameter in names.parameters if parameter.equation == equation]
            alone = Names(tuple(parameter._replace(equation=None) for parameter in own), names.vocabulary)
            is_qualified = equation is not None and text.startswith(f"{equation}[") and text.endswith("]")
            term = text.removeprefix(f"{equation}[")[:-1] if is_qualified else text
            with suppress(SpecError, HypothesisError):  # it need not be in the language
                found += [own[j] for j in alone.lookup(parse_expression(term))]
    return found


def respelt(labels: Mapping[str, str], models: Sequence[Names]) -> dict[str, str]:
    """With each label also under the name that is shown, so that one for x^2 reaches I(x^2)."""
    shown: dict[str, str] = {}
    for name, label in labels.items():
        found = _of_term(str(name), models)
        is_one_column = len({identity(parameter._replace(equation=None)) for parameter in found}) == 1
        # A factor's own name labels its levels through `label_of`, however few they are.
        if is_one_column and ("[" in str(name) or not any(level for _, level in found[0].parts)):
            shown |= {own.label if str(name).startswith(f"{own.equation}[") else own.name: label for own in found}
    return {**shown, **labels}


def label_of(parameter: Parameter, labels: Mapping[str, str]) -> str:
    """A term's label serves in every equation, and an equation may have one of its own."""
    if parameter.label in labels:
        return labels[parameter.label]
    equation = parameter.equation and labels.get(parameter.equation, parameter.equation)
    return parameter._replace(name=_term_label(parameter, labels), equation=equation).label


def _term_label(parameter: Parameter, labels: Mapping[str, str]) -> str:
    """A variable's label also serves for its levels, its interactions, its square and its cube."""
    if parameter.name in labels or all(_label(variable, labels) is None for variable, _ in parameter.parts):
        return labels.get(parameter.name, parameter.name)
    return " × ".join(
        (_label(variable, labels) or variable.label) + (f": {level.removeprefix('T.')}" if level else "")
        for variable, level in parameter.parts
    )


def _label(variable: Variable, labels: Mapping[str, str]) -> str | None:
    if variable.label not in labels and is_chain(variable.node, "^"):
        base, power = variable.node.operands
        if isinstance(base, Name) and base.name in labels and isinstance(power, Number) and power.value in _POWERS:
            return labels[base.name] + _POWERS[power.value]
    return labels.get(variable.label)
