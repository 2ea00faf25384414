import pytest

import betahat as bh
from examples import close, panel


def test_options_in_a_spec_equal_those_beside_it(tmp_path):
    panel().to_csv(path := tmp_path / "panel.csv", sep=";", index=False)
    fit = bh.fit(
        f"y ~ x\ndata: {path}\nsep: semicolon\nheader: 1\nstream: yes\nvcov: HC1 # robust\nweights: wt\nH0: x = 1"
    )
    expected = bh.fit("y ~ x", panel(), vcov="HC1", weights="wt")
    close(fit.tests[0].F, expected.test("x = 1").F)
    assert "streamed" in fit.plan.data


def test_an_option_may_be_given_twice_only_if_both_agree():
    assert str(bh.plan("y ~ x\nvcov: HC1", panel(), vcov="HC1").model.covariance) == "HC1"
    with pytest.raises(bh.SpecError, match="both in the spec and beside it"):
        bh.fit("y ~ x\nvcov: HC1", panel(), vcov="HC3")


def test_a_file_comes_before_a_bundled_data_set_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert bh.fit("educ ~ 1", "mroz").nobs == 753
    (tmp_path / "mroz").write_text("educ,x\n1,1\n2,3\n")
    assert bh.fit("educ ~ 1", "mroz").nobs == 2


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        ("y ~ x", {"data": None}, "no data"),
        ("y ~ x", {"data": "morz"}, "Did you mean mroz"),
        ("y ~ x", {"weights": panel().wt}, "weights is text"),
        ("y ~ x", {"functions": {"f": 3}}, "maps names to functions"),
        ("y ~ x", {"sep": ";"}, "a table already"),
        ("y ~ x", {"stream": "no"}, "True or False"),
        ("y ~ x\nstream: maybe", {}, "true or false"),
        ("y ~ x\nH0: w = 0", {}, r"\bw\b"),
        ("y ~ f(x)", {"functions": {"f": lambda x: x[1:]}}, "one value for each row"),
        ("y ~ f(x)", {"functions": {"f": lambda x: x.nothing}}, "failed with AttributeError"),
    ],
)
def test_a_bad_argument_is_named(spec, options, cause):
    with pytest.raises(bh.Error, match=cause):
        bh.fit(spec, **{"data": panel(), **options})


def test_a_bundled_data_set_can_be_read_but_takes_no_reading_option():
    assert len(bh.read("mroz")) == 753
    with pytest.raises(bh.DataError, match="missing says how to read a file"):
        bh.fit("hours ~ educ", "mroz", missing="0")
