"""The plots of one fit, by name: those that every family has, and its own."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from betahat.drawing.canvas import DRAWING
from betahat.drawing.options import check_names
from betahat.errors import SpecError
from betahat.estimation.capabilities import Forecasts, HasEquations, HasMean
from betahat.estimation.presentation import at_level
from betahat.language.events import events_of
from betahat.postestimation.equations import OUTCOME, one_equation
from betahat.postestimation.results import Results
from betahat.reporting.plots import coefficients, fan
from betahat.reporting.plots.curve import curve
from betahat.reporting.plots.event import event, has_paths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OF_MANY: dict[str, Callable[..., object]] = {
    draw.__name__: draw for draw in (coefficients.coefficients, coefficients.coefficient_panels)
}


def plot_of_many(
    named: Mapping[str, Results], kind: str | None, name: str | None, options: Mapping[str, object], on: "Figure"
) -> object:
    """Of one model, any plot; and of several, their coefficients."""
    if not named:
        raise SpecError("A figure is of a model, and the file has none. Add one.")
    if len(named) == 1:
        return plot(next(iter(named.values())), kind, name, options, on)
    if (kind := kind or "coefficients") not in OF_MANY:
        raise SpecError(f"The {kind} plot is of one model. Name it, as in model: {next(iter(named))}.")
    with DRAWING:
        return OF_MANY[kind](named, **{"keep": name, **options}, **_canvas(OF_MANY[kind], on))


def _canvas(draw: Callable[..., object], figure: "Figure | None") -> dict[str, object]:
    if figure is None:
        return {}
    return {"figure": figure} if "figure" in inspect.signature(draw).parameters else {"ax": figure.subplots()}


def plot(
    results: Results, kind: str | None, name: str | None, options: Mapping[str, object], on: "Figure | None" = None
) -> object:
    """With no `kind`, the family's first; or failing that, the coefficients. A system's others are of one equation."""
    fit = results.fit
    if isinstance(fit, HasEquations) and kind not in (None, "forecast", "event", *OF_MANY, *fit.presentation.plots()):
        of_one = next(iter(fit.equations.values())).presentation.plots()
        check_names(
            [kind], list(dict.fromkeys([*OF_MANY, *fit.presentation.plots(), "curve", *of_one])), "kind of plot"
        )
        fit, _ = one_equation(fit, options.get(OUTCOME))
        options = {key: value for key, value in options.items() if key != OUTCOME}
    own = fit.presentation.plots()
    kinds: Mapping[str, Callable[..., object]] = (
        {"curve": partial(curve, fit), **own} if isinstance(fit, HasMean) else own
    )
    kinds = {**kinds, "forecast": partial(fan.forecast, fit)} if isinstance(fit, Forecasts) else kinds
    kinds = {**kinds, "event": partial(event, fit)} if kind == "event" or has_paths(fit) else kinds
    if kind is None:
        kind = next(iter(own), "event" if events_of(fit.formula) else "coefficients")
    check_names([kind], [*OF_MANY, *kinds], "kind of plot")
    with DRAWING:
        if kind in OF_MANY:
            return OF_MANY[kind]({"": results}, **{"keep": name, **options}, **_canvas(OF_MANY[kind], on))
        return _draw(at_level(kinds[kind], results.level), kind, name, {**options, **_canvas(kinds[kind], on)})


def _draw(draw: Callable[..., object], kind: str, name: str | None, options: Mapping[str, object]) -> object:
    parameters = list(inspect.signature(draw).parameters.values())
    if name is None:
        check_names(options, [parameter.name for parameter in parameters])
        return draw(**options)
    if parameters[0].kind is inspect.Parameter.KEYWORD_ONLY:
        raise SpecError(f"The {kind} plot is of the whole fit, so it takes no name. Leave out {name}.")
    check_names(options, [parameter.name for parameter in parameters[1:]])
    return draw(name, **options)
