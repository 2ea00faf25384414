"""From c(a, b) ~ x to a system of equations, each with the formula's terms and then the lags of all the series."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from betahat.design.blocks import Design
from betahat.design.layout import Layout, Part, Piece
from betahat.design.sample import Needs, columns_of
from betahat.errors import SpecError
from betahat.estimation.model import Model
from betahat.language.dating import dated_parts
from betahat.language.formula import Formula
from betahat.language.nodes import Call, Chain, Name, Number
from betahat.language.terms import Column, Term
from betahat.language.vocabulary import Variable


def check_formula(formula: Formula, method: str) -> None:
    if len(formula.series) < 2:
        raise SpecError(
            f"{method} is for several series, written c(a, b) ~ 1. For one series, set method to arima, or write its "
            "lags, as in y ~ lag(y, 1:2).",
            formula.outcome.node.span,
        )
    if formula.endogenous:
        message = f"{method} is fitted without instruments. Put {formula.endogenous[0]} among the series on the left."
        raise SpecError(message, formula.endogenous[0].span)
    if formula.effects:
        message = f"{method} absorbs no effects. Make {formula.effects[0]} a factor among the terms, with C()."
        raise SpecError(message, formula.effects[0].span)
    if formula.offsets:
        message = f"An offset belongs to one equation, and {method} has several. Subtract it from its series instead."
        raise SpecError(message, formula.offsets[0].node.span)
    for series in formula.series:
        _refuse_feedback(series, formula.variables)


def _refuse_feedback(series: Variable, variables: Sequence[Variable]) -> None:
    """Roots, responses and forecasts take the formula's terms as given, which they are not if a series moves them."""
    columns = columns_of(series.node)
    own = {series.node, Name(columns[0])} if len(columns) == 1 else {series.node}
    for variable in variables:
        if any(node in own for node, _ in dated_parts(variable.node)):
            raise SpecError(
                f"{variable.label} depends on the series {series.label}, but the terms after ~ are taken as exogenous. "
                "Leave it out: the method adds the lags itself, as in var(4), and vecm adds lagged levels to "
                "differences.",
                variable.node.span,
            )


def lagged(variable: Variable, lag: int) -> Variable:
    return Variable(Call((variable.node, Number(float(lag))), "lag"), f"lag({typed(variable)}, {lag})")


def differenced(variable: Variable) -> Variable:
    return Variable(Chain((variable.node, lagged(variable, 1).node), ("-",)), f"diff({typed(variable)})")


def lags_of(series: Sequence[Variable], order: int) -> tuple[list[Variable], list[str]]:
    """And the ranges that abridge them."""
    span = f"1:{order}" if order > 1 else "1"
    ranges = [f"lag({typed(own)}, {span})" for own in series if order]
    return [lagged(own, lag) for own in series for lag in range(1, order + 1)], ranges


class Written(NamedTuple):
    """The equations in full. A joint row block holds the formula's terms, the added ones, and the left sides."""

    formula: Formula
    needs: Needs
    joint: Layout
    own: Layout  # of any one equation

    def design(self, base: Design) -> Design:
        def of(layout: Layout, formula: Formula) -> Design:
            return Design(self.needs, base.context, layout, layout.pieces, formula.outcome, ())

        equations = {name: of(self.own, own) for name, own in self.formula.equations.items()}
        return replace(of(self.joint, self.formula), equations=equations)


@lru_cache(maxsize=128)
def with_lags(model: Model, layout: Layout, order: int) -> Written:
    series = model.formula.series
    return written_out(model, layout, series, *lags_of(series, order))


def written_out(
    model: Model, layout: Layout, lefts: Sequence[Variable], added: Sequence[Variable], texts: Sequence[str]
) -> Written:
    """Equations take the names of the series, whatever their `lefts` are. `texts` abridge the `added` terms."""
    base, terms = model.formula, tuple(Term.of([own]) for own in added)
    others, right = tuple(Term.of([own]) for own in lefts[:-1]), " + ".join([base.text.partition(" ~ ")[2], *texts])
    equations = {
        series.label: Formula(f"{typed(left)} ~ {right}", left, (*base.regressors, *terms), (), (), (), (), ())
        for series, left in zip(base.series, lefts, strict=True)
    }
    formula = replace(
        base, outcome=lefts[-1], regressors=(*base.regressors, *terms, *others), endogenous=others, equations=equations
    )
    needs = replace(model.needs, variables=tuple(dict.fromkeys([*model.needs.variables, *added, *lefts])))
    own = _extended(layout, terms)
    return Written(formula, needs, replace(_extended(own, others), endogenous=len(others), written=own.written), own)


def _extended(layout: Layout, terms: Sequence[Term]) -> Layout:
    """With a plain column for each of these terms."""
    places = range(len(layout.columns), len(layout.columns) + len(terms))
    pairs = [(term, term.variables[0]) for term in terms]
    pieces = [Piece(term, (Part(own),), j, j + 1, ((0,),)) for j, (term, own) in zip(places, pairs, strict=True)]
    return replace(
        layout,
        pieces=(*layout.pieces, *pieces),
        columns=(*layout.columns, *(Column(own.label, term, ((own, None),)) for term, own in pairs)),
        written=(*layout.written, *places),
        shapes={**layout.shapes, **{own: None for _, own in pairs}},
    )


def typed(variable: Variable) -> str:
    """As it can stand in a formula or a hypothesis."""
    return variable.node.text if isinstance(variable.node, Name) else variable.label
