"""From a command's SPEC and DATA to a fit or a plan."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from betahat.data.table import Source
from betahat.errors import DataError, SpecError
from betahat.inference.compiler import claims_of
from betahat.job import Job, make_job, open_data, settings_of
from betahat.language.spec import Spec, parse_spec
from betahat.options.fits import RUN_OPTIONS


@contextmanager
def spelling(example: str = "--{}") -> Iterator[None]:
    """The readers name an option as a spec has it. Add how it is typed here."""
    try:
        yield
    except DataError as error:
        if error.option is None:
            raise
        hint = f"On the command line, {error.option}: is written {example.format(error.option)}."
        raise DataError(f"{error.message}\n{hint}", error.span) from None


def is_spec_file(spec: str) -> bool:
    return spec.lower().endswith(".bh") and ("~" not in spec or os.path.exists(os.path.expanduser(spec)))


def opened(
    text: str, data: str | None, options: Mapping[str, Any], tests: Sequence[str] = ()
) -> tuple[Spec, dict[str, Any], Source]:
    if is_spec_file(text):
        raise SpecError(f"SPEC is the model itself. To run a file, use: betahat run {text}")
    if "~" not in text and "~" in (data or "")[1:]:
        raise SpecError(f'The model comes before the data: "{data}" {text}')
    spec = parse_spec(text)
    spec = replace(spec, hypotheses=(*spec.hypotheses, *(tuple(claims_of(test)) for test in tests)))
    if data is None and "data" not in spec.options:
        raise DataError("Name the data after the model: a file, a bundled data set such as mroz, or - for a pipe.")
    settings = settings_of(spec.options, {**options, "data": data})
    return spec, settings, open_data(settings, [spec])


def job_of(text: str, data: str | None, options: Mapping[str, Any]) -> Job:
    """For the commands that take one model."""
    spec, settings, source = opened(text, data, options)
    for name in RUN_OPTIONS:
        if name in settings:
            raise SpecError(f"{name} is for betahat fit and for .bh files. Leave it out here.", spec.options.get(name))
    return make_job(spec, settings, source)
