"""What `save:` writes under a model."""

from collections.abc import Callable, Sequence
from pathlib import Path

from betahat.data.table import Source
from betahat.display.sheets import rows_to_csv
from betahat.estimation.fitted import FittedModel
from betahat.files.output import write_text
from betahat.many.batch import Batch, Gathered
from betahat.reporting.saved_rows import with_residuals


def rows_writer(source: Source, batch: Batch, gathered: Gathered) -> Callable[[str | Path, Sequence[Path]], None]:
    """Each formula has its own columns, which the groups of `by` share."""
    fits: dict[str, list[FittedModel]] = {}
    for place, key in enumerate(batch.jobs):
        if key in gathered.results:
            ending = f"_{place % batch.formulas + 1}" if batch.formulas > 1 else ""
            fits.setdefault(ending, []).append(gathered.results[key].fit)
    text = rows_to_csv(with_residuals(source, fits))
    return lambda path, inputs: write_text(path, text, inputs)
