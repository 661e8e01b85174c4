"""A backup is whole whatever others do meanwhile, copies only what is new, and overwrites nobody's data."""

import subprocess
import sys

import numpy as np
import pytest

import x2vec
from tests.space.worlds import ALL, column, files_holding, imported, items, sales
from x2vec import DataError, StoreError, UsageError

WRITER = """
import sys, numpy as np, x2vec, x2vec.space.edits, x2vec.storage.writer
x2vec.space.edits._DELTA_FLOOR, x2vec.storage.writer.KEPT_RECENT = 3, 1  # so that parts keep vanishing
space = x2vec.open(sys.argv[1])["s"]
for number in range(2000):
    space.add([f"new{number}"], np.ones((1, 4)))
    print(flush=True)
"""


@pytest.fixture
def copy(tmp_path):
    return x2vec.open(tmp_path / "copy", verify=True)


def test_copies_of_a_store_that_is_being_written_are_whole(store, tmp_path):
    imported(store, ALL)
    with subprocess.Popen([sys.executable, "-c", WRITER, store.path], stdout=subprocess.PIPE) as writer:
        try:
            sizes = set()
            for number in range(12):
                writer.stdout.readline()
                copy = x2vec.open(tmp_path / f"copy{number % 3}")
                store.backup(copy.path)
                assert {row["status"] for row in copy.check()} == {"ok"}
                assert len(copy["s"]) == 13 + copy["s"].version
                sizes.add(len(copy["s"]))
        finally:
            writer.kill()
    assert len(sizes) > 1


def test_a_second_run_copies_only_what_is_new(store, copy, cli):
    space = imported(store, ALL)
    store.import_vectors("other", np.eye(2))
    assert [row["space"] for row in cli("backup", copy.path, "s", "--format", "json").json] == ["s"]
    pinned, inodes = copy["s"], {path: path.stat().st_ino for path in copy.path.rglob("*-*.*")}
    space.remove("k1")
    assert [row["files"] for row in store.backup(copy.path, "s") + store.backup(copy.path, "s")] == [1, 0]
    assert {path: path.stat().st_ino for path in inodes} == inodes
    assert (len(pinned), len(pinned.refresh()), len(pinned.snapshot(1))) == (14, 13, 14)
    store.compact(keep=1)
    store.backup(copy.path)
    files = [{path.name for path in each.path.rglob("*-*.*")} for each in (store, copy)]
    assert (files[0], list(copy)) == (files[1], ["other", "s"])


def test_a_copy_without_events_recommends_for_carts_and_knows_nobody(store, copy):
    space = items(store, ALL, rows="who <> 'regular-9'").update(sales(["k0 k1"], 100, "regular-7"))
    store.backup(copy.path)
    assert files_holding(copy.path, "regular-")
    assert [store.backup(copy.path, without_events=True)[0]["files"] for _ in "ab"] == [2, 0]
    assert files_holding(copy.path, "regular-") == files_holding(copy.path, "event_items") == []
    assert copy["s"].recommend(["k0", "k1"], explain=True) == space.recommend(["k0", "k1"])
    for call in (
        lambda s: s.recommend(user="regular-1"),
        lambda s: s.update(sales(["k0 k1"])),
        lambda s: s.evaluate(),
    ):
        with pytest.raises(UsageError, match="`without_events`"):
            call(copy["s"])


def test_the_next_backup_forgets_too(store, copy):
    space = items(store, ALL)
    store.backup(copy.path)
    space.forget("regular-1")
    store.backup(copy.path)
    items(copy, ALL)
    assert files_holding(copy.path, "regular-1") == []


@pytest.mark.parametrize("difference", ["edited", "another space", "dropped and made anew", "later"])
def test_nothing_but_an_earlier_backup_is_overwritten(store, copy, difference):
    space = imported(store, ALL)
    store.backup(copy.path)
    if difference == "edited":
        copy["s"].remove("k2")
        space.remove("k1").remove("k3")
    elif difference == "later":  # a restore over a store that has gone on
        space.remove("k1")
        store, copy = copy, store
    else:
        changed = copy if difference == "another space" else store
        changed.drop("s")
        imported(changed, ALL[:5])
    before = copy["s"].keys
    with pytest.raises(DataError, match="`force`"):
        store.backup(copy.path)
    assert copy["s"].keys == before
    store.backup(copy.path, force=True)
    assert (copy["s"].keys, copy["s"].versions()) == (store["s"].keys, store["s"].versions())


def test_damage_is_not_copied_and_a_backup_mends_it(store, copy):
    space = imported(store, ALL)
    store.backup(copy.path)
    space.set_attributes({"key": ["k1"], "stock": [1]})
    store.import_vectors("t", np.eye(2))
    for each, role in (store, "attributes"), (copy, "rows"):
        (path,) = each.path.glob(f"spaces/s/parts/{role}-*")
        path.unlink()
        path.write_bytes(b"damaged")
    with pytest.raises(StoreError, match="attributes"):
        store.backup(copy.path)
    assert (copy["s"].version, column(copy["s"], "stock"), "t" in copy) == (1, {}, True)


def test_a_backup_needs_a_store_and_another_folder(store, tmp_path):
    with pytest.raises(x2vec.NotFoundError):
        store.backup(tmp_path / "copy")
    imported(store, ALL)
    with pytest.raises(UsageError, match="in the store itself"):
        store.backup(store.path / "backup")
    store.path.chmod(0o700)
    store.backup(tmp_path / "copy")
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0
