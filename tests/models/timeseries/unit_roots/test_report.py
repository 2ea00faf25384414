import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import betahat as bh
from wandering import walk, with_gaps

T = np.arange(100.0)
Y = walk(np.random.default_rng(0), 100)


@pytest.fixture(scope="module")
def gdp():
    return bh.series("log(realgdp)", "usmacro", "trend", time="quarter")


def test_it_prints_the_sample_the_lags_the_tables_and_one_verdict(gdp):
    text = " ".join(str(gdp).split())
    for part in ("1959Q1 to 2009Q3", "corrected AIC among up to 14", "MacKinnon (2010)", "I(1)", "diff(log(realgdp))"):
        assert part in text
    assert list(gdp) == ["adf", "dfgls", "phillips_perron", "kpss", "ljung_box"]
    assert max(map(len, str(gdp).splitlines())) <= 80
    with pytest.raises(KeyError, match="phillips_perron"):
        gdp["pp"]


def test_the_correlogram_is_that_of_r(gdp):
    assert gdp.acf.loc[0:2].tolist() == pytest.approx([1, 0.985468374266, 0.971163489928])
    assert gdp.pacf.loc[1:2].tolist() == pytest.approx([0.985468374266, 0.000539761702749])
    assert bh.series("diff(log(realgdp))", "usmacro", lags=3)["ljung_box"].statistic == pytest.approx(32.1731601297)


def test_it_is_valid_json(gdp):
    data = json.loads(json.dumps(gdp.to_dict(), allow_nan=False))
    assert (data["order"], data["first"], data["adf"]["lags"], data["adf"]["rejects"]) == (1, "1959Q1", 2, False)
    assert data["acf"]["1"] == gdp.acf[1]


def test_the_plot_has_the_series_and_both_correlograms(gdp):
    top, *correlograms = gdp.plot(figure=Figure()).axes
    assert len(top.lines[0].get_ydata()) == 203
    assert [ax.get_title("left") for ax in correlograms] == ["Autocorrelations", "Partial autocorrelations"]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (0 * T + 0.1, {}, "y is constant"),
        (0.1 * T + 1e9, {}, "straight line"),
        (with_gaps(0.1 * T, [4, 50]), {"trend": "none"}, "straight line"),
        (Y[:9], {}, "at least 10"),
        (with_gaps(Y, T[1::2]), {}, "consecutive"),
        (Y, {"lags": 60}, "at most 47"),
        (Y, {"lags": -1}, "whole number"),
        (Y, {"lags": 1.5}, "whole number"),
        (Y, {"lags": 10**9}, "whole number"),
        (Y, {"trend": "ct"}, "Did you mean trend"),
        (Y, {"trend": None}, '"constant", "trend" or "none"'),
    ],
)
def test_what_no_test_could_take_is_refused(y, options, message):
    with pytest.raises(bh.Error, match=message):
        bh.series("y", {"y": y}, **options)


def test_a_refusal_names_the_rows_that_were_dropped():
    with pytest.raises(bh.Error, match=r"Gaps leave.*Dropped 50 rows because log\(y\)"):
        bh.series("log(y)", {"y": (-1) ** T * (1 + Y**2)})


def test_the_most_lags_that_are_offered_work():
    assert np.isfinite([own.statistic for own in bh.series("y", {"y": Y}, lags=47).values()]).all()


@pytest.mark.parametrize("y", [np.sin(T), (-1) ** T, 1.03**T, T**2, 1.0 * (T == 99)])
def test_an_exact_rule_gets_no_statistic_and_no_order(y):
    report = bh.series("y", {"y": y})
    assert np.isnan(report["adf"].statistic)
    assert report.order is None
    assert "exact rule" in " ".join(str(report).split())
    assert json.dumps(report.to_dict(), allow_nan=False)
