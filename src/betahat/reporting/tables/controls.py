"""What a model controls for, however it is written: dummies for C(year) and an absorbed year are one control."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import CellFormat
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.language.trends import levels_of, slopes_of
from betahat.postestimation.variables import label_of, uncoded


class Control(NamedTuple):
    """A dummy for each combination of the `factors`, times the `numbers`."""

    factors: frozenset[Node]
    numbers: frozenset[Node] = frozenset()


class Absorbed(NamedTuple):
    control: Control
    names: tuple[str, ...]  # that it goes by
    label: str  # of its row


def control_of(term: Term, fit: FittedModel) -> Control:
    """Of a regressor. An i() that leaves out more than a reference is no full set of dummies."""
    contrasts, spare = fit.layout.contrasts, 1 if len(term.variables) == 1 else 0
    factors = {own for own in term.variables if own in contrasts and len(contrasts[own].omitted or ()) <= spare}
    return Control(frozenset(map(uncoded, factors)), frozenset(map(uncoded, {*term.variables} - factors)))


def plain_name(term: Term) -> str:
    """Without any C()."""
    return ":".join(label_of(uncoded(own)) for own in term.variables)


def absorbed_by(fit: FittedModel, style: CellFormat) -> Iterator[Absorbed]:
    """firm[year] is two: firm, and its slopes on year."""
    for term in fit.formula.effects:
        groups = levels_of(term)
        factors, name = frozenset(map(uncoded, groups.variables)), style.name(groups)
        yield Absorbed(Control(factors), (str(groups), plain_name(groups)), f"{name} fixed effects")
        for slope in slopes_of(term):
            names, label = (f"{groups}[{slope.label}]", str(term)), f"{name} slopes on {style.name(slope.label)}"
            yield Absorbed(Control(factors, frozenset(slope.node.children[:1])), names, label)


def controls_of(fit: FittedModel, style: CellFormat) -> set[Control]:
    terms = {own.column.term for own in fit.names.parameters if own.column}
    return {control_of(term, fit) for term in terms} | {own.control for own in absorbed_by(fit, style)}


def effect_labels(fits: Sequence[FittedModel], style: CellFormat) -> dict[Control, str]:
    """A row for each control that any of the models absorbs."""
    labels: dict[Control, str] = {}
    for own in (one for fit in fits for one in absorbed_by(fit, style)):
        labels.setdefault(own.control, own.label)
    return labels
