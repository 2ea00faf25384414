"""What `betahat datasets` shows."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from betahat import datasets
from betahat.cli import output
from betahat.display.document import Element, Fields, Paragraph


def show(name: str | None, options: Mapping[str, Any]) -> None:
    output.check_names(options["output"])
    if name is not None:
        one = datasets.describe(name)
        output.show(output.View(one.document, lambda: asdict(one)), options)
        return
    every = [datasets.describe(name) for name in datasets.names()]
    document: list[Element] = [
        Fields([(one.name, one.title) for one in every]),
        Paragraph("Use a name wherever DATA goes. `betahat datasets NAME` explains its columns."),
    ]
    output.show(output.View(lambda: document, lambda: {"datasets": [asdict(one) for one in every]}), options)
