"""How often an event study's 5% tests reject a true hypothesis. Run it as a script; docs/event-studies.md quotes it."""

import numpy as np
import pandas as pd

import betahat as bh

SAMPLES, NEVER = 1000, 99
DESIGNS = {  # each unit's start, and the periods
    "As in `castle`": ([7] * 13 + [8] * 4 + [9] * 2 + [6, 10] + [NEVER] * 29, 11),
    "10 cohorts of 1, and 20 controls": ([*range(2, 12)] + [NEVER] * 20, 12),
    "10 cohorts of 2, and 40 controls": ([*range(2, 12)] * 2 + [NEVER] * 40, 12),
    "2 cohorts of 3, and 6 controls": ([3, 5] * 3 + [NEVER] * 6, 8),
    "2 cohorts of 60, and 80 controls": ([3, 5] * 60 + [NEVER] * 80, 8),
}


def rejections(starts, periods, rng):
    """The errors are autoregressive, and their scale differs by unit."""
    d = pd.MultiIndex.from_product([range(len(starts)), range(periods)], names=["id", "t"]).to_frame(index=False)
    since, errors = d.t - np.array(starts)[d.id], rng.normal(size=(len(starts), periods))
    for t in range(1, periods):
        errors[:, t] += 0.7 * errors[:, t - 1]
    errors *= np.exp(0.3 * rng.normal(size=(len(starts), 1)))
    effects = np.where(since >= 0, 1 + since / 2, 0)
    fit = bh.fit("y ~ event(on)", d.assign(on=since >= 0, y=effects + errors.ravel()), unit="id", time="t")
    test = fit.test(f"att = {effects[since >= 0].mean()}")
    return test.pvalue < 0.05, test.rejects, fit.diagnose()["pre_trends"].rejects


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(0)
        shares = np.mean([rejections(*design, rng) for _ in range(SAMPLES)], axis=0)
        print("|", name, "|", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)
