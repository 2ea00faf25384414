"""The functions that users call."""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

import pandas as pd

from betahat.data.labels import level_text
from betahat.errors import DataError, SpecError
from betahat.estimation.plan import Plan
from betahat.habits.attributes import advised
from betahat.habits.options import check_options
from betahat.job import Job, is_bundled, load_bundled, make_job, open_data, settings_of, written_series
from betahat.language.spec import Spec, parse_spec
from betahat.many.mapping import FitMapping
from betahat.models import registry
from betahat.options.fits import (
    FIT_OPTIONS,
    READING_OPTIONS,
    SERIES_OPTIONS,
    SPEC_OPTIONS,
    FitOptions,
    ReadingOptions,
    SeriesOptions,
)
from betahat.options.option import Option
from betahat.options.tables import TableOptions
from betahat.planner.planning import Functions
from betahat.postestimation import comparison
from betahat.postestimation.results import Results
from betahat.result import Fit

if TYPE_CHECKING:
    from betahat.reporting.tables.formats import Table

F = TypeVar("F", bound=Callable[..., object])
Fits = Fit | Iterable[Fit] | Mapping[Any, Fit]


def documented(options: Mapping[str, Option]) -> Callable[[F], F]:
    """Lists the options in a function's signature and docstring, where `help` and notebooks look for them."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        listed = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *listed])
        lines = [f"    {name}: {option.help.format(methods=registry.CHOICES)}\n" for name, option in options.items()]
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n{''.join(lines)}"
        return advised(function)

    return decorate


@documented(FIT_OPTIONS)
def fit(
    spec: str | Mapping[str, str],
    data: object = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[FitOptions],
) -> Fit:
    """Estimate a model such as "log(y) ~ x1 + [x2 ~ z1 + z2]", and run any H0: lines that follow it.

    spec: For a system, several lines such as "equation demand: q ~ p + income", or a dict of formulas.
    data: A pandas, polars, Arrow or Dask table, a dict of columns, a path, or a bundled data set's name.
    functions: Your own functions for use in the formula, by name.
    """
    return Fit(_job(spec, data, functions, options).run())


@documented(FIT_OPTIONS)
def plan(
    spec: str | Mapping[str, str],
    data: object = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[FitOptions],
) -> Plan:
    """What `fit` would do with the same arguments, and why, without estimating."""
    return _job(spec, data, functions, options).plan()


def _job(text: str | Mapping[str, str], data: object, functions: Functions | None, options: FitOptions) -> Job:
    check_options(options, SPEC_OPTIONS)
    spec = parse_spec(text)
    settings = settings_of(spec.options, {**options, "data": data})
    refuse_saving(spec, settings)
    if "by" in settings:
        raise SpecError("by makes a model of each group. Use bh.fit_many, or a .bh file.", spec.options.get("by"))
    return make_job(spec, settings, open_data(settings, [spec]), functions)


def refuse_saving(spec: Spec, settings: Mapping[str, object]) -> None:
    if "save" in settings:
        message = "save is for .bh files and the command line. In Python, read fit.fitted and fit.residuals."
        raise SpecError(message, spec.options.get("save"))


@documented(READING_OPTIONS)
def read(path: str | os.PathLike[str], **reading: Unpack[ReadingOptions]) -> pd.DataFrame:
    """The table that `fit` would read from a file."""
    from betahat.files import ReadOptions, open_file

    check_options(reading, READING_OPTIONS)
    if is_bundled(path):
        return load_bundled(str(path), reading)
    file = open_file(path, ReadOptions(**reading))
    return file.read(file.names)


@documented(SERIES_OPTIONS)
def series(
    expression: str,
    data: object = None,
    trend: str = "constant",
    lags: int | None = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[SeriesOptions],
) -> "registry.SeriesReport":
    """Look at one series, such as "log(gdp)": its correlogram, four tests of a unit root, and one verdict.

    trend: What the tests allow for: "constant", "trend" or "none".
    lags: Those of every test. Left out, each test's are chosen and stated.
    """
    check_options(options, SERIES_OPTIONS)
    return registry.series(written_series([expression], {**options, "data": data}, functions), trend, lags)


@documented(SERIES_OPTIONS)
def cointegration(
    expressions: Sequence[str],
    data: object = None,
    lags: int | None = None,
    *,
    trend: str = "constant",
    functions: Functions | None = None,
    **options: Unpack[SeriesOptions],
) -> "registry.CointegrationReport":
    """Test whether series share their trends: Engle and Granger's test of the first on the rest, and Johansen's.

    lags: The lagged differences. Left out, they are chosen and stated.
    trend: "constant", or "trend" to allow for one in the relation too.
    """
    check_options(options, SERIES_OPTIONS)
    if not isinstance(expressions, list | tuple) or len(expressions) < 2:
        raise SpecError('Cointegration is of two or more series, in a list such as ["log(c)", "log(y)"].')
    return registry.cointegration(written_series(expressions, {**options, "data": data}, functions), trend, lags)


def named_results(fits: Fits, *others: Fit) -> dict[str, Results]:
    """By the caller's keys, or else by each fit's own name, or else as (1), (2), ..."""
    if others and not isinstance(fits, Fit):
        raise DataError("Put all the fits in one list or dict, and give any option by its name.")
    many = fits.values() if isinstance(fits, Mapping) else fits
    given = list(many) if isinstance(many, Iterable) else [many, *others]
    if not given or not all(isinstance(one, Fit) for one in given):
        raise DataError("Pass one or more results of bh.fit, in a list or a dict.")
    names = [level_text(key) for key in fits] if isinstance(fits, Mapping) else [one.name for one in given]
    if isinstance(fits, FitMapping):
        names = list(fits._headings)
    uses = Counter(names)
    return {
        name if name and uses[name] == 1 else f"({i}){f' {name}' if name else ''}": one._results
        for i, (name, one) in enumerate(zip(names, given, strict=True), 1)
    }


def table(fits: Fits, *others: Fit, **options: Unpack[TableOptions]) -> "Table":
    """Put models side by side. A dict's keys head the columns.

    show: "coefficients", average marginal "effects", "elasticities", or odds and rate "ratios".
    outcome: the category whose effects are shown. Left out, each has its own rows.
    labels: new names for coefficients, variables, outcomes and other rows.
    keep, drop, order: coefficients, whole terms, or patterns such as "reg*".
    stars: False, or levels such as [0.05, 0.01]. digits: decimal places, 3 unless a value needs more.
    parentheses: "se", "t", "p", "ci" or None. statistics: the rows below, such as ["nobs", "aic"].
    tests: further hypotheses, each tested on every model that has its terms.
    test_method: how all the hypotheses are tested, such as "lr". Left out, each model's own.
    title, notes: text for above and below.
    """
    from betahat.reporting.tables.side_by_side import make_table

    return make_table(named_results(fits, *others), **options)


def compare(fits: Fits, *others: Fit) -> comparison.Comparison:
    """Rank models of one outcome on one sample, and test those that are nested. Posteriors get probabilities."""
    named = named_results(fits, *others)
    return comparison.compare({name: results.fit for name, results in named.items()})
