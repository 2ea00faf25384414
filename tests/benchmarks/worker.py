"""The process in which one Python contender runs: one line of JSON in, one out."""

import json
import sys
import time
import tracemalloc
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.contenders import CONTENDERS
from benchmarks.model import Model

LONGEST_ANSWER = 2_000  # every coefficient of the widest model, but not a million predictions

CONVERSIONS = {
    "pandas": pd.DataFrame.copy,
    "polars": lambda table: import_module("polars").from_pandas(table),
    "arrow": pa.Table.from_pandas,
}


class Worker:
    def version(self, package):
        return {"version": import_module("importlib.metadata").version(package)}

    def load(self, contender, task, model, path, container, **_):
        entry = CONTENDERS[contender]
        module = import_module(f"benchmarks.contenders.{entry.module}")
        self.task = partial(getattr(module, task), Model(**model), **dict(entry.options))
        # Every run gets a new table, since some libraries change theirs and any could remember it.
        convert = CONVERSIONS.get(container)
        if convert:
            self.table = partial(convert, pd.read_pickle(path))
        else:
            self.table = partial(pd.read_csv, path, engine="pyarrow") if container == "csv" else partial(Path, path)
        return {}

    def time(self, first, repeats):
        seconds = []
        for run in range(first, first + repeats):
            call = self.task(self.table(), run)
            start = time.perf_counter()
            answer = call()
            seconds.append(time.perf_counter() - start)
        answer = {key: np.asarray(value, float).ravel()[:LONGEST_ANSWER].tolist() for key, value in answer.items()}
        return {"seconds": min(seconds), "answer": answer}

    def memory(self):
        """What Python and NumPy allocate. Resident size would miss whatever reuses memory freed earlier."""
        call = self.task(self.table(), 0)
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return {"bytes": peak}


def serve():
    warnings.simplefilter("ignore")
    worker, replies = Worker(), sys.stdout
    sys.stdout = sys.stderr  # what a library prints must not pass for a reply
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = getattr(worker, request.pop("do"))(**request)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
