"""Where features meet: what one command stored, after the next ones."""

import json

import numpy as np
import pytest

import x2vec
from tests.space.worlds import ALL, SALES, WORLDS, column, files_holding, items, lines, sales, words
from x2vec.core.progress import recorded_notices

SIZES = ["1.10", "12E3", "(7)", "500"]


def csv(path, **columns):
    rows = zip(*columns.values(), strict=True)
    path.write_text("\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)]))
    return path


def flip(store, role):
    part = store["s"]._loaded.manifest.parts[role]
    path = store.path / "spaces/s/parts" / part.file
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o600)
    path.write_bytes(content)


READERS = {
    "import": lambda store, path, **o: store.import_vectors("s", path, vector="dim_*", **o),
    "table": lambda store, path, **o: store.train_table("s", path, key="key", columns="dim_*", **o),
    "series": lambda store, path, **o: store.train_series("s", path, window=2, columns="dim_*", **o),
    "documents": lambda store, path, **o: store.train_documents(
        "s", path, key="key", text_column="text", method="tfidf", **o
    ),
}


def export(folder, **columns):
    return csv(
        folder / "in.csv",
        key="abcd",
        dim_0=[1, 0, 2, 5],
        dim_1=[0, 1, 1, 3],
        text=["x y", "y z", "x z", "z w"],
        **columns,
    )


@pytest.mark.parametrize("reader", READERS)
def test_a_text_column_stays_text_in_the_next_input(store, tmp_path, reader):
    READERS[reader](store, export(tmp_path, size=["S", "XL", "M", "500 ml"]))
    stored = list(column(READERS[reader](store, export(tmp_path, size=SIZES)), "size").values())
    assert stored == SIZES[: len(stored)] != []


@pytest.mark.parametrize("reader", READERS)
def test_a_column_of_dates_takes_no_numbers_without_force(store, tmp_path, reader):
    options = {"time": "at"} if reader == "series" else {}
    at = [f"2024-02-0{day}" for day in range(1, 5)]
    READERS[reader](store, export(tmp_path, at=at, day=["2024-01-31"] * 4), **options)
    with pytest.raises(x2vec.DataError, match=r'"day".*as DATE.*`force`'):
        READERS[reader](store, export(tmp_path, at=at, day=[45322] * 4), **options)
    forced = READERS[reader](store, export(tmp_path, at=at, day=[45322] * 4), force=True, **options)
    assert set(column(forced, "day").values()) == {45322}


def test_numbers_among_a_few_words_are_read_alike_each_time(store, tmp_path):
    for prices in ["$12", "$7", "$30", "ask"], ["$12", "$7", "$30", "ask"], ["$12", "$7", "$30", "$1"]:
        assert READERS["import"](store, export(tmp_path, price=prices)).count("price > 10") == 2


def test_a_value_that_equals_the_inputs_is_still_the_users(store):
    vectors = list("abcd"), np.eye(4)
    store.import_vectors("s", vectors, attributes={"stock": [5, 6, 7, 8]})
    store["s"].set_attributes({"key": list("abcd"), "stock": [5, 0, 7, 1]})
    assert column(store.import_vectors("s", vectors), "stock") == {"a": 5, "b": 0, "c": 7, "d": 1}
    newer = store.import_vectors("s", vectors, attributes={"stock": [9, 6, 7, 8]})
    assert column(newer, "stock") == {"a": 9, "b": 0, "c": 7, "d": 1}


@pytest.mark.parametrize("edit", ["add", "attributes", "a file"])
def test_a_field_that_a_record_leaves_out_keeps_its_value(store, tmp_path, edit):
    space = store.import_vectors("s", (list("abc"), np.eye(3)), attributes={"genre": list("xyz")})
    records = [{"volume": 2}, {"genre": "new"}, {"genre": None}]
    keyed = [{"key": key, **record} for key, record in zip("abc", records, strict=True)]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, keyed)))
    if edit == "add":
        space.add(list("abc"), np.eye(3), attributes=records)
    else:
        space.set_attributes(keyed if edit == "attributes" else tmp_path / "set.jsonl")
    assert (column(space, "genre"), column(space, "volume")) == ({"a": "x", "b": "new"}, {"a": 2})


def test_an_added_word_is_still_the_users_after_an_update(store):
    words(store, ALL).add("mine", [1, 2, 3, 4]).update(["k0 k1 k2"])
    with pytest.raises(x2vec.DataError, match="1 key that you added"):
        words(store, ALL, ["k0 k1 k2"], dim=3)


