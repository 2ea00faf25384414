import bz2
import gzip
import io
import lzma
import pickle
import sys
import zipfile

import pyarrow as pa
import pytest

import betahat as bh
from betahat.errors import DataError
from betahat.files import ReadOptions, open_file

CSV = "y,x,f\n1.5,10,Genève\n2.25,20,NA\n-3,,Zürich\n"
TABLE = {"y": [1.5, 2.25, -3], "x": [10, 20, None], "f": ["Genève", "NA", "Zürich"]}


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CSV)
    return content.getvalue()


COMPRESSED = {
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zstd": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "zip": zipped("t.csv", "__MACOSX/._t.csv"),
}
SAVED = {
    "plain": CSV,
    "no last line end": CSV.strip(),
    "excel utf-8": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CSV.replace("\n", "\r"),
    "german": CSV.replace(",", ";").replace(".", ","),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "pipes": CSV.replace(",", "|"),
    "declared separator": "sep=#\n" + CSV.replace(",", "#"),
    "title": "Wage survey 2020,,\n,,\n" + CSV + ",,\n,,\n",
    "details": "Exported,2024\nBy,me\n\n" + CSV,
    "gaps": CSV.replace("2.25", "\n,,\n   \n2.25"),
    "padded": CSV.replace(",", " , "),
    "padded quotes": 'y, x, f\n1.5, 10, "Genève"\n2.25, 20, "NA"\n-3, , "Zürich"\n',
    "aligned": "   y   x  f\n 1.5  10  Genève\n2.25  20  NA\n  -3   .  Zürich\n",
    "trailing commas in rows": CSV.replace("\n", ",\n").replace("f,", "f"),
    "trailing comma in one row": CSV.replace("NA", "NA,"),
    "trailing comma in header": CSV.replace("f\n", "f,\n"),
    "write.csv": '"","y","x","f"\n"1",1.5,10,"Genève"\n"2",2.25,20,"NA"\n"3",-3,NA,"Zürich"\n',
    "write.table": '"y" "x" "f"\n"1" 1.5 10 "Genève"\n"2" 2.25 20 "NA"\n"3" -3 NA "Zürich"\n',
    "gzip padded with zeros": COMPRESSED["gzip"].ljust(512, b"\0"),
    **COMPRESSED,
}


@pytest.mark.parametrize("wanted", [(), ("Y", "x"), ("y", "typo"), ("typo",)])
@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(save, read, values, form, wanted):
    assert values(read(save(SAVED[form]), wanted)) == TABLE


def test_windows_encoding_is_detected(save, read, values):
    assert values(read(save((CSV + CSV.partition("\n")[2] * 20).encode("cp1252")))[:3]) == TABLE


def test_options_override_the_guesses(save, read, values):
    path = save('a "title\nx:y\n1:2\nnaïve:café\n3:4,5\n'.encode("cp850"))
    assert values(read(path, sep=":", header=4, encoding="cp850", decimal="comma")) == {"naïve": [3], "café": [4.5]}


def test_wanted_names_find_the_header_below_a_full_row(save, read, values):
    assert values(read(save("outcome,cause,group\n" + CSV), ("y", "x"))) == TABLE


def test_details_above_a_narrow_table(save, read, values):
    assert values(read(save("Source,census\nYear,2020\n\ny,x\n1,2\n3,4\n"))) == {"y": [1, 3], "x": [2, 4]}


def test_years_as_column_names(save, read):
    assert list(read(save("Country Name,1960,1961\nChad,1.5,2\nPeru,3,4\n"))) == ["Country Name", "1960", "1961"]


def test_one_column(save, read, values):
    assert values(read(save("GDP per head\n1,5\n2,25\n"))) == {"GDP per head": [1.5, 2.25]}


def test_na_without_quotes_is_missing_where_text_has_them(save, read, values):
    assert values(read(save('"y","f"\n1,"NA"\n2,NA\n3,"DE"\n')).f) == ["NA", None, "DE"]


def test_locate_counts_lines_as_an_editor_does(save):
    file = open_file(save('Title\r\n\r\ny,f\r\n1,"two\r\nlines"\r\n\r\n,\r\n2,b\r\n'))
    assert len(file.read(["y"])) == 2
    assert [file.locate(0), file.locate(1)] == ["line 4", "line 8"]


def test_a_row_empty_only_in_the_columns_read_is_kept(save, values):
    assert values(open_file(save("a,b,c,d,e\n1,1,1,1,1\n,,,2,\n,,,,\n3,3,3,3,3\n")).read(["a"]).a) == [1, None, 3]


def test_standard_input_survives_pickling(monkeypatch, values):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(COMPRESSED["gzip"])))
    file = pickle.loads(pickle.dumps(open_file("-")))
    assert (file.label, file.streamable) == ("standard input", False)
    assert values(file.read(file.names)) == TABLE


