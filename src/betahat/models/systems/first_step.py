"""The first step of every system estimator: each equation by OLS or 2SLS, from the one factor of all their columns."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from betahat.covariance.classical import Classical
from betahat.design.joint import JointColumns
from betahat.errors import ChangedDataError, DataError, Error
from betahat.estimation.collinearity import identify
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.models.linear.estimators import OLS, TwoStage
from betahat.models.linear.fit import LinearFit
from betahat.models.linear.solving import TwoStageSolver
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import without_collinear
from betahat.numerics.triangular import solve
from betahat.numerics.twofold import Twofold, combinations

# The share of the rows that absorbed effects may take before Σ allows for them. Up to here, not doing so leaves
# the standard errors at most 2.5% short, and equal to those of the same model with dummies.
MANY_EFFECTS = 0.05
_SPARE_ROWS = 5  # enough that no fit on the exogenous columns is exact by chance
_WIDEST_REFINED = 2_000  # columns and coefficients together
_CORRECTIONS = 2  # each wins at least the five digits that a column which is not collinear has


@dataclass(frozen=True, eq=False)
class FirstStep:
    """Equation j has the regressors X_j, whose fit on the instruments is Q_j T_j for an orthonormal Q_j.

    The k's below run over the coefficients that were kept, equation after equation. A column of data is held as
    weights on the joint block's columns. The factor R turns those into coordinates that have the same inner products.
    """

    reduction: Reduction
    fits: Mapping[str, LinearFit]  # with the classical covariance, which reads no row
    selections: tuple[Floats, ...]  # each equation's columns

    @property
    def factor(self) -> Floats:
        return self.reduction.system.factor

    @cached_property
    def owners(self) -> Integers:
        """Each coefficient's equation."""
        return np.repeat(np.arange(len(self.fits)), [len(fit.solution.params) for fit in self.fits.values()])

    @cached_property
    def is_own(self) -> Floats:
        """1 where coefficient k is in equation j."""
        return np.eye(len(self.fits))[self.owners]

    @cached_property
    def params(self) -> Floats:
        return np.concatenate([fit.solution.params for fit in self.fits.values()])

    @cached_property
    def bread(self) -> Floats:
        """T⁻¹, which is block diagonal and upper triangular."""
        return np.asarray(block_diag(*(fit.solution.bread for fit in self.fits.values())))

    @cached_property
    def bases(self) -> Floats:
        """The columns of the Q_j."""
        return np.hstack([own @ fit.system.lift(fit.solution.basis) for fit, own in self._pairs])

    @cached_property
    def regressors(self) -> Floats:
        return np.hstack([own[:, fit.system.columns[fit.system.regressors]] for fit, own in self._pairs])

    @cached_property
    def outcomes(self) -> Floats:
        return np.column_stack([own[:, -1] for own in self.selections])

    @property
    def _pairs(self) -> Iterator[tuple[LinearFit, Floats]]:
        return zip(self.fits.values(), self.selections, strict=True)

    @cached_property
    def instruments(self) -> Floats:
        """An orthonormal basis of all the exogenous columns. One that earlier ones account for has no weight."""
        exogenous = self.reduction.raw.design.layout.written
        system = without_collinear(self.reduction.system.select([*exogenous, -1]))[0]
        return system.lift(system.basis)

    def explained(self, columns: Floats) -> Floats:
        """Their fits on the exogenous columns."""
        return np.asarray(self.instruments @ ((self.factor @ self.instruments).T @ (self.factor @ columns)))

    def residual_weights(self, params: Floats) -> Floats:
        """y_j − X_j b_j, with a column for each equation."""
        return np.asarray(self.outcomes - (self.regressors * params) @ self.is_own)

    @property
    def centred_outcomes(self) -> Floats:
        """In R's coordinates, and about their means if any equation has an intercept. That is the first column."""
        has_intercept = any(fit.formula.has_intercept for fit in self.fits.values())
        return np.asarray(self.factor[int(has_intercept) :] @ self.outcomes)

    # In coordinates, which are R's unless they are refined

    @cached_property
    def _refined(self) -> Floats | None:
        """The instruments, XT⁻¹ and the residuals with every digit, where R's rounding would cost an equation some.

        T⁻¹ and b are then only a well-conditioned start, and the first step's normal equations are not assumed.
        """
        if len(self.factor) + len(self.owners) > _WIDEST_REFINED:
            return None
        if not any(fit.reduction.needs_refining(fit.system, fit.solution) for fit in self.fits.values()):
            return None
        others = np.hstack([self.regressors @ self.bread, self.residual_weights(self.params)])
        weights, later = np.hstack([self.instruments, others]), others.shape[1] - 1
        return self.reduction.combined_exactly(self.reduction.system, weights, endogenous=later).system.factor

    @cached_property
    def instrument_directions(self) -> Floats:
        if self._refined is None:
            return np.asarray(self.factor @ self.instruments)
        return np.eye(len(self._refined), self.instruments.shape[1])

    @cached_property
    def moves(self) -> Floats:
        """Of XT⁻¹."""
        if self._refined is None:
            return np.asarray(self.factor @ (self.regressors @ self.bread))
        return self._refined[:, self.instruments.shape[1] : -len(self.fits)]

    @cached_property
    def directions(self) -> Floats:
        """Of the Q_j."""
        if self._refined is None:
            return np.asarray(self.factor @ self.bases)
        is_iv, basis = np.array([fit.is_iv for fit in self.fits.values()]), self.instrument_directions
        return np.where(is_iv[self.owners], basis @ (basis.T @ self.moves), self.moves)

    @cached_property
    def residuals(self) -> Floats:
        if self._refined is None:
            return np.asarray(self.factor @ self.residual_weights(self.params))
        return self._refined[:, -len(self.fits) :]

    def residuals_after(self, shift: Floats) -> Floats:
        """At the coefficients b + T⁻¹θ, for the `shift` θ."""
        return np.asarray(self.residuals - (self.moves * shift) @ self.is_own)

    def shifts(self, changes: Floats) -> Floats:
        """θ = Td, for each column d of changes in the coefficients. Refined, it is corrected by exact residuals."""
        found = solve(self.bread, changes)
        for _ in range(0 if self._refined is None else _CORRECTIONS):
            reached = combinations(self.bread.T, Twofold(found, np.zeros_like(found)), np.ones(len(found)))
            found = found + solve(self.bread, changes - reached.high - reached.low)
        return found

    @cached_property
    def overlaps(self) -> Floats:
        """q_k'q_l. Within an equation these are 0 and 1."""
        found = np.asarray(self.directions.T @ self.directions)
        if self._refined is None:
            return np.where(self.owners[:, None] == self.owners, np.eye(len(found)), found)
        return found

    @cached_property
    def moments(self) -> Floats:
        """q_k'e_j. Those with an equation's own residuals are 0."""
        found = np.asarray(self.directions.T @ self.residuals)
        return found * (1 - self.is_own) if self._refined is None else found

    # Counts

    @property
    def has_many_effects(self) -> bool:
        return self.reduction.absorbed > MANY_EFFECTS * self.reduction.nobs

    @property
    def divisor(self) -> int:
        """Of Σ: n, less any absorbed effects that are many. With T rows to a level, n would give (T − 1)/T of Σ."""
        return self.reduction.nobs - self.reduction.absorbed * self.has_many_effects

    @property
    def spare_rows(self) -> int:
        """Beyond the exogenous columns and the effects."""
        return self.reduction.nobs - self.reduction.absorbed - len(self.instruments.T)

    @property
    def has_spare_rows(self) -> bool:
        return self.spare_rows >= _SPARE_ROWS

    @property
    def is_instrumented(self) -> bool:
        return any(fit.is_iv for fit in self.fits.values())


