"""Least squares."""

import pandas as pd

import betahat as bh
from size.study import Design


def normal_errors(rng):
    x, error = rng.standard_normal((2, 200))
    fit = bh.fit("y ~ x", pd.DataFrame({"y": 1 + x + error, "x": x}))
    lower, upper = fit.conf_int().loc["x"]
    return {"`test`": fit.test("x = 1").rejects, "`conf_int`": not lower <= 1 <= upper}


DESIGNS = (Design("200 rows, normal errors", normal_errors, awkward=False),)
