"""Runs a list of jobs."""

from collections.abc import Sequence

from betahat.errors import Error
from betahat.job import Job
from betahat.many.batch import Outcome


def run_jobs(jobs: Sequence[Job]) -> list[Outcome]:
    """What each job's own `run` would give, or the error that it would raise."""
    outcomes: list[Outcome] = []
    for job in jobs:
        try:
            outcomes.append(job.run())
        except Error as error:
            outcomes.append(error)
    return outcomes
