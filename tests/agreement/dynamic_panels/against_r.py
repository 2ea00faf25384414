"""Compares random dynamic panels with plm's pgmm, wherever docs/panels.md says that the two are the same. Needs R.

PYTHONPATH=tests python -m agreement.dynamic_panels.against_r [--count 200] [--seed 0]
"""

from functools import partial

from agreement.dynamic_panels.cases import make_case
from agreement.gaps import compare, relative

TOLERANCE = 1e-6


def question(case):
    return {
        "formula": f"y ~ lag(y, 1:{case.shape.order}) + x | {case.instruments}",
        "effect": "twoways" if case.shape.has_periods else "individual",
        "model": "onestep" if case.settings["steps"] == 1 else "twosteps",
        "transformation": "ld" if case.settings["system"] else "d",
        "collapse": case.settings["collapse"],
    }, case.table


def gaps(case, answer):
    fit, k = case.fit("" if case.shape.has_periods else "0 + "), len(case.names)
    yield "estimates", relative(fit.params[case.names], answer["params"][:k])
    yield "robust errors", relative(fit.std_errors[case.names], answer["errors"][:k])
    if case.settings["steps"] == 2:
        yield "J", relative(fit.diagnose()["overidentification"].statistic, answer["J"])
    if not case.settings["system"]:
        yield "AR(2)", relative(fit.diagnose()["ar2"].statistic, answer["ar2"])


if __name__ == "__main__":
    compare(__file__, __doc__, partial(make_case, plain=True), question, gaps, TOLERANCE)
