"""Decides which rows a model uses, and counts the others by cause."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from betahat.data.labels import Labels, crossed
from betahat.design.group_means import Averaging, group_mean_in, refuse_circular
from betahat.design.lag_forms import as_written
from betahat.design.transforms import Basis
from betahat.design.values import ALL, Values, is_lag
from betahat.design.weights import ANALYTIC, MOST_COUNTED, Weighting
from betahat.errors import DataError, counted
from betahat.language.nodes import Name, Node, is_call
from betahat.language.terms import Term
from betahat.language.vocabulary import Variable, data_operands, inputs
from betahat.numerics.arrays import Floats, Integers, Mask, Positions
from betahat.numerics.threads import each, spans

# Rows are screened in parts of about so many cells, but never so few rows that Python's overhead shows.
_SCREEN_CELLS, _FEWEST_SCREENED = 2**22, 2**13
_UNAVAILABLE, _MOST_LAGS_NAMED = " is not available", 2
_WORKING_COLUMNS = 5  # masks and temporaries, beside the variables


@dataclass(frozen=True, eq=False)
class Needs:
    """What a row must have to be in the sample."""

    variables: tuple[Variable, ...] = ()  # numbers or factors
    groups: tuple[Variable, ...] = ()  # labels: effects, clusters, time and unit
    where: Variable | None = None
    weights: Variable | None = None
    also: tuple[Node, ...] = ()  # read, though they do not decide the sample
    optional: tuple[Variable, ...] = ()  # those of the variables that only some rows need, as the estimator decides
    weighting: Weighting = ANALYTIC

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(v.node for v in (self.where, *self.variables, *self.groups, self.weights) if v is not None)

    @cached_property
    def averaged(self) -> tuple[Variable, ...]:
        """The variables that hold a group mean."""
        return tuple(variable for variable in self.variables if group_mean_in(variable.node))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(*self.nodes, *self.also)


def columns_of(*nodes: Node) -> tuple[str, ...]:
    found = (name for node in nodes for name in inputs(node, through_lags=True))
    return tuple(dict.fromkeys(name.name for name in found if isinstance(name, Name)))


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one table that a model uses. Positions count those rows only."""

    values: Values
    kept: Integers | None  # None for all of them
    dropped: Counter[str]
    weighted_by: Node | None = None
    factors: tuple[Variable, ...] = ()  # those of the variables that are labels
    unestimated: Integers | None = None  # the rows of the table that took levels of fixed effects with them, if any
    weighting: Weighting = ANALYTIC
    _groups: dict[tuple[Variable, ...], Labels] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.values if self.kept is None else self.kept)

    def rows(self, positions: Positions = ALL) -> Positions:
        """Positions in the sample, as positions in the table."""
        return positions if self.kept is None else self.kept[positions]

    def row_name(self, position: int) -> str:
        return self.row_namer(position)()

    def row_namer(self, position: int) -> Callable[[], str]:
        return self.values.table.row_namer(position if self.kept is None else int(self.kept[position]))

    def weights(self, positions: Positions = ALL) -> Floats | None:
        if self.weighted_by is None:
            return None
        written = self.values.numbers(self.weighted_by, self.rows(positions))
        return written if self.weighting.divisor == 1 else written / self.weighting.divisor

    def row_weights(self) -> Floats:
        """Ones, if there are none."""
        return np.ones(len(self)) if (weights := self.weights()) is None else weights

    def counts(self, positions: Positions = ALL) -> Floats | None:
        """The observations that each row stands for; None if one."""
        return self.weights(positions) if self.weighting.counts_rows else None

    def precisions(self, positions: Positions = ALL) -> Floats | None:
        """The w of an observation's variance σ²/w; None if all vary alike."""
        return self.weights(positions) if self.weighting.gives_precisions else None

    @cached_property
    def nobs(self) -> int:
        """The observations that the rows stand for."""
        return len(self) if (counts := self.counts()) is None else int(counts.sum())

    @property
    def total_weight(self) -> float:
        return float(len(self) if (weights := self.weights()) is None else weights.sum())

    def sizes(self, groups: Labels) -> Integers:
        """The observations in each of some groups of these rows."""
        return np.bincount(groups.codes, self.counts(), len(groups.levels)).astype(np.intp, copy=False)

    def groups(self, term: Term) -> Labels:
        """The groups that a term forms. Every level occurs."""
        if term.variables not in self._groups:
            wholes = [self.values.labels(variable.node) for variable in term.variables]
            parts = [(whole if self.kept is None else whole[self.kept]).used() for whole in wholes]
            if any(part.codes.min(initial=0) < 0 for part in parts):
                raise DataError(
                    f"{term} is missing in rows that this fit uses. Fit again with it, so that they are dropped."
                )
            self._groups[term.variables] = crossed(parts)
        return self._groups[term.variables]

    def on_rows_of(self, twin: "Sample") -> "Sample":
        """With the rows of another model's sample of the same table. The groups that either finds serve both."""
        sample = replace(self, kept=twin.kept)
        object.__setattr__(sample, "_groups", twin._groups)
        return sample

    def without(self, unwanted: Mask, cause: str, *, with_levels: bool = False) -> "Sample":
        """`with_levels` remembers the rows, since the levels that go with them are no mistake in new data."""
        rows, dropped = np.arange(len(self.values))[self.rows()], Counter({cause: int(np.count_nonzero(unwanted))})
        rest = replace(self, kept=rows[~unwanted], dropped=self.dropped + dropped)
        if not with_levels:
            return rest
        earlier = () if self.unestimated is None else (self.unestimated,)
        return replace(rest, unestimated=np.concatenate([*earlier, rows[unwanted]]))


