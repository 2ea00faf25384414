"""Results as Markdown."""

import platform
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from benchmarks.contenders import CONTENDERS

TOLERANCE = 1e-6


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {psutil.cpu_count()} logical cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, Python {platform.python_version()}"
    )


def disagreements(own: dict, peer: dict) -> Iterator[str]:
    for key in peer:
        # Sorted, because every library names and orders its coefficients in its own way.
        ours, theirs = np.sort(own[key]), np.sort(np.array(peer[key], float))
        if len(ours) != len(theirs):
            yield f"{key} has {len(theirs)} values, not {len(ours)}"
        elif not (gap := abs(ours - theirs).max()) <= TOLERANCE * (size := abs(ours).max()):
            yield f"{key} by {gap / size:.1e}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def _ranked(result: dict) -> list[tuple[str, float]]:
    timed = [(name, peer["seconds"]) for name, peer in result["peers"].items() if "seconds" in peer]
    return sorted(timed, key=lambda pair: pair[1])


def _race(result: dict, all_peers: bool) -> list[str]:
    own, ranked = result["betahat"]["seconds"], _ranked(result)
    shown = ", ".join(f"{name} {duration(seconds)}" for name, seconds in (ranked if all_peers else ranked[:1]))
    return [duration(own), shown, f"{ranked[0][1] / own:.1f}" if ranked else ""]


def _command(result: dict, all_peers: bool) -> list[str]:
    own = [result[interface]["seconds"] for interface in ("betahat", "file")]
    by_language = {CONTENDERS[name].module is None: (name, seconds) for name, seconds in _ranked(result)}
    cells = list(map(duration, own))
    for is_r in (False, True):
        name, seconds = by_language.get(is_r, ("", 0))
        cells += [f"{name} {duration(seconds)}", f"{seconds / max(own):.1f}"] if name else ["", ""]
    return cells


def _measures(result: dict, all_peers: bool) -> list[str]:
    return [f"{value:.3g}" for value in result["measures"].values()]


def _table(results: list[dict], all_peers: bool) -> str:
    """Of results of one kind."""
    columns, cells = {
        "race": (["betahat", "fastest peer", "ratio"], _race),
        "command": (["command", ".bh file", "Python script", "ratio", "R script", "ratio"], _command),
    }.get(results[0]["kind"], (list(results[0].get("measures", ())), _measures))
    rows = [["case", "rows", *columns], ["---"] * (2 + len(columns))]
    rows += [[result["name"], f"{result['rows']:,}", *cells(result, all_peers)] for result in results]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _remarks(result: dict) -> Iterator[str]:
    if "failure" in result:
        yield f"{result['name']}: betahat {result['failure']}"
    for name, peer in result.get("peers", {}).items():
        if "failure" in peer:
            absent = peer["failure"].startswith("not installed")
            yield f"{'' if absent else result['name'] + ': '}{name} {peer['failure']}"
            continue
        own = result["betahat"]["answer"]
        if gaps := list(disagreements(own, peer["answer"])):
            yield f"{result['name']}: {name} **disagrees**: {', '.join(gaps)}"
        if unlike := [key for key in own if key not in peer["answer"]]:
            yield f"{result['name']}: {name} defines {', '.join(unlike)} differently, so they are not compared"


def markdown(run: dict, all_peers: bool) -> str:
    by_kind = {}
    for result in run["results"]:
        if "failure" not in result:
            by_kind.setdefault(result["kind"], []).append(result)
    remarks = dict.fromkeys(remark for result in run["results"] for remark in _remarks(result))
    checked = sum("answer" in peer for result in run["results"] for peer in result.get("peers", {}).values())
    paragraphs = [
        *(_table(results, all_peers) for results in by_kind.values()),
        f"Peers' answers compared with betahat's: {checked}. Any relative difference over {TOLERANCE:g} is listed.",
        "\n".join(f"- {remark}" for remark in remarks),
        f"Rows are scaled by {run['scale']:g}." if run["scale"] != 1 else "",
        "Peers' times are from an earlier run." if run["peers_reused"] else "",
        f"Versions: {', '.join(f'{name} {version}' for name, version in run['versions'].items())}.",
        f"Hardware: {run['hardware']}.",
    ]
    return "\n\n".join(filter(None, paragraphs))
