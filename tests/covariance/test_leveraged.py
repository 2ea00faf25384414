import tracemalloc

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.covariance import leveraged
from covariance.dense import Dense
from examples import OUTPUT, close, panel, states


def tangled(n=360, clusters=9):
    """Clusters of uneven size, with effects nested in them, crossing them, and nearly within one."""
    rng = np.random.default_rng(5)
    g = np.minimum(rng.geometric(2 / clusters, n), clusters) - 1
    d = pd.DataFrame({"g": g, "few": rng.integers(4, size=n), "many": rng.integers(40, size=n)})
    d["inner"], d["mostly"] = 3 * g + rng.integers(3, size=n), np.where(rng.random(n) < 0.9, g, (g + 1) % clusters)
    d["x"], d["w"] = rng.normal(size=n) + rng.normal(size=clusters)[g], rng.exponential(size=n)
    return d.assign(y=d.x + rng.normal(size=n) * (1 + g % 3), wt=rng.uniform(0.2, 5, n))


@pytest.mark.parametrize(("name", "power"), [("CR2", 0.5), ("CR3", 1)])
@pytest.mark.parametrize("clusters", [9, 120])
@pytest.mark.parametrize("weights", [None, "wt"])
@pytest.mark.parametrize(
    "effects", ["", "g", "few", "many", "g + few", "g + many", "mostly + few", "inner + many + few"]
)
def test_equals_dense_matrices(name, power, clusters, weights, effects):
    d = tangled(clusters=clusters)
    fit = bh.fit(f"y ~ x + w {'|' if effects else ''} {effects}", d, vcov=f"{name}(g)", weights=weights)
    dense = Dense(d.loc[fit.residuals.index], ["x", "w"], effects.split()[::2], "g", power, weights)
    close(fit.vcov.loc[["x", "w"], ["x", "w"]], dense.vcov(), 1e-7)
    close(fit.test("x").df[1], dense.moments([0])[1], 1e-7)
    close(fit.test("x, w").df[1], dense.moments([0, 1])[1] - 1, 1e-7)


@pytest.mark.parametrize("effects", ["", "| state", "| state + yr", "| yr"])
def test_cr3_is_the_jackknife(effects):
    d, formula = states().query("initial < 'M'"), f"{OUTPUT} {effects}"
    fit = bh.fit(formula, d, vcov="CR3(state)")
    moves = np.array([bh.fit(formula, d[d.state != state]).params - fit.params for state in d.state.unique()])
    close(fit.vcov, moves.T @ moves)


def test_cr3_of_single_rows_is_hc3():
    d = panel().assign(row=lambda d: d.index)
    close(bh.fit("y ~ x + w | t", d, vcov="CR3(row)").vcov, bh.fit("y ~ x + w | t", d, vcov="HC3").vcov)


def test_degrees_of_freedom_from_the_heaviest_clusters_alone_are_close(monkeypatch):
    d = tangled(2000, 300)
    exact = bh.fit("y ~ x + w | many", d, vcov="CR2(g)").test("x").df[1]
    monkeypatch.setattr(leveraged, "_LARGEST_ORDER", 40)
    close(bh.fit("y ~ x + w | many", d, vcov="CR2(g)").test("x").df[1], exact, 0.02)


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def crossed(n, **levels):
    rng = np.random.default_rng(0)
    return {"y": rng.normal(size=n), "x": rng.normal(size=n)} | {k: rng.integers(v, size=n) for k, v in levels.items()}


@pytest.mark.parametrize("effects", ["h", "g + h"])
@pytest.mark.parametrize("clusters", [20, 8000])
def test_memory_is_not_rows_by_levels(effects, clusters):
    """Rows by levels would be 190 MB."""
    fit = bh.fit(f"y ~ x | {effects}", crossed(40_000, g=clusters, h=600), vcov="cluster(g)")
    assert peak_megabytes(lambda: fit.with_vcov("CR2(g)").pvalues) < 70
    assert peak_megabytes(lambda: fit.test("x", "wild", draws=99)) < 70


def test_too_many_levels_are_refused_before_they_take_memory():
    fit = bh.fit("y ~ x | a + b", crossed(60_000, g=10, a=6000, b=5000), vcov="cluster(g)")

    def refused():
        for call in (lambda: fit.with_vcov("CR2(g)"), lambda: fit.test("x", "wild"), fit.influence):
            with pytest.raises(bh.DataError, match="4,000 levels"):
                call()

    assert peak_megabytes(refused) < 70
    assert fit.test("x").safeguard.pvalue > 0.01


def test_a_model_of_effects_alone():
    assert bh.fit("y ~ 1 | many", tangled(), vcov="CR2(g)").std_errors.empty