def dropped_notes(dropped: Counter[str]) -> tuple[str, ...]:
    """In an order that does not depend on which block of rows came first. Many lags make one note."""
    causes = sorted(dropped.items(), key=lambda item: (-item[1], item[0]))
    if len(lags := [cause for cause, _ in causes if cause.endswith(_UNAVAILABLE)]) > _MOST_LAGS_NAMED:
        together = f"{lags[0].removesuffix(_UNAVAILABLE)} or another lag{_UNAVAILABLE}"
        rest = Counter({cause: count for cause, count in causes if cause not in lags})
        return dropped_notes(rest + Counter({together: dropped.total() - rest.total()}))
    return tuple(f"Dropped {counted(count, 'row')} because {cause}." for cause, count in causes)


def screen(values: Values, needs: Needs) -> Sample:
    """Each dropped row is counted once, under the first cause that applies."""
    refuse_circular((needs.where, needs.weights, *needs.groups), needs.averaged)
    if not (averaged := needs.averaged):
        return _screened(values, needs)
    sample = _screened(values, replace(needs, variables=tuple(v for v in needs.variables if v not in averaged)))
    factors = tuple(variable for variable in averaged if values.is_factor(variable.node))
    return with_group_means(replace(sample, factors=sample.factors + factors), needs)


def with_group_means(sample: Sample, needs: Needs) -> Sample:
    """With those taken over its own rows. Dropping a row that lacks one changes the others, so this repeats."""
    required = [variable for variable in needs.averaged if variable not in needs.optional]
    while needs.averaged:
        old = sample.values
        weights = old.averaging.weights if old.averaging else sample.weighted_by
        sample = replace(sample, values=Values(old.table, old.context, old.fitted, Averaging(sample.kept, weights)))
        if (rest := requiring(sample, required, np.ones(len(sample), dtype=bool))) is sample:
            break
        sample = rest
    return sample


