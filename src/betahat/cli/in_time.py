"""What `betahat forecast`, `series` and `cointegration` do."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from betahat.cli import output
from betahat.cli.fitting import job_of, spelling
from betahat.cli.options import READING, SERIES, fit_options, given, with_lists_joined
from betahat.cli.output import View
from betahat.cli.predicting import check_new, open_new
from betahat.display.document import Element
from betahat.display.sheets import rows_to_csv
from betahat.drawing.canvas import PANELS_SIZE
from betahat.drawing.pictures import format_of, picture
from betahat.errors import SpecError
from betahat.files.output import write_whole
from betahat.job import written_series
from betahat.models import registry
from betahat.postestimation import accuracy, forecasts
from betahat.reporting import summary
from betahat.reporting.inputs import source_files
from betahat.reporting.outlook import CheckedOutlook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Options = Mapping[str, Any]

_FAN = (7.2, 3.8)  # inches
_MOST_FANS = 8


def _check_outputs(options: Options, *, is_csv: bool = False) -> None:
    output.check_names(options["output"], is_csv=is_csv)
    output.check_places(options["output"], options["plot"])
    if options["plot"] is not None:
        format_of(options["plot"])


def _plot(
    options: Options, draw: Callable[["Figure"], object], size: tuple[float, float], inputs: Sequence[Path]
) -> None:
    output.check_places(options["output"], options["plot"], inputs=inputs)
    if (path := options["plot"]) is not None:
        write_whole(path, picture(draw, size, format_of(path)), inputs)


def examine(expressions: Sequence[str], data: str, options: Options, *, together: bool) -> None:
    """One series by itself, or several for cointegration."""
    _check_outputs(options)
    chosen = with_lists_joined(given(options, SERIES, READING))
    with spelling():
        written = written_series(expressions, {**chosen, "data": data})
        report = (registry.cointegration if together else registry.series)(
            written, options["trend"] or "constant", options["lags"]
        )
    inputs = source_files([written.table])
    _plot(options, lambda figure: report.plot(figure=figure), PANELS_SIZE, inputs)
    output.show(View(report.document, report.to_dict), options, inputs)


def forecast(spec: str, data: str | None, new_options: Mapping[str, str], options: Options) -> None:
    is_csv = options["format"] is None and Path(options["output"] or "").suffix.lower() == ".csv"
    _check_outputs(options, is_csv=is_csv)
    check_new(path := options["new"], data, new_options)
    with spelling():
        job = job_of(spec, data, fit_options(options))
        results = job.unasked().run()
    fit = forecasts.forecaster(results.fit)
    with spelling("--{}" if path is None else "--new-option {}=VALUE"):
        new = None if path is None else open_new(path, job.spec, fit_options(options), new_options)
        held_out = accuracy.held_out(fit, new)
        future = forecasts.future_of(fit, (held_out or None) if options["steps"] is None else options["steps"], new)
        found = forecasts.outlook(fit, future, options["back_transform"])
        checked = CheckedOutlook.of(found, results.level)
    inputs = source_files([job.source, new or job.source])
    _plot(options, lambda figure: _fans(found, figure), (_FAN[0], _FAN[1] * min(len(found.paths), _MOST_FANS)), inputs)

    def document() -> list[Element]:
        return [*summary.heading(results), *summary.notes_section(results), *checked.document()]

    def as_dict() -> dict[str, object]:
        return {"formula": fit.formula.text, "estimator": fit.plan.estimator, **checked.to_dict()}

    if is_csv:
        output.deliver(rows_to_csv(checked.rows()), options["output"], inputs)
    else:
        output.show(View(document, as_dict), options, inputs)


def _fans(found: forecasts.Outlook, figure: "Figure") -> None:
    from betahat.reporting.plots.fan import draw_fan

    paths = found.paths[:_MOST_FANS]
    for path, ax in zip(paths, figure.subplots(len(paths), squeeze=False).flat, strict=True):
        draw_fan(found, path.variable.label, ax=ax)


def series_and_data(words: Sequence[str]) -> tuple[Sequence[str], str]:
    if len(words) < 3:
        raise SpecError('Name two or more series and then the data, as in "log(realcons)" "log(realdpi)" usmacro.')
    return words[:-1], words[-1]
