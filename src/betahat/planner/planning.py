"""Makes the plan: chooses between memory and streaming, and learns the schema."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from betahat.data.stream import FileSource
from betahat.data.table import DataTable, Source
from betahat.design.custom import is_custom
from betahat.design.instrument_lists import refuse_repeated_regressors
from betahat.design.residence import is_held, other_rows_needed, settled
from betahat.design.row_order import require_time_order
from betahat.design.schema import calls_in, date_notes, prepare
from betahat.design.shared_samples import SharedSamples
from betahat.design.values import Context
from betahat.errors import DataError
from betahat.estimation.estimator import Planned
from betahat.estimation.plan import Plan
from betahat.language.vocabulary import OF_CALENDAR
from betahat.planner.resolving import Resolved

Functions = Mapping[str, Callable[..., Any]]


def make_plan(
    resolved: Resolved, source: Source, functions: Functions, stream: bool | None, shared: SharedSamples | None = None
) -> Planned:
    model, estimator = resolved
    source, why = _settle(resolved, source, stream)
    refuse_repeated_regressors(model.formula, source if isinstance(source, DataTable) else None)
    used = {call.function.partition(".")[2] for call in calls_in(model.needs) if is_custom(call)}
    time, unit = (variable.node if variable else None for variable in (model.time, model.unit))
    follows_rows = any(call.function in ("lag", *OF_CALENDAR) for call in calls_in(model.needs))
    if follows_rows and time is None and unit is None and isinstance(source, DataTable):
        require_time_order(source.head(model.needs.columns))
    context, before = Context({name: functions[name] for name in used}, time, unit), source.passes
    rows, found, absent = prepare(
        model.formula, model.needs, context, source, labelled_outcome=estimator.takes_labels, shared=shared
    )
    layout, frequency = rows.design.layout, rows.design.context.frequency
    if not isinstance(source, DataTable):
        origin, reads = source.label, {"for levels and learned transforms": source.passes - before}
    else:
        origin, reads = (
            f"{source.label}, read into memory in 1 pass{why}" if source.label else "a table in memory",
            None,
        )
    nobs, dropped = (found.nobs, found.dropped) if found else (None, Counter[str]())
    remarks = (*absent, *date_notes(model.needs, rows.design.context, source))
    plan = Plan(model, layout, origin, reads, frequency.name if frequency else "", nobs, dropped, remarks)
    return estimator.plan(plan, rows)


def _needs_memory(resolved: Resolved) -> str:
    """What, if anything, keeps the model from being streamed."""
    model, estimator = resolved
    if not estimator.streams:
        return estimator.name
    if model.formula.effects:
        return "absorbing fixed effects"
    if not model.covariance.streams:
        return f"{model.covariance} errors"
    return other_rows_needed(model.needs)


def _settle(resolved: Resolved, source: Source, stream: bool | None) -> tuple[Source, str]:
    """With why a large file is read into memory, if it is."""
    if isinstance(source, DataTable):
        return source, ""
    obstacle, columns = _needs_memory(resolved), resolved.model.needs.columns
    try:
        chosen = settled(source, columns, stream, obstacle)
    except DataError:
        refuse_repeated_regressors(resolved.model.formula, None)  # the likelier cause
        raise
    is_forced = isinstance(source, FileSource) and chosen is not source and not is_held(source, columns, stream)
    return chosen, f", for {obstacle}" if is_forced else ""
