"""Click's complaint about an unknown option or command, with our spelling in place of its nearest one."""

from collections.abc import Sequence

import click

from betahat.errors import printable, suggest
from betahat.habits.commands import command_advice
from betahat.habits.options import option_advice
from betahat.habits.spelling import Interface, folded


def explained(misuse: click.ClickException, arguments: Sequence[str]) -> click.ClickException:
    if not isinstance(misuse, click.UsageError) or (context := misuse.ctx) is None:
        return misuse
    if isinstance(misuse, click.NoSuchOption):
        name = misuse.option_name
        flags = [flag for own in context.command.params for flag in own.opts if flag.startswith("--")]
        advice = option_advice(name, [*map(folded, flags)], Interface.SHELL, _value_of(name, arguments))
        problem, near = f"There is no option {name}.", suggest(name[2:], [flag[2:] for flag in flags])
        near = near.replace("mean ", "mean --")
    elif isinstance(group := context.command, click.Group) and arguments and arguments[0] not in group.commands:
        advice = command_advice(arguments[0])
        problem, near = f"There is no command {arguments[0]}.", suggest(arguments[0], group.commands)
    else:
        return misuse
    return click.UsageError(printable(f"{problem} {advice}" if advice else problem + near), context)


def _value_of(flag: str, arguments: Sequence[str]) -> str:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        name, sign, value = argument.partition("=")
        if name == flag:
            return value if sign else "" if following.startswith("--") else following
    return ""
