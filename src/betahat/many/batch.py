"""The jobs that one spec stands for, and what is made of their outcomes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

from betahat.data.table import Source
from betahat.errors import ChangedDataError, Error, Span, SpecError, counted, listing
from betahat.job import Job, definitions_of, make_job, vocabulary_of
from betahat.language.parser import Claim
from betahat.language.spec import Spec, parse_spec
from betahat.many.groups import partition
from betahat.many.stepwise import Written, formulas_of
from betahat.models import registry
from betahat.planner.planning import Functions
from betahat.postestimation.group import Group
from betahat.postestimation.results import Results

Outcome = Results | Error


class Gathered(NamedTuple):
    results: dict[Hashable, Results]
    failures: dict[Hashable, Error]  # of groups that cannot be fitted
    notes: tuple[str, ...]  # on the models as a whole: rows in no group, failures, and hypotheses left untested


@dataclass(frozen=True, eq=False)
class Batch:
    """A spec that is one model has one job, whose key is its name or None."""

    jobs: dict[Hashable, Job]  # groups vary slowest, and then formulas
    formulas: int = 1
    hypotheses: tuple[tuple[Claim, ...], ...] = ()  # taken from the jobs, since not every model need have their terms
    notes: tuple[str, ...] = ()

    def gather(self, outcomes: Iterable[Outcome]) -> Gathered:
        """From the outcome of each job, in order. An iterator is left at the first that belongs to another batch.

        A group that cannot be fitted is set aside with its error. A formula that fits no group raises it.
        """
        found = dict(zip(self.jobs, outcomes, strict=False))
        keys = list(found)
        for own in (keys[j :: self.formulas] for j in range(self.formulas)):
            if all(isinstance(found[key], Error) for key in own):
                raise self._blamed(own, found)
        failures = {key: own for key, own in found.items() if isinstance(own, Error)}
        results = {key: own for key, own in found.items() if isinstance(own, Results)}
        notes = [*self.notes, *self._failure_notes(failures)]
        if self.hypotheses:
            results, untested = self._tested(results)
            notes += untested
        return Gathered(results, failures, tuple(notes))

    def _name(self, key: Hashable) -> str:
        return self.jobs[key].spec.name or str(key)

    def _blamed(self, keys: list[Hashable], found: Mapping[Hashable, Outcome]) -> Error:
        error = found[keys[0]]
        assert isinstance(error, Error)
        if len(self.jobs) == 1:
            return error
        lead = "No group can be fitted. In" if len(keys) > 1 else "In model"
        formula = f", {self.jobs[keys[0]].resolved.model.formula.title}" if self.formulas > 1 else ""
        return type(error)(f"{lead} {self._name(keys[0])}{formula}: {error.message}", error.span, option=error.option)

    def _failure_notes(self, failures: Mapping[Hashable, Error]) -> list[str]:
        if not failures:
            return []
        key, error = next(iter(failures.items()))
        names = listing([self._name(key) for key in failures])
        share = f"{len(failures):,} of {counted(len(self.jobs), 'model')} could not be fitted"
        if len(failures) == 1:
            return [f"{share}: {names}. {error.message}"]
        return [f"{share}: {names}. In {self._name(key)}: {error.message}"]

    def _tested(self, results: Mapping[Hashable, Results]) -> tuple[dict[Hashable, Results], list[str]]:
        """Each model with the hypotheses that it can test, and notes on the rest. One that none can is an error."""
        refusals: list[dict[Hashable, Error]] = [{} for _ in self.hypotheses]
        tested = {}
        for key, own in results.items():
            found = _testing(own, self.hypotheses)
            if isinstance(found, Error):
                for refused, claims in zip(refusals, self.hypotheses, strict=True):
                    if isinstance(error := _testing(own, (claims,)), Error):
                        refused[key] = error
                pairs = zip(refusals, self.hypotheses, strict=True)
                found = replace(own, hypotheses=tuple(claims for refused, claims in pairs if key not in refused))
            tested[key] = found
        notes = []
        for refused, claims in zip(refusals, self.hypotheses, strict=True):
            if len(refused) == len(results):
                raise next(reversed(refused.values()))
            if refused:
                text, (key, reason) = ", ".join(claim.span.text for claim in claims), next(iter(refused.items()))
                names = listing([self._name(key) for key in refused])
                notes.append(f"{text} is not tested in {names}. In {self._name(key)}: {reason.message}")
        return tested, notes


def _testing(results: Results, hypotheses: tuple[tuple[Claim, ...], ...]) -> Outcome:
    results = replace(results, hypotheses=hypotheses)
    try:
        _ = results.tests
    except ChangedDataError:
        raise
    except Error as error:
        return error
    return results


def parse_many(text: str | Sequence[str] | Mapping[str, str]) -> list[Spec]:
    """One spec, or a list of formulas."""
    if not isinstance(text, list | tuple) or not text:
        return [parse_spec(cast(str, text))]
    specs = [parse_spec(own) for own in text]
    for spec in specs:
        if spec != Spec(spec.formula):
            message = "In a list, each is a formula alone. Give the options beside the list, or write a .bh file."
            raise SpecError(message, spec.formula.span)
    return specs


def batch_of(
    spec: Spec,
    settings: Mapping[str, Any],
    source: Source,
    functions: Functions | None = None,
    further: Sequence[Written] = (),
    name: str | None = None,
) -> Batch:
    """The models that c(), the stepwise functions and the setting `by` make of a spec, and of any `further` formulas.

    With `by` and one formula, the keys are the levels. Otherwise they are such as (2), west (2) or female = 0 (2),
    after the spec's name if it has one. `name` stands in for that, where the spec makes several models.
    """
    vocabulary = vocabulary_of(source, definitions_of(settings, spec.definitions), functions)
    written = formulas_of(
        [spec.formula, *further], vocabulary, lists_outcomes=not _takes_series(settings.get("method"))
    )
    by = settings.get("by")
    if len(written) == 1 and by is None:
        return Batch({spec.name: make_job(replace(spec, formula=written[0]), settings, source, functions)})
    spec = replace(spec, name=spec.name or name)
    jobs = [make_job(replace(spec, formula=own, hypotheses=()), settings, source, functions) for own in written]
    numbers = [f"({j})" for j in range(1, len(jobs) + 1)] if len(jobs) > 1 else [None]
    if by is None:
        names = [_joined(spec.name, number) for number in numbers]
        return Batch(dict(zip(names, map(_named, jobs, names), strict=True)), len(jobs), spec.hypotheses)
    groups = partition(by, jobs)
    found: dict[Hashable, Job] = {}
    for level, own in zip(groups.levels, zip(*map(groups.jobs, jobs), strict=True), strict=True):
        group = groups.group(level)
        for number, job in zip(numbers, own, strict=True):
            title = _joined(spec.name, str(group), number)
            key = _joined(spec.name, level, number) if isinstance(level, str) else title
            found[key if spec.name or number else level] = _named(job, title, group)
    if len(found) < len(groups.levels) * len(jobs):  # as the pairs ("a", "b, h = c") and ("a, h = b", "c") would be
        raise SpecError("Two groups would have the same name. Give by levels that print differently.")
    return Batch(found, len(jobs), spec.hypotheses, groups.notes)


def _joined(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def _named(job: Job, name: str, group: Group | None = None) -> Job:
    return replace(job, spec=replace(job.spec, name=name), group=group)


def _takes_series(method: object) -> bool:
    text = method.text if isinstance(method, Span) else method
    word = text.partition("#")[0].partition("(")[0].strip().lower() if isinstance(text, str) else ""
    return word in registry.METHODS and registry.load(word).takes_series
