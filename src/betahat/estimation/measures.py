"""The measures of fit that several families have: their formulas, and how summaries, tables and JSON show them."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from betahat.design.weights import Weighting
from betahat.display import numbers
from betahat.estimation.presentation import CellFormat, Cells, TableStatistic, measure_row

Measures = Mapping[str, Callable[[], float]]  # by their public names


class Criterion(NamedTuple):
    label: str
    formula: str


# They need a true likelihood, and compare only between models of one outcome on one sample.
CRITERIA = {
    "aic": Criterion("AIC", "-2 loglik + 2k"),
    "aicc": Criterion("AICc", "AIC + 2k(k + 1)/(n - k - 1)"),
    "bic": Criterion("BIC", "-2 loglik + k ln(n)"),
    "hqic": Criterion("HQIC", "-2 loglik + 2k ln(ln(n))"),
    "akaike": Criterion("Akaike", "ln(RSS/n) + 2k/n"),
    "schwarz": Criterion("Schwarz", "ln(RSS/n) + k ln(n)/n"),
}
_PENALTIES: dict[str, Callable[[int, int], float]] = {
    "aic": lambda k, n: 2 * k,  # Akaike (1974)
    "aicc": lambda k, n: 2 * k * n / (n - k - 1) if n > k + 1 else math.nan,  # Hurvich and Tsai (1989)
    "bic": lambda k, n: k * math.log(n),  # Schwarz (1978)
    "hqic": lambda k, n: 2 * k * math.log(math.log(n)),  # Hannan and Quinn (1979)
}
_OF_AN_EQUATION = {"rsquared": "R-squared", "sigma": "Sigma", "rss": "RSS"}


def criterion(name: str, loglik: float, parameters: int, nobs: int) -> float:
    """−2ℓ and a penalty."""
    return -2 * loglik + _PENALTIES[name](parameters, nobs)


def criteria(
    names: Sequence[str], loglik: Callable[[], float], parameters: int, nobs: int, weighting: Weighting
) -> Measures:
    def value(name: str) -> float:
        return weighting.criterion(criterion(name, loglik(), parameters, nobs))

    return {name: partial(value, name) for name in names}


def likelihood_line(measures: Measures, weighting: Weighting, names: Sequence[str] = ("aic", "bic")) -> tuple[str, str]:
    """For the summary, with these criteria."""
    loglik = numbers.decimals(measures["loglik"](), 2)
    if weighting.is_sampling:
        return "Log-likelihood", f"{loglik}, a pseudo-likelihood under sampling weights, so there is no AIC or BIC"
    shown = [f"{CRITERIA[name].label} {numbers.decimals(measures[name](), 2)}" for name in names]
    return "Log-likelihood", f"{loglik} ({'; '.join(shown)})"


def likelihood_rows(measures: Measures, usual: Collection[str] = ()) -> dict[str, TableStatistic]:
    """For a table: the log-likelihood and its criteria, as far as the fit has them."""
    labels = {"loglik": "Log-likelihood"} | {name: CRITERIA[name].label for name in _PENALTIES}
    held = [name for name in labels if name in measures]
    return {name: measure_row(labels[name], measures[name], 2, usual=name in usual) for name in held}


def equation_rows(equations: Mapping[str, Measures]) -> dict[str, TableStatistic]:
    """For a table, a row for each equation's own measure."""

    def cells(measure: str, style: CellFormat) -> Cells:
        found: Cells = {}
        for name, own in equations.items():
            found |= measure_row(f"{_OF_AN_EQUATION[measure]}, {style.name(name)}", own[measure]).cells(style)
        return found

    return {name: TableStatistic(partial(cells, name), is_usual=name == "rsquared") for name in _OF_AN_EQUATION}


def measures_as_data(measures: Measures) -> dict[str, object]:
    return {name: numbers.json_number(value()) for name, value in measures.items()}
