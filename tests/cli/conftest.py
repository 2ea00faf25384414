import json
import shlex
from typing import NamedTuple

import pytest

from betahat.cli import execute
from examples import panel


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def betahat(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds d.csv and m.bh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BETAHAT_DEBUG", "1")
    panel().to_csv("d.csv", index=False)
    (tmp_path / "m.bh").write_text("data: d.csv\nmodel A: y ~ x + g\nmodel B: y ~ x + [e ~ z1 + z2]\nH0: x = 1\n")
    return lambda line: Done(execute(shlex.split(line)), *capsys.readouterr())
