"""VARs and VECMs against the textbook's matrices. BETAHAT_CASES sets how many seeds are run."""

import os

import pytest

from agreement.figures import gaps
from agreement.var.cases import figures, make_case
from agreement.var.dense import solve

TWO_TOPS = 142  # its restricted likelihood has two, and the climb to the lower one is slow


@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("BETAHAT_CASES", "40"))), TWO_TOPS}))
def test_a_random_model_agrees(seed):
    case = make_case(seed)
    found = gaps(figures(case, case.fit()), solve(case))
    assert found == pytest.approx(dict.fromkeys(found, 0), abs=1e-7), str(case)
