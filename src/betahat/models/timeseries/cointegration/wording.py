"""The verdict on cointegration, in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from betahat.display import numbers
from betahat.errors import counted, listing
from betahat.inference.distributions import SIGNIFICANCE
from betahat.models.timeseries.cointegration.rank import RankSearch, drifts
from betahat.models.timeseries.cointegration.relation import ResidualTest
from betahat.models.timeseries.unit_roots.evidence import LENIENT, STRICT
from betahat.models.timeseries.unit_roots.order import FEWEST_VALUES, Case, Order
from betahat.models.timeseries.unit_roots.wording import UNDECIDED, Conclusion

_TERMS = {"none": "0", "constant": "1", "trend": "trend()"}
_OPEN = f"{UNDECIDED} whether the series are cointegrated."
_BY_THEORY = "Let theory decide, and see whether a model in differences and an error-correction model agree."


def _look(names: Sequence[str]) -> str:
    return f"{listing(names)} {'looks' if len(names) == 1 else 'look'}"


@dataclass(frozen=True, eq=False)
class Weighing:
    """The two tests, beside the order of each series."""

    residual: ResidualTest
    search: RankSearch
    labels: Sequence[str]
    orders: Sequence[Order]

    def _with(self, order: int | None) -> list[str]:
        return [label for label, own in zip(self.labels, self.orders, strict=True) if own.order == order]

    def _in(self, case: Case) -> list[str]:
        return [label for label, own in zip(self.labels, self.orders, strict=True) if own.case == case]

    @cached_property
    def _is_firm(self) -> bool:
        """Two tests give two chances. So Johansen's rejects at 1%, or at 10% with the geometric mean of the two
        p-values below 5%, which holds its level even if the tests are one and the same."""
        pvalue = self.search.found.pvalues[0]
        return pvalue <= STRICT or (pvalue < LENIENT and math.sqrt(pvalue * self.residual.pvalue) < SIGNIFICANCE)

    @property
    def _relations(self) -> int:
        return self.search.found.rank or int(self._is_firm)

    @cached_property
    def _stationary(self) -> list[str]:
        """The series that may each be a relation by itself, of those that are not clearly I(1)."""
        if not 0 < self._relations < len(self.labels):
            return self._with(0)
        found = zip(self.labels, self.orders, self.search.lone_pvalues, strict=True)
        return [
            label for label, own, p in found if own.order != 1 and p >= (STRICT if own.order == 0 else SIGNIFICANCE)
        ]

    @cached_property
    def answer(self) -> tuple[bool | None, Conclusion]:
        """Whether the series are cointegrated, or None if the tests cannot tell, and that in words."""
        if doubt := self._inapplicable() or self._stationary_instead():
            return None, doubt
        if self._is_firm:
            return True, self._cointegrated()
        if why := self._mixed():
            return None, Conclusion(_OPEN, why, _BY_THEORY)
        is_near = min(self.search.tests[0].trace_pvalue, self.residual.finding.pvalue) < LENIENT
        clear, level = ("clear ", " at 5%") if is_near else ("", "")
        return False, Conclusion(
            f"No {clear}evidence of cointegration.",
            f"Neither test finds a relation{level}, though both can miss one that is restored slowly.",
            "Model the differences. A regression of one level on the others may well be spurious.",
        )

    def _inapplicable(self) -> Conclusion | None:
        if self._in("short"):
            why = f"With fewer than {FEWEST_VALUES} consecutive values they have next to no power."
            return Conclusion(_OPEN, why, "Decide by what is known of such series.")
        if exact := self._in("exact"):
            why = f"But for a trend, a season or a shift, {exact[0]} follows an exact rule."
            return Conclusion("The tests do not apply.", why, "Leave it out.")
        if twice := self._with(2):
            why = f"{_look(twice)} I(2), and they are for series that are I(1)."
            return Conclusion("The tests do not apply.", why, f"Test diff({twice[0]}) in its place.")
        return None

    def _stationary_instead(self) -> Conclusion | None:
        """Where what looks like a relation may be a series that is stationary by itself."""
        rank, count, lone = self._relations, len(self.labels), self._stationary
        if count - len(sure := [own for own in lone if own in self._with(0)]) < 2:
            headline = "The question does not arise: it takes two series with unit roots."
            advice = "Use a stationary series in levels, and difference any other."
            return Conclusion(headline, f"{_look(sure)} stationary already.", advice)
        if rank == count:
            why = "Johansen's test rejects every rank but the full one, which would make all the series stationary."
            return Conclusion(_OPEN, why, "Test each series alone. If all are stationary, fit a VAR in levels.")
        # Engle and Granger's distribution does not allow for such a series, so a further relation must stand alone.
        if not rank or not lone or (rank > len(lone) and self.search.found.pvalues[len(lone)] <= STRICT):
            return None
        why = f"The tests find {counted(rank, 'relation')}, but a stationary series counts as one by itself"
        advice = f"Test {listing(lone)} alone, and leave out any series that is stationary."
        return Conclusion(_OPEN, f"{why}, and {listing(lone, conjunction='or')} may be stationary.", advice)

    def _mixed(self) -> str:
        """What there is in favour of a relation, where it is not enough."""
        search, finding = self.search, self.residual.finding
        if search.found.rank:
            return "Johansen's test finds a relation, but not firmly, and the Engle-Granger test finds none."
        if finding.rejects:
            return "The Engle-Granger test finds a relation, and Johansen's test does not."
        if min(search.tests[0].trace_pvalue, finding.pvalue) < SIGNIFICANCE:
            return "A textbook test finds a relation, but it does not survive a check that holds the test's level."
        lags, pvalue = search.frugal
        if lags < search.lags and pvalue < STRICT:
            return (
                f"It depends on the lags. Johansen's test finds no relation with {search.lags}, and finds one with "
                f"the {lags} that BIC chooses ({numbers.p_equals(pvalue)})."
            )
        return ""

    def _cointegrated(self) -> Conclusion:
        search, relations = self.search, counted(self._relations, "relation")
        why = f"Johansen's trace test finds {relations}"
        if search.found.rank and self.residual.finding.rejects:
            why += ", and the Engle-Granger test also finds cointegration."
        elif search.found.pvalues[0] <= STRICT and self.residual.finding.pvalue < SIGNIFICANCE:
            why += ", firmly, and the Engle-Granger test leans the same way."
        elif search.found.pvalues[0] <= STRICT:
            why += f", firmly. The Engle-Granger test misses it, as it can if {self.labels[0]} plays little part."
        else:
            johansen, residual = map(numbers.p_equals, (search.found.pvalues[0], self.residual.pvalue))
            why = (
                f"Only one test rejects at 5%, but together they do: once checked, Johansen's has {johansen} and the "
                f"Engle-Granger test {residual}."
            )
        terms = _TERMS[search.model.trend] + (" + season()" if search.is_seasonal else "")
        advice = f'Fit c({", ".join(self.labels)}) ~ {terms} with method="vecm({self._relations}, {search.lags})".'
        return Conclusion(f"Cointegrated, with {relations}.", why, advice)

    def remarks(self) -> Iterator[str]:
        search, (rank, pvalues, is_bootstrapped), is_cointegrated = self.search, self.search.found, self.answer[0]
        if rank < len(self.labels) and search.tests[rank].trace_pvalue < SIGNIFICANCE:
            care = [counted(search.careful_lags, "lag"), *(["seasons taken out"] if search.is_seasonal else [])]
            care.append("a bootstrap" if is_bootstrapped else "a correction for the sample's size")
            cause = "with too few lags" if search.careful_lags > search.lags else "in samples like this"
            yield (
                f"The table rejects rank {rank}, but it rejects too often {cause}. "
                f"With {listing(care)}, {numbers.p_equals(pvalues[-1])}."
            )
        for label in self._in("spike"):
            yield f"One wild value in {label} may mislead the tests. Test that series alone to find it."
        for label in self._in("exponential"):
            yield f"{label} grows by shares, so log({label}) is the better series."
        if unclear := self._with(None):
            yield f"The tests assume unit roots, and it is not clear that {listing(unclear, conjunction='or')} is I(1)."
        if is_cointegrated is not None and (stationary := self._with(0)):
            yield f"Alone, {_look(stationary)} stationary, and the tests assume unit roots."
        if is_cointegrated and self._stationary:
            yield f"The rank may count a relation for each that is stationary by itself: {listing(self._stationary)}."
        if search.case == "none" and drifts(search.model.changes):
            yield 'The series drift, which these tests rule out. Use trend="constant".'
        if is_cointegrated is False and search.case == "drift":
            yield 'The series drift. If the gap between them may have a trend of its own, use trend="trend".'
