"""Runs a .bh file: its models, on data that are read once."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from betahat import limits
from betahat.api import _check_names, _documented, named_results
from betahat.data.labels import level_text
from betahat.data.stream import FileSource
from betahat.display.document import Element, chapters
from betahat.display.shown import Shown
from betahat.errors import Error, Span, SpecError
from betahat.estimation.plan import Plan
from betahat.files.source import find_source, reading
from betahat.files.text import text_blocks
from betahat.job import Job, make_job, open_data, settings_of
from betahat.language.spec import Spec, parse_spec
from betahat.language.spec_file import parse_file
from betahat.many.batch import batch_of
from betahat.many.mapping import MOST_PRINTED, FitMapping
from betahat.many.sharing import run_jobs
from betahat.options.fits import FIT_OPTIONS, READING_OPTIONS, SPEC_OPTIONS, FitOptions
from betahat.options.option import Texts
from betahat.options.tables import TableOptions
from betahat.planner.planning import Functions
from betahat.postestimation.results import Results, test_methods_of
from betahat.reporting.inputs import data_files, source_files
from betahat.reporting.table import Table, make_table
from betahat.result import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Run(Shown, FitMapping):
    """The fits of a .bh file or of `fit_many`, by name or by position from 0. Those with no name are (1), (2), ..."""

    path: Path | None = None  # of the .bh file

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The .bh file and the data files."""
        return (*filter(None, [self.path]), *dict.fromkeys(data_files(self._models.values())))

    @property
    def _models(self) -> dict[str, Results]:
        return named_results(self._fits)

    def table(self, **options: Unpack[TableOptions]) -> Table:
        """The models side by side, with the options of `bh.table`."""
        table = make_table(self._models, **options)
        return replace(table, notes=(*table.notes, *self._notes), _inputs=self.inputs)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page on all the models."""
        from betahat.reporting.report import write_report

        write_report(self._models, path, self.inputs)

    def document(self) -> list[Element]:
        if self.path is None and len(self) > MOST_PRINTED:
            return [*self._overview(), *self._remarks()]
        return document_with(self, self.table() if len(self) > 1 else None)

    def to_dict(self) -> dict[str, Any]:
        return {"models": {level_text(key): fit.to_dict() for key, fit in self.items()}, **self._particulars()}


def document_with(run: Run, table: Table | None) -> list[Element]:
    """Each model, and then this table."""
    parts = [fit.document() for fit in run.values()]
    parts += [replace(table, title=table.title or "Side by side").document()] if table else []
    return chapters(parts) + ([] if table else run._remarks())


@_documented(FIT_OPTIONS)
def fit_many(
    spec: str | Mapping[str, str],
    data: object = None,
    by: Texts | None = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[FitOptions],
) -> Run:
    """Fit every model that a spec such as "c(y1, y2) ~ x + csw0(w1, w2) | firm" stands for, as `fit` would.

    by: What splits the sample, such as "region". For one formula, the keys are then its levels.
    """
    _check_names(options, SPEC_OPTIONS)
    parsed = parse_spec(spec)
    settings = settings_of(parsed, {**options, "data": data, "by": by})
    batch = batch_of(parsed, settings, open_data(settings, [parsed]), functions)
    results, failures, notes = batch.gather(run_jobs(list(batch.jobs.values())))
    fits = {"(1)" if key is None else key: Fit(own) for key, own in results.items()}
    done = Run(fits, _failures=failures, _notes=notes)
    done._warn_of_failures()
    return done


def run(path: str | os.PathLike[str], *, functions: Functions | None = None, test_method: Texts | None = None) -> Run:
    """Fit every model of a .bh file. Its paths start from its own folder.

    `functions` and `test_method` are as for `fit`. The latter takes the place of the file's own.
    """
    label, place, jobs = _prepared(path, functions)
    if test_method is not None:
        jobs = [replace(job, test_methods=test_methods_of(test_method)) for job in jobs]
    fits = []
    for job in jobs:
        with _blaming(label, job.spec.formula.span):
            fits.append(Fit(job.run()))
    return Run(dict(zip(named_results(fits), fits, strict=True)), place)


def plans(path: str | os.PathLike[str]) -> tuple[dict[str, Plan], list[Path]]:
    """What `run` would do, by the models' names, and the files that it would read."""
    label, place, jobs = _prepared(path, None)
    found = {}
    for i, job in enumerate(jobs, 1):
        with _blaming(label, job.spec.formula.span):
            found[job.spec.name or f"({i})"] = job.plan()
    return found, [place, *source_files(job.source for job in jobs)]


