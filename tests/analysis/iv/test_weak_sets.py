import numpy as np
import pytest

import betahat as bh
from examples import WAGE_IV, close, panel, workers


def test_pinned_values():
    """Anderson-Rubin from R; the subvector and conditional tests from ivmodels."""
    fit = bh.fit(WAGE_IV, workers())
    close(fit.weak_iv_set("educ").intervals, [[-0.0189979171006, 0.135090883978]])
    close(fit.with_vcov("HC1").weak_iv_set("educ").intervals, [[-0.0251667738412, 0.138273596811]])
    close([(test := fit.test("educ = 0", method="clr")).chi2, test.pvalue], [3.43017953538, 0.0652130215524])
    close(fit.weak_iv_set(method="clr").intervals, [[-0.0041269, 0.1222799]], 0, 1e-6)
    two = bh.fit("log(wage) ~ [educ + exper ~ motheduc + fatheduc + age + huseduc]", workers())
    close(two.test("educ = 0", method="ar").F, 4.348857717981779)
    close(two.weak_iv_set("educ").intervals, [[0.0211365114, 0.1389052579]])


@pytest.mark.parametrize(
    ("method", "vcov"),
    [("ar", v) for v in ("classical", "HC3", "cluster(id)", "CR2(id)", "HAC")] + [("clr", "classical"), ("clr", "HC1")],
)
def test_a_set_is_exactly_what_its_test_accepts(method, vcov):
    shapes = set()
    for seed in range(9):
        d = panel(seed)
        d["e"] = d.u + d.v + d.z1 * (0.0, 0.3, 1.5)[seed % 3]
        d["y"] = (d.e + d.u + d.z2 * (seed == 2)) * 1e4
        fit = bh.fit("y ~ x + [e ~ z1 + z2]", d, vcov=vcov)
        found = fit.weak_iv_set("e", 0.9, method)
        shapes.add((len(found.intervals), bool(np.isinf(found.intervals).any())))
        for edge in filter(np.isfinite, np.ravel(found.intervals)):
            close(fit.test(f"e = {edge}", method).pvalue, 0.1, 1e-6)
        for value in np.tan(np.linspace(-1.57, 1.57, 7)) * 1e4:
            assert (value in found) == (fit.test(f"e = {value}", method).pvalue > 0.1)
    assert {(1, True), (1, False)} <= shapes and ((0, False) in shapes) == (method == "ar")


def test_a_disjoint_set():
    d = panel(1).assign(e=lambda d: d.v, y=lambda d: d.z1 + d.u)
    (low, high) = bh.fit("y ~ [e ~ z1]", d).weak_iv_set("e").intervals
    assert low[0] == -np.inf < low[1] < 0 < high[0] < high[1] == np.inf


def test_the_joint_test_is_a_regression_on_the_instruments():
    d = panel()
    fit = bh.fit("y ~ x + [e + e2 ~ z1 + z2 + z3]", d, vcov="cluster(id)")
    by_hand = bh.fit("I(y - e + 2 * e2) ~ x + z1 + z2 + z3", d, vcov="cluster(id)").test("z1, z2, z3")
    close(fit.test("e = 1, e + e2 = -1", method="ar").pvalue, by_hand.pvalue)
    for text, message in [("e = 1", "all of"), ("x = 0", "alone")]:
        with pytest.raises(bh.HypothesisError, match=message):
            fit.test(text, method="ar")


def test_a_restricted_fit_has_no_set_but_still_prints():
    fit = bh.fit("y ~ x + [e ~ v]", panel()).restrict("e = 1")
    assert "unrestricted fit" in " ".join(str(fit).split())
    with pytest.raises(bh.HypothesisError, match="unrestricted"):
        fit.weak_iv_set()


def test_no_set_when_the_instruments_fit_everything():
    with pytest.raises(bh.HypothesisError, match="exactly"):
        bh.fit("y ~ x + [e ~ z1 + z2]", panel().assign(e=lambda d: d.z1, y=lambda d: d.z2)).weak_iv_set("e")
