"""The verdict on cointegration, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from betahat.display import numbers
from betahat.errors import counted, listing
from betahat.inference.distributions import SIGNIFICANCE
from betahat.inference.findings import Finding
from betahat.models.timeseries.cointegration.rank import RankSearch, drifts
from betahat.models.timeseries.unit_roots.evidence import STRICT
from betahat.models.timeseries.unit_roots.order import Order
from betahat.models.timeseries.unit_roots.wording import UNDECIDED, Conclusion

_TERMS = {"none": "0", "constant": "1", "trend": "trend()"}


def _look(names: Sequence[str]) -> str:
    return f"{listing(names)} {'looks' if len(names) == 1 else 'look'}"


@dataclass(frozen=True, eq=False)
class Weighing:
    """The two tests, beside the order of each series."""

    residual: Finding
    search: RankSearch
    labels: Sequence[str]
    orders: Sequence[Order]

    def _with(self, order: int | None) -> list[str]:
        return [label for label, own in zip(self.labels, self.orders, strict=True) if own.order == order]

    @cached_property
    def _stationary(self) -> list[str]:
        """The series that may each be a relation by itself, of those that are not clearly I(1)."""
        if not 0 < self.search.found.rank < len(self.labels):
            return self._with(0)
        found = zip(self.labels, self.orders, self.search.lone_pvalues, strict=True)
        return [
            label for label, own, p in found if own.order != 1 and p >= (STRICT if own.order == 0 else SIGNIFICANCE)
        ]

    @property
    def is_cointegrated(self) -> bool | None:
        """Two tests give two chances, so one that stands alone must reject at 1%."""
        (rank, pvalues, _), count, stationary = self.search.found, len(self.labels), len(self._stationary)
        if self._with(2) or count in (rank, stationary):
            return None
        if not rank and not self.residual.rejects:
            return False
        if count - stationary < 2:
            return None
        if stationary and rank:  # Engle and Granger's distribution does not allow for such a series
            return True if rank > stationary and pvalues[stationary] < STRICT else None
        if rank and (self.residual.rejects or pvalues[0] < STRICT):
            return True
        return None

    @property
    def conclusion(self) -> Conclusion:
        rank, answer = self.search.found.rank, self.is_cointegrated
        if twice := self._with(2):
            why = f"{_look(twice)} I(2), and they are for series that are I(1)."
            return Conclusion("The tests do not apply.", why, f"Test diff({twice[0]}) in its place.")
        if answer:
            return self._cointegrated(rank)
        if answer is False:
            why = "Neither test finds a relation, though both can miss one that is restored slowly."
            advice = "Model the differences. A regression of one level on the others may well be spurious."
            if self.search.tests[0].trace_pvalue < SIGNIFICANCE or self.residual.pvalue < SIGNIFICANCE:
                why = "A textbook test finds a relation, but it does not survive a check that holds the test's level."
                return Conclusion("No clear evidence of cointegration.", why, advice)
            return Conclusion("No evidence of cointegration.", why, advice)
        headline = f"{UNDECIDED} whether the series are cointegrated."
        if len(self.labels) - len(sure := [own for own in self._stationary if own in self._with(0)]) < 2:
            why, advice = (
                f"{_look(sure)} stationary already.",
                "Use a stationary series in levels, and difference any other.",
            )
            return Conclusion("The question does not arise: it takes two series with unit roots.", why, advice)
        if rank == len(self.labels):
            why = "Johansen's test rejects every rank but the full one, which would make all the series stationary."
            return Conclusion(headline, why, "Test each series alone. If all are stationary, fit a VAR in levels.")
        if rank and (lone := self._stationary):
            why = f"Johansen's test finds {counted(rank, 'relation')}, but a stationary series counts as one by itself"
            advice = f"Test {listing(lone)} alone, and leave out any series that is stationary."
            return Conclusion(headline, f"{why}, and {listing(lone, conjunction='or')} may be stationary.", advice)
        why = "Johansen's test finds a relation, but not firmly, and the Engle-Granger test finds none."
        why = why if rank else "The Engle-Granger test finds a relation, and Johansen's test does not."
        advice = "Let theory decide, and see whether a model in differences and an error-correction model agree."
        return Conclusion(headline, why, advice)

    def _cointegrated(self, rank: int) -> Conclusion:
        relations = counted(rank, "relation")
        why = f"Johansen's trace test finds {relations}"
        if self.residual.rejects:
            why += ", and the Engle-Granger test also finds cointegration."
        else:
            why += f", firmly. The Engle-Granger test misses it, as it can if {self.labels[0]} plays little part."
        formula = f"c({', '.join(self.labels)}) ~ {_TERMS[self.search.model.trend]}"
        advice = f'Fit {formula} with method="vecm({rank}, {self.search.lags})".'
        return Conclusion(f"Cointegrated, with {relations}.", why, advice)

    def remarks(self) -> Iterator[str]:
        search, (rank, pvalues, is_bootstrapped) = self.search, self.search.found
        if rank < len(self.labels) and search.tests[rank].trace_pvalue < SIGNIFICANCE:
            care = [counted(search.careful_lags, "lag"), *(["seasons taken out"] if search.is_seasonal else [])]
            care.append("a bootstrap" if is_bootstrapped else "a correction for the sample's size")
            yield (
                f"The table rejects rank {rank}, but it rejects too often in samples like this. "
                f"With {listing(care)}, {numbers.p_equals(pvalues[-1])}."
            )
        if unclear := self._with(None):
            yield f"The tests assume unit roots, and it is not clear that {listing(unclear, conjunction='or')} is I(1)."
        if self.is_cointegrated is not None and (stationary := self._with(0)):
            yield f"Alone, {_look(stationary)} stationary, and the tests assume unit roots."
        if self.is_cointegrated and self._stationary:
            yield f"The rank may count a relation for each that is stationary by itself: {listing(self._stationary)}."
        if search.case == "none" and drifts(search.model.changes):
            yield 'The series drift, which these tests rule out. Use trend="constant".'
        if self.is_cointegrated is False and search.case == "drift":
            yield 'The series drift. If the gap between them may have a trend of its own, use trend="trend".'
