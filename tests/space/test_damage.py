"""Damage is found, is not passed on, and costs no more than it must. Other failures are not called damage."""

import errno
import os
import shutil
import subprocess
import sys

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest

import x2vec
from tests.space.worlds import ALL, column, imported, items, numbers, table
from x2vec import DataError, StoreError


def part(store, role):
    return max(store.path.glob(f"spaces/s/parts/{role}-*"), key=lambda path: path.stat().st_mtime_ns)


def rewrite(path, change):
    data = change(path.read_bytes())
    path.unlink()
    path.write_bytes(data)


def scramble(data):
    """Every block but the headers, so that the file still begins as a database."""
    return data[:12_288] + bytes(255 - byte for byte in data[12_288:])


def files(store):
    return {path for path in store.path.glob("spaces/**/*") if path.is_file()}


@pytest.mark.parametrize("missing", ["versions", "versions/000002.json"])
def test_nothing_deletes_parts_whose_manifests_are_yet_to_come(store, cli, tmp_path, missing):
    imported(store, ALL)
    imported(store, ALL, dim=3)
    shutil.move(store.path / "spaces/s" / missing, tmp_path / "away")
    before, checked = files(store), cli("check")
    assert (checked.status, "manifest" in checked.out + checked.err) == (int(missing == "versions"), True)
    cli("compact", "--keep", "1")
    if missing == "versions":
        with pytest.raises(DataError, match="no manifest"):
            imported(store, ALL)
    assert files(store) == before
    shutil.move(tmp_path / "away", store.path / "spaces/s" / missing)
    assert store["s"].dim == 3


def test_a_damaged_lookup_reaches_no_export_or_edit(store, tmp_path):
    expected = imported(store, ALL).vectors.copy()
    rewrite(
        part(store, "lookup"),
        lambda data: data.replace(b"k12k13", b"k12kXX").replace(expected[3].tobytes(), bytes(16)),
    )
    space = store["s"]
    space.export(tmp_path / "out.parquet")
    for found in pq.read_table(tmp_path / "out.parquet"), space.to_arrow():
        assert found.select(["key", "vector"]).to_pydict() == {
            "key": [f"k{n}" for n in ALL],
            "vector": expected.tolist(),
        }
    assert np.array_equal(space.vectors, expected)
    assert set(space.similar_batches(k=1).read_all()["query"].to_pylist()) == {f"k{n}" for n in ALL}
    assert x2vec.open(store.path, verify=True)["s"]["k3"].tolist() == expected[3].tolist()
    assert len(space.add(["k13"], [[1, 1, 1, 1]])) == 14
    assert store.sql("SELECT count(*) AS n FROM s WHERE key = 'k13'")["n"].to_pylist() == [1]


def test_check_finds_a_key_that_is_there_twice(store, monkeypatch):
    space = imported(store, ALL)
    monkeypatch.setattr("x2vec.space.loaded.Loaded.row_of_key", lambda *_: None)
    space.add(["k1"], [[1, 1, 1, 1]])
    assert "several rows have the key k1" in store.check()[-1]["detail"]


def test_every_changed_byte_of_a_manifest_is_found(store):
    imported(store, ALL)
    path = store.path / "spaces/s/versions/000001.json"
    sound = path.read_bytes()
    for at in range(len(sound)):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 3]) + sound[at + 1 :])
        with pytest.raises(StoreError, match="is damaged"):
            store["s"]
    assert [row["status"] for row in store.check()] == ["damaged"]


