"""The diagnostics of a fit, by assumption. A family lists its checks, and each is run when it is first looked at."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from betahat.display.document import Element, Fields, Heading
from betahat.display.shown import Shown
from betahat.errors import ChangedDataError, DataError, HypothesisError, SpecError, listing
from betahat.inference.findings import Finding


class DiagnosticChoices(NamedTuple):
    """As the caller gave them. None leaves each to the family."""

    lags: int | None = None
    powers: Iterable[int] | int | None = None
    variables: str | Sequence[str] | None = None

    @property
    def are_usual(self) -> bool:
        return all(choice is None for choice in self)

    def require_usual(self, estimator: str) -> None:
        if not self.are_usual:
            raise SpecError(f"lags, powers and variables are for tests that {estimator} lacks. Leave them out.")


class Check(NamedTuple):
    name: str
    run: Callable[[], Finding]
    # Where what to do about a rejection depends on what the other checks find.
    advice: Callable[["Diagnostics"], str] | None = None


class Assumption(NamedTuple):
    heading: str
    checks: Mapping[str, Check]  # by their public keys
    remarks: Callable[[], list[tuple[str, str]]] = list  # labelled lines that are no tests


def _revised(revision: Callable[[Finding], Finding], run: Callable[[], Finding]) -> Finding:
    return revision(run())


class Diagnostics(Shown, Mapping[str, Finding]):
    def __init__(
        self, assumptions: Sequence[Assumption], running: Callable[[], AbstractContextManager[object]] = nullcontext
    ) -> None:
        """Each check is run within `running`."""
        self._assumptions, self._running = assumptions, running
        self._checks = {key: check for assumption in assumptions for key, check in assumption.checks.items()}
        self._found: dict[str, Finding] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key in self._checks

    def __getitem__(self, key: str) -> Finding:
        if key not in self:
            raise KeyError(f"{key} is not a diagnostic of this fit. They are {listing(list(self), len(self))}.")
        if key not in self._found:
            self._found[key] = self._run(self._checks[key])
        return self._found[key]

    def borrowed(self, key: str) -> Check:
        """One of these checks, for another report to list. Its finding is shared."""
        return Check(self._checks[key].name, partial(self.__getitem__, key))

    def revised(self, revisions: Mapping[str, Callable[[Finding], Finding]]) -> "Diagnostics":
        """With the findings of some keys put through these."""

        def check(key: str, own: Check) -> Check:
            return own._replace(run=partial(_revised, revisions[key], own.run)) if key in revisions else own

        checks = [{key: check(key, own) for key, own in each.checks.items()} for each in self._assumptions]
        pairs = zip(self._assumptions, checks, strict=True)
        return Diagnostics([each._replace(checks=own) for each, own in pairs], self._running)

    def _run(self, check: Check) -> Finding:
        try:
            with self._running():
                finding = check.run()
        except ChangedDataError:
            raise
        except (DataError, HypothesisError) as error:
            finding = Finding(f"Not available. {error.message}")
        advice = check.advice(self) if check.advice and finding.rejects else finding.advice
        return replace(finding, name=check.name, advice=advice)

    def document(self) -> list[Element]:
        document: list[Element] = []
        for heading, checks, remarks in self._assumptions:
            findings = [self[key] for key in checks]
            lines = [(finding.name, finding.text) for finding in findings] + remarks()
            lines += [("What to do", advice) for advice in dict.fromkeys(f.advice for f in findings if f.advice)]
            document += [Heading(heading), Fields(lines)] if lines else []
        return document

    def to_dict(self) -> dict[str, object]:
        return {key: finding.to_dict() for key, finding in self.items()}
