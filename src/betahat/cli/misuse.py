"""Complaints in the command line's own terms: Click's, with our advice, and the library's, with options as flags."""

import re
from collections.abc import Sequence

import click

from betahat.errors import printable, suggest
from betahat.habits.commands import command_advice
from betahat.habits.methods import method_advice
from betahat.habits.options import option_advice
from betahat.habits.spelling import Interface, folded, spelled

_OPTIONS = "vcov|method|selection|prior|endogenous|instruments|weights|where|time|unit|by|outcome"
_SETTING = re.compile(rf'\w\([^()]*\)|(?<![\w-])(?P<name>{_OPTIONS})=(?:"(?P<value>[^"]+)"|(?=[ ,.]))')


def explained(misuse: click.ClickException, arguments: Sequence[str]) -> click.ClickException:
    if not isinstance(misuse, click.UsageError) or (context := misuse.ctx) is None:
        return misuse
    if isinstance(misuse, click.NoSuchOption):
        name = misuse.option_name
        flags = [flag for own in context.command.params for flag in own.opts if flag.startswith("--")]
        advice = option_advice(name, [*map(folded, flags)], Interface.SHELL, _value_of(name, arguments))
        if not advice and "--method" in flags:
            advice = spelled(method_advice(name[2:]), Interface.SHELL)
        problem, near = f"There is no option {name}.", suggest(name[2:], [flag[2:] for flag in flags])
        near = near.replace("mean ", "mean --")
    elif isinstance(group := context.command, click.Group) and arguments and arguments[0] not in group.commands:
        advice = command_advice(arguments[0])
        problem, near = f"There is no command {arguments[0]}.", suggest(arguments[0], group.commands)
    elif "unexpected extra argument" in misuse.message:
        problem, advice = f"{misuse.message}.", 'Put quotes around whatever has spaces, as in "y ~ x" or "my data.csv".'
    else:
        return misuse
    return click.UsageError(printable(f"{problem} {advice}" if advice else problem + near), context)


def respelled(message: str, interface: Interface) -> str:
    """The library sets an option as Python does, as in unit="firm". Within a call's brackets, that stays."""

    def ours(found: re.Match[str]) -> str:
        if not found["name"]:
            return found[0]
        return interface.setting(found["name"], found["value"]) if found["value"] else _bare(found["name"], interface)

    return _SETTING.sub(ours, message)


def _bare(name: str, interface: Interface) -> str:
    return f"--{name}" if interface is Interface.SHELL else f"{name}:"


def _value_of(flag: str, arguments: Sequence[str]) -> str:
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=True):
        name, sign, value = argument.partition("=")
        if name == flag:
            return value if sign else "" if following.startswith("--") else following
    return ""
