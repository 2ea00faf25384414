"""Hypotheses under a posterior: the probability of inequalities, and the Bayes factor of equalities."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from betahat.errors import HypothesisError, listing
from betahat.inference.compiler import Hypothesis, compile_hypothesis
from betahat.inference.forms import Scope
from betahat.inference.posterior import Chance, Odds, PosteriorTest
from betahat.language.parser import Claim
from betahat.models.bayes.beliefs import Beliefs
from betahat.models.bayes.confinement import fixed_truth
from betahat.models.bayes.posterior import Simulation
from betahat.models.bayes.region import Region, holds, region_of, region_text
from betahat.models.bayes.truncated import Truncated

_SAME_FUNCTION = 1e-9  # of an inequality's row, beyond what the equalities' rows account for
_FEW_HITS = 1_000  # among the draws. With fewer, a ratio of two tilted probabilities is the better estimate
_MOVES_SIGMA = (
    "Under the conjugate prior, the equality moves sigma's prior too. To keep that as written, fit the smaller model "
    "and use bh.compare."
)


class _Sorted(NamedTuple):
    equalities: list[Claim]
    inequalities: list[Claim]
    denials: list[Claim]  # with !=


def _sort(claims: Sequence[Claim]) -> _Sorted:
    """A chain such as a = b > 0 is taken apart. Labels are dropped, as a posterior treats both hypotheses alike."""
    found = _Sorted([], [], [])
    for claim in claims:
        kinds = [{"==": 0, "!=": 2}.get(relation, 1) for relation in claim.relations] or [0]
        if len(set(kinds)) == 1:
            found[kinds[0]].append(claim)
            continue
        for kind, sides, relation in zip(kinds, pairwise(claim.sides), claim.relations, strict=True):
            found[kind].append(claim._replace(sides=sides, relations=(relation,)))
    return found


def _equalities(claims: Sequence[Claim], scope: Scope) -> Hypothesis:
    as_null = [claim._replace(label=claim.label and "H0", relations=("==",) * len(claim.relations)) for claim in claims]
    hypothesis = compile_hypothesis(as_null, scope)
    for row in hypothesis.rows:
        if not row.linear or row.R[-1]:
            raise HypothesisError(
                f"{row.stated()} is not linear in the coefficients. Conditioning on it would give a result that "
                "depends on how it is written. Restate it as a linear equality, or use inequalities.",
                row.span,
            )
    return hypothesis


def restricted(beliefs: Beliefs, claims: Sequence[Claim], scope: Scope) -> tuple[Beliefs, str]:
    """With the words for what was imposed."""
    equalities, inequalities, denials = _sort(claims)
    if denials:
        raise HypothesisError("!= holds already, with probability 1. Impose =, < or >.", denials[0].span)
    texts, region = [], region_of(inequalities, scope)
    if equalities:
        hypothesis = _equalities(equalities, scope)
        beliefs, texts = beliefs.with_equalities(hypothesis), [hypothesis.null]
    beliefs = beliefs.with_region(region)
    if isinstance(beliefs.posterior, Truncated):
        beliefs.posterior.require_drawable()
    return beliefs, "; ".join([*texts, *([region_text(region)] if region else [])])


def weigh(beliefs: Beliefs, claims: Sequence[Claim], scope: Scope, simulation: Simulation) -> PosteriorTest:
    """With both H0 and H1, the probability is that of H1, and an equality is weighed against H1 alone."""
    null, other = (_sort([own for own in claims if (own.label == "H1") == is_other]) for is_other in (False, True))
    _check_kinds(null, other)
    region = region_of(other.inequalities or null.inequalities, scope)
    chance, notes = _chance(beliefs, region, simulation) if region else (None, [])
    odds, stated = None, region_text(region)
    if null.inequalities and other.inequalities:
        before = region_of(null.inequalities, scope)
        notes.append(f"That of {region_text(before)} is {_chance(beliefs, before, simulation)[0].text}.")
    if equalities := null.equalities or other.equalities or null.denials or other.denials:
        hypothesis = _equalities(equalities, scope)
        _check_alternative(hypothesis, region, other.denials if null.equalities else [], scope)
        odds = _odds(beliefs.with_region(region), hypothesis, region_text(region), scope)
        stated, notes = hypothesis.null, [*hypothesis.notes, *notes]
        if beliefs.prior.is_conjugate and not odds.obstacle:
            notes.append(_MOVES_SIGMA)
    return PosteriorTest(stated, region_text(region), chance, odds, tuple(notes))


def _check_kinds(null: _Sorted, other: _Sorted) -> None:
    for side in (null, other):
        if len(kinds := [own for own in side if own]) > 1:
            raise HypothesisError(
                "Equalities have a Bayes factor and inequalities a probability, so they cannot be weighed together. "
                "Test each kind by itself, or impose one with restrict and test the other.",
                kinds[1][0].span,
            )
    is_pair = any(null) and any(other)
    if is_pair and (other.equalities or null.denials or (null.inequalities and other.denials)):
        raise _unrelated(next(own[0] for own in other if own))


def _unrelated(claim: Claim) -> HypothesisError:
    return HypothesisError(
        "This is not an alternative to the H0 before it. Match the two; or to weigh each by itself, put H1 first.",
        claim.span,
    )


def _check_alternative(hypothesis: Hypothesis, region: Region, denials: Sequence[Claim], scope: Scope) -> None:
    """The equalities must lie on the boundary of the alternative."""
    null = np.column_stack([hypothesis.restrictions.R, -hypothesis.restrictions.r])
    rows = [(None if own.row is None else np.insert(own.row, -1, 0), own.span) for own in region]
    if denials:
        rows += [(np.append(own.R, -own.r), own.span) for own in _equalities(denials, scope).rows]
    units = np.append(np.where(scope.coefficients.units > 0, scope.coefficients.units, 1), 1)
    for row, span in rows:
        if row is not None:
            weights = np.linalg.lstsq((null * units)[:, :-1].T, (row * units)[:-1], rcond=None)[0]
            sizes = (np.abs(weights) @ np.abs(null) + np.abs(row)) * units
            if (np.abs(weights @ null - row) * units <= _SAME_FUNCTION * np.maximum(sizes, sizes[:-1].max())).all():
                continue
        raise _unrelated(Claim("H1", (), (), span))


def _chance(beliefs: Beliefs, region: Region, simulation: Simulation) -> tuple[Chance, list[str]]:
    for inequality in region:
        if fixed_truth(inequality, beliefs.whole.given) is not None:
            raise HypothesisError(
                f"There is nothing to weigh: the fit's restrictions settle {inequality.text}.", inequality.span
            )
    if not beliefs.region and all(own.row is not None for own in region):
        return Truncated(beliefs.whole, region, simulation).chance, []
    inside, undefined = holds(region, beliefs.posterior.draws(sum(own.cost for own in region), simulation))
    count, share = len(inside), float(inside.mean())
    notes = [f"It is undefined in {undefined.sum():,} of the draws, which count against it."] if undefined.any() else []
    if inside.sum() < _FEW_HITS and all(own.row is not None for own in region) and beliefs.region:
        both, given = Truncated(beliefs.whole, beliefs.region + region, simulation).chance, beliefs.chance
        if both.value or not share:
            error = math.hypot(both.relative_error, given.relative_error)
            return Chance(both.log - given.log, error, max(both.draws, given.draws)), notes
    if not share:
        return Chance(-math.inf, 0.0, count), notes
    return Chance(math.log(share), math.sqrt((1 - share) / (share * count)), count), notes


def _odds(beliefs: Beliefs, hypothesis: Hypothesis, against: str, scope: Scope) -> Odds:
    none = Odds(hypothesis.null, against, math.nan)
    if beliefs.is_flat_in(R := hypothesis.restrictions.R):
        involved = R[:, :-1].any(axis=0) & beliefs.flat.any(axis=1)
        names = [scope.names.labels[j] for j in np.flatnonzero(involved).tolist()]
        cure = f"Give {'it' if len(names) == 1 else 'each'} a prior, as in {names[0]} ~ normal(0, 1), in its own units."
        return none._replace(obstacle=f"The prior on {listing(names)} is flat, which makes it arbitrary. {cure}")
    if not beliefs.has_prior_chance:
        cause = "Under an improper prior the fit's inequalities have no prior probability"
        return none._replace(obstacle=f"{cause}. Give every parameter a prior, or test the fit without them.")
    inner, outer = (own.log_evidence(beliefs.flat) for own in (beliefs.with_equalities(hypothesis), beliefs))
    if not math.isfinite(inner.value - outer.value):
        cause = f"The fit's inequalities leave no room, or too little to simulate, where {hypothesis.null}"
        return none._replace(obstacle=f"{cause}. Test the fit without them.")
    return Odds(hypothesis.null, against, inner.value - outer.value, math.hypot(inner.error, outer.error))
