import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import betahat as bh


@pytest.fixture
def data(draw):
    y = draw.series(80, 0.3)
    y[41] += 12
    return draw.table(y=y, x=draw.series(80, 0)).drop([5, 6])


def test_the_summary_has_the_dates_and_the_serial_test(data):
    fit = bh.fit("y ~ x", data, time="t")
    assert "1960Q1 to 1979Q4, less 2 periods" in str(fit) and "Breusch-Godfrey  chi2(4)" in str(fit)
    found = json.loads(json.dumps(fit.to_dict(), allow_nan=False))["time_series"]
    assert (found["first"], found["last"], found["gaps"]) == ("1960Q1", "1979Q4", 2)
    assert found["breusch_godfrey"]["pvalue"] == fit.diagnose()["breusch_godfrey"].pvalue


@pytest.mark.parametrize("kind", ["leverage", "qq", "residuals_time"])
@pytest.mark.parametrize("as_dates", [False, True])
def test_plots_name_rows_by_date(data, kind, as_dates):
    data = data.assign(t=data.t.dt.to_timestamp()) if as_dates else data
    ax = bh.fit("y ~ x", data.iloc[::-1], time="t").plot(kind, ax=Figure().subplots())
    assert "1970Q2" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(("kind", "line"), [("cusum", "cusum"), ("break", "statistics")])
def test_the_plots_of_stability_draw_the_tests(data, kind, line):
    fit = bh.fit("y ~ x", data, time="t")
    lines = {own.get_gid(): np.abs(own.get_ydata()) for own in fit.plot(kind, ax=Figure().subplots()).lines}
    drawn = lines[line] / lines["band"] * 0.948 if kind == "cusum" else lines[line]
    assert drawn.max() == pytest.approx(fit.diagnose()[kind].statistic)


def test_the_report_shows_the_series_and_dates_its_outliers(data, tmp_path):
    bh.fit("y ~ x", data, time="t").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for part in ("the series and its fit", "autocorrelations", "Outliers: 1970Q2", "the CUSUM", "1960Q1 to 1979Q4"):
        assert part in page


def test_what_is_not_one_series_has_none_of_it(draw, tmp_path):
    data = pd.DataFrame({"y": draw.series(90), "x": draw.series(90), "t": np.arange(90)})
    data.to_parquet(tmp_path / "rows.parquet")
    for fit in (
        bh.fit("y ~ x", data.assign(t=data.t // 3), time="t", vcov="DK"),
        bh.fit("y ~ x", data.assign(t=np.sort(draw.rng.uniform(size=90))), time="t"),
        bh.fit("y ~ x", tmp_path / "rows.parquet", time="t", stream=True),
    ):
        assert "Over time" not in str(fit) and "time_series" not in fit.to_dict() and "cusum" not in fit.diagnose()


@pytest.mark.parametrize("formula", ["y ~ x", "diff(y) ~ lag(y) + x"])
def test_a_fit_still_prints_once_its_rows_are_overwritten(draw, formula):
    columns = {name: draw.rng.normal(size=100_000) for name in ("y", "x")}
    fit = draw.fit(formula, **columns)
    columns["x"][:] = 0
    assert "R-squared" in str(fit)


@pytest.mark.parametrize("formula", ["log(realcons) ~ log(m1)", "unemp ~ lag(unemp)"])
def test_a_fit_pickles_after_it_is_printed(macro, formula):
    fit = bh.fit(formula, macro, time="quarter")
    text = str(fit) + str(fit.diagnose())
    copy = pickle.loads(pickle.dumps(fit))
    assert str(copy) + str(copy.diagnose()) == text
