"""Finds the examples in the README and the docs, and runs them."""

import contextlib
import io
import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text output\n((?:.*?))^```\n)?", re.M | re.S)


class Example(NamedTuple):
    language: str
    code: str
    shown: str | None  # the block marked `text output` that follows it


def examples(page):
    return [Example(*match.groups()) for match in _BLOCK.finditer(page.read_text(encoding="utf-8"))]


def run(example, namespace):
    """What the example prints. Of shell commands, only betahat's own are run."""
    if example.language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(example.code, "<docs>", "exec"), namespace)
        return printed.getvalue()
    commands = re.findall(r"^\s*(?:\.venv/bin/)?(betahat .*)", example.code.replace("\\\n", " "), re.M)
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return "".join(
        subprocess.check_output(command, shell=True, encoding="utf-8", env=os.environ | {"PATH": path})
        for command in commands
    )
