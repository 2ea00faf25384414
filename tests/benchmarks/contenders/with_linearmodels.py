"""linearmodels. Its IV2SLS is OLS when nothing is instrumented."""

from linearmodels.iv import IV2SLS
from linearmodels.panel import BetweenOLS, RandomEffects
from linearmodels.system import IV3SLS, SUR


def _system(model, table):
    """It is given columns, since its formulas would take each equation's instruments from that equation alone."""
    table, equations = table.assign(const=1.0), {}
    sides = dict(own.split(" ~ ") for own in model.equations)
    for left, right in sides.items():
        endogenous = [term for term in right.split(" + ") if term in sides]
        exogenous = [term for term in right.split(" + ") if term not in sides]
        equations[left] = {"dependent": table[left], "exog": table[["const", *exogenous]]}
        if endogenous:
            excluded = [name for name in model.exogenous if name not in exogenous]
            equations[left] |= {"endog": table[endogenous], "instruments": table[excluded]}
    unfitted = (SUR if model.method == "sur" else IV3SLS)(equations)
    return unfitted.fit(method="gls", cov_type={"classical": "unadjusted", "HC1": "robust"}[model.vcov])


def _panel(model, table):
    table = table.assign(const=1.0).set_index(["worker", "year"])
    estimator = RandomEffects if model.method == "re" else BetweenOLS
    return estimator(table["y"], table[["const", *model.exogenous]]).fit()


def _estimate(model, table):
    if model.equations or model.is_panel:
        return (_system if model.equations else _panel)(model, table)
    unfitted = IV2SLS.from_formula(model.formula("brackets").replace("~", "~ 1 +", 1), table)
    if model.vcov == "cluster":
        return unfitted.fit(cov_type="clustered", clusters=table[model.clusters[0]], debiased=True)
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
