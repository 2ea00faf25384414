"""The lines of a .bh file that compare its models, or that look at series with no model."""

from collections.abc import Iterator, Mapping

from betahat import limits
from betahat.errors import Span, SpecError
from betahat.job import series_in, settings_of
from betahat.language.arithmetic import whole_number
from betahat.language.nodes import Name, String
from betahat.language.parser import parse_claims
from betahat.models import registry
from betahat.postestimation.comparison import Comparison, compare
from betahat.reporting.contents import SeriesFinding
from betahat.spec_files.models import FileModels
from betahat.spec_files.opening import OpenFile


def analyses_of(file: OpenFile, models: FileModels) -> tuple[tuple[Comparison, ...], tuple[SeriesFinding, ...]]:
    comparisons, series = list[Comparison](), list[SeriesFinding]()
    for (name, value), options in file.written.analyses:
        with file.blaming(value):
            if name.text.lower() == "compare":
                comparisons.append(compare({name: own.fit for name, own in models.named(value).items()}))
            else:
                series += _series(file, value, options, together=name.text.lower() == "cointegration")
    return tuple(comparisons), tuple(series)


def _series(file: OpenFile, line: Span, own_options: Mapping[str, Span], *, together: bool) -> Iterator[SeriesFinding]:
    """From a list such as log(gdp), infl, trend=trend, lags=4."""
    texts, trend, lags = [], "constant", None
    for claim in parse_claims(line):
        subject, value = claim.sides[0], claim.sides[-1]
        if not claim.relations:
            texts.append(claim.span.text)
        elif claim.relations == ("==",) and subject == Name("trend"):
            trend = value.value if isinstance(value, String) else value.text
        elif claim.relations == ("==",) and subject == Name("lags"):
            lags = whole_number(value, "lags", 0, limits.TERMS)
        else:
            raise SpecError("The series may be followed by trend=trend or trend=none, and by lags=4.", claim.span)
    if len(texts) <= together:
        raise SpecError(f"Name {'two or more series' if together else 'a series'}, with commas between.")
    settings = settings_of({**file.options_at(line, may_be_own=True), **own_options}, {})
    if "unit" in settings:
        raise SpecError("These tests are for one series in time, but unit makes the data a panel. Leave it out.")
    source = file.source(settings)
    for own in [texts] if together else [[text] for text in texts]:
        written = series_in(source, own, settings, file.vocabulary(source), file.functions)
        yield (registry.cointegration if together else registry.series)(written, trend, lags)
