"""Drops collinear columns, says why, and checks the rank condition."""

from typing import NamedTuple

import numpy as np

from betahat.design.layout import Layout
from betahat.errors import DataError, IdentificationError, counted, listing
from betahat.estimation.reduction import Reduction
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import System, unidentified, without_collinear
from betahat.numerics.triangular import norms, solve, triangle


class Identified(NamedTuple):
    system: System
    # For each dropped column, a combination of a row block's columns that is zero throughout the sample.
    aliases: dict[int, Floats]
    notes: tuple[str, ...]


def identify(reduction: Reduction, layout: Layout) -> Identified:
    full = reduction.system
    system, kept = without_collinear(full)
    regressors, parameters = kept[system.regressors], len(layout.written) + reduction.absorbed
    if (
        reduction.nobs < parameters + layout.instruments - layout.endogenous
        and system.projected + reduction.absorbed >= reduction.nobs
    ):
        what = counted(parameters, "coefficient") + f" with {counted(layout.instruments, 'instrument')}" * bool(
            layout.instruments
        )
        raise DataError(
            f"The sample has {counted(reduction.nobs, 'row')}, too few for {what}. Use fewer terms or more data."
        )
    if system is full:
        aliases, notes = {}, []
    else:
        gone = np.setdiff1d(np.arange(full.width), kept)
        surplus = (gone >= full.exogenous) & (gone < full.projected)
        aliases = _aliases(full, regressors, gone[~surplus]) | _aliases(full, kept[: system.projected], gone[surplus])
        notes = [_why(j, alias, reduction, layout) for j, alias in aliases.items()]
        if len(notes) > 12:
            notes[10:] = [
                f"Dropped {len(notes) - 10:,} more for such reasons: {listing(layout.names(list(aliases)[10:]), 20)}."
            ]
    if full.endogenous:
        _check_rank(system, layout.names(regressors[system.exogenous :]), notes)
    return Identified(system, aliases, tuple(notes))


def _aliases(full: System, kept: Integers, gone: Integers) -> dict[int, Floats]:
    factor, count = triangle(full.factor[:, np.concatenate([kept, gone])]), len(kept)
    aliases = np.zeros((len(gone), full.width))
    if len(gone):
        aliases[:, kept] = -solve(factor[:count, :count], factor[:count, count:]).T
    aliases[range(len(gone)), gone] = 1
    return dict(zip(gone.tolist(), aliases, strict=True))


def _why(column: int, alias: Floats, reduction: Reduction, layout: Layout) -> str:
    full = reduction.system
    lengths, is_instrument = norms(full.factor), full.exogenous <= column < full.projected
    if full.sizes[column] == 0:
        cause = "it is zero in every row"
    elif lengths[column] <= full.noise[column]:
        cause = "the fixed effects absorb it"
    else:
        partners = layout.names(
            j for j in np.flatnonzero(np.abs(alias) * lengths > 1e-6 * lengths[column]) if j != column
        )
        cause = "it is constant" if partners == ["Intercept"] else f"it is collinear with {listing(partners)}"
    return f"Dropped {'the instrument ' * is_instrument}{layout.columns[column].name} because {cause}."


def _check_rank(system: System, endogenous: list[str], notes: list[str]) -> None:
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
