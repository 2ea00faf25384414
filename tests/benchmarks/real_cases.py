"""The jobs on public data: every estimator on a large table and a small one, and what is asked of a finished fit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import peers
from benchmarks.case import Case
from benchmarks.model import Model
from benchmarks.published import Published

FLIGHTS = Published("nycflights13", "flights", 336_776, lambda t: {"y": t.arr_delay})
LATE = replace(FLIGHTS, derived=lambda t: {"y": (t.arr_delay > 15).where(t.arr_delay.notna()).astype(float)})
LECTURES = Published("lme4", "InstEval", 73_421, lambda t: {})
FILMS = Published("dslabs", "movielens", 100_004, lambda t: {"y": t.rating, "days": t.timestamp / 86_400})
DIAMONDS = Published("ggplot2", "diamonds", 53_940, lambda t: {"y": np.log(t.price), "length": t.x, "width": t.y})
MOTHERS = Published(
    "AER",
    "Fertility",
    254_654,
    lambda t: {"y": t.work, "more": 1 * (t.morekids == "yes"), "same": 1 * (t.gender1 == t.gender2)},
)
AT_WORK = replace(MOTHERS, derived=lambda t: MOTHERS.derived(t) | {"y": 1 * (t.work > 0)})
VETERANS = Published(
    "causaldata", "mortgages", 214_144, lambda t: {"y": t.home_ownership, "after": 1 * (t.qob_minus_kw > 0)}
)
WOMEN = Published("sampleSelection", "nlswork", 28_534, lambda t: {"y": t.ln_wage, "worker": t.idcode})
UNIONS = replace(WOMEN, derived=lambda t: {"y": t.union, "worker": t.idcode})
MURDERS = Published("wooldridge", "countymurders", 37_349, lambda t: {"y": t.murders})
MURDER_RATES = replace(MURDERS, derived=lambda t: {"y": t.murdrate, "worker": t.countyid})
DOCTORS = Published("Ecdat", "DoctorContacts", 20_186, lambda t: {"y": t.mdu})
MARRIAGES = Published("stevedata", "gss_wages", 61_697, lambda t: {"y": t.maritalcat})
CALLS_TO_A_BANK = Published("fpp2", "calls", 27_716, lambda t: {"y": t.x})
DOW = Published("stevedata", "DJIA", 37_931, lambda t: {"y": np.log(t.value)})
_INDEXES = ("DAX", "SMI", "CAC", "FTSE")
MARKETS = Published("datasets", "EuStockMarkets", 1_860, lambda t: {name: np.log(t[name]) for name in _INDEXES})

WAGES = Published("AER", "CPS1985", 534, lambda t: {"y": np.log(t.wage)})
JOBS = replace(WAGES, derived=lambda t: {"y": t.occupation})
WIVES = Published("sampleSelection", "Mroz87", 753, lambda t: {"y": np.log(t.wage.where(t.lfp == 1))})
WORKS, HOURS = replace(WIVES, derived=lambda t: {"y": t.lfp}), replace(WIVES, derived=lambda t: {"y": t.hours})
AFFAIRS = Published("AER", "Affairs", 601, lambda t: {"y": t.affairs})
HAPPINESS = replace(AFFAIRS, derived=lambda t: {"y": t.rating})
_LOGGED = {"y": "emp", "wage": "wage", "capital": "capital", "output": "output"}
FIRMS = Published(
    "plm", "EmplUK", 1_031, lambda t: {"worker": t.firm} | {new: np.log(t[old]) for new, old in _LOGGED.items()}
)
CASTLE = Published(
    "causaldata",
    "castle",
    550,
    lambda t: {
        "y": t.l_homicide,
        "worker": t.sid,
        "treated": 1 * (t.post > 0),
        "cohort": t.year.where(t.post > 0, 10_000).groupby(t.sid).transform("min"),
    },
)
LYNX = Published("datasets", "lynx", 114, lambda t: {"y": t.value})
PASSENGERS = Published(
    "datasets",
    "AirPassengers",
    144,
    lambda t: {"y": np.log(t.value), "month": pd.period_range("1949-01", periods=len(t), freq="M")},
)

DELAY = Model(("dep_delay", "distance"))
THREE_EFFECTS = replace(DELAY, effects=("carrier", "origin", "dest"))
FIVE_EFFECTS = Model(
    DELAY.exogenous,
    effects=(*THREE_EFFECTS.effects, "tailnum", "time_hour"),
    vcov="cluster",
    clusters=("tailnum", "time_hour"),
)
LONG_DELAY = Model(("dep_delay", "distance", "air_time", "hour", "origin"))
LATENESS = Model(("distance", "hour", "origin"), method="logit")
RATINGS = Model(("service", "lectage"), effects=("s", "d", "dept"), vcov="cluster", clusters=("d",))
TASTES = Model(("days",), effects=("userId", "movieId", "genres"), vcov="cluster", clusters=("userId",))
PRICES = Model(("carat", "depth", "table", "cut", "color", "clarity"))
SHAPES = Model(method="sur", equations=("length ~ carat + depth", "width ~ carat + table", "y ~ carat + depth + table"))
WEEKS = Model(("age", "afam", "hispanic", "other"), "more", ("same",), vcov="HC1")
LABOUR = Model(("more", "age", "afam", "hispanic", "other"))
HOMES = Model(("nonwhite", "qob_minus_kw"), "vet_wwko", ("after",), ("bpl", "qob"), "cluster", ("bpl",))
EARNINGS = Model(("age", "ttl_exp", "tenure", "not_smsa", "south"))
EXECUTIONS = Model(
    ("execs", "lpopul", "rpcunemins"),
    effects=("countyid", "year"),
    vcov="cluster",
    clusters=("statefips",),
    method="poisson",
)
PERSISTENCE = Model(("execs", "lpopul"), effects=("year",), method="arellano_bond", lags="2:4")
VISITS = Model(("lc", "lpi", "fmde", "ndisease", "linc", "age", "health", "sex"))
MINCER = Model(("education", "experience", "gender", "occupation"))
SCHOOLING = Model(("exper", "age"), "educ", ("motheduc", "fatheduc"))
SUPPLY = Model(("nwifeinc", "educ", "exper", "age", "kids5"))
HOUSEHOLD = ("educ", "exper", "age", "kids5", "huseduc")
SPOUSES = Model(
    HOUSEHOLD, method="3sls", equations=("hours ~ educ + exper + kids5 + hushrs", "hushrs ~ age + huseduc + hours")
)
MARRIED = Model(("age", "yearsmarried", "religiousness", "gender"))
DEMAND = Model(("wage", "capital", "output"))
ARIMA = Model((), method="arima")
MONTHLY = replace(ARIMA, time="month", season=12)
ADOPTION = Model(("event(treated)",), effects=("worker", "year"), vcov="cluster", clusters=("worker",))

_ESTIMATORS = (
    Case("flights-five-effects", FIVE_EFFECTS, FLIGHTS, peers.ABSORBERS),
    Case("flights-three-effects", THREE_EFFECTS, FLIGHTS, peers.ABSORBERS),
    Case("flights-ols", LONG_DELAY, FLIGHTS, peers.CLASSICAL),
    Case("flights-logit", LATENESS, LATE, peers.GLM_PEERS),
    Case("lectures-effects", RATINGS, LECTURES, peers.ABSORBERS),
    Case("lectures-ologit", Model(("service", "lectage", "studage"), method="ologit"), LECTURES, ("ordinal", "MASS")),
    Case("films-effects", TASTES, FILMS, peers.ABSORBERS),
    Case("diamonds-ols", PRICES, DIAMONDS, peers.CLASSICAL),
    Case("diamonds-sur", SHAPES, DIAMONDS, peers.SYSTEM_PEERS),
    Case("mothers-2sls", WEEKS, MOTHERS, ("fixest", "pyfixest", "linearmodels")),
    Case("mothers-probit", replace(LABOUR, method="probit"), AT_WORK, peers.GLM_PEERS),
    Case("mothers-tobit", replace(LABOUR, method="tobit(left=0)"), MOTHERS, ("survival",)),
    Case("veterans-2sls-effects", HOMES, VETERANS, ("fixest", "pyfixest")),
    Case("women-two-way", replace(EARNINGS, effects=("worker", "year")), WOMEN, peers.ABSORBERS),
    Case("women-random-effects", replace(EARNINGS, method="re"), WOMEN, peers.PANEL_PEERS),
    Case("women-between", replace(EARNINGS, method="between"), WOMEN, peers.PANEL_PEERS),
    Case("women-conditional-logit", replace(EARNINGS, effects=("worker",), method="logit"), UNIONS, ("survival",)),
    Case("murders-poisson-effects", EXECUTIONS, MURDERS, ("fixest", "pyfixest")),
    Case("murders-arellano-bond", PERSISTENCE, MURDER_RATES, ("plm",)),
    Case("doctors-poisson", replace(VISITS, method="poisson", vcov="HC1"), DOCTORS, peers.GLM_PEERS),
    Case("doctors-negbin", replace(VISITS, method="negbin"), DOCTORS, peers.NEGBIN_PEERS),
    Case("marriages-mlogit", Model(("age", "childs", "gender", "educcat"), method="mlogit"), MARRIAGES, ("nnet",)),
    Case("calls-arma", replace(ARIMA, orders=(2, 0, 1)), CALLS_TO_A_BANK, peers.ARIMA_PEERS),
    Case("dow-adf", Model((), orders=(4,)), DOW, peers.ADF_PEERS, "adf"),
    Case("dow-arima-automatic", ARIMA, DOW, ("forecast",), "orders"),
    Case("markets-var", Model((), method="var", outcomes=_INDEXES, orders=(2,)), MARKETS, peers.VAR_PEERS),
    Case("wages-ols", MINCER, WAGES, peers.CLASSICAL),
    Case("wages-mlogit", Model(("education", "experience", "gender"), method="mlogit"), JOBS, ("nnet",)),
    Case("wages-bayes", replace(MINCER, method="bayes"), WAGES, ("MCMCpack",), "posterior"),
    Case("wives-2sls", SCHOOLING, WIVES, ("ivreg", "fixest", "pyfixest")),
    Case("wives-probit", replace(SUPPLY, method="probit"), WORKS, peers.GLM_PEERS),
    Case("wives-tobit", replace(SUPPLY, method="tobit(left=0)"), HOURS, ("survival",)),
    Case("wives-3sls", SPOUSES, HOURS, peers.SYSTEM_PEERS),
    Case("affairs-negbin", replace(MARRIED, method="negbin"), AFFAIRS, peers.NEGBIN_PEERS),
    Case("affairs-oprobit", replace(MARRIED, method="oprobit"), HAPPINESS, ("ordinal", "MASS")),
    Case("firms-two-way", replace(DEMAND, effects=("worker", "year")), FIRMS, peers.ABSORBERS),
    Case("firms-random-effects", replace(DEMAND, method="re"), FIRMS, peers.PANEL_PEERS),
    Case(
        "firms-blundell-bond", replace(DEMAND, effects=("year",), method="blundell_bond", lags="2:99"), FIRMS, ("plm",)
    ),
    Case("castle-event-study", ADOPTION, CASTLE, ("fixest",)),
    Case("lynx-arima-automatic", ARIMA, LYNX, peers.SEARCH_PEERS, "orders"),
    Case("passengers-airline", replace(MONTHLY, orders=(0, 1, 1, 0, 1, 1)), PASSENGERS, peers.ARIMA_PEERS),
)

_AS_COMMANDS = ("flights-five-effects", "flights-three-effects", "flights-logit", "films-effects", "diamonds-sur")
_AS_COMMANDS += ("mothers-2sls", "mothers-tobit", "women-random-effects", "murders-poisson-effects", "doctors-negbin")
_AS_COMMANDS += ("calls-arma", "markets-var", "wages-ols", "wives-probit", "firms-blundell-bond", "castle-event-study")

_OF_LEAST_SQUARES = ("print", "tidy", "test", "estimate", "restrict", "with_vcov", "residuals", "influence", "vif")
_OF_LEAST_SQUARES += ("predict", "slope", "anova", "table")
_CALLS = (
    ("ols", _OF_LEAST_SQUARES, ("statsmodels", "lm"), (LONG_DELAY, FLIGHTS), (SUPPLY, HOURS)),
    (
        "logit",
        ("print", "predict", "marginal_effects", "likelihood_ratio"),
        ("statsmodels", "glm"),
        (LATENESS, LATE),
        (replace(SUPPLY, method="logit"), WORKS),
    ),
    (
        "effects",
        ("print", "predict", "fixed_effects", "with_vcov", "table"),
        ("fixest",),
        (THREE_EFFECTS, FLIGHTS),
        (replace(DEMAND, effects=("worker", "year")), FIRMS),
    ),
)

REAL_CASES = (
    *(replace(case, name=f"real-{case.name}") for case in _ESTIMATORS),
    *(case.as_command() for case in _ESTIMATORS if case.name in _AS_COMMANDS),
    *(
        Case(f"call-{family}-{call}-{size}", replace(model, call=call), table, rivals, "call")
        for family, calls, rivals, *fits in _CALLS
        for call in calls
        for size, (model, table) in zip(("large", "small"), fits, strict=True)
    ),
)
