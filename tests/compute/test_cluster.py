"""On a real cluster of separate processes, on loopback."""

import csv
import os
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext

import numpy as np
import psutil
import pytest

import x2vec
from x2vec import ClusterError, DataError, UsageError
from x2vec.compute import _dask, workers
from x2vec.core import progress
from x2vec.data.text import _inputs
from x2vec.embedding.predictive._merging import merge_changes


@pytest.fixture
def spread_calls(monkeypatch):
    """The number of calls whose results came from the cluster, by the name of the function that was run."""
    calls, real = Counter(), _dask.DaskCluster.map

    def counting(self, work, items, shared=(), **options):
        for result in real(self, work, items, shared, **options):
            calls[(shared[0].func if work is workers._each else work).__name__] += 1
            yield result

    monkeypatch.setattr(_dask.DaskCluster, "map", counting)
    return calls


def topic_share(space):
    return np.mean(
        [found[0][:2] == key[:2] for key, found in zip(space, space.similar_many(k=1).keys, strict=True)]
    )


def test_work_runs_in_order_in_every_worker(scheduler):
    with workers.using(scheduler):
        found = list(
            workers.distribute(lambda by, n: (n * by, os.getpid()), range(9), shared=(3,), together=2)
        )
    assert [value for value, _ in found] == list(range(0, 27, 3))
    assert {pid for _, pid in found} == set(scheduler.run(os.getpid).values())


def test_a_local_cluster_listens_on_loopback_and_needs_its_keys(scheduler):
    processes = map(psutil.Process, [os.getpid(), *scheduler.run(os.getpid).values()])
    sockets = [c for process in processes for c in process.net_connections() if c.status == "LISTEN"]
    assert {c.laddr.ip for c in sockets} == {"127.0.0.1"}
    assert scheduler.scheduler.address.startswith("tls://")


def test_counts_are_those_of_one_machine(scheduler, topic_lines, tmp_path, monkeypatch, spread_calls):
    monkeypatch.setattr(_inputs, "BLOCK_BYTES", 70_000)
    (path := tmp_path / "text.txt").write_text("\n".join(topic_lines * 40))
    here, there = (x2vec.cooccurrence(path, scheduler=where) for where in (None, scheduler))
    assert spread_calls["encode_chunk"] > 1
    assert spread_calls["_count_whole"] > 1
    assert there.keys == here.keys
    assert here.matrix.sum() == 40 * 1500 * 50
    assert (there.matrix != here.matrix).nnz == 0


def test_svd_is_that_of_one_machine(store, scheduler, topic_lines, spread_calls):
    here = store.train_words("here", topic_lines, method="svd", dim=6)
    there = store.train_words("there", topic_lines, method="svd", dim=6, scheduler=scheduler)
    np.testing.assert_array_equal(there.vectors, here.vectors)
    assert spread_calls["_count_whole"] == 2


def test_merging_adds_rare_rows_and_averages_frequent_ones():
    weights, change = np.ones((2, 2, 1), np.float32), np.full((2, 2, 1), 0.4, np.float32)
    shares = np.array([1, 1e-9])
    merge_changes(weights, change, 4, shares, shares, exposure=1000)
    np.testing.assert_allclose(weights[:, :, 0], [[1.1, 1.4]] * 2, rtol=1e-4)


def killing(pid):
    """Kills a worker when the first epoch ends."""
    alive = [pid]

    def show(task):
        task.on_note = lambda: alive and os.kill(alive.pop(), signal.SIGKILL)
        return nullcontext()

    return show


def test_skipgram_learns_topics_though_a_worker_is_killed(store, scheduler, topic_lines, spread_calls):
    options = {"dim": 16, "epochs": 10, "subsample": 0}
    before = set(scheduler.run(os.getpid).values())
    with progress.reporting(killing(min(before))):
        there = store.train_words("there", topic_lines, scheduler=scheduler, **options)
    here = store.train_words("here", topic_lines, **options)
    scheduler.wait_for_workers(2, timeout=60)  # its nanny starts another
    assert min(before) not in scheduler.run(os.getpid).values()
    assert spread_calls["_learn_pieces"] >= 10
    assert topic_share(there) == 1
    assert there.info()["report"]["loss"][-1] < 1.3 * here.info()["report"]["loss"][-1]


def test_a_call_whose_worker_dies_is_made_again(scheduler, tmp_path):
    def work(marker, number):
        if number == 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    with workers.using(scheduler):
        assert list(workers.distribute(work, range(8), shared=(tmp_path / "died",))) == list(range(8))
    assert (tmp_path / "died").exists()
    scheduler.wait_for_workers(2, timeout=60)


def test_errors_on_a_worker_are_the_usual_ones(store, scheduler, topic_lines, spread_calls):
    with pytest.raises(DataError, match="`learning_rate`"):
        store.train_words("w", topic_lines, learning_rate=1e6, subsample=0, scheduler=scheduler)
    with pytest.raises(DataError, match="token of more than"):
        store.train_words("w", ["a " + "x" * 70_000], scheduler=scheduler)
    assert spread_calls["_learn_pieces"]
    assert "w" not in store


def test_tuning_runs_its_trials_on_the_workers(store, scheduler, topic_lines, spread_calls):
    space = store.tune("words", "w", topic_lines, method="svd", trials=4, dim=6, scheduler=scheduler)
    trials = sorted(space.info()["report"]["trials"], key=lambda trial: trial["trial"])
    here = store.tune("words", "here", topic_lines, method="svd", trials=1, dim=6).info()["report"]["trials"]
    assert len(trials) == spread_calls["_attempt"] == 4
    assert trials[0]["score"] == pytest.approx(here[0]["score"])


@pytest.mark.parametrize("kind", ["flat", "ivf"])
def test_bulk_neighbours_are_those_of_one_machine(store, scheduler, kind, spread_calls):
    vectors = np.random.default_rng(0).normal(size=(3000, 8))
    space = store.import_vectors("v", vectors, attributes={"n": np.arange(3000)})
    space.build_index(kind=kind)
    space.add(["new"], vectors[:1] + 0.1)
    for queries, where in ((None, None), (vectors[:50], "n > 100")):
        here, there = (space.similar_many(queries, where=where, scheduler=s) for s in (None, scheduler))
        np.testing.assert_array_equal(there.keys, here.keys)
        np.testing.assert_array_equal(there.scores, here.scores)
    assert sum(spread_calls.values()) >= 2


def test_the_command_starts_a_local_cluster(store):
    store.import_vectors("v", (["a", "b", "c"], np.array([[1, 0], [1, 0.1], [0, 1]])))
    command = ["similar", "v", "--all", "-k", "1", "--scheduler", "local", "--store", store.path]
    done = subprocess.run([sys.executable, "-m", "x2vec", *command, "--format", "csv"], capture_output=True)
    assert [row["key"] for row in csv.DictReader(done.stdout.decode().splitlines())] == ["b", "a", "b"]
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_cluster_that_got_no_work_is_reported(scheduler):
    with progress.recorded_notices() as notices, workers.using(scheduler):
        pass
    assert "no part of the work" in notices[0]


def test_refusals(cli, store, monkeypatch):
    monkeypatch.setattr(_dask, "PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="No Dask scheduler answers"):
            store.train_words("w", ["a b"], scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(UsageError, match=r"isomap does not use `scheduler`\. It is for pca"):
        store.train_table("t", np.eye(5), method="isomap", scheduler="local")
    assert "not for a single query" in cli("similar", "w", "a", "--scheduler", "local").err
    monkeypatch.setattr(workers, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[cluster\]'"):
        store.train_words("w", ["a b"], scheduler="local")