def _screened(values: Values, needs: Needs) -> Sample:
    doubtful = [v for v in needs.variables if not (isinstance(v.node, Name) and values.table.is_finite(v.node.name))]
    with np.errstate(all="ignore"):
        # This also fills the caches of whole columns, before any thread starts.
        factors = [variable for variable in doubtful if values.is_factor(variable.node)]
    doubtful = [variable for variable in doubtful if variable not in needs.optional]
    required = [variable for variable in factors if variable not in needs.optional]
    labelled = {variable: values.labels(variable.node).codes for variable in (*required, *needs.groups)}
    labelled = {variable: codes for variable, codes in labelled.items() if codes.min(initial=0) < 0}
    numeric = [variable for variable in doubtful if variable not in factors]
    numeric += [needs.weights] if needs.weights else []
    if not (numeric or labelled or needs.where or needs.weights):
        return Sample(values, None, Counter(), factors=tuple(factors))

    def screen_part(rows: slice) -> _Screening:
        part = _Screening(values, rows)
        if needs.where:
            part.require_true(needs.where)
        for variable in numeric:
            part.require_finite(variable)
        for variable, codes in labelled.items():
            part.drop_missing(variable, codes[rows] < 0)
        if needs.weights:
            part.require_positive(needs.weights)
            if needs.weighting.counts_rows:
                part.require_whole(needs.weights)
        return part

    size = max(_FEWEST_SCREENED, _SCREEN_CELLS // (len(needs.variables) + _WORKING_COLUMNS))
    parts = each(spans(len(values), size), screen_part)
    dropped = sum((part.dropped for part in parts if part.dropped), Counter[str]())
    kept = np.flatnonzero(np.concatenate([part.keep for part in parts])) if dropped else None
    weighted_by = needs.weights.node if needs.weights else None
    return Sample(values, kept, dropped, weighted_by, tuple(factors), weighting=needs.weighting)


def requiring(sample: Sample, variables: Sequence[Variable], among: Mask) -> Sample:
    """The sample, less those of some of its rows that lack any of the variables."""
    values, rows = sample.values, np.arange(len(sample.values))[sample.rows()]
    part = _Screening(values, slice(0, len(values)))
    part.keep[:] = False
    part.keep[rows[among]] = True
    with np.errstate(all="ignore"):
        for variable in variables:
            if variable in sample.factors:
                part.drop_missing(variable, values.labels(variable.node).codes < 0)
            else:
                part.require_finite(variable)
    if not part.dropped:
        return sample
    return replace(sample, kept=rows[part.keep[rows] | ~among], dropped=sample.dropped + part.dropped)


class _Screening:
    """Which of some rows are still kept, and how many have been dropped for each cause."""

    def __init__(self, values: Values, rows: slice) -> None:
        self.values, self.rows = values, rows
        self.keep, self.dropped = np.ones(rows.stop - rows.start, dtype=bool), Counter[str]()

    def drop(self, bad: Mask, cause: str) -> None:
        if count := int(np.count_nonzero(bad := bad & self.keep)):
            self.dropped[cause] += count
            self.keep ^= bad

    def drop_missing(self, variable: Variable, bad: Mask) -> None:
        for source, lacking in _missing_inputs(self.values, variable.node, self.rows, bad):
            self.drop(lacking, _missing(source))
        self.drop(bad, f"{variable.label} is infinite or undefined")

    def require_true(self, where: Variable) -> None:
        condition = self.values.condition(where.node, self.rows)
        if len(odd := condition[(condition != 0) & (np.abs(condition - 1) > 0)]):
            raise DataError(f"where must be a condition, such as age > 25, but this gives {odd[0]:g}.", where.node.span)
        self.drop(condition == 0, f"{where.label} is false")
        self.drop_missing(where, np.isnan(condition))

    def require_finite(self, variable: Variable) -> None:
        node, learned = variable.node, self.values.context.learned
        is_basis = learned and isinstance(learned.get(node), Basis)  # which is finite wherever its argument is
        x = self.values.numbers(node.children[0] if is_basis else node, self.rows)
        if isinstance(node, Name):  # only two causes, which few and quick operations tell apart
            self.drop(np.isnan(x), _missing(node))
            if np.isinf(x).any():
                self.drop_missing(variable, np.isinf(x))
        elif not (finite := np.isfinite(x)).all():
            self.drop_missing(variable, ~finite)

    def require_positive(self, variable: Variable) -> None:
        weights = self.values.numbers(variable.node, self.rows)
        if len(negative := np.flatnonzero((weights < 0) & self.keep)):
            place = self.values.table.row_name(self.rows.start + int(negative[0]))
            problem = f"The weight in {place} is negative ({weights[negative[0]]:g})"
            raise DataError(f"{problem}. Mend it, or leave it out with where=.", variable.node.span)
        self.drop(weights == 0, "the weight is zero")

    def require_whole(self, variable: Variable) -> None:
        counts = self.values.numbers(variable.node, self.rows)
        if len(odd := np.flatnonzero(((np.rint(counts) != counts) | (counts > MOST_COUNTED)) & self.keep)):
            place, written = self.values.table.row_name(self.rows.start + int(odd[0])), variable.node
            raise DataError(
                f"A frequency counts rows, so it is a whole number up to {MOST_COUNTED:.0e}, but in {place} it is "
                f"{float(counts[odd[0]])!r}. For a survey's weights write sampling({written}); for inverse variances, "
                f"just {written}; and for counts that are off by rounding, frequency(round({written})).",
                written.span,
            )


def _missing_inputs(values: Values, node: Node, rows: slice, bad: Mask) -> Iterator[tuple[Node, Mask]]:
    """Each input, with the `bad` rows that it leaves without a value. In missing(a) | b > 0, only b can do that."""
    stack = [(node, bad)]
    while stack:
        current, lacking = stack.pop()
        if isinstance(current, Name) or is_lag(current):
            yield current, lacking & is_missing(values, current, rows)
            continue
        operands = [(operand, lacking) for operand in data_operands(current) if columns_of(operand)]
        if is_call(current, "ifelse"):
            test = values.numbers(current.operands[0], rows)
            operands = list(
                zip(current.operands, (lacking, lacking & (np.abs(test) > 0), lacking & (test == 0)), strict=True)
            )
        for operand, own in reversed(operands):
            if (own := own & is_missing(values, operand, rows)).any():
                stack.append((operand, own))


def is_missing(values: Values, node: Node, rows: Positions) -> Mask:
    value = values.get(node, rows)
    return value.codes < 0 if isinstance(value, Labels) else np.isnan(value)


def _missing(node: Node) -> str:
    if is_lag(node):
        return f"{as_written(node)}{_UNAVAILABLE}"
    return f"{node.name if isinstance(node, Name) else node} is missing"


def without_singletons(sample: Sample, effects: tuple[Term, ...]) -> Sample:
    """A row alone in a fixed effect is fitted exactly and tells nothing (Correia, 2015).

    Dropping one can isolate another, so this repeats until none is left.
    """
    groups = [sample.groups(term) for term in effects]
    counts = list(map(sample.sizes, groups))  # a row that stands for several is never alone
    if not any((count == 1).any() for count in counts):
        return sample
    # The sum of a level's row numbers names its last row, so that each round costs only the rows that it drops.
    sums = [np.bincount(group.codes, np.arange(len(sample))).astype(np.int64) for group in groups]
    alone = np.zeros(len(sample), dtype=bool)
    lonely: list[Integers] = [np.flatnonzero(count == 1) for count in counts]
    while len(rows := np.unique(np.concatenate([total[levels] for total, levels in zip(sums, lonely, strict=True)]))):
        alone[rows] = True
        lonely = []
        for group, count, total in zip(groups, counts, sums, strict=True):
            np.subtract.at(count, levels := group.codes[rows], 1)
            np.subtract.at(total, levels, rows)
            lonely.append(levels[count[levels] == 1])
    return sample.without(alone, "they are singletons, alone in a fixed effect", with_levels=True)
