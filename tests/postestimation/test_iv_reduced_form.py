import numpy as np
import pytest

import betahat as bh
from examples import close, panel


@pytest.mark.parametrize("method", ["2sls", "liml", "gmm"])
@pytest.mark.parametrize("effects", ["", "| id"])
def test_it_is_least_squares_on_the_same_rows(method, effects):
    d = panel()
    d.loc[d.index[:5], "e"] = np.nan
    options = {"vcov": "cluster(id)", "weights": "wt"}
    fit = bh.fit(f"log(p) ~ x + offset(w) + [e ~ z1 + z2 + I(2 * z2)] {effects}", d, method=method, **options)
    direct = bh.fit(f"log(p) ~ x + z1 + z2 + I(2 * z2) + offset(w) {effects}", d.dropna(subset="e"), **options)
    found = fit.restrict("x = 0").reduced_form_fit
    close(found.tidy().dropna(), direct.tidy().dropna())
    close(found.fitted, direct.fitted)
    close(found.predict(d.drop(columns="e"), "median"), direct.predict(d, "median"))
    close(
        [found.rsquared, found.nobs, found.test("z1 = x").F],
        [direct.rsquared, direct.nobs, direct.test("z1 = x").F],
    )
    assert str(found).splitlines()[0] == str(direct).splitlines()[0]


def test_the_ratio_to_the_first_stage_is_the_estimate():
    fit = bh.fit("y ~ x + [e ~ z1]", panel())
    table = fit.reduced_form(0.9)
    assert table.index.names == ["endogenous", "exogenous"]
    close(table.estimate["y", "z1"] / table.estimate["e", "z1"], fit.params["e"])
    close(table.loc["e"], fit.first_stage_fits["e"].tidy(0.9))
    assert "z1" in str(bh.table([fit.first_stage_fits["e"], fit.reduced_form_fit, fit]))


def test_it_agrees_with_an_exactly_identified_system():
    d = panel()
    system = bh.fit({"main": "y ~ x + e", "stage": "e ~ x + z1"}, d, method="2sls")
    alone = bh.fit("y ~ x + [e ~ z1]", d).reduced_form().estimate
    close(system.reduced_form().estimate[alone.index], alone)
    close(system.equations["main"].reduced_form().estimate, alone)
    with pytest.raises(bh.DataError, match="several outcomes"):
        _ = system.reduced_form_fit


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("y ~ x", {}, "no instruments"), ("y ~ [e ~ z1]", {"method": "re", "unit": "id"}, "variances of its own")],
)
def test_refusals(formula, options, message):
    with pytest.raises(bh.DataError, match=message):
        bh.fit(formula, panel(), **options).reduced_form()
