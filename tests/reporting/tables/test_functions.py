import pytest

import betahat as bh
from examples import close, panel

D = panel()


def test_a_row_shows_the_first_function_that_each_model_has():
    options = {"data": "castle", "unit": "sid", "time": "year", "vcov": "cluster(sid)"}
    two_way, event = (bh.fit(f"l_homicide ~ {own} | sid + year", **options) for own in ("post", "event(post)"))
    table = bh.table({"A": two_way, "B": event}, estimates={"Effect": ["att", "post"]}, drop="event")
    found, att = table.tidy(), event.estimate("att")
    assert list(found.index) == [("A", "Effect"), ("B", "Effect")]
    close(found["std_error"], [two_way.std_errors["post"], att.std_error])
    close(found.loc[("B", "Effect"), ["estimate", "pvalue"]], [att.estimate, att.safeguard.pvalue])


def test_the_intervals_are_at_the_level_that_the_fits_share():
    fits = [bh.fit("y ~ x + w", D, level=0.9), bh.fit("y ~ x + w", D, level=0.9, method="bayes")]
    table = bh.table(fits, estimates="x + w", parentheses="ci")
    assert "90% confidence" in str(table) and "90% credible" in str(table)
    for name, fit in zip(("(1)", "(2)"), fits, strict=True):
        close(table.tidy().loc[(name, "x + w"), ["lower", "upper"]], fit.estimate("x + w").conf_int(0.9))
        close(table.tidy().loc[(name, "x"), ["lower", "upper"]], fit.conf_int(0.9).loc["x"])
    assert "95% confidence" in str(bh.table([fits[0], bh.fit("y ~ x", D)], parentheses="ci"))


def test_a_label_may_be_a_coefficients_name():
    fit = bh.fit("y ~ x + w", D)
    rows = bh.table([fit], estimates={"x": "2 x"}).to_dict()["rows"]
    assert [row[1] for row in rows if row[0] == "x"] == [f"{own * fit.params['x']:.3f}***" for own in (2, 1)]


@pytest.mark.parametrize("estimates", [{"Sum": ["nothing", "x"]}, "slopes", {"Sum": []}])
def test_a_function_that_no_model_has_is_an_error(estimates):
    with pytest.raises(bh.Error):
        bh.table([bh.fit("y ~ x + w", D)], estimates=estimates)


def test_an_event_studys_own_words_choose_rows_and_label_tests():
    fit = bh.fit("l_homicide ~ event(post)\nH0: att = 0", "castle", unit="sid", time="year")
    table = bh.table([fit], keep="pre", tests="pre = 0")
    assert list(table.tidy().loc["(1)"].index) == [f"event[{-k}]" for k in range(10, 1, -1)]
    assert {"H0: att = 0", "H0: pre = 0"} <= {row[0] for row in table.to_dict()["rows"]}
