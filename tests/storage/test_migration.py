"""Format 1 kept no record of the user's edits. They are found all the same, and outlast a training."""

import tarfile
from pathlib import Path

import pytest

import x2vec
from tests.space.worlds import ALL, CATALOGUE, WORLDS, column, files_holding, items, numbered_table, words

FIRST_CHANGES = {
    "none": lambda store: None,
    "an edit": lambda store: store["s"].add(["other"], [[1, 1, 1, 1]]).remove("other"),
    "compact": lambda store: store.compact(keep=1),
}


def opened(kind, folder):
    with tarfile.open(Path(__file__).with_name("stores") / "format-1-edited.tar.xz") as archive:
        members = [member for member in archive if member.name.startswith(f"./{kind}/")]
        archive.extractall(folder, members, filter="data")
    return x2vec.open(folder / kind)


@pytest.mark.parametrize("first", FIRST_CHANGES)
@pytest.mark.parametrize("kind", WORLDS)
def test_edits_of_format_1_outlast_a_training(kind, first, tmp_path):
    store, world = opened(kind, tmp_path), WORLDS[kind]
    FIRST_CHANGES[first](store)
    space = world.train(store, ALL, **({"more": ["k0 k0 k1"]} if kind == "words" else {}))
    kept = {world.key(thing, ALL) for thing in ALL if thing not in (9, 10)}
    assert set(space) == kept | {"new"} | ({"late"} if kind == "items" else set())
    assert (column(space, "stock"), space["New"].tolist()) == ({world.key(3, ALL): 5}, [1, 2, 3, 4])
    assert {row["status"] for row in store.check()} == {"ok"}


@pytest.mark.parametrize("kind", ["numbered table", "numbered documents", "images"])
def test_no_edit_of_format_1_lands_on_another_row(kind, tmp_path):
    store, world, moved = opened(kind, tmp_path), WORLDS[kind], ALL[::-1]
    with pytest.raises(x2vec.DataError, match="no longer has"):
        world.train(store, moved)
    assert column(world.train(store, moved, force=True), "stock") in ({}, {world.key(3, moved): 5})


def test_the_catalogue_of_format_1_does_not_undo_newer_stock(tmp_path):
    space = items(opened("catalogue", tmp_path), ALL, attributes=CATALOGUE)
    assert column(space, "stock") == {"k0": 0, "k1": 6}


def test_equal_rows_of_format_1_do_not_hide_the_others(tmp_path):
    space = numbered_table(opened("equal rows", tmp_path), [13, *ALL[:10], 0])
    assert column(space, "stock") == {"4": 5}


def test_text_that_was_sent_to_format_1_is_not_dropped(tmp_path):
    with pytest.raises(x2vec.DataError, match="sent by `update`"):
        words(opened("words", tmp_path), ALL)


def test_versions_of_format_1_are_erased_copied_and_rolled_back_to(tmp_path):
    store, copy = opened("items", tmp_path), x2vec.open(tmp_path / "copy")
    store.backup(copy.path)
    assert copy["s"].attributes().equals(store["s"].attributes())
    space = store["s"].forget(["ann@example.org", "regular-1"])
    assert files_holding(store.path, "ann@example.org") == files_holding(store.path, "regular-1") == []
    assert ("k10" in space.rollback(training=True), column(space, "stock")) == (False, {"k3": 5})
    assert len(space.rollback(1)) == len(items(store, ALL)) == 14
    assert store.backup(copy.path)[0]["version"] == store["s"].version