def test_a_repeated_name_matters_only_when_asked_for(save):
    file = open_file(save("y,x,x\n1,2,3\n"))
    assert file.read(["y"]).y[0] == 1
    with pytest.raises(DataError, match="2 columns called x"):
        file.read(["x"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("y,x\n", "no rows"),
        ("1,2\n3,4\n", "no column names"),
        (CSV + "4,5", "line 5: '4,5' has 2 fields"),
        (CSV + "4,5,Bern, BE\n", "line 5: .* need quotes"),
        (CSV + '4,5,"Be', "line 5: a quote opens"),
        (CSV.replace("NA", '"NA'), "line 3: a quote opens"),
        (CSV + "Total,30,\n", "line 5: .* 'Total'"),
        (CSV + "Total,30,\n,,\nSource: a survey,,\n", "line 5: .* 'Total'"),
        (CSV + "Average,15,\n", "line 5: .* 'Average'"),
        (bytes(range(256)) * 4, "not text"),
        (zipped("a.csv", "b.csv"), "a.csv and b.csv"),
        *((content[:-12], "cut short") for content in COMPRESSED.values()),
    ],
    ids=lambda value: ascii(value[-12:]),
)
def test_refusals(save, read, content, message):
    with pytest.raises(DataError, match=message):
        read(save(content))


def test_total_as_a_category_is_data(save, read):
    assert len(read(save("sex,n\nF,1\nTotal,2\nF,3\nTotal,4\n"))) == 4
    assert len(read(save("rating,n\nGood,1\nGood,2\nAverage,3\n"))) == 3


def test_paths_that_lead_to_no_data(save, tmp_path):
    save(CSV, "wages.csv")
    for path, message in [
        (tmp_path / "wage.csv", "Did you mean wages.csv"),
        (tmp_path, "no Parquet files"),
        ("file:///wages.csv", "only local files"),
        (save(CSV, "t.xlsx"), "does not hold what its name says"),
        (save(CSV, "t.rds"), "not read"),
    ]:
        with pytest.raises(DataError, match=message):
            open_file(path)


@pytest.mark.parametrize(
    "option",
    [{"sheet": 0}, {"sep": ";;"}, {"decimal": ";"}, {"encoding": "hex"}, {"header": 0}, {"dates": "x"}, {"missing": 9}],
)
def test_bad_options(option):
    with pytest.raises(DataError, match=f"option {next(iter(option))} must be"):
        ReadOptions(**option)


def test_options_that_do_not_fit_the_file(save, read):
    with pytest.raises(DataError, match="no use for sheet"):
        read(save(CSV), sheet=1)
    with pytest.raises(DataError, match="nothing on line 9"):
        read(save(CSV), header=9)
    with pytest.raises(DataError, match="encoding: cp1252"):
        read(save(CSV.encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        '"y","f","note"\n1,"NA","two\nlines"\n2,NA,"NA,NA"\n',
        '"y","f","note"\n1,"NA","a, "\n2,NA,"b"\n',
        '"y" "f" "note"\n1 "NA" "a  b"\n2 NA "b"\n',
        '"y","f"\n' + "0,NA\n" * 150 + '1,"NA"\n2,NA\n',
    ],
    ids=["line break", "padding", "spaces", "late text"],
)
def test_a_bare_na_is_missing_however_the_rows_are_split(save, read, values, content):
    last = content.splitlines()[-1].replace("NA", '"DE"', 1)
    assert values(read(save(content + last)).f)[-3:] == ["NA", None, "DE"]


def test_a_bare_na_is_a_value_among_other_bare_words(save, read, values):
    assert values(read(save('"f","note"\nNA,"a, b"\nDE,c\n')).f) == ["NA", "DE"]


def test_a_long_last_value_may_span_lines(save, read):
    assert len(read(save('y,note\n1,"' + "a\n" * 70_000 + '"\n2,b\n'))) == 2


@pytest.mark.parametrize(
    "content", [",y\n0,1\n1,2\n", ",y\na,1\nb,2\n", '"","y"\n"1",1\n"2",2\n', ",,y\n0,a,1\n1,a,2\n"]
)
def test_row_names_beside_few_columns(save, read, values, content):
    assert values(read(save(content))) == {"y": [1, 2]}


def test_one_column_of_two_words(save, read, values):
    assert values(read(save("city\nNew York\nSan Diego\n"))) == {"city": ["New York", "San Diego"]}