def _prepared(path: str | os.PathLike[str], functions: Functions | None) -> tuple[str, Path, list[Job]]:
    if not isinstance(path, str | os.PathLike):
        raise SpecError(f'run takes the path of a .bh file, such as "wages.bh", but got a {type(path).__name__}.')
    with reading(os.fspath(path)):
        source = find_source(path)
        label = source.label
        if len(source.read(2 * limits.SPEC_BYTES + 3)) > 2 * limits.SPEC_BYTES + 2:  # UTF-16 takes twice the room
            raise SpecError(f"{label} is longer than the limit of 1 MB. Pass the .bh file, not the data.")
        text = b"".join(text_blocks(source, None)).decode()
    with _blaming(label, None):
        specs = parse_file(text.replace("\r\n", "\n").replace("\r", "\n")).specs
        for spec in specs[:-1]:
            _refuse_strays(spec)
    # A pipe has no folder of its own.
    folder = Path(path).expanduser().parent if source.content is None else Path()
    jobs = _jobs(specs, label, folder, functions)
    _load(jobs, label)
    return label, source.path, jobs


def _refuse_strays(spec: Spec) -> None:
    """An option belongs to the model above it. One that is set apart from that model may be meant for the next."""
    formula = spec.formula.span

    def indented(span: Span) -> bool:
        return span.source[span.start - span.column + 1].isspace()

    for name, value in spec.options.items():
        if value.start < formula.start or indented(value):
            continue
        if indented(formula) or re.search(r"\n\s*\n", formula.source[formula.end : value.start]):
            raise SpecError(
                f"This {name} stands between two models, and could be meant for either. Indent it under its own model, "
                "or move it above the first model to set it for all.",
                value,
            )


@contextmanager
def _blaming(label: str, fallback: Span | None) -> Iterator[None]:
    """Name the file in an error. One that points nowhere in it points at the line being worked on."""
    try:
        yield
    except Error as error:
        span = error.span
        if fallback and (span is None or span.source != fallback.source):
            span = fallback
        place = f"{label}:{span.line}:{span.column}" if span else label
        raise type(error)(f"{place}: {error.message}", span) from None


def _data_line(spec: Spec) -> Span:
    return spec.options.get("data", spec.formula.span)


def _jobs(specs: Sequence[Spec], label: str, folder: Path, functions: Functions | None) -> list[Job]:
    """All of them before any is run, so that a slip in the last model costs no waiting."""
    sharing: dict[tuple[Any, ...], dict[int, dict[str, Any]]] = {}
    for i, spec in enumerate(specs):
        with _blaming(label, spec.formula.span):
            settings = settings_of(spec, {})
        data = os.path.normpath(settings["data"]) if settings.get("data") else None
        sharing.setdefault((data, *map(settings.get, READING_OPTIONS)), {})[i] = settings
    jobs = {}
    for group in sharing.values():
        first = next(iter(group))
        with _blaming(label, _data_line(specs[first])):
            source = open_data(group[first], [specs[i] for i in group], folder)
        for i, settings in group.items():
            with _blaming(label, specs[i].formula.span):
                jobs[i] = make_job(specs[i], settings, source, functions)
    return [jobs[i] for i in range(len(specs))]


def _load(jobs: Sequence[Job], label: str) -> None:
    """Read at one go the columns of all the models that will hold a file in memory."""
    for source in dict.fromkeys(job.source for job in jobs):
        if isinstance(source, FileSource):
            own = [job for job in jobs if job.source is source]
            with _blaming(label, _data_line(own[0].spec)):
                held = [job.columns for job in own if _in_memory(job, source)]
                source.table.head(list(dict.fromkeys(name for columns in held for name in columns)))


def _in_memory(job: Job, source: FileSource) -> bool:
    return not source.is_large(job.columns) if job.stream is None else not job.stream
