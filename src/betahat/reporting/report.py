"""One self-contained HTML page on a model, or on several."""

import os
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

import numpy as np

from betahat.display.document import Element, Fields, Grid, Paragraph
from betahat.display.html import plain, to_html
from betahat.errors import DataError, counted, printable
from betahat.estimation.capabilities import HasPosterior
from betahat.files.output import write_whole
from betahat.inference.posterior import PosteriorTest
from betahat.inference.tests import Test
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name
from betahat.reporting import effects, equation, estimated, report_figures, safeguards, summary
from betahat.reporting.inputs import data_files
from betahat.reporting.table import make_table
from betahat.version import VERSION

_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".tex", ".md", ".png", ".svg")
_MOST_NAMED, _WIDEST_MATRIX, _LARGEST_MATRIX = 6, 10, 2_500
# Should markup ever slip through from the data, the browser would still run and fetch nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(named: Mapping[str, Results], path: str | os.PathLike[str], inputs: Sequence[Path] = ()) -> None:
    """Whole or not at all, and never over the models' data or any of `inputs`."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f'A report needs the path of a file, such as "report.html", but got a {type(path).__name__}.')
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise DataError(f"A report is a web page, so end {path} in .html. A browser can print it as a PDF.")
    write_whole(path, page(named).encode(), [*inputs, *data_files(named.values())])


def page(named: Mapping[str, Results]) -> str:
    no_plots = report_figures.absence()
    if len(named) == 1:
        (results,) = named.values()
        title = results.name or f"A model of {_outcome(results)}"
        body = [_model(results, "h2", no_plots)]
    else:
        outcomes = list(dict.fromkeys(map(_outcome, named.values())))
        title = counted(len(named), "model") + (f" of {outcomes[0]}" if len(outcomes) == 1 else "")
        body = [_overview(named, no_plots)]
        for i, (name, results) in enumerate(named.items(), 1):
            body.append(
                f'<section id="model-{i}">\n<h2>{plain(name)}</h2>\n{_model(results, "h3", no_plots)}\n</section>'
            )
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


def _overview(named: Mapping[str, Results], no_plots: str) -> str:
    links = "".join(
        f'<dt><a href="#model-{i}">{plain(name)}</a></dt><dd>{_code(results)}</dd>'
        for i, (name, results) in enumerate(named.items(), 1)
    )
    figure = "" if no_plots else report_figures.coefficient_figure(named)
    return f"<nav><dl>{links}</dl></nav>\n<h2>Side by side</h2>\n{to_html(make_table(named).document())}\n{figure}"


def _model(results: Results, tag: str, no_plots: str) -> str:
    fit = results.fit
    sections = {
        "Model": _equations(results),
        "Plan": to_html([fit.plan.fields()]),
        "Estimates": _estimates(results, no_plots),
        "Hypotheses" if isinstance(fit, HasPosterior) else "Tests": "\n".join(
            f'<div class="tests">{to_html(_test(test, fit.names.labels))}</div>' for test in results.tests
        ),
        "Diagnostics": to_html(fit.diagnostics.document()),
        "Plots": no_plots or report_figures.model_figures(fit),
    }
    return "\n".join(f"<{tag}>{title}</{tag}>\n{content}" for title, content in sections.items() if content)


def _estimates(results: Results, no_plots: str) -> str:
    """The printed summary, less what the plan has just said."""
    fit, said = results.fit, set(results.fit.plan.notes)
    lines = [(label or fit.plan.estimator, text) for label, text in summary.estimation_lines(fit)]
    lines += [*summary.covariance_lines(fit), *estimated.fit_statistics(fit)]
    lines += [("Note", note) for note in summary.notes(results) if note not in said]
    parts = [
        to_html([estimated.coefficient_table(results), Fields(lines), *safeguards.section(results)]),
        "" if no_plots else report_figures.coefficient_figure({"": results}),
        to_html(sections) if (sections := [*effects.section(results), *fit.presentation.sections()]) else "",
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
        opening = f"Estimated by {fit.plan.estimator}{errors}"
        if isinstance(fit, HasPosterior):
            opening = "Posterior means, with standard deviations in parentheses"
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
