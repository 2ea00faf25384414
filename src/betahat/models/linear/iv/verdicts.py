"""With weak instruments a Wald test may reject most true nulls, so one that holds its level gives the verdict."""

import math
from dataclasses import dataclass, replace

from betahat.display import numbers
from betahat.errors import ChangedDataError, Error
from betahat.inference.compiler import Hypothesis
from betahat.inference.safeguard import Safeguard, deciding
from betahat.inference.tests import Test, guarded
from betahat.models.linear.iv.anderson_rubin import ar_test
from betahat.models.linear.iv.clr import clr_test
from betahat.models.linear.iv.strength import ReducedForm

_CAUSE = "the instruments are too weak for a Wald test"
_NO_TEST = (
    "A test that allows for weak instruments needs a linear hypothesis on the endogenous coefficients alone; "
    "under a robust covariance, on all of them."
)


@dataclass(frozen=True)
class _Robust(Safeguard):
    @property
    def text(self) -> str:
        return f"{self.method}: {numbers.p_equals(self.pvalue)}"


def with_robust_verdict(wald: Test, hypothesis: Hypothesis, form: ReducedForm, *, is_weak: bool) -> Test:
    """Where no such test fits the hypothesis, there is no verdict if the instruments are found to be weak."""
    base = _Robust("row", "", form.fit.nobs, cause=_CAUSE)
    if wald.safeguard and math.isnan(wald.safeguard.pvalue):
        return wald
    for name, test in (("conditional likelihood ratio", clr_test), ("Anderson-Rubin", ar_test)):
        try:
            found = test(form, hypothesis.as_equality())
        except ChangedDataError:
            raise
        except Error:  # it does not fit the hypothesis, or the first stage has no such covariance
            continue
        pvalue = deciding(found.pvalue, found.safeguard)
        # Even the estimate's sign may mislead, so a one-sided test cannot halve the p-value.
        if hypothesis.alternative != "!=" and (hypothesis.discrepancy[0] > 0) != (hypothesis.alternative == ">"):
            pvalue = 1.0
        return guarded(wald, replace(base, method=name, F=found.F, df=found.df, pvalue=pvalue))
    if not is_weak:
        return wald
    return replace(guarded(wald, base), notes=(*wald.notes, _NO_TEST))
