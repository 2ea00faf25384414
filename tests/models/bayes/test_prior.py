import json
import subprocess
import sysconfig

import numpy as np
import pytest

import betahat as bh
from examples import close
from posteriors import PRIOR, bayes, sample

D = sample(40).assign(sigma=lambda d: d.p**2, id=np.arange(40) % 5)


def sds(spec, prior):
    moments = bayes(spec, D, prior).to_dict()["prior_moments"]
    return [own[1] for own in moments.values()][:-1]


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("x ~ normal(0, 2)", [None, 2, None, None, None]),
        ("b3 ~ normal(sd=2, mean=-1)", [None, None, 2, None, None]),
        ("g ~ normal(0, 3); const ~ Normal(0, 10^2)", [100, None, None, 3, 3]),
        ("g[c] ~ normal(0, 1), g ~ normal(0, 3)", [None, None, None, 3, 1]),
        ("slopes ~ normal(0, 1), log(p) ~ flat", [None, 1, None, 1, 1]),
        *((nothing, [None] * 5) for nothing in ("", [], {}, "flat")),
        ("b2..b4 ~ normal(0, sqrt(4))", [None, 2, 2, 2, None]),
        ("c(x, g[T.b]) ∼ normal(−1, 5)", [None, 5, None, 5, None]),
        (". ~ normal(0, 7)\nx ~ normal(0, 1)  # firmer", [7, 1, 7, 7, 7]),
        (["x ~ normal(0, 2)  # a comment ends with its part", "b1 ~ normal(0, 4)"], [4, 2, None, None, None]),
        ({"x": "normal(0, 2)", "log(p)": "normal(0, 4)"}, [None, 2, 4, None, None]),
    ],
)
def test_coefficients_are_named_as_in_a_hypothesis(prior, expected):
    assert sds("y ~ x + log(p) + g", prior) == expected


def test_powers_and_interactions_have_their_names():
    assert sds("y ~ x*w + x^2", "w:x ~ normal(0, 2), x^2 ~ normal(0, 3)").count(None) == 3


def test_a_column_called_sigma_takes_backticks():
    fit = bayes("y ~ sigma", D, "`sigma` ~ normal(3, 1e-9), sigma ~ inv_chi(1, 4)")
    close(fit.params.iloc[1], 3)
    assert list(fit.draws(2)) == ["Intercept", "`sigma`", "sigma"]


@pytest.mark.parametrize(
    "lines",
    [
        f"prior: {PRIOR}  # all of it",
        f'prior: "{PRIOR}"',
        "prior: " + PRIOR.replace("), ", ")  # no comma\n  # more\n    "),
        "prior: w ~ normal(0, 0.7),\n  # a comment\n  slopes ~ flat,\n" + PRIOR.replace("w ~ normal(0, 0.7), ", ""),
        "prior: " + PRIOR.replace("), ", "),  # more\n    "),
        "".join(f"  Prior: {own}\n  # next\n" for own in PRIOR.replace("), ", ")|").split("|")),
    ],
)
def test_a_prior_may_take_several_lines_of_a_spec(lines):
    fit = bh.fit(f"y ~ x + w\n{lines}\nmethod: bayes\nH1: x > 0", sample())
    close(fit.params, bayes().params, 1e-14)
    assert len(fit.tests) == 1


def test_the_command_takes_the_prior_in_parts(tmp_path):
    sample().to_csv(tmp_path / "d.csv", index=False)
    first, second = PRIOR.split(", w ~")
    words = [
        "fit",
        "y ~ x + w",
        tmp_path / "d.csv",
        "--method",
        "bayes",
        "--prior",
        f"{first} # so far",
        "--prior",
        f"w ~{second}",
    ]
    command = [f"{sysconfig.get_path('scripts')}/betahat", *words, "-t", "x > 0", "--format", "json"]
    found = json.loads(subprocess.check_output(command))
    close(list(found["params"].values()), bayes().params)
    close(found["tests"][0]["probability"], bayes().test("x > 0").probability)


