"""Several models at once: those of a .bh file, and those that one spec stands for."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Unpack

from betahat.api import documented, named_results, refuse_saving
from betahat.data.labels import level_text
from betahat.display.document import Element, Heading, chapters
from betahat.display.shown import Shown
from betahat.errors import DataError, SpecError
from betahat.estimation.plan import Plan
from betahat.habits.options import check_options
from betahat.job import open_data, settings_of
from betahat.many.batch import Gathered, batch_of, parse_many
from betahat.many.mapping import MOST_PRINTED, FitMapping
from betahat.many.sharing import run_jobs
from betahat.options.fits import FIT_OPTIONS, SPEC_OPTIONS, FitOptions
from betahat.options.option import Texts
from betahat.options.tables import TableOptions
from betahat.planner.planning import Functions
from betahat.postestimation.comparison import Comparison
from betahat.postestimation.results import Results, test_methods_of
from betahat.reporting.contents import FileContents, SeriesFinding
from betahat.reporting.inputs import data_files
from betahat.reporting.tables.formats import Table
from betahat.reporting.tables.side_by_side import make_table
from betahat.result import Fit
from betahat.spec_files.models import fit_all, prepare
from betahat.spec_files.opening import OpenFile, open_spec_file
from betahat.spec_files.products import products_of
from betahat.spec_files.saving import Output, write_all


@dataclass(frozen=True, eq=False, repr=False)
class Run(Shown, FitMapping):
    """The fits of a .bh file or of `fit_many`, by name or by position from 0. Those with no name are (1), (2), ..."""

    path: Path | None = None  # of the .bh file
    outputs: tuple[Path, ...] = ()  # what it saved
    _contents: FileContents = field(default_factory=FileContents)
    _inputs: tuple[Path, ...] = ()
    _is_brief: bool = False  # whether one spec made more models than could be read in full

    @property
    def inputs(self) -> tuple[Path, ...]:
        """The .bh file and the data files."""
        return tuple(dict.fromkeys([*self._inputs, *data_files(self._models.values())]))

    @property
    def title(self) -> str:
        return self._contents.title

    @property
    def tables(self) -> Mapping[str, Table]:
        """Those that the file lays out, by name."""
        return MappingProxyType(dict(self._contents.tables))

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        return self._contents.comparisons

    @property
    def series(self) -> tuple[SeriesFinding, ...]:
        """What the series: and cointegration: lines found."""
        return self._contents.series

    @property
    def _models(self) -> dict[str, Results]:
        return named_results(self._fits) if self._fits else {}

    def table(self, **options: Unpack[TableOptions]) -> Table:
        """All the models side by side, with the options of `bh.table`."""
        if not self._fits:
            raise DataError("There are no models to set side by side.")
        if self._contents.labels and isinstance(own := options.get("labels") or {}, Mapping):
            options["labels"] = {**self._contents.labels, **own}
        table = make_table(named_results(self), **options)
        return replace(table, notes=(*table.notes, *self._notes), _inputs=self.inputs)

    def report(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write one self-contained HTML page on it all. `title` takes the place of the file's own."""
        from betahat.reporting.report import write_report

        contents = self._contents if title is None else replace(self._contents, title=str(title))
        write_report(self._models, path, self.inputs, contents, self._notes)

    def document(self) -> list[Element]:
        return document_with(self, self.table() if has_usual_table(self) and len(self) > 1 else None)

    def to_dict(self) -> dict[str, Any]:
        models = {level_text(key): fit.to_dict() for key, fit in self.items()}
        return {"models": models, **self._particulars(), **self._contents.to_dict()}


def has_usual_table(run: Run) -> bool:
    """Whether its output ends with all the models side by side."""
    return bool(run) and not run._is_brief and not run.tables


def document_with(run: Run, table: Table | None) -> list[Element]:
    """The series, each model, the comparisons, the file's tables, and last this table."""
    contents = run._contents
    parts = [own.document() for own in contents.series]
    parts += [run._overview()] if run._is_brief else [fit.document() for fit in run.values()]
    parts += [*(own.document() for own in contents.comparisons), *contents.table_documents()]
    parts += [replace(table, title=table.title or "Side by side").document()] if table else []
    title: list[list[Element]] = [[Heading(contents.title)]] if contents.title else []
    return chapters(title + parts) + ([] if table else run._remarks())


def tables_document(run: Run) -> list[Element]:
    """Only the file's own tables."""
    return chapters(run._contents.table_documents())


def run_of(gathered: Gathered) -> Run:
    results, failures, notes = gathered
    fits = {"(1)" if key is None else key: Fit(own) for key, own in results.items()}
    return Run(fits, _failures=failures, _notes=notes, _is_brief=len(fits) > MOST_PRINTED)


@documented(FIT_OPTIONS)
def fit_many(
    spec: str | Sequence[str] | Mapping[str, str],
    data: object = None,
    by: Texts | None = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[FitOptions],
) -> Run:
    """Fit every model that a spec such as "c(y1, y2) ~ x + csw0(w1, w2) | firm" stands for, as `fit` would.

    spec: Or a list of formulas.
    by: What splits the sample, such as "region". For one formula, the keys are then its levels.
    """
    check_options(options, SPEC_OPTIONS)
    parsed, *further = specs = parse_many(spec)
    settings = settings_of(parsed.options, {**options, "data": data, "by": by})
    refuse_saving(parsed, settings)
    batch = batch_of(parsed, settings, open_data(settings, specs), functions, [own.formula for own in further])
    done = run_of(batch.gather(run_jobs(list(batch.jobs.values()))))
    done._warn_of_failures()
    return done


def run(
    path: str | os.PathLike[str],
    *,
    functions: Functions | None = None,
    test_method: Texts | None = None,
    folder: str | os.PathLike[str] | None = None,
) -> Run:
    """Fit every model of a .bh file, and save what it says to save. Its paths start from its own folder.

    `functions` and `test_method` are as for `fit`. The latter takes the place of the file's own.
    folder: Where to save instead.
    """
    file = open_spec_file(path, functions)
    done = saved(file, *carried_out(file, test_method), folder)
    done._warn_of_failures()
    return done


def carried_out(file: OpenFile, test_method: Texts | None) -> tuple[Run, list[Output]]:
    """With what is still to be written."""
    prepared = prepare(file)
    models = fit_all(file, prepared, None if test_method is None else test_methods_of(test_method))
    contents, outputs = products_of(file, prepared, models)
    done = run_of(Gathered(models.results, models.failures, models.notes))
    is_brief = any(len(own.results) > MOST_PRINTED for own in models.gathered.values())
    return replace(done, path=file.path, _contents=contents, _inputs=file.inputs, _is_brief=is_brief), outputs


def saved(file: OpenFile, done: Run, outputs: Sequence[Output], folder: object, reserved: Sequence[str] = ()) -> Run:
    if not isinstance(folder, str | os.PathLike | None):
        raise SpecError(f'folder is a path, such as "results", but got a {type(folder).__name__}.')
    place = file.folder if folder is None else Path(folder).expanduser()
    return replace(done, outputs=write_all(file, outputs, place, reserved))


def plans(path: str | os.PathLike[str]) -> tuple[dict[Hashable, Plan], tuple[Path, ...]]:
    """What `run` would do, by the models' names, and the files that it would read."""
    file, found = open_spec_file(path, None), dict[Hashable, Plan]()
    for own in prepare(file):
        with file.blaming(own.spec.formula.span):
            found |= {key: job.plan() for key, job in own.batch.jobs.items()}
    return found, file.inputs
