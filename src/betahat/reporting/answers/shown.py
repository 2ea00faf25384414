"""The answers to `show:`. Each is what a method of `Fit` returns, as it prints and as JSON."""

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from betahat.display import numbers
from betahat.display.document import Element, Fields, Grid, Heading, Paragraph
from betahat.errors import ChangedDataError, DataError, counted
from betahat.estimation.capabilities import (
    HasEquations,
    HasInflation,
    HasResponses,
    Instrumented,
    LeastSquares,
    require,
)
from betahat.estimation.fitted import FittedModel
from betahat.estimation.measures import CRITERIA, Criterion
from betahat.estimation.presentation import json_rows
from betahat.inference.estimates import interval_header
from betahat.postestimation.results import Results
from betahat.reporting import estimated, safeguards
from betahat.reporting.answers.answer import Answer
from betahat.reporting.tables.side_by_side import make_table

_CRITERIA = {
    "loglik": Criterion("Log-likelihood", ""),
    **CRITERIA,
    "log_marginal_likelihood": Criterion("Log marginal likelihood", ""),
}
_CRITERION_DIGITS = 7  # it is their differences that count
_WIDEST_COVARIANCE = 100  # coefficients
_STEPS, _SEED, _DRAWS = 12, 0, 999  # as `Fit.impulse_responses` has them


def shown(results: Results, word: str, *, is_optional: bool) -> Answer:
    """What is asked of all the models of a file is shown by those that have it."""
    try:
        return _SHOWN[word](results)
    except DataError as error:
        if not is_optional or isinstance(error, ChangedDataError):
            raise
        return Answer([Heading(word.capitalize()), Paragraph(f"Not shown. {error.message}")], {})


def _grid(table: pd.DataFrame, header: list[str] | None = None) -> Grid:
    depth = table.index.nlevels
    keys = [list(map(str, key if depth > 1 else [key])) for key in table.index]
    rows = [[*key, *map(numbers.number, row)] for key, row in zip(keys, table.to_numpy().tolist(), strict=True)]
    corner = [str(name or "") for name in table.index.names]
    return Grid([*corner, *(header or map(str, table.columns))], rows, labels=depth)


def _records(table: pd.DataFrame) -> list[dict[str, object]]:
    """Of a table whose rows have several keys."""
    rows = table.reset_index().to_dict("records")
    return [{str(key): numbers.json_number(own) if key in table else own for key, own in row.items()} for row in rows]


def _anova(results: Results) -> Answer:
    table, rows = require(results.fit, LeastSquares, "analysis of variance").anova(), []
    for name, (df, squares, mean, F, pvalue) in zip(table.index, table.to_numpy().tolist(), strict=True):
        test = ["", ""] if math.isnan(F) else [numbers.number(F, 4), numbers.pvalue(pvalue)]
        rows.append([name, f"{df:,.0f}", numbers.number(squares, 6), numbers.number(mean, 6), *test])
    width = 6 if table["F"].notna().any() else 4
    header = ["", "df", "sum of squares", "mean square", "F", "p"][:width]
    grid = Grid(header, [row[:width] for row in rows], breaks=[2])
    return Answer([Heading("Analysis of variance"), grid], {"anova": json_rows(table)})


def _vcov(results: Results) -> Answer:
    labels = results.fit.names.labels
    if len(labels) > _WIDEST_COVARIANCE:
        raise DataError(f"The covariance of {counted(len(labels), 'coefficient')} is too large to show. Use fit.vcov.")
    table, places = pd.DataFrame(results.fit.coefficients.vcov, labels, labels), range(1, len(labels) + 1)
    rows = [
        [f"b{j}", name, *map(numbers.number, row[:j]), *[""] * (len(labels) - j)]
        for j, name, row in zip(places, labels, table.to_numpy().tolist(), strict=True)
    ]
    grid = Grid(["", "", *(f"b{j}" for j in places)], rows, labels=2)
    return Answer([Heading("Covariance of the coefficients"), grid], {"covariance": json_rows(table)})


