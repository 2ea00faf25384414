"""betahat against the naive implementation. BETAHAT_CASES sets how many seeds are run."""

import os

import numpy as np
import pytest

import betahat as bh
from agreement import naive
from agreement.cases import make_case


def answerable(seed):
    """The first case of this seed's own series that the textbook formulas can answer."""
    for attempt in range(100):
        case = make_case([seed, attempt])
        try:
            return case, naive.solve(case)
        except naive.Undefined:
            continue
    raise AssertionError("No case could be answered.")


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "60"))))
def test_a_random_model_agrees(seed):
    case, expected = answerable(seed)
    print(case.formula, case.options)
    fit = bh.fit(case.formula, case.messy, **case.options)
    names, errors = ["x", "d"][: len(expected.params)], np.sqrt(np.abs(np.diag(expected.vcov)))

    assert (fit.nobs, fit.df_resid) == (expected.nobs, expected.df_resid)
    np.testing.assert_allclose(fit.params[names] / errors, expected.params / errors, rtol=1e-7, atol=1e-6)
    np.testing.assert_allclose(fit.residuals, expected.residuals, rtol=0, atol=1e-6 * expected.residuals.std())
    # How a covariance is repaired depends on the basis, so it has no single textbook value.
    if not any("repaired" in note for note in fit.notes):
        scale = np.outer(errors, errors)
        np.testing.assert_allclose(fit.vcov.loc[names, names] / scale, expected.vcov / scale, atol=1e-6)
        t = expected.params / errors
        wald = t @ np.linalg.solve(expected.vcov / scale, t)
        if case.options["vcov"] != "CR2(firm)":  # whose joint test is rescaled
            assert fit.test([f"{name} = 0" for name in names]).chi2 == pytest.approx(wald, rel=1e-5)
