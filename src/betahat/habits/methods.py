"""Other tools' names for estimators, be they commands, functions, classes or the values of an option."""

import re

from betahat.habits.spelling import by_word, folded

# What each is called here. The first of several spellings is ours.
_SAME = by_word(
    {
        "logit logistic binomial bernoulli feglm": "<method: logit>",
        "probit binomial_probit": "<method: probit>",
        "clogit conditionallogit xtlogit": "<method: clogit>",
        "poisson fepois ppmlhdfe xtpoisson": "<method: poisson>",
        "quasipoisson": "<method: poisson> and <vcov: HC1>",
        "negbin nb nb2 nbreg glm_nb fenegbin negativebinomial negative_binomial": "<method: negbin>",
        "ologit polr orderedmodel ordered ordered_logit": "<method: ologit>",
        "oprobit ordered_probit": "<method: oprobit>",
        "mlogit mnlogit multinom multinomial": "<method: mlogit>",
        "tobit censreg censored": "<method: tobit>",
        "heckman heckit": "<method: heckman> and <selection: works ~ z + x>",
        "random random_effects randomeffects": "<method: re> and <unit: firm>",
        "be betweenols": "<method: between> and <unit: firm>",
        "xtabond pgmm ab diff_gmm": "<method: arellano_bond>, with a unit and a time",
        "xtabond2 xtdpdsys system_gmm sys_gmm": "<method: blundell_bond>, with a unit and a time",
        "ivliml": "<method: liml>",
        "ivgmm": "<method: gmm>",
        "sureg systemfit": "<method: sur>, with a line for each equation",
        "reg3 iv3sls": "<method: 3sls>, with a line for each equation",
        "ar autoreg": "<method: arima(p, 0, 0)>",
        "ma": "<method: arima(0, 0, q)>",
        "arma": "<method: arima(p, 0, q)>",
        "arima sarima sarimax arimax": "<method: arima(p, d, q, seasonal=c(P, D, Q))>",
        "auto_arima": "<method: arima>, with no orders",
        "var varbasic": "<method: var(2)>, with c(a, b) ~ 1 for the formula",
        "vec vecm": "<method: vecm(rank, p)>",
        "mcmcregress stan_glm brm mcmc": "<method: bayes>",
    }
)
_ADVICE = {word: f"Write {ours}." for word, ours in _SAME.items()} | by_word(
    {
        "ols lm reg regress lm_robust linear gaussian lpm pooled pooling pooledols pols": "Least squares is the "
        "default, and needs no method.",
        "fe within fixed fixed_effects twfe twoways feols felm reghdfe areg xtreg plm panelols absorbingls": "Fixed "
        "effects follow a bar in the formula, as in y ~ x | firm + year, and need no method.",
        "ivreg ivreg2 ivregress ivreghdfe iv_robust iv2sls tsls": "Instruments go in the formula, as in "
        "y ~ w + [x ~ z], and need no method.",
        "fd firstdifferenceols": "Write diff(y) ~ diff(x), with <unit: firm> and <time: year>.",
        "wls gls fgls": "For weighted least squares, write <weights: 1/x>.",
        "newey": "Write <vcov: HAC(4)>.",
        "prais corc glsar": "For AR(1) errors, write <method: arima(1, 0, 0)>.",
        "glm ml mle": "Name the model, as in <method: logit> or <method: poisson>.",
        "did sunab csdid att_gt eventstudyinteract xtdidregress didregress": "For an event study, write "
        "y ~ event(treated) | firm + year, with <unit: firm> and <time: year>.",
        "qreg rq quantreg quantile lad": "Quantile regression is not offered.",
        "lasso ridge glmnet elasticnet": "Penalised regression is not offered.",
        "garch arch": "Models of conditional variance are not offered.",
        "lmer mixed mixedlm": "Random slopes are not offered. For random intercepts, write <method: re> and "
        "<unit: firm>.",
        "gamma cloglog binomial_cloglog zip zinb nls nl": "That model is not offered.",
    }
)


def method_advice(name: str) -> str:
    """For `spelled`; or nothing. A name may be a call, such as binomial(link = "probit")."""
    word, _, arguments = name.partition("(")
    link = re.search("probit|cloglog", arguments.lower())
    return _ADVICE.get(folded(f"{word.strip()} {link[0]}" if link else word), "")
