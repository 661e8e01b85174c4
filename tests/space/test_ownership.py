"""What the user has stored outlasts a training, an import or an update, or else that is refused."""

import numpy as np
import pytest

from tests.space.worlds import ALL, CORE, WORLDS, column, imported, items, lines, numbers, sales, table, words
from x2vec import DataError, NotFoundError
from x2vec.core import progress
from x2vec.registry import KINDS

KEYED = [name for name, world in WORLDS.items() if not world.numbered]
NUMBERED = [name for name, world in WORLDS.items() if world.numbered]


def test_every_kind_has_a_world():
    assert set(KINDS) <= set(WORLDS)


def test_an_import_does_not_replace_a_trained_space(store, cli, tmp_path):
    items(store, ALL)
    (tmp_path / "one.csv").write_text("key,dim_0,dim_1,dim_2,dim_3\nnew,1,2,3,4\n")
    refused = cli("import", "s", tmp_path / "one.csv")
    assert (refused.status, store["s"].version) == (1, 1)
    assert all(part in refused.err for part in ("14 keys", "x2vec add", "--force"))
    with pytest.raises(DataError, match='kind "items"'):
        words(store, ALL)
    assert cli("import", "s", tmp_path / "one.csv", "--force").status == 0
    assert store["s"].keys == ["new"]


@pytest.mark.parametrize("things", [[0], list(range(20, 40))])
def test_an_import_does_not_replace_most_keys(store, things):
    imported(store, ALL)
    with pytest.raises(DataError, match="x2vec add"):
        imported(store, things)
    assert len(imported(store, things, force=True)) == len(things)


def test_importing_again_keeps_the_metric_and_every_edit(store):
    space = imported(store, ALL, metric="dot").set_attributes({"key": ["k1"], "stock": [5]})
    space.add(["k2", "new"], np.ones((2, 4)), labels=["Two", None]).remove("k3").build_index("hnsw")
    space = imported(store, ALL)
    assert (space.metric, space.info()["index"]["kind"], "k3" in space) == ("dot", "hnsw", False)
    assert (column(space, "stock"), column(space, "label")) == ({"k1": 5}, {"k2": "Two"})
    assert space[["k2", "new"]].tolist() == [[1] * 4] * 2
    # Where the file itself has a newer vector, that is the one.
    vectors = numbers(ALL, 4).astype(np.float32)
    vectors[2] = 2
    assert store.import_vectors("s", ([f"k{n}" for n in ALL], vectors))["k2"].tolist() == [2] * 4


@pytest.mark.parametrize("kind", WORLDS)
def test_a_retrain_keeps_added_keys_and_leaves_removed_ones_out(store, kind):
    world = WORLDS[kind]
    removed = world.key(9, ALL)
    world.train(store, ALL).add(["new"], [[1, 2, 3, 4]], ["New"], {"stock": [2]}).remove(removed)
    space = world.train(store, ALL)
    assert (len(space), removed in space, space["New"].tolist()) == (14, False, [1, 2, 3, 4])
    assert column(space, "stock") == {"new": 2}


@pytest.mark.parametrize("kind", WORLDS)
def test_an_added_vector_that_no_longer_fits_is_refused_with_a_count(store, kind):
    train = WORLDS[kind].train
    train(store, ALL).add(["new"], [[1, 2, 3, 4]])
    with pytest.raises(DataError, match=r"1 key that you added \(new\).*`force`"):
        train(store, ALL, dim=3)
    assert store["s"].version == 2
    assert "new" not in train(store, ALL, dim=3, force=True)


def test_an_added_vector_is_not_carried_into_other_coordinates(store):
    imported(store, ALL).add(["new"], [[1, 2, 3, 4]])
    with pytest.raises(DataError, match="do not fit"):
        store.import_vectors("s", ([f"k{n}" for n in ALL], numbers(ALL, 4)[:, ::-1]))


def test_a_key_that_was_embedded_and_added_passes_to_a_fuller_export(store):
    space = table(store, ALL[:10])
    space.add(space.embed([{"id": "k10", **dict(zip("abcde", numbers([10], 5)[0], strict=True))}]))
    assert len(table(store, ALL)) == 14
    assert "k10" not in table(store, [*CORE, 12, 13])


@pytest.mark.parametrize("kind", KEYED)
def test_a_key_that_misses_a_training_keeps_its_columns(store, kind):
    train = WORLDS[kind].train
    train(store, ALL).set_attributes({"key": ["k12", "k13"], "stock": [5, 6]}, key="key").remove("k11")
    space = train(store, CORE)
    assert (column(space, "stock"), space.similar("k0", where="stock > 0")) == ({}, [])
    space.set_attributes({"key": ["k13"], "stock": [0]}, key="key")
    space = train(store, ALL)
    assert (column(space, "stock"), "k11" in space) == ({"k12": 5, "k13": 0}, False)