@pytest.mark.parametrize("role", ["rows", "attributes", "statistics", "model", "edits", "delta"])
def test_a_damaged_part_stops_neither_a_forced_training_nor_other_spaces(store, cli, role):
    items(store, ALL).set_attributes({"sku": ["k1"], "stock": [5]}).remove("k9")
    for name in "a", "z":
        store.import_vectors(name, np.eye(2))
    rewrite(part(store, role), scramble)
    assert cli("sql", "SELECT count(*) AS n FROM a JOIN z USING (key)", "--format", "json").json == [{"n": 2}]
    with pytest.raises(StoreError, match=f"its {role} cannot be read"):
        x2vec.open(store.path, verify=True)["s"]
    if role in ("edits", "delta"):
        with pytest.raises(DataError, match="which are damaged"):
            items(store, ALL)
        assert len(items(store, ALL, force=True)) == 14
    else:
        space = items(store, ALL)
        assert (column(space, "stock"), "k9" in space) == ({"k1": 5}, False)


def test_damage_that_a_query_meets_is_named(store, cli):
    store.import_vectors("s", numbers(range(3000), 64))
    rewrite(part(store, "rows"), lambda data: data[:300_000] + bytes(100) + data[300_100:])
    assert "s is damaged: its rows" in cli("sql", "SELECT sum(list_sum(vector::FLOAT[])) FROM s").err


def test_a_damaged_manifest_needs_force_to_be_trained_over(store):
    table(store, ALL).set_attributes({"id": ["k1"], "stock": [5]}).remove("k9")
    (store.path / "spaces/s/versions/000003.json").write_text("{")
    with pytest.raises(DataError, match="version 3, whose manifest is damaged"):
        table(store, ALL)
    assert column(table(store, ALL, force=True), "stock") == {"k1": 5}


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on open files")
def test_too_many_open_files_is_no_damage(store):
    imported(store, ALL, attributes={"n": ALL}).remove("k1")
    script = """
import os, resource, sys, x2vec
store, held = x2vec.open(sys.argv[1]), []
store["s"].similar("k0")
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
while len(held) < 64:
    try:
        store["s"]
        held.append(os.open(os.devnull, os.O_RDONLY))
    except x2vec.StoreError as error:
        sys.exit(str(error))
"""
    message = subprocess.run(
        [sys.executable, "-c", script, store.path], capture_output=True, text=True
    ).stderr
    assert ("Too many open files" in message, "damaged" in message) == (True, False)


@pytest.mark.parametrize(
    ("target", "error", "raised"),
    [
        ("mmap.mmap", OSError(errno.ENOMEM, "Cannot allocate memory"), StoreError),
        ("x2vec.storage.version.attach_parts", duckdb.OutOfMemoryException("no memory"), MemoryError),
    ],
)
def test_too_little_memory_is_no_damage_and_loses_nothing(store, monkeypatch, target, error, raised):
    def fail(*_, **__):
        raise error

    table(store, ALL).add(["new"], [[1, 1, 1, 1]])
    monkeypatch.setattr(target, fail)
    for call in lambda: store["s"], lambda: table(store, ALL, force=True):
        with pytest.raises(raised, match="memory") as caught:
            call()
        assert "damaged" not in str(caught.value)


def test_compacting_frees_a_full_disk_before_it_writes(store, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    for dim in 2, 3, 4:
        space = imported(store, ALL, dim=dim)
    space.remove("k1")
    monkeypatch.setattr("x2vec.storage.writer.Writer.write_part", full)
    monkeypatch.setattr("pathlib.Path.touch", full)
    with pytest.raises(StoreError, match="No space left"):
        store.compact(keep=1)
    assert sorted(path.name.split("-")[0] for path in files(store)) == [
        "000004.json",
        "delta",
        "lookup",
        "rows",
    ]
    assert len(store["s"]) == 13


def test_compacting_keeps_earlier_versions_while_the_last_is_damaged(store):
    imported(store, ALL)
    store.import_vectors("s", ([f"k{n}" for n in range(3000)], numbers(range(3000), 64)))
    rewrite(part(store, "rows"), lambda data: data[:300_000] + bytes(100) + data[300_100:])
    with pytest.raises(StoreError, match="damaged"):
        store.compact(keep=1)
    assert len(store.rollback("s")) == 14
