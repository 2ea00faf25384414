"""Other tools' names for covariances."""

import re

from betahat.errors import Span, SpecError
from betahat.habits.spelling import by_word, folded

# Each has one meaning, so it is taken as ours.
SYNONYMS = by_word(
    {
        "hetero heteroskedastic heteroscedastic": "HC1",
        "nonrobust unadjusted homoskedastic homoscedastic standard conventional const oim": "classical",
        "clustered crv1": "cluster",
        "newey newey_west neweywest": "HAC",
        "driscoll_kraay driscollkraay": "DK",
    }
)
_BOOTSTRAP = "Errors are not bootstrapped. For a wild bootstrap test, use cluster(firm) and the test method wild."
_ADVICE = by_word(
    {
        "white huber sandwich hc vcovhc ehw": "Tools differ on this one. Write HC1 for Stata's and fixest's robust "
        "errors, HC0 for White's own, or HC3 for the default of R's vcovHC.",
        "r": "Write robust.",
        "ols normal": "Write classical.",
        "stata": "Write HC1, or with clusters cluster(firm).",
        "twoway two_way threeway": "Name the clusters, as in cluster(firm, year).",
        "vcovcl cr1 cr1s cl": "Write cluster({}).",
        "crv3 jackknife jack": "Write CR3({}), or without clusters HC3.",
        "vcov_conley spatial acreg": "Write conley(lat, lon, 100), with the cutoff in kilometres.",
        "crv2": "Write CR2({}).",
        "kernel bartlett vcovhac": "Write HAC, or with its lags HAC(4). In a panel, write DK(4).",
        "hac_groupsum hac_panel vcovscc scc": "For Driscoll and Kraay's errors write DK(4), and name the time.",
        "bootstrap boot wild": _BOOTSTRAP,
    }
)
_NAMES = r"[\w.^:]+(?:\s*[+, ]\s*[\w.^:]+)*"
# Stata's vce(cluster firm), and fixest's ~firm, cluster ~ firm and NW(2) ~ year.
_CLUSTERS = re.compile(rf"(?:vce\(\s*)?(?:cl(?:uster)?\s+~?|cl(?:uster)?\(?~|~)\s*({_NAMES})\s*\)?", re.I)
_IN_TIME = re.compile(r"(NW|DK|newey_west|driscoll_kraay)(\(\d+\))?\s*~\s*(?:([\w.]+)\s*\+\s*)?([\w.]+)", re.I)
_WRAPPED = re.compile(r"vce\(\s*(\w+)\s*\)|(\w+(?:[- ]\w+)+)")
_LONGEST = 200  # characters; no habit is longer


def clusters(names: str) -> str:
    """fixest's firm^year + state, or Stata's firm state, as the arguments of cluster()."""
    return ", ".join(re.split(r"\s*[+, ]\s*", names.strip().replace("^", ":")))


def covariance_spelling(text: str) -> str | None:
    """Our text for one that our grammar does not read, such as ~firm."""
    if len(text) > _LONGEST:
        return None
    if match := _CLUSTERS.fullmatch(text.strip()):
        return f"cluster({clusters(match[1])})"
    if match := _WRAPPED.fullmatch(text.strip()):
        return match[1] or SYNONYMS.get(folded(match[2]))
    return None


def refuse_foreign_covariance(text: str | Span) -> None:
    span = text if isinstance(text, Span) else Span(text, 0, len(text)) if isinstance(text, str) else None
    if span is None:
        return
    written = span.text.partition(" #")[0].strip()
    if ours := covariance_spelling(written):
        raise SpecError(f"Write this covariance as {ours}.", span)
    if match := _IN_TIME.fullmatch(written):
        kind, unit = SYNONYMS.get(match[1].lower(), match[1]), f" and unit to {match[3]}" if match[3] else ""
        raise SpecError(f"Write this covariance as {kind}{match[2] or ''}, and set time to {match[4]}{unit}.", span)


def covariance_advice(word: str, arguments: str = "", *, is_column: bool = False) -> str:
    """For a name that is none of ours, with a space before it; or nothing."""
    if is_column:
        return f" To cluster by it, write cluster({word})."
    advice = _ADVICE.get(folded(word))
    return f" {advice.format(arguments or 'firm')}" if advice else ""
