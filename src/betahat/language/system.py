"""A system of equations, with its variables sorted into the endogenous and the instruments."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain

from betahat import limits
from betahat.errors import IdentificationError, Span, SpecError, listing
from betahat.language.arithmetic import constant
from betahat.language.dating import Dated, dated_parts
from betahat.language.formula import Formula, Identity, expand_formula
from betahat.language.nodes import Chain, Name, Node, is_chain
from betahat.language.parser import Claim, WrittenSystem, parse_claims
from betahat.language.terms import INTERCEPT, Expander, Term, check_count, is_sum, summands
from betahat.language.vocabulary import Variable, Vocabulary, inputs


def expand_system(
    written: WrittenSystem, vocabulary: Vocabulary, endogenous: str | Span | None, instruments: str | Span | None
) -> Formula:
    """The formula of the whole system, whose terms are all those of its equations and identities.

    Left sides, whatever is declared endogenous, and functions of them are endogenous. All else is an instrument.
    """
    if len(written.equations) + len(written.identities) > limits.EQUATIONS:
        raise SpecError(f"This system passes the limit of {limits.EQUATIONS} equations. Split it up.", written.span)
    equations = {own.name.text: expand_formula(own.formula, vocabulary) for own in written.equations}
    effects = _shared_effects(equations)
    identities = tuple(_identity(claim, vocabulary) for claim in written.identities)
    lefts = [*(own.outcome for own in equations.values()), *(own.left for own in identities)]
    used = [term for own in equations.values() for term in _right_side(own)]
    used += [term for own in identities for term in own.weights if term.variables or not effects]
    listed = [*_listed(instruments, vocabulary), *chain(*(own.instruments for own in equations.values()))]
    declared = [*_listed(endogenous, vocabulary), *chain(*(own.endogenous for own in equations.values()))]
    terms = list(dict.fromkeys([*(Term.of([left]) for left in lefts), *used, *listed]))
    check_count(len(terms), written.equations[0].formula.right)

    determined = {node for own in equations.values() for node in _determined(own.outcome, _right_side(own))}
    determined |= {node for own in identities for node in _determined(own.left, own.weights)}
    determined |= {node for term in declared for node in _declared(term)}
    inside = [term for term in terms if term in declared or _depends(term, determined)]
    outside = sorted((term for term in terms if term not in inside), key=lambda term: term != INTERCEPT)
    _check_roles(declared, listed, inside, used)

    # A row block ends in one outcome. Any left side would do, and this one does not depend on their order.
    outcome = max((own.outcome for own in equations.values()), key=lambda left: left.node.text)
    others = tuple(term for term in inside if term != Term.of([outcome]))
    return Formula(
        "; ".join([*(f"{name}: {own.text}" for name, own in equations.items()), *(own.text for own in identities)]),
        outcome,
        regressors=(*outside, *others),
        endogenous=others,
        instruments=(),
        effects=effects,
        offsets=(),
        notes=tuple(dict.fromkeys(note for own in equations.values() for note in own.notes)),
        equations={name: _instrumented(own, set(inside), outside) for name, own in equations.items()},
        identities=identities,
    )


def _right_side(formula: Formula) -> list[Term]:
    """An offset is a term whose coefficient is known."""
    return [*formula.regressors, *(Term.of([Variable(own.node, own.node.text)]) for own in formula.offsets)]


def _listed(text: str | Span | None, vocabulary: Vocabulary) -> list[Term]:
    """The terms of an option, joined by + or by commas."""
    terms: list[Term] = []
    for claim in () if text is None else parse_claims(text):
        if claim.relations:
            raise SpecError("This is a list of terms, such as price + wage, so it has no = or the like.", claim.span)
        terms += Expander(vocabulary).expand(claim.sides[0])
    return terms


def _shared_effects(equations: Mapping[str, Formula]) -> tuple[Term, ...]:
    """Weighting across equations mixes their columns, so what one absorbs must be absorbed from them all."""
    (first, formula), *others = equations.items()
    for name, own in others:
        if odd := [
            term for term in (*formula.effects, *own.effects) if (term in own.effects) != (term in formula.effects)
        ]:
            raise SpecError(
                f"{first} and {name} absorb different effects, and the equations of a system must absorb the same. "
                f"Put {odd[0]} after the | in all of them, or make it a factor in those that need it: C({odd[0]}).",
                odd[0].span,
            )
    return formula.effects


# Which variables are endogenous


def _columns(whole: Node) -> list[Dated]:
    """Those that an expression reads, each at its latest date. Lagged ones count only if there are no others."""
    latest: dict[Node, int] = {}
    for node, lag in dated_parts(whole):
        if isinstance(node, Name):
            latest[node] = min(lag, latest.get(node, lag))
    return [(node, lag) for node, lag in latest.items() if lag <= 0] or list(latest.items())


def _determined(left: Variable, right: Iterable[Term]) -> list[Dated]:
    """A left side and the column that it measures: of several, as in log(cost / price), the first not on the right."""
    columns = _columns(left.node)
    if len(columns) > 1:
        given = {part for term in right for variable in term.variables for part in dated_parts(variable.node)}
        columns = [column for column in columns if column not in given]
    return [(left.node, 0), *columns[:1]]


def _declared(term: Term) -> list[Dated]:
    """To declare log(p) endogenous is to declare p. In p:x or p / cpi, it could be either part."""
    if len(term.variables) > 1:
        return []
    node = term.variables[0].node
    return [(node, 0), *(columns if len(columns := _columns(node)) == 1 else ())]


def _depends(term: Term, determined: Collection[Dated]) -> bool:
    """Whether it reads something determined, or a lead of that."""
    parts = (part for variable in term.variables for part in dated_parts(variable.node))
    return any(
        (node, lag) in determined or (lag < 0 and any(node == own and lag < date for own, date in determined))
        for node, lag in parts
    )


def _check_roles(declared: list[Term], listed: list[Term], inside: list[Term], used: list[Term]) -> None:
    for term in listed:
        if term in inside:
            message = f"{term} is endogenous in this system, so it cannot be an instrument. Remove it from those."
            raise IdentificationError(message, term.span)
    for term in declared:
        if term not in inside and not any(_depends(own, _declared(term)) for own in inside):
            message = f"{term} is declared endogenous, but no equation has it. Remove it, or add it to an equation."
            raise SpecError(message, term.span)
    if listed and not any(term in inside for term in used):
        raise SpecError(
            f"There are instruments, {listing(listed)}, but no regressor is endogenous. Name those that are with "
            "endogenous, or leave out the instruments.",
            listed[0].span,
        )


def _instrumented(formula: Formula, endogenous: Collection[Term], instruments: Iterable[Term]) -> Formula:
    """One equation as 2SLS would read it, with all the system's instruments."""
    own = tuple(term for term in formula.regressors if term in endogenous)
    excluded = tuple(term for term in instruments if own and term not in formula.regressors)
    return replace(formula, endogenous=own, instruments=excluded)


