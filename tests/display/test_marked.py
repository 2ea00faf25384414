import pytest

import betahat as bh
from betahat.display import html, latex
from betahat.display.marked import Marks


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"$\beta_1$ and $R^2$", "β₁ and R²"),
        (r"$\Delta \log y_{t-1}$", "Δ log y_(t−1)"),
        (r"Post $\times$ treated (\%)", "Post × treated (%)"),
        (r"\textbf{Caf\'e}~--- \cite{a_b}\label{x}", "Café\u00a0— a_b"),
        (r"\ensuremath{x_1}", "x₁"),
        (r"$\frac{a+b}{2} \leq \hat{\sigma}$", "(a+b)/2 ≤ σ\u0302"),
        (r"$\text{log-wage}$, \$5", "log-wage, $5"),
    ],
)
def test_the_nearest_text(source, text):
    assert bh.latex(source) == text
    assert latex.plain(bh.latex(source)) == f"{{{source}}}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("$x", "not closed"),
        ("{x", "braces"),
        ("x}", "braces"),
        ("x\\", "cut short"),
        ("5% off", r"write \\%"),
        ("a & b", "bare &"),
        ("x_1", "bare _"),
        ("$\beta$", "put r before the quotes"),
        ("{" * 500, "levels"),
        (3, "takes text"),
    ],
)
def test_what_would_not_compile_is_refused(source, message):
    with pytest.raises(bh.SpecError, match=message):
        bh.latex(source)


def test_marked_wording_is_no_markup_in_html():
    assert html.plain(bh.latex(r"\emph{<script>}")) == "<i>&lt;script&gt;</i>"


def test_the_token_of_one_table_means_nothing_in_another():
    token = Marks().hidden(bh.latex("$x$"))
    other = Marks()
    other.hidden(bh.latex("$y$"))
    assert other.restored(token) == token
