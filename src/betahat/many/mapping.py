"""Fits by key or by position, with those that failed, and their estimates all together."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from numbers import Real
from types import MappingProxyType

import numpy as np
import pandas as pd

from betahat.data.labels import level_text
from betahat.display import numbers
from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.errors import Caution, Error, counted, listing
from betahat.result import Fit

MOST_PRINTED = 12  # models, each in full
_OVERVIEW_MODELS, _OVERVIEW_COEFFICIENTS = 20, 6


@dataclass(frozen=True, eq=False, repr=False)
class FitMapping(Mapping[Hashable, Fit]):
    _fits: dict[Hashable, Fit]
    _failures: Mapping[Hashable, Error] = field(default_factory=dict, kw_only=True)
    _notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def fits(self) -> Mapping[Hashable, Fit]:
        return MappingProxyType(self._fits)

    @property
    def failures(self) -> Mapping[Hashable, Error]:
        """The error of each group that could not be fitted. Such a group is not among the keys."""
        return MappingProxyType(self._failures)

    @property
    def notes(self) -> list[str]:
        """On the models as a whole: rows in no group, groups that failed, and hypotheses left untested."""
        return list(self._notes)

    def __getitem__(self, key: Hashable) -> Fit:
        """A position counts from 0, unless the keys are numbers themselves. A group that failed raises its error."""
        if key not in self._fits and key not in self._failures:
            key = self._meant(key)
        if key in self._failures:
            error = self._failures[key]
            raise type(error)(f"{level_text(key)} could not be fitted. {error.message}", error.span)
        return self._fits[key]

    def __contains__(self, key: object) -> bool:
        try:
            return key in self._fits or self._meant(key) in self._fits
        except KeyError:
            return False

    def get(self, key: Hashable, default: object = None) -> object:  # type: ignore[override]
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    @cached_property
    def _spellings(self) -> dict[Hashable, Hashable]:
        """Each key by its text, by its fit's name, by its position, and by its formula if no other has that."""
        keys = [*self._fits, *self._failures]
        formulas = pd.Index([fit.plan.model.formula.text for fit in self._fits.values()])
        pairs = zip(formulas, self._fits, formulas.duplicated(keep=False), strict=True)
        found: dict[Hashable, Hashable] = {text: key for text, key, is_shared in pairs if not is_shared}
        if not any(isinstance(key, Real) for key in keys):
            found |= {place - back: key for place, key in enumerate(self._fits) for back in (0, len(self))}
        names = {fit.name: key for key, fit in self._fits.items() if fit.name}
        return found | names | {level_text(key): key for key in keys}

    def _meant(self, key: object) -> Hashable:
        if isinstance(key, str | int | np.integer) and key in self._spellings:
            return self._spellings[key]
        places = ", or their places from 0" if 0 in self._spellings else ""
        raise KeyError(f"There is no model {key}. The models are {listing(list(map(level_text, self)), 20)}{places}.")

    @property
    def _headings(self) -> list[str]:
        """For a table. A level such as 0 says too little, so there it is the fit's name: female = 0."""
        return [key if isinstance(key, str) else fit.name or level_text(key) for key, fit in self._fits.items()]

    @property
    def _index(self) -> pd.Index:
        return pd.Index(list(self._fits))

    def _by_model(self, of: Callable[[Fit], "pd.Series[float]"]) -> pd.DataFrame:
        return pd.DataFrame([of(fit).to_dict() for fit in self._fits.values()], self._index)

    @property
    def params(self) -> pd.DataFrame:
        """A row for each model, and a column for each coefficient that any has."""
        return self._by_model(lambda fit: fit.params)

    @property
    def std_errors(self) -> pd.DataFrame:
        return self._by_model(lambda fit: fit.std_errors)

    def tidy(self, level: float | None = None) -> pd.DataFrame:
        """Every fit's `tidy`, one below another, indexed by model and then by coefficient."""
        return pd.concat([fit.tidy(level) for fit in self._fits.values()], keys=self._index)

    def _particulars(self) -> dict[str, object]:
        """What JSON has beside the models, if there is anything."""
        failures = {level_text(key): error.message for key, error in self._failures.items()}
        return {name: found for name, found in (("failures", failures), ("notes", self.notes)) if found}

    def _remarks(self) -> list[Element]:
        return [Paragraph(self._notes[0], self._notes[1:])] if self._notes else []

    def _overview(self) -> list[Element]:
        """For more models than could be read in full: a line for each of the first few."""
        shown = dict(islice(self._fits.items(), _OVERVIEW_MODELS))
        names = list(dict.fromkeys(name for fit in shown.values() for name in fit.params.index))

        def cell(fit: Fit, name: str) -> str:
            params, errors = fit.params, fit.std_errors
            return f"{numbers.number(params[name])} ({numbers.number(errors[name])})" if name in params else ""

        columns = names[:_OVERVIEW_COEFFICIENTS]
        rows = [
            [fit.name or level_text(key), f"{fit.nobs:,}", *(cell(fit, name) for name in columns)]
            for key, fit in shown.items()
        ]
        more = [counted(len(self) - len(rows), "more model")] if len(self) > len(rows) else []
        more += [counted(len(names) - len(columns), "more coefficient")] if len(names) > len(columns) else []
        key = ["Standard errors are in brackets."]
        key += [f"Not shown: {listing(more)}. They are in params, std_errors and tidy()."] if more else []
        if noted := [fit.name or level_text(key) for key, fit in self._fits.items() if fit.notes]:
            key.append(f"These have notes, which their own summaries show: {listing(noted)}.")
        return [Heading(counted(len(self), "model")), Grid(["", "Rows", *columns], rows), Paragraph(key[0], key[1:])]

    def _warn_of_failures(self) -> None:
        if self._failures:
            names = listing(list(map(level_text, self._failures)))
            text = f"{counted(len(self._failures), 'model')} could not be fitted: {names}. See .failures for why."
            warnings.warn(text, Caution, stacklevel=4)
