import numpy as np
import pytest

import betahat as bh
from betahat.inference.bending import bent


def test_a_straight_function_needs_no_allowance():
    assert bent(np.array([-1.0, 1.0]), 1.0) == (0, 0)


def test_the_allowance_reaches_both_ends_of_a_bent_one():
    shift, error = bent(np.array([-0.5, 2.0]), 1.0)
    assert [shift - 1.959964 * error, shift + 1.959964 * error] == pytest.approx([-0.5, 2.0])


@pytest.mark.parametrize(("rows", "is_bent"), [(150, True), (50_000, False)])
def test_a_slope_among_rare_events_has_a_wider_interval(rows, is_bent):
    rng = np.random.default_rng(1)
    x = rng.normal(size=rows)
    fit = bh.fit("y ~ x", {"x": x, "y": 1.0 * (x - 3 + rng.logistic(size=rows) > 0)}, method="logit")
    slope = fit.slope("x", {"x": -2})
    lower, upper = slope.conf_int()
    assert (upper - lower > 2 * 1.96 * slope.std_error) == is_bent
