"""The elasticity in every variable that has a slope, as a table like that of the marginal effects."""

import numpy as np

from betahat.estimation.capabilities import HasMean
from betahat.postestimation.causes import causes
from betahat.postestimation.marginal import MarginalEffects, surface_or_average
from betahat.postestimation.points import Surface
from betahat.postestimation.requests import At, Request
from betahat.postestimation.slopes import total_elasticity
from betahat.postestimation.variables import chosen_means


@np.errstate(all="ignore")
def elasticities(fit: HasMean, at: At = "average", outcome: object = None) -> MarginalEffects:
    """A 0/1 variable or a factor cannot change by 1%, so it has no row."""
    means, point = chosen_means(fit, outcome), surface_or_average(fit, at)
    surface = point or Surface.of(fit)
    numbers = [
        cause if cause.node in surface.means else cause._replace(obstacle="it is not a number in every row")
        for cause in causes(fit)
        if not cause.values
    ]
    moving = [cause.node for cause in numbers if not cause.obstacle]
    each = {
        key: [total_elasticity(fit, Request(node, surface, point is None, key)) for node in moving] for key in means
    }
    found = MarginalEffects.of(fit, numbers, {key: [total for total, _ in own] for key, own in each.items()})
    places = [j for j, cause in enumerate(numbers) if not cause.obstacle]
    curves = {key: {j: curve for j, (_, curve) in zip(places, own, strict=True) if curve} for key, own in each.items()}
    return found._replace(by_outcome={key: own.following(curves[key]) for key, own in found.by_outcome.items()})
