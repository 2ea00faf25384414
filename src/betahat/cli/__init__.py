"""The `betahat` command. A command imports the library only when it runs, so help and slips answer at once."""

import gc
import os
import sys
from collections.abc import Sequence

from click import Abort, ClickException

from betahat.cli.console import complain
from betahat.errors import Error

# Importing pandas and SciPy makes many objects and no garbage, so collecting during it, or at exit, is waste.
_OBJECTS_BEFORE_COLLECTING = 2_000_000
_INTERRUPTED, _INTERNAL_FAULT = 130, 70  # exit statuses: a shell's for Ctrl-C, and EX_SOFTWARE


def main() -> None:
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING)
    status = execute(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def execute(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        from betahat.cli.commands import app

        # Left to find the arguments itself, Click would expand the * of a formula on Windows.
        return app(list(arguments), prog_name="betahat", standalone_mode=False) or 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except ClickException as misuse:
        from betahat.cli.misuse import explained

        explained(misuse, arguments).show()
        if {"~", os.path.expanduser("~"), "="} & set(arguments):  # the shell split it, and expanded ~
            print('Put a model or a hypothesis in quotes, as in "y ~ x".', file=sys.stderr)
        return misuse.exit_code
    except (KeyboardInterrupt, Abort):
        return _INTERRUPTED
    except Error as error:
        complain(error)
        return 1
    except MemoryError:
        complain(Error("Memory ran out. Try --stream, or absorb a factor that has many levels, as in y ~ x | firm."))
        return 1
    except Exception as error:
        if os.environ.get("BETAHAT_DEBUG"):
            raise
        advice = "Please report it, with what the same command prints when BETAHAT_DEBUG=1 is set."
        complain(Error(f"This is a fault in betahat ({type(error).__name__}: {error}). {advice}"))
        return _INTERNAL_FAULT
