"""Compares random posteriors' means, variances and marginal likelihoods with R's. Needs R with MCMCpack.

Independent priors go to MCMCregress, a quarter of them with two inequalities, and conjugate ones to their closed form.

PYTHONPATH=tests python -m agreement.bayes.against_r [--count 320] [--seed 0]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from agreement.bayes.cases import make_case
from agreement.rscript import ask_r

TOLERANCES = {
    "closed form, relative": 1e-8,
    "closed form, log marginal likelihood": 1e-8,
    "Gibbs, in simulation errors": 5,
    "Gibbs, log marginal likelihood": 0.05,  # Chib's estimate is simulated too
}


def prepared(number, case):
    """The fit, R's question, and R's table."""
    fit, (X, y, weights, means, sds), bounds = case.fit(), case.dense(), None
    if not case.is_conjugate and number % 4 == 0:
        bounds = [fit.params["x1"] - fit.std_errors["x1"] / 2, fit.params["x2"] + fit.std_errors["x2"] / 2]
        fit = fit.restrict(f"x1 > {bounds[0]}, x2 < {bounds[1]}")
    question = {"table": str(number), "count": len(case.names), "is_conjugate": case.is_conjugate, "bounds": bounds}
    question |= {"means": means.tolist(), "precisions": (sds**-2).tolist(), "s": case.sigma[0], "df": case.sigma[1]}
    question["is_proper"] = bool(case.sigma[1] and np.isfinite(sds).all())
    return fit, question, pd.DataFrame(np.column_stack([weights, y, X]))


def distances(case, fit, answer):
    sigma, theirs = fit.estimate("sigma"), np.array(answer["moments"])
    ours = np.array([*fit.params[case.names], sigma.mean, *fit.std_errors[case.names] ** 2, sigma.std_error**2])
    if case.is_conjugate:
        yield "closed form, relative", np.abs(ours / theirs - 1).max()
    else:
        yield "Gibbs, in simulation errors", np.abs((ours - theirs) / answer["errors"]).max()
    if answer["evidence"] is not None:
        kind = "closed form" if case.is_conjugate else "Gibbs"
        yield f"{kind}, log marginal likelihood", abs(fit.log_marginal_likelihood - answer["evidence"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=320)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = [make_case([options.seed, j]) for j in range(options.count)]
    fits, questions, tables = zip(*(prepared(*own) for own in enumerate(cases)), strict=True)
    answers = ask_r(Path(__file__).with_suffix(".R"), questions, dict(enumerate(tables)))
    found, differing = defaultdict(list), 0
    for case, fit, question, answer in zip(cases, fits, questions, answers, strict=True):
        for kind, distance in distances(case, fit, answer):
            found[kind].append(distance)
            if not distance <= TOLERANCES[kind]:
                differing += 1
                print(f"DIFFERS by {distance:.2g} ({kind}): {question}")
    for kind, own in found.items():
        print(f"{len(own):5,}  {kind}: at most {max(own):.2g}")
    return differing > 0


if __name__ == "__main__":
    raise SystemExit(main())
