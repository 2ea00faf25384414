"""The commands: their arguments, their help, and what each asks of the library."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from betahat.cli import head_start
from betahat.cli.console import say
from betahat.cli.options import (
    BALANCE,
    DESCRIBE,
    HYPOTHESES,
    LEVEL,
    MODEL,
    OUTPUT,
    OUTPUT_FILE,
    PLOT,
    QUESTIONS,
    READING,
    REPORT,
    RUN,
    SERIES,
    TABLE,
    TABLE_FILES,
    new_options,
    option,
    repeatable,
)
from betahat.errors import Error
from betahat.version import VERSION

_ARGUMENTS = {
    "spec": 'The model in quotes, such as "y ~ x1 + [x2 ~ z]".',
    "data": "A file, a bundled data set, or - for standard input.",
    "file": "A .bh file, or - for standard input.",
    "expression": 'A column, or a function of columns in quotes, such as "log(gdp)".',
    "words": "Two or more series, and last the data.",
    "variables": 'Columns or expressions in quotes, such as "wage, log(hours)". Left out, all.',
    "name": "The data set to explain.",
}
_SPEC_AND_DATA = (click.Argument(["spec"]), click.Argument(["data"], required=False))
_DATA_AND_VARIABLES = (click.Argument(["data"]), click.Argument(["variables"], required=False))


def _help(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        say(f"{context.get_help()}\n", for_people=True)
        context.exit()


class _Helped(click.Command):
    def get_help_option(self, ctx: click.Context) -> click.Option | None:
        if option := super().get_help_option(ctx):
            option.callback = _help  # Click's own would not report a failure to write
        return option


class _Command(_Helped):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            from betahat.cli.misuse import respelled
            from betahat.habits.spelling import Interface

            is_of_file = "file" in ctx.params or ctx.params.get("spec", "").lower().endswith(".bh")
            raise Error(
                respelled(error.message, Interface.FILE if is_of_file else Interface.SHELL), error.span
            ) from None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Arguments"):
            arguments = [each for each in self.params if isinstance(each, click.Argument)]
            formatter.write_dl([(each.human_readable_name, _ARGUMENTS[str(each.name)]) for each in arguments])
        super().format_options(ctx, formatter)


class _Commands(_Helped, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # the most used first, as they are written


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)  # \b stops the lines being refilled


def _version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        say(f"betahat {VERSION}\n", for_people=True)
        context.exit()


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        'betahat fit "log(wage) ~ exper + [educ ~ motheduc + fatheduc]" mroz',
        "betahat describe mroz",
        "betahat fit --help",
    ),
)
@click.option("--version", is_flag=True, callback=_version, is_eager=True, expose_value=False, help="Show the version.")
def app() -> None:
    """Write a model and a hypothesis as text; get the right estimator, the right test and the reasons for both."""


def _command(parameters: list[click.Parameter], *examples: str) -> Callable[[Callable[..., None]], click.Command]:
    declare: Callable[..., click.Command] = app.command(cls=_Command, params=parameters, epilog=_examples(*examples))
    return declare


@_command(
    [
        *_SPEC_AND_DATA,
        repeatable("--test -t", "H0", 'A hypothesis, such as "b2 + b3 = 1".'),
        *HYPOTHESES,
        *QUESTIONS,
        *RUN,
        PLOT,
        option("--draw", "PLOT", 'What --plot draws, such as residuals or "curve(educ)".'),
        REPORT,
        option("--title", "TEXT", "The report's title."),
        *OUTPUT,
        *MODEL,
        *READING,
    ],
    'betahat fit "log(wage) ~ educ + exper" mroz --test "H0: b2 = b3"',
    'betahat fit "inlf ~ educ" mroz --method logit -t educ --test-method lr',
    'betahat fit "inlf ~ educ + age" mroz --method logit --show ratios',
    'betahat fit "log(wage) ~ exper + [educ ~ motheduc]" mroz --vcov HC1',
    'betahat fit "invest ~ value | firm" grunfeld --vcov "cluster(firm)"',
    'betahat fit "inf ~ lag(unem)" phillips --time year --format json',
)
def fit(spec: str, data: str | None, test: Sequence[str], report: str | None, **options: Any) -> None:
    """Estimate a model, and test hypotheses about it."""
    with head_start.on_data(data, spec, options):
        from betahat.cli import actions

        actions.fit(spec, data, test, report, options)


@_command(
    [
        click.Argument(["file"]),
        TABLE_FILES,
        click.Option(["--only-table"], is_flag=True, help="Show the tables, and not each model."),
        option("--folder", "PATH", "Where the file's save: lines write. Left out, its own folder."),
        REPORT,
        *OUTPUT,
        *TABLE,
    ],
    "betahat run wages.bh",
    "betahat run wages.bh --table table.tex --report wages.html",
    'betahat run wages.bh --only-table --keep educ --label "educ=Schooling"',
)
def run(file: str, table: Sequence[str], only_table: bool, report: str | None, **options: Any) -> None:
    """Run a .bh file, and put its models side by side."""
    with head_start.on_spec_file(file):
        from betahat.cli import actions

        actions.run(file, table, only_table, report, options)


@_command(
    [*_SPEC_AND_DATA, *OUTPUT, *MODEL, *READING],
    'betahat plan "log(wage) ~ exper + [educ ~ motheduc]" mroz',
    "betahat plan wages.bh",
)
def plan(spec: str, data: str | None, **options: Any) -> None:
    """Say what would be estimated, and why.

    SPEC may also be a .bh file, which checks every model in it.
    """
    from betahat.cli import actions

    actions.plan(spec, data, options)


@_command(
    [
        *_SPEC_AND_DATA,
        option("--new", "PATH", "The rows to predict. Left out, they are DATA's own."),
        repeatable("--new-option", "NAME=VALUE", "How to read --new, as in sheet=2."),
        option(
            "--interval",
            "KIND",
            "prediction, for a new outcome, or confidence, for its mean.",
            click.Choice(["prediction", "confidence"]),
        ),
        LEVEL,
        option("--back-transform", "HOW", "For log(y), predict y itself: median, mean or smearing."),
        option(
            "--scale",
            "NAME",
            "response (default), link for the linear index, or reduced to solve a system.",
            click.Choice(["response", "link", "reduced"]),
        ),
        option("--outcome", "LEVEL", "The category to predict. Left out, all."),
        repeatable("--keep", "COLUMN", "Copy only these columns of the rows."),
        OUTPUT_FILE,
        *MODEL,
        *READING,
    ],
    'betahat predict "log(wage) ~ educ" mroz --keep educ --interval prediction',
    'betahat predict "log(y) ~ x" old.csv --new new.csv --back-transform mean',
)
def predict(
    spec: str, data: str | None, new: str | None, new_option: Sequence[str], output: str | None, **options: Any
) -> None:
    """Estimate a model, and write its predictions as CSV."""
    from betahat.cli import predicting

    wanted = predicting.Wanted(*map(options.__getitem__, predicting.Wanted._fields))
    predicting.predict(spec, data, new, new_options(new_option), wanted, output, options)


@_command(
    [
        *_SPEC_AND_DATA,
        option("--steps", "N", "How many periods. Left out, those held out; or else 8, or a season if longer.", int),
        option("--new", "PATH", "The coming values of other regressors, a row for each period."),
        repeatable("--new-option", "NAME=VALUE", "How to read --new, as in sheet=2."),
        LEVEL,
        option("--back-transform", "HOW", "For log(y) or diff(y), forecast y itself: levels, or its mean."),
        PLOT,
        *OUTPUT,
        *MODEL,
        *READING,
    ],
    'betahat forecast "unemp ~ lag(unemp, 1:2)" usmacro --time quarter',
    'betahat forecast "log(passengers) ~ 0" airline --time month --method arima',
    'betahat forecast "c(infl, unemp) ~ 1" usmacro --method var -o coming.csv',
)
def forecast(spec: str, data: str | None, new_option: Sequence[str], **options: Any) -> None:
    """Estimate a model, and forecast the periods after its sample.

    Where --where holds periods back, or --new has the outcome, the forecasts are checked against them. --output also
    takes a .csv file.
    """
    from betahat.cli import in_time

    in_time.forecast(spec, data, new_options(new_option), options)


@_command(
    [
        click.Argument(["expression"], metavar="SERIES"),
        click.Argument(["data"]),
        option("--trend", "KIND", "What the tests allow for: constant (default), trend or none."),
        option("--lags", "N", "Those of every test. Left out, they are chosen.", int),
        PLOT,
        *OUTPUT,
        *SERIES,
        *READING,
    ],
    "betahat series unemp usmacro --time quarter",
    'betahat series "log(realgdp)" usmacro --time quarter --trend trend',
)
def series(expression: str, data: str, **options: Any) -> None:
    """Test one series for a unit root, and show its correlogram."""
    from betahat.cli import in_time

    in_time.examine([expression], data, options, together=False)


@_command(
    [
        click.Argument(["words"], metavar="SERIES... DATA", nargs=-1),
        option("--trend", "KIND", "constant (default), or trend to allow for one in the relation."),
        option("--lags", "N", "The lagged differences. Left out, they are chosen.", int),
        PLOT,
        *OUTPUT,
        *SERIES,
        *READING,
    ],
    'betahat cointegration "log(realcons)" "log(realdpi)" usmacro --time quarter',
)
def cointegration(words: Sequence[str], **options: Any) -> None:
    """Test whether several series share their trends."""
    from betahat.cli import in_time

    in_time.examine(*in_time.series_and_data(words), options, together=True)


@_command(
    [
        *_SPEC_AND_DATA,
        option("--lags", "N", "The order of the Breusch-Godfrey test. By the calendar if left out.", int),
        repeatable("--power", "N", "A power for RESET. 2 and 3 if left out.", int),
        option("--variables", "TERMS", 'For Breusch-Pagan and White, as in "x + z".'),
        *OUTPUT,
        *MODEL,
        *READING,
    ],
    'betahat diagnose "log(wage) ~ educ + exper" mroz --variables educ',
    'betahat diagnose "inf ~ unem" phillips --time year --lags 2',
)
def diagnose(
    spec: str, data: str | None, lags: int | None, power: Sequence[int], variables: str | None, **options: Any
) -> None:
    """Estimate a model, and test its assumptions."""
    from betahat.cli import actions

    actions.diagnose(spec, data, lags, power, variables, options)


@_command(
    [*_DATA_AND_VARIABLES, TABLE_FILES, *OUTPUT, *DESCRIBE, *READING],
    "betahat describe mroz",
    'betahat describe mroz "educ, log(faminc)" --by inlf --table summary.docx',
    "betahat describe survey.xlsx --sheet 2020 --missing -99",
)
def describe(data: str, variables: str | None, **options: Any) -> None:
    """Show a data set's columns, types, gaps and summary.

    With VARIABLES, or any option of a table, it is a table of summary statistics.
    """
    from betahat.cli import describing

    describing.describe(data, variables, options)


@_command(
    [*_DATA_AND_VARIABLES, TABLE_FILES, *OUTPUT, *BALANCE, *READING],
    'betahat balance mroz "educ, age, kidslt6" --by inlf',
)
def balance(data: str, variables: str | None, **options: Any) -> None:
    """Test whether groups differ in their means."""
    from betahat.cli import describing

    describing.balance(data, variables, options)


@_command([click.Argument(["name"], required=False), *OUTPUT], "betahat datasets", "betahat datasets mroz")
def datasets(name: str | None, **options: Any) -> None:
    """List the bundled data sets, or explain one's columns."""
    from betahat.cli import catalogue

    catalogue.show(name, options)