@pytest.mark.parametrize("kind", NUMBERED)
def test_edits_follow_numbered_rows_that_move(store, kind):
    world, moved = WORLDS[kind], [*ALL[:0:-1], 20, 0]
    world.train(store, ALL).set_attributes({"key": [world.key(3, ALL)], "who": ["ann"]}).remove(
        world.key(5, ALL)
    )
    world.train(store, [thing for thing in ALL if thing != 5])
    space = world.train(store, moved)
    assert column(space, "who") == {world.key(3, moved): "ann"}
    assert set(space) == {world.key(thing, moved) for thing in moved if thing != 5}
    with pytest.raises(DataError, match="1 row that the input no longer has"):
        world.train(store, [21 if thing == 3 else thing for thing in moved])


def test_numbered_rows_are_followed_into_an_export_with_more_columns_or_a_key(store):
    rows = dict(zip("abc", numbers(ALL, 3).T, strict=True))
    store.train_table("s", rows).set_attributes({"key": ["0"], "who": ["ann"]})
    rows = {name: values[::-1] for name, values in rows.items()} | {"id": [f"k{n}" for n in ALL[::-1]]}
    assert column(store.train_table("s", rows), "who") == {"13": "ann"}
    assert column(store.train_table("s", rows, key="id"), "who") == {"k0": "ann"}
    assert column(store.train_table("s", rows), "who") == {"13": "ann"}


def test_the_rows_of_an_imported_matrix_keep_their_numbers_unless_they_move(store):
    store.import_vectors("s", numbers(ALL, 4)).set_attributes({"key": ["0"], "who": ["ann"]})
    assert column(store.import_vectors("s", numbers(ALL[::-1], 4)), "who") == {"13": "ann"}
    assert column(store.import_vectors("s", numbers(ALL, 6)), "who") == {"13": "ann"}


def test_a_value_set_over_the_inputs_stands_until_the_input_changes_it(store):
    rows = {"id": list("abcd"), "x": [1.5, 2, 4, 8], "price": [1, 2, 3, 4], "old": [1] * 4}
    store.train_table("s", rows, key="id").set_attributes(
        {"id": list("abc"), "price": [7, None, 3], "note": list("xyz")}
    )
    del rows["old"]
    space = store.train_table("s", rows, key="id")
    assert (column(space, "price"), "old" in space.info()["columns"]) == ({"a": 7, "c": 3, "d": 4}, False)
    space = store.train_table("s", rows | {"price": [9, 2, 5, 6], "note": list("pqrs")}, key="id")
    assert column(space, "price") == {"a": 9, "c": 5, "d": 6}
    assert column(space, "note") == {"a": "x", "b": "y", "c": "z", "d": "s"}


def test_a_catalogue_undoes_newer_stock_only_where_it_has_changed(store):
    catalogue = {"sku": ["k0", "k1", "k13"], "stock": [1, 1, 1]}
    items(store, ALL, attributes=catalogue).set_attributes({"sku": ["k0", "k1"], "stock": [0, 0]})
    assert column(items(store, CORE), "stock") == {"k0": 0, "k1": 0}
    space = items(store, ALL, attributes=catalogue | {"stock": [1, 9, 1]})
    assert column(space, "stock") == {"k0": 0, "k1": 9, "k13": 1}


def test_an_index_that_cannot_be_kept_is_refused(store):
    imported(store, ALL).build_index("kdtree")
    with pytest.raises(DataError, match="kdtree"):
        imported(store, ALL, dim=100)


def test_a_retrain_keeps_sent_events_that_are_newer_than_its_input(store):
    sent = [sales(["k0 late"], order, f"c{order}") for order in (100, 200)]
    items(store, ALL).update(sent[0]).update(sent[1])
    assert column(items(store, ALL), "count")["late"] == 2
    assert column(items(store, ALL, more=sent[0]), "count")["late"] == 2  # a fuller export, still behind
    mistyped = sales(["k0 k1"], 10**7)
    space = items(store, ALL[2:], more=sent[0] + mistyped)
    assert (column(space, "count")["late"], space.recommend(user="c200").notices) == (2, [])
    with pytest.raises(DataError, match=r"sent by `update` \(2 events"):
        items(store, ALL, basket=None, session="order")
    window = sales(lines(ALL), 300)  # has slid past them
    assert "late" not in store.train_items(
        "s", window, item="sku", basket="order", time="when", method="svd", dim=4
    )


def test_a_retrain_counts_sent_baskets_without_times_once(store):
    baskets, options = (
        [line.split() for line in lines(ALL)],
        {"per_line": True, "method": "svd", "min_count": 1},
    )
    before = column(store.train_items("s", baskets, **options), "count")["k0"]
    assert column(store["s"].update(baskets[:1]), "count")["k0"] == before + 1
    assert column(store.train_items("s", baskets, **options), "count")["k0"] == before + 1
    assert column(store.train_items("s", baskets + baskets[:1], **options), "count")["k0"] == before + 1
    assert (
        column(store.train_items("s", baskets, **options), "count")["k0"] == before
    )  # the input had taken it over


