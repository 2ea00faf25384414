import numpy as np
import pytest
from scipy import stats

import betahat as bh
from examples import choices, close, design, panel


def by_hand(X, y, new, weights=None, new_weights=1.0, level=0.95):
    """The fit at `new`, and the half-widths of its confidence and prediction intervals."""
    w = np.ones(len(y)) if weights is None else np.asarray(weights)
    inverse = np.linalg.inv(X.T * w @ X)
    b, df = inverse @ (X.T * w @ y), len(y) - X.shape[1]
    variance, spread = w @ (y - X @ b) ** 2 / df, np.einsum("ij,jk,ik->i", new, inverse, new)
    t = stats.t.ppf(0.5 + level / 2, df)
    return new @ b, t * np.sqrt(variance * spread), t * np.sqrt(variance * (spread + 1 / new_weights))


def check(plot, centre, confidence, prediction, scale=np.asarray):
    close(plot.line("fit")[1], scale(centre))
    close(plot.band("confidence"), scale([centre - confidence, centre + confidence]))
    close(plot.band("prediction"), scale([centre - prediction, centre + prediction]))


def test_the_curve_runs_through_every_term_with_the_rest_at_their_means(drawn):
    d = panel()
    fit = bh.fit("y ~ p + p^2 + log(wt) + g", d)
    plot = drawn(fit.plot("curve", "p", level=0.9))
    x, one = plot.line("fit")[0], np.ones(len(plot.line("fit")[0]))
    X = design(d.p, d.p**2, np.log(d.wt), d.g == "b", d.g == "c")
    new = design(x, x**2, one * np.log(d.wt.mean()), one * (d.g == "b").mean(), one * (d.g == "c").mean())
    check(plot, *by_hand(X, d.y, new, level=0.9))
    assert (x[0], x[-1]) == (d.p.min(), d.p.max())
    b = np.linalg.lstsq(X, d.y)[0]
    close(plot.points, [d.p, d.y - (X[:, 3:] - new[0, 3:]) @ b[3:]])


def test_with_one_variable_the_points_are_the_data_even_back_from_logs(drawn):
    d = panel()
    plot = drawn(bh.plots.curve(bh.fit("log10(y) ~ log(p)", d), "log(p)", back_transform="median"))
    x = plot.line("fit")[0]
    check(plot, *by_hand(design(np.log(d.p)), np.log10(d.y), design(np.log(x))), scale=lambda v: 10 ** np.array(v))
    close(plot.points, [d.p, d.y])
    assert (plot.ax.get_xlabel(), plot.ax.get_ylabel()) == ("p", "y")


@pytest.mark.parametrize("weights", ["1/p", "wt"])
def test_a_new_row_has_its_own_weight_if_that_is_known_and_else_the_mean(drawn, weights):
    d = panel()
    plot = drawn(bh.fit("y ~ p", d, weights=weights).plot("curve"))
    x = plot.line("fit")[0]
    known = (1 / d.p, 1 / x) if weights == "1/p" else (d.wt, d.wt.mean())
    check(plot, *by_hand(design(d.p), d.y, design(x), *known))
    assert ("mean weight" in plot.legend[-1]) == (weights == "wt")


def test_absorbed_effects_give_the_curve_of_the_dummy_regression(drawn):
    d = panel().iloc[5:]
    plot = drawn(bh.fit("y ~ log(p) + offset(w) | id + t", d, weights="wt").plot("curve", "p"))
    x = plot.line("fit")[0]
    dummies = [d.id == i for i in range(1, 12)] + [d.t == t for t in range(1, 8)]
    new = design(np.log(x), *(np.full(len(x), np.average(own, weights=d.wt)) for own in dummies))
    centre, *margins = by_hand(design(np.log(d.p), *dummies), d.y - d.w, new, d.wt, d.wt.mean())
    check(plot, centre + np.average(d.w, weights=d.wt), *margins)


def test_with_clustered_effects_the_band_is_for_the_change_from_the_mean(drawn):
    d = panel()
    fit = bh.fit("y ~ x + log(p) | id", d, vcov="cluster(id)")
    plot = drawn(fit.plot("curve", "x"))
    x, centre = plot.line("fit")
    safeguard = fit.test("x = 0").safeguard  # of 12 clusters
    margin = stats.t.ppf(0.975, safeguard.df[1]) * safeguard.std_error
    close(plot.band("confidence")[1] - centre, margin * abs(x - d.x.mean()))
    assert not plot.all("prediction")
    assert "relative" in plot.legend[-1]


