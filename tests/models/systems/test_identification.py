import numpy as np
import pytest

import betahat as bh
from stacked import KLEIN, MARKET, UNRELATED, same, sample, unrelated


def words(shown):
    return " ".join(str(shown).split())


def test_the_plan_picks_the_estimator_and_gives_each_condition():
    plan = bh.plan(MARKET, sample())
    assert (plan.estimator, plan.endogenous, plan.exogenous) == ("3SLS", ["p"], ["Intercept", "x", "w", "z"])
    assert "because p is an endogenous regressor" in plan.reason
    assert (
        "excludes 2 exogenous variables (w and z) for 1 endogenous regressor (p), so it is overidentified by 1"
        in words(plan)
    )
    assert "(x) for 1 endogenous regressor (p), so it is exactly identified. The rank condition holds" in words(plan)
    assert "SUR (seemingly unrelated regressions), because no regressor is endogenous" in words(
        bh.plan(UNRELATED, sample())
    )


def test_an_equation_that_fails_the_order_condition_is_named_with_what_it_lacks():
    with pytest.raises(bh.IdentificationError, match=r"^supply is not .*order.*no exogenous variable.*needs 1 more"):
        bh.plan(MARKET.replace("w + z", "x + z"), sample())


@pytest.mark.parametrize(
    "spec",
    [
        # Both of a's excluded variables reach y2 and y3 through one equation.
        "equation a: y1 ~ y2 + y3\nequation b: y2 ~ y3\nequation c: y3 ~ x + w",
        # The instruments are in no equation of a complete system, so they move nothing.
        "equation a: y1 ~ y2 + x\nequation b: y2 ~ y1 + x\ninstruments: z, w",
    ],
)
def test_the_rank_condition_is_judged_by_the_structure_and_not_by_chance(spec):
    with pytest.raises(bh.IdentificationError, match=r"^a is not identified, because the rank condition fails"):
        bh.plan(spec, sample())


def test_an_incomplete_system_may_take_instruments_from_outside():
    spec = "\n".join(line for line in KLEIN.splitlines() if "identity" not in line)
    fit = bh.fit(spec.replace("instruments:", "endogenous: profits, output\ninstruments: taxes + spending +"), "klein")
    assert fit.params.to_numpy() == pytest.approx(bh.fit(KLEIN, "klein").params.to_numpy(), rel=1e-10)


def test_a_rank_condition_that_fails_in_the_data_names_the_equation():
    d = sample()
    with pytest.raises(bh.IdentificationError, match="In equation supply: The rank condition fails"):
        bh.fit(MARKET, d.assign(x=d.w + d.z))


def test_ols_on_a_simultaneous_system_says_what_it_assumes():
    fit = bh.fit(MARKET, sample(), method="ols")
    assert "p is taken as exogenous" in fit.notes[0]
    assert "Not available" in fit.diagnose()["overidentification"].verdict


def test_two_equations_for_one_variable_ask_what_else_is_endogenous():
    (note,) = bh.fit(MARKET.removesuffix("endogenous: p"), sample()).notes
    assert "demand and supply explain the same variable, q" in note


@pytest.mark.parametrize(
    ("spec", "method", "message"),
    [
        ("y1 ~ x", "sur", "SUR is for several equations"),
        (UNRELATED, "logit", "logit fits one equation. For a system, the method is sur, 3sls, ols or 2sls"),
        (UNRELATED, "2sls", "2SLS needs an endogenous regressor"),
        (MARKET, "3sls(10)", "3sls takes only the word iterate"),
        (MARKET, "2sls(iterate)", "2sls takes no arguments"),
    ],
)
def test_a_method_that_does_not_suit_is_refused(spec, method, message):
    with pytest.raises(bh.Error, match=message):
        bh.plan(spec, sample(), method=method)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"a": "y1 ~ log(level) + x", "b": "y2 ~ y1 + z"}, r"outcome of b, y2, follows exactly from log\(level\), wh"),
        ({"a": "y1 ~ total + w", "b": "y2 ~ x + z"}, "outcome of b, y2, follows exactly from total and w, which"),
    ],
)
def test_an_outcome_under_another_name_is_not_taken_as_exogenous(spec, message):
    d = sample()
    d = d.assign(level=np.exp(d.y2), total=d.y2 + d.w, y2=d.y2.round(4))
    with pytest.raises(bh.IdentificationError, match=message):
        bh.fit(spec, d)
    assert bh.fit(spec, d, method="ols").equations["a"].params.to_numpy() == pytest.approx(bh.fit(spec["a"], d).params)
    assert bh.fit(spec, d, endogenous="level" if "level" in spec["a"] else "total").estimator == "3SLS"


def test_regressors_that_fit_an_outcome_only_for_want_of_rows_are_still_exogenous():
    d = sample(n=5)
    same(bh.fit(UNRELATED, d).params, unrelated(d).params, rtol=1e-6)


def test_a_huge_weight_in_an_identity_is_judged_without_overflow():
    d = sample().assign(total=lambda d: d.y1 + d.y2)
    with pytest.raises(bh.DataError, match=r"differ by about \d.\d+e\+155"):
        bh.fit(f"{UNRELATED}\nidentity: total = y1 + 1e155 * y2", d)
