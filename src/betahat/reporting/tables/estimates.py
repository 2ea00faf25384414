"""What the body of a side-by-side table shows of each model: its coefficients, its effects or its ratios."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from betahat.data.labels import level_text
from betahat.errors import SpecError, leading, listing
from betahat.estimation.capabilities import HasEquations, HasMean, require
from betahat.estimation.fitted import FittedModel
from betahat.inference.coefficients import TIDY_COLUMNS, Coefficients
from betahat.inference.estimates import Figures
from betahat.inference.names import Names
from betahat.inference.parameters import Parameter
from betahat.postestimation.causes import effect_names
from betahat.postestimation.elasticities import elasticities
from betahat.postestimation.equations import chosen_equations
from betahat.postestimation.marginal import EffectMeasure, marginal_effects
from betahat.postestimation.ratios import ratio_name, ratios
from betahat.postestimation.variables import outcome_name
from betahat.reporting.safeguards import Remark, table_remark

# What `show` can be, each with the sentence that opens the table's notes.
KEYS = {
    "coefficients": "",
    "effects": "Average marginal effects. For a 0/1 variable or a level, each is the change from the base.",
    "elasticities": "Average elasticities. A 0/1 variable or a factor has none.",
    "ratios": "Ratios are exp(b). Their tests are of a ratio of 1.",
}


class Entry(NamedTuple):
    parameter: Parameter
    figures: Figures  # with the p-value and the interval that verdicts follow
    remarks: tuple[Remark, ...] = ()  # for the notes, if its row is shown

    def remarking(self, remark: Remark) -> "Entry":
        return self._replace(remarks=(*self.remarks, remark))


class Estimates(NamedTuple):
    """One model's column."""

    rows: list[Entry]
    fit: FittedModel
    fact: str = ""  # what they are, for the notes
    absent: str = "dropped"  # the cell of one that is NaN

    @property
    def names(self) -> Names:
        parameters = tuple(row.parameter for row in self.rows)
        return self.fit.names if parameters == self.fit.names.parameters else Names(parameters, self.fit.vocabulary)


def estimates_of(fits: Mapping[str, FittedModel], show: str, outcome: object, level: float) -> dict[str, Estimates]:
    """`outcome` picks a category in each model that has them."""
    if not isinstance(show, str) or show not in KEYS:
        raise SpecError(f"show is {listing(list(KEYS), conjunction='or')}, not {show!r}.")
    if outcome is not None and (show in ("coefficients", "ratios") or not any(map(_has_categories, fits.values()))):
        raise SpecError(
            "outcome picks the category whose effects or elasticities are shown, and this table has none. Leave it out."
        )
    found = {}
    for name, fit in fits.items():
        with leading(name):
            if show in ("effects", "elasticities"):
                measure = marginal_effects if show == "effects" else elasticities
                found[name] = _effects(fit, show, measure, outcome, level)
            else:
                found[name] = (_ratios if show == "ratios" else _coefficients)(fit, level)
    return found


def _has_categories(fit: FittedModel) -> bool:
    return isinstance(fit, HasEquations) or (isinstance(fit, HasMean) and None not in fit.means)


def _figures(table: pd.DataFrame) -> list[Figures]:
    """A posterior has no t or p, and so gets no stars."""
    return [Figures(*row) for row in table.reindex(columns=TIDY_COLUMNS).to_numpy().tolist()]


def entries(parameters: tuple[Parameter, ...], coefficients: Coefficients, level: float) -> list[Entry]:
    figures = _figures(coefficients.tidy([own.label for own in parameters], level, deciding=True))
    remarks = {j: (table_remark(own),) for j, own in coefficients.safeguards.items()}
    remarks |= {j: (Remark(*own),) for j, own in coefficients.remarks.items()}
    return [Entry(own, figures[j], remarks.get(j, ())) for j, own in enumerate(parameters)]


def _coefficients(fit: FittedModel, level: float) -> Estimates:
    return Estimates(entries(fit.names.parameters, fit.coefficients, level), fit)


def _ratios(fit: FittedModel, level: float) -> Estimates:
    table = ratios(fit, level, deciding=True)
    by_label = dict(zip(table.index, _figures(table), strict=True))
    rows = [
        row._replace(figures=by_label[row.parameter.label])
        if row.parameter.label in by_label
        else row.remarking(Remark("exp is not taken of"))
        for row in _coefficients(fit, level).rows
    ]
    return Estimates(rows, fit, f"{ratio_name(fit)}s")


def _effects(fit: FittedModel, noun: str, measure: EffectMeasure, outcome: object, level: float) -> Estimates:
    if not isinstance(fit, HasEquations):
        return _effects_on_means(require(fit, HasMean, noun), noun, measure, outcome, level)
    each = {name: _effects(own, noun, measure, None, level) for name, own in chosen_equations(fit, outcome).items()}
    rows = [row._replace(parameter=row.parameter._replace(equation=name)) for name in each for row in each[name].rows]
    return Estimates(rows, fit, f"{noun} within each equation, whose other regressors are held", "none")


def _effects_on_means(fit: HasMean, noun: str, measure: EffectMeasure, outcome: object, level: float) -> Estimates:
    """With several categories, each is an equation, as in bus[income]."""
    found = measure(fit, "average", outcome if _has_categories(fit) else None).with_errors()
    parameters, is_single = effect_names(fit, found.causes).parameters, len(found.by_outcome) == 1
    obstacles = {label: cause.obstacle for cause in found.causes for label in cause.labels}
    rows = []
    for key, effects in found.by_outcome.items():
        equation = None if is_single else level_text(key)
        named = tuple(parameter._replace(equation=equation) for parameter in parameters)
        for row, is_missing in zip(entries(named, effects, level), effects.dropped, strict=True):
            cause = obstacles[row.parameter.name] or "it needs a dropped coefficient, or is undefined in some rows"
            rows.append(row.remarking(Remark("there is none for", f", because {cause}")) if is_missing else row)
    if not is_single:
        subject = f"the probability of each {outcome_name(fit)}"
    elif noun == "elasticities" and fit.errors is not None:
        subject = "the outcome variable itself"
    else:
        subject = fit.means[next(iter(found.by_outcome))].label
    return Estimates(rows, fit, f"{noun} {'on' if noun == 'effects' else 'of'} {subject}", "none")
