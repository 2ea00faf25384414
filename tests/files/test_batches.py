import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from betahat.errors import DataError
from betahat.files import ReadOptions, datafile, delimited, open_file, text


@pytest.fixture(autouse=True)
def tiny_batches(monkeypatch):
    monkeypatch.setattr(datafile, "BATCH_BYTES", 400)
    monkeypatch.setattr(text, "FIRST_BLOCK_BYTES", 37)
    monkeypatch.setattr(text, "BLOCK_BYTES", 101)


def joined(file):
    batches = list(file.batches(file.names))
    assert len(batches) > 2
    assert len({tuple(dtype.name for dtype in batch.dtypes) for batch in batches}) == 1
    whole = pd.concat(batches)
    assert list(whole.index) == list(range(len(whole)))
    return whole


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_in_batches_equals_text_read_whole(save, values, line_end, encoding):
    rows = [f'{n};{n},5;"é {n}\nsecond line";13/01/2024;DE' for n in range(100)]
    rows += [';1.000;"7";01/02/2024;NA'] * 50 + ["0,5;;;;"] * 50
    file = open_file(save(line_end.join(["Title", "n;x;f;day;code", *rows]).encode(encoding)))
    whole = joined(file)
    assert values(whole) == values(file.read(file.names))
    assert values(whole.iloc[120]) == [None, 1000, "7", pd.Timestamp("2024-02-01"), "NA"]
    assert file.locate(120) == "line 223"


@pytest.mark.parametrize("note", ['a "word"\nmore', '"\n"', '"word"\n\n', 'a\n"word", more', '""\nmore"'])
@pytest.mark.parametrize("order", [["y", "note"], ["note", "y"]])
def test_a_block_may_end_inside_a_value_with_quotes_of_its_own(save, note, order):
    table = pd.DataFrame({"y": range(200), "note": note})[order]
    whole = joined(open_file(save(table.to_csv(index=False))))
    assert whole.y.tolist() == list(range(200)) and set(whole.note) == {note.strip()}


def test_many_values_of_many_lines_are_not_taken_for_one_left_open(save, monkeypatch):
    monkeypatch.setattr(delimited, "_LONGEST_VALUE", 1_000)
    review = "a line\n" * 40 + "end"
    file = open_file(save("y,review\n" + "".join(f'{n},"{review}"\n' for n in range(50))))
    assert joined(file).y.tolist() == list(range(50))
    assert file.locate(30) == f"line {2 + 30 * 41}"


def test_the_first_accent_may_come_late(save):
    file = open_file(save(("y,f\n" + "1,Bern\n" * 200).encode() + "2,Zürich\n".encode("cp1252") * 9))
    assert joined(file).f.iloc[-1] == "Zürich"


def test_a_late_word_among_numbers_is_named(save):
    path = save("y,x\n" + "1,2\n" * 200 + "1,refused\n")
    with pytest.raises(DataError, match=r"line 202: column x holds 'refused'.* missing: refused"):
        joined(open_file(path))
    assert joined(open_file(path, ReadOptions(missing="refused"))).x.count() == 200


def test_a_late_ragged_row_is_named(save):
    with pytest.raises(DataError, match="line 202: '1'"):
        joined(open_file(save("y,x\n" + "1,2\n" * 200 + "1\n1,2\n")))


def test_long_ids_stay_distinct(save):
    assert joined(open_file(save("y,id\n" + "".join(f"1,{2**60 + n}\n" for n in range(200))))).id.nunique() == 200


@pytest.mark.parametrize("statistics", [True, False])
def test_parquet_with_a_late_gap(tmp_path, values, statistics):
    table = pa.table({"n": np.arange(200), "gap": [*range(199), None], "flag": [True] * 199 + [None]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=70, write_statistics=statistics)
    file = open_file(tmp_path / "t.parquet")
    assert file.streamable
    assert values(joined(file)) == values(file.read(file.names)) == table.to_pydict()


def test_a_file_that_changes_is_refused(save):
    content = "y,x\n" + "1,2\n" * 200
    file = open_file(save(content))
    batches = file.batches(["y"])
    next(batches)
    save(content + "3,4\n")
    with pytest.raises(DataError, match="has changed"):
        list(batches)
    with pytest.raises(DataError, match="has changed"):
        file.read(["y"])


def test_a_folder_that_gains_a_file_is_refused(tmp_path):
    pq.write_table(pa.table({"y": [1]}), tmp_path / "a.parquet")
    file = open_file(tmp_path)
    pq.write_table(pa.table({"y": [2]}), tmp_path / "b.parquet")
    with pytest.raises(DataError, match="has changed"):
        file.read(["y"])


@pytest.mark.parametrize("late", ["Bern", "13/01/2024", "2020Q1", "00501", "2.5", "true", str(2**60 + 1), ""])
@pytest.mark.parametrize("early", ["", "NA"])
def test_a_column_may_have_no_value_at_first(save, values, early, late):
    file = open_file(save("y,x\n" + f"1,{early}\n" * 200 + f"2,{late}\n" * 50))
    assert values(joined(file)) == values(file.read(file.names))


@pytest.mark.parametrize("letters", range(28, 34))
def test_the_first_accent_may_be_cut_by_a_block(save, letters):
    name = "Z" * letters + "ürich"
    assert open_file(save(f"y,f\n1,{name}\n" + "2,Genève\n" * 9)).read(["f"]).f[0] == name


def test_truth_values_stay_so_in_batches(save):
    assert joined(open_file(save("y,b\n" + "1,TRUE\n2,FALSE\n" * 100))).b.dtype == "boolean"


def test_gaps_in_one_column_may_fill_a_batch(save, values):
    file = open_file(save("y\n" + "1\n" * 100 + "\n" * 300 + "2\n" * 100 + "\n" * 300))
    assert values(joined(file).y) == values(file.read(["y"]).y) == [1] * 100 + [None] * 300 + [2] * 100


def test_times_keep_their_clock_when_the_offset_changes_late(save):
    stamps = pd.date_range("2021-10-28", periods=150, freq="h", tz="Europe/Berlin")
    file = open_file(save("n,at\n" + "".join(f"1,{stamp}\n" for stamp in stamps)))
    assert list(joined(file)["at"]) == list(stamps.tz_localize(None))
