"""The models of a .bh file, on data that are read once."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from betahat.data.labels import level_text
from betahat.data.stream import FileSource
from betahat.data.table import Source
from betahat.errors import Error, Span, SpecError, listing, pointing_at, suggest
from betahat.estimation.capabilities import Instrumented, require
from betahat.job import Job
from betahat.language.spec import Spec, plain_value
from betahat.many.batch import Batch, Gathered, batch_of
from betahat.many.sharing import load_columns, run_jobs
from betahat.postestimation.results import Results
from betahat.spec_files.opening import OpenFile

_STAGE = re.compile(r"(.*\S) +(first stage|reduced form)", re.IGNORECASE)


class FileSpec(NamedTuple):
    """One spec of the file, which may stand for several models."""

    name: str  # its own, or its place such as (2)
    spec: Spec
    source: Source
    batch: Batch


def prepare(file: OpenFile) -> list[FileSpec]:
    """All of them before any is run, so that a slip in the last model costs no waiting."""
    prepared: list[FileSpec] = []
    for place, spec in enumerate(file.written.specs, 1):
        name, settings = spec.name or f"({place})", file.settings(spec)
        with file.blaming(_data_line(spec)):
            source = file.source(settings)
        with file.blaming(spec.formula.span):
            batch = batch_of(spec, settings, source, file.functions, name=name if file.written.specs[1:] else None)
            jobs = {name if key is None else key: job for key, job in batch.jobs.items()}
            if taken := next((key for own in prepared for key in jobs if key in own.batch.jobs), None):
                raise SpecError(f"Two models are called {taken}. Rename one.")
        prepared.append(FileSpec(name, spec, source, replace(batch, jobs=jobs)))
    _load(file, [job for own in prepared for job in own.batch.jobs.values()])
    return prepared


def _data_line(spec: Spec) -> Span:
    return spec.options.get("data", spec.formula.span)


def _load(file: OpenFile, jobs: Sequence[Job]) -> None:
    """Read at one go the columns of all the models that will hold a file in memory."""
    for source in dict.fromkeys(job.source for job in jobs):
        if isinstance(source, FileSource):
            own = [job for job in jobs if job.source is source]
            with file.blaming(_data_line(own[0].spec)):
                load_columns(own)


@dataclass(frozen=True, eq=False)
class FileModels:
    gathered: Mapping[str, Gathered]  # by the name of each spec

    @property
    def results(self) -> dict[Hashable, Results]:
        return {key: found for own in self.gathered.values() for key, found in own.results.items()}

    @property
    def failures(self) -> dict[Hashable, Error]:
        return {key: error for own in self.gathered.values() for key, error in own.failures.items()}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(note for own in self.gathered.values() for note in own.notes)

    def named(self, line: Span | None) -> dict[str, Results]:
        """Those that a line lists, or else all. A spec's name stands for all its models, and 2 for (2)."""
        each = {level_text(key): found for key, found in self.results.items()}
        if line is None or (plain_value(line) == "all" and "all" not in self.gathered):
            return each
        known = {
            name: {level_text(key): own.results[key] for key in own.results} for name, own in self.gathered.items()
        }
        known |= {name: {name: found} for name, found in each.items()}
        text, chosen = plain_value(line), list[tuple[str, Results]]()
        with pointing_at(line):
            for name in [text] if text in known else [own.strip() for own in text.split(",")]:
                chosen += _meant(name, known).items()
        if len(dict(chosen)) < len(chosen):
            raise SpecError("A model is listed twice. Keep one.", line)
        return dict(chosen)


def _meant(name: str, known: Mapping[str, Mapping[str, Results]]) -> Mapping[str, Results]:
    """A model's name may be followed by the words first stage, or reduced form."""
    if found := known.get(name) or known.get(f"({name})"):
        return found
    if not (parts := _STAGE.fullmatch(name)):
        advice = suggest(name, known) or f" The models are {listing(list(known), 20)}, with commas between."
        raise SpecError(f"There is no model {name}.{advice}")
    stages = {}
    for model, results in _meant(parts[1], known).items():
        fit = require(results.fit, Instrumented, noun := parts[2].lower())
        fits = fit.first_stage_fits() if noun == "first stage" else {"": fit.reduced_form_fit()}
        for of, own in fits.items():
            stages[f"{model} {noun}{f' of {of}' if len(fits) > 1 else ''}"] = results.about(own)
    return stages


def fit_all(file: OpenFile, prepared: Sequence[FileSpec], test_methods: tuple[str, ...] | None) -> FileModels:
    """`test_methods` take the place of the file's own."""
    jobs = [job for own in prepared for job in own.batch.jobs.values()]
    outcomes = iter(run_jobs([replace(job, test_methods=test_methods) for job in jobs] if test_methods else jobs))
    gathered = {}
    for own in prepared:
        with file.blaming(own.spec.formula.span):
            gathered[own.name] = own.batch.gather(islice(outcomes, len(own.batch.jobs)))
    return FileModels(gathered)
