"""Whether the data are far from what the prior predicts (Box, 1980; Evans and Moshonov, 2006).

Least squares, whose estimate is b̂ and whose s² has d degrees of freedom, is set against its prior predictive
distribution. For a prior N(m, v), (b̂ − m)/√(v + se²) is about t on d. For σ's prior, the ratio of the two s² is F on
d and df.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from betahat.display import numbers
from betahat.errors import listing
from betahat.inference.distributions import f_pvalue, t_pvalue
from betahat.inference.findings import Finding
from betahat.models.bayes.beliefs import Beliefs
from betahat.models.linear.fit import LinearFit
from betahat.numerics.arrays import Floats, Mask

CONFLICT = 0.01  # the share of data sets, from a prior that is right, in which a conflict is declared

_CHECKS = 3  # which share that: each coefficient, all together, and σ
_MOST_SPELT = 2  # coefficients whose figures a verdict gives
_UNINFORMED = 1e-10  # a cosine below this is rounding: the data say nothing in that direction
_ALIASED = 1e-8  # of a dropped column's length; a column that adds less to it does so only by rounding
_ADVICE = (
    "The posterior is a compromise that neither supports. Check the prior's units and the data, and see how far a "
    "wider prior moves the results."
)


class Clash(NamedTuple):
    tail: float  # the prior predictive probability of data as extreme, allowing for how many were looked at
    text: str


def determined(fit: LinearFit) -> Mask:
    """The coefficients that least squares can estimate by themselves, being no part of any collinearity."""
    found, sizes = ~fit.coefficients.dropped, fit.typical
    for alias in fit.coefficients.aliases:
        parts = np.abs(alias.direction) * sizes
        found &= parts <= _ALIASED * parts.max()
    return found


def _noise(fit: LinearFit, beliefs: Beliefs) -> tuple[float, float]:
    """σ and its degrees of freedom: the residuals', or with none, the prior's."""
    return (fit.sigma, fit.df_resid) if fit.rss else beliefs.prior.sigma


def _each(fit: LinearFit, beliefs: Beliefs, labels: list[str]) -> Clash | None:
    prior, (sigma, df) = beliefs.prior, _noise(fit, beliefs)
    if not len(places := np.flatnonzero(determined(fit) & prior.is_normal)):
        return None
    sds: Floats = sigma * prior.sds_in_sigmas if prior.is_conjugate else prior.sds
    errors = sigma * np.linalg.norm(fit.coefficients.bread[places], axis=1)
    distances = (fit.coefficients.params - prior.means)[places] / np.hypot(sds[places], errors)
    tails = len(places) * t_pvalue(distances, df)
    far = [i for i in np.argsort(tails).tolist() if tails[i] < CONFLICT / _CHECKS]
    sentences = [
        f"Least squares puts {labels[j]} at {numbers.number(fit.coefficients.params[j], 3)}, which is "
        f"{numbers.number(abs(distance), 2)} standard deviations from the prior's {numbers.exact(prior.means[j])}."
        for j, distance in zip(places[far[:_MOST_SPELT]].tolist(), distances[far[:_MOST_SPELT]], strict=True)
    ]
    if others := [labels[j] for j in places[far[_MOST_SPELT:]].tolist()]:
        sentences.append(f"It is also far for {listing(others)}.")
    return Clash(float(tails.min()), " ".join(sentences))


def _together(fit: LinearFit, beliefs: Beliefs) -> Clash | None:
    """Where regressors are correlated, the data may contradict a combination of priors, and no single one."""
    prior, given, (sigma, df) = beliefs.prior, beliefs.whole.given, _noise(fit, beliefs)
    rho, (cosines, sines, gaps) = (given.unit / sigma) ** 2, given.angles
    if prior.is_conjugate:
        count = len(beliefs.data.matrix) - beliefs.flat.shape[1]
        squares = max(0.0, rho * given.rest - fit.rss / sigma**2)
    else:
        informed = (cosines > _UNINFORMED) & (np.arange(len(sines)) >= given.kernel.scale_free)
        count, squares = int(informed.sum()), float((rho * gaps**2 / (rho * cosines**2 + sines**2))[informed].sum())
    if not count:
        return None
    text = "Taken together, the coefficients that the data point to are far from their priors."
    return Clash(f_pvalue(squares / count, (count, df)), text)


def _of_sigma(fit: LinearFit, beliefs: Beliefs) -> Clash | None:
    guess, df = beliefs.prior.sigma
    if not df or fit.df_resid <= 0:
        return None
    ratio = (fit.sigma / guess) ** 2
    tail = 2 * min(special.fdtr(fit.df_resid, df, ratio), special.fdtrc(fit.df_resid, df, ratio))
    text = f"The residuals put sigma at {numbers.number(fit.sigma, 3)}, far from the prior's {numbers.exact(guess)}."
    return Clash(float(tail), text)


@np.errstate(all="ignore")
def conflict(fit: LinearFit, beliefs: Beliefs, labels: list[str]) -> Finding:
    each, together, of_sigma = _each(fit, beliefs, labels), _together(fit, beliefs), _of_sigma(fit, beliefs)
    if not (made := [own for own in (each, together, of_sigma) if own and not math.isnan(own.tail)]):
        return Finding("The prior predicts nothing that the data could contradict.")
    tail = min(1.0, _CHECKS * min(own.tail for own in made))
    if tail >= CONFLICT:
        return Finding("The data are not far from what the prior predicts.", figures={"tail_probability": tail})
    clashes = [own for own in made if own.tail < CONFLICT / _CHECKS]
    texts = [own.text for own in clashes if own is not together or each not in clashes]
    verdict = " ".join(["Prior and data conflict.", *texts])
    return Finding(verdict, advice=_ADVICE, rejects=True, figures={"tail_probability": tail})
