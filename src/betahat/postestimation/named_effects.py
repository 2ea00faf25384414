"""`effect(...)` in a hypothesis: some rows of the marginal effects, as functions of the coefficients."""

import numpy as np

from betahat.errors import HypothesisError, SpecError, listing, suggest
from betahat.estimation.capabilities import HasMean
from betahat.inference.linear import Form
from betahat.language.nodes import Call, Node
from betahat.postestimation.causes import Cause, causes, effect_names
from betahat.postestimation.marginal import effect_totals
from betahat.postestimation.requests import read_arguments, surface_at
from betahat.postestimation.slopes import as_form
from betahat.postestimation.variables import one_mean


def effect(fit: HasMean, call: Call) -> Form:
    """On average, unless it is asked for at the means or at chosen values. A factor stands for all its levels."""
    if (arguments := read_arguments(fit, call)) is None:
        raise SpecError("Write effect(x) for the average, effect(x, means), or effect(x, z=10) for a point.", call.span)
    mean, chosen = one_mean(fit, arguments.outcome), _named(fit, arguments.subject)
    is_average = arguments.mode != "means" and not arguments.values
    surface = None if is_average else surface_at(fit, arguments.values, call.span)
    (totals,) = effect_totals(fit, chosen, [mean], surface)
    forms = [as_form(fit, call, total.averaged()) for total in totals]
    estimate, gradient = np.hstack([own.estimate for own in forms]), np.vstack([own.gradient for own in forms])
    if mean.is_linear:  # the intercept and any absorbed effects cancel in a change
        offsets = estimate - gradient @ fit.coefficients.known if fit.formula.offsets else np.zeros(len(forms))
        return Form(call.text, estimate, gradient, offsets)
    constants = [own.constant for own in forms if own.constant is not None]
    return Form(call.text, estimate, gradient, np.hstack(constants) if len(constants) == len(forms) else None)


def _named(fit: HasMean, subject: Node) -> list[Cause]:
    """The causes that it names, each with only the levels that it names."""
    every = causes(fit)
    names = effect_names(fit, every)
    if not (wanted := {names.labels[j] for j in names.lookup(subject)}):
        advice = suggest(subject.text, names.labels) or f" Name a row of marginal_effects(): {listing(names.labels)}."
        raise HypothesisError(f"{subject} has no marginal effect in this model.{advice}", subject.span)
    chosen = [cause.only(wanted) for cause in every if wanted.intersection(cause.labels)]
    for cause in chosen:
        if cause.obstacle:
            raise HypothesisError(f"{cause.name} has no marginal effect, because {cause.obstacle}.", subject.span)
    return chosen
