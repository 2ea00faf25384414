from pathlib import Path

import pandas as pd
import pytest

import betahat as bh

MODEL = '"unemp ~ lag(unemp, 1:2) + tbilrate" usmacro --time quarter'
FIT = bh.fit("unemp ~ lag(unemp, 1:2) + tbilrate", "usmacro", time="quarter")


def test_forecast_asks_for_a_regressor_and_reads_it(betahat):
    assert "values of tbilrate for 2009Q4 to 2010Q1" in betahat(f"forecast {MODEL} --steps 2").err
    Path("new.csv").write_text("quarter;tbilrate\n2010Q1;2,5\n2009Q4;1,5\n")
    rows = betahat(f"forecast {MODEL} --steps 2 --new new.csv --level 0.8 --format json").json["forecasts"]
    expected = FIT.forecast(2, {"tbilrate": [1.5, 2.5]}, 0.8)
    assert [row["period"] for row in rows] == ["2009Q4", "2010Q1"]
    assert [row["upper"] for row in rows] == pytest.approx(expected["upper"].tolist())
    assert betahat(f"forecast {MODEL} --steps 2 --new new.csv -o out.csv --plot fan.svg").status == 0
    assert pd.read_csv("out.csv")["forecast"].tolist() == pytest.approx(expected["forecast"].tolist())
    assert "Forecast, with 50%, 80%, 95% intervals" in Path("fan.svg").read_text()
    assert "would change the input" in betahat(f"forecast {MODEL} --steps 2 --new new.csv -o new.csv").err


def test_periods_that_are_held_back_are_checked(betahat):
    line = f"""forecast {MODEL} --where 'quarter < "2009"'"""
    assert "Accuracy on the hold-out sample, 2009Q1 to 2009Q3" in betahat(line).out
    found = betahat(f"{line} --format json").json
    assert [row["actual"] for row in found["forecasts"]] == [8.1, 9.2, 9.6]
    assert found["accuracy"]["measures"]["unemp"]["naive"]["theil_u"] == 1


def test_predict_says_that_it_uses_actual_lags(betahat):
    done = betahat(f"predict {MODEL}")
    assert "only one step ahead" in done.err and "one step" not in done.out


def test_series_is_as_in_python(betahat):
    found = betahat(
        'series "log(realgdp)" usmacro --time quarter --trend trend --lags 2 --format json --plot s.png'
    ).json
    assert found == bh.series("log(realgdp)", "usmacro", "trend", 2, time="quarter").to_dict()
    assert Path("s.png").read_bytes().startswith(b"\x89PNG")


def test_cointegration_is_as_in_python(betahat):
    found = betahat("cointegration infl tbilrate usmacro --time quarter --lags 2 --format json --plot c.pdf").json
    assert found == bh.cointegration(["infl", "tbilrate"], "usmacro", 2, time="quarter").to_dict()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cointegration infl usmacro", "two or more series"),
        ("cointegration infl infl usmacro", "named twice"),
        ('series "unemp ~ infl" usmacro', "is a model"),
        ("series unemp usmacro --plot s.jpg", ".png, .pdf or .svg"),
        ("series unemp usmacro --trend linear", "constant"),
        ("series invest grunfeld --time year", "is repeated"),
        ('forecast "wage ~ educ" mroz', "has no forecasts"),
    ],
)
def test_mistakes_are_named(betahat, line, message):
    done = betahat(line)
    assert done.status == 1 and message in done.err
