"""Compares random VARs with vars, VECMs with urca, covariances with sandwich, and restricted fits with systemfit.

PYTHONPATH=tests python -m agreement.var.against_r [--count 400] [--seed 0]
"""

import argparse
from pathlib import Path

from agreement.figures import gaps, report
from agreement.rscript import ask_r
from agreement.var.cases import HAC_LAGS, STEPS, figures, make_case

TOLERANCE = 1e-6


def is_in_r(case):
    """urca needs a constant and a lagged difference. Neither it nor systemfit takes weights."""
    if case.rank is not None:
        return case.order > 1 and case.terms != "0" and not case.is_weighted and not len(case.r)
    return not (case.is_weighted and len(case.r))


def question(number, case):
    shared = {name: getattr(case, name) for name in ("series", "exogenous", "order", "rank", "vcov", "is_weighted")}
    return {"table": number, "steps": STEPS, "hac": HAC_LAGS, "R": case.R.tolist(), "r": case.r.tolist(), **shared}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    drawn = (make_case([options.seed, j], plain_share=0.55, gaps=False) for j in range(2 * options.count))
    cases = list(filter(is_in_r, drawn))[: options.count]
    questions = [question(*own) for own in enumerate(cases)]
    answers = ask_r(Path(__file__).with_suffix(".R"), questions, {j: case.table for j, case in enumerate(cases)})
    found = [gaps(figures(case, case.fit()), answer) for case, answer in zip(cases, answers, strict=True)]
    return report(cases, found, TOLERANCE)


if __name__ == "__main__":
    raise SystemExit(main())
