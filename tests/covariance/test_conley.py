import pickle

import numpy as np
import pytest

import betahat as bh
from betahat.numerics.sphere import EARTH_RADIUS, Neighbours
from examples import close, design, panel, residuals


def kernel(lat, lon, cutoff, tapered=False):
    """By the haversine formula."""
    a, b = np.radians(np.asarray(lat, float)), np.radians(np.asarray(lon, float))
    h = np.sin((a[:, None] - a) / 2) ** 2 + np.cos(a[:, None]) * np.cos(a) * np.sin((b[:, None] - b) / 2) ** 2
    distances = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(h, 1)))
    return np.maximum(1 - distances / cutoff, 0) if tapered else 1.0 * (distances <= cutoff)


def towns(units=300, periods=1):
    d, rng = panel(0, units, periods), np.random.default_rng(1)
    d = d.assign(lat=rng.uniform(40, 50, units)[d.id], lon=rng.uniform(-8, 8, units)[d.id])
    return d.assign(count=rng.poisson(np.exp(d.x / 2)), n=rng.integers(1, 4, len(d)), b=1 * (d.u + d.x > 0))


def sandwich(X, e, K, curvature=1.0):
    bread, scores = np.linalg.inv((X.T * curvature) @ X), X * np.asarray(e)[:, None]
    return bread @ scores.T @ K @ scores @ bread


@pytest.mark.parametrize("tapered", [False, True])
@pytest.mark.parametrize("cutoff", [1, 300, 4000, 15_000, 30_000])
def test_pairs_over_the_whole_globe(cutoff, tapered):
    rng = np.random.default_rng(0)
    lat, lon = np.degrees(np.arcsin(rng.uniform(-1, 1, 1300))), rng.uniform(-180, 180, 1300)
    lat[:150], lat[150:300], lon[150:300] = 90, 10, rng.choice([-180, 180], 150)  # many names for two points
    rows = rng.normal(size=(3, 1300))
    half = rows @ Neighbours(lat, lon, cutoff, tapered).folded(rows).T
    close((half + half.T) / 2, rows @ kernel(lat, lon, cutoff, tapered) @ rows.T, 1e-8, 1e-7)


@pytest.mark.parametrize("option", ["", ", kernel=bartlett"])
def test_least_squares(option):
    d = towns()
    fit, X = bh.fit("y ~ x + w", d, vcov=f"conley(lat, lon, 100{option})"), design(d.x, d.w)
    close(fit.vcov, sandwich(X, residuals(d.y, X), kernel(d.lat, d.lon, 100, bool(option))) * 300 / 297)
    close(pickle.loads(pickle.dumps(fit)).with_vcov(str(fit.plan.model.covariance)).vcov, fit.vcov)


def test_weighted_instruments():
    d = towns()
    fit, root = bh.fit("y ~ x + [e ~ z1 + z2]", d, vcov="conley(lat, lon, 100)", weights="wt"), np.sqrt(d.wt.values)
    X, Z = design(d.x, d.e) * root[:, None], design(d.x, d.z1, d.z2) * root[:, None]
    close(fit.vcov, sandwich(X - residuals(X, Z), fit.residuals * root, kernel(d.lat, d.lon, 100)) * 300 / 297)


def test_poisson():
    d = towns()
    fit = bh.fit("count ~ x", d, method="poisson", vcov="conley(lat, lon, cutoff=100)")
    expected = sandwich(design(d.x), d["count"] - fit.fitted, kernel(d.lat, d.lon, 100), fit.fitted.values)
    close(fit.vcov, expected * 300 / 298, 1e-7)


def test_in_a_panel_all_periods_of_neighbours_are_joined():
    d = towns(100, 3)
    fit = bh.fit("y ~ x | id", d, vcov="conley(lat, lon, 150)")
    X = (d[["x"]] - d.groupby("id")[["x"]].transform("mean")).values
    close(fit.vcov, sandwich(X, fit.residuals, kernel(d.lat, d.lon, 150)) * 100 / 99 * 299 / 298)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x | id[t] + t", {}),
        ("y ~ x + [e ~ z1 + z2]", {"method": "gmm"}),
        ("y ~ x", {"method": "re", "unit": "id"}),
        ("y ~ x", {"method": "between", "unit": "id"}),
        ("b ~ x | id", {"method": "logit"}),
        ("count ~ x", {"method": "ologit"}),
        ({"a": "y ~ x", "b": "e ~ z1"}, {}),
    ],
)
def test_with_no_neighbours_it_clusters_by_place(formula, options):
    d = towns(100, 5).assign(count=lambda d: d["count"].clip(0, 2))
    near, clustered = (bh.fit(formula, d, vcov=vcov, **options) for vcov in ("conley(lat, lon, 0.001)", "cluster(id)"))
    close(near.params, clustered.params)
    close(near.vcov, clustered.vcov, 1e-7, 1e-14)
    assert "Conley" in str(near) + str(near.diagnose())


def test_longitudes_may_cross_the_date_line_or_run_to_360():
    d = towns()
    expected = bh.fit("y ~ x", d, vcov="conley(lat, lon, 100)").vcov
    for lon in (d.lon % 360, d.lon % 360 - 180):
        close(bh.fit("y ~ x", d.assign(lon=lon), vcov="conley(lat, lon, 100)").vcov, expected)


