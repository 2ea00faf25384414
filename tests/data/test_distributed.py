import os
import pickle

import numpy as np
import pandas as pd
import pytest

import betahat as bh
from data.messy import IV, MODELS, awkward, refusal, same_analysis, same_fit
from examples import panel

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

TABLE = awkward()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    # Even without a dashboard the scheduler serves HTTP, by default on port 8787.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as own,
    ):
        yield own
        own.wait_for_workers(2, timeout=120)  # Dask can hang if it is closed while it restarts a lost worker


@pytest.fixture
def on_cluster(client):
    with client.as_current():
        yield client


@pytest.fixture
def locally():
    with dask.config.set(scheduler="synchronous"):
        yield


def partitioned(table=TABLE, count=4):
    return dd.from_pandas(table, npartitions=count)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_partitions_give_the_fit_in_memory(locally, formula, options):
    same_fit(bh.fit(formula, partitioned(), **options), bh.fit(formula, TABLE, **options))


@pytest.mark.parametrize(("formula", "options"), [MODELS[1], MODELS[5], MODELS[8], ("y ~ bs(p, df=4)", {})])
def test_a_cluster_gives_the_fit_in_memory(on_cluster, formula, options):
    same_fit(bh.fit(formula, partitioned(), **options), bh.fit(formula, TABLE, **options))


def test_a_cluster_gives_the_same_tests_and_diagnostics(on_cluster):
    formula, options = MODELS[7]
    same_analysis(bh.fit(formula, partitioned(count=1), **options), bh.fit(formula, TABLE, **options), TABLE)


def test_an_error_on_a_worker_reaches_the_caller(on_cluster):
    table = TABLE.assign(wt=TABLE.wt.mask(TABLE.index == 230, -1))
    assert "row 230 is negative" in refusal("y ~ x", partitioned(table), weights="wt")


def test_losing_a_worker_during_a_fit_changes_nothing(on_cluster, tmp_path):
    table, record = TABLE, tmp_path / "lost"

    def load(number):
        # By then the worker holds summaries of other partitions, which are lost with it.
        if number == 6 and not record.exists():
            record.write_text(str(os.getpid()))
            os._exit(1)
        return table[number * 20 : number * 20 + 20]

    before = set(on_cluster.run(os.getpid).values())
    fit = bh.fit("y ~ x + [e ~ z1 + z2]", dd.from_map(load, range(12), meta=table[:0]), vcov="cluster(id)")
    assert len(before) == 2
    assert int(record.read_text()) in before - set(on_cluster.run(os.getpid, on_error="ignore").values())
    same_fit(fit, bh.fit("y ~ x + [e ~ z1 + z2]", TABLE, vcov="cluster(id)"))


@pytest.mark.parametrize("kind", ["empty partitions", "objects", "arrow", "parquet"])
def test_types_do_not_depend_on_what_a_partition_holds(locally, tmp_path, kind):
    formula, options = "y ~ x + g + I(grade > 'low') + month(day)", {"where": "g != 'b'", "vcov": "cluster(firm, t)"}
    table = TABLE
    with dask.config.set({"dataframe.convert-string": kind != "objects"}):
        if kind == "empty partitions":
            frame, table = partitioned(count=10).query("id > 4"), TABLE.query("id > 4")
        elif kind == "objects":
            frame = partitioned(TABLE.astype({"g": object, "firm": object}))
        elif kind == "arrow":
            frame = partitioned(TABLE.convert_dtypes(dtype_backend="pyarrow"))
        else:
            partitioned().to_parquet(tmp_path)
            frame = dd.read_parquet(tmp_path)
        same_fit(bh.fit(formula, frame, **options), bh.fit(formula, table, **options))


def test_a_named_index_is_a_column_and_later_changes_do_not_reach_the_fit(locally):
    frame = partitioned(TABLE.set_index("id"))
    fit = bh.fit(IV, frame)
    frame["y"] = 0.0
    same_fit(pickle.loads(pickle.dumps(fit)).with_vcov("cluster(id)"), bh.fit(IV, TABLE, vcov="cluster(id)"))


def test_the_plan_counts_the_passes(locally):
    visits = []

    def load(number):
        visits.append(number)
        return TABLE[number * 120 : number * 120 + 120]

    fit = bh.fit(IV, dd.from_map(load, range(2), meta=TABLE[:0]), vcov="HC1")
    assert fit.plan.passes == visits.count(0) == visits.count(1) == 3


@pytest.mark.parametrize(
    ("change", "subject"),
    [
        (lambda t: t[1:], "The number of rows"),
        (lambda t: t.assign(x=-t.x), "Column x"),
        (lambda t: t.assign(g="a"), "Column g"),
    ],
)
def test_data_that_change_between_passes_are_an_error(locally, tmp_path, change, subject):
    TABLE.to_pickle(path := tmp_path / "table")
    fit = bh.fit("y ~ x + g", dd.from_map(pd.read_pickle, [path], meta=TABLE[:0]))
    change(TABLE).to_pickle(path)
    with pytest.raises(bh.DataError, match=f"{subject} of the Dask DataFrame has changed"):
        fit.with_vcov("HC1")


def test_only_small_summaries_leave_a_partition(locally):
    from dask.callbacks import Callback

    def largest(rows):
        rng, sizes = np.random.default_rng(0), []
        table = pd.DataFrame(rng.normal(size=(rows, 11))).add_prefix("x")

        def record(key, result, *_):
            if isinstance(result, tuple):
                sizes.append(len(pickle.dumps(result)))

        with Callback(posttask=record):
            bh.fit("x0 ~ .", partitioned(table), vcov="HC1")
        return max(sizes)

    assert largest(200) - 16 <= largest(20_000) < 2000


def test_what_dask_cannot_serve_is_refused(locally):
    assert ".compute()" in refusal("y ~ x | id", partitioned())
    assert "The data are a Series" in refusal("y ~ x", partitioned().y)
    with pytest.raises(bh.DataError, match="map_partitions"):
        bh.fit("y ~ x", TABLE).predict(partitioned())


@pytest.mark.parametrize(("formula", "where"), [("y ~ x + flag", None), ("y ~ C(flag)", None), ("y ~ x", "flag")])
def test_truth_values_with_a_gap_in_one_file(locally, tmp_path, formula, where):
    d = panel().assign(flag=lambda d: (d.w > 0).astype(object).mask(d.index == 70, None))[["y", "x", "flag"]]
    for start in (0, 48):
        d[start : start + 48].to_parquet(tmp_path / f"{start}.parquet")
    same_fit(bh.fit(formula, dd.read_parquet(tmp_path), where=where), bh.fit(formula, d, where=where))
