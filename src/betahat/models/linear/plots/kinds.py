"""The plots of a linear fit, by name and as a report groups them."""

from collections.abc import Callable
from functools import partial

from betahat.errors import Error
from betahat.estimation.presentation import Gallery, gallery_of
from betahat.models.linear.iv.strength import ReducedForm
from betahat.models.linear.plots import residuals
from betahat.models.linear.plots.binscatter import binscatter
from betahat.models.linear.plots.partial import added_variable, first_stage, slopes_by_interest
from betahat.models.linear.plots.weak_iv import anderson_rubin
from betahat.models.linear.regression import Regression
from betahat.postestimation.variables import variables

_KINDS: tuple[Callable[..., object], ...] = (
    residuals.residuals,
    residuals.residuals_fitted,
    residuals.qq,
    residuals.scale_location,
    residuals.leverage,
    added_variable,
    binscatter,
    first_stage,
    anderson_rubin,
)


def plots(fit: Regression) -> dict[str, Callable[..., object]]:
    return {draw.__name__: partial(draw, fit) for draw in _KINDS}


def galleries(fit: Regression) -> list[Gallery]:
    return [*_added_variables(fit), *_instruments(fit), _residuals(fit)]


def _added_variables(fit: Regression) -> list[Gallery]:
    slopes = [fit.names.parameters[j] for j in slopes_by_interest(fit)]
    if len(slopes) <= 1 and len(variables(fit)) == 1 and not fit.effects:
        return []  # it would be the curve again
    # One level of a factor, or one piece of a spline, says little by itself.
    names = [slope.name for slope in slopes if all(level is None for _, level in slope.parts)]
    caption = "The line's slope is the coefficient, and the shading is its interval."
    kinds = {"the added-variable plot of": partial(added_variable, fit)}
    return gallery_of("Added-variable plots", caption, "numeric regressors", names, kinds)


def _instruments(fit: Regression) -> list[Gallery]:
    caption = (
        "The first stage shows how far the instruments move a regressor. The shaded Anderson–Rubin set holds its "
        "level however weak they are."
    )
    kinds = {
        "the first stage of": partial(first_stage, fit),
        "the Anderson–Rubin curve of": partial(anderson_rubin, fit),
    }
    return gallery_of(
        "Instruments", caption, "endogenous regressors", ReducedForm(fit).names if fit.is_iv else [], kinds
    )


def _residuals(fit: Regression) -> Gallery:
    try:
        found = residuals.residuals_of(fit)
    except Error as error:
        return Gallery("Residuals", error.message, {})
    caption = (
        "A solid line is a local trend: a bend in the first points to the wrong functional form, and a slope in the "
        "third to unequal variance. The labels name the most extreme rows."
    )
    return Gallery("Residuals", caption, {name: partial(draw, found) for name, draw in residuals.PANELS.items()})
