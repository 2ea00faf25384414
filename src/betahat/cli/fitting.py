"""From a command's SPEC and DATA to a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from betahat import api
from betahat.inference.compiler import claims_of
from betahat.reporting.inputs import data_files
from betahat.result import Fit


def fitted(
    spec: str, data: str | None, options: Mapping[str, Any], tests: Sequence[str] = ()
) -> tuple[Fit, list[Path]]:
    claims = [tuple(claims_of(text)) for text in tests]
    (study,) = api.named_studies(api.fit(spec, data, **options)).values()
    return Fit(replace(study, hypotheses=(*study.hypotheses, *claims))), data_files([study])
