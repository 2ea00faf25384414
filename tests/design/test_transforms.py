import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from examples import close

TABLE = pd.DataFrame(
    {
        "x": [0.3, 1.1, 1.1, 2.0, 2.9, 3.5, 4.4, 5.8, 7.2, 9.6, 0.7, 6.1],
        "t": [0, 0, 0, 0, 0, 1, 2, 3, 4, 6, 0, 9],
        "g": list("abcd") * 3,
        "y": [1.2, 3.4, 2.2, 5.1, 4.0, 6.3, 5.5, 9.1, 7.7, 8.2, 2.9, 6.6],
    }
)

# From R's lm: the coefficients, and the prediction at 11, which lies beyond the data.
BASES = [
    ("poly(x, 3)", [5.183333333, 7.383742917, -2.319555708, 0.1644400734], 8.096853435),
    ("poly(x, 2, raw = TRUE)", [1.303303687, 1.557106775, -0.08799143506], 7.784514572),
    ("bs(x, df = 5)", [1.299731803, 1.697698252, 2.940987589, 6.518220461, 6.910234484, 6.869244969], 8.077651887),
    (
        "bs(x, knots = c(2, 5), degree = 2)",
        [1.296699892, 2.464801008, 4.066205731, 7.549154911, 6.806961339],
        7.387875305,
    ),
    ("bs(t, df = 4, degree = 1)", [3.133333333, np.nan, 1.860313799, 5.349076268, 3.647664173], 6.189201995),
    ("ns(x, df = 3)", [1.728023792, 5.032198096, 8.747254891, 4.990034981], 8.43538535),
    ("ns(t, df = 3)", [3.156367284, 5.647719015, 6.827402374, 2.312979879], 5.425246433),
    ("ns(x, knots = 3, Boundary.knots = c(1, 7))", [2.740432201, 6.883154521, 3.413229697], 8.880858333),
    ("scale(x)", [5.183333333, 2.226282255], 10.68406869),
    ("scale(x, center = FALSE)", [2.36680561, 3.68921771], 10.68406869),
    ("scale(x, scale = FALSE)", [5.183333333, 0.756114825], 10.68406869),
]
CONTRASTS = {
    "sum": [5.183333333, -0.8833333333, 0.7833333333, -1.65],
    "helmert": [5.183333333, 0.8333333333, -0.5333333333, 0.5833333333],
    "poly": [5.183333333, 1.222383828, 0.8666666667, 2.221160858],
    "SAS": [6.933333333, -2.633333333, -0.9666666667, -3.4],
    "treatment": [4.3, 1.666666667, -0.7666666667, 2.633333333],
    "diff": [5.183333333, 1.666666667, -2.433333333, 3.4],  # MASS's contr.sdif
}


@pytest.mark.parametrize(("term", "params", "beyond"), BASES)
def test_a_basis_is_rs_and_is_frozen_for_prediction(term, params, beyond):
    fit = bh.fit(f"y ~ {term}", TABLE)
    np.testing.assert_allclose(fit.params, params, rtol=1e-8)
    close(fit.predict({"x": [11], "t": [11]}), [beyond])


@pytest.mark.parametrize("kind", CONTRASTS)
def test_contrasts_are_rs(kind):
    close(bh.fit(f"y ~ C(g, contr.{kind})", TABLE).params, CONTRASTS[kind])


def test_splines_work_on_arrays_as_they_come_off_a_network():
    def unaligned(buffer):
        return memoryview(bytearray(b"-" + bytes(buffer)))[1:]

    def received(value):
        buffers = []
        sent = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        return pickle.loads(sent, buffers=[unaligned(buffer.raw()) for buffer in buffers])

    fit = bh.fit("y ~ bs(x, df=4) + ns(t, 2)", TABLE)
    close(received(fit).predict(received(TABLE[["x", "t"]].astype(float))), fit.fitted)


def test_transforms_learn_before_where_and_before_rows_are_dropped():
    d = TABLE.assign(y=TABLE.y.mask(TABLE.index == 9), x=TABLE.x.mask(TABLE.index == 0))
    by_hand = d.assign(z=(d.x - d.x.mean()) / d.x.std())
    close(bh.fit("y ~ scale(x)", d, where="t < 9").params, bh.fit("y ~ z", by_hand, where="t < 9").params)
    assert bh.fit("y ~ poly(x, 2)", d, where="x > median(x)").nobs == 4


def test_an_inner_transform_is_learned_first():
    z = (TABLE.x - TABLE.x.mean()) ** 2
    expected = bh.fit("y ~ z + center(x)", TABLE.assign(z=(z - z.mean()) / z.std()))
    close(bh.fit("y ~ scale(center(x)^2) + center(x)", TABLE).params, expected.params)


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        ("poly(t, 7)", "7 distinct values"),
        ("scale(0 * x + 3)", "constant"),
        ("scale(1e200 * x)", "too extreme"),
        ("center(log(-x))", "no usable values"),
        ("bs(x, df=4, knots=2)", "either df or knots"),
        ("ns(x, knots=20)", "strictly between"),
        ("log(poly(x, 2))", "several columns"),
        ("poly(g, 2)", "holds text"),
        ("C(g, ref='e')", "no level e"),
        ("C(g, levels=c('b', 'a'))", "leave out c and d"),
    ],
)
def test_a_transform_that_has_no_value_is_refused(term, cause):
    with pytest.raises(bh.Error, match=cause):
        bh.fit(f"y ~ {term}", TABLE)
