"""Simulate every test, verdict and interval under a true null. The exit status is 1 if any errs over 10%."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial

from threadpoolctl import threadpool_limits

from size import table
from size.study import FAMILIES, SEED, Design, Tally, designs, measure


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python tests/size", description=__doc__)
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help=f"of {', '.join(FAMILIES)}; all if left out")
    add("--designs", default="*", metavar="PATTERN", help="only the designs with such names, as '*clusters*'")
    add("--scale", type=float, default=1, help="multiply the replications by this")
    add("--seed", type=int, default=SEED)
    add("--full", action="store_true", help="show every design, not only each statement's worst")
    add("--processes", type=int, help="one for each core if left out")
    return parser


def _scaled(design: Design, scale: float) -> Design:
    return replace(design, replications=max(round(design.replications * scale), 1))


def _run(family: str, scale: float, seed: int, index: int) -> tuple[Design, dict[str, Tally]]:
    """By its index, and back without its function, which need not pickle."""
    with threadpool_limits(1):
        design, tallies = measure(_scaled(designs(family)[index], scale), seed)
    return replace(design, draw=None), tallies


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no family is called {min(unknown)}; --help lists them")
    everything = []
    with ProcessPoolExecutor(options.processes) as pool:
        for family in options.families or FAMILIES:
            chosen = [j for j, own in enumerate(designs(family)) if fnmatch(own.name, options.designs)]
            results = list(pool.map(partial(_run, family, options.scale, options.seed), chosen))
            rows = table.in_full(results) if options.full else table.summary(results)
            print(f"## {family.replace('_', ' ').capitalize()}\n\n{rows}\n", flush=True)
            everything += results
    sets = sum(design.replications for design, _ in everything)
    rates, over = sum(len(tallies) for _, tallies in everything), table.count_over(everything)
    print(f"{len(everything)} designs and {sets:,} data sets give {rates:,} rates, of which {over} are over 10%.")
    sys.exit(int(over > 0))
