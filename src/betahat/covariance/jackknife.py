"""Finds the hypotheses that rest on few clusters, periods or rows, and tests those by the jackknife.

A direction x in the data has the share t_g = x_g'x_g / x'x in group g, and so rests on 1/Σt_g² groups (Carter,
Schnepel and Steigerwald, 2017). Where that is small, the conventional covariance is both too small and too noisy.
The jackknife is then divided by its own bias and referred to its own degrees of freedom, both worked out for
independent errors (Hansen, 2025, "Standard errors for difference-in-difference regression").

A sampling weight w does not make its row's error any smaller, so that row's part in an estimate's variance is w times
its part in x'x. The shares are then of that variance, and the groups that they come to bound the degrees of freedom.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from betahat.covariance.adjusted import JACKKNIFE_POWER, AdjustedScores, adjust, crossing_effects
from betahat.covariance.grouping import Concentration, DirectionShares, Grouping
from betahat.covariance.satterthwaite import Wishart, hotelling, wishart
from betahat.covariance.scores import ScoreBlock, Scores
from betahat.inference.coefficients import NEGLIGIBLE, Departure, Meat
from betahat.inference.distributions import chi2_critical, f_pvalue
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import standardise
from betahat.numerics.arrays import Floats
from betahat.numerics.threads import single_threaded_blas
from betahat.numerics.triangular import dots

# The true size of a conventional 5% test, with independent errors, past which the jackknife decides. Clusters get
# the stricter one because their errors are not independent, and their variances differ widely.
_TOLERATED_SIZE = {"cluster": 0.065, "period": 0.065, "row": 0.08}
_UNEVEN = 6  # times the mean leverage. A row so far out often has a variance to match, so rows then count as clusters
_UNSEEN = 0.05  # the share of a direction that may lie in one group's exact fit, before it rests on that group
_ALONE = 0.5  # the share that marks such a group where only the shares are known
FEWEST_JOINT_DF = 3  # with fewer, a joint F has next to no power, and the restrictions are tested one by one
# A larger bias comes from one group that far outweighs the rest. To divide by it would trust that group's error to be
# as small as its rows or weights suggest. With 4, the test is exact for two groups whose errors are in fact alike.
_MOST_BIAS = 4.0

# Limits on effort. The test stays valid within them, since its bias and degrees of freedom are of what was computed.
_STEPS = 8  # of Lanczos, towards (I − H_g)⁻¹ where effects cross the clusters
_ORDER = 1_000  # of a square matrix in the degrees of freedom
_LEVELS = 1_000  # of the effects beside the largest that count in the leverage
_WORK = 10**9  # clusters times the square of those levels
_CELLS = 50_000_000  # in the rows that are held, which then take 400 MB


class _LeftOut(NamedTuple):
    """What leaving out each group does."""

    scores: AdjustedScores
    sums: Floats  # a column for each group
    share: float  # of the degrees of freedom, that the effects which are not counted leave


@dataclass(frozen=True, eq=False)
class Jackknife:
    """It reads no row until it is asked, and none again for hypotheses that the total leverage already clears.

    What depends on the contrasts alone is kept, since a confidence set tests the same ones at many values.
    """

    scores: Scores
    groupings: tuple[Grouping, ...]
    copes_with_few: bool = False  # the covariance's own tests hold their level, unless they rest on one group
    _shares: dict[tuple[Grouping, tuple[bytes, ...]], Concentration] = field(default_factory=dict, init=False)
    _references: dict[tuple[Grouping, bytes], Wishart | None] = field(default_factory=dict, init=False)
    _adjusted: dict[Grouping, _LeftOut] = field(default_factory=dict, init=False)

    def __call__(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        """Of several ways of clustering, the one that is least against each hypothesis decides it."""
        with single_threaded_blas():
            found = [self._by(grouping, meat, departures) for grouping in self.groupings]
        return [most_cautious([way for way in ways if way]) for ways in zip(*found, strict=True)]

    def rest_on_few(self, departures: Sequence[Departure]) -> set[int]:
        """The places of those that do, by any way of clustering. Nothing is tested."""
        with single_threaded_blas():
            return {
                j
                for grouping in self.groupings
                for j, shares in self._doubtful(grouping, departures).items()
                if self._are_few(grouping, len(departures[j].discrepancy), shares.overlap, shares.largest)
            }

    def of_each(self, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        """By the jackknife, however many groups they rest on. It must be affordable."""

        def by(grouping: Grouping) -> list[Safeguard]:
            pairs = zip(departures, self._shares_of(grouping, departures), strict=True)
            return [self._by_jackknife(_base(grouping, own, shares), grouping, meat, own) for own, shares in pairs]

        with single_threaded_blas():
            return [most_cautious(list(ways)) for ways in zip(*map(by, self.groupings), strict=True)]

    @property
    def is_affordable(self) -> bool:
        return all(map(self._is_affordable, self.groupings))

    def _by(self, grouping: Grouping, meat: Meat, departures: Sequence[Departure]) -> list[Safeguard | None]:
        doubtful = self._doubtful(grouping, departures)
        return [
            self._safeguard(grouping, meat, own, doubtful[j]) if j in doubtful else None
            for j, own in enumerate(departures)
        ]

    def _doubtful(self, grouping: Grouping, departures: Sequence[Departure]) -> dict[int, DirectionShares]:
        """By place, the shares of those that the total leverage does not clear."""
        places = [j for j, own in enumerate(departures) if not self._is_cleared(grouping, len(own.discrepancy))]
        return dict(zip(places, self._shares_of(grouping, [departures[j] for j in places]), strict=True))

    def _shares_of(self, grouping: Grouping, departures: Sequence[Departure]) -> list[DirectionShares]:
        if not departures:
            return []
        concentration = self._concentration(grouping, [standard(own).contrasts for own in departures])
        return list(map(concentration.of_direction, range(len(departures))))

    def _safeguard(
        self, grouping: Grouping, meat: Meat, departure: Departure, shares: DirectionShares
    ) -> Safeguard | None:
        few = self._are_few(grouping, len(departure.discrepancy), shares.overlap, shares.largest)
        if not (few or shares.exposed > _UNSEEN):
            return None
        test = self._by_jackknife if self._is_affordable(grouping) else self._by_effective_number
        tested = test(_base(grouping, departure, shares), grouping, meat, departure)
        return tested if tested.single or (few and not self.copes_with_few) else None

    @property
    def _is_sampled(self) -> bool:
        return self.scores.rows.weighting.is_sampling

    def _are_few(self, grouping: Grouping, q: int, overlap: float, largest: float) -> bool:
        size, strict = _liberal_size(grouping, q, overlap, largest), _TOLERATED_SIZE["cluster"]
        if not strict < size <= _TOLERATED_SIZE[grouping.unit]:
            return size > strict
        leverage = self._leverage(grouping)
        return bool(leverage.largest[-1] * grouping.count > _UNEVEN * leverage.total[-1])

    def _is_cleared(self, grouping: Grouping, q: int) -> bool:
        """No group's share of any direction exceeds its total leverage, unless sampling weights raise it."""
        if self._is_sampled:
            return False
        leverage = self._leverage(grouping).of_leverage
        overlap = min(leverage.overlap, q * leverage.largest * grouping.reach)
        return not leverage.exposed and not self._are_few(grouping, q, overlap, leverage.largest)

    def _leverage(self, grouping: Grouping) -> Concentration:
        return grouping.leverage or self._concentration(grouping, [])

    def _concentration(self, grouping: Grouping, contrasts: list[Floats]) -> Concentration:
        if (key := (grouping, tuple(rows.tobytes() for rows in contrasts))) in self._shares:
            return self._shares[key]
        wanted, starts = self.scores.wanted, [0, *accumulate(map(len, contrasts))]
        directions, is_sampled = np.vstack(contrasts) if contrasts else None, self._is_sampled

        def shares(block: ScoreBlock) -> Floats:
            if directions is None:
                return block.leverage()[None]
            basis = block.factored().basis
            squares = np.square(directions @ basis[wanted])
            each = [squares[start:stop].sum(axis=0) for start, stop in pairwise(starts)]
            found = block.by_row(np.array([*each, dots(basis, basis)]))
            if is_sampled:
                found[:-1] *= block.row_weights()
            return found

        found = grouping.concentration(self.scores.rows, shares)
        if is_sampled:
            found = found.adding_up_to(np.append(np.diff(starts), found.total[-1]))
        return self._shares.setdefault(key, found)

    @cached_property
    def _lines(self) -> int:
        return self.scores.rows.length(self.scores.nobs) * self.scores.lines

    def _is_affordable(self, grouping: Grouping) -> bool:
        width, lines = self.scores.width + 1, self._lines
        return (lines if self.scores.effects else min(lines, grouping.count * width)) * width <= _CELLS

    def _left_out(self, grouping: Grouping) -> _LeftOut:
        """s_g = Q_g'(I − H_g)⁻¹e_g. Effects that are not counted in H take their degrees of freedom instead."""
        if grouping not in self._adjusted:
            sets, uncounted = self.counted_effects(grouping)
            crossing = crossing_effects(self.scores, grouping.term, sets)
            adjusted = adjust(self.scores, grouping, JACKKNIFE_POWER, crossing, _STEPS)
            share = self.scores.df_resid / (self.scores.df_resid + uncounted)
            self._adjusted[grouping] = _LeftOut(adjusted, adjusted.sums(JACKKNIFE_POWER) / math.sqrt(share), share)
        return self._adjusted[grouping]

    def counted_effects(self, grouping: Grouping) -> tuple[tuple[int, ...], int]:
        """The largest set and as many of the smallest as are affordable; and the levels of the others that matter."""
        if not (effects := self.scores.effects):
            return (0,), 0
        sample = self.scores.rows.whole("fixed effects").sample
        nested = effects.nested_in(sample.groups(grouping.term)) if grouping.term else ()
        counts = effects.dummies.counts  # falling
        if self.scores.lines > 1:  # their hat matrix is for one line to a row
            return (), sum(count for j, count in enumerate(counts) if j not in nested)
        most = min(_LEVELS, math.sqrt(_WORK / grouping.count)) if grouping.term else _LEVELS
        sets = (0, *(j for j in range(1, len(counts)) if sum(counts[j:]) <= most))
        return sets, sum(count for j, count in enumerate(counts) if j not in sets + nested)

    def _reference(self, grouping: Grouping, contrasts: Floats) -> Wishart | None:
        if (key := (grouping, contrasts.tobytes())) not in self._references:
            self._references[key] = wishart(self._left_out(grouping).scores, contrasts, _ORDER)
        return self._references[key]

    def _by_jackknife(self, base: Safeguard, grouping: Grouping, meat: Meat, departure: Departure) -> Safeguard:
        """V = Σ K_gh s_g s_h' / bias. If the restrictions cannot be tested together, each is tested alone."""
        adjusted, sums, share = self._left_out(grouping)
        own = standard(departure)
        q, single = len(own.contrasts), adjusted.unseen(own.contrasts) > _UNSEEN
        base = replace(base, single=single)
        if not single and (reference := self._reference(grouping, own.contrasts)):
            # One thin direction among many well-measured ones has tails that the average degrees of freedom miss.
            dof = reference.df if q == 1 else min(reference.df, q * reference.thinnest - 1)
            dof = min(dof, base.effective) if self._is_sampled else dof
            dof = dof if grouping.term else max(dof * share, min(dof, 1.0))
            variance = grouping.covariance(own.on_scores @ sums) / min(reference.bias, _MOST_BIAS)
            if len(self.groupings) > 1:
                variance += _from_other_ways(adjusted, meat, own.on_scores)
            powerful = q == 1 or hotelling(dof, q).df >= FEWEST_JOINT_DF
            if powerful and np.linalg.eigvalsh(variance)[0] > NEGLIGIBLE * meat.typical**2:
                return _f_test(replace(base, method="jackknife"), departure, variance, dof)
        if q == 1:
            return base
        return bonferroni(base, [self._by_jackknife(base, grouping, meat, one) for one in departure.one_by_one()])

    def _by_effective_number(self, base: Safeguard, grouping: Grouping, meat: Meat, departure: Departure) -> Safeguard:
        """Where the jackknife would not fit in memory. With G* groups, V has a bias of 1 − 1/G* and G* − 1 degrees."""
        departures, parts = list(departure.one_by_one()), []
        concentration = self._concentration(grouping, [standard(one).contrasts for one in departures])
        for j, one in enumerate(departures):
            shares = concentration.of_direction(j)
            if shares.largest > _ALONE:
                parts.append(replace(base, single=True))
                continue
            root, effective = standard(one).on_scores @ meat.root, 1 / shares.overlap
            named = replace(base, method="t test on effective degrees of freedom")
            parts.append(_f_test(named, one, root @ root.T / (1 - 1 / effective), effective - 1))
        return parts[0] if len(parts) == 1 else bonferroni(base, parts)


