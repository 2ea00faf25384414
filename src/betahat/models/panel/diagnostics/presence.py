"""Are there unit effects at all? The F test, and Breusch and Pagan's."""

import math

import numpy as np
from scipy import special

from betahat.design.blocks import Block
from betahat.errors import HypothesisError
from betahat.inference.distributions import t_pvalue
from betahat.inference.findings import Finding, chi2_finding, f_finding, tempered
from betahat.inference.wald import Wald
from betahat.models.panel.decomposition import PURPOSE, sum_of_squares
from betahat.models.panel.diagnostics.inputs import UnitEffects
from betahat.models.panel.transformations import groups_of_units
from betahat.numerics.arrays import Floats, Integers


def pooling(effects: UnitEffects) -> Finding:
    """F = [(RSS_pooled − RSS_within)/df₁] / [RSS_within/df₂], for equal intercepts.

    2SLS minimises neither sum, so with instruments both are taken at the pooled coefficients.
    """
    effects.fit.weighting.refuse_sampling("this test")
    parts, pooled, (added, left) = effects.parts, effects.residual, effects.df
    own = None if effects.fit.is_iv else effects.within.residual
    if not (within := sum_of_squares(parts.within, pooled if own is None else own)):
        raise HypothesisError("It needs residuals, but fixed effects fit perfectly.")
    statistic = max(sum_of_squares(parts.pooled, pooled) - within, 0) / added / (within / left)
    verdicts = "No sign that the units' intercepts differ.", "The units' intercepts differ.", ""
    return _confirmed(effects, f_finding(Wald(statistic, (added, left)), *verdicts))


def unit_effects(effects: UnitEffects) -> Finding:
    """The score test of σᵤ² = 0 (Breusch and Pagan, 1980; for unbalanced panels, Baltagi and Li, 1990).

    For the pooled residuals, with their mean square σ², the sum sᵢ in unit i, and its weight Wᵢ,

        LM = (Σ sᵢ²/σ² − Σ Wᵢ)² / 2[Σ Wᵢ² − (Σ Wᵢ)²/n].
    """
    effects.fit.weighting.refuse_sampling("this test")
    parts, residual = effects.parts, effects.residual
    totals, variance = parts.totals, sum_of_squares(parts.pooled, residual) / parts.nobs
    score = np.square(totals * (parts.means @ residual)).sum() / variance - totals.sum()
    statistic = score**2 / (2 * (totals @ totals - totals.sum() ** 2 / parts.nobs))
    problem = "The errors of one unit are correlated, as unit effects make them."
    return _confirmed(effects, chi2_finding(statistic, 1, "No sign of unit effects.", problem, ""))


def _confirmed(effects: UnitEffects, finding: Finding) -> Finding:
    """Both tests need one variance for all rows, and the score test rejects for negative correlation too."""
    if not finding.rejects:
        return finding
    doubt = "No clear sign of unit effects: by a one-sided test that allows for unequal variances"
    return tempered(finding, _robust_pvalue(effects), doubt)


def _robust_pvalue(effects: UnitEffects) -> float:
    """Of D = Σᵢ dᵢ, where dᵢ = Σ aᵢₜaᵢₛ over pairs t ≠ s of one unit's residuals a = w e/√Wᵢ.

    Independent errors give it the variance 2 Σ a²ᵢₜa²ᵢₛ, whatever their own. A unit's leverage hᵢ takes that share of
    its squared sum, which is put back.
    """
    parts, residual = effects.parts, effects.residual
    matrix, codes = parts.rows.whole(PURPOSE), parts.units.codes
    terms = matrix.gather(lambda block: block.observation_weights() * (residual @ block.less_offset()))
    counts = matrix.gather(Block.row_counts)
    terms /= np.sqrt(parts.totals)[codes] * np.abs(terms).max()
    sums, squares, fourths = (np.bincount(codes, counts * own) for own in (terms, terms**2, np.square(terms**2)))
    free = np.maximum(1 - parts.leverage(effects.pooled.system), 0)
    excess = np.where(parts.periods > 1, sums**2 - squares * free / (1 - effects.pooled.rank / parts.nobs), 0)
    variances = 2 * free * np.maximum(squares**2 - fourths, 0)
    clusters = (groups_of_units(parts, term) for term in effects.fit.covariance.groups)
    coarser = [own.codes for own in clusters if own is not None and len(own.levels) < parts.count]
    return max([_upper_tail(excess, variances), *(_by_clusters(excess, variances, codes) for codes in coarser)])


def _upper_tail(terms: Floats, variances: Floats) -> float:
    """Of a sum of independent terms, each like a centred χ²(1). It takes the χ² with the same skewness."""
    if not (variance := float(variances.sum())):
        return 1.0
    df = variance**3 / float((variances**1.5).sum()) ** 2
    return float(special.chdtrc(df, max(df + terms.sum() * math.sqrt(2 * df / variance), 0)))


def _by_clusters(terms: Floats, variances: Floats, clusters: Integers) -> float:
    """The units of one cluster may be correlated. A t test allows for that, and so does the worst case, if few."""
    sums = np.bincount(clusters, terms - terms.mean())
    error = np.linalg.norm(sums) * math.sqrt(len(sums) / (len(sums) - 1))
    worst = _upper_tail(terms, np.square(np.bincount(clusters, np.sqrt(variances)), dtype=np.float64))
    return min(worst, float(t_pvalue(float(terms.sum() / error), len(sums) - 1, ">")))