def first_step(plan: Plan, columns: JointColumns, reduction: Reduction) -> FirstStep:
    design, fits, selections = reduction.raw.design, {}, []
    for name, own in design.equations.items():
        selections.append(selection := columns.selection(own))
        part = reduction.part(reduction.raw.redesigned(own), selection, own.layout.instruments, own.layout.endogenous)
        with _blaming(name):
            identified = identify(part, own.layout)
            fits[name] = LinearFit.solving(_plan_of(name, plan, part), part, identified, TwoStageSolver())
        if not fits[name].rss:
            raise DataError(
                f"{name} fits every row exactly, so it has no error to estimate. If it holds by definition, write it "
                "as in identity: y = c + i + g. Otherwise use fewer terms or more data."
            )
    return FirstStep(reduction, fits, tuple(selections))


def _plan_of(name: str, plan: Plan, part: Reduction) -> Plan:
    formula = plan.model.formula.equations[name]
    kind = TwoStage if formula.endogenous else OLS
    model = replace(
        plan.model,
        formula=formula,
        covariance=Classical(),
        estimator=kind.name,
        description=kind.description,
        given=plan.model.given - {"method"},
    )
    layout = part.raw.design.layout
    return Plan(model, layout, plan.origin, plan.reads, plan.frequency, part.nobs, part.dropped, rank_condition="holds")


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ChangedDataError:
        raise
    except Error as error:
        raise type(error)(f"In equation {name}: {error.message}", error.span) from None
