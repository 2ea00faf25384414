"""A fit from the distinct rows and their counts is the fit from all the rows."""

import numpy as np
import pytest

from betahat.models.likelihood import indexes, tallies
from examples import close
from likelihoods import LEFT, OUTCOME_OF, RIGHT, fit_of, outcomes

ALL = outcomes(n=6000)
COARSE = ALL.assign(x=ALL.x.round(), w=ALL.w.round(), t=ALL.t.round().clip(LEFT, RIGHT))


@pytest.mark.parametrize("method", OUTCOME_OF)
def test_repeated_rows_are_summed_once(method, monkeypatch):
    right = "x + d" if method == "mlogit" else "x + d + offset(w / 3)"
    fit = fit_of(method, right, COARSE, weights="wt")
    assert len(fit._fit.problem.distinct.y) < len(COARSE) / 4
    monkeypatch.setattr(indexes, "tallied", lambda *_: None)
    plain = fit_of(method, right, COARSE, weights="wt")
    close(fit.tidy().iloc[:, :2], plain.tidy().iloc[:, :2], 1e-8)
    close([fit.loglik, fit.pseudo_rsquared], [plain.loglik, plain.pseudo_rsquared], 1e-9)


def test_rows_that_differ_are_left_alone():
    assert fit_of("logit", "x + d", ALL)._fit.problem.distinct is None


def test_rows_that_only_share_their_key_are_not_merged():
    values = np.array([[1e30, 1e30], [1.0, 2.0]])
    assert tallies._Counted(values, np.ones(2), np.arange(2)).merged() is None
