"""Compares random-effects and between fits with R's plm, and the tests for unit effects. Needs R.

PYTHONPATH=tests python -m agreement.static_panels.against_r [--count 200] [--seed 0]
"""

from functools import partial

from agreement.gaps import compare, relative
from agreement.static_panels.cases import make_case

TOLERANCE = 1e-7


def question(case):
    exogenous = " + ".join([*case.terms, *["factor(year)"] * case.has_periods])
    formula = f"y ~ {exogenous} + p | {exogenous} + z + z2" if case.is_iv else f"y ~ {exogenous}"
    model = {"re": "random", "between": "between"}[case.options["method"]]
    names = ["(Intercept)", *case.names[1:]]
    return {"formula": formula, "model": model, "names": names, "is_iv": case.is_iv}, case.table.dropna()


def gaps(case, answer):
    fit = case.fit()
    yield "estimates", relative(fit.params[case.names], answer["params"])
    yield "classical errors", relative(fit.std_errors[case.names], answer["errors"])
    if "components" in answer:
        yield "variance components", relative(fit.variance_components, answer["components"])
        yield "clustered errors", relative(fit.with_vcov("cluster(firm)").std_errors[case.names], answer["clustered"])
    for key, statistic in answer.get("tests", {}).items():
        yield key, relative(fit.diagnose()[key].statistic, statistic)


if __name__ == "__main__":
    plain = partial(make_case, weights=[None], covariances=["classical"], restricted=0)
    compare(__file__, __doc__, plain, question, gaps, TOLERANCE)
