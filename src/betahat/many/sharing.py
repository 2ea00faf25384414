"""Runs a list of jobs, and does once whatever several of them need: reading, screening, absorbing and reducing."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from betahat.data.stream import FileSource
from betahat.data.table import DataTable, Source
from betahat.design.residence import is_held
from betahat.design.shared_samples import SharedSamples
from betahat.errors import Error
from betahat.estimation.estimator import Planned, Reducible
from betahat.estimation.fitted import FittedModel
from betahat.estimation.joint_reduction import reductions, teams
from betahat.job import Job
from betahat.many.batch import Outcome
from betahat.numerics.threads import NARROW, single_threaded_blas
from betahat.planner.planning import make_plan

T = TypeVar("T")


def run_jobs(jobs: Sequence[Job]) -> list[Outcome]:
    """What each job's own `run` would give, to rounding, or the error that it would raise."""
    outcomes: dict[int, Outcome] = {}
    # Holding BLAS takes a tenth of a small fit, so it is done once for all the groups, unless they may be wide.
    are_short = (isinstance(job.source, DataTable) and len(job.source.index) < NARROW for job in jobs)
    with single_threaded_blas(len(jobs) > 1 and all(are_short)):
        for places in _alike((job.source, *map(id, job.functions.values()), *job.functions) for job in jobs):
            own = [jobs[place] for place in places]
            outcomes.update(zip(places, _together(own) if own[1:] else [_attempt(own[0].run)], strict=True))
    return [outcomes[place] for place in range(len(jobs))]


def _alike(keys: Iterable[Hashable]) -> Iterable[list[int]]:
    places: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        places.setdefault(key, []).append(place)
    return places.values()


def _attempt(step: Callable[[], T]) -> T | Error:
    try:
        return step()
    except Error as error:
        return error.with_traceback(None)  # whose frames would keep the arrays of the attempt


class _Passes:
    """Counts, for each job, the passes over their source that served it."""

    def __init__(self, source: Source) -> None:
        self.source, self.counts = source, Counter[int]()

    def attempt(self, places: Iterable[int], step: Callable[[], T]) -> T | Error:
        before, found = self.source.passes, _attempt(step)
        self.counts.update(dict.fromkeys(places, self.source.passes - before))
        return found


def _together(jobs: Sequence[Job]) -> list[Outcome]:
    """For jobs of one source. None is finished until all are estimated, as each pass after that checks the data."""
    passes = _Passes(jobs[0].source)
    samples: dict[Hashable, SharedSamples] = {}
    with jobs[0].source.checked_once():
        with suppress(Error):  # the model whose column is at fault will meet it again
            load_columns(jobs)
        plans = [passes.attempt([j], partial(_plan, job, samples)) for j, job in enumerate(jobs)]
        models = {j: own.reducible for j, own in enumerate(plans) if isinstance(own, Planned) and own.reducible}
        fits = dict(found for team in teams(models) if len(team) > 1 for found in _as_a_team(team, passes))
        for j, plan in enumerate(plans):
            if j not in fits:
                fits[j] = plan if isinstance(plan, Error) else passes.attempt([j], plan.run)
        return [
            fit if isinstance(fit := fits[j], Error) else _attempt(partial(job.finish, fit, passes.counts[j]))
            for j, job in enumerate(jobs)
        ]


def _as_a_team(team: Mapping[int, Reducible], passes: _Passes) -> Iterator[tuple[int, FittedModel | Error]]:
    """Those that it serves. After an error that is none, so that only the model at fault fails, by itself."""
    with ExitStack() as stack:
        found = passes.attempt(team, partial(stack.enter_context, reductions(list(team.values()))))
        if not isinstance(found, Error):
            for (j, model), own in zip(team.items(), found, strict=True):
                if own:
                    yield j, passes.attempt([j], partial(model.estimate, own))


def _plan(job: Job, samples: dict[Hashable, SharedSamples]) -> Planned:
    model = job.resolved.model
    shared = samples.setdefault((model.time, model.unit, model.needs.weights, model.needs.weighting), SharedSamples())
    return make_plan(job.resolved, job.source, job.functions, job.stream, shared)


def load_columns(jobs: Sequence[Job]) -> None:
    """Of one source, at one go, those of all the jobs that will hold it in memory."""
    source = jobs[0].source
    if isinstance(source, FileSource):
        jobs = [job for job in jobs if is_held(source, job.columns, job.stream)]
        source = source.table
    if isinstance(source, DataTable):
        source.head(list(dict.fromkeys(name for job in jobs for name in job.columns)))
