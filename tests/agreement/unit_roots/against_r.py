"""Compares the tests of random series with those of R's urca and tseries.

Their Phillips-Perron statistics use other finite-sample moments than Hamilton's, so that test is left to dense.py.

PYTHONPATH=tests python -m agreement.unit_roots.against_r [--count 400] [--seed 0]
"""

import argparse
from pathlib import Path

from agreement.figures import gaps, report
from agreement.rscript import ask_r
from agreement.unit_roots.cases import CORRELATIONS, figures, make_case

TOLERANCE = 1e-6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = [make_case([options.seed, j], gaps=False) for j in range(options.count)]
    questions = [
        {"table": j, "trend": own.trend, "lags": own.lags, "most": CORRELATIONS} for j, own in enumerate(cases)
    ]
    answers = ask_r(Path(__file__).with_suffix(".R"), questions, {j: case.table for j, case in enumerate(cases)})
    return report(cases, [gaps(figures(case), answer) for case, answer in zip(cases, answers, strict=True)], TOLERANCE)


if __name__ == "__main__":
    raise SystemExit(main())
