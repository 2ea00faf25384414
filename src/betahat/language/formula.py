"""A formula with its terms expanded and sorted into their roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from betahat.errors import IdentificationError, SpecError, counted
from betahat.habits.formulas import parts_advice, stata_advice, with_instruments
from betahat.language.column_lists import listed_columns
from betahat.language.indicators import is_event, is_indicator
from betahat.language.nodes import Call, Chain, Dot, InstrumentBlock, Name, Node, Number, is_call, is_chain, walk
from betahat.language.parser import Equation
from betahat.language.terms import INTERCEPT, Expander, Term, check_count, is_sum, summands
from betahat.language.trends import expand_effects, written_slopes
from betahat.language.vocabulary import Variable, Vocabulary, inputs, written_names


class Identity(NamedTuple):
    """left = Σ weight × term, exactly."""

    left: Variable
    right: str  # as written
    weights: Mapping[Term, float]

    @property
    def text(self) -> str:
        return f"{self.left.label} = {self.right}"


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    outcome: Variable
    regressors: tuple[Term, ...]  # in written order, the intercept first and the endogenous ones included
    endogenous: tuple[Term, ...]
    instruments: tuple[Term, ...]  # the excluded ones
    effects: tuple[Term, ...]
    offsets: tuple[Variable, ...]
    notes: tuple[str, ...]
    selection: "Formula | None" = None  # the equation that says in which rows the outcome is seen
    # Instruments that enter period by period. They are no columns of the design, and a row need not have them.
    by_period: tuple[Term, ...] = ()
    # Of a system, whose own terms are all those of its parts, and whose own outcome is any one of theirs.
    equations: Mapping[str, "Formula"] = field(default_factory=dict)
    identities: tuple[Identity, ...] = ()
    series: tuple[Variable, ...] = ()  # of a left side c(a, b), whose outcome is the last of them

    @property
    def title(self) -> str:
        is_system = self.equations and not self.series
        return f"System of {counted(len(self.equations), 'equation')}" if is_system else self.text

    @property
    def outcomes(self) -> tuple[Variable, ...]:
        return tuple(dict.fromkeys(own.outcome for own in self.equations.values())) or self.series or (self.outcome,)

    @cached_property
    def exogenous(self) -> tuple[Term, ...]:
        endogenous = set(self.endogenous)
        return tuple(term for term in self.regressors if term not in endogenous)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The distinct variables of the regressors and the instruments."""
        return tuple(dict.fromkeys(v for term in self.regressors + self.instruments for v in term.variables))

    @property
    def has_intercept(self) -> bool:
        return self.regressors[:1] == (INTERCEPT,)

    def as_instrumented(self) -> str:
        """The model that AER and ivreg read here: they take what follows the | for everything that is exogenous."""
        exogenous = [term.typed for term in self.regressors if term in self.effects]
        exogenous += [f"offset({offset.node})" for offset in self.offsets]
        endogenous = [term.typed for term in self.regressors if term not in self.effects]
        instruments = [term.typed for term in self.effects if term not in self.regressors]
        outcome, _, _ = self.text.partition(" ~ ")
        return with_instruments(outcome, exogenous, " + ".join(endogenous), " + ".join(instruments))

    def without_instruments(self) -> "Formula":
        note = "OLS was asked for, so the instruments are ignored and every regressor is taken as exogenous."
        return replace(self, endogenous=(), instruments=(), notes=(*self.notes, note))


