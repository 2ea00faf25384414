"""One spec joined to its data and options: the step that Python, the command line and .bh files share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from betahat.data.opening import open_source, open_table
from betahat.data.stream import FileSource
from betahat.data.table import Source, frame_table
from betahat.errors import DataError, Span, SpecError, suggest
from betahat.estimation.fitted import FittedModel
from betahat.estimation.model import WrittenSeries
from betahat.estimation.plan import Plan
from betahat.habits.options import not_text
from betahat.language.definitions import names_behind
from betahat.language.nodes import Name
from betahat.language.parser import Claim, Definition, parse_claims, parse_definition
from betahat.language.spec import Listed, Spec, plain_value
from betahat.language.vocabulary import Vocabulary
from betahat.options.fits import (
    FIT_OPTIONS,
    IN_LANGUAGE,
    LISTED_OPTIONS,
    MODEL_OPTIONS,
    READING_OPTIONS,
    SYSTEM_OPTIONS,
)
from betahat.planner.planning import Functions, make_plan
from betahat.planner.resolving import Resolved, resolve, vocabulary_for
from betahat.postestimation.group import Group
from betahat.postestimation.questions import Questions, as_span, questions_of
from betahat.postestimation.results import Results, test_methods_of
from betahat.reporting.answers import answers

_LONGEST_COUNT = 9  # digits


@dataclass(frozen=True)
class Job:
    spec: Spec
    source: Source
    resolved: Resolved
    functions: Functions
    stream: bool | None
    test_methods: tuple[str, ...]
    restrictions: tuple[Claim, ...]
    questions: Questions
    group: Group | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return self.resolved.model.needs.columns

    def plan(self) -> Plan:
        return make_plan(self.resolved, self.source, self.functions, self.stream).plan

    def run(self) -> Results:
        before = self.source.passes
        fit = make_plan(self.resolved, self.source, self.functions, self.stream).run()
        return self.finish(fit, self.source.passes - before)

    def finish(self, fit: FittedModel, passes: int) -> Results:
        """All that follows estimation, which several jobs may have shared. It took so many `passes` over a stream."""
        if fit.plan.reads is not None:
            fit = fit.with_plan(fit.plan.recounted(passes))
        if self.restrictions:
            fit = Results(fit).restricted(self.restrictions).fit
        results = Results(fit, self.spec.hypotheses, self.spec.name, self.test_methods, self.questions, self.group)
        _ = results.tests, answers(results)  # a faulty one is an error now, not when the fit is printed
        self.source.hand_over()
        return results

    def unasked(self) -> "Job":
        """For a command that wants only the fit."""
        return replace(self, spec=replace(self.spec, hypotheses=()), questions=Questions(self.questions.level))


def settings_of(options: Mapping[str, Span], given: Mapping[str, Any]) -> dict[str, Any]:
    """A spec's options together with the caller's. Those in the language stay spans, so that errors can point."""
    settings = {name: value for name, value in given.items() if value is not None}
    if "prior" in settings:
        settings["prior"] = _prior_text(settings["prior"])
    for name in SYSTEM_OPTIONS:
        if isinstance(terms := settings.get(name), list | tuple) and all(isinstance(own, str) for own in terms):
            settings[name] = ", ".join(terms)
    for name, span in options.items():
        value = span if name in IN_LANGUAGE else _typed(name, span)
        other = settings.get(name)
        if other is not None and not (isinstance(other, str | int | float) and str(other) == plain_value(span)):
            raise SpecError(f"{name} is given both in the spec and beside it. Keep one.", span)
        settings[name] = value
    return settings


def _each_text(settings: Mapping[str, Any], name: str) -> list[str]:
    """Of an option that takes one text or several. A mapping's items are its equations."""
    if (given := settings.get(name)) is None:
        return []
    if isinstance(given, Mapping) and name == "let":
        given = [f"{Name(str(key))} = {value}" for key, value in given.items()]
    texts = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(own, str) for own in texts):
        raise SpecError(f'{name} is text, as in {name}="{FIT_OPTIONS[name].example}", or a list of such.')
    return texts


def definitions_of(settings: Mapping[str, Any], written: Sequence[Definition] = ()) -> tuple[Definition, ...]:
    """The caller's, and then those that are written in the spec."""
    return (*map(parse_definition, _each_text(settings, "let")), *written)


def vocabulary_of(source: Source, definitions: tuple[Definition, ...], functions: Functions | None) -> Vocabulary:
    advice = source.file.name_advice if isinstance(source, FileSource) else ""
    return vocabulary_for(source.names, frozenset(_checked(functions)), advice, definitions)


def _prior_text(given: object) -> str:
    """The parts get a line each, so that a comment on one cannot hide the next."""
    parts = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(part, str) for part in parts):
        raise SpecError('A prior is text, as in "x ~ normal(0, 1)"; a list of such; or a dict, {"x": "normal(0, 1)"}.')
    if isinstance(given, Mapping):
        parts = [f"{name} ~ {distribution}" for name, distribution in given.items()]
    return "\n".join(map(str, parts))


