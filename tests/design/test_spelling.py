import string

import dask.dataframe as dd
import numpy as np
import pytest

import betahat as bh
from betahat.design.spelling import likenesses, two_spellings
from examples import close, panel

NAMES = ["Acme", "Bolt Inc", "Core", "Dyna", "eBay", "FedEx", "Gate", "Hive", "JPMorgan", "McKay", "Nile", "Opal"]
STATES = ["AL", "CA", "CO", "NY", "OH", "TX", "WA"]


@pytest.mark.parametrize(
    ("text", "levels", "meant"),
    [
        ("Sao Paulo", ["São Paulo", "Rio"], "São Paulo"),
        ("north east", ["North-East", "north west"], "North-East"),
        ("US", ["U.S.", "UK"], "U.S."),
        ("B", ["a", "b"], "b"),
        ("6", ["06", "36"], "06"),
        ("Region 1", ["region1", "region2"], "region1"),
        ("regoin1", ["region1", "region2"], "region1"),
        ("New Yrok", ["New York", "Newark"], "New York"),
        ("femal", ["female", "male"], "female"),
        ("region3", ["region1", "region2"], None),
        ("region12", ["region1"], None),
        ("2019", ["2018"], None),
        ("male", ["female"], None),
        ("east", ["west"], None),
        ("unemployed", ["employed"], None),
        ("groupC", ["groupA", "control"], None),
        ("groupc", ["groupa", "groupb"], None),
        ("wave III", ["wave II"], None),
        ("USD", ["USA"], None),
        ("A-", ["A", "A+"], None),
        ("t-1", ["t1"], None),
        ("1.5", ["15", "1.05"], None),
    ],
)
def test_what_a_text_is_a_mistake_for(text, levels, meant):
    assert likenesses([text], levels)[text].meant(but=()) == meant


@pytest.mark.parametrize(
    ("levels", "slip"),
    [(NAMES, slip) for slip in ("ACME", "Bolt  Inc", "Bolt Inc.", " Core", "Dyna\xa0", "Ebay", "jpmorgan")]
    + [(STATES, "ny"), (STATES, "NY "), (["yes", "no"], "Yes"), (["9f3a", "77c1"], "9F3A")],
)
def test_two_spellings_are_found(levels, slip):
    assert two_spellings(levels) is None
    assert slip in two_spellings([*levels, slip])


@pytest.mark.parametrize("length", [1, 2, 3, 4, 11, 22])
@pytest.mark.parametrize("alphabet", [string.ascii_letters, string.ascii_letters + string.digits])
def test_ids_whose_case_matters_are_left_alone(length, alphabet):
    ids = ["".join(row) for row in np.random.default_rng(0).choice(list(alphabet), (500, length))]
    assert two_spellings(list({*ids, *(own.swapcase() for own in ids[:50])})) is None


@pytest.fixture(scope="module")
def d():
    d = panel().assign(firm=np.repeat(NAMES, 8), split=lambda d: d.id.where(d.index < 94, 99))
    d.loc[94:, "firm"] = "OPAL"
    return d


@pytest.mark.parametrize(
    "use",
    [
        lambda d, firm: bh.fit(f"y ~ x | {firm}", d),
        lambda d, firm: bh.fit(f"y ~ x | {firm}:I(t > 3)", d),
        lambda d, firm: bh.fit("y ~ x", d, vcov=f"cluster(t, {firm})"),
        lambda d, firm: bh.fit("y ~ x", d).with_vcov(f"CR2({firm})"),
        lambda d, firm: bh.fit("y ~ lag(x)", d, time="t", unit=firm),
        lambda d, firm: bh.fit("y ~ x", dd.from_pandas(d, npartitions=48), vcov=f"cluster({firm})"),
        lambda d, firm: bh.fit("y ~ x", dd.from_pandas(d, npartitions=3)).with_vcov(f"cluster({firm}:g)"),
    ],
)
def test_a_group_spelt_two_ways_is_refused_with_a_cure_that_works(d, use):
    with pytest.raises(bh.DataError, match=r"both 'OPAL' and 'Opal'.*C\(firm\)"):
        use(d, "firm")
    close(use(d, "C(firm)").std_errors, use(d, "split").std_errors)


def test_a_spelling_outside_the_sample_splits_nothing(d):
    assert bh.fit("y ~ x | firm", d, where="split != 99").nobs == 94
