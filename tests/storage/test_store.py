import json

import duckdb
import numpy as np
import pytest

import x2vec
from x2vec import DataError, NotFoundError, StoreError, UsageError


def vectors(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 16)).astype(np.float32)


def part(store, role):
    manifest = json.loads(max(store.path.glob("spaces/s/versions/*.json")).read_text())
    return store.path / "spaces/s/parts" / manifest["parts"][role]["file"]


def damage(path, how):
    data = bytearray(path.read_bytes())
    path.unlink()
    if how == "flipped":
        data[-9] ^= 0xFF
    if how != "missing":
        path.write_bytes(data[: len(data) // 2] if how == "truncated" else data)


def disk_bytes(store):
    return sum(path.stat().st_size for path in store.path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "name", ["../out", "a/b", "..", ".", "", "/tmp/x", "a\\b", "a\0", "x" * 65, ".hidden", "a\n"]
)
def test_names_cannot_escape_the_store(store, name):
    with pytest.raises(UsageError, match="cannot name a space"):
        store.import_vectors(name, vectors(2))
    assert not store.path.exists()


def test_names_that_differ_by_case_are_refused(store):
    store.import_vectors("shop", vectors(2))
    with pytest.raises(UsageError, match="only by case"):
        store.import_vectors("Shop", vectors(2))


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "spaces/mine").mkdir(parents=True)
    with pytest.raises(StoreError, match="not an x2vec store"):
        x2vec.open(tmp_path)


@pytest.mark.parametrize("file", ["store.json", "spaces/s/versions/000001.json"])
def test_a_newer_format_is_refused_and_untouched(store, file):
    store.import_vectors("s", vectors(2))
    (store.path / file).write_text('{"format": 99}')
    before = sorted(store.path.rglob("*"))
    for action in (lambda s: s["s"], lambda s: s.import_vectors("s", vectors(3)), lambda s: s.compact()):
        with pytest.raises(StoreError, match=r"format 99.*Upgrade"):
            action(x2vec.open(store.path))
    assert sorted(store.path.rglob("*")) == before


def test_retraining_does_not_grow_the_store(store):
    store.import_vectors("s", vectors(500))
    once = disk_bytes(store)
    for seed in range(1, 20):
        space = store.import_vectors("s", vectors(500, seed))
    assert disk_bytes(store) < 3.1 * once
    assert [row["version"] for row in space.versions()] == [18, 19, 20]


def test_trainings_are_kept_however_many_adds_follow(store):
    store.import_vectors("s", vectors(5))
    space = store.import_vectors("s", vectors(6))
    for number in range(12):
        space.add(f"new{number}", vectors(1)[0])
    assert len(space.rollback(1)) == 5
    assert len(space.rollback()) == 18
    with pytest.raises(NotFoundError, match="no version 3"):
        space.rollback(3)


def test_a_small_add_writes_only_a_delta(store):
    space = store.import_vectors("s", vectors(4000))
    before = set(store.path.glob("spaces/s/parts/*"))
    space.add(["7", "new"], vectors(2, 1)).remove("9")
    assert {path.name.split("-")[0] for path in set(store.path.glob("spaces/s/parts/*")) - before} == {
        "delta"
    }
    assert space.diff(1) | {"moved": None} == {
        "space": "s",
        "old": 1,
        "new": 3,
        "added": ["new"],
        "removed": ["9"],
        "moved": None,
    }
    assert [row["key"] for row in space.diff(1)["moved"]] == ["7"]


def test_replacing_keeps_what_is_not_given(store):
    columns = {"price": [1, 2], "code": ["007", "x"]}
    space = store.import_vectors("s", (["a", "b"], vectors(2)), labels=["Apple", "Bean"], attributes=columns)
    space.add(["a", "c"], vectors(2, 1), attributes={"Price": ["1.5", "3"], "stock": [5, 6]})
    assert space.attributes(["a", "b", "c"]).to_pydict() == {
        "key": ["a", "b", "c"],
        "label": ["Apple", "Bean", None],
        "price": [1.5, 2, 3],
        "code": ["007", "x", None],
        "stock": [5, None, 6],
    }
    space.remove("Apple").add(["a"], vectors(1))
    assert space.attributes("a")["code"].to_pylist() == [None]


def test_bad_edits_change_nothing(store):
    space = store.import_vectors("s", vectors(3))
    for edit in (
        lambda: space.add(["x"], np.ones((1, 5))),
        lambda: space.add(["x"], np.full((1, 16), np.nan)),
        lambda: space.add(["x"], np.full((1, 16), -1e36)),
        lambda: space.add([""], vectors(1)),
        lambda: space.add(["x"], vectors(1), labels=["\udc80"]),
        lambda: space.add(["x"], vectors(1), labels=["one", "two"]),
        lambda: space.set_attributes({"key": ["nope"], "n": [1]}),
        lambda: space.set_attributes({"key": ["1", "1"], "n": [1, 2]}),
    ):
        with pytest.raises(DataError):
            edit()
    assert store["s"].version == 1


def test_users_columns_keep_their_names(store):
    columns = {"Row": [5, 6], "label": ["cat", "dog"], "vector": [1, 2], "rowid": [9, 8]}
    space = store.import_vectors("s", (["a", "b"], vectors(2)), attributes=columns).add(["a"], vectors(1))
    assert [hit.key for hit in space.similar(vectors(1), where="label = 'cat' AND \"row\" = 5")] == ["a"]
    assert store.sql("FROM s").column_names == ["key", "x2vec_label", *columns, "x2vec_vector"]


def test_an_emptied_space_still_works(store):
    space = store.import_vectors("s", vectors(2)).remove(["0", "1"])
    store.compact()
    assert space.refresh().similar(vectors(1)) == []
    assert space.add(["a"], vectors(1)).keys == ["a"]


@pytest.mark.parametrize("how", ["missing", "truncated", "flipped"])
@pytest.mark.parametrize("role", ["index", "lookup"])
def test_check_rebuilds_a_derived_part(store, role, how, caplog):
    expected = store.import_vectors("s", vectors(400)).build_index("ivf").similar("3", exact=True)
    damage(part(store, role), how)
    if how != "flipped":
        assert store["s"].similar("3", exact=True) == expected
        assert "x2vec check" in caplog.text
    assert store.check()[-1]["status"] == "repaired"
    assert {row["status"] for row in store.check()} == {"ok"}
    assert store["s"].info()["index"]["kind"] == "ivf"
    assert store["s"].similar("3", exact=True) == expected


@pytest.mark.parametrize("how", ["missing", "truncated", "flipped"])
def test_lost_truth_is_reported_and_rolled_back(store, cli, how):
    store.import_vectors("s", vectors(4))
    store.import_vectors("s", vectors(5))
    damage(part(store, "rows"), how)
    result = cli("check")
    assert (result.status, result.err) == (1, "Error: Damaged beyond repair: s version 2.\n")
    assert len(store.rollback("s")) == 4


def test_a_damaged_manifest_loses_no_part(store):
    store.import_vectors("s", vectors(4))
    store.import_vectors("s", vectors(5))
    files = set(store.path.glob("spaces/s/parts/*"))
    (store.path / "spaces/s/versions/000002.json").write_text("{")
    assert [row["status"] for row in store.check()] == ["ok", "damaged"]
    assert len(store.rollback("s")) == 4
    assert set(store.path.glob("spaces/s/parts/*")) == files
    assert [row["version"] for row in store.versions("s")] == [1, 3]
    store.compact(keep=1)
    assert [row["status"] for row in store.check()] == ["ok"]


def test_a_fold_does_not_copy_damage_from_the_lookup(store):
    store.import_vectors("s", vectors(40)).remove("39")
    path = part(store, "lookup")
    data = path.read_bytes().replace(vectors(40)[3].tobytes(), bytes(64))
    path.unlink()
    path.write_bytes(data)
    assert not store["s"]["3"].any()
    store.compact()
    assert np.array_equal(store["s"].vectors, vectors(40)[:39])


def test_an_unreadable_lookup_names_the_remedy(store):
    store.import_vectors("s", vectors(4))
    path = part(store, "lookup")
    size = path.stat().st_size
    path.unlink()
    path.write_bytes(bytes(size))
    with pytest.raises(StoreError, match="x2vec check"):
        store["s"]
    assert len(store.versions("s")) == 1


def test_a_read_only_store_is_checked_without_writing(store, monkeypatch):
    store.import_vectors("s", vectors(4))
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions would not bind root
    monkeypatch.delattr("x2vec.space.upkeep.writing")
    assert [row["status"] for row in store.check()] == ["ok"]
    damage(part(store, "lookup"), "flipped")
    assert [row["status"] for row in store.check()] == ["damaged"]


def test_a_stock_client_opens_the_parts(store):
    store.import_vectors("s", (["a", "b"], np.eye(2)), attributes={"n": [1, 2]})
    with duckdb.connect(part(store, "rows"), read_only=True) as client:
        assert client.execute("FROM rows").fetchall() == [(0, "a", None, (1, 0)), (1, "b", None, (0, 1))]
        assert len(store["s"]) == 2


def test_sql_reads_spaces_and_nothing_else(store, tmp_path):
    store.import_vectors("s", np.eye(3), attributes={"n": [1, 2, 3]}).remove("0")
    store.import_vectors("my-other", np.eye(2))
    assert store.sql('SELECT key, n, s.vector[2] AS y FROM s JOIN "my-other" USING (key)').to_pylist() == [
        {"key": "1", "n": 2, "y": 1}
    ]
    (tmp_path / "secret.csv").write_text("a\n1\n")
    before = sorted(tmp_path.rglob("*"))
    for query in (
        "DELETE FROM s",
        "SELECT 1; DROP VIEW s",
        f"COPY s TO '{tmp_path}/out.csv'",
        f"ATTACH '{tmp_path}/new.duckdb'",
        f"FROM '{tmp_path}/secret.csv'",
        "SET enable_external_access = true",
        "SELEC 1",
    ):
        with pytest.raises(UsageError):
            store.sql(query)
    assert sorted(tmp_path.rglob("*")) == before


def test_rows_without_keys_do_not_overwrite_the_first_keys(store, cli, tmp_path):
    space = store.import_vectors("s", vectors(5))
    np.save(tmp_path / "new.npy", vectors(2, seed=1))
    assert "--replace" in cli("add", "s", tmp_path / "new.npy").err
    with pytest.raises(DataError, match="row numbers"):
        space.add(vectors(2, seed=1))
    assert space.refresh().version == 1
    assert cli("add", "s", tmp_path / "new.npy", "--replace").status == 0
    np.testing.assert_array_equal(space.refresh()[["0", "1"]], vectors(2, seed=1))