# Identities


def _identity(claim: Claim, vocabulary: Vocabulary) -> Identity:
    example = "as in output = consump + invest + spending"
    if claim.relations != ("==",) or is_sum(claim.sides[0]) or not _columns(vocabulary.variable(claim.sides[0]).node):
        raise SpecError(f"An identity has one variable, then =, and then a sum, {example}.", claim.span)
    left, weights = vocabulary.expression(claim.sides[0]), dict[Term, float]()
    for weight, term in _weighted_terms(claim.sides[1], vocabulary):
        if term == Term.of([left]):
            raise SpecError(
                f"{term} stands on both sides of this identity. Keep it on the left, {example}.", claim.span
            )
        weights[term] = weights.get(term, 0.0) + weight
    return Identity(left, claim.sides[1].text, weights)


def _weighted_terms(node: Node, vocabulary: Vocabulary, weight: float = 1.0) -> Iterator[tuple[float, Term]]:
    """The parts of a sum, each a number times a variable. Anything else, such as a / b, is a variable of its own."""

    def is_number(part: Node) -> bool:
        return not any(inputs(vocabulary.variable(part).node, through_lags=True))

    if is_number(node):
        yield weight * constant(node), INTERCEPT
    elif is_sum(node):
        for added, part in summands(node):
            yield from _weighted_terms(part, vocabulary, weight if added else -weight)
    elif is_chain(node, "*") and node.operators == ("*",) and any(map(is_number, node.operands)):
        number, rest = sorted(node.operands, key=is_number, reverse=True)
        yield from _weighted_terms(rest, vocabulary, weight * constant(number))
    elif (
        isinstance(node, Chain)
        and node.operators == ("/",)
        and is_number(node.operands[1])
        and constant(node.operands[1])
    ):
        yield from _weighted_terms(node.operands[0], vocabulary, weight / constant(node.operands[1]))
    else:
        yield weight, Term.of([vocabulary.variable(node)])
