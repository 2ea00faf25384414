"""Texts that the fuzzer starts from, all valid, and the words that it splices in."""

from betahat.design.values import SIGNATURES
from betahat.language.functions import FUNCTIONS

SEEDS = {
    "spec": [
        "y ~ x + w",
        "log(y/v) ~ x*g - 1 + x^2",
        "y ~ 0 + (x + w + d)^2 - x:w",
        "y ~ g/x + w %in% d",
        "y ~ . - g - t",
        "y ~ w + [x + x:d ~ z + v + z:d] | u",
        "y ~ I(x > 2 & !d | g == 'e') + ifelse(w < 3, 1, v)",
        'y ~ C(g, ref="w") + C(u, sum) + `a b`',
        "y ~ poly(x, 2) + bs(w, df=4) + ns(z, knots=c(2, 3)) + scale(v) + offset(t)",
        "diff(y) ~ lag(x, 0:1)\ntime: t\nunit: u\nvcov: DK(1)",
        "# note\nmodel a:\ny ~ x +\n  w\nvcov: HC1 # robust\nH0: x = 0\nH1: x > 0\nH0: b2 + b3 = 1",
        "y ~ [x ~ z + v]\nmethod: liml\nweights: 1/w\nwhere: t > 0",
        "equation a: y ~ x + w\nequation b: y ~ x + z\nendogenous: x\ninstruments: v\nH0: a[x] = b[x]",
        "equation a: y ~ w + g\nequation b: x ~ z\nidentity: I(y - 2*x) = y - 2*x\nmethod: sur(iterate)",
        "diff(y) ~ lag(y) + trend() + season(4)\nH1: lag(y) < 0",
        "y ~ x\nmethod: arima(1, 0, 1, seasonal=c(0, 1, 0), period=2)\nH0: ar[1] = ma[1]",
        "c(y, log(w)) ~ 1 + x\nmethod: var(2)\nH0: y[lag(log(w), 1:2)] = 0",
        "c(y, x) ~ 1\nmethod: vecm(1, 1)",
        "y ~ x + g\nmethod: bayes(conjugate)\nprior: x ~ normal(0, 1),\n g ~ flat\nprior: sigma ~ inv_chi(1, 5)",
        "let a = x - w\nlet b = log(a + 9)\ny ~ a + b\nrestrict: a + b = 0\nestimate: 2 b, slope(a)\nlevel: 99%",
        "log(y) ~ x*g + w\npredict: x=c(1, 2), g=e\nchow: t > 2 and not d\nshow: anova, vcov, criteria, effects",
        "y ~ lag(y) + x\nforecast: 2, x=c(1, 2)\npredict: lag(y)=3",
        "y ~ i(t, d, ref=c(1, 2)) + x..z + starts('b') | u[t]\nweights: frequency(t + 1)",
        "y ~ event(t > u + 2 & u < 2)\nunit: u\ntime: t\nvcov: classical\nH0: att = 0",
        "y ~ x + ever(d, by=u)\nvcov: conley(x, z, 100)\nweights: sampling(v)",
    ],
    "many": ["c(y, x) ~ sw(w, z) + csw0(v, g) | sw0(u)", "y ~ mvsw(x, w) + [z ~ csw(v, t)]\nby: g\nH0: x = 0"],
    "file": [
        "title: T\nlabel: x = latex($x$)\nlet a = x\nmodel A: y ~ a\ny ~ a + z\ncompare: A, 2\nseries: y, lags=1",
        "y ~ csw(x, w)\ntable 1: T\nmodels: 1, 2\nestimate: E = 2 x, w\nindicator: C = w\ngroup: G = 1..2\nrow: R=a",
        "table 1:\ndescribe: x..z, g\nby: d\nstatistics: mean, p25\ntable 2:\nbalance: x, w\nby: d\nstrata: g",
    ],
    "hypothesis": [
        "H0: b2 + b3 = 1",
        "H₀: β₂ − b[3] ≤ 0",
        "x = w = 0; g[n] = 1 and g[T.w]:w",
        "2*(x - w)/3 = 1e-3, 2 x = I(x**2)",
        "C(g) = 0, b2..b3 = 0",
        "H0: x = 1; H1: x < 1",
        "exp(b3) / b[x]^2 = 1",
        "sum(lag(v, 1:2)) = Intercept",
        "elasticity(x) = -1, slope(x, x=3) = 0",
        "turning_point(x) = percent_effect(g[w])",
    ],
    "round_trip": ["-a^-2 + f(b, k='c')[T.1]:`d e` %in% [1, 2] | !(3 x..y <= .5) & [a ~ .]"],
    "vcov": ["HC3", "cluster(g, u)", "CR2(u:d)", "HAC(2)"],
    "method": ["gmm", "fuller(4)"],
    "prior": ["slopes ~ normal(0, 1), c(x, g[n]) ~ normal(mean=1, sd=2); b1 ~ flat, sigma ~ inv_chi(1, 5)"],
    "belief": ["0 < x < 1, g > w", "H0: x = 0; H1: x > 0", "x + w = 1", "elasticity(x) > sigma^2, b2 / b3 < 1"],
    "weights": ["1/x^2"],
    "where": ["g %in% c('e', 'n') | x > mean(x)"],
    "time": ["4*t + u"],
    "unit": ["g"],
}
SEEDS |= {"terms": SEEDS["spec"], "claims": [*SEEDS["hypothesis"], "slopes = 0"]}

_SYMBOLS = "~ + - * / : ^ ** %in% %% .. . | & ! ( ) [ ] , ; = == != < <= > >= ` ' \" # − ≥ β ₂ H0: H1: and"
_VALUES = "0 1 2 0.5 1e308 1e-308 1e155 1e-170 99 TRUE pi x w z g d t u y b1 b2 b9 b[ g[n] slopes Intercept average"
_WORDS = "ref= df= knots= degree= raw= levels= k= vcov: time: unit: where: weights: sum( slope( elasticity( c("
_WORDS += " prior: normal( inv_chi( sigma flat let or not by= by: i( event( starts( sw( csw0( att pre frequency("
_WORDS += " estimate: predict: restrict: forecast: level: show: chow: latex( keep: label: table figure"
TOKENS = [
    *f"{_SYMBOLS} {_VALUES} {_WORDS}".split(),
    *(f"{name}(" for name in (*FUNCTIONS, *SIGNATURES)),
    "\n",
    "model m:",
]
