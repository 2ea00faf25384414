"""What the commands do. Files are written before anything is printed, so a reader that leaves early loses none."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from betahat.cli import output
from betahat.cli.console import remark
from betahat.cli.fitting import is_spec_file, job_of, opened, spelling
from betahat.cli.options import fit_options, table_options
from betahat.cli.output import View
from betahat.data.labels import level_text
from betahat.display.document import Heading, chapters
from betahat.errors import SpecError, listing
from betahat.estimation.diagnostics import DiagnosticChoices
from betahat.files.output import write_whole
from betahat.many.batch import Gathered, batch_of
from betahat.many.sharing import run_jobs
from betahat.postestimation.results import Results
from betahat.reporting import summary
from betahat.reporting.data import as_dict, plan_as_dict
from betahat.reporting.inputs import data_files, source_files

if TYPE_CHECKING:
    from betahat.reporting.tables.formats import Table
    from betahat.running import Run

Options = Mapping[str, Any]


def fit(spec: str, data: str | None, tests: Sequence[str], report: str | None, options: Options) -> None:
    plot = options["plot"]
    for flag, other, value in (("draw", "plot", plot), ("title", "report", report)):
        if options[flag] is not None and value is None:
            raise SpecError(f"--{flag} is for what --{other} writes. Add --{other} and a path.")
    output.check_names(options["output"], report)
    output.check_places(options["output"], report, plot, options["save"])
    with spelling():
        written, settings, source = opened(spec, data, fit_options(options), tests)
        places, inputs = (options["output"], report, plot, save := settings.get("save")), source_files([source])
        output.check_places(*places, inputs=inputs)
        if save is not None:
            from betahat.reporting.saved_rows import check_rows_name
            from betahat.spec_files.rows import rows_writer

            check_rows_name(save)
        batch = batch_of(written, settings, source)
        gathered = batch.gather(run_jobs(list(batch.jobs.values())))
        write_rows = None if save is None else rows_writer(source, batch, gathered)
    named = {"(1)" if key is None else level_text(key): results for key, results in gathered.results.items()}
    picture = None if plot is None else _picture(named, options["draw"], plot)
    if report:
        from betahat.reporting.contents import FileContents
        from betahat.reporting.report import write_report

        write_report(named, report, inputs, FileContents(options["title"] or ""), gathered.notes)
    if write_rows and save:
        write_rows(save, inputs)
    if picture:
        write_whole(plot, picture, inputs)
    output.show(_view_of(gathered, is_one=list(batch.jobs) == [written.name]), options, inputs)


def _picture(named: Mapping[str, Results], text: str | None, path: str) -> bytes:
    from betahat.drawing.pictures import format_of
    from betahat.reporting.plots.written import WrittenPlot

    return WrittenPlot.of(named, text).picture(format_of(path))


def _view_of(gathered: Gathered, *, is_one: bool) -> View:
    if is_one:
        (results,) = gathered.results.values()
        return View(lambda: summary.summary(results), lambda: as_dict(results))
    from betahat.running import run_of

    done = run_of(gathered)
    return View(done.document, done.to_dict)


def run(file: str, tables: Sequence[str], only_table: bool, report: str | None, options: Options) -> None:
    from betahat import running
    from betahat.reporting.tables.formats import check_table_name
    from betahat.spec_files.opening import open_spec_file

    if " ~ " in file and not Path(file).exists():
        raise SpecError(f'run takes a .bh file. For a model, use: betahat fit "{file}" DATA')
    if Path(file).suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".dta", ".sav", ".parquet"):
        raise SpecError(f'run takes a .bh file. For a model of these data, use: betahat fit "y ~ x" "{file}"')
    places = [path for path in (options["output"], report, *tables) if path is not None]
    output.check_names(options["output"], report)
    output.check_places(*places)
    for path in tables:
        check_table_name(path)
    chosen, written = table_options(options), open_spec_file(file, None)
    done, outputs = running.carried_out(written, chosen.pop("test_method", None))
    output.check_places(*places, inputs=done.inputs)
    is_shown = bool(chosen) or (running.has_usual_table(done) and len(done) > 1) or (only_table and not done.tables)
    table = done.table(**chosen) if is_shown or tables or running.has_usual_table(done) else None
    done = running.saved(written, done, outputs, options["folder"], places)
    if report:
        done.report(report)
    if table:
        for path in tables:
            table.save(path)
    if done.outputs:
        remark(f"Saved {listing(list(map(str, done.outputs)), len(done.outputs))}.")
    output.show(_view_of_run(done, table, is_shown, only_table), options, done.inputs)


def _view_of_run(done: "Run", table: "Table | None", is_shown: bool, only_table: bool) -> View:
    """`table` has all the models side by side. JSON has it even where the text does not."""
    from betahat.running import document_with, tables_document

    if only_table and table and is_shown:
        return View(table.document, table.to_dict, table.to_latex)
    if only_table:
        own = done.tables
        return View(
            lambda: tables_document(done),
            lambda: {"tables": {name: each.to_dict() for name, each in own.items()}},
            lambda: "\n\n".join(each.to_latex() for each in own.values()),
        )
    shown = table if is_shown else None
    return View(lambda: document_with(done, shown), lambda: {**done.to_dict(), "table": table and table.to_dict()})


def plan(spec: str, data: str | None, options: Options) -> None:
    output.check_names(options["output"])
    if is_spec_file(spec):
        if data is not None or fit_options(options):
            raise SpecError(f"The data and the options of {spec} are set in the file itself. Give it alone.")
        _plan_file(spec, options)
        return
    with spelling():
        job = job_of(spec, data, fit_options(options))
        found = job.plan()
    output.show(View(found.document, lambda: plan_as_dict(found)), options, source_files([job.source]))


def _plan_file(path: str, options: Options) -> None:
    from betahat.running import plans

    by_key, inputs = plans(path)
    found = {level_text(key): one for key, one in by_key.items()}
    document = chapters([[Heading(f"{name}: {one.model.formula.title}"), one.fields()] for name, one in found.items()])
    models = {name: plan_as_dict(one) for name, one in found.items()}
    output.show(View(lambda: document, lambda: {"models": models}), options, inputs)


def diagnose(
    spec: str, data: str | None, lags: int | None, powers: Sequence[int], variables: str | None, options: Options
) -> None:
    output.check_names(options["output"])
    with spelling():
        results = job_of(spec, data, fit_options(options)).unasked().run()
    found = results.fit.diagnose(DiagnosticChoices(lags, powers or None, variables))
    view = View(lambda: [*summary.heading(results), *found.document(), *summary.notes_section(results)], found.to_dict)
    output.show(view, options, data_files([results]))
