"""linearmodels. Its IV2SLS is OLS when nothing is instrumented."""

from linearmodels.iv import IV2SLS


def _estimate(model, table):
    unfitted = IV2SLS.from_formula(model.formula("brackets").replace("~", "~ 1 +", 1), table)
    if model.vcov == "cluster":
        return unfitted.fit(cov_type="clustered", clusters=table["cluster"], debiased=True)
    return unfitted.fit(cov_type={"classical": "unadjusted", "HC1": "robust"}[model.vcov], debiased=True)


def _answer(result):
    return {"params": result.params, "std_errors": result.std_errors}


def fit(model, table, run):
    return lambda: _answer(_estimate(model, table))


def summary(model, table, run):
    def call():
        result = _estimate(model, table)
        str((str(result.summary), result.first_stage.diagnostics))
        return _answer(result)

    return call


def diagnose_iv(model, table, run):
    result = _estimate(model, table)
    return lambda: {
        "endogeneity": result.wooldridge_regression.stat,
        "overidentification": result.sargan.stat,
        "F": (first := result.first_stage.diagnostics)["f.stat"],
        "partial_r2": first["partial.rsquared"],
        "shea_r2": first["shea.rsquared"],
    }
