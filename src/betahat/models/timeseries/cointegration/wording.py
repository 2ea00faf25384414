"""The verdict on cointegration, in words."""

from collections.abc import Iterator, Sequence

from betahat.display import numbers
from betahat.errors import counted, listing
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.models.timeseries.cointegration.rank import RankSearch
from betahat.models.timeseries.unit_roots.evidence import STRICT
from betahat.models.timeseries.unit_roots.wording import UNDECIDED, Conclusion

TABLES = {
    "none": "no constant",
    "constant": "an unrestricted constant, in series with no clear drift",
    "drift": "an unrestricted constant, in series that drift",
    "restricted trend": "an unrestricted constant, and a trend in the relations",
}
Orders = Sequence[int | None]  # of integration, or None where the tests cannot tell


def _named(labels: Sequence[str], orders: Orders, order: int | None) -> list[str]:
    return [label for label, own in zip(labels, orders, strict=True) if own == order]


def _look(names: Sequence[str]) -> str:
    return f"{listing(names)} {'looks' if len(names) == 1 else 'look'}"


def is_cointegrated(residual: Finding, search: RankSearch, orders: Orders) -> bool | None:
    """Two tests give two chances, so one that stands alone must reject at 1%."""
    found, stationary = search.found, list(orders).count(0)
    if 2 in orders or found.rank == len(orders) or len(orders) - stationary < 2:
        return None
    if stationary:  # each is a relation by itself, and Engle and Granger's distribution does not allow for that
        return True if found.rank > stationary and found.pvalues[stationary] < STRICT else None
    if found.rank and (residual.rejects or found.pvalues[0] < STRICT):
        return True
    return None if found.rank or residual.rejects else False


def concluded(residual: Finding, search: RankSearch, labels: Sequence[str], orders: Orders) -> Conclusion:
    rank, answer = search.found.rank, is_cointegrated(residual, search, orders)
    relations, stationary = counted(rank, "relation"), _named(labels, orders, 0)
    formula = f"c({', '.join(labels)}) ~ {'0' if search.model.trend == 'none' else '1'}"
    correction = f'Fit {formula} with method="vecm({rank}, {search.lags})".'
    if twice := _named(labels, orders, 2):
        why = f"{_look(twice)} I(2), and they are for series that are I(1)."
        return Conclusion("The tests do not apply.", why, f"Test diff({twice[0]}) instead, or its log.")
    if stationary and answer is None:
        why = f"{_look(stationary)} stationary already, and such a series counts as a relation by itself."
        if len(labels) - len(stationary) > 1:
            return Conclusion(f"{UNDECIDED}.", why, f"Test again without {listing(stationary)}.")
        advice = "Use the stationary series in levels, and any other in differences."
        return Conclusion("The question does not arise: it takes two series with unit roots.", why, advice)
    if rank == len(labels):
        why = "Johansen's test rejects every rank but the full one, which would make all the series stationary."
        return Conclusion(f"{UNDECIDED}.", why, "Test each series alone. If all are stationary, fit a VAR in levels.")
    if answer:
        why = f"Johansen's trace test finds {relations}"
        if residual.rejects:
            why += ", and the Engle-Granger test agrees that there is one."
        else:
            why += f", firmly. The Engle-Granger test misses it, as it can if {labels[0]} plays little part."
        return Conclusion(f"Cointegrated, with {relations}.", why, correction)
    if answer is None:
        why = "Johansen's test finds a relation, but not firmly, and the Engle-Granger test finds none."
        why = why if rank else "The Engle-Granger test finds a relation, and Johansen's test does not."
        advice = "Let theory decide, and see whether a model in differences and an error-correction model agree."
        return Conclusion(f"{UNDECIDED} whether the series are cointegrated.", why, advice)
    why = "Neither test finds a relation, though both can miss one that is restored slowly."
    advice = "Model the differences. A regression of one level on the others may well be spurious."
    return Conclusion("No evidence of cointegration.", why, advice)


def remarks(search: RankSearch, labels: Sequence[str], orders: Orders) -> Iterator[str]:
    found = search.found
    if found.rank < len(labels) and search.tests[found.rank].trace_pvalue < SIGNIFICANCE:
        how = "in a bootstrap" if found.is_bootstrapped else "corrected for the sample's size"
        lags = counted(search.careful_lags, "lag")
        yield (
            f"The table rejects rank {found.rank}, but it rejects too often in samples like this. With {lags}"
            f"{', seasons taken out,' if search.is_seasonal else ''} and {how}, {numbers.p_equals(found.pvalues[-1])}."
        )
    if unclear := _named(labels, orders, None):
        yield f"The tests assume unit roots, and it is not clear that {listing(unclear, conjunction='or')} is I(1)."
    if (stationary := _named(labels, orders, 0)) and len(stationary) < found.rank < len(labels):
        yield f"The rank counts one relation for each series that looks stationary by itself: {listing(stationary)}."