def guard(scores: Scores, groupings: Sequence[Grouping], *, copes_with_few: bool = False) -> Jackknife | None:
    """The safeguards of a robust covariance. They need the model's leverage."""
    return Jackknife(scores, tuple(groupings), copes_with_few) if scores.lines else None


def _base(grouping: Grouping, departure: Departure, shares: DirectionShares) -> Safeguard:
    """The shares of q restrictions add up to q, so they rest on q²/Σt_g² groups."""
    return Safeguard(grouping.unit, str(grouping.term or ""), len(departure.discrepancy) ** 2 / shares.squares)


def standard(departure: Departure) -> Departure:
    return Departure(*standardise(departure.contrasts, departure.discrepancy), departure.mix)


def bonferroni(base: Safeguard, parts: list[Safeguard]) -> Safeguard:
    """p = min(1, m × the least p), over m restrictions.

    To reject one restriction is to reject them all, so any that cannot be tested are skipped.
    """
    base = replace(base, single=base.single or any(part.single for part in parts))
    if not (tested := [part for part in parts if not math.isnan(part.pvalue)]):
        return base
    best = min(tested, key=lambda part: part.pvalue)
    method = f"{best.method} of the clearest of {len(tested)} restrictions, with Bonferroni's bound"
    if len(tested) == 1:
        method = f"{best.method} of the one restriction that can be tested"
    return replace(base, method=method, F=best.F, df=best.df, pvalue=min(1.0, len(tested) * best.pvalue))


