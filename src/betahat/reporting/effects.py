"""The average marginal effects that stand beside coefficients which are not effects themselves."""

from collections.abc import Iterator

from betahat.data.labels import level_text
from betahat.display import numbers
from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.errors import listing
from betahat.estimation.capabilities import HasMean
from betahat.estimation.presentation import json_rows
from betahat.inference.coefficients import Coefficients
from betahat.inference.estimates import Figures, figures_header
from betahat.postestimation.marginal import MarginalEffects
from betahat.postestimation.results import Results
from betahat.postestimation.variables import outcome_name


def section(results: Results) -> list[Element]:
    fit, found = results.fit, results.average_effects
    if found is None or not isinstance(fit, HasMean) or not (found.labels or found.left_out):
        return []
    if None in found.by_outcome:
        subject, table = fit.means[None].label, _single(found.labels, found.by_outcome[None], results.level)
    else:
        subject, table = f"the probability of each {outcome_name(fit)}", _by_category(found)
    parts: list[Element] = [table] if found.labels else []
    if remarks := " ".join(_remarks(found)):
        parts.append(Paragraph(remarks))
    return [Heading(f"Average marginal effects on {subject}"), *parts]


def _remarks(found: MarginalEffects) -> Iterator[str]:
    effects = list(found.by_outcome.values())
    if found.labels and len(effects) > 1:
        yield "Standard errors are in parentheses."
    if changes := [cause.name for cause in found.causes if cause.values and not cause.obstacle]:
        yield f"For {listing(changes)}, it is the change from the base."
    yield from (f"There is none for {cause.name}: {cause.obstacle}." for cause in found.causes if cause.obstacle)
    explained = {label for cause in found.causes if cause.obstacle for label in cause.labels}
    pairs = (pair for own in effects for pair in zip(found.labels, own.dropped, strict=True))
    if missing := list(dict.fromkeys(label for label, is_missing in pairs if is_missing and label not in explained)):
        yield f"That of {listing(missing)} needs a dropped coefficient, or is undefined in some rows."
    if found.stacked().safeguards:
        yield "Some rest on too few clusters or rows for these errors. Their tests are the safeguard's."
    if found.obstacle:
        yield f"They have no standard errors, because {found.obstacle}."
    if found.left_out:
        yield f"The effects of {listing(found.left_out)} are too many to show; marginal_effects() has them."


def _single(labels: list[str], effects: Coefficients, level: float) -> Grid:
    figures = effects.tidy(labels, level, deciding=True).to_numpy().tolist()
    rows = [[label, *Figures(*own).cells()] for label, own in zip(labels, figures, strict=True)]
    return Grid(["", *figures_header(effects.meat.df, level)], rows)


def _by_category(found: MarginalEffects) -> Grid:
    rows, effects = [], found.by_outcome.values()
    for j, label in enumerate(found.labels):
        rows.append([label, *(numbers.number(own.params[j], 3) for own in effects)])
        rows.append(["", *(f"({numbers.number(own.std_errors[j], 3)})" for own in effects)])
    return Grid(["", *map(level_text, found.by_outcome)], rows, centred=True)


def as_dict(results: Results) -> dict[str, object]:
    """By variable; and first by category, where there are several."""
    if (found := results.average_effects) is None:
        return {}
    effects = found.by_outcome.items()
    tables = {key: json_rows(own.tidy(found.labels, results.level, deciding=True)) for key, own in effects}
    return {
        "marginal_effects": tables[None] if None in tables else {level_text(key): own for key, own in tables.items()}
    }
