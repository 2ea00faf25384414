"""The benchmark runs, and judges what it is given. The peer is made up, so none need be installed."""

import json
import subprocess
import sys
from pathlib import Path


def test_benchmark_reports_a_ratio_and_a_disagreement(tmp_path):
    peer = {"seconds": 0, "answer": {"params": [0] * 11, "std_errors": [0] * 3}}
    partial = {"seconds": 1, "answer": {"params": [0] * 11}}
    earlier, output = tmp_path / "earlier.json", tmp_path / "output.json"
    results = [{"name": "ols", "peers": {"rival": peer, "other": partial}}]
    earlier.write_text(json.dumps({"scale": 0.002, "versions": {}, "results": results}))
    options = ["ols", "memory-ols", "--scale", "0.002", "--budget", "0", "--against", earlier, "--json", output]

    done = subprocess.run([sys.executable, Path(__file__).parent, *options], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "| rival 0 ms | 0.0 |" in done.stdout
    assert "rival **disagrees**: params by 1.0e+00, std_errors has 3 values, not 11" in done.stdout
    assert "other defines std_errors differently, so they are not compared" in done.stdout
    assert [result["name"] for result in json.loads(output.read_text())["results"]] == ["ols", "memory-ols"]
