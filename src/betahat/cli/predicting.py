"""What `betahat predict` writes: the new rows, with their predictions in further columns."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from betahat.cli import output
from betahat.cli.console import remark
from betahat.cli.fitting import job_of, spelling
from betahat.cli.options import fit_options
from betahat.data.labels import level_text
from betahat.data.opening import open_table
from betahat.data.table import Source
from betahat.display.sheets import rows_to_csv
from betahat.errors import DataError, SpecError, fold_name, listing
from betahat.estimation.capabilities import HasEquations, HasMean, require
from betahat.job import as_count, is_bundled, open_data, settings_of
from betahat.language.spec import Spec
from betahat.language.vocabulary import Vocabulary
from betahat.options.fits import READING_OPTIONS
from betahat.postestimation import prediction
from betahat.postestimation.equations import one_equation
from betahat.postestimation.prediction_notes import prediction_note
from betahat.postestimation.results import Results
from betahat.postestimation.variables import chosen_means
from betahat.reporting.inputs import source_files
from betahat.reporting.saved_rows import as_given


class Wanted(NamedTuple):
    keep: Sequence[str]
    interval: str | None
    level: str | None
    back_transform: str | None
    scale: str | None
    outcome: str | None


def predict(
    spec: str,
    data: str | None,
    new: str | None,
    new_options: Mapping[str, str],
    wanted: Wanted,
    path: str | None,
    options: Mapping[str, Any],
) -> None:
    if wanted.level is not None and wanted.interval is None:
        raise SpecError("--level is for an interval. Add --interval prediction or --interval confidence.")
    for flag, value in (("--interval", wanted.interval), ("--outcome", wanted.outcome)):
        if value is not None and wanted.scale not in (None, "response"):
            raise SpecError(f"{flag} is for the outcome's own scale. Leave out --scale or {flag}.")
    check_new(new, data, new_options)
    output.check_names(path, is_csv=True)
    output.check_places(path)
    with spelling():
        job = job_of(spec, data, fit_options(options))
        results = job.unasked().run()
    with spelling("--{}" if new is None else "--new-option {}=VALUE"):
        rows = job.source if new is None else open_new(new, job.spec, fit_options(options), new_options)
        frame = _predictions(results, rows, wanted)
    if caution := prediction_note(results.fit, rows):
        remark(caution.text)
    output.deliver(rows_to_csv(frame), path, source_files([job.source, rows]))


def check_new(path: str | None, data: str | None, own: Mapping[str, str]) -> None:
    """Before DATA is read."""
    if own and path is None:
        raise SpecError("--new-option says how to read the file of --new, but there is none.")
    if data == path == "-":
        raise DataError("Standard input can give DATA or --new, but not both.")


def open_new(path: str, spec: Spec, options: Mapping[str, Any], own: Mapping[str, str]) -> Source:
    if unknown := [name for name in own if name not in READING_OPTIONS]:
        raise SpecError(f"--new-option has no {listing(unknown)}. It takes {listing(list(READING_OPTIONS))}.")
    reading = {name: as_count(text) if READING_OPTIONS[name].kind is int else text for name, text in own.items()}
    # The layout is each file's own affair, but a code for a missing value must not become a number.
    if (missing := settings_of(spec.options, options).get("missing")) and not is_bundled(path):
        reading.setdefault("missing", missing)
    return open_data({**reading, "data": path}, [spec])


def _predictions(results: Results, new: Source, wanted: Wanted) -> pd.DataFrame:
    table, vocabulary = open_table(new), Vocabulary(new.names, {})
    names = list(dict.fromkeys([vocabulary.column(name) for name in wanted.keep] or new.names))
    added = _added(results, table, wanted)
    if clashes := [name for name in names if fold_name(name) in added]:
        raise DataError(f"The rows already have {listing(clashes)}. Choose the columns to copy with --keep.")
    try:
        copied = as_given(new, names)
    except DataError as error:
        cure = "Or leave that column out, by naming those to copy with --keep."
        raise DataError(f"{error.message}\n{cure}", option=error.option) from None
    return pd.concat([copied, added], axis=1)


def _added(results: Results, rows: Source, wanted: Wanted) -> pd.DataFrame:
    fit, level = results.fit, results.level
    if wanted.interval:
        return prediction.predict_interval(fit, rows, wanted.interval, level, wanted.back_transform, wanted.outcome)
    fit, category = (fit, None) if wanted.outcome is None else one_equation(fit, wanted.outcome)
    found = prediction.predict(fit, rows, wanted.back_transform, wanted.scale or "response")
    chosen = None if category is None else chosen_means(require(fit, HasMean, "categories"), category)
    if isinstance(found, pd.Series):
        return found.to_frame()
    quantity = "prediction" if isinstance(fit, HasEquations) else "index" if wanted.scale == "link" else "probability"
    return pd.DataFrame({f"{quantity}_{level_text(category)}": found[category] for category in chosen or found})
