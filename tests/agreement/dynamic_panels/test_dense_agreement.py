"""Dynamic panels against GMM with dense matrices for each unit. BETAHAT_CASES sets how many seeds are run."""

import os

import numpy as np
import pytest

from agreement import naive
from agreement.dynamic_panels.cases import make_case
from agreement.gaps import assert_close
from dynamic_panels import textbook


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "25"))))
def test_a_random_dynamic_panel_agrees(seed):
    case = make_case(seed)
    print(case[1:])
    fit, k = case.fit(), len(case.names)
    right = textbook(case.table, **case.settings, shape=case.shape, restriction=case.restriction)
    assert fit.plan.instrument_count == right.count
    if case.vcov:
        clusters = case.table.groupby("id").g.first()
        sums = right.influence[-k:] @ naive.dummies(clusters)
        count = np.count_nonzero(sums.any(axis=0))
        free = len(fit.params) - bool(case.restriction)
        vcov = sums @ sums.T * count / (count - 1) * (right.rows - 1) / (right.rows - free)
        assert_close(fit, case.names, right.params[-k:], vcov)
        return
    assert_close(fit, case.names, right.params[-k:], right.vcov[-k:, -k:])
    tests = {"overidentification": right.J, "ar1": right.ar[0], "ar2": right.ar[1], "level_moments": right.levels}
    tests = {key: value for key, value in tests.items() if value is not None}
    assert {key: fit.diagnose()[key].statistic for key in tests} == pytest.approx(tests)
