"""What each piece of advice says to write is written, and must run."""

import re
import shlex

import pytest

import betahat as bh
from betahat.cli import execute
from betahat.habits import attributes, methods, options

SETTING = re.compile(r'(\w+)="([^"]*)"')
PANEL = {"unit": "firm", "time": "year"}


def same(a, b):
    assert a.nobs == b.nobs
    assert [*a.params, *a.std_errors] == pytest.approx([*b.params, *b.std_errors], nan_ok=True)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"cluster": "~firm + year"}, {"vcov": "cluster(firm, year)"}),
        ({"clusters": ["firm", "year"]}, {"vcov": "cluster(firm, year)"}),
        ({"vce": "cluster firm"}, {"vcov": "cluster(firm)"}),
        ({"cov_type": "HC3"}, {"vcov": "HC3"}),
        ({"se": "hetero"}, {"vcov": "HC1"}),
        ({"vcov": {"CRV1": "year"}}, {"vcov": "cluster(year)"}),
        ({"robust": True}, {"vcov": "robust"}),
        ({"maxlags": 2}, {"vcov": "HAC(2)"}),
        ({"pweights": "x"}, {"weights": "sampling(x)"}),
        ({"fweights": "n"}, {"weights": "frequency(n)"}),
        ({"aweights": "~x"}, {"weights": "x"}),
        ({"subset": "x > 2"}, {"where": "x > 2"}),
        ({"family": "binomial"}, {"method": "logit"}),
        ({"family": 'binomial(link = "probit")'}, {"method": "probit"}),
        ({"family": "quasipoisson"}, {"method": "poisson", "vcov": "HC1"}),
        ({"model": "random"}, {"method": "re", "unit": "firm"}),
        ({"index": ["firm", "year"]}, PANEL),
        ({"gen": "k = 2 * x"}, {"let": "k = 2 * x"}),
    ],
    ids=str,
)
def test_an_option_is_given_with_what_was_typed(data, refusal, theirs, ours):
    assert dict(SETTING.findall(refusal(bh.fit, "b ~ x", data, **theirs))) == ours
    assert bh.fit("b ~ x", data, **ours).nobs


def test_a_column_is_named_only_where_it_is_an_id(data, refusal):
    assert 'vcov="cluster(year)"' in refusal(bh.fit, "y ~ x", data, cluster=data.year)
    for name in ("weights", "pweights", "subset", "where"):
        assert "educ" not in refusal(bh.fit, "y ~ x", data, **{name: 1 / data.educ})


def test_every_setting_in_the_tables_runs(data, refusal):
    others = {"family", "link", "model", "estimator", "distr", "cov_type", "vce", "se", "cov"}  # which take a value
    words = [word for word in {**options._OF_MODELS, **options._BY_INTERFACE} if word not in {*others, "data"}]
    messages = [refusal(bh.fit, "y ~ x", data, **{word: True}) for word in words]
    messages += [refusal(bh.fit, "y ~ x", data, family=word) for word in methods._ADVICE]
    settings = {pair for message in messages for pair in SETTING.findall(message)}
    tried = {
        (name, value) for name, value in settings if name in ("vcov", "weights", "where", "unit", "time", "method")
    }
    assert len(tried) > 30
    for name, value in tried:
        if name != "method":
            assert bh.fit("y ~ x", data, **{name: value}).nobs
        else:
            assert value.partition("(")[0] in bh.api.registry.METHODS


@pytest.mark.parametrize(
    ("theirs", "meaning"),
    [
        ("inrange(year, 2001, 2004)", "2001 <= year <= 2004"),
        ("year.between(2001, 2004)", "2001 <= year <= 2004"),
        ("year between 2001 and 2004", "2001 <= year <= 2004"),
        ("year in 2001:2004", "2001 <= year <= 2004"),
        ('inlist(region, "east", "west")', "region != 'north'"),
        ('region.isin(["east", "west"])', "region != 'north'"),
        ('region in ("east", "west")', "region != 'north'"),
        ('region not in ["east"]', "region != 'east'"),
        ("mi(gappy)", "gappy.isna()"),
        ("gappy.notna()", "gappy.notna()"),
        ("gappy < .", "gappy.notna()"),
        ("gappy is None", "gappy.isna()"),
        ("cond(b, x > 5, v > 0)", "b and x > 5 or not b and v > 0"),
        ("mod(year, 2)", "year % 2 == 1"),
        ("np.logical_or(b, x > 5)", "b or x > 5"),
    ],
)
def test_a_condition_keeps_its_meaning(data, refusal, theirs, meaning):
    ours = re.search(r"Write (.*)\.$", refusal(bh.fit, "y ~ 1", data, where=theirs))[1]
    rows = data.assign(b=data.b == 1).query(meaning).index
    assert bh.fit("y ~ 1", data, where=ours).fitted.index.tolist() == rows.tolist()