def _liberal_size(grouping: Grouping, q: int, overlap: float, largest: float) -> float:
    """Of a conventional test of q restrictions, or of the thinnest direction among them."""
    # A cluster can spread over all q directions, but a row has only one, which makes the covariance noisier.
    effective = q * q / overlap if grouping.term else q * (q + 1) / (2 * overlap)
    return max(_true_size(q, effective), _true_size(1, 1 / min(largest, 1.0) ** 2))


def _true_size(q: int, effective: float) -> float:
    """Of a 5% chi-squared test whose covariance is a Wishart on this many groups, less the one that the fit uses up."""
    if effective <= max(q, 1):
        return 1.0
    factor, df = hotelling(effective, q)
    return f_pvalue(chi2_critical(q) / q * factor * (1 - 1 / effective), (q, df))


def _from_other_ways(adjusted: AdjustedScores, meat: Meat, contrasts: Floats) -> Floats:
    """The positive part of what the other ways of clustering add to this one's conventional covariance."""
    root, sums = contrasts @ meat.root, contrasts @ adjusted.conventional_sums
    values, vectors = np.linalg.eigh(root @ root.T - meat.correction * sums @ sums.T)
    return np.asarray(vectors * np.maximum(values, 0) @ vectors.T)


@np.errstate(over="ignore")  # a statistic may be infinite
def _f_test(base: Safeguard, departure: Departure, variance: Floats, dof: float) -> Safeguard:
    """Hotelling's F from d'V⁻¹d / q, for the standardised discrepancy d, whose `variance` V is a Wishart on `dof`."""
    q, discrepancy = len(variance), standard(departure).discrepancy
    factor, df = hotelling(dof, q)
    statistic = factor * float(discrepancy @ np.linalg.solve(variance, discrepancy)) / q
    tested = replace(base, F=statistic, df=(q, df), pvalue=f_pvalue(statistic, (q, df)))
    if q > 1:
        return tested
    error = float(np.linalg.norm(departure.contrasts)) * math.sqrt(variance[0, 0])
    return replace(tested, t=float(departure.discrepancy[0]) / error, std_error=error)


def most_cautious(found: list[Safeguard]) -> Safeguard | None:
    if not found:
        return None
    chosen = max(found, key=lambda way: (math.isnan(way.pvalue), way.pvalue, way.single))
    single = next((way for way in found if way.single), None)
    return chosen if single is None else replace(chosen, single=True, unit=single.unit, by=single.by)
