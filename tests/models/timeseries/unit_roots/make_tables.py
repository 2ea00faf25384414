"""Simulates the tables of quantiles behind the p-values, in about a minute each. It is a tool, not a test.

    python tests/models/timeseries/unit_roots/make_tables.py unit_roots|cointegration|roots

The first two rewrite that folder's quantiles.csv. The third prints the table in unit_roots/persistence.py. Published
critical values replace the simulated ones where there are any, and are read from statsmodels' copies of the tables.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa import adfvalues, coint_tables

FOLDER = Path(__file__).parents[4] / "src/betahat/models/timeseries"
TAIL = [0.0002, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4]
SHARES = [*TAIL, 0.5, *(round(1 - share, 4) for share in reversed(TAIL))]
USUAL = [SHARES.index(share) for share in (0.01, 0.05, 0.1)]
TRENDS = ["none", "constant", "trend", "quadratic"]
MOST = 12  # variables
BATCH = 500
# Where statsmodels' copy of MacKinnon (2010) differs from other copies, and from his tables of 1996 in R's urca.
MISCOPIED = {("constant", 2): {(2, 0.01): -22.527}, ("constant", 7): {(2, 0.1): -6.922, (3, 0.1): 67.721}}
KPSS = {"constant": [0.739, 0.463, 0.347], "trend": [0.216, 0.146, 0.119]}  # Kwiatkowski et al. (1992), table 1


def basis(n, terms):
    return np.linalg.qr(np.vander(np.linspace(-1, 1, n), terms, increasing=True))[0]


def detrended(y, terms):
    q = basis(y.shape[-1], terms)
    return y - y @ q @ q.T


def tau(y, terms=0):
    level, change = detrended(y[..., :-1], terms), detrended(np.diff(y), terms)
    return t_ratio(
        np.vecdot(level, level), np.vecdot(level, change), np.vecdot(change, change), y.shape[-1] - 2 - terms
    )


def t_ratio(xx, xy, yy, df):
    return xy / np.sqrt((xx * yy - xy * xy) / df)


def gls_detrended(y, terms):
    n = y.shape[-1]
    root, z = 1 - (7, 13.5)[terms - 1] / n, basis(n, terms).T
    return y - lfilter([1, -root], 1, y) @ np.linalg.pinv(lfilter([1, -root], 1, z)) @ z


def without_shift(y, terms):
    n = y.shape[-1]
    steps = detrended(1.0 * (np.arange(n) >= np.arange(max(2, n // 10), n - max(2, n // 10) + 1)[:, None]), terms)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True)
    best = steps[np.abs(y @ steps.T).argmax(axis=1)]
    return detrended(y, terms) - best * np.vecdot(y, best)[:, None]


def one_series(rng, nobs):
    shocks = rng.standard_normal((BATCH, nobs + 1))
    y = shocks.cumsum(axis=1)
    for terms, trend in enumerate(TRENDS):
        yield ("tau", trend, 1), tau(y - y[:, :1], terms)
        if terms < 3:
            e = detrended(shocks, terms)
            yield ("kpss", trend, 1), -(e.cumsum(axis=1) ** 2).mean(axis=1) / np.vecdot(e, e)
        if terms in (1, 2):
            yield ("dfgls", trend, 1), tau(gls_detrended(y, terms))
            yield ("shift", trend, 1), tau(without_shift(y, terms))


def residuals(rng, nobs):
    """Row j of L⁻¹Y, for the Cholesky factor L of YY', is what the series before it leave of series j."""
    most = min(MOST, nobs - 6)
    walks = rng.standard_normal((BATCH, most, nobs + 1)).cumsum(axis=2)
    for terms, trend in enumerate(TRENDS):
        y = detrended(walks, terms)
        e = np.linalg.inv(np.linalg.cholesky(y @ y.mT)) @ y
        xx, ahead = 1 - e[..., -1] ** 2, np.vecdot(e[..., 1:], e[..., :-1])
        taus = t_ratio(xx, ahead - xx, 1 - e[..., 0] ** 2 - 2 * ahead + xx, nobs - 1)
        yield from ((("tau", trend, j + 1), taus[:, j]) for j in range(1, most))