@dataclass
class _RightSide:
    """Reads the main sum, where the intercept, instrument blocks and offsets may stand among the terms."""

    expander: Expander
    intercept: bool = True
    endogenous: dict[Term, None] = field(default_factory=dict)
    instruments: dict[Term, None] = field(default_factory=dict)
    offsets: dict[Variable, None] = field(default_factory=dict)

    def read(self, node: Node, positive: bool = True) -> tuple[dict[Term, None], set[Term]]:
        """The terms, and those of them that stand outside a block. `positive` is false inside what is taken away."""
        terms: dict[Term, None] = {}
        outside: set[Term] = set()
        for added, part in summands(node):
            kept, vocabulary = added == positive, self.expander.vocabulary
            if isinstance(part, Number) and part.value in (0, 1):
                self.intercept = kept == (part.value == 1)
            elif isinstance(part, InstrumentBlock) and added and positive:
                self.expander.update(terms, True, self._block(part), part)
            elif is_call(part, "offset") and "offset" not in vocabulary.custom:
                if not (added and positive):
                    raise SpecError("An offset cannot be taken away. For its negative, add offset(-w).", part.span)
                whole = vocabulary.variable(part)
                self.offsets.setdefault(Variable(whole.node.children[0], whole.label))
            else:
                found, own = self.read(part, kept) if is_sum(part) else (plain := self.expander.expand(part), plain)
                if added or found:
                    self.expander.update(terms, added, found, part)
                (outside.update if added else outside.difference_update)(own)
        return terms, outside

    def _block(self, block: InstrumentBlock) -> list[Term]:
        for terms, side in zip((self.endogenous, self.instruments), block.operands, strict=True):
            if not (found := self.expander.expand(side)):
                raise SpecError("This side of the instrument block has no terms.", side.span)
            self.expander.update(terms, True, found, side)
        return self.expander.expand(block.operands[0])


def expand_formula(
    equation: Equation, vocabulary: Vocabulary, *, may_be_empty: bool = False, may_list_series: bool = False
) -> Formula:
    right, absorbed = _split_effects(equation)
    _refuse_stata_interactions(right, absorbed, vocabulary)
    series = _series(equation.left, vocabulary) if may_list_series else ()
    outcome = series[-1] if series else _outcome(equation.left, vocabulary)
    expander = Expander(vocabulary, *_other_columns(equation, absorbed, vocabulary))
    side = _RightSide(expander)
    regressors, outside = side.read(right)
    if absorbed and isinstance(next(iter(summands(absorbed)))[1], Dot):
        _refuse_updated_instruments(equation, right, absorbed)
    effects = expand_effects(absorbed, expander) if absorbed else ()
    check_count(len(regressors) + len(side.instruments) + len(effects), equation.right)
    _check_roles(outcome, regressors, side.endogenous, outside)
    _check_indicators((*regressors, *side.instruments), effects)
    terms_in_order = (INTERCEPT, *regressors) if side.intercept and not effects else tuple(regressors)
    if not terms_in_order and not effects and not may_be_empty:
        raise SpecError("This model has nothing to estimate. Add a regressor, or write 1 for the mean.", right.span)
    return Formula(
        f"{equation.left} ~ {equation.right}",
        outcome,
        terms_in_order,
        tuple(term for term in regressors if term in side.endogenous),
        tuple(side.instruments),
        effects,
        tuple(side.offsets),
        tuple(dict.fromkeys(expander.notes)),
        series=series,
    )


def _check_roles(
    outcome: Variable, regressors: Collection[Term], endogenous: Collection[Term], outside: Collection[Term]
) -> None:
    """No term may have two roles. `outside` are the regressors that are written outside any instrument block."""
    for term in regressors:
        if term.identity == {outcome.node}:
            raise SpecError(f"{term} is the outcome, so it cannot be a regressor too.", term.span)
        if term in endogenous and term in outside:
            message = f"{term} is written both as exogenous and as endogenous. Keep it inside the brackets only."
            raise IdentificationError(message, term.span)
    for term in endogenous:
        if term not in regressors:
            message = f"{term} is declared endogenous and then removed. Take it out of the brackets instead."
            raise SpecError(message, term.span)


def _check_indicators(terms: Collection[Term], effects: Collection[Term]) -> None:
    """An absorbed i(f, x) would take x for a factor. And two i() that differ only in settings would share names."""
    for variable in (variable for term in effects for variable in term.variables if is_indicator(variable)):
        cure = "" if is_event(variable) else " For a fixed effect, write the column alone."
        raise SpecError(f"i() and event() make coefficients, so they stand before the |.{cure}", variable.node.span)
    named: dict[str, Term] = {}
    for term in terms:
        own = next(filter(is_indicator, term.variables), None)
        if own and (other := named.setdefault(str(term), term)) != term:
            message = f"{other.typed} and {term.typed} would give their coefficients the same names. Keep one."
            raise SpecError(message, own.node.span)


