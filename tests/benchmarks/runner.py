"""Runs cases. A result is a dict that can be saved as JSON."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands
from benchmarks.case import WARM_UP_ROWS, Case
from benchmarks.contenders import CONTENDERS
from benchmarks.data import Data, write_csv, write_parquet
from benchmarks.model import DRAWS, HAC_LAGS, MOST_VAR_LAGS, POSTERIOR_DRAWS, STEPS
from benchmarks.process import PATIENCE, Failure, Process

SLOW = 4  # seconds: noise is a small part of a run this long, so one is enough
MOST_REPEATS = 300
ROUNDS = 3
NO_SCRIPT = ("polars-ols", "pyfixest-lsmr")  # one takes no formula, and the other is no default


class Files:
    """One table, written in each form when a contender first asks for it."""

    def __init__(self, data: Data, folder: Path) -> None:
        self.table, self.folder = data.build(), folder

    def request(self, container: str) -> dict:
        path = self.folder / ("table.csv" if container == "csv" else "table.pickle")
        if not path.exists():
            write_csv(self.table, path) if container == "csv" else self.table.to_pickle(path)
        return {"path": str(path), "container": container, "categorical": list(self.table.select_dtypes("category"))}


@contextmanager
def files_for(data: Data) -> Iterator[tuple[Files, Files]]:
    """A short table to warm up on, and the real one."""
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        yield Files(replace(data, rows=min(data.rows, WARM_UP_ROWS)), Path(first)), Files(data, Path(second))


def job(case: Case, name: str) -> dict:
    formulas = {dialect: case.model.formula(dialect) for dialect in ("fixest", "ivreg")}
    settings = {"lags": HAC_LAGS, "most_lags": MOST_VAR_LAGS, "steps": STEPS, "draws": DRAWS}
    settings["posterior_draws"] = POSTERIOR_DRAWS
    return {"contender": name, "task": case.task, "model": asdict(case.model), "formulas": formulas, **settings}


class Runner:
    def __init__(self, budget: float, limit: float) -> None:
        self.budget, self.limit = budget, limit
        self.processes: dict[str, Process] = {}
        self.versions: dict[str, str] = {}

    def close(self) -> None:
        while self.processes:
            self.processes.popitem()[1].stop()

    def run(self, case: Case) -> dict:
        result = {"name": case.name, "rows": case.data.rows, "kind": case.kind}
        try:
            return result | getattr(self, f"_{case.kind}")(case)
        except (Failure, OSError) as failure:
            return result | {"failure": str(failure)}

    def _process(self, name: str) -> Process:
        # Kept between cases, as imports and compilation take longer than most fits.
        if name not in self.processes or not self.processes[name].alive:
            self.processes[name] = Process(name)
            self.versions[CONTENDERS[name].package] = self.processes[name].version
        return self.processes[name]

    def _time(self, case: Case, name: str, files: tuple[Files, Files], fastest: float = math.inf) -> dict:
        """The best time and the answer. `fastest` is the best of the peers so far."""
        process, container = self._process(name), case.container if name == "betahat" else CONTENDERS[name].container
        warm_up, real = files
        with suppress(Failure):  # the first rows of a real table may not be enough for the model
            process.ask("load", **job(case, name), **warm_up.request(container))
            process.ask("time", first=0, repeats=1)
        process.ask("load", **job(case, name), **real.request(container))
        # A peer is never cut off early while it could still be the fastest.
        limit = max(self.limit, PATIENCE if fastest == math.inf else 2 * fastest)
        start = time.perf_counter()
        timed = process.ask("time", limit, first=1, repeats=1)
        fitting = int(self.budget / (time.perf_counter() - start))
        beaten = timed["seconds"] > 2 * fastest
        repeats = min(max(fitting, 0 if beaten or timed["seconds"] > SLOW else 2), MOST_REPEATS)
        if repeats:
            timed["seconds"] = min(timed["seconds"], process.ask("time", first=2, repeats=repeats)["seconds"])
        return timed | {"runs": 1 + repeats, "fitting": fitting}

    def _race(self, case: Case) -> dict:
        peers, fastest = {}, math.inf
        with files_for(case.data) as files:
            own = self._time(case, "betahat", files)
            for name in case.peers:
                try:
                    peers[name] = self._time(case, name, files, fastest)
                    fastest = min(fastest, peers[name]["seconds"])
                except Failure as failure:
                    peers[name] = {"failure": str(failure)}
            self._rematch(
                {"betahat": own} | {n: p for n, p in peers.items() if p.get("seconds", math.inf) < 3 * fastest}
            )
        return {"betahat": own, "peers": peers}

    def _rematch(self, timings: dict[str, dict]) -> None:
        """The leaders take turns, so that a busy spell on the machine does not fall on one of them alone."""
        for _ in range(ROUNDS):
            for name, timed in timings.items():
                if timed["seconds"] < SLOW:
                    repeats = min(
                        max(timed["fitting"], 1), MOST_REPEATS
                    )  # a run's set-up may far outlast what is timed
                    again = self.processes[name].ask("time", first=1 + timed["runs"], repeats=repeats)
                    timed.update(seconds=min(timed["seconds"], again["seconds"]), runs=timed["runs"] + repeats)

    def _command(self, case: Case) -> dict:
        """Against the likeliest Python peer and the likeliest R peer. All take turns."""
        rivals = {CONTENDERS[name].module is None: name for name in reversed(case.peers) if name not in NO_SCRIPT}
        with files_for(case.data) as (_, files):
            request = files.request("csv")
            path = Path(request["path"])
            timers = {"betahat": commands.command(case.model, path), "file": commands.spec_file(case.model, path)}
            for name in rivals.values():
                with suppress(Failure):  # it is not installed
                    self._process(name)
                    timers[name] = commands.script(name, job(case, name) | request)
            best = {name: timed() for name, timed in timers.items()}
            for name, timed in [*timers.items()] * (ROUNDS - 1):
                if best[name]["seconds"] < SLOW:
                    best[name]["seconds"] = min(best[name]["seconds"], timed()["seconds"])
        return {"betahat": best.pop("betahat"), "file": best.pop("file"), "peers": best}

    def _cost(self, case: Case) -> tuple[float, int, int]:
        """Seconds, peak extra bytes, and the bytes of the table, all of whose columns the model uses."""
        with files_for(case.data) as files:
            seconds = self._time(case, "betahat", files)["seconds"]
            return seconds, self._process("betahat").ask("memory")["bytes"], int(files[1].table.memory_usage().sum())

    def _memory(self, case: Case) -> dict:
        _, extra, columns = self._cost(case)
        return {"measures": {"peak extra memory / columns used": extra / columns}}

    def _growth(self, case: Case) -> dict:
        (seconds, extra, _), (grown_seconds, grown_extra, _) = self._cost(case), self._cost(case.grown)
        return {"measures": {"time": grown_seconds / seconds, "extra memory": grown_extra / extra}}

    def _stream(self, case: Case) -> dict:
        self.close()  # a new process, whose peak is this fit's alone
        with TemporaryDirectory() as folder:
            write_parquet(case.data, Path(folder))
            process = self._process("betahat")
            process.ask("load", **job(case, "betahat"), path=folder, container=case.container)
            timed = process.ask("time", math.inf, first=0, repeats=1)
        return {"measures": {"seconds": timed["seconds"], "peak resident GB": process.peak / 1e9}}
