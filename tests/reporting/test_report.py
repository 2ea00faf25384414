import base64
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import betahat as bh
from betahat.reporting import report_figures
from examples import WAGE_IV, WAGE_OLS, panel, workers

MARKUP = '<script>"$x$"</script>'


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.rows, self.text, self.open = [], [], "", []
        self.feed(markup)
        assert not self.open

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self.open += [tag] * (tag not in ("meta", "img", "br"))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "td" in self.open or "th" in self.open:
            self.rows[-1][-1] += data

    @property
    def images(self):
        return {attrs["alt"]: attrs["src"] for tag, attrs in self.tags if tag == "img"}


@pytest.fixture
def report(tmp_path):
    def write(subject, **options):
        subject.report(tmp_path / "out.html", **options)
        return Page((tmp_path / "out.html").read_text(encoding="utf-8"))

    return write


@pytest.fixture
def unrendered(monkeypatch):
    """The plots are made, but not laid out and saved, which is most of the work."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


def test_the_page_holds_everything_and_needs_nothing_else(report):
    d = workers().rename(columns={"educ": MARKUP})
    with matplotlib.rc_context({"text.usetex": True, "svg.image_inline": False}):
        before = dict(matplotlib.rcParams)
        spec = f"log(wage) ~ exper + exper^2 + [`{MARKUP}` ~ motheduc + fatheduc]\nH0: b2 + 2*b3 = 1"
        page = report(bh.fit(spec, d), tests="b4 = 0")
        assert dict(matplotlib.rcParams) == before
    assert ["b4", MARKUP, "0.061397", "0.031437"] in [row[:4] for row in page.rows]
    assert ["Row 1", "0", "1", "2", "0", "1"] in page.rows and ["Row 1", "0", "0", "0", "1", "0"] in page.rows
    for part in ("with the first stage", "Order condition", "Cragg-Donald", "Jarque-Bera"):
        assert part in page.text
    assert not {"script", "link", "iframe", "object"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|@import", page.text)
    assert len(page.images) == 12
    for source in page.images.values():
        kind, content = source.split(",")
        assert kind == "data:image/svg+xml;base64"
        elements = list(ElementTree.fromstring(base64.b64decode(content)).iter())
        links = [value for element in elements for name, value in element.items() if name.endswith("href")]
        assert links and all(link.startswith(("#", "data:")) for link in links)
        assert not any(element.tag.endswith("script") for element in elements)


def test_several_models_are_put_side_by_side(report, tmp_path, unrendered):
    (tmp_path / "m.bh").write_text("data: mroz\nmodel ols:\nlog(wage) ~ educ\nmodel iv:\nlog(wage) ~ [educ ~ fatheduc]")
    page = report(bh.run(tmp_path / "m.bh"))
    assert ["educ", "0.109***", "0.059*"] in page.rows
    links = [attrs["href"] for _, attrs in page.tags if "href" in attrs]
    assert links == [f"#{attrs['id']}" for tag, attrs in page.tags if tag == "section"] == ["#model-1", "#model-2"]


def test_a_wide_restriction_shows_only_its_own_columns(report, unrendered):
    page = report(bh.fit("y ~ C(id)\nH0: b3 = b12", panel()))
    assert ["R b = r", "b3: C(id)[T.2]", "b12: C(id)[T.11]", "r"] in page.rows
    assert ["Row 1", "1", "-1", "0"] in page.rows


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda d: bh.fit("y ~ x", d.head(2)), "no residuals to plot"),
        (lambda d: bh.fit("y ~ x", d.head(3)), "Not drawn: the residuals against leverage"),
        (lambda d: bh.fit("y ~ 1 | id", d), "Absorbed"),
        (lambda d: bh.fit("y ~ x + x2", d.assign(x2=2 * d.x)), "do not determine the curve"),
        (lambda d: bh.fit("y ~ x + [e ~ z1]", d).restrict("e = 1"), "subject to e = 1"),
        (lambda d: bh.fit("y ~ x + [e ~ v]", d).restrict("e = 1"), "for the unrestricted fit"),
        (lambda d: bh.fit("y ~ [e ~ z1 + z2 + z3]", d.assign(h=d.x > 0), vcov="cluster(h)"), "only 2 clusters"),
    ],
)
def test_a_degenerate_fit_says_what_is_missing(report, unrendered, make, said):
    page = report(make(panel()))
    assert said in page.text
    assert not re.search(r"\bnan\b", page.text)


def test_a_long_stream_gets_the_plots_that_need_no_rows(report, tmp_path, unrendered, monkeypatch):
    monkeypatch.setattr("betahat.drawing.cloud.MOST_STREAMED", 50)
    panel().to_csv(tmp_path / "d.csv")
    page = report(bh.fit("y ~ [e ~ z1]", tmp_path / "d.csv", stream=True))
    assert list(page.images)[1:] == ["the fit along e", "the Anderson–Rubin curve of e"]
    assert "stream=False" in page.text


def test_it_never_replaces_an_input(tmp_path, unrendered):
    panel().to_csv(data := tmp_path / "d.csv")
    (spec := tmp_path / "m.bh").write_text("data: d.csv\ny ~ 1")
    before = data.read_bytes(), spec.read_bytes()
    for subject, path in ((bh.fit("y ~ 1", data), data), (bh.run(spec), spec)):
        with pytest.raises(bh.Error, match="would change the input"):
            subject.report(path)
    assert (data.read_bytes(), spec.read_bytes()) == before


def test_a_failure_leaves_the_old_report(tmp_path, unrendered, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (path := tmp_path / "out.html").write_text("old")
    monkeypatch.setattr(report_figures, "model_figures", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bh.fit("y ~ x", panel()).report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_bad_paths(tmp_path):
    for path, reason in ((tmp_path / "out.pdf", "is a web page"), (None, "needs the path")):
        with pytest.raises(bh.Error, match=reason):
            bh.fit("y ~ x", panel()).report(path)


def test_results_display_as_html_in_a_notebook():
    d = workers().assign(**{MARKUP: lambda d: d.age})
    fit, short = bh.fit(f"{WAGE_OLS} + `{MARKUP}`", d), bh.fit(WAGE_OLS, d)
    for result, shown in (
        (fit, MARKUP),
        (fit.plan, MARKUP),
        (fit.test("b5 = 0"), MARKUP),
        (fit.estimate("b5"), MARKUP),
        (bh.table([fit, short]), MARKUP),
        (bh.compare([fit, short]), MARKUP),
        (fit.diagnose(), "Breusch-Pagan"),
        (fit.diagnose()["white"], "White"),
        (bh.fit(WAGE_IV, d).weak_iv_set(), "Anderson-Rubin"),
    ):
        page = Page(result._repr_html_())
        assert shown in page.text
        assert "script" not in [tag for tag, _ in page.tags]


def test_reports_and_plots_at_once_leave_matplotlib_as_it_was(tmp_path, unrendered):
    fit = bh.fit("y ~ x", panel())

    def work(task):
        if task % 2:
            return fit.report(tmp_path / f"{task}.html")
        return [fit.plot("qq", ax=Figure().subplots()).xaxis.label.get_text() for _ in range(3)]

    with matplotlib.rc_context({"font.size": 17}):
        before = dict(matplotlib.rcParams), list(warnings.filters)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(8)))
        assert (dict(matplotlib.rcParams), warnings.filters) == before


def test_the_galleries_follow_the_fits_level(monkeypatch):
    widths = []

    def measured(description, size, draw):
        draw(figure := Figure())
        if description.startswith("the event plot"):
            widths.append(np.ptp(figure.axes[0].collections[0].get_segments()[0][:, 1]))
        return ""

    monkeypatch.setattr(report_figures, "_image", measured)
    fit = bh.fit("y ~ i(t, ref=0)", panel(), level=0.8)
    report_figures.model_figures(fit._fit, fit._results.level)
    assert widths == pytest.approx([np.ptp(fit.conf_int(0.8).iloc[1].to_numpy())])
