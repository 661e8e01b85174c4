"""A space pickles as its path, name and version, and a result with it."""

import pickle

import joblib
import pytest

import x2vec
from tests.space.worlds import ALL, imported, table


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_a_space_pickles_as_a_reference_to_its_version(store):
    space = imported(store, ALL)
    data = pickle.dumps([space, space.snapshot(), store])
    space.remove("k1")
    copy, pinned, reopened = pickle.loads(data)
    assert (len(data) < 1000, type(copy), type(pinned)) == (True, x2vec.Space, x2vec.Snapshot)
    assert (len(pinned), len(copy), len(copy.remove("k2")), list(reopened)) == (14, 14, 12, ["s"])
    store.drop("s")
    imported(store, ALL)
    with pytest.raises(x2vec.NotFoundError, match="made anew"):
        pickle.loads(data)


def test_every_result_pickles(store):
    space = table(store, ALL).set_attributes({"id": [f"k{n}" for n in ALL[2:]], "team": [*"ab" * 6]})
    results = [space.cluster(k=2), space.map("pca"), space.outliers(neighbours=3), space.predict("team")]
    results += [space.stored_clustering(), space.stored_map(), space.stored_outliers(), space.reconstruct()]
    results += [space.similar("k1"), space.similar_many(["k1"]), space.versions(), store.sql("FROM s")]
    results += [space.embed([dict.fromkeys("abcde", 1)])]
    for result in results:
        assert again(result).to_arrow().equals(result.to_arrow())
    assert again(results[0]).assign(space["k1"]) == results[0].assign(space["k1"])
    assert again(results[8]).version == results[8].version


def test_joblib_can_send_a_space_to_other_processes(store):
    space = imported(store, ALL)
    with joblib.parallel_config("loky", idle_worker_timeout=1):
        found = joblib.Parallel(2)(joblib.delayed(space.similar)(key) for key in ("k1", "k2"))
    assert found == [space.similar("k1"), space.similar("k2")]
