import numpy as np
import pandas as pd
import pytest

import betahat as bh


@pytest.fixture(scope="session")
def data():
    """It has the columns that the advice takes for its examples."""
    rng, rows = np.random.default_rng(0), np.arange(240)
    d = pd.DataFrame(rng.normal(size=(240, 5)), columns=["y", "v", "z", "z2", "educ"])
    d = d.assign(x=rng.uniform(1, 9, 240), w=rng.uniform(1, 2, 240), n=rng.integers(1, 4, 240), age=rows % 50)
    d = d.assign(firm=rows // 8, year=2000 + rows % 8, region=rng.choice(["east", "west", "north"], 240), row=rows)
    d = d.assign(works=1 * (d.z + d.v > 0), b=rng.integers(0, 2, 240), cohort=np.array([2003, 2005, 9999])[d.firm % 3])
    return d.assign(treated=1 * (d.year >= d.cohort), gappy=d.v.mask(rows % 7 == 0))


@pytest.fixture
def refusal():
    def refusal(attempt, *arguments, kind=bh.Error, **options):
        with pytest.raises(kind) as caught:
            attempt(*arguments, **options)
        return getattr(caught.value, "message", str(caught.value))

    return refusal
