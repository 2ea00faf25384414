import pytest

import betahat as bh
from examples import panel


@pytest.fixture
def run(tmp_path):
    """Runs a text as a .bh file, in a folder that holds d.csv."""
    panel().to_csv(tmp_path / "d.csv", index=False)

    def run(text, **options):
        (tmp_path / "m.bh").write_text(text, encoding="utf-8")
        return bh.run(tmp_path / "m.bh", **options)

    return run
