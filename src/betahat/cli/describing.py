"""What `betahat describe` and `balance` do."""

from collections.abc import Callable, Mapping
from typing import Any

from betahat.cli import output
from betahat.cli.fitting import spelling
from betahat.cli.options import DESCRIBE, READING, given, table_options, with_lists_joined
from betahat.cli.output import View
from betahat.data.table import Source
from betahat.job import definitions_of, open_data, vocabulary_of
from betahat.options.tables import BalanceOptions, DescribeOptions
from betahat.reporting.columns import contents
from betahat.reporting.inputs import source_files
from betahat.reporting.tables.balance import balance_table
from betahat.reporting.tables.describe import describe_table
from betahat.reporting.tables.formats import Table, check_table_name

Options = Mapping[str, Any]


def describe(data: str, variables: str | None, options: Options) -> None:
    if variables is not None or options["table"] or given(options, DESCRIBE):
        _tabulate(describe_table, DescribeOptions, data, variables, options)
        return
    output.check_names(options["output"])
    with spelling():
        source = _opened(data, options)
        found = contents(source, source.label or data)
    output.show(View(found.document, found.to_dict), options, source_files([source]))


def balance(data: str, variables: str | None, options: Options) -> None:
    _tabulate(balance_table, BalanceOptions, data, variables, options)


def _opened(data: str, options: Options) -> Source:
    return open_data({**with_lists_joined(given(options, READING)), "data": data}, [])


def _tabulate(make: Callable[..., Table], known: type, data: str, variables: str | None, options: Options) -> None:
    output.check_names(options["output"])
    for path in options["table"]:
        check_table_name(path)
    with spelling():
        source = _opened(data, options)
        output.check_places(options["output"], *options["table"], inputs=(inputs := source_files([source])))
        vocabulary = vocabulary_of(source, definitions_of(options), None)
        table = make(source, vocabulary, variables, table_options(options, known), {})
    for path in options["table"]:
        table.save(path)
    output.show(View(table.document, table.to_dict, table.to_latex), options, inputs)
