"""Whatever a name holds, each format's own reader gets it back as text."""

import csv
import io
import math
import re
import shutil
from html.parser import HTMLParser

import openpyxl
import pytest
from markdown_it import MarkdownIt

from betahat.display import html, latex, markdown, numbers, sheets, text
from betahat.display.document import Fields, Grid, Heading, Paragraph
from betahat.errors import display_width, printable
from typeset import compiled

NAMES = [
    *("=SUM(A1)", "+1+1", "-x", "@a", " =1", "a|b", "_a_", "a_b", "50%", "R&D &amp;", "<b>x</b>", "<!-- x", "a < b"),
    *(
        "*a*",
        "[a](b)",
        "`a`",
        "$a$",
        "#1",
        "1. a",
        "> a",
        "~~a~~",
        "a^b",
        r"\input{x}",
        "a\\",
        "a--b",
        '"q"',
        "größe β₂ ≤",
    ),
    *("a\x1b[31mb", "a\nb", "a\tb", "a\0b", "a\u202eb", "a name long enough that it has to wrap in a LaTeX column"),
]
GRID = Grid(["", "=head"], [[name, "-1.50**"] for name in NAMES], centred=True)
DOCUMENT = [
    *map(Heading, NAMES),
    Fields([(name, name) for name in NAMES]),
    GRID,
    *map(Paragraph, NAMES),
    Paragraph("notes", NAMES),
]


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("render", "tags"),
    [
        (html.to_html, "div h4 table thead tbody tr th td p br span"),
        (
            lambda document: MarkdownIt().enable(["table", "strikethrough"]).render(markdown.to_markdown(document)),
            "h3 ul li strong table thead tbody tr th td p br",
        ),
    ],
    ids=["html", "markdown"],
)
def test_markup_stays_text(render, tags):
    page = Page(render(DOCUMENT))
    assert page.tags == set(tags.split())
    assert [name for name in NAMES if page.text.count(printable(name).strip()) < 6] == []


def test_a_terminal_gets_no_control_characters():
    assert all(line.isprintable() for line in text.to_text(DOCUMENT).split("\n"))


def test_csv_holds_no_formula():
    rows = list(csv.reader(io.StringIO(sheets.to_csv(GRID, NAMES))))
    assert rows[0] == ["", "'=head"] and rows[1] == ["'=SUM(A1)", "-1.50**"]
    assert [row[0].removeprefix("'") for row in rows[1:]] == [*map(printable, NAMES)] * 2
    assert not any(row[0].strip().startswith(tuple("=+-@")) for row in rows)


def test_csv_holds_no_number_that_a_spreadsheet_would_misread():
    grid = Grid(["", "(1)"], [["x", "(0.50)"], ["n", "1,000"], ["ci", "[-1.0, 2.0]"]])
    assert sheets.to_csv(grid) == ',[1]\nx,[0.50]\nn,1000\nci,"[-1.0, 2.0]"\n'


def test_every_cell_of_a_workbook_is_text():
    sheet = openpyxl.load_workbook(io.BytesIO(sheets.to_xlsx(GRID, NAMES, "=title"))).active
    assert [cell.value for cell in sheet["A"]][2:] == [*map(printable, NAMES)] * 2
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert sheet["A1"].value == "=title"


def test_latex_escapes():
    assert latex.plain(r"a_b 5% <|\x&") == r"a\_b 5\% \textless{}\textbar{}\textbackslash{}x\&"
    assert r"x & $-1.5{\times}10^{-7}$\rlap{$^{**}$} \\" in latex.to_latex([Grid(["", "a"], [["x", "-1.5e-07**"]])])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_a_wide_table_fits_the_page(tmp_path):
    wide = Grid(["", *"abcdef"], [["Years of schooling", *["-0.123***"] * 6]], centred=True)
    parts = [latex.to_latex(DOCUMENT), r"\typeout{WIDE}", latex.to_latex_table(wide, NAMES, "50% & more", "tab:a")]
    assert "Overfull \\hbox" not in compiled("\n\n".join(parts), tmp_path).split("WIDE")[1]


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_latex_compiles_with_any_latin_name(tmp_path, engine):
    if not shutil.which(engine):
        pytest.skip(f"needs {engine}")
    names = ["Dąbrowa Łódź Częstochowa", "Þórshöfn Ísafjörður", "Đà Nẵng Hải Dương", "Gəncə „Ħamrun“ ₹", "Αθήνα Ọ̀yọ́"]
    names.append("stray marks: &\u0301 {\u0301 ⅓")
    table = latex.to_latex_table(Grid(names[:2], [[name, "1"] for name in names]), names, " ".join(names), "tab:a")
    blocks = (range(0xA1, 0x2B0), range(0x1E00, 0x1F00), range(0x2010, 0x2028), range(0x20A0, 0x20C0))
    letters = [Heading(" ".join(names)), Fields([(name, name) for name in names])]
    letters += [Fields([("all", " ".join(map(chr, block)))]) for block in blocks]
    for _ in range(2):  # the second time, LaTeX reads the caption back
        log = compiled("\n".join([r"\listoftables", table, latex.to_latex(letters)]), tmp_path, engine)
    assert engine == "lualatex" or "Missing character" not in log


def test_text_fits_80_columns_and_loses_nothing():
    grid = Grid(
        ["", *(f"模型{j}" for j in range(12))], [["国" * 60, *(f"{j}.125***" for j in range(12))]], centred=True
    )
    shown = text.to_text([Heading("国 " * 70), grid, Fields([("x" * 40, "y" * 200)])])
    assert max(map(display_width, shown.split("\n"))) <= 80
    assert re.findall(r"(\d+)\.125", shown) == [*map(str, range(12))] and shown.count("y") == 200


def test_a_line_does_not_break_inside_an_equation():
    assert text.wrap("a" * 75 + " p = 0.05") == ["a" * 75, "p = 0.05"]


def test_a_word_too_long_for_any_line_starts_beside_its_label():
    assert text.wrap("a " + "b" * 20, "Model  ", " " * 7, 17) == ["Model  a bbbbbbbb", "       bbbbbbbbbb", "       bb"]


def test_lines_are_filled_by_cells():
    assert text.wrap("国" * 7, width=5) == ["国国", "国国", "国国", "国"]
    assert text.wrap("e\u0301" * 6, width=4) == ["e\u0301" * 4, "e\u0301" * 2]
    assert "".join(text.wrap("abc" + "\u0301" * 50, width=2)) == "abc" + "\u0301" * 50


@pytest.mark.parametrize(
    ("value", "significant", "places"),
    [
        (0.04810, "0.048100", "0.048"),
        (-0.00089897, "-0.00089897", "-0.00090"),
        (9.99996, "10.000", "10.000"),
        (3e-9, "3.000e-09", "3.0e-09"),
        (-0.0, "0", "0.000"),
        (math.nan, "-", "-"),
    ],
)
def test_numbers(value, significant, places):
    assert (numbers.number(value), numbers.decimals(value, 3)) == (significant, places)
