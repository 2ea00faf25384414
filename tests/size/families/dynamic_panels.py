"""Arellano and Bond's estimator, and Blundell and Bond's."""

import numpy as np

from dynamic_panels import MODEL, fit, simulated
from size.families.systems import design, misses_estimate, rejects, verdict

_NULLS = ("overidentification", "level_moments", "ar2")
PREDETERMINED = "y ~ [lag(y) + x ~ lag(y, 2:4) + lag(x, 1:3)]"


def draw(rng, method, units, periods, rho=0.5, kept=1.0, formula=MODEL, vcov=None, spread=0):
    """The moments in levels hold only once the start has been forgotten."""
    data = simulated(units, periods, rng, rho=rho, burn_in=round(10 / (1 - rho)))
    size = np.exp(spread * rng.normal(size=units))[data.id]
    data = data.assign(y=size * data.y, x=size * data.x, g=data.id % 12)[rng.random(len(data)) < kept]
    found = fit(data, method, formula, vcov=vcov)
    tests = found.diagnose()
    statements = {
        "`test`: the lag": rejects(found, f"lag(y) = {rho}"),
        "`test`: a regressor": rejects(found, "x = 1"),
        "`test`: joint": rejects(found, f"lag(y) = {rho}, x = 1"),
        "`test`: the long-run effect": rejects(found, f"x / (1 - lag(y)) = {1 / (1 - rho)}"),
        "a coefficient's interval": misses_estimate(found, "lag(y)", rho),
        "`diagnose`: ar1": tests["ar1"].rejects,
    }
    statements |= {f"`diagnose`: {key}": verdict(tests[key]) for key in _NULLS if key in tests}
    return statements | ({"`diagnose`: moments[x]": verdict(tests["moments[x]"])} if "moments[x]" in tests else {})


AB, BB = "arellano_bond", "blundell_bond"
DESIGNS = (
    design("Arellano-Bond, 500 units", draw, awkward=False, method=AB, units=500, periods=6),
    design("Blundell-Bond, 500 units", draw, awkward=False, method=BB, units=500, periods=6, formula=PREDETERMINED),
    design("Arellano-Bond, 30 units", draw, method=AB, units=30, periods=6, formula=f"{MODEL} | t"),
    design("Blundell-Bond, 30 units, ρ = 0.8", draw, method=BB, units=30, periods=8, rho=0.8),
    design("Arellano-Bond, 100 units of 12 periods", draw, method=AB, units=100, periods=12),
    design("one-step Blundell-Bond, 100 units of 10 periods", draw, method=f"{BB}(steps=1)", units=100, periods=10),
    design("Arellano-Bond, 300 units, ρ = 0.8", draw, method=AB, units=300, periods=6, rho=0.8),
    design("Blundell-Bond, 500 units, ρ = 0.8", draw, method=BB, units=500, periods=6, rho=0.8),
    design("Arellano-Bond, ρ = 0.9", draw, method=AB, units=100, periods=6, rho=0.9),
    design("one-step Arellano-Bond, ρ = 0.95", draw, method=f"{AB}(steps=1)", units=200, periods=5, rho=0.95),
    design("Blundell-Bond, ρ = 0.95", draw, method=BB, units=200, periods=6, rho=0.95),
    design(
        "Arellano-Bond, gaps, units of unequal size",
        draw,
        method=AB,
        units=150,
        periods=8,
        kept=0.85,
        spread=0.7,
        formula=PREDETERMINED,
    ),
    design("Blundell-Bond, 12 clusters", draw, method=f"{BB}(collapse=TRUE)", units=120, periods=6, vcov="cluster(g)"),
)
