"""Reading a DuckDB file that the user has open in the same process."""

import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from x2vec.core.errors import DataError
from x2vec.data.tables.read import read_table
from x2vec.data.tables.settings import TableSettings
from x2vec.sql.connection import literal

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX locks")

LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"


def is_locked(path):
    return (
        b"BlockingIOError" in subprocess.run([sys.executable, "-c", LOCK, path], capture_output=True).stderr
    )


def attached(path, options=""):
    return duckdb.connect().execute(f"ATTACH {literal(path)} AS mine {options}; USE mine")


def through_link(path):
    link = path.with_name("link.duckdb")
    link.symlink_to(path)
    return duckdb.connect(link)


OPENERS = {
    "connected": duckdb.connect,
    "configured": lambda path: duckdb.connect(path, config={"threads": 1}),
    "attached": attached,
    "linked": through_link,
    "connected read-only": lambda path: duckdb.connect(path, read_only=True),
    "attached read-only": lambda path: attached(path, "(READ_ONLY)"),
}


def created(path):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT 'a' AS key, [1, 0]::FLOAT[] AS vector")
    return path


def keys_in(path):
    return read_table(path, TableSettings(), ["key"]).text("key").to_pylist()


@pytest.mark.parametrize("how", OPENERS)
def test_committed_rows_are_read_and_the_lock_holds(tmp_path, store, monkeypatch, how):
    path, expected = created(tmp_path / "mine.duckdb"), ["a"]
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with OPENERS[how](path) as connection:
        if "read-only" not in how:
            connection.execute("INSERT INTO t VALUES ('b', [0, 1])")
            connection.execute("BEGIN; INSERT INTO t VALUES ('uncommitted', [1, 1])")
            expected.append("b")
        assert keys_in(path) == expected
        assert is_locked(path)
        assert store.import_vectors("s", path).keys == expected
        assert is_locked(path)
    assert not is_locked(path)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("name", ["mine.db", "mine.ddb"])
def test_vectors_come_from_every_suffix_of_a_database(tmp_path, store, name):
    with duckdb.connect(path := created(tmp_path / name)):
        assert store.import_vectors("s", path).keys == ["a"]
        assert is_locked(path)


MISTAKES = {
    "csv": lambda store, path: store.import_vectors("s", path, file_format="csv"),
    "parquet": lambda store, path: store.import_vectors("s", path, file_format="parquet"),
    "vectors": lambda store, path: store.import_vectors("s", path),
    "table": lambda store, path: store.train_table("s", path),
    "words": lambda store, path: store.train_words("s", path),
    "folder": lambda store, path: store.train_documents("s", path.parent),
    "images": lambda store, path: store.train_images("s", path),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_database_taken_for_something_else_keeps_its_lock(tmp_path, store, mistake):
    (folder := tmp_path / "data").mkdir()
    with duckdb.connect(path := created(folder / "mine.data")):
        with pytest.raises(DataError, match=r"mine\.data is a DuckDB file"):
            MISTAKES[mistake](store, path)
        assert is_locked(path)


def test_a_checkpoint_during_the_copy_loses_no_row(tmp_path, monkeypatch):
    pread, interruptions = os.pread, []

    def interrupted(descriptor, size, offset):
        chunk = pread(descriptor, size, offset)
        if offset == 0 and size > 1 << 20 and interruptions:
            connection.execute(interruptions.pop())
        return chunk

    monkeypatch.setattr(os, "pread", interrupted)
    with duckdb.connect(path := created(tmp_path / "mine.duckdb")) as connection:
        interruptions.append("UPDATE t SET key = 'b'; CHECKPOINT")
        assert keys_in(path) == ["b"]
        interruptions += ["UPDATE t SET key = key || 'c'; CHECKPOINT"] * 100
        with pytest.raises(DataError, match="kept changing"):
            keys_in(path)
        assert is_locked(path)


def test_reading_beside_a_thread_that_commits(tmp_path):
    done, committed = threading.Event(), ["a"]

    def commit(cursor):
        while not done.is_set():
            cursor.execute(f"INSERT INTO t VALUES ('{len(committed)}', [1, 1])")
            committed.append(str(len(committed)))

    with (
        duckdb.connect(path := created(tmp_path / "mine.duckdb")) as connection,
        ThreadPoolExecutor(1) as pool,
    ):
        writing = pool.submit(commit, connection.cursor())
        try:
            for _ in range(5):
                before = committed.copy()
                assert keys_in(path)[: len(before)] == before
        finally:
            done.set()
        writing.result()
