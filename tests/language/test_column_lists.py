import numpy as np
import pandas as pd
import pytest

import betahat as bh

NAMES = ["y", "x", "lead1", "lead2", "lead3", "z", "t_1", "t_10", "t_2", "g", "h"]


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, len(NAMES))), columns=NAMES)
    return table.assign(g=np.arange(80) % 4, h=np.arange(80) % 5)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("lead1..lead3", "lead1 + lead2 + lead3"),
        ("x..z - lead2", "x + lead1 + lead3 + z"),
        ("LEAD2..Lead2", "lead2"),
        ('starts("t_")', "t_1 + t_10 + t_2"),
        ('starts("Lead") - lead1..lead2', "lead3"),
        ("z:(lead1..lead2)", "z:lead1 + z:lead2"),
        ('starts("lead")^2', "(lead1 + lead2 + lead3)^2"),
        ('[x ~ starts("lead")] | g..h', "[x ~ lead1 + lead2 + lead3] | g + h"),
        ('. + [x ~ lead1..lead3 + starts("t")] | g..h', "z + [x ~ lead1 + lead2 + lead3 + t_1 + t_10 + t_2] | g + h"),
    ],
)
def test_a_list_is_its_columns(d, short, long):
    pd.testing.assert_frame_equal(bh.fit(f"y ~ {short}", d).tidy(), bh.fit(f"y ~ {long}", d).tidy())


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_file_gives_the_columns_that_are_not_named(d, tmp_path, suffix, stream):
    getattr(d, f"to_{suffix}")(path := tmp_path / f"t.{suffix}", index=False)
    formula = 'y ~ lead1..lead3 + starts("t_")'
    pd.testing.assert_series_equal(bh.fit(formula, path, stream=stream).params, bh.fit(formula, d).params)


def test_a_list_names_coefficients_in_hypotheses_and_tables(d):
    fit = bh.fit('y ~ x + starts("lead")', d)
    assert fit.test('starts("lead") = 0').F == fit.test("lead1 = lead2 = lead3 = 0").F
    assert str(bh.table([fit], keep="lead1..lead2")) == str(bh.table([fit], keep=["lead1", "lead2"]))


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("lead1-lead3", "write lead1..lead3"),
        ("lead3..lead1", "write lead1..lead3"),
        ("lead1..lead4", "no column lead4"),
        ("lead1..3", "from one column to another"),
        ("z:lead1..lead3", "in brackets"),
        ("t_1..t_2", "would take in t_10"),
        ("t_1..t_10", "would leave out t_2"),
        ("starts(lead)", "in quotes"),
        ('starts("")', "in quotes"),
        ('starts("laed")', "No column starts"),
        ("y..z", "is the outcome"),
    ],
)
def test_refusals(d, right, advice):
    with pytest.raises(bh.Error) as caught:
        bh.fit(f"y ~ {right}", d)
    assert advice in caught.value.message
