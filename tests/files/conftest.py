import pandas as pd
import pytest

from betahat.files import ReadOptions, open_file


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    def read(path, wanted=(), **options):
        file = open_file(path, ReadOptions(**options), wanted)
        return file.read(file.names)

    return read


@pytest.fixture
def values():
    """A column or a table as plain Python, with None for what is missing."""

    def values(data):
        if isinstance(data, pd.DataFrame):
            return {name: values(data[name]) for name in data}
        return [None if pd.isna(value) else value for value in data]

    return values
