"""Compares random regressions in time with R's lm, sandwich, lmtest and strucchange.

PYTHONPATH=tests python -m agreement.time_series_regression.against_r [--count 200] [--seed 0]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from agreement.rscript import ask_r
from agreement.time_series_regression.cases import STEPS, TESTED_LAGS, figures, gap, make_case

TOLERANCE = 1e-6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments, gaps = parser.parse_args(), defaultdict(list)
    cases = {str(number): make_case([arguments.seed, number]) for number in range(arguments.count)}
    questions = [case._asdict() | {"data": key, "steps": STEPS, "tested": TESTED_LAGS} for key, case in cases.items()]
    answers = ask_r(Path(__file__).with_suffix(".R"), questions, {key: case.data for key, case in cases.items()})
    for (number, case), answer in zip(cases.items(), answers, strict=True):
        for key, ours in figures(case).items():
            if key in answer:
                gaps[key].append(found := gap(ours, np.array(answer[key])))
                if not found < TOLERANCE:
                    print(f"{number}: {case.formula}, {case[5:]}: {key} differs by {found:.1e}")
    for key, found in gaps.items():
        print(f"{key:16} {len(found):5,} models, the largest relative gap {np.max(found):.1e}")
    return not all(np.max(found) < TOLERANCE for found in gaps.values())


if __name__ == "__main__":
    raise SystemExit(main())