@pytest.mark.parametrize(
    ("theirs", "meaning"),
    [
        ("pow(x, 3)", "x*x*x"),
        ("invlogit(v - 1)", "exp(v - 1)/(1 + exp(v - 1))"),
        ("trunc(3 * v)", "ifelse(v < 0, ceiling(3 * v), floor(3 * v))"),
        ("zscore(x)", "(x - mean(x))/sd(x)"),
        ("demean(x)", "x - mean(x)"),
        ("ave(x, firm)", "mean(x, by=firm)"),
        ("rowmax(v, z)", "ifelse(v > z, v, z)"),
        ("ihs(v)", "log(v + sqrt(v^2 + 1))"),
        ("l(x, 2)", "lag(x, 2)"),
        ("x.shift(2)", "lag(x, 2)"),
        ("x(-2)", "lag(x, 2)"),
        ("f(x)", "lag(x, -1)"),
        ("ldiff(x)", "log(x/lag(x))"),
        ("{x + v}", "x + v"),
        ("relevel(factor(b), ref=1)", "1 - b"),
    ],
)
def test_a_term_keeps_its_meaning(data, refusal, theirs, meaning):
    ours = re.search(r"[Ww]rite (.*?)(, and give.*)?\.$", refusal(bh.fit, f"y ~ {theirs}", data))[1]
    same(bh.fit(f"y ~ {ours}", data, **PANEL), bh.fit(f"y ~ I({meaning})", data, **PANEL))


def test_sunab_becomes_an_event_study(data, refusal):
    ours = re.search(r"Write (.*?), and", refusal(bh.fit, "y ~ sunab(cohort, year) | firm + year", data))[1]
    for own in (data, *(data.replace({"cohort": {9999: never}}) for never in (float("nan"), 0, -1))):
        same(bh.fit(f"y ~ {ours} | firm + year", own, **PANEL), bh.fit("y ~ event(treated)", data, **PANEL))


@pytest.mark.parametrize("theirs", ["conley(100)", "vcov_conley(cutoff=100)", "acreg"])
def test_the_advice_on_spatial_errors_runs(data, refusal, theirs):
    ours = re.search(r"conley\(lat.*?\)", refusal(bh.fit, "y ~ x", data, vcov=theirs))[0]
    assert bh.fit("y ~ x", data.assign(lat=5 * data.z, lon=5 * data.z2), vcov=ours).std_errors.gt(0).all()


def test_the_options_of_tables(data, refusal):
    fit = bh.fit("y ~ x", data)
    assert 'title="Pay"' in refusal(bh.table, fit, caption="Pay")
    assert 'with_vcov("HC1")' in refusal(bh.table, fit, robust=True)
    assert 'Write "cluster(year)"' in refusal(fit.with_vcov, cluster="year")
    assert 'by="b"' in refusal(bh.balance, data, treatment="b")


@pytest.mark.parametrize(("theirs", "ours"), [("~firm^b", "cluster(firm:b)"), ("cluster firm", "cluster(firm)")])
def test_a_covariance(data, refusal, theirs, ours):
    assert refusal(bh.fit, "y ~ x", data, vcov=theirs) == f"Write this covariance as {ours}."
    assert bh.fit("y ~ x", data, vcov=ours).nobs


