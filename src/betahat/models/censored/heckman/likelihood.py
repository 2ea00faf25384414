"""Heckman's (1979) model: y = x'b + σu is seen only if w'g + v > 0, for normal u and v with the correlation ρ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from betahat.estimation.presentation import EquationForm
from betahat.models.likelihood.contract import Likelihood, Start
from betahat.models.likelihood.expectations import Expectation
from betahat.numerics.arrays import Floats
from betahat.numerics.derivatives import Derivatives
from betahat.numerics.normal import LOG_ROOT_2PI, normal_tail

_AT_THE_EDGE = 0.9999  # a ρ that has come so far is on its way to ±1


@dataclass(frozen=True)
class SelectionLikelihood(Likelihood):
    """The indexes are η = x'b, z = w'g, σ and ρ. The outcome is NaN where it is not selected."""

    label: str  # of the probability of being selected
    share: float  # that is
    spread: float = 1.0  # of the outcome about its regression

    equations, ancillary, is_concave = (None, "selection"), ("sigma", "rho"), False
    spread_name, shows_effects = "sigma", False

    def loglik(self, y: Floats, indexes: Sequence[Floats]) -> Derivatives:
        """With r = (y − η)/σ, a selected row has ℓ = ln Φ(u) + ln φ(r) − ln σ, for u = (z + ρr)/√(1 − ρ²).

        Any other has ln Φ(−z), which is the first term with ρ = 0 and the sign turned.
        """
        (eta, z, sigma, rho), seen, none = indexes, 1.0 * ~np.isnan(y), np.zeros(len(y))
        r, rho, sign = np.where(seen, y - eta, 0) / sigma, rho * seen, 2 * seen - 1
        root = np.sqrt((1 - rho) * (1 + rho))
        in_eta, cube, variance = -rho / (sigma * root), root**3, sigma * sigma
        in_rho = (r + rho * z) / cube
        u = Derivatives.of(
            sign * (z + rho * r) / root,
            [in_eta, sign / root, in_eta * r, in_rho],
            [
                [none],
                [none, none],
                [-in_eta / sigma, none, -2 * in_eta * r / sigma],
                [-seen / (sigma * cube), rho / cube, -r / (sigma * cube), seen * z / cube + 3 * rho * in_rho / root**2],
            ],
        )
        density = Derivatives.of(
            r * r / -2 - seen * (LOG_ROOT_2PI + np.log(sigma)),
            [r / sigma, none, (r * r - seen) / sigma, none],
            [[-seen / variance], [none] * 2, [-2 * r / variance, none, (seen - 3 * r * r) / variance], [none] * 4],
        )
        tail = normal_tail(u.value)
        return u.within(tail.log_below, tail.mills, -tail.shrinkage).plus(density)

    def start(self) -> Start:
        return Start([0.0, float(special.ndtri(self.share))], [self.spread, 0.0])

    @property
    def units(self) -> Sequence[float]:
        return self.spread, 1.0, self.spread, 1.0

    def ladder(self, ancillary: Floats) -> Sequence[float]:
        """Given ρ there is one maximum, but its profile often has two (Olsen, 1982)."""
        return [side * rho for side in (1, -1) for rho in (0.1, 0.4, 0.65, 0.8, 0.9, 0.97)]

    def failure(self, ancillary: Floats) -> str:
        if abs(ancillary[1]) < _AT_THE_EDGE:
            return ""
        return (
            f"The likelihood rises all the way to rho = {np.sign(ancillary[1]):.0f}, as if the outcome alone decided "
            "selection. Use heckman(twostep); or if the outcome is censored at a limit, the method tobit."
        )

    @property
    def expectations(self) -> Mapping[object, Expectation]:
        """None beyond x'b itself."""
        return {}

    @property
    def equation_form(self) -> EquationForm:
        return EquationForm(has_error=True)

    def form_of(self, equation: str | None) -> EquationForm:
        return self.equation_form if equation is None else EquationForm(self.label, "Φ(", ")")

    @property
    def scope(self) -> str:
        return f"the density of the outcome, together with {self.label}"
