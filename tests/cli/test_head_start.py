import shlex
import threading
from pathlib import Path

import pytest

from betahat.cli import head_start
from betahat.files import ahead, delimited
from examples import panel


@pytest.fixture
def taken(betahat, monkeypatch):
    """Whether each block of big.csv was found split. The thread is left to reach the end."""
    table = panel(units=300).assign(note='a "quoted"\nline')
    table.to_csv("big.csv", index=False)
    table.to_csv("other.csv", index=False, sep=";", decimal=",")
    Path("big.bh").write_text("data: big.csv # wages\ny ~ x + g\n")
    found = []

    def watched(key, places):
        own = ahead.split_already(key, places)
        if threading.current_thread() is threading.main_thread():
            found.append(own is not None)
        return own

    monkeypatch.setattr(head_start, "_LEAST_BYTES", 0)
    monkeypatch.setattr(ahead._Splitter, "finish", threading.Thread.join)
    monkeypatch.setattr(delimited, "split_already", watched)
    return found


@pytest.mark.parametrize(
    "line", ['fit "y ~ x + g" big.csv --vcov "cluster(id)"', 'fit "y ~ x" other.csv --stream', "run big.bh"]
)
def test_what_was_split_early_is_used_and_changes_nothing(betahat, taken, monkeypatch, line):
    early = betahat(f"{line} --format json").json
    assert any(taken)
    monkeypatch.setattr(head_start, "_LEAST_BYTES", 10**9)
    assert betahat(f"{line} --format json").json == early


def test_columns_that_were_not_guessed_are_read_as_usual(betahat, taken):
    assert list(betahat('fit "y ~ z1..z3" big.csv --format json').json["params"]) == ["Intercept", "z1", "z2", "z3"]
    assert not any(taken)


@pytest.mark.parametrize("spec", ["y ~ x", "y ~ ~"])
def test_a_fault_is_reported_once_and_leaves_no_thread(betahat, taken, spec):
    Path("big.csv").write_text(Path("big.csv").read_text() + "1,2\n")
    before = threading.active_count()
    done = betahat(f"fit {shlex.quote(spec)} big.csv")
    assert done.status == 1 and "Traceback" not in done.err and ("has 2 fields" in done.err) == (spec == "y ~ x")
    assert threading.active_count() <= before