@pytest.mark.parametrize(
    ("prior", "reason"),
    [
        ("xx ~ normal(0, 1)", "no term xx. Did you mean x"),
        ("b9 ~ normal(0, 1)", "There is no b9"),
        ("id ~ normal(0, 1)", r"absorbed.*C\(id\)"),
        ("x ~ normal(0, 0)", "standard deviation must be positive.*restrict"),
        ("x ~ normal(0, -2)", "must be positive, but this is -2"),
        ("x ~ normal(0, 1e200)", "less extreme"),
        ("x ~ normal(0)", r"does not fit normal\(mean, sd\)"),
        ("x ~ normal(0, var=4)", r"does not fit normal\(mean, sd\)"),
        ("x ~ normal(w, 1)", "fixed value"),
        ("x ~ normal", "needs its numbers"),
        ("x ~ N(0, 4)", "not the variance"),
        ("x ~ normall(0, 4)", "Did you mean normal"),
        ("x ~ cauchy(0, 1)", "no prior cauchy"),
        ("x ~ uniform(0, 1)", "restrict"),
        ("x ~ 3", "not one distribution"),
        ("x ~ inv_chi(1, 2)", "is for sigma"),
        ("sigma ~ normal(0, 1)", "takes inv_chi"),
        ("sigma ~ gamma(1, 1)", r"inv_chi\(sqrt\(b/a\), 2\*a\)"),
        ("sigma ~ inv_chi(0, 2)", "s must be positive"),
        ("sigma ~ inv_chi(1, 0)", "df must be positive"),
        ("c(x, sigma) ~ normal(0, 1)", "of its own"),
        ("x + w ~ normal(0, 1)", r"write c\(x, w\)"),
        ("x ~ normal(0, 1), b1 ~ normal(0, 2)", "x has two priors, through x and b1"),
        ("x ~ normal(0, 1) w ~ normal(0, 1)", "A prior is written"),
        ("x = normal(0, 1)", "A prior is written"),
        ("normal(0, 1)", "no ~"),
        (3, "prior is text"),
        ("h ~ gamma(1, 1)", r"h = 1/sigma\^2, write sigma ~ inv_chi"),
        ("sigma^2 ~ inv_gamma(1, 1)", "write sigma ~ inv_chi"),
        ({"a b": "normal(0, 1)"}, "backticks"),
        ({"x": (0, 1)}, "prior is text"),
    ],
)
def test_a_faulty_prior_gets_its_cause_and_cure(prior, reason):
    with pytest.raises(bh.Error, match=reason):
        bh.plan("y ~ x + w | id", D, method="bayes", prior=prior)


@pytest.mark.parametrize("of_sigma", ["", ", sigma ~ inv_chi(1, 2)"])
def test_a_conjugate_prior_needs_sigma_to_have_a_variance(of_sigma):
    with pytest.raises(bh.SpecError, match="df above 2"):
        bayes(prior=f"x ~ normal(0, 1){of_sigma}", method="bayes(conjugate)")


def test_lines_of_a_prior_that_are_set_apart_are_not_joined():
    with pytest.raises(bh.SpecError, match="in a row"):
        bh.fit("y ~ x + w\nmethod: bayes\nprior: x ~ normal(0, 1)\n\nprior: w ~ normal(0, 1)", D)


def test_a_name_is_narrower_than_slopes_even_if_it_is_the_only_one():
    assert sds("y ~ x", "x ~ normal(0, 1), slopes ~ normal(0, 5)") == [None, 1]


def test_a_prior_on_the_variance_is_sent_to_sigma():
    with pytest.raises(bh.SpecError, match="on sigma itself"):
        bayes(prior="sigma^2 ~ inv_chi(1, 5)")


def test_a_model_can_opt_out_of_a_shared_prior_and_a_formula_ends_one(tmp_path):
    lines = "data: mroz", "method: bayes", "prior: educ ~ normal(5, 1e-9)", "wage ~ educ", "model O: wage ~ educ"
    (tmp_path / "a.bh").write_text("\n".join([*lines, "method: ols", "prior: flat"]))
    first, second = bh.run(tmp_path / "a.bh").values()
    close([first.params["educ"], second.params["educ"]], [5, bh.fit("wage ~ educ", "mroz").params["educ"]])


def test_flat_with_a_comment_does_not_hide_the_statements_after_it():
    assert sds("y ~ x", "Flat  # for now") == [None, None]
    with pytest.raises(bh.SpecError, match="A prior is written"):
        bayes(prior=["flat  # for the rest", "x ~ normal(0, 1)"])