def _typed(name: str, span: Span) -> str | int | bool:
    text, kind = plain_value(span), FIT_OPTIONS[name].kind if name in FIT_OPTIONS else str
    if kind is bool:
        if text.lower() not in ("true", "false", "yes", "no"):
            raise SpecError(f"{name} is true or false.", span)
        return text.lower() in ("true", "yes")
    return as_count(text) if kind is int else text


def as_count(text: str) -> int | str:
    """Any other text is left for the option's own check to refuse."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= _LONGEST_COUNT else text


def open_data(settings: Mapping[str, Any], specs: list[Spec], folder: Path | None = None) -> Source:
    """`data` may be a table, a path (from `folder`, if relative) or the name of a bundled data set."""
    data, reading = settings.get("data"), {name: settings[name] for name in READING_OPTIONS if name in settings}
    if data is None:
        raise DataError("There are no data. Pass a table or a path, or add a line such as data: wages.csv.")
    if not isinstance(data, str | os.PathLike):
        return open_source(data, reading)
    if is_bundled(data, folder):
        return frame_table(load_bundled(str(data), reading))
    path = data if data == "-" else os.path.join(folder or "", os.path.expanduser(data))
    wanted = [
        name for own in specs for name in names_behind(own.formula.sides, definitions_of(settings, own.definitions))
    ]
    return open_source(path, reading, list(dict.fromkeys(wanted)))


def is_bundled(data: object, folder: Path | None = None) -> bool:
    """A bare word names a bundled data set, unless there is a file of that name."""
    return isinstance(data, str) and data.isidentifier() and not os.path.exists(os.path.join(folder or "", data))


def load_bundled(name: str, reading: Mapping[str, Any]) -> pd.DataFrame:
    from betahat import datasets

    if name not in datasets.names():
        raise DataError(f"There is no file or bundled data set called {name}.{suggest(name, datasets.names())}")
    if given := [option for option, value in reading.items() if value is not None]:
        raise DataError(f"{given[0]} says how to read a file, but {name} is a bundled data set. Leave it out.")
    return datasets.load(name)


def _texts(settings: Mapping[str, Any]) -> tuple[tuple[str, str | Span], ...]:
    """The options that are in the language."""
    chosen = tuple((name, settings[name]) for name in MODEL_OPTIONS if name in settings)
    for name, value in chosen:
        if not isinstance(value, str | Span):
            raise not_text(name, value, MODEL_OPTIONS[name].example)
    return chosen


def _checked(functions: Functions | None) -> Functions:
    functions = functions or {}
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise SpecError('functions maps names to functions, as in functions={"double": lambda x: 2 * x}.')
    return functions


def written_series(
    expressions: Sequence[object], given: Mapping[str, Any], functions: Functions | None = None
) -> WrittenSeries:
    if len(texts := [text for text in expressions if isinstance(text, str)]) < len(expressions):
        raise SpecError('A series is text that names a column, as in "log(gdp)". The data come after it.')
    if models := [text for text in texts if " ~ " in text]:
        raise SpecError(f"{models[0]} is a model, but this takes series alone, such as log(gdp).")
    settings = {name: value for name, value in given.items() if value is not None}
    _texts(settings)
    source = open_data(settings, [])
    return series_in(source, texts, settings, vocabulary_of(source, definitions_of(settings), functions), functions)


def series_in(
    source: Source,
    texts: Sequence[str],
    settings: Mapping[str, Any],
    vocabulary: Vocabulary,
    functions: Functions | None,
) -> WrittenSeries:
    time, where = settings.get("time"), settings.get("where")
    return WrittenSeries(texts, open_table(source), time, where, _checked(functions), vocabulary)


def make_job(spec: Spec, settings: Mapping[str, Any], source: Source, functions: Functions | None = None) -> Job:
    chosen, functions = _texts(settings), _checked(functions)
    if not isinstance(stream := settings.get("stream"), bool | None):
        raise SpecError(f"stream is True or False, not {stream!r}.")
    vocabulary = vocabulary_of(source, definitions_of(settings, spec.definitions), functions)
    resolved = resolve(spec.formula, chosen, vocabulary)
    lines = [
        *spec.listed,
        *(Listed(own, as_span(text)) for own in LISTED_OPTIONS for text in _each_text(settings, own)),
    ]
    restrictions = tuple(claim for line in lines if line.name == "restrict" for claim in parse_claims(line.value))
    questions = questions_of(lines, settings.get("level"), settings.get("forecast"))
    methods = test_methods_of(settings.get("test_method"))
    return Job(spec, source, resolved, functions, stream, methods, restrictions, questions)
