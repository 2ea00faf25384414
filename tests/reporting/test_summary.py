import json

import numpy as np
import pytest

import betahat as bh
from examples import panel

D = panel()
LONG = "Gross domestic product per head, in constant 2015 dollars at purchasing power parity"
FITS = {
    "ols": lambda: bh.fit("y ~ x + g\nH0: g = 0", D, weights="wt", where="p > 2"),
    "weak": lambda: bh.fit("y ~ x + [e ~ v]", D),
    "panel iv": lambda: bh.fit("y ~ x + [e + e2 ~ z1 + z2 + z3] | id + t", D, vcov="cluster(id)"),
    "long": lambda: bh.fit(f"y ~ `{LONG}` * g", D.rename(columns={"x": LONG})),
    "restricted": lambda: bh.fit("y ~ x + w", D).restrict("x = 1"),
    "perfect": lambda: bh.fit("y ~ x + I(2*x)", D.assign(y=1 + 2 * D.x)),
    "saturated": lambda: bh.fit("y ~ x", D.head(2)),
    "extreme": lambda: bh.fit("y ~ 0 + x + w", D.assign(y=D.y * 1e12, x=D.x * 1e120), vcov="CR2(id)"),
}


def row(fit, number):
    return next(line.split() for line in str(fit).splitlines() if line.startswith(f"b{number} "))


@pytest.mark.parametrize("name", FITS)
def test_it_fits_a_terminal_and_is_valid_json(name):
    fit = FITS[name]()
    assert max(map(len, str(fit).splitlines())) <= 80
    assert "nan" not in str(fit).split() and "None" not in str(fit)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False)) == fit.to_dict()


def test_a_row_shows_the_fits_own_figures():
    fit = FITS["ols"]()
    assert [*map(float, row(fit, 2)[2:5])] == pytest.approx(fit.tidy().iloc[1, :3].tolist(), rel=2e-3)
    assert [*map(float, row(fit, 2)[6:])] == pytest.approx(fit.conf_int().iloc[1].tolist(), rel=5e-3)


def test_decimal_points_line_up():
    lines = [line for line in str(bh.fit("y ~ I(1000*x) + w", D)).splitlines() if line[:2] in ("b1", "b2", "b3")]
    assert len(lines) == 3 and len({line.index(".") for line in lines}) == 1


def test_a_narrow_interval_keeps_its_width():
    fit = bh.fit("y ~ x", D.assign(y=2000 + D.x + D.u / 100))
    estimate, low, high = (float(row(fit, 1)[j]) for j in (2, -2, -1))
    assert low < estimate < high
    assert high - low == pytest.approx(np.ptp(fit.conf_int().iloc[0]), rel=0.1)


def test_what_has_no_standard_error_says_why():
    assert row(FITS["restricted"](), 2) == ["b2", "x", "1.0000", "fixed"]
    perfect = FITS["perfect"]()
    assert (row(perfect, 2), row(perfect, 3)[-1]) == (["b2", "x", "2.0000"], "dropped")
    assert "the fit is perfect" in str(perfect)


def test_weak_instruments_bring_a_set_that_holds():
    assert "Anderson-Rubin" in str(FITS["weak"]())
    assert "Anderson-Rubin" not in str(bh.fit("y ~ x + [e ~ z1]", D))
