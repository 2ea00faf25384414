import re

import pytest

import betahat as bh

MODELS = "data: d.csv\nmodel A: y ~ x + w\nmodel B: y ~ x\n"


def test_a_figure_is_saved_with_its_own_lettering_as_text(run, tmp_path):
    lines = "model: A\nplot: curve(x, level=0.9)\nxlabel: $x^$ in US$\ntitle: <b>Fit\nsize: 5, 3\nsave: f.svg, f.png"
    run(f"{MODELS}figure 1: The fit\n{lines}\n")
    svg = (tmp_path / "f.svg").read_text(encoding="utf-8")
    assert "$x^$ in US$" in svg and "&lt;b&gt;Fit" in svg and 'width="360pt"' in svg
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("lines", ["plot: coefficients(x)", "plot: coefficient_panels", "model: B", "models: B, A"])
def test_plots_of_several_models_and_of_several_panels(run, tmp_path, lines):
    run(f"{MODELS}figure One:\n{lines}\nsave: f.svg\n")
    assert "<svg" in (tmp_path / "f.svg").read_text(encoding="utf-8")


def test_the_report_has_the_title_the_exhibits_and_folded_models(run, tmp_path):
    done = run(f"title: <i>Draft\n{MODELS}H0: x = 1\ntable 1: Main\nfigure 1: Slopes\nplot: coefficients\n")
    done.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<h1>&lt;i&gt;Draft</h1>" in page and "Table 1: Main" in page and "Figure 1: Slopes" in page
    assert re.findall("<details open><summary>(.*?)<", page) == ["Tests"] and page.count("<summary>Plots") == 2
    done.report(tmp_path / "r.html", title="Final")
    assert "<title>Final</title>" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("lines", "cure"),
    [
        ("plot: curve(x)", "of one model"),
        ("model: A\nplot: curv(x)", "Did you mean curve"),
        ("model: A\nplot: curve(x, ax=1)", "its kind"),
        ("model: A\nplot: curve(p)", "p is not"),
        ("size: 1000, 1000", "inches"),
        ("colour: red", "no option colour"),
        ("plot: residuals\nplot: curve", "twice"),
        ("H0: x = 0", "under a figure"),
        ("save: f.gif", ".png"),
        ("figure 1:", "Two figures"),
    ],
)
def test_refusals(run, lines, cure):
    with pytest.raises(bh.Error, match=cure):
        run(f"{MODELS}figure 1:\n{lines}\nsave: f.svg\n")


@pytest.mark.parametrize(
    ("right", "plot", "lettering"),
    [
        ("event(post)", "event(window=c(-3, 2))", "Effect on Murders"),
        ("post + poverty", "added_variable", "Murders, net"),
    ],
)
def test_labels_reach_names_within_a_plots_lettering(run, tmp_path, right, plot, lettering):
    options = "data: castle\nunit: sid\ntime: year\nlabel: l_homicide = Murders\n"
    run(f"{options}model A: l_homicide ~ {right}\nfigure 1:\nplot: {plot}\nsave: f.svg\n")
    svg = (tmp_path / "f.svg").read_text(encoding="utf-8")
    assert lettering in svg and "l_homicide" not in svg
