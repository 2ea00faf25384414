"""Time betahat beside its peers, and check that the answers agree.

Python peers and the public data come with the `bench` extra. R peers need Rscript on the PATH, with data.table,
jsonlite and their own packages. A peer that is absent is left out and named. The exit status is 1 only if betahat
itself fails.
"""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import report
from benchmarks.case import Case
from benchmarks.real_cases import REAL_CASES
from benchmarks.runner import Runner
from benchmarks.simulated_cases import SIMULATED_CASES

CASES = (*REAL_CASES, *SIMULATED_CASES)


def _parser() -> argparse.ArgumentParser:
    names = ", ".join(case.name for case in CASES)
    parser = argparse.ArgumentParser("python tests/benchmarks", description=__doc__, epilog=f"Cases: {names}.")
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="cases, such as ols 'small-*'; a stream runs only if named in full")
    add("--scale", type=float, default=1, help="multiply the rows of the large tables by this")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--all-peers", action="store_true", help="show every peer's time, not only the fastest")
    add("--against", type=Path, metavar="FILE", help="time betahat alone, and take the peers from this earlier --json")
    add("--no-peers", action="store_true", help="time betahat alone")
    add("--budget", type=float, default=0.4, help="seconds of repeats in each turn (default %(default)s)")
    add("--limit", type=float, default=8, help="seconds until a peer that has lost is cut off (default %(default)s)")
    return parser


def _matches(case: Case, pattern: str) -> bool:
    return case.name == pattern if case.kind == "stream" else fnmatch(case.name, pattern)


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    for pattern in options.patterns:
        if not any(_matches(case, pattern) for case in CASES):
            parser.error(f"no case matches {pattern}; --help lists them")
    cases = [case.scaled(options.scale) for case in CASES if any(_matches(case, p) for p in options.patterns)]

    earlier = {"scale": options.scale, "versions": {}, "results": []}
    if options.against:
        earlier = json.loads(options.against.read_text())
    if earlier["scale"] != options.scale:
        parser.error(f"{options.against} was made with --scale {earlier['scale']:g}")
    saved = {result["name"]: {"peers": result["peers"]} for result in earlier["results"] if "peers" in result}

    results = []
    with closing(Runner(options.budget, options.limit)) as runner:
        for number, case in enumerate(cases, 1):
            print(f"{number}/{len(cases)} {case.name}", file=sys.stderr)
            result = runner.run(replace(case, peers=()) if options.against or options.no_peers else case)
            results.append(result if "failure" in result else result | saved.get(case.name, {}))
            run = {
                "scale": options.scale,
                "peers_reused": bool(options.against),
                "versions": earlier["versions"] | runner.versions,
                "hardware": report.hardware(),
                "results": results,
            }
            if options.json:  # after each case, so that a run that is stopped keeps what it has
                options.json.write_text(json.dumps(run))
    print(report.markdown(run, options.all_peers))
    sys.exit(int(any("failure" in result for result in results)))
