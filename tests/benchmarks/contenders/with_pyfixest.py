"""pyfixest, keeping and copying as little as it can."""

from functools import partial

import pyfixest as pf

from benchmarks.model import HAC_LAGS

COVARIANCES = {
    "classical": {"vcov": "iid"},
    "HAC": {"vcov": "NW", "vcov_kwargs": {"time_id": "t", "lag": HAC_LAGS}},
}


def _estimator(model):
    if model.method in ("logit", "probit"):
        return partial(pf.feglm, family=model.method)
    return partial(pf.fepois if model.method == "poisson" else pf.feols, weights=model.weights)


def fit(model, table, run, demeaner):
    # It would otherwise give the inverse information a small-sample factor.
    ssc = pf.ssc(k_adj=model.method is None or model.vcov != "classical")
    vcov = {"CRV1": "+".join(model.clusters)} if model.vcov == "cluster" else model.vcov

    def call():
        result = _estimator(model)(
            model.formula("fixest"),
            table,
            demeaner=getattr(pf, demeaner)(),
            ssc=ssc,
            lean=True,
            copy_data=False,
            store_data=False,
            **COVARIANCES.get(model.vcov, {"vcov": vcov}),
        )
        if model.method == "probit":  # its errors are from the expected information
            return {"params": result.coef()}
        return {"params": result.coef(), "std_errors": result.se()}

    return call
