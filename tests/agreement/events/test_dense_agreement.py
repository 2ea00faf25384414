"""Event studies against the regression on all their cells. BETAHAT_CASES sets how many seeds are run."""

import os
from contextlib import suppress

import numpy as np
import pytest

from agreement import naive
from agreement.events.cases import make_case, solve


def answerable(seed):
    for attempt in range(20):
        with suppress(naive.Undefined):
            return (case := make_case([seed, attempt])), solve(case)
    raise AssertionError("the textbook has no answer to any of these cases")


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "40"))))
def test_a_random_event_study_agrees(seed):
    case, expected = answerable(seed)
    print(case[1:])
    fit, is_own = case.fit(), expected.params.index != "att"
    assert (fit.nobs, fit.df_resid) == (expected.nobs, expected.df_resid)
    assert list(fit.params.index) == list(expected.params.index[is_own])
    np.testing.assert_allclose(fit.params, expected.params[is_own], atol=1e-8)
    np.testing.assert_allclose(fit.vcov, expected.vcov[is_own][:, is_own], rtol=1e-7, atol=1e-8)
    att = fit.estimate("att")
    assert att.estimate == pytest.approx(expected.params["att"], abs=1e-8)
    assert att.std_error**2 == pytest.approx(expected.vcov[~is_own, ~is_own].item(), rel=1e-7, abs=1e-8)
