"""Compares random event studies with fixest's sunab: every estimate and standard error, and att's. Needs R.

A few differ, since sunab can lose a cell that has one row, depending on the order of the rows.

PYTHONPATH=tests python -m agreement.events.against_r [--count 300] [--seed 0]
"""

import argparse
import re
from pathlib import Path

import numpy as np

from agreement.events.cases import make_case
from agreement.rscript import ask_r

COVARIANCES = {"classical": "iid", "HC1": "hetero", "cluster(firm)": "~firm", "cluster(group)": "~group"}
TOLERANCE = 1e-6  # of a standard error. fixest absorbs by iterating


def question(number, case):
    effects = " + ".join(case.effects).replace(":", "^")
    return {
        "table": str(number),
        "formula": f"{'I(y - o)' if case.has_offset else 'y'} ~ x + sunab(start, year) | {effects}",
        "weighted": bool(case.options["weights"]),
        "vcov": COVARIANCES[case.options["vcov"]],
    }


def distance(fit, answer):
    """The largest, in standard errors."""
    names = [re.sub(r"year::(.*)", r"event[\1]", name).lower() for name in answer["names"]]
    if fit.nobs != answer["nobs"] or set(names) != {*fit.params.index, "att"}:
        return np.inf
    ours = np.array([(own.estimate, own.std_error) for own in map(fit.estimate, names)]).T
    return float(np.abs((ours - [answer["params"], answer["errors"]]) / answer["errors"]).max())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = [
        make_case([options.seed, j], (None, "w", "sampling(w)"), list(COVARIANCES), 0) for j in range(options.count)
    ]
    questions = [question(*own) for own in enumerate(cases)]
    answers = ask_r(Path(__file__).with_suffix(".R"), questions, {j: case.used for j, case in enumerate(cases)})
    answered = [j for j, answer in enumerate(answers) if "error" not in answer]
    print(f"R has no answer for {len(cases) - len(answered)}.")
    distances = np.array([distance(cases[j].fit(), answers[j]) for j in answered])
    for j in (differing := np.flatnonzero(~(distances <= TOLERANCE))):
        print(f"{distances[j]:.1e}  {questions[answered[j]]}")
    print(f"{len(differing)} of {len(answered)} differ. The farthest is {distances.max():.1e} standard errors away.")
    return len(differing) > 0


if __name__ == "__main__":
    raise SystemExit(main())
