import numpy as np
import pandas as pd
import pytest

import betahat as bh

COPIES = " + ".join(f"I({j} * x)" for j in range(2, 9))


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), np.arange(240)
    d = pd.DataFrame(rng.normal(size=(240, 6)), columns=list("yxwzuv"))
    return d.assign(id=rows // 8, t=rows % 8, row=rows, d=1 * (d.y > 0), n=rng.poisson(2, 240), k=rows % 3)


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("y", {}),
        ("y", {"method": "re", "unit": "id"}),
        ("y", {"method": "between", "unit": "id"}),
        ("y", {"method": "tobit(left=0)"}),
        ("y", {"method": "arima(1, 0, 0)", "time": "row"}),
        ("y", {"method": "arellano_bond", "unit": "id", "time": "t"}),
        ("c(y, w)", {"method": "var(1)", "time": "row"}),
        ("d", {"method": "logit"}),
        ("n", {"method": "poisson"}),
        ("k", {"method": "mlogit"}),
        ("k", {"method": "ologit"}),
    ],
    ids=str,
)
def test_many_columns_make_one_note_in_every_family(data, outcome, options):
    outcome = "pmax(y, 0)" if "tobit" in str(options) else outcome
    lag = "[lag(y) ~ lag(y, 2:3)] + " if "arellano" in str(options) else ""
    (note,) = [own for own in bh.fit(f"{outcome} ~ {lag}x + {COPIES}", data, **options).notes if "I(8 * x)" in own]
    assert "Dropped 7 columns: I(2 * x), I(3 * x), " in note and "I(8 * x) because they are collinear with x" in note


def test_the_note_keeps_each_cause(data):
    fit = bh.fit("y ~ x + w + z + id + I(id^2) + I(0 * x) + I(2 * x) + I(2 * w) + I(2 * z) | id", data)
    assert fit.notes == [
        "Dropped 6 columns: id and I(id^2) because the fixed effects absorb them; I(0 * x) because it is zero in every "
        "row; I(2 * x), I(2 * w) and I(2 * z) because they are collinear with other columns."
    ]


def test_a_few_share_a_note_where_they_share_a_cause(data):
    assert bh.fit("y ~ x + id + I(id^2) + I(2 * x) | id", data).notes == [
        "Dropped id and I(id^2) because the fixed effects absorb them.",
        "Dropped I(2 * x) because it is collinear with x.",
    ]
