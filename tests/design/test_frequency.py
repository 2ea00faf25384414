"""The step that each way of writing time gives, checked against the same rows with their periods numbered."""

import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close

N = 120
COUNT = np.arange(N)
RANDOM = np.random.default_rng(0)


def dates(frequency, start="2015-01-01", count=N, **more):
    return pd.date_range(start, periods=count, freq=frequency, **more)


def unix(stamps, unit="s"):
    return stamps.as_unit(unit).asi8


def joined(base, parts, first=1990):
    return np.array([base * year + part for year in range(first, first + N) for part in parts][:N])


def jittered(stamps, seconds):
    return stamps + pd.to_timedelta(RANDOM.integers(-seconds, seconds + 1, N), unit="s")


def moved(stamps, days):
    return stamps + pd.to_timedelta([days.get(i, 0) for i in range(N)], unit="D")


TRADING = pd.bdate_range("2021-01-04", periods=N + 9).delete([10, 30, 34, 35, 70, 71, 72, 73, 74])
SUNDAY_TO_THURSDAY = pd.bdate_range("2021-01-03", periods=N, freq="C", weekmask="Sun Mon Tue Wed Thu")
STATA_WEEKS = pd.DatetimeIndex(np.concatenate([dates("7D", str(year), 52) for year in (2015, 2016, 2017)])[:N])
ISO_WEEKS = dates("W", "2019-06-01").isocalendar()

