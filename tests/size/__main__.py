"""Simulate every test, verdict and interval under a true null: python tests/size --help"""

import sys
from pathlib import Path

# Python put this folder on the path, but the modules import each other as a package.
sys.path[0] = str(Path(__file__).resolve().parents[1])

from size.cli import main  # noqa: E402

if __name__ == "__main__":
    main()