@pytest.mark.parametrize(("formula", "method"), [("y ~ x | id[t] + t", "ols"), ("count ~ x | id[t]", "poisson")])
@pytest.mark.parametrize("vcov", ["conley(lat, lon, 150)", "classical", "HC1", "cluster(id)"])
def test_frequencies_equal_the_expanded_rows(formula, method, vcov):
    d = towns(60, 6)
    fit = bh.fit(formula, d, method=method, vcov=vcov, weights="frequency(n)")
    expanded = bh.fit(formula, d.loc[d.index.repeat(d.n)].reset_index(), method=method, vcov=vcov)
    assert (fit.nobs, fit.df_resid) == (expanded.nobs, expanded.df_resid)
    close(fit.tidy(), expanded.tidy(), 1e-7)
    close(*(getattr(own.test("x = 1").safeguard, "pvalue", 0) for own in (fit, expanded)), 1e-6)


def test_few_neighbourhoods_are_guarded():
    d = towns()
    fit, x = bh.fit("y ~ x", d, vcov="conley(lat, lon, 400)"), (d.x - d.x.mean()).values
    shares = x**2 / (x @ x)
    effective, guard = 1 / (shares @ kernel(d.lat, d.lon, 400) @ shares), fit.test("x = 0").safeguard
    close([guard.effective, guard.df[1]], [effective, effective - 1])
    close(guard.std_error, fit.std_errors["x"] / np.sqrt(1 - 1 / effective))
    assert bh.fit("y ~ x", d, vcov="conley(lat, lon, 20)").test("x = 0").safeguard is None


def test_a_treatment_in_one_neighbourhood_has_no_test():
    d = towns().assign(near=lambda d: 1 * (d.id < 10))
    d.loc[d.near == 1, ["lat", "lon"]] = [[45 + j / 100, 20] for j in range(10)]
    assert bh.fit("y ~ near", d, vcov="conley(lat, lon, 50)").test("near = 0").safeguard.single


def test_an_indefinite_sum_is_repaired_and_noted():
    fit = bh.fit("y ~ x + w + p + z1 + z2 + g", towns(), vcov="conley(lat, lon, 600)")
    assert "not positive semi-definite" in " ".join(fit.notes)
    assert np.linalg.eigvalsh(fit.vcov).min() > -1e-15


def test_rows_without_coordinates_are_dropped():
    d = towns()
    d.loc[:4, "lat"] = np.nan
    assert bh.fit("y ~ x", d, vcov="conley(lat, lon, 100)").notes == ["Dropped 5 rows because lat is missing."]
    with pytest.raises(bh.DataError, match="Fit again"):
        bh.fit("y ~ x", d).with_vcov("conley(lat, lon, 100)")


@pytest.mark.parametrize(
    ("vcov", "message"),
    [
        ("conley", "takes the latitude"),
        ("conley(100)", "takes the latitude"),
        ("conley(lat, lon)", "takes the latitude"),
        ("conley(lat, lat, 5)", "takes the latitude"),
        ("conley(lat, lon, 5, cutoff=5)", "takes the latitude"),
        ("conley(lon, lat, 100)", r"Write conley\(lat, lon, 100\)"),
        ("conley(lat, lon, 0)", "positive number"),
        ("conley(lat, lon, '60mi')", "positive number"),
        ("conley(lat, lon, 100, kernel=normal)", "uniform or bartlett"),
        ("conley(lat * 1000, lon, 100)", "in degrees from -90 to 90"),
        ("conley(lat, lon - 999, 100)", "in degrees from -360 to 360"),
        ("conley(lat, g, 100)", "text"),
        ("conley(lat / 57, lon / 57, 100)", "one cluster"),
    ],
)
def test_refusals(vcov, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit("y ~ x", towns(), vcov=vcov)


def test_dynamic_panels_refuse_it():
    options = {"method": "arellano_bond", "unit": "id", "time": "t", "vcov": "conley(lat, lon, 100)"}
    with pytest.raises(bh.DataError, match="no meaning in a dynamic panel"):
        bh.fit("y ~ [lag(y) ~ lag(y, 2:3)]", towns(100, 5), **options)


def test_where_bartlett_discounts_much_the_uniform_kernel_gives_the_verdict():
    rng = np.random.default_rng(0)
    town = np.arange(2000) % 200
    x, y = rng.normal(size=(2, 200))[:, town] + rng.normal(size=(2, 2000)) / 4
    places = {"lat": town // 20 * 3 + rng.random(2000) / 2, "lon": town % 20 * 3 + rng.random(2000) / 2}
    tapered, uniform = (
        bh.fit("y ~ x", {"y": y, "x": x, **places}, vcov=f"conley(lat, lon, 80, kernel={kernel})")
        for kernel in ("bartlett", "uniform")
    )
    assert tapered.std_errors["x"] < 0.9 * uniform.std_errors["x"]
    assert tapered.test("x = 0").safeguard.pvalue == pytest.approx(uniform.pvalues["x"])
