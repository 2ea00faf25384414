"""The plan: what will be estimated, on which rows, and why."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

from betahat.covariance.contract import Covariance
from betahat.covariance.hc import HC
from betahat.design.layout import Layout
from betahat.design.sample import dropped_notes
from betahat.display.document import Element, Fields, Heading
from betahat.display.shown import Shown
from betahat.errors import counted, listing
from betahat.estimation.model import Model, check_weights


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Shown):
    model: Model
    layout: Layout
    origin: str  # where the rows come from
    reads: dict[str, int] | None  # for a stream, its passes by purpose
    frequency: str
    nobs: int | None  # None for a stream that has not been read yet
    dropped: Counter[str]
    remarks: tuple[str, ...] = ()  # on how the data were read
    rank_condition: str = "checked once the data are reduced"
    outcome_coding: str = ""  # how the estimator reads the left side, where that needs saying
    covariance_note: str = ""  # why the default is not the classical one
    choice: str = ""  # why the estimator is not just the one that was asked for
    further_passes: str = ""  # what any passes beyond those of `reads` are for
    iterates: bool = False  # so that there will be some
    excluded: int = 0  # in a first stage, so many of the last coefficients are those of the instruments

    @property
    def estimator(self) -> str:
        return self.model.estimator

    @property
    def passes(self) -> int:
        """Over the data, to reach the estimates and their covariance: 1 for a table in memory."""
        return 1 if self.reads is None else sum(self.reads.values())

    @property
    def data(self) -> str:
        if self.reads is None:
            return self.origin
        detail = [f"{count} {purpose}" for purpose, count in self.reads.items() if count]
        if self.iterates:
            return f"{self.origin}, streamed in passes: {listing([*detail, f'several {self.further_passes}'])}"
        return f"{self.origin}, streamed in {counted(self.passes, 'pass', 'passes')}: {listing(detail)}"

    def with_passes(self, passes: dict[str, int]) -> "Plan":
        """With more of them, if the rows are streamed."""
        return self if self.reads is None else replace(self, reads=self.reads | passes)

    @property
    def reducing_passes(self) -> dict[str, int]:
        """What every streamed fit takes."""
        return {"to reduce the rows": 1, "for the covariance": int(self.model.covariance.is_robust)}

    def for_least_squares(self, passes: dict[str, int] | None = None) -> "Plan":
        """With the `reducing_passes`, or with others, if the rows are streamed."""
        if self.reads is None:
            return self
        reads = self.reads | (passes or self.reducing_passes)
        return replace(self, reads=reads, further_passes="to refine an ill-conditioned solution")

    def recounted(self, passes: int) -> "Plan":
        """With the passes that were made. Only the data can show how many iterations or refinements it takes."""
        if passes < self.passes:
            return replace(self, reads={"in all, the others being needless": passes}, iterates=False)
        return replace(self.with_passes({self.further_passes: passes - self.passes}), iterates=False)

    @property
    def exogenous(self) -> list[str]:
        return self.layout.names(j for j in self.layout.written if j < self.layout.exogenous)

    @property
    def instruments(self) -> list[str]:
        """The excluded ones."""
        return self.layout.instrument_names

    @property
    def endogenous(self) -> list[str]:
        return self.layout.endogenous_names

    @property
    def reason(self) -> str:
        asked = ", as asked" if "method" in self.model.given else ""
        choice = f"{self.estimator} ({self.model.description}){asked}"
        if self.choice:
            return f"{self.estimator} ({self.model.description}), because {self.choice}"
        if not self.endogenous:
            return choice if asked else f"{choice}, because no regressor is marked endogenous"
        one = len(self.endogenous) == 1
        roles = f"{listing(self.endogenous)} {'is' if one else 'are'} endogenous"
        roles += f", instrumented by {listing(self.instruments)}"
        return f"{choice}; {roles}" if asked else f"{choice}, because {roles}"

    @property
    def order_condition(self) -> str:
        surplus = self.layout.instruments - self.layout.endogenous
        return (
            f"holds, with L = {counted(self.layout.instruments, 'excluded instrument')} for B = "
            f"{counted(self.layout.endogenous, 'endogenous regressor')}: "
            + (f"overidentified by {surplus}" if surplus else "exactly identified")
        )

    @property
    def notes(self) -> list[str]:
        dropped = dropped_notes(self.dropped)
        remarks = (*self.remarks, why) if (why := self.covariance_note or self._sampling_note) else self.remarks
        return [*dropped, *self.model.formula.notes, *self.layout.notes, *self.model.notes, *remarks]

    @property
    def _sampling_note(self) -> str:
        model = self.model
        if not model.needs.weighting.is_sampling or "vcov" in model.given or model.covariance != HC(1):
            return ""
        return "The covariance is HC1, as sampling weights need. If whole groups were drawn, cluster by those instead."

    def settings(self) -> list[tuple[str, str]]:
        """The options that shape the sample."""
        needs = self.model.needs
        lines = [("Selection", selection.text)] if (selection := self.model.formula.selection) else []
        lines += [("Weights", f"{needs.weights.label} ({needs.weighting.kind})")] if needs.weights else []
        return [*lines, ("Where", needs.where.label)] if needs.where else lines

    def calendar(self) -> list[tuple[str, str]]:
        if (time := self.model.time) is None:
            return []
        frequency = f" in {self.frequency}" if self.frequency else ""
        return [("Time", time.label + frequency + (f", within {self.model.unit.label}" if self.model.unit else ""))]

    def fields(self) -> Fields:
        formula = self.model.formula
        fields = [("Estimator", self.reason), ("Outcome", self.outcome_coding or formula.outcome.label)]
        roles = {"Exogenous": self.exogenous, "Endogenous": self.endogenous, "Instruments": self.instruments}
        fields += [
            (role, listing(names, 20)) for role, names in {**roles, "Absorbed": formula.effects}.items() if names
        ]
        if self.endogenous:
            fields.append(("Order condition", self.order_condition))
            fields.append(("Rank condition", self.rank_condition))
        return Fields(fields + self.closing_lines())

    def closing_lines(self) -> list[tuple[str, str]]:
        lines = [("Covariance", str(self.model.covariance)), *self.settings(), *self.calendar(), ("Data", self.data)]
        lines.append(("Sample", "counted while fitting" if self.nobs is None else counted(self.nobs, "row")))
        return lines + [("Note", note) for note in self.notes]

    def particulars(self) -> dict[str, object]:
        """What a family's own kind of plan adds to JSON."""
        return {}

    def document(self) -> list[Element]:
        return [Heading(f"Plan for {self.model.formula.text}"), self.fields()]

    def with_covariance(self, covariance: Covariance, note: str = "") -> Self:
        check_weights(model := replace(self.model, covariance=covariance))
        return replace(self, model=model, covariance_note=note)

    def weights_as_data(self) -> dict[str, object]:
        """For JSON."""
        needs = self.model.needs
        return {"weights": {"expression": needs.weights.label, "kind": needs.weighting.kind}} if needs.weights else {}
