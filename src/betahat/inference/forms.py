"""Turns one side of a hypothesis into a function of the coefficients, with its exact gradient."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from betahat.errors import HypothesisError, SpecError, listing, suggest
from betahat.inference.coefficients import Coefficients
from betahat.inference.names import Names, is_numbered
from betahat.language.arithmetic import evaluate
from betahat.language.dual import Dual
from betahat.language.functions import ALIASES, FUNCTIONS
from betahat.language.nodes import Call, Chain, Name, Node, Number, Prefix, Subscript, is_chain, walk
from betahat.numerics.arrays import Floats


class Form(NamedTuple):
    """One row for each value: a whole term or a range has several."""

    text: str
    estimate: Floats
    gradient: Floats
    constant: Floats | None  # the value when all coefficients are 0, if the form is linear


Quantities = Mapping[str, Callable[[Call], Form]]  # such as elasticity(x), which only the model can work out


@dataclass(frozen=True, eq=False, repr=False)
class _Known(Name):
    """A part of the tree that has been resolved. It prints as the name that the coefficient table uses."""

    form: Form

    def _print(self) -> str:
        return self.name


@dataclass(frozen=True)
class Scope:
    """What the names in a hypothesis can mean."""

    names: Names
    coefficients: Coefficients
    quantities: Quantities = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # gathered while resolving

    def form(self, node: Node) -> Form:
        bound = self._bind(node)
        if isinstance(bound, _Known):
            return bound.form
        sizes = {len(known.form.estimate) for known in walk(bound) if isinstance(known, _Known)}
        if len(sizes - {1}) > 1:
            raise HypothesisError(
                "These stand for different numbers of coefficients, so they do not pair up.", node.span
            )
        shape = (max(sizes, default=1), len(self.names.columns))

        def at(value: Callable[[Form], Any]) -> tuple[Floats, Floats]:
            with np.errstate(all="ignore"):
                result = evaluate(bound, lambda x: Dual(value(x.form)[:, None], x.form.gradient))  # type: ignore[attr-defined]
            values, slopes = (result.value, result.slope) if isinstance(result, Dual) else (result, 0.0)
            values, slopes = np.zeros((shape[0], 1)) + values, np.zeros(shape) + slopes
            if not (np.isfinite(values).all() and np.isfinite(slopes).all()):
                raise HypothesisError(
                    f"{bound} is undefined at the estimates. Check for a log or a division by 0.", node.span
                )
            return values[:, 0], slopes

        if _degree(bound) > 1:
            return Form(bound.text, *at(lambda form: form.estimate), None)
        constant, gradient = at(lambda form: form.constant)
        return Form(bound.text, gradient @ self.coefficients.known + constant, gradient, constant)

    def _bind(self, node: Node) -> Node:
        if isinstance(node, Number):
            return node
        if isinstance(node, Name | Subscript):
            return self._coefficients(self.names.find(node), node)
        if is_chain(node, ":"):
            first, *rest = node.operands
            # A sign or a leading number binds more tightly than the colon, but belongs to the whole: -x:f, 2 x:f.
            if isinstance(first, Prefix) or (is_chain(first, "*") and isinstance(first.operands[0], Number)):
                *outer, inner = first.children
                return self._bind(first.with_children([*outer, node.with_children([inner, *rest])]))
            return self._coefficients(self.names.find(node), node)
        if isinstance(node, Call) or is_chain(node, "^"):
            return self._bind_function(node)
        if (isinstance(node, Prefix) and node.operator != "!") or (
            isinstance(node, Chain) and set(node.operators) <= {"+", "-", "*", "/"}
        ):
            return node.with_children(list(map(self._bind, node.children)))
        raise SpecError(
            f"{node} has no meaning in a hypothesis. If it is a term, write it as the table does.", node.span
        )

    def _bind_function(self, node: Node) -> Node:
        has_names = any(isinstance(part, Name) and not is_numbered(part) for part in walk(node))
        if has_names and (found := self.names.lookup(node)):
            return self._coefficients(found, node)
        written = node.function.removeprefix("np.") if isinstance(node, Call) else "power"
        function = ALIASES.get(written, written)
        if isinstance(node, Call) and function in self.quantities:
            form = self.quantities[function](node)
            return _Known(form.text, form)
        if function == "sum" and len(node.children) == 1:
            skipped, form = len(self.notes), self.form(node.children[0])
            if len(self.notes) > skipped:
                raise HypothesisError("A part of this sum was dropped from the fit, so the sum is unknown.", node.span)
            sums = [None if part is None else part.sum(axis=0, keepdims=True) for part in form[1:]]
            return _Known(text := f"sum({form.text})", Form(text, *sums))  # type: ignore[arg-type]
        if function not in FUNCTIONS and function not in self.names.vocabulary.transforms:
            if not (isinstance(node, Call) and node.function in self.names.vocabulary.custom):
                advice = suggest(written, [*FUNCTIONS, *self.quantities, "sum"])
                raise SpecError(f"There is no function {written}.{advice}", node.span)
        inner = node
        while (isinstance(inner, Call) or is_chain(inner, "^")) and inner.children:
            inner = inner.children[0]
        if function not in FUNCTIONS or function in ("I", "ifelse"):
            return self._coefficients(self.names.find(node), node)
        if isinstance(inner, Name) and not is_numbered(inner) and self._names_a_term(node):
            cure = f"For a function of the coefficient, write b[{inner}] in place of {inner}."
            raise HypothesisError(f"The model has no term {node}. {cure}", node.span)
        if isinstance(node, Call):
            node = Call(tuple(self.names.vocabulary.arguments(replace(node, function=function)).values()), function)
        return node.with_children(list(map(self._bind, node.children)))

    def _names_a_term(self, node: Node) -> bool:
        """Whether a nest of functions and powers is of a bare name all the way down, as log(x)^2 is."""
        return not any(isinstance(part, Call) and part.function in (*self.quantities, "sum") for part in walk(node))

    def _coefficients(self, places: list[int], node: Node) -> Node:
        labels, dropped = self.names.labels, self.coefficients.dropped
        if gone := [labels[j] for j in places if dropped[j]]:
            if len(gone) == len(places) or ".." in getattr(node, "operators", ()):
                message = f"{listing(gone)} was dropped from the fit as collinear, so nothing can be said about it."
                raise HypothesisError(message, node.span)
            self.notes.append(f"Left out, having been dropped from the fit: {listing(gone)}.")
            places = [j for j in places if not dropped[j]]
        gradient = np.zeros((len(places), len(labels)))
        gradient[range(len(places)), places] = 1
        text = f"b[{labels[places[0]] if len(places) == 1 else node}]"
        return _Known(text, Form(text, self.coefficients.known[places], gradient, np.zeros(len(places))))


def _degree(node: Node) -> int:
    """0 for a constant, 1 for a linear function of the coefficients, more for any other."""
    if isinstance(node, _Known):
        return 2 if node.form.constant is None else 1
    degrees = list(map(_degree, node.children))
    if isinstance(node, Prefix) or is_chain(node, "+"):
        return max(degrees)
    if is_chain(node, "*"):
        return sum(degree * (1 if op == "*" else 2) for op, degree in zip(("*", *node.operators), degrees, strict=True))
    return 2 * any(degrees)
