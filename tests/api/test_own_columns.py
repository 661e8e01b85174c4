import pytest


@pytest.fixture
def space(store, topic_lines):
    space = store.train_words("w", topic_lines[:300], method="svd", dim=6)
    space.map("pca")
    return space


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.jsonl"])
@pytest.mark.parametrize("removed", [[], ["t0w1"]])
def test_an_export_added_back_hides_none_of_our_columns(space, tmp_path, name, removed):
    before = space.attributes(sorted(space))
    space.export(tmp_path / name, where="key LIKE 't0%'")
    space.remove(removed).add(tmp_path / name)
    assert space.attributes(sorted(space)).equals(before)


def test_attributes_take_only_what_is_new(space):
    columns = list(space.info()["columns"])
    table = space.attributes(["t0w1", "t1w1"]).append_column("stock", [[1, 2]])
    assert set(space.set_attributes(table).info()["columns"]) == {*columns, "stock"}


def test_other_values_under_our_name_are_the_users(space):
    count = space.attributes("t0w1")["count"].to_pylist()
    space.add("t0w1", space["t0w1"], attributes={"count": [-1], "map_x": [7]})
    row = space.attributes("t0w1").to_pydict()
    assert (row["count"], row["x2vec_count"], row["map_x"]) == ([-1], count, [7])
