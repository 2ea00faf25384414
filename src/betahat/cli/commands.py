"""The commands: their arguments, their help, and what each asks of the library."""

from typing import Annotated, Any

import typer

from betahat.cli import output
from betahat.cli.console import say
from betahat.cli.options import (
    MODEL,
    OUTPUT,
    READING,
    Data,
    Report,
    Spec,
    Texts,
    fit_options,
    option,
    taking,
)
from betahat.cli.output import View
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


@app.command(
    epilog=_examples(
        'betahat fit "log(wage) ~ educ + exper" mroz --test "H0: b2 = b3"',
        'betahat fit "log(wage) ~ exper + [educ ~ motheduc]" mroz --vcov HC1',
        'betahat fit "invest ~ value | firm" grunfeld --vcov "cluster(firm)"',
        'betahat fit "inf ~ lag(unem)" phillips --time year --format json',
    )
)
@taking(OUTPUT, MODEL, READING)
def fit(
    spec: Spec,
    data: Data = None,
    test: Annotated[Texts, option("H0", 'A hypothesis, such as "b2 + b3 = 1". Repeatable.', "--test", "-t")] = None,
    report: Report = None,
    **options: Any,
) -> None:
    """Estimate a model, and test hypotheses about it."""
    from betahat.cli.fitting import fitted

    result, inputs = fitted(spec, data, fit_options(options), test or [])
    output.show(View(result.document, result.to_dict), options, inputs)
