"""The estimates of absorbed effects, one for each level."""

import pandas as pd

from betahat.errors import DataError
from betahat.estimation.capabilities import HasEffects, HasEquations, require
from betahat.estimation.fitted import FittedModel
from betahat.language.trends import levels_of, slopes_of


def fixed_effects(fit: FittedModel) -> dict[str, "pd.Series[float]"]:
    """The largest set carries the constant. In each connected group, one level of every other set is 0.

    Where an effect has slopes, its levels are at 0 in their variables, and each slope follows, as firm[year].
    """
    if not fit.formula.effects:
        raise DataError("This model absorbs no fixed effects. They are written after a bar: y ~ x | firm.")
    if isinstance(fit, HasEquations):
        return {
            f"{name}[{term}]": own for name, one in fit.equations.items() for term, own in fixed_effects(one).items()
        }
    by_level, effects, found = require(fit, HasEffects, "fixed effects").by_level(), fit.effects, {}
    assert effects is not None
    for term, group, basis, own in zip(effects.terms, effects.groups, effects.bases, by_level, strict=True):
        levels = group.levels.set_names([variable.label for variable in term.variables])
        names = [str(levels_of(term)), *(f"{levels_of(term)}[{slope.label}]" for slope in slopes_of(term))]
        pairs = zip(names, basis.as_written(own), strict=True)
        found[term] = {name: pd.Series(values, levels, name=name).sort_index() for name, values in pairs}
    return {name: own for term in fit.formula.effects for name, own in found[term].items()}
