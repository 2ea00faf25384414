"""Whole processes, from a CSV file to printed estimates: the command, a .bh file, and a script for each peer."""

import compileall
import json
import subprocess
import sysconfig
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from benchmarks.model import Model
from benchmarks.process import Failure, starter

COMMAND = Path(sysconfig.get_path("scripts")) / "betahat"
Timed = Callable[[], dict]  # gives the seconds and the answer


def _run(arguments: list, typed: str = "", folder: Path | None = None) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(arguments, input=typed, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"failed: {done.stderr[-200:]}")
    return time.perf_counter() - start, done.stdout


def _own(*arguments: object) -> Timed:
    # pip has compiled the peers to bytecode, but it leaves an editable install as it is.
    compileall.compile_dir(Path(find_spec("betahat").origin).parent, quiet=2)

    def timed() -> dict:
        seconds, text = _run([COMMAND, *arguments, "--format", "json"])
        (fit,) = printed["models"].values() if "models" in (printed := json.loads(text)) else [printed]
        return {"seconds": seconds, "answer": {key: list(fit[key].values()) for key in ("params", "std_errors")}}

    return timed


def command(model: Model, path: Path) -> Timed:
    return _own("fit", model.formula("brackets"), path, *(f"--{name}={value}" for name, value in model.options.items()))


def spec_file(model: Model, path: Path) -> Timed:
    lines = [f"data: {path.name}", model.formula("brackets"), *map(": ".join, model.options.items())]
    path.with_suffix(".bh").write_text("\n".join(lines) + "\n")
    return _own("run", path.with_suffix(".bh"))


def script(name: str, job: dict) -> Timed:
    """The peer's process starts, reads the file, fits once and ends."""
    requests = "".join(
        json.dumps(own) + "\n" for own in ({"do": "load", **job}, {"do": "time", "first": 0, "repeats": 1})
    )
    arguments, folder = starter(name)

    def timed() -> dict:
        seconds, text = _run(arguments, requests, folder)
        if "error" in (reply := json.loads(text.splitlines()[-1])):
            raise Failure(f"failed: {reply['error'][:200]}")
        return reply | {"seconds": seconds}

    return timed
