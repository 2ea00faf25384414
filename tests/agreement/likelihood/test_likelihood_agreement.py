"""betahat against the naive implementation. BETAHAT_CASES sets how many seeds are run for each family."""

import os

import numpy as np
import pytest

from agreement.likelihood import naive
from agreement.likelihood.cases import FAMILIES, SUM, make_case
from examples import close


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "12"))))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_random_model_agrees(family, seed):
    print(case := make_case(family, seed))
    fit = case.fit()
    expected = naive.check(case, fit)
    errors = np.sqrt(np.abs(expected.vcov.diagonal())) + 1e-9  # a restriction may leave none

    assert fit.nobs == expected.nobs
    close(expected.step / errors, 0, atol=1e-5)
    if expected.loglik is not None:
        close(fit.loglik, expected.loglik)
    if case.is_restricted:
        imposed = fit.params[["1[a]", "2[a]"]] if case.method == "mlogit" else fit.params.x + fit.params.a - SUM
        close(imposed, 0, atol=1e-12)
    # How a covariance is repaired depends on the basis, so it has no single textbook value.
    if not any("repaired" in note for note in fit.notes):
        close(fit.vcov / np.outer(errors, errors), expected.vcov / np.outer(errors, errors), 0, 1e-3)