def simulated(draw, rng, nobs, count):
    found = defaultdict(list)
    for _ in range(count // BATCH):
        for key, values in draw(rng, nobs):
            found[key].append(values)
    return {key: np.concatenate(values) for key, values in found.items()}


def unit_roots():
    """Each quantile is regressed on powers of 1/n, as in MacKinnon (1996). The cube is for one series only."""
    rng, points, rows = np.random.default_rng(1), defaultdict(dict), {}
    designs = [(one_series, n, 300_000) for n in (9, 11, 14, 18, 25, 35, 50, 80, 150, 400)]
    designs += [(residuals, n, 60_000) for n in (12, 15, 18, 22, 30, 45, 70, 120, 300)]
    for draw, nobs, count in designs:
        for key, values in simulated(draw, rng, nobs, count).items():
            points[key][nobs] = np.quantile(values, SHARES)
    for (name, trend, variables), found in points.items():
        powers = np.vander(1 / np.array(list(found)), 4 if variables == 1 else 3, increasing=True)
        surface = np.zeros((4, len(SHARES)))
        surface[: powers.shape[1]] = np.linalg.lstsq(powers, np.array(list(found.values())))[0]
        published = adfvalues.tau_2010s[("n", "c", "ct", "ctt")[TRENDS.index(trend)]]
        if name == "tau" and variables <= len(published):
            surface[:, USUAL] = published[variables - 1].T
        for (power, share), value in MISCOPIED.get((trend, variables), {}).items():
            surface[power, SHARES.index(share)] = value
        if name == "kpss":
            surface = -np.linalg.lstsq(powers[4:, :2], np.array(list(found.values()))[4:])[0][:1]
            surface[0, USUAL] = KPSS.get(trend, surface[0, USUAL])
        rows[name, trend, variables] = surface
    return rows


def limits(shocks):
    """The eigenvalues of ∫dW F' (∫FF')⁻¹ ∫F dW', with F as in Johansen (1995), theorem 6.1."""
    n = shocks.shape[-1]
    walks = np.concatenate([np.broadcast_to(basis(n, 2).T, (BATCH, 2, n)), shocks.cumsum(axis=2) - shocks], axis=1)
    squares, products = walks @ walks.mT, walks @ shocks.mT
    # The first term of F, how many terms are partialled out, and how many are there beside a walk for each trend.
    cases = {"none": (2, 0, 0), "constant": (0, 1, 0), "drift": (0, 1, 0), "trend": (0, 2, 0)}
    cases |= {"restricted constant": (0, 0, 1), "restricted trend": (0, 1, 1)}
    for case, (first, removed, extra) in cases.items():
        kept = [j for j in range(first, MOST + 2) if j != 1 or case not in ("constant", "restricted constant")]
        scores = np.linalg.solve(np.linalg.cholesky(squares[:, kept][:, :, kept]), products[:, kept])[:, removed:]
        for trends in range(1, MOST + 1):
            yield case, trends, scores[:, : trends + extra, :trends]


def johansen(rng, nobs):
    shocks = rng.standard_normal((BATCH, MOST, nobs))
    for case, trends, scores in limits(shocks):
        yield ("trace", case, trends), (scores**2).sum(axis=(1, 2))
        yield ("max_eigen", case, trends), np.linalg.eigvalsh(scores.mT @ scores)[:, -1]
    for case, trends, scores in limits((shocks[..., ::2] + shocks[..., 1::2]) / np.sqrt(2)):
        yield ("coarse", case, trends), (scores**2).sum(axis=(1, 2))


def cointegration():
    """Steps of 1/n shrink the statistics by a share of order 1/n, which the same paths in double steps reveal."""
    found, rows = simulated(johansen, np.random.default_rng(2), 400, 80_000), {}
    for (name, case, trends), values in found.items():
        if name != "coarse":
            scale = 2 - found["coarse", case, trends].mean() / found["trace", case, trends].mean()
            rows[name, case, trends] = quantiles = scale * np.quantile(values, SHARES[::-1])[None]
            if case in ("none", "drift"):
                table = coint_tables.c_sjt if name == "trace" else coint_tables.c_sja
                published = table(trends, 0 if case == "drift" else -1)[::-1]
                assert np.allclose(quantiles[0, USUAL], published, rtol=0.01)
                quantiles[0, USUAL] = published
    return rows


def roots():
    rng, rows = np.random.default_rng(3), defaultdict(list)
    for n in (50, 500):
        shocks = rng.standard_normal((40_000, n))
        for c in (40, 30, 20, 15, 10, 5, 2, 0):
            root = 1 - c / n
            start = np.r_[1 / np.sqrt(1 - root**2) if c else 0, np.ones(n - 1)]
            y = lfilter([1], [1, -root], shocks * start)
            for terms in (1, 2):
                rows[TRENDS[terms], n].append(round(float(np.quantile(tau(gls_detrended(y, terms)), 0.95)), 2))
    print(dict(rows))


def write(folder, rows):
    lines = [",".join(["statistic", "trend", "variables", "power", *map(str, SHARES)])]
    for key, surface in sorted(rows.items()):
        for power, row in enumerate(surface):
            lines.append(",".join([*map(str, key), str(power), *(f"{value:.6g}" for value in row)]))
    (FOLDER / folder / "quantiles.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if made := {"unit_roots": unit_roots, "cointegration": cointegration, "roots": roots}[sys.argv[1]]():
        write(sys.argv[1], made)
