import math

import numpy as np
import pytest

import betahat as bh
from betahat.models.timeseries.cointegration.johansen import limiting
from betahat.models.timeseries.unit_roots import mackinnon
from betahat.models.timeseries.unit_roots.tables import LEVELS, tabulated

TRENDS = ["none", "constant", "trend", "quadratic"]


@pytest.mark.parametrize(
    ("tau", "trend", "nobs", "variables", "expected"),
    [  # MacKinnon's (1996) program, in R's urca
        (-2.5, "constant", 50, 1, 0.1215),
        (-1, "none", 25, 1, 0.2760),
        (-3.6, "trend", 100, 1, 0.0348),
        (0.5, "constant", 200, 1, 0.9864),
        (-4, "quadratic", 80, 1, 0.0401),
        (-3, "constant", 60, 2, 0.1255),
        (-4.5, "trend", 150, 4, 0.0534),
        (-2, "none", 100, 3, 0.5029),
    ],
)
def test_p_values_are_mackinnons(tau, trend, nobs, variables, expected):
    assert mackinnon.pvalue(tau, trend, nobs, variables) == pytest.approx(expected, abs=0.003)


def test_critical_values_are_the_published_ones():
    assert mackinnon.critical_values("constant", math.inf) == {"1%": -3.43035, "5%": -2.86154, "10%": -2.56677}
    assert mackinnon.critical_values("trend", 100, 2)["5%"] == pytest.approx(-3.78057 - 0.095106 - 0.0012074)
    assert tabulated("kpss", "constant").critical_values == {"1%": 0.739, "5%": 0.463, "10%": 0.347}
    # Elliott, Rothenberg and Stock (1996), table 1, as in urca
    assert [tabulated("dfgls", "trend", n - 1).critical_values["5%"] for n in (50, 100, 200)] == pytest.approx(
        [-3.19, -3.03, -2.93], abs=0.02
    )


def distributions():
    for trend in TRENDS:
        for variables in range(1, 13):
            yield from (mackinnon.distribution(trend, nobs, variables) for nobs in (1, 12, 20, 100, math.inf))
    yield from (tabulated("kpss", trend) for trend in TRENDS[:3])
    yield from (tabulated(name, trend, n) for name in ("dfgls", "shift") for trend in TRENDS[1:3] for n in (9, 50, 1e6))
    for case in ("none", "restricted constant", "constant", "drift", "restricted trend", "trend"):
        yield from (limiting(name, case, trends) for name in ("trace", "max_eigen") for trends in range(1, 13))


def test_every_table_is_monotone_and_agrees_with_its_critical_values():
    for null in distributions():
        assert len(set(np.sign(np.diff(null.quantiles)))) == 1
        assert [null.pvalue(value) for value in null.critical_values.values()] == pytest.approx([*LEVELS.values()])
        assert sorted(null.pvalue(far) for far in (-1e9, 1e9)) == pytest.approx([0, 1], abs=2e-4)


def test_too_many_variables_are_refused():
    with pytest.raises(bh.Error, match="up to 12"):
        mackinnon.pvalue(-3, "constant", 100, 13)
