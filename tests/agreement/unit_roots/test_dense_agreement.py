"""Tests of unit roots and cointegration against plain regressions. BETAHAT_CASES sets how many seeds are run."""

import os

import pytest

from agreement.figures import gaps
from agreement.unit_roots.cases import figures, make_case
from agreement.unit_roots.dense import solve


@pytest.mark.parametrize("seed", range(int(os.environ.get("BETAHAT_CASES", "40"))))
def test_a_random_set_of_series_agrees(seed):
    case = make_case(seed)
    found = gaps(figures(case), solve(case))
    assert found == pytest.approx(dict.fromkeys(found, 0), abs=1e-8), str(case)