@pytest.mark.parametrize("content", [",y,x\na,1,2\nb,2,3\nTotal,3,5\n", "id,y\na,1\nb,3\nMean,2\nStd. dev.,1.4\nN,2\n"])
def test_totals_among_row_names_or_above_other_summaries(save, read, content):
    with pytest.raises(DataError, match=r"line 4: .* labelled"):
        read(save(content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("word", ["Århus", "España", "€ zone", "Þór", "l’été"])
@pytest.mark.parametrize("rows", [1, 70_000])
def test_one_western_accent_anywhere(save, read, encoding, word, rows):
    assert read(save(("y,f\n" + "1,a\n" * rows + f"2,{word}").encode(encoding))).f.iloc[-1] == word


def test_pounds_in_windows_1252(save, read, values):
    assert values(read(save("y,price\n1,£19\n2,£5\n".encode("cp1252"))).price) == [19, 5]


@pytest.mark.parametrize(("name", "encoding"), [("доход", "cp1251"), ("płaca", "cp1250"), ("所得", "shift_jis")])
def test_another_encoding_is_asked_for(save, name, encoding):
    content = f"y,{name}\n1,2\n2,5\n4,6\n"
    with pytest.raises(bh.Error, match="name its encoding"):
        bh.fit(f"y ~ {name}", save(content.encode(encoding)))
    assert bh.fit(f"y ~ {name}", save(content.encode(encoding)), encoding=encoding).nobs == 3
    with pytest.raises(bh.Error, match="no column z") as caught:
        bh.fit("y ~ z", save(content))
    assert "encoding" not in caught.value.message


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("id,,y,\n1,a,2.5,b\n2,c,3.5,d\n", ["id", "y"]),
        ("id,,y,\n1,a,,\n2,c,3.5,d\n", ["id", "y"]),
        ("Survey,,,\n,,,\nid,,y,\n1,a,2,b\n2,c,3,d\n", ["id", "y"]),
        ("id,y,,\n\n1,2,3,4\n2,3,4,5\n", ["id", "y"]),
        ("id;;;y\nab;c;d;1,5\nef;g;h;2,5\n", ["id", "y"]),
        (",y,\na,1,b\nc,2,d\n", ["y"]),
        ("y,,\n1.5,a,b\n2.5,c,d\n", ["y"]),
        ("day,,f,\n2020-01-01,a,u,b\n2020-01-02,a,v,b\n", ["day", "f"]),
        ("id,,y,\na,b,1,2\nc,d,3,4\n", ["id", "y"]),
        ("year,,f,\n2020,a,u,b\n2021,a,v,b\n", ["year", "f"]),
        ("Source,UN,,\n,,,\nage,5,10,15\na,1,2,3\nb,3,4,5\n", ["age", "5", "10", "15"]),
        ("Cases,,\nland,1/22/20,1/23/20\na,1,2\nb,3,4\n", ["land", "1/22/20", "1/23/20"]),
        ("People,,\nland,15-64,65+\na,1,2\nb,3,4\n", ["land", "15-64", "65+"]),
        ("Yields,,\nland,0.25,1\na,1,2\nb,3,4\n", ["land", "0.25", "1"]),
        ("Report,,May\nland,1960,1961\na,1,2\nb,3,4\n", ["land", "1960", "1961"]),
        ("Source,UN,\nland,1960,1961\na,1,2\nb,3,4\n", ["land", "1960", "1961"]),
        ("Table 1,Prices,\nland,2019,total\na,1,2\nb,3,4\n", ["land", "2019", "total"]),
        (",Dose,,Other\nid,10,5,1\n1,2,3,4\n2,3,4,5\n", ["id", "10", "5", "1"]),
        ("id,,y,\n1,a,NA,b\n2,c,3.5,d\n", ["id", "y"]),
        ("Waves,,\nid,1,2\na,1,2\nb,3,4\n", ["id", "1", "2"]),
    ],
)
def test_a_header_may_leave_columns_unnamed(save, read, content, names):
    table = read(save(content))
    assert (list(table), len(table)) == (names, 2)


def test_a_title_above_bare_numbers_is_no_header(save, read):
    with pytest.raises(DataError, match="no column names"):
        read(save("My data,,\n,,\n1.5,2,3\n4,5,7\n"), sep=",")
    assert list(read(save("net pay,,\n1.5,2,3\n4,5,7\n"), ("net pay",))) == ["net pay"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
@pytest.mark.parametrize("blank", ["", " ", '""'])
def test_blank_rows_of_one_column_are_gaps(save, read, values, blank, end):
    path = save(end.join(["y", "1", blank, "2", blank, blank, "3", blank, "", ""]))
    assert values(read(path).y) == [1, None, 2, None, None, 3]
    assert open_file(path).locate(5) == "line 7"


def test_a_gap_in_one_column_does_not_start_a_new_table(save, read, values):
    assert values(read(save("y\n1\n\nNA\n3\n4\n"))) == {"y": [1, None, None, 3, 4]}
    assert values(read(save(",y\n0,1\n1,2\n2,\n"))) == {"y": [1, 2, None]}
