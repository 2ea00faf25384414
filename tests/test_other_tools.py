"""The figures that the R and Python calls in docs/coming-from.md gave, which betahat's own spelling must match."""

import pytest

import betahat as bh

WAGES = "log(wage) ~ educ + exper"
INSTRUMENTED = "log(wage) ~ exper + [educ ~ motheduc + fatheduc]"
POOLED = "invest ~ value + capital"
HOUSES = "log(price) ~ log(lotsize)"
LAWS = "l_homicide ~ event(post) | sid + year\nunit: sid\ntime: year\nvcov: cluster(sid)"
ECONOMY = "equation spend: consump ~ output + public_wages\nequation earn: output ~ consump + spending"

FIGURES = [
    ("mroz", WAGES, "educ", 0.109489, 0.014167),
    ("mroz", f"{WAGES}\nvcov: HC1", "educ", 0.109489, 0.013335),
    ("mroz", f"{WAGES}\nweights: hours", "educ", 0.112419, 0.014153),
    ("mroz", INSTRUMENTED, "educ", 0.066389, 0.031252),
    ("mroz", f"{INSTRUMENTED}\nmethod: liml", "educ", 0.066204, 0.031308),
    ("mroz", f"{INSTRUMENTED}\nmethod: gmm\nvcov: HC1", "educ", 0.065497, 0.033568),
    ("grunfeld", f"{POOLED} | firm + year", "value", 0.116681, 0.012933),
    ("grunfeld", f"{POOLED} | firm + year\nvcov: cluster(firm)", "value", 0.116681, 0.011475),
    ("grunfeld", f"{POOLED}\nvcov: CR2(firm)", "value", 0.114534, 0.016667),
    ("grunfeld", f"{POOLED} | firm\nvcov: DK(2)\ntime: year", "value", 0.110129, 0.018662),
    ("grunfeld", "invest ~ lag(value) | firm\ntime: year\nunit: firm", "lag(value)", 0.146255, 0.020559),
    ("grunfeld", "invest ~ value | firm[year]", "value", 0.128401, 0.011144),
    ("grunfeld", f"{POOLED}\nmethod: re\nunit: firm", "value", 0.109305, 0.009914),
    ("grunfeld", f"{POOLED}\nmethod: between\nunit: firm", "value", 0.134599, 0.026885),
    ("phillips", "inf ~ unem\nvcov: HAC(4)\ntime: year", "unem", 0.502378, 0.293307),
    ("castle", LAWS, "event[0]", 0.014334, 0.056303),
    ("houses", f"{HOUSES}\nweights: sampling(bedrooms)", "log(lotsize)", 0.547296, 0.034914),
    ("houses", f"{HOUSES}\nweights: frequency(bedrooms)", "log(lotsize)", 0.547296, 0.018859),
    ("klein", ECONOMY, "spend[output]", 0.458111, 0.067986),
    ("usmacro", "c(unemp, tbilrate) ~ 1\nmethod: var(2)", "unemp[lag(tbilrate, 1)]", -0.018457, 0.021822),
]


@pytest.mark.parametrize(("data", "spec", "name", "estimate", "std_error"), FIGURES)
def test_a_coefficient_and_its_error_are_the_other_tools(data, spec, name, estimate, std_error):
    fit = bh.fit(spec, data)
    assert (fit.params[name], fit.std_errors[name]) == pytest.approx((estimate, std_error), abs=5e-7)


def test_arima_is_rs_to_three_decimals():
    fit = bh.fit("unemp ~ 1", "usmacro", method="arima(2, 0, 0)")
    assert (fit.params["ar[1]"], fit.std_errors["ar[1]"]) == pytest.approx((1.646, 0.052), abs=5e-4)


def test_two_statistics_are_rs():
    wald, adf = bh.fit(WAGES, "mroz").test("educ = exper"), bh.series("unemp", "usmacro", lags=4)["adf"]
    assert (wald.F, adf.statistic) == pytest.approx((40.91139, -2.597981), rel=2e-7)
