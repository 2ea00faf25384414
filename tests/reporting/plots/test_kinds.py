"""What every plot promises."""

import inspect
import io
import subprocess
import sys
from functools import partial

import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.figure import Figure

import betahat as bh
from betahat.reporting.plots.curve import curve
from examples import panel

FIGURES = ("residuals", "coefficient_panels")
BAD_MATH = r"$\no{$"  # mathtext would raise on this


@pytest.fixture(scope="module")
def fit():
    d = panel().assign(g=lambda d: d.g + BAD_MATH).rename(index=lambda i: f"{i}{BAD_MATH}")
    d = d.rename(columns={name: name + BAD_MATH for name in ("y", "e", "z1")})
    return bh.fit("`y#` ~ g + [`e#` ~ `z1#`]".replace("#", BAD_MATH), d)


@pytest.mark.parametrize(
    "kind", sorted(set(bh.plots.__all__) - {"calibration", "roc", "rootogram", "posterior", "predictive"})
)
def test_it_draws_where_it_is_told_as_plain_text_and_changes_no_setting(fit, kind):
    before, figure = dict(matplotlib.rcParams), Figure()
    target = {"figure": figure} if kind in FIGURES else {"ax": figure.subplots()}
    fit = fit.reduced_form_fit if kind == "binscatter" else fit
    assert [fit.plot(kind, **target)] == list(target.values())
    figure.savefig(io.BytesIO(), format="svg")
    assert not plt.get_fignums()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("kind", ["curve", "leverage"])
def test_the_callers_log_axis_is_kept(kind):
    ax = Figure().subplots(subplot_kw={"xscale": "log"})
    assert bh.fit("y ~ log(p)", panel()).plot(kind, ax=ax).get_xscale() == "log"
    assert ax.get_xlim()[0] > 0


def test_levels_and_legends_are_plain_text_too(fit, drawn):
    fit.plot("curve", "g").figure.canvas.draw()
    ax = fit.plot("curve", at={"g": "a" + BAD_MATH})
    fit.plot("curve", at={"g": "b" + BAD_MATH}, ax=ax).figure.canvas.draw()
    assert {f"Fit at g = {level}{BAD_MATH}" for level in "ab"} <= set(drawn(ax).legend)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda fit: fit.plot("residual"), "Did you mean residuals"),
        (lambda fit: fit.plot("curve", levl=0.9), "Did you mean level"),
        (lambda fit: fit.plot("coefficients", kep="g"), "Did you mean keep"),
        (lambda fit: fit.plot("coefficients", keep=3), "names coefficients"),
        (lambda fit: fit.plot("coefficients", drop="*"), "No coefficient is left"),
        (lambda fit: fit.plot("qq", "g"), "takes no name"),
        (lambda fit: fit.plot("qq", ax=Figure().subplots(2)), "one matplotlib Axes"),
        (lambda fit: fit.plot("residuals", figure=Figure().subplots()), "a matplotlib Figure"),
        (lambda fit: fit.plot("first_stage", level=2), "between 0 and 1"),
        (lambda fit: bh.plots.qq([fit]), "one result of bh.fit"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_empty_figure(fit, call, reason):
    with pytest.raises(bh.Error, match=reason):
        call(fit)
    assert not plt.get_fignums()


def test_matplotlib_is_needed_only_to_draw(tmp_path):
    script = """
import sys
import betahat as bh
fit = bh.fit("log(wage) ~ educ", "mroz")
bh.plots.curve, repr(fit)
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
fit.report(sys.argv[1])
try:
    fit.plot()
except bh.Error as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "r.html"], capture_output=True, text=True)
    assert "pip install matplotlib" in done.stdout, done.stderr
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "pip install matplotlib" in page and "Breusch-Pagan" in page and "<img" not in page


def test_each_public_plot_has_the_options_of_the_one_that_draws():
    fit = bh.fit("y ~ x", {"y": [1.0, 3, 2, 5], "x": [1, 2, 3, 4]})._fit
    for kind, draw in {"curve": partial(curve, fit), **fit.presentation.plots()}.items():
        _, *public = inspect.signature(getattr(bh.plots, kind)).parameters.values()
        assert public == list(inspect.signature(draw).parameters.values())
