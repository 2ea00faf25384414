"""The estimators of static panels that `method` can name."""

from betahat.design.blocks import Block
from betahat.design.rows import Rows
from betahat.errors import DataError, SpecError
from betahat.estimation.estimator import Planned
from betahat.estimation.plan import Plan
from betahat.estimation.reduction import Reduction
from betahat.language.formula import Formula
from betahat.models.linear.estimators import GMM, LIML, OLS, Fuller, LinearEstimator, TwoStage
from betahat.models.panel.between import BetweenFit, require_timeless
from betahat.models.panel.components import require_units, swamy_arora
from betahat.models.panel.decomposition import Decomposition, decompose
from betahat.models.panel.pooled_or_fixed import PanelFit, PooledOrFixedFit
from betahat.models.panel.random_effects import RandomEffectsFit
from betahat.models.panel.transformations import averaged, quasi_demeaned
from betahat.numerics.groups import is_nested
from betahat.numerics.system import without_collinear


class PanelOLS(OLS):
    fit_type = PooledOrFixedFit


class PanelTwoStage(TwoStage):
    fit_type = PooledOrFixedFit


class PanelLIML(LIML):
    fit_type = PanelFit


class PanelFuller(Fuller):
    fit_type = PanelFit


class PanelGMM(GMM):
    fit_type = PanelFit


class _ByUnit(LinearEstimator):
    """Least squares on rows that are made from the units' means; with instruments, 2SLS."""

    streams = False

    def adapt(self, formula: Formula) -> Formula:
        if not formula.effects:
            return formula
        term = formula.effects[0]
        raise SpecError(
            f"{self.name} absorbs no fixed effects, so remove the | and what follows it. If {term} is the unit, name "
            f"it with unit= alone. For any other effects, such as those of periods, add a factor: + {term.as_factors}.",
            term.span,
        )

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        if plan.model.unit is None:
            raise SpecError(f'{self.name} must know which rows belong together. Name the id, as in unit="firm".')
        return super().plan(plan, rows)

    def _decomposed(self, plan: Plan, rows: Rows[Block]) -> Decomposition:
        assert plan.model.unit is not None
        return decompose(rows, plan.model.unit, plan.layout.instruments, plan.layout.endogenous)


class RandomEffects(_ByUnit):
    """With instruments it is Balestra and Varadharajan-Krishnakumar's (1987) G2SLS, which transforms them too."""

    name, description = "RE", "random effects"
    fit_type = RandomEffectsFit

    def reduce(self, plan: Plan, rows: Rows[Block]) -> Reduction:
        parts = self._decomposed(plan, rows)
        weights, units = parts.sample.weights() if rows.weighting.is_sampling else None, parts.units
        if weights is not None and not is_nested(units.codes, parts.count, weights):
            raise DataError(
                f"Random effects take whole units as sampled, but the weights vary within {parts.unit.label}. Give "
                f"each unit one weight, or leave out the method and set vcov to {parts.clustered}."
            )
        return quasi_demeaned(parts, swamy_arora(parts))


class Between(_ByUnit):
    name, description = "Between", "a regression on the units' means"
    fit_type = BetweenFit

    def plan(self, plan: Plan, rows: Rows[Block]) -> Planned:
        require_timeless(plan.model.covariance)
        return super().plan(plan, rows)

    def reduce(self, plan: Plan, rows: Rows[Block]) -> Reduction:
        reduction = averaged(self._decomposed(plan, rows))
        require_units(reduction.parts, without_collinear(reduction.system)[0].projected)
        return reduction
