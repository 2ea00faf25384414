"""Other tools' commands, as a line of a spec or as the command after `betahat`."""

import re

from betahat.habits.methods import method_advice
from betahat.habits.spelling import Interface, by_word, spelled

_OF_THE_SHELL = by_word(
    {
        "do source batch": "Write betahat run wages.bh.",
        "summarize summarise sum summary codebook tabstat": "Write betahat describe DATA.",
        "test testparm": 'Write betahat fit "y ~ x" DATA --test "x = 0".',
        "margins": 'Write betahat fit "y ~ x" DATA --show effects.',
        "table etable esttab outreg2 stargazer": "Write betahat run wages.bh --table table.tex.",
        "dfuller adf kpss corrgram": "Write betahat series COLUMN DATA.",
        "estat hettest": 'Write betahat diagnose "y ~ x" DATA.',
        "sysuse data": "Write betahat datasets.",
        "help": "Write betahat --help.",
        "version": "Write betahat --version.",
    }
)


def command_advice(command: str) -> str:
    """For a command that `betahat` lacks; or nothing."""
    if command.lower().endswith(".bh"):
        return f"Write betahat run {command}."
    if re.search(r"\S\s*~", command):
        return f'Write betahat fit "{command}" DATA.'
    if method := method_advice(command):
        return f'Every model is fitted by betahat fit "y ~ x" DATA. {spelled(method, Interface.SHELL)}'
    return _OF_THE_SHELL.get(command.lower(), "")
