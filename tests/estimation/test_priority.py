"""Each fit is set against least squares on exactly the columns that should stay."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close, panel


@pytest.fixture(scope="module")
def d():
    d = panel()
    d["treated"], d["post"] = 1.0 * (d.id >= 7), 1.0 * (d.t >= 4)
    d["arm"], d["region"] = np.where(d.treated, "treated", "control"), np.array(list("NSW"))[d.id // 4]
    d["macro"], d["rate"], d["D"] = np.sqrt(d.t + 1), np.cos(d.t), d.treated * d.post
    return d.assign(ever=d.treated, early=1.0 * (d.id < 3), late=1.0 * d.id.between(3, 6), year=d.t + 2000)


def dummies(labels, without=None):
    return pd.get_dummies(labels, dtype=float).drop(columns=[] if without is None else [without])


def least_squares(d, first, *others):
    return np.linalg.lstsq(np.column_stack([first, *others]), d.y, rcond=None)[0][: first.shape[1]]


def lost(fit):
    return list(fit.params.index[fit.params.isna()])


@pytest.mark.parametrize(
    ("right", "reference"),
    [
        ("C(t, ref=3):treated | id + t", 3),
        ("treated:C(t, ref=3) | id + t", 3),
        ("C(t):treated | id + t", 0),
        ("C(t, sas):treated | id + t", 7),
        ("C(t, ref=3)*treated | id + t", 3),
        ("C(t, ref=3):arm | id + t", 3),
        ("C(t, ref=3)*arm + C(id)", 3),
        ("C(t, ref=3):treated + D | id + t", 3),
        ("D + treated:year + C(t, ref=3):treated | id + t", 3),
        *[(" + ".join(terms), 3) for terms in permutations(["C(t, ref=3):treated", "C(id)", "C(t)"])],
        *[(" + ".join(terms), 3) for terms in permutations(["C(t, ref=3):C(treated)", "C(id)", "C(t)"])],
        ("C(t, ref=3):treated + C(t) + ever", 3),
        ("C(t, ref=3):treated + C(t) + early + late", 3),
    ],
)
def test_an_event_study_loses_its_reference(d, right, reference):
    params = bh.fit(f"y ~ {right}", d).params.dropna()
    events = params[params.index.str.contains(":") & ~params.index.str.contains("control")]
    close(events, least_squares(d, dummies(d.t, reference).mul(d.treated, axis=0), dummies(d.id), dummies(d.t)))


def test_the_note_names_the_reference(d):
    (note,) = bh.fit("y ~ C(t, ref=3):treated | id + t", d).notes
    assert note.startswith("Dropped C(t, ref=3)[3]:treated (the reference level) because")


def test_many_columns_of_the_reference_are_marked_once(d):
    (note,) = bh.fit("y ~ C(t):C(treated) | id + t", d).notes
    assert note.count("(the reference level)") == 1 and note.count("C(treated)[0]") > 1


def test_both_blocks_of_an_instrumented_event_study_lose_their_reference(d):
    d = d.assign(offer=d.groupby("id").z1.transform("mean"), dose=d.groupby("id").e.transform("mean"))
    fit = bh.fit("y ~ [C(t, ref=3):dose ~ C(t, ref=3):offer] | id + t", d)
    sides = [" + ".join(f"I((t == {t}) * {name})" for t in range(8) if t != 3) for name in ("dose", "offer")]
    close(fit.tidy().dropna(), bh.fit("y ~ [{} ~ {}] | id + t".format(*sides), d).tidy())
    assert any("instrument C(t, ref=3)[3]:offer (the reference" in note for note in fit.notes)


def test_a_second_lost_level_is_said_plainly(d):
    fit = bh.fit("y ~ C(since, ref=-1) | id + t", d.assign(since=d.t - 2 - d.id % 3))
    assert lost(fit) == ["C(since, ref=-1)[T.5]"]
    assert "not enough" in fit.notes[-1] and "[T.5] had to be zero as well" in fit.notes[-1]


def test_an_exogenous_regressor_outranks_an_instruments_dummies(d):
    fit = bh.fit("y ~ macro + [e ~ C(t)]", d)
    assert not lost(fit) and fit.notes[-1].endswith("only the first stage.")


def test_a_reference_that_keeps_its_column_is_noted(d):
    assert "keeps its reference level" in bh.fit("y ~ C(t, ref=3):treated | t", d).notes[0]
    assert not bh.fit("y ~ treated + C(t, ref=3):treated | t", d).notes


@pytest.mark.parametrize(
    ("explained", "others"),
    [
        (["macro"], ["x", "C(t)"]),
        (["macro", "rate"], ["C(t, sum)"]),
        (["macro"], ["0", "C(t, ref=2)"]),
        (["year", "post"], ["C(t)"]),
        (["poly(t, 2)"], ["C(t)"]),
        (["x:macro"], ["x:C(t)"]),
        (["x:macro"], ["x", "x:C(t)"]),
        (["g:macro"], ["g:C(t)"]),
        (["treated", "post"], ["D", "C(id)", "C(t)"]),
        (["region"], ["C(id)", "x"]),
        (["arm", "C(post)"], ["C(id)", "C(t)"]),
        (["macro"], ["C(t)", "[e ~ z1]"]),
    ],
)
def test_what_dummies_explain_has_no_estimate_in_any_order(d, explained, others):
    expected = bh.fit(f"y ~ {' + '.join(others)}", d)
    for terms in ([*explained, *others], [*others, *explained]):
        fit = bh.fit(f"y ~ {' + '.join(terms)}", d)
        close(fit.fitted, expected.fitted)
        if "g:macro" not in terms:
            close(fit.tidy().dropna().sort_index(), expected.tidy().sort_index(), 1e-7)
            close(
                [fit.F, fit.rsquared, *fit.vif().dropna().sort_index()],
                [expected.F, expected.rsquared, *expected.vif().sort_index()],
            )
        assert (
            fit.params[[str(column.term) in explained or "poly" in column.name for column in fit._fit.names.parameters]]
            .isna()
            .all()
        )


def test_the_intercept_stays(d):
    assert lost(bh.fit("y ~ one + C(t) + post + I(1 - post)", d.assign(one=1))) == ["one", "post", "I(1 - post)"]


def test_an_empty_cell_costs_the_interaction_and_not_a_main_effect(d):
    fit = bh.fit("y ~ C(id)*C(post)", d, where="id != 5 | post")
    assert lost(fit) == ["C(id)[T.5]:C(post)[T.1]"]


def test_a_stream_makes_the_same_choice(d, tmp_path):
    d.to_parquet(path := tmp_path / "d.parquet")
    fit = bh.fit("y ~ macro + C(t, ref=3):treated + C(id) + C(t)", path, stream=True)
    assert lost(fit) == ["macro", "C(t, ref=3)[3]:treated"]
