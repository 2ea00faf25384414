"""The options of a table."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from betahat.options.fits import HypothesisOptions
from betahat.options.option import Option, Texts, declared


class TableOptions(HypothesisOptions, total=False):
    show: Annotated[str | None, Option("WHAT", "coefficients (default), effects, elasticities or ratios.")]
    outcome: Annotated[str | float | None, Option("LEVEL", "The category whose effects are shown. Left out, all.")]
    title: Annotated[str | None, Option("TEXT", "The table's title.")]
    labels: Annotated[
        Mapping[str, str],
        Option("NAME=TEXT", 'Rename a row, as in "educ=Schooling".', "educ=Schooling", "--label", repeatable=True),
    ]
    keep: Annotated[Texts | None, Option("TERM", "Show only these coefficients; * is any text.", repeatable=True)]
    drop: Annotated[Texts, Option("TERM", "Hide these coefficients.", repeatable=True)]
    order: Annotated[Texts, Option("TERM", "Put these coefficients first.", repeatable=True)]
    stars: Annotated[bool | Sequence[float], Option("LIST", "Levels such as 0.05,0.01,0.001, or none.")]
    digits: Annotated[int, Option("N", "Decimal places. 3 unless a value needs more.", kind=int)]
    parentheses: Annotated[str | None, Option("WHAT", "Below each estimate: se (default), t, p, ci or none.")]
    statistics: Annotated[Texts, Option("LIST", "The rows below, such as nobs,rsquared_adj,aic, or none.")]
    tests: Annotated[
        Texts | Mapping[str, str],
        Option("H0", "A hypothesis row, for each model with its terms.", flags="--test -t", repeatable=True),
    ]
    notes: Annotated[Texts, Option("TEXT", "A note below the table.", flags="--note", repeatable=True)]


TABLE_OPTIONS = declared(TableOptions)
