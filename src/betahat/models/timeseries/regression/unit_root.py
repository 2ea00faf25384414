"""Tests in a model with lags of its outcome, where a unit root would void the t and F distributions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from betahat.errors import DataError, HypothesisError
from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Departure
from betahat.inference.distributions import SIGNIFICANCE, Alternative, t_pvalue
from betahat.inference.findings import Finding
from betahat.inference.safeguard import Safeguard
from betahat.inference.wald import standardise, wald
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.regression.persistence import Persistence
from betahat.models.timeseries.regression.roles import Role, Roles
from betahat.models.timeseries.regression.root_distribution import RootDistribution
from betahat.models.timeseries.unit_roots.mackinnon import MOST_VARIABLES
from betahat.numerics.arrays import Floats
from betahat.numerics.triangular import norms

_PARALLEL = 1e-10  # 1 − ρ², within which a hypothesis fixes γ
_SAME = 1e-6  # the share of a standard error within which it fixes γ at 0
_IMPOSED = 1e-12  # the share of its terms that is left of γ's error when the fit imposes its value
_SLIGHT = 0.02  # ρ², below which a unit root hardly moves a test's size
_NEAR = 20  # n|γ|, below which a root is so near 1 that a 5% t test rejects over 7% of true nulls
_LAST_STAR = 0.1  # a two-sided p-value above this gives no star, and no one-sided rejection
_OVERWHELMING = 100  # times q: a Wald statistic that rejects under any of the tables
_ONE_SIDED, _TWO_SIDED = 1.645, 1.96  # the normal distribution's critical values at 5%

_IS_ROOT = "the null hypothesis is a unit root"
_HOLDS_ROOT = "the null hypothesis includes a unit root"
_CORRELATED = "The errors are serially correlated, which can reject a true unit root. Add lags of the outcome's change."
_MAYBE_ROOT = "the outcome may have a unit root"
_BIASED = "least squares understates how persistent the outcome is"


@dataclass(frozen=True)
class RootSafeguard(Safeguard):
    distribution: RootDistribution | None = None
    correlation: float = 1.0

    def one_sided(self, alternative: Alternative) -> "RootSafeguard":
        if self.distribution is None:
            return self
        return replace(self, pvalue=self.distribution.of_t(self.t, self.correlation, alternative))


@dataclass(frozen=True, eq=False)
class UnitRoot:
    fit: Regression
    persistence: Persistence
    roles: Roles | DataError  # or why the rows cannot be read as one series

    @cached_property
    def contrast(self) -> Floats:
        """γ's error, as weights on the scores."""
        return np.asarray(self.persistence.weights @ self.fit.coefficients.bread)

    @property
    def is_imposed(self) -> bool:
        terms = np.abs(self.persistence.weights) @ np.abs(self.fit.coefficients.bread)
        return bool(np.abs(self.contrast).sum() <= _IMPOSED * terms.sum())

    @cached_property
    def gamma(self) -> float:
        return float(self.persistence.weights @ self.fit.coefficients.known) - self.persistence.target

    @cached_property
    def distribution(self) -> RootDistribution | str:
        """Or why there is none."""
        fit, roles, cycle = self.fit, self.roles, self.persistence.cycle
        unknown = "the Dickey-Fuller tables cannot be applied to these rows"
        if isinstance(roles, DataError):
            return unknown
        try:
            if roles.has_other_effects:
                return "the Dickey-Fuller tables do not allow for absorbed effects"
            # With its own mean, each season is a random walk apart from the others.
            variables = roles.variables + (cycle - 1 if roles.has_seasons else 0)
        except DataError:
            return unknown
        if variables > MOST_VARIABLES:
            return f"the Dickey-Fuller tables allow for only {MOST_VARIABLES} series and shifts"
        has_others = bool(roles.having(Role.SERIES, Role.SHIFT)) or self.persistence.is_mixed
        lacks_constant = roles.trend != "none" and not (roles.has_seasons or roles.having(Role.CONSTANT))
        is_exact = not (has_others or lacks_constant or cycle > 1 or fit.is_iv or fit.is_weighted or fit.restriction)
        return RootDistribution(roles.trend, fit.nobs, variables, fit.meat.df, is_exact)

    def _statistic(self, contrasts: Floats, discrepancy: Floats) -> float:
        """The fit's F for orthonormal contrasts, or the classical one if that is smaller.

        Robust errors are too small in short samples with a unit root, and correct nothing of the bias that serial
        correlation gives τ, so they may only make the test more cautious.
        """
        classical = float(np.square(discrepancy / self.fit.sigma).mean())
        own = wald(self.fit.meat, contrasts, discrepancy).F
        return min(own, classical) if self.fit.covariance.is_robust else own

    @cached_property
    def tau(self) -> float:
        return math.copysign(
            self._statistic(*standardise(self.contrast[None], np.array([self.gamma]))) ** 0.5, self.gamma
        )

    @property
    def may_hold(self) -> bool:
        if isinstance(self.distribution, str):
            return self.tau > -math.sqrt(_OVERWHELMING)
        return self.distribution.below(self.tau) >= SIGNIFICANCE

    @cached_property
    def bias(self) -> Floats | None:
        """What to add to the scores for γ's bias towards the mean, if a root could be near 1.

        At a unit root τ is about normal, around the point that gives it its 5% critical value. For a root of 1 − c/n
        that centre shrinks as 1/√(1 + c/3), and τ² is about 2c. The nearest root within γ's interval is taken.
        """
        if self.is_imposed or self.fit.meat.undefined or self.tau < -math.sqrt(_OVERWHELMING):
            return None
        if isinstance(self.distribution, str):
            return None
        centre = -self.distribution.critical_values["5%"] - _ONE_SIDED
        if (beyond := max(0.0, -self.tau - centre - _TWO_SIDED)) ** 2 > _NEAR / 2:
            return None
        error = float(self.fit.coefficients.errors_of(self.contrast[None])[0])
        return centre / math.sqrt(1 + beyond**2 / 6) * error * self.contrast / float(self.contrast @ self.contrast)

    def allowance(self, contrasts: Floats) -> Allowance | None:
        if self.bias is None:
            return None
        errors = self.fit.coefficients.errors_of(contrasts)
        if self.fit.covariance.is_robust:  # as in `_statistic`
            errors = np.maximum(errors, self.fit.sigma * norms(contrasts.T))
        return Allowance(contrasts @ self.bias, errors, self.fit.meat.df, _BIASED)

    @cached_property
    def _caveat(self) -> str:
        """On a rejection. The tables are for errors with no serial correlation."""
        return _CORRELATED if self.fit.diagnostics["breusch_godfrey"].rejects else ""

    def safeguard(self, departure: Departure) -> Safeguard | None:
        """For any hypothesis that includes a unit root; and for another, if a unit root would change its verdict."""
        contrasts, discrepancy = standardise(departure.contrasts, departure.discrepancy)
        length, q = float(np.linalg.norm(self.contrast)), len(discrepancy)
        loadings = contrasts @ self.contrast / length
        if (share := float(loadings @ loadings)) < _SLIGHT:
            return None
        fixes = 1 - share <= _PARALLEL
        under_null = self.gamma - length * float(loadings @ discrepancy)  # γ's estimate, with the hypothesis imposed
        correlation = math.copysign(1.0 if fixes else share**0.5, loadings[0] if q == 1 else 1)
        try:
            if fixes and abs(under_null) <= _SAME * max(length * self.fit.sigma, abs(self.gamma)):
                found = self._tested(contrasts, discrepancy, correlation, _IS_ROOT if q == 1 else _HOLDS_ROOT)
                is_exact = q == 1 and found.distribution is not None and found.distribution.is_exact
                caveat = "" if self.may_hold else self._caveat
                return self._with_error(replace(found, replaces=is_exact, caveat=caveat), departure)
            usual = wald(self.fit.meat, contrasts, discrepancy)
            if usual.pvalue >= _LAST_STAR or usual.F > _OVERWHELMING:
                return None
            if not (self.fit.nobs * abs(under_null) < _NEAR if fixes else self.may_hold):
                return None
            found = self._tested(contrasts, discrepancy, correlation, _MAYBE_ROOT)
        except HypothesisError:  # the covariance cannot carry the test, as its caller will say
            return None
        level = SIGNIFICANCE if usual.pvalue < SIGNIFICANCE else _LAST_STAR
        return None if found.pvalue < level else self._with_error(found, departure)

    def _tested(self, contrasts: Floats, discrepancy: Floats, correlation: float, cause: str) -> RootSafeguard:
        base, q = RootSafeguard("period", "", self.fit.nobs, cause=cause), len(discrepancy)
        if isinstance(distribution := self.distribution, str):
            return replace(base, cause=f"{cause}, and {distribution}")
        F = self._statistic(contrasts, discrepancy)
        base = replace(base, F=F, df=(q, distribution.df), distribution=distribution, correlation=correlation)
        if q > 1:
            method = replace(distribution, is_exact=False).name
            return replace(base, method=method, pvalue=distribution.of_f(F, q, correlation))
        t = math.copysign(F**0.5, discrepancy[0])
        method = replace(distribution, is_exact=distribution.is_exact and cause == _IS_ROOT).name
        return replace(base, method=method, t=t, pvalue=distribution.of_t(t, correlation, "!="))

    def _with_error(self, found: RootSafeguard, departure: Departure) -> RootSafeguard:
        """One restriction keeps its usual standard error, for its interval."""
        if math.isnan(found.t):
            return found
        return replace(found, std_error=float(self.fit.coefficients.errors_of(departure.contrasts)[0]))

    def finding(self) -> Finding:
        """Of γ = 0 against γ < 0."""
        if isinstance(distribution := self.distribution, str):
            raise HypothesisError(f"The model has lags of its outcome, but {distribution}.")
        pvalue = distribution.of_t(self.tau, 1.0, "<")
        found = Finding("", self.tau, None, pvalue, "tau", critical_values=distribution.critical_values)
        source = f"by the {distribution.name}"
        has_others = isinstance(self.roles, Roles) and bool(self.roles.integrated)
        if t_pvalue(self.tau, distribution.df, ">") < SIGNIFICANCE / 2:
            verdict = "The estimated lags are explosive: shocks grow without limit, and no usual test holds."
            advice = "If the outcome grows in proportion, take its log. Otherwise look for a break or an outlier."
            return replace(found, verdict=verdict, advice=advice, rejects=True)
        if pvalue < SIGNIFICANCE:
            verdict = "A unit root in the outcome is rejected"
            if has_others:
                verdict = "The outcome returns to a mean, or to a long-run relation with the regressors"
            doubt = "" if self.persistence.target else self._caveat  # only then is the model written as that test
            return replace(found, verdict=f"{verdict}, {source}. {doubt}".rstrip())
        verdict = f"A unit root in the outcome is not rejected, {source}."
        advice = "Judge the series by bh.series. If it has a unit root, model its differences without its lagged level."
        if has_others:
            verdict = f"No sign that the outcome returns to a long-run relation with the regressors, {source}."
            advice = "Do not rely on long-run multipliers. Test with bh.cointegration, or model only the differences."
        return replace(found, verdict=verdict, advice=advice, rejects=True)
