"""The options of tables: of models, of summary statistics and of balance.

Beside each stands how it is read where it is typed as text, on the command line or in a .bh file.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Annotated, TypedDict, get_args

from betahat.options.fits import DefinitionOptions, HypothesisOptions, ReadingOptions
from betahat.options.option import Option, Texts, declared


class Typed(Enum):
    """How a value is typed. Any wording may be written latex(...), which marks it as LaTeX."""

    PLAIN = auto()  # passed on as it is
    WORDING = auto()
    COUNT = auto()
    SWITCH = auto()  # yes or no
    WORD = auto()  # or none
    WORDS = auto()  # nobs, aic; or none
    LEVELS = auto()  # 0.05, 0.01; or none
    WORDINGS = auto()  # wording, wording
    LABEL = auto()  # name = wording
    SET = auto()  # wording = name, name
    ROW = auto()  # wording = wording, wording


Members = str | int | Sequence[str | int]  # models, by name or by number from 1
Cell = str | float | bool | None


class LayoutOptions(TypedDict, total=False):
    """Those of every table."""

    title: Annotated[str | None, Option("TEXT", "The table's title. Write latex(...) for LaTeX."), Typed.WORDING]
    labels: Annotated[
        Mapping[str, str],
        Option("NAME=TEXT", 'Rename a row, as in "educ=Schooling".', "educ=Schooling", "--label", repeatable=True),
        Typed.LABEL,
    ]
    digits: Annotated[int, Option("N", "Decimal places. 3 unless a value needs more.", kind=int), Typed.COUNT]
    decimals: Annotated[int | None, Option("N", "Exactly so many decimal places throughout.", kind=int), Typed.COUNT]
    notes: Annotated[Texts, Option("TEXT", "A note below the table.", flags="--note", repeatable=True), Typed.WORDING]
    omit: Annotated[Texts, Option("LIST", "Leave out any of notes, outcome and tests.", "notes"), Typed.WORDS]
    latex_label: Annotated[
        str | None, Option("KEY", r"What \ref calls the table, such as tab:wages.", flags="--latex-label"), Typed.PLAIN
    ]
    bare: Annotated[bool, Option("", "In LaTeX, write the tabular and nothing else.", kind=bool), Typed.SWITCH]


class StarOptions(LayoutOptions, total=False):
    stars: Annotated[bool | Sequence[float], Option("LIST", "Levels such as 0.05,0.01,0.001, or none."), Typed.LEVELS]


class TableOptions(HypothesisOptions, StarOptions, total=False):
    show: Annotated[str | None, Option("WHAT", "coefficients (default), effects, elasticities or ratios.")]
    outcome: Annotated[str | float | None, Option("LEVEL", "The category whose effects are shown. Left out, all.")]
    keep: Annotated[Texts | None, Option("TERM", "Show only these coefficients; * is any text.", repeatable=True)]
    drop: Annotated[Texts, Option("TERM", "Hide these coefficients.", repeatable=True)]
    order: Annotated[Texts, Option("TERM", "Put these coefficients first.", repeatable=True)]
    parentheses: Annotated[
        str | None, Option("WHAT", "Below each estimate: se (default), t, p, ci or none."), Typed.WORD
    ]
    statistics: Annotated[
        Texts, Option("LIST", "The rows below, such as nobs,clusters,mean or default,aic, or none."), Typed.WORDS
    ]
    tests: Annotated[
        Texts | Mapping[str, str],
        Option("H0", "A hypothesis row, for each model with its terms.", flags="--test -t", repeatable=True),
    ]
    estimates: Annotated[
        Texts | Mapping[str, Texts],
        Option(
            "TEXT=EXPR",
            'A row for a function of the coefficients, as in "Effect=att, post": the first that each model has.',
            "Effect=att, post",
            "--estimate",
            repeatable=True,
        ),
        Typed.SET,
    ]
    indicators: Annotated[
        Mapping[str, Texts],
        Option(
            "TEXT=TERMS",
            'A row of Yes and No in place of coefficients, as in "Controls=age, reg*".',
            "Controls=age, reg*",
            "--indicator",
            repeatable=True,
        ),
        Typed.SET,
    ]
    rows: Annotated[
        Mapping[str, Cell | Sequence[Cell] | Mapping[str | int, Cell]],
        Option(
            "TEXT=CELLS", 'A row of your own, as in "Sample=All, Men".', "Sample=All, Men", "--row", repeatable=True
        ),
        Typed.ROW,
    ]
    headings: Annotated[
        Sequence[str] | None, Option("LIST", "A heading for each column, above its number."), Typed.WORDINGS
    ]
    groups: Annotated[
        Mapping[str, Members],
        Option("TEXT=MODELS", 'A heading over columns, as in "Men=1..3".', "Men=1..3", "--group", repeatable=True),
        Typed.SET,
    ]
    panels: Annotated[
        Mapping[str, Members],
        Option(
            "TEXT=MODELS",
            'Models that are stacked above the next, as in "Panel A: Men=m1, m2".',
            "Panel A: Men=m1, m2",
            "--panel",
            repeatable=True,
        ),
        Typed.SET,
    ]


class RowOptions(TypedDict, total=False):
    """Which rows a table of the data covers, and how they count. They are text in the language."""

    by: Annotated[str | None, Option("EXPR", "What forms the groups, such as treated.", "treated")]
    where: Annotated[str | None, Option("EXPR", 'The rows to use, such as "age > 25".', "age > 25")]
    weights: Annotated[str | None, Option("EXPR", "Such as pop, frequency(n) or sampling(w).", "pop")]
    time: Annotated[str | None, Option("EXPR", "The time variable, for lags.", "year")]
    unit: Annotated[str | None, Option("EXPR", "The unit of a panel, within which lags are taken.", "firm")]


class DescribeOptions(RowOptions, LayoutOptions, total=False):
    statistics: Annotated[
        Texts,
        Option("LIST", "Any of n, missing, mean, sd, min, median, max, sum, and percentiles such as p25."),
        Typed.WORDS,
    ]
    stacked: Annotated[
        bool | None, Option("", "Put the groups in panels. Left out, their width decides.", kind=bool), Typed.SWITCH
    ]


class BalanceOptions(RowOptions, StarOptions, total=False):
    control: Annotated[
        str | float | None, Option("LEVEL", "The group that others are set against. Left out, the first.")
    ]
    strata: Annotated[str | None, Option("TERMS", "Within which groups were assigned. They are absorbed.", "school")]
    vcov: Annotated[
        str | None, Option("KIND", "HC1 (default), another HC, classical, cluster(a), CR2(a) or CR3(a).", "cluster(id)")
    ]
    statistics: Annotated[
        Texts, Option("LIST", "Any of n, mean, sd, difference, p, normalised, equal and joint."), Typed.WORDS
    ]


class DescribeArguments(DescribeOptions, DefinitionOptions, ReadingOptions, total=False):
    pass


class BalanceArguments(BalanceOptions, DefinitionOptions, ReadingOptions, total=False):
    pass


def typed_as(options: type) -> dict[str, Typed]:
    return {name: (*get_args(own), Typed.PLAIN)[2] for name, own in options.__annotations__.items()}


TABLE_OPTIONS = declared(TableOptions)
ROW_OPTIONS = declared(RowOptions)
DESCRIBE_OPTIONS = declared(DescribeOptions)
BALANCE_OPTIONS = declared(BalanceOptions)
