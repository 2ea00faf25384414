"""Why some series cannot be fitted together: too few rows, or one that the others and the past determine."""

import numpy as np

from betahat import limits
from betahat.errors import DataError, counted, listing
from betahat.estimation.collinearity import aliases_of, partners_of
from betahat.estimation.reduction import Reduction
from betahat.language.terms import INTERCEPT
from betahat.models.timeseries.var.history import SeriesHistory
from betahat.numerics.triangular import independent, norms


def check_size(history: SeriesHistory, order: int) -> None:
    """Σ is singular unless the residual degrees of freedom are at least as many as the series."""
    count, rows = history.count, history.rows_with(order)
    width = history.exogenous + count * order
    if count * width > limits.SYSTEM_COEFFICIENTS:
        raise DataError(
            f"The model has {count * width:,} coefficients, past the limit of {limits.SYSTEM_COEFFICIENTS:,}. Use "
            "fewer lags, series or terms."
        )
    if rows < width + count:
        cause = " Gaps take the rows after them too." if rows + order < len(history.moments) else ""
        raise DataError(
            f"The sample has {counted(rows, 'row')} with {counted(order, 'lag')} of every series, and {count} "
            f"equations of {counted(width, 'coefficient')} need at least {width + count}.{cause} Use "
            f"{'fewer lags, ' * (order > 1)}fewer series or more data."
        )


def has_full_rank(reduction: Reduction, history: SeriesHistory, order: int) -> bool:
    """False if only some of the formula's own terms are collinear, which are then dropped. A series is refused."""
    system, exogenous = reduction.system, history.exogenous
    kept = independent(system.factor, system.noise)
    if len(kept) == system.width:
        return True
    gone = np.setdiff1d(np.arange(exogenous, system.width), kept)
    if not len(gone):
        return False
    series = [own.label for own in history.plan.model.formula.series]
    owners, first = [*(own for own in series for _ in range(order)), *series], int(gone[0])
    alias = aliases_of(system.factor, kept[kept < first], gone[:1])[first]
    partners, name = partners_of(first, alias, norms(system.factor)), owners[first - exogenous]
    terms = list(dict.fromkeys(history.plan.layout.columns[j].term for j in partners if j < exogenous))
    used = list(dict.fromkeys(owners[j - exogenous] for j in partners if j >= exogenous))
    others = [own for own in used if own != name]
    if not used and set(terms) <= {INTERCEPT}:
        raise DataError(f"{name} is constant in the sample, so it has no dynamics. Leave it out.")
    if not others:
        sources = listing([*(["its own past"] if used else []), *(term for term in terms if term != INTERCEPT)])
        raise DataError(
            f"{name} follows exactly from {sources}, as a straight line does, so it has no shocks. Leave it out, or "
            "put it after the ~ as an exogenous term."
        )
    raise DataError(
        f"{name} follows exactly from {listing(others)}, as a total does from its parts or a lag from its series, so "
        "it has no shocks of its own. Leave out one of these series."
    )
