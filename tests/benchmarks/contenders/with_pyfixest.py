"""pyfixest, keeping and copying as little as it can."""

import pyfixest as pf

from benchmarks.model import HAC_LAGS

COVARIANCES = {
    "classical": {"vcov": "iid"},
    "cluster": {"vcov": {"CRV1": "cluster"}},
    "HAC": {"vcov": "NW", "vcov_kwargs": {"time_id": "t", "lag": HAC_LAGS}},
}


def fit(model, table, run, demeaner):
    def call():
        result = pf.feols(
            model.formula("fixest"),
            table,
            weights=model.weights,
            demeaner=getattr(pf, demeaner)(),
            lean=True,
            copy_data=False,
            store_data=False,
            **COVARIANCES.get(model.vcov, {"vcov": model.vcov}),
        )
        return {"params": result.coef(), "std_errors": result.se()}

    return call
