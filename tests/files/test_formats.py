import datetime
import decimal
import gzip
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from betahat.errors import DataError
from betahat.files import open_file

TABLE = pd.DataFrame(
    {
        "y": [0.1, np.nan, 1 / 4],
        "n": [1, 2, 3],
        "f": ["Genève", "NA", None],
        "day": pd.to_datetime(["2024-01-02", "2024-02-01", None]).as_unit("us"),
    }
)
WRITERS = {
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False, startrow=2, startcol=1),
    "t.dta": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "old.dta": lambda path: TABLE.to_stata(path, write_index=False, version=114),
    "t.parquet": lambda path: TABLE.set_axis([7, 5, 6]).to_parquet(path),
    "t.feather": TABLE.to_feather,
}


@pytest.fixture
def book(tmp_path):
    def book(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return book


@pytest.mark.parametrize("name", WRITERS)
def test_round_trip(tmp_path, save, read, values, name):
    WRITERS[name](tmp_path / name)
    file = pickle.loads(pickle.dumps(open_file(tmp_path / name)))
    assert values(file.read(file.names)) == values(TABLE)
    assert file.read(["n", "y"]).dtypes.to_dict() == {"n": "int64", "y": "float64"}
    assert values(pd.concat(file.batches(["f", "n"]))) == values(TABLE[["f", "n"]])
    assert len(file.read([])) == 3
    assert file.estimated_bytes(["y", "n"]) == 48
    assert values(read(save(gzip.compress((tmp_path / name).read_bytes()), name + ".gz"))) == values(TABLE)
    assert values(read(tmp_path / name, missing="2, NA")[["n", "f"]]) == {
        "n": [1, None, 3],
        "f": ["Genève", None, None],
    }


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.97])
def test_cut_short(tmp_path, save, read, name, kept):
    WRITERS[name](tmp_path / name)
    content = (tmp_path / name).read_bytes()
    with pytest.raises(DataError):
        read(save(content[: int(kept * len(content))], name))


def test_the_sheet_is_found_or_asked_for(book, read):
    path = book(Notes=[["About"], ["A survey"]], First=[["y", "x"], [1, 2]], Second=[["y", "z"], [3, 4]])
    assert read(path, ("y", "z")).y[0] == 3
    assert read(path, sheet="first").y[0] == read(path, sheet=2).y[0] == read(path, sheet="2").y[0] == 1
    with pytest.raises(DataError, match=r"First and Second .* sheet: First"):
        read(path, ("y",))
    with pytest.raises(DataError, match="Did you mean Second"):
        read(path, sheet="Secnod")


def test_numbers_typed_as_text_beside_true_ones(book, values):
    file = open_file(book(Data=[["Title"], [], ["x", "w"], [1.234, 1.5], [], ["1.234,5", "see note"], ["2,5", 3]]))
    assert values(file.read(["x", "w"])) == {"x": [1.234, 1234.5, 2.5], "w": ["1.5", "see note", "3"]}
    assert file.locate(1) == "row 6"


def test_workbook_refusals_name_the_row(book, read):
    with pytest.raises(DataError, match=r"row 3: .*'1,000'"):
        read(book(Data=[["y", "x"], [1, 2.5], [2, "1,000"]]))
    with pytest.raises(DataError, match=r"row 4: .*'Total'"):
        read(book(Data=[["y", "x"], ["a", 1], ["b", 2], ["Total", 3]]))


def test_stata_labels_periods_and_extended_missing_values(tmp_path, read, values):
    table = pd.DataFrame({"age": np.int8([30, 99, 77]), "sex": [1, 2, 1], "q": pd.to_datetime(["2020-04-01"] * 3)})
    labels = {"age": {99: "99 or older"}, "sex": {1: "male", 2: "female"}}
    path = tmp_path / "t.dta"
    table.to_stata(path, write_index=False, version=118, value_labels=labels, convert_dates={"q": "tq"})
    head, tag, data = path.read_bytes().partition(b"<data>")
    path.write_bytes(head + tag + data.replace(bytes([77]), bytes([102]), 1))  # 102 is .a in a byte
    found = read(path)
    assert values(found) == {"age": [30, 99, None], "sex": ["male", "female", "male"], "q": [pd.Period("2020Q2")] * 3}
    assert (found.age.dtype, found.sex.dtype) == ("float64", "category")
    assert values(read(path, missing="99 or older").age) == [30, None, None]


