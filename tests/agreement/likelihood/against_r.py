"""Compares random likelihood models with R: estimates, standard errors and the log-likelihood.

PYTHONPATH=tests python tests/agreement/likelihood/against_r.py [FAMILY ...] [--count 210]

It needs R with sandwich, fixest, survival, MASS, ordinal, nnet, maxLik and jsonlite.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import betahat as bh
from agreement.likelihood.cases import FAMILIES, SUM, make_case
from agreement.rscript import ask_r
from likelihoods import LEFT, RIGHT, TOBIT

_ESTIMATES, _ERRORS, _LOGLIK = 1e-4, 1e-4, 1e-7  # in standard errors; relative; relative


def for_r(case):
    """R takes a restriction by substituting it, which leaves out the coefficient of a."""
    first, offsets = ["x", "a"], ["o"] * case.offset
    if case.is_restricted:
        first, offsets = (["x"], []) if case.method == "mlogit" else (["I(x - a)"], [*offsets, f"{SUM} * a"])
    return {
        "method": "tobit" if case.method == TOBIT else case.method,
        "terms": [*first, *case.terms],
        "offset": " + ".join(["0 * x", *offsets]),
        "effects": case.effects,
        "vcov": case.vcov,
        "limits": [LEFT, RIGHT],
    }


def verdict(case, answer):
    if "error" in answer:
        return f"R FAILS: {answer['error']}"
    try:
        fit = case.fit()
    except bh.Error as error:
        return f"DIFFERS: refused: {error.message}"
    table = fit.tidy()
    table = table[~table.index.isin(["a", "1[a]", "2[a]"])] if case.is_restricted else table
    agrees = {"estimates": np.allclose((table.estimate - answer["params"]) / table.std_error, 0, atol=_ESTIMATES)}
    if "loglik" in answer:
        agrees["loglik"] = np.isclose(fit.loglik, answer["loglik"], rtol=_LOGLIK)
    # How a covariance is repaired depends on the basis.
    if "errors" in answer and not any("repaired" in note for note in fit.notes):
        agrees["errors"] = np.allclose(table.std_error, np.array(answer["errors"], float), rtol=_ERRORS, atol=0)
    if differing := [name for name, same in agrees.items() if not same]:
        return f"DIFFERS: {', '.join(differing)}"
    return f"the same {', '.join(agrees)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--count", type=int, default=210, help="for each family")
    arguments, verdicts = parser.parse_args(), Counter()
    cases = [(seed, make_case(family, seed)) for family in arguments.families for seed in range(arguments.count)]
    tables = {number: case.sample() for number, (_, case) in enumerate(cases, 1)}
    answers = ask_r(Path(__file__).with_suffix(".R"), [for_r(case) for _, case in cases], tables)
    for (seed, case), answer in zip(cases, answers, strict=True):
        verdicts[case.method, found := verdict(case, answer)] += 1
        if not found.startswith("the same"):
            print(f"{found}\n    seed {seed}, {case}")
    for (method, found), count in sorted(verdicts.items()):
        print(f"{count:5}  {method:17} {found}")
    return any(not found.startswith("the same") for _, found in verdicts)


if __name__ == "__main__":
    raise SystemExit(main())
