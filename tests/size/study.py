"""How often each test, verdict and interval errs when its null is true.

A family's module lists its `DESIGNS`. A design draws one data set, puts it to betahat, and says for each statement
that betahat makes whether it was wrong: a test rejected, a verdict found a fault, an interval missed the truth.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import stats

import betahat as bh

CEILING = 0.10  # the most that a statement made at 5% may err
SEED = 0
FAMILIES = tuple(sorted(path.stem for path in (Path(__file__).parent / "families").glob("*.py")))
_QUICK_SHARE = 20  # the quick study makes one replication in so many
_CLOSE, _AGAIN = 0.08, 4  # a design with a higher rate is given so many times its replications
_FALSE_ALARM = 1e-3  # the chance that the quick study fails a statement which errs at the ceiling


@dataclass(frozen=True)
class Design:
    name: str  # a few words, as the table shows them
    draw: Callable[[np.random.Generator], Mapping[str, bool | None]]  # True if wrong, None if withheld
    awkward: bool = True
    replications: int = 1_000

    @property
    def quick_replications(self) -> int:
        return max(self.replications // _QUICK_SHARE, 1)


@dataclass
class Tally:
    wrong: int = 0
    stated: int = 0
    withheld: int = 0

    @property
    def base(self) -> int:
        """The data sets for which it was stated, so that withholding hides little; but at least half of all. What is
        mostly withheld on the data's own evidence is stated only in freak samples, where any test errs more."""
        return max(self.stated, (self.stated + self.withheld) // 2)

    @property
    def rate(self) -> float:
        return self.wrong / self.base if self.base else 0.0

    @property
    def is_surely_over(self) -> bool:
        return stats.binom.sf(self.wrong - 1, self.base, CEILING) < _FALSE_ALARM


def designs(family: str) -> tuple[Design, ...]:
    return import_module(f"size.families.{family}").DESIGNS


def simulate(design: Design, replications: Iterable[int], seed: int = SEED) -> dict[str, Tally]:
    """A replication has its own stream, so it is the same in the quick study, the whole one, and alone."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for replication in replications:
        try:
            statements = design.draw(np.random.default_rng([seed, zlib.crc32(design.name.encode()), replication]))
        except bh.Error:  # a refusal states nothing
            continue
        for statement, wrong in statements.items():
            tallies[statement].wrong += bool(wrong)
            tallies[statement].stated += wrong is not None
            tallies[statement].withheld += wrong is None
    return dict(tallies)


def measure(design: Design, seed: int = SEED) -> tuple[Design, dict[str, Tally]]:
    """With the replications that were made, which are more where noise could put a rate on either side of 10%."""
    tallies = simulate(design, range(design.replications), seed)
    if all(tally.rate <= _CLOSE for tally in tallies.values()):
        return design, tallies
    for statement, more in simulate(design, range(design.replications, _AGAIN * design.replications), seed).items():
        tally = tallies.get(statement, Tally())
        tallies[statement] = Tally(*map(sum, zip(astuple(tally), astuple(more), strict=True)))
    return replace(design, replications=_AGAIN * design.replications), tallies
