"""Tests of a dynamic panel's instruments: their strength, Hansen's J and its differences, and serial correlation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from betahat import limits
from betahat.errors import DataError, SpecError, counted, quoted
from betahat.estimation.diagnostics import Assumption, Check, Diagnostics
from betahat.inference.distributions import SIGNIFICANCE, t_pvalue
from betahat.inference.findings import Finding, chi2_finding, judged
from betahat.language.terms import Term
from betahat.models.panel.dynamic.gmm import WEAK, Step, Steps
from betahat.models.panel.dynamic.grid import shifted
from betahat.models.panel.dynamic.instruments import CROWDED, OWN
from betahat.models.panel.dynamic.lags import FIRST_VALID_LAG, LagSet
from betahat.numerics.arrays import Floats, Mask
from betahat.numerics.groups import group_sums
from betahat.numerics.triangular import triangle

_FEWEST_FOR_Z = 5  # independent terms. With n of them |z| is at most about √n, so fewer could never reject
_FEWEST_FOR_J = 10  # units that carry the errors' variance. With fewer, their noise swamps the others' residuals
_STRICT_LEVEL = 0.02  # at which the test of many or weak moments in levels rejects about 5% in simulations


@dataclass(frozen=True, eq=False)
class Specification:
    """Every test is robust, and takes as independent the units or any `clusters` of them."""

    steps: Steps
    sets: Sequence[LagSet]
    clusters: Term | None

    def diagnostics(self, lags: int | None) -> Diagnostics:
        if lags is not None and (type(lags) is not int or not 1 <= lags <= limits.PANEL_PERIODS):
            raise SpecError(
                f"lags is the highest order to test, from 1 to {limits.PANEL_PERIODS:,}; not {quoted(lags)}."
            )
        moments = {
            "strength": Check("Strength", self.strength),
            "overidentification": Check("Hansen's J", self.overidentification),
        }
        if self.steps.moments.columns.is_system:
            moments["level_moments"] = Check("Difference in J, levels", self.level_moments)
        for place, own in enumerate(self.sets if len(self.sets) > 1 else ()):
            moments[f"moments[{own.name}]"] = Check(f"Difference in J, {own.name}", partial(self.moments_of, place))
        orders = range(1, max(lags or 0, min(self.first_lag, self.steps.moments.columns.grid.length + 1)) + 1)
        serial = {f"ar{order}": Check(f"AR({order})", partial(self.serial, order)) for order in orders}
        return Diagnostics(
            [
                Assumption("Instruments", moments),
                Assumption("Serial correlation of differences", serial),
            ]
        )

    @property
    def first_lag(self) -> int:
        """The instruments need the differenced errors to be uncorrelated from this order on."""
        return max(min((own.lags[0] for own in self.sets if own.lags[0] > 0), default=0), FIRST_VALID_LAG)

    def _by_cluster(self, by_unit: Floats) -> Floats:
        grid = self.steps.moments.columns.grid
        if self.clusters is None or len((groups := grid.sample.groups(self.clusters)).levels) == grid.unit_count:
            return by_unit
        return group_sums(grid.per_unit(groups.codes), len(groups.levels), by_unit)

    def _require_errors(self) -> None:
        if self.steps.is_exact:
            raise DataError("The regressors fit the differences exactly.")

    def strength(self) -> Finding:
        """Of the regressor in the brackets that the instruments move least."""
        moments, columns = self.steps.moments, self.steps.moments.columns
        F, weakest = min((own, column) for column, own in moments.strengths.items())
        name = columns.name(weakest)
        finding = Finding(f"The instruments move {name} enough.", F, symbol="F", critical_values={"weak": WEAK})
        if F >= WEAK:
            return finding
        tests = "Fewer of them are strong, and verdicts are widened by the distance from their estimates."
        if moments.too_weak(is_widened=self.clusters is not None):
            tests = "Tests that rest on them give no verdict."
        verdict = (
            f"The instruments of {name} are weak, with F below {WEAK:g}. The estimates may lean towards those of "
            f"least squares, so the usual p-values and intervals do not hold. {tests}"
        )
        others = "" if columns.is_system else " If it is persistent, try blundell_bond."
        advice = f"Keep only the nearest lags, or collapse them, and see whether the estimate of {name} holds.{others}"
        return replace(finding, verdict=verdict, advice=advice, rejects=True)

    # Overidentification

    @cached_property
    def _sums(self) -> Floats:
        return self._by_cluster(self.steps.first_sums)

    @cached_property
    def _efficient(self) -> Step:
        """Only under these weights is the criterion chi-squared, so a fit in one step is tested by its second too."""
        self._require_errors()
        instruments, count = self._sums.shape
        by_unit = self._sums is self.steps.first_sums
        if instruments >= count:
            groups = counted(count, "unit" if by_unit else "cluster")
            raise DataError(f"With {instruments:,} instruments for {groups}, J says nothing of their validity.")
        return self.steps.second if by_unit else Step.of(self.steps.cross, self.steps.moments.weighting(self._sums))

    @cached_property
    def _effective_units(self) -> float:
        """1 / Σ t_i², for each unit's share t_i of the squared differenced residuals."""
        squares = np.square(self.steps.moments.columns.grid.differenced(self.steps.first_residuals)).sum(axis=0)
        return float(1 / np.square(squares / squares.sum()).sum())

    def _judged(self, statistic: float, df: int, fine: str, problem: str, advice: str) -> Finding:
        finding = chi2_finding(statistic, df, fine, problem, advice)
        if not finding.rejects or self._effective_units >= _FEWEST_FOR_J:
            return finding
        cause = f"about {self._effective_units:.1f} units carry the errors' variance, and then valid moments fail too"
        return _withheld(
            finding,
            cause,
            "Look for the units with outlying errors. If they are just large, weight them down.",
        )

    def overidentification(self) -> Finding:
        instruments, parameters = len(self.steps.cross), len(self.steps.first.params)
        if instruments == parameters:
            raise DataError("The model is exactly identified, so there is no restriction to test.")
        fine = "No evidence against the instruments."
        if instruments > CROWDED * self._sums.shape[1]:
            fine += " But with so many of them, J and its differences can hardly reject. Collapse, or take fewer lags."
        return self._judged(
            self._efficient.criterion,
            instruments - parameters,
            fine,
            "Some instruments are invalid, or the model is misspecified.",
            "See which other test rejects. Move a regressor that responds to past errors into the brackets, add a lag "
            "of the outcome, or start the instruments a period further back.",
        )

    def level_moments(self) -> Finding:
        """Those that the levels cannot be estimated without stay: the dummies', and those of what never changes."""
        columns, (sets, in_levels, regressors) = self.steps.moments.columns, self.steps.moments.origins
        changing = columns.changing[columns.changing >= columns.first]
        finding = self._difference(
            in_levels & ((sets != OWN) | np.isin(regressors, changing)),
            "the moments in levels",
            "The moments in levels fail: the units are not about their long-run means, or a regressor outside the "
            "brackets is correlated with their effects.",
            "Use arellano_bond, which needs neither; or move that regressor into the brackets.",
        )
        moments = self.steps.moments
        if not finding.rejects or finding.pvalue < _STRICT_LEVEL:
            return finding
        if not moments.are_many and min(moments.strengths.values()) >= WEAK:
            return finding
        kind = "so many" if moments.are_many else "such weak"
        cause = f"with {kind} instruments the test rejects too often, so it takes a p below {_STRICT_LEVEL}"
        return _withheld(finding, cause, "Compare the estimates with those of arellano_bond.")

    def moments_of(self, place: int) -> Finding:
        name = self.sets[place].name
        return self._difference(
            self.steps.moments.origins.sets == place,
            f"the instruments from {name}",
            f"The instruments from {name} disagree with the others.",
            f"Start the lags of {name} a period further back, or leave them out.",
        )

    def _difference(self, suspect: Mask, what: str, problem: str, advice: str) -> Finding:
        """J less the J of the other moments. Both use one covariance of the moments, so it is never negative."""
        if not suspect.any():
            raise DataError("They add nothing to the other instruments.")
        others = np.flatnonzero(~suspect)
        if len(others) < len(self.steps.moments.columns.kept) or len(self.steps.moments.unidentified(others)):
            raise DataError("The other instruments do not identify the model.")
        rest = Step.of(self.steps.cross[others], triangle(self._efficient.factor[:, others]))
        statistic = max(self._efficient.criterion - rest.criterion, 0.0)
        return self._judged(statistic, int(suspect.sum()), f"No evidence against {what}.", problem, advice)

    # Serial correlation

    @cached_property
    def _residuals(self) -> Floats:
        return self.steps.residuals(self.steps.last)

    @cached_property
    def _last_sums(self) -> Floats:
        return self.steps.moments.instruments.by_unit(self._residuals)

    def serial(self, order: int) -> Finding:
        z = self._serial_statistic(order)
        pvalue, first = float(t_pvalue(z, math.inf)), self.first_lag
        if order >= first:
            return judged(
                "z",
                z,
                None,
                pvalue,
                f"No evidence of correlation at order {order}. The instruments need there to be none.",
                f"The differenced errors are correlated at order {order}, so instruments that near are invalid.",
                f"Add a lag of the outcome to the regressors, or start the instruments at lag {order + 1}.",
            )
        finding = Finding(f"The instruments start at lag {first}, which allows for this.", z, None, pvalue, "z")
        if order > 1:
            return finding
        if pvalue >= SIGNIFICANCE:
            verdict = "Differencing should make this negative. It is not clearly so, as when the errors are persistent."
            return replace(finding, verdict=verdict)
        if z < 0:
            return replace(finding, verdict="Negative, as it is for the differences of uncorrelated errors.")
        verdict = "Positive, which the differences of uncorrelated errors cannot be, so the instruments are in doubt."
        return replace(finding, verdict=verdict, advice="Add a lag of the outcome to the regressors.", rejects=True)

    def _serial_statistic(self, order: int) -> float:
        """Arellano and Bond's (1991) m = Σ r_i / √v, where r_i sums a unit's Δu times its Δu of `order` periods before.

        With q = −∂Σr_i/∂b through the later residual, and V the robust covariance of the estimates,

            v = Σ r_i² − 2 q'A Σ g_i r_i + q'Vq.
        """
        self._require_errors()
        steps, grid = self.steps, self.steps.moments.columns.grid
        changes = grid.differenced(self._residuals)
        earlier = shifted(changes, order, 0.0) * grid.has_difference
        (products,) = self._by_cluster((changes * earlier).sum(axis=0, keepdims=True))
        if not products.any():
            raise DataError(f"No unit has two differences {counted(order, 'period')} apart. That takes more periods.")
        on_levels = grid.per_row(earlier - shifted(earlier, -1, 0.0))
        q = steps.moments.data.by_unit(on_levels).sum(axis=1) @ steps.combination[:, :-1]
        (through_estimates,) = self._by_cluster((q @ steps.last.response @ self._last_sums)[None])
        errors = q @ steps.response @ self._sums
        variance = products @ products - 2 * through_estimates @ products + errors @ errors
        if np.count_nonzero(products) < _FEWEST_FOR_Z or variance <= 0:
            raise DataError("Too few units or clusters bear on it to estimate its variance.")
        return float(products.sum() / math.sqrt(variance))


def _withheld(finding: Finding, cause: str, advice: str) -> Finding:
    return replace(finding, verdict=f"No verdict: {cause}.", advice=advice, rejects=False)
