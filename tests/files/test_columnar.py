import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import betahat as bh
from betahat.files import datafile, open_file
from examples import close, panel


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(datafile, "BATCH_BYTES", 2048)


@pytest.mark.parametrize("where", ["file", "stream", "folder", "feather"])
def test_what_pandas_noted_gives_the_same_fit_as_the_frame(tmp_path, where):
    d = panel()[["y", "id"]].assign(kind=lambda d: pd.Categorical((7 - d.id % 3).mask(d.index == 5).astype("Int64")))
    d = d.set_axis(pd.RangeIndex(2000, 2000 - 2 * len(d), -2, name="year"))
    path = tmp_path if where == "folder" else tmp_path / "t"
    if where == "folder":
        d.iloc[:50].to_parquet(path / "1.parquet"), d.iloc[50:].to_parquet(path / "2.parquet")
    else:
        (d.to_feather if where == "feather" else d.to_parquet)(path)
    fit, expected = bh.fit("y ~ kind + year", path, stream=where in ("stream", "folder")), bh.fit("y ~ kind + year", d)
    assert list(fit.params.index) == list(expected.params.index)
    close(fit.params, expected.params)
    assert open_file(path).read(["year"]).year.tolist() == d.index.tolist()


def test_an_index_noted_for_other_rows_is_not_used(tmp_path, read):
    table = pa.table(pd.DataFrame({"y": [1, 2, 3]}, pd.RangeIndex(1960, 1963, name="year")))
    pq.write_table(table.slice(1), tmp_path / "t.parquet")
    assert list(read(tmp_path / "t.parquet")) == ["y"]


def test_sparks_times_reach_from_the_year_1_to_9999(tmp_path, read):
    times = np.array(["0001-01-01", "9999-12-31T23:59:59"], "datetime64[us]")
    pq.write_table(pa.table({"t": times}), tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    assert (read(tmp_path / "t").t.to_numpy() == times).all()


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.dictionary(pa.int32(), pa.binary())])
def test_text_stored_as_bytes(tmp_path, read, values, kind):
    pq.write_table(pa.table({"f": pa.array(["Genève".encode(), None], kind)}), tmp_path / "t.parquet")
    assert values(read(tmp_path / "t.parquet").f) == ["Genève", None]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [([1], "nested"), ({"a": 1}, "nested"), (datetime.timedelta(1), "durations"), (datetime.time(9), "durations")],
)
def test_a_column_that_no_model_can_use_stops_only_a_model_that_uses_it(tmp_path, cell, cause):
    pq.write_table(pa.table({"y": [1, 2, 4], "odd": [cell] * 3}), path := tmp_path / "t.parquet")
    assert bh.read(path).y.tolist() == [1, 2, 4]
    for stream in (False, True):
        with pytest.raises(bh.DataError, match=f"odd holds .*{cause}"):
            bh.fit("y ~ odd", path, stream=stream)


@pytest.mark.parametrize("named", ["", "table", "table/data", "table/data/year=2020"])
@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/a", "Hudi")]
)
def test_a_table_with_a_log_is_no_plain_folder(tmp_path, read, named, log, kind):
    for path in (tmp_path / "table" / log, part := tmp_path / "table/data/year=2020/a.parquet"):
        path.parent.mkdir(parents=True)
        pq.write_table(pa.table({"y": [1]}), path)
    with pytest.raises(bh.DataError, match=kind):
        read(tmp_path / named)
    assert len(read(part)) == 1
