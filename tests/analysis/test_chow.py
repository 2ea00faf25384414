import pytest

import betahat as bh
from examples import close, panel


def test_matches_r():
    close(bh.fit("inf ~ unem", "phillips").chow("year >= 1974").F, 5.0347790394)


def test_too_few_rows_on_one_side_gives_the_predictive_test():
    d = panel()
    fit, early = bh.fit("y ~ x + w + e", d.assign(row=d.index)), bh.fit("y ~ x + w + e", d[:-2])
    assert fit.chow("row >= 94").df == (2, 90)
    close(fit.chow("row >= 94").F, (fit.rss - early.rss) / 2 / early.sigma**2)


def test_iv_with_effects_and_clusters():
    d = panel().assign(late=lambda d: d.t > 3)
    fit = bh.fit("y ~ x + [e ~ z1] | id", d, vcov="cluster(id)")
    by_hand = bh.fit("y ~ x * late + [e + e:late ~ z1 + z1:late] | id", d, vcov="cluster(id)")
    close(fit.chow("t > mean(t)").F, by_hand.test("late, x:late, e:late").F)


@pytest.mark.parametrize(("condition", "message"), [("t", "true or false"), ("t > 99", "does not split")])
def test_refusals(condition, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit("y ~ x", panel()).chow(condition)
