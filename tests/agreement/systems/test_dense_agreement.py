"""Systems against their stacked form. BETAHAT_CASES sets how many seeds are run."""

import math
import os

import numpy as np
import pytest

from agreement import naive
from agreement.gaps import assert_close
from agreement.systems.cases import make_case
from stacked import stacked


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "40"))))
def test_a_random_system_agrees(seed):
    case = make_case(seed)
    print(case[1:])
    (columns, absorbed, divisor), method, vcov = case.partialled(), case.options["method"], case.options["vcov"]
    right = stacked(
        [columns[y] for y in case.equations],
        [columns[terms] for terms in case.regressors.values()],
        case.instruments and columns[case.instruments],
        joint=method not in ("ols", "2sls"),
        steps=40 if "iterate" in method else 1,
        restriction=(case.row[None], np.ones(1)) if case.restriction else None,
        divisor=divisor,
    )
    expected, table = right.classical, case.used
    if vcov != "classical":
        df = len(table) - absorbed - math.ceil((len(case.names) - bool(case.restriction)) / len(case.equations))
        expected = right.influence @ naive.kernel(table, vcov) @ right.influence.T * naive.correction(table, case, df)
    fit = case.fit()
    assert fit.nobs == len(table)
    assert_close(fit, case.names, right.params, expected)