@pytest.mark.parametrize(
    "make",
    [
        lambda d: bh.fit("y ~ bs(p, df=5) + g:p + [e ~ z1 + z2]", d, vcov="HC1"),
        lambda d: bh.fit("y ~ p*g + e", d, vcov="CR2(id)"),
        lambda d: bh.fit("y ~ p + e + g", d).restrict("p + e = 2"),
        lambda d: bh.fit("y ~ f(p) + e + g", d, functions={"f": lambda p: np.clip(p, 2, 4)}),
        lambda d: bh.fit("y ~ C(p > 3) + e + g", d),
    ],
)
def test_the_bands_are_those_of_predict_interval(drawn, make):
    fit = make(panel())
    plot = drawn(fit.plot("curve", "p", at={"e": 1, "g": "b"}))
    x = plot.line("fit")[0]
    for kind in ("confidence", "prediction"):
        expected = fit.predict_interval({"p": x, "e": np.ones(len(x)), "g": ["b"] * len(x)}, kind)
        close(plot.band(kind), expected[["lower", "upper"]].T)


@pytest.mark.parametrize(("name", "column"), [("g", "g"), ("C(t)", "t"), ("high", "high")])
def test_a_factor_or_dummy_is_drawn_level_by_level(drawn, name, column):
    d = panel().assign(high=lambda d: 1 * (d.x > 0))
    plot = drawn(bh.fit(f"y ~ {name}", d).plot("curve"))
    groups = d.groupby(column).y
    close(plot.line("fit")[1], groups.mean())
    assert [tick.get_text() for tick in plot.ax.get_xticklabels()] == list(map(str, groups.mean().index))
    df = len(d) - groups.ngroups
    margin = stats.t.ppf(0.975, df) * np.sqrt(((d.y - groups.transform("mean")) ** 2).sum() / df / groups.size())
    close(plot.band("confidence"), [groups.mean() - margin, groups.mean() + margin])
    close(plot.points[1], d.y)
    close(plot.points[0].round(), groups.ngroup())


def test_a_first_stage_has_its_own_curve(drawn):
    d = panel()
    plot = drawn(bh.fit("y ~ [e ~ z1]", d).first_stage_fits["e"].plot("curve"))
    check(plot, *by_hand(design(d.z1), d.e, design(plot.line("fit")[0])))


def test_a_perfect_fit_has_a_curve_but_no_bands(drawn):
    plot = drawn(bh.fit("y ~ x", {"x": [1, 2, 4], "y": [3, 5, 9]}).plot("curve"))
    x, y = plot.line("fit")
    close(y, 1 + 2 * x)
    assert plot.legend == ["Fit"]


@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("y ~ 1", {}, "no variable"),
        ("y ~ x + twice", {}, "dropped twice as collinear"),
        ("y ~ x + size | id", {"x": "size"}, "dropped size as collinear"),
        ("y ~ x + size | id", {"at": {"size": 3}}, "dropped size as collinear"),
        ("y ~ x + rank(w)", {"x": "w"}, "rank depends on the other rows"),
        ("y ~ x + rank(w)", {"at": {"w": 1}}, "rank depends on the other rows"),
        ('y ~ I(g == "a")', {}, "holds labels"),
        ("y ~ x + w", {"x": "p"}, "They are x and w"),
        ("y ~ x + w", {"x": 1}, "in text"),
        ("y ~ x + w", {"at": {"x": 1}}, "cannot fix it"),
        ("y ~ x + w", {"at": {"w": [1, 2]}}, "one value for each"),
        ("y ~ x + w", {"at": {"w": "high"}}, "w is a number"),
        ("y ~ x + g", {"at": {"g": "z"}}, "has not seen z"),
        ("y ~ x + log(p)", {"at": {"p": -1}}, "undefined all along"),
        ("y ~ x", {"back_transform": "median"}, "such as log"),
        ("log(y) ~ x", {"back_transform": "mean"}, "only for the median"),
        ("y ~ x", {"level": 95}, "between 0 and 1"),
    ],
)
def test_refusals(formula, options, reason):
    d = panel().assign(twice=lambda d: 2 * d.x, size=lambda d: d.id**2)
    fit = bh.fit(formula, d, functions={"rank": stats.rankdata})
    with pytest.raises(bh.Error, match=reason):
        bh.plots.curve(fit, **options)


def test_probabilities_have_a_curve_for_each_category(drawn):
    d = choices()
    fit = bh.fit("o ~ x + w", d, method="ologit")
    assert drawn(fit.plot("curve", "x")).legend == [f"P(o = {j})" for j in range(4)]
    plot = drawn(fit.plot("curve", "x", outcome=2))
    x, heights = plot.line("fit")
    expected = fit.predict_interval({"x": x, "w": np.full(len(x), d.w.mean())}, "confidence", outcome=2)
    close(heights, expected.prediction)
    close(plot.band("confidence"), expected[["lower", "upper"]].T)
    assert not plot.all("rows") and not plot.all("prediction")


def test_categories_stand_apart_at_a_level_and_a_separated_level_is_blank(drawn):
    d = choices().assign(o=lambda d: d.o * (d.g != "c"))
    lines = [own.get_xydata() for own in drawn(bh.fit("o ~ x + g", d, method="ologit").plot("curve", "g")).all("fit")]
    assert len({own[0, 0] for own in lines}) == 4
    close(sum(own[:2, 1] for own in lines), 1)
    assert all(np.isnan(own[2, 1]) for own in lines)