@pytest.mark.parametrize("new", [[["milk", "tea"]], [["milk", "tea"]] * 6, [["jam", "tea"], ["milk", "tea"]]])
def test_baskets_that_others_have_bought_before_are_no_overlap(store, new):
    draws = np.random.default_rng(0).integers(2, size=500)
    space = store.train_items("s", [[("milk", "jam")[n], "tea"] for n in draws], per_line=True, method="svd")
    assert column(space.update(new), "count")["tea"] == 500 + len(new)


def test_a_retrain_needs_the_text_that_was_sent(store):
    sent = ["k0 k5 k2 k7 k0", "k3 k3 k3 fresh"]
    words(store, ALL).update(sent)
    with pytest.raises(DataError, match=r"sent by `update` \(9 events or words"):
        words(store, ALL)
    assert "fresh" in words(store, ALL[2:], more=sent[::-1])
    assert "fresh" not in words(store, ALL)


def test_an_update_published_during_a_training_is_not_lost(store):
    space = words(store, ALL)

    def corpus():
        space.update(["k1 k1 k1 k1 k1"])
        yield from lines(ALL)

    with pytest.raises(DataError, match="sent by `update`"):
        store.train_words("s", corpus(), method="svd", dim=4, min_count=1)


def test_a_version_whose_filter_would_fail_is_not_published(store):
    space, new = items(store, ALL), sales(["k0 k1"], 100)
    space.outliers(neighbours=3)
    space.cluster("gmm", k=2)
    space.set_attributes({"sku": ["k1"], "stock": [1]})
    space.set_default_filter("NOT outlier AND cluster_confidence > 0 OR stock > 0")
    for change in (
        lambda: space.update(new),
        lambda: items(store, ALL),
        lambda: space.cluster(k=2),
        lambda: space.drop_attributes("stock"),
    ):
        with pytest.raises(DataError, match=r"filter.*not a column"):
            change()
        assert store["s"].recommend("k0")
    assert space.update(new, force=True).recommend("k0")


@pytest.mark.parametrize(
    "edit", [lambda space: space, lambda space: space.remove("k1")], ids=["replaced", "removed"]
)
def test_a_key_with_a_new_vector_is_in_no_earlier_analysis(store, edit):
    space = imported(store, ALL, attributes={"team": [None, None, *"ab" * 6]})
    space.cluster(k=2)
    space.map("pca")
    space.outliers(neighbours=3)
    space.save_prediction("team")
    edit(space).add(["k0", "k1"], [space["k0"], [9, 9, 9, 9]])
    for _ in "with a delta", "folded":
        for name in "cluster", "map_x", "outlier_score", "predicted_team":
            assert ("k0" in column(space, name), "k1" in column(space, name)) == (True, False)
        assert space.stored_clustering().assignments[space.keys.index("k1")] == -1
        store.compact()
        space.refresh()
    space.cluster(k=2)
    assert ("k1" in column(space, "cluster"), "k1" in column(space, "map_x")) == (True, False)


def test_a_key_replaced_while_an_analysis_runs_is_left_out_of_it(store):
    space = imported(store, ALL)
    store["s"].add(["k1"], [[9, 9, 9, 9]])
    space.cluster(k=2)
    assert set(column(space, "cluster")) == set(space) - {"k1"}


def test_a_rollback_of_the_training_keeps_todays_edits(store, cli):
    first = items(store, ALL).set_attributes({"sku": ["k1", "k2"], "stock": [1, 1]}).snapshot()
    space = items(store, ALL, method="skipgram").update(sales(["k0 k3"], 100, "ann"))
    space.set_attributes({"sku": ["k1"], "stock": [0]}).set_default_filter("stock > 0")
    space.add(["new"], [[1, 2, 3, 4]]).remove("k9")
    assert cli("rollback", "s", "--training").status == 0  # the model before the update
    assert space.refresh().info()["method"] == "skipgram"
    space.rollback(training=True)
    assert (space.info()["method"], space["k5"].tolist()) == ("svd", first["k5"].tolist())
    assert [hit.key for hit in space.recommend(user="ann")] == ["k2"]
    assert (space["new"].tolist(), "k9" in space) == ([1, 2, 3, 4], False)
    assert column(space.update(sales(["k4 k5"], 101)), "count")["k3"] == column(first, "count")["k3"] + 1


def test_a_rollback_of_the_training_needs_an_earlier_one(store):
    with pytest.raises(NotFoundError, match="no earlier training"):
        imported(store, ALL).remove("k1").rollback(training=True)


def test_a_plain_rollback_says_which_edits_it_undoes(store):
    space = items(store, ALL).update(sales(["k0 k3"], 100))
    space.set_attributes({"sku": ["k1", "k2"], "stock": [0, 1]}).set_default_filter("stock > 0")
    space.add(["new"], [[1, 2, 3, 4]]).remove("k9").build_index("hnsw")
    with progress.recorded_notices() as notices:
        space.rollback(1)
    undone = (
        "adding 1 key (new)",
        "removing 1 key (k9)",
        '"stock" for 2 keys',
        '"stock > 0"',
        "index",
        "1 update",
    )
    assert [part for part in undone if part not in notices[-1]] == []
    with progress.recorded_notices() as notices:
        space.rollback(1)
    assert notices == []
