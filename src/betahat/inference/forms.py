"""Turns one side of a hypothesis into a function of the coefficients, with its exact gradient."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from betahat.errors import HypothesisError, Span, SpecError, listing, suggest
from betahat.inference.coefficients import Coefficients
from betahat.inference.linear import Form, Known, curve_of, known_parts, linear_in
from betahat.inference.names import Names, is_numbered
from betahat.language.arithmetic import evaluate
from betahat.language.dual import Dual
from betahat.language.functions import FUNCTIONS, bind, plain_name, signature_of
from betahat.language.indicators import EVENT, INDICATORS
from betahat.language.nodes import Call, Chain, Name, Node, Number, Prefix, Subscript, is_call, is_chain, walk

Quantities = Mapping[str, Callable[[Call], Form]]  # such as elasticity(x), which only the model can work out


@dataclass(frozen=True)
class Scope:
    """What the names in a hypothesis can mean."""

    names: Names
    coefficients: Coefficients
    quantities: Quantities = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # gathered while resolving
    _leaves: dict[tuple[str, tuple[int, ...]], Known] = field(default_factory=dict)  # a repeated name shares its rows

    def form(self, node: Node) -> Form:
        bound = self._bind(node)
        if isinstance(bound, Known):
            form = bound.form
        elif linear := linear_in(bound, len(self.names.labels)):
            with np.errstate(all="ignore"):
                form = linear.form(bound.text, self.coefficients.known)
        else:
            form = self._curved(bound, node.span)
        if not all(map(math.isfinite, form.estimate.tolist())):
            raise _undefined(bound, node.span)
        return form

    @np.errstate(all="ignore")
    def _curved(self, bound: Node, span: Span | None) -> Form:
        def leaf(known: Node) -> Dual:
            assert isinstance(known, Known)
            return Dual(known.form.estimate[:, None], known.form.gradient)

        sizes = {len(known.form.estimate) for known in known_parts(bound)}
        if len(sizes - {1}) > 1:
            raise HypothesisError("These stand for different numbers of coefficients, so they do not pair up.", span)
        result = evaluate(bound, leaf)
        gradient = np.zeros((max(sizes), len(self.names.labels))) + result.slope
        if not np.isfinite(gradient).all():
            raise _undefined(bound, span)
        return Form(bound.text, result.value[:, 0], gradient, None, curve=curve_of(bound))

    def _bind(self, node: Node) -> Node:
        if isinstance(node, Number):
            return node
        if (weights := self.names.average(node)) is not None:
            estimate = np.array([weights @ self.coefficients.known])
            return Known(node.text, Form(node.text, estimate, weights[None].copy(), np.zeros(1)))
        if isinstance(node, Name | Subscript) or is_call(node, "starts", INDICATORS, EVENT):
            return self._coefficients(self.names.find(node), node)
        if is_chain(node, ":"):
            first, *rest = node.operands
            if isinstance(first, Prefix):  # a sign binds more tightly than the colon, but belongs to the whole: -x:f
                return self._bind(first.with_children([node.with_children([first.operands[0], *rest])]))
            return self._coefficients(self.names.find(node), node)
        if is_chain(node, "*"):
            self._refuse_if_term(node)
        if isinstance(node, Call) or is_chain(node, "^"):
            return self._bind_function(node)
        if (isinstance(node, Prefix) and node.operator != "!") or (
            isinstance(node, Chain) and set(node.operators) <= {"+", "-", "*", "/"}
        ):
            return node.with_children(list(map(self._bind, node.children)))
        raise SpecError(
            f"{node} has no meaning in a hypothesis. If it is a term, write it as the table does.", node.span
        )

    def _refuse_if_term(self, product: Chain) -> None:
        """Where the model has a:c or I(a * c), a * c = 0 could be about that term."""
        if any(isinstance(x, Number | Subscript) or is_numbered(x) for x in product.operands):
            return
        crossed = replace(product, operators=(":",) * len(product.operators))
        crossable = "/" not in product.operators and len(set(product.operands)) > 1
        if found := self.names.lookup(product) or (self.names.lookup(crossed) if crossable else []):
            term = self.names.parameters[found[0]].group
            raise HypothesisError(
                f"{product} is ambiguous. For the term, write {term}. "
                f"For arithmetic on coefficients, write b[{product.operands[0]}] in place of {product.operands[0]}.",
                product.span,
            )

    def _bind_function(self, node: Node) -> Node:
        if any(map(self.names.is_column, walk(node))) and (found := self.names.lookup(node)):
            return self._coefficients(found, node)
        if is_call(node, "c"):
            raise SpecError("A list has no meaning in a hypothesis. Write a = b = 0, or a range as b2..b5.", node.span)
        written = node.function if isinstance(node, Call) else "power"
        function, vocabulary = plain_name(written), self.names.vocabulary
        if isinstance(node, Call) and function in self.quantities:
            form = self.quantities[function](node)
            return Known(form.text, form)
        if function == "sum":
            return self._sum(node)
        if not any(function in known for known in (FUNCTIONS, vocabulary.transforms, vocabulary.custom)):
            advice = suggest(written, [*FUNCTIONS, *self.quantities, "sum"])
            raise SpecError(f"There is no function {written}.{advice}", node.span)
        inner = node
        while (isinstance(inner, Call) or is_chain(inner, "^")) and inner.children:
            inner = inner.children[0]
        if function not in FUNCTIONS or function in ("I", "ifelse"):
            return self._coefficients(self.names.find(node), node)
        if isinstance(inner, Name) and self._could_be_a_column(inner) and self._names_a_term(node):
            cure = f"For a function of the coefficient, write b[{inner}] in place of {inner}."
            raise HypothesisError(f"The model has no term {node}. {cure}", node.span)
        if isinstance(node, Call):
            node = Call(tuple(bind(node, signature_of(FUNCTIONS[function])).values()), function, span=node.span)
        return node.with_children(list(map(self._bind, node.children)))

    def _sum(self, call: Node) -> Known:
        if len(call.children) != 1:
            raise SpecError("sum takes one term or range, as in sum(lag(x, 1:4)). Add others with +.", call.span)
        skipped, form = len(self.notes), self.form(call.children[0])
        if len(self.notes) > skipped:
            raise HypothesisError("A part of this sum was dropped from the fit, so the sum is unknown.", call.span)
        with np.errstate(over="ignore"):
            total = form.summed()
        return Known(total.text, total)

    def _could_be_a_column(self, name: Name) -> bool:
        """sigma^2 can only be a function of the parameter, unless the data have a sigma too."""
        is_parameter_alone = not self.names.is_column(name) and any(
            self.names.parameters[j].column is None for j in self.names.lookup(name)
        )
        return not (is_numbered(name) or is_parameter_alone) and self.names.average(name) is None

    def _names_a_term(self, node: Node) -> bool:
        """Whether a nest of functions and powers is of a bare name all the way down, as log(x)^2 is."""
        return not any(isinstance(part, Call) and part.function in (*self.quantities, "sum") for part in walk(node))

    def _coefficients(self, places: list[int], node: Node) -> Node:
        labels, dropped = self.names.labels, self.coefficients.dropped
        if gone := [labels[j] for j in places if dropped[j]]:
            # An infinite coefficient is anything but 0, so a test of the rest is no test of the whole.
            if infinite := [own.name for own in self.coefficients.aliases if own.is_infinite and own.name in gone]:
                problem = f"{listing(infinite)} was dropped from the fit for separation, and has no finite estimate."
                raise HypothesisError(f"{problem} Name only the other coefficients.", node.span)
            if len(gone) == len(places) or ".." in getattr(node, "operators", ()):
                message = f"{listing(gone)} was dropped from the fit as collinear, so nothing can be said about it."
                raise HypothesisError(message, node.span)
            self.notes.append(f"Left out, having been dropped from the fit: {listing(gone)}.")
            places = [j for j in places if not dropped[j]]
        text = f"b[{labels[places[0]] if len(places) == 1 else node}]"
        if (key := (text, tuple(places))) not in self._leaves:
            self._leaves[key] = Known(text, Form.of_coefficients(text, places, self.coefficients.known))
        return self._leaves[key]


def _undefined(bound: Node, span: Span | None) -> HypothesisError:
    message = f"{bound} is undefined at the estimates. Check for a log of 0, a division by 0 or an overflow."
    return HypothesisError(message, span)
