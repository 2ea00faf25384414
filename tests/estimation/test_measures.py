import math

import pytest

from betahat.estimation.measures import criterion


@pytest.mark.parametrize(
    ("name", "expected"),
    [("aic", 206), ("aicc", 206 + 2 * 3 * 4 / 46), ("bic", 211.736069016), ("hqic", 208.184327797)],
)
def test_each_criterion_is_the_textbook_one(name, expected):
    assert criterion(name, -100.0, 3, 50) == pytest.approx(expected, rel=1e-10)


def test_aicc_needs_rows_to_spare():
    assert math.isnan(criterion("aicc", -1.0, 3, 4))
