"""Absorbed slopes give what their columns would as regressors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import betahat as bh
from betahat.reporting.equation import model_equations
from examples import close, panel

# Each with the same model in dummies. These take t, since years near 2000 cost explicit columns their digits.
MODELS = {
    "id[year]": "C(id) + C(id):t",
    "id[year] + year": "C(id) + C(id):t + C(t)",
    "year + id[year, year^2]": "C(id) + C(id):t + C(id):I(t^2) + C(t)",
    "id + g[w, p] + year": "C(id) + C(g) + C(g):w + C(g):p + C(t)",
    "id[year] + g[year] + region:year": "C(id) + C(id):t + C(g) + C(g):t + C(region):C(t)",
    "id + region[year] + year": "C(id) + C(region):t + C(t)",
    "id[year] + region[year]": "C(id) + C(id):t",
    "region:g[w]": "C(region):C(g) + C(region):C(g):w",
}


def firms(seed=0, units=14, periods=9):
    d = panel(seed, units, periods).sample(frac=0.9, random_state=seed)
    d = d.assign(year=d.t + 2000, region=d.id % 2, y=d.y + d.id * d.t / 5, other=np.arange(len(d)) % 11)
    return d.assign(count=np.random.default_rng(seed).poisson(np.exp(1.5 + d.x / 3 + (d.id - 7) * d.t / 50)))


def both(effects, right="y ~ x + e", d=None, **options):
    d = firms() if d is None else d
    return bh.fit(f"{right} | {effects}", d, **options), bh.fit(f"{right} + {MODELS[effects]}", d, **options)


@pytest.mark.parametrize("effects", MODELS)
@pytest.mark.parametrize("weights", [None, "wt"])
def test_least_squares(effects, weights):
    fit, dummies = both(effects, weights=weights)
    assert fit.df_resid == dummies.df_resid
    close(fit.residuals, dummies.residuals, atol=1e-9)
    close(fit.influence(), dummies.influence(), 1e-7, 1e-10)
    close([fit.rsquared, fit.rsquared_adj, fit.aic], [dummies.rsquared, dummies.rsquared_adj, dummies.aic])
    for vcov in ("classical", "HC1", "HC2", "HC3", "cluster(other)", "CR2(other)", "CR2(id)", "CR3(other)"):
        close(fit.with_vcov(vcov).tidy(), dummies.with_vcov(vcov).tidy().loc[["x", "e"]], 1e-6)
    new = firms().assign(x=1.0, w=lambda d: d.w + 1)
    close(fit.predict_interval(new), dummies.predict_interval(new), 1e-7)
    close(pickle.loads(pickle.dumps(fit)).predict(new), dummies.predict(new))


@pytest.mark.parametrize("method", ["2sls", "liml", "gmm"])
def test_instruments(method):
    fit, dummies = both("id[year] + year", "y ~ x + [e ~ z1 + z2]", method=method, weights="wt")
    close(fit.tidy(), dummies.tidy().loc[["x", "e"]], 1e-7)
    close(fit.first_stage, dummies.first_stage, 1e-7)
    close(fit.reduced_form_fit.fitted, dummies.reduced_form_fit.fitted)


def test_slopes_within_clusters_take_no_degrees_of_freedom():
    fit, dummies = both("id[year] + year", vcov="cluster(id)")
    counted = 2 + 1 + 7  # the regressors, the constant, and what the years add to the firms' trends
    close(fit.std_errors, dummies.std_errors[["x", "e"]] * np.sqrt(dummies.df_resid / (fit.nobs - counted)))


def test_the_units_and_origin_of_the_variable_do_not_matter():
    d = firms().assign(date=lambda d: pd.Timestamp("2020-01-01") + pd.to_timedelta(7 * d.t, "D"))
    expected = bh.fit("y ~ x | id[t] + t", d)
    for variable in ("date", "I(1.7e9 + t)", "I(2000 + t/12)", "I(t * 1e-30)"):
        fit = bh.fit(f"y ~ x | id[{variable}] + t", d)
        close(fit.tidy(), expected.tidy(), 1e-9)
        close(fit.predict(d), expected.fitted, 1e-9)
        assert fit.df_resid == expected.df_resid
    cubic, centred = (bh.fit(f"y ~ x | id[{t}, {t}^2, {t}^3] + t", d) for t in ("year", "t"))
    close(cubic.tidy(), centred.tidy(), 1e-8)
    assert cubic.df_resid == centred.df_resid


def test_short_and_constant_levels():
    d = firms()
    d = d[(d.id > 1) | (d.groupby("id").cumcount() <= d.id)]  # one row for firm 0, and two for firm 1
    d = d.assign(t=d.t.where(d.id != 2, 4), year=d.year.where(d.id != 2, 2004))
    for effects in ("id[year] + year", "year + id[year, year^2]"):
        fit, dummies = both(effects, d=d)
        close(fit.tidy(), dummies.tidy().loc[["x", "e"]])
        assert (fit.df_resid, fit.nobs) == (dummies.df_resid, len(d) - 1)
        assert "not estimated for 1 level of id, in which it does not vary" in " ".join(fit.notes)
        assert np.isnan(fit.fixed_effects()["id[year]"][2])
        close(fit.predict(d[d.id > 0]), fit.fitted)
        with pytest.raises(bh.DataError, match="a slope that it does not determine"):
            fit.predict(d[d.id == 2].assign(year=2005))


@pytest.mark.parametrize("seed", range(12))
def test_rank_of_sparse_panels(seed):
    d = panel(seed, 25, 12).assign(region=lambda d: d.id % 3).sample(frac=0.33, random_state=seed)
    fit = bh.fit("y ~ x | id[t] + region:t + g[t, w]", d, weights="wt")
    d = d.loc[fit.residuals.index]
    firm, cell, g = (pd.get_dummies(own).to_numpy(float) for own in (d.id, 100 * d.region + d.t, d.g))
    columns = np.column_stack([d.x, firm, cell, g, firm * d[["t"]].values, g * d[["t"]].values, g * d[["w"]].values])
    assert fit.df_resid == len(d) - np.linalg.matrix_rank(columns)
    root = np.sqrt(d[["wt"]].values)
    close(fit.params["x"], np.linalg.lstsq(columns * root, d.y * root[:, 0])[0][0], 1e-7)


def test_rank_along_a_chain_of_short_trends():
    units, rng = np.arange(2100).repeat(3), np.random.default_rng(0)
    d = pd.DataFrame({"id": units, "t": units % 700 + np.arange(6300) % 3, "y": rng.normal(size=6300)})
    assert bh.fit("y ~ 1 | id[t] + t", d).df_resid == 6300 - 2 * 2100 - (702 - 2)


def test_a_light_row_of_a_level_that_lacks_a_slope_is_predicted():
    d = firms().assign(t=lambda d: d.t % 2 * 0.3 + 2000.1, wt=lambda d: np.where(d.t % 2, 1e-9, 1) * d.wt)
    fit = bh.fit("y ~ x | id[t, t^2]", d, weights="wt")
    close(fit.predict(d), fit.fitted, 1e-7)


def test_what_the_trends_absorb_is_dropped():
    fit = bh.fit("y ~ x + year + I(id * (year - 2003)^2) | id[year, year^2]", firms())
    assert fit.params.isna().tolist() == [False, True, True]


def test_the_effects_add_up_to_the_fit_and_extrapolate():
    d = firms()
    fit = bh.fit("y ~ x | id[year, w] + g", d)
    found, new = fit.fixed_effects(), d.assign(year=2030)
    assert list(found) == ["id", "id[year]", "id[w]", "g"]
    own = new.id.map(found["id"]) + new.id.map(found["id[year]"]) * 2030 + new.id.map(found["id[w]"]) * new.w
    close(fit.predict(new), fit.params["x"] * new.x + own + new.g.map(found["g"]))
    assert fit.predict(d.assign(w=np.nan)).isna().all()


def test_comparison_tests_the_slopes():
    d = firms()
    small, large = (bh.fit(f"y ~ x | {effects} + year", d) for effects in ("id", "id[year]"))
    F = (small.rss - large.rss) / 13 / large.sigma**2
    assert f"F(13, {large.df_resid}) = {F:.2f}"[:-1] in str(bh.compare(small, large))


@pytest.mark.parametrize("effects", ["id[year]", "id[year] + year", "id + g[w, p] + year"])
@pytest.mark.parametrize(("outcome", "method"), [("count", "poisson"), ("I(u + x > 0)", "logit(conditional=FALSE)")])
def test_likelihoods(effects, outcome, method):
    d = firms(1, 6, 40).assign(count=lambda d: np.minimum(d["count"], 9))
    fit, dummies = both(effects, f"{outcome} ~ x + z1", d, method=method, weights="wt", vcov="classical")
    assert (fit.nobs, fit.df_resid) == (dummies.nobs, dummies.df_resid)
    close(fit.loglik, dummies.loglik)
    for vcov in ("classical", "HC1", "HC3"):
        close(fit.with_vcov(vcov).tidy(), dummies.with_vcov(vcov).tidy().loc[["x", "z1"]], 1e-6)
    close(*(own.marginal_effects().loc["x", ["estimate", "std_error"]] for own in (fit, dummies)), 1e-6)
    new = d.loc[fit.fitted.index].assign(x=0.0)
    close(fit.predict_interval(new, "confidence"), dummies.predict_interval(new, "confidence"), 1e-6)


@pytest.mark.parametrize("effects", ["id[year] + year", "year + id[year, year^2]"])
def test_a_trend_that_separates(effects):
    d = firms()
    d.loc[(d.id == 3) & (d.t < d.t[d.id == 3].max()), "count"] = 0
    d.loc[(d.id == 9) & (d.t != 4), "count"] = 0  # which only a parabola can fit
    fit = bh.fit(f"count ~ x | {effects}", d, method="poisson")
    rest = bh.fit(f"count ~ x | {effects}", d[~d.id.isin([3, 9] if "^" in effects else [3])], method="poisson")
    assert fit.nobs == rest.nobs
    close(fit.tidy(), rest.tidy(), 1e-7)


def test_systems_and_posteriors():
    d, own = firms(), "id[year] + year"
    fit = bh.fit({"a": f"y ~ x + e | {own}", "b": f"e ~ z1 | {own}"}, d, method="2sls")
    close(fit.params["a[e]"], bh.fit(f"y ~ x + [e ~ z1] | {own}", d).params["e"])
    close(fit.predict(d, scale="reduced")["e"], fit.fitted["b"])
    close(
        bh.fit(f"y ~ x | {own}", d, method="bayes").conf_int().iloc[0],
        bh.fit(f"y ~ x | {own}", d).conf_int().iloc[0],
        1e-6,
    )


@pytest.mark.parametrize("spelling", ["id + id[w] + id[p]", "id[w + p]", "(id)[p, w, w]"])
def test_spellings(spelling):
    close(bh.fit(f"y ~ x | {spelling}", firms()).tidy(), bh.fit("y ~ x | id[w, p]", firms()).tidy())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x | id[]", {}, "hold the variable"),
        ("y ~ x | id[[year]]", {}, r"write id\[year\]"),
        ("y ~ x | id[yaer]", {}, "no column yaer"),
        ("y ~ x | id[w:p]", {}, r"I\(w \* p\)"),
        ("y ~ x | id[C(t)]", {}, "on a number"),
        ("y ~ x | id[g]", {}, "text"),
        ("y ~ x | id[poly(t, 2)]", {}, "several columns"),
        ("y ~ x | id^g[t]", {}, "write a:b"),
        ("y ~ x | id[e ~ z1]", {}, "before the |"),
        ("y ~ x | id[t] - id[t]", {}, "taken away"),
        ("y ~ x | id[I(1e12 + w/10)]", {}, "rounding would decide"),
        ("y ~ x | id[I(1e200 * w)]", {}, "too extreme"),
        ("I(u > 0) ~ x | id[t]", {"method": "logit"}, "to each level and slope"),
        ("I(u > 0) ~ x | id[t]", {"method": "logit(conditional=TRUE)"}, "cannot absorb the slopes"),
        ("y ~ [lag(y) ~ lag(y, 2:9)] | id[t]", {"method": "arellano_bond", "unit": "id", "time": "t"}, "the slopes"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(formula, firms(), **options)


def test_diagnostics_allow_for_the_slopes():
    d, options = panel(0, 300, 6), {"unit": "id", "time": "t"}
    found = bh.fit("I(u + id * t) ~ x | id[t]", d, **options).diagnose()
    assert not found["breusch_godfrey"].rejects and np.isnan(found["wooldridge"].statistic)
    assert bh.fit("y ~ x | id[t]", d.assign(y=d.u.cumsum()), **options).diagnose()["breusch_godfrey"].rejects


def test_tables_and_reports_name_the_slopes():
    fits = [bh.fit(f"y ~ x | {effects}", firms()) for effects in ("id", "id[year]")]
    rows = [line.split() for line in str(bh.table(fits)).splitlines()]
    assert ["id", "fixed", "effects", "yes", "yes"] in rows and ["id", "slopes", "on", "year", "no", "yes"] in rows
    assert "<sub>id,1</sub> year" in model_equations(fits[1]._fit)[0]


def test_a_dot_leaves_out_the_variables_of_slopes():
    assert list(bh.fit("y ~ . | id[log(p)]", firms()[["y", "x", "id", "p"]]).params.index) == ["x"]


def test_a_posterior_replicates_the_trends():
    d = firms().assign(y=lambda d: d.x + d.u / 100 + d.id * (d.t - 4))
    ax = bh.fit("y ~ x | id[year]", d, method="bayes").plot("predictive", draws=3, ax=Figure().subplots())
    assert ax.get_xlim()[1] > d.y.quantile(0.95)


def test_a_variable_of_the_slopes_has_no_single_slope():
    with pytest.raises(bh.HypothesisError, match="also sets a fixed effect"):
        bh.fit("y ~ x:w | id[w]", firms()).slope("w")
