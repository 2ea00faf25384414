import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.correlogram import autocorrelations, ljung_box, partial_autocorrelations

GROWTH = np.diff(np.log(bh.datasets.load("airline").passengers.to_numpy()))


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_agrees_with_r(unit):
    """acf, pacf and Box.test."""
    found = autocorrelations(unit * GROWTH, 3)
    np.testing.assert_allclose(found, [1, 0.1997513367, -0.1201043329, -0.1507720375], rtol=1e-8)
    np.testing.assert_allclose(partial_autocorrelations(found), [0.19975133672, -0.16665454515, -0.09587541577])
    test = ljung_box(unit * GROWTH, fitted=2, season=12)
    assert (test.statistic, test.df, test.rejects) == (pytest.approx(321.5281796), 22, True)


def test_gaps_are_as_in_r():
    holed = GROWTH.copy()
    holed[[4, 49, 50]] = np.nan
    np.testing.assert_allclose(autocorrelations(holed, 3)[1:], [0.2093260960, -0.1193199509, -0.1770577770], rtol=1e-8)


@pytest.mark.parametrize("kind", ["normal", "gaps", "spells"])
def test_the_verdict_holds_its_level(kind):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(600, 120))
    if kind == "gaps":
        noise[rng.random(noise.shape) < 0.3] = np.nan
    if kind == "spells":
        noise[:, 50:70] *= 5
    assert 0.015 < np.mean([ljung_box(own).rejects for own in noise]) < 0.09


def test_a_constant_has_no_correlogram():
    with pytest.raises(bh.Error, match="constant"):
        autocorrelations(np.full(20, 0.1), 3)
