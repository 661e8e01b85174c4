"""What only a real process shows: its imports, pipes and signals."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

X2VEC = [sys.executable, "-m", "x2vec"]


def imported(*arguments):
    program = """
import atexit, sys
from x2vec.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()"""
    log = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
    )
    return set(log.stderr.splitlines()[-1].split())


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"]])
def test_help_loads_no_numeric_library(arguments):
    modules = imported(*arguments)
    assert "click" in modules
    assert not modules & {"numpy", "duckdb", "pyarrow", "faiss", "numba", "scipy"}


def test_a_query_loads_no_training_stack(store, topic_lines):
    store.train_words("w", topic_lines, dim=8, epochs=1).build_index("ivf").remove("t1w1")
    modules = imported(
        "similar", "w", "T0w0", "--where", "count > 3", "--format", "csv", "--store", store.path
    )
    assert "faiss" in modules
    assert not modules & {"numba", "scipy", "sklearn", "gensim", "pandas"}


def test_reading_a_table_or_stored_clusters_loads_no_more_than_it_needs(store, tmp_path):
    (tmp_path / "t.csv").write_text("a,b,c\n1,2,x\n3,1,y\n2,2,x\n5,0,\n")
    assert "pandas" not in imported("train", "table", "t", tmp_path / "t.csv", "--store", store.path)
    store["t"].cluster(k=2)
    modules = imported("cluster", "t", "--stored", "--compare", "c", "--store", store.path)
    assert "pyarrow" in modules
    assert not modules & {"numba", "scipy", "sklearn", "pandas"}


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_closed_pipe_is_quiet(store, form):
    store.import_vectors("s", np.random.default_rng(0).normal(size=(3000, 4)))
    command = [*X2VEC, "similar", "s", "--all", "--format", form, "--store", store.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_leaves_the_store_as_it_was(store, tmp_path, topic_lines):
    store.train_words("w", ["a b"], method="svd", min_count=1)
    before = sorted(store.path.rglob("*"))
    (tmp_path / "in.txt").write_text("\n".join(topic_lines))
    command = [
        *X2VEC,
        "train",
        "words",
        "w",
        tmp_path / "in.txt",
        "--epochs",
        "10000000",
        "--store",
        store.path,
    ]
    hears = {
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    }  # a background job's does not
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **hears) as process:
        progress = next(line for line in process.stderr if line.startswith("Training"))
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read().splitlines()[-1], process.wait()) == ("Interrupted.", 130)
    assert all(part in progress for part in ("epoch", "loss", "tokens/s", "s left"))
    assert sorted(store.path.rglob("*")) == before


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_a_long_sql_query(cli):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    try:
        assert cli("sql", "SELECT max(hash(range)) FROM range(1e13::BIGINT)").status == 130
    finally:
        signal.signal(signal.SIGINT, before)
