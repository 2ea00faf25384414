"""One self-contained HTML page on a model, or on several."""

import os
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from itertools import islice
from pathlib import Path

import numpy as np

from betahat.display.document import Element, Fields, Grid, Paragraph
from betahat.display.html import plain, to_html
from betahat.errors import DataError, counted, printable
from betahat.files.output import write_whole
from betahat.inference.posterior import PosteriorTest
from betahat.inference.tests import Test
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name
from betahat.reporting import effects, equation, estimated, report_figures, safeguards, summary
from betahat.reporting.answers import answers
from betahat.reporting.contents import FileContents
from betahat.reporting.inputs import data_files
from betahat.reporting.tables.side_by_side import make_table
from betahat.version import VERSION

_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".tex", ".md", ".png", ".svg")
_ASKED, _NO_CONTENTS = ("Tests", "Hypotheses", "Answers"), FileContents()
_MOST_MODELS = 24  # each takes seconds to draw
_MOST_NAMED, _WIDEST_MATRIX, _LARGEST_MATRIX = 6, 10, 2_500
# Should markup ever slip through from the data, the browser would still run and fetch nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(
    named: Mapping[str, Results],
    path: str | os.PathLike[str],
    inputs: Sequence[Path] = (),
    contents: FileContents = _NO_CONTENTS,
    notes: Sequence[str] = (),
) -> None:
    """Whole or not at all, and never over the models' data or any of `inputs`."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f'A report needs the path of a file, such as "report.html", but got a {type(path).__name__}.')
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"A report is a web page, so end {path} in .html. A browser can print it as a PDF.")
    write_whole(path, page(named, contents, notes).encode(), [*inputs, *data_files(named.values())])


def page(named: Mapping[str, Results], contents: FileContents = _NO_CONTENTS, notes: Sequence[str] = ()) -> str:
    """One model is shown in full. With more to read, each has its details folded."""
    no_plots, body = report_figures.absence(), _findings(contents)
    body += [to_html([Paragraph(note) for note in notes])] if notes else []
    if len(named) == 1 and not body:
        (results,) = named.values()
        title = results.name or f"A model of {_outcome(results)}"
        body = ["\n".join(f"<h2>{name}</h2>\n{part}" for name, part in _parts(results, no_plots).items())]
    else:
        outcomes = list(dict.fromkeys(map(_outcome, named.values())))
        title = counted(len(named), "model") + (f" of {outcomes[0]}" if len(outcomes) == 1 else "")
        shown = dict(islice(named.items(), _MOST_MODELS))
        overview = [_side_by_side(shown, contents.labels, no_plots)] if len(shown) > 1 and not contents.tables else []
        body = [_links(shown), *overview, *body]
        if len(shown) < len(named):
            body.insert(0, f"<p>These are the first {len(shown)} of {len(named):,} models.</p>")
        body += [_folded(i, name, results, no_plots) for i, (name, results) in enumerate(shown.items(), 1)]
    title = contents.title or (title if named else "Report")
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(printable(title))}</title>\n<style>\n{style}</style>\n</head>\n<body>",
            f"<h1>{plain(title)}</h1>",
            *body,
            f"<footer>Made with betahat {VERSION}</footer>\n</body>\n</html>\n",
        ]
    )


def _outcome(results: Results) -> str:
    return outcome_name(results.fit)


def _code(results: Results) -> str:
    return f"<code>{plain(results.fit.formula.text)}</code>"


def _links(named: Mapping[str, Results]) -> str:
    links = "".join(
        f'<dt><a href="#model-{i}">{plain(name)}</a></dt><dd>{_code(results)}</dd>'
        for i, (name, results) in enumerate(named.items(), 1)
    )
    return f"<nav><dl>{links}</dl></nav>" if links else ""


def _side_by_side(named: Mapping[str, Results], labels: Mapping[str, str], no_plots: str) -> str:
    figure = "" if no_plots else report_figures.coefficient_figure(named)
    return f"<h2>Side by side</h2>\n{to_html(make_table(named, labels=labels).document())}\n{_fold('Plot', figure)}"


def _findings(contents: FileContents) -> list[str]:
    """All that is about no one model."""
    sections = {
        "Tables": list(map(to_html, contents.table_documents())),
        "Figures": [report_figures.written_figure(name, own) for name, own in contents.figures.items()],
        "Series": [to_html(own.document()) + report_figures.series_figure(own) for own in contents.series],
        "Comparisons": [to_html(own.document()) for own in contents.comparisons],
    }
    return ["\n".join([f"<h2>{title}</h2>", *parts]) for title, parts in sections.items() if parts]


def _fold(title: str, content: str, *, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}><summary>{title}</summary>\n{content}\n</details>" if content else ""


def _folded(place: int, name: str, results: Results, no_plots: str) -> str:
    """Its notes, and what the spec itself asked for, stay in view."""
    parts = _parts(results, no_plots)
    asked = {*_ASKED, *(word.capitalize() for word, _ in results.questions.shown)}
    folds = [_fold(title, content, is_open=title in asked) for title, content in parts.items()]
    if notes := summary.notes(results):
        folds.insert(0, to_html([Paragraph(notes[0], notes[1:])]))
    return "\n".join([f'<section id="model-{place}">', f"<h2>{plain(name)}</h2>", *folds, "</section>"])


def _parts(results: Results, no_plots: str) -> dict[str, str]:
    fit = results.fit
    answered = [
        element for answer in answers(results) if "diagnostics" not in answer.data for element in answer.document
    ]
    parts = {
        "Model": _equations(results),
        "Plan": to_html([fit.plan.fields()]),
        "Estimates": _estimates(results, no_plots),
        fit.presentation.captions.tests: "\n".join(
            f'<div class="tests">{to_html(_test(test, fit.names.labels))}</div>' for test in results.tests
        ),
        "Answers": to_html(answered) if answered else "",
        "Diagnostics": to_html(fit.diagnostics.document()),
        "Plots": no_plots or report_figures.model_figures(fit, results.level),
    }
    return {title: content for title, content in parts.items() if content}


def _estimates(results: Results, no_plots: str) -> str:
    """The printed summary, less what the plan has just said."""
    fit, said = results.fit, set(results.fit.plan.notes)
    lines = [(label or fit.plan.estimator, text) for label, text in summary.estimation_lines(fit)]
    lines += [*summary.covariance_lines(fit), *estimated.fit_statistics(fit)]
    lines += [("Note", note) for note in summary.notes(results) if note not in said]
    parts = [
        to_html([estimated.coefficient_table(results), Fields(lines), *safeguards.section(results)]),
        "" if no_plots else report_figures.coefficient_figure({"": results}),
        to_html(sections)
        if (sections := [*effects.section(results), *fit.presentation.sections(results.level)])
        else "",
    ]
    return "\n".join(filter(None, parts))


def _equations(results: Results) -> str:
    fit = results.fit
    structural, *stages = equation.model_equations(fit)
    parts = [f"<p>{_code(results)}</p>", structural]
    if fit.restriction:
        parts.append(f"<p>subject to {plain(fit.restriction.text)}.</p>")
    if stages:
        count, noun = fit.layout.endogenous, "stages" if len(stages) > 1 else "stage"
        cut = f" (the first {len(stages)} of {count})" if len(stages) < count else ""
        parts += [f"<p>with the first {noun}{cut}</p>", *stages]
    if fitted := equation.fitted_equation(fit):
        errors = "" if fit.coefficients.meat.undefined else ", with standard errors in parentheses"
        keys = fit.presentation.captions.keys
        opening = keys["se"].capitalize() if keys else f"Estimated by {fit.plan.estimator}{errors}"
        parts += [f"<p>{opening}:</p>", fitted]
    return "\n".join(parts)


def _test(test: Test | PosteriorTest, names: Sequence[str]) -> list[Element]:
    """The test as it prints, but with R and r as a table under the coefficients' names."""
    if isinstance(test, PosteriorTest):
        return test.document()
    document = test.document(with_matrix=False)
    used = np.flatnonzero(test.R.any(axis=0)) if len(names) > _WIDEST_MATRIX else np.arange(len(names))
    if len(used) * len(test.r) > _LARGEST_MATRIX:
        size = f"{counted(len(test.r), 'row')} and {counted(len(names), 'column')}"
        return [*document, Paragraph(f"R has {size}, too many to show. It is test.R in Python.")]
    rows = [
        [f"Row {i}", *(f"{value + 0.0:.6g}" for value in (*row[used], right))]
        for i, (row, right) in enumerate(zip(test.R, test.r, strict=True), 1)
    ]
    header = [f"b{j + 1}: {names[j]}" if len(used) <= _MOST_NAMED else f"b{j + 1}" for j in used.tolist()]
    document.append(Grid(["R b = r", *header, "r"], rows))
    if len(used) < len(names):
        document.append(Paragraph("The other columns of R are zero."))
    if not test.is_linear:
        document.append(Paragraph("The hypothesis is nonlinear: these are its tangent at the estimates."))
    return document
