"""Prints the tables of power in docs/size.md, in a minute or two each. It is a tool, not a test.

PYTHONPATH=tests python tests/models/timeseries/unit_roots/measure.py series|cointegration
"""

import sys

import numpy as np

import betahat as bh
from wandering import arma, quarterly, seasons, walk

SIZES = (50, 100, 250)
ONE = {  # the true order, and the series
    "random walk": (1, walk),
    "with drift": (1, lambda rng, n: walk(rng, n, drift=0.5)),
    "with seasons": (1, lambda rng, n: walk(rng, n) + seasons(n)),
    "with MA(−0.5) changes": (1, lambda rng, n: walk(rng, n, ma=[-0.5])),
    "with MA(−0.8) changes": (1, lambda rng, n: walk(rng, n, ma=[-0.8])),
    "I(2)": (2, lambda rng, n: walk(rng, n).cumsum()),
    "white noise": (0, arma),
    "AR(0.5)": (0, lambda rng, n: arma(rng, n, [0.5])),
    "around a trend": (0, lambda rng, n: arma(rng, n, [0.5]) + 0.2 * np.arange(n)),
    "AR(0.9)": (0, lambda rng, n: arma(rng, n, [0.9])),
    "AR(0.95)": (0, lambda rng, n: arma(rng, n, [0.95])),
}
TWO = {
    "random walks": lambda rng, n: [walk(rng, n) for _ in range(2)],
    "with drift": lambda rng, n: [walk(rng, n, drift=0.5) for _ in range(2)],
    "with AR(0.8) changes": lambda rng, n: [walk(rng, n, [0.8]) for _ in range(2)],
    "with MA(−0.5) changes": lambda rng, n: [walk(rng, n, ma=[-0.5]) for _ in range(2)],
    "an AR(0.5) apart": lambda rng, n: walk(rng, n) + np.array([arma(rng, n, [0.5]), np.zeros(n)]),
    "an AR(0.8) apart": lambda rng, n: walk(rng, n) + np.array([arma(rng, n, [0.8]), np.zeros(n)]),
}


def shares(rows):
    return " / ".join(f"{100 * share:.0f}" for share in np.mean(rows, axis=0))


def series(rng):
    for name, (order, draw) in ONE.items():
        cells = []
        for n in SIZES:
            frame = quarterly(y=np.zeros(n))
            found = [bh.series("y", frame.assign(y=draw(rng, n)), time="t") for _ in range(1000)]
            cells.append(shares([(own.order == order, own.order not in (order, None)) for own in found]))
            keys = ["adf", "dfgls", "phillips_perron"] if order else ["kpss"]
            print(
                name,
                n,
                *(shares([(own[key].pvalue < 0.05, own[key].rejects) for own in found]) for key in keys),
                sep="; ",
            )
        print("|", " | ".join([name, *cells]), "|")


def cointegration(rng):
    for name, draw in TWO.items():
        cells = []
        for n in SIZES:
            found = [bh.cointegration(["a", "b"], dict(zip("ab", draw(rng, n), strict=True))) for _ in range(400)]
            tests = [(own["engle_granger"].rejects, own.rank > 0, own.cointegrated is True) for own in found]
            cells.append(shares(tests))
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    {"series": series, "cointegration": cointegration}[sys.argv[1]](np.random.default_rng(0))
