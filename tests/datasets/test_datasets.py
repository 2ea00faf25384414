import pytest

from betahat import datasets
from betahat.errors import DataError

SHAPES = {
    "airline": (144, 2),
    "card": (3010, 34),
    "castle": (550, 10),
    "empluk": (1031, 7),
    "grunfeld": (220, 5),
    "houses": (546, 12),
    "klein": (22, 10),
    "mroz": (753, 22),
    "munnell": (816, 11),
    "phillips": (56, 7),
    "usmacro": (203, 13),
}


def test_names():
    assert datasets.names() == tuple(SHAPES)


@pytest.mark.parametrize("name", SHAPES)
def test_every_column_is_described_within_80_columns(name):
    table, description = datasets.load(name), datasets.describe(name)
    assert table.shape == SHAPES[name]
    assert list(description.columns) == list(table.columns)
    assert max(map(len, str(description).splitlines())) <= 80


def test_wage_is_exact_and_missing_for_women_who_did_not_work():
    mroz = datasets.load("mroz")
    assert mroz.wage[0] == 3.3540000915527344
    assert (mroz.wage.isna() == (mroz.inlf == 0)).all()
    assert mroz.wage.count() == 428


def test_each_load_is_a_fresh_copy():
    changed = datasets.load("phillips")
    changed.loc[0, "year"] = 0
    assert datasets.load("phillips").year[0] == 1948


@pytest.mark.parametrize("call", [datasets.load, datasets.describe])
def test_unknown_name_gets_a_suggestion(call):
    with pytest.raises(DataError, match="Did you mean mroz"):
        call("mroze")