@pytest.mark.parametrize(
    ("theirs", "formula", "settings"),
    [
        ("y x v", "y ~ x + v", {}),
        ("reg y c.x##c.x i.region, r nocons", "y ~ x + x^2 + region - 1", {"vcov": "HC1"}),
        (
            "regress y z* if b == 1 [pw=w], vce(cluster firm)",
            "y ~ z + z2",
            {"where": "b", "weights": "sampling(w)", "vcov": "cluster(firm)"},
        ),
        ("reghdfe y v-z2, absorb(firm i.year#b) cl(firm)", "y ~ v + z + z2 | firm + year:b", {"vcov": "cluster(firm)"}),
        ("ivregress liml y x (v = z z2), small", "y ~ x + [v ~ z + z2]", {"method": "liml"}),
        ("xtreg y x, fe vce(robust)", "y ~ x | firm", {"vcov": "cluster(firm)"}),
        ("reghdfe y x, a(firm##c.year) vce(hc2)", "y ~ x | firm[year]", {"vcov": "HC2"}),
        ("reg y x, cluster(firm) robust", "y ~ x", {"vcov": "cluster(firm)"}),
        ("xtreg y x", "y ~ x", {"method": "re", "unit": "firm"}),
        ("qui logit b x [fweight=n]", "b ~ x", {"method": "logit", "weights": "frequency(n)"}),
        ("ols y const x --robust", "y ~ x", {"vcov": "HC1"}),
        ("svy: reg y x", "y ~ x", {"weights": "sampling(w)", "vcov": "cluster(firm)"}),
        ("svy linearized: logit b x", "b ~ x", {"method": "logit", "weights": "sampling(w)", "vcov": "cluster(firm)"}),
        ("xi: reg y i.region", "y ~ region", {}),
        ("reg y x if age > 9 & !mi(gappy, v)", "y ~ x", {"where": "age > 9 & !missing(gappy)"}),
        ("reg y x if gappy < . & n ~= 2", "y ~ x", {"where": "!missing(gappy) & n != 2"}),
        ("reg y x if !inrange(age, 5, 20) | inlist(n, 1, 2)", "y ~ x", {"where": "age < 5 | age > 20 | n < 3"}),
        ("reg y x if mod(row + 1, 2) == cond(mi(gappy), 1, 0)", "y ~ x", {"where": "(row + 1) %% 2 == missing(gappy)"}),
        ("tobit age x, ll(5) ul(40)", "age ~ x", {"method": "tobit(left=5, right=40)"}),
        ("tobit age x, ul(40)", "age ~ x", {"method": "tobit(right=40)"}),
        ("tobit age x, ll", "age ~ x", {"method": "tobit(left=0)"}),
        ("ols y x", "y ~ x - 1", {}),
    ],
)
def test_a_command_becomes_the_same_model(data, refusal, theirs, formula, settings):
    ours = refusal(bh.fit, theirs, data).partition("\n")[2]
    for blank, filling in {"UNIT": "firm", "PSU": "firm", "WEIGHT": "w", "LEAST": "0"}.items():
        ours = ours.replace(blank, filling)
    same(bh.fit(ours, data), bh.fit(formula, data, **settings))


@pytest.mark.parametrize(
    "text", ["let k = x v\ny ~ k", "model A: y x", "y ~ x +\n time v", "y ~ log(x\n + v) +\n sum v"]
)
def test_a_slip_in_our_own_lines_is_no_habit(data, refusal, text):
    assert "Put an operator" in refusal(bh.fit, text, data)