@pytest.mark.parametrize("options", [{"min_count": 30}, {"keep_case": True}, {"phrases": True}])
def test_sent_text_is_recognised_under_other_options(store, topic_lines, options):
    old = topic_lines[:1000]
    new = [f"{line.title()} seldom{at % 25}" for at, line in enumerate(topic_lines[1000:1200])]
    store.train_words("s", old, method="svd", dim=4).update(new)
    with pytest.raises(x2vec.DataError, match="sent by `update`"):
        store.train_words("s", topic_lines[:1000] + topic_lines[1200:], method="svd", dim=4, **options)
    assert store.train_words("s", old + new, method="svd", dim=4, **options).version == 3


def test_a_rollback_across_another_dim_does_not_carry_added_vectors(store, topic_lines):
    for seed, dim in enumerate([16, 8, 16]):
        space = store.train_words("s", topic_lines, dim=dim, epochs=3, seed=seed)
    space.add("twin", space["t0w0"])
    with pytest.raises(x2vec.DataError, match="1 key that you added"):
        space.rollback(1, training=True)


def test_a_retrain_over_damaged_statistics_keeps_the_coordinates(store, topic_lines):
    space = store.train_words("s", topic_lines, dim=16, epochs=3)
    space.add("twin", space["t0w0"])
    flip(store, "statistics")
    assert store.train_words("s", topic_lines, dim=16, epochs=3, seed=1).similarity("twin", "t0w0") > 0.8


def test_a_rollback_of_the_training_keeps_the_chosen_metric(store):
    WORLDS["imported"].train(store, ALL)
    space = WORLDS["imported"].train(store, ALL, metric="dot").rollback(training=True)
    assert (space.metric, space.similarity("k0", "k0")) == ("dot", pytest.approx(space["k0"] @ space["k0"]))


def knows(space, customer):
    return "no history" not in " ".join(space.recommend(user=customer).notices)


@pytest.mark.parametrize("role", ["statistics", "rows"])
def test_sent_events_outlast_damage_to_another_part(store, role):
    items(store, ALL).update(sales(["k0 k1"], 100, "ann"))
    flip(store, role)
    assert knows(items(store, ALL), "ann")


def test_events_that_are_sent_while_a_training_runs_are_kept(store):
    space = items(store, ALL)

    def export():
        space.update(sales(["k0 k1"], 100, "ann"))
        yield from sales(lines(ALL))

    assert knows(store.train_items("s", export(), method="svd", dim=4, min_count=1, **SALES), "ann")
    assert knows(items(store, ALL), "ann")


def test_older_sent_events_that_the_input_lacks_are_counted(store):
    items(store, ALL).update(
        [row | {"order": 900 + row["order"]} for row in sales(["k12 k13"] * 2, 5, "till")]
    )
    with recorded_notices() as notices:
        items(store, ALL)
    assert "The input covers the time of 2 sent events that it lacks, so they go." in notices


def test_a_catalogues_names_and_products_outlast_a_retrain_without_it(store):
    catalogue = {"sku": ["k0", "unsold"], "title": ["First", "Brand new"], "stock": [1, 2]}
    items(store, ALL, attributes=catalogue, label="title")
    for _ in range(2):
        space = items(store, ALL)
        assert column(space, "label") == {"k0": "First", "unsold": "Brand new"}
        assert column(space, "stock") == {"k0": 1, "unsold": 2}


def test_a_restored_backup_brings_no_erased_customer_back(store, tmp_path):
    items(store, ALL).forget("regular-0")
    store.backup(tmp_path / "copy")
    store["s"].forget("regular-1")
    x2vec.open(tmp_path / "copy").backup(store.path, force=True)
    assert files_holding(store.path, "regular-1") == []
    assert [knows(items(store, ALL, force=True), f"regular-{n}") for n in range(3)] == [False, False, True]


def test_a_backup_does_not_replace_a_list_of_erased_customers_that_was_begun_apart(store, tmp_path):
    items(store, ALL)
    store.backup(tmp_path / "copy")
    store["s"].forget("regular-1")
    x2vec.open(tmp_path / "copy")["s"].forget("regular-2")
    with pytest.raises(x2vec.DataError, match="erased customers of its own"):
        store.backup(tmp_path / "copy", force=True)


def test_a_lost_list_of_erased_customers_can_be_made_again(store):
    items(store, ALL).forget("regular-0")
    (listing := store.path / "spaces/s/forgotten.json").write_text("{")
    with pytest.raises(x2vec.DamagedError, match="delete it"):
        store["s"].remove("k0")
    listing.unlink()
    assert not knows(store["s"].forget("regular-1"), "regular-1")


def test_customers_that_stand_for_baskets_can_be_erased(store):
    rows = sales(lines(ALL))
    store.train_items("s", rows, item="sku", basket="who", method="svd", dim=2, min_count=1).forget(
        "regular-1"
    )
    assert files_holding(store.path, "regular-1") == []


def test_with_every_customer_erased_there_is_nothing_to_evaluate(store):
    with pytest.raises(x2vec.DataError, match="too little data"):
        items(store, ALL).forget([f"regular-{n}" for n in range(3)]).evaluate()
