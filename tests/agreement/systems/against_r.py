"""Compares random systems with R's systemfit: the estimates, their classical errors and Σ. Needs R.

systemfit has no weights or absorbed effects, so it is given the weighted columns, net of the effects' dummies.

PYTHONPATH=tests python -m agreement.systems.against_r [--count 200] [--seed 0]
"""

from functools import partial

import numpy as np

from agreement.gaps import compare, relative
from agreement.systems.cases import make_case

TOLERANCE = 1e-6  # both stop iterating somewhere


def question(case):
    method = case.options["method"]
    return {
        "equations": [f"{y} ~ 0 + {' + '.join(terms)}" for y, terms in case.regressors.items()],
        "instruments": case.instruments and f"~ 0 + {' + '.join(case.instruments)}",
        "method": method.removesuffix("(iterate)").upper(),
        "steps": 1000 if "iterate" in method else 1,
        "row": case.row.tolist() if case.restriction else None,
    }, case.partialled()[0]


def gaps(case, answer):
    """Under restrictions, systemfit's errors for OLS and 2SLS assume one variance for all, and no correlation."""
    fit, (columns, _, divisor) = case.fit(), case.partialled()
    yield "estimates", relative(fit.params[case.names], answer["params"])
    if case.options["method"] not in ("ols", "2sls") or not case.restriction:
        variances = np.abs(answer["variances"]) * len(columns) / divisor
        yield "variances", relative(fit.std_errors[case.names] ** 2, variances)
        yield "sigma", relative(fit.residual_covariance * divisor / len(columns), answer["sigma"])


if __name__ == "__main__":
    compare(__file__, __doc__, partial(make_case, covariances=["classical"]), question, gaps, TOLERANCE)
