import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.volatility import is_unsteady, unsteady_pvalue


@pytest.mark.parametrize(("trend", "count"), [("none", 1), ("constant", 1), ("trend", 1), ("constant", 3)])
def test_with_steps_of_one_size_the_p_value_is_the_tables(trend, count):
    changes = np.tile([1.0, -1.0], (count, 200))
    tau = mackinnon.critical_values(trend, 200, count)["10%"]
    assert not is_unsteady(changes)
    assert unsteady_pvalue(tau, changes, trend) == pytest.approx(0.1, abs=0.04)


def test_a_walk_whose_steps_shrink_is_seldom_called_stationary():
    steps = np.random.default_rng(0).normal(size=(200, 150)) / np.repeat([1, 5], [40, 110])
    found = [bh.series("y", {"y": own.cumsum()}, lags=0)["adf"] for own in steps]
    assert np.mean([own.pvalue < 0.05 for own in found]) > 0.15
    assert np.mean([own.rejects for own in found]) < 0.1