def _split_effects(equation: Equation) -> tuple[Node, Node | None]:
    if not is_chain(right := equation.right, "|"):
        return right, None
    if len(right.operands) > 2:
        advice = parts_advice(f"{equation.left} ~ {right}") or "Instruments are written y ~ w + [x ~ z] | firm."
        raise SpecError(f"A formula has one |, before the fixed effects. {advice}", right.operands[2].span)
    return right.operands[0], right.operands[1]


def _refuse_stata_interactions(right: Node, absorbed: Node | None, vocabulary: Vocabulary) -> None:
    """Name by name, the advice for id:c.year would be id:year, which multiplies by the id."""
    for side in filter(None, (right, absorbed)):
        for node in walk(side, lambda inner: not isinstance(inner, Call)):
            if isinstance(node, Chain) and set(node.operators) in ({":"}, {"*"}):
                names = [operand.name for operand in node.operands if isinstance(operand, Name)]
                marked = [name for name in names if name.startswith("c.") and vocabulary.is_stata_name(name)]
                if marked and len(names) == len(node.operands):
                    advice = stata_advice(names, node.operators[0], absorbed=side is absorbed)
                    raise SpecError(f"The data have no column {marked[0]}. {advice}", node.span)


def _refuse_updated_instruments(equation: Equation, right: Node, absorbed: Node) -> None:
    """AER's y ~ x + w | . - x + z."""
    changes, regressors = list(summands(absorbed))[1:], [part for added, part in summands(right) if added]
    endogenous = [part.text for added, part in changes if not added and part in regressors]
    if endogenous and (instruments := [part.text for added, part in changes if added]):
        others = " ".join(
            f"{'+' if added else '-'} {part}" for added, part in summands(right) if part.text not in endogenous
        )
        exogenous = [others.removeprefix("+ ")] if others else []
        cure = with_instruments(equation.left.text, exogenous, " + ".join(endogenous), " + ".join(instruments))
        raise SpecError(f"What follows | are fixed effects. For instruments, write {cure}.", absorbed.span)


def _outcome(left: Node, vocabulary: Vocabulary) -> Variable:
    variable = vocabulary.expression(left)
    if not any(inputs(variable.node, through_lags=True)):
        raise SpecError("The left side must use a column of the data.", left.span)
    return variable


def _series(left: Node, vocabulary: Vocabulary) -> tuple[Variable, ...]:
    """Those of a left side c(a, b), or else none."""
    if not is_call(left, "c") or "c" in vocabulary.custom or len(left.operands) < 2:
        return ()
    if left.keywords:
        raise SpecError("The series take no names. Write them as in c(a, log(b)).", left.span)
    series: dict[Variable, None] = {}
    for node in left.operands:
        if (own := _outcome(node, vocabulary)) in series:
            raise SpecError(f"{own.label} is listed twice. Keep one.", node.span)
        series[own] = None
    return tuple(series)


def _other_columns(equation: Equation, absorbed: Node | None, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """What `.` stands for, and what it leaves out: the columns that the left side, the blocks and the effects use."""
    nodes = list(walk(equation.right))
    if not any(isinstance(node, Dot) for node in nodes):
        return [], []
    taken = [equation.left, *(node for node in nodes if isinstance(node, InstrumentBlock)), *filter(None, [absorbed])]
    taken += written_slopes(absorbed) if absorbed else []
    used = {column for node in taken for name in written_names(node) for column in vocabulary.sources(name)}
    for node in (part for whole in taken for part in walk(whole, lambda inner: not isinstance(inner, Call))):
        used.update(listed_columns(node, vocabulary) or ())
    return [column for column in vocabulary.columns if column not in used], list(used)
