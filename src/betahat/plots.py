"""Plots of fits. Each draws on the Axes or Figure it is given, or on a new one, and returns it."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from betahat.api import Fits, named_results
from betahat.drawing.canvas import DRAWING
from betahat.errors import DataError
from betahat.postestimation.results import Results
from betahat.reporting.plots import coefficients as _coefficients
from betahat.reporting.plots.kinds import plot as plot_of
from betahat.result import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = [
    "added_variable",
    "anderson_rubin",
    "binscatter",
    "calibration",
    "coefficient_panels",
    "coefficients",
    "curve",
    "first_stage",
    "leverage",
    "posterior",
    "predictive",
    "qq",
    "residuals",
    "residuals_fitted",
    "roc",
    "rootogram",
    "scale_location",
]

P = ParamSpec("P")
R = TypeVar("R")


def _of_many(draw: Callable[Concatenate[Mapping[str, Results], P], R]) -> Callable[Concatenate[Fits, P], R]:
    @wraps(draw)
    def plot(fits: Fits, /, *args: P.args, **options: P.kwargs) -> R:
        with DRAWING:
            return draw(named_results(fits), *args, **options)

    return plot


coefficients = _of_many(_coefficients.coefficients)
coefficient_panels = _of_many(_coefficients.coefficient_panels)


def _of_one(kind: str, fit: Fit, **options: object) -> Any:
    """The fit's own family draws it."""
    if not isinstance(fit, Fit):
        raise DataError(f"{kind} plots one result of bh.fit, but got a {type(fit).__name__}.")
    return plot_of(fit._results, kind, None, options)


def _at_its_level(draw: Callable[Concatenate[Fit, P], R]) -> Callable[Concatenate[Fit, P], R]:
    """A `level` that is left out is the fit's own, as for `Fit.plot`."""

    @wraps(draw)
    def plot(fit: Fit, /, *args: P.args, **options: P.kwargs) -> R:
        if isinstance(fit, Fit):
            options.setdefault("level", fit._results.level)
        return draw(fit, *args, **options)

    return plot


@_at_its_level
def curve(
    fit: Fit,
    /,
    x: str | None = None,
    *,
    at: Mapping[str, float | str] | None = None,
    level: float = 0.95,
    prediction: bool = True,
    points: bool = True,
    back_transform: str | None = None,
    outcome: object = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The fit along the variable `x`, with its bands. Other variables are at their means, unless `at` sets them."""
    bands = {"level": level, "prediction": prediction, "back_transform": back_transform}
    return cast("Axes", _of_one("curve", fit, x=x, at=at, points=points, outcome=outcome, ax=ax, **bands))


def residuals(fit: Fit, /, *, figure: "Figure | None" = None) -> "Figure":
    """Residuals against fitted values, the normal Q-Q plot, scale-location, and residuals against leverage."""
    return cast("Figure", _of_one("residuals", fit, figure=figure))


def residuals_fitted(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """Residuals against fitted values. A bend in the trend points to the wrong functional form."""
    return cast("Axes", _of_one("residuals_fitted", fit, ax=ax))


def qq(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """Standardised residuals against normal quantiles, with a line through the quartiles."""
    return cast("Axes", _of_one("qq", fit, ax=ax))


def scale_location(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """The size of the residuals against fitted values. A slope in the trend points to heteroskedasticity."""
    return cast("Axes", _of_one("scale_location", fit, ax=ax))


def leverage(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """Standardised residuals against leverage, naming the rows with the largest Cook's distance."""
    return cast("Axes", _of_one("leverage", fit, ax=ax))


@_at_its_level
def added_variable(fit: Fit, /, term: str | None = None, *, level: float = 0.95, ax: "Axes | None" = None) -> "Axes":
    """The outcome against one regressor, both net of the others. The line's slope is the coefficient."""
    return cast("Axes", _of_one("added_variable", fit, term=term, level=level, ax=ax))


@_at_its_level
def binscatter(
    fit: Fit,
    /,
    x: str | None = None,
    *,
    bins: int | None = None,
    level: float = 0.95,
    line: bool = True,
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean outcome in bins of `x`, which are fitted together with the controls and any absorbed effects."""
    return cast("Axes", _of_one("binscatter", fit, x=x, bins=bins, level=level, line=line, ax=ax))


@_at_its_level
def first_stage(
    fit: Fit,
    /,
    name: str | None = None,
    *,
    instrument: str | None = None,
    level: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """An endogenous regressor against an instrument, or against the best combination of them all."""
    return cast("Axes", _of_one("first_stage", fit, name=name, instrument=instrument, level=level, ax=ax))


@_at_its_level
def anderson_rubin(
    fit: Fit,
    /,
    name: str | None = None,
    *,
    level: float = 0.95,
    between: tuple[float, float] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The Anderson-Rubin p-value of each value of an endogenous coefficient. `between` sets the values shown."""
    return cast("Axes", _of_one("anderson_rubin", fit, name=name, level=level, between=between, ax=ax))


def calibration(fit: Fit, /, *, groups: int | None = None, ax: "Axes | None" = None) -> "Axes":
    """The share observed against the fitted probability, in groups of rows with like probabilities."""
    return cast("Axes", _of_one("calibration", fit, groups=groups, ax=ax))


def roc(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """Sensitivity against 1 − specificity, at every threshold for the fitted probability."""
    return cast("Axes", _of_one("roc", fit, ax=ax))


def rootogram(fit: Fit, /, *, ax: "Axes | None" = None) -> "Axes":
    """How often each count occurs, against how often the model expects it."""
    return cast("Axes", _of_one("rootogram", fit, ax=ax))


@_at_its_level
def posterior(
    fit: Fit,
    /,
    name: str | None = None,
    *,
    level: float = 0.95,
    ax: "Axes | None" = None,
    figure: "Figure | None" = None,
) -> "Axes | Figure":
    """The prior and the posterior of a parameter, or with no name of each. A function of them has its posterior."""
    return cast("Axes | Figure", _of_one("posterior", fit, name=name, level=level, ax=ax, figure=figure))


def predictive(fit: Fit, /, *, draws: int = 40, seed: int | None = 0, ax: "Axes | None" = None) -> "Axes":
    """The outcome's distribution, against those of data sets from the posterior predictive distribution."""
    return cast("Axes", _of_one("predictive", fit, draws=draws, seed=seed, ax=ax))
