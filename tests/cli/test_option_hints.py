import pytest

ROWS = "".join(f"{j},{j * j % 7}\n" for j in range(1, 30))


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("y,x\n" + ROWS + "1,2,3\n", "sep"),
        ("y;x\n1;1,500\n2;2,500\n4;3,500\n", "decimal"),
        ("y,x\n1,01/02/2020\n2,03/04/2020\n4,05/06/2020\n", "dates"),
        ("y,x\n1,2020-01-01\n2,2020-01-02\n3,2020-01-03\n4,soon\n", "missing"),
        ("y,x,x\n1,2,3\n2,3,5\n", "header"),
        ("y,x\n" + ROWS + "Total,5\n", "totals"),
        ("y,x\n" + "\0\1\2\3\xfe" * 50, "encoding"),
    ],
)
def test_advice_on_reading_says_how_the_option_is_typed(betahat, tmp_path, content, option):
    (tmp_path / "t.csv").write_bytes(content.encode("latin-1"))
    assert f"{option}: is written --{option}." in betahat("fit 'y ~ x' t.csv").err


def test_a_value_that_reads_like_advice_gets_no_hint(betahat, tmp_path):
    (tmp_path / "t.csv").write_text("y,x\n1,set sep: a\n2,b\n")
    error = betahat("fit 'y ~ log(x)' t.csv").err
    assert "set sep: a" in error and "command line" not in error


def test_a_cure_is_spelled_for_the_shell_or_the_file(betahat, tmp_path):
    assert "--unit firm" in betahat("fit 'invest ~ value' grunfeld --method re").err
    assert "with --unit." in betahat("fit 'invest ~ lag(value)' grunfeld --time year").err
    assert "tobit(left=0)" in betahat("fit 'hours ~ educ' mroz --method tobit").err
    (tmp_path / "re.bh").write_text("data: grunfeld\ninvest ~ value\nmethod: re\n")
    assert "unit: firm" in betahat("run re.bh").err and "unit: firm" in betahat("plan re.bh").err


def test_arguments_that_are_misplaced(betahat):
    assert "Put quotes around" in betahat("fit 'y ~ x' my data.csv").err
    assert 'betahat fit "y ~ x" "d.csv"' in betahat("run d.csv").err
