"""Models of every family on one table, and all that can be asked of a fit, for checks of what weights mean."""

import re

import numpy as np
import pandas as pd

import betahat as bh


def table(rows=240, seed=5):
    rng = np.random.default_rng(seed)
    x, v, z1, z2, u, e = rng.normal(size=(6, rows))
    g, h, unit = rng.integers(8, size=rows), rng.integers(5, size=rows), rng.integers(rows // 5, size=rows)
    d = z1 + 0.5 * z2 + 0.5 * e + u
    index = 0.7 * x - 0.4 * v + rng.normal(size=unit.max() + 1)[unit] / 2
    data = pd.DataFrame({"x": x, "v": v, "z1": z1, "z2": z2, "d": d, "g": g, "h": h, "unit": unit})
    return data.assign(
        f=rng.choice(list("abc"), rows),
        y=1 + index + 0.5 * d + e * (1 + 0.3 * np.abs(x)),
        y2=x + z1 + 0.6 * e + rng.normal(size=rows),
        positive=np.exp(index + e / 2),
        chosen=1 * (index + z1 + e + u > 0),
        visits=rng.poisson(np.exp(index / 2) * rng.gamma(2, 1, rows)),
        grade=np.digitize(index + e, [-0.8, 0, 0.9]),
        spent=np.maximum(index + e, 0),
        rare=1 * (np.arange(rows) < 3),  # so that the jackknife has to decide
        small=rng.integers(rows // 2, size=rows),  # with singletons, and rows that only their count saves
        n=np.r_[2, 1, 2, rng.choice([0, 1, 1, 2, 3, 7], rows - 3)],
        w=np.exp(rng.normal(size=unit.max() + 1) / 2)[unit],
    )


def expanded(data):
    return data.loc[data.index.repeat(data["n"])]


_IV, _SYSTEM = "y ~ x + v + [d ~ z1 + z2]", "equation one: y ~ x + v\nequation two: y2 ~ x + z1"
MODELS = {
    "ols": ("y ~ x + v + f", {}),
    "thin": ("y ~ x + v + rare", {}),
    "logged": ("log(positive) ~ x + v + I(x^2)", {}),
    "no constant": ("y ~ 0 + x + v", {}),
    "learned": ("y ~ scale(x) + poly(v, 2) + ns(z1, 3) + I(z2 > median(z2)) + I(d / sd(d) - mean(d))", {}),
    "group means": ("y ~ x + v + mean(x, by=g)", {}),
    "effect": ("y ~ x + v + rare | g", {}),
    "effects": ("y ~ x + v + rare | g + h", {}),
    "singletons": ("y ~ x + v | small + h", {}),
    "trends": ("y ~ x | small[v] + h", {}),
    "2sls": (_IV, {}),
    "2sls effects": (f"{_IV} | h", {}),
    "liml": (_IV, {"method": "liml"}),
    "fuller": (_IV, {"method": "fuller"}),
    "gmm": (_IV, {"method": "gmm"}),
    "logit": ("chosen ~ x + v + f", {"method": "logit"}),
    "separated": ("I(chosen | rare) ~ x + v + rare", {"method": "logit"}),
    "probit effects": ("chosen ~ x + v | h", {"method": "probit"}),
    "clogit": ("chosen ~ x + v | unit", {"method": "clogit"}),
    "poisson": ("visits ~ x + v + rare", {"method": "poisson"}),
    "poisson effects": ("visits ~ x + v | g + h", {"method": "poisson"}),
    "negbin": ("visits ~ x + v", {"method": "negbin"}),
    "ologit": ("grade ~ x + v", {"method": "ologit"}),
    "mlogit": ("grade ~ x + v", {"method": "mlogit"}),
    "tobit": ("spent ~ x + v + rare", {"method": "tobit(left=0)"}),
    "heckman": ("y ~ x + v", {"method": "heckman", "selection": "chosen ~ x + v + z1"}),
    "two steps": ("y ~ x + v", {"method": "heckman(twostep)", "selection": "chosen ~ x + v + z1"}),
    "sur": (_SYSTEM, {"method": "sur(iterate)"}),
    "3sls": ("equation one: y ~ x + v + y2\nequation two: y2 ~ x + z1 + z2 + rare", {}),
    "pooled": ("y ~ x + v", {"unit": "unit"}),
    "fixed": ("y ~ x + v | unit", {"unit": "unit"}),
    "random": ("y ~ x + v", {"unit": "unit", "method": "re"}),
    "between": ("y ~ x + v", {"unit": "unit", "method": "between"}),
    "periods": ("y ~ x + v + trend()", {"time": "g"}),
    "bayes": ("y ~ x + v + f", {"method": "bayes", "prior": "slopes ~ normal(0, 2)"}),
    "conjugate": (
        "y ~ x + v",
        {
            "method": "bayes(conjugate)",
            "prior": "Intercept ~ normal(0, 9); slopes ~ normal(0, 2); sigma ~ inv_chi(1, 4)",
        },
    ),
}
COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3", "cluster(unit)", "cluster(g, h)", "CR2(g)", "CR3(unit)")

_ATTRIBUTES = (
    "nobs df_resid kappa params std_errors pvalues vcov rss ess tss sigma rsquared rsquared_adj rsquared_within "
    "rsquared_levels loglik aic bic akaike schwarz pseudo_rsquared log_marginal_likelihood first_stage "
    "residual_covariance variance_components tidy standardized partial_correlations vif fixed_effects anova "
    "weak_iv_set marginal_effects"
)
_NEW = table().drop(columns=["n", "w"]).iloc[[0, 2]]  # a new row needs no weight


def _value(found):
    return found() if callable(found) else found


def _tested(method, claim="b2 = 0.4"):
    return lambda fit: fit.test(claim, method=method).to_dict()


QUESTIONS = {
    **{name: lambda fit, name=name: _value(getattr(fit, name)) for name in _ATTRIBUTES.split()},
    **{method: _tested(method) for method in ("wald", "lr", "lm", "wild")},
    **{method: _tested(method, "d = 0.4") for method in ("ar", "clr")},
    "joint": lambda fit: fit.test("b2 = 0.4; b3 = 0").to_dict(),
    "summary": str,
    "json": lambda fit: fit.to_dict(),
    "table": lambda fit: str(bh.table([fit], statistics=["nobs", "loglik"])).split("\n")[:8],
    "at the means": lambda fit: fit.marginal_effects("means"),
    "elasticity": lambda fit: str(fit.elasticity("x")),
    "prediction": lambda fit: fit.predict(_NEW),
    "interval": lambda fit: fit.predict_interval(_NEW),
    "confidence": lambda fit: fit.predict_interval(_NEW, kind="confidence"),
    "smearing": lambda fit: [fit.predict(_NEW, how) for how in ("mean", "smearing")],
    "restricted": lambda fit: fit.restrict("b2 = 0.4").tidy(),
    "chow": lambda fit: fit.chow("z2 > mean(z2)").to_dict(),
    "first stages": lambda fit: [own.tidy() for own in fit.first_stage_fits.values()],
    "draws": lambda fit: fit.draws(5),
    "rows": lambda fit: [own[~own.index.duplicated()] for own in (fit.residuals, fit.fitted)],
    "influence": lambda fit: fit.influence().pipe(lambda own: own[~own.index.duplicated()]),
}
REFUSED = "refused"


def answer(question, *arguments, **options):
    try:
        return question(*arguments, **options)
    except bh.Error:
        return REFUSED


_NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?")


def flat(value, path=""):
    """Each number and each piece of text, by where it is."""
    if isinstance(value, pd.DataFrame | pd.Series):
        value = value.to_dict()
    if isinstance(value, dict | list | tuple):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {place: own for key, part in pairs for place, own in flat(part, f"{path}/{key}").items()}
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return {path: value}
    text = " ".join(str(value).split())
    numbers = [float(own.replace(",", "")) for own in _NUMBER.findall(text)]
    return {path: re.sub("-{3,}", "", _NUMBER.sub("#", text))} | {f"{path}#{j}": own for j, own in enumerate(numbers)}


def differences(found, expected):
    def agree(a, b):
        if isinstance(a, str | None) or isinstance(b, str | None):
            return a == b
        return np.isclose(a, b, rtol=1e-6, atol=1e-9, equal_nan=True)

    found, expected = flat(found), flat(expected)
    pairs = {place: (found.get(place), expected.get(place)) for place in found | expected}
    return {place: pair for place, pair in pairs.items() if not agree(*pair)}
