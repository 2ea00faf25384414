"""When each unit was first treated, and which rows can be set against a control."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betahat.data.labels import level_text
from betahat.design.sample import Sample, without_singletons
from betahat.design.values import Values
from betahat.errors import DataError
from betahat.language.nodes import Node
from betahat.language.terms import Term
from betahat.numerics.arrays import Integers, Mask, is_zero_or_one

NEVER = np.iinfo(np.int64).max  # the first treated period of a unit that has none


@dataclass(frozen=True, eq=False)
class Adoption:
    """Its arrays run over the whole table, since a row that the sample drops may still date its unit's treatment."""

    values: Values
    treatment: Node
    unit: Node
    time: Node
    starts: Integers  # for each unit, its first treated period
    seen: int  # units in the sample that dated them

    @property
    def units(self) -> Integers:
        return self.values.labels(self.unit).codes

    @property
    def periods(self) -> Integers:
        return self.values.dated.periods

    @cached_property
    def undated(self) -> Mask:
        """The units with no untreated row in the period before their start, which may therefore be earlier."""
        before = (self.values.condition(self.treatment) == 0) & (self.periods == self.starts[self.units] - 1)
        seen = np.bincount(self.units[before & (self.units >= 0)], minlength=len(self.starts))
        return np.asarray((seen == 0) & (self.starts != NEVER))

    def period_name(self, period: int) -> str:
        times = self.values.labels(self.time)
        return level_text(times.levels[times.codes[np.argmax(self.periods == period)]])


@np.errstate(all="ignore")  # a treatment that is undefined is missing
def date_units(sample: Sample, treatment: Node, unit: Node, time: Node) -> Adoption:
    """A unit starts in its first treated row after the last untreated one of the sample."""
    values, rows = sample.values, sample.rows()
    values.require_step()
    labels, periods, treated = values.labels(unit), values.dated.periods, values.condition(treatment)
    _require_zero_or_one(sample, treatment)
    units, is_on = labels.codes[rows], treated[rows] == 1
    last_off = np.full(len(labels.levels), -1)
    np.maximum.at(last_off, units[~is_on], periods[rows][~is_on])
    later = (treated == 1) & (labels.codes >= 0) & (periods > last_off[labels.codes])
    starts = np.full(len(labels.levels), NEVER)
    np.minimum.at(starts, labels.codes[later], periods[later])
    adoption = Adoption(values, treatment, unit, time, starts, int(np.count_nonzero(np.bincount(units))))
    # A treated row that the sample lacks counts too, unless it comes before the sample's periods.
    early = (treated == 1) & (labels.codes >= 0) & ~later & (periods >= periods[rows].min())
    if early.any():
        own = int(labels.codes[np.argmax(early)])
        raise _switched_off(adoption, own, int(periods[early & (labels.codes == own)].min()), int(last_off[own]))
    return adoption


def _require_zero_or_one(sample: Sample, treatment: Node) -> None:
    treated = sample.values.condition(treatment, sample.rows())
    if (odd := ~is_zero_or_one(treated)).any():
        row = int(np.argmax(odd))
        raise DataError(
            f"event() needs a treatment that is 0 or 1, but {treatment} is {treated[row]:g} in {sample.row_name(row)}. "
            f"If it is a dose, write event({treatment} > 0). If it is the period of the start, and missing or 0 for "
            f"the never treated, write event(!missing({treatment}) & 0 < {treatment} <= {sample.values.context.time}).",
            treatment.span,
        )


def _switched_off(adoption: Adoption, unit: int, on: int, off: int) -> DataError:
    name = f"{adoption.unit} {level_text(adoption.values.labels(adoption.unit).levels[unit])}"
    if on == off:
        problem = f"{adoption.treatment} is both 0 and 1 for {name} in {adoption.period_name(on)}"
        cure = "Make unit the level at which treatment is given."
    else:
        problem = f"{adoption.treatment} switches off: for {name} it is 1 in {adoption.period_name(on)} and 0 in "
        problem += adoption.period_name(off)
        cure = (
            "Make it 1 from the first treated period on, for the effect of having been treated; or leave out the "
            "rows after it ends, with where=."
        )
    return DataError(f"event() needs a treatment that stays on, but {problem}. {cure}", adoption.treatment.span)


def comparable(sample: Sample, adoption: Adoption, effects: tuple[Term, ...]) -> Sample:
    """Less the rows that no difference in differences reaches. Dropping some can strand others, so this repeats."""
    while (rest := _narrowed(sample, adoption)) is not sample:
        sample = without_singletons(rest, effects)
    return sample


def _narrowed(sample: Sample, adoption: Adoption) -> Sample:
    """By the first cause that applies. The controls are the units that are untreated to the end of the sample."""
    units, periods = adoption.units[sample.rows()], adoption.periods[sample.rows()]
    starts = adoption.starts[units]
    if (is_off := periods < starts).all():
        raise _nothing_to_compare(adoption, sample)
    if (always := np.bincount(units[is_off], minlength=len(adoption.starts))[units] == 0).any():
        return sample.without(always, f"their {adoption.unit} is never seen untreated", with_levels=True)
    if not (is_control := starts > periods.max()).any():
        last = int(starts.max())
        cause = f"every {adoption.unit} is treated from {adoption.period_name(last)} on"
        return sample.without(periods >= last, cause, with_levels=True)
    if (alone := ~np.isin(periods, periods[is_control])).any():
        return sample.without(alone, "no control is seen in their period", with_levels=True)
    return sample


def _nothing_to_compare(adoption: Adoption, sample: Sample) -> DataError:
    causes = "".join(f" Dropped: {count:,} because {cause}." for cause, count in sample.dropped.items())
    return DataError(
        f"The sample has no row in which {adoption.treatment} is 1 and that can be set against a control. An event "
        f"study needs units that go from 0 to 1, and others that are still at 0 then.{causes}",
        adoption.treatment.span,
    )
