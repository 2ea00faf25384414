"""Texts that the fuzzer starts from, all valid, and the words that it splices in."""

from betahat.design.values import SIGNATURES
from betahat.language.functions import FUNCTIONS
from betahat.models.registry import METHODS
from betahat.options.fits import SPEC_OPTIONS
from betahat.options.tables import BALANCE_OPTIONS, DESCRIBE_OPTIONS, TABLE_OPTIONS

TABLE_LINES = sorted(
    {
        (option.flags.split() or [name])[0].lstrip("-").replace("-", "_")
        for name, option in (TABLE_OPTIONS | DESCRIBE_OPTIONS | BALANCE_OPTIONS).items()
    }
)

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
        "y ~ center(x) + I(median(w) < w) + I(z / sd(z) - min(z) / max(z)) + lead(v) + missing(w) + number(d)",
        "y ~ C(g, helmert, levels=c('w', 'n', 'e')) + i(u, g, keep=1, ref2='e') + clip(x, 2, 4) + mean(z, by=u)",
        "y ~ x + w\nwhere: t %in% 0:4 or t %% 2 == 1\ntest_method: wald, lr, lm\nH0: x = 1 vs Ha: x < 1",
    ],
    "family": [
        "y ~ x + w | u\nmethod: ols\nvcov: cluster(u)\ntest_method: wild\nH0: x = 0\nshow: standardized, vif",
        "y ~ w + [x ~ z + v]\nmethod: 2sls\ntest_method: ar, clr\nH0: x = 0\nshow: first stage, reduced form",
        "y ~ [x ~ z + v] | t\nmethod: gmm\nvcov: CR3(u)\nunit: u",
        "y ~ x + mean(x, by=u)\nmethod: re\nunit: u\nweights: sampling(u + 1)",
        "y ~ x\nmethod: between\nunit: u",
        "y ~ [lag(y) ~ lag(y, 2:99)] + x | t\nmethod: arellano_bond(steps=1, collapse=TRUE)\nunit: u\ntime: t",
        "y ~ [lag(y) + x ~ lag(y, 2:3) + lag(x, 1:2)]\nmethod: blundell_bond\nunit: u\ntime: t",
        "d ~ x + g\nmethod: logit\nshow: ratios, elasticities\nestimate: effect(x, means)\nrestrict: g[n] = 0",
        "d ~ x | g\nmethod: probit(conditional=FALSE)\nweights: frequency(k + 1)\npredict: x=1",
        "d ~ x + w | u\nmethod: clogit\ntest_method: lr, lm\nH0: x = w",
        "k ~ x + offset(log(v)) | u + t\nmethod: poisson\nestimate: percent_effect(x)",
        "k ~ log(x)*d\nmethod: negbin\nH0: alpha = 1",
        "C(g, levels=c('n', 'e', 'w')) ~ x\nmethod: ologit\nH0: effect(x, outcome=e) = 0",
        "pmin(k, 2) ~ x + d\nmethod: oprobit\nvcov: HC1\npredict: means",
        "C(g, ref='w') ~ x\nmethod: mlogit\nH0: e[x] = n[x]",
        "clip(y, 2, 4) ~ x\nmethod: tobit(left=2, right=4)\nH1: sigma > 1",
        "y ~ x\nmethod: heckman(twostep)\nselection: d ~ z + x\nH0: lambda = 0",
        "equation a: y ~ x + w; equation b: x ~ y + z\nmethod: 3sls\nrestrict: a[w] = b[z]",
        "y ~ lag(y) + season() + year(day)\ntime: day\nvcov: HAC(2)\nwhere: day < '2004'\nforecast: 2",
        "y ~ quarter(day) + month(day)\nchow: day >= '2002-07'\nshow: diagnostics",
        "log(y) ~ 1\nmethod: arima(order=c(1, 1, 0))\ntime: day\nforecast: 3, back_transform=levels",
        "c(y, x) ~ trend()\nmethod: var(max=2, criterion=aic)\nshow: variance decomposition\nforecast: 2",
        "c(y, x, z) ~ 1\nmethod: vecm(rank=1, p=2)\nforecast: 1",
        "y ~ x + d\nmethod: bayes\nprior: . ~ normal(0, 9), sigma ~ inv_chi(1, 5)\nrestrict: x < 1\nH0: d > 0",
        "y ~ event(t > u %% 4 & u > 2) + x | u + t\nunit: u\ntime: t\nH0: pre = 0\nestimate: event[1] - att",
        "k ~ i(t, d, ref=1) | u[x]\nvcov: conley(x, z, 100, kernel=bartlett)",
    ],
    "many": ["c(y, x) ~ sw(w, z) + csw0(v, g) | sw0(u)", "y ~ mvsw(x, w) + [z ~ csw(v, t)]\nby: g\nH0: x = 0"],
    "file": [
        "title: T\nlabel: x = latex($x$)\nlet a = x\nmodel A: y ~ a\ny ~ a + z\ncompare: A, 2\nseries: y, lags=1",
        "y ~ csw(x, w)\ntable 1: T\nmodels: 1, 2\nestimate: E = 2 x, w\nindicator: C = w\ngroup: G = 1..2\nrow: R=a",
        "table 1:\ndescribe: x..z, g\nby: d\nstatistics: mean, p25\ntable 2:\nbalance: x, w\nby: d\nstrata: g",
        "y ~ x + g\ntable A:\nkeep: x, g*\norder: g\ndrop: g[n]\nstars: 0.1, 0.05\nparentheses: ci\ndigits: 2",
        "y ~ x\ny ~ w\ntable 1:\npanel: P = 1\npanel: Q = 2\nheadings: a\nnote: N\nomit: notes\ndecimals: 1",
        "g ~ x\nmethod: mlogit\ntable 1:\nshow: effects\noutcome: e\ntest: x = 0\nlatex_label: t\nbare: true",
        "table 1:\ndescribe: all\nby: g\nstacked: false\nweights: v\nwhere: t > 0",
        "table 1:\nbalance: x\nby: g\ncontrol: n\nvcov: cluster(u)\nstatistics: p, equal",
        "cointegration: y, x, lags=1\n  where: t > 0\nseries: log(y), trend=trend",
        "model I: y ~ [x ~ z]\ntable 1:\nmodels: I first stage, I reduced form\nstatistics: default, strength",
    ],
    "figure": [
        "y ~ x + g\nfigure 1: F\nmodel: 1\nplot: curve(x, level=0.9)\nxlabel: X\nylabel: Y\nsize: 3, 2",
        "y ~ x\nfigure 1:\nplot: binscatter(x, bins=2, line=FALSE)\ntitle: latex($x$)",
        "y ~ i(t, d, ref=2)\nfigure 1:\nplot: event(window=c(1, 4))",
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
    "round_trip": ["1[2] or not a", "-a^-2 + f(b, k='c')[T.1]:`d e` %in% [1, 2] | !(3 x..y <= .5) & [a ~ .]"],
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
_WORDS = "ref= df= knots= degree= raw= levels= k= sum( slope( elasticity( c("
_WORDS += " normal( inv_chi( sigma flat let or not by= i( event( starts( sw( csw0( mvsw( att pre frequency( sampling("
_WORDS += " latex( table figure equation identity: compare: series: effect( cluster( CR2( HAC( DK( HC3 k day FALSE"
TOKENS = [
    *f"{_SYMBOLS} {_VALUES} {_WORDS}".split(),
    *(f"{name}(" for name in (*FUNCTIONS, *SIGNATURES)),
    *METHODS,
    *(f"{name}:" for name in (*SPEC_OPTIONS, *TABLE_LINES)),
    "\n",
    "model m:",
]
