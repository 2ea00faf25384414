"""Time betahat beside its peers, and check that the answers agree: python tests/benchmarks --help"""

import sys
from pathlib import Path

# Python put this folder on the path, but the modules import each other as a package.
sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.cli import main  # noqa: E402

main()
