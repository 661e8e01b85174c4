from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

import x2vec
from x2vec.core.errors import DataError

PENGUINS = Path(__file__).parents[2] / "corpora" / "penguins.csv"


@pytest.fixture
def store(tmp_path):
    return x2vec.open(tmp_path / "store")


def test_an_array_gives_scikit_learns_components(store):
    random = np.random.default_rng(0)
    array = random.normal(size=(200, 6)) @ random.normal(size=(6, 6)) + 1e6
    space = store.train_table("rows", array, dim=3)
    assert list(space.keys)[:2] == ["0", "1"]
    np.testing.assert_allclose(
        space.vectors, PCA(3).fit_transform(StandardScaler().fit_transform(array)), atol=1e-4
    )


def test_neighbours_share_a_species_that_training_did_not_see(store):
    space = store.train_table("penguins", PENGUINS, ignore="species", variance=0.95)
    species = pd.read_csv(PENGUINS)["species"]
    same = [species[int(space.similar(str(row), k=1)[0].key)] == species[row] for row in range(0, 344, 4)]
    assert np.mean(same) > 0.9
    assert {species[int(hit.key)] for hit in space.similar("0", where="species = 'Gentoo'")} == {"Gentoo"}


def test_embedding_a_trained_row_gives_its_vector(store):
    frame = pd.read_csv(PENGUINS).assign(tag=[f"{row:03}" for row in range(344)])
    space = store.train_table("penguins", frame, key="TAG", label="island", rows="year < 2009")
    rows = frame.iloc[[3, 7, 343], ::-1].reset_index(drop=True)
    found = store["penguins"].embed(rows)
    assert found.keys.to_pylist() == ["003", "007", "343"]
    np.testing.assert_allclose(found.vectors[:2], [space["003"], space["007"]], atol=1e-5)
    assert space.embed(rows.drop(columns="tag")).keys.to_pylist() == ["0", "1", "2"]
    with pytest.raises(DataError, match='no column "sex"'):
        space.embed(rows.drop(columns="sex"))


def test_bad_input_harms_no_space(store, tmp_path):
    before = store.train_table("penguins", PENGUINS).vectors
    (tmp_path / "empty.csv").touch()
    with pytest.raises(DataError, match="is empty"):
        store.train_table("penguins", tmp_path / "empty.csv")
    with pytest.raises(DataError, match='no column "id"'):
        store.train_table("penguins", PENGUINS, key="id")
    np.testing.assert_array_equal(store["penguins"].vectors, before)


def test_a_memory_limit_changes_no_result(store, tmp_path):
    random = np.random.default_rng(0)
    frame = (
        pd.DataFrame(random.normal(size=(4900, 60)).round(3)).add_prefix("x").assign(kind=["a", "b"] * 2450)
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    free = store.train_table("free", tmp_path / "t.csv")
    held = store.train_table("held", tmp_path / "t.csv", memory="1MB")
    np.testing.assert_array_equal(held.vectors, free.vectors)
    assert store.sql("SELECT count(*) AS n FROM (FROM free INTERSECT FROM held)")["n"][0].as_py() == 4900
