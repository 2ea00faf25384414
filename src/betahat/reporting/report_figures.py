"""The plots of a report, each as an image inside the page, or else as the reason why there is none."""

import base64
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from betahat.display import numbers
from betahat.display.html import plain
from betahat.drawing import cloud
from betahat.drawing.canvas import PANELS_SIZE, axes_or_new, library
from betahat.drawing.pictures import picture
from betahat.errors import Error, counted, listing, printable
from betahat.estimation.capabilities import Forecasts, HasMean
from betahat.estimation.fitted import FittedModel
from betahat.estimation.presentation import Gallery, at_level, gallery_of
from betahat.postestimation.results import Results
from betahat.postestimation.variables import label_of, variables
from betahat.reporting.contents import SeriesFinding, WrittenFigure, captioned
from betahat.reporting.plots import coefficients, event, fan
from betahat.reporting.plots.curve import curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_COEFFICIENTS, _MOST_TERMS = 24, 12
_HALF = (4.7, 3.5)


def _image(description: str, size: tuple[float, float], draw: Callable[["Figure"], object]) -> str:
    return _embedded(description, picture(draw, size, "svg"))


def _embedded(description: str, svg: bytes) -> str:
    content = base64.b64encode(svg).decode()
    return f'<img alt="{escape(printable(description))}" src="data:image/svg+xml;base64,{content}">'


def _remark(text: str) -> str:
    return f'<p class="remark">{plain(text)}</p>'


def _gallery(gallery: Gallery, level: float) -> str:
    def on_figure(draw: Callable[["Axes"], object], figure: "Figure") -> None:
        at_level(draw, level)(axes_or_new(figure.subplots()))

    title, caption, drawings = gallery
    if not drawings:
        return f"<h4>{title}</h4>\n{_remark(caption)}"
    images, refusals = [], dict[str, list[str]]()
    for description, draw in drawings.items():
        try:
            images.append(_image(description, _HALF, partial(on_figure, draw)))
        except Error as error:
            refusals.setdefault(error.message, []).append(description)
    parts = [f'<figure><div class="plots">{"".join(images)}</div><figcaption>{plain(caption)}</figcaption></figure>']
    remarks = [_remark(f"Not drawn: {listing(names)}. {reason}") for reason, names in refusals.items()]
    return "\n".join([f"<h4>{title}</h4>", *(parts if images else []), *remarks])


def absence() -> str:
    """How to get the plots, if they cannot be drawn at all."""
    try:
        library("figure")
    except Error as error:
        return _remark(f"{error.message}, then write this report again.")
    return ""


def coefficient_figure(named: Mapping[str, Results]) -> str:
    try:
        found = coefficients.intervals(named)
    except Error:
        return ""  # a model of fixed effects alone has no coefficient
    shown = found.within(_MOST_COEFFICIENTS, _MOST_TERMS)
    if not shown.names:
        return ""
    image = _image(found.caption, coefficients.panels_size(shown), partial(coefficients.draw_panels, shown))
    caption = "Each term has its own scale. " if len(shown.panels) > 1 else ""
    if omitted := len(found.names) - len(shown.names):
        caption += f"The table has {counted(omitted, 'more coefficient')}."
    return f'<figure class="panels">{image}<figcaption>{caption}</figcaption></figure>'


def written_figure(name: str, figure: WrittenFigure) -> str:
    heading = captioned("Figure", name, figure.caption)
    image = absence() or f'<figure class="written">{_embedded(heading, figure.plot.picture("svg"))}</figure>'
    return f"<h4>{plain(heading)}</h4>\n{image}"


def series_figure(found: SeriesFinding) -> str:
    return absence() or f"<figure>{_image('The series', PANELS_SIZE, lambda own: found.plot(figure=own))}</figure>"


def _curves(fit: HasMean, level: float) -> list[Gallery]:
    names = list(map(label_of, variables(fit)))
    if fit.errors is None:
        caption = f"The shading is the {numbers.percent(level)} confidence band."
        if len(fit.means) == 1:
            caption += " A diamond is the mean observed in a group of rows, adjusted for any other variables."
    elif not cloud.can_hold(fit.rows, fit.nobs):
        caption = "The rows are too many to show."
    elif len(names) == 1 and not fit.effects:
        caption = "Each point is a row."
    else:
        caption = "Each point is the fit plus one row's residual."
    return gallery_of(
        "The fit along each variable", caption, "variables", names, {"the fit along": partial(curve, fit)}
    )


def model_figures(fit: FittedModel, level: float) -> str:
    galleries = event.galleries(fit)
    galleries += [*(_curves(fit, level) if isinstance(fit, HasMean) else []), *fit.presentation.galleries()]
    galleries += fan.galleries(fit) if isinstance(fit, Forecasts) else []
    parts = [_gallery(own, level) for own in galleries]
    if (
        isinstance(fit, HasMean)
        and fit.errors
        and cloud.can_hold(fit.rows, fit.nobs)
        and fit.rows.length(fit.nobs) > cloud.MOST_POINTS
    ):
        parts.insert(0, _remark("Rows that would overlap are drawn as one point, darker the more there are."))
    return "\n".join(parts)
