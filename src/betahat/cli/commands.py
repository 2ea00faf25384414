"""The commands: their arguments, their help, and what each asks of the library."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from betahat.cli.console import say
from betahat.cli.options import (
    DATA_HELP,
    MODEL,
    OUTPUT,
    READING,
    TABLE,
    Command,
    Data,
    Group,
    Interval,
    Output,
    Report,
    Spec,
    Text,
    Texts,
    option,
    pairs,
    taking,
)
from betahat.version import VERSION

# Plain help and plain errors: Rich takes long to import, and would read [x ~ z] as markup.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)  # \b stops the lines being refilled


def _command(groups: list[Group], *examples: str) -> Callable[[Command], Command]:
    return lambda command: app.command(epilog=_examples(*examples))(taking(*groups)(command))


def _version(asked: bool) -> None:
    if asked:
        say(f"betahat {VERSION}\n", for_people=True)
        raise typer.Exit


@app.callback(
    epilog=_examples(
        'betahat fit "log(wage) ~ exper + [educ ~ motheduc + fatheduc]" mroz',
        "betahat describe mroz",
        "betahat fit --help",
    )
)
def betahat(
    _: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Write a model and a hypothesis as text; get the right estimator, the right test and the reasons for both."""


@_command(
    [OUTPUT, MODEL, READING],
    'betahat fit "log(wage) ~ educ + exper" mroz --test "H0: b2 = b3"',
    'betahat fit "log(wage) ~ exper + [educ ~ motheduc]" mroz --vcov HC1',
    'betahat fit "invest ~ value | firm" grunfeld --vcov "cluster(firm)"',
    'betahat fit "inf ~ lag(unem)" phillips --time year --format json',
)
def fit(
    spec: Spec,
    data: Data = None,
    test: Annotated[Texts, option("H0", 'A hypothesis, such as "b2 + b3 = 1". Repeatable.', "--test", "-t")] = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Estimate a model, and test hypotheses about it."""
    from betahat.cli import actions

    actions.fit(spec, data, test or [], report, options)


@_command(
    [OUTPUT, TABLE],
    "betahat run wages.bh",
    "betahat run wages.bh --table table.tex --report wages.html",
    'betahat run wages.bh --only-table --keep educ --label "educ=Schooling"',
)
def run(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .bh file, or - for standard input.")],
    table: Annotated[
        Texts, option("PATH", "Also write the table: .txt, .md, .tex, .html, .csv or .xlsx. Repeatable.")
    ] = None,
    only_table: Annotated[bool, typer.Option("--only-table", help="Show the table, and not each model.")] = False,
    report: Report = None,
    **options: Any,
) -> None:
    """Run a .bh file, and put its models side by side."""
    from betahat.cli import actions

    actions.run(file, table or [], only_table, report, options)


@_command(
    [OUTPUT, MODEL, READING], 'betahat plan "log(wage) ~ exper + [educ ~ motheduc]" mroz', "betahat plan wages.bh"
)
def plan(spec: Spec, data: Data = None, **options: Any) -> None:
    """Say what would be estimated, and why.

    SPEC may also be a .bh file, which checks every model in it.
    """
    from betahat.cli import actions

    actions.plan(spec, data, options)


@_command(
    [MODEL, READING],
    'betahat predict "log(wage) ~ educ" mroz --keep educ --interval prediction',
    'betahat predict "log(y) ~ x" old.csv --new new.csv --back-transform mean',
)
def predict(
    spec: Spec,
    data: Data = None,
    new: Annotated[Text, option("PATH", "The rows to predict. Left out, they are DATA's own.")] = None,
    new_option: Annotated[Texts, option("NAME=VALUE", "How to read --new, as in sheet=2. Repeatable.")] = None,
    interval: Annotated[
        Interval | None, option("KIND", "prediction, for a new outcome, or confidence, for its mean.")
    ] = None,
    level: Annotated[float | None, option("P", "The interval's level. 0.95 if left out.", "--level")] = None,
    back_transform: Annotated[Text, option("HOW", "For log(y), predict y itself: median, mean or smearing.")] = None,
    keep: Annotated[Texts, option("COLUMN", "Copy only these columns of the rows. Repeatable.")] = None,
    output: Output = None,
    **options: Any,
) -> None:
    """Estimate a model, and write its predictions as CSV."""
    from betahat.cli import predicting

    wanted = predicting.Wanted(keep or [], interval and interval.value, level, back_transform)
    predicting.predict(spec, data, new, pairs(new_option or [], "--new-option", "sheet=2"), wanted, output, options)


@_command(
    [OUTPUT, MODEL, READING],
    'betahat diagnose "log(wage) ~ educ + exper" mroz --variables educ',
    'betahat diagnose "inf ~ unem" phillips --time year --lags 2',
)
def diagnose(
    spec: Spec,
    data: Data = None,
    lags: Annotated[int, option("N", "The order of the Breusch-Godfrey test. 1 if left out.")] = 1,
    power: Annotated[list[int] | None, option("N", "A power for RESET. Repeatable. 2 and 3 if left out.")] = None,
    variables: Annotated[Text, option("TERMS", 'For Breusch-Pagan and White, as in "x + z".')] = None,
    **options: Any,
) -> None:
    """Estimate a model, and test its assumptions."""
    from betahat.cli import actions

    actions.diagnose(spec, data, lags, power or [2, 3], variables, options)


@_command([OUTPUT, READING], "betahat describe mroz", "betahat describe survey.xlsx --sheet 2020 --missing -99")
def describe(data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)], **options: Any) -> None:
    """Show a data set's columns, types, gaps and summary."""
    from betahat.cli import actions

    actions.describe(data, options)


@_command([OUTPUT], "betahat datasets", "betahat datasets mroz")
def datasets(
    name: Annotated[Text, typer.Argument(metavar="NAME", help="The one to explain.", show_default=False)] = None,
    **options: Any,
) -> None:
    """List the bundled data sets, or explain one's columns."""
    from betahat.cli import catalogue

    catalogue.show(name, options)
