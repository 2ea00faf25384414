import io

import numpy as np
import pytest
from scipy import stats

import betahat as bh
from examples import close
from posteriors import METHODS, Dense, bayes, sample


@pytest.mark.parametrize("method", METHODS)
def test_the_densities_are_the_priors_and_the_posteriors(drawn, method):
    fit = bayes(method=method)
    shown, dense = drawn(bh.plots.posterior(fit, "x")), Dense.of(sample(), method)
    x, height = shown.line("prior")
    close(height, stats.t.pdf(x, 6, 0.5, 0.4 * (4 / 6) ** 0.5) if "conj" in method else stats.norm.pdf(x, 0.5, 0.4))
    x, height = shown.line("posterior")
    close(height, stats.norm.pdf(x[:, None], *dense.along(np.array([0, 1, 0]))) @ dense.weights, 1e-7)
    assert shown.legend == ["Prior", "Posterior", "95% credible", "Least squares"]


def test_sigmas_prior_is_inverse_chi(drawn):
    x, height = drawn(bayes().plot("posterior", "sigma")).line("prior")
    close(height, stats.chi2.pdf(13.5 / x**2, 6) * 27 / x**3, 1e-5)


def test_a_flat_prior_is_not_drawn_and_a_bound_cuts_both_off(drawn):
    assert not drawn(bayes(prior=None).plot("posterior", "x")).all("prior")
    shown = drawn(bayes().restrict("w > 0").plot("posterior", "w"))
    x, height = shown.line("prior")
    assert x.min() > 0 and shown.line("posterior")[0].min() > 0
    close(height, 2 * stats.norm.pdf(x, 0, 0.7), 0.12)


def test_by_default_each_parameter_has_a_panel_in_plain_text():
    figure = bayes("y ~ `x$\\no{$` + g", sample().rename(columns={"x": "x$\\no{$"}), None).plot()
    figure.savefig(io.BytesIO(), format="svg")
    assert len(figure.axes) == 5


@pytest.mark.parametrize("spec", ["y ~ x + w", "y ~ x + w | g"])
def test_replicates_look_like_data_that_the_model_suits(drawn, spec):
    shown = drawn(bh.plots.predictive(bayes(spec, sample(3000), None), draws=30))
    x, observed = shown.line("observed")
    replicated = np.array([line.get_ydata() for line in shown.all("replicated")])
    assert len(replicated) == 30 and np.abs(replicated.mean(axis=0) - observed).max() < 0.05
    close(replicated.sum(axis=1) * (x[1] - x[0]), 1, 0.005)


def test_the_common_plots_say_credible(drawn):
    fit = bayes()
    assert "95% credible" in drawn(fit.plot("curve", "x")).legend
    assert fit.plot("coefficients").get_xlabel() == "Estimate and 95% credible interval"


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda fit: fit.plot("posterior", "xx"), "Did you mean x"),
        (lambda fit: fit.restrict("x = 0").plot("posterior", "x"), "restrictions fix x"),
        (lambda fit: fit.plot("predictive", draws=0), "whole number"),
    ],
)
def test_refusals(ask, reason):
    with pytest.raises(bh.Error, match=reason):
        ask(bayes())


def test_a_function_of_the_coefficients_has_its_posterior(drawn):
    x, height = drawn(bayes().plot("posterior", "w / x")).line("posterior")
    close(np.trapezoid(height, x), 1, 0.05)
    assert not drawn(bayes(prior="sigma ~ inv_chi(1, 0.002)").plot("posterior", "sigma")).all("prior")
