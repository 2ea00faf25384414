"""A column with value labels gives the results that its codes would."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import betahat as bh
from examples import close

PANEL = {"unit": "sid", "time": "year"}
# In each, the text sorts against the codes.
LABELS = {
    "treat": {0: "Untreated", 1: "Treated"},
    "post": {0: "Before", 1: "After"},
    "size": {-9: "Refused", 1: "small", 2: "medium", 3: "large"},
}
CODES = bh.datasets.load("castle")[["sid", "year", "post", "l_homicide", "poverty"]].astype(float)
CODES = CODES.assign(treat=CODES.groupby("sid").post.transform("max"), size=np.array([-9.0, 1, 2, 3])[CODES.index % 4])


@pytest.fixture(scope="module", params=["dta", "sav"])
def labelled(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / f"c.{request.param}"
    if request.param == "dta":
        CODES.to_stata(path, write_index=False, value_labels=LABELS)
    else:
        pyreadstat.write_sav(CODES, path, variable_value_labels=LABELS)
    return path


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("i(post) | sid + year", {}),
        ("i(post) + i(treat)", {}),
        ("i(year, treat, ref=2005) | sid + year", {}),
        ("treat + i(year, treat, ref=2005)", {}),
        ("i(year, ever(post, by=sid), ref=2005) | sid + year", {}),
        ("i(treat, ref=1)", {}),
        ("event(post)", PANEL),
        ("poverty", {"where": "treat"}),
        ("i(size)", {"where": "size > 0"}),
    ],
)
def test_the_fit_is_that_of_the_codes(labelled, right, options):
    ours, plain = (bh.fit(f"l_homicide ~ {right}", own, **options) for own in (labelled, CODES))
    close(ours.params.to_numpy(), plain.params.to_numpy())
    close(ours.std_errors.to_numpy(), plain.std_errors.to_numpy())
    rows = CODES.index[(CODES["size"] > 0) & (CODES.treat == 1)]
    close(ours.predict(bh.read(labelled).loc[rows]), plain.predict(CODES.loc[rows]))


def test_the_effect_of_a_labelled_dummy_within_i(labelled):
    ours, plain = (bh.fit("l_homicide ~ i(year, treat, ref=2005)", own) for own in (labelled, CODES))
    close(ours.marginal_effects().estimate.to_numpy(), plain.marginal_effects().estimate.to_numpy())


def test_no_answer_comes_last_and_groups_follow_the_codes(labelled):
    names = [f"size[T.{own}]" for own in ("medium", "large", "Refused")]
    assert list(bh.fit("l_homicide ~ i(size)", labelled).params.index[1:]) == [own.replace("T.", "") for own in names]
    assert list(bh.fit_many("l_homicide ~ poverty", labelled, by="size")) == ["small", "medium", "large", "Refused"]


def test_the_same_labels_on_other_codes_are_another_design(labelled, tmp_path):
    CODES.assign(treat=CODES.treat + 1).to_stata(
        path := tmp_path / "d.dta", value_labels={"treat": {1: "Untreated", 2: "Treated"}}
    )
    found = [bh.fit("l_homicide ~ C(treat, ref=1)", own).params.iloc[1] for own in (labelled, path)]
    close(found[0], -found[1])


def test_the_note_on_staggering_advises_what_runs(labelled):
    fit, of_codes = (bh.fit("l_homicide ~ post | sid + year", own) for own in (labelled, CODES))
    (note,) = fit.notes
    close(fit.params["post[T.Before]"], -of_codes.params["post"])  # as in release 0.1.0
    assert note.partition(",")[2].partition("write")[0] == of_codes.notes[0].partition(",")[2].partition("write")[0]
    advised = note.partition("write ")[2].partition(" in its place")[0]
    ours, plain = (
        bh.fit(f"l_homicide ~ {advised}", labelled, **PANEL),
        bh.fit("l_homicide ~ event(post)", CODES, **PANEL),
    )
    close(ours.params, plain.params)


def test_an_event_of_text_asks_for_the_level():
    with pytest.raises(bh.DataError, match=r"holds 'no' and 'yes'\. Write event\(law == "):
        bh.fit("l_homicide ~ event(law)", CODES.assign(law=np.where(CODES.post, "yes", "no")), **PANEL)


def test_balance_sets_1_against_0_and_says_so(labelled):
    table, means = bh.balance(labelled, "poverty", by="treat"), CODES.groupby("treat").poverty.mean()
    close(table.tidy().difference["poverty", "Treated"], means[1] - means[0])
    assert table.notes[0] == "Differences are Treated minus Untreated."
    assert bh.balance(labelled, "poverty", by="treat", control=1).notes[0] == "Differences are Untreated minus Treated."


def test_a_summary_of_all_columns_leaves_out_those_it_cannot_take(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2, 6], "clock": [60.0, 90, 30], "zip": ["01", "02", "03"]})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_format={"clock": "TIME8"})
    table = bh.describe(path)
    assert table.tidy()["mean"].to_dict() == {"x": 3}
    assert table.notes[0].endswith(": clock.") and table.notes[1].startswith("Left out: zip ")
    for name in ("clock", "zip"):
        with pytest.raises(bh.DataError, match=name):
            bh.describe(path, name)
