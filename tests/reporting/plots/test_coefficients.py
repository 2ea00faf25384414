import numpy as np
import pytest
from scipy import stats

import betahat as bh
from examples import close, design, panel, residuals


def names(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


def test_estimates_and_intervals(drawn):
    d = panel()
    X = design(d.x, d.w)
    b, e = np.linalg.lstsq(X, d.y)[0], residuals(d.y, X)
    margin = stats.t.ppf(0.95, 93) * np.sqrt(np.diag(np.linalg.inv(X.T @ X)) * (e @ e) / 93)
    plot = drawn(bh.fit("y ~ x + w", d).plot("coefficients", level=0.9))
    close(plot.line("estimates")[0], b[1:])
    close(np.array(plot.all("intervals")[0].get_segments())[..., 0], np.c_[b - margin, b + margin][1:])
    assert names(plot.ax) == ["x", "w"]
    assert "90%" in plot.ax.get_xlabel()


def test_models_share_rows_whatever_the_spelling(drawn):
    d = panel()
    a, b = bh.fit("y ~ x:w + p", d), bh.fit("y ~ e + w:x + I(2*e)", d)
    plot = drawn(bh.plots.coefficients({"_first": a, "second": b}, labels={"p": "Price"}))
    assert names(plot.ax) == ["x:w", "Price", "e", f"{b.params.index[-1]} (dropped)"]
    first, second = (line.get_xdata() for line in plot.all("estimates"))
    np.testing.assert_array_equal(first, [a.params["x:w"], a.params["p"], np.nan, np.nan])
    np.testing.assert_array_equal(second, [b.params["w:x"], np.nan, b.params["e"], np.nan])
    assert plot.legend == ["_first", "second"]


def test_choosing_rows():
    fit = bh.fit("y ~ x + g + w", panel())
    assert names(fit.plot("coefficients", keep=["w", "Intercept"])) == ["w", "Intercept"]
    assert names(fit.plot("coefficients", drop="g*", order="w")) == ["w", "x"]
    assert names(fit.plot("coefficients", "g")) == ["g[T.b]", "g[T.c]"]
    assert names(bh.fit("y ~ 1", panel()).plot("coefficients")) == ["Intercept"]


def test_each_term_gets_a_panel(drawn):
    fit = bh.fit("y ~ x + g", panel())
    axes = bh.plots.coefficient_panels(fit).axes
    assert list(map(names, axes)) == [["x"], ["g[T.b]", "g[T.c]"]]
    close(drawn(axes[1]).line("estimates")[0], fit.params.iloc[2:])


def test_too_many_to_read():
    with pytest.raises(bh.Error, match="119 coefficients are too many"):
        bh.fit("y ~ C(id)", panel(units=120, periods=2)).plot("coefficients")