def test_an_option_that_is_not_translated_is_named(data, refusal):
    assert "leaves out beta and vce(jackknife)" in refusal(bh.fit, "reg y x, beta vce(jackknife)", data)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("gen double k = x * 2", "let k = x * 2"),
        ("keep if x > 2", "where: x > 2"),
        ("drop if x > 2", "where: !(x > 2)"),
        ("tsset row", "time: row"),
        ("test x = 0", "H0: x = 0"),
        ("lincom 2*x", "estimate: 2*x"),
        ("nlcom: _b[x]/_b[_cons]", "estimate: _b[x]/_b[_cons]"),
        ("constraint 1 x = 1", "restrict: x = 1"),
        ("margins, dydx(*)", "show: effects"),
        ("estat ic", "show: criteria"),
        ("estat hettest", "show: diagnostics"),
        ("vcov = HC1", "vcov: HC1"),
        ("robust", "vcov: robust"),
        ("cluster(firm)", "vcov: cluster(firm)"),
        ("pweights: w", "weights: sampling(w)"),
        ("hausman: A, B", "show: diagnostics"),
        ("split: region", "by: region"),
        ("alpha: 0.01", "level: 0.99"),
    ],
)
def test_a_line_of_a_file(data, refusal, tmp_path, theirs, ours):
    data.to_csv(tmp_path / "d.csv", index=False)
    (path := tmp_path / "m.bh").write_text(f"data: d.csv\ny ~ x\n{theirs}\n")
    assert refusal(bh.run, path).removesuffix(".").endswith(ours)
    path.write_text(f"data: d.csv\ny ~ x\n{ours}\n")
    assert len(bh.run(path))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("--cluster=firm", '--vcov "cluster(firm)"'),
        ("--if 'x > 2'", '--where "x > 2"'),
        ("--family poisson", "--method poisson"),
        ("--split region", "--by region"),
        ("--lincom 2*x", '--estimate "2*x"'),
        ("--poisson", "--method poisson"),
        ("--diagnose", "--show diagnostics"),
        ("--margins", "--show effects"),
    ],
)
def test_a_flag(data, tmp_path, capsys, theirs, ours):
    data.to_csv(tmp_path / "d.csv", index=False)
    command = ["fit", "n ~ x", str(tmp_path / "d.csv")]
    assert execute([*command, *shlex.split(theirs)]) == 2
    assert f"{ours}.\n" in capsys.readouterr().err
    assert execute([*command, *shlex.split(ours)]) == 0


@pytest.mark.parametrize(
    ("command", "advice"), [("logit", "--method logit"), ("m.bh", "run m.bh"), ("fitt", "mean fit")]
)
def test_a_command(capsys, command, advice):
    assert execute([command]) == 2
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("model 2", "model 1:"),
        ("H0 x = 0", "H0: x = 0"),
        ("let k: 2 * x", "let gap = x - w"),
        ("table:", "table 1:"),
        ("plot: residuals", "figure 1:"),
        ("describe: x", "table 1:"),
    ],
)
def test_a_slip_in_a_files_layout(refusal, tmp_path, line, advice):
    (path := tmp_path / "m.bh").write_text(f"data: mroz\nwage ~ educ\n{line}\n")
    assert advice in refusal(bh.run, path)


def test_every_attribute_that_is_advised_exists(data, refusal):
    fit = bh.fit("y ~ x + v", data)
    results = [fit, fit.test("x = 0"), fit.estimate("x"), bh.table(fit)]
    for word, spellings in attributes._OF_RESULTS.items():
        names = [re.match(r"\w+", ours)[0] for ours in spellings]
        assert all(any(name in dir(result) for result in results) for name in names), word
    for ours in attributes._OF_THE_PACKAGE.values():
        assert all(hasattr(bh, name) for name in re.findall(r"bh\.(\w+)", ours)), ours


@pytest.mark.parametrize(
    ("attempt", "advice"),
    [
        (lambda fit: fit.bse, "Write .std_errors."),
        (lambda fit: fit.coef, "Write .params."),
        (lambda fit: fit.estimate("x").se, "Write .std_error."),
        (lambda fit: fit.diagnose().white, 'Write ["white"].'),
        (lambda fit: fit.parms, "Did you mean params?"),
        (lambda fit: bh.fit(["y ~ x", "v ~ x"], {}), "bh.fit_many"),
        (lambda fit: bh.feols, "y ~ x | firm"),
        (lambda fit: bh.etable, "bh.table("),
        (lambda fit: fit.conf_int(0.05), "write 0.95"),
        (lambda fit: fit.conf_int(alpha=0.05), "level=0.95"),
        (lambda fit: fit.predict(), "write .fitted"),
        (lambda fit: bh.fit(formula="y ~ x"), "The formula comes first"),
    ],
)
def test_python(data, refusal, attempt, advice):
    assert advice in refusal(attempt, bh.fit("y ~ x", data), kind=(bh.Error, AttributeError))
