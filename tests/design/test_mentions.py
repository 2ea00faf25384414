import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import panel


@pytest.fixture(scope="module")
def d():
    """Only the last rows are in the west."""
    return panel().assign(region=np.repeat(["east", "north", "south", "west"], 24))


@pytest.fixture(params=["memory", "stream", "dask"])
def fit(request, d, tmp_path):
    if request.param == "stream":
        for j in range(4):
            d[24 * j : 24 * j + 24].to_parquet(tmp_path / f"{j}.parquet", index=False)
        return lambda formula, **options: bh.fit(formula, tmp_path, stream=True, **options)
    data = d if request.param == "memory" else dd.from_pandas(d, npartitions=4)
    return lambda formula, **options: bh.fit(formula, data, **options)


@pytest.mark.parametrize(
    "use",
    [
        lambda fit: fit("y ~ x", where='region != "West"'),
        lambda fit: fit("y ~ x", where='"wset" == region'),
        lambda fit: fit('y ~ I(region %in% c("east", "wes"))'),
        lambda fit: fit('y ~ ifelse(C(region) == "west ", x, 0)'),
        lambda fit: fit("y ~ x", weights='1 + (region == "WEST")'),
        lambda fit: fit("y ~ x").chow('region == "east" | region == "West"'),
        lambda fit: fit('y ~ x:I(region == "west")').slope("x", at={"region": "West"}),
    ],
)
def test_a_misspelt_level_is_refused(fit, use):
    with pytest.raises(bh.DataError, match='Did you mean "west"'):
        use(fit)


def test_any_other_absent_level_is_noted(fit):
    found = fit("y ~ x", where='!(region %in% c("west", "abroad"))')
    assert found.nobs == 72
    assert found.notes[1].startswith('region is compared with "abroad", which no row has. Its levels include "east"')
    assert "abroad" in fit("y ~ x").chow('region %in% c("west", "abroad")').notes[1]


def test_a_level_of_the_last_batch_is_found(fit):
    assert len(fit("y ~ x", where='region != "west"').notes) == 1


def test_a_level_in_the_first_batch_costs_no_pass(d, tmp_path):
    d.to_csv(tmp_path / "d.csv")
    assert bh.fit("y ~ x", tmp_path / "d.csv", where='region != "east"', stream=True).plan.passes == 1


def test_what_is_no_mistake(d):
    declared = d.assign(region=pd.Categorical(d.region, [*d.region.unique(), "West"]))
    assert bh.fit("y ~ x", declared, where='region != "West"').nobs == 96
    assert bh.fit("y ~ x", d, where='region %in% c("west", "West")').nobs == 24
    fit = bh.fit('y ~ I(region == "west")', d)
    assert fit.predict({"region": ["nest", "east"]}).tolist() == pytest.approx([d.y[:72].mean()] * 2)
