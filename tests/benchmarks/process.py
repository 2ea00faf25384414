"""A contender's process, seen from outside, where it can be stopped for taking too much time or memory."""

import json
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.contenders import CONTENDERS

HERE = Path(__file__).parent
MOST_MEMORY = psutil.virtual_memory().total / 2
PATIENCE = 120  # seconds, for steps that are not being compared


class Failure(Exception):
    """Why a contender has no time."""


def starter(name: str) -> tuple[list[str], Path]:
    """The command that starts a contender, and its working folder."""
    if CONTENDERS[name].module:
        return [sys.executable, "-m", "benchmarks.worker"], HERE.parent
    return ["Rscript", "contenders/peers.R"], HERE


class Process:
    def __init__(self, name: str) -> None:
        entry, pipe, (command, folder) = CONTENDERS[name], subprocess.PIPE, starter(name)
        try:
            self.child = psutil.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True)
        except FileNotFoundError:
            raise Failure(f"not installed: there is no {command[0]}") from None
        self.peak = 0
        try:
            self.version = self.ask("version", package=entry.package)["version"]
        except Failure:
            self.stop()
            raise Failure("not installed") from None

    @property
    def alive(self) -> bool:
        return self.child.poll() is None

    def ask(self, do: str, limit: float = PATIENCE, **request: object) -> dict:
        print(json.dumps({"do": do, **request}), file=self.child.stdin, flush=True)
        deadline = time.monotonic() + limit
        while not select.select([self.child.stdout], [], [], 0.02)[0]:
            self.peak = max(self.peak, self.child.memory_info().rss)
            if self.peak > MOST_MEMORY or time.monotonic() > deadline:
                self.stop()
                reached = f"{MOST_MEMORY / 1e9:.0f} GB" if self.peak > MOST_MEMORY else f"{limit:.3g} s"
                raise Failure(f"cut off at {reached}")
        if not (line := self.child.stdout.readline()):
            raise Failure(f"failed: its process ended with status {self.child.wait()}")
        if "error" in (reply := json.loads(line)):
            raise Failure(f"failed: {' '.join(reply['error'].split())[:200]}")
        return reply

    def stop(self) -> None:
        if self.alive:
            for process in [*self.child.children(recursive=True), self.child]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.child.wait()
