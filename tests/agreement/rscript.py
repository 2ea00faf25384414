"""Puts many models to one R process."""

import json
import subprocess
import tempfile
from pathlib import Path


def ask_r(script, cases, tables):
    """Runs `script` on a folder that holds cases.json and each table as <key>.csv, and reads its answers.json."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for key, table in tables.items():
            table.to_csv(folder / f"{key}.csv", index=False)
        (folder / "cases.json").write_text(json.dumps(cases))
        subprocess.run(["Rscript", script, folder], check=True)
        return json.loads((folder / "answers.json").read_text())
