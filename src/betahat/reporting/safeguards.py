"""What summaries and tables say of coefficients whose usual tests fail, as on too few clusters, periods or rows."""

import math
from typing import NamedTuple

from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.errors import listing
from betahat.inference.estimates import Figures, interval_header
from betahat.inference.safeguard import Safeguard
from betahat.postestimation.results import Results


class Remark(NamedTuple):
    """A clause in the notes of a table. The names of the rows that share it stand between its two parts."""

    opening: str
    closing: str = ""


def by_name(results: Results) -> dict[str, Safeguard]:
    return {results.fit.names.labels[j]: own for j, own in results.fit.coefficients.safeguards.items()}


def section(results: Results) -> list[Element]:
    """The tests that replace those of the coefficient table."""
    tested = {name: own for name, own in by_name(results).items() if not math.isnan(own.pvalue)}
    by_cause: dict[str, dict[str, Safeguard]] = {}
    for name, own in tested.items():
        if not own.replaces:
            by_cause.setdefault(own.cause, {})[name] = own
    return [
        element
        for cause, own in by_cause.items()
        for element in (_with_other_pvalues(results, cause, own) if cause else _on_too_little(results, own))
    ]


def _deciding_figures(results: Results) -> dict[str, Figures]:
    rows = results.tidy(deciding=True).to_numpy().tolist()
    return {name: Figures(*row) for name, row in zip(results.fit.names.labels, rows, strict=True)}


def _with_other_pvalues(results: Results, cause: str, tested: dict[str, Safeguard]) -> list[Element]:
    methods, figures = listing(list(dict.fromkeys(own.method for own in tested.values()))), _deciding_figures(results)
    header = ["", "t", "p", *interval_header(results.level)]
    rows = [[name, *figures[name]._replace(t=own.t).cells()[2:]] for name, own in tested.items()]
    if all(math.isnan(figures[name].lower) for name in tested):
        header, rows = header[:-2], [row[:-2] for row in rows]
    return [
        Heading(f"Safeguard: {methods}"),
        Paragraph(f"Go by this table and not by the p-value and interval above, because {cause}."),
        Grid(header, rows),
    ]


def _on_too_little(results: Results, tested: dict[str, Safeguard]) -> list[Element]:
    figures, rows = _deciding_figures(results), []
    for name, own in tested.items():
        _, error, _, *rest = figures[name]._replace(std_error=own.std_error).cells()
        rows.append([name, own.count, error, f"{own.df[1]:.1f}", *rest])
    methods = listing(list(dict.fromkeys(own.method for own in tested.values())))
    units = " or ".join(dict.fromkeys(own.units for own in tested.values()))
    return [
        Heading(f"Safeguard: {methods}"),
        Paragraph(f"These rest on too few {units} for the tests above. Judge them by this table."),
        Grid(["", "rests on", "std. error", "df", "p", *interval_header(results.level)], rows),
    ]


def overall_lines(safeguard: Safeguard | None) -> list[tuple[str, str]]:
    """Below the test of all slopes."""
    if safeguard is None:
        return []
    if math.isnan(safeguard.pvalue):
        return [("", f"No verdict: {safeguard.obstacle}.")]
    if safeguard.replaces:
        return [("", f"This p is from the {safeguard.method}.")]
    if safeguard.cause:
        return [("", f"As {safeguard.cause}, go by the {safeguard.text}")]
    shortage = "" if safeguard.single else ", too few for this test"
    return [("", f"It rests on {safeguard.support}{shortage}, so go by the {safeguard.text}")]


def statistic_remark(safeguard: Safeguard) -> Remark:
    """On a p-value that has a row of its own."""
    if math.isnan(safeguard.pvalue):
        return Remark("there is no", f", as {safeguard.obstacle}")
    why = f", as {safeguard.cause}" if safeguard.cause else f", resting on few {safeguard.units}"
    return Remark("the safeguard gives", f" ({safeguard.method}){why}")


def table_remark(safeguard: Safeguard) -> Remark:
    if safeguard.cause:
        tested = f"the {safeguard.method} gives the stars and p-values of"
        return Remark("there is no test of" if math.isnan(safeguard.pvalue) else tested, f", as {safeguard.cause}")
    if math.isnan(safeguard.pvalue):
        return Remark("there is no test of", f", resting on {safeguard.support}")
    return Remark(
        f"the {safeguard.method} gives the stars, p-values and intervals of", f", resting on few {safeguard.units}"
    )
