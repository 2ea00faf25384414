import json
import re

import pytest

import betahat as bh
from posteriors import PRIOR, bayes, sample

FREQUENTIST = re.compile(r"p-value|\bp [=<] |confidence|std\. error|standard errors|\*|Reject|Covariance", re.I)


@pytest.fixture(scope="module")
def fit():
    return bh.fit(f"y ~ x + w\nmethod: bayes\nprior: {PRIOR}\nH1: x > 0\nH0: w = 0", sample())


def test_all_that_it_shows_is_in_bayesian_words(fit, tmp_path):
    fit.report(tmp_path / "r.html")
    page = re.sub(r"<style>.*</style>|src=\"[^\"]*\"", "", (tmp_path / "r.html").read_text("utf-8"), flags=re.S)
    tables = [bh.table(fit, fit.restrict("x > 0"), parentheses=below) for below in ("se", "ci")]
    for text in (page, *map(str, (fit, fit.plan, fit.diagnose(), *tables))):
        assert not FREQUENTIST.findall(text)
    assert all(word in page for word in ("credible", "Posterior means", "Bayes factor", "Predictive check"))
    assert "95% credible intervals" in str(tables[1]) and "deviations in brackets" in tables[0].to_csv()


def test_the_summary_sets_three_estimates_side_by_side(fit):
    (line,) = [own.split()[1:] for own in str(fit).splitlines() if own.startswith("x ")]
    ols = bh.fit("y ~ x + w", sample())
    right = [0.5, 0.4, ols.params.x, ols.std_errors.x, fit.params.x, fit.std_errors.x]
    assert list(map(float, line)) == pytest.approx(right, rel=0.005)


def test_beside_least_squares_only_that_has_stars(fit):
    table = bh.table({"B": fit, "O": bh.fit("y ~ x + w", sample())}, tests=["x > 0.5"])
    frame = table.to_frame()
    assert "*" in frame.loc["x", "O"] and "*" not in frame.loc["x", "B"]
    assert frame.loc["x > 0.5", "B"] == f"P {fit.test('x > 0.5').probability:.4f}"
    assert frame.loc["H0: w = 0", "B"].startswith("BF ") and "B: posterior means" in str(table)
    with pytest.raises(bh.SpecError, match="no t or p"):
        bh.table(fit, parentheses="p")


def test_json_has_no_tests_of_significance(fit):
    found = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert not re.search("pvalue|tstats", str(found)) and not found["conflict"]["found"]
    assert found["log_marginal_likelihood"] == fit.log_marginal_likelihood
    assert [found["tests"][0]["probability"], found["tests"][1]["bayes_factor"]] == [
        fit.tests[0].probability,
        fit.tests[1].bayes_factor,
    ]


def test_a_simulated_posterior_says_so():
    fit = bayes().restrict("w > 0")
    assert "100,000 independent draws" in str(fit) and "100,000 independent draws" in str(bh.table(fit))
    assert (fit.tidy().simulation_error > 0).all() and "simulation_error" not in bayes().tidy()


def test_a_short_dynamic_panel_is_warned_of_as_under_least_squares():
    assert "Nickell" in " ".join(bayes("emp ~ lag(emp) | firm", "empluk", None, unit="firm", time="year").notes)


def test_a_one_sided_factor_has_a_row_of_its_own():
    rows = bh.table(bayes(), tests=["x = 0", "H0: x = 0; H1: x < 0"]).to_frame().index
    assert {"H0: x = 0", "H0: x = 0; H1: x < 0"} <= set(rows)
