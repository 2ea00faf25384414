"""What the commands do. Files are written before anything is printed, so a reader that leaves early loses none."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from betahat.cli import output
from betahat.cli.fitting import is_spec_file, job_of, results_of, spelling
from betahat.cli.options import fit_options, table_options
from betahat.cli.output import View
from betahat.display.document import Heading, chapters
from betahat.errors import SpecError
from betahat.estimation.diagnostics import DiagnosticChoices
from betahat.job import open_data
from betahat.reporting import summary
from betahat.reporting.data import as_dict, plan_as_dict
from betahat.reporting.inputs import data_files, source_files

Options = Mapping[str, Any]


def fit(spec: str, data: str | None, tests: Sequence[str], report: str | None, options: Options) -> None:
    output.check_names(options["output"], report)
    output.check_places(options["output"], report)
    results = results_of(spec, data, fit_options(options), tests)
    inputs = data_files([results])
    output.check_places(options["output"], report, inputs=inputs)
    view = View(lambda: summary.summary(results), lambda: as_dict(results))
    if report:
        from betahat.reporting.report import write_report

        write_report({results.name or "(1)": results}, report, inputs)
    output.show(view, options, inputs)


def run(file: str, tables: Sequence[str], only_table: bool, report: str | None, options: Options) -> None:
    from betahat import running
    from betahat.reporting.table import check_table_name

    if " ~ " in file and not Path(file).exists():
        raise SpecError(f'run takes a .bh file. For a model, use: betahat fit "{file}" DATA')
    output.check_names(options["output"], report)
    output.check_places(options["output"], report, *tables)
    for path in tables:
        check_table_name(path)
    chosen = table_options(options)
    done = running.run(file, test_method=chosen.pop("test_method", None))
    output.check_places(options["output"], report, *tables, inputs=done.inputs)
    table = done.table(**chosen)
    if report:
        done.report(report)
    for path in tables:
        table.save(path)
    if only_table:
        view = View(table.document, table.to_dict, table.to_latex)
    else:
        shown = table if len(done) > 1 or chosen else None
        view = View(lambda: running.document_with(done, shown), lambda: {**done.to_dict(), "table": table.to_dict()})
    output.show(view, options, done.inputs)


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

    found, inputs = plans(path)
    document = chapters([[Heading(f"{name}: {one.model.formula.title}"), one.fields()] for name, one in found.items()])
    models = {name: plan_as_dict(one) for name, one in found.items()}
    output.show(View(lambda: document, lambda: {"models": models}), options, inputs)


def diagnose(
    spec: str, data: str | None, lags: int | None, powers: Sequence[int], variables: str | None, options: Options
) -> None:
    output.check_names(options["output"])
    results = results_of(spec, data, fit_options(options))
    found = results.fit.diagnose(DiagnosticChoices(lags, powers or None, variables))
    view = View(lambda: [*summary.heading(results), *found.document(), *summary.notes_section(results)], found.to_dict)
    output.show(view, options, data_files([results]))


def describe(data: str, options: Options) -> None:
    from betahat.reporting.columns import contents

    output.check_names(options["output"])
    with spelling():
        source = open_data({**fit_options(options), "data": data}, [])
        found = contents(source, source.label or data)
    output.show(View(found.document, found.to_dict), options, source_files([source]))
