"""Reads the instruments of a formula as sets of lags, and refuses those that the model itself makes invalid."""

from collections.abc import Sequence
from typing import NamedTuple

from betahat.errors import IdentificationError
from betahat.language.arithmetic import constant
from betahat.language.dating import dated_parts
from betahat.language.formula import Formula
from betahat.language.nodes import Name, Node, is_call
from betahat.language.terms import Term
from betahat.language.vocabulary import inputs

FIRST_VALID_LAG = 2  # of whatever depends on the error, since Δe holds the errors of this period and the last


class LagSet(NamedTuple):
    """Instruments that differ only in their lag, as lag(y, 2:99) do, or lag(y, 2:99):w."""

    lagged: tuple[tuple[Node, int], ...]  # each variable that moves with the lag, and how much further back it stays
    current: tuple[Node, ...]  # any that multiply them as they are
    lags: tuple[int, ...]  # increasing

    @property
    def name(self) -> str:
        lagged = (f"lag({node}, {further})" if further else node.text for node, further in self.lagged)
        return ":".join([*lagged, *map(str, self.current)])

    @property
    def level_lag(self) -> int:
        """Of the difference that instruments the levels. If z[t − a] is clear of Δe[t], z[t − a + 1] is of e[t]."""
        return max(self.lags[0] - 1, 1)

    def written(self, lags: Sequence[int], *, differenced: bool = False) -> str:
        """Some of its lags, as a formula has them."""
        moving = self._replace(current=()).name
        moving = f"diff({moving})" if differenced else moving
        if len(lags) == 1:
            moving = f"lag({moving}, {lags[0]})" if lags[0] else moving
        elif lags[-1] - lags[0] == len(lags) - 1:
            moving = f"lag({moving}, {lags[0]}:{lags[-1]})"
        else:
            moving = f"lag({moving}, c({', '.join(map(str, lags))}))"
        return ":".join([moving, *map(str, self.current)])


def lag_sets(terms: Sequence[Term]) -> list[LagSet]:
    found: dict[LagSet, list[int]] = {}
    for term in terms:
        parts = [_unlagged(variable.node) for variable in term.variables]
        moving = [part for part in parts if part[1]] or parts
        lag = min(own for _, own in moving)
        lagged = tuple((node, own - lag) for node, own in moving)
        found.setdefault(LagSet(lagged, tuple(part[0] for part in parts if part not in moving), ()), []).append(lag)
    return [own._replace(lags=tuple(sorted(lags))) for own, lags in found.items()]


def _unlagged(node: Node) -> tuple[Node, int]:
    return (node.operands[0], int(constant(node.operands[1]))) if is_call(node, "lag") else (node, 0)


def lags_of(source: Node, term: Term) -> list[int]:
    """Those at which a term reads an expression, or the one column that the expression is made of."""
    columns = {own for own in inputs(source, through_lags=False) if isinstance(own, Name)}
    sought = {source, *columns} if len(columns) == 1 else {source}
    return [lag for variable in term.variables for node, lag in dated_parts(variable.node) if node in sought]


def deepest_lag(formula: Formula) -> int:
    """The periods that a unit loses to the lags of the equation."""
    variables = (formula.outcome, *formula.variables, *formula.offsets)
    return max(lag for variable in variables for _, lag in dated_parts(variable.node))


def check_roles(formula: Formula) -> None:
    """Neither an instrument nor a regressor that instruments itself may hold an error that Δe holds."""
    outcome = formula.outcome.node
    for term in formula.exogenous:
        if lags_of(outcome, term):
            raise IdentificationError(
                f"{term} is taken as exogenous, but it is made from the outcome, and so holds the unit's effect and "
                f"earlier errors. Move it into the brackets, as in [{term.typed} ~ lag({outcome}, 2:99)].",
                term.span,
            )
    if not formula.endogenous:
        raise IdentificationError(
            "A dynamic panel needs a block with the lags that are its instruments, as in "
            f"{outcome} ~ [lag({outcome}) ~ lag({outcome}, 2:99)] + x."
        )
    for term in formula.by_period:
        if min(lags_of(outcome, term), default=FIRST_VALID_LAG) < FIRST_VALID_LAG:
            raise IdentificationError(
                f"{term} cannot be an instrument, because the differenced error holds the errors of this period and "
                f"the last. Start two periods back, as in lag({outcome}, 2:99).",
                term.span,
            )
    for term in formula.endogenous:
        if len(term.variables) == 1:
            _check_other_lags(formula, term)


def _check_other_lags(formula: Formula, endogenous: Term) -> None:
    """If x may instrument only from two periods back, then lag(x) cannot instrument itself."""
    source, lag = _unlagged(endogenous.variables[0].node)
    first_valid = min([FIRST_VALID_LAG, *(own for term in formula.by_period for own in lags_of(source, term))])
    for term in formula.exogenous:
        if any(lag < own < first_valid for own in lags_of(source, term)):
            raise IdentificationError(
                f"{term} is taken as exogenous, but {endogenous} is not, so its difference holds an error that the "
                "differenced equation holds too. Move it into the brackets.",
                term.span,
            )