TIMES = {
    "five-yearly": (1400 + 5 * COUNT, "steps of 5"),
    "five-yearly over five": ((1402 + 5 * COUNT) / 5, "steps of about 1"),
    "five-yearly dates": (dates("5YS", "1500", unit="s"), "steps of 5 years"),
    "five-yearly periods": (pd.period_range("1400", periods=5 * N, freq="Y")[::5], "steps of 5 years"),
    "counter": (COUNT + 1, "steps of 1"),
    "counter from 19901": (COUNT + 19901, "steps of 1"),
    "counter from 199001": (COUNT + 199001, "steps of 1"),
    "Unix days": (unix(dates("D")), "days"),
    "Unix days from the epoch": (86_400 * COUNT, "steps of 86,400"),
    "Unix hours in milliseconds": (unix(dates("h"), "ms"), "hours"),
    "Unix minutes in nanoseconds": (unix(dates("min"), "ns"), "minutes"),
    "Unix months": (unix(dates("MS", "1965")).astype(float), "months"),
    "Unix months of London": (unix(dates("MS", tz="Europe/London")), "months"),
    "Unix days of London": (unix(dates("D", "2021-03-01", tz="Europe/London")), "days"),
    "Unix trading days": (unix(TRADING, "ms"), "trading days"),
    "Unix trading days of Tokyo": (unix(TRADING.tz_localize("Asia/Tokyo")), "trading days"),
    "199003": (joined(100, (3, 6, 9, 12)), "quarters"),
    "199006": (joined(100, (6, 12)), "half-years"),
    "19901 to 19904": (joined(10, (1, 2, 3, 4)), "quarters"),
    "19901 and 19902": (joined(10, (1, 2)), "half-years"),
    "1990.1 to 1990.4": (joined(10, (1, 2, 3, 4)) / 10, "quarters"),
    "1990.01 to 1990.12": (joined(100, range(1, 13)) / 100, "months"),
    "199052": (joined(100, range(1, 53), 2019), "weeks"),
    "202053": ((100 * ISO_WEEKS.year + ISO_WEEKS.week).to_numpy(dtype=int), "weeks"),
    "2015010123": (dates("h").strftime("%Y%m%d%H").astype(int), "hours"),
    "20210104": (TRADING.strftime("%Y%m%d").astype(int), "trading days"),
    "Excel's trading days": (unix(TRADING) // 86_400 + 25_569, "trading days"),
    "Excel's months": (unix(dates("MS")) // 86_400 + 25_569, "steps of about 30.4"),
    "decimal quarters": (1990 + COUNT / 4, "quarters"),
    "decimal months": ((1990 + COUNT / 12).round(2), "months"),
    "single-precision months": ((1990 + COUNT / 12).astype("float32"), "months"),
    "Stata weeks": (STATA_WEEKS, "weeks"),
    "fortnights": (dates("14D"), "steps of 2 weeks"),
    "four weeks": (dates("28D"), "steps of 4 weeks"),
    "five weeks": (dates("35D"), "steps of 5 weeks"),
    "thirty days": (dates("30D"), "steps of 30 days"),
    "1st and 15th": (dates("SMS"), "half-months"),
    "15th and last": (dates("SME"), "half-months"),
    "month ends": (dates("ME"), "months"),
    "third Fridays": (dates("WOM-3FRI"), "months"),
    "any day of the month": (dates("MS") + pd.to_timedelta(RANDOM.integers(0, 28, N), unit="D"), "months"),
    "about the first of the month": (jittered(dates("MS"), 2 * 86_400), "months"),
    "Mondays": (dates("W-MON"), "weeks"),
    "Fridays moved by holidays": (moved(dates("W-FRI"), {12: -1, 40: 3, 90: -1}), "weeks"),
    "jittered hours": (jittered(dates("h"), 300), "hours"),
    "jittered midnights": (jittered(dates("D"), 3_000), "days"),
    "jittered Unix time": (unix(jittered(dates("10min"), 20)), "steps of 10 minutes"),
    "jittered seconds": (60 * COUNT + RANDOM.integers(-2, 3, N), "steps of about 60"),
    "hours out of summer time": (dates("h", "2021-10-29", tz="Europe/Berlin"), "hours"),
    "six hours on the local clock": (dates("6h", "2021-03-20").tz_localize("Europe/Berlin"), "steps of 6 hours"),
    "quarters as monthly periods": (dates("QE").to_period("M"), "quarters"),
    "trading days": (TRADING, "trading days"),
    "trading days as periods": (TRADING.to_period("D"), "trading days"),
    "trading days as text": (TRADING.strftime("%d/%m/%Y"), "trading days"),
    "Sunday to Thursday": (SUNDAY_TO_THURSDAY, "trading days"),
}


def series(times, **more):
    random = np.random.default_rng(1)
    return pd.DataFrame({"when": times, **{v: random.normal(size=len(times)).cumsum() for v in "xy"}, **more})


def assert_counts_as(times, steps, **unit):
    """Lags and HAC errors by `times` are those by `steps`."""
    d = series(times, step=steps, **unit).sample(frac=1, random_state=0)
    options = {"vcov": "HAC(2)", "unit": "id" if unit else None}
    fit, expected = (bh.fit("y ~ x + lag(y)", d, time=time, **options) for time in ("when", "step"))
    pairs = set(zip(d.get("id", 0 * d.step), d.step, strict=True))
    assert fit.nobs == sum((own, step - 1) in pairs for own, step in pairs)
    close(fit.std_errors, expected.std_errors)
    return fit


@pytest.mark.parametrize("name", TIMES)
def test_time_steps_as_the_data_do_and_the_summary_says_how(name):
    times, step = TIMES[name]
    fit = assert_counts_as(times, COUNT)
    assert f"when in {step}" in str(fit) and f"when in {step}" in str(fit.plan)


@pytest.mark.parametrize("name", TIMES)
def test_gaps_stay_gaps(name):
    times, step = TIMES[name]
    kept = np.delete(COUNT, [*range(45, 65), *([] if step == "trading days" else [7, 100, 101])])
    assert_counts_as(times[kept], kept)


@pytest.mark.parametrize("name", TIMES)
def test_prediction_of_later_rows_uses_the_fits_step(name):
    d = series(TIMES[name][0])
    fit = pickle.loads(pickle.dumps(bh.fit("y ~ 0 + lag(x)", d[:100], time="when")))
    close(fit.predict(d[99:])[1:], fit.params.iloc[0] * d.x[99:-1])


@pytest.mark.parametrize(("waves", "back"), [(2, 1), (5, 1), (6, 5)])
def test_a_lag_counts_years_only_if_the_data_span_too_few_steps(waves, back):
    d = series(1982 + 5 * (COUNT % waves), id=COUNT // waves)
    fit = bh.fit("y ~ lag(x, 5)", d, time="when", unit="id")
    close(fit.params, bh.fit("y ~ before", d.assign(before=d.groupby("id").x.shift(back))).params)
    assert any(f"reaches {back} period" in note for note in fit.notes)


def test_new_rows_do_not_set_the_step():
    fit = bh.fit("y ~ 0 + lag(x)", series(1400 + 5 * COUNT), time="when")
    yearly = fit.predict({"when": range(2018, 2025), "x": range(1, 8)}) / fit.params.iloc[0]
    assert yearly[:5].isna().all() and yearly[5:].round(9).tolist() == [1, 2]
    assert fit.predict({"when": [2000, 2010, 2020], "x": [1, 2, 3]}).isna().all()
    d = series(TRADING)
    assert bh.fit("y ~ lag(x)", d, time="when").predict(d.iloc[[1, 3, 4, 5]]).isna().tolist() == [1, 1, 0, 0]


def test_a_few_weekdays_are_not_taken_for_trading_days():
    fit = bh.fit("y ~ 0 + lag(x)", series(dates("D", "2021-01-04", 3)), time="when")
    assert fit.plan.frequency == "days"
    assert fit.predict({"when": dates("3D", "2021-01-08", 2), "x": [1, 2]}).isna().all()
    assert_counts_as(dates("D", "2021-01-06", 12).delete(6), np.delete(np.arange(12), 6))


def test_a_day_that_one_unit_lacks_is_no_holiday():
    kept = np.delete(np.arange(2 * N), [5, N + 17, N + 50])
    assert_counts_as(TRADING[kept % N], kept % N, id=kept // N)


@pytest.mark.parametrize(
    "grids",
    [
        (1900 + 2 * COUNT, 1901 + 2 * COUNT),
        (1900 + 2 * COUNT, 1951 + 2 * COUNT[:30]),
        (1400 + 5 * COUNT, 1402 + 5 * COUNT),
        (dates("YE-MAR", "1900"), dates("YE-JUN", "1900"), dates("YE", "1900")),
        (dates("W-MON"), dates("W-THU")),
        tuple(jittered(dates("h"), 200) for _ in range(5)),
        (np.array([1990, 2000]),) * 9,
    ],
)
def test_each_unit_of_a_panel_may_have_its_own_grid(grids):
    steps = np.concatenate([np.arange(len(grid)) for grid in grids])
    ids = np.repeat(np.arange(len(grids)), [len(grid) for grid in grids])
    if len(grids[0]) > 2:
        assert_counts_as(np.concatenate(grids), steps, id=ids)
    assert bh.fit("y ~ lag(x)", series(np.concatenate(grids), id=ids), time="when", unit="id").nobs == (steps > 0).sum()


@pytest.mark.parametrize("name", ["five-yearly", "19901 to 19904", "trading days", "1st and 15th", "own stamps"])
def test_driscoll_kraay_counts_periods(name):
    stamps = [jittered(dates("h"), 200) if name == "own stamps" else TIMES[name][0] for _ in range(3)]
    d = series(np.concatenate(stamps), step=np.tile(COUNT, 3), id=np.repeat(range(3), N))
    close(*(bh.fit("y ~ x", d, time=time, unit="id", vcov="DK(3)").std_errors for time in ("when", "step")))


IRREGULAR = [
    np.array([1990, 1993, 2000, 2011, 2015, 2024]),
    np.array([*range(1950, 2020, 5), 2016]),
    pd.to_datetime(["1990", "1993", "2000", "2011", "2015", "2024"]),
    pd.Timestamp("2010") + pd.to_timedelta(RANDOM.integers(1, 40, N).cumsum(), unit="D"),
    1.6e9 + RANDOM.exponential(3_600, N).cumsum().round(),
    RANDOM.exponential(1, N).cumsum(),
    pd.Timestamp("2010") + pd.to_timedelta(RANDOM.integers(30, 90, N).cumsum(), unit="D"),
]


@pytest.mark.parametrize("times", IRREGULAR)
def test_times_with_no_step_are_refused_only_where_one_is_needed(times):
    d = series(times)
    for formula, vcov in (("y ~ x", "HAC(2)"), ("y ~ x", "DK(2)"), ("y ~ lag(x)", "classical")):
        with pytest.raises(bh.DataError, match=r"times in when keep no regular step.*number them"):
            bh.fit(formula, d, time="when", vcov=vcov)
        assert bh.fit(formula, d.assign(when=d.when.rank()), time="when", vcov=vcov).nobs >= len(d) - 1
    fit = bh.fit("y ~ x", d, time="when", vcov="HAC(0)")
    close(fit.std_errors, bh.fit("y ~ x", d, vcov="HC1").std_errors)
    assert all("no regular step" in fit.diagnose()[key].verdict for key in ("durbin_watson", "breusch_godfrey"))


UNCLEAR = {
    "padded quarters": (joined(100, (1, 2, 3, 4)), "first 4 months"),
    "padded halves": (joined(100, (1, 2)) / 100, "first 2 months"),
    "unpadded months": ([int(f"{day.year}{day.month}") for day in dates("MS")], "leading zero"),
    "unpadded weeks": ([int(f"{2015 + i // 52}{i % 52 + 1}") for i in COUNT], "leading zero"),
    "9912 and 0001": (dates("MS", "1995").strftime("%y%m").astype(int), "short form"),
    "1912 and 2001": (dates("MS").strftime("%y%m").astype(int), "short form"),
    "904 and 911": (joined(10, (1, 2, 3, 4), 60), "short form"),
    "150131": (dates("D").strftime("%y%m%d").astype(int), "short form"),
    "2015365": (dates("D", "2015-11-01").strftime("%Y%j").astype(int), "short form"),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_an_unclear_code_is_refused_where_a_step_is_needed(name):
    times, cause = UNCLEAR[name]
    for formula, vcov in (("y ~ x", "HAC(2)"), ("y ~ lag(x)", "classical")):
        with pytest.raises(bh.DataError, match=f"times in when .*{cause}.*Write them in full"):
            bh.fit(formula, series(times), time="when", vcov=vcov)
    assert bh.fit("y ~ x", series(times), time="when").nobs == N


def test_a_code_written_in_full_is_clear():
    assert_counts_as([f"{1990 + i // 4}Q{i % 4 + 1}" for i in COUNT], COUNT)
    assert_counts_as([f"{1990 + i // 4}-0{i % 4 + 1}" for i in COUNT], COUNT // 4 * 12 + COUNT % 4)


@pytest.mark.parametrize(
    "times",
    [
        [*range(2011, 2015), *range(2021, 2025)],
        [*range(1900, 1914), *range(2000, 2020)],
        [*range(101, 121), *range(201, 221)],
        [*range(1, 5), *range(10, 15)],
        [199001, 199002, 199003, 199004],
    ],
)
def test_a_count_with_gaps_is_no_code(times):
    assert bh.fit("y ~ 0 + lag(x)", series(times), time="when").nobs == (np.diff(times) == 1).sum()


@pytest.mark.parametrize("vcov", ["HAC(4)", "DK(4)"])
def test_the_step_is_found_before_where_and_errors_without_neighbours_are_refused(vcov):
    d = series(1900 + COUNT, census=COUNT % 10 == 0)
    with pytest.raises(bh.DataError, match=r"No two .* within 4 periods .* when in steps of 1"):
        bh.fit("y ~ x", d, time="when", where="census", vcov=vcov)
    assert bh.fit("y ~ x", d[d.census], time="when", vcov=vcov).plan.frequency == "steps of 10"


def test_hac_within_units_of_one_row_is_refused():
    with pytest.raises(bh.DataError, match="no two rows of one when"):
        bh.fit("y ~ x", series(COUNT), unit="when", vcov="HAC")


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (dates("MS"), "days since 1970-01-01"),
        (dates("QS").to_period("Q"), "quarters since 1970Q1"),
        (dates("MS").to_period("M"), "months since 1970-01"),
    ],
)
def test_the_number_of_a_date_says_its_unit(times, unit):
    assert f"number(when) counts {unit}." in bh.fit("y ~ number(when)", series(times)).notes
