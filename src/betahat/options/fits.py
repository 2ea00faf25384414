"""The options of a fit, and of reading its data."""

from collections.abc import Mapping
from typing import Annotated, TypedDict

from betahat.options.option import Option, Texts, declared


class ModelOptions(TypedDict, total=False):
    """They are text in the language, so that rows cannot be misaligned."""

    vcov: Annotated[
        str | None,
        Option(
            "KIND",
            "classical, robust, HC0 to HC3, cluster(a), cluster(a, b), CR2(a), CR3(a), HAC(4), DK(4) or "
            "conley(lat, lon, 100). "
            "Left out, it is classical wherever that suits the estimator.",
            "cluster(firm)",
        ),
    ]
    method: Annotated[str | None, Option("NAME", "The choices are {methods}. Left out, it is chosen for you.", "liml")]
    selection: Annotated[
        str | None, Option("FORMULA", 'For heckman, what selects the rows: "works ~ z + x".', "works ~ z + x")
    ]
    prior: Annotated[
        Texts | Mapping[str, str] | None,
        Option(
            "PRIOR",
            'For bayes, as in "x ~ normal(0, 1), sigma ~ inv_chi(2, 5)". What has none is flat.',
            "x ~ normal(0, 1)",
            repeatable=True,
        ),
    ]
    endogenous: Annotated[
        Texts | None, Option("TERMS", "In a system, the endogenous variables beside the left sides.", "price")
    ]
    instruments: Annotated[
        Texts | None, Option("TERMS", "In a system, the instruments that are in no equation.", "rain + tax")
    ]
    weights: Annotated[str | None, Option("EXPR", 'Analytic, as "1/x"; or "frequency(n)" or "sampling(w)".', "1/x")]
    where: Annotated[str | None, Option("EXPR", 'The rows to use, such as "age > 25".', "age > 25")]
    time: Annotated[str | None, Option("EXPR", "The time variable, for lags, HAC and DK.", "year")]
    unit: Annotated[str | None, Option("EXPR", "The unit of a panel, within which lags are taken.", "firm")]


class ReadingOptions(TypedDict, total=False):
    """What settles an ambiguous file. Left out, each is worked out."""

    sheet: Annotated[str | int | None, Option("NAME", "A workbook's sheet, by name or by number from 1.")]
    sep: Annotated[str | None, Option("MARK", "comma, semicolon, tab, pipe, space, or one character.")]
    decimal: Annotated[str | None, Option("MARK", "point or comma.")]
    encoding: Annotated[str | None, Option("NAME", "Such as utf-8 or cp1252.")]
    header: Annotated[int | None, Option("N", "The line or row that holds the column names, from 1.", kind=int)]
    dates: Annotated[str | None, Option("ORDER", "dmy or mdy.")]
    missing: Annotated[
        str | None, Option("LIST", 'More spellings of a missing value: "-99, refused".', repeatable=True)
    ]
    totals: Annotated[str | None, Option("keep", "Take a row that looks like totals as an observation.")]


class HypothesisOptions(TypedDict, total=False):
    test_method: Annotated[
        Texts | None,
        Option(
            "LIST",
            "How each hypothesis is tested: one or more of wald (default), lr, lm, ar, clr and wild.",
            "wald, lr",
            "--test-method",
            repeatable=True,
        ),
    ]


class DefinitionOptions(TypedDict, total=False):
    let: Annotated[
        Texts | Mapping[str, str] | None,
        Option("NAME=EXPR", 'Define a variable, as in "gap = x - w".', "gap = x - w", repeatable=True),
    ]


class QuestionOptions(TypedDict, total=False):
    """What is asked of a fit, beside tests. The summary, JSON and the report have the answers."""

    estimate: Annotated[
        Texts | None,
        Option(
            "EXPR", 'A function of the coefficients, such as "b2 / b3", with its interval.', "b2 / b3", repeatable=True
        ),
    ]
    chow: Annotated[
        Texts | None,
        Option(
            "EXPR", 'Test for a break where a condition such as "year >= 1990" holds.', "year >= 1990", repeatable=True
        ),
    ]
    predict: Annotated[
        Texts | None,
        Option(
            "VALUES", 'Predict at "income=1000, kids=2". The rest are at their means.', "income=1000", repeatable=True
        ),
    ]
    forecast: Annotated[
        int | str | None, Option("N", 'Forecast so many periods. Coming values follow, as in "4, rate=3".', "8")
    ]
    level: Annotated[float | str | None, Option("P", "The level of every interval. 0.95 if left out.", "0.99")]
    show: Annotated[
        Texts | None,
        Option(
            "LIST",
            "Add any of anova, vcov, criteria, first stage, reduced form, diagnostics, effects, elasticities, ratios, "
            "standardized, vif, impulse responses and variance decomposition.",
            "anova, vcov",
            repeatable=True,
        ),
    ]


class RestrictionOptions(TypedDict, total=False):
    restrict: Annotated[
        Texts | None,
        Option("H0", 'Impose restrictions such as "b2 + b3 = 1".', "b2 + b3 = 1", repeatable=True),
    ]


class FitOptions(
    ModelOptions, DefinitionOptions, RestrictionOptions, ReadingOptions, HypothesisOptions, QuestionOptions, total=False
):
    stream: Annotated[bool | None, Option("", "Read a file in batches, or not. Left out, its size decides.", kind=bool)]


class RunOptions(TypedDict, total=False):
    """For .bh files and `betahat fit`. Python has `fit_many`, and a fit's `fitted` and `residuals`."""

    by: Annotated[str | None, Option("EXPR", "Fit each group of rows by itself.", "region")]
    save: Annotated[str | None, Option("PATH", "Write the data with fitted values and residuals, as .csv.", "rows.csv")]


class SeriesOptions(ReadingOptions, DefinitionOptions, total=False):
    time: Annotated[str | None, Option("EXPR", "The time variable. Left out, each row is the next period.", "year")]
    where: Annotated[str | None, Option("EXPR", 'The rows to use, such as "year >= 1960".', "year >= 1960")]


MODEL_OPTIONS = declared(ModelOptions)
SYSTEM_OPTIONS = ("endogenous", "instruments")  # each a list of terms
READING_OPTIONS = declared(ReadingOptions)
HYPOTHESIS_OPTIONS = declared(HypothesisOptions)
DEFINITION_OPTIONS = declared(DefinitionOptions)
QUESTION_OPTIONS = declared(QuestionOptions)
FIT_OPTIONS = declared(FitOptions)
RUN_OPTIONS = declared(RunOptions)
SERIES_OPTIONS = declared(SeriesOptions)
SPEC_OPTIONS = (*MODEL_OPTIONS, "data", *(name for name in FIT_OPTIONS if name not in MODEL_OPTIONS), *RUN_OPTIONS)
# Of these a model may have several lines, and it has those above the first model too.
LISTED_OPTIONS = ("restrict", *(name for name, own in QUESTION_OPTIONS.items() if own.repeatable))
IN_LANGUAGE = frozenset([*MODEL_OPTIONS, *QUESTION_OPTIONS, "by"])  # their values are parsed, so errors point into them