def test_parquet_types(tmp_path, values):
    columns = {
        "small": (pa.array([1, 2], pa.int8()), "int64", [1, 2]),
        "single": (pa.array([0.5, None], pa.float32()), "float32", [0.5, None]),
        "flag": (pa.array([True, None]), "boolean", [True, None]),
        "id": (pa.array([2**53 + 1, None]), "str", [str(2**53 + 1), None]),
        "hash": (pa.array([2**64 - 1, 1], pa.uint64()), "str", [str(2**64 - 1), "1"]),
        "price": (pa.array([decimal.Decimal("0.10"), None]), "float64", [0.1, None]),
        "count": (pa.array([decimal.Decimal(7), decimal.Decimal(8)]), "int64", [7, 8]),
        "day": (pa.array([datetime.date(2024, 1, 2), None]), "datetime64[us]", [pd.Timestamp("2024-01-02"), None]),
        "level": (pa.array(["a", None]).dictionary_encode(), "category", ["a", None]),
        "month": (pa.array(pd.array(["2020-01", None], "period[M]")), "period[M]", [pd.Period("2020-01"), None]),
    }
    stored = {name: column for name, (column, _, _) in columns.items()}
    pq.write_table(pa.table({**stored, "list": [[1], [2]]}), tmp_path / "t.parquet")
    file = open_file(tmp_path / "t.parquet")
    for found in (file.read(list(columns)), *file.batches(list(columns))):
        for name, (_, dtype, expected) in columns.items():
            assert (found[name].dtype, values(found[name])) == (dtype, expected)


def test_partitioned_folder(tmp_path, values):
    for folder, x in [("year=10/f=a%2Fb", [2.5]), ("year=2/f=NA", [1, 2]), ("_temporary", [9])]:
        (tmp_path / folder).mkdir(parents=True)
        pq.write_table(pa.table({"x": x}), tmp_path / folder / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    file = open_file(tmp_path)
    expected = {"x": [1, 2, 2.5], "year": [2, 2, 10], "f": ["NA", "NA", "a/b"]}
    assert values(file.read(file.names)) == values(pd.concat(file.batches(file.names))) == expected
    assert values(file.read(["year"]).year) == expected["year"]
    assert file.locate(2).startswith("row 1 of ") and "year=10" in file.locate(2)


def test_files_of_a_folder_that_disagree(tmp_path):
    pq.write_table(pa.table({"y": [1], "x": [1], "z": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"y": [2], "x": ["b"]}), tmp_path / "b.parquet")
    file = open_file(tmp_path)
    assert list(file.read(["y"]).y) == [1, 2]
    for name in ("x", "z"):
        with pytest.raises(DataError, match=r"b\.parquet"):
            file.read([name])


def test_a_stored_time_keeps_its_zone(tmp_path, read):
    pd.DataFrame({"day": [pd.Timestamp("2020-01-01", tz="Europe/Berlin")]}).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").day[0].year == 2020


@pytest.mark.parametrize("empty", [{}, {"f": pa.array([], pa.float64())}])
def test_an_empty_file_in_a_folder_has_no_say(tmp_path, read, values, empty):
    pq.write_table(pa.table(empty), tmp_path / "a.parquet")
    pq.write_table(pa.table({"f": ["a", "b"]}), tmp_path / "b.parquet")
    assert values(read(tmp_path)) == values(next(open_file(tmp_path).batches(["f"]))) == {"f": ["a", "b"]}


def test_a_merged_cell_gives_its_value_to_each_of_its_rows(tmp_path, read, values):
    table = pd.DataFrame({"firm": list("aaabb"), "year": [1, 1, 2, 2, 3], "n": range(5), "y": [1, None, 3, None, 5]})
    table.set_index(["firm", "year", "n"]).to_excel(tmp_path / "t.xlsx", merge_cells=True)
    assert values(read(tmp_path / "t.xlsx")) == values(table)


def test_a_parquet_part_needs_no_extension(tmp_path, save, read, values):
    for name, y in {"000000_0": 1, "a.parquet": 2, "a.parquet.bak": 3}.items():
        pq.write_table(pa.table({"y": [y]}), tmp_path / name)
    save("About these files", "README")
    assert values(read(tmp_path)) == {"y": [1, 2]}


def test_ordered_categories_must_agree_between_files(tmp_path, read):
    def write(name, levels):
        pd.DataFrame({"f": pd.Categorical(levels[:1], levels, ordered=True)}).to_parquet(tmp_path / name)

    write("a.parquet", ["mid", "high"])
    write("b.parquet", ["mid", "high"])
    assert list(read(tmp_path).f.cat.categories) == ["mid", "high"]
    write("c.parquet", ["low", "mid", "high"])
    with pytest.raises(DataError, match=r"ordered categories in .*c\.parquet than in .*a\.parquet"):
        read(tmp_path)
