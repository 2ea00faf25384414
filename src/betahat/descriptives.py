"""The functions that users call for tables of the data themselves."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from betahat.api import documented
from betahat.data.table import Source
from betahat.habits.options import check_options
from betahat.job import definitions_of, open_data, vocabulary_of
from betahat.language.vocabulary import Vocabulary
from betahat.options.option import declared
from betahat.options.tables import BALANCE_OPTIONS, DESCRIBE_OPTIONS, BalanceArguments, DescribeArguments
from betahat.planner.planning import Functions
from betahat.reporting.tables.balance import balance_table
from betahat.reporting.tables.describe import describe_table
from betahat.reporting.tables.formats import Table


@documented(declared(DescribeArguments))
def describe(
    data: object,
    variables: str | Sequence[str] | None = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[DescribeArguments],
) -> Table:
    """A table of summary statistics. Each variable's are of the rows that have it, and a factor's are of its shares.

    data: Whatever `fit` takes.
    variables: Columns or expressions, such as "wage, log(hours), region, x1..x9". Left out, every column.
    """
    check_options(options, declared(DescribeArguments))
    own = {name: value for name, value in options.items() if name in DESCRIBE_OPTIONS}
    return describe_table(*_opened(data, options, functions), variables, own, functions or {})


@documented(declared(BalanceArguments))
def balance(
    data: object,
    variables: str | Sequence[str] | None = None,
    *,
    functions: Functions | None = None,
    **options: Unpack[BalanceArguments],
) -> Table:
    """A table of means in the groups that `by` forms, with tests of how they differ from the control.

    data, variables: As for `describe`.
    """
    check_options(options, declared(BalanceArguments))
    own = {name: value for name, value in options.items() if name in BALANCE_OPTIONS}
    return balance_table(*_opened(data, options, functions), variables, own, functions or {})


def _opened(data: object, options: Mapping[str, Any], functions: Functions | None) -> tuple[Source, Vocabulary]:
    settings = {name: value for name, value in {**options, "data": data}.items() if value is not None}
    source = open_data(settings, [])
    return source, vocabulary_of(source, definitions_of(settings), functions)
