import os
from pathlib import Path

import pytest

from betahat.errors import DataError
from betahat.files.output import write_whole


def test_writes_with_ordinary_permissions_and_keeps_those_of_an_old_file(save, tmp_path):
    ordinary, new = save("a"), tmp_path / "out.txt"
    write_whole(new, b"first", [ordinary, tmp_path / "absent"])
    assert (new.read_bytes(), new.stat().st_mode) == (b"first", ordinary.stat().st_mode)
    new.chmod(0o600)
    mode = new.stat().st_mode
    write_whole(new, b"second")
    assert (new.read_bytes(), new.stat().st_mode) == (b"second", mode)


def test_never_over_an_input(save, tmp_path):
    data = save("y\n1\n")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for name, source in [(data.name, data), ("soft", data), ("hard", data), ("new.csv", tmp_path)]:
        with pytest.raises(DataError, match="would change the input"):
            write_whole(tmp_path / name, b"", [source])
    assert data.read_text() == "y\n1\n"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    old = save("old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(DataError, match="No space left"):
        write_whole(old, b"new")
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


@pytest.mark.parametrize("name", ["absent/out.txt", "."])
def test_places_that_cannot_be_written(tmp_path, name):
    with pytest.raises(DataError, match="Cannot write"):
        write_whole(tmp_path / name, b"")


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_an_open_stream_is_added_to_even_when_it_leads_to_a_file(tmp_path):
    (log := tmp_path / "log").write_bytes(b"earlier ")
    with log.open("ab") as stream:
        write_whole(f"/dev/fd/{stream.fileno()}", b"later")
    assert log.read_bytes() == b"earlier later"
