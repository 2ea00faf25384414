"""Drops collinear columns, says why, and checks the order and rank conditions."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from betahat.design.coding import names_reference
from betahat.design.layout import Layout
from betahat.errors import DataError, IdentificationError, counted, listing
from betahat.estimation.dropped import CONSTANT, ZERO, Reason, notes_on_dropped
from betahat.estimation.priority import priority, reference_columns
from betahat.estimation.reduction import Reduction
from betahat.language.terms import INTERCEPT, Term
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import TriangularSystem, unidentified, without_collinear
from betahat.numerics.triangular import norms, solve, triangle

_SHARE = 1e-6  # of a dropped column's length; a column that adds less to it does so only by rounding
_ABSORBED = Reason("the fixed effects absorb it", "the fixed effects absorb them")


class Identified(NamedTuple):
    system: TriangularSystem
    # For each dropped column, a combination of a row block's columns that is zero throughout the sample.
    aliases: dict[int, Floats]
    notes: tuple[str, ...]


def check_order(layout: Layout) -> None:
    if layout.instruments < layout.endogenous:
        names = listing(layout.endogenous_names)
        raise IdentificationError(
            f"The order condition fails: L = {counted(layout.instruments, 'excluded instrument')} for B = "
            f"{counted(layout.endogenous, 'endogenous regressor')} ({names}). "
            "Add instruments that are not regressors, until there are at least as many. " + " ".join(layout.notes)
        )


def identify(reduction: Reduction, layout: Layout) -> Identified:
    """The system less its collinear columns. It is an error if the rows or the instruments are too few for the rest."""
    full = reduction.system
    system, kept = without_collinear(full)
    # A column that is zero, or that the fixed effects absorb, goes whatever the order.
    if system is not full and layout.levels and len(kept) - 1 < (norms(full.factor) > full.noise)[:-1].sum():
        system, kept = without_collinear(full, priority(full, layout))
    _check_rows(reduction, system, layout)
    regressors = kept[system.regressors]
    if system is full:
        aliases, notes = {}, []
    else:
        gone = np.setdiff1d(np.arange(full.width), kept)
        surplus = (gone >= full.exogenous) & (gone < full.projected)
        aliases = aliases_of(full.factor, regressors, gone[~surplus])
        aliases |= aliases_of(full.factor, kept[: system.projected], gone[surplus])
        notes = _explain(aliases, reduction, layout)
    if full.endogenous:
        _check_rank(system, layout.names(regressors[system.exogenous :]), notes)
    return Identified(system, aliases, tuple(notes))


def _check_rows(reduction: Reduction, system: TriangularSystem, layout: Layout) -> None:
    """Columns that are collinear only because the rows ran out are not dropped, but refused."""
    parameters, surplus = len(layout.written) + reduction.absorbed, layout.instruments - layout.endogenous
    if reduction.nobs < parameters + surplus and system.projected + reduction.absorbed >= reduction.nobs:
        what = counted(parameters, "coefficient")
        if layout.instruments:
            what += f" with {counted(layout.instruments, 'instrument')}"
        raise DataError(
            f"The sample has {counted(reduction.nobs, 'row')}, too few for {what}. Use fewer terms or more data."
        )


def aliases_of(factor: Floats, kept: Integers, gone: Integers) -> dict[int, Floats]:
    """x − Xc = 0 for each column x that is gone, where c is its regression on the kept ones, X."""
    if not len(gone):
        return {}
    reordered, count = triangle(factor[:, np.concatenate([kept, gone])]), len(kept)
    aliases = np.zeros((len(gone), factor.shape[1]))
    aliases[:, kept] = -solve(reordered[:count, :count], reordered[:count, count:]).T
    aliases[range(len(gone)), gone] = 1
    return dict(zip(gone.tolist(), aliases, strict=True))


def partners_of(dropped: int, alias: Floats, lengths: Floats) -> list[int]:
    """The columns that a dropped one is a combination of."""
    return [j for j in np.flatnonzero(np.abs(alias) * lengths > _SHARE * lengths[dropped]).tolist() if j != dropped]


def _explain(aliases: dict[int, Floats], reduction: Reduction, layout: Layout) -> list[str]:
    """Why each column went, and what that does to the meaning of a factor's other coefficients."""
    full, lengths = reduction.system, norms(reduction.system.factor)
    references = {j for piece in layout.pieces for j in reference_columns(piece)}
    dropped: list[tuple[str, Reason]] = []
    extra_levels: dict[Term, dict[int, list[Term]]] = {}  # each with the terms that it is collinear with
    for j, alias in aliases.items():
        column, is_instrument = layout.columns[j], full.exogenous <= j < full.projected
        name = f"the instrument {column.name}" if is_instrument else column.name
        partners = partners_of(j, alias, lengths)
        terms = list(dict.fromkeys(layout.columns[k].term for k in partners))
        is_level = column.term in terms and any(variable in layout.levels for variable in column.term.variables)
        if full.sizes[j] == 0:
            cause = ZERO
        elif lengths[j] <= full.noise[j]:
            cause = _ABSORBED
        elif terms == [INTERCEPT]:
            cause = CONSTANT
        elif is_level:
            others = ["the other levels", *(term for term in terms if term != column.term)]
            cause = Reason.collinear([*others, "the fixed effects"] if reduction.effects else others)
            if j in references:
                cause = cause._replace(is_reference=True)
            else:
                extra_levels.setdefault(column.term, {})[j] = terms
        else:
            cause = Reason.collinear(layout.names(partners))
        dropped.append((name, cause))
    notes = notes_on_dropped(dropped)
    return notes + [_extra_references(term, lost, full, layout) for term, lost in extra_levels.items()]


def _extra_references(term: Term, lost: dict[int, list[Term]], full: TriangularSystem, layout: Layout) -> str:
    """`lost` has the columns of a factor that went beside its reference, each with the terms it is collinear with."""
    if full.exogenous <= min(lost) < full.projected:
        changed = "only the first stage"
    else:
        changed = f"the coefficients of {listing(list(dict.fromkeys(chain(*lost.values()))))}"
    return (
        f"One reference level is not enough for {term}, so {listing(layout.names(lost))} had to be zero as well. "
        f"Another choice would change {changed}."
    )


def idle_references(layout: Layout, identified: Identified) -> list[str]:
    """A note on each factor whose name shows a reference, though every level has a coefficient."""
    idle = {variable for variable in layout.levels if names_reference(variable)}
    for piece in layout.pieces:
        loses = any(j in identified.aliases for j in reference_columns(piece))
        idle -= {part.variable for part in piece.parts if part.coding and (loses or part.coding.reference is None)}
    cause = "as no other term stands for it. To compare levels with it, add the term without this factor"
    return [f"{variable.label} keeps its reference level, {cause}." for variable in layout.levels if variable in idle]


def _check_rank(system: TriangularSystem, endogenous: list[str], notes: list[str]) -> None:
    """The rank condition: Z'X has full column rank, for all the instruments Z and all the regressors X."""
    if not endogenous:
        problem = (
            "no endogenous regressor varies apart from the exogenous ones. Remove the brackets, or what it duplicates"
        )
    elif system.instruments < system.endogenous:
        problem = (
            f"{counted(system.instruments, 'usable instrument')} cannot identify {listing(endogenous)}. Add others"
        )
    elif missing := unidentified(system):
        problem = (
            f"the instruments do not move {listing([endogenous[j] for j in missing])} apart from the other "
            "regressors. Add an instrument that does"
        )
    else:
        return
    raise IdentificationError(" ".join([f"The rank condition fails: {problem}.", *notes]))
