import numpy as np
import pandas as pd
import pytest

import betahat as bh
from cohorts import NEVER, staggered, study


def drawn(ax, gid):
    return np.hstack([np.array(line.get_data()) for line in ax.lines if line.get_gid() == gid])


def test_an_event_study_has_its_periods_across_and_the_reference_at_zero():
    fit = study(staggered(each=40))
    ax, table = fit.plot(), fit.tidy(0.9).drop("x")
    np.testing.assert_allclose(drawn(ax, "estimates"), [[-6, -5, -4, -3, -2, 0, 1, 2, 3, 4], table.estimate])
    assert drawn(ax, "reference").tolist() == [[-1], [0]]
    (intervals,) = fit.plot("event", level=0.9).collections
    np.testing.assert_allclose(np.array(intervals.get_segments())[:, :, 1], table[["lower", "upper"]])


def test_an_estimate_that_rests_on_one_unit_has_no_interval():
    ax = bh.fit("l_homicide ~ event(post)", "castle", unit="sid", time="year").plot("event")
    assert drawn(ax, "no interval")[0].tolist() == [-10, 4]


def test_i_keeps_the_distances_of_numbers_and_names_dates():
    d = staggered((4, NEVER)).assign(ever=lambda d: d.start < NEVER)
    fit = bh.fit("y ~ i(region, x) + i(t, ever, ref=c(0, 9)) | id + t", d.assign(t=d.t**2))
    ax = fit.plot("event", "i(t, ever)")
    assert drawn(ax, "estimates")[0].tolist() == [1, 4, 16, 25, 36, 49]
    assert drawn(ax, "reference").tolist() == [[0, 9], [0, 0]]
    dated = d.assign(t=pd.period_range("2019Q3", periods=8, freq="Q")[d.t], n=np.exp(d.y / 3))
    ax = bh.fit('n ~ i(t, ever, ref="2020Q2") | id + t', dated, method="poisson").plot("event")
    assert ax.get_xticklabels()[int(drawn(ax, "reference")[0, 0])].get_text() == "2020Q2"


def test_it_is_in_the_report(tmp_path):
    study(staggered()).report(path := tmp_path / "r.html")
    assert 'alt="the event plot of event"' in path.read_text(encoding="utf-8")


def test_other_fits_are_told_what_it_needs():
    with pytest.raises(bh.Error, match="needs event"):
        bh.fit("y ~ C(t)", staggered()).plot("event")


def test_a_far_reference_is_left_out_and_a_window_shows_its_periods():
    d = bh.datasets.load("castle")
    d["rel"] = (d.year - d.year.where(d.post == 1).groupby(d.sid).transform("min")).fillna(-1000)
    fit = bh.fit("l_homicide ~ i(rel, ref=c(-1, -1000)) | sid + year", d)
    assert drawn(fit.plot("event"), "reference")[0].tolist() == [-1]
    periods, estimates = drawn(fit.plot("event", window=(-3, 1)), "estimates")
    np.testing.assert_allclose(estimates, fit.params[["rel[-3]", "rel[-2]", "rel[0]", "rel[1]"]])
    assert periods.tolist() == [-3, -2, 0, 1]
    for window in (3, (1, -3), (50, 60), ("a", "b"), (1, 2, 3)):
        with pytest.raises(bh.Error, match="window"):
            fit.plot("event", window=window)


def test_a_window_of_dates_names_its_levels():
    d = bh.datasets.load("castle").assign(day=lambda d: pd.to_datetime(d.year.astype(str)))
    ax = bh.fit("l_homicide ~ i(day) | sid", d).plot("event", window=("2003-01-01", "2004-01-01"))
    assert [own.get_text() for own in ax.get_xticklabels()] == ["2003-01-01", "2004-01-01"]
