import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close, panel


def sample():
    d = panel(0, 100, 10)
    d = d.assign(w=d.w + d.x**2, n=1 + d.t % 3)
    return d.assign(y=np.sin(2 * d.x) + 2 * d.w + d.id % 4 + d.u / 3, bin=pd.qcut(d.x, 5, labels=False))


def ends(plot):
    (bars,) = plot.all("confidence")
    return np.array(bars.get_segments())[:, :, 1].T


def test_with_no_controls_the_dots_are_means(drawn):
    d = sample()
    fit = bh.fit("y ~ x", d)
    plot = drawn(fit.plot("binscatter"))
    means = d.groupby(pd.qcut(d.x, 20), observed=True)[["x", "y"]].mean()
    close(plot.line("bins"), means.T)
    close(plot.line("fit")[1], fit.predict(means))


@pytest.mark.parametrize("vcov", ["classical", "HC1", "cluster(id)"])
def test_bins_and_controls_are_fitted_together(drawn, vcov):
    d = sample()
    plot = drawn(bh.plots.binscatter(bh.fit("y ~ x + x^2 + w", d, vcov=vcov), "x", bins=5, level=0.9))
    new = pd.DataFrame({"bin": range(5), "w": d.w.mean()})
    expected = bh.fit("y ~ C(bin) + w", d, vcov=vcov).predict_interval(new, "confidence", 0.9)
    close(plot.line("bins")[1], expected.prediction)
    close(ends(plot), expected[["lower", "upper"]].T)


@pytest.mark.parametrize("effects", ["id + t", "id[t]"])
def test_effects_and_weights(drawn, effects):
    d, options = sample().assign(x=lambda d: d.bin), {"weights": "wt", "vcov": "cluster(id)"}
    plot = drawn(bh.fit(f"y ~ x + w | {effects}", d, **options).plot("binscatter", "x"))
    fit, shares = bh.fit(f"y ~ C(bin) + w | {effects}", d, **options), d.groupby("bin").wt.sum() / d.wt.sum()
    gaps = (np.eye(5) - shares.values)[:, 1:]
    close(plot.line("bins"), [range(5), np.average(d.y, weights=d.wt) + gaps @ fit.params[:4]], atol=1e-12)
    errors = np.sqrt(np.diag(gaps @ fit.vcov.values[:4, :4] @ gaps.T))
    critical = (fit.conf_int().upper - fit.params).iloc[0] / fit.std_errors.iloc[0]
    close(np.ptp(ends(plot), axis=0), 2 * critical * errors)
    assert "95% interval of the gap from the mean" in plot.legend


def test_frequencies_streams_and_first_stages(drawn, tmp_path):
    d = sample()
    expanded = d.loc[d.index.repeat(d.n)].reset_index()
    expanded.to_parquet(path := tmp_path / "rows.parquet")
    expected = drawn(bh.fit("e ~ z1 + w", expanded, vcov="HC1").plot("binscatter", "z1"))
    for fit in (
        bh.fit("e ~ z1 + w", d, weights="frequency(n)", vcov="HC1"),
        bh.fit("e ~ z1 + w", path, stream=True, vcov="HC1"),
        bh.fit("y ~ w + [e ~ z1]", expanded, vcov="HC1").first_stage_fits["e"],
    ):
        plot = drawn(fit.plot("binscatter", "z1"))
        close(plot.line("bins"), expected.line("bins"))
        close(ends(plot), ends(expected))


def test_the_axis_may_be_a_function_or_another_column(drawn):
    d = sample().assign(logged=lambda d: np.log(d.p))
    expected = drawn(bh.fit("y ~ logged + w", d).plot("binscatter")).line("bins")
    close(drawn(bh.fit("y ~ log(p) + w", d).plot("binscatter", "log(p)")).line("bins"), expected)
    plot = drawn(bh.fit("y ~ 0 + w", d).plot("binscatter", "logged"))
    close(plot.line("bins"), expected)
    assert not plot.all("fit")


@pytest.mark.parametrize(
    ("formula", "options", "x", "message"),
    [
        ("y ~ x * w", {}, "x", "depend on other variables"),
        ("y ~ x | g[w]", {}, "w", "absorbs the slopes"),
        ("y ~ w + offset(x)", {}, "x", "in an offset"),
        ("y ~ [e ~ z1]", {}, "e", "reduced_form_fit"),
        ("y ~ x", {"method": "re", "unit": "id"}, "x", "plain least squares"),
        ("y ~ x | id", {}, "id", "account for some bins"),
        ("y ~ g", {}, None, "no numeric regressor"),
        ("y ~ g", {}, "g", "text"),
        ("y ~ x", {}, "log(x)", "missing or infinite"),
        ("y ~ x", {"where": "t == 1"}, "t", "does not vary"),
    ],
)
def test_refusals(formula, options, x, message):
    with pytest.raises(bh.Error, match=message):
        bh.fit(formula, sample(), **options).plot("binscatter", x)


@pytest.mark.parametrize("bins", [0, 1, 2.5, "ten", 1000])
def test_bad_bins(bins):
    with pytest.raises(bh.SpecError, match="whole number"):
        bh.fit("y ~ x", sample()).plot("binscatter", bins=bins)