def _criteria(results: Results) -> Answer:
    results.fit.weighting.refuse_sampling(
        "an information criterion", "To choose between models, test their further terms."
    )
    measures = results.fit.measures
    values = {name: own for name in _CRITERIA if name in measures and np.isfinite(own := measures[name]())}
    if not values:
        raise DataError(f"This {results.fit.plan.estimator} fit has no likelihood, and so no information criteria.")
    lines = [
        (_CRITERIA[name][0], " = ".join(filter(None, [numbers.number(value, _CRITERION_DIGITS), _CRITERIA[name][1]])))
        for name, value in values.items()
    ]
    return Answer([Heading("Information criteria"), Fields(lines)], {"criteria": values})


def _stages(title: str, key: str, fits: Mapping[str, FittedModel], results: Results) -> Answer:
    document: list[Element] = []
    stages = {name: results.about(fit) for name, fit in fits.items()}
    for name, stage in stages.items():
        table, statistics = estimated.coefficient_table(stage), Fields(estimated.fit_statistics(stage.fit))
        document += [Heading(f"{title} of {name}"), table, statistics, *safeguards.section(stage)]
    return Answer(document, {key: {name: json_rows(stage.tidy()) for name, stage in stages.items()}})


def _first_stage(results: Results) -> Answer:
    fits = require(results.fit, Instrumented, "first stage").first_stage_fits()
    return _stages("First stage", "first_stage_fits", fits, results)


def _reduced_form(results: Results) -> Answer:
    if isinstance(fit := results.fit, HasEquations):
        table = fit.reduced_form(results.level)
        grid = _grid(table[["estimate", "std_error", "lower", "upper"]], _interval_columns(results, "std. error"))
        return Answer([Heading("Reduced form"), grid], {"reduced_form": _records(table)})
    fits = {fit.formula.outcome.label: require(fit, Instrumented, "reduced form").reduced_form_fit()}
    return _stages("Reduced form", "reduced_form_fits", fits, results)


def _interval_columns(results: Results, *between: str) -> list[str]:
    return ["estimate", *between, *interval_header(results.level)]


def _diagnostics(results: Results) -> Answer:
    found = results.fit.diagnostics
    return Answer(found.document(), {"diagnostics": found.to_dict()})


def _as_table(show: str, results: Results) -> Answer:
    """The summary already has the tests and the measures of fit, so the table leaves them out."""
    named = {results.fit.plan.estimator: results.about(results.fit)}
    table = make_table(named, show=show, statistics=[], title=show.capitalize())
    return Answer(table.document(), {show: table.to_dict()})


def _by_coefficient(title: str, key: str, values: "pd.Series[float]") -> Answer:
    data = {str(name): numbers.json_number(value) for name, value in values.items()}
    return Answer([Heading(title), _grid(values.to_frame(), [key])], {key: data})


def _standardized(results: Results) -> Answer:
    values = require(results.fit, LeastSquares, "standardised coefficients").standardized()
    return _by_coefficient("Standardised coefficients", "standardized", values)


def _vif(results: Results) -> Answer:
    values = require(results.fit, HasInflation, "variance inflation factors").vif()
    return _by_coefficient("Variance inflation factors", "vif", values)


def _responses(results: Results) -> Answer:
    fit = require(results.fit, HasResponses, "impulse responses")
    table = fit.impulse_responses(_STEPS, results.level, _SEED, _DRAWS, False)
    document: list[Element] = [Heading("Impulse responses"), _grid(table, _interval_columns(results))]
    return Answer(document, {"impulse_responses": _records(table)})


def _decomposition(results: Results) -> Answer:
    table = require(results.fit, HasResponses, "variance decomposition").variance_decomposition(_STEPS)
    return Answer([Heading("Variance decomposition"), _grid(table)], {"variance_decomposition": _records(table)})


_SHOWN: dict[str, Callable[[Results], Answer]] = {
    "anova": _anova,
    "vcov": _vcov,
    "criteria": _criteria,
    "first stage": _first_stage,
    "reduced form": _reduced_form,
    "diagnostics": _diagnostics,
    **{show: partial(_as_table, show) for show in ("effects", "elasticities", "ratios")},
    "standardized": _standardized,
    "vif": _vif,
    "impulse responses": _responses,
    "variance decomposition": _decomposition,
}
